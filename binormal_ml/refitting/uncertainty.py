"""Intervals from the bootstrap and the jackknife."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from binormal_ml.arrays import Floats
from binormal_ml.curves.geometry import Curve
from binormal_ml.curves.indices import Index
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data import checks
from binormal_ml.fitting.models import EMPIRICAL
from binormal_ml.inference import small_samples
from binormal_ml.inference.distributions import NEGLIGIBLE, SIDES, Interval, as_t
from binormal_ml.inference.estimate import Estimate
from binormal_ml.inference.intervals import OverCases
from binormal_ml.refitting import replicates
from binormal_ml.refitting.replicates import USUAL_DRAWS, Draws, LeaveOneOut
from binormal_ml.refitting.variants import Analysis, Variants
from binormal_ml.results import Note, NoteKind

BOOTSTRAP_INTERVALS = ("bca", "percentile", "probit", "wald")


class Resampling(OverCases):
    """The probit interval, from a covariance found by resampling."""

    difference_method = "wald"
    #: Those from which the optimism of a chosen cutpoint is found.
    own_draws = USUAL_DRAWS

    def __init__(self, analysis: Analysis, values: Floats, units: Floats) -> None:
        df = small_samples.resampling_df(analysis.ratings.conditions)
        super().__init__(analysis.indices[0], values, units, df)
        self.analysis = analysis

    def difference_limits(self, i: int, j: int, deviate: float, method: str | None) -> Interval:
        checks.one_of(method or "wald", ("wald",), "method")
        difference = self.difference(i, j)
        return difference.limits(as_t(deviate, difference.df))


class Jackknifed(Resampling):
    def __init__(
        self, analysis: Analysis, values: Floats, units: Floats, left_out: LeaveOneOut
    ) -> None:
        super().__init__(analysis, values, units)
        self.left_out = left_out

    @cached_property
    def covariance(self) -> Floats:
        return self.left_out.covariance()


class Bootstrapped(Resampling):
    """Intervals from the replicates' quantiles: Efron's (1987) BCa, or the percentile interval.

    Quantiles are too narrow in small samples. Unless the user names a method, they are taken at
    t in place of z (Hesterberg 2015).
    """

    def __init__(
        self, analysis: Analysis, values: Floats, units: Floats, draws: Floats, method: str | None
    ) -> None:
        super().__init__(analysis, values, units)
        self.draws, self.expanded = draws, method is None
        self.method = method or "bca"
        self.difference_method = method or "percentile"
        self.name = f"expanded {self.method}" if self.expanded else self.method
        kind = "bias-corrected and accelerated [@efron]" if self.method == "bca" else self.method
        self.description = f"Bootstrap intervals were of the {kind} kind" + (
            ", expanded for small samples by taking t in place of z." if self.expanded else "."
        )

    @cached_property
    def covariance(self) -> Floats:
        return replicates.sample_covariance(self.draws)

    @cached_property
    def _left_out(self) -> LeaveOneOut:
        return replicates.leave_one_out(self.analysis)

    def limits(self, deviate: float) -> Interval:
        if not self.expanded:
            return self.limits_by(self.method, deviate)
        weights = np.eye(len(self.values))
        quantiles = self._quantiles(weights, as_t(deviate, self.df), self.method)
        return self._with_unseen_cases(quantiles, deviate)

    def limits_by(self, method: str, deviate: float) -> Interval:
        checks.one_of(method, BOOTSTRAP_INTERVALS, "method")
        if method in ("probit", "wald"):
            return super().limits_by(method, deviate)
        low, high = self._quantiles(np.eye(len(self.values)), deviate, method)
        # Replicates that all agree say nothing.
        return Interval(*np.where(low < high, (low, high), super().limits(deviate)))

    def difference_limits(self, i: int, j: int, deviate: float, method: str | None) -> Interval:
        chosen = method or self.difference_method
        checks.one_of(chosen, BOOTSTRAP_INTERVALS, "method")
        if chosen in ("probit", "wald") or not np.diagonal(self.covariance)[[i, j]].all():
            return super().difference_limits(i, j, deviate, None)
        rows = np.eye(len(self.values))
        reach = as_t(deviate, self.df) if self.expanded and method is None else deviate
        low, high = self._quantiles((rows[i] - rows[j])[:, np.newaxis], reach, chosen)
        return Interval(low[0], high[0])

    def _quantiles(self, weights: Floats, reach: float, method: str) -> Interval:
        """For each column of weights on the conditions."""
        draws = self.draws[~np.isnan(self.draws).any(axis=1)] @ weights
        if len(draws) < 2:
            return Interval(*np.full((2, weights.shape[1]), np.nan))
        z = reach * SIDES[:, np.newaxis] + np.zeros(weights.shape[1])
        if method == "bca":
            # Rated data tie with the estimate often, and a tie counts a half.
            sides = np.sign(np.round(draws - self.values @ weights, 10)).mean(axis=0)
            bias = ndtri(np.clip((1 - sides) / 2, 0.5 / len(draws), 1 - 0.5 / len(draws)))
            z = bias + (bias + z) / np.maximum(1 - self._acceleration(weights) * (bias + z), 1e-9)
        columns = zip(draws.T, ndtr(z).T, strict=True)
        return Interval(*np.transpose([np.quantile(values, levels) for values, levels in columns]))

    def _acceleration(self, weights: Floats) -> Floats:
        influence = np.nan_to_num(self._left_out.deviations() @ weights)
        second, third = (self._left_out.units.multiplicity @ influence**k for k in (2, 3))
        return third / (6 * np.maximum(second, 1e-24) ** 1.5)


@dataclass(frozen=True, eq=False)
class _Optimism(Index):
    """An index's optimism, on resamples of whichever of these curves has the same scale."""

    index: Index
    observed: tuple[Polyline, ...]
    label = "optimism"

    def value(self, curve: Curve) -> Floats:
        assert isinstance(curve, Polyline)
        observed = next(each for each in self.observed if each.scale is curve.scale)
        return self.index.optimism(curve, observed) + np.zeros(len(curve.fpf))


def _optimisms(analysis: Analysis) -> tuple[_Optimism, ...]:
    observed = tuple(Polyline.from_counts(c.counts, c.scale) for c in analysis.ratings.conditions)
    return tuple(_Optimism(index, observed) for index in analysis.indices)


def is_optimistic(analysis: Analysis) -> bool:
    """Whether it chooses a cutpoint on the data that then judge it."""
    return analysis.model == EMPIRICAL and any(index.chooses for index in analysis.indices)


def without_optimism(analysis: Analysis, values: Floats, draws: Draws) -> tuple[Floats, Floats]:
    """What (indices, conditions) values would be on new cases, within each index's range; and the
    variance to add to that of their resamples."""
    indices = analysis.indices
    both = replace(analysis, indices=(*indices, *_optimisms(analysis)))
    resampled, gaps = np.split(replicates.bootstrap(both, *draws).values, 2, 1)
    optimism = small_samples.optimism(np.nanmean(gaps, axis=0))
    ceilings = np.array([[index.ceiling] for index in indices])
    sizes = np.array([ratings.class_sizes for ratings in analysis.ratings.conditions])
    effects = np.array([index.case_effects(sizes) for index in indices])
    inside = np.mean(resampled < ceilings - NEGLIGIBLE, axis=0)
    added = small_samples.variance_of_choice(optimism, effects, inside)
    return np.minimum(values - optimism, ceilings), added


ON_NEW_CASES = Note(
    NoteKind.REMARK,
    "The least cost on an empirical curve is optimistic, and more so for finer scores. So these "
    "are the costs that the cutoffs chosen here would have on new cases.",
)


def on_new_cases(estimate: Estimate) -> Estimate:
    """For a fair comparison: without the optimism of any cutpoint that was chosen on the data."""
    known = estimate.uncertainty
    if not isinstance(known, Resampling) or not is_optimistic(known.analysis):
        return estimate
    (values,), (added,) = without_optimism(known.analysis, known.values, known.own_draws)
    uncertainty = _OnNewCases(known, values, added)
    return replace(estimate, uncertainty=uncertainty, notes=(*estimate.notes, ON_NEW_CASES))


class _OnNewCases(OverCases):
    description = (
        "The optimism of each chosen cutpoint was estimated by the bootstrap, and taken off "
        "[@efron_optimism]."
    )

    def __init__(self, apparent: Resampling, values: Floats, added: Floats) -> None:
        super().__init__(apparent.index, values, apparent.units, apparent.df)
        self._covariance = apparent.covariance + np.diag(added)

    @property
    def covariance(self) -> Floats:
        return self._covariance


class EmpiricalBootstrap(Resampling):
    """For an index of empirical curves that has no formula for its variance.

    The resamples are drawn only when an error or an interval is wanted.

    The best of many cutpoints flatters the sample that chose it. The true optimum lies between
    what that cutpoint seems to give and what it would give on new cases, so the interval reaches
    from one to the other.
    """

    description = (
        f"{OverCases.description} Where a cutpoint was chosen on the data, its interval also "
        "took in the optimism of that choice [@efron_optimism]."
    )

    def __init__(self, analysis: Analysis, values: Floats, units: Floats, draws: Draws) -> None:
        super().__init__(analysis, values, units)
        self.own_draws = draws

    @cached_property
    def _variants(self) -> Variants:
        both = replace(self.analysis, indices=(self.index, *_optimisms(self.analysis)))
        return replicates.bootstrap(both, *self.own_draws)

    @cached_property
    def covariance(self) -> Floats:
        known = np.where(self.units > 1, 1, np.nan)
        return replicates.sample_covariance(self._variants.values[:, 0]) * np.outer(known, known)

    @property
    def optimism(self) -> Floats:
        """Each value less that which its choice would have on new cases."""
        return np.nanmean(self._variants.values[:, 1], axis=0)

    def _limits_from_spread(self, deviate: float) -> Interval:
        low, high = super()._limits_from_spread(deviate)
        shift = -self.optimism
        return self._in_range(Interval(low + np.minimum(shift, 0), high + np.maximum(shift, 0)))
