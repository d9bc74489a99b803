"""Conditions' optimal costs as functions of the slope, from whatever source."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.costs.optimal_points import Optima, OptimalPoints
from binormal_ml.costs.scenarios import Scenarios
from binormal_ml.curves.indices import OptimalCost
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.inference.bands import Tube
from binormal_ml.inference.differences import Difference
from binormal_ml.inference.distributions import Interval, square_root_of
from binormal_ml.inference.intervals import Uncertainty
from binormal_ml.results import Note

_FINE_SLOPES = 100


@dataclass(frozen=True, eq=False)
class Sweep(ABC):
    """Costs are slope·FPF − TPF. Arrays have a row a slope and a column a condition.

    Any slope from the least to the greatest of `slopes` may be asked for.
    """

    slopes: Floats
    rule: str

    if TYPE_CHECKING:  # each kind has these as fields or as properties

        @property
        def names(self) -> tuple[str, ...]: ...
        @property
        def design(self) -> str: ...
        @property
        def notes(self) -> tuple[Note, ...]: ...

    @cached_property
    def fine_slopes(self) -> Floats:
        low, high = self.slopes.min(), self.slopes.max()
        return np.union1d(np.clip(np.geomspace(low, high, _FINE_SLOPES), low, high), self.slopes)

    @property
    @abstractmethod
    def classical(self) -> Self:
        """The same, with the published large-sample method and no allowance of ours."""

    @abstractmethod
    def points_at(self, slopes: Floats) -> tuple[Floats, Floats]:
        """The FPFs and the TPFs."""

    def costs_at(self, slopes: Floats) -> Floats:
        fpf, tpf = self.points_at(slopes)
        return slopes[:, np.newaxis] * fpf - tpf

    @abstractmethod
    def limits_at(self, slopes: Floats, deviate: float) -> Interval:
        """Of each condition's cost."""

    @abstractmethod
    def difference_at(self, slopes: Floats, first: int, second: int) -> Difference: ...

    def statistic_at(self, slopes: Floats, first: int, second: int, null: Floats) -> Floats:
        return np.asarray(self.difference_at(slopes, first, second).statistic(null))

    def span_at(self, slopes: Floats) -> Floats:
        """The most by which two costs can differ."""
        return np.minimum(slopes, 1) if self.rule == "minimum" else slopes + 1

    @abstractmethod
    def tube(self, first: int, second: int) -> Tube:
        """For that difference's statistic, as a normal deviate, along the whole range."""

    @abstractmethod
    def optima(self, scenarios: Scenarios, confidence_level: float) -> Optima:
        """Each curve's own optimum, and the cutoff that reaches it."""


@dataclass(frozen=True, eq=False)
class CurveSweep(Sweep):
    """Of fitted or given curves, by their own way of making intervals."""

    curves: CurveSet
    design: str
    _known: dict[bytes, Uncertainty] = field(default_factory=dict, init=False)
    _differences: dict[tuple[bytes, int, int], Difference] = field(default_factory=dict, init=False)

    @property
    def names(self) -> tuple[str, ...]:
        return self.curves.names

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(self.curves.faults())

    @cached_property
    def classical(self) -> Self:
        return replace(self, curves=self.curves.classical) if self.curves.small_sample else self

    def _index(self, slopes: Floats) -> OptimalCost:
        return OptimalCost(slopes[:, np.newaxis], self.rule)

    def _uncertainty(self, slopes: Floats) -> Uncertainty:
        if (key := slopes.tobytes()) not in self._known:
            self._known[key] = self.curves.uncertainty(self._index(slopes))
        return self._known[key]

    def points_at(self, slopes: Floats) -> tuple[Floats, Floats]:
        return self.curves.curves.optimum(slopes[:, np.newaxis], self.rule)

    def limits_at(self, slopes: Floats, deviate: float) -> Interval:
        return self._uncertainty(slopes).limits(deviate)

    def difference_at(self, slopes: Floats, first: int, second: int) -> Difference:
        if (key := (slopes.tobytes(), first, second)) not in self._differences:
            self._differences[key] = self._uncertainty(slopes).difference(first, second)
        return self._differences[key]

    def statistic_at(self, slopes: Floats, first: int, second: int, null: Floats) -> Floats:
        statistic = super().statistic_at(slopes, first, second, null)
        if self.curves.small_sample:
            return statistic
        # The delta method gives a corner's cost no variance, so two corners have no test.
        fpf, tpf = (axis[:, [first, second]] for axis in self.points_at(slopes))
        return np.where(np.isin(fpf + tpf, (0, 2)).all(axis=1), np.nan, statistic)

    def tube(self, first: int, second: int) -> Tube:
        if self.curves.small_sample:
            return Tube.along(self._uncertainty(self.fine_slopes).loadings(first, second))
        signs = np.zeros((len(self.names), 1))
        signs[[first, second], 0] = 1, -1
        gradient = self._index(self.fine_slopes).gradient(self.curves.curves) * signs
        spread = square_root_of(self.curves.curve_covariance)
        return Tube.along(gradient.reshape(len(gradient), -1) @ spread)

    def optima(self, scenarios: Scenarios, confidence_level: float) -> OptimalPoints:
        return OptimalPoints(scenarios, self.rule, confidence_level, self.curves)
