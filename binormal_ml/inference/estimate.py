"""An index's values with their errors and an interval method: what every analysis ends in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np
from scipy.special import ndtr, ndtri

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.geometry import density
from binormal_ml.curves.indices import Index, OptimalCost
from binormal_ml.data import checks
from binormal_ml.data.paired import Identity
from binormal_ml.inference import corrections, words
from binormal_ml.inference.distributions import (
    LARGEST_DEVIATE,
    NEGLIGIBLE,
    Interval,
    Test,
    as_deviate,
    as_t,
    correlation_of,
    critical_value,
    root,
    z_statistic,
)
from binormal_ml.inference.errors import Errors, ErrorTerm, Widened, pair_weights
from binormal_ml.results import Columns, Method, Note, Plot, Result
from binormal_ml.text import capitalised, series


class IntervalMethod:
    """How an estimate's intervals and tests are made. Levels are normal deviates: 1.96 for 95%.

    This class is the conventional way. An interval is symmetric on the probit scale of the index's
    range, or about the estimate if there is no range, and a difference has Wald's test.
    """

    name = "probit"
    #: The methods that a user may name in its place.
    others: tuple[str, ...] = ("probit", "wald")
    #: Whether the overall test is `joint_test`.
    tests_jointly = False

    def methods(self, estimate: "Estimate") -> list[Method]:
        scale = "on the probit scale" if estimate.is_bounded else "about the estimate"
        normal = np.isinf(estimate.errors.reference_df(estimate.errors.own.df))
        spread = (
            "Student's t"
            + " or, with many degrees of freedom, the normal distribution" * bool(normal.any())
        )
        spread, noun = "the normal distribution" if normal.all() else spread, estimate.index.noun
        return [Method(f"CIs of {noun} were symmetric {scale}, by {spread}.", about=noun)]

    @property
    def classical(self) -> "IntervalMethod":
        """The published large-sample method that this one refines."""
        return self if type(self) is IntervalMethod else IntervalMethod()

    def limits(self, estimate: "Estimate", deviate: Values) -> Interval:
        return self.limits_by(estimate, "probit", deviate)

    def limits_by(self, estimate: "Estimate", method: str, deviate: Values) -> Interval:
        if method == "probit":
            return self.probit_limits(estimate, as_t(deviate, estimate.df))
        reach = deviate * root(estimate.errors.own.variance)
        return Interval(estimate.values - reach, estimate.values + reach)

    def probit_limits(self, estimate: "Estimate", critical: Values) -> Interval:
        reach = critical * root(estimate.errors.own.variance)
        if not estimate.is_bounded:
            return estimate.in_range([estimate.values - reach, estimate.values + reach])
        (low, high), (z, slope) = estimate.index.bounds, self.on_probit_scale(estimate)
        return estimate.in_range(
            [low + (high - low) * ndtr(z + s * reach / slope) for s in (-1, 1)]
        )

    def on_probit_scale(self, estimate: "Estimate") -> tuple[Floats, Floats]:
        """Each value's normal deviate within the index's range, and the value's slope by it."""
        low, high = estimate.index.bounds
        z = ndtri(np.clip((estimate.values - low) / (high - low), 1e-16, 1 - 1e-16))
        return z, density(z) * (high - low)

    def contrast(self, estimate: "Estimate", first: int, second: int, margin: bool) -> "Contrast":
        return Contrast(estimate, first, second)

    def equality_test(self, estimate: "Estimate", places: Sequence[int]) -> Test:
        least = estimate.least_variance + np.zeros(len(estimate.names))
        errors, pairs = estimate.errors, combinations(places, 2)
        test = errors.equality_test(estimate.values, list(places), least * errors.least_share)
        return test.at_most(np.linalg.norm([Contrast(estimate, *p).strongest() for p in pairs]))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimate(Result):
    """An index of one curve, or of several with their covariance.

    `value`, `standard_error` and the interval's ends are numbers for one curve, and arrays for
    several.

    Attributes
    ----------
    names
        The conditions.
    values
        Always an array, with a last axis of conditions. Any axes before it are of slopes or tables.
    method
        How the values and their covariance were obtained, in a few words.
    confidence_level
        Of the interval in the summary, the frame and the JSON.
    """

    kind = "estimate"

    index: Index
    names: tuple[str, ...]
    values: Floats
    errors: Errors
    method: str
    intervals: IntervalMethod = field(default_factory=IntervalMethod)
    #: See `corrections.least_variance`.
    least_variance: Values = 0.0
    #: Where a cutoff was chosen on the data: each value, less what it would be on new cases.
    optimism: Floats | None = None
    #: How the values and their errors were obtained.
    records: tuple[Method, ...] = ()
    confidence_level: float = 0.95
    notes: tuple[Note, ...] = ()
    #: Which cases it rests on, where that is known.
    identity: Identity | None = None
    #: The curves that it was taken from, for its figure.
    sources: tuple[Result, ...] = ()

    @property
    def methods(self) -> tuple[Method, ...]:
        return (*self.records, *self.intervals.methods(self))

    @property
    def covariance(self) -> Floats:
        return self.errors.covariance

    @property
    def correlation(self) -> Floats:
        """Between the conditions' estimates."""
        return correlation_of(self.covariance)

    @property
    def df(self) -> float | Floats:
        """Of the Student's t that its tests use; infinite for z."""
        return self.errors.df

    def _shaped(self, values: Floats) -> Values:
        return plainly(values[..., 0]) if len(self.names) == 1 else values

    @property
    def value(self) -> float | Floats:
        return self._shaped(self.values)

    @property
    def standard_error(self) -> float | Floats:
        return self._shaped(root(self.errors.own.variance))

    @cached_property
    def classical(self) -> Self:
        """The same, with the published large-sample intervals and tests and no correction."""
        if (intervals := self.intervals.classical) is self.intervals:
            return self
        return replace(self, intervals=intervals, least_variance=0.0)

    def at_level(self, confidence_level: float) -> Self:
        """The same estimate, shown with intervals at another level."""
        checks.fraction(confidence_level, "confidence_level")
        return replace(self, confidence_level=confidence_level)

    def on_new_cases(self) -> Self:
        """For a fair comparison: without the optimism of a cutoff that was chosen on the data."""
        if self.optimism is None:
            return self
        assert self.identity and self.identity.ratings and isinstance(self.index, OptimalCost)
        sizes = np.array([each.class_sizes for each in self.identity.ratings.conditions])
        added = corrections.variance_of_choice(self.optimism, self.index.slope, sizes)
        errors = Widened(self.errors, added)
        return replace(self, values=self.values - self.optimism, errors=errors, optimism=None)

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
        z = critical_value(self.confidence_level if confidence_level is None else confidence_level)
        if method is None:
            return self.intervals.limits(self, z)
        checks.one_of(method, self.intervals.others, "method")
        return self.intervals.limits_by(self, method, z)

    def contrast(self, first: int, second: int, margin: bool = False) -> "Contrast":
        """One condition less another. `margin` says that it is for a test of non-inferiority."""
        return self.intervals.contrast(self, first, second, margin)

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.index.bounds[1] - self.index.bounds[0]).all())

    def in_range(self, limits: Sequence[Values]) -> Interval:
        return Interval(*(np.clip(end, self.index.bounds[0], self.index.ceiling) for end in limits))

    def critical_values(self, deviate: Values) -> Values:
        """Student's t for each condition's own interval."""
        return as_t(deviate, self.errors.reference_df(self.errors.own.df))

    def columns(self) -> Columns:
        return {
            "condition": self.names[0] if len(self.names) == 1 else self.names,
            "index": self.index.label,
            "estimate": self.value,
            "standard_error": self.standard_error,
        } | self.confidence_interval()._asdict()

    def facts(self) -> dict[str, Any]:
        fields = self.attributes("names", "method", "confidence_level", "covariance")
        return self.columns() | fields | {"interval_method": self.intervals.name}

    @cached_property
    def figures(self) -> Floats:
        """Each value with its low and its high limit, along a last axis."""
        return np.stack([self.values, *self.limits()], axis=-1)

    def headline(self) -> list[str]:
        if self.values.ndim > 1:
            return []
        parts = [
            words.stated(self.index, figures, self.confidence_level)
            + f" {words.using(name)}" * (name != "ratings")
            for name, figures in zip(self.names, self.figures, strict=True)
        ]
        return [f"{capitalised(self.index.noun)} was {series(parts)}."]

    def manuscript_row(
        self, places: Sequence[int] = (), counts: Sequence[Sequence[int]] = (), at: words.At = ()
    ) -> words.Row:
        """The conditions in these places, or all; with the `counts` behind each percentage."""
        ratings = self.identity and self.identity.ratings
        if ratings and words.is_percentage(self.index):
            sizes = [int(each.class_sizes[self.index.classes[0]]) for each in ratings.conditions]
            counts = [(round(value * n), n) for value, n in zip(self.values, sizes, strict=True)]
        row, headings = {"": words.row_name(self.index)}, words.headings(self.names)
        for i in places or range(len(self.names)):
            row[headings[i]] = words.cell(
                self.index, self.figures[at][i], counts[i] if counts else ()
            )
        return row

    def manuscript_columns(self) -> dict[str, list[str]]:
        return words.table([self.manuscript_row()]) if self.values.ndim == 1 else {}

    def footnote(self) -> list[str]:
        sample = words.samples(self.sources or [self.identity])
        how = f"{capitalised(self.index.noun)}: {self.method}."
        if self.intervals.tests_jointly:  # the likelihood serves every index alike
            how = f"Method: {self.method}, {self.intervals.name}."
        return [*sample, how, words.limits_key(self.confidence_level)]

    def titles(self) -> dict[str, str]:
        title = f"{capitalised(self.index.noun)} ({self.method}; {self.intervals.name} CI)"
        return {"manuscript": "Diagnostic accuracy", "estimate": title, "estimates": title}

    def plots(self) -> list[Plot]:
        options: dict[str, Any] = {"confidence_level": self.confidence_level}
        if isinstance(self.index, OptimalCost):
            options |= {"slopes": [self.index.slope], "rule": self.index.rule}
        return [Plot("roc", list(self.sources), options)] if self.sources else []


@dataclass(frozen=True, eq=False)
class Contrast:
    """One condition's value less another's, with its interval and test; arrays over leading axes.

    This class is Wald's. Another method gives `own_limits`, or `own_deviate`, or both, and the two
    always agree. Whatever the method, the interval is never narrower than the estimate's
    `least_variance` allows, which is the one rule for a variance of zero.
    """

    estimate: Estimate
    first: int
    second: int

    @property
    def weights(self) -> Floats:
        return pair_weights(len(self.estimate.names), self.first, self.second)

    @cached_property
    def value(self) -> Values:
        values = self.estimate.values
        difference = values[..., self.first] - values[..., self.second]
        return np.where(np.abs(difference) < NEGLIGIBLE, 0.0, difference)[()]

    @cached_property
    def standard_error(self) -> Values:
        return root(self.estimate.errors.of_pair(self.weights).variance)

    @cached_property
    def least_error(self) -> Values:
        least = self.estimate.least_variance + np.zeros(len(self.estimate.names))
        return np.sqrt(least[..., self.first] + least[..., self.second])

    @cached_property
    def _span(self) -> Values:
        index = self.estimate.index
        return np.broadcast_to(index.ceiling - index.bounds[0], self.estimate.values.shape)[..., 0]

    def strongest(self, null: Values = 0.0) -> Values:
        """The largest size of normal deviate that the least variance allows."""
        with np.errstate(all="ignore"):
            return np.fmin(np.abs(self.value - null) / self.least_error, self._largest_deviate)

    @cached_property
    def _largest_deviate(self) -> Values:
        return corrections.largest_deviate(self.least_error, self._span)

    @cached_property
    def wald(self) -> ErrorTerm:
        errors = self.estimate.errors
        return errors.of_pair(self.weights, self.least_error**2 * errors.least_share)

    @property
    def is_wald(self) -> bool:
        return type(self) is Contrast

    @property
    def df(self) -> Values:
        """Of Student's t; infinite where the statistic is a normal deviate."""
        return self.wald.df if self.is_wald else np.inf

    def statistic(self, null: Values = 0.0) -> Values:
        if not self.is_wald:
            return self.deviate(null)
        most = self.strongest(null)
        most = np.where(most < LARGEST_DEVIATE, as_t(most, self._reference_df), np.inf)
        return np.clip(z_statistic(self.value - null, root(self.wald.variance)), -most, most)

    @property
    def _reference_df(self) -> Values:
        return self.estimate.errors.reference_df(self.wald.df)

    def own_limits(self, deviate: float) -> Interval:
        reach = root(self.wald.variance) * as_t(deviate, self._reference_df)
        return Interval(self.value - reach, self.value + reach)

    def own_deviate(self, null: Values) -> Values:
        if self.is_wald:
            return as_deviate(self.statistic(null), self._reference_df)
        return deviate_reaching(self.own_limits, self.value, null)

    def limits(self, deviate: float) -> Interval:
        """The differences whose statistics are the normal deviates ± `deviate`."""
        return self.widened(self.own_limits(deviate), deviate)

    def widened(self, limits: Interval, deviate: float) -> Interval:
        """To the least variance, and no further than the index's range allows."""
        (low, high), span = limits, self._span
        reach = np.where(deviate < self._largest_deviate, deviate * self.least_error, np.inf)
        # A degenerate fit has limits but no value, and a class of one case has the reverse.
        low = np.where(self.value - reach < low, self.value - reach, low)
        high = np.where(self.value + reach > high, self.value + reach, high)
        return Interval(np.maximum(low, -span)[()], np.minimum(high, span)[()])

    def deviate(self, null: Values = 0.0) -> Values:
        """The normal deviate for the hypothesis that the difference is `null`."""
        own, most = self.own_deviate(null), self.strongest(null)
        if not self.is_wald and not np.all(self.least_error):
            # With no least variance to fall back on, an interval of no width supports no verdict.
            low, high = self.own_limits(1.0)
            unknown = z_statistic(self.value - null, self.least_error)
            own = np.where(high - low < np.sqrt(NEGLIGIBLE), unknown, own)
        return np.clip(own, -most, most)[()]

    def loadings(self) -> Floats:
        """See `Errors.loadings`."""
        return self.estimate.errors.loadings(self.weights)

    def method(self) -> Method:
        normal, noun = (
            np.isinf(self.estimate.errors.reference_df(self.df)).all(),
            self.estimate.index.noun,
        )
        test = "a z test" if normal else "a t test"
        return Method(f"Differences in {noun} had {test} and a symmetric CI.", about=noun)

    def methods(self) -> list[Method]:
        """With the rule for the least variance only where it had a part."""
        usual = critical_value(0.95)
        low, high = self.own_limits(usual)
        used = np.fmin(self.value - low, high - self.value) < usual * self.least_error
        used |= self.is_wald & (self.standard_error < root(self.wald.variance))
        used |= np.abs(self.deviate()) >= self.strongest() * (1 - 1e-6) + NEGLIGIBLE
        return [self.method(), corrections.LEAST_VARIANCE] if used.any() else [self.method()]


def deviate_reaching(limits: Callable[[float], Interval], value: float, null: float) -> float:
    """The signed deviate at which `limits(deviate)`, an interval around a value, reaches `null`."""
    from scipy.optimize import brentq  # slow to import

    side = 1 if value > null else -1

    def gap(deviate: float) -> float:
        return float(side * (limits(deviate)[side < 0] - null))

    if not (near := gap(0.0)) > NEGLIGIBLE:
        return 0.0 if near <= NEGLIGIBLE else np.nan
    for far in (4.0, LARGEST_DEVIATE):
        if gap(far) <= 0:
            return side * brentq(gap, 0, far, xtol=NEGLIGIBLE)
    return side * LARGEST_DEVIATE if gap(far) > 0 else np.nan


def plainly(values: Values) -> Values:
    """A Python number in place of an array with no axes."""
    return np.asarray(values).item() if np.ndim(values) == 0 else values
