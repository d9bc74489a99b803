"""Bring the things to be compared together: one paired result, or independent ones."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves.estimate import Estimate
from binormal_ml.curves.indices import Index
from binormal_ml.data import checks
from binormal_ml.data.paired import position
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.fitting.empirical import Empirical
from binormal_ml.fitting.typed import GivenCurves

Selection = Sequence[str | int] | None


def design_of(sources: Sequence[Any]) -> str:
    """How the curves are related, once it is checked that they can be."""
    for source in sources:
        if not isinstance(source, CurveSet | Empirical | Estimate):
            raise DataError(
                f"Expected the result of bml.fit, bml.empirical or bml.from_parameters, not "
                f"{type(source).__name__}. Options are given by keyword, as in index=bml.Area()."
            )
    if not sources:
        raise DataError("Give a paired result, or two or more independent ones.")
    if len(sources) == 1:
        return "paired" if hasattr(sources[0], "ratings") else "covariance as given"
    for first, second in combinations([own for own in sources if hasattr(own, "ratings")], 2):
        shared = _shared_cases(first.ratings, second.ratings)
        if first.ratings is second.ratings and first.model != second.model:
            shared = "they are two models of the same ratings"
        if shared:
            raise DataError(
                f"The samples are not independent: {shared}. Analyse them together as "
                "PairedRatings, or if the cases do differ, give them different ids."
            )
    return "independent samples"


def _shared_cases(first: Any, second: Any) -> str:
    pairing = first.conditions[0].pairing
    if pairing is not None and pairing == second.conditions[0].pairing:
        return "they are conditions of the same paired ratings"
    if first.case_ids is None or second.case_ids is None:
        return ""
    ids = [set(map(checks.label_text, sample.case_ids)) for sample in (first, second)]
    common = sorted(ids[0] & ids[1])
    return f"case ids {checks.listed(common, 5)} overlap" if common else ""


def _names(sources: Sequence[Any]) -> tuple[str, ...]:
    names = [name for source in sources for name in source.names]
    if len(set(names)) == len(names):
        return tuple(names)
    return (
        ("first", "second")
        if len(names) == 2
        else tuple(f"{n} ({i})" for i, n in enumerate(names, 1))
    )


def _block_diagonal(blocks: Sequence[Floats]) -> Floats:
    ends = np.cumsum([0, *map(len, blocks)])
    matrix = np.zeros((ends[-1], ends[-1]))
    for block, start, end in zip(blocks, ends, ends[1:], strict=False):
        matrix[start:end, start:end] = block
    return matrix


def _chosen(sources: Sequence[Any], conditions: Selection) -> tuple[tuple[str, ...], list[int]]:
    names = _names(sources)
    places = [position(names, c) for c in (names if conditions is None else conditions)]
    if len(set(places)) < len(places):
        raise DataError(f"conditions is {checks.listed(conditions or ())}; name each once.")
    missing = [
        isinstance(source, CurveSet) and np.isnan(source.curves.a[i]) and source
        for source in sources
        for i in range(len(source.names))
    ]
    for source in (missing[i] for i in places):
        if source:
            raise DataError(f"A degenerate fit cannot be compared. {' '.join(source.faults())}")
    return tuple(names[i] for i in places), places


def gather_estimates(
    sources: Sequence[Any], index: Index | None, conditions: Selection
) -> Estimate:
    """One estimate over all the chosen conditions."""
    names, places = _chosen(sources, conditions)
    parts = [s if isinstance(s, Estimate) else s.estimate(index) for s in sources]
    if any(part.index != (index or parts[0].index) for part in parts):
        labels = checks.listed(part.index.label for part in parts)
        raise DataError(f"The estimates are of {labels}; compare one index, the one resampled.")

    def combined(pairs: Sequence[Any]) -> tuple[Floats, Floats]:
        values, covariances = zip(*pairs, strict=True)
        return np.concatenate(values)[places], _block_diagonal(covariances)[np.ix_(places, places)]

    values, covariance = combined([(part.values, part.covariance) for part in parts])
    fitted = all(isinstance(source, CurveSet) for source in sources)
    return Estimate(
        index=parts[0].index,
        names=names,
        values=values,
        spread=covariance,
        method="; ".join(dict.fromkeys(part.method for part in parts)),
        notes=tuple(note for part in parts for note in part.notes),
        df=min(float(np.min(part.df)) for part in parts),
        exact_deviates=combined([part.deviates() for part in parts]) if fitted else None,
    )


def gather_curves(sources: Sequence[Any], conditions: Selection, purpose: str) -> GivenCurves:
    """One set of model curves over all the chosen conditions."""
    if not all(isinstance(source, CurveSet) for source in sources):
        raise DataError(
            f"{purpose} needs fitted curves, from bml.fit or bml.from_parameters. Empirical "
            "curves are compared by one index, such as bml.Area() or bml.OptimalCost(slope)."
        )
    if len({source.curves.model for source in sources}) > 1:
        raise DataError(f"{purpose} needs curves of one model; these are binormal and proper.")
    names, places = _chosen(sources, conditions)
    parameters = np.hstack([source.curves.parameters for source in sources])[:, places]
    rows = [2 * i + k for i in places for k in range(2)]
    covariance = _block_diagonal([source.curve_covariance for source in sources])
    if np.isnan(np.diag(covariance)[rows]).any():
        raise DataError(f"{purpose} needs a covariance: two or more cases or clusters a class.")
    owners = [(source, i) for source in sources for i in range(len(source.names))]
    return GivenCurves(
        names,
        type(sources[0].curves)(*parameters),
        covariance[np.ix_(rows, rows)],
        "; ".join(dict.fromkeys(source.covariance_method for source in sources)),
        tuple(owners[i][0].thresholds(owners[i][1]) for i in places),
        min(source.df for source in sources),
    )
