"""Hanley and McNeil's standard error (1982) and their correlation between two areas (1983)."""

from itertools import combinations

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Floats
from binormal_ml.curves.geometry import bivariate_ndtr
from binormal_ml.curves.polyline import placements
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError


def variance(counts: Floats) -> float:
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


def covariance(ratings: Ratings | PairedRatings) -> Floats:
    conditions = ratings.conditions
    correlation = np.eye(len(conditions))
    for i, j in combinations(range(len(conditions)), 2):
        assert isinstance(ratings, PairedRatings)
        area = np.mean([placements(conditions[k].counts)[0] for k in (i, j)])
        within = np.mean(_rating_correlations(ratings.select(i, j)))
        correlation[i, j] = correlation[j, i] = area_correlation(float(within), float(area))
    errors = np.sqrt(np.maximum([variance(condition.counts) for condition in conditions], 0))
    return correlation * np.outer(errors, errors)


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
