"""Reference distributions, and the linear algebra of covariances."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import betaincinv, chdtrc, chdtri, fdtrc, ndtr, ndtri, stdtr, stdtrit

from binormal_ml.arrays import Floats, Values
from binormal_ml.data import checks
from binormal_ml.text import p_text

ALTERNATIVES = ("two-sided", "greater", "less")
#: A quantity this small, beside those it came from, is rounding error.
NEGLIGIBLE = 1e-12
#: Its tail probability is the least that a float holds.
LARGEST_DEVIATE = 37.0


class Interval(NamedTuple):
    """Two numbers, or two arrays."""

    low: Values
    high: Values


class Test(NamedTuple):
    """A chi-square statistic on `df` degrees of freedom; or, where `df` is infinite, a z statistic.

    If `error_df` is finite, the p-value is that of statistic/df as F on `df` and `error_df`.
    """

    statistic: Values
    df: float
    pvalue: Values
    error_df: float = np.inf
    #: Where the p-value is of several tests together, and not the statistic's own: by what method.
    combined: str = ""

    @classmethod
    def chi_square(cls, statistic: float, df: float, error_df: float = np.inf) -> Self:
        pvalue = (
            chdtrc(df, statistic) if np.isinf(error_df) else fdtrc(df, error_df, statistic / df)
        )
        return cls(float(statistic), df, float(pvalue), float(error_df))

    def at_most(self, deviate: Values) -> Self:
        """With evidence no stronger than that of a normal deviate."""
        pvalue, df, error_df = pvalue_of(deviate), self.df, self.error_df
        if not self.pvalue < pvalue:
            return self
        statistic = chdtri(df, pvalue)
        if np.isfinite(error_df):
            statistic = error_df * (1 / betaincinv(error_df / 2, df / 2, pvalue) - 1)
        return self._replace(statistic=float(statistic), pvalue=float(pvalue))

    def describe(self) -> str:
        """As a sentence has it: "F = 9.22 on 1 and 33.5 df, p = 0.0046"."""
        if self.combined:
            return f"{self.combined}, {p_text(self.pvalue)}"
        test = f"chi-square = {self.statistic:.2f} on {self.df:.3g}"
        if np.isfinite(self.error_df):
            test = f"F = {self.statistic / self.df:.2f} on {self.df:.3g} and {self.error_df:.1f}"
        return f"{test} df, {p_text(self.pvalue)}"


def quantile(probability: Values, df: Values = np.inf) -> Values:
    """Of Student's t, which with infinite degrees of freedom is the normal distribution."""
    if np.ndim(df) == 0:
        return ndtri(probability) if df == np.inf else stdtrit(df, probability)
    return np.where(np.isinf(df), ndtri(probability), stdtrit(df, probability))


def critical_value(confidence_level: float, df: Values = np.inf) -> Values:
    checks.fraction(confidence_level, "confidence_level")
    return quantile((1 + confidence_level) / 2, df)


def as_t(deviate: Values, df: Values) -> Values:
    """The value of t with the same tail probability as a normal deviate."""
    if np.all(np.isinf(df)):
        return deviate
    # Far in the tail SciPy gives infinity or NaN, and an error of 0 must still have a reach of 0.
    size = np.fmin(np.abs(quantile(ndtr(-np.abs(deviate)), df)), 1e100)
    return np.sign(df) * np.sign(deviate) * size


def as_deviate(statistic: Values, df: Values) -> Values:
    """The normal deviate with the same tail probability as a value of t."""
    if np.all(np.isinf(df)):
        return statistic
    return -np.sign(statistic) * ndtri(np.maximum(stdtr(df, -np.abs(statistic)), 1e-300))


def pvalue_of(deviate: Values, alternative: str = "two-sided") -> Values:
    checks.one_of(alternative, ALTERNATIVES, "alternative")
    if alternative == "two-sided":
        return 2 * ndtr(-np.abs(deviate))
    return ndtr(-deviate if alternative == "greater" else deviate)


def z_statistic(difference: Values, error: Values) -> Values:
    """With no variance, no difference is no evidence, and any other cannot be tested."""
    unknown = np.where((np.abs(difference) < NEGLIGIBLE) & (error == 0), 0.0, np.nan)
    return np.where(error > 0, difference / np.where(error > 0, error, 1), unknown)[()]


def without_rounding(variance: Values, terms: Values) -> Values:
    """0 in place of a variance that is rounding error, beside the terms it was summed from."""
    return np.where(variance <= NEGLIGIBLE * (terms + NEGLIGIBLE), 0.0, variance)[()]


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
    return axes * root(variances)[..., np.newaxis, :]


def block_diagonal(blocks: list[Floats]) -> Floats:
    """SciPy's, which is imported only when there is something to join."""
    if len(blocks) == 1:
        return blocks[0]
    from scipy.linalg import block_diag

    return block_diag(*blocks)


def quadratic_test(
    values: Floats, covariance: Floats, floor: float, error_df: float = np.inf
) -> Test:
    """That values with this covariance are all 0.

    A direction whose variance is under `floor` costs no degree of freedom.
    """
    if not np.isfinite(covariance).all():
        return Test(np.nan, len(values), np.nan)
    variances, axes = np.linalg.eigh(covariance)
    if not (kept := variances > floor).any():
        return Test(0.0, len(values), 1.0)
    statistic = np.sum((values @ axes)[kept] ** 2 / variances[kept])
    return Test.chi_square(statistic, int(kept.sum()), error_df)


def wald_test(
    values: Floats, covariance: Floats, error_df: float = np.inf, least: float = 0.0
) -> Test:
    """That the rows of (conditions, m) values are equal.

    Their variances, summed over orthogonal contrasts, are at least `least`: each has its share.
    """
    count, m = values.shape
    contrasts = np.kron(np.linalg.qr(np.ones((count, 1)), "complete")[0][:, 1:].T, np.eye(m))
    differences = contrasts @ (values - values[0]).ravel()
    spread = contrasts @ covariance @ contrasts.T
    if not np.isfinite(spread).all():
        return Test(np.nan, len(contrasts), np.nan)
    variances, axes = np.linalg.eigh(spread)
    variances = without_rounding(variances, np.trace(covariance))
    deviates = z_statistic(differences @ axes, np.sqrt(np.maximum(variances, least / (count - 1))))
    df = int(np.count_nonzero((variances > 0) | (np.abs(deviates) > np.sqrt(NEGLIGIBLE))))
    return Test.chi_square(deviates @ deviates, df or len(contrasts), error_df)
