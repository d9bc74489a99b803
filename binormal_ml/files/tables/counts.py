"""Tables of counts, turned into a row for each class and category."""

from dataclasses import replace

import numpy as np
import pandas as pd

from binormal_ml.errors import DataError
from binormal_ml.files.tables import columns, values
from binormal_ml.files.tables.columns import Options
from binormal_ml.files.tables.table import Table, text_of

_TOTALS = {"total", "totals", "sum", "all", "grandtotal"}
_MAX_CROSSED_ROWS = 10_000


def stacked(table: Table, options: Options) -> tuple[Table, Options, list[str]] | None:
    """A two-way table of counts as a long one, the options that read it, and the columns used."""
    if options.named("count") or any(
        columns.find(list(table.frame), role, options) for role in ("case", "cluster")
    ):
        return None
    names = [n for n in table.frame if columns.key(n) not in _TOTALS or options.roles_of(n)]
    found = {role: columns.find(names, role, options) for role in ("reader", "condition")}
    groups = {role: named[0] for role, named in found.items() if len(named) == 1}
    rest = [name for name in names if name not in groups.values()]
    if not rest:
        return None
    long = _classes_across(table, rest, options)
    if long is None:
        long = _categories_across(table, rest, list(groups.values()), options)
    if long is None:
        return None
    frame, used = long
    order = options.order
    found_labels = dict.fromkeys(map(text_of, frame["rating"].drop_duplicates()))
    labels = [label for label in found_labels if label not in values.NO_LABEL]
    if order is None and not all(map(values.is_number, labels)):
        numbered = all(label[0].isdigit() for label in labels)  # as 3, 4a, 4b and 5 are
        order = sorted(labels, key=values.natural_key) if numbered else labels
    for role, name in groups.items():
        frame[role] = table.frame[name].to_numpy()[frame.index]
    frame.index = table.frame.index[frame.index]
    named = replace(options, truth=None, rating=None, count="count", order=order)
    named = replace(named, reader_column=None, condition_column=None)
    return replace(table, frame=frame), named, [*groups.values(), *used]


def _is_total(column: pd.Series) -> np.ndarray:
    return np.array([columns.key(text_of(cell)) in _TOTALS for cell in column], dtype=bool)


def _classes_across(
    table: Table, names: list[str], options: Options
) -> tuple[pd.DataFrame, list[str]] | None:
    """A row a category: rating, negative, positive."""
    if options.named("truth"):
        return None
    negative, positive = (columns.find(names, role, options) for role in ("negative", "positive"))
    if options.positive is not None:
        positive = [n for n in names if n.casefold() == text_of(options.positive).casefold()]
        negative = [name for name in negative if name not in positive]
        others = [n for n in names if n not in positive + columns.find(names, "rating", options)]
        negative = negative or [n for n in others if "truth" not in options.roles_of(n)]
    rest = [name for name in names if name not in negative + positive]
    if len(negative) != 1 or len(positive) != 1 or columns.find(rest, "truth", options):
        return None
    rating = columns.find(rest, "rating", options) or rest
    if len(rating) != 1:
        raise DataError(
            f"The columns {negative[0]!r} and {positive[0]!r} look like counts, but no one column "
            f"gives their ratings. Add it, or name it with {columns.option('rating')}. "
            "If they are scores, give a row a case, with a column for the truth."
        )
    frame = table.frame.reset_index(drop=True)
    frame = frame[~_is_total(frame[rating[0]])]
    parts = [
        pd.DataFrame({"truth": name, "rating": frame[rating[0]], "count": frame[name]})
        for name in negative + positive
    ]
    if options.positive is None:
        parts = [part.assign(truth=truth) for truth, part in enumerate(parts)]
    return pd.concat(parts), rating + negative + positive


def _categories_across(
    table: Table, names: list[str], groups: list[str], options: Options
) -> tuple[pd.DataFrame, list[str]] | None:
    """A row a class, and a column a category."""
    if options.named("rating") or len(table.frame) > _MAX_CROSSED_ROWS:
        return None
    truth = (columns.find(names, "truth", options) or names)[0]
    frame = table.frame.reset_index(drop=True)
    frame = frame[~_is_total(frame[truth])]
    categories = [name for name in names if name != truth and any(map(text_of, frame[name]))]
    keys = frame[[*groups, truth]].map(text_of)
    classes = keys[truth].unique()
    if len(categories) < 2 or len(classes) != 2 or keys.duplicated().any():
        return None
    categories = [name for name in categories if any(map(values.is_number, frame[name]))]
    # Two rows of "truth,CT,MR" are two cases, not counts.
    numbered = all(any(letter.isdigit() for letter in name) for name in categories)
    if len(categories) < 2 or not (numbered or len(categories) > 2):
        return None
    if any(columns.find(categories, role, options) for role in ("rating", "count")):
        return None
    parts = [
        pd.DataFrame({"truth": frame[truth], "rating": name, "count": frame[name]})
        for name in categories
    ]
    return pd.concat(parts), [truth, *categories]
