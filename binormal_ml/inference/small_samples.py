"""Every allowance that is made for a small sample. Each is cited, or marked as ours."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.indices import Index, RatingIndex
from binormal_ml.data.ratings import Ratings
from binormal_ml.inference.distributions import ChiSquare, Interval, critical_value

_MOST_LEVERAGE = 0.75


def independent_units(ratings: Ratings) -> Floats:
    """The cases, or the clusters, that have a member in each class."""
    cases = ratings.clustered_cases
    if cases is None or cases.cluster is None:
        return ratings.class_sizes
    return np.array([len(np.unique(cases.cluster[cases.truth == g])) for g in (0, 1)], dtype=float)


def fewest_units(conditions: Sequence[Ratings]) -> float:
    return float(min(independent_units(ratings).min() for ratings in conditions))


def units_behind(index: Index, conditions: Sequence[Ratings]) -> Floats:
    """For each condition, the cases or clusters in the smallest class that an index depends on."""
    units = np.array([independent_units(ratings) for ratings in conditions])
    return units[:, index.group] if isinstance(index, RatingIndex) else units.min(axis=1)


def likelihood_df(ratings: Ratings) -> float:
    """The deviance is referred to t², on these degrees of freedom, in place of chi-square. Ours.

    For two normal samples of equal size, this is the correction that makes the likelihood-ratio
    test exact to second order. Unequal classes count as two of their harmonic mean size.
    """
    if ratings.clustered:
        return resampling_df([ratings])
    return float(likelihood_df_for(*ratings.class_sizes))


def likelihood_df_for(n_negative: Values, n_positive: Values) -> Values:
    """The same for so many independent cases, which may be those of a study still to be done."""
    return np.maximum(4 / (1 / n_negative + 1 / n_positive) - 2, 1.0)


def overlap_allowance(counts: Floats) -> Floats:
    """Factors on the deviance that is allowed: across the likelihood's ridge, and along it. Ours.

    However many cases there are, only those strictly inside the other class's range of ratings
    tell the curve's shape. Bartlett's (1937) factor for a spread estimated from m cases is about
    1 + 1.8/m. With none, the table is degenerate, exp(−deviance/2) is the very chance of seeing
    none, and the 95% limit is at −2 ln 0.05, which is 1.56 times chi-square's. The factor
    1 + 1.8/(m + 3.2) joins the two.
    """
    inside = []
    for cases, others in (counts, counts[::-1]):
        first, last = np.flatnonzero(others)[[0, -1]]
        inside.append(cases[first + 1 : last].sum())
    along = 1 + 1.8 / (min(inside) + 3.2)
    return np.array([1.0 if any(inside) else along, along])


def resampling_df(conditions: Sequence[Ratings]) -> float:
    """For a variance taken from the spread of cases or clusters: one less than the fewest in a
    class, which is Hsu's (1938) lower bound on Welch's degrees of freedom."""
    return max(fewest_units(conditions) - 1, 1.0)


def satterthwaite_df(effects: Floats, counts: Floats) -> float:
    """Satterthwaite's (1946) degrees of freedom for a sum of squared effects, from their kurtosis.

    Each row is a stratum. A few outliers leave few degrees of freedom.
    """
    squares = effects**2
    sums = np.sum(counts * squares, axis=1)
    spread = np.sum(counts * squares**2) - np.sum(sums**2 / counts.sum(axis=1))
    return float(min(2 * sums.sum() ** 2 / spread, counts.sum())) if spread > 0 else counts.sum()


def at_corners(correlation: Floats, variances: Floats) -> Floats:
    """The correlation of two estimates, given their delta-method variances on a last axis. Ours.

    An optimum on a corner has no variance, and so V gives it no correlation with anything. It takes
    the least favourable one: the two conditions then differ only if their own intervals are apart.
    """
    return np.where((variances == 0).any(axis=-1), -1.0, correlation)


def at_most_separately(joint: ChiSquare, parts: Sequence[ChiSquare]) -> ChiSquare:
    """A joint test that takes no more evidence than the sum of its parts' own. Ours.

    Any excess comes from the parts' correlation alone. Near a model's edge, V puts that close to
    ±1, and two unremarkable differences would pass for an overwhelming one.
    """
    total = sum(part.statistic for part in parts)
    if not total < joint.statistic:
        return joint
    return ChiSquare(total, joint.df, float(chdtrc(joint.df, total)))


def with_unseen_cases(
    limits: Interval, values: Floats, span: Interval, units: Floats, tail: Values
) -> Interval:
    """Widen limits to allow for a kind of case that the sample happened not to hold. Ours.

    A share 1 − tail^(1/n) of a class goes unseen in n cases with probability `tail`, and might
    all be rated as badly, or as well, as can be. A variance knows nothing of such cases. Where
    every case agrees, this gives Clopper and Pearson's (1934) exact bound.
    """
    seen = tail ** (1 / units)
    low = span.low + seen * (values - span.low)
    high = span.high - seen * (span.high - values)
    return Interval(np.minimum(limits.low, low), np.maximum(limits.high, high))


def gain_from_averaging(of_readers: Floats, of_means: Floats) -> Floats:
    """How many readings of a case a mean over readers is worth: Kish's (1965) effective size.

    The variances over cases have a row a modality, NaN for an absent reader. Readers who agree on
    every case count as one, and those who err independently count in full.
    """
    read = ~np.isnan(of_readers)
    readers = np.maximum(read.sum(axis=-1), 1)
    typical = np.where(read, of_readers, 0).sum(axis=-1) / readers
    return np.clip(typical / np.where(of_means > 0, of_means, np.inf), 1, readers)


def from_leverage(influence: Floats, leverage: Floats, weight: Values) -> Floats:
    """What to add to a regression's covariance, from its (coefficients, cases) influences.

    A fit leans toward each case by its leverage h, so leaving the case out would move the
    estimates by its influence over 1 − h (MacKinnon and White 1985). Added to a sandwich, this
    gives their HC3. Adding it to an inverse information is ours.
    """
    excess = 1 / (1 - np.minimum(leverage, _MOST_LEVERAGE)) ** 2 - 1
    return (influence * excess * weight) @ influence.T


def log_spread_bias(leverage: Floats) -> Floats:
    """Of ln σ by maximum likelihood: for n normal cases and p coefficients of the mean, it is
    −(p + 1)/2n, which is half the leverage for the mean and the spread together."""
    return -np.minimum(leverage, _MOST_LEVERAGE) / 2


def for_squared_scores(covariance: Floats, spreads: Floats, df: float) -> Floats:
    """What to add to a sandwich for the coefficients of spread, which `spreads` picks out. Ours.

    Their scores are squares of normal deviates, with kurtosis 15. By Satterthwaite's rule their
    variance has a seventh of the usual degrees of freedom, and so a larger t.
    """
    ratio = critical_value(0.95, max(df / 7, min(df, 4))) / critical_value(0.95, df)
    shared = covariance @ spreads.T
    return (ratio**2 - 1) * shared @ np.linalg.pinv(spreads @ shared, hermitian=True) @ shared.T


def optimism(in_resamples: Floats) -> Floats:
    """The optimism of a cutpoint chosen on the data, from Efron's (1983) estimate of it. Ours.

    A resample's curve holds the sample's noise and as much again. The gain from picking the best
    of many cutpoints grows as the variance to the power 2/3, and Efron's estimate counts the half
    of it that is the resample's own. It so finds 2^(2/3)/2 of the optimism.
    """
    return 2 ** (1 / 3) * in_resamples


def variance_of_choice(optimism: Floats, case_effects: Floats, share_inside: Floats) -> Floats:
    """What the bootstrap's variance of a least empirical cost lacks, for new cases. Ours.

    The optimism that is taken off is itself uncertain. And a chosen cutoff often has no error of
    one kind, and so no variance from that class: each class gets the variance of two more errors.
    `case_effects` has what one error costs, along a last axis of classes. A corner is certain, so
    that part counts only for the share of resamples that choose another point.
    """
    return optimism**2 / 2 + 2 * share_inside * np.sum(case_effects**2, axis=-1)


def jackknife_df(deviations: Floats) -> Floats:
    """`satterthwaite_df` for many sums of squares at once, each along the last axis."""
    count, squares = deviations.shape[-1], deviations**2
    total = squares.sum(axis=-1)
    spread = np.sum(squares**2, axis=-1) - total**2 / count
    return np.where(
        spread > 1e-40, np.minimum(2 * total**2 / np.maximum(spread, 1e-40), count), count
    )


def one_case_of_cost(slopes: Floats, class_sizes: Floats) -> Floats:
    """The least by which one case can move slope·FPF − TPF: (slopes, curves), from (curves, 2)."""
    return np.minimum(slopes[:, np.newaxis] / class_sizes[:, 0], 1 / class_sizes[:, 1])


def bias_of_cost(by_jackknife: Floats, standard_error: Floats) -> Floats:
    """The jackknife's bias of an optimal cost, kept within half its standard error. Ours.

    Where the optimum is about to jump to a corner, the cost has a kink, and the jackknife's figure
    grows without bound. The bias that a kink really causes is at most 0.4 standard errors.
    """
    return np.clip(by_jackknife, -standard_error / 2, standard_error / 2)


def for_mean_costs(
    variance: Floats, from_cases: Floats, df: Floats, case_df: Values, bias: Values, least: Floats
) -> tuple[Floats, Floats]:
    """The error and the degrees of freedom for a t test of mean optimal costs. Ours.

    A least cost is slightly optimistic even on a fitted curve, and that bias does not average out
    over readers, so its square is added. Optima on corners have no variance, so the variance is at
    least that of one case in each set of readings. Hillis's degrees of freedom take the cases'
    part of the variance as known, but at extreme slopes it rests on a few cases.
    """
    share = from_cases / np.maximum(variance, least)
    with np.errstate(divide="ignore"):
        return np.sqrt(np.maximum(variance + bias**2, least)), 1 / (1 / df + share**2 / case_df)
