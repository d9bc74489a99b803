"""Where each curve's optimal operating point lies, how surely, and which cutoff reaches it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Booleans, Floats, Values
from binormal_ml.comparison.samples import Samples, Selection
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.geometry import Curve
from binormal_ml.curves.indices import Fraction
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.inference.distributions import Interval, critical_value
from binormal_ml.results import Columns, Note, Result, stacked

DEFAULT_SLOPES = np.arange(1, 31) / 10
MAX_SLOPES = 10_000


def isocost_slope(
    prevalence: ArrayLike, cost_false_positive: ArrayLike, cost_false_negative: ArrayLike
) -> Values:
    """(1 − prevalence)/prevalence × cost of a false positive / cost of a false negative.

    >>> float(isocost_slope(0.2, cost_false_positive=1, cost_false_negative=8))
    0.5
    """
    share = checks.numbers(prevalence, "The prevalence")
    for value in share.ravel().tolist():
        checks.fraction(value, "The prevalence")
    false_positive = checks.positive_numbers(cost_false_positive, "The cost of a false positive")
    false_negative = checks.positive_numbers(cost_false_negative, "The cost of a false negative")
    if len({v.size for v in (share, false_positive, false_negative)} - {1}) > 1:
        raise DataError("Give the prevalence and the two costs singly, or in lists of one length.")
    return ((1 - share) / share * false_positive / false_negative)[()]


@dataclass(frozen=True, eq=False)
class _Optimum(Fraction):
    """The optimal point's FPF and TPF, along a first axis, at a column of slopes."""

    slopes: Floats
    rule: str
    label = "optimal point"

    def value(self, curve: Curve) -> Floats:
        return np.array(curve.optimum(self.slopes, self.rule))


@dataclass(frozen=True, eq=False, repr=False)
class OptimalPoints(Result):
    """Arrays with a row a slope and a column a condition."""

    kind = "optimal_points"
    curves: CurveSet
    slopes: Floats
    rule: str
    confidence_level: float

    @property
    def names(self) -> tuple[str, ...]:
        return self.curves.names

    @property
    def _column(self) -> Floats:
        return self.slopes[:, np.newaxis]

    @cached_property
    def _points(self) -> tuple[Floats, Floats]:
        return self.curves.curves.optimum(self._column, self.rule)

    @property
    def fpf(self) -> Floats:
        return self._points[0]

    @property
    def tpf(self) -> Floats:
        return self._points[1]

    @property
    def at_corner(self) -> Booleans:
        return (self.fpf == self.tpf) & (self.fpf * (1 - self.fpf) == 0)

    @property
    def in_hook(self) -> Booleans:
        """Where a binormal curve's hook decides the optimum: no point on it beats a corner."""
        cost, corner = self._column * self.fpf - self.tpf, np.minimum(self._column - 1, 0)
        return (cost >= corner) & isinstance(self.curves.curves, BinormalCurve)

    @property
    def fpf_interval(self) -> Interval:
        return self._intervals[0]

    @property
    def tpf_interval(self) -> Interval:
        return self._intervals[1]

    @cached_property
    def _intervals(self) -> tuple[Interval, Interval]:
        """The optimum's range over the curves that the data allow, even if it jumps to a corner."""
        optimum, deviate = _Optimum(self._column, self.rule), critical_value(self.confidence_level)
        limits = [region.ranges(optimum)[0].limits(deviate) for region in self.curves.regions]
        fpf, tpf = np.clip(np.transpose(limits, (2, 1, 3, 0)), 0, 1)
        return Interval(*fpf), Interval(*tpf)

    def cutoffs(self, condition: int) -> Columns | None:
        """At each slope, the user's own cutoff with the least fitted cost.

        None where there are no data behind the curve, or no curve.
        """
        region = self.curves.regions[condition]
        if (thresholds := region.decision_thresholds) is None:
            return None
        ratings = thresholds.ratings
        inner_fpf, inner_tpf = region.curve.point(thresholds.cutoffs)
        fpf, tpf = np.r_[1, inner_fpf, 0], np.r_[1, inner_tpf, 0]
        best = np.array([np.argmin(slope * fpf - tpf) for slope in self.slopes])
        categories = np.r_[0, thresholds.categories, ratings.counts.shape[1]][best]
        observed, optimum = Polyline.from_counts(ratings.counts), self.fpf[:, condition]
        return {
            "positive_if": [ratings.scale.rule(k) if k else "all positive" for k in categories],
            "sensitivity": observed.tpf[-1 - categories],
            "specificity": 1 - observed.fpf[-1 - categories],
            "fitted_sensitivity": tpf[best],
            "fitted_specificity": 1 - fpf[best],
            "beyond_data": (optimum > inner_fpf[0]) | (optimum < inner_fpf[-1]),
        }

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(self.curves.faults())

    def by_condition(self) -> dict[str, Columns]:
        tables = {}
        for i, name in enumerate(self.names):
            columns: Columns = {"slope": self.slopes}
            for axis, values, limits in zip(
                ("fpf", "tpf"), self._points, self._intervals, strict=True
            ):
                columns[axis] = values[:, i]
                columns |= {f"{axis}_low": limits.low[:, i], f"{axis}_high": limits.high[:, i]}
            tables[name] = columns | (self.cutoffs(i) or {}) | {"in_hook": self.in_hook[:, i]}
        return tables

    def columns(self) -> Columns:
        return stacked({"condition": name, **table} for name, table in self.by_condition().items())

    def facts(self) -> dict[str, Any]:
        settings = {"rule": self.rule, "confidence_level": self.confidence_level}
        return settings | {"points": self.by_condition()}


def optimal_points(
    *results: CurveSet,
    slopes: ArrayLike | None = None,
    rule: str = "minimum",
    conditions: Selection = None,
    confidence_level: float = 0.95,
) -> OptimalPoints:
    """The optimal points of one or more fitted curves, by default at slopes 0.1 to 3.0."""
    return points_of(Samples.of(results, conditions), slopes, rule, confidence_level)


def points_of(
    samples: Samples, slopes: ArrayLike | None, rule: str, confidence_level: float
) -> OptimalPoints:
    curves = samples.curves("Finding optimal points")
    checks.one_of(rule, ("minimum", "tangent"), "rule")
    checks.fraction(confidence_level, "confidence_level")
    chosen = np.atleast_1d(
        checks.positive_numbers(DEFAULT_SLOPES if slopes is None else slopes, "The slope")
    )
    if chosen.ndim != 1 or not 0 < len(chosen) <= MAX_SLOPES:
        raise DataError(f"slopes has shape {chosen.shape}; give a list of 1 to {MAX_SLOPES:,}.")
    return OptimalPoints(curves, chosen, rule, confidence_level)
