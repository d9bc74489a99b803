"""A study's endpoints, ready to be analysed whole or in subgroups."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from binormal_ml.curves.indices import Area, Index, RatingIndex
from binormal_ml.curves.polyline import placements
from binormal_ml.data import checks
from binormal_ml.data.description import SOLE_READER
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.fitted import direction_notes
from binormal_ml.inference.contrasts import Hypothesis
from binormal_ml.readers.assembly import Algorithm, algorithm_of, panel_of
from binormal_ml.readers.checks import require_matched_ids
from binormal_ml.readers.decisions import decided, lacks_a_threshold
from binormal_ml.readers.endpoints import Endpoint, MatchedIndex, MatchedSensitivity
from binormal_ml.readers.matched import beside_each_reader
from binormal_ml.readers.panel import Panel
from binormal_ml.readers.procedure import MARGINAL_MEAN, OBUCHOWSKI_ROCKETTE, Analysed, Procedure
from binormal_ml.readers.results import MRMC
from binormal_ml.results import Note, NoteKind

_YES_NO_AREA = (
    "The area under one yes/no point is only the mean of its sensitivity and specificity. It is "
    "less than a rating's area would be for the same skill."
)


@dataclass(frozen=True)
class Readings:
    """One column of the study."""

    ratings: Panel
    #: As yes or no, for the endpoints that need that.
    decisions: Panel | None = None
    #: With the algorithm's scores beside each reader's decisions.
    matched: Panel | None = None

    @property
    def to_analyse(self) -> Panel:
        return self.matched or self.decisions or self.ratings

    def part(self, select: Callable[[Panel], Panel]) -> Self:
        return type(self)(*(panel and select(panel) for panel in vars(self).values()))


@dataclass(frozen=True)
class Request:
    endpoints: tuple[Endpoint, ...]
    hypotheses: tuple[Hypothesis, ...]
    #: One for each endpoint. Those that are the same object share their fits.
    readings: tuple[Readings, ...]
    procedure: Procedure
    notes: tuple[Note, ...]
    standalone: str | None = None

    def with_readings(self, change: Callable[[Readings], Readings]) -> Self:
        changed = {id(each): each for each in self.readings}
        changed = {key: change(each) for key, each in changed.items()}
        return replace(self, readings=tuple(changed[id(each)] for each in self.readings))

    def only(self, places: Sequence[int]) -> Self:
        parts = ("endpoints", "hypotheses", "readings")
        return replace(self, **{p: tuple(getattr(self, p)[i] for i in places) for p in parts})  # type: ignore[arg-type]

    def for_contrasts(self) -> Self:
        """Without the options that serve only the comparison of whole modalities."""
        method = self.procedure.method
        method = OBUCHOWSKI_ROCKETTE if method == MARGINAL_MEAN else method
        return replace(self, procedure=replace(self.procedure, method=method, error_term="pair"))

    def analysed(self) -> list[Analysed]:
        sharing: dict[int, list[int]] = {}
        for i, readings in enumerate(self.readings):
            sharing.setdefault(id(readings), []).append(i)
        done: dict[int, Analysed] = {}
        for places in sharing.values():
            indices = [self.endpoints[i].index for i in places]
            outcomes = self.procedure.analyse(self.readings[places[0]].to_analyse, indices)
            done |= zip(places, outcomes, strict=True)
        return [done[i] for i in range(len(done))]

    def results(self) -> tuple[MRMC, ...]:
        results = []
        analysed = self.analysed()
        distinct = {id(each.ratings): each.ratings for each in self.readings}
        directions = {key: panel_direction_notes(panel) for key, panel in distinct.items()}
        for endpoint, hypothesis, readings, done in zip(
            self.endpoints, self.hypotheses, self.readings, analysed, strict=True
        ):
            notes = [*self.notes, *done.notes, *directions[id(readings.ratings)]]
            notes += _cautions(endpoint, readings, done.panel)
            if self.standalone and not readings.ratings.standalone:
                label = endpoint.named_index.label
                text = f"{self.standalone!r} has no threshold, so the {label} is the readers' only."
                notes.append(Note(NoteKind.DESIGN, text))
            result = MRMC(
                endpoint=endpoint, procedure=self.procedure, hypothesis=hypothesis,
                curve_model=done.model, covariance_method=done.covariance_method,
                readings=readings.ratings, decisions=readings.decisions, panel=done.panel,
                column_values=done.values, analysis=done.analysis, data_notes=tuple(notes),
            )  # fmt: skip
            results.append(result)
        return tuple(results)


class Panels:
    """A study's panel for each of its columns of ratings."""

    def __init__(self, study: Study, standalone: str | Study | None, independent: bool) -> None:
        if not isinstance(study, Study):
            raise DataError(f"Expected a Study, from bml.read, not {type(study).__name__}.")
        checks.flag(independent, "independent")
        self.study, self.algorithm = study, algorithm_of(study, standalone)
        self.main = panel_of(study, self.algorithm)
        if not independent:
            require_matched_ids(study, self.main)
        self._columns: dict[object, Readings] = {None: Readings(self.main)}

    def readings_for(self, endpoint: Endpoint) -> Readings:
        index, scored = endpoint.index, self._needs_scores(endpoint.index)
        key = None if endpoint.rating is None else (endpoint.rating, repr(endpoint.order), scored)
        if key not in self._columns:
            self._columns[key] = Readings(self._of_column(endpoint, scored))
        readings = self._columns[key]
        if not isinstance(index, RatingIndex):
            return readings
        if not isinstance(index, MatchedIndex):
            panel = readings.ratings
            if len(panel.modalities) > 2 and lacks_a_threshold(panel, index.at_rating):
                panel = panel.without_algorithm()
            return Readings(panel, decided(panel, index.at_rating))
        decisions = decided(readings.ratings, index.at_rating, with_algorithm=False)
        return Readings(readings.ratings, decisions, beside_each_reader(decisions))

    def _needs_scores(self, index: Index) -> bool:
        """Whether the algorithm's score is wanted, even if a column has its own decisions."""
        own = getattr(index, "at_rating", None)
        has_threshold = isinstance(own, Mapping) and self.main.standalone in own
        return has_threshold or isinstance(index, MatchedIndex)

    def _of_column(self, endpoint: Endpoint, scored: bool) -> Panel:
        study = self.study.with_rating(str(endpoint.rating), order=endpoint.order)
        algorithm: Algorithm | None = self.algorithm
        keys = algorithm.keys if algorithm else ()
        if lost := {key[0] for key in self.study.cells if key not in keys} - set(study.conditions):
            raise DataError(
                f"The column {endpoint.rating!r} has nothing for {checks.listed(sorted(lost))}. It "
                "needs a row a reading, with a column that names the condition."
            )
        if algorithm and keys and keys[0] in study.cells and not scored:
            algorithm = algorithm_of(study, algorithm.name)
        return panel_of(study, algorithm)

    def default_endpoint(self) -> Endpoint:
        """The area, unless that would set yes/no readings against a score."""
        panel = self.main
        if not _mixes_yes_no(panel):
            return Endpoint(Area())
        if panel.standalone and (panel.yes_or_no != panel.is_algorithm).all():
            return Endpoint(MatchedSensitivity())
        names = checks.listed(np.array(panel.conditions)[panel.yes_or_no])
        raise DataError(
            f"The readings of {names} are yes or no, and the others are ratings. {_YES_NO_AREA} "
            "Compare sensitivity and specificity, with a threshold for each (--sensitivity-at, "
            "--specificity-at, --threshold-in); or ask for the area by name (--area)."
        )

    def notes(self) -> tuple[Note, ...]:
        """What the user should know of how the study was understood."""
        panel, texts = self.main, []
        if self.algorithm and self.study.readers == (SOLE_READER,):
            texts.append(f"The columns {checks.listed(panel.readers)} are taken as the readers.")
        groups = panel.design.modality_groups
        if len(groups) > 1 and max(map(len, groups)) == 1:
            texts.append(
                "No case was read in two modalities, so they are analysed as different cases. If "
                "they are the same, their ids must match."
            )
        joining = self.algorithm.notes if self.algorithm else ()
        return (*joining, *(Note(NoteKind.DESIGN, text) for text in texts))


def _mixes_yes_no(panel: Panel) -> bool:
    return bool(panel.yes_or_no.any() and not panel.yes_or_no.all())


def panel_direction_notes(panel: Panel) -> list[Note]:
    conditions = [cell.tallied for cell in panel.cells if cell.tallied.class_sizes.all()]
    below = direction_notes(conditions, [placements(each.counts)[0] for each in conditions])
    if len(below) < 2:
        return below
    return [Note(NoteKind.DIRECTION, f"{below[0].text} Likewise {len(below) - 1} more.")]


def _cautions(endpoint: Endpoint, readings: Readings, analysed: Panel) -> list[Note]:
    label, panel, texts = endpoint.named_index.label, readings.ratings, []
    if readings.decisions is None:
        notes = endpoint.index.cautions([cell.tallied for cell in panel.cells])
        return [*notes, Note(NoteKind.DESIGN, _YES_NO_AREA)] if _mixes_yes_no(panel) else notes
    tables = [cell.tallied for cell in readings.decisions.cells if cell.tallied.class_sizes.all()]
    if alike := [each.name for each in tables if each.counts.any(axis=0).sum() == 1]:
        texts.append(f"For {checks.listed(alike)}, the {label} calls every case alike.")
    if idle := sorted(set(panel.readers) - set(analysed.readers)):
        texts.append(f"Reader {checks.listed(idle)} read no case that the {label} depends on.")
    return [Note(NoteKind.DESIGN, text) for text in texts]
