"""CSV and its kin, with commas, semicolons, tabs, bars or spaces between the fields."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from binormal_ml.errors import DataError
from binormal_ml.files.tables import values
from binormal_ml.files.tables.columns import HEAD_ROWS, Options
from binormal_ml.files.tables.header import locate
from binormal_ml.files.tables.table import (
    MAX_COLUMNS,
    MAX_ROWS,
    Faults,
    Table,
    column_names,
    within_limit,
)

_FORMATS = {"\t": "TSV", ";": "CSV", ",": "CSV", "|": "CSV", " ": "text"}
_HEAD_CHARACTERS = 200_000
_MAX_FIELDS = 200_000_000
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
    n_lines = np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")) + 1
    within_limit(int(n_lines), MAX_ROWS, "rows")
    sample = head[first:]
    # Rows may end in separators that the header lacks, but hold nothing there.
    width = max(map(len, [header, *sample]))
    within_limit(width * int(n_lines), _MAX_FIELDS, "fields")
    names = column_names(header + [""] * (width - len(header)))
    settings = _settings(content, delimiter, names, sample, options)
    try:
        frame = _frame(content, *settings)
        spilled = frame.iloc[:, len(header) :].notna().any(axis=None)
    except pd.errors.ParserError:
        frame, spilled = None, True
    places: Any = pd.RangeIndex(skipped + 1, skipped + 1 + n_lines)
    if spilled or len(frame) != n_lines:
        places, width = _checked_lines(content.decode(), delimiter, len(header), skipped)
        if frame is None:
            names = column_names(header + [""] * (width - len(header)))
            frame = _checked_frame(content, *_settings(content, delimiter, names, sample, options))
    frame = frame.iloc[:, : len(header)].set_axis(names[: len(header)], axis=1)
    frame.index = places if len(places) == len(frame) else frame.index + skipped + 1
    return Table(frame, _FORMATS[delimiter], semicolons=delimiter == ";")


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
    content: bytes, delimiter: str, names: list[str], sample: list[list[str]], options: Options
) -> tuple[dict[str, Any], list[int]]:
    """How pandas is to read each column, and which labels look like plain whole numbers."""
    types: dict[int, Any] = {}
    absent: dict[int, Any] = {}
    numeric, ids = [], []
    for i, name in enumerate(names):
        roles = set(options.roles_of(name))
        cells = [row[i] for row in sample if i < len(row)]
        absent[i] = [""]
        if roles & {"case", "cluster", "truth", "reader", "condition"}:
            types[i] = object if roles & {"case", "cluster"} else "category"
            if all(cell.isdigit() for cell in cells):
                ids.append(i)
        elif options.order is not None or len(sample) < HEAD_ROWS // 2:
            types[i] = object
        else:
            numeric += cells
            absent[i] = list(values.NO_NUMBER)
    if ids and _zero_padded(content):
        ids = []
    marks = {options.decimal} if options.decimal else values.decimal_marks(numeric)
    # With no mark that a number could have, all but whole numbers stay text.
    decimal = "\x01" if marks or delimiter == ";" else "."
    if len(marks) == 1 and marks != {delimiter}:
        decimal = marks.pop()
    return {
        "sep": delimiter,
        "names": range(len(names)),
        "dtype": types,
        "na_values": absent,
        "decimal": decimal,
    }, ids


def _zero_padded(content: bytes) -> bool:
    """Whether some number is written as 007 is; 1.007 and 1e-07 are not."""
    codes = np.frombuffer(content, np.uint8)
    for start in range(0, len(codes), 1 << 18):  # in pieces that stay in the processor's cache
        part = codes[start : start + (1 << 18) + 2]
        digit = part - ord("0") < 10
        opening = ~digit[:-2] & (part[:-2] != ord(".")) & (part[1:-1] == ord("0")) & digit[2:]
        if opening.any() and (opening & (part[:-2] != ord("-")) & (part[:-2] != ord("+"))).any():
            return True
    return bool(re.match(rb"0\d", content))


def _frame(content: bytes, settings: dict[str, Any], ids: list[int]) -> pd.DataFrame:
    """Labels are read as integers, which is far quicker, unless that would change them."""
    types = {i: kind for i, kind in settings["dtype"].items() if i not in ids}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        frame = pd.read_csv(
            io.BytesIO(content),
            header=None,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=b" " in content,  # it costs a fifth of the time
            **(settings | {"dtype": types}),
        )
    whole = [i for i in ids if frame[i].dtype.kind == "i"]
    return frame if whole == ids else _frame(content, settings, whole)


def _checked_frame(content: bytes, settings: dict[str, Any], ids: list[int]) -> pd.DataFrame:
    try:
        return _frame(content, settings, ids)
    except pd.errors.ParserError as error:
        raise DataError(f"The table cannot be read ({error}). {_QUOTE_REMEDY}") from None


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
                + ", such as numbers with a decimal comma." * (delimiter == ",")
                + "." * (delimiter != ","),
            )
        lines.append(line)
        line, widest = skipped + end + 1, max(widest, len(row))
    faults.raise_any()
    within_limit(widest * len(lines), _MAX_FIELDS, "fields")
    return lines, widest
