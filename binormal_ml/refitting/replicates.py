"""Draw bootstrap samples, or leave out each case in turn, and analyse them all."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases
from binormal_ml.fitting import threads
from binormal_ml.refitting.chunks import Progress, run_chunks, stage
from binormal_ml.refitting.jackknife import ConditionJackknife, omissions_of
from binormal_ml.refitting.resamples import ConditionResamples
from binormal_ml.refitting.variants import Analysis, Variants
from binormal_ml.results import Note, NoteKind

DEFAULT_RESAMPLES, MAX_RESAMPLES = 2000, 1_000_000
#: Binned tables are quickest to fit many at a time, though their cases are drawn a few at a time.
_BINNED_AT_ONCE = 100

#: Some of the resamples, and the generator that draws them.
_Draw = tuple[slice, np.random.Generator]


class Draws(NamedTuple):
    """The resamples of a method that uses the bootstrap without being asked to."""

    n_resamples: int = DEFAULT_RESAMPLES
    rng: Any = 0


USUAL_DRAWS = Draws()


def _chunks(analysis: Analysis, count: int, width: int) -> list[slice]:
    """About 0.1 s for each 50 conditions. They depend on the data alone, never on the workers."""
    sizes = [condition.counts.shape[1] for condition in analysis.ratings.conditions]
    # Each chunk visits every condition, so with thousands of readers it must not keep shrinking.
    width = max(width, min(sum(sizes), 50 * max(sizes)))
    return threads.slices(count, min(5 * analysis.model.chunk_cells // (2 * width), 1000))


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

    @cached_property
    def strata(self) -> list[Integers]:
        """The units in each stratum."""
        return [np.flatnonzero(self.stratum == each) for each in np.unique(self.stratum)]

    def by_row(self, weights: Floats) -> Floats:
        return weights if self.cases.cluster is None else weights[:, self.cases.cluster]

    def draw(self, count: int, generator: np.random.Generator) -> Floats:
        weights = np.empty((count, len(self.stratum)))
        for members in self.strata:
            sizes = self.multiplicity[members]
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
    analysis: Analysis,
    n_resamples: int,
    rng: Any,
    workers: int = 1,
    progress: Progress = None,
    *,
    in_full: bool = False,
) -> Variants:
    """Resample cases within class, keeping a case's readings, and a cluster's cases, together.

    Long tables are shortened first, unless `in_full`. The same cases are drawn either way.
    """
    checks.whole_number(n_resamples, "n_resamples", 2, MAX_RESAMPLES)
    units = Units.of(analysis.ratings.cases)
    chunks = _chunks(analysis, n_resamples, len(units.cases.truth))
    draws = list(zip(chunks, checks.generators(rng, len(chunks)), strict=True))

    def weights(draw: _Draw) -> Floats:
        chunk, generator = draw
        return units.by_row(units.draw(chunk.stop - chunk.start, generator))

    def fit_pairs(draw: _Draw) -> Variants:
        return analysis.of_pairs(units.cases, weights(draw))

    if analysis.jointly:
        return Variants.join(run_chunks(fit_pairs, draws, workers, progress))
    conditions = [
        ConditionResamples(analysis, i, units.cases, shorten=not in_full)
        for i in range(len(analysis.ratings.conditions))
    ]

    def analyse(batch: slice) -> Variants:
        tables = [[c.tables(drawn) for c in conditions] for drawn in map(weights, draws[batch])]
        parts = [
            condition.variants(stacks[0] if len(stacks) == 1 else np.concatenate(stacks, axis=1))
            for condition, stacks in zip(conditions, zip(*tables, strict=True), strict=True)
        ]
        return Variants.join(parts, conditions=True)

    binned = any(condition.binned for condition in conditions)
    batches = threads.slices(len(draws), _BINNED_AT_ONCE // chunks[0].stop if binned else 1)
    return Variants.join(run_chunks(analyse, batches, workers, progress))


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

    #: For each condition, or jointly fitted pair: its distinct variants, and which is each unit's.
    parts: tuple[tuple[Variants, Integers], ...]
    units: Units

    @cached_property
    def variants(self) -> Variants:
        """With every index at once. For many indices and cases, `values` takes far less memory."""
        return Variants.join([distinct[which] for distinct, which in self.parts], conditions=True)

    def values(self, index: int = 0) -> Floats:
        """(units, conditions)"""
        return np.hstack([distinct.values[:, index][which] for distinct, which in self.parts])

    def deviations(self, index: int = 0, within_class: bool = True) -> Floats:
        """Scaled so that their outer products, weighted by multiplicity, sum to the covariance."""
        values, weight = self.values(index), self.units.multiplicity
        result = np.empty_like(values)
        for members in self.units.strata if within_class else [slice(None)]:
            size = weight[members].sum()
            mean = weight[members] @ values[members] / size
            result[members] = (mean - values[members]) * np.sqrt((size - 1) / size)
        return result

    def covariance(self, index: int = 0, within_class: bool = True) -> Floats:
        deviations = self.deviations(index, within_class)
        return deviations.T * self.units.multiplicity @ deviations


def leave_one_out(
    analysis: Analysis, workers: int = 1, progress: Progress = None, *, refit_all: bool = False
) -> LeaveOneOut:
    """The jackknife, in time about linear in the cases.

    Every distinct table is analysed where that is cheap, or with `refit_all`. Otherwise empirical
    curves are updated, which is exact too, and fitted ones are stepped from the full fit.
    """
    units = Units.of(analysis.ratings.cases)
    if analysis.jointly:
        every = np.arange(len(units.stratum))

        def work(chunk: slice) -> Variants:
            left_out = every[chunk, np.newaxis] == every
            return analysis.of_pairs(units.cases, units.multiplicity - left_out)

        chunks = _chunks(analysis, len(every), len(every))
        variants = Variants.join(run_chunks(work, chunks, workers, progress))
        return LeaveOneOut(((variants, every),), units)
    parts, count = [], len(analysis.ratings.conditions)
    for i in range(count):
        omissions, which = omissions_of(analysis, i, units.cases)
        share = stage(progress, i, count)
        jackknife = ConditionJackknife(analysis, i, omissions, workers, share)
        multiplicity = np.bincount(which, units.multiplicity).astype(float)
        variants = jackknife.refit_all() if refit_all else jackknife.variants(multiplicity)
        parts.append((variants, which))
        if share:
            share(1, 1)
    return LeaveOneOut(tuple(parts), units)


def jackknife_cautions(analysis: Analysis) -> list[Note]:
    if analysis.suits_jackknife:
        return []
    text = "The jackknife is unreliable for one point of an empirical curve: prefer the bootstrap."
    return [Note(NoteKind.REPLICATES, text)]
