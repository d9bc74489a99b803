"""Limits that hold along a whole range, such as of slopes, at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from binormal_ml.arrays import Floats, Values
from binormal_ml.inference.distributions import pvalue_of

_ZOOM, _ZOOMS = np.linspace(0, 1, 17), 4


@dataclass(frozen=True)
class Tube:
    """Naiman's (1986) bound on the largest |statistic| along a range.

    At each point, the statistic is a unit combination of a few normal deviates. Along the range
    these trace a path on a sphere, and the bound depends on its length alone.
    """

    length: float
    df: float = np.inf

    @classmethod
    def along(cls, loadings: Floats, df: float = np.inf) -> "Tube":
        """From the weights on those deviates, with a row for each point of a fine grid."""
        sizes = np.linalg.norm(loadings, axis=1)
        varying = sizes > 1e-12
        path = loadings[varying] / sizes[varying, np.newaxis]
        cosines = np.abs(np.sum(path[1:] * path[:-1], axis=1))
        return cls(float(np.arccos(np.minimum(cosines, 1)).sum()), df)

    def pvalue(self, statistic: Values) -> Values:
        """The chance that some point's statistic is as large."""
        squared, df = np.square(statistic), self.df
        decay = np.exp(-squared / 2) if np.isinf(df) else (1 + squared / df) ** (-df / 2)
        return np.minimum(pvalue_of(statistic, "two-sided", df) + self.length / np.pi * decay, 1)

    def critical_value(self, confidence_level: float) -> float:
        grid = np.geomspace(1e-3, 1e6, 200)

        def too_small(statistic: Floats) -> Values:
            return self.pvalue(statistic) > 1 - confidence_level

        return float(stretches(too_small, grid, too_small(grid), zooms=7)[0][1])


def stretches(
    state: Callable[[Floats], Values], grid: Floats, states: Values, zooms: int = _ZOOMS
) -> tuple[Floats, Floats]:
    """The ends of each stretch in which a state holds, and those states.

    `states` are those on the grid; each change is then narrowed down between two of its points.
    """
    at = np.flatnonzero(states[1:] != states[:-1])
    low, high, rows = grid[at], grid[at + 1], np.arange(len(at))
    for _ in range(zooms if len(at) else 0):
        points = low[:, np.newaxis] + np.outer(high - low, _ZOOM)
        changed = state(points.ravel()).reshape(points.shape) != states[at, np.newaxis]
        changed[:, 0], changed[:, -1] = False, True
        first = changed.argmax(axis=1)
        low, high = points[rows, first - 1], points[rows, first]
    return np.r_[grid[0], high, grid[-1]], states[np.r_[0, at + 1]]
