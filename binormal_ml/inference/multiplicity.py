"""Allowing for several tests at once."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from binormal_ml.data import checks

ADJUSTMENTS = ("holm", "bonferroni", "sidak", "hommel", "fdr_bh", "none")


def adjusted(tests: Sequence[Any], method: str) -> tuple[Any, ...]:
    """The tests, each with an `adjusted_pvalue` by a method of statsmodels' `multipletests`."""
    checks.one_of(method, ADJUSTMENTS, "adjust")
    if len(tests) < 2 or method == "none":
        return tuple(tests)
    from statsmodels.stats.multitest import multipletests

    raw = np.array([test.pvalue for test in tests])
    with np.errstate(divide="ignore"):
        corrected = multipletests(np.nan_to_num(raw, nan=1.0), method=method)[1]
    corrected[np.isnan(raw)] = np.nan
    return tuple(
        replace(test, adjusted_pvalue=float(pvalue))
        for test, pvalue in zip(tests, corrected, strict=True)
    )
