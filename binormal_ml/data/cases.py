"""Ratings case by case: what sandwich covariances and resampling work from."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers


def digest_of(*parts: Any) -> str:
    """A hash of texts and arrays of numbers, the same on every machine."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, str):
            total.update(part.encode(errors="replace"))
        else:
            total.update(np.ascontiguousarray(part, dtype="<f8").data)
        total.update(b"|")
    return total.hexdigest()[:32]


class Origin:
    """Marks ratings that come from one set of cases, so that they never pass as independent."""

    def __init__(self, *parts: Any) -> None:
        self._parts = parts

    @cached_property
    def digest(self) -> str:
        return digest_of(*self._parts)


@dataclass(frozen=True, eq=False)
class Cases:
    """Rows of cases, each with a category in every condition (-1: not read).

    A row stands for `weight` independent cases. Clustered rows each stand for one.
    """

    truth: Booleans
    categories: Integers  # (conditions, rows)
    weight: Floats
    cluster: Integers | None = None

    @classmethod
    def from_table(cls, counts: Floats) -> "Cases":
        """One row for each occupied cell of a (class, category, ...) table."""
        cells = np.nonzero(counts)
        return cls(cells[0] == 1, np.array(cells[1:]), counts[cells])

    def origin(self) -> Origin:
        return Origin(self.truth, self.categories, self.weight)

    def cells(self, condition: int, size: int, merged: Integers | None = None) -> Integers:
        """Each row's place in a flattened (class, category) table; 2·size where not read.

        `merged` gives each category's column, if the table has fewer.
        """
        category = self.categories[condition]
        cells = self.truth * size
        cells += category if merged is None else merged[category]
        cells[category < 0] = 2 * size
        return cells

    def cross_cells(self, shape: tuple[int, int]) -> Integers:
        """Each row's place in a flattened (class, K + 1, L + 1) table of two conditions.

        The last row and column hold the cases that only the other condition read.
        """
        places = (self.truth.astype(np.intp), *self.categories)
        return np.ravel_multi_index(places, (2, shape[0] + 1, shape[1] + 1), mode="wrap")

    def take(self, rows: Booleans, conditions: list[int]) -> "Cases":
        cluster = self.cluster
        if cluster is not None:
            cluster = np.unique(cluster[rows], return_inverse=True)[1]
        categories = self.categories[conditions][:, rows]
        return Cases(self.truth[rows], categories, self.weight[rows], cluster)

    def canonical(self) -> "Cases":
        """The same cases, in an order that those of the rows and of the conditions do not affect.

        Like rows are merged, unless there are clusters, which are numbered in such an order.
        """
        categories = self.categories
        if len(categories) > 1:
            codes = _scrambled(2 * categories + self.truth)
            marks = _scrambled(codes + _scrambled(codes.sum(axis=0))) @ self.weight.astype(
                np.uint64
            )
            categories = categories[np.argsort(marks, kind="stable")]
        keys = np.vstack([categories, self.truth])
        if self.cluster is not None:
            marks = np.zeros(self.cluster.max() + 1, dtype=np.uint64)
            rows = reduce(lambda row, key: _scrambled(row) + key, _scrambled(keys))
            np.add.at(marks, self.cluster, _scrambled(rows))
            return replace(self, cluster=np.argsort(np.argsort(marks, kind="stable"))[self.cluster])
        order = np.lexsort(keys)
        starts = np.flatnonzero(np.r_[True, (np.diff(keys[:, order]) != 0).any(axis=0)])
        first = order[starts]
        weight = np.add.reduceat(self.weight[order], starts)
        return Cases(self.truth[first], self.categories[:, first], weight)


def _scrambled(codes: Integers) -> Integers:
    """A quick hash of whole numbers, whose sums tell one collection of them from another."""
    hashed = (codes.astype(np.uint64) + np.uint64(3)) * np.uint64(0x9E3779B97F4A7C15)
    return (hashed ^ (hashed >> np.uint64(29))) ** np.uint64(3)
