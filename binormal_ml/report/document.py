"""One run's inputs and results, from which text, HTML, JSON, CSV and figures are all made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

from binormal_ml.data.study import Study
from binormal_ml.files import saved
from binormal_ml.report.layout import Block, as_text
from binormal_ml.report.presenters import presenter_of
from binormal_ml.report.presenters.base import Presenter
from binormal_ml.results import Note, Result


@dataclass(frozen=True)
class Source:
    """What was read: in words, a fact a line, and as plain data."""

    path: str | None
    description: str
    facts: Mapping[str, Any]

    @classmethod
    def of(cls, study: Study, path: str | None = None) -> "Source":
        return cls(path, study.describe(), study.to_dict())


@dataclass(frozen=True)
class Section:
    result: Result
    full: bool = False
    #: Whose result it is, where each of several readers is analysed in turn.
    reader: str | None = None
    #: Such as "density = dense".
    subgroup: str | None = None

    def whose(self, quoted: bool = False) -> str:
        """The subgroup and the reader, in words; empty for a whole study."""
        if self.reader is None:
            return self.subgroup or ""
        reader = repr(self.reader) if quoted else self.reader
        return f"{self.subgroup}, reader {reader}" if self.subgroup else f"Reader {reader}"

    @cached_property
    def presenter(self) -> Presenter[Any]:
        return presenter_of(self.result)


def findings_of(sections: Sequence[Section]) -> list[str]:
    """Answers first, then what describes the curves."""
    presenters = sorted((s.presenter for s in sections), key=lambda each: not each.answers)
    return list(dict.fromkeys(text for each in presenters for text in each.findings()))


def notes_of(sections: Sequence[Section]) -> list[Note]:
    return list(dict.fromkeys(note for section in sections for note in section.result.notes))


@dataclass(frozen=True)
class Document:
    sections: Sequence[Section]
    sources: Sequence[Source] = ()
    command: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    confidence_level: float = 0.95
    #: Of the ROC figures: "roc" or "deviate".
    axes: str = "roc"

    @property
    def in_reading_order(self) -> list[Section]:
        """For each subgroup and reader in turn, with the results that lead first."""
        return [
            section
            for _, sections in groupby(self.sections, Section.whose)
            for section in sorted(sections, key=lambda each: not each.presenter.leads)
        ]

    def parts(self) -> dict[str, list[Section]]:
        """The sections of each subgroup and reader."""
        groups: dict[str, list[Section]] = {}
        for section in self.in_reading_order:
            groups.setdefault(section.whose(), []).append(section)
        return groups

    def text(self) -> str:
        blocks: list[Block] = []
        for whose, sections in self.parts().items():
            if whose:
                blocks.append(f"== {sections[0].whose(quoted=True)} ==")
            blocks += findings_of(sections)
            blocks += [block for each in sections for block in each.presenter.blocks(each.full)]
            blocks += map(str, notes_of(sections))
        return as_text(blocks)

    def json(self) -> str:
        results = [
            (s.result, {"reader": s.reader} | ({"subgroup": s.subgroup} if s.subgroup else {}))
            for s in self.sections
        ]
        inputs = [{"path": source.path, **source.facts} for source in self.sources]
        return saved.to_json(results, self.command, self.options, inputs)
