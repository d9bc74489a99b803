"""The errors of empirical areas, sensitivities and specificities, from their formulas."""

from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.geometry import bivariate_ndtr
from binormal_ml.curves.indices import Index, RatingIndex
from binormal_ml.curves.polyline import placements
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.inference import sandwich
from binormal_ml.inference.distributions import NEGLIGIBLE, Interval, root, z_statistic
from binormal_ml.inference.errors import Errors, ErrorTerm
from binormal_ml.inference.estimate import Contrast, Estimate
from binormal_ml.inference.intervals import Mover, OverCases
from binormal_ml.results import Method


class DeLong(Errors):
    """DeLong, DeLong and Clarke-Pearson's (1988) covariance: the sandwich of placement values.

    It covers partly paired cases, and clusters as in Obuchowski (1997). A sensitivity or a
    specificity has a case's success in place of its placement.
    """

    def __init__(self, index: Index, ratings: Ratings | PairedRatings) -> None:
        self.index, self.ratings = index, ratings
        self.df = ratings.resampling_df if ratings.clustered else np.inf
        values, self.scores = zip(*(_scores(index, c) for c in ratings.conditions), strict=True)
        self.values = np.array(values)

    def _influences(self) -> list[sandwich.Influence]:
        return [
            sandwich.Influence(scores[np.newaxis] / ratings.class_sizes[:, None], ratings.counts)
            for scores, ratings in zip(self.scores, self.ratings.conditions, strict=True)
        ]

    @cached_property
    def covariance(self) -> Floats:  # type: ignore[override]
        conditions, influences = self.ratings.conditions, self._influences()
        scalings = zip(*map(sandwich.obuchowski_scales, conditions), strict=True)
        parts = [
            sandwich.covariance(conditions, self.ratings.cases, influences, s) for s in scalings
        ]
        return np.sum(parts, axis=0)

    @cached_property
    def own(self) -> ErrorTerm:
        """An area's variance can rest on a few outlying cases, and so has Satterthwaite's df."""
        if isinstance(self.index, RatingIndex):
            return super().own
        pairs = zip(self.ratings.conditions, self._influences(), strict=True)
        df = [sandwich.satterthwaite_df(ratings, each.effects[0]) for ratings, each in pairs]
        return super().own._replace(df=np.array(df))


def _scores(index: Index, ratings: Ratings) -> tuple[float, Floats]:
    """The index, and the score of a case in each class and category, of which it is a mean."""
    if not isinstance(index, RatingIndex):
        return placements(ratings.counts)
    called = np.arange(ratings.counts.shape[1]) >= ratings.scale.first_positive(index.at_rating)
    scores = np.zeros_like(ratings.counts)
    scores[index.group] = called if index.group else ~called
    return float(np.sum(scores * ratings.counts) / ratings.class_sizes[index.group]), scores


class Proportions(OverCases):
    """For sensitivities or specificities, whose differences are too skewed for Wald's test."""

    def contrast(self, estimate: Estimate, first: int, second: int, margin: bool) -> Contrast:
        assert isinstance(estimate.errors, DeLong)
        read = estimate.errors.ratings.cases.categories[[first, second]] >= 0
        if np.array_equal(*read):
            return _Score(estimate, first, second)
        return Mover(estimate, first, second, "Wilson")  # Newcombe's, for partly paired cases


class _Score(Contrast):
    """Tango's (1998) score test for paired proportions, which for equality is McNemar's.

    With clusters, the variance is that of the clusters' sums about the null value if that is
    larger. For clusters of one size, that is the test of Durkalski and others (2003).
    """

    @cached_property
    def _sums(self) -> tuple[float, Values, Values]:
        """The share of discordant cases; and each cluster's summed difference, and its size."""
        errors, index = self.estimate.errors, self.estimate.index
        assert isinstance(errors, DeLong) and isinstance(index, RatingIndex)
        cases = errors.ratings.cases
        rows = (cases.truth == index.group) & (cases.categories[self.first] >= 0)
        first, second = (
            errors.scores[i][index.group, cases.categories[i, rows]]
            for i in (self.first, self.second)
        )
        weight, cluster = cases.weight[rows], 0 * rows if cases.cluster is None else cases.cluster
        sums = [np.bincount(cluster[rows], each) for each in ((first - second) * weight, weight)]
        return float(np.abs(first - second) @ weight / weight.sum()), sums[0], sums[1]

    def own_deviate(self, null: Values) -> Values:
        (discordant, differences, sizes), d = self._sums, self.value
        # The share that only the second condition gets right, fitted with the difference at `null`.
        middle = discordant - null * (2 - d)
        second_only = (middle + root(middle**2 + 4 * (discordant - d) * null * (1 - null))) / 4
        variance = (2 * second_only + null * (1 - null)) / sizes.sum()
        if np.isfinite(self.estimate.df):  # there are clusters
            variance = max(variance, np.sum((differences - null * sizes) ** 2) / sizes.sum() ** 2)
        return z_statistic(d - null, root(variance))

    def own_limits(self, deviate: float) -> Interval:
        from scipy.optimize import brentq  # slow to import

        def limit(side: int) -> float:
            def excess(null: float) -> float:
                return float(-side * self.own_deviate(null) - deviate)

            end = side * (1 - NEGLIGIBLE)
            return brentq(excess, self.value, end, xtol=1e-14) if excess(end) > 0 else float(side)

        return Interval(limit(-1), limit(1))

    def method(self) -> Method:
        text = f"Differences in {self.estimate.index.noun} had Tango's score test and CI [@tango]"
        if len(self._sums[2]) == 1:
            return Method(f"{text}.")
        return Method(
            f"{text}. By the software's own rule, the variance was replaced by that of the "
            "clusters' sums about the null value where this was larger, which for clusters of "
            "equal size is Durkalski's test [@durkalski].",
            ours=True,
        )


class HanleyMcNeil(DeLong):
    """Hanley and McNeil's standard error (1982) and their correlation between two areas (1983)."""

    @cached_property
    def covariance(self) -> Floats:  # type: ignore[override]
        ratings, correlation = self.ratings, np.eye(len(self.values))
        for i, j in combinations(range(len(self.values)), 2):
            assert isinstance(ratings, PairedRatings)
            within = float(np.mean(_rating_correlations(ratings.select(i, j))))
            correlation[i, j] = correlation[j, i] = area_correlation(
                within, self.values[[i, j]].mean()
            )
        errors = root([_hanley_mcneil_variance(each.counts) for each in ratings.conditions])
        return correlation * np.outer(errors, errors)


def _hanley_mcneil_variance(counts: Floats) -> float:
    """With Q₁ and Q₂ counted from the table, ties included."""
    area, shares = placements(counts)
    sizes = counts.sum(axis=1)
    if sizes.min() < 2:
        return np.nan
    fractions = counts / sizes[:, np.newaxis]
    q = np.sum(fractions * (shares**2 + fractions[::-1] ** 2 / 12), axis=1)
    return float((area * (1 - area) + (sizes[::-1] - 1) @ (q - area**2)) / sizes.prod())


def area_correlation(rating_correlation: float, area: float) -> float:
    """Between two areas, from that between the ratings, for normal classes of equal variance.

    Two comparisons of a negative with a positive that share one case have half its correlation.
    """
    z = ndtri(area := min(max(area, 1e-6), 1 - 1e-6))
    shared, alone = (bivariate_ndtr(z, z, r / 2) - area**2 for r in (rating_correlation, 1.0))
    return float(shared / alone)


def _rating_correlations(pair: PairedRatings) -> list[float]:
    """In each class: Pearson's for two continuous scores, and otherwise Kendall's tau-b."""
    cases, scales = pair.cases, [condition.scale for condition in pair.conditions]
    if not all(scale.continuous and scale.levels.dtype.kind != "O" for scale in scales):
        return [_kendall(table[:-1, :-1]) for table in pair.table]
    scores = np.array(
        [
            scale.levels[category] * (1.0 if scale.higher_is_positive else -1.0)
            for scale, category in zip(scales, cases.categories, strict=True)
        ]
    )
    if np.isinf(scores).any():
        raise DataError('Infinite scores have no Pearson correlation. Use variance="delong".')
    matrices = [np.cov(scores[:, cases.truth == group], ddof=0) for group in (0, 1)]
    return [_ratio(m[0, 1], m[0, 0] * m[1, 1]) for m in matrices]


def _kendall(table: Floats) -> float:
    above = np.cumsum(table, axis=0) - table
    left = np.cumsum(above, axis=1) - above
    right = above.sum(axis=1, keepdims=True) - left - above
    untied = [(table.sum() ** 2 - np.sum(table.sum(axis=axis) ** 2)) / 2 for axis in (0, 1)]
    return _ratio(np.sum(table * (left - right)), untied[0] * untied[1])


def _ratio(product: float, variances: float) -> float:
    return float(product / np.sqrt(variances)) if variances > 0 else 0.0
