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
from binormal_ml.files.tables.values import NO_NUMBER, are_halves, are_whole, is_number, text_of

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
        numbers = table[spare].counts()
        if (
            not are_whole(numbers)
            or numbers.min() < 0
            or numbers.max() < 2
            or numbers_rows(numbers)
        ):
            continue
        others = [name for name in free if name != spare and name in shared][:6]
        if "case" in roles and "count" not in options.roles_of(spare):
            # Ids make cases likelier, unless the rows are exactly each class under each rating.
            if len(table) < 6 or len(rated) != 1 or _in_both_classes(table, roles, rated[0]) < 1:
                continue
            others = []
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
        short = len(labels) <= SHORT_SCALE and are_halves(numbers[np.isfinite(numbers)])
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
    words = [label for label in order if _number_in(label) is None]
    # A category may hold half of each class by chance. Sums stand apart from the scale, or last.
    stands_apart = text in words and (text == order[-1] or words == [text] or not key(text))
    if exact[row] and (stands_apart or name in roles["truth"]):
        return suspects
    at_an_end = (text == order[-1] and len(order) > 3) or (text == order[0] and words == order)
    if name in roles["rating"] and (stands_apart or (exact[row] and at_an_end)):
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
    numbers = [number for label in labels if (number := _number_in(label)) is not None]
    words = [label for label in labels if _number_in(label) is None]
    if odd := words if numbers else [label for label in labels if label.startswith("(column ")]:
        raise _odd_category(odd, labels)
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
        tally = np.zeros((2, len(labels)))
        np.add.at(tally, (np.minimum(classes[known], 1), ranks[known].astype(np.intp)), counts)
        by_name = labels == sorted(labels, key=str.casefold) and max(map(len, labels)) > 3
        if shown and not (by_name and _zigzags(tally)):
            if _ends_against_the_trend(tally):
                raise _odd_category(labels[-1:], labels)
            return labels
    elif numbers == sorted(numbers):
        return labels
    elif numbers == sorted(numbers, reverse=True):
        return labels[::-1]
    raise DataError(
        f"The categories {listed(labels, 30)} may not be listed in their order. List them, "
        f"lowest first, with {option('order')}."
    )


def _number_in(label: str) -> float | None:
    """The first number in a label, but not in an error value or a column's made-up name."""
    found = None if label.startswith(("#DIV", "(column ")) else _FIRST_NUMBER.search(label)
    return float(found[0].replace(",", ".").replace("−", "-")) if found else None


def _odd_category(odd: list[str], labels: list[str]) -> DataError:
    return DataError(
        f"The category {listed(odd)} is unlike the others. If it holds sums, or cases with no "
        f"rating, leave it out with {option('missing', odd)}. If it is a category, list them all, "
        f"lowest first: {option('order', labels)}."
    )


def _zigzags(tally: Floats) -> bool:
    """Whether a class's share of the categories neither rises nor falls throughout."""
    used = tally[:, tally.any(axis=0)]
    steps = np.diff(used[0] / used.sum(axis=0))
    return bool((steps > 0).any() and (steps < 0).any())


def _ends_against_the_trend(tally: Floats) -> bool:
    """Whether the last category turns back by 3 standard errors, as "not read" would."""
    sizes = tally.sum(axis=0)
    if len(sizes) < 4 or not sizes[[0, -2, -1]].all():
        return False
    first, before, last = tally[0, [0, -2, -1]] / sizes[[0, -2, -1]]
    pooled = tally[0, -2:].sum() / sizes[-2:].sum()
    error = np.sqrt(pooled * (1 - pooled) * (1 / sizes[-2:]).sum())
    return bool((before - last) * np.sign(before - first) > 3 * error)
