"""Workbooks: XLSX, XLS and ODS."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from python_calamine import CalamineWorkbook, CellError, PasswordError, SheetTypeEnum

from binormal_ml.data.checks import listed, spelled_as
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.legacy import jafroc
from binormal_ml.files.names import Options, option
from binormal_ml.files.table import HEAD_ROWS, NAMES_THE_TRUTH, Table, find_header, within_limit
from binormal_ml.files.values import is_number, texts

MAX_UNPACKED_BYTES = 400_000_000
MAX_CELLS = 10_000_000
Sheet = dict[int, list[Any]]  # the rows that hold something, by number
_FORMULA = re.compile(rb'<c r="(\w+)"([^>]*)><f\b(?:[^>]*/>|[^<]*</f>)(?:<v>([^<]+))?')
_ODS_FORMULA = re.compile(rb"<table:table-cell(?![^>]*value-type)[^>]* table:formula=")


class Workbook:
    """A workbook's sheets, each read when it is asked for."""

    def __init__(self, content: bytes) -> None:
        self.kind, self._archive = "XLS", None
        with _opening():
            if content.startswith(b"PK"):
                self._archive = zipfile.ZipFile(io.BytesIO(content))
                unpacked = sum(part.file_size for part in self._archive.infolist())
                within_limit(unpacked, MAX_UNPACKED_BYTES, "bytes when unpacked")
                self.kind = "ODS" if "content.xml" in self._archive.namelist() else "XLSX"
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        pages = self._book.sheets_metadata
        self.names = [page.name for page in pages if page.typ == SheetTypeEnum.WorkSheet]

    def parse(self, sheet: Any, options: Options, truth_sheet: Any) -> Table | Study:
        """The sheet asked for, or the one with data besides the truth's; or a JAFROC study."""
        if sheet is not None:
            return self._table(name := self._name(sheet, "sheet"), self._sheet(name), options)
        besides = truth_sheet and self._name(truth_sheet, "truth_sheet")
        parts = None if besides else jafroc.sheet_names(self.names)
        sheets = {name: self._sheet(name) for name in self.names if name != besides}
        found = parts or [name for name, rows in sheets.items() if _holds_data(rows, options)]
        found = found or [name for name, rows in sheets.items() if len(rows) > 1] or list(sheets)
        if len(found) != 1 and not parts:
            raise DataError(
                f"The sheets {listed(found, 40)} each hold data. Read one, as with "
                f"{option('sheet', (found or self.names)[0])}, or put them in one sheet with a "
                f"column for the reader or condition. If one lists the truth for another, name "
                f"it with {option('truth_sheet')}."
            )
        tables = [self._table(name, sheets[name], options) for name in found]
        if others := [name for name, rows in sheets.items() if rows and name not in found]:
            tables[0] = tables[0].noting(f"The sheet {listed(others)} is not read.")
        return jafroc.parse(tables, options) if parts else tables[0]

    def _name(self, wanted: str | int, role: str) -> str:
        numbered = [name for number, name in enumerate(self.names, 1) if str(number) == str(wanted)]
        found = spelled_as(str(wanted), self.names) or numbered
        if not found:
            raise DataError(
                f"There is no sheet {wanted!r}. Name one of {listed(self.names, 40)} "
                f"with {option(role)}."
            )
        return str(found[0])

    def _table(self, name: str, sheet: Sheet, options: Options) -> Table:
        header, first, _ = find_header(_head(sheet), options)
        if not header:
            raise DataError(f"The sheet {name!r} is empty. Name another with {option('sheet')}.")
        source = f"{self.kind} sheet {name!r}"
        rows, places = list(sheet.values())[first:], list(sheet)[first:]
        table = Table.from_rows(header, rows, places, source, "row")
        return table.noting(f"The data start on row {places[0]}.") if rows and first > 1 else table

    def _sheet(self, name: str) -> Sheet:
        with _opening():
            if cells := self._uncalculated(name):
                raise DataError(
                    f"The sheet {name!r} has formulas with no value: {listed(cells, 20)}. Open "
                    "the workbook in a spreadsheet program, recalculate it and save it."
                )
            page = self._book.get_sheet_by_name(name, load_merged_cells=False)
            within_limit(page.height * page.width, MAX_CELLS, "cells per sheet")
            rows = page.to_python(preserve_errors=True, empty_as_none=True)
        return {
            number: [cell.value if type(cell) is CellError else cell for cell in row]
            for number, row in enumerate(rows, page.start[0] + 1 if page.start else 1)
            if row.count(None) < len(row)
        }

    def _uncalculated(self, name: str) -> list[str]:
        """Programs that write workbooks leave a formula's value out, or store 0 for it."""
        if self._archive is None:
            return []
        if self.kind == "ODS":
            sheets = self._archive.read("content.xml").split(b"<table:table ")[1:]
            count = len(_ODS_FORMULA.findall(sheets[self.names.index(name)]))
            return [f"{count} cells"] if count else []
        # Such programs number the sheets' parts in their order.
        own = f"xl/worksheets/sheet{self.names.index(name) + 1}.xml"
        xml = self._archive.read(own) if own in self._archive.namelist() else b""
        book = self._archive.read("xl/workbook.xml")
        formulas = _FORMULA.findall(xml) if b"<f" in xml else []
        zeros = b"fullCalcOnLoad" in book and all(value == b"0" for *_, value in formulas)
        return [
            c.decode() for c, kind, value in formulas if zeros or not (value or b'"str"' in kind)
        ]


@contextmanager
def _opening() -> Iterator[None]:
    try:
        yield
    except (DataError, KeyboardInterrupt):
        raise
    except PasswordError:
        raise DataError("The workbook has a password. Save a copy without one.") from None
    except BaseException as error:  # damage raises errors of many kinds, Rust's panics among them
        raise DataError(
            f"The file is a damaged or oversized workbook, or another kind of archive ({error}). "
            "Save the data again as .xlsx or CSV, without stray cells far from the table."
        ) from None


def _head(sheet: Sheet) -> list[list[str]]:
    return list(map(texts, islice(sheet.values(), HEAD_ROWS)))


def _holds_data(sheet: Sheet, options: Options) -> bool:
    """Notes and keys to the codes are short, and have at most one number per row."""
    head = _head(sheet)
    numbers = [sum(map(is_number, row)) for row in head]
    if sum(numbers) > 12 or sum(count > 1 for count in numbers) > 1:
        return True
    _, first, known = find_header(head, options)
    rows = sum(sum(map(bool, row)) > 1 for row in head[first:])
    return rows > 20 or (rows > 1 and known > NAMES_THE_TRUTH)
