"""Tables and curve coordinates as CSV, for spreadsheets."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

from binormal_ml.comparison.mrmc_result import MRMC, MRMCSweep
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.fitting.cutpoints import Cutpoints
from binormal_ml.fitting.empirical import Empirical
from binormal_ml.presentation import Table, plain, printable
from binormal_ml.report.document import Document, Section
from binormal_ml.report.summaries import analyses_of
from binormal_ml.report.traces import FPFS, closed, reader_heights, traces_of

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


def _tables(section: Section) -> list[Table]:
    if isinstance(section.result, Cutpoints):  # however many rows it has
        return [section.result.table()]
    return [block for block in section.blocks() if isinstance(block, Table)]


def tables_csv(document: Document) -> bytes:
    """Every table at full precision, each under its title and followed by an empty row."""

    def rows() -> Iterator[Row]:
        for section in document.sections:
            whose = "" if section.reader is None else f"Reader {section.reader!r}: "
            for table in _tables(section):
                yield from ([whose + table.title], list(table.columns))
                yield from zip(*table.columns.values(), strict=True)
                yield []

    return _encode(rows())


def _coordinates(result: Any, level: float) -> Iterator[tuple[str, str, list[Any]]]:
    if isinstance(result, MRMC | MRMCSweep):
        own = analyses_of(result)[0]
        for name, heights in zip(own.panel.modalities, reader_heights(own), strict=True):
            yield name, f"{own.model} mean", [closed(FPFS), closed(heights.mean(axis=0))]
    elif isinstance(result, CurveSet | Empirical):
        for trace in traces_of([result], level):
            if trace.band is not None:
                yield trace.name, trace.model, [closed(FPFS), *map(closed, trace.band)]
            if observed := trace.observed:
                kind = "empirical" if trace.model == "empirical" else "observed"
                yield trace.name, kind, [observed.fpf, observed.tpf]


def curves_csv(document: Document) -> bytes:
    """One table, with a row for each point of each curve."""

    def rows() -> Iterator[Row]:
        yield ["reader", "condition", "curve", "fpf", "tpf", "tpf_low", "tpf_high"]
        for section in document.sections:
            for name, kind, columns in _coordinates(section.result, document.confidence_level):
                labels = map(repeat, (section.reader, name, kind))
                blanks = [repeat(None)] * (4 - len(columns))
                yield from zip(*labels, *(c.tolist() for c in columns), *blanks, strict=False)

    return _encode(rows())
