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
from binormal_ml.files.names import Options
from binormal_ml.files.table import (
    HEAD_ROWS,
    MAX_COLUMNS,
    MAX_ROWS,
    Table,
    column_names,
    find_header,
    within_limit,
)
from binormal_ml.files.values import NO_NUMBER, decimal_marks, is_number, natural_key

MAX_FIELDS = 50_000_000
_FORMATS = {"\t": "TSV", ";": "CSV", ",": "CSV", "|": "CSV", " ": "text"}
_HEAD_CHARACTERS = 200_000
# Before version 3.1, pandas rounds the last digits unless it is asked not to.
_EXACT = (
    {"float_precision": "round_trip"} if natural_key(pd.__version__) < natural_key("3.1.") else {}
)
_QUOTE_REMEDY = 'Close the quotation mark, and write one inside a field as "".'
_END = "\x01"  # a last line that a quotation swallows if it never closes


def table(text: str, options: Options) -> Table:
    head = text[:_HEAD_CHARACTERS]
    trials = [_trial(head, mark, options) for mark in [m for m in _FORMATS if m in head] or ","]
    _, delimiter, header, skipped, sample = max(trials, key=lambda trial: trial[0])
    if not header:
        raise DataError(f"The file's first {HEAD_ROWS} lines hold no table. Delete empty rows.")
    body = "".join(text.split("\n", skipped)[skipped:])
    n_lines = body.count("\n") + 1
    within_limit(n_lines, MAX_ROWS, "rows")
    if _has_row_names(header, sample) and (delimiter != "," or body.startswith('"')):
        header = ["", *header]
    # Rows may end in separators that the header lacks, but hold nothing there.
    width = max(map(len, [header, *sample]))
    within_limit(width * n_lines, MAX_FIELDS, "fields")
    names = column_names(header)
    settings = _settings(delimiter, names, sample, options)
    frame = _frame(body, width, settings)
    places: Any = pd.RangeIndex(skipped + 1, skipped + 1 + n_lines)
    if (
        frame is None
        or len(frame) != n_lines
        or frame.iloc[:, len(names) :].notna().any(axis=None)
        or (delimiter == " " and frame[len(names) - 1].isna().any())
    ):
        places, width = _checked_lines(body, delimiter, len(names), skipped)
        if frame is None and (frame := _frame(body, width, settings)) is None:
            raise DataError(f"The table's quotation marks do not pair up. {_QUOTE_REMEDY}")
    frame = frame.iloc[:, : len(names)].set_axis(names, axis=1)
    frame.index = places if len(places) == len(frame) else frame.index + skipped + 1
    notes = (f"The data start on line {skipped + 1}.",) * (skipped > 1)
    return Table(frame, _FORMATS[delimiter], semicolons=delimiter == ";", notes=notes)


def _trial(head: str, delimiter: str, options: Options) -> tuple[Any, ...]:
    """How well a separator shows a header; then the header, its last line and the next rows."""
    records = list(islice(_records(head, delimiter), HEAD_ROWS))
    rows = [row[: MAX_COLUMNS + 1] for row, _ in records]
    header, first, known = find_header(rows, options)
    width, agreeing = Counter([len(row) for row in rows if row] or [0]).most_common(1)[0]
    # Spaces are also found inside names, so they separate only if the header then fits the rows.
    fits = delimiter != " " or abs(len(header) - width) < 2
    merit = (len(header) > 1 and width > 1, fits, known, delimiter != " ", agreeing)
    return merit, delimiter, header, records[first - 1][1] if first else 0, rows[first:]


def _has_row_names(header: list[str], sample: list[list[str]]) -> bool:
    """R's write.table starts each row with a name that has no heading."""
    rows = [row for row in sample[: HEAD_ROWS // 2] if row]
    n_longer = sum(len(row) == len(header) + 1 and row[-1] != "" for row in rows)
    return n_longer > len(rows) / 4 and len({row[0] for row in rows}) == len(rows) > 1


def _records(text: str, delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Each row, and the number of lines read by its end."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            yield [cell.strip() for cell in row], reader.line_num
    except csv.Error:
        yield [f'"{_END}'], reader.line_num  # a field without end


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
        if options.meanings(name) & {"case", "case?", "cluster"} or options.order is not None:
            continue
        if all(re.fullmatch(r"0|-?[1-9]\d{0,9}", cell) for cell in cells):
            types[i] = int
        elif len(marks := decimal_marks(cells)) == 1 and len(cells) > HEAD_ROWS // 4:
            decimal = decimal or marks[0]
            if marks == [decimal] != [delimiter] and all(map(is_number, cells - NO_NUMBER)):
                types[i], absent[i] = None, list(NO_NUMBER)
    decimal = "." if decimal in (None, delimiter) else decimal
    return {"sep": delimiter, "dtype": types, "na_values": absent, "decimal": decimal}


def _frame(body: str, width: int, settings: dict[str, Any]) -> pd.DataFrame | None:
    """A column that starts with whole numbers and goes on otherwise is read again, as text."""
    types = settings["dtype"]
    absent = dict.fromkeys(range(width), ("",)) | settings["na_values"]
    as_text = {i: object for i in types if types[i] is object}
    with warnings.catch_warnings(), suppress(pd.errors.ParserError):
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        frame = pd.read_csv(
            io.BytesIO(body.encode(errors="replace")),
            header=None,
            names=range(width),
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            **(settings | _EXACT | {"na_values": absent, "dtype": as_text}),
        )
        mixed = {i: object for i in types if types[i] is int and frame[i].dtype.kind != "i"}
        return _frame(body, width, settings | {"dtype": types | mixed}) if mixed else frame
    return None


def _checked_lines(body: str, delimiter: str, width: int, skipped: int) -> tuple[list[int], int]:
    """Each row's first line, and the most fields in a row. Slow, so only for uneven files."""
    lines, line, widest = [], skipped + 1, width
    for row, end in _records(f"{body}\n{_END}", delimiter):
        if row == [_END]:
            break
        if row and row[-1].endswith(_END):
            raise DataError(f"On line {line}, a quotation mark is never closed. {_QUOTE_REMEDY}")
        if any(row[width:]) or (delimiter == " " and any(row) and len(row) < width):
            raise DataError(
                f"On line {line}, {len(row)} fields stand under {width} column names. Name every "
                f"column, write NA for a missing value, and quote values that hold {delimiter!r}"
                + (", such as numbers with a decimal comma." if delimiter == "," else ".")
            )
        lines.append(line)
        line, widest = skipped + end + 1, max(widest, len(row))
    within_limit(widest * len(lines), MAX_FIELDS, "fields")
    return lines, widest
