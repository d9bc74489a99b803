"""An index's values with their uncertainty: what every model, DeLong and resampling end in."""

from dataclasses import dataclass, replace
from typing import Any, Self

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.indices import Index
from binormal_ml.data import checks
from binormal_ml.data.identity import Identity
from binormal_ml.inference.distributions import Interval, correlation_of, critical_value, errors_of
from binormal_ml.inference.intervals import Uncertainty
from binormal_ml.results import Columns, Note, Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Result):
    """An index of one curve, or of several with their covariance.

    `value`, `standard_error` and the interval's ends are numbers for one curve, and arrays for
    several.

    Attributes
    ----------
    names
        The conditions.
    method
        How the values and their covariance were obtained, in words.
    uncertainty
        The way in which intervals and tests are made.
    confidence_level
        Of the interval in the summary, the frame and the JSON.
    """

    kind = "estimate"
    names: tuple[str, ...]
    uncertainty: Uncertainty
    method: str
    confidence_level: float = 0.95
    notes: tuple[Note, ...] = ()
    #: Which cases it rests on, where that is known.
    identity: Identity | None = None

    @property
    def index(self) -> Index:
        return self.uncertainty.index

    @property
    def values(self) -> Floats:
        """Always an array, with an entry a condition."""
        return self.uncertainty.values

    @property
    def covariance(self) -> Floats:
        return self.uncertainty.covariance

    @property
    def correlation(self) -> Floats:
        """Between the conditions' estimates."""
        return correlation_of(self.covariance)

    @property
    def df(self) -> float:
        """Of the Student's t that its tests use; infinite for z."""
        return self.uncertainty.df

    def _shaped(self, values: Floats) -> Values:
        return float(values[0]) if len(self.names) == 1 else values

    @property
    def value(self) -> Values:
        return self._shaped(self.values)

    @property
    def standard_error(self) -> Values:
        return self._shaped(errors_of(self.covariance))

    def at_level(self, confidence_level: float) -> Self:
        """The same estimate, shown with intervals at another level."""
        checks.fraction(confidence_level, "confidence_level")
        return replace(self, confidence_level=confidence_level)

    def confidence_interval(
        self, confidence_level: float | None = None, method: str | None = None
    ) -> Interval:
        """By the estimate's own method: for a fitted curve, from the profile likelihood.

        `method="probit"` gives the interval that is symmetric in normal deviates, as in ROCFIT's
        band, and "wald" the legacy estimate ± z·SE, which can leave the index's range.
        """
        return Interval(*map(self._shaped, self.limits(confidence_level, method)))

    def limits(self, confidence_level: float | None = None, method: str | None = None) -> Interval:
        """The same interval, always as arrays."""
        level = self.confidence_level if confidence_level is None else confidence_level
        if method is None:
            return self.uncertainty.limits(critical_value(level))
        return self.uncertainty.limits_by(method, critical_value(level))

    def columns(self) -> Columns:
        low, high = self.confidence_interval()
        return {
            "condition": self.names[0] if len(self.names) == 1 else self.names,
            "index": self.index.label,
            "estimate": self.value,
            "standard_error": self.standard_error,
            "low": low,
            "high": high,
        }

    def facts(self) -> dict[str, Any]:
        return self.columns() | {
            "names": self.names,
            "method": self.method,
            "interval_method": self.uncertainty.name,
            "confidence_level": self.confidence_level,
            "covariance": self.covariance,
        }
