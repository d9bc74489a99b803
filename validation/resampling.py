"""Standard errors from the quick jackknife and bootstrap, against those from refitting in full.

Both sides analyse the same simulated cases, and draw the same resamples, so there is no simulation
error to allow for: every standard error must be within 2%.
"""

import warnings
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

import binormal_ml as bml
from binormal_ml.arrays import Booleans, Floats
from binormal_ml.fitting.models import BINORMAL, PROPER, Model
from binormal_ml.refitting import replicates
from binormal_ml.refitting.variants import Analysis

TOLERANCE = 0.02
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


def jackknife_gaps(pair: bml.PairedRatings, model: Model) -> Iterator[Floats]:
    """Each index is asked for alone, which gives it the fewest refits."""
    full = replicates.leave_one_out(Analysis(pair, INDICES, model), refit_all=True)
    for i, index in enumerate(INDICES):
        quick = replicates.leave_one_out(Analysis(pair, (index,), model))
        yield _gap(quick.covariance(), full.covariance(i))


def bootstrap_gaps(pair: bml.PairedRatings, model: Model) -> Iterator[Floats]:
    analysis = Analysis(pair, INDICES, model)
    both = [replicates.bootstrap(analysis, 100, 0, in_full=full).values for full in (False, True)]
    for i in range(len(INDICES)):
        yield _gap(*(replicates.sample_covariance(values[:, i]) for values in both))


def run(seed: int = 2026, repeats: int = 4) -> bool:
    rng, met = np.random.default_rng(seed), True
    jobs = (
        ("jackknife", jackknife_gaps, (750, 1100), (False, True), repeats),
        ("bootstrap", bootstrap_gaps, (6000, 8000), (False,), 1),
    )
    print("\n| Method | Population | Clusters | Errors | Median gap | Largest | Over 2% |")
    print("|---|---|---|--:|--:|--:|--:|")
    for method, gaps_of, sizes, designs, count in jobs:
        for population, clustered in product(POPULATIONS, designs):
            pairs = [_pair(population, n, clustered, rng) for n in rng.integers(*sizes, count)]
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", bml.DirectionWarning)
                gaps = np.ravel([list(gaps_of(*job)) for job in product(pairs, (BINORMAL, PROPER))])
            missed = np.count_nonzero(~(gaps <= TOLERANCE))
            print(
                f"| {method} | {population} | {'yes' if clustered else 'no'} | {len(gaps)} | "
                f"{np.median(gaps):.2%} | {gaps.max():.2%} | {missed} |",
                flush=True,
            )
            met &= missed == 0
    return met
