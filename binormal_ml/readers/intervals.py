"""Intervals and differences from a multi-reader analysis's error terms."""

from dataclasses import dataclass

import numpy as np

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.indices import Index
from binormal_ml.inference.differences import Difference, SymmetricDifference
from binormal_ml.inference.distributions import Interval, as_t
from binormal_ml.inference.intervals import OverCases


@dataclass(frozen=True)
class _RoundedDifference(SymmetricDifference):
    rounded_df: float

    @property
    def reference_df(self) -> float:
        return self.rounded_df


class OverReaders(OverCases):
    """Values with known variances, each with its own degrees of freedom."""

    def __init__(
        self,
        index: Index,
        values: Floats,
        covariance: Floats,
        units: Floats,
        df: Values,
        interval: str = "probit",
        unrounded_df: float | None = None,
    ) -> None:
        super().__init__(index, values, units, df)
        self._covariance, self._unrounded_df = covariance, unrounded_df
        self.symmetric = interval == "wald"
        if self.symmetric:
            self.name = "symmetric"
            self.description = (
                "Intervals for single conditions were symmetric, the estimate ± t standard errors, "
                "and were cut off at the ends of the index's range."
            )

    @property
    def covariance(self) -> Floats:
        return self._covariance

    def limits(self, deviate: float) -> Interval:
        usual = super().limits(deviate)
        if not self.symmetric:
            return usual
        low, high = self._in_range(self.limits_by("wald", deviate))
        return Interval(*np.where(low < high, (low, high), usual))  # no width would say nothing

    def limits_by(self, method: str, deviate: float) -> Interval:
        """The conventional symmetric interval of this analysis has t, not z."""
        return super().limits_by(method, as_t(deviate, self.df) if method == "wald" else deviate)

    def difference(self, i: int, j: int, null: float = 0.0) -> Difference:
        plain = super().difference(i, j, null)
        if self._unrounded_df is None or not isinstance(plain, SymmetricDifference):
            return plain
        return _RoundedDifference(plain.value, plain.standard_error, self._unrounded_df, plain.df)
