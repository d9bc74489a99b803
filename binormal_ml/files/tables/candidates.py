"""Whether a column of numbers is a test, something else, or in doubt."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data.codes import SHORT_SCALE
from binormal_ml.files.tables import evidence
from binormal_ml.files.tables.names import (
    in_series,
    key,
    named_alike,
    suggested_roles,
    suggests_covariate,
    suggests_description,
)
from binormal_ml.files.tables.values import are_halves, are_whole, is_number

FEW_ROWS = 20  # too few to show whether a column follows the truth
_NEIGHBOURS = 12  # on each side, so that a very wide table costs no more for each column


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column of numbers that may be a test."""

    name: str
    numbers: Floats
    classes: Integers

    @cached_property
    def has_other_name(self) -> bool:
        roles = suggested_roles(self.name) & {"case", "truth", "cluster"}
        return bool(roles) or suggests_covariate(self.name)

    @cached_property
    def levels(self) -> Floats:
        return np.unique(self.numbers[np.isfinite(self.numbers)])

    @cached_property
    def ranks(self) -> Floats:
        return pd.Series(self.numbers).rank().to_numpy()

    @cached_property
    def spread(self) -> float:
        return float(self.numbers[np.isfinite(self.numbers)].std())

    @cached_property
    def follows_truth(self) -> bool:
        return evidence.follows_truth(self.numbers, self.classes)

    @cached_property
    def in_steps(self) -> bool:
        return are_halves(self.levels)

    @cached_property
    def is_short(self) -> bool:
        """Whether the numbers are the few points of a rating scale."""
        levels = self.levels
        few = len(levels) <= SHORT_SCALE and np.ptp(levels) < SHORT_SCALE
        return bool(few and abs(levels[0]) <= 10 and self.in_steps)

    @cached_property
    def is_measurement(self) -> bool:
        """Whether these are amounts, as sizes are, and not ratings, percentages or logits."""
        low, high = self.levels[0], self.levels[-1]
        return bool(low >= 0 and high > 1 and not self.is_short and not 95 <= high <= 100)

    @cached_property
    def resembles(self) -> str | None:
        """What else the numbers may be."""
        low, high, whole = self.levels[0], self.levels[-1], are_whole(self.levels)
        if low >= max(1900, 0.6 * high) or (whole and low >= 10_000 and (self.levels % 100).any()):
            return "dates or ids"
        if self.is_short:
            most = 3 if len(self.numbers) > FEW_ROWS else 2 if len(self.numbers) > 6 else 0
            return "codes" if len(self.levels) <= most else None
        adults = low >= 10 and high - low >= 12
        if low >= 0 and high <= 110 and (adults or (whole and (low > 5 or high < 95))):
            return "ages"
        codes = np.where(np.isfinite(self.numbers), np.searchsorted(self.levels, self.numbers), -1)
        like_ids = whole and 110 < high <= 5 * np.nanmedian(self.numbers)  # a marker has a tail
        if like_ids and evidence.constant_within(self.classes, codes):
            return "ids"
        return None

    def shares_scale(self, other: "Candidate", within: float = 0.35) -> bool:
        """Whether the two have the same kind of numbers, and about the same range."""
        lows, highs = (self.levels[0], other.levels[0]), (self.levels[-1], other.levels[-1])
        apart = max(abs(lows[0] - lows[1]), abs(highs[0] - highs[1]))
        return self.in_steps == other.in_steps and apart <= within * (max(highs) - min(lows))

    def fills_scale_of(self, other: "Candidate") -> bool:
        """Ages lie within a scale to 100, and codes within a short one, without filling it."""
        ends = self.levels[-1] == other.levels[-1] or self.shares_scale(other, within=0.15)
        return bool(ends and self.spread > 0.7 * other.spread)

    def agrees_with(self, other: "Candidate") -> bool:
        """Whether the two go together, as two tests of one case do, even weak ones."""
        correlation, error = evidence.correlation(self.ranks, other.ranks)
        same_ends = np.array_equal(self.levels[[0, -1]], other.levels[[0, -1]])
        if same_ends or (self.shares_scale(other) and not (self.is_short or self.resembles)):
            return correlation > 2 * error
        return abs(correlation) > max(0.3, 2.5 * error)


def numbers_rows(numbers: Floats) -> bool:
    """Whether a column just counts upward, as row numbers and sorted ids do."""
    if len(numbers) < 4 or not are_whole(numbers):
        return False
    steps = np.diff(numbers)
    return bool(
        (steps == 1).all() or (len(steps) > 10 and ((steps > 0).all() or (steps == 1).mean() > 0.9))
    )


def _with_neighbours(columns: list[Candidate]) -> Iterator[tuple[Candidate, list[Candidate]]]:
    for i, column in enumerate(columns):
        yield column, columns[max(i - _NEIGHBOURS, 0) : i] + columns[i + 1 : i + 1 + _NEIGHBOURS]


def covariates(columns: list[Candidate]) -> set[str]:
    """The columns whose names say that they are no tests, and whose numbers do not deny it."""
    return {
        column.name
        for column, others in _with_neighbours(columns)
        if column.has_other_name and _is_covariate(column, others)
    }


def doubts(columns: list[Candidate]) -> dict[str, str]:
    """For each column that does not show itself to be a test, what else it may hold."""
    found = {column.name: _doubt(column, others) for column, others in _with_neighbours(columns)}
    found |= dict.fromkeys(_summaries(columns), "the others' sums or means")
    return {name: doubt for name, doubt in found.items() if doubt}


def _is_covariate(column: Candidate, others: list[Candidate]) -> bool:
    # A lesion's size is blank, or 0, for every negative case.
    by_class = (np.nan_to_num(column.numbers[column.classes == k]) for k in (0, 1))
    of_one_class = any(len(numbers) > 2 and (numbers == numbers[0]).all() for numbers in by_class)
    if numbers_rows(column.numbers) or of_one_class:
        return True
    alike = list(filter(column.shares_scale, others))
    if any(in_series(column.name, other.name) for other in alike):
        return False
    if not suggests_description(column.name):  # "index" or "lesion" may be part of a test's name
        like_ids = column.resembles in ("ids", "dates or ids") or not column.follows_truth
        return are_whole(column.levels) and like_ids
    other_tests = any(not other.has_other_name for other in others)
    return not column.follows_truth or bool(column.resembles) or (other_tests and not alike)


def _summaries(columns: list[Candidate]) -> Iterator[str]:
    if len(columns) < 3:
        return
    table = np.array([column.numbers for column in columns])
    table = table[:, np.isfinite(table).all(axis=0)][:, :1000]
    total = table.sum(axis=0)
    for column, numbers in zip(columns, table, strict=True):
        rest, rounding = total - numbers, 0.015 * np.ptp(column.levels)
        sums = any(np.allclose(numbers, rest / k, 0, rounding) for k in (1, len(columns) - 1))
        # Readers who agree on every case each equal the others' mean.
        if sums and len(numbers) > 4 and (table == numbers).all(axis=1).sum() == 1:
            yield column.name


def _are_complements(first: Candidate, second: Candidate) -> bool:
    """Whether two columns always add up to the same, as each class's probabilities do."""
    total = first.numbers + second.numbers
    total = total[np.isfinite(total)]
    return len(total) > 8 and bool(np.ptp(total) < 0.03 * np.ptp(first.levels))


def _doubt(column: Candidate, others: list[Candidate]) -> str | None:
    dated = column.resembles == "dates or ids" and not column.follows_truth
    if dated or numbers_rows(column.numbers):
        return "ids or dates"
    # A number for a name may be a row of data taken for the header.
    if column.has_other_name or is_number(column.name) or not key(column.name):
        return "something else"
    if not others:
        unlikely = column.resembles in ("ids", "ages") and not column.follows_truth
        return column.resembles if unlikely else None
    if len(others) == 1 and _are_complements(column, others[0]):
        return f"the complement of {others[0].name!r}"
    return _doubt_among(column, others)


def _doubt_among(column: Candidate, others: list[Candidate]) -> str | None:
    """Among several columns, a test shows itself by its name's pattern or by what it tells."""
    alike = list(filter(column.shares_scale, others))
    few_rows = len(column.numbers) < FEW_ROWS
    # One of a series of readers may use few of the scale's points.
    kin = [other for other in others if column.is_short and other.is_short] or alike
    if (alike and few_rows) or any(in_series(column.name, other.name) for other in kin):
        return None
    named = any(named_alike(column.name, other.name) for other in alike or others)
    telling = [other for other in others if other.follows_truth]
    tells = column.follows_truth or any(map(column.agrees_with, telling))
    if column.resembles:
        # Numbers that look like something else need two signs of a test, not one.
        signs = [any(map(column.fills_scale_of, alike)), named and bool(alike), tells]
        return None if sum(signs) >= 2 else column.resembles
    if named or (alike and not telling):
        return None
    if not tells:
        return "a covariate, as it tells nothing of the truth"
    beside_ratings = not alike and any(other.is_short for other in others)
    return "a measurement" if beside_ratings and column.is_measurement else None
