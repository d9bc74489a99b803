"""Telling a table of counts from a table of cases."""

from itertools import combinations

import numpy as np

from binormal_ml.data.checks import listed
from binormal_ml.data.codes import SHORT_SCALE
from binormal_ml.errors import DataError
from binormal_ml.files.tables.candidates import FEW_ROWS, numbers_rows
from binormal_ml.files.tables.evidence import n_distinct
from binormal_ml.files.tables.names import named_alike, suggests_covariate
from binormal_ml.files.tables.options import Options, option
from binormal_ml.files.tables.table import Roles, Table
from binormal_ml.files.tables.values import Column, are_halves, are_whole

MAX_ROWS = 10_000  # of a table that is taken for counts unasked


def refuse_unnamed(table: Table, roles: Roles, options: Options) -> None:
    """Refuse a table whose cells each appear once, beside a spare column of whole numbers."""
    if not 4 <= len(table) <= MAX_ROWS or "cluster" in roles:
        return
    rated, free = roles.get("rating", []), table.unused(roles)
    spares = free
    # Ids make cases likelier, unless the rows are exactly each class under each rating.
    if spares and "case" in roles and not _lists_every_cell(table, roles):
        spares = [name for name in free if "count" in options.roles_of(name)]
    for spare in reversed([name for name in spares if _may_count(table[name])]):
        others = [n for n in free if n != spare and _in_both_classes(table, roles, n) > 0][:6]
        for extra in (chosen for size in range(3) for chosen in combinations(others, size)):
            names = [*rated, *extra]
            if names and _are_cells(table, roles, names, spare):
                raise DataError(
                    f"Each combination of the truth and {listed(names)} appears once, as in a "
                    f"table of counts. If {spare!r} counts {table[spare].counts().sum():,.0f} "
                    f"cases, give {option('count', spare)}. If the rows are {len(table)} cases, "
                    f"give {option('count', '')}."
                )


def _lists_every_cell(table: Table, roles: Roles) -> bool:
    rated = roles.get("rating", [])
    if len(rated) != 1 or len(table) < 6 or _repeat(table, roles, rated):
        return False
    return _in_both_classes(table, roles, rated[0]) >= 1


def _may_count(column: Column) -> bool:
    if not column.is_numeric:
        return False
    numbers = column.counts()
    tallies = are_whole(numbers) and numbers.min() >= 0 and numbers.max() > 1
    return bool(tallies) and not numbers_rows(numbers)


def _repeat(table: Table, roles: Roles, names: list[str]) -> bool:
    return n_distinct(table.lines(roles), *(table[name].codes for name in names)) < len(table)


def _are_cells(table: Table, roles: Roles, names: list[str], spare: str) -> bool:
    """Whether no combination of class and ratings comes twice, though the ratings form a grid."""
    if _repeat(table, roles, names) or not all(_in_both_classes(table, roles, n) for n in names):
        return False
    sizes = [n_distinct(table[name].codes) for name in names]
    share = len(table) / (n_distinct(table.lines(roles)) * np.prod(sizes))
    if len(names) == 1:
        return bool(share >= 0.6)
    # A few cases that were rated three times fill a grid by chance.
    counts = table[spare].counts()
    on_scale = counts.max() <= max(table[name].numbers.max() for name in names) + 1
    if on_scale and len(table) < FEW_ROWS and any(named_alike(spare, name) for name in names):
        return False
    # A paired table may list only the cells that hold a case, and many of those hold just one.
    sparse = counts.min() == 1 and np.mean(counts == 1) >= 0.3 and not suggests_covariate(spare)
    return bool(share >= 0.6 or (max(sizes) <= SHORT_SCALE and (share >= 0.3 or sparse)))


def refuse_measurement(table: Table, roles: Roles) -> None:
    """A column called "count" may be a cell count: ratings that are tallied form a scale."""
    for name in roles["rating"]:
        labels, numbers = table[name].labels, table[name].numbers
        short = len(labels) <= SHORT_SCALE and are_halves(numbers[np.isfinite(numbers)])
        if not (short or _in_both_classes(table, roles, name) >= 0.5 or _tallied(table, roles)):
            spare, rated = roles["count"][0], roles["rating"]
            as_cases = option("count", "") + " with "
            raise DataError(
                f"{spare!r} may be a measurement, since few values of {name!r} are listed for "
                f"both classes. If the rows are {len(table):,} cases, give "
                f"{as_cases}{option('rating', rated)}, or {as_cases}"
                f"{option('rating', [*rated, spare])}. If it counts cases, give "
                f"{option('count', spare)}."
            )


def _tallied(table: Table, roles: Roles) -> bool:
    """Whether no rating comes twice in a class, where so many cases could hardly avoid a tie."""
    numbers = table[roles["rating"][0]].numbers
    if len(roles["rating"]) > 1 or not are_whole(numbers) or _repeat(table, roles, roles["rating"]):
        return False
    sizes = np.bincount(table.lines(roles))
    return bool((sizes * (sizes - 1) / 2).sum() / (np.ptp(numbers) + 1) > 5)


def _in_both_classes(table: Table, roles: Roles, name: str) -> float:
    """The share of a column's values that both classes have."""
    codes = table[name].codes
    return n_distinct(codes, table[roles["truth"][0]].classes) / n_distinct(codes) - 1
