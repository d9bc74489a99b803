"""The difference in optimal cost as a function of the slope, and its band over all slopes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.comparison import contrast
from binormal_ml.curves.estimate import Interval, pvalue_of, root
from binormal_ml.curves.indices import OptimalCost
from binormal_ml.fitting.curveset import CurveSet

_FINE_SLOPES = 400
_ZOOM, _ZOOMS = np.linspace(0, 1, 65), 4


class Costs(NamedTuple):
    """At each of some slopes."""

    cost: Floats
    gradient: Floats
    difference: Floats
    error: Floats
    statistic: Floats

    def within(self, errors: float) -> Interval:
        return Interval(
            self.difference - errors * self.error, self.difference + errors * self.error
        )

    def sign_beyond(self, errors: float) -> Floats:
        return np.sign(self.difference) * (np.abs(self.statistic) > errors)


@dataclass(frozen=True)
class CostSweep:
    """Two curves' costs, λ(slope·FPF − TPF), over the range of some slopes."""

    curves: CurveSet
    slopes: Floats
    rule: str
    lam: float
    study_cost_difference: float

    @property
    def always_guarded(self) -> bool:
        """Near its edge, a proper curve's own error is too small even for one slope."""
        return self.curves.curves.model == "proper" and bool(np.isfinite(self.curves.df))

    def pointwise_at(self, slopes: Floats) -> Costs:
        return self.guarded_at(slopes) if self.always_guarded else self.at(slopes)

    def at(self, slopes: Floats) -> Costs:
        index, curves = OptimalCost(slopes[:, np.newaxis], self.rule), self.curves
        cost = self.lam * index.value(curves.curves)
        gradient = self.lam * curves.curves.gradient(index)
        difference, error = contrast.difference_of(cost, curves.propagate(gradient))
        difference += self.study_cost_difference
        statistic = contrast.z_statistic(difference, error)
        statistic[~gradient.any(axis=(1, 2))] = np.nan
        return Costs(cost, gradient, difference, error, statistic)

    def guarded_at(self, slopes: Floats) -> Costs:
        """With the standard error that the band uses.

        An estimated optimum can have far less variance than the true one; at a corner it has
        none. The difference lies between the curves' gaps in TPF at the two optimal FPFs, so the
        error is raised to at least the mean of those gaps' errors, a corner's left out.
        """
        costs, curves = self.at(slopes), self.curves
        fpf = curves.curves.optimum(slopes[:, np.newaxis], self.rule)[0]
        gaps = curves.propagate(self.lam * curves.curves.tpf_gradient(fpf.T[..., np.newaxis]))
        inner = np.maximum(np.count_nonzero(fpf * (1 - fpf), axis=1), 1)
        mean = contrast.difference_of(np.zeros(2), gaps)[1].sum(axis=0) / inner
        error = np.maximum(costs.error, mean)
        shrinkage = costs.error / np.where(error > 0, error, 1)
        return costs._replace(error=error, statistic=costs.statistic * shrinkage)

    @cached_property
    def fine_slopes(self) -> Floats:
        low, high = self.slopes.min(), self.slopes.max()
        return np.union1d(np.clip(np.geomspace(low, high, _FINE_SLOPES), low, high), self.slopes)

    @cached_property
    def _path_length(self) -> float:
        """Each slope's Z is a unit combination of four normals: a path on the sphere."""
        variances, axes = np.linalg.eigh(self.curves.curve_covariance)
        costs = self.at(self.fine_slopes)
        gradient = (costs.gradient * [[1], [-1]]).reshape(-1, 4)[costs.error > 0]
        path = gradient @ (axes * root(variances))
        path /= np.linalg.norm(path, axis=1, keepdims=True)
        return float(np.arccos(np.minimum(np.abs(np.sum(path[1:] * path[:-1], axis=1)), 1)).sum())

    def chance_of_exceeding(self, z: Floats) -> Floats:
        """Naiman's (1986) bound on the chance that |Z| passes z at any slope."""
        df = self.curves.df
        decay = np.exp(-z * z / 2) if np.isinf(df) else (1 + z * z / df) ** (-df / 2)
        return np.minimum(pvalue_of(z, "two-sided", df) + self._path_length / np.pi * decay, 1)

    def critical_value(self, confidence_level: float) -> float:
        grid = np.geomspace(1e-3, 1e6, 200)
        edges, _ = stretches(lambda z: self.chance_of_exceeding(z) > 1 - confidence_level, grid)
        return float(edges[1])


def stretches(state: Callable[[Floats], Any], grid: Floats) -> tuple[Floats, Floats]:
    """The ends of each stretch of a grid in which a state holds, refined, and those states."""
    states = state(grid)
    at = np.flatnonzero(states[1:] != states[:-1])
    low, high, rows = grid[at], grid[at + 1], np.arange(len(at))
    for _ in range(_ZOOMS if len(at) else 0):
        points = low[:, np.newaxis] + np.outer(high - low, _ZOOM)
        changed = state(points.ravel()).reshape(points.shape) != states[at, np.newaxis]
        changed[:, 0], changed[:, -1] = False, True
        first = changed.argmax(axis=1)
        low, high = points[rows, first - 1], points[rows, first]
    return np.r_[grid[0], high, grid[-1]], states[np.r_[0, at + 1]]
