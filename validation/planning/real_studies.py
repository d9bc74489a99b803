"""Work out, from real reader studies, the figures that a plan from conjectures asks for."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import brentq

import binormal_ml as bml
from binormal_ml.planning.pilots import typical
from binormal_ml.planning.simulate import RANGE_IN_SD
from binormal_ml.planning.truth import Truth
from validation.parity.check import Check

FILES = {
    "Van Dyke 1993": "vandyke",
    "Franken 1992": "franken",
    "Penedo 2005": "penedo",
    "Zanca 2009": "zanca2009",
    "Svahn 2011": "svahn",
    "Thompson 2014": "thompson",
    "Dobbins 2016": "dobbins1",
}


def worked_out(name: str, corpus: Path) -> dict[str, float]:
    """The ranges come from the variance components of the empirical AUC. The correlations are
    those of scores that would give that AUC the study's Cov1, Cov2 and Cov3, as shares of Var."""
    result = bml.mrmc(bml.read(corpus / f"{FILES[name]}.csv"))
    parts, readings = result.components, result.ratings.conditions
    sizes, truth = readings[0].class_sizes, Truth([typical(readings)], bml.Area())

    def of_areas(of_scores: float) -> float:
        return np.sum(truth.covariance(0, 0, of_scores) / sizes)

    def of_scores(covariance: float) -> float:
        return brentq(lambda r: of_areas(r) / of_areas(1) - covariance / parts.error, 0, 0.98)

    interaction = max(parts.interaction_variance, 0)
    return {
        "n_readers": parts.readers,
        "n_negative": sizes[0],
        "n_positive": sizes[1],
        "area": result.values.mean(),
        "correlation": of_scores(parts.cov1),
        "reader_range": RANGE_IN_SD * np.sqrt(max(parts.reader_variance + interaction, 0)),
        "difference_range": RANGE_IN_SD * np.sqrt(2 * interaction),
        "reader_correlation": of_scores(parts.cov2),
        "cross_correlation": of_scores(parts.cov3),
    }


def checks(corpus: Path) -> Iterator[Check]:
    for name, shipped in bml.ReaderVariability.in_real_studies().set_index("study").iterrows():
        gap = max(abs(shipped[key] - value) for key, value in worked_out(str(name), corpus).items())
        yield Check(f"The table of real studies: {name}", gap, 0.0051)
