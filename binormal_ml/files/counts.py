"""Tables of counts: two-way layouts, sums, and the order of the categories."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from binormal_ml.data.checks import as_calls, listed, spelled_as
from binormal_ml.data.scale import SHORT_SCALE
from binormal_ml.errors import DataError
from binormal_ml.files.names import is_unnamed, meanings
from binormal_ml.files.options import Options, option, texts
from binormal_ml.files.table import Roles, Table, combined, n_distinct
from binormal_ml.files.values import NO_NUMBER, is_number

Part = tuple[Any, Any, Any]  # the truth, the rating and the count, each a value or a column
_FIRST_NUMBER = re.compile(r"(?:(?<!\w)[-−])?(?:\d+[.,]?\d*|(?<!\w)[.,]\d+)")


def stacked(table: Table, options: Options) -> tuple[Table, Options, list[str]] | None:
    """A two-way table with one row per class and category, its options and the columns used."""
    groups = {role: options.find(table.names, role)[:1] for role in ("reader", "condition")}
    names = [name for name in table.unused(groups) if name not in options.where]
    has_ids = options.find(table.names if "case" in options.columns else names, "case")
    if table.joined or len(names) < 2 or has_ids or options.find(table.names, "cluster"):
        return None
    if layout := _classes_across(table, names, options):
        options = replace(options, positive=[], negative=[])
    elif not (layout := _categories_across(table, names, groups, options)):
        return None
    shared = {role: table.frame[name] for role in groups for name in groups[role]}
    frame = pd.concat(
        pd.DataFrame({"truth": truth, "rating": rating, "count": count, **shared}, dtype=object)
        for truth, rating, count in layout[0]
    )
    options = replace(options, columns={name: [name] for name in frame})
    return (
        replace(table, frame=frame),
        options,
        [*groups["reader"], *groups["condition"], *layout[1]],
    )


def _classes_across(
    table: Table, names: list[str], options: Options
) -> tuple[list[Part], list[str]] | None:
    """One row per category: its rating, its negatives or its total, and its positives."""
    negative, positive = (
        [name for label in given for name in spelled_as(label, names)] or options.find(names, role)
        for role, given in (("negative", options.negative), ("positive", options.positive))
    )
    negative = [name for name in negative if name not in positive]
    rest = [name for name in names if name not in negative + positive]
    named = len(positive) == 1 and bool(spelled_as(positive[0], options.positive))
    if "truth" in options.columns or options.find(rest, "truth") or len(positive) != 1:
        return None
    if not (named or (len(negative) == 1 and not options.positive)):
        return None
    total = options.find(names, "count") if "count" in options.columns else []
    rest = [name for name in rest if name not in total]
    rating = options.find(rest, "rating") or rest[:1]
    positives = table[positive[0]].counts()
    others = [n for n in rest if n not in rating and table[n].kind != "text"]
    others = [n for n in others if not _is_sum(table, n, [*others, *negative, *positive])]
    if not negative and not total:
        negative, others = _other_class(table, others, positive[0], options), []
    # Without a name to go by, the categories are in the first column, and all else is sums.
    unsure = others or (rating and is_unnamed(rating[0]) and len(table) > SHORT_SCALE)
    if len(rating) != 1 or (unsure and not options.find(rest, "rating")):
        raise DataError(
            f"The columns {listed(negative + positive)} look like counts, but no one column gives "
            f"their ratings. Add it, or name it with {option('rating')}. If they are scores, give "
            "one row per case, with a column for the truth."
        )
    labels = table.frame[rating[0]]
    negatives = table[total[0]].counts() - positives if total else table.frame[negative[0]]
    parts = [(0, labels, negatives), (1, labels, table.frame[positive[0]])]
    return parts, rating + (total or negative) + positive


def _other_class(table: Table, names: list[str], positive: str, options: Options) -> list[str]:
    """Beside the positives, a column of an unfamiliar name may count the negatives, or all."""
    ever_less = len(names) == 1 and (table[names[0]].counts() < table[positive].counts()).any()
    if ever_less or (len(names) == 1 and "count" in options.columns):
        return names
    answers = (
        f"\n  If {name!r} counts {what}: {option(role, name)}"
        for name in names
        for role, what in (("count", "all the cases"), ("negative", "the negatives"))
    )
    raise DataError(f"{positive!r} counts the positives. Which counts the rest?" + "".join(answers))


def _is_sum(table: Table, name: str, among: list[str]) -> bool:
    parts = [table[other].counts() for other in among if other != name]
    total = table[name].counts()
    known = np.isfinite(total)
    return bool(len(parts) > 1 and known.any() and (total == sum(parts))[known].all())


def _categories_across(
    table: Table, names: list[str], groups: Roles, options: Options
) -> tuple[list[Part], list[str]] | None:
    """One row per class, and perhaps one of sums, with a column per category."""
    if options.find(table.names, "rating") or "count" in options.columns or len(table) > 10_000:
        return None
    truth = (options.find(table.names, "truth") or names)[0]
    classes = table[truth].classes
    cell = table.keys(groups)
    if n_distinct(classes) not in (2, 3) or not n_distinct(cell) < n_distinct(classes, cell) == len(
        table
    ):
        return None
    categories = [name for name in names if name != truth and table[name].kind != "text"]
    # Two rows of "truth,CT,MR" are two cases, not counts.
    if len(categories) < (2 if all(map(_FIRST_NUMBER.search, categories)) else 3):
        return None
    parts = [(table.frame[truth], name, table.frame[name]) for name in categories]
    return parts, [truth, *categories]


def settled(table: Table, roles: Roles, options: Options) -> tuple[Table, Options]:
    """A table of counts without its sums, and the options with its categories' order."""
    for name in [*roles["rating"], *roles["truth"]]:
        table = _without_sums(table, roles, name, options)
    column = table[roles["rating"][0]]
    kept = column.cells[~column.among(options.missing)]
    labels = [text for text in dict.fromkeys(texts(kept)) if text not in NO_NUMBER - {"None", "-"}]
    stated = options.order is not None or column.stated_order
    if stated or len(roles["rating"]) > 1 or all(map(is_number, labels)) or as_calls(labels, {}):
        return table, options
    ranks = pd.Series(column.ranks({label: i for i, label in enumerate(labels)})).dropna()
    lines = ranks[ranks < np.inf].groupby(pd.Series(table.keys(roles, "truth")))
    order = _order(
        labels, bool(lines.is_monotonic_increasing.all()) and lines.size().iloc[0] == len(labels)
    )
    note = f"The categories' order is taken from the table; {option('order')} sets another."
    return table.noting(note), replace(options, order=order)


def _without_sums(table: Table, roles: Roles, name: str, options: Options) -> Table:
    """Sums stand first or last, on every line, and equal the other counts of their line."""
    column, counts = table[name], table[roles["count"][0]].counts()
    others = [table[n].classes for n in roles["truth"] + roles["rating"] if n != name]
    line, known = combined(table.keys(roles), *others), np.isfinite(counts)
    counts = np.where(known, counts, 0)
    rest = np.bincount(line, counts)[line] - counts
    labels = list(dict.fromkeys(texts(column.cells)))
    declared = options.missing + options.positive + options.negative + options.ordered_labels
    words = [label for label in labels if _number_in(label) is None]
    for label in (labels[-1], labels[0]) if len(labels) > 2 else ():
        rows = np.array(texts(column.cells)) == label
        error = np.abs(counts - rest)[rows & known]
        if label in declared or rows.sum() <= line.max() or not counts[rows].any():
            continue
        # A category may hold half of each class by chance, but it has a label like the others.
        stands_apart = words == [label] or not label or (label in words and label == labels[-1])
        if not error.any() and (stands_apart or name in roles["truth"]):
            return table.take(~rows).noting(f"The sums ({label or 'with no label'}) are left out.")
        close = stands_apart and (error <= 0.1 * rest[rows & known]).all()
        exact = not error.any() and (label in words or (label == labels[-1] and len(labels) > 3))
        if name in roles["rating"] and (close or exact):
            raise _odd_category([label], labels, "has about the sums of the others")
    return table


def _order(labels: list[str], listed_alike: bool) -> list[str]:
    """The table's own order, from the end that any numbers in the labels show to be the lower."""
    numbers = [number for label in labels if (number := _number_in(label)) is not None]
    odd = [
        label
        for label in labels
        if (_number_in(label) is None and numbers)
        or (not numbers and (is_unnamed(label) or meanings(label) & {"sum", "unrated"}))
    ]
    if odd:
        raise _odd_category(odd, labels, "is unlike the others")
    if all(label[0] in ">≥⩾" for label in labels) or all(label[0] in "<≤⩽" for label in labels):
        raise DataError(
            f"The counts for {listed(labels, 3)} seem to be cumulative. Give each category its own "
            f"cases only. If they are so already, give {option('order')}, lowest first."
        )
    if numbers:
        place = dict(zip(labels, numbers, strict=True))
        for step in (1, -1):
            if labels[::step] == sorted(labels[::step], key=place.__getitem__):
                return labels[::step]
    # Programs sort words by name, and leave out the categories that a class lacks.
    elif listed_alike and (labels != sorted(labels, key=str.casefold) or max(map(len, labels)) < 4):
        return labels
    raise DataError(
        f"The categories {listed(labels, 30)} may not be listed in their order. List them, lowest "
        f"first, with {option('order')}. Leave out any subtotal with {option('missing')}."
    )


def _number_in(label: str) -> float | None:
    """The first number in a label, but not in an error value or a column's made-up name."""
    found = None if label.startswith(("#DIV", "(column ")) else _FIRST_NUMBER.search(label)
    return float(found[0].replace(",", ".").replace("−", "-")) if found else None


def _odd_category(odd: list[str], labels: list[str], why: str) -> DataError:
    return DataError(
        f"The category {listed(odd)} {why}. If it holds sums, or cases with no rating, leave it "
        f"out with {option('missing', odd)}. If it is a category, list them all, lowest first: "
        f"{option('order', labels)}."
    )
