"""One reader's fitted curves, analysed on the very counts that the truth expects.

That gives the covariance from the expected information, as in Metz's ROCPWR, and the
noncentrality of the likelihood's test.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves.geometry import ModelCurve, bivariate_ndtr
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scale
from binormal_ml.fitting import joint
from binormal_ml.fitting.curveset import GivenCurves
from binormal_ml.fitting.models import Model
from binormal_ml.fitting.regions import Region, Thresholds, block_of
from binormal_ml.inference.differences import difference_of
from binormal_ml.inference.distributions import root
from binormal_ml.inference.ladder import RUNGS, USUAL_RUNG
from binormal_ml.planning import conditions as cases
from binormal_ml.planning.formula import MAX_CASES, Goal
from binormal_ml.planning.truth import NOMINAL_CASES, Moments

#: A region takes its size from the covariance and only its shape from a table, so a few do.
_REGION_CUTOFFS = 20
#: The statistic at which a 5% test has 80% power.
_USUAL_STATISTIC = 2.8


@dataclass(frozen=True, eq=False)
class ExpectedStudy:
    moments: Moments
    model: Model
    paired: bool

    @cached_property
    def _counts(self) -> list[Floats]:
        return list(map(self.moments.expected_counts, range(len(self.moments.truth.conditions))))

    @cached_property
    def _fits(self) -> list[tuple[ModelCurve, Floats, Floats]]:
        return [cases.fitted_influences(self.model, counts) for counts in self._counts]

    @property
    def jointly(self) -> bool:
        """Whether `fit` would use the bivariate binormal model."""
        few = all(counts.shape[-1] <= joint.MAX_CATEGORIES for counts in self._counts)
        return self.paired and len(self._counts) == 2 and self.model.pairs_jointly and few

    @cached_property
    def _covariance(self) -> Floats:
        """Of the curves' parameters, in a study of the nominal size."""
        return self._joint_covariance() if self.jointly else self._marginal_covariance()

    def _joint_covariance(self) -> Floats:
        truth, sizes = self.moments.truth, self._counts[0].sum(axis=(1, 2))
        first, second = (
            np.pad(each.thresholds, [(0, 0), (1, 1)], constant_values=(-np.inf, np.inf))
            for each in truth.conditions
        )
        r = truth.correlations.conditions[:, np.newaxis, np.newaxis]
        below = bivariate_ndtr(first[:, :, np.newaxis], second[:, np.newaxis], r)
        shares = np.diff(np.diff(below, axis=1), axis=2)
        counts = np.where(shares > 1e-12, shares, 0) * sizes[:, np.newaxis, np.newaxis]
        tables = np.pad(counts[:, np.newaxis], [(0, 0), (0, 0), (0, 1), (0, 1)])  # none is unread
        alone = joint.fit_margins(tables, self.model, "expected")
        return joint.fit_pairs(tables, *alone, self.model, "expected").covariance[0]

    def _marginal_covariance(self) -> Floats:
        truth, sizes = self.moments.truth, self._counts[0].sum(axis=(1, 2))
        covariance, coefficients = np.zeros((2 * len(self._fits),) * 2), []
        terms = cases.terms_for(self.moments.reach)
        for i, (each, (_, _, effects)) in enumerate(zip(truth.conditions, self._fits, strict=True)):
            shares = each.shares(np.zeros(1))
            effects = cases.centred(effects[:, :, 0], shares)
            block_of(covariance, i)[:] = np.einsum(
                "gmk,gnk,g->mn", effects * shares, effects, 1 / sizes
            )
            coefficients.append(
                cases.hermite_coefficients(each.thresholds[:, np.newaxis], effects, terms)
            )
        if len(coefficients) == 2:
            products = np.einsum("gmt,gnt->mngt", *coefficients)
            covariance[:2, 2:] = cases.mehler(products, truth.correlations.conditions) @ (1 / sizes)
            covariance[2:, :2] = covariance[:2, 2:].T
        return covariance

    @cached_property
    def error_of_one_case(self) -> float:
        """The standard error of the difference, or of the only curve's index."""
        index = self.curves(1, small_sample=False).uncertainty(self.moments.index)
        if len(index.values) == 1:
            return float(root(index.covariance[0, 0]))
        return float(difference_of(index.values, index.covariance)[1])

    def stretch(self, goal: Goal, small_sample: bool) -> float:
        """The effect in standard errors over the test's own statistic, on the expected counts.

        Each grows as the root of the number of cases, so one size serves for all.
        """
        if not self.error_of_one_case > 0:
            return 1.0
        of_one_case = goal.effect / self.error_of_one_case
        n_cases = float(np.clip((_USUAL_STATISTIC / of_one_case) ** 2, 10, MAX_CASES))
        uncertainty = self.curves(n_cases, small_sample).uncertainty(self.moments.index)
        if len(uncertainty.values) == 1:
            statistic = uncertainty.ladder.statistic(goal.null_value)[0]
        else:
            statistic = uncertainty.difference(0, 1, goal.null_value).statistic(goal.null_value)
        # With no statistic, the effect is too small for the largest study.
        return of_one_case * np.sqrt(n_cases) / abs(statistic) if abs(statistic) > 0 else 1.0

    def widening(self, n_cases: float) -> float:
        """The likelihood's 95% interval over the standard error's, on the expected counts."""
        uncertainty = self.curves(n_cases, small_sample=True).uncertainty(self.moments.index)
        one, usual = len(uncertainty.values) == 1, RUNGS[USUAL_RUNG]
        low, high = (uncertainty if one else uncertainty.difference(0, 1)).limits(usual)
        return float(np.sum(high - low) * np.sqrt(n_cases) / (2 * usual * self.error_of_one_case))

    def curves(self, n_cases: float, small_sample: bool) -> GivenCurves:
        """As they would be fitted to so many cases, but with no allowance for a small sample."""
        covariance, regions = self._covariance * NOMINAL_CASES / n_cases, []
        for i, (curves, cutoffs, _) in enumerate(self._fits):
            kept = np.arange(cutoffs.shape[1])[:: 1 + cutoffs.shape[1] // _REGION_CUTOFFS]
            counts = np.add.reduceat(self._counts[i][:, 0], np.r_[0, kept + 1], axis=1)
            ratings = Ratings(counts * n_cases / NOMINAL_CASES, Scale(np.arange(len(kept) + 1)))
            thresholds = Thresholds(ratings, cutoffs[0, kept], np.arange(len(kept)) + 1)
            block = block_of(covariance, i)
            regions.append(Region(self.model, curves[0], block, thresholds, joint=True))
        names = ("first", "second")[: len(regions)]
        return GivenCurves(self.model, small_sample, names, tuple(regions), covariance)
