"""Hypotheses about two or more conditions, and their tests, for an estimate from any source."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any, Self

import numpy as np

from binormal_ml.curves.indices import Index
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.inference.differences import Difference
from binormal_ml.inference.distributions import ALTERNATIVES, Interval, pvalue_of, quantile
from binormal_ml.inference.estimate import Estimate
from binormal_ml.results import Columns, Note, Result


@dataclass(frozen=True)
class Hypothesis:
    """What is tested about first minus second. A margin asks if the first is not inferior."""

    alternative: str = "two-sided"
    margin: float | None = None
    confidence_level: float = 0.95

    @classmethod
    def checked(
        cls, index: Index, alternative: str | None, margin: float | None, confidence_level: float
    ) -> Self:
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
        if self.margin is None:
            return 0.0
        return self.margin if self.alternative == "less" else -self.margin

    @property
    def alpha(self) -> float:
        """The level of the test. A margin is judged by one limit of the two-sided interval."""
        return (1 - self.confidence_level) / (1 if self.margin is None else 2)

    @property
    def open_ended(self) -> bool:
        """Whether the interval is one-sided."""
        return self.alternative != "two-sided" and self.margin is None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """The difference between two conditions, first minus second, and its test.

    Attributes
    ----------
    names, values
        The two conditions, and the index in each. A degenerate fit has no value, and so there is
        no `difference` or `standard_error`; its interval and its test still hold.
    adjusted_pvalue
        Among several comparisons, the p-value that allows for the others.
    """

    kind = "comparison"
    index: Index
    names: tuple[str, str]
    values: tuple[float, float]
    hypothesis: Hypothesis
    method: str
    #: The way in which the interval and the test are made.
    basis: Difference
    adjusted_pvalue: float | None = None
    notes: tuple[Note, ...] = ()
    by_classical_formulas: "Comparison | None" = None

    @property
    def classical(self) -> "Comparison":
        """For fitted curves, the same comparison by CORROC2's or Halpern's formulas, from V."""
        return self.by_classical_formulas or self

    @property
    def difference(self) -> float:
        return float(self.basis.value)

    @property
    def standard_error(self) -> float:
        return float(self.basis.standard_error)

    @property
    def statistic(self) -> float:
        """A normal deviate, or Student's t where `df` is finite."""
        return float(self.basis.statistic(self.hypothesis.null_value))

    @property
    def df(self) -> float:
        """Of Student's t; infinite where the statistic is a normal deviate."""
        return float(self.basis.df)

    @property
    def pvalue(self) -> float:
        """One-sided if there is a margin or a one-sided alternative."""
        alternative = self.hypothesis.alternative
        return float(pvalue_of(self.statistic, alternative, self.basis.reference_df))

    @property
    def significant(self) -> bool:
        """Whether the difference, or with a margin non-inferiority, is shown."""
        pvalue = self.pvalue if self.adjusted_pvalue is None else self.adjusted_pvalue
        return bool(pvalue < self.hypothesis.alpha)

    @property
    def verdict(self) -> str:
        """The outcome in a word or two, as tables have it."""
        if np.isnan(self.pvalue):
            return "no test"
        if self.hypothesis.margin is None:
            return "significant" if self.significant else "not significant"
        return "non-inferior" if self.significant else "non-inferiority not shown"

    def confidence_interval(self, confidence_level: float | None = None) -> Interval:
        """For the difference; open at one end under a one-sided alternative with no margin."""
        hypothesis = self.hypothesis
        level = hypothesis.confidence_level if confidence_level is None else confidence_level
        checks.fraction(level, "confidence_level")
        probability = level if hypothesis.open_ended else (1 + level) / 2
        critical = quantile(probability, self.basis.reference_df)
        span = self.index.ceiling - self.index.bounds[0]
        low, high = np.clip(self.basis.limits(critical), -span, span).tolist()
        if not hypothesis.open_ended:
            return Interval(low, high)
        return (
            Interval(low, np.inf)
            if hypothesis.alternative == "greater"
            else Interval(-np.inf, high)
        )

    def columns(self) -> Columns:
        low, high = self.confidence_interval()
        columns = {
            "condition": self.names[0],
            "versus": self.names[1],
            "index": self.index.label,
            "difference": self.difference,
            "standard_error": self.standard_error,
            "low": low,
            "high": high,
            "statistic": self.statistic,
            "df": self.df,
            "pvalue": self.pvalue,
        }
        if self.adjusted_pvalue is not None:
            columns["adjusted_pvalue"] = self.adjusted_pvalue
        if self.hypothesis.margin is not None:
            columns |= {"margin": self.hypothesis.margin, "verdict": self.verdict}
        return columns

    def facts(self) -> dict[str, Any]:
        return {
            **self.columns(),
            **vars(self.hypothesis),
            "names": self.names,
            "values": self.values,
            "adjusted_pvalue": self.adjusted_pvalue,
            "verdict": self.verdict,
            "method": self.method,
            "conclusion": self.conclusion,
            "classical": self.by_classical_formulas,
        }


def contrast(estimate: Estimate, i: int, j: int, hypothesis: Hypothesis) -> Comparison:
    """Compare two of an estimate's conditions."""
    return Comparison(
        index=estimate.index,
        names=(estimate.names[i], estimate.names[j]),
        values=(float(estimate.values[i]), float(estimate.values[j])),
        hypothesis=hypothesis,
        method=estimate.method,
        basis=estimate.uncertainty.difference(i, j, hypothesis.null_value),
        notes=estimate.notes,
    )


def pairs_of(count: int) -> list[tuple[int, int]]:
    return list(combinations(range(count), 2))
