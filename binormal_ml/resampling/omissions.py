"""A table without each case or cluster, and its empirical curves, by updating that of all the data.

A point of such a curve is the full curve's counts less those of the few cases left out, so no
curve is ever written out. Place k is the point at which the k most suspicious categories are
called positive.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers, Values
from binormal_ml.curves.polyline import ROUNDING, Polyline, cases_at_or_above
from binormal_ml.data.scale import Scale
from binormal_ml.fitting import threads

_POINTS_AT_ONCE = 2_000_000
#: Up to this many categories, clusters are often alike, and are quickly compared.
_FEW_CATEGORIES = 40


@dataclass(frozen=True)
class Omissions:
    """A table, and sets of cases to be taken from it one set at a time.

    Each case that is taken has an entry in `owner` and in `cell`, in order of owner. A set is empty
    if this condition read none of its cases.
    """

    counts: Floats  # (2, K)
    n_sets: int
    owner: Integers
    #: Places in the flattened table.
    cell: Integers
    clustered: bool

    @classmethod
    def of(
        cls, counts: Floats, cells: Integers, cluster: Integers | None
    ) -> tuple["Omissions", Integers]:
        """The distinct sets, and which of them each row or cluster is.

        `cells` has each row's place in the flattened table, or its size if the row was not read.
        """
        if cluster is None:
            used = np.bincount(cells) > 0
            distinct = np.flatnonzero(used)
            read = np.flatnonzero(distinct < counts.size)
            which = (np.cumsum(used) - 1)[cells]
            return cls(counts, len(distinct), read, distinct[read], False), which
        read, n_clusters = np.flatnonzero(cells < counts.size), int(cluster.max()) + 1
        read = read[np.argsort(cluster[read], kind="stable")]
        each = cls(counts, n_clusters, cluster[read], cells[read], True)
        if counts.shape[1] > _FEW_CATEGORIES:
            return each, np.arange(n_clusters)
        return each._without_repeats()

    def _without_repeats(self) -> tuple["Omissions", Integers]:
        taken = self._taken(np.arange(self.n_sets))
        as_bytes = taken.view(f"V{taken.strides[0]}").ravel()
        _, first, which = np.unique(as_bytes, return_index=True, return_inverse=True)
        owner, entries = self._entries(first)
        return Omissions(self.counts, len(first), owner, self.cell[entries], True), which

    def _entries(self, sets: Integers) -> tuple[Integers, Integers]:
        """For each case of these sets: its set's place among them, and its own entry."""
        starts = np.searchsorted(self.owner, sets)
        owner, within = ragged(np.searchsorted(self.owner, sets, "right") - starts)
        return owner, starts[owner] + within

    def _taken(self, sets: Integers) -> Integers:
        (owner, entries), size = self._entries(sets), self.counts.size
        taken = np.bincount(owner * size + self.cell[entries], minlength=len(sets) * size)
        return taken.reshape(len(sets), size)

    def tables(self, sets: Integers) -> Floats:
        """The (2, sets, K) counts that remain without each of these sets."""
        remaining = self.counts.ravel() - self._taken(sets)
        return remaining.reshape(len(sets), 2, -1).swapaxes(0, 1)

    def by_class(self, values: Floats | None = None) -> Floats:
        """The (2, sets) sums of a (2, K) value over each set's cases; by default, their number."""
        places = self.cell // self.counts.shape[1] * self.n_sets + self.owner
        weights = None if values is None else values.ravel()[self.cell]
        return np.bincount(places, weights, 2 * self.n_sets).reshape(2, -1).astype(float)

    def class_sizes(self) -> Floats:
        """The (2, sets) negatives and positives that remain without each set."""
        return self.counts.sum(axis=1, keepdims=True) - self.by_class()


def ragged(lengths: Integers) -> tuple[Integers, Integers]:
    """For rows of these lengths laid end to end: each item's row, and its place in that row."""
    row = np.repeat(np.arange(len(lengths)), lengths)
    return row, np.arange(len(row)) - (np.cumsum(lengths) - lengths)[row]


class UpdatedCurves(Polyline):
    """One curve for each set of the omissions. Where a class is left empty, it means nothing.

    It has no arrays of points, which would take the square of the data's size.
    """

    def __init__(self, omissions: Omissions, scale: Scale) -> None:
        self.scale = scale
        self._sets = np.arange(omissions.n_sets)
        self._called = cases_at_or_above(omissions.counts)
        self._last = omissions.counts.shape[1]
        self._sizes = np.maximum(omissions.class_sizes(), 1)
        self._n_taken = omissions.by_class()

        # The cases left out, in order of set, and then of the place at which each is first called.
        group, category = np.divmod(omissions.cell, self._last)
        keys = self._key(omissions.owner, self._last - category)
        order = np.argsort(keys, kind="stable")
        self._keys, self._is_positive = keys[order], group[order] == 1
        self._starts = np.searchsorted(omissions.owner, self._sets)
        self._taken = _running_total(np.array([~self._is_positive, self._is_positive]))

    @property
    def fpf(self) -> Floats:  # type: ignore[override]
        raise NotImplementedError

    @property
    def tpf(self) -> Floats:  # type: ignore[override]
        raise NotImplementedError

    def _key(self, sets: Integers, place: Values) -> Integers:
        return sets * (self._last + 1) + place

    def _total_taken(self, running: Floats, sets: Integers, place: Values) -> Floats:
        """From a running total over the cases left out, that of a set's which a place calls."""
        end = np.searchsorted(self._keys, self._key(sets, place), "right")
        return running.take(end, axis=-1) - running.take(self._starts[sets], axis=-1)

    def _counts(self, sets: Integers, place: Integers) -> Floats:
        """The false and the true positives."""
        return self._called.take(place, axis=1) - self._total_taken(self._taken, sets, place)

    def _fractions(self, sets: Integers, place: Integers) -> Floats:
        return self._counts(sets, place) / self._sizes.take(sets, axis=1)

    def point_at(self, place: int) -> tuple[Floats, Floats]:
        fpf, tpf = self._fractions(self._sets, np.full(len(self._sets), place % (self._last + 1)))
        return fpf, tpf

    def _last_place(self, group: int, fraction: Values, holds: Callable[..., Booleans]) -> Integers:
        """The last place at which `holds(a class's fraction)`, or 0. It is near `fraction`."""
        called, count = self._called[group], fraction * self._sizes[group]
        low = np.maximum(np.searchsorted(called, count - 0.5) - 1, 0)
        high = np.searchsorted(called, count + self._n_taken[group] + 0.5)
        while (high - low > 1).any():
            middle = (low + high) // 2
            held = holds(self._fractions(self._sets, middle)[group])
            low, high = np.where(held, middle, low), np.where(held, high, middle)
        return low

    def _segment(self, place: Integers) -> Polyline:
        """The piece of each curve from a place to the next."""
        ends = [self._fractions(self._sets, np.minimum(place + i, self._last)) for i in (0, 1)]
        return Polyline(*np.stack(ends, axis=-1))

    def _place_of_fpf(self, fpf: Values) -> Integers:
        return self._last_place(0, fpf, lambda fraction: fraction <= fpf + ROUNDING)

    def tpf_at(self, fpf: Values) -> Floats:
        return self._segment(self._place_of_fpf(fpf)).tpf_at(fpf)

    def fpf_at(self, tpf: Values) -> Floats:
        place = self._last_place(1, tpf, lambda fraction: fraction < tpf - ROUNDING)
        return self._segment(place).fpf_at(tpf)

    def area(self) -> Floats:
        return self._area_to_place(np.full(len(self._sets), self._last))

    def area_to(self, fpf: Values) -> Floats:
        place = self._place_of_fpf(fpf)
        return self._area_to_place(place) + self._segment(place).area_to(fpf)

    def _area_to_place(self, place: Integers) -> Floats:
        """The pairs in order, among the cases that a place calls, as a share of all pairs."""
        false, true = self._called
        pairs = _running_total(np.diff(false) * (true[1:] + true[:-1]) / 2)[place]
        pairs -= self._total_taken(self._taken[1], self._sets, place) * false[place]
        pairs -= self._total_taken(self._pairs_lost, self._sets, place)
        return pairs / self._sizes.prod(axis=0)

    @cached_property
    def _pairs_lost(self) -> Floats:
        """A running total over the cases left out, in which a tie counts a half.

        A negative takes with it a pair for each remaining positive above it. A positive takes one
        for each negative that is called, less those above it; only the latter is counted here.
        """
        sets, place = np.divmod(self._keys, self._last + 1)
        positives_above = (self._counts(sets, place - 1) + self._counts(sets, place))[1] / 2
        negatives_above = (self._called[0, place - 1] + self._called[0, place]) / 2
        return _running_total(np.where(self._is_positive, -negatives_above, positives_above))

    def cheapest(self, slope: Values) -> Values:
        """Only places that are nearly the cheapest on the full curve can become the cheapest."""
        sizes = self._called[:, -1]
        costs = slope * self._called[0] / sizes[0] - self._called[1] / sizes[1]
        # Without m cases of a class of n, its fraction moves by at most m/(n − m) either way.
        shares = self._n_taken / self._sizes
        within = costs.min() + 2 * (slope * shares[0] + shares[1]) + ROUNDING
        near = np.flatnonzero(costs <= within.max())
        near = near[np.argsort(costs[near], kind="stable")]
        lengths = np.searchsorted(costs[near], within, "right")
        best = np.empty_like(self._sets)
        for chunk in threads.slices(len(best), _POINTS_AT_ONCE // len(near)):
            row, rank = ragged(lengths[chunk])
            fpf, tpf = self._fractions(row + chunk.start, near[rank])
            cost, starts = slope * fpf - tpf, np.flatnonzero(rank == 0)
            is_least = cost == np.minimum.reduceat(cost, starts)[row]
            best[chunk] = np.minimum.reduceat(np.where(is_least, near[rank], self._last), starts)
        return best

    def optimum(self, slope: Values, rule: str = "minimum") -> tuple[Floats, Floats]:
        fpf, tpf = self._fractions(self._sets, np.asarray(self.cheapest(slope)))
        return fpf, tpf


def _running_total(values: Floats | Booleans) -> Floats:
    """From 0, along the last axis."""
    return cases_at_or_above(values[..., ::-1].astype(float))
