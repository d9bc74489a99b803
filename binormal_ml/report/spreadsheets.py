"""Tables and curve coordinates as CSV, for spreadsheets."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

from binormal_ml.report.document import Document
from binormal_ml.report.traces import FPFS, Trace, closed
from binormal_ml.results import plain
from binormal_ml.text import printable

_FORMULA = re.compile(r"(?![-+]?[\d.]+$)\s*[-+=@＝＋－＠]")
Row = Sequence[Any]


def _text(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    text = printable(text).replace("\n", " ")
    return f"'{text}" if _FORMULA.match(text) else text


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    return _text(value) if isinstance(value, str) else plain(value)


def _encode(rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads "≥"


def tables_csv(document: Document) -> bytes:
    """Every table at full precision, each under its title and followed by an empty row."""

    def rows() -> Iterator[Row]:
        for section in document.sections:
            whose = f"{section.whose(quoted=True)}: " if section.whose() else ""
            for table in section.presenter.tables(section.full):
                yield from ([whose + table.title], list(table.columns))
                yield from zip(*table.columns.values(), strict=True)
                yield []

    return _encode(rows())


def _coordinates(trace: Trace) -> Iterator[tuple[str, list[Any]]]:
    if trace.band is not None:
        yield trace.model, [closed(FPFS), *map(closed, trace.band)]
    if observed := trace.observed:
        yield trace.model if trace.band is None else "observed", [observed.fpf, observed.tpf]


def curves_csv(document: Document) -> bytes:
    """One table, with a row for each point of each curve."""

    def rows() -> Iterator[Row]:
        by = ["subgroup"] if any(section.subgroup for section in document.sections) else []
        yield [*by, "reader", "condition", "curve", "fpf", "tpf", "tpf_low", "tpf_high"]
        for section in document.sections:
            for trace in section.presenter.traces(document.confidence_level):
                for kind, columns in _coordinates(trace):
                    whose = (section.subgroup, section.reader) if by else (section.reader,)
                    labels = map(repeat, (*whose, trace.name, kind))
                    blanks = [repeat(None)] * (4 - len(columns))
                    yield from zip(*labels, *(c.tolist() for c in columns), *blanks, strict=False)

    return _encode(rows())
