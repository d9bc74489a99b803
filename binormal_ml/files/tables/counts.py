"""Tables of counts: telling them from tables of cases, and finding their sums and their order."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.data.checks import listed
from binormal_ml.data.variables import plain_order
from binormal_ml.errors import DataError
from binormal_ml.files.tables.conditions import SHORT_SCALE, numbers_rows
from binormal_ml.files.tables.evidence import combined, n_distinct
from binormal_ml.files.tables.options import Options, key, option
from binormal_ml.files.tables.table import Roles, Table
from binormal_ml.files.tables.values import NO_NUMBER, are_whole, is_number, text_of

MAX_ROWS = 10_000  # of a table that is taken for counts unasked
_FIRST_NUMBER = re.compile(r"(?:(?<!\w)[-−])?(?:\d+[.,]?\d*|(?<!\w)[.,]\d+)")


def refuse_unnamed(table: Table, roles: Roles, options: Options) -> None:
    """Refuse a table whose cells each appear once, beside a spare column of whole numbers."""
    if not 4 <= len(table) <= MAX_ROWS or "cluster" in roles:
        return
    rated, free = roles.get("rating", []), table.unused(roles)
    cells = combined(table.cells(roles), table[roles["truth"][0]].classes)
    shared = [name for name in [*rated, *free] if _in_both_classes(table, roles, name) > 0]
    for spare in reversed(free if set(rated) <= set(shared) else []):
        if "case" in roles and "count" not in options.roles_of(spare):
            continue
        numbers = table[spare].counts()
        if (
            not are_whole(numbers)
            or numbers.min() < 0
            or numbers.max() < 2
            or numbers_rows(numbers)
        ):
            continue
        others = [name for name in free if name != spare and name in shared][:6]
        for extra in (chosen for size in range(3) for chosen in combinations(others, size)):
            names = [*rated, *extra]
            # A few cases rated several times on one scale may fill a grid by chance.
            on_scale = any(table[name].numbers.max() == numbers.max() for name in names)
            if len(names) > 1 and on_scale and len(table) < 20:
                continue
            if names and _is_grid(cells, [table[name].codes for name in names]):
                raise DataError(
                    f"Each combination of the truth and {listed(names)} appears once, as in a "
                    f"table of counts. If {spare!r} counts {numbers.sum():,.0f} cases, give "
                    f"{option('count', spare)}. If the rows are {len(table)} cases, give "
                    f"{option('count', '')}."
                )


def _is_grid(cells: Integers, keys: list[Integers]) -> bool:
    """Whether no combination comes twice, and a good share of them come once."""
    size = n_distinct(cells) * np.prod([n_distinct(codes) for codes in keys])
    least_share = 0.3 if len(keys) > 1 else 0.6
    return bool(n_distinct(cells, *keys) == len(cells) >= least_share * size)


def refuse_measurement(table: Table, roles: Roles) -> None:
    """A column called "count" may be a cell count: ratings that are tallied form a scale."""
    for name in roles["rating"]:
        labels, numbers = table[name].labels, table[name].numbers
        short = len(labels) <= SHORT_SCALE and are_whole(2 * numbers[np.isfinite(numbers)])
        if not short and _in_both_classes(table, roles, name) < 0.5:
            spare = roles["count"][0]
            raise DataError(
                f"{spare!r} may be a measurement, since few values of {name!r} are listed for "
                f"both classes. If the rows are {len(table):,} cases, give {option('count', '')} "
                f"with {option('rating', roles['rating'])}. If it counts cases, give "
                f"{option('count', spare)}."
            )


def _in_both_classes(table: Table, roles: Roles, name: str) -> float:
    """The share of a column's values that both classes have."""
    codes = table[name].codes
    return n_distinct(codes, table[roles["truth"][0]].classes) / n_distinct(codes) - 1


def settled(table: Table, roles: Roles, options: Options) -> tuple[Table, Options]:
    """A table of counts without its sums, and the options with its categories' order."""
    ordered = [label for order in options.orders for label in order]
    for name in [*roles["rating"], *roles["truth"]]:
        is_sum = _sums(table, roles, name, [*ordered, *options.codes])
        if is_sum.any():
            label = text_of(table.frame[name].iloc[is_sum.argmax()])
            note = f"The sums ({label or 'with no label'}) are left out."
            table = table.take(~is_sum).noting(note)
    name = roles["rating"][0]
    column = table[name]
    texts = column.cells[~column.among(options.codes)].drop_duplicates()
    labels = [
        text for text in dict.fromkeys(map(text_of, texts)) if text not in NO_NUMBER - {"None", "-"}
    ]
    stated = options.order is not None or getattr(column.cells.dtype, "ordered", False)
    if stated or len(roles["rating"]) > 1 or all(map(is_number, labels)):
        return table, options
    order = _order(table, roles, labels)
    note = f"The categories' order is taken from the table; {option('order')} sets another."
    return table.noting(note), replace(options, order=order)


def _sums(table: Table, roles: Roles, name: str, declared: list[str]) -> Booleans:
    """The rows of the label, if any, whose every count is the sum of the other labels' counts."""
    column, counts = table[name], table[roles["count"][0]].counts()
    others = [table[n].classes for n in [*roles["truth"], *roles["rating"]] if n != name]
    line = combined(table.cells(roles), *others)
    label = column.classes + 1
    known = np.isfinite(counts)
    counts = np.where(known, counts, 0)
    rest = np.bincount(line, counts)[line] - counts
    exact = _for_all(label, ~known | (counts == rest))
    near = _for_all(label, ~known | (np.abs(counts - rest) <= 0.1 * rest))
    suspects = near & (np.bincount(label, counts)[label] > 0) & ~column.among(declared)
    if n_distinct(label) < 3 or not suspects.any() or n_distinct(label[suspects]) > 1:
        return np.zeros(len(table), dtype=bool)
    text = text_of(column.cells.iloc[row := int(suspects.argmax())])
    order = list(dict.fromkeys(map(text_of, column.cells)))
    numbered = [label for label in order if key(label) and _FIRST_NUMBER.search(label)]
    # A category may hold half of each class by chance. Sums stand apart, or come last.
    is_last = text == order[-1]
    apart = text not in numbered and (is_last or len(numbered) == len(order) - 1 or not key(text))
    if exact[row] and (apart or name in roles["truth"]):
        return suspects
    unsure = exact[row] and len(order) > 3 if text in numbered else True
    if (
        name in roles["rating"]
        and unsure
        and (apart or is_last or (text == order[0] and exact[row] and not numbered))
    ):
        raise DataError(
            f"The counts for {text!r} {'equal' if exact[row] else 'are close to'} the sums of the "
            f"others. If they are sums, leave them out with {option('missing', [text])}. If it is "
            f"a category, give {option('order', order)}."
        )
    return np.zeros(len(table), dtype=bool)


def _for_all(label: Integers, holds: Booleans) -> Booleans:
    return (np.bincount(label, ~holds) == 0)[label]


def _order(table: Table, roles: Roles, labels: list[str]) -> list[str]:
    """The table's own order, from the end that any numbers in the labels show to be the lower."""
    numbers = [_FIRST_NUMBER.search(label) for label in labels]
    words = [label for label, number in zip(labels, numbers, strict=True) if not number]
    if 0 < len(words) < len(labels):
        raise DataError(
            f"Among numbered categories, {listed(words)} has no number. If its cases have no "
            f"rating, leave them out with {option('missing', words)}. If it is a category, list "
            f"them all, lowest first: {option('order', labels)}."
        )
    if plain := plain_order(labels):
        return plain
    name = roles["rating"][0]
    ranks, classes = table[name].ranks(labels), table[roles["truth"][0]].classes
    known = np.isfinite(ranks) & (classes >= 0)
    if words:
        # Sorted by name, or listed in part for each class, the table does not show the order.
        rows = pd.Series(ranks[known]).groupby([table.cells(roles)[known], classes[known]])
        shown = rows.is_monotonic_increasing.all() and rows.size().iloc[0] == len(labels)
        counts = np.nan_to_num(table[roles["count"][0]].counts()[known], posinf=0)
        by_name = labels == sorted(labels, key=str.casefold) and max(map(len, labels)) > 3
        if shown and not (by_name and _zigzags(ranks[known], classes[known], counts)):
            return labels
    else:
        values = [float(n[0].replace(",", ".").replace("−", "-")) for n in numbers if n]
        if values == sorted(values):
            return labels
        if values == sorted(values, reverse=True):
            return labels[::-1]
    raise DataError(
        f"The categories {listed(labels, 30)} may not be listed in their order. List them, "
        f"lowest first, with {option('order')}."
    )


def _zigzags(ranks: Floats, classes: Integers, counts: Floats) -> bool:
    """Whether a class's share of the categories neither rises nor falls throughout."""
    places = ranks.astype(np.intp)
    total = np.bincount(places, counts)
    steps = np.diff(np.bincount(places, counts * (classes == 0))[total > 0] / total[total > 0])
    return bool((steps > 0).any() and (steps < 0).any())
