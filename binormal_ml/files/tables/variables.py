"""The columns that have no role, as variables of the cases or of the readers."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from binormal_ml.arrays import Integers
from binormal_ml.data.variables import Variable
from binormal_ml.files.tables import values
from binormal_ml.files.tables.table import Faults, Table, text_of


def parsed(table: Table, name: str, decimal: str | None) -> Variable:
    """A column as numbers if each of its cells is one, and otherwise as text."""
    column = table.frame[name]
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return Variable("reading", column.to_numpy(copy=True))
    codes, distinct = pd.factorize(column)
    texts = [text_of(cell) for cell in distinct]
    present = [text for text in texts if text not in values.NO_NUMBER]
    # A code such as 007 is no quantity.
    if all(values.is_number(text) and not re.match(r"0\d", text) for text in present):
        doubts = Faults()
        numbers, wrong = values.numbers(table, name, decimal, doubts)
        if not (doubts.count or wrong.any()):
            whole = (numbers == np.rint(numbers)).all() and np.abs(numbers).max() < 2**53
            return Variable("reading", numbers.astype(np.int64) if whole else numbers)
    labels = [None if text in values.NO_LABEL else text for text in texts]
    if isinstance(column.dtype, pd.CategoricalDtype):
        order = [text_of(label) for label in column.dtype.categories]
    else:
        order = sorted(filter(None, labels), key=values.natural_key)
    cells = np.array([*labels, None], dtype=object)[codes]
    return Variable("reading", cells, tuple(dict.fromkeys(order)))


def attributed(column: Variable, case: Integers, reader: Integers) -> Variable | None:
    """The column with a value a case or a value a reader; None if it varies within both."""
    codes = pd.factorize(column.values)[0]
    of_case, of_reader = _row_with_value(codes, case), _row_with_value(codes, reader)
    # Where each reader has cases of their own, what describes readers is constant in cases too.
    if (
        of_reader is not None
        and reader.any()
        and (of_case is None or 0 == codes.min() < codes.max())
    ):
        return replace(column.take(of_reader), belongs_to="reader")
    if of_case is not None:
        return replace(column.take(of_case), belongs_to="case")
    return None


def _row_with_value(codes: Integers, group: Integers) -> Integers | None:
    """For each group a row that has its one value; None if some group has two."""
    filled = np.flatnonzero(codes >= 0)
    row = np.zeros(group.max() + 1, dtype=np.intp)
    row[group] = np.arange(len(group))
    row[group[filled]] = filled
    return row if (codes[row[group[filled]]] == codes[filled]).all() else None
