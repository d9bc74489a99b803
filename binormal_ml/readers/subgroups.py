"""A reader study within subgroups of its cases or its readers, and whether they differ."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves.indices import RatingIndex
from binormal_ml.data import checks
from binormal_ml.data.design import Design
from binormal_ml.data.study import Study
from binormal_ml.data.subgroups import Subgrouping
from binormal_ml.errors import DataError
from binormal_ml.inference.contrasts import Comparison
from binormal_ml.inference.estimate import Estimate
from binormal_ml.inference.heterogeneity import AcrossSubgroups, Heterogeneity
from binormal_ml.readers.analysis import ReaderAnalysis
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.readers.panel import Panel
from binormal_ml.readers.request import Readings, Request
from binormal_ml.readers.results import MRMC
from binormal_ml.readers.sweep import MRMCSweep, analyses_of
from binormal_ml.results import Columns, Note, NoteKind, Result

#: The most modalities times subgroups.
MAX_ARMS = 100
R = TypeVar("R", MRMC, MRMCSweep)
Selection = Callable[[Panel], Panel]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MRMCSubgroups(Result, Generic[R]):
    """Each subgroup's analysis, as `result["dense"]`, and tests of whether they differ.

    Attributes
    ----------
    variable, belongs_to
        Its name, and "case" or "reader".
    overall
        The analysis of the whole study.
    groups : mapping
        Each subgroup that supports an analysis. The notes say why any other does not.
    interactions : tuple of Heterogeneity
        For each endpoint and each pair of modalities, the test that their difference is the same
        in every subgroup. With one modality, that its mean is.
    """

    kind = "mrmc_subgroups"
    variable: str
    belongs_to: str
    overall: R
    groups: Mapping[str, R]
    interactions: tuple[Heterogeneity, ...]
    grouping_notes: tuple[Note, ...]

    def __getitem__(self, level: Any) -> R:
        checks.one_of(checks.label_text(level), list(self.groups), "The subgroup")
        return self.groups[checks.label_text(level)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def design(self) -> Design:
        return self.overall.design

    @property
    def pvalue(self) -> float:
        """Of the first of `interactions`: with one index and two modalities, the only one."""
        return self.interactions[0].pvalue if self.interactions else np.nan

    @property
    def notes(self) -> tuple[Note, ...]:
        known: tuple[Note, ...] = self.overall.notes
        own: list[Note] = [
            Note(note.kind, f"{self.variable} = {level}: {note.text}")
            for level, result in self.groups.items()
            for note in result.notes
            if note not in known and note.kind != NoteKind.REMARK
        ]
        return (*known, *self.grouping_notes, *own)

    @property
    def side_by_side(self) -> AcrossSubgroups:
        first = analyses_of(self.overall)[0]
        return AcrossSubgroups(
            variable=self.variable,
            parts={level: _parts(result) for level, result in self.groups.items()},
            whole=_parts(self.overall),
            interactions=self.interactions,
            method=f"{first.readers} readers, {first.cases} cases",
            confidence_level=first.hypothesis.confidence_level,
        )

    def columns(self) -> Columns:
        """Each subgroup's means and differences, then each test between subgroups."""
        return self.side_by_side.columns()

    def facts(self) -> dict[str, Any]:
        names = ("variable", "belongs_to", "overall", "groups", "interactions")
        return {name: getattr(self, name) for name in names}


def _parts(result: MRMC | MRMCSweep) -> list[Estimate | Comparison]:
    parts: list[Estimate | Comparison] = []
    for each in analyses_of(result):
        parts += [each.means, *each.differences]
    return parts


def in_subgroups(request: Request, study: Study, by: str, overall: R) -> MRMCSubgroups[R]:
    panel = request.readings[0].ratings
    grouping = Subgrouping.of(study, by, panel.readers)
    if (count := len(grouping.members) * len(panel.modalities)) > MAX_ARMS:
        raise DataError(
            f"Subgroups × modalities come to {count}, past the limit of {MAX_ARMS}. Select fewer "
            "(--condition, --where)."
        )
    repeats = 1 if study.weights is None else study.weights.astype(np.intp)
    selections: dict[str, Selection] = {
        level: partial(Panel.of_cases, kept=np.repeat(kept, repeats))
        if grouping.belongs_to == "case"
        else partial(Panel.of_readers, names=np.array(study.readers, dtype=object)[kept])
        for level, kept in grouping.members.items()
    }
    notes, found = list(grouping.notes), dict[str, dict[int, MRMC]]()
    wanted = [i for i in range(len(request.endpoints)) if _can_vary(request, i, grouping)]
    for level, select in selections.items():
        part = request.with_readings(partial(Readings.part, select=select))
        found[level], refusals = _what_can_be_analysed(part, wanted)
        notes += [f"{grouping.name} = {level} has no {text}" for text in refusals]
    tests = []
    for i in wanted:
        if len(usable := [level for level in found if i in found[level]]) > 1:
            chosen = {level: selections[level] for level in usable}
            tests += _interactions(
                request.only([i]), chosen, grouping.name, analyses_of(overall)[i]
            )
    if not any(found.values()):
        raise DataError(f"No subgroup of {grouping.name!r} supports an analysis. {' '.join(notes)}")
    groups: dict[str, Any] = {
        level: MRMCSweep(tuple(done.values())) if isinstance(overall, MRMCSweep) else done[0]
        for level, done in found.items()
        if done
    }
    return MRMCSubgroups(
        variable=grouping.name, belongs_to=grouping.belongs_to, overall=overall, groups=groups,
        interactions=tuple(tests), grouping_notes=tuple(Note(NoteKind.DESIGN, t) for t in notes),
    )  # fmt: skip


def _can_vary(request: Request, place: int, grouping: Subgrouping) -> bool:
    """Specificity is the same for every type of lesion."""
    index = request.endpoints[place].index
    one_class = isinstance(index, RatingIndex) and not isinstance(index, MatchedIndex)
    return not (one_class and getattr(index, "group", None) == grouping.shared_class)


def _what_can_be_analysed(part: Request, wanted: list[int]) -> tuple[dict[int, MRMC], list[str]]:
    try:
        return dict(zip(wanted, part.only(wanted).results(), strict=True)), []
    except DataError as error:
        if len(wanted) == 1:
            return {}, [f"analysis of the {part.endpoints[wanted[0]].named_index.label}. {error}"]
    outcomes = [_what_can_be_analysed(part, [i]) for i in wanted]
    done = {i: result for results, _ in outcomes for i, result in results.items()}
    return done, [text for _, refusals in outcomes for text in refusals]


def _interactions(
    request: Request, selections: Mapping[str, Selection], variable: str, whole: MRMC
) -> list[Heterogeneity]:
    """Each modality in each subgroup is taken as a modality of one larger study. That allows for
    the readers, or the cases, that subgroups share."""

    def side_by_side(readings: Readings) -> Readings:
        return Readings(Panel.side_by_side([f(readings.to_analyse) for f in selections.values()]))

    analysis: ReaderAnalysis = (
        request.with_readings(side_by_side).for_contrasts().analysed()[0].analysis
    )
    names, tests = whole.panel.modalities, []
    unit = np.eye(len(names))
    contrasts: dict[tuple[str, str | None], Floats]
    contrasts = {(names[a], names[b]): unit[a] - unit[b] for a, b in whole.pairs}
    for pair, weights in (contrasts or {(names[0], None): unit[0]}).items():
        test = analysis.equality_test(
            [np.outer(row, weights).ravel() for row in np.eye(len(selections))]
        )
        tests.append(
            Heterogeneity(
                variable=variable, subgroups=tuple(selections), label=whole.label,
                condition=pair[0], versus=pair[1], statistic=test.statistic,
                numerator_df=test.numerator_df, df=test.df,
                pvalue=test._replace(df=analysis.reference_df(test.df)).pvalue,
                confidence_level=whole.hypothesis.confidence_level,
            )
        )  # fmt: skip
    return tests
