"""From a long, wide or counts table to a `Study`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from binormal_ml.data import checks
from binormal_ml.data.cells import Readings, grouped
from binormal_ml.data.description import SOLE_READER
from binormal_ml.data.paired import per_condition
from binormal_ml.data.scale import distinct_labels
from binormal_ml.data.study import Study
from binormal_ml.data.variables import Cell, OtherColumns, plain_order
from binormal_ml.errors import DataError
from binormal_ml.files.tables import categories, truths, two_way, variables
from binormal_ml.files.tables.names import key
from binormal_ml.files.tables.options import Options, option
from binormal_ml.files.tables.roles import assign
from binormal_ml.files.tables.rows import Rows
from binormal_ml.files.tables.table import Faults, Roles, Table, within_limit
from binormal_ml.files.tables.values import text_of

MAX_CELLS = 100_000


# Differences of scores near a double's limits overflow, which no rule minds.
@np.errstate(over="ignore", invalid="ignore")
def to_study(table: Table, options: Options, truth_table: Table | None = None) -> Study:
    """Read a table whose columns are known by the options, their names and their contents."""
    table = replace(table, decimal=options.decimal).without_blank_rows()
    if table.frame.empty:
        raise DataError("The table has no rows of data under its column names.")
    table, options = truths.gathered(table, truth_table, options)
    if crossed := two_way.stacked(table, options):
        long, roles, used = crossed
        study, roles, layout = assemble(long, roles, options), {"counts": used}, "counts"
    else:
        roles = assign(table, options)
        study = assemble(table, roles, options)
        layout = "counts" if "count" in roles else "wide" if len(roles["rating"]) > 1 else "long"
    ignored = tuple(name for name in table.unused(roles) if key(name) or len(table[name].labels))
    source = f"{table.source_format}, {layout}"
    return replace(study, columns=roles, ignored_columns=ignored, source_format=source)


def assemble(
    table: Table,
    roles: Roles,
    options: Options,
    stated_direction: Mapping[str, bool] | None = None,
    faults: Faults | None = None,
) -> Study:
    """Check every row, and match the readings by case."""
    if "count" in roles:
        table, options = categories.settled(table, roles, options)
    rows, rated = Rows(table, roles, options, faults or Faults()), roles["rating"]
    condition, conditions = rows.names("condition")
    reader, readers = rows.names("reader")
    within_limit(
        max(len(conditions), 1) * len(readers) * len(rated), MAX_CELLS, "readers × conditions"
    )
    n_readers = max(len(readers), 1)
    cell = condition * n_readers + reader
    if by_column := not conditions:
        plain = len(rated) == 1 and key(rated[0]) in ("rating", "score")
        conditions = ["ratings"] if plain else list(rated)
    reader_columns = not by_column and len(rated) > 1
    readers = list(rated) if reader_columns else readers or [SOLE_READER]

    orders = _orders(table, rated, conditions, by_column, options.order)
    scores = [
        rows.scores(name, condition, [orders[i]] if by_column else orders)
        for i, name in enumerate(rated)
    ]
    truth = rows.truth()
    weights = rows.counts(cell, scores)
    case, ids, clusters = rows.cases(cell, (condition >= 0) & (reader >= 0))
    rows.unrated(case, scores, weights)
    rows.faults.raise_any()

    cells: dict[Cell, Readings] = {}
    for (number, members), (i, score) in product(grouped(cell), enumerate(scores)):
        what, who = divmod(number, n_readers)
        if len(read := members[~np.isnan(score[members])]):
            names = conditions[i if by_column else what], readers[i if reader_columns else who]
            cells[names] = Readings(case[read], score[read])
    if not cells:
        raise DataError("The table holds no rating.")
    notes = rows.notes
    for side, (kind, named) in enumerate({"condition": conditions, "reader": readers}.items()):
        if idle := set(named) - {names[side] for names in cells}:
            notes.append(f"The {kind} {checks.listed(sorted(idle))} has no rating and is left out.")
    upward = _directions(conditions, options.higher_is_positive, stated_direction or {}, notes)
    others = variables.parsed(table, table.unused(roles), options.codes)
    keys = tuple(product(conditions[:1] if by_column else conditions, readers))
    by_row = OtherColumns(others, keys, cell, case, name_conditions=by_column)
    its_row = np.empty(case.max() + 1, dtype=np.intp)
    its_row[case] = np.arange(len(case))
    return Study(
        conditions=tuple(conditions),
        readers=tuple(readers),
        cells=cells,
        truth=truth[its_row],
        higher_is_positive=upward,
        orders={name: order for name, order in zip(conditions, orders, strict=True) if order},
        case_ids=None if ids is None else ids[its_row],
        clusters=None if clusters is None else clusters[its_row],
        weights=weights,
        unmatched=tuple(f"{r}s" for r in ("condition", "reader") if r in roles and ids is None),
        variables=variables.attributed(table, others, case, reader),
        other_columns=by_row if others and not reader_columns else None,
        notes=tuple(notes),
        source_format=table.source_format,
    ).select()


def _orders(
    table: Table, rated: Sequence[str], conditions: Sequence[str], by_column: bool, order: Any
) -> list[tuple[str, ...] | None]:
    given = order if isinstance(order, Mapping) else dict.fromkeys(conditions, order)
    orders: list[tuple[str, ...] | None] = []
    for i, labels in enumerate(per_condition(given, conditions, option("order"), None)):
        column = table[rated[i if by_column else 0]]
        if labels is None and getattr(column.cells.dtype, "ordered", False):
            labels = column.cells.cat.categories
        elif labels is None and not column.is_numeric and column.classes.max() == 1:
            labels = plain_order([text_of(label) for label in column.labels])
        elif isinstance(labels, str):
            labels = labels.split(",")
        texts = [] if labels is None else [text_of(label) for label in labels]
        orders.append(tuple(distinct_labels(texts, option("order"))) or None)
    return orders


def _directions(
    conditions: Sequence[str], chosen: Any, stated: Mapping[str, bool], notes: list[str]
) -> dict[str, bool]:
    choices = per_condition(chosen, conditions, "higher_is_positive= (--lower-is-positive)", None)
    upward = {
        name: stated.get(name, True) if choice is None else bool(choice)
        for name, choice in zip(conditions, choices, strict=True)
    }
    if overruled := [name for name in stated if stated[name] != upward[name]]:
        notes.append(f"The direction given overrules the file's for {checks.listed(overruled)}.")
    return upward
