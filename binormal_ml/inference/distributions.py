"""The reference distributions: Student's t, which with infinite df is the normal, and F."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtr, ndtri, stdtr, stdtrit

from binormal_ml.arrays import Floats, Values
from binormal_ml.data import checks

ALTERNATIVES = ("two-sided", "greater", "less")
#: Multiplies a reach, to give the low and the high end along a first axis.
SIDES = np.array([-1.0, 1.0])
#: A variance this small beside those it came from is rounding.
NEGLIGIBLE = 1e-12


class Interval(NamedTuple):
    """Two numbers, or two arrays."""

    low: Values
    high: Values


class ChiSquare(NamedTuple):
    statistic: float
    df: int
    pvalue: float


def quantile(probability: Values, df: Values = np.inf) -> Values:
    if np.ndim(df) == 0:
        return ndtri(probability) if df == np.inf else stdtrit(df, probability)
    return np.where(np.isinf(df), ndtri(probability), stdtrit(df, probability))


def critical_value(confidence_level: float, df: Values = np.inf) -> Values:
    checks.fraction(confidence_level, "confidence_level")
    return quantile((1 + confidence_level) / 2, df)


def as_t(deviate: Values, df: Values) -> Values:
    """The value of t with the same tail probability as a normal deviate."""
    return -np.sign(deviate) * quantile(ndtr(-np.abs(deviate)), df)


def as_deviate(statistic: Values, df: Values) -> Values:
    """The normal deviate with the same tail probability as a value of t."""
    if np.all(np.isinf(df)):
        return statistic
    return -np.sign(statistic) * ndtri(np.maximum(stdtr(df, -np.abs(statistic)), 1e-300))


def pvalue_of(statistic: Values, alternative: str, df: float = np.inf) -> Values:
    checks.one_of(alternative, ALTERNATIVES, "alternative")
    tail = {"two-sided": -np.abs(statistic), "greater": -statistic, "less": statistic}[alternative]
    one_sided = ndtr(tail) if np.isinf(df) else stdtr(df, tail)
    return 2 * one_sided if alternative == "two-sided" else one_sided


def root(variance: Values) -> Values:
    """A standard error, from a variance that rounding may have taken just below zero."""
    return np.sqrt(np.maximum(variance, 0))


def errors_of(covariance: Floats) -> Floats:
    return root(np.diagonal(covariance, axis1=-2, axis2=-1))


def correlation_of(covariance: Floats) -> Floats:
    errors = errors_of(covariance)
    with np.errstate(invalid="ignore", divide="ignore"):
        return covariance / (errors[..., :, np.newaxis] * errors[..., np.newaxis, :])


def square_root_of(covariance: Floats) -> Floats:
    """A matrix L with L·Lᵀ the covariance, even if that is singular."""
    variances, axes = np.linalg.eigh(covariance)
    return axes * root(variances)


def block_diagonal(blocks: list[Floats]) -> Floats:
    # SciPy has this, but importing its linear algebra would slow every command by a tenth.
    ends = np.cumsum([0, *map(len, blocks)])
    matrix = np.zeros((ends[-1], ends[-1]))
    for block, start, end in zip(blocks, ends, ends[1:], strict=False):
        matrix[start:end, start:end] = block
    return matrix


def quadratic_test(values: Floats, covariance: Floats, floor: float, error_df: float) -> ChiSquare:
    """That values with this covariance are all 0. Directions with a variance under `floor` cost
    no degree of freedom. With finite `error_df`, the p-value is from F."""
    if not np.isfinite(covariance).all():
        return ChiSquare(np.nan, len(values), np.nan)
    variances, axes = np.linalg.eigh(covariance)
    kept = variances > floor
    df = int(kept.sum())
    if not df:
        return ChiSquare(0.0, len(values), 1.0)
    statistic = float(np.sum((values @ axes)[kept] ** 2 / variances[kept]))
    pvalue = chdtrc(df, statistic) if np.isinf(error_df) else fdtrc(df, error_df, statistic / df)
    return ChiSquare(statistic, df, float(pvalue))


def wald_test(values: Floats, covariance: Floats, error_df: float) -> ChiSquare:
    """That the rows of (conditions, m) values are equal."""
    count, m = values.shape
    contrasts = np.kron(np.eye(count)[1:] - np.eye(count)[0], np.eye(m))
    differences, spread = contrasts @ values.ravel(), contrasts @ covariance @ contrasts.T
    floor = max(NEGLIGIBLE * np.trace(covariance), 1e-28)
    if np.isfinite(spread).all():
        variances, axes = np.linalg.eigh(spread)
        if np.abs(differences @ axes)[variances <= floor].max(initial=0) > 1e-6:
            return ChiSquare(np.nan, len(contrasts), np.nan)  # a difference with no variance
    return quadratic_test(differences, spread, floor, error_df)
