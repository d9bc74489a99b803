"""Cases that come more than once, and the columns that tell their rows apart."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data.checks import listed
from binormal_ml.errors import DataError
from binormal_ml.files.tables.evidence import combined, constant_within, first_rows, n_distinct
from binormal_ml.files.tables.options import Options, option
from binormal_ml.files.tables.table import Roles, Table

_DATE = r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}"


def refuse_unnamed(table: Table, roles: Roles, options: Options) -> None:
    """Refuse a table with an unused column that repeats as the ids of cases or patients do."""
    role = "cluster" if "case" in roles else "case"
    if options.named(role) is not None or not (unused := table.unused(roles)):
        return
    cell, classes = table.cells(roles), table[roles["truth"][0]].classes
    # With case ids, look at each case once.
    rows = np.arange(len(table))
    if "case" in roles:
        rows = rows[first_rows(table[roles["case"][0]].codes, rows) == rows]
    within = np.zeros_like(rows) if "case" in roles else cell
    for name in sorted(unused, key=lambda name: -len(table[name].labels)):
        codes, named_as_id = table[name].codes, "case" in options.roles_of(name)
        repeats = _repeats_as_ids(codes[rows], classes[rows], within, named_as_id, "case" in roles)
        if not repeats and ("case" in roles or not _entered_twice(table, roles, codes)):
            continue
        if table.frame[name].iloc[:20].astype(str).str.match(_DATE).all():
            continue
        message = f"The column {name!r} repeats as ids do, so the rows may not be independent."
        ids_repeat = len(rows) < len(table)
        if not ids_repeat and (apart := telling_apart(table, roles, combined(cell, codes))):
            message += (
                f" If it names cases read several times, once for each {listed(apart)}, give "
                f"{_naming(apart, roles, option('case', name) + ' and ')}."
            )
        raise DataError(
            f"{message} If it names patients with several lesions, give {option('cluster', name)}."
            f" If rows were entered twice, delete the repeats. If they are independent, give "
            f"{option(role, '')}."
        )
    if "case" not in roles:
        _refuse_stacked(table, roles, unused)


def _entered_twice(table: Table, roles: Roles, codes: Integers) -> bool:
    """Whether most values come once, and the rows of each other value are copies of one another."""
    if not len(table) / 2 <= codes.max() + 1 <= len(table) - 3 or codes.min() < 0:
        return False
    return all(constant_within(table[name].codes, codes) for name in table.names)


def _refuse_stacked(table: Table, roles: Roles, unused: Sequence[str]) -> None:
    """With no ids, cases that were read again show as one list of truths for each value."""
    classes, cell = table[roles["truth"][0]].classes, table.cells(roles)
    ratings = np.nan_to_num(table[roles["rating"][0]].numbers, posinf=0, neginf=0)
    for name in unused:
        codes, n_values = table[name].codes, len(table[name].labels)
        if codes.min() < 0 or not 2 <= n_values <= len(table) / 10:
            continue
        if np.ptp(np.bincount(codes, minlength=n_values)) or constant_within(codes, cell):
            continue
        rows = np.argsort(codes, kind="stable").reshape(n_values, -1)
        truths = classes[rows[0]]
        if (classes[rows] != truths).any():
            continue
        listed_again = (table[other].codes[rows] for other in unused)
        if any(map(_same_labels, listed_again)) or _same_cases(truths, ratings[rows]):
            raise DataError(
                f"The same cases seem to come once for each value of {name!r}, and such rows are "
                f"never pooled. Give {_naming([name], roles)}; to compare them, add a column of "
                f"case ids too. If the rows are independent, give {option('case', '')}."
            )


def _same_labels(codes: Integers) -> bool:
    """Whether a column of many values is the same in each block, as ids or ages would be."""
    return bool((codes == codes[0]).all()) and len(np.unique(codes[0])) > 4


def _same_cases(classes: Integers, ratings: Floats) -> bool:
    """Equal quotas repeat a list of truths too, but a regular one, and with unrelated ratings."""
    runs = np.diff(np.flatnonzero(np.diff(classes, prepend=-2, append=-2)))
    if len(runs) > 6 and len(set(runs)) > 2:
        return True
    centred = ratings.copy()
    for group in np.unique(classes):
        centred[:, classes == group] -= centred[:, classes == group].mean(axis=1, keepdims=True)
    products = centred[:-1] * centred[1:]
    return bool(products.sum() > 3 * np.sqrt(np.sum(products**2)))


def _repeats_as_ids(
    codes: Integers, classes: Integers, cell: Integers, named_as_id: bool, has_ids: bool
) -> bool:
    """Many values, none common, each with one truth, which chance would hardly give."""
    if (codes < 0).any() or classes.min() < 0 or codes.max() < 3:
        return False
    keys = combined(codes, cell)
    sizes = np.bincount(keys)
    if sizes.max() == 1:
        return False
    n_values = n_distinct(codes)
    even = np.mean(sizes == np.median(sizes)) > 0.75 and np.median(sizes) > 1
    many = n_values >= 20 and sizes.max() <= max(4, len(codes) / 10)
    if named_as_id:
        return bool(even or many or 2 * n_values > len(codes))
    if not (many or (even and (n_values >= 10 or not has_ids))) or not constant_within(
        classes, codes
    ):
        return False
    share = np.mean(classes == 0)
    if share == 1:
        return bool(even and many)
    log_chance = np.logaddexp(sizes * np.log(share), sizes * np.log1p(-share)).sum() if share else 0
    spread = min(n_distinct(codes[classes == k]) for k in (0, 1)) > 1
    return bool(spread and log_chance < np.log(0.1 if even else 0.001))


def telling_apart(table: Table, roles: Roles, keys: Integers) -> list[str]:
    """The unused column, or two, with the fewest values that nearly ends the keys' repeats."""
    n_repeats = len(table) - n_distinct(keys)
    sizes = {name: len(table[name].labels) for name in table.unused(roles)}
    names = sorted(
        (name for name in sizes if 1 < sizes[name] <= len(table) / 3), key=sizes.__getitem__
    )[:12]
    if n_repeats < len(table) / 4:
        return []
    for chosen in [*combinations(names, 1), *combinations(names, 2)]:
        left = len(table) - n_distinct(keys, *(table[name].codes for name in chosen))
        if left <= n_repeats / 50:
            return list(chosen)
    return []


def refuse_explained(table: Table, roles: Roles, keys: Integers, what: str) -> None:
    """Where an unused column accounts for the repeats, name it and not each of them."""
    if apart := telling_apart(table, roles, keys):
        otherwise = "add up their counts" if "count" in roles else "give each an id of its own"
        raise DataError(
            f"Each {what} comes once for each value of {listed(apart)}, and such rows are never "
            f"pooled. Give {_naming(apart, roles)}. If they are different cases, {otherwise}."
        )


def _naming(apart: list[str], roles: Roles, besides: str = "") -> str:
    free = [role for role in ("condition", "reader") if role not in roles]
    if len(free) < len(apart):
        return f"one value of {listed(apart)} at a time, in a table of its own"
    ways = [zip(order, apart, strict=False) for order in (free, free[::-1])]
    named = (besides + " and ".join(option(role, name) for role, name in way) for way in ways)
    return ", or ".join(dict.fromkeys(named))
