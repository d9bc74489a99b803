"""The difference between two conditions' indices, with its interval and its test."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from binormal_ml.arrays import Floats, Values
from binormal_ml.inference.distributions import (
    NEGLIGIBLE,
    Interval,
    correlation_of,
    errors_of,
    root,
)
from binormal_ml.inference.ladder import Ladder


def difference_of(
    values: Floats, covariance: Floats, i: int = 0, j: int = 1
) -> tuple[Values, Values]:
    """values[i] − values[j] and its standard error, both exactly 0 for identical conditions."""
    total = covariance[..., i, i] + covariance[..., j, j]
    variance = total - 2 * covariance[..., i, j]
    flat = (variance <= NEGLIGIBLE * total) | (total < 1e-28)
    difference = values[..., i] - values[..., j]
    difference = np.where(flat & (np.abs(difference) < NEGLIGIBLE), 0.0, difference)
    return difference[()], np.where(flat, 0.0, root(variance))[()]


def z_statistic(difference: Values, error: Values) -> Values:
    """With no variance, no difference is no evidence, and any other cannot be tested."""
    unknown = np.where((difference == 0) & (error == 0), 0.0, np.nan)
    return np.where(error > 0, difference / np.where(error > 0, error, 1), unknown)[()]


@dataclass(frozen=True)
class Difference(ABC):
    """First minus second: a number, or an array, as over slopes."""

    value: Values
    standard_error: Values
    #: Of the Student's t to which the statistic is referred; infinite for the normal.
    df: Values

    @property
    def reference_df(self) -> float:
        """Those at which t is looked up, where a method rounds `df` first."""
        return self.df

    @property
    @abstractmethod
    def name(self) -> str:
        """Of the test, as a methods paragraph has it."""

    @abstractmethod
    def limits(self, critical: float) -> Interval:
        """The values whose statistics are ± `critical`."""

    @abstractmethod
    def statistic(self, null: Values = 0.0) -> Values:
        """For the hypothesis that the difference is `null`."""


class SymmetricDifference(Difference):
    """The difference over its standard error."""

    @property
    def name(self) -> str:
        return "a z test" if np.isinf(self.df) else "a t test"

    def limits(self, critical: float) -> Interval:
        reach = critical * self.standard_error
        return Interval(self.value - reach, self.value + reach)

    def statistic(self, null: Values = 0.0) -> Values:
        return z_statistic(self.value - null, self.standard_error)


@dataclass(frozen=True)
class ScoreDifference(Difference):
    """Tango's (1998) score test and interval for two proportions of the same cases.

    Its test of equality is McNemar's. The share of discordant cases is read from the standard
    error, so clusters and partly paired cases are allowed for too.
    """

    #: The independent cases or clusters.
    units: float

    @property
    def name(self) -> str:
        return "the score test for paired proportions [@tango]"

    def statistic(self, null: Values = 0.0) -> Values:
        n, d = self.units, self.value
        discordant = np.maximum((n - 1) * self.standard_error**2 + d**2, np.abs(d))
        # The share that only the second condition gets right, fitted with the difference at `null`.
        middle = discordant - null * (2 - d)
        second_only = (middle + root(middle**2 + 4 * (discordant - d) * null * (1 - null))) / 4
        return z_statistic(d - null, root((2 * second_only + null * (1 - null)) / n))

    def limits(self, critical: float) -> Interval:
        from scipy.optimize import brentq  # slow to import

        if np.isnan(self.standard_error):
            return Interval(np.nan, np.nan)

        def limit(side: int) -> float:
            def excess(null: float) -> float:
                return float(-side * self.statistic(null) - critical)

            end = side * (1 - NEGLIGIBLE)
            return brentq(excess, self.value, end, xtol=1e-14) if excess(end) > 0 else float(side)

        return Interval(limit(-1), limit(1))


@dataclass(frozen=True)
class DeviateDifference(Difference):
    """CORROC2's test of two fractions, on their normal deviates. It tests equality only.

    The limits are recovered from the fractions' own probit intervals (Zou and Donner 2008).
    """

    deviates: Floats
    covariance: Floats

    @property
    def name(self) -> str:
        return "a z test on normal deviates"

    def limits(self, critical: float) -> Interval:
        if not self.standard_error > 0:
            return Interval(self.value - self.standard_error, self.value + self.standard_error)
        z, reach = self.deviates, critical * errors_of(self.covariance)
        r = np.nan_to_num(correlation_of(self.covariance)[0, 1])
        down, up = ndtr(z) - ndtr(z - reach), ndtr(z + reach) - ndtr(z)
        first, second = np.array([down[0], up[0]]), np.array([up[1], down[1]])
        below, above = root(first**2 + second**2 - 2 * r * first * second)
        return Interval(self.value - below, self.value + above)

    def statistic(self, null: Values = 0.0) -> Values:
        return z_statistic(*difference_of(self.deviates, self.covariance))


@dataclass(frozen=True)
class PropagatedDifference(Difference):
    """From each condition's own limits and their correlation; see `Ladder.minus`."""

    ladder: Ladder

    @property
    def name(self) -> str:
        return "combining the conditions' own limits with their correlation [@newcombe]"

    def limits(self, critical: float) -> Interval:
        return self.ladder.limits(critical)

    def statistic(self, null: Values = 0.0) -> Values:
        return self.ladder.statistic(null)[()]
