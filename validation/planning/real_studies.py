"""Work out, from real reader studies, the figures that a plan from conjectures asks for."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import binormal_ml as bml
from binormal_ml.fitting.models import EMPIRICAL
from binormal_ml.planning.pilots import typical_condition
from binormal_ml.planning.truth import Correlations, Moments, Truth
from binormal_ml.planning.variability import RANGE_IN_SD, REAL_STUDIES, RealStudy, solve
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


def worked_out(name: str, corpus: Path) -> RealStudy:
    """The ranges come from the variance components of the empirical area. The correlations are
    those of scores that would give that area the study's Cov1, Cov2 and Cov3, as shares of Var."""
    result = bml.mrmc(bml.read(corpus / f"{FILES[name]}.csv"))
    parts, readings = result.components, result.ratings.conditions
    n_negative, n_positive = sizes = readings[0].class_sizes
    truth = Truth((typical_condition(readings),), Correlations.of(0.0))
    moments = Moments(truth, bml.Area(), EMPIRICAL, n_positive / sizes.sum(), 0.98)

    def of_areas(of_scores: float) -> float:
        variances = moments.variances(Correlations.of(0.0, of_scores))
        shared = np.sum(variances.shared / sizes)
        return shared / (shared + np.sum(variances.unshared / sizes))

    def of_scores(covariance: float) -> float:
        return solve(lambda r: of_areas(r) - covariance / parts.error, 0, 0.98)

    interaction = max(parts.interaction_variance, 0)
    return RealStudy(
        name,
        parts.readers,
        int(n_negative),
        int(n_positive),
        area=float(result.values.mean()),
        correlation=of_scores(parts.cov1),
        reader_range=RANGE_IN_SD * np.sqrt(max(parts.reader_variance + interaction, 0)),
        difference_range=RANGE_IN_SD * np.sqrt(2 * interaction),
        reader_correlation=of_scores(parts.cov2),
        cross_correlation=of_scores(parts.cov3),
    )


def checks(corpus: Path) -> Iterator[Check]:
    for shipped in REAL_STUDIES:
        gap = np.abs(np.subtract(shipped[1:], worked_out(shipped.study, corpus)[1:])).max()
        yield Check(f"The table of real studies: {shipped.study}", gap, 0.0051)
