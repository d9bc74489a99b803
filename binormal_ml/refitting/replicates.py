"""Draw bootstrap samples, or leave out each case in turn, and analyse them all."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.indices import Area
from binormal_ml.curves.polyline import placements
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases
from binormal_ml.errors import DataError
from binormal_ml.fitting import categories, threads
from binormal_ml.fitting.models import EMPIRICAL, Model, Source
from binormal_ml.refitting.variants import Analysis, Variants
from binormal_ml.results import Note, NoteKind

#: Told how much is done, and how much there is.
Progress = Callable[[int, int], None] | None

DEFAULT_RESAMPLES, MAX_RESAMPLES = 2000, 1_000_000
#: The most tables times entries in a jackknife.
MAX_JACKKNIFE_WORK = 4e8


def _chunks(analysis: Analysis, count: int, width: int) -> list[slice]:
    """About 0.1 s each at most. They depend on the data alone, never on the workers."""
    width = max(width, sum(c.counts.shape[1] for c in analysis.ratings.conditions))
    return threads.slices(count, min(5 * analysis.model.chunk_cells // (2 * width), 1000))


def _run(
    work: Callable[[Any], Variants], jobs: list[Any], workers: int, progress: Progress
) -> Variants:
    parts = []
    for part in threads.in_order(work, jobs, workers):
        parts.append(part)
        if progress:
            progress(len(parts), len(jobs))
    return Variants.join(parts)


@dataclass(frozen=True)
class Units:
    """What is resampled: kinds of case, or clusters."""

    cases: Cases
    multiplicity: Floats
    #: 0 for negative, 1 for positive, and 2 for a cluster with both.
    stratum: Integers

    @classmethod
    def of(cls, cases: Cases) -> "Units":
        read = cases.categories.max(axis=0) >= 0
        if not read.all():
            cases = cases.take(read, list(range(len(cases.categories))))
        cases = cases.condensed()
        if cases.cluster is None:
            return cls(cases, cases.weight, cases.truth.astype(np.intp))
        positives, sizes = np.bincount(cases.cluster, cases.truth), np.bincount(cases.cluster)
        stratum = np.where(positives == sizes, 1, np.where(positives == 0, 0, 2))
        # A stratum of one cluster would never vary, so all are then resampled together.
        alone = 1 in np.bincount(stratum)
        return cls(cases, np.ones(len(sizes)), np.full_like(stratum, 2) if alone else stratum)

    def by_row(self, weights: Floats) -> Floats:
        return weights if self.cases.cluster is None else weights[:, self.cases.cluster]

    def draw(self, count: int, generator: np.random.Generator) -> Floats:
        weights = np.empty((count, len(self.stratum)))
        for stratum in np.unique(self.stratum):
            sizes = self.multiplicity[members := self.stratum == stratum]
            total = int(sizes.sum())
            if total > 16 * len(sizes):
                weights[:, members] = generator.multinomial(total, sizes / total, count)
            else:  # with few repeats, drawing the cases themselves is faster
                kinds = np.repeat(np.arange(len(sizes)), sizes.astype(np.intp))
                drawn = kinds[generator.integers(total, size=(count, total))]
                drawn += len(sizes) * np.arange(count)[:, np.newaxis]
                tally = np.bincount(drawn.ravel(), minlength=count * len(sizes))
                weights[:, members] = tally.reshape(count, -1)
        return weights


def bootstrap(
    analysis: Analysis, n_resamples: int, rng: Any, workers: int = 1, progress: Progress = None
) -> Variants:
    """Resample cases within class, keeping a case's readings, and a cluster's cases, together."""
    checks.whole_number(n_resamples, "n_resamples", 2, MAX_RESAMPLES)
    units = Units.of(analysis.ratings.cases)
    chunks = _chunks(analysis, n_resamples, len(units.cases.truth))
    generators = checks.generators(rng, len(chunks))

    def work(job: tuple[slice, np.random.Generator]) -> Variants:
        weights = units.draw(job[0].stop - job[0].start, job[1])
        return analysis.of_weights(units.cases, units.by_row(weights))

    return _run(work, list(zip(chunks, generators, strict=True)), workers, progress)


def sample_covariance(values: Floats) -> Floats:
    """Of (replicates, conditions) values, over the replicates that have them all."""
    complete = values[~np.isnan(values).any(axis=1)]
    if len(complete) < 2:
        return np.full((values.shape[1],) * 2, np.nan)
    centred = complete - complete.mean(axis=0)
    return centred.T @ centred / (len(complete) - 1)


@dataclass(frozen=True)
class LeaveOneOut:
    """The values without one case, or cluster, of each kind."""

    variants: Variants
    units: Units

    def deviations(self, index: int = 0, within_class: bool = True) -> Floats:
        """Scaled so that their outer products, weighted by multiplicity, sum to the covariance."""
        values, weight = self.variants.values[:, index], self.units.multiplicity
        strata = self.units.stratum if within_class else np.zeros_like(self.units.stratum)
        result = np.empty_like(values)
        for stratum in np.unique(strata):
            size = weight[members := strata == stratum].sum()
            mean = weight[members] @ values[members] / size
            result[members] = (mean - values[members]) * np.sqrt((size - 1) / size)
        return result

    def covariance(self, index: int = 0, within_class: bool = True) -> Floats:
        deviations = self.deviations(index, within_class)
        return deviations.T * self.units.multiplicity @ deviations


def leave_one_out(analysis: Analysis, workers: int = 1, progress: Progress = None) -> LeaveOneOut:
    """Only distinct tables are fitted: at most 2K a curve, whatever the number of cases."""
    if not can_jackknife(analysis):
        raise DataError(
            "The jackknife's work grows as the square of the data, and it is limited to 20,000 "
            f"distinct scores, or clusters × cases of {MAX_JACKKNIFE_WORK:g}. Use the bootstrap, "
            "with percentile intervals."
        )
    units = Units.of(analysis.ratings.cases)
    if analysis.jointly or units.cases.cluster is not None:
        count, width = len(units.stratum), len(units.cases.truth)

        def work(chunk: slice) -> Variants:
            left_out = np.arange(count)[chunk, np.newaxis] == np.arange(count)
            return analysis.of_weights(units.cases, units.by_row(units.multiplicity - left_out))

        return LeaveOneOut(_run(work, _chunks(analysis, count, width), workers, progress), units)
    parts, conditions = [], analysis.ratings.conditions
    for i, ratings in enumerate(conditions):
        cells = units.cases.cells(i, ratings.counts.shape[1])
        share = None if progress is None else partial(_share, progress, i, len(conditions))
        parts.append(_without_each_cell(analysis, i, cells, workers, share))
    return LeaveOneOut(Variants.join(parts, conditions=True), units)


def _share(progress: Callable[..., None], part: int, parts: int, done: int, total: int) -> None:
    progress(1000 * part + 1000 * done // total, 1000 * parts)


def _without_each_cell(
    analysis: Analysis, condition: int, cells: Integers, workers: int, progress: Progress
) -> Variants:
    ratings = analysis.ratings.conditions[condition]
    counts = ratings.counts
    if _has_closed_form(analysis):
        area, shares = placements(counts)
        others = counts.sum(axis=1, keepdims=True) - 1
        values = np.append(area + (area - shares) / np.where(others, others, np.nan), area)
        return Variants(values[cells, None, None], np.full((len(cells), 1), Source.OWN_CURVE))
    if isinstance(analysis.model, Model) and ratings.scale.continuous:
        # Leaving out any case of one truth run gives the same fit.
        merged = categories.merged_categories(counts, True)
        counts = categories.regroup(counts, merged)
        cells = np.r_[merged, merged + counts.shape[1], counts.size][cells]
    distinct, back = np.unique(cells, return_inverse=True)

    def work(chunk: slice) -> Variants:
        tables = counts.ravel() - (distinct[chunk, np.newaxis] == np.arange(counts.size))
        return analysis.of_tables(condition, tables.reshape(len(tables), 2, -1).swapaxes(0, 1))

    return _run(work, _chunks(analysis, len(distinct), counts.size), workers, progress)[back]


def can_jackknife(analysis: Analysis) -> bool:
    cases = analysis.ratings.cases
    if cases.cluster is not None:
        return int(cases.cluster.max() + 1) * len(cases.truth) <= MAX_JACKKNIFE_WORK
    sizes = [condition.counts.shape[1] for condition in analysis.ratings.conditions]
    return _has_closed_form(analysis) or max(sizes) ** 2 <= MAX_JACKKNIFE_WORK


def _has_closed_form(analysis: Analysis) -> bool:
    return analysis.model == EMPIRICAL and analysis.indices == (Area(),)


def jackknife_cautions(analysis: Analysis) -> list[Note]:
    if analysis.suits_jackknife:
        return []
    text = "The jackknife is unreliable for one point of an empirical curve: prefer the bootstrap."
    return [Note(NoteKind.REPLICATES, text)]
