"""Limits that hold along a whole range of slopes at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from binormal_ml.arrays import Floats, Values
from binormal_ml.inference.distributions import NEGLIGIBLE, as_t, critical_value, pvalue_of


@dataclass(frozen=True)
class Tube:
    """Naiman's (1986) bound on the largest |statistic| along a range.

    At each point, the statistic is a unit combination of a few normal deviates. Along the range
    these trace a path on a sphere, and the bound depends on its length alone. Where each point has
    a variance estimate of its own, the bound is Worsley's (1994) for a field of t statistics.
    """

    length: float
    df: float = np.inf

    @classmethod
    def along(cls, loadings: Floats, df: Values = np.inf) -> Self:
        """From the weights on those deviates, with one row per point of a fine grid."""
        sizes = np.linalg.norm(loadings, axis=1)
        varying = sizes > NEGLIGIBLE
        path = loadings[varying] / sizes[varying, np.newaxis]
        cosines = np.abs(np.sum(path[1:] * path[:-1], axis=1))
        steps = np.arccos(np.minimum(cosines, 1))
        spread = steps @ (1 / np.broadcast_to(df, sizes.shape))[varying][1:]
        return cls(float(steps.sum()), float(steps.sum() / spread) if spread > 0 else np.inf)

    def pvalue(self, deviate: Values) -> Values:
        """The chance that some point's statistic is as large."""
        squares, df = np.square(as_t(deviate, self.df)), self.df
        exponent = squares if np.isinf(df) else (df - 1) * np.log1p(squares / df)
        return np.minimum(pvalue_of(deviate) + self.length / np.pi * np.exp(-exponent / 2), 1)

    def critical_value(self, confidence_level: float) -> float:
        # The bound's logarithm is all but linear over steps as short as these.
        grid = critical_value(confidence_level) + np.linspace(5, 0, 1001)
        return float(np.interp(np.log1p(-confidence_level), np.log(self.pvalue(grid)), grid))
