"""Two-way tables of counts, turned into a row for each class and category."""

from dataclasses import replace

import numpy as np
import pandas as pd

from binormal_ml.data.codes import SHORT_SCALE
from binormal_ml.errors import DataError
from binormal_ml.files.tables.candidates import numbers_rows
from binormal_ml.files.tables.counts import MAX_ROWS
from binormal_ml.files.tables.evidence import n_distinct
from binormal_ml.files.tables.options import Options, option
from binormal_ml.files.tables.table import Roles, Table
from binormal_ml.files.tables.values import text_of

Stacked = tuple[list[dict[str, object]], list[str]]  # a part for each column, and those columns


def stacked(table: Table, options: Options) -> tuple[Table, Roles, list[str]] | None:
    """The long table, its roles and the columns that it came from; None for any other layout."""
    ids = [name for role in ("case", "cluster") for name in options.find(table.names, role)]
    if ids or (options.named("count") is not None and options.positive is None):
        return None
    rated = options.find(table.names, "rating")
    found = {
        role: options.find(table.unused({"rating": rated}), role)
        for role in ("reader", "condition")
    }
    groups = {role: names for role, names in found.items() if len(names) == 1}
    names = [name for name in table.unused(groups) if table.frame[name].notna().any()]
    if len(names) < 2:
        return None
    layout = _classes_across(table, names, options)
    if layout is None and options.named("count") is None:
        layout = _categories_across(table, names, groups, options)
    if layout is None:
        return None
    shared = {role: table.frame[name] for role, [name] in groups.items()}
    frame = pd.concat([pd.DataFrame(part | shared, dtype=object) for part in layout[0]])
    used = [*(name for [name] in groups.values()), *layout[1]]
    return replace(table, frame=frame), {name: [name] for name in frame}, used


def _classes_across(table: Table, names: list[str], options: Options) -> Stacked | None:
    """A row a category: rating, negative, positive."""
    if options.named("truth") or table.joined:
        return None
    rating = options.find(names, "rating")
    negative, positive = (options.find(names, role) for role in ("negative", "positive"))
    if options.positive is not None:
        positive = [n for n in names if n.casefold() == text_of(options.positive).casefold()]
        negative = [name for name in negative if name not in positive]
        if len(positive) == 1 and not negative:
            others = [n for n in names if n not in positive + (rating or names[:1])]
            negative = [n for n in others if not _is_sum(table, n, [*others, *positive])]
    rest = [name for name in names if name not in negative + positive]
    if len(negative) != 1 or len(positive) != 1 or options.find(rest, "truth"):
        return None
    if not rating:
        rating = [name for name in rest if not _is_sum(table, name, [*negative, *positive])]
        if len(rating) != 1 or (
            len(table) > SHORT_SCALE and numbers_rows(table[rating[0]].numbers)
        ):
            rating = []
    if len(rating) != 1:
        raise DataError(
            f"The columns {negative[0]!r} and {positive[0]!r} look like counts, but no one column "
            f"gives their ratings. Add it, or name it with {option('rating')}. "
            "If they are scores, give a row a case, with a column for the truth."
        )
    labels = [0, 1] if options.positive is None else negative + positive
    counts = [_negatives(table, negative[0], positive[0], options), table.frame[positive[0]]]
    parts: list[dict[str, object]] = [
        {"truth": label, "rating": table.frame[rating[0]], "count": count}
        for label, count in zip(labels, counts, strict=True)
    ]
    return parts, rating + negative + positive


def _negatives(table: Table, name: str, positive: str, options: Options) -> pd.Series:
    """Beside the positives, a column of an unfamiliar name may count all cases."""
    counts, positives = table[name].counts(), table[positive].counts()
    if options.named("count"):
        options.find([name], "count")  # refuses any other column
        return pd.Series(counts, table.frame.index) - positives
    may_be_all = not (counts < positives).any() and "negative" not in options.roles_of(name)
    if may_be_all and options.named("count") is None:
        raise DataError(
            f"{name!r} is never less than {positive!r}. If it counts all the cases of a category, "
            f"give {option('count', name)}. If it counts the negatives, give {option('count', '')}."
        )
    return table.frame[name]


def _is_sum(table: Table, name: str, among: list[str]) -> bool:
    parts = [table[other].counts() for other in among if other != name]
    total = table[name].counts()
    known = np.isfinite(total)
    return (
        len(parts) > 1
        and bool(known.any())
        and np.array_equal(total[known], np.sum(parts, 0)[known])
    )


def _categories_across(
    table: Table, names: list[str], groups: Roles, options: Options
) -> Stacked | None:
    """A row a class, and a column a category."""
    if options.find(names, "rating") or len(table) > MAX_ROWS or table.joined:
        return None
    truth = (options.find(names, "truth") or names)[0]
    classes = table[truth].classes
    # A third row may hold the sums.
    if n_distinct(classes) not in (2, 3) or n_distinct(classes, table.cells(groups)) < len(table):
        return None
    categories = [name for name in names if name != truth and table[name].is_numeric]
    # Two rows of "truth,CT,MR" are two cases, not counts.
    numbered = all(any(map(str.isdigit, name)) for name in categories)
    if len(categories) < (2 if numbered else 3):
        return None
    parts: list[dict[str, object]] = [
        {"truth": table.frame[truth], "rating": name, "count": table.frame[name]}
        for name in categories
    ]
    return parts, [truth, *categories]
