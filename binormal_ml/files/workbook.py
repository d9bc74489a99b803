"""XLSX workbooks."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import openpyxl

from binormal_ml.data import checks
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.legacy import jafroc
from binormal_ml.files.tables.columns import HEAD_ROWS, Options
from binormal_ml.files.tables.header import RECOGNISED, locate
from binormal_ml.files.tables.layouts import to_study
from binormal_ml.files.tables.table import MAX_COLUMNS, Table, text_of, within_limit

MAX_UNPACKED_BYTES = 400_000_000
MAX_CELLS = 20_000_000
_MAX_SHEET_ROWS = 1_048_576


def parse(content: bytes, sheet: str | int | None, options: Options) -> Study:
    with _opening():
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        within_limit(unpacked, MAX_UNPACKED_BYTES, "bytes when unpacked")
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {page.title: page for page in book.worksheets}
        parts = jafroc.sheet_names(sheets) if sheet is None else None
        names = parts or [_choose(sheets, sheet, options)]
        tables = [_table(sheets[name], options) for name in names]
    return jafroc.parse(tables, options) if parts else to_study(tables[0], options)


@contextmanager
def _opening() -> Iterator[None]:
    """openpyxl warns of styles that it drops, and raises errors of many kinds on damage."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            yield
    except DataError:
        raise
    except Exception as error:
        raise DataError(
            f"The file is a damaged workbook or another kind of archive ({error}). "
            "Save the data again as .xlsx or CSV."
        ) from None


def _rows(page: Any) -> Iterator[tuple[Any, ...]]:
    page.reset_dimensions()  # the stated size is often wrong
    cells = 0
    for number, row in enumerate(page.iter_rows(values_only=True), 1):
        cells += len(row)
        within_limit(number, _MAX_SHEET_ROWS, "rows a sheet")
        within_limit(cells, MAX_CELLS, "cells a sheet")
        end = len(row)
        while end and row[end - 1] is None:
            end -= 1
        within_limit(end, MAX_COLUMNS, "columns")
        yield row[:end]


def _head(rows: Any) -> list[list[str]]:
    return [[text_of(cell) for cell in row] for row in islice(rows, HEAD_ROWS)]


def _choose(sheets: dict[str, Any], wanted: str | int | None, options: Options) -> str:
    names = list(sheets)
    if wanted is not None:
        text = text_of(wanted).casefold()
        found = [name for name in names if text_of(name).casefold() == text]
        found = found or [name for number, name in enumerate(names, 1) if str(number) == text]
        if not found:
            raise DataError(
                f"There is no sheet {wanted!r}. Name one of {checks.listed(names, 40)} "
                "with sheet= (--sheet)."
            )
        return found[0]
    if len(names) == 1:
        return names[0]
    heads = {name: _head(_rows(page)) for name, page in sheets.items()}
    # A sheet of notes has no table, or none whose columns are known.
    found = [name for name, head in heads.items() if _tabular(head)] or names
    if len(found) > 1:
        found = [name for name in found if locate(heads[name], options)[2] >= RECOGNISED] or found
    if len(found) > 1:
        raise DataError(
            f"The sheets {checks.listed(found, 40)} could each hold the data. "
            "Name one with sheet= (--sheet)."
        )
    return found[0]


def _tabular(head: list[list[str]]) -> bool:
    return sum(sum(map(bool, row)) > 1 for row in head) > 1


def _table(page: Any, options: Options) -> Table:
    filled = {number: row for number, row in enumerate(_rows(page), 1) if row}
    if not filled:
        raise DataError(f"The sheet {page.title!r} is empty. Name another with sheet= (--sheet).")
    rows = list(filled.values())
    header, first, _ = locate(_head(rows), options)
    width = max(map(len, rows))
    within_limit(width * len(rows), MAX_CELLS, "cells a sheet")
    header = header + [""] * (width - len(header))
    source = f"XLSX sheet {page.title!r}"
    body = [row + (None,) * (width - len(row)) for row in rows[first:]]
    return Table.from_rows(header, body, list(filled)[first:], source, "row")
