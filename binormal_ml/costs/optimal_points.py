"""Where each curve's optimal operating point lies, how surely, and which cutoff reaches it."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Booleans, Floats
from binormal_ml.costs.advice import Advice
from binormal_ml.costs.scenarios import Scenarios
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.geometry import Curve
from binormal_ml.curves.indices import Fraction
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.inference.distributions import Interval, critical_value
from binormal_ml.results import Columns, Note, Result, stacked


@dataclass(frozen=True, eq=False)
class Optimum(Fraction):
    """The optimal point's FPF and TPF, along a first axis, at a column of slopes."""

    slopes: Floats
    rule: str
    label = "optimal point"

    def value(self, curve: Curve) -> Floats:
        return np.array(curve.optimum(self.slopes, self.rule))


@dataclass(frozen=True, eq=False, repr=False)
class Optima(Result):
    """Optimal points, with the cutoffs to use."""

    scenarios: Scenarios
    rule: str
    confidence_level: float

    @property
    def slopes(self) -> Floats:
        return self.scenarios.slopes

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]: ...

    @abstractmethod
    def by_condition(self) -> dict[str, Columns]: ...

    @property
    @abstractmethod
    def advice_notes(self) -> list[Note]:
        """On cutoffs that are not advised."""

    def _point_columns(self, fpf: Floats, tpf: Floats) -> Columns:
        return self.scenarios.outcomes(fpf, tpf) if self.scenarios.stakes else {}

    def _cutoff_columns(self, advice: Advice, fpf: Floats, tpf: Floats) -> Columns:
        columns, measure = advice.columns(), self.scenarios.measure
        if self.scenarios.stakes:
            columns[f"{measure}_at_cutoff"] = self.scenarios.outcomes(*advice.observed_point)[
                measure
            ]
        return columns | {"beyond_data": advice.beyond_data(fpf, tpf)}

    def columns(self) -> Columns:
        return stacked({"condition": name, **table} for name, table in self.by_condition().items())

    def facts(self) -> dict[str, Any]:
        settings = {"rule": self.rule, "confidence_level": self.confidence_level}
        return self.scenarios.facts() | settings | {"points": self.by_condition()}


@dataclass(frozen=True, eq=False, repr=False)
class OptimalPoints(Optima):
    """Of fitted or given curves. Arrays have a row a scenario and a column a condition."""

    kind = "optimal_points"
    curves: CurveSet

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
        """Of each optimum."""
        return self._points[0]

    @property
    def tpf(self) -> Floats:
        """Of each optimum."""
        return self._points[1]

    @property
    def at_corner(self) -> Booleans:
        """Where calling everyone alike costs least."""
        return (self.fpf == self.tpf) & (self.fpf * (1 - self.fpf) == 0)

    @property
    def in_hook(self) -> Booleans:
        """Where a binormal curve's hook decides the optimum: no point on it beats a corner."""
        cost, corner = self._column * self.fpf - self.tpf, np.minimum(self._column - 1, 0)
        return (cost >= corner) & isinstance(self.curves.curves, BinormalCurve)

    @property
    def fpf_interval(self) -> Interval:
        """The optimum's range of FPF, over the curves that the likelihood allows."""
        return self._intervals[0]

    @property
    def tpf_interval(self) -> Interval:
        """The same for its TPF."""
        return self._intervals[1]

    @cached_property
    def _intervals(self) -> tuple[Interval, Interval]:
        """The optimum's range over the curves that the data allow, even if it jumps to a corner.

        A joint fit's region is only its table's, moved and resized as for a smooth index. The place
        of an optimum is far from smooth, so the table's own region is taken in too.
        """
        optimum, deviate = Optimum(self._column, self.rule), critical_value(self.confidence_level)
        limits = []
        for region in self.curves.regions:
            parts = (region, region.alone) if region.joint else (region,)
            low, high = zip(*(p.ranges(optimum)[0].limits(deviate) for p in parts), strict=True)
            limits.append((np.min(low, axis=0), np.max(high, axis=0)))
        fpf, tpf = np.clip(np.transpose(limits, (2, 1, 3, 0)), 0, 1)
        return Interval(*fpf), Interval(*tpf)

    @cached_property
    def _advice(self) -> dict[int, Advice]:
        return {
            i: Advice.of_fit(thresholds, region.curve, self.slopes)
            for i, region in enumerate(self.curves.regions)
            if (thresholds := region.decision_thresholds) is not None
        }

    def cutoffs(self, condition: int) -> Columns | None:
        """In each scenario, the user's own cutoff with the least fitted cost, among those that on
        these cases do no worse than calling everyone alike.

        None where there are no data behind the curve, or no curve.
        """
        if (advice := self._advice.get(range(len(self.names))[condition])) is None:
            return None
        return self._cutoff_columns(advice, self.fpf[:, condition], self.tpf[:, condition])

    @property
    def advice_notes(self) -> list[Note]:
        return [note for i, advice in self._advice.items() for note in advice.notes(self.names[i])]

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self.curves.faults(), *self.advice_notes)

    def by_condition(self) -> dict[str, Columns]:
        tables = {}
        for i, name in enumerate(self.names):
            columns = self.scenarios.columns()
            for axis, values, limits in zip(
                ("fpf", "tpf"), self._points, self._intervals, strict=True
            ):
                columns[axis] = values[:, i]
                columns |= {f"{axis}_low": limits.low[:, i], f"{axis}_high": limits.high[:, i]}
            columns |= self._point_columns(self.fpf[:, i], self.tpf[:, i])
            tables[name] = columns | (self.cutoffs(i) or {}) | {"in_hook": self.in_hook[:, i]}
        return tables
