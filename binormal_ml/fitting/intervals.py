"""Intervals and tests for an index of model curves: from the likelihood, or the classical ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.geometry import ModelCurve, density
from binormal_ml.curves.indices import Index, Parameter, ProbitIndex
from binormal_ml.fitting import threads
from binormal_ml.fitting.models import kernel
from binormal_ml.fitting.profiles import Profile
from binormal_ml.fitting.regions import LEVELS, Regions
from binormal_ml.inference import corrections
from binormal_ml.inference.distributions import (
    LARGEST_DEVIATE,
    Interval,
    Test,
    correlation_of,
    critical_value,
    square_root_of,
)
from binormal_ml.inference.errors import Errors
from binormal_ml.inference.estimate import Contrast, Estimate, IntervalMethod
from binormal_ml.inference.intervals import Mover, joint_test
from binormal_ml.results import Method

#: A long stack is surveyed in parts, so that it takes little memory.
_TABLES_AT_ONCE = 128


def propagated(jacobian: Floats, covariance: Floats) -> Floats:
    """The covariance of p functions of each curve, from their (…, conditions, p, 2) Jacobian.

    It goes block by block, so that one condition's NaN does not reach another.
    """
    count, p = jacobian.shape[-3:-1]
    blocks = covariance.reshape(*covariance.shape[:-2], count, 2, count, 2)
    half = np.einsum("...ipm,...imjn->...ipjn", jacobian, blocks)
    whole = np.einsum("...ipjn,...jqn->...ipjq", half, jacobian)
    return whole.reshape(*whole.shape[:-4], count * p, count * p)


class _DeltaMethod(Errors):
    """An index's covariance from V."""

    def __init__(self, index: Index, curves: ModelCurve, curve_covariance: Floats) -> None:
        self._index, self._curves, self._curve_covariance = index, curves, curve_covariance

    @cached_property
    def covariance(self) -> Floats:  # type: ignore[override]
        gradient = self._index.gradient(self._curves)
        return propagated(gradient[..., np.newaxis, :], self._curve_covariance)

    def loadings(self, weights: Floats) -> Floats:
        gradient = self._index.gradient(self._curves) * weights[:, np.newaxis]
        return gradient.reshape(*gradient.shape[:-2], -1) @ square_root_of(self._curve_covariance)


@dataclass(frozen=True, eq=False)
class _Classical(IntervalMethod):
    """The large-sample results for fitted curves: ROCFIT's, CORROC2's and Halpern's."""

    curves: ModelCurve

    @property
    def classical(self) -> IntervalMethod:
        return self

    def on_probit_scale(self, estimate: Estimate) -> tuple[Floats, Floats]:
        if isinstance(estimate.index, ProbitIndex) and isinstance(self.curves, BinormalCurve):
            z = estimate.index.deviate(self.curves.a, self.curves.b)[0]  # free of rounding
            return z, np.maximum(density(z), 1e-150)
        return super().on_probit_scale(estimate)

    def contrast(self, estimate: Estimate, first: int, second: int, margin: bool) -> Contrast:
        # A margin is in the index's own units, so its test must be too.
        on_deviates = estimate.index.tested_on_deviates and not margin
        return (_OnDeviates if on_deviates else Contrast)(estimate, first, second)

    def equality_test(self, estimate: Estimate, places: Sequence[int]) -> Test:
        tested = _deviates(estimate) if estimate.index.tested_on_deviates else estimate
        return super().equality_test(tested, places)


def _deviates(estimate: Estimate) -> Estimate:
    z, slope = estimate.intervals.on_probit_scale(estimate)
    covariance = estimate.covariance / (slope[..., np.newaxis] * slope[..., np.newaxis, :])
    return replace(estimate, index=Parameter("z"), values=z, errors=Errors(covariance))


class _OnDeviates(Mover):
    """CORROC2's test of two fractions, on their normal deviates. It tests equality only."""

    def own_deviate(self, null: Values) -> Values:
        return Contrast(_deviates(self.estimate), self.first, self.second).deviate()

    def method(self) -> Method:
        return Method(
            f"Differences in {self.estimate.index.noun} had CORROC2's z test on normal deviates "
            "[@metz_paired], and a CI recovered from the two conditions' own [@zou_donner]."
        )


@dataclass(frozen=True, eq=False)
class _ProfileLikelihood(IntervalMethod):
    """An index of one or more curves, by its range over each one's region."""

    profile: Profile
    shape: tuple[int, ...]
    curves: ModelCurve
    curve_covariance: Floats
    tests_jointly = True

    @property
    def name(self) -> str:  # type: ignore[override]
        return "ellipse" if self.profile.regions.is_ellipse.all() else "profile likelihood"

    @property
    def classical(self) -> IntervalMethod:
        return _Classical(self.curves)

    def _gathered(self, function: Callable[[Profile], Floats], width: int) -> Floats:
        """A row of figures for each value of the index."""
        regions, index = self.profile.regions, self.profile.index
        chunks = threads.slices(len(regions.df), _TABLES_AT_ONCE)
        parts = (self.profile if len(chunks) == 1 else Profile(regions[c], index) for c in chunks)
        rows = [function(part) for part in parts] or [np.zeros((0, width))]
        return np.concatenate(rows, axis=-2).reshape(*self.shape, width)

    def limits(self, estimate: Estimate, deviate: float) -> Interval:
        limits, values = self._gathered(lambda part: part.limits(deviate), 2), estimate.values
        low, high = limits[..., 0], limits[..., 1]
        return estimate.in_range(
            [np.where(values < low, values, low), np.where(values > high, values, high)]
        )

    @cached_property
    def for_differences(self) -> tuple[Floats, Floats]:
        """Each condition's knots, and the correlations of the conditions' deviates.

        A curve with no V, or an index that is level over its region, is unrelated to the others.
        """
        found = self._gathered(Profile.knots, 2 + 4 * len(LEVELS))
        correlation = correlation_of(propagated(found[..., np.newaxis, :2], self.curve_covariance))
        return found[..., 2:], np.where(np.isfinite(correlation), correlation, 0)

    @cached_property
    def loadings(self) -> Floats:
        """Each condition's error as weights on independent normal deviates, along a last axis.

        A curve with no V has the spread of its region.
        """
        regions, usual = self.profile.regions, critical_value(0.95)
        covariance = propagated(regions.jacobian, self.curve_covariance)
        alone = np.nan_to_num(np.einsum("ipq,ij->ipjq", regions.spread[1], np.eye(len(regions.df))))
        covariance = np.where(np.isfinite(covariance), covariance, alone.reshape(covariance.shape))
        spread = square_root_of(covariance).reshape(len(alone), 2, -1)
        loadings = np.einsum("...m,...mn->...n", self.profile.slope, spread)
        lengths = np.linalg.norm(loadings, axis=-1, keepdims=True) + 1e-150
        return np.nan_to_num(loadings / lengths * np.diff(self.profile.limits(usual)) / (2 * usual))

    def contrast(self, estimate: Estimate, first: int, second: int, margin: bool) -> Contrast:
        return _Propagated(estimate, first, second, self)

    def equality_test(self, estimate: Estimate, places: Sequence[int]) -> Test:
        return joint_test([estimate], places)

    def methods(self, estimate: Estimate) -> list[Method]:
        regions = self.profile.regions
        used = {
            _ELLIPSE: regions.is_ellipse,
            _PROFILE: ~regions.is_ellipse,
            corrections.LITTLE_OVERLAP: ~regions.is_ellipse,
            _JOINT: regions.joint,
            _LONG: regions.is_long,
            _CLUSTERS: regions.cluster_size,
        }
        return [method for method, ran in used.items() if ran.any()]


def estimate_from(
    index: Index, curves: ModelCurve, covariance: Floats, regions: Regions | None, **about: Any
) -> Estimate:
    """An index of some curves: from their regions or, with none, by the classical formulas."""
    values, least = index.value(curves), 0.0
    intervals: IntervalMethod = _Classical(curves)
    if regions:
        intervals = _ProfileLikelihood(Profile(regions, index), values.shape, curves, covariance)
        least = corrections.least_variance(index, regions.cases.reshape(curves.a.shape))
    errors = _DeltaMethod(index, curves, covariance)
    return Estimate(
        index=index,
        values=values,
        errors=errors,
        intervals=intervals,
        least_variance=least,
        **about,
    )


@dataclass(frozen=True, eq=False)
class _Propagated(Contrast):
    """From each condition's own limits and their correlation; see `kernels.propagation`."""

    profiles: _ProfileLikelihood

    def _propagate(self, deviate: float, null: Values = 0.0) -> Floats:
        (knots, correlation), index = self.profiles.for_differences, self.estimate.index
        pair, propagation = knots.take([self.first, self.second], axis=-2), kernel("propagation")
        terms, found = np.empty((*pair.shape[:-2], 4)), np.empty(pair.shape[:-1])
        terms[..., :1], terms[..., 1:2] = index.bounds[0], index.ceiling
        terms[..., 2], terms[..., 3] = correlation[..., self.first, self.second], null
        propagation.propagate(
            pair.reshape(-1, 2, 2, 2, len(LEVELS)), terms.reshape(-1, 4), float(deviate),
            found.reshape(-1, 2), propagation.workspace(len(LEVELS)),
        )  # fmt: skip
        return found + 0 * pair.sum(axis=(-2, -1))[..., np.newaxis]

    def own_limits(self, deviate: float) -> Interval:
        limits = self._propagate(abs(deviate))[..., :: -1 if deviate < 0 else 1]
        return Interval(limits[..., 0], limits[..., 1])

    def own_deviate(self, null: Values) -> Values:
        found = np.minimum(self._propagate(np.nan, null), LARGEST_DEVIATE)
        return found[..., 0] - found[..., 1]

    def loadings(self) -> Floats:
        return self.weights @ self.profiles.loadings

    def method(self) -> Method:
        return _PROPAGATION


_PROFILE = Method(
    "Each CI was the range of the index over the curves whose profile deviance was within the "
    "chi-square quantile on 1 df [@venzon]."
)
_ELLIPSE = Method(
    "By the software's own method, each CI of a curve that had no table of its own was the range "
    "of the index over a confidence ellipse in the normal deviate of the AUC and ln b.",
    ours=True,
)
_JOINT = Method(
    "By the software's own rule, each condition's own likelihood region was moved to the joint "
    "estimate and rescaled to the joint covariance.",
    ours=True,
)
_LONG = Method(
    "With more than 100 cutoffs, the software approximated the likelihood by that of the counts "
    "that the fit expects in 41 groups, rescaled to the covariance of the full fit.",
    ours=True,
)
_CLUSTERS = Method(
    "For clustered cases, the deviance was divided by the design effect [@rao_scott], taken as at "
    "least 1, and referred to F on 1 df and one less than the number of clusters in the class that "
    "had fewer."
)
_PROPAGATION = Method(
    "By the software's own method, which adds a correlation to Newcombe's propagation of "
    "imprecision [@newcombe], each curve's limits were taken as a function of a normal deviate, "
    "and the CI of a difference was its range over the confidence ellipse of the two correlated "
    "deviates; p was the level at which that CI reached the null value.",
    ours=True,
)
