"""The readings of each reader under each condition, and how they line up by case."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from binormal_ml.arrays import Booleans, Floats, Integers, frozen
from binormal_ml.data import checks
from binormal_ml.data.cases import Origin
from binormal_ml.data.design import Design
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scores
from binormal_ml.data.variables import Cell
from binormal_ml.errors import DataError

MAX_GRID = 100_000_000


class Readings(NamedTuple):
    """The cases that one reader read under one condition, and their scores."""

    cases: Integers
    scores: Floats  # places in the order, where the condition has one


@dataclass(frozen=True, eq=False, repr=False)
class Cells:
    """A study's numbers, apart from where they came from and from its other columns."""

    conditions: tuple[str, ...]
    readers: tuple[str, ...]
    cells: Mapping[Cell, Readings]
    truth: Booleans
    higher_is_positive: Mapping[str, bool]
    orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    case_ids: NDArray[Any] | None = None
    clusters: Integers | None = None
    # In a table of counts, each entry of `truth` stands for this many cases.
    weights: Floats | None = None
    # "conditions", "readers" or both, where nothing says which of their cases are the same.
    unmatched: tuple[str, ...] = ()

    def _ordered_cells(self) -> list[Cell]:
        condition, reader = places(self.conditions), places(self.readers)
        return sorted(self.cells, key=lambda key: (condition[key[0]], reader[key[1]]))

    def _combine(self, columns: Mapping[str, Cell], source: str | None) -> Ratings | PairedRatings:
        for kind in self.unmatched:
            if len(names := getattr(self, kind)) > 1:
                raise DataError(
                    f"Nothing says which cases the {kind} {checks.listed(names)} share. Select "
                    f"one with {kind}= (--{kind[:-1]}), or give a row a reading and name the "
                    "column of case ids with case= (--case)."
                )
        rows = self._cases_read(list(columns.values()))
        if len(rows) * len(columns) > MAX_GRID:
            raise DataError(
                f"{len(columns):,} sets of readings by {len(rows):,} cases is past the limit of "
                f"{MAX_GRID:,}. Select fewer (--reader, --condition)."
            )
        scores = {name: self._column(key, rows) for name, key in columns.items()}
        upward = {name: self.higher_is_positive[key[0]] for name, key in columns.items()}
        orders: dict[str, Any] = {name: self.orders.get(key[0]) for name, key in columns.items()}
        truth = self.truth[rows]
        weights = None if self.weights is None else self.weights[rows]
        shared: dict[str, Any] = {
            "case_ids": None if self.case_ids is None else self.case_ids[rows],
            "cluster": None if self.clusters is None else self.clusters[rows],
            "continuous": None if weights is None else False,
        }
        for name, key in columns.items():
            checks.both_classes(*self._sizes(self.cells[key].cases), f"The readings of {name!r}")
        if len(columns) > 1:
            pair = PairedRatings.from_scores(
                truth, scores, higher_is_positive=upward, order=orders, **shared
            )
            return pair if weights is None else _weighted(pair, weights)
        [(name, score)] = scores.items()
        if weights is None:
            shared |= {"higher_is_positive": upward[name], "order": orders[name], "name": name}
            ratings = Ratings.from_scores(truth, score, **shared)
            return replace(ratings, origin=Origin(source, rows)) if source else ratings
        parsed = Scores.parse(score, name, len(rows), orders[name])
        counts, scale, categories = parsed.categorise(truth, upward[name], False)
        counts[:] = 0
        np.add.at(counts, (truth.astype(np.intp), categories), weights)
        return Ratings(frozen(counts), scale, name)

    def _cases_read(self, keys: Sequence[Cell]) -> Integers:
        cases = np.sort(np.concatenate([self.cells[key].cases for key in keys]))
        return cases[np.r_[True, cases[1:] != cases[:-1]]]

    def _ratings_as_read(self, key: Cell) -> NDArray[Any]:
        scores = self.cells[key].scores
        if order := self.orders.get(key[0]):
            return np.array(order, dtype=object)[scores.astype(np.intp)]
        return scores

    def _column(self, key: Cell, rows: Integers) -> NDArray[Any]:
        cases, scores = self.cells[key].cases, self._ratings_as_read(key)
        column = np.full(len(rows), np.nan, dtype=scores.dtype)
        column[np.searchsorted(rows, cases)] = scores
        return column

    def _sizes(self, rows: Integers) -> tuple[int, int]:
        weights = None if self.weights is None else self.weights[rows]
        negative, positive = np.bincount(self.truth[rows], weights, 2)
        return int(negative), int(positive)

    def _gaps(self) -> dict[str, Any]:
        """What is missing. Readings that a reader study's design never called for are not."""
        empty = len(self.conditions) * len(self.readers) - len(self.cells)
        if len(self.readers) == 1 or self.unmatched or self.weights is not None:
            return {"design": None, "n_missing_readings": self._n_missing(), "n_empty_cells": empty}
        # A condition and a reader that occur only with each other are an algorithm.
        conditions, readers = (Counter(names) for names in zip(*self.cells, strict=True))
        alone = [key for key in self.cells if conditions[key[0]] == readers[key[1]] == 1]
        keys = [key for key in self._ordered_cells() if [key] != alone]
        design = Design.of({key: np.sort(self.cells[key].cases) for key in keys})
        return {
            "design": design.name + (f", with {alone[0][1]!r} apart" if len(alone) == 1 else ""),
            "n_missing_readings": design.n_missing_readings,
            "n_empty_cells": len(design.absent),
        }

    def _n_missing(self) -> int:
        """Cases that a cell lacks, among the cells that are known to share their cases."""
        groups: dict[tuple[str, ...], list[Cell]] = {}
        apart = [kind in self.unmatched for kind in ("conditions", "readers")]
        for key in self.cells:
            group = tuple(name for name, is_apart in zip(key, apart, strict=True) if is_apart)
            groups.setdefault(group, []).append(key)
        full = sum(len(keys) * sum(self._sizes(self._cases_read(keys))) for keys in groups.values())
        return full - sum(sum(self._sizes(cell.cases)) for cell in self.cells.values())

    def _scale(self, condition: str) -> dict[str, Any]:
        """The lowest and highest rating in use, and the number of different ones."""
        cells = (self.cells.get((condition, reader)) for reader in self.readers)
        levels = np.unique(np.concatenate([cell.scores for cell in cells if cell])).tolist()
        ends = [levels[0], levels[-1]]
        if order := self.orders.get(condition):
            ends = [order[int(end)] for end in ends]
        return {"lowest": ends[0], "highest": ends[1], "n_categories": len(levels)}


def grouped(group: Integers) -> list[tuple[int, Integers]]:
    """Each group's number, and its rows."""
    # Narrow integers are sorted by radix, in linear time.
    order = np.argsort(group.astype(np.min_scalar_type(group.max(initial=0))), kind="stable")
    sizes = np.bincount(group)
    used = np.flatnonzero(sizes)
    return list(zip(used.tolist(), np.split(order, np.cumsum(sizes[used])[:-1]), strict=True))


def places(names: Sequence[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


def _weighted(pair: PairedRatings, weights: Floats) -> PairedRatings:
    everything = list(range(len(pair.conditions)))
    return replace(pair, cases=replace(pair.cases, weight=weights))._subset(weights > 0, everything)
