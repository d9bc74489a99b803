"""Empirical curves: the observed points joined by straight lines."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves import indices
from binormal_ml.curves.indices import Area, Index, RatingIndex
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data import checks
from binormal_ml.data.identity import Identity
from binormal_ml.data.inputs import Data, Scores, as_ratings
from binormal_ml.data.paired import PairedRatings, position
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError, DirectionWarning
from binormal_ml.fitting.fitted import direction_notes
from binormal_ml.fitting.models import EMPIRICAL
from binormal_ml.inference import small_samples
from binormal_ml.inference.differences import z_statistic
from binormal_ml.inference.distributions import pvalue_of
from binormal_ml.inference.estimate import Estimate
from binormal_ml.inference.intervals import Uncertainty
from binormal_ml.nonparametric.cutpoints import Cutpoints
from binormal_ml.nonparametric.delong import DeLong, HanleyMcNeil
from binormal_ml.refitting.replicates import USUAL_DRAWS, Draws
from binormal_ml.refitting.uncertainty import EmpiricalBootstrap
from binormal_ml.refitting.variants import Analysis
from binormal_ml.results import Columns, Note, NoteKind, Result, joined

_AREA_METHODS = {"delong": (DeLong, "DeLong"), "hanley-mcneil": (HanleyMcNeil, "Hanley-McNeil")}


class ChanceTest(NamedTuple):
    """A normal deviate and its p-value: numbers for one condition, and arrays for several."""

    statistic: Values
    pvalue: Values


@dataclass(frozen=True, eq=False, repr=False)
class Empirical(Result):
    """One or more empirical curves. It answers `estimate` as a fit does."""

    kind = "empirical"
    curve_model = EMPIRICAL
    model = EMPIRICAL.name
    ratings: Ratings | PairedRatings
    variance: str = "delong"
    _draws: Draws = USUAL_DRAWS

    @property
    def names(self) -> tuple[str, ...]:
        return self.ratings.names

    @property
    def identity(self) -> Identity:
        return Identity(self.ratings)

    @cached_property
    def curves(self) -> tuple[Polyline, ...]:
        return tuple(Polyline.from_counts(c.counts, c.scale) for c in self.ratings.conditions)

    def _position(self, condition: str | int | None) -> int:
        if condition is None and len(self.names) > 1:
            raise DataError(f"Name the condition: one of {checks.listed(self.names)}.")
        return position(self.names, 0 if condition is None else condition)

    def operating_points(self, condition: str | int | None = None) -> tuple[Floats, Floats]:
        """The FPFs and TPFs, from (0, 0) to (1, 1)."""
        curve = self.curves[self._position(condition)]
        return curve.fpf, curve.tpf

    def cutpoints(
        self,
        condition: str | int | None = None,
        *,
        prevalence: float | None = None,
        confidence_level: float = 0.95,
    ) -> Cutpoints:
        """A row for each rating that occurs; see its `best`, `at` and `two_by_two`."""
        ratings = self.ratings.conditions[self._position(condition)]
        used = np.flatnonzero(ratings.negative + ratings.positive)
        return Cutpoints(ratings, used, prevalence, confidence_level)

    def estimate(self, index: Index | None = None) -> Estimate:
        """An index, by default the area.

        One with no analytic variance gets it from 2,000 bootstrap resamples, with seed 0, when it
        is first wanted. `bml.bootstrap` lets you choose both.
        """
        index = indices.checked(index)
        if index == Area():
            return self._area
        if isinstance(index, RatingIndex):
            return self._estimate(DeLong(index, self.ratings), "binomial")
        values = np.array([index.value(curve) for curve in self.curves])
        units = small_samples.units_behind(index, self.ratings.conditions)
        analysis = Analysis(self.ratings, (index,), EMPIRICAL)
        resampled = EmpiricalBootstrap(analysis, values, units, self._draws)
        return self._estimate(resampled, f"{self._draws.n_resamples:,} bootstrap resamples")

    @cached_property
    def _area(self) -> Estimate:
        method, name = _AREA_METHODS[self.variance]
        return self._estimate(method(Area(), self.ratings), name)

    def _estimate(self, uncertainty: Uncertainty, how: str) -> Estimate:
        conditions, index = self.ratings.conditions, uncertainty.index
        notes = index.cautions(conditions)
        for ratings, value in zip(conditions, uncertainty.values, strict=True):
            if small_samples.fewest_units([ratings]) < 2:
                unit = "cluster" if ratings.clustered else "case"
                text = f"{ratings.name!r} has a class of one {unit}, so it has no standard error."
                notes.append(Note(NoteKind.SMALL_SAMPLE, text))
            elif isinstance(index, Area) and min(value, 1 - value) < 1e-15:
                text = (
                    f"{ratings.name!r} separates the classes perfectly. Its standard error of 0 is "
                    "uninformative, so its interval is an exact bound."
                )
                notes.append(Note(NoteKind.SMALL_SAMPLE, text))
        return Estimate(
            names=self.names,
            uncertainty=uncertainty,
            method=f"empirical, {how}",
            notes=tuple(notes),
            identity=self.identity,
        )

    def direction_notes(self) -> list[Note]:
        return direction_notes(self.ratings.conditions, self._area.values.tolist())

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self._area.notes, *self.direction_notes())

    def test_against_chance(self, alternative: str = "greater") -> ChanceTest:
        """That each area is 0.5; one-sided unless you say otherwise. It agrees with the interval.

        With Hanley and McNeil's variance it is their own test, (area − 0.5)/SE.
        """
        area = self._area
        assert isinstance(area.uncertainty, DeLong)
        if isinstance(area.uncertainty, HanleyMcNeil):
            statistic = z_statistic(area.value - 0.5, np.asarray(area.standard_error))
        else:
            statistic = area.uncertainty.statistic(0.5).reshape(np.shape(area.value))[()]
        return ChanceTest(statistic, pvalue_of(statistic, alternative))

    def columns(self) -> Columns:
        """Each area, with its one-sided test against chance."""
        return self._area.columns() | self.test_against_chance()._asdict()

    def facts(self) -> dict[str, Any]:
        return self.columns() | {
            "model": self.model,
            "names": self.names,
            "area": self._area,
            "test_against_chance": self.test_against_chance()._asdict(),
            "conditions": [
                condition.facts() | {"fpf": curve.fpf, "tpf": curve.tpf}
                for condition, curve in zip(self.ratings.conditions, self.curves, strict=True)
            ],
        }


def empirical(
    ratings: Data | ArrayLike,
    score: Scores | None = None,
    *,
    variance: str = "delong",
    **options: Any,
) -> Empirical:
    """Empirical ROC curves, with trapezoidal areas.

    Parameters
    ----------
    ratings, score, options
        As in `fit`: ratings, a study with one reader, or each case's truth and score.
    variance : "delong" or "hanley-mcneil"
        That of the area. The second is their 1982 standard error and, between paired conditions,
        their 1983 correlation.

    References
    ----------
    DeLong, DeLong and Clarke-Pearson, Biometrics 1988;44:837. Hanley and McNeil, Radiology
    1982;143:29 and 1983;148:839.

    Examples
    --------
    >>> round(empirical([0, 0, 0, 1, 1, 1], [1, 2, 3, 3, 4, 5]).estimate().value, 4)
    0.9444
    """
    checks.one_of(variance, list(_AREA_METHODS), "variance")
    data = as_ratings(ratings, score, **options)
    if variance == "hanley-mcneil" and (data.clustered or any(getattr(data, "n_unpaired", ()))):
        raise DataError(
            "Hanley and McNeil's method does not cover clustered or partly paired cases. "
            'Use variance="delong".'
        )
    result = Empirical(data, variance)
    if notes := result.direction_notes():
        warnings.warn(joined(notes), DirectionWarning, stacklevel=2)
    return result
