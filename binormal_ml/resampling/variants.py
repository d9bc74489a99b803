"""What is resampled, and how an index is found again: what the bootstrap and jackknife share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.curves.indices import Index
from binormal_ml.data.cases import Cases
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting import joint, threads
from binormal_ml.fitting.models import CurveModel, Model
from binormal_ml.results import Method, Note, NoteKind

#: Told how much is done, and how much there is.
Progress = Callable[[int, int], None] | None
Item = TypeVar("Item")
#: The most numbers in any one array of an analysis.
MAX_VALUES = 50_000_000
DEGENERATE_RULE = Method(
    "By the software's own convention, a degenerate table took the value of its limiting curve or, "
    "where several limits fitted, that of its empirical curve.",
    ours=True,
)


def require_room(count: float, what: str, remedy: str = "Ask for fewer at a time.") -> None:
    if count > MAX_VALUES:
        raise DataError(f"{what} come to {count:,.0f}, past the limit of {MAX_VALUES:,}. {remedy}")


def require_callback(progress: Progress) -> None:
    if not (progress is None or callable(progress)):
        raise DataError(f"progress is {progress!r}; give a function of (done, total), or None.")


def stage(progress: Progress, place: int, stages: int) -> Progress:
    """The progress of one of several equal stages, told as that of the whole."""
    require_callback(progress)
    if progress is None:
        return None
    return lambda done, total: progress(1000 * place + 1000 * done // total, 1000 * stages)


def counting(items: Sequence[Item], progress: Progress) -> Iterator[Item]:
    """Each item, with word of the progress once it is done."""
    require_callback(progress)
    for done, item in enumerate(items, 1):
        yield item
        if progress:
            progress(done, len(items))


class Variants(NamedTuple):
    """A statistic on many variants of the data. It is NaN where a condition lacked a class."""

    values: Floats  # (variants, figures, conditions)
    #: Whether each had a degenerate table.
    degenerate: Booleans

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls(values, np.zeros(len(values), dtype=bool))

    @classmethod
    def in_chunks(
        cls,
        work: Callable[..., "Variants"],
        jobs: Sequence[object],
        workers: int,
        progress: Progress,
    ) -> Self:
        done = threads.in_order(work, jobs, workers)
        parts = [part for _, part in zip(counting(jobs, progress), done, strict=True)]
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def side_by_side(cls, conditions: Sequence["Variants"]) -> Self:
        values, degenerate = zip(*conditions, strict=True)
        return cls(np.concatenate(values, axis=-1), np.any(degenerate, axis=0))

    def take(self, rows: Integers) -> Self:
        return type(self)(self.values[rows], self.degenerate[rows])

    @property
    def unusable(self) -> Booleans:
        return np.asarray(np.isnan(self.values[:, 0]).any(axis=-1))


def replicate_notes(degenerate: int, unusable: int, total: int) -> list[Note]:
    texts = {
        f"had at least one degenerate table. {DEGENERATE_RULE.text}": degenerate,
        "lacked a class, and were left out.": unusable,
    }
    return [
        Note(NoteKind.REPLICATES, f"{count:,} of {total:,} replicates {text}")
        for text, count in texts.items()
        if count
    ]


@dataclass(frozen=True)
class Units:
    """What is resampled: kinds of case, or clusters.

    Their order depends on the ratings alone, so a seed gives one answer whatever the order of the
    rows, and whatever the conditions and readers are called.
    """

    cases: Cases
    multiplicity: Floats
    #: 0 for negative, 1 for positive, and 2 for a cluster with both.
    stratum: Integers

    @classmethod
    def of(cls, cases: Cases) -> Self:
        if not (read := cases.categories.max(axis=0) >= 0).all():
            cases = cases.take(read, list(range(len(cases.categories))))
        cases = cases.canonical()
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


def tally(cells: Integers, weights: Floats, shape: tuple[int, ...]) -> Floats:
    """Sum each row of weights into (2, rows, …) tables. A cell past the end was not read."""
    n, size = len(weights), 2 * int(np.prod(shape)) + 1
    if np.bincount(cells).max() == 1 and cells.max() < size - 1:  # nothing to sum, as for one curve
        placed = np.zeros((size - 1, n), weights.dtype)
        placed[cells] = weights.T
        return np.moveaxis(placed.reshape(2, *shape, n), -1, 1)
    places = cells + size * np.arange(n)[:, np.newaxis]
    counts = np.bincount(places.ravel(), weights.ravel(), n * size).reshape(n, size)
    return np.ascontiguousarray(counts[:, :-1].reshape(n, 2, *shape).swapaxes(0, 1))


@dataclass(frozen=True)
class Analysis:
    """How indices are obtained from ratings, so that it can be done again."""

    ratings: Ratings | PairedRatings
    indices: tuple[Index, ...]
    model: CurveModel
    jointly: bool = False

    def of_tables(self, condition: int, counts: Floats) -> Variants:
        """For (2, n, K) counts of one condition."""
        scale = self.ratings.conditions[condition].scale
        return variants_of(counts, *self.model.evaluate(self.indices, counts, scale))

    def observed(self, condition: int = 0) -> Variants:
        """The one variant that is the condition's own data."""
        return self.of_tables(condition, self.ratings.conditions[condition].counts[:, np.newaxis])

    def of_pairs(self, cases: Cases, weights: Floats) -> Variants:
        """For two conditions fitted jointly, with the cases counted as each row of weights says."""
        rows, columns = (condition.counts.shape[1] for condition in self.ratings.conditions)
        cells = cases.cross_cells((rows, columns))
        tables = tally(cells, weights.astype(float), (rows + 1, columns + 1))
        model = self.model
        assert isinstance(model, Model)
        alone = joint.fit_margins(tables, model, "expected")
        params = joint.fit_pairs(tables, *alone, model, "expected", batch=True).params
        parts = []
        for i, counts in enumerate(joint.margins(tables)):
            curves = model.curves_of(params[:, 2 * i :])
            parts.append(
                variants_of(counts, *model.evaluate_fits(self.indices, counts, alone[i], curves))
            )
        return Variants.side_by_side(parts)

    def jackknife_cautions(self) -> list[Note]:
        if isinstance(self.model, Model) or all(index.smooth for index in self.indices):
            return []
        text = (
            "The jackknife is unreliable for one point of an empirical curve: prefer the bootstrap."
        )
        return [Note(NoteKind.REPLICATES, text)]


def variants_of(counts: Floats, values: Floats, degenerate: Booleans) -> Variants:
    """From (2, n, K) counts, their (n, figures) values, and which are degenerate."""
    both_classes = np.einsum("gnk->gn", counts).all(axis=0)
    values[~both_classes] = np.nan
    return Variants(values[..., np.newaxis], degenerate & both_classes)
