"""Differences between conditions, with their tests and intervals, for every method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtr

from binormal_ml.arrays import Floats
from binormal_ml.curves.estimate import (
    ALTERNATIVES,
    Estimate,
    Interval,
    correlation_of,
    critical_value,
    pvalue_of,
    quantile,
    root,
)
from binormal_ml.curves.geometry import Values
from binormal_ml.curves.indices import Index, OptimalCost
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.presentation import Block, Result, Table, number, p_text, percent, plain

# A variance this small beside those it came from is rounding.
_NEGLIGIBLE = 1e-12


def difference_of(
    values: Floats, covariance: Floats, i: int = 0, j: int = 1
) -> tuple[Values, Values]:
    """values[i] − values[j] and its standard error, both exactly 0 for identical conditions."""
    total = covariance[..., i, i] + covariance[..., j, j]
    variance = total - 2 * covariance[..., i, j]
    flat = (variance <= _NEGLIGIBLE * total) | (total < 1e-28)
    difference = values[..., i] - values[..., j]
    difference = np.where(flat & (np.abs(difference) < _NEGLIGIBLE), 0.0, difference)
    return difference[()], np.where(flat, 0.0, root(variance))[()]


def z_statistic(difference: Values, error: Values) -> Values:
    """With no variance, no difference is no evidence, and any other cannot be tested."""
    unknown = np.where((difference == 0) & (error == 0), 0.0, np.nan)
    return np.where(error > 0, difference / np.where(error > 0, error, 1), unknown)[()]


def chi_square(values: Floats, covariance: Floats, error_df: float) -> tuple[float, int, float]:
    """Test that the rows of (conditions, m) values are equal. Identical ones cost no df.

    Where the covariance has finite degrees of freedom, the p-value is from F.
    """
    count, m = values.shape
    contrasts = np.kron(np.eye(count)[1:] - np.eye(count)[0], np.eye(m))
    if not np.isfinite(covariance).all():
        return np.nan, len(contrasts), np.nan
    variances, axes = np.linalg.eigh(contrasts @ covariance @ contrasts.T)
    along = axes.T @ contrasts @ values.ravel()
    kept = variances > max(_NEGLIGIBLE * np.trace(covariance), 1e-28)
    if np.abs(along[~kept]).max(initial=0) > 1e-6:
        return np.nan, len(contrasts), np.nan
    statistic, df = float(np.sum(along[kept] ** 2 / variances[kept])), int(kept.sum())
    if not df:
        return 0.0, len(contrasts), 1.0
    pvalue = chdtrc(df, statistic) if np.isinf(error_df) else fdtrc(df, error_df, statistic / df)
    return statistic, df, float(pvalue)


@dataclass(frozen=True)
class Hypothesis:
    """What is tested about first minus second. A margin asks if the first is not inferior."""

    alternative: str = "two-sided"
    margin: float | None = None
    confidence_level: float = 0.95

    @classmethod
    def checked(
        cls, index: Index, alternative: str | None, margin: float | None, confidence_level: float
    ) -> "Hypothesis":
        checks.fraction(confidence_level, "confidence_level")
        checks.one_of(alternative or "two-sided", ALTERNATIVES, "alternative")
        if margin is None:
            return cls(alternative or "two-sided", None, confidence_level)
        better = "greater" if index.higher_is_better else "less"
        if alternative not in (None, better):
            raise DataError(
                f"A margin tests that the first condition is not inferior, which for the "
                f"{index.label} is alternative={better!r}. Leave the alternative out, or exchange "
                "the conditions."
            )
        low, high = index.bounds
        if (margin := checks.positive_number(margin, "The margin")) >= high - low:
            raise DataError(
                f"The margin is {margin:g}, but the {index.label} spans only {high - low:g}. Give "
                "it in those units: five points of area are 0.05."
            )
        return cls(better, margin, confidence_level)

    @property
    def null_value(self) -> float:
        return (
            0.0 if self.margin is None else self.margin * (1 if self.alternative == "less" else -1)
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """First minus second. The statistic is z, or t where `df` is finite."""

    index: Index
    names: tuple[str, str]
    values: tuple[float, float]
    difference: float
    standard_error: float
    statistic: float
    df: float
    pvalue: float
    hypothesis: Hypothesis
    method: str
    #: "difference", or "normal deviates" where the test is on those.
    test_scale: str = "difference"
    #: Among several comparisons, the p-value that allows for the others.
    adjusted_pvalue: float | None = None
    notes: tuple[str, ...] = ()
    #: Two fractions' deviates and their covariance, where the interval is built from those.
    skewed: tuple[Floats, Floats] | None = None

    def confidence_interval(self, confidence_level: float | None = None) -> Interval:
        """For the difference; open at one end if the test is one-sided."""
        level = self.hypothesis.confidence_level if confidence_level is None else confidence_level
        side, reach = self.hypothesis.alternative, critical_value(level, self.df)
        reach = reach if side == "two-sided" else quantile(level, self.df)
        below = above = reach * self.standard_error
        if self.skewed is not None and self.standard_error > 0:
            below, above = _recovered_reach(*self.skewed, reach)
        return Interval(
            -np.inf if side == "less" else float(self.difference - below),
            np.inf if side == "greater" else float(self.difference + above),
        )

    @property
    def significant(self) -> bool:
        pvalue = self.pvalue if self.adjusted_pvalue is None else self.adjusted_pvalue
        return bool(pvalue < 1 - self.hypothesis.confidence_level)

    @property
    def conclusion(self) -> str:
        """Which condition is ahead, what was tested and what came of it."""
        first, second = map(repr, self.names)
        label, test = self.index.label, self.hypothesis
        leads = (self.difference > 0) == self.index.higher_is_better
        ahead, behind = (first, second) if leads else (second, first)
        lead = f"{ahead} is ahead of {behind} in {label}, by {abs(self.difference):.4f}"
        if self.difference == 0:
            lead = f"{first} and {second} have the same {label}"
        if np.isnan(self.pvalue):
            return f"{lead}. There is no test, as the difference has no usable variance."
        p = p_text(self.pvalue)
        if self.adjusted_pvalue is not None:
            p = f"adjusted {p_text(self.adjusted_pvalue)}"
        verdict = "" if self.significant else "not "
        if test.margin is not None:
            claim = f"That {first} is not inferior to {second} by {test.margin:g} or more"
            return f"{lead}. {claim} is {verdict}shown (one-sided {p})."
        if test.alternative == "two-sided":
            return f"{lead}. The difference is {verdict}significant (two-sided {p})."
        claim = f"That the {label} of {first} is {test.alternative} than that of {second}"
        return f"{lead}. {claim} is {verdict}shown (one-sided {p})."

    def scale_notes(self) -> list[str]:
        note = "The test is on normal deviates; the difference and its interval are in fractions."
        return [note] * (self.test_scale != "difference")

    def blocks(self, full: bool = False) -> list[Block]:
        values = " against ".join(number(value) for value in self.values)
        table = differences_table(
            [self], f"Difference in {self.index.label}, {values} ({self.method})"
        )
        return [table, " ".join([self.conclusion, *self.scale_notes()]), *self.notes]

    def to_dict(self) -> dict[str, Any]:
        fields = ("names", "values", "difference", "standard_error", "statistic", "df", "pvalue")
        extra = ("adjusted_pvalue", "test_scale", "method", "conclusion", "notes")
        facts = {name: getattr(self, name) for name in (*fields, *extra)} | vars(self.hypothesis)
        interval = self.confidence_interval()
        return plain({"index": self.index.label, **facts, "confidence_interval": interval})


def _recovered_reach(z: Floats, covariance: Floats, errors: float) -> Floats:
    """How far below and above a difference of fractions its limits lie, from the two fractions'
    own probit intervals (Zou and Donner 2008)."""
    reach, r = errors * root(np.diag(covariance)), np.nan_to_num(correlation_of(covariance)[0, 1])
    down, up = ndtr(z) - ndtr(z - reach), ndtr(z + reach) - ndtr(z)
    first, second = np.array([down[0], up[0]]), np.array([up[1], down[1]])
    return root(first**2 + second**2 - 2 * r * first * second)


def contrast(
    estimate: Estimate,
    i: int,
    j: int,
    hypothesis: Hypothesis,
    on_deviates: bool = False,
    least_error: float = 0.0,
) -> Comparison:
    difference, error = difference_of(estimate.values, estimate.covariance, i, j)
    error = np.maximum(error, least_error)
    statistic, notes = z_statistic(difference - hypothesis.null_value, error), estimate.notes
    skewed = None
    if on_deviates:
        z, covariance = estimate.deviates()
        statistic = z_statistic(*difference_of(z, covariance, i, j))
        skewed = z[[i, j]], covariance[np.ix_([i, j], [i, j])]
    if isinstance(estimate.index, OptimalCost) and not np.diag(estimate.covariance)[[i, j]].any():
        statistic, notes = np.nan, (*notes, "Both optima are corners, whose cost is certain.")
    return Comparison(
        index=estimate.index,
        names=(estimate.names[i], estimate.names[j]),
        values=(float(estimate.values[i]), float(estimate.values[j])),
        difference=float(difference),
        standard_error=float(error),
        statistic=float(statistic),
        df=float(estimate.df),
        pvalue=float(pvalue_of(statistic, hypothesis.alternative, estimate.df)),
        hypothesis=hypothesis,
        method=estimate.method,
        test_scale="normal deviates" if on_deviates else "difference",
        notes=notes,
        skewed=skewed,
    )


def pairs_of(count: int) -> list[tuple[int, int]]:
    return list(combinations(range(count), 2))


def adjusted(tests: Sequence[Any], method: str) -> tuple[Any, ...]:
    """The tests with p-values adjusted for their number, by a method of `multipletests`."""
    checks.one_of(method, ("holm", "bonferroni", "sidak", "hommel", "fdr_bh", "none"), "adjust")
    if len(tests) < 2 or method == "none":
        return tuple(tests)
    raw = np.array([test.pvalue for test in tests])
    corrected = np.nan_to_num(raw, nan=1.0)
    if method == "holm":  # the default; `multipletests` spends 40 ms collecting garbage on it
        order = np.argsort(corrected)
        stepped = np.maximum.accumulate(corrected[order] * np.arange(len(raw), 0, -1))
        corrected[order] = np.minimum(stepped, 1)
    else:
        from statsmodels.stats.multitest import multipletests

        with np.errstate(divide="ignore"):
            corrected = multipletests(corrected, method=method)[1]
    corrected[np.isnan(raw)] = np.nan
    return tuple(
        replace(t, adjusted_pvalue=float(p)) for t, p in zip(tests, corrected, strict=True)
    )


def differences_table(tests: Sequence[Comparison], title: str) -> Table:
    level, exact = percent(tests[0].hypothesis.confidence_level), np.isinf(tests[0].df)
    low, high = zip(*(test.confidence_interval() for test in tests), strict=True)
    columns: dict[str, Any] = {
        "first − second": [" − ".join(test.names) for test in tests],
        "difference": [test.difference for test in tests],
        "SE": [test.standard_error for test in tests],
        f"{level} low": low,
        f"{level} high": high,
        "z" if exact else "t": [test.statistic for test in tests],
        **({} if exact else {"df": [test.df for test in tests]}),
        "p": [test.pvalue for test in tests],
    }
    if tests[0].adjusted_pvalue is not None:
        columns["adjusted p"] = [test.adjusted_pvalue for test in tests]
    return Table(title, columns, {"df": 2})
