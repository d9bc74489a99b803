"""Where each curve's optimal operating point lies, how surely, and which cutoff reaches it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Booleans, Floats
from binormal_ml.comparison import sources
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.estimate import Interval, critical_value
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.fitting import profile
from binormal_ml.fitting.curveset import CurveSet, Thresholds
from binormal_ml.presentation import Block, Result, Table, percent, plain

DEFAULT_SLOPES = np.arange(1, 31) / 10
MAX_SLOPES = 10_000


def isocost_slope(
    prevalence: ArrayLike, cost_false_positive: ArrayLike, cost_false_negative: ArrayLike
) -> Any:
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


@dataclass(frozen=True, eq=False, repr=False)
class OptimalPoints(Result):
    """Arrays with a row a slope and a column a condition."""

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
    def _intervals(self) -> list[Interval]:
        """The optimum's range over the curves that the data allow.

        Where it is linear in the parameters this is the usual interval. Unlike that one, it
        follows the optimum when it turns, or jumps to a corner.
        """
        reach = critical_value(self.confidence_level, self.curves.df)
        ranges = []
        for i in range(len(self.names)):
            points = np.array(self._plausible(i, reach).optimum(self._column, self.rule))
            ranges.append([points.min(axis=2), points.max(axis=2)])
        return [Interval(*ends) for ends in np.transpose(ranges, (2, 1, 3, 0))]

    def _plausible(self, i: int, reach: float) -> ModelCurve:
        curve, own = self.curves.curves[i], self.curves.thresholds(i)
        if isinstance(curve, BinormalCurve):
            rows = slice(2 * i, 2 * i + 2)
            return curve.neighbours(self.curves.curve_covariance[rows, rows], reach)
        assert own is not None  # only binormal curves can be typed in
        clustered = "clustered" in self.curves.covariance_method
        variance = self.curves.estimate().covariance[i, i] if clustered else None
        return profile.plausible_curves(own.ratings.counts, curve, reach, variance)

    def cutoffs(self, condition: int) -> dict[str, Any] | None:
        """At each slope, the user's own cutoff with the least fitted cost; None without data."""
        if (own := self.curves.thresholds(condition)) is None:
            return None
        return self._cutoffs(own, condition)

    def _cutoffs(self, own: Thresholds, condition: int) -> dict[str, Any]:
        inner_fpf, inner_tpf = self.curves.curves[condition].point(own.cutoffs)
        fpf, tpf = np.r_[1, inner_fpf, 0], np.r_[1, inner_tpf, 0]
        best = np.array([np.argmin(slope * fpf - tpf) for slope in self.slopes])
        categories = np.r_[0, own.categories, own.ratings.counts.shape[1]][best]
        observed, optimum = Polyline.from_counts(own.ratings.counts), self.fpf[:, condition]
        return {
            "positive if": [own.ratings.scale.rule(k) if k else "all positive" for k in categories],
            "sensitivity": observed.tpf[-1 - categories],
            "specificity": 1 - observed.fpf[-1 - categories],
            "fitted sensitivity": tpf[best],
            "fitted specificity": 1 - fpf[best],
            "beyond data": (optimum > inner_fpf[0]) | (optimum < inner_fpf[-1]),
        }

    def table(self, condition: int, full: bool = True) -> Table:
        columns: dict[str, Any] = {"slope": self.slopes}
        for name, values, interval in zip(
            ("FPF", "TPF"), self._points, self._intervals, strict=True
        ):
            columns[name] = values[:, condition]
            columns |= {f"{name} {k}": v[:, condition] for k, v in interval._asdict().items()}
        columns |= {
            name: values
            for name, values in (self.cutoffs(condition) or {}).items()
            if full or not name.startswith("fitted")
        }
        columns["in hook"] = self.in_hook[:, condition]
        level = percent(self.confidence_level)
        title = f"Optimal points of {self.names[condition]!r}, with {level} limits"
        if "positive if" in columns:
            title += ", and the cutoff to use"
        return Table(title, columns, dict.fromkeys(columns, 3))

    def blocks(self, full: bool = False) -> list[Block]:
        return [self.table(i, full) for i in range(len(self.names))]

    def to_dict(self) -> dict[str, Any]:
        tables = {name: self.table(i).columns for i, name in enumerate(self.names)}
        return plain(
            {"rule": self.rule, "confidence_level": self.confidence_level, "points": tables}
        )


def optimal_points(
    *results: Any,
    slopes: ArrayLike | None = None,
    rule: str = "minimum",
    conditions: sources.Selection = None,
    confidence_level: float = 0.95,
) -> OptimalPoints:
    """The optimal points of one or more fitted curves, by default at slopes 0.1 to 3.0."""
    sources.design_of(results)
    curves = sources.gather_curves(results, conditions, "Finding optimal points")
    checks.one_of(rule, ("minimum", "tangent"), "rule")
    checks.fraction(confidence_level, "confidence_level")
    chosen = np.atleast_1d(
        checks.positive_numbers(DEFAULT_SLOPES if slopes is None else slopes, "The slope")
    )
    if chosen.ndim != 1 or not 0 < len(chosen) <= MAX_SLOPES:
        raise DataError(f"slopes has shape {chosen.shape}; give a list of 1 to {MAX_SLOPES:,}.")
    return OptimalPoints(curves, chosen, rule, confidence_level)
