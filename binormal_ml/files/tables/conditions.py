"""Which columns hold ratings, where no option says so and no name states it."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data.checks import listed
from binormal_ml.errors import DataError
from binormal_ml.files.tables import evidence
from binormal_ml.files.tables.names import (
    STATES,
    in_series,
    key,
    named_alike,
    suggests_covariate,
    suggests_description,
    tier,
)
from binormal_ml.files.tables.options import Options, option
from binormal_ml.files.tables.table import Roles, Table
from binormal_ml.files.tables.values import Column, are_halves, are_whole, is_number

SHORT_SCALE = 12
_WITH_UNIT = re.compile(r"[<>]?\s*\d+([.,]\d+\s*|\s+)[^\W\d]\D*")
FEW_ROWS = 20  # too few to show whether a column follows the truth


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column of numbers that may be a test."""

    name: str
    numbers: Floats
    classes: Integers

    @cached_property
    def levels(self) -> Floats:
        return np.unique(self.numbers[np.isfinite(self.numbers)])

    @cached_property
    def spread(self) -> float:
        return float(self.numbers[np.isfinite(self.numbers)].std())

    @cached_property
    def follows_truth(self) -> bool:
        return evidence.follows_truth(self.numbers, self.classes)

    @cached_property
    def is_short(self) -> bool:
        """Whether the numbers are the few points of a rating scale."""
        levels = self.levels
        few = len(levels) <= SHORT_SCALE and np.ptp(levels) < SHORT_SCALE
        return bool(few and abs(levels[0]) <= 10 and are_halves(levels))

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
            return "codes" if len(self.levels) <= 3 and len(self.numbers) > FEW_ROWS else None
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
        if self is other or are_halves(self.levels) != are_halves(other.levels):
            return False
        ends = np.array([c.levels[[0, -1]] for c in (self, other)])
        return bool(np.abs(ends[0] - ends[1]).max() <= within * np.ptp(ends))

    def fills_scale_of(self, other: "Candidate") -> bool:
        """Ages lie within a scale to 100, and codes within a short one, without filling it."""
        ends = self.levels[-1] == other.levels[-1] or self.shares_scale(other, within=0.15)
        return bool(ends and self.spread > 0.7 * other.spread)

    def agrees_with(self, other: "Candidate") -> bool:
        """Whether the two go together, as two tests of one case do, even weak ones."""
        correlation, error = evidence.correlation(self.numbers, other.numbers)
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


def choose(table: Table, roles: Roles, options: Options) -> list[str]:
    """The columns of ratings; a refusal where another choice is plausible."""
    hinted = roles.get("rating", [])
    if hinted and (tier(hinted[0], "rating") == STATES or "count" in roles):
        return hinted
    free = [name for name in table.unused(roles) if name not in table.joined]
    names = _varying_by_reading(table, roles, [*hinted, *free])
    sample = table.sample()
    classes = sample[roles["truth"][0]].classes
    names = [name for name in names if not _is_filler(sample, name)]
    scales = {n: _as_numbers(sample[n], options) for n in names}
    numeric = [Candidate(n, x, classes) for n, x in scales.items() if np.isfinite(x).any()]
    texts = [name for name in names if not np.isfinite(scales[name]).any()]
    numeric = [c for c in numeric if c.name in hinted or not _is_covariate(c, numeric, options)]
    doubts = {c.name: doubt for c in numeric if (doubt := _doubt(c, numeric, options))}
    tests = [c.name for c in numeric if c.name not in doubts]
    for name in (name for name in texts if not suggests_covariate(name)):
        labels, wanted = sample[name].labels, not numeric or name in hinted
        if len(labels) <= SHORT_SCALE:
            if wanted or evidence.associated(sample[name].codes, classes):
                doubts[name] = "labels"
        elif all(_WITH_UNIT.fullmatch(str(label)) for label in labels[:SHORT_SCALE]):
            doubts[name] = "text, as its cells have units"
    if hinted:
        following = {c.name for c in numeric if c.follows_truth}
        rivals = set(tests) & following if hinted[0] in following else {*tests, *doubts}
        if rivals <= set(hinted) or ("condition" in roles and hinted[0] in following):
            return hinted
    elif tests and not doubts:
        return tests
    elif list(doubts.values()) == ["labels"] and not tests:
        return list(doubts)
    one_only = "condition" in roles
    raise _question(
        table, [n for n in names if n in tests or n in doubts], doubts, one_only, bool(hinted)
    )


def _question(
    table: Table, names: list[str], doubts: dict[str, str], one_only: bool, singly: bool
) -> DataError:
    message = f"Which columns hold ratings? The columns are {listed(table.names, 40)}."
    for name, doubt in list(doubts.items())[:10]:
        message += f" {name!r} may not be ratings, but {doubt}."
    if not names:
        return DataError(f"{message} Name one, or one for each condition, with {option('rating')}.")
    tests = [name for name in names if name not in doubts]
    choices = [[name] for name in names[:6]] if singly or one_only or not tests else [tests]
    if not one_only:
        choices.append(names)
    advice = ", or ".join(dict.fromkeys(option("rating", choice) for choice in choices))
    return DataError(f"{message} Each column that you name is a condition: give {advice}.")


def _varying_by_reading(table: Table, roles: Roles, names: list[str]) -> list[str]:
    """What never changes within a case, or within a reader, describes that case or reader."""
    for role in ("case", "reader"):
        if role in roles and 1 < len((groups := table[roles[role][0]]).labels) <= len(table) / 2:
            varying = [name for name in names if not _describes(table[name], groups)]
            names = varying or names
    return names


def _describes(column: Column, groups: Column) -> bool:
    filled = groups.codes[column.codes >= 0]
    repeated = len(filled) > evidence.n_distinct(filled)
    return repeated and evidence.constant_within(column.codes, groups.codes)


def _is_filler(table: Table, name: str) -> bool:
    """An empty column, or the row names that R and pandas write."""
    if name == table.names[0] and key(name) in ("", "unnamed0"):
        return len(table[name].labels) in (0, len(table))
    return not len(table[name].labels)


def _as_numbers(column: Column, options: Options) -> Floats:
    if getattr(column.cells.dtype, "ordered", False):
        return np.where(column.codes < 0, np.nan, column.cells.cat.codes)
    if column.is_numeric:
        return np.where(column.among(options.codes), np.nan, column.numbers)
    return np.fmin.reduce([column.ranks(order) for order in [[], *options.orders]])


def _has_other_name(name: str, options: Options) -> bool:
    return suggests_covariate(name) or bool(options.roles_of(name) & {"case", "truth", "cluster"})


def _is_covariate(column: Candidate, peers: list[Candidate], options: Options) -> bool:
    """Whether a column's name says that it is no test, and its numbers do not say otherwise."""
    if not _has_other_name(column.name, options):
        return False
    # A lesion's size is blank, or 0, for every negative case.
    by_class = (np.nan_to_num(column.numbers[column.classes == k]) for k in (0, 1))
    of_one_class = any(len(numbers) > 2 and (numbers == numbers[0]).all() for numbers in by_class)
    if numbers_rows(column.numbers) or of_one_class:
        return True
    alike = list(filter(column.shares_scale, peers))
    if any(in_series(column.name, peer.name) for peer in alike):
        return False
    if not suggests_description(column.name):  # "index" or "lesion" may be part of a test's name
        like_ids = column.resembles in ("ids", "dates or ids") or not column.follows_truth
        return are_whole(column.levels) and like_ids
    other_tests = any(not _has_other_name(peer.name, options) for peer in peers)
    return not column.follows_truth or bool(column.resembles) or (other_tests and not alike)


def _is_summary(column: Candidate, others: list[Floats]) -> bool:
    if any(np.array_equal(column.numbers, other) for other in others):
        return False
    rounding = 0.015 * np.ptp(column.levels)
    known = np.isfinite([column.numbers, *others]).all(axis=0)
    numbers, total = column.numbers[known], np.sum([other[known] for other in others], axis=0)
    return len(numbers) > 4 and any(
        np.allclose(numbers, total / k, 0, rounding) for k in (1, len(others))
    )


def _are_complements(first: Candidate, second: Candidate) -> bool:
    """Whether two columns always add up to the same, as each class's probabilities do."""
    total = first.numbers + second.numbers
    total = total[np.isfinite(total)]
    return len(total) > 8 and bool(np.ptp(total) < 0.03 * np.ptp(first.levels))


def _doubt(column: Candidate, peers: list[Candidate], options: Options) -> str | None:
    """What a column may hold, if not a test's results."""
    if numbers_rows(column.numbers) or (
        column.resembles == "dates or ids" and not column.follows_truth
    ):
        return "ids or dates"
    # A number for a name may be a row of data taken for the header.
    if _has_other_name(column.name, options) or is_number(column.name) or not key(column.name):
        return "something else"
    if len(peers) == 1:
        unlikely = column.resembles in ("ids", "ages") and not column.follows_truth
        return column.resembles if unlikely else None
    others = [peer for peer in peers if peer is not column]
    if len(others) > 1 and _is_summary(column, [other.numbers for other in others]):
        return "the others' sums or means"
    if len(others) == 1 and _are_complements(column, others[0]):
        return f"the complement of {others[0].name!r}"
    return _doubt_among(column, others)


def _doubt_among(column: Candidate, others: list[Candidate]) -> str | None:
    """Among several columns, a test shows itself by its name's pattern or by what it tells."""
    alike = list(filter(column.shares_scale, others))
    few_rows = len(column.numbers) < FEW_ROWS
    if alike and (few_rows or any(in_series(column.name, other.name) for other in alike)):
        return None
    named = any(named_alike(column.name, other.name) for other in alike or others)
    telling = [other for other in others if other.follows_truth]
    tells = column.follows_truth or any(map(column.agrees_with, telling))
    if column.resembles:
        signs = [any(map(column.fills_scale_of, alike)), named and bool(alike), tells]
        return None if sum(signs) >= 2 else column.resembles
    if named or (alike and not telling):
        return None
    if not tells:
        return "a covariate, as it tells nothing of the truth"
    beside_ratings = not alike and any(other.is_short for other in others)
    return "a measurement" if beside_ratings and column.is_measurement else None
