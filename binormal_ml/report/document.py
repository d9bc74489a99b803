"""One run's inputs and results, from which text, HTML, JSON, CSV and figures are all made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from binormal_ml.comparison.compare import ChiSquareTest
from binormal_ml.comparison.contrast import Comparison
from binormal_ml.comparison.mrmc_result import MRMC, MRMCSweep
from binormal_ml.comparison.oop import OOPComparison
from binormal_ml.comparison.optimal_points import OptimalPoints
from binormal_ml.curves.estimate import Estimate
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.cutpoints import Cutpoints
from binormal_ml.fitting.empirical import Empirical
from binormal_ml.fitting.paired import PairedFit
from binormal_ml.fitting.single import Fit
from binormal_ml.fitting.typed import GivenCurves
from binormal_ml.presentation import Block, Result, as_text
from binormal_ml.report.summaries import AllModels, AtLevel, FitTest, ThreePart, TwoByTwo

#: Each kind of result: its name in JSON, its heading in a report, and its types.
_KINDS: list[tuple[str, str, Any]] = [
    ("fit", "Fitted curves", Fit | PairedFit),
    ("curves", "Curves", GivenCurves),
    ("empirical", "Empirical curves", Empirical),
    ("estimate", "Estimates", Estimate | AtLevel),
    ("goodness_of_fit", "Goodness of fit", FitTest),
    ("cutpoints", "Cutpoints", Cutpoints),
    ("two_by_two", "Cutpoints", TwoByTwo),
    ("comparison", "Comparison", Comparison | ChiSquareTest),
    ("three_part", "Comparison", ThreePart),
    ("oop", "Costs at the optimal operating points", OOPComparison),
    ("optimal_points", "Optimal operating points", OptimalPoints),
    ("mrmc", "Multi-reader analysis", MRMC),
    ("mrmc_sweep", "Multi-reader analysis", MRMCSweep),
    ("all_models", "Does the model matter?", AllModels),
]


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

    def _names(self) -> tuple[str, str]:
        for kind, heading, types in _KINDS:
            if isinstance(self.result, types):
                return kind, heading
        raise DataError(
            "Expected a result, as from bml.fit, bml.compare or bml.mrmc, not "
            f"{type(self.result).__name__}."
        )

    @property
    def kind(self) -> str:
        return self._names()[0]

    @property
    def heading(self) -> str:
        return self._names()[1]

    def blocks(self) -> list[Block]:
        return self.result.blocks(self.full)

    def to_dict(self) -> dict[str, Any]:
        facts = {"kind": self.kind, "reader": self.reader}
        if isinstance(self.result, Cutpoints):  # its columns do not say whose they are
            facts |= {"name": self.result.ratings.name, "title": self.result.title}
        return facts | self.result.to_dict()


@dataclass(frozen=True)
class Document:
    sections: Sequence[Section]
    sources: Sequence[Source] = ()
    command: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    confidence_level: float = 0.95
    #: Of the ROC figures: "roc" or "deviate".
    axes: str = "roc"

    def by_reader(self) -> dict[str | None, list[Section]]:
        groups: dict[str | None, list[Section]] = {}
        for section in self.sections:
            groups.setdefault(section.reader, []).append(section)
        return groups

    def text(self) -> str:
        blocks: list[Block] = []
        for reader, sections in self.by_reader().items():
            blocks += [] if reader is None else [f"== Reader {reader!r} =="]
            blocks += [block for section in sections for block in section.blocks()]
        return as_text(blocks)
