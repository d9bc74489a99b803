"""What one condition's table loses when each case, or cluster, is left out."""

from dataclasses import dataclass

import numpy as np

from binormal_ml.arrays import Floats, Integers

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
