"""The ways of making intervals. Each says what is known of an index's values."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import ndtr, ndtri

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.geometry import density
from binormal_ml.curves.indices import Index, RatingIndex
from binormal_ml.data import checks
from binormal_ml.inference import small_samples
from binormal_ml.inference.differences import (
    DeviateDifference,
    Difference,
    PropagatedDifference,
    SymmetricDifference,
    difference_of,
)
from binormal_ml.inference.distributions import (
    ChiSquare,
    Interval,
    as_t,
    block_diagonal,
    correlation_of,
    errors_of,
    quadratic_test,
    square_root_of,
    wald_test,
)
from binormal_ml.inference.ladder import RUNGS, Ladder


class Uncertainty(ABC):
    """An index's values, with a last axis of conditions, and how far they may be from the truth.

    Levels are given as normal deviates: 1.96 for a 95% interval.
    """

    #: The interval's name, and a sentence on it for a methods paragraph.
    name: str
    description: str
    #: Of the Student's t that tests use; infinite for the normal.
    df: float = np.inf
    #: A joint test ignores directions with less than this share of the largest variance.
    resolution: float = 0.0

    def __init__(self, index: Index, values: Floats) -> None:
        self.index, self.values = index, values

    @property
    @abstractmethod
    def covariance(self) -> Floats: ...

    @abstractmethod
    def limits(self, deviate: float) -> Interval: ...

    def limits_by(self, method: str, deviate: float) -> Interval:
        """By a method that the user names: "probit", or the symmetric "wald"."""
        checks.one_of(method, ("probit", "wald"), "method")
        if method == "probit":
            return self._probit_limits(as_t(deviate, self.df))
        return self._symmetric_limits(deviate)

    def _symmetric_limits(self, critical: Values) -> Interval:
        reach = critical * errors_of(self.covariance)
        return Interval(self.values - reach, self.values + reach)

    def deviates(self) -> tuple[Floats, Floats]:
        """The values, as shares of the index's range, on the probit scale; and their covariance."""
        low, high = self.index.bounds
        z = ndtri(np.clip((self.values - low) / (high - low), 1e-16, 1 - 1e-16))
        slope = density(z) * (high - low)
        return z, self.covariance / (slope[..., :, np.newaxis] * slope[..., np.newaxis, :])

    def _probit_limits(self, critical: Values) -> Interval:
        low, high = self.index.bounds
        if np.isinf(high - low).any():
            return self._in_range(self._symmetric_limits(critical))
        z, covariance = self.deviates()
        reach = critical * errors_of(covariance)
        ends = (low + (high - low) * ndtr(z + side * reach) for side in (-1, 1))
        return self._in_range(Interval(*ends))

    def _in_range(self, limits: Interval) -> Interval:
        return Interval(*(np.clip(end, self.index.bounds[0], self.index.ceiling) for end in limits))

    @cached_property
    def ladder(self) -> Ladder:
        low, high = np.stack([self.limits(deviate) for deviate in RUNGS], axis=-1)
        return Ladder.of(low, high)

    @property
    def directions(self) -> Floats:
        """A unit vector a condition, whose inner products are the correlations."""
        correlation = np.nan_to_num(correlation_of(self.covariance))
        np.fill_diagonal(correlation, 1)
        return square_root_of(correlation)

    def difference(self, i: int, j: int, null: float = 0.0) -> Difference:
        """Condition i minus condition j, to be tested against `null`."""
        return SymmetricDifference(*difference_of(self.values, self.covariance, i, j), self.df)

    def _correlation(self, i: int, j: int) -> Floats:
        return np.sum(self.directions[..., i, :] * self.directions[..., j, :], axis=-1)

    def _propagated(self, i: int, j: int) -> PropagatedDifference:
        ladder = self.ladder[i].minus(self.ladder[j], self._correlation(i, j))
        value, error = difference_of(self.values, self.covariance, i, j)
        return PropagatedDifference(value, error, np.inf, ladder)

    def loadings(self, i: int, j: int) -> Floats:
        """A difference's error, as weights on independent normal deviates."""
        parts = self._scales()[..., np.newaxis] * self.directions
        return parts[..., i, :] - parts[..., j, :]

    def _scales(self) -> Floats:
        return errors_of(self.covariance)

    def equality_test(self, places: Sequence[int]) -> ChiSquare:
        """That these conditions all have one value."""
        covariance = self.covariance[np.ix_(places, places)]
        return wald_test(self.values[places, np.newaxis], covariance, self.df)


class Probit(Uncertainty):
    """Symmetric on the probit scale of the index's range, which keeps it in that range.

    An index with no stated range gets estimate ± t·SE. Differences are symmetric.
    """

    name = "probit"
    description = "Intervals for single conditions were formed on the probit scale."

    def __init__(
        self, index: Index, values: Floats, covariance: Floats, df: float = np.inf
    ) -> None:
        super().__init__(index, values)
        self._covariance, self.df = covariance, df

    @property
    def covariance(self) -> Floats:
        return self._covariance

    def limits(self, deviate: float) -> Interval:
        return self._probit_limits(as_t(deviate, self.df))


class OverCases(Uncertainty):
    """The probit interval for a variance that comes from the spread of the cases themselves.

    Such a variance is 0 where the cases agree, however few they are. So limits allow for unseen
    cases, and a difference with no variance is tested through those limits.
    """

    name = Probit.name
    description = (
        "Intervals for single conditions were formed on the probit scale, and widened where need "
        "be to allow for kinds of case that a sample of this size can miss."
    )

    def __init__(self, index: Index, values: Floats, units: Floats, df: float) -> None:
        """`units` has, for each condition, the independent cases or clusters behind it."""
        super().__init__(index, values)
        self.units, self.df = units, df

    def limits(self, deviate: Values) -> Interval:
        return self._with_unseen_cases(self._limits_from_spread(deviate), deviate)

    def _limits_from_spread(self, deviate: Values) -> Interval:
        return self._probit_limits(as_t(deviate, self.df))

    def _with_unseen_cases(self, limits: Interval, deviate: Values) -> Interval:
        span = Interval(self.index.bounds[0], self.index.ceiling)
        if np.isinf(span).any():
            return limits
        tail = ndtr(-deviate)
        return small_samples.with_unseen_cases(limits, self.values, span, self.units, tail)

    def difference(self, i: int, j: int, null: float = 0.0) -> Difference:
        if np.diagonal(self.covariance)[[i, j]].min() < 1e-28:
            return self._propagated(i, j)
        return super().difference(i, j)


class DeltaMethod(Probit):
    """The classical large-sample results for fitted curves: ROCFIT's, CORROC2's and Halpern's."""

    description = "Intervals and tests were the classical large-sample ones, by the delta method."

    def __init__(
        self,
        index: Index,
        values: Floats,
        covariance: Floats,
        deviates: tuple[Floats, Floats] | None = None,
    ) -> None:
        """`deviates` are given where a model has them free of rounding."""
        super().__init__(index, values, covariance)
        self._deviates = deviates

    def deviates(self) -> tuple[Floats, Floats]:
        return self._deviates or super().deviates()

    def difference(self, i: int, j: int, null: float = 0.0) -> Difference:
        # A margin is in the index's own units, so its test must be too.
        if null or not self.index.tested_on_deviates:
            return super().difference(i, j)
        z, covariance = self.deviates()
        value, error = difference_of(self.values, self.covariance, i, j)
        return DeviateDifference(
            value, error, self.df, z[[i, j]], covariance[np.ix_([i, j], [i, j])]
        )

    def equality_test(self, places: Sequence[int]) -> ChiSquare:
        if not self.index.tested_on_deviates:
            return super().equality_test(places)
        z, covariance = self.deviates()
        return wald_test(z[places, np.newaxis], covariance[np.ix_(places, places)], self.df)


class FromLadders(Uncertainty):
    """Every interval and test is read from the conditions' ladders of limits."""

    def limits(self, deviate: float) -> Interval:
        return self._in_range(self.ladder.limits(deviate))

    def difference(self, i: int, j: int, null: float = 0.0) -> Difference:
        return self._propagated(i, j)

    def _scales(self) -> Floats:
        return self.ladder.scale

    def equality_test(self, places: Sequence[int]) -> ChiSquare:
        return joint_test([self], places)


def joint_test(indices: Sequence[Uncertainty], places: Sequence[int]) -> ChiSquare:
    """That conditions are equal in each of some indices, from every pair's own statistic.

    Where the estimates are normal, this is Wald's chi-square.
    """
    pairs = [(index, i, j) for index in indices for i, j in combinations(places, 2)]
    statistics = np.array([index.difference(i, j).statistic() for index, i, j in pairs])
    loadings = np.array([index.loadings(i, j) for index, i, j in pairs])
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    units = loadings / np.where(lengths > 1e-7 * lengths.max() + 1e-9, lengths, np.inf)
    correlation, resolution = units @ units.T, max(index.resolution for index in indices)
    floor = 1e-9
    if resolution and np.isfinite(correlation).all():
        floor += resolution * np.linalg.eigvalsh(correlation)[-1]
    test = quadratic_test(statistics, correlation, floor, np.inf)
    return test._replace(df=min(test.df, len(indices) * (len(places) - 1)))


class Independent(FromLadders):
    """Estimates from separate samples, side by side."""

    def __init__(self, parts: Sequence[Uncertainty]) -> None:
        super().__init__(parts[0].index, np.concatenate([part.values for part in parts]))
        self.name, self.description, self._parts = parts[0].name, parts[0].description, parts

    @cached_property
    def covariance(self) -> Floats:
        return block_diagonal([part.covariance for part in self._parts])

    @cached_property
    def ladder(self) -> Ladder:
        return Ladder(np.concatenate([part.ladder.ends for part in self._parts]))

    @property
    def directions(self) -> Floats:
        correlations = [part.directions @ part.directions.T for part in self._parts]
        return square_root_of(block_diagonal(correlations))


def side_by_side(parts: Sequence[Uncertainty]) -> Uncertainty:
    """Of estimates from independent samples. A test by standard errors serves if all have one."""
    if len(parts) == 1:
        return parts[0]
    joined = Independent(parts)
    by_errors = not any(isinstance(part, FromLadders) for part in parts)
    by_errors &= not isinstance(joined.index, RatingIndex)  # proportions are too skewed for that
    if by_errors and not (np.diagonal(joined.covariance) < 1e-28).any():
        df = min(part.df for part in parts)
        return Probit(joined.index, joined.values, joined.covariance, df)
    return joined
