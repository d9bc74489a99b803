"""Tables of counts: two-way layouts, sums, and the order of the categories."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from binormal_ml.data.checks import listed, places, spelled_as
from binormal_ml.errors import DataError
from binormal_ml.files.names import Options, is_unnamed, meanings, option
from binormal_ml.files.table import Faults, Roles, Table, combined, n_distinct
from binormal_ml.files.values import NO_NUMBER, SHORT_SCALE, is_number, texts

_FIRST_NUMBER = re.compile(r"(?:(?<!\w)[-−])?(?:\d+[.,]?\d*|(?<!\w)[.,]\d+)")


def stacked(table: Table, options: Options) -> tuple[Table, Options, list[str]] | None:
    """A two-way table with one row per class and category, its options and the columns used."""
    groups = {role: options.find(table.names, role)[:1] for role in ("reader", "condition")}
    names = [name for name in table.unused(groups) if name not in options.where]
    ids = options.find(table.names, "case") + options.find(table.names, "cluster")
    if table.joined or len(names) < 2 or set(ids) & set(names):
        return None
    frame, roles = table.frame, {"truth": "(class)", "rating": "(category)", "count": "(count)"}
    if across := _classes(table, names, options):
        options = replace(options, negative=across[:1], positive=across[1:])
        down = roles["rating"] = _categories_of(table, names, across, options)
        if options.columns.get("count"):
            frame = frame.assign(
                **{across[0]: table[across[0]].counts() - table[across[1]].counts()}
            )
    else:
        down = roles["truth"] = (options.find(table.names, "truth") or names)[0]
        across = [name for name in names if name != down and table[name].kind != "text"]
        if not _has_row_per_class(table, down, across, groups, options):
            return None
    kept = [*groups["reader"], *groups["condition"], down]
    heading = "(class)" if down == roles["rating"] else "(category)"
    frame = frame.astype(object).melt(kept, across, heading, "(count)", ignore_index=False)
    columns = {role: [name] for role, name in roles.items()}
    columns |= {role: found for role, found in groups.items() if found}
    return replace(table, frame=frame), replace(options, columns=columns), kept + across


def _classes(table: Table, names: list[str], options: Options) -> list[str]:
    """The columns that count the negatives, or all the cases, and the positives."""
    negative, positive = (
        [name for label in given for name in spelled_as(label, names)]
        or ([] if given else options.find(names, role))
        for role, given in (("negative", options.negative), ("positive", options.positive))
    )
    rest = [name for name in names if name not in positive]
    truth = options.find(rest, "truth") if "truth" not in options.columns else ["named"]
    if truth or len(positive) != 1 or not (options.positive or len(negative) == 1):
        return []
    total = options.find(rest, "count") if "count" in options.columns else []
    if other := total or [name for name in negative if name in rest]:
        return other[:1] + positive
    # A column of an unfamiliar name may count the negatives, or all.
    rating = options.find(rest, "rating") or rest[:1]
    others = _counting(table, [name for name in rest if name not in rating], positive)
    if len(others) == 1 and (
        "count" in options.columns
        or (table[others[0]].counts() < table[positive[0]].counts()).any()
    ):
        return others + positive
    answers = (
        f"\n  If {name!r} counts {what}: {option(role, name)}"
        for name in others
        for role, what in (("count", "all the cases"), ("negative", "the negatives"))
    )
    raise DataError(
        f"{positive[0]!r} counts the positives. Which counts the rest?" + "".join(answers)
    )


def _counting(table: Table, names: list[str], classes: list[str]) -> list[str]:
    """The columns of numbers, less any that is the sum of the others and of the classes."""
    counts = {name: table[name].counts() for name in names + classes if table[name].kind != "text"}
    total = sum(counts.values())
    return [
        name
        for name in names
        if name in counts and (len(counts) < 3 or (np.abs(total - 2 * counts[name]) > 0).any())
    ]


def _categories_of(table: Table, names: list[str], classes: list[str], options: Options) -> str:
    """Without a name to go by, the categories are in the first column, and all else is sums."""
    rest = [name for name in names if name not in classes]
    rating = options.find(rest, "rating")
    if rest and not (rating or _counting(table, rest[1:], classes)):
        rating = [] if is_unnamed(rest[0]) and len(table) > SHORT_SCALE else rest[:1]
    if len(rating) != 1:
        raise DataError(
            f"The columns {listed(classes)} look like counts, but no one column gives their "
            f"ratings. Add it, or name it with {option('rating')}. If they are scores, give one "
            "row per case, with a column for the truth."
        )
    return rating[0]


def _has_row_per_class(
    table: Table, truth: str, categories: list[str], groups: Roles, options: Options
) -> bool:
    """And perhaps one of sums. But two rows of "truth,CT,MR" are two cases, not counts."""
    if options.find(table.names, "rating") or "count" in options.columns or len(table) > 10_000:
        return False
    classes, cell = table[truth].classes, table.keys(groups)
    return (
        n_distinct(classes) in (2, 3)
        and n_distinct(cell) < n_distinct(classes, cell) == len(table)
        and len(categories) >= (2 if all(map(_FIRST_NUMBER.search, categories)) else 3)
    )


def settled(table: Table, roles: Roles, options: Options) -> tuple[Table, Options]:
    """A table of counts without its sums, and the options with its categories' order."""
    for name in [*roles["rating"], *roles["truth"]]:
        table = _without_sums(table, roles, name, options)
    column, faults = table[roles["rating"][0]], Faults(table)
    rated = (column.codes >= 0) & ~column.among(options.missing)
    keys = np.where(rated, table.keys(roles, "truth", "rating", "call"), -1)
    remedy = (
        f"Counts are never pooled. Name the column that tells the rows apart with "
        f"{option('condition')} or {option('reader')}, or pick rows with {option('where')}."
    )
    fault = "a class's category appears twice"
    faults.conflicts(keys, np.arange(len(keys)), roles["count"][0], fault, remedy)
    faults.raise_any()
    labels = [
        text
        for text in dict.fromkeys(texts(column.cells[rated]))
        if text not in NO_NUMBER - {"None", "-"}
    ]
    stated = options.order is not None or column.stated_order
    if (
        stated
        or len(roles["rating"]) > 1
        or all(map(is_number, labels))
        or column.as_calls({}, options.missing)
    ):
        return table, options
    ranks = pd.Series(column.ranks(places(labels))).dropna()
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
    cells = texts(column.cells)
    labels = list(dict.fromkeys(cells))
    declared = options.missing + options.positive + options.negative + options.ordered_labels
    words = [label for label in labels if _number_in(label) is None]
    for label in (labels[-1], labels[0]) if len(labels) > 2 else ():
        rows = np.array(cells) == label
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
        for step in (1, -1):
            if numbers[::step] == sorted(numbers):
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
