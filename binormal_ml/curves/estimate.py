"""Values with a covariance: what every model, DeLong's method and resampling all end in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from binormal_ml.arrays import Floats
from binormal_ml.curves.geometry import Values, density
from binormal_ml.curves.indices import Index
from binormal_ml.data import checks
from binormal_ml.presentation import Block, Result, Table, percent, plain

ALTERNATIVES = ("two-sided", "greater", "less")


class Interval(NamedTuple):
    low: Any
    high: Any


def quantile(probability: Values, df: Values = np.inf) -> Values:
    """Of Student's t, or with infinite df the normal."""
    if np.ndim(df) == 0:
        return ndtri(probability) if df == np.inf else stdtrit(df, probability)
    return np.where(np.isinf(df), ndtri(probability), stdtrit(df, probability))


def pvalue_of(statistic: Values, alternative: str, df: float = np.inf) -> Values:
    checks.one_of(alternative, ALTERNATIVES, "alternative")
    tail = {"two-sided": -np.abs(statistic), "greater": -statistic, "less": statistic}[alternative]
    return (1 + (alternative == "two-sided")) * (ndtr(tail) if np.isinf(df) else stdtr(df, tail))


def critical_value(confidence_level: float, df: Values = np.inf) -> Values:
    checks.fraction(confidence_level, "confidence_level")
    return quantile((1 + confidence_level) / 2, df)


def root(variance: Values) -> Values:
    """A standard error, from a variance that rounding may have taken just below zero."""
    return np.sqrt(np.maximum(variance, 0))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Result):
    """An index of one curve, or of several with their covariance.

    `value`, `standard_error` and the interval's ends are numbers for one curve, and arrays for
    several.
    """

    index: Index
    names: tuple[str, ...]
    values: Floats
    #: The covariance, or a function that computes it when it is first wanted.
    spread: Floats | Callable[[], Floats]
    method: str
    notes: tuple[str, ...] = ()
    df: Values = np.inf
    #: Those of the legacy symmetric interval, which has z unless its method prescribes t.
    wald_df: Values = np.inf
    #: Where each value's own interval has other degrees of freedom, a function that finds them.
    interval_df: Callable[[], Floats] | None = None
    #: Likewise each value's bias, to allow for which one end of the interval is moved out.
    bias: Callable[[], Floats] | None = None
    #: The probit-scale values and covariance, where a model gives them without rounding.
    exact_deviates: tuple[Floats, Floats] | None = None
    #: Independent trials behind each value, for an exact interval when all of them agree.
    trials: Floats | None = None

    @cached_property
    def covariance(self) -> Floats:
        return self.spread() if callable(self.spread) else self.spread

    def _shaped(self, values: Floats) -> Any:
        return float(values[0]) if len(self.names) == 1 else values

    @property
    def value(self) -> Any:
        return self._shaped(self.values)

    @property
    def standard_error(self) -> Any:
        return self._shaped(root(np.diag(self.covariance)))

    @property
    def correlation(self) -> Floats:
        return correlation_of(self.covariance)

    def deviates(self) -> tuple[Floats, Floats]:
        """The values, as shares of the index's range, on the probit scale; and their covariance."""
        if self.exact_deviates is not None:
            return self.exact_deviates
        low, high = self.index.bounds
        z = ndtri(np.clip((self.values - low) / (high - low), 1e-16, 1 - 1e-16))
        slope = density(z) * (high - low)
        return z, self.covariance / np.outer(slope, slope)

    def confidence_interval(
        self, confidence_level: float = 0.95, method: str | None = None
    ) -> Interval:
        """By default on the probit scale, so that it stays in range.

        `method="wald"` gives the legacy symmetric interval, which does not.
        """
        return Interval(*map(self._shaped, self.limits(confidence_level, method)))

    def limits(self, confidence_level: float = 0.95, method: str | None = None) -> Interval:
        """The same interval, always as arrays."""
        checks.one_of(method or "probit", ("probit", "wald"), "method")
        sides = np.array([[-1.0], [1.0]])
        if method == "wald":
            reach = critical_value(confidence_level, self.wald_df) * sides
            return Interval(*(self.values + reach * root(np.diag(self.covariance))))
        df = self.df if self.interval_df is None else self.interval_df()
        reach = critical_value(confidence_level, df) * sides
        z, covariance = self.deviates()
        shares = ndtr(z + reach * root(np.diag(covariance)))
        if self.trials is not None:
            unanimous = ((1 - confidence_level) / 2) ** (1 / self.trials)
            shares[0] = np.where(z > 8, unanimous, np.where(z < -8, 0, shares[0]))
            shares[1] = np.where(z < -8, 1 - unanimous, np.where(z > 8, 1, shares[1]))
        low, high = self.index.bounds
        ends = low + (high - low) * shares
        if self.bias is not None:
            ends += sides * np.maximum(-sides * self.bias(), 0)
        return Interval(*np.clip(ends, low, self.index.ceiling))

    def table(self, confidence_level: float = 0.95) -> Table:
        low, high = self.limits(confidence_level)
        label, level = self.index.label, percent(confidence_level)
        columns = {
            "condition": self.names,
            "estimate": self.values,
            "SE": root(np.diag(self.covariance)),
            f"{level} low": low,
            f"{level} high": high,
        }
        return Table(f"{label[0].upper()}{label[1:]} ({self.method})", columns)

    def blocks(self, full: bool = False) -> list[Block]:
        return [self.table(), *self.notes]

    def to_dict(self, confidence_level: float = 0.95) -> dict[str, Any]:
        return plain(
            {
                "index": self.index.label,
                "method": self.method,
                "names": self.names,
                "value": self.value,
                "standard_error": self.standard_error,
                "confidence_level": confidence_level,
                "confidence_interval": self.confidence_interval(confidence_level),
                "covariance": self.covariance,
                "notes": self.notes,
            }
        )


def correlation_of(covariance: Floats) -> Floats:
    errors = root(np.diag(covariance))
    with np.errstate(invalid="ignore", divide="ignore"):
        return covariance / np.outer(errors, errors)
