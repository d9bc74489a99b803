"""Empirical curves: the observed points joined by straight lines."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats
from binormal_ml.curves import indices
from binormal_ml.curves.indices import Area, Index, OptimalCost, RatingIndex
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data import checks
from binormal_ml.data.inputs import Data, Scores, as_ratings
from binormal_ml.data.paired import Identity, PairedRatings, position
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError, DirectionWarning
from binormal_ml.fitting.models import EMPIRICAL
from binormal_ml.fitting.results import direction_notes
from binormal_ml.inference import corrections
from binormal_ml.inference.distributions import NEGLIGIBLE, Interval, Test, pvalue_of, z_statistic
from binormal_ml.inference.errors import Errors
from binormal_ml.inference.estimate import Estimate, deviate_reaching, plainly
from binormal_ml.inference.intervals import OverCases
from binormal_ml.nonparametric.cutpoints import Cutpoints
from binormal_ml.nonparametric.variances import DeLong, HanleyMcNeil, Proportions
from binormal_ml.resampling.bootstrap import DEFAULT_RESAMPLES, BootstrapErrors, bootstrap_indices
from binormal_ml.resampling.estimates import over_cases
from binormal_ml.resampling.optimism import CHOSEN, ON_NEW_CASES, cost_on_new_cases
from binormal_ml.resampling.variants import Analysis, Progress, counting, stage
from binormal_ml.results import Columns, Method, Note, NoteKind, Plot, Result, joined

EMPIRICAL_CURVES = Method("Empirical ROC curves joined the observed points by straight lines.")
_AREA_METHODS = {
    "delong": (DeLong, "DeLong", "DeLong's method [@delong]"),
    "hanley-mcneil": (
        HanleyMcNeil,
        "Hanley-McNeil",
        "Hanley and McNeil's [@hanley1982] [@hanley1983]",
    ),
}


@dataclass(frozen=True, eq=False, repr=False)
class Empirical(Result):
    """One or more empirical curves. It answers `estimate` as a fit does."""

    kind = "empirical"
    curve_model = EMPIRICAL
    model = EMPIRICAL.name
    ratings: Ratings | PairedRatings
    variance: str = "delong"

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
        return self.estimate_of(indices.checked(index))

    def estimate_of(self, index: Index, progress: Progress = None) -> Estimate:
        """The same, unchecked, so that the index may be a column of them."""
        if isinstance(index, Area):
            return self._area
        conditions = self.ratings.conditions
        if isinstance(index, RatingIndex):
            index.require_on_scale(conditions)
            counts = DeLong(index, self.ratings)
            estimate = self._estimate(
                index, counts.values, counts, "binomial", "the binomial formula"
            )
            assert isinstance(estimate.intervals, OverCases)
            return replace(estimate, intervals=Proportions(estimate.intervals.units))
        shape = (*np.shape(index.ceiling)[:-1], len(conditions))
        values = np.stack([np.ravel(index.value(curve)) for curve in self.curves], -1).reshape(
            shape
        )
        analysis = Analysis(self.ratings, (index,), EMPIRICAL)
        drawn = progress and bootstrap_indices(analysis, progress=stage(progress, 0, 2))
        errors = BootstrapErrors(analysis, drawn)
        how = f"{DEFAULT_RESAMPLES:,} bootstrap resamples"
        estimate = self._estimate(index, values, errors, how, how)
        if not isinstance(index, OptimalCost):
            return estimate
        in_turn = counting(conditions, stage(progress, 1, 2))
        fair = np.stack([cost_on_new_cases(each, index.slope) for each in in_turn], axis=-1)
        return replace(
            estimate,
            optimism=values - fair.reshape(shape),
            records=(*estimate.records, *CHOSEN),
            notes=(*estimate.notes, ON_NEW_CASES),
        )

    @cached_property
    def _area(self) -> Estimate:
        method, name, source = _AREA_METHODS[self.variance]
        errors = method(Area(), self.ratings)
        if self.ratings.clustered:
            source = "Obuchowski's extension of DeLong's method to clusters [@obuchowski_clusters]"
        source += ", with Satterthwaite's degrees of freedom for each AUC's own CI"
        return self._estimate(Area(), errors.values, errors, name, source)

    def _estimate(
        self, index: Index, values: Floats, errors: Errors, how: str, source: str
    ) -> Estimate:
        conditions, (units, least) = self.ratings.conditions, over_cases(index, self.ratings)
        if isinstance(errors, DeLong) and self.ratings.clustered:
            sizes = np.array([each.class_sizes[list(index.classes)].min() for each in conditions])
            alone = errors.own.variance * sizes / units
            units = corrections.effective_units(units, sizes / units, alone, errors.own.variance)
        notes = index.cautions(conditions)
        for ratings, value in zip(conditions, np.ravel(values), strict=False):
            if ratings.units.min() < 2:
                unit = "cluster" if ratings.clustered else "case"
                text = f"{ratings.name!r} has a class of one {unit}, so it has no standard error."
                notes.append(Note(NoteKind.SMALL_SAMPLE, text))
            elif isinstance(index, Area) and min(value, 1 - value) < NEGLIGIBLE:
                text = (
                    f"{ratings.name!r} separates the classes perfectly. Its standard error of 0 is "
                    "uninformative, so its CI is an exact bound."
                )
                notes.append(Note(NoteKind.SMALL_SAMPLE, text))
        return Estimate(
            index=index,
            names=self.names,
            values=values,
            errors=errors,
            intervals=OverCases(units),
            least_variance=least,
            method=f"empirical, {how}",
            records=(
                EMPIRICAL_CURVES,
                Method(f"Variances of {index.noun} came from {source}.", about=index.noun),
            ),
            notes=tuple(notes),
            identity=self.identity,
            sources=(self,),
        )

    @property
    def auc(self) -> float | Floats:
        """The trapezoidal area: a number for one curve, and otherwise an array."""
        return self._area.value

    @property
    def methods(self) -> tuple[Method, ...]:
        return self._area.methods

    def direction_notes(self) -> list[Note]:
        return direction_notes(self.ratings.conditions, self._area.values.tolist())

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self._area.notes, *self.direction_notes())

    def test_against_chance(self, alternative: str = "greater") -> Test:
        """That each area is 0.5; one-sided unless you say otherwise. It agrees with the interval.

        The `statistic` is a normal deviate. With Hanley and McNeil's variance it is their own,
        (area − 0.5)/SE.
        """
        area = self._area

        def reaching_chance(i: int) -> float:
            def limits(deviate: float) -> Interval:
                return Interval(*(end[i] for end in area.intervals.limits(area, deviate)))

            return deviate_reaching(limits, area.values[i], 0.5)

        if isinstance(area.errors, HanleyMcNeil):
            statistic = z_statistic(area.value - 0.5, np.asarray(area.standard_error))
        else:
            statistic = np.reshape(
                [*map(reaching_chance, range(len(self.names)))], np.shape(area.value)
            )
        return Test(plainly(statistic), np.inf, plainly(pvalue_of(statistic, alternative)))

    @cached_property
    def _chance_columns(self) -> Columns:
        test = self.test_against_chance()
        return {"statistic": test.statistic, "pvalue": test.pvalue}

    def columns(self) -> Columns:
        """Each area, with its one-sided test against chance."""
        return self._area.columns() | self._chance_columns

    def facts(self) -> dict[str, Any]:
        return self.columns() | {
            "model": self.model,
            "names": self.names,
            "area": self._area,
            "test_against_chance": self._chance_columns,
            "conditions": [
                condition.facts() | {"fpf": curve.fpf, "tpf": curve.tpf}
                for condition, curve in zip(self.ratings.conditions, self.curves, strict=True)
            ],
        }

    def headline(self) -> list[str]:
        return self._area.headline()

    def manuscript_columns(self) -> dict[str, list[str]]:
        return self._area.manuscript_columns()

    def footnote(self) -> list[str]:
        return self._area.footnote()

    def titles(self) -> dict[str, str]:
        title = f"AUC ({self._area.method}), with the one-sided test against 0.5"
        return self._area.titles() | {"empirical": title}

    def plots(self) -> list[Plot]:
        return [Plot("roc", self)]


def empirical(
    ratings: Data | ArrayLike,
    score: Scores | None = None,
    *,
    variance: str = "delong",
    positive: Any = None,
    higher_is_positive: bool | Sequence[bool] | Mapping[str, bool] | None = None,
    order: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
    continuous: bool | Mapping[str, bool] | None = None,
    case_ids: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    name: str | None = None,
) -> Empirical:
    """Empirical ROC curves, with trapezoidal areas.

    Parameters
    ----------
    ratings, score
        As in `fit`: ratings, a study or a frame with one reader, or each case's truth and score.
    positive, higher_is_positive, order, continuous, case_ids, cluster, name
        With `score`: as in `Ratings.from_scores`.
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
    data = as_ratings(
        ratings, score, positive=positive, higher_is_positive=higher_is_positive, order=order,
        continuous=continuous, case_ids=case_ids, cluster=cluster, name=name,
    )  # fmt: skip
    if variance == "hanley-mcneil" and (data.clustered or any(getattr(data, "n_unpaired", ()))):
        raise DataError(
            "Hanley and McNeil's method does not cover clustered or partly paired cases. "
            'Use variance="delong".'
        )
    result = Empirical(data, variance)
    if notes := result.direction_notes():
        warnings.warn(joined(notes), DirectionWarning, stacklevel=2)
    return result
