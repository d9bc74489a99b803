"""Interval methods for values that come straight from the cases, and for separate samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import expit, logit, ndtr

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.indices import RatingIndex
from binormal_ml.inference import corrections
from binormal_ml.inference.distributions import NEGLIGIBLE, Interval, Test, quadratic_test, root
from binormal_ml.inference.errors import Errors
from binormal_ml.inference.estimate import Contrast, Estimate, IntervalMethod
from binormal_ml.results import Method

_APPARENT = Method(
    "Each condition's own value was that observed at its best cutoff, with no correction; by the "
    "software's own rule, its CI was extended to take in the CI of the cost on new cases.",
    ours=True,
)


@dataclass(frozen=True, eq=False)
class OverCases(IntervalMethod):
    """The probit interval, for a variance that comes from the spread of the cases themselves.

    Such a variance is 0 where the cases agree, however few they are, so the limits also obey the
    rule of three.
    """

    #: For each condition, the effective number of cases in the smallest class behind it.
    units: Values

    def methods(self, estimate: Estimate) -> list[Method]:
        apparent = replace(estimate, optimism=None)
        plain, widened = self.from_spread(apparent, 1.96), self.limits(apparent, 1.96)
        used = not np.allclose(plain, widened, equal_nan=True)
        own = [corrections.RULE_OF_THREE] * used + [_APPARENT] * (estimate.optimism is not None)
        return super().methods(estimate) + own

    def from_spread(self, estimate: Estimate, deviate: Values) -> Interval:
        return self.probit_limits(estimate, estimate.critical_values(deviate))

    def limits(self, estimate: Estimate, deviate: Values) -> Interval:
        limits = self.from_spread(estimate, deviate)
        if estimate.optimism is not None:
            # The true optimum lies between what the chosen cutoff seems to give and will give.
            both = np.array(
                [limits, OverCases(self.units).limits(estimate.on_new_cases(), deviate)]
            )
            limits = Interval(both[:, 0].min(axis=0), both[:, 1].max(axis=0))
        if not estimate.is_bounded:
            return limits
        span = Interval(estimate.index.bounds[0], estimate.index.ceiling)
        return corrections.rule_of_three(limits, estimate.values, span, self.units, ndtr(-deviate))

    def contrast(self, estimate: Estimate, first: int, second: int, margin: bool) -> Contrast:
        if margin and estimate.is_bounded:  # unequal values near an end have a skewed difference
            return Mover(estimate, first, second, "logit")
        return Contrast(estimate, first, second)


def mover(values: Floats, limits: Interval, correlation: Values) -> Interval:
    """Limits for the first of two values less the second, from their own along a last axis.

    This is the method of variance estimates recovery (Zou and Donner 2008).
    """
    down, up = np.moveaxis(values - limits.low, -1, 0), np.moveaxis(limits.high - values, -1, 0)
    first, second = np.array([down[0], up[0]]), np.array([up[1], down[1]])
    below, above = root(first**2 + second**2 - 2 * correlation * first * second)
    difference = values[..., 0] - values[..., 1]
    return Interval(difference - below, difference + above)


def _logit_limits(estimate: Estimate, deviate: float) -> Interval:
    low, high = estimate.index.bounds
    share = np.clip((estimate.values - low) / (high - low), NEGLIGIBLE, 1 - NEGLIGIBLE)
    error = root(estimate.errors.own.variance) / ((high - low) * share * (1 - share))
    reach = estimate.critical_values(deviate) * error
    return Interval(*(low + (high - low) * expit(logit(share) + s * reach) for s in (-1, 1)))


def _wilson_limits(estimate: Estimate, deviate: float) -> Interval:
    """Wilson's (1927) score interval for a proportion."""
    assert isinstance(estimate.intervals, OverCases)
    share, added = estimate.values, deviate**2 / estimate.intervals.units
    reach = np.sqrt(added * (share * (1 - share) + added / 4))
    return Interval(*((share + added / 2 + side * reach) / (1 + added) for side in (-1, 1)))


@dataclass(frozen=True, eq=False)
class Mover(Contrast):
    """From the two conditions' intervals and their correlation."""

    #: Which intervals: "own", "logit" or "Wilson".
    source: str = "own"

    def own_limits(self, deviate: float) -> Interval:
        pair, estimate = [self.first, self.second], self.estimate
        kinds = {"own": estimate.intervals.limits, "logit": _logit_limits, "Wilson": _wilson_limits}
        limits = Interval(*(end[..., pair] for end in kinds[self.source](estimate, deviate)))
        correlation = np.nan_to_num(estimate.correlation[..., self.first, self.second]).clip(-1, 1)
        return mover(estimate.values[..., pair], limits, correlation)

    def method(self) -> Method:
        return Method(
            f"The CI of a difference in {self.estimate.index.noun} was recovered from the two "
            f"conditions' {self.source} CIs and their correlation (MOVER) [@zou_donner], and the "
            "p-value was the level at which that CI reached the null value."
        )


def joint_test(estimates: Sequence[Estimate], places: Sequence[int]) -> Test:
    """That conditions are equal in each of some indices, from every pair's own statistic.

    Where the estimates are normal, this is Wald's chi-square.
    """
    contrasts = [each.contrast(*pair) for each in estimates for pair in combinations(places, 2)]
    deviates = np.array([contrast.deviate() for contrast in contrasts])
    loadings = np.array([contrast.loadings() for contrast in contrasts])
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    units = loadings / np.where(lengths > np.sqrt(NEGLIGIBLE) * lengths.max(), lengths, np.inf)
    correlation = units @ units.T
    largest = np.linalg.eigvalsh(np.nan_to_num(correlation))[-1]
    test = quadratic_test(deviates, correlation, np.sqrt(NEGLIGIBLE) * largest)
    return test._replace(df=min(test.df, len(estimates) * (len(places) - 1)))


class _SeparateErrors(Errors):
    def __init__(self, parts: Sequence[Estimate]) -> None:
        self.parts, self.df = parts, min(part.df for part in parts)
        self.ends = np.cumsum([len(part.names) for part in parts])
        self.covariance = np.zeros((*parts[0].values.shape[:-1], self.ends[-1], self.ends[-1]))
        for part, end in zip(parts, self.ends, strict=True):
            rows = slice(end - len(part.names), end)
            self.covariance[..., rows, rows] = part.covariance

    def loadings(self, weights: Floats) -> Floats:
        shares = zip(self.parts, np.split(weights, self.ends[:-1]), strict=True)
        return np.concatenate([part.errors.loadings(share) for part, share in shares], axis=-1)


@dataclass(frozen=True, eq=False)
class _Separate(IntervalMethod):
    """Each sample keeps its own intervals."""

    parts: Sequence[Estimate]

    def methods(self, estimate: Estimate) -> list[Method]:
        return [method for part in self.parts for method in part.intervals.methods(part)]

    def limits(self, estimate: Estimate, deviate: Values) -> Interval:
        limits = [part.intervals.limits(part, deviate) for part in self.parts]
        return Interval(*np.concatenate(limits, axis=-1))

    def contrast(self, estimate: Estimate, first: int, second: int, margin: bool) -> Contrast:
        by_cases = all(isinstance(part.intervals, OverCases) for part in self.parts)
        if by_cases and not isinstance(estimate.index, RatingIndex):  # proportions are too skewed
            return OverCases(np.inf).contrast(estimate, first, second, margin)
        return Mover(estimate, first, second)


def side_by_side(parts: Sequence[Estimate], names: tuple[str, ...]) -> Estimate:
    """One estimate from those of independent samples."""
    if len(parts) == 1:
        return replace(parts[0], names=names)
    least = [part.least_variance + np.zeros_like(part.values) for part in parts]
    return Estimate(
        index=parts[0].index,
        names=names,
        values=np.concatenate([part.values for part in parts], axis=-1),
        errors=_SeparateErrors(parts),
        intervals=_Separate(parts),
        least_variance=np.concatenate(least, axis=-1),
        method="; ".join(dict.fromkeys(part.method for part in parts)),
        records=tuple(dict.fromkeys(record for part in parts for record in part.records)),
        notes=tuple(note for part in parts for note in part.notes),
    )
