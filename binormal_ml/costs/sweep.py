"""The difference in optimal cost as a function of the slope, and its band over all slopes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves.indices import OptimalCost
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.inference.bands import Tube, stretches
from binormal_ml.inference.differences import Difference
from binormal_ml.inference.distributions import square_root_of
from binormal_ml.inference.intervals import Uncertainty

_FINE_SLOPES = 100


@dataclass(frozen=True)
class CostSweep:
    """Two curves' costs, slope·FPF − TPF, over the range of some slopes.

    `null` is the difference in those costs at which the two tests are equally good.
    """

    curves: CurveSet
    slopes: Floats
    rule: str
    null: float

    def _index(self, slopes: Floats) -> OptimalCost:
        return OptimalCost(slopes[:, np.newaxis], self.rule)

    def costs_at(self, slopes: Floats) -> Uncertainty:
        return self.curves.uncertainty(self._index(slopes))

    @cached_property
    def fine_slopes(self) -> Floats:
        low, high = self.slopes.min(), self.slopes.max()
        return np.union1d(np.clip(np.geomspace(low, high, _FINE_SLOPES), low, high), self.slopes)

    @cached_property
    def _fine_costs(self) -> Uncertainty:
        return self.costs_at(self.fine_slopes)

    @cached_property
    def fine_difference(self) -> Difference:
        return self._fine_costs.difference(0, 1)

    @cached_property
    def tube(self) -> Tube:
        if self.curves.small_sample:
            return Tube.along(self._fine_costs.loadings(0, 1))
        gradient = self._index(self.fine_slopes).gradient(self.curves.curves) * [[1], [-1]]
        return Tube.along(gradient.reshape(-1, 4) @ square_root_of(self.curves.curve_covariance))

    def beyond(self, critical: float) -> tuple[Floats, Floats]:
        """Where each stretch of slopes ends, and its sign: that of a statistic past `critical`."""

        def signs(difference: Difference) -> Floats:
            statistic = np.nan_to_num(difference.statistic(self.null))
            return np.sign(statistic) * (np.abs(statistic) > critical)

        def signs_at(slopes: Floats) -> Floats:
            return signs(self.costs_at(slopes).difference(0, 1))

        return stretches(signs_at, self.fine_slopes, signs(self.fine_difference))

    @cached_property
    def leads(self) -> tuple[Floats, Floats]:
        """Where each stretch of unequal estimates starts, and the difference's sign."""

        def signs_at(slopes: Floats) -> Floats:
            first, second = self._index(slopes).value(self.curves.curves).T
            return np.sign(np.round(np.nan_to_num(first - second - self.null), 12))

        edges, signs = stretches(signs_at, self.fine_slopes, signs_at(self.fine_slopes), zooms=6)
        return edges[:-1][signs != 0], signs[signs != 0]
