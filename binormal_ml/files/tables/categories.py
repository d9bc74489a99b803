"""The categories of a table of counts: which are sums, and the order of the rest."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.typing import SeriesGroupBy

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.data.checks import listed
from binormal_ml.data.codes import STRONG_ODDS, odds_of_unrated
from binormal_ml.data.variables import plain_order
from binormal_ml.errors import DataError
from binormal_ml.files.tables.evidence import combined, n_distinct
from binormal_ml.files.tables.names import key
from binormal_ml.files.tables.options import Options, option
from binormal_ml.files.tables.table import Roles, Table
from binormal_ml.files.tables.values import (
    NO_NUMBER,
    is_number,
    text_of,
)

_FIRST_NUMBER = re.compile(r"(?:(?<!\w)[-−])?(?:\d+[.,]?\d*|(?<!\w)[.,]\d+)")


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
    _refuse_cumulative(table, roles, labels)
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
    suspects &= np.bincount(label)[label] == n_distinct(line)  # sums stand on every line
    if n_distinct(label) < 3 or not suspects.any() or n_distinct(label[suspects]) > 1:
        return np.zeros(len(table), dtype=bool)
    text = text_of(column.cells.iloc[row := int(suspects.argmax())])
    order = list(dict.fromkeys(map(text_of, column.cells)))
    words = [label for label in order if _number_in(label) is None]
    # A category may hold half of each class by chance. Sums stand apart from the scale, or last.
    stands_apart = text in words and (text == order[-1] or words == [text] or not key(text))
    leads = text == order[0] and words == order
    beyond_chance = leads and counts[suspects].sum() >= 30
    if exact[row] and (stands_apart or beyond_chance or name in roles["truth"]):
        return suspects
    at_an_end = leads or (text == order[-1] and len(order) > 3)
    if name in roles["rating"] and (stands_apart or (exact[row] and at_an_end)):
        raise DataError(
            f"The counts for {text!r} {'equal' if exact[row] else 'are close to'} the sums of the "
            f"others. If they are sums, leave them out with {option('missing', [text])}. If it is "
            f"a category, give {option('order', order)}."
        )
    return np.zeros(len(table), dtype=bool)


def _for_all(label: Integers, holds: Booleans) -> Booleans:
    return (np.bincount(label, ~holds) == 0)[label]


def _refuse_cumulative(table: Table, roles: Roles, labels: list[str]) -> None:
    """Papers print the cases at or above each threshold, and those are no categories."""
    signs = {re.sub(r"[≥⩾]", ">", re.sub(r"[≤⩽]", "<", label[:1])) for label in labels}
    counts = pd.Series(table[roles["count"][0]].counts())
    lines = counts.groupby(table.lines(roles))
    if signs in ({">"}, {"<"}) and (
        lines.is_monotonic_decreasing.all() or lines.is_monotonic_increasing.all()
    ):
        raise DataError(
            f"The counts for {listed(labels, 3)} seem to be cumulative. Give each category its own "
            f"cases only. If they are so already, give {option('order', labels)}."
        )


def _order(table: Table, roles: Roles, labels: list[str]) -> list[str]:
    """The table's own order, from the end that any numbers in the labels show to be the lower."""
    numbers = [number for label in labels if (number := _number_in(label)) is not None]
    words = [label for label in labels if _number_in(label) is None]
    if odd := words if numbers else [label for label in labels if label.startswith("(column ")]:
        raise _odd_category(odd, labels)
    if plain := plain_order(labels):
        return plain
    if words and _shows_order_of_words(table, roles, labels):
        return labels
    if numbers:
        place = dict(zip(labels, numbers, strict=True))
        for sign in (1, -1):
            listing = sorted(labels, key=lambda label: sign * place[label])
            if listing == labels or _by_line(table, roles, listing).is_monotonic_increasing.all():
                return listing[::sign]
    distinct = len(set(numbers)) == len(labels)
    likely = [label for _, label in sorted(zip(numbers, labels, strict=True))] if distinct else None
    raise DataError(
        f"The categories {listed(labels, 30)} may not be listed in their order. List them, lowest "
        f"first, with {option('order', likely)}. Leave out any subtotal with {option('missing')}."
    )


def _by_line(table: Table, roles: Roles, labels: list[str]) -> SeriesGroupBy:
    """The labels' places, in the order in which each class of each set of readings lists them."""
    ranks, classes = table[roles["rating"][0]].ranks(labels), table[roles["truth"][0]].classes
    known = np.isfinite(ranks) & (classes >= 0)
    return pd.Series(ranks[known]).groupby([table.cells(roles)[known], classes[known]])


def _shows_order_of_words(table: Table, roles: Roles, labels: list[str]) -> bool:
    """Sorted by name, or listed in part for each class, a table does not show the order."""
    lines = _by_line(table, roles, labels)
    if not lines.is_monotonic_increasing.all() or lines.size().iloc[:1].sum() < len(labels):
        return False
    ranks, classes = table[roles["rating"][0]].ranks(labels), table[roles["truth"][0]].classes
    known = np.isfinite(ranks) & (classes >= 0)
    counts = np.nan_to_num(table[roles["count"][0]].counts()[known], posinf=0).clip(0)
    tally = np.zeros((2, len(labels)))
    np.add.at(tally, (np.minimum(classes[known], 1), ranks[known].astype(np.intp)), counts)
    by_name = labels == sorted(labels, key=str.casefold) and max(map(len, labels)) > 3
    if by_name and _zigzags(tally):
        return False
    if len(labels) > 3 and odds_of_unrated(tally) > STRONG_ODDS:
        raise _odd_category(labels[-1:], labels)
    return True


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
