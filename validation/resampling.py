"""Standard errors from the quick jackknife and bootstrap, against those from refitting in full.

Both sides analyse the same simulated cases, and draw the same resamples, so there is no simulation
error to allow for: every standard error must be within 2%, or 5% for the proper model with
clusters.
"""

import warnings
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any
from unittest.mock import patch

import numpy as np

import binormal_ml as bml
from binormal_ml.arrays import Booleans, Floats
from binormal_ml.resampling import bootstrap, jackknife
from binormal_ml.resampling.variants import Analysis

TOLERANCE, PROPER_CLUSTERS_TOLERANCE = 0.02, 0.05
#: A smaller standard error, such as that of a cost at a corner, is judged against this one.
SMALLEST_ERROR = 1e-4
INDICES = (
    bml.Area(),
    bml.TPF(0.05),
    bml.FPF(0.8),
    bml.PartialArea(fpf=(0, 0.1)),
    bml.OptimalCost(0.5),
    bml.OptimalCost(2),
)
#: The two conditions, and their difference.
CONTRASTS = np.array([[1, 0], [0, 1], [1, -1]]).T

#: Scores from normal deviates z, the truth t, and a number u between 0 and 1.
POPULATIONS: dict[str, Callable[[Floats, Booleans, float], Floats]] = {
    "binormal": lambda z, t, u: z + t * (0.8 + u + (u - 0.3) * z),
    "skewed": lambda z, t, u: -np.log(np.logaddexp(0, -1.7 * z)) + t * (0.8 + u),
    "on the edge": lambda z, t, u: np.abs(z * (1 + t * (0.4 + 3 * u))),
    "on the other edge": lambda z, t, u: -np.abs(z * (1 + ~t * (0.4 + 3 * u))),
    "near the edge": lambda z, t, u: np.abs(z * (1 + 1.5 * t) + (0.2 + 0.5 * u) * (1 + 3 * t)),
    "mislabelled": lambda z, t, u: z + (1.2 + u) * (t ^ (np.arange(len(t)) % 40 == 0)),
    "near chance": lambda z, t, u: z + 0.3 * u * t,
}


def _pair(
    population: str, n_cases: int, clustered: bool, rng: np.random.Generator
) -> bml.PairedRatings:
    truth = rng.random(n_cases) < rng.uniform(0.25, 0.75)
    correlation = rng.choice([0.3, 0.8, 0.98])
    shared, cluster = rng.normal(size=n_cases), None
    if clustered:
        # More clusters than are all refitted, with one to about seven cases in each.
        cluster = rng.integers(n_cases // 2, size=n_cases)
        shared = (shared + rng.normal(size=n_cases)[cluster]) / np.sqrt(2)
    z = np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.normal(size=(2, n_cases))
    shape = rng.random()
    scores = {name: POPULATIONS[population](z[i], truth, shape) for i, name in enumerate("AB")}
    return bml.PairedRatings.from_scores(truth, scores, cluster=cluster)


def _errors(covariance: Floats) -> Floats:
    return np.sqrt(np.maximum(np.diag(CONTRASTS.T @ covariance @ CONTRASTS), 0))


def _gap(quick: Floats, full: Floats) -> Floats:
    return np.abs(_errors(quick) - _errors(full)) / np.maximum(_errors(full), SMALLEST_ERROR)


def jackknife_gaps(fit: Any) -> Iterator[Floats]:
    """Each index is asked for alone, which gives it the fewest refits."""
    analysis = Analysis(fit.ratings, INDICES, fit.curve_model)
    with patch.object(jackknife, "CHEAP_CELLS", np.inf):
        units, full = jackknife.leave_one_out(analysis)
    for i, index in enumerate(INDICES):
        deviations = jackknife.jackknife_deviations(units, full.values[:, i])
        exact = deviations.T * units.multiplicity @ deviations
        yield _gap(bml.jackknife(fit, index=index).covariance, exact)


def bootstrap_gaps(fit: Any) -> Iterator[Floats]:
    """The same resamples of the cases, fitted in bins and in full."""
    analysis = Analysis(fit.ratings, INDICES, fit.curve_model)
    binned = [bootstrap.shortened(analysis, each) for each in fit.ratings.conditions]
    whole = [np.arange(len(each)) for each in binned]

    def covariances(groups: list[Any]) -> Iterator[Floats]:
        def statistic(cases: Any, weights: Floats) -> Any:
            sizes = [each[-1] + 1 for each in groups]
            merged = bootstrap.regrouped(cases, groups)
            return bootstrap.each_condition(analysis, sizes, merged, weights)

        values = bootstrap.resample(fit.ratings.cases, statistic, 100).values
        return map(np.cov, values.transpose(1, 2, 0))

    return map(_gap, covariances(binned), covariances(whole))


def run(seed: int = 2026, repeats: int = 4) -> bool:
    rng, met = np.random.default_rng(seed), True
    jobs = (
        ("jackknife", jackknife_gaps, (750, 1100), (False, True), repeats),
        ("bootstrap", bootstrap_gaps, (6000, 8000), (False,), 1),
    )
    print("\n| Method | Population | Clusters | Errors | Median ", end="")
    print("| Worst binormal | Worst proper | Missed |")
    print("|---|---|---|--:|--:|--:|--:|--:|")
    for method, gaps_of, sizes, designs, count in jobs:
        for population, clustered in product(POPULATIONS, designs):
            pairs = [_pair(population, n, clustered, rng) for n in rng.integers(*sizes, count)]
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", bml.DirectionWarning)
                by_model = [
                    np.ravel([list(gaps_of(bml.fit(pair, model=model))) for pair in pairs])
                    for model in ("binormal", "proper")
                ]
            gaps = np.array(by_model)
            allowed = [[TOLERANCE], [PROPER_CLUSTERS_TOLERANCE if clustered else TOLERANCE]]
            missed = np.count_nonzero(~(gaps <= allowed))
            print(
                f"| {method} | {population} | {'yes' if clustered else 'no'} | {gaps.size} | "
                f"{np.median(gaps):.2%} | {gaps[0].max():.2%} | {gaps[1].max():.2%} | {missed} |",
                flush=True,
            )
            met &= missed == 0
    return met
