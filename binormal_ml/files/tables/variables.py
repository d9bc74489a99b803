"""The columns that have no role, as variables of the cases or of the readers."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from binormal_ml.arrays import Integers
from binormal_ml.data.codes import suspected_codes
from binormal_ml.data.variables import Variable
from binormal_ml.files.tables.evidence import constant_within
from binormal_ml.files.tables.table import Table
from binormal_ml.files.tables.values import Column, are_whole, natural_key, text_of

_MOST_SORTED = 10_000  # more labels than this are ids, whose order is of no use


def parsed(table: Table, names: Sequence[str], codes: Sequence[str]) -> dict[str, Variable]:
    """Each column that is not empty: as numbers if each of its cells is one, or else as text."""
    columns = {name: table[name] for name in names if len(table[name].labels)}
    return {name: _declared(_parsed(column, codes), column) for name, column in columns.items()}


def _declared(variable: Variable, column: Column) -> Variable:
    """Numbers that a frame declares to be categories keep that mark, as their `order`."""
    if variable.is_numeric and hasattr(column.cells.dtype, "categories"):
        return replace(variable, order=tuple(map(text_of, variable.levels)))
    return variable


def _parsed(column: Column, codes: Sequence[str]) -> Variable:
    if column.cells.dtype == bool:
        return Variable("reading", column.cells.to_numpy(copy=True))
    if column.labels.dtype.kind == "i" and column.codes.min() >= 0 and not codes:
        return Variable("reading", column.labels[column.codes])
    texts = column.labels[:1000] if column.labels.dtype.kind == "O" else ()
    padded = any(re.match(r"0\d", str(label)) for label in texts)  # as 007 is
    if column.is_numeric and not padded and not column.ambiguous.any():
        numbers = column.numbers.copy()
        if codes:  # 99 may be a missing rating, and a true age
            off_scale = np.isinf(numbers) | np.isin(numbers, suspected_codes(numbers))
            numbers[column.among(codes) & off_scale] = np.nan
        if not np.isinf(numbers).any():
            return Variable("reading", numbers.astype(np.int64) if are_whole(numbers) else numbers)
    labels = [text_of(label) for label in column.labels]
    order = sorted(labels, key=natural_key) if len(labels) <= _MOST_SORTED else labels
    if getattr(column.cells.dtype, "ordered", False):
        order = [text_of(label) for label in column.cells.cat.categories]
    return Variable("reading", np.array([*labels, None], dtype=object)[column.codes], tuple(order))


def attributed(
    table: Table, columns: Mapping[str, Variable], case: Integers, reader: Integers
) -> dict[str, Variable]:
    """The columns that have one value a case, or one a reader."""
    found = {}
    for name, column in columns.items():
        codes = np.where(column.missing, -1, table[name].codes)
        of_case = case.max() + 1 == len(case) or constant_within(codes, case)
        # Where each reader has cases of their own, what describes readers is constant in cases too.
        if (
            reader.any()
            and constant_within(codes, reader)
            and (not of_case or (codes.any() and codes.min() >= 0))
        ):
            found[name] = replace(column.take(_filled_rows(codes, reader)), belongs_to="reader")
        elif of_case:
            found[name] = replace(column.take(_filled_rows(codes, case)), belongs_to="case")
    return found


def _filled_rows(codes: Integers, group: Integers) -> Integers:
    """For each group a row, with a value if any has one."""
    row, filled = np.zeros(group.max() + 1, dtype=np.intp), np.flatnonzero(codes >= 0)
    row[group] = np.arange(len(group))
    row[group[filled]] = filled
    return row
