"""Optimal costs as means over sets of readings: a panel's fitted curves, or empirical curves."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.costs.advice import Advice
from binormal_ml.costs.groups import Group, MeanContrast, MeanCosts, Readers
from binormal_ml.costs.new_cases import NewCases, cheapest_points
from binormal_ml.costs.optimal_points import Optima
from binormal_ml.costs.scenarios import Scenarios
from binormal_ml.costs.sweep import Sweep
from binormal_ml.curves.geometry import Curve
from binormal_ml.curves.indices import Index, OptimalCost
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.ratings import Ratings
from binormal_ml.fitting.fit import fit_one
from binormal_ml.fitting.models import EMPIRICAL, CurveModel, Model
from binormal_ml.inference import small_samples
from binormal_ml.inference.bands import Tube
from binormal_ml.inference.distributions import Interval, as_t, errors_of
from binormal_ml.readers import measurement
from binormal_ml.refitting.variants import Analysis
from binormal_ml.results import Columns, Note, stacked

#: Enough to trace a curve from corner to corner.
_ALL_SLOPES = np.geomspace(1e-4, 1e4, 400)


@dataclass(frozen=True, eq=False)
class AveragedSweep(Sweep):
    """Worked out at the fine slopes, which include those asked for, and read between them."""

    group: Group
    model: CurveModel
    small_sample: bool = True
    _contrasts: dict[tuple[int, int | None], MeanContrast] = field(default_factory=dict, init=False)

    @property
    def names(self) -> tuple[str, ...]:
        return self.group.names

    @property
    def design(self) -> str:
        return self.group.design

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.group.notes

    @property
    def is_fitted(self) -> bool:
        return isinstance(self.model, Model)

    @property
    @abstractmethod
    def mean_costs(self) -> MeanCosts: ...

    @abstractmethod
    def curve_optima(self, slopes: Floats) -> Floats:
        """The (2, slopes, columns) FPFs and TPFs of least cost on each column's curve."""

    def column_points(self, slopes: Floats) -> Floats:
        """The points whose costs are averaged."""
        return self.curve_optima(slopes)

    @abstractmethod
    def advice(self, ratings: Ratings, slopes: Floats) -> Advice: ...

    def mean_curves(self) -> list[Polyline]:
        """For each condition, the path of its mean optimal point as the slope falls."""
        fpf, tpf = self.group.means(self.curve_optima(np.union1d(_ALL_SLOPES, self.slopes)[::-1]))
        return [Polyline(np.r_[0, x, 1], np.r_[0, y, 1]) for x, y in zip(fpf.T, tpf.T, strict=True)]

    def points_at(self, slopes: Floats) -> tuple[Floats, Floats]:
        fpf, tpf = self.group.means(self.column_points(slopes))
        return fpf, tpf

    def _read(self, slopes: Floats, values: Floats) -> Floats:
        """From values with a first axis of fine slopes."""
        return np.apply_along_axis(
            lambda each: np.interp(slopes, self.fine_slopes, each), 0, values
        )

    def costs_at(self, slopes: Floats) -> Floats:
        return self._read(slopes, self.mean_costs.analysis.means)

    def difference_at(self, slopes: Floats, first: int, second: int | None) -> MeanContrast:
        if (first, second) not in self._contrasts:
            self._contrasts[first, second] = self.mean_costs.contrast(first, second)
        fine = self._contrasts[first, second]
        value, standard_error, inverse_df, error = (
            np.interp(slopes, self.fine_slopes, each)
            for each in (fine.value, fine.standard_error, 1 / fine.df, fine.error)
        )
        with np.errstate(divide="ignore"):
            return MeanContrast(value, standard_error, 1 / inverse_df, error)

    def limits_at(self, slopes: Floats, deviate: float) -> Interval:
        means = [self.difference_at(slopes, i, None) for i in range(len(self.names))]
        limits = np.stack([mean.limits(as_t(deviate, mean.df)) for mean in means], axis=-1)
        return Interval(*np.clip(limits, -1, self._ceiling(slopes)[:, np.newaxis]))

    def _ceiling(self, slopes: Floats) -> Floats:
        return np.asarray(OptimalCost(slopes, self.rule).ceiling)

    def span_at(self, slopes: Floats) -> Floats:
        return self._ceiling(slopes) + 1

    def tube(self, first: int, second: int) -> Tube:
        return Tube.along(self.mean_costs.loadings(first, second))

    def optima(self, scenarios: Scenarios, confidence_level: float) -> "ReaderPoints":
        return ReaderPoints(scenarios, self.rule, confidence_level, self)


@dataclass(frozen=True, eq=False)
class _Coordinates(Index):
    """The optimal FPFs at a column of slopes, and under them the TPFs."""

    slopes: Floats
    rule: str
    label = "optimal points"

    def value(self, curve: Curve) -> Floats:
        return np.concatenate(curve.optimum(self.slopes, self.rule))


@dataclass(frozen=True, eq=False)
class PanelSweep(AveragedSweep):
    """Each reader's curves are fitted, and the covariances over cases are the jackknife's."""

    group: Readers
    model: Model

    @cached_property
    def classical(self) -> Self:
        return replace(self, small_sample=False) if self.small_sample else self

    @cached_property
    def _measured(self) -> measurement.Measurement:
        costs = OptimalCost(self.fine_slopes[:, np.newaxis], self.rule)
        how = measurement.Resampling()
        return measurement.of_curves(self.group.panel, (costs,), self.model, "jackknife", how)

    @property
    def notes(self) -> tuple[Note, ...]:
        """A degenerate table makes every replicate so, which then needs no saying."""
        return (*self.group.notes, *self._measured.notes[:1])

    @cached_property
    def mean_costs(self) -> MeanCosts:
        group, measured = self.group, self._measured
        analysis = group.analysis(measured.values, measured.covariance)
        errors = errors_of(measured.covariance.same_reader).swapaxes(1, 2)
        biases = small_samples.bias_of_cost(group.panel.table(np.asarray(measured.bias)), errors)
        bias = np.nanmean(biases, axis=-1)
        return MeanCosts(group, self.fine_slopes, analysis, bias, self.small_sample)

    def curve_optima(self, slopes: Floats) -> Floats:
        indices = (_Coordinates(slopes[:, np.newaxis], self.rule),)
        analyses = [Analysis(column.ratings, indices, self.model) for column in self.group.columns]
        values = np.hstack([analysis.as_observed().values[0] for analysis in analyses])
        return values.reshape(2, len(slopes), -1)

    def advice(self, ratings: Ratings, slopes: Floats) -> Advice:
        fit = fit_one(ratings, self.model)
        if not fit.has_curve:
            return Advice.of_counts(ratings, slopes)
        return Advice.of_fit(fit.thresholds(), fit.curves[0], slopes)


@dataclass(frozen=True, eq=False)
class EmpiricalSweep(AveragedSweep):
    """The cost on new cases of the cutoff that is cheapest on these. It can exceed a corner's."""

    model: CurveModel = EMPIRICAL

    @property
    def classical(self) -> Self:
        return self

    @cached_property
    def _new_cases(self) -> NewCases:
        return NewCases.of(self.group, self.fine_slopes)

    @cached_property
    def mean_costs(self) -> MeanCosts:
        new = self._new_cases
        return new.mean_costs(new.costs_of(new.points), new.least_costs, new.variance_of_choice)

    def curve_optima(self, slopes: Floats) -> Floats:
        curves = [Polyline.from_counts(column.ratings.counts) for column in self.group.columns]
        return np.stack([cheapest_points(curve, slopes) for curve in curves], axis=-1)

    def column_points(self, slopes: Floats) -> Floats:
        return np.array([self._read(slopes, axis) for axis in self._new_cases.points])

    def _ceiling(self, slopes: Floats) -> Floats:
        return slopes

    def advice(self, ratings: Ratings, slopes: Floats) -> Advice:
        return Advice.of_counts(ratings, slopes)


@dataclass(frozen=True, eq=False, repr=False)
class ReaderPoints(Optima):
    """The optimum of each set of readings, and the cutoff that reaches it."""

    kind = "reader_points"
    sweep: AveragedSweep

    @property
    def names(self) -> tuple[str, ...]:
        return self.sweep.names

    @cached_property
    def coordinates(self) -> Floats:
        """The FPFs and the TPFs: (2, scenarios, sets of readings)."""
        return self.sweep.column_points(self.slopes)

    @cached_property
    def _advice(self) -> list[Advice]:
        return [self.sweep.advice(c.ratings, self.slopes) for c in self.sweep.group.columns]

    @property
    def advice_notes(self) -> list[Note]:
        if self.scenarios.has_range:
            return []
        return [note for advice in self._advice for note in advice.notes(advice.ratings.name)]

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self.sweep.notes, *self.advice_notes)

    def by_condition(self) -> dict[str, Columns]:
        parts: dict[str, list[Columns]] = {name: [] for name in self.sweep.names}
        for i, (condition, reader, _) in enumerate(self.sweep.group.columns):
            fpf, tpf = self.coordinates[..., i]
            columns = {"reader": reader} | self.scenarios.columns() | {"fpf": fpf, "tpf": tpf}
            columns |= self.scenarios.outcomes(fpf, tpf)
            columns |= self._cutoff_columns(self._advice[i], fpf, tpf)
            parts[self.sweep.names[condition]].append(columns)
        return {name: stacked(tables) for name, tables in parts.items()}
