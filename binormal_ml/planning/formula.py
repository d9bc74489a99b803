"""The power of a plan, the width of its interval, and the least plan that meets a goal.

One formula serves every design. It is that of Hillis, Obuchowski and Berbaum (Acad Radiol
2011;18:129), of which a study with one reader is the simplest case. One test's sensitivity or
specificity needs no formula, and is summed over the binomial distribution.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Booleans, Floats, Values
from binormal_ml.curves.geometry import density
from binormal_ml.curves.indices import Index
from binormal_ml.inference.contrasts import Hypothesis
from binormal_ml.inference.distributions import critical_value, quantile
from binormal_ml.nonparametric.proportions import exact_limits
from binormal_ml.planning.truth import Truth, Variances, signs

MAX_CASES, MAX_READERS = 1_000_000, 1000
#: Past these, Student's t is the normal distribution, and the power is 0 or 1.
_MAX_DF, _MAX_DEVIATE = 1e10, 200.0


@dataclass(frozen=True)
class PlannedDesign:
    """Everything about a study's layout but its numbers of readers and cases."""

    #: 1 or 2.
    n_conditions: int
    positive_share: float
    #: Whether each condition has cases of its own.
    independent: bool = False
    #: "random" or "fixed"; None for a study of one reader, which `compare` analyses.
    readers: str | None = None
    cases: str = "random"
    #: Of a split-plot study, in which each group of readers has its own share of the cases.
    n_groups: int = 1
    #: Whether one condition is an algorithm, which needs no reader; and which, if it has one value.
    standalone: bool = False
    algorithm: int | None = None
    #: Whether each condition has readers of its own.
    separate_readers: bool = False
    #: False where only the total number of cases is known.
    classes_known: bool = True
    #: Added to the expected number of positives before it is rounded down.
    rounding: float = 0.5

    @property
    def mix(self) -> Floats:
        return np.array([1 - self.positive_share, self.positive_share])

    def class_sizes(self, n_cases: Values) -> tuple[Values, Values]:
        n_positive = np.floor(n_cases * self.positive_share + self.rounding)
        return n_cases - n_positive, n_positive

    def readings(self, n_readers: Values, n_cases: Values) -> Values:
        return (self.n_conditions - self.standalone) * n_readers * n_cases / self.n_groups

    @property
    def fewest_cases(self) -> int:
        """Two of each class in each group, without which there is no variance."""
        return self.n_groups * int(np.ceil(2 / self.mix[self.mix > 0].min() - 1e-9))

    def panels(self, wanted: Values) -> Floats:
        """The nearest numbers of readers, no smaller, that fill the groups. Two readers are too
        few to be offered as random."""
        fewest = 3 if self.readers == "random" else 1
        return np.unique(self.n_groups * np.ceil(np.maximum(wanted, fewest) / self.n_groups))


@dataclass(frozen=True, eq=False, kw_only=True)
class PlannedEndpoint:
    """An index, its true values and their variances, and the test that it will have."""

    index: Index
    model: str
    names: Sequence[str] = ("the first condition", "the second")
    #: Each condition's true index; NaN where it is not known.
    values: tuple[float, ...]
    #: The first less the second, or the only one; and what that is tested against.
    true_value: float
    null_value: float
    hypothesis: Hypothesis
    variances: Variances
    #: What the study would be simulated from, if it is to be.
    truth: Truth | None
    small_sample: bool | None = None
    covariance: str | None = None
    #: For one reader's clustered cases, whose test has a degree of freedom fewer than clusters.
    clusters_per_case: float = np.inf

    @property
    def effect(self) -> float:
        """How far the truth lies from the null value, in the direction that the test looks."""
        gap, (low, high) = self.true_value - self.null_value, self.index.bounds
        if len(self.values) == 1 and np.isfinite(high - low):
            # One curve's interval is symmetric on the probit scale of its range.
            shares = (np.array([self.true_value, self.null_value]) - low) / (high - low)
            z = ndtri(np.clip(shares, 1e-9, 1 - 1e-9))
            gap = (high - low) * density(z[0]) * (signs(2) @ z)
        return {"two-sided": abs(gap), "greater": gap, "less": -gap}[self.hypothesis.alternative]

    @property
    def tail(self) -> float:
        """The level of the test, on each side that it looks."""
        return self.hypothesis.alpha / (2 if self.hypothesis.alternative == "two-sided" else 1)


class Assumptions(NamedTuple):
    """Where a plan's numbers came from: as sentences of a protocol, and as plain data."""

    sentences: list[str]
    facts: dict[str, Any]
    notes: list[str]
    #: An upper confidence limit for the variance between readers, where it was estimated.
    between_readers_at_most: float = 0.0


@dataclass(frozen=True, eq=False)
class Formula:
    """Its methods take numbers of readers and of cases, or arrays of them that broadcast."""

    design: PlannedDesign
    #: All must succeed. Two are a sensitivity and a specificity, which are independent.
    endpoints: tuple[PlannedEndpoint, ...]
    #: What plans are judged by, "power" or "width"; and its goal, unless the size was given.
    measure: str
    target: float | None
    #: Whether it is one yes/no test, which has Clopper and Pearson's interval.
    exact: bool = False
    #: Per case and per reading.
    prices: tuple[float, float] | None = None
    #: From simulation: the real test, and its interval, act as if the error were so many times
    #: as large.
    test_factor: float = 1.0
    width_factor: float = 1.0

    def error(self, endpoint: PlannedEndpoint, r: Values, n: Values) -> tuple[Floats, Floats]:
        """The standard error that the test is expected to use, and its degrees of freedom."""
        design, parts, (r, n) = self.design, endpoint.variances, np.broadcast_arrays(r, n)
        weights = design.n_groups / np.where(design.mix > 0, design.mix, np.inf)
        unshared, shared = parts.unshared @ weights / n, parts.shared @ weights / n
        random = design.readers == "random"
        # The share of the other readers who read the same cases as a given one.
        overlap = (r / design.n_groups - 1) / np.maximum(r - 1, 1)
        among_readers = (random * parts.between_readers + unshared + (1 - overlap) * shared) / r
        variance = among_readers + (design.cases == "random") * overlap * shared
        df = np.maximum(endpoint.clusters_per_case * n - 1, 1)
        if random:
            gain = variance / np.maximum(among_readers, 1e-9 * variance)
            df = (r - 1) * (2 if design.separate_readers else 1) * gain**2
        return np.sqrt(variance), df

    def _power(self, endpoint: PlannedEndpoint, r: Values, n: Values) -> Floats:
        from scipy.stats import binom, ncf, nct

        side, tail = endpoint.hypothesis.alternative, endpoint.tail
        if self.exact:
            n, true, null = self._counted(endpoint, n), endpoint.true_value, endpoint.null_value
            # The chances that the successes, and that the failures, are too many for the null.
            above = binom.sf(binom.isf(tail, n, null), n, true)
            below = binom.sf(binom.isf(tail, n, 1 - null), n, 1 - true)
            return above * (side != "less") + below * (side != "greater")
        error, df = self.error(endpoint, r, n)
        df = np.minimum(df, _MAX_DF)
        deviate = np.clip(endpoint.effect / (self.test_factor * error), -_MAX_DEVIATE, _MAX_DEVIATE)
        if side == "two-sided":
            return ncf.sf(quantile(1 - tail, df) ** 2, 1, df, np.maximum(deviate**2, 1e-14))
        return nct.sf(quantile(1 - tail, df), df, deviate)

    def _width(self, endpoint: PlannedEndpoint, r: Values, n: Values) -> Floats:
        level = endpoint.hypothesis.confidence_level
        if self.exact:
            return _exact_width(self._counted(endpoint, n), endpoint.true_value, level)
        error, df = self.error(endpoint, r, n)
        return 2 * critical_value(level, df) * self.width_factor * error

    def _counted(self, endpoint: PlannedEndpoint, n_cases: Values) -> Floats:
        return np.asarray(self.design.class_sizes(n_cases)[endpoint.index.classes[0]])

    def power(self, n_readers: Values, n_cases: Values) -> Floats:
        return np.prod([self._power(each, n_readers, n_cases) for each in self.endpoints], axis=0)

    def width(self, n_readers: Values, n_cases: Values) -> Floats:
        """Of the widest two-sided interval, from end to end."""
        return np.max([self._width(each, n_readers, n_cases) for each in self.endpoints], axis=0)

    def outcome(self, n_readers: Values, n_cases: Values) -> Floats:
        return (self.power if self.measure == "power" else self.width)(n_readers, n_cases)

    def meets_goal(self, n_readers: Values, n_cases: Values) -> Booleans:
        found = self.outcome(n_readers, n_cases)
        return found >= self.target if self.measure == "power" else found <= self.target

    def corrected(self, n_readers: int, n_cases: int, power: float, width: float) -> Self:
        """With the factors that give this size the power and the width that were simulated."""
        from scipy.optimize import minimize_scalar

        def misfit(log_factor: float) -> float:
            found = replace(self, test_factor=np.exp(log_factor)).power(n_readers, n_cases)
            return abs(found - power) + 1e-3 * abs(log_factor)

        factor = np.exp(minimize_scalar(misfit, bounds=(-1, 1.5)).x)
        ratio = np.nan_to_num(width / self.width(n_readers, n_cases), nan=1.0)
        return replace(self, test_factor=factor, width_factor=self.width_factor * ratio)

    def cost(self, n_readers: Values, n_cases: Values) -> Values:
        (per_case, per_reading), design = self.prices or (np.nan, np.nan), self.design
        collected = n_cases * (2 if design.independent else 1)
        return per_case * collected + per_reading * design.readings(n_readers, n_cases)

    def cheapest_panel(self) -> int | None:
        """Of up to 100 readers."""
        if self.prices and self.design.readers:
            panels = self.design.panels(np.arange(100) + 1)
            if np.isfinite(costs := self.cost(panels, self.least_cases(panels))).any():
                return int(panels[np.nanargmin(costs)])
        return None

    def least(self, n_readers: int) -> int | None:
        [n_cases] = self.least_cases(n_readers)
        return None if np.isnan(n_cases) else int(n_cases)

    def least_cases(self, n_readers: Values) -> Floats:
        """For each number of readers; NaN where no number of cases will do.

        More cases can lower the power, by taking degrees of freedom from a small panel. So the
        whole range is surveyed first, and bisection starts from the first size that is enough.
        """
        step, readers = self.design.n_groups, np.atleast_1d(n_readers)
        least = self.design.fewest_cases // step
        survey = np.unique(np.geomspace(least, max(MAX_CASES // step, least), 48).round())
        enough = np.atleast_2d(self.meets_goal(readers[:, np.newaxis], step * survey))
        first = np.argmax(enough, axis=1)
        low, high = survey[np.maximum(first - 1, 0)], survey[first]
        while (high - low > 1).any():
            middle = np.ceil((low + high) / 2)
            met = self.meets_goal(readers, step * middle)
            low, high = np.where(met, low, middle), np.where(met, middle, high)
        if (
            self.exact and self.measure == "power" and enough.any()
        ):  # its power has the teeth of a saw
            sizes = np.arange(max(least, high[0] // 2), high[0] + 1)
            high = sizes[[np.argmax(self.meets_goal(1, sizes))]]
        return np.where(enough.any(axis=1), step * high, np.nan)


def _exact_width(n: Floats, share: float, confidence_level: float) -> Floats:
    """The mean width of Clopper and Pearson's interval, over the counts within 6 SD."""
    from scipy.stats import binom

    n = n[..., np.newaxis]
    counts = np.round(n * share) + np.arange(-120, 121) * np.ceil(np.sqrt(n) / 40)
    low, high = exact_limits(np.clip(counts / n, 0, 1), n, confidence_level)
    return np.average(high - low, axis=-1, weights=binom.pmf(counts, n, share))
