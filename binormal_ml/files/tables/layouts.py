"""From a long, wide or counts table to a `Study`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data import checks
from binormal_ml.data.description import SOLE_READER
from binormal_ml.data.paired import per_condition
from binormal_ml.data.scale import distinct_labels
from binormal_ml.data.study import Readings, Study, grouped
from binormal_ml.data.variables import Cell, OtherColumns
from binormal_ml.errors import DataError
from binormal_ml.files.tables import columns, counts, variables
from binormal_ml.files.tables.columns import Options
from binormal_ml.files.tables.rows import Rows
from binormal_ml.files.tables.table import Faults, Table, text_of, within_limit

MAX_CELLS = 100_000


def to_study(table: Table, options: Options) -> Study:
    """Read a table whose columns are known by their names or by the options."""
    table = table.without_blank_rows()
    if table.frame.empty:
        raise DataError("The table has no rows of data under its column names.")
    if crossed := counts.stacked(table, options):
        long, named, used = crossed
        study = assemble(long, columns.assign(long, named), named)
        roles, layout = {"counts": used}, "counts"
        if named.order is not options.order:
            note = "The categories' order is taken from the table; order= (--order) sets another."
            study = replace(study, notes=(*study.notes, note))
    else:
        roles = columns.assign(table, options)
        study = assemble(table, roles, options)
        layout = "counts" if "count" in roles else "wide" if len(roles["rating"]) > 1 else "long"
    in_use = {name for names in roles.values() for name in names}
    ignored = [
        name
        for name, column in table.frame.items()
        if name not in in_use and (columns.key(name) or any(map(text_of, column.dropna())))
    ]
    return replace(
        study,
        columns=roles,
        ignored_columns=tuple(ignored),
        notes=study.notes + _cluster_notes(table, study, ignored, options),
        source_format=f"{table.source_format}, {layout}",
    )


def assemble(
    table: Table,
    roles: Mapping[str, Sequence[str]],
    options: Options,
    stated_direction: Mapping[str, bool] | None = None,
    faults: Faults | None = None,
) -> Study:
    """Check every row, and match the readings by case."""
    rows = Rows(table, roles, options, faults or Faults())
    rated = roles["rating"]
    condition, conditions = rows.names("condition")
    reader, readers = rows.names("reader")
    within_limit(len(conditions) * len(readers) * len(rated), MAX_CELLS, "readers × conditions")
    n_readers = max(len(readers), 1)
    group = condition * n_readers + reader
    by_column = not conditions
    if by_column:
        plain = len(rated) == 1 and columns.key(rated[0]) in ("rating", "score")
        conditions = ["ratings"] if plain else list(rated)
    reader_columns = not by_column and len(rated) > 1
    readers = list(rated) if reader_columns else readers or [SOLE_READER]

    orders = _orders(table, rated, conditions, by_column, options.order)
    scores = [
        rows.scores(name, condition, [orders[i]] if by_column else orders)
        for i, name in enumerate(rated)
    ]
    truth = rows.truth()
    weights = rows.counts(group, scores)
    case, ids, clusters = rows.cases(group, (condition >= 0) & (reader >= 0))
    notes = rows.unrated(case, scores)
    rows.faults.raise_any()

    cells: dict[Cell, Readings] = {}
    for number, members in grouped(group):
        own_condition, own_reader = divmod(number, n_readers)
        for i, score in enumerate(scores):
            key = (
                conditions[i if by_column else own_condition],
                readers[i if reader_columns else own_reader],
            )
            if len((cell := _readings(case, score, members)).cases):
                cells[key] = cell
    if not cells:
        raise DataError("The table holds no rating.")
    for kind, names, side in (("condition", conditions, 0), ("reader", readers, 1)):
        if idle := set(names) - {key[side] for key in cells}:
            notes.append(f"The {kind} {checks.listed(sorted(idle))} has no rating and is left out.")
    upward = _directions(conditions, options.higher_is_positive, stated_direction or {}, notes)
    its_row: Any = slice(None)
    if (case[1:] <= case[:-1]).any():
        its_row = np.empty(case.max() + 1, dtype=np.intp)
        its_row[case] = np.arange(len(case))
    in_use = {name for names in roles.values() for name in names}
    others = {
        name: column
        for name in table.frame
        if name not in in_use
        and not (column := variables.parsed(table, name, options.decimal)).missing.all()
    }
    described = {
        name: variable
        for name, column in others.items()
        if (variable := variables.attributed(column, case, reader))
    }
    other_columns = None
    if others and not reader_columns:
        keys = tuple(product(conditions[:1] if by_column else conditions, readers))
        other_columns = OtherColumns(others, keys, group, case, name_conditions=by_column)
    study = Study(
        variables=described,
        other_columns=other_columns,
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
        notes=(*rows.notes, *notes),
        source_format=table.source_format,
    )
    return study.select()


def _readings(case: Integers, score: Floats, members: Any) -> Readings:
    cases, scores = case[members], score[members]
    read = ~np.isnan(scores)
    return Readings(cases, scores) if read.all() else Readings(cases[read], scores[read])


def _orders(
    table: Table, rated: Sequence[str], conditions: Sequence[str], by_column: bool, order: Any
) -> list[tuple[str, ...] | None]:
    given = order if isinstance(order, Mapping) else dict.fromkeys(conditions, order)
    orders: list[tuple[str, ...] | None] = []
    for i, labels in enumerate(per_condition(given, conditions, "order= (--order)", None)):
        dtype = table.frame[rated[i if by_column else 0]].dtype
        if labels is None and getattr(dtype, "ordered", False):
            labels = dtype.categories
        if isinstance(labels, str):
            labels = labels.split(",")
        texts = [] if labels is None else [text_of(label) for label in labels]
        orders.append(tuple(distinct_labels(texts, "order= (--order)")) or None)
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


def _cluster_notes(
    table: Table, study: Study, ignored: Sequence[str], options: Options
) -> tuple[str, ...]:
    if study.clusters is not None:
        return ()
    return tuple(
        f"Cases that share a value of {name!r} count as independent; "
        f"{columns.option('cluster')} groups them."
        for name in ignored
        if "case" in options.roles_of(name) and 1 < table.frame[name].nunique() < len(study.truth)
    )
