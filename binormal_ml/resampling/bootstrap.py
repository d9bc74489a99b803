"""The one resampler, which takes any statistic of the cases."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Floats, Integers, Values
from binormal_ml.curves.indices import FPF, TPF, Area, OptimalCost, PartialArea
from binormal_ml.curves.polyline import placements
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases
from binormal_ml.data.ratings import Ratings
from binormal_ml.fitting import models, threads
from binormal_ml.fitting.models import Model
from binormal_ml.inference.errors import Errors
from binormal_ml.resampling.variants import Analysis, Progress, Units, Variants, require_room, tally

DEFAULT_RESAMPLES, MAX_RESAMPLES = 2000, 1_000_000
#: A fitted table with more truth runs than this is resampled in bins this wide in normal scores.
MOST_RUNS, BIN_WIDTH = 1000, 0.02
#: Within this many standard errors of chance, fine detail can decide the shape of a fitted curve.
NEAR_CHANCE = 10
#: For each of up to eight conditions. Larger arrays would not stay in the processor's cache.
_CHUNK_VALUES = 25_000
#: These depend on the curve's outline alone, and not on which scores lie where along it.
_OF_THE_OUTLINE = (Area, TPF, FPF, PartialArea, OptimalCost)

#: Its figures for the cases, counted as often as each row of the weights says.
Statistic = Callable[[Cases, Floats], Variants]


def resample(
    cases: Cases,
    statistic: Statistic,
    n_resamples: int = DEFAULT_RESAMPLES,
    rng: Any = 0,
    workers: int = 1,
    progress: Progress = None,
) -> Variants:
    """Draw cases within class, keeping a case's readings, and a cluster's cases, together."""
    checks.whole_number(n_resamples, "n_resamples", 2, MAX_RESAMPLES)
    units = Units.of(cases)
    draws = [_drawing(units.multiplicity[members]) for members in units.strata]
    # Kinds of case are in order of class, and need no scattering.
    cluster = units.cases.cluster
    places = None if cluster is None else np.argsort(np.concatenate(units.strata))[cluster]

    def work(job: tuple[slice, np.random.Generator]) -> Variants:
        chunk, generator = job
        weights = np.hstack([draw(generator, chunk.stop - chunk.start) for draw in draws])
        return statistic(units.cases, weights if places is None else weights[:, places])

    values = _CHUNK_VALUES * min(len(cases.categories), 8)
    chunks = threads.slices(n_resamples, min(values // len(units.cases.truth) + 1, 1000))
    jobs = list(zip(chunks, checks.generators(rng, len(chunks)), strict=True))
    return Variants.in_chunks(work, jobs, workers, progress)


def _drawing(sizes: Floats) -> Callable[[np.random.Generator, int], Values]:
    """How often each kind of unit is drawn, in some resamples of one stratum."""
    total = int(sizes.sum())
    if total > 16 * len(sizes):
        return lambda generator, count: generator.multinomial(total, sizes / total, count)
    kinds = np.repeat(np.arange(len(sizes)), sizes.astype(np.intp))

    def draw(generator: np.random.Generator, count: int) -> Integers:
        """With few repeats, drawing the cases themselves is faster."""
        drawn = kinds.take(generator.integers(total, size=(count, total)))
        drawn += len(sizes) * np.arange(count)[:, np.newaxis]
        return np.bincount(drawn.ravel(), minlength=count * len(sizes)).reshape(count, -1)

    return draw


def regrouped(cases: Cases, groups: Sequence[Integers]) -> Cases:
    """With each condition's categories replaced by their groups. Unread cases stay so."""
    merged = [np.r_[each, -1][own] for each, own in zip(groups, cases.categories, strict=True)]
    return replace(cases, categories=np.array(merged))


def bootstrap_indices(
    analysis: Analysis,
    n_resamples: int = DEFAULT_RESAMPLES,
    rng: Any = 0,
    workers: int = 1,
    progress: Progress = None,
) -> Variants:
    """An analysis's indices on each resample. Tables have no more categories than the job needs."""
    ratings = analysis.ratings
    figures = sum(np.size(index.ceiling) for index in analysis.indices)
    require_resamples(n_resamples, figures * len(ratings.conditions))
    if analysis.jointly:
        return resample(ratings.cases, analysis.of_pairs, n_resamples, rng, workers, progress)
    groups = [shortened(analysis, condition) for condition in ratings.conditions]
    statistic = partial(each_condition, analysis, [each[-1] + 1 for each in groups])
    cases = regrouped(ratings.cases, groups)
    values, degenerate = resample(cases, statistic, n_resamples, rng, workers, progress)
    for i, condition in enumerate(ratings.conditions):
        if isinstance(analysis.model, Model) and condition.counts.shape[1] > MOST_RUNS:
            # In bins, a fit finds only how far a resample moves each index.
            binned = models.regroup(condition.counts, groups[i])[:, np.newaxis]
            lost = analysis.observed(i).values - analysis.of_tables(i, binned).values
            low, high = np.transpose([(each.bounds[0], each.ceiling) for each in analysis.indices])
            values[..., i] = np.clip(values[..., i] + lost[..., 0], low, high)
    return Variants(values, degenerate)


def require_resamples(n_resamples: int, figures: int) -> None:
    checks.whole_number(n_resamples, "n_resamples", 2, MAX_RESAMPLES)
    what = "Resamples × indices × sets of readings"
    require_room(n_resamples * figures, what, "Ask for fewer resamples (--bootstrap N) or slopes.")


def each_condition(analysis: Analysis, sizes: list[int], cases: Cases, weights: Floats) -> Variants:
    weights = weights.astype(float if isinstance(analysis.model, Model) else np.intp)
    tables = (tally(cases.cells(i, size), weights, (size,)) for i, size in enumerate(sizes))
    return Variants.side_by_side([analysis.of_tables(*each) for each in enumerate(tables)])


def shortened(analysis: Analysis, ratings: Ratings) -> Integers:
    """Each category's place in the table that is resampled."""
    counts, fitted = ratings.counts, isinstance(analysis.model, Model)
    long = ratings.scale.continuous or counts.shape[1] > MOST_RUNS
    if not (long and (fitted or all(type(i) in _OF_THE_OUTLINE for i in analysis.indices))):
        return np.arange(counts.shape[1])
    # Neighbours that hold one class, the same, lie on one straight piece of the curve.
    classes = (counts[0] > 0) + 2 * (counts[1] > 0)
    runs = np.r_[0, np.cumsum((classes[1:] != classes[:-1]) | (classes[1:] == 3))]
    error = np.sqrt(np.sum(1 / ratings.class_sizes) / 12)  # Wilcoxon's
    if not fitted or runs[-1] < MOST_RUNS or placements(counts)[0] < 0.5 + NEAR_CHANCE * error:
        return runs
    # The outermost runs, which weigh most in a fit, stay apart.
    scores = ndtri((np.arange(runs[-1] + 1) + 0.5) / (runs[-1] + 1))
    return np.unique(np.floor(scores / BIN_WIDTH), return_inverse=True)[1][runs]


def deviations_of(values: Floats) -> Floats:
    """From (…, resamples) values, those whose products sum to the covariance.

    A resample that has no value counts for nothing.
    """
    usable = np.isfinite(values)
    count = usable.sum(axis=-1, keepdims=True)
    mean = np.sum(values, axis=-1, where=usable, keepdims=True) / np.maximum(count, 1)
    return np.where(usable, values - mean, 0) / np.sqrt(np.where(count > 1, count - 1, np.nan))


class BootstrapErrors(Errors):
    """The resamples are drawn only when an error or an interval is first wanted."""

    def __init__(self, analysis: Analysis, variants: Variants | None = None) -> None:
        self.analysis, self._variants = analysis, variants
        self.df = analysis.ratings.resampling_df

    @cached_property
    def replicates(self) -> Floats:
        """(…, conditions, resamples), with a first axis of slopes if the index has them."""
        values = np.moveaxis((self._variants or bootstrap_indices(self.analysis)).values, 0, -1)
        return values if np.ndim(self.analysis.indices[0].ceiling) else values[0]

    @cached_property
    def covariance(self) -> Floats:  # type: ignore[override]
        usable = [ratings.units.min() > 1 for ratings in self.analysis.ratings.conditions]
        deviations = deviations_of(self.replicates) * np.where(usable, 1, np.nan)[:, np.newaxis]
        return deviations @ deviations.swapaxes(-1, -2)

    def loadings(self, weights: Floats) -> Floats:
        used = weights != 0
        return weights[used] @ deviations_of(self.replicates[..., used, :])
