"""Limits for the proportions of a 2 × 2 table, and for their ratios, at every cutpoint at once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binormal_ml.arrays import Floats, Integers, Values
from binormal_ml.curves.polyline import cases_at_or_above
from binormal_ml.data.ratings import Ratings
from binormal_ml.inference.distributions import Interval, critical_value, root

#: Each cell, as weights on (false positives, true positives, negatives, positives).
FP, TP = np.array([1.0, 0, 0, 0]), np.array([0, 1.0, 0, 0])
TN, FN = np.array([-1.0, 0, 1, 0]), np.array([0, -1.0, 0, 1])


@dataclass(frozen=True)
class Proportion:
    """A share of cases at each cutpoint, with its limits."""

    value: Floats
    low: Floats
    high: Floats

    @property
    def limits(self) -> Interval:
        return Interval(self.low, self.high)

    def complement(self) -> "Proportion":
        return Proportion(1 - self.value, 1 - self.high, 1 - self.low)


def exact_limits(share: Floats, cases: Values, confidence_level: float) -> Interval:
    """Clopper and Pearson's (1934). The number of cases need not be whole."""
    from statsmodels.stats.proportion import proportion_confint

    # Most cutpoints of a long table repeat the count of the one before.
    distinct, back = np.unique(np.nan_to_num(share + 1j * cases), return_inverse=True)
    sizes = np.maximum(distinct.imag, 1e-9)
    limits = proportion_confint(distinct.real * sizes, sizes, 1 - confidence_level, "beta")
    return Interval(*np.where(np.isnan(share), np.nan, np.reshape(limits, (2, -1))[:, back]))


@dataclass(frozen=True, eq=False)
class Tables:
    """The 2 × 2 table at each of some cutpoints."""

    ratings: Ratings
    categories: Integers
    #: The false and the true positives, in two rows. They need not be those observed.
    called: Floats
    confidence_level: float

    def count(self, cell: Floats) -> Floats:
        return cell[:2] @ self.called + cell[2:] @ self.ratings.class_sizes

    def share(self, part: Floats, rest: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return self.count(part) / self.count(part + rest)

    def proportion(self, part: Floats, rest: Floats) -> Proportion:
        """One cell's share of itself and another."""
        share, cases = self.share(part, rest), self.count(part + rest)
        if self.ratings.clustered:
            cases = self._effective_cases(part, rest)
        return Proportion(
            share, *map(np.asarray, exact_limits(share, cases, self.confidence_level))
        )

    @cached_property
    def _products(self) -> Floats:
        return _cluster_products(self.ratings)[..., -1 - self.categories]

    @cached_property
    def _observed(self) -> "Tables":
        called = cases_at_or_above(self.ratings.counts)[:, -1 - self.categories]
        return Tables(self.ratings, self.categories, called, self.confidence_level)

    def _effective_cases(self, part: Floats, rest: Floats) -> Floats:
        """The independent cases that would be as informative (Korn and Graubard 1998).

        They are kept between the number of cases and their worth if every cluster were
        unanimous, and are the latter where all the cases agree. That rule is ours.
        """
        whole = part + rest
        share, cases = np.nan_to_num(self._observed.share(part, rest)), self._observed.count(whole)
        residual = part[:, np.newaxis] - whole[:, np.newaxis] * share
        squares = np.einsum("ik,ijk,jk->k", residual, self._products, residual)
        unanimous = cases**2 / np.maximum(np.einsum("i,ijk,j->k", whole, self._products, whole), 1)
        df = self.ratings.resampling_df
        binomial = share * (1 - share) * cases**2 * df / (df + 1)
        effective = np.clip(binomial / np.maximum(squares, 1e-9), unanimous, cases)
        level = self.confidence_level
        return effective * (critical_value(level) / critical_value(level, df)) ** 2


def _cluster_products(ratings: Ratings) -> Floats:
    """Sums over clusters of the products of (false positives, true positives, negatives,
    positives): (4, 4, K + 1), as the cutpoint comes down the last axis."""
    cases, size = ratings.cases, ratings.counts.shape[1]
    assert cases.cluster is not None
    order = np.lexsort([-cases.categories[0], cases.cluster])
    cluster, category, truth = cases.cluster[order], cases.categories[0, order], cases.truth[order]
    joins = np.array([~truth, truth], dtype=float)
    totals = np.array([np.bincount(cluster, row) for row in joins])
    # Each cluster's counts just after each of its cases is called positive, and just before.
    called = joins.cumsum(axis=1) - (totals.cumsum(axis=1) - totals)[:, cluster]
    after, before = (np.vstack([c, totals[:, cluster]]) for c in (called, called - joins))
    rises = [
        [np.bincount(category, after[i] * after[j] - before[i] * before[j], size) for j in range(4)]
        for i in range(4)
    ]
    products = cases_at_or_above(np.array(rises))
    products[2:, 2:] += (totals @ totals.T)[..., np.newaxis]
    return products


def ratio_limits(top: Proportion, bottom: Proportion) -> Interval:
    """Of two independent proportions, from their own limits (Donner and Zou 2012)."""

    def lowest(first: Proportion, second: Proportion) -> Floats:
        product = first.value * second.value
        near = first.low * (2 * first.value - first.low)
        far = second.high * (2 * second.value - second.high)
        return np.where(near > 0, near / (product + root(product**2 - near * far)), 0.0)

    with np.errstate(divide="ignore", invalid="ignore"):
        return Interval(lowest(top, bottom), 1 / lowest(bottom, top))
