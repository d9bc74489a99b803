"""From what the user gives, a study or curves, to its costs along the slopes."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from binormal_ml.arrays import Floats
from binormal_ml.comparison.samples import Sample, Samples, Selection
from binormal_ml.costs.averaged import EmpiricalSweep, PanelSweep
from binormal_ml.costs.groups import Group, OneReader, Readers
from binormal_ml.costs.sweep import CurveSweep, Sweep
from binormal_ml.data import checks
from binormal_ml.data.paired import PairedRatings, position
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError, DegenerateWarning, DirectionWarning
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.fitting.fit import fit
from binormal_ml.fitting.models import BINORMAL, EMPIRICAL, CurveModel, Model, curve_model
from binormal_ml.inference import small_samples
from binormal_ml.nonparametric.curves import Empirical, empirical
from binormal_ml.readers.checks import require_a_test
from binormal_ml.readers.request import Panels, panel_direction_notes
from binormal_ml.results import NoteKind, joined

Source = Study | Ratings | PairedRatings | CurveSet | Empirical


@dataclass(frozen=True)
class Sources:
    """The arguments of `compare_oop` that say what is compared."""

    results: Sequence[Source]
    conditions: Selection = None
    model: str | None = None
    standalone: str | Study | None = None
    readers: str = "random"
    independent: bool = False

    def __post_init__(self) -> None:
        checks.one_of(self.readers, ("random", "fixed"), "readers")
        if self.standalone is not None and self._study is None:
            raise DataError("standalone= is for one study, from bml.read.")
        for part in self.results:
            if isinstance(part, CurveSet | Empirical) and self.model not in (None, part.model):
                raise DataError(f"These curves are {part.model}. model= is for a study or ratings.")

    @cached_property
    def _model(self) -> CurveModel:
        return curve_model(self.model or BINORMAL.name)

    @cached_property
    def _study(self) -> Study | None:
        """With only the conditions that were asked for, in that order."""
        if len(self.results) != 1 or not isinstance(study := self.results[0], Study):
            return None
        if self.conditions is None:
            return study
        return study.select(
            None, [study.conditions[position(study.conditions, c)] for c in self.conditions]
        )

    @cached_property
    def _panel(self) -> Readers | None:
        study = self._study
        if study is None or (len(study.readers) == 1 and self.standalone is None):
            return None
        panels = Panels(study, self.standalone, self.independent)
        require_a_test(panels.main, (0, 1), self.readers)
        if below := panel_direction_notes(panels.main):
            warnings.warn(joined(below), DirectionWarning, stacklevel=5)
        return Readers(panels.main, self.readers, (*panels.notes(), *below))

    def _samples(self, model: CurveModel) -> Samples:
        def curves_of(part: Source) -> Sample:
            if not isinstance(part, Study | Ratings | PairedRatings):
                return part
            return fit(part, model=model.name) if isinstance(model, Model) else empirical(part)

        if (study := self._study) is None:
            return Samples.of([curves_of(part) for part in self.results], self.conditions)
        if self.independent and "conditions" in study.unmatched:
            return Samples.of([curves_of(study.ratings(None, name)) for name in study.conditions])
        return Samples.of([curves_of(study)])

    def sweep(self, slopes: Floats, rule: str) -> Sweep:
        checks.one_of(rule, ("minimum", "tangent"), "rule")
        group: Group
        if self._panel is None:
            samples = self._samples(self._model)
            if not all(isinstance(part, Empirical) for part in samples.parts):
                curves = samples.curves("Comparing with a fitted curve's optimum")
                return CurveSweep(slopes, rule, curves, samples.design)
            group = _one_reader(samples)
        elif isinstance(self._model, Model):
            sweep = PanelSweep(slopes, rule, self._panel, self._model)
            if degenerate := [note for note in sweep.notes if note.kind == NoteKind.DEGENERATE]:
                warnings.warn(joined(degenerate), DegenerateWarning, stacklevel=3)
            return sweep
        else:
            group = self._panel
        if rule != "minimum":
            raise DataError("An empirical curve has no tangent. Leave out the rule (--rule).")
        return EmpiricalSweep(slopes, rule, group)

    def group(self) -> Group:
        """The readings themselves."""
        return self._panel or _one_reader(self._samples(EMPIRICAL))


def _one_reader(samples: Samples) -> OneReader:
    parts = [part for part in samples.parts if isinstance(part, Empirical)]
    if len(parts) < len(samples.parts):
        raise DataError("This needs the readings: give a study, ratings or bml.empirical's curves.")
    ratings = [part.ratings for part in parts]
    notes = tuple(note for part in parts for note in part.direction_notes())
    group = OneReader(ratings, samples.places, samples.names, samples.design, notes)
    for column in group.columns:
        if small_samples.fewest_units([column.ratings]) < 2:
            raise DataError(
                f"{column.ratings.name!r} has a class of one case or cluster, which cannot be "
                "resampled. Leave that condition out (--condition)."
            )
    return group
