"""One run's inputs and results, and the text, JSON and CSV that are made from them."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import IntEnum
from itertools import repeat
from typing import TYPE_CHECKING, Any

from binormal_ml.report import layout
from binormal_ml.results import Result, plain
from binormal_ml.text import printable, titled

if TYPE_CHECKING:
    from binormal_ml.data.study import Study

_FORMULA = re.compile(r"(?![-+]?[\d.]+$)\s*[-+=@＝＋－＠]")


@dataclass(frozen=True)
class Source:
    """What was read: in words, a fact per line, and as plain data."""

    path: str | None
    description: str
    facts: Mapping[str, Any]

    @classmethod
    def of(cls, study: Study, path: str | None = None) -> Source:
        return cls(path, study.describe(), study.to_dict())


class Shown(IntEnum):
    """How much of a result a short account gives. Its notes are always given."""

    #: As an answer, before the others. JSON keeps the order of the sections.
    FIRST = 0
    ANSWER = 1
    #: Only its short tables, such as a, b and V.
    PARAMETERS = 2
    DETAIL = 3


@dataclass(frozen=True)
class Section:
    """A result, and its place in a run."""

    result: Result
    _: KW_ONLY
    shown: Shown = Shown.ANSWER
    #: Whose result it is, where each of several readers is analysed in turn.
    reader: str | None = None
    #: Such as "density = dense".
    subgroup: str | None = None

    @property
    def whose(self) -> str:
        """The subgroup and the reader, in words; empty for a whole study."""
        reader = self.reader and titled(self.reader, "Reader")
        return ", ".join(filter(None, [self.subgroup, reader]))


@dataclass(frozen=True)
class Document:
    sections: Sequence[Section]
    sources: Sequence[Source] = ()
    command: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def parts(self) -> dict[str, layout.Account]:
        """What is said of each subgroup and reader."""
        parts = {section.whose: layout.Account([], [], []) for section in self.sections}
        for section in sorted(self.sections, key=lambda each: each.shown):
            parts[section.whose][max(section.shown - 1, 0)].append(section.result)
        return parts

    def text(self, full: bool) -> str:
        blocks: list[layout.Block] = []
        for whose, account in self.parts().items():
            # The summary of subgroups has given some of their notes already.
            own = [
                b for b in account.blocks(full) if b and not (whose and f"{whose}: {b}" in blocks)
            ]
            if own:
                blocks += [f"== {whose} =="] * bool(whose) + own
        if full:
            blocks += layout.methods_blocks([section.result for section in self.sections])
        return layout.as_text(blocks)

    def json(self) -> str:
        from binormal_ml.files import saved

        results = [
            (s.result, {"reader": s.reader} | ({"subgroup": s.subgroup} if s.subgroup else {}))
            for s in self.sections
        ]
        inputs = [{"path": source.path, **source.facts} for source in self.sources]
        # These are a single value, or null, unless they were repeated.
        options = dict(self.options)
        for name in options.keys() & {"by", "positive", "against", "margin"}:
            if isinstance(values := options[name], tuple) and len(values) < 2:
                options[name] = next(iter(values), None)
        return saved.to_json(results, self.command, options, inputs)

    def tables_csv(self) -> bytes:
        """Every table at full precision, each under its title and followed by an empty row."""

        def rows() -> Iterator[Sequence[Any]]:
            for section in self.sections:
                for table in layout.tables_of(section.result):
                    yield [": ".join(filter(None, [section.whose, table.title]))]
                    yield list(table.columns)
                    yield from zip(*table.columns.values(), strict=True)
                    yield []

        return _csv(rows())

    def curves_csv(self, confidence_level: float) -> bytes:
        """One table, with a row for each point of each curve."""
        from binormal_ml.report.traces import coordinates_of

        def rows() -> Iterator[Sequence[Any]]:
            by = ["subgroup"] if any(section.subgroup for section in self.sections) else []
            yield [*by, "reader", "condition", "curve", "fpf", "tpf", "tpf_low", "tpf_high"]
            for section in self.sections:
                whose = [section.subgroup] * len(by) + [section.reader]
                for name, kind, columns in coordinates_of(section.result, confidence_level):
                    labels = map(repeat, (*whose, name, kind))
                    blanks = [repeat(None)] * (4 - len(columns))
                    yield from zip(*labels, *(c.tolist() for c in columns), *blanks, strict=False)

        return _csv(rows())


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    if not isinstance(value, str):
        return plain(value)
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
    text = printable(value).replace("\n", " ")
    return f"'{text}" if _FORMULA.match(text) else text


def _csv(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads "≥"
