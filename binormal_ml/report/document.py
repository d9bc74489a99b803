"""One run's inputs and results, and the text, JSON and CSV that are made from them."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import numpy as np

from binormal_ml.report import layout
from binormal_ml.report.references import methods_of
from binormal_ml.results import NoteKind, Result, plain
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

    def results(self, down_to: Shown = Shown.DETAIL) -> list[Result]:
        """Those of which at least so much is shown, with the most prominent first."""
        ordered = sorted(self.sections, key=lambda section: section.shown)
        return [section.result for section in ordered if section.shown <= down_to]

    @property
    def answers(self) -> list[Result]:
        return self.results(Shown.ANSWER)

    def parts(self) -> dict[str, Document]:
        """A document for each subgroup and reader."""
        parts: dict[str, list[Section]] = {}
        for section in self.sections:
            parts.setdefault(section.whose, []).append(section)
        return {whose: Document(sections) for whose, sections in parts.items()}

    def answer(self) -> list[str]:
        return layout.once(result.headline() for result in self.answers)

    def cautions(self) -> list[str]:
        return _notes(self.results(), remarks=False)

    def rest(self) -> list[layout.Block]:
        """All that the answer, the main tables and the cautions leave out."""
        every = self.results()
        said = layout.once(result.headline() for result in every)[len(self.answer()) :]
        return ["\n".join(said), *layout.listed(layout.tables_of(every)), *_notes(every, True)]

    def blocks(self, full: bool) -> list[layout.Block]:
        """The answer, the main table and the notes. `full` adds the rest."""
        main = layout.main_tables(self.answers, brief=not full, titled=False)
        blocks = ["\n".join(self.answer()), *main, *self.cautions()]
        if full:
            return blocks + self.rest()
        short = layout.tables_of(self.results(Shown.PARAMETERS), full=False)
        return [*blocks, *layout.listed(short), *_notes(self.answers, remarks=True)]

    def methods(self) -> tuple[str, list[str]]:
        return methods_of([section.result for section in self.sections])

    def text(self, full: bool) -> str:
        blocks: list[layout.Block] = []
        for whose, part in self.parts().items():
            # The summary of subgroups has given some of their notes already.
            own = [b for b in part.blocks(full) if b and not (whose and f"{whose}: {b}" in blocks)]
            blocks += [f"== {whose} =="] * bool(whose and own) + own
        if full:
            paragraph, references = self.methods()
            numbered = (f"[{i}] {reference}" for i, reference in enumerate(references, 1))
            blocks += [f"Methods. {paragraph}", "\n".join(numbered)]
        return layout.as_text(blocks)

    def _repr_html_(self) -> str:
        return layout.as_html(self.blocks(full=False))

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

    def table_rows(self) -> Iterator[Sequence[Any]]:
        """Every table at full precision, each under its title and followed by an empty row."""
        for section in self.sections:
            for table in layout.tables_of([section.result]):
                yield [": ".join(filter(None, [section.whose, table.title]))]
                yield list(table.columns)
                yield from zip(*table.columns.values(), strict=True)
                yield []

    def curve_rows(self, confidence_level: float) -> Iterator[Sequence[Any]]:
        """One table, with a row for each point of each curve."""
        from binormal_ml.report.traces import coordinates_of

        by = ["subgroup"] if any(section.subgroup for section in self.sections) else []
        yield [*by, "reader", "condition", "curve", "fpf", "tpf", "tpf_low", "tpf_high"]
        for section in self.sections:
            whose = [section.subgroup] * len(by) + [section.reader]
            for name, kind, columns in coordinates_of(section.result, confidence_level):
                for point in np.transpose(columns).tolist():
                    yield [*whose, name, kind, *point, *[None] * (4 - len(point))]


def _notes(results: Sequence[Result], remarks: bool) -> list[str]:
    """The remarks, or else the notes that call for caution."""
    return layout.once(
        (note.text for note in result.notes if (note.kind == NoteKind.REMARK) == remarks)
        for result in results
    )


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    if not isinstance(value, str):
        return plain(value)
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
    text = printable(value).replace("\n", " ")
    return f"'{text}" if _FORMULA.match(text) else text


def as_csv(rows: Iterable[Sequence[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel misreads "≥"
