"""Choosing a cutpoint on the data, and choosing it again on resamples to see what that does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import rel_entr

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.polyline import Polyline, cases_at_or_above
from binormal_ml.data import checks
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.fitting import threads
from binormal_ml.inference import small_samples
from binormal_ml.refitting.replicates import DEFAULT_RESAMPLES, Units

#: A curve with more points than this is resampled at about so many, evenly spread along it.
MAX_POINTS = 500
_CHUNK_VALUES = 60_000
_ROUNDING = 1e-12


class Criterion(ABC):
    """A rule for choosing a point of an empirical curve."""

    @property
    @abstractmethod
    def label(self) -> str:
        """It follows "chosen by"."""

    @abstractmethod
    def loss(self, curve: Polyline) -> Floats:
        """At each point. The least is chosen."""

    def best(self, curve: Polyline) -> Integers:
        """The places of all the points of one curve that tie for the least loss."""
        loss = self.loss(curve)
        return np.flatnonzero(loss <= loss.min() + 1e-14)


@dataclass(frozen=True)
class LeastCost(Criterion):
    slope: float

    @property
    def label(self) -> str:
        return f"cost at slope {self.slope:g}"

    def loss(self, curve: Polyline) -> Floats:
        return (self.slope * curve.fpf - curve.tpf) / (1 + self.slope)


@dataclass(frozen=True)
class Youden(LeastCost):
    slope: float = 1.0

    @property
    def label(self) -> str:
        return "Youden's index"


@dataclass(frozen=True)
class Required(Criterion):
    """The most of sensitivity or specificity, given at least `least` of the other, `measure`."""

    measure: str
    least: float

    @property
    def label(self) -> str:
        return f"a required {self.measure} of {self.least:g}"

    def loss(self, curve: Polyline) -> Floats:
        required, other = curve.tpf, 1 - curve.fpf
        if self.measure == "specificity":
            required, other = other, required
        # The small term settles ties, and is less than any one case is worth.
        return np.where(required >= self.least - _ROUNDING, -other - 1e-7 * required, np.inf)


class Resamples:
    """Bootstrap resamples of empirical curves, with a case's readings kept together.

    Attributes
    ----------
    observed
        Each condition's own curve, at the points that are resampled.
    categories
        For each of those points, the first category that it calls positive.
    """

    def __init__(
        self,
        ratings: Ratings | PairedRatings,
        n_resamples: int = DEFAULT_RESAMPLES,
        rng: Any = 0,
        keep: Sequence[Sequence[int]] | None = None,
    ) -> None:
        """`keep` has, for each condition, categories whose points must be among those."""
        cases, self.n_resamples, self._rng = ratings.cases, n_resamples, rng
        self.observed: list[Polyline] = []
        self.categories: list[Integers] = []
        merged = []
        for i, condition in enumerate(ratings.conditions):
            starts = _spread_along(condition.counts, keep[i] if keep else ())
            self.observed.append(
                Polyline.from_counts(np.add.reduceat(condition.counts, starts, axis=1))
            )
            self.categories.append(np.r_[condition.counts.shape[1], starts[::-1]])
            merged.append(np.searchsorted(starts, cases.categories[i], side="right") - 1)
        self._units = Units.of(replace(cases, categories=np.array(merged)))

    def chunks(self) -> Iterator[list[Polyline]]:
        """Some of the resamples at a time: an array of curves for each condition.

        A resample of clusters that lacks a class is left out.
        """
        from scipy.sparse import csr_array

        units, cases = self._units, self._units.cases
        unit = np.arange(len(cases.truth)) if cases.cluster is None else cases.cluster
        sizes = [len(points) - 1 for points in self.categories]
        tallies = [
            csr_array(
                (np.ones(len(unit)), (cases.cells(i, size), unit)), (2 * size + 1, unit.max() + 1)
            )[:-1]
            for i, size in enumerate(sizes)
        ]
        width = max(len(units.stratum), sum(sizes))
        chunks = threads.slices(self.n_resamples, max(_CHUNK_VALUES // width, 1))
        for chunk, generator in zip(chunks, checks.generators(self._rng, len(chunks)), strict=True):
            weights = np.ascontiguousarray(units.draw(chunk.stop - chunk.start, generator).T)
            tables = [(tally @ weights).reshape(2, -1, weights.shape[1]) for tally in tallies]
            usable = np.all([table.any(axis=1).all(axis=0) for table in tables], axis=0)
            yield [Polyline.from_counts(table.swapaxes(1, 2)[:, usable]) for table in tables]


def _spread_along(counts: Floats, keep: Sequence[int]) -> Integers:
    """The categories at which points are kept: all that are used, unless there are too many."""
    starts = np.flatnonzero(counts.any(axis=0))
    if len(starts) > MAX_POINTS:
        along = (counts / counts.sum(axis=1, keepdims=True)).mean(axis=0).cumsum()
        steps = np.floor(along * MAX_POINTS)
        starts = np.flatnonzero(np.diff(steps, prepend=-1))
    return np.union1d(starts, [k for k in keep if k < counts.shape[1]]).astype(np.intp)


@dataclass(frozen=True)
class Rechosen:
    """What a criterion chooses on each resample of one curve."""

    #: The first category that is called positive.
    categories: Integers
    #: The FPF and the TPF there, in two rows: on the resample, and on the observed curve.
    apparent: Floats
    actual: Floats

    @classmethod
    def of(cls, ratings: Ratings, criterion: Criterion, chosen: Sequence[int]) -> "Rechosen":
        resamples = Resamples(ratings, keep=[chosen])
        places, apparent = [], []
        for (curves,) in resamples.chunks():
            best = criterion.loss(curves).argmin(axis=-1)
            rows = np.arange(len(best))
            places.append(best)
            apparent.append([curves.fpf[rows, best], curves.tpf[rows, best]])
        place, observed = np.concatenate(places), resamples.observed[0]
        actual = np.array([observed.fpf[place], observed.tpf[place]])
        return cls(resamples.categories[0][place], np.hstack(apparent), actual)

    @property
    def optimism(self) -> Floats:
        """Of the FPF and of the TPF."""
        return small_samples.optimism(np.mean(self.apparent - self.actual, axis=1))


def not_clearly_worse(counts: Floats, chosen: int, slope: float, deviate: float) -> Integers:
    """The cutpoints that a likelihood-ratio test does not show to cost more than the chosen one.

    Two cutpoints differ only in the cases between them, and cost the same if the odds that such a
    case is positive are the slope times the sample's odds.
    """
    called = cases_at_or_above(counts)[:, ::-1]
    between = np.abs(called - called[:, [chosen]])
    shares = counts.sum(axis=1, keepdims=True) * [[1], [slope]]
    expected = between.sum(axis=0) * shares / shares.sum()
    return np.flatnonzero(2 * rel_entr(between, expected).sum(axis=0) <= deviate**2)
