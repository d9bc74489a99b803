"""Every small-sample correction that has no published source.

Each is continuous in the data, and stays only because some interval or test fails without it.
"""

import numpy as np

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.indices import Index
from binormal_ml.inference.distributions import Interval
from binormal_ml.results import Method

_MOST_LEVERAGE = 0.75

LEAST_VARIANCE = Method(
    "By a rule of the software's own, a difference's normal deviate was at most √m, and at most m "
    "times the difference over the range of the index, where m is the number of cases times the "
    "square root of the number of readers; in a t test, the standard error was at least that range "
    "over the number of readings in each condition.",
    ours=True,
)
LITTLE_OVERLAP = Method(
    "By a rule of the software's own, the part of the deviance that is due to the curve's shape "
    "alone was divided by 1 + 1.8/(m + 3.2), where m is the smaller of the two classes' numbers of "
    "cases strictly inside the other's range of ratings; if both are 0, all of it was.",
    ours=True,
)
RULE_OF_THREE = Method(
    "By a rule of the software's own, which extends the rule of three, each 95% limit was at least "
    "a share 1 − 0.025^(1/n) of the way from the estimate to that end of its range, where n is the "
    "effective size of the smaller class.",
    ours=True,
)
VARIANCE_OF_CHOICE = Method(
    "By a rule of the software's own, the variance of the cost at each chosen cutoff was raised by "
    "half the square of its optimism, and by twice the squared cost of one error in each class.",
    ours=True,
)
LEVERAGE = Method(
    "By a rule of the software's own, modelled on HC3 [@mackinnon], CIs and tests used the inverse "
    "observed information, or the sandwich, plus the variance that is added when each case's or "
    "cluster's influence is divided by 1 − h; h is its least-squares leverage within its class, "
    "summed over the location and the scale, and at most 0.75.",
    ours=True,
)


def least_variance(index: Index, cases: Values, readers: Values = 1) -> Values:
    """A condition's share in the least variance that a difference is taken to have.

    Conditions that agree on every case show no variance, however few the cases are. So a difference
    always has the variance that one discordant case would give it, for each reader. An index with
    no stated range has no such share.
    """
    span = index.ceiling - index.bounds[0]
    return np.where(np.isinf(span), 0, span) ** 2 / (2 * np.square(cases, dtype=float) * readers)


def largest_deviate(least_error: Values, span: Values) -> Values:
    """By the same rule: n cases that all agree give a sign test's deviate of √n, and no more."""
    return np.sqrt(span / np.maximum(least_error, 1e-300))


def variance_of_choice(optimism: Floats, slope: Values, class_sizes: Floats) -> Floats:
    """What resamples do not show of the cost, on new cases, of cutoffs that were chosen on these.

    The optimism that is taken off is itself uncertain. And a chosen cutoff often makes no error of
    one kind, which leaves that class no variance. `class_sizes` has one row per curve.
    """
    negative, positive = np.transpose(class_sizes)
    return optimism**2 / 2 + 2 * ((slope / negative) ** 2 + 1 / positive**2)


def rule_of_three(
    limits: Interval, values: Floats, span: Interval, units: Values, tail: Values
) -> Interval:
    """Widen limits to allow for a kind of case that the sample happened not to hold.

    A share 1 − tail^(1/n) of a class goes unseen in n cases with probability `tail`, and might
    all be rated as badly, or as well, as can be. A variance knows nothing of such cases. Where
    every case agrees, this gives Clopper and Pearson's (1934) exact bound.
    """
    seen = tail ** (1 / units)
    low = span.low + seen * (values - span.low)
    high = span.high - seen * (span.high - values)
    return Interval(np.minimum(limits.low, low), np.maximum(limits.high, high))


def effective_units(units: Values, readings: Values, alone: Values, variance: Values) -> Values:
    """The n of that rule, where each of `units` cases or clusters has several `readings`.

    It is Kish's (1965) effective size, from the variance that one reading of each unit would give
    `alone`. Both variances gain that of one unit, so that a sample with no error counts each once.
    """
    one = 1 / np.square(units, dtype=float)
    return units * np.clip(np.nan_to_num((alone + one) / (variance + one)), 1, readings)


def cases_inside(counts: Floats) -> Floats:
    """For (2, n, K) counts, each class's cases that are strictly inside the other's range."""
    others = counts[::-1]
    through = others.cumsum(axis=-1)
    return np.sum(counts, axis=-1, where=(through > others) & (through < through[..., -1:]))


def overlap_factors(inside: Floats) -> Floats:
    """Factors on the deviance that is allowed: across the likelihood's ridge, and along it.

    However many cases there are, only those strictly inside the other class's range of ratings
    tell the curve's shape. Bartlett's (1937) factor for a spread estimated from m cases is about
    1 + 1.8/m. With none, the table is degenerate, exp(−deviance/2) is the very chance of seeing
    none, and the 95% limit is at −2 ln 0.05, which is 1.56 times chi-square's. The factor
    1 + 1.8/(m + 3.2) joins the two.
    """
    along = 1 + 1.8 / (inside.min(axis=0) + 3.2)
    return np.array([np.where(inside.any(axis=0), 1.0, along), along])


def from_leverage(influence: Floats, leverage: Floats, weight: Values) -> Floats:
    """What to add to a regression's covariance, from its (coefficients, cases) influences.

    A fit leans toward each case by its leverage h, so leaving the case out would move the
    estimates by its influence over 1 − h (MacKinnon and White 1985). Added to a sandwich, this
    gives their HC3. Adding it to an inverse information is ours.
    """
    excess = 1 / (1 - np.minimum(leverage, _MOST_LEVERAGE)) ** 2 - 1
    return (influence * excess * weight) @ influence.T
