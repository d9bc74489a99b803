"""CSV and its kin, with commas, semicolons, tabs, bars or spaces between the fields."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import pandas as pd

from binormal_ml.errors import DataError
from binormal_ml.files.tables.header import locate
from binormal_ml.files.tables.options import Options
from binormal_ml.files.tables.table import (
    HEAD_ROWS,
    MAX_COLUMNS,
    MAX_ROWS,
    Faults,
    Table,
    column_names,
    within_limit,
)
from binormal_ml.files.tables.values import NO_NUMBER, decimal_marks, is_number, natural_key

_FORMATS = {"\t": "TSV", ";": "CSV", ",": "CSV", "|": "CSV", " ": "text"}
_HEAD_CHARACTERS = 200_000
MAX_FIELDS = 50_000_000
# Before version 3.1, pandas rounds the last digits unless it is asked not to.
_EXACT = (
    {"float_precision": "round_trip"} if natural_key(pd.__version__) < natural_key("3.1.") else {}
)
_QUOTE_REMEDY = 'Close the quotation mark, and write one inside a field as "".'


def table(text: str, options: Options) -> Table:
    delimiter, head, ends = _dialect(text[:_HEAD_CHARACTERS], options)
    header, first, _ = locate(head, options)
    if not header:
        raise DataError(f"The file's first {HEAD_ROWS} lines hold no table. Delete empty rows.")
    skipped = ends[first - 1] if first else 0
    start = 0
    for _ in range(skipped):
        start = text.find("\n", start) + 1 or len(text)
    content = text[start:].encode(errors="replace")
    n_lines = content.count(b"\n") + 1
    within_limit(n_lines, MAX_ROWS, "rows")
    sample = head[first:]
    if _has_row_names(header, sample) and (delimiter != "," or content.startswith(b'"')):
        header = ["", *header]
    # Rows may end in separators that the header lacks, but hold nothing there.
    width = max(map(len, [header, *sample]))
    within_limit(width * n_lines, MAX_FIELDS, "fields")
    names = column_names(header)
    settings = _settings(delimiter, names, sample, options)
    frame = _frame(content, width, settings)
    places: Any = pd.RangeIndex(skipped + 1, skipped + 1 + n_lines)
    if frame is None or len(frame) != n_lines or frame.iloc[:, len(names) :].notna().any(axis=None):
        places, width = _checked_lines(content.decode(), delimiter, len(names), skipped)
        if frame is None and (frame := _frame(content, width, settings)) is None:
            raise DataError(f"The table's quotation marks do not pair up. {_QUOTE_REMEDY}")
    frame = frame.iloc[:, : len(names)].set_axis(names, axis=1)
    frame.index = places if len(places) == len(frame) else frame.index + skipped + 1
    return Table(frame, _FORMATS[delimiter], semicolons=delimiter == ";")


def _has_row_names(header: list[str], sample: list[list[str]]) -> bool:
    """R's write.table starts each row with a name that has no heading."""
    rows = [row for row in sample[: HEAD_ROWS // 2] if row]
    longer = all(len(row) == len(header) + 1 and row[-1] for row in rows)
    return longer and len({row[0] for row in rows}) == len(rows) > 1


def _records(text: str, delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Each row, and the number of lines read by its end."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    line = 0
    try:
        for row in reader:
            line = reader.line_num
            yield [cell.strip() for cell in row], line
    except csv.Error:
        yield ['"\n'], line + 1  # a field without end


def _dialect(head: str, options: Options) -> tuple[str, list[list[str]], list[int]]:
    """The separator under which a header shows best, the first rows, and their last lines."""
    trials = []
    for delimiter in [mark for mark in _FORMATS if mark in head] or [","]:
        records = list(islice(_records(head, delimiter), HEAD_ROWS))
        rows = [row[: MAX_COLUMNS + 1] for row, _ in records]
        header, _, known = locate(rows, options)
        width, agreeing = (
            Counter(len(row) for row in rows if row).most_common(1)[0] if any(rows) else (0, 0)
        )
        split = len(header) > 1 and width > 1
        merit = (split, delimiter != " " or known > 2, known, delimiter != " ", agreeing)
        trials.append((merit, delimiter, rows, [end for _, end in records]))
    return max(trials, key=lambda trial: trial[0])[1:]


def _settings(
    delimiter: str, names: list[str], sample: list[list[str]], options: Options
) -> dict[str, Any]:
    """Columns that start with plain numbers are read as numbers. Ids and the rest stay text."""
    types: dict[int, Any] = {}
    absent: dict[int, Any] = {}
    decimal = options.decimal
    for i, name in enumerate(names):
        cells = {row[i] for row in sample if i < len(row)}
        types[i], absent[i] = object, [""]
        if options.roles_of(name) - {"rating", "truth"} or options.order is not None:
            continue
        if all(re.fullmatch(r"0|-?[1-9]\d{0,9}", cell) for cell in cells):
            types[i] = int
        elif len(marks := decimal_marks(cells)) == 1 and len(cells) > HEAD_ROWS // 4:
            decimal = decimal or marks[0]
            if marks == [decimal] != [delimiter] and all(map(is_number, cells - NO_NUMBER)):
                types[i], absent[i] = None, list(NO_NUMBER)
    decimal = "." if decimal in (None, delimiter) else decimal
    return {"sep": delimiter, "dtype": types, "na_values": absent, "decimal": decimal}


def _frame(content: bytes, width: int, settings: dict[str, Any]) -> pd.DataFrame | None:
    """A column that starts with whole numbers and goes on otherwise is read again, as text."""
    types = settings["dtype"]
    absent = dict.fromkeys(range(width), ("",)) | settings["na_values"]
    as_text = {i: object for i in types if types[i] is object}
    with warnings.catch_warnings(), suppress(pd.errors.ParserError):
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        frame = pd.read_csv(
            io.BytesIO(content),
            header=None,
            names=range(width),
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            **(settings | _EXACT | {"na_values": absent, "dtype": as_text}),
        )
        mixed = {i: object for i in types if types[i] is int and frame[i].dtype.kind != "i"}
        return _frame(content, width, settings | {"dtype": types | mixed}) if mixed else frame
    return None


def _checked_lines(body: str, delimiter: str, width: int, skipped: int) -> tuple[list[int], int]:
    """Each row's first line, and the most fields in a row. Slow, so only for uneven files."""
    faults, lines, line, widest = Faults(), [], skipped + 1, width
    # The added line is swallowed by a quotation that never closes.
    for row, end in _records(body + "\n\x01", delimiter):
        if row == ["\x01"]:
            break
        if row == ['"\n'] or (row and row[-1].endswith("\x01")):
            faults.at_line(line, "a quotation mark is never closed", _QUOTE_REMEDY)
        elif any(row[width:]):
            faults.at_line(
                line,
                f"{len(row)} fields stand under {width} column names",
                f"Name every column, and quote values that hold {delimiter!r}"
                + (", such as numbers with a decimal comma." if delimiter == "," else "."),
            )
        lines.append(line)
        line, widest = skipped + end + 1, max(widest, len(row))
    faults.raise_any()
    within_limit(widest * len(lines), MAX_FIELDS, "fields")
    return lines, widest
