"""The power of a planned study, the width of its interval, and the least size that meets a goal.

One formula serves every design. It is that of Hillis, Obuchowski and Berbaum (Acad Radiol
2011;18:129), of which a study with one reader is the simplest case. One test's sensitivity or
specificity needs no formula, and is summed over the binomial distribution.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import binom, ncf, nct

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.geometry import density
from binormal_ml.curves.indices import Index
from binormal_ml.inference.contrasts import Hypothesis
from binormal_ml.inference.distributions import critical_value, quantile
from binormal_ml.nonparametric.proportions import exact_limits
from binormal_ml.planning.truth import Truth, Variances
from binormal_ml.results import Columns

MAX_CASES, MAX_READERS = 1_000_000, 1000
#: Past these, Student's t is the normal distribution, and the power is 0 or 1.
_MAX_DF, _MAX_DEVIATE = 1e10, 200.0


@dataclass(frozen=True, eq=False, kw_only=True)
class PlannedEndpoint:
    """An index, its true values and their variances, and the test that it will have."""

    index: Index
    #: Each condition's true index; NaN where it is not known.
    values: Sequence[float]
    #: The first less the second, or the only one; and what that is tested against.
    true_value: Values
    null_value: float
    hypothesis: Hypothesis
    variances: Variances
    #: What the study would be simulated from, if it is to be.
    truth: Truth | None

    @property
    def effect(self) -> float:
        """How far the truth lies from the null value, in the direction that the test looks."""
        gap, (low, high) = self.true_value - self.null_value, self.index.bounds
        if len(self.values) == 1 and np.isfinite(span := high - low):
            # One curve's interval is symmetric on the probit scale of its range.
            shares = (np.array([self.true_value, self.null_value]) - low) / span
            true, null = ndtri(shares.clip(1e-9, 1 - 1e-9))
            gap = span * density(true) * (true - null)
        return max(side * gap for side in self.sides)

    @property
    def sides(self) -> list[int]:
        """The directions in which the test looks."""
        return {"two-sided": [1, -1], "greater": [1], "less": [-1]}[self.hypothesis.alternative]

    @property
    def claim(self) -> str:
        """What the test is to show of the value or the difference: "above 0.85"."""
        words = {"two-sided": "other than", "greater": "above", "less": "below"}
        return f"{words[self.hypothesis.alternative]} {self.null_value:z.6g}"

    @property
    def tail(self) -> float:
        """The level of the test on each of those sides."""
        return self.hypothesis.alpha / len(self.sides)


@dataclass(frozen=True, eq=False, kw_only=True)
class PlannedStudy:
    """A study's size, design, analysis and goal. Its sizes may be arrays that broadcast."""

    n_readers: Values
    #: NaN where no number of cases is enough.
    n_cases: Values
    #: All must succeed. Two are a sensitivity and a specificity, which are independent.
    endpoints: Sequence[PlannedEndpoint]
    #: What plans are judged by, "power" or "width"; and its goal, unless the size was given.
    measure: str
    target: float | None
    #: Per case and per reading.
    prices: Floats
    positive_share: float
    #: Added to the expected number of positives before it is rounded down.
    rounding: float = 0.5
    #: False where only the total number of cases is known.
    classes_known: bool = True
    #: Whether each condition has cases of its own, and readers of its own.
    independent: bool = False
    separate_readers: bool = False
    #: Of a split-plot study, in which each group of readers has its own share of the cases.
    n_groups: int = 1
    #: Whether one condition is an algorithm, which needs no reader.
    standalone: bool = False
    #: For one reader's clustered cases, whose test has a degree of freedom fewer than clusters.
    clusters_per_case: float = np.inf

    model: str
    #: "random" or "fixed"; None for a study of one reader, which `compare` analyses.
    readers: str | None = None
    cases: str = "random"
    small_sample: bool | None = None
    covariance: str | None = None
    #: Whether it is one yes/no test, which has Clopper and Pearson's interval.
    exact: bool = False
    #: From simulation: the real test acts as if the error were so many times as large.
    factor: float = 1.0

    def at(self, n_readers: Values, n_cases: Values = np.nan) -> Self:
        return replace(self, n_readers=n_readers, n_cases=n_cases)

    @property
    def n_conditions(self) -> int:
        return len(self.endpoints[0].values)

    @property
    def mix(self) -> Floats:
        return np.array([1 - self.positive_share, self.positive_share])

    @property
    def class_sizes(self) -> Floats:
        n_positive = np.floor(self.n_cases * self.positive_share + self.rounding)
        return np.array([self.n_cases - n_positive, n_positive])

    @property
    def fewest_cases(self) -> int:
        """Two of each class in each group, without which there is no variance."""
        return self.n_groups * int(np.ceil(2 / min(filter(None, self.mix)) - 1e-9))

    def panels(self, wanted: Values) -> Floats:
        """Its own number of readers, and the nearest to these that fill the groups. Two readers
        are too few to be offered as random."""
        groups, fewest = self.n_groups, 3 if self.readers == "random" else 1
        others = groups * np.ceil(np.maximum(wanted, fewest) / groups) if self.readers else []
        return np.union1d(self.n_readers, others)

    def error(self, endpoint: PlannedEndpoint) -> tuple[Values, Values]:
        """The standard error that the test is expected to use, and its degrees of freedom."""
        r, n, (between_readers, *parts) = self.n_readers, self.n_cases, endpoint.variances
        weights = self.n_groups / np.where(self.mix, self.mix, np.inf)
        unshared, shared = (part @ weights / n for part in parts)
        random = self.readers == "random"
        # The share of the other readers who read the same cases as a given one.
        overlap = (r / self.n_groups - 1) / np.maximum(r - 1, 1)
        among_readers = (random * between_readers + unshared + (1 - overlap) * shared) / r
        variance = among_readers + (self.cases == "random") * overlap * shared
        df = np.maximum(self.clusters_per_case * n - 1, 1)
        if random:
            gain = variance / np.maximum(among_readers, 1e-9 * variance)
            df = (r - 1) * (1 + self.separate_readers) * gain**2
        return np.sqrt(variance), df

    def _power(self, endpoint: PlannedEndpoint) -> Values:
        if self.exact:
            [n] = self.class_sizes[list(endpoint.index.classes)]
            # The chances that the successes, and that the failures, are too many for the null.
            shares = np.array([endpoint.true_value, endpoint.null_value])
            chances = (shares if side > 0 else 1 - shares for side in endpoint.sides)
            return sum(binom.sf(binom.isf(endpoint.tail, n, null), n, p) for p, null in chances)
        error, df = self.error(endpoint)
        deviate = np.clip(endpoint.effect / self.factor / error, -_MAX_DEVIATE, _MAX_DEVIATE)
        critical = quantile(1 - endpoint.tail, df := np.minimum(df, _MAX_DF))
        if len(endpoint.sides) == 1:
            return nct.sf(critical, df, deviate)
        return ncf.sf(critical**2, 1, df, deviate**2 + 1e-14)

    def _width(self, endpoint: PlannedEndpoint) -> Values:
        level = endpoint.hypothesis.confidence_level
        if not self.exact:
            error, df = self.error(endpoint)
            return 2 * critical_value(level, df) * self.factor * error
        # The mean over the counts within 6 SD.
        n, share = self.class_sizes[endpoint.index.classes[0], ..., None], endpoint.true_value
        counts = np.round(n * share) + np.arange(-120, 121) * np.ceil(np.sqrt(n) / 40)
        low, high = exact_limits(np.clip(counts / n, 0, 1), n, level)
        return np.average(high - low, axis=-1, weights=binom.pmf(counts, n, share))

    @property
    def power(self) -> Values:
        return np.prod(list(map(self._power, self.endpoints)), axis=0)

    @property
    def width(self) -> Values:
        """Of the widest two-sided interval, from end to end."""
        return np.max(list(map(self._width, self.endpoints)), axis=0)

    @property
    def outcome(self) -> Values:
        return getattr(self, self.measure)

    def is_met_by(self, outcome: Values) -> Values:
        return outcome >= self.target if self.measure == "power" else outcome <= self.target

    def figures(self) -> Columns:
        """The table of plans, or for one size, its row."""
        r, n = self.n_readers, self.n_cases
        readings = (self.n_conditions - self.standalone) * r * n / self.n_groups
        negative, positive = self.class_sizes * (self.classes_known or np.nan)
        error, df = np.max([np.broadcast_arrays(*self.error(e)) for e in self.endpoints], axis=0)
        counts = {
            "n_readers": r, "n_cases": n, "n_negative": negative, "n_positive": positive,
            "n_readings": readings,
        }  # fmt: skip
        found = {"standard_error": error, "df": df, "width": self.width, self.measure: self.outcome}
        if self.prices.any():
            found["cost"] = self.prices @ [n * (1 + self.independent), readings]
        return {name: whole(count) for name, count in counts.items()} | {
            name: values.tolist() for name, values in found.items()
        }

    def least_cases(self, n_readers: Values) -> Values:
        """For each number of readers; NaN where no number of cases will do.

        More cases can lower the power, by taking degrees of freedom from a small panel, and an
        exact power has the teeth of a saw. So the whole range is surveyed first, and bisection
        starts from the first size that is enough.
        """
        step, points = self.n_groups, 20_000 if self.exact and self.measure == "power" else 48

        def enough(readers: Values, per_group: Values) -> Values:
            return self.is_met_by(self.at(readers, step * per_group).outcome)

        survey = np.unique(np.geomspace(self.fewest_cases, MAX_CASES, points).round() // step)
        met = enough(np.expand_dims(n_readers, -1), survey)
        first = met.argmax(axis=-1)
        low, high = survey[np.maximum(first - 1, 0)], survey[first]
        while np.any(high - low > 1):
            middle = np.ceil((low + high) / 2)
            low, high = np.where(enough(n_readers, middle), (low, middle), (middle, high))
        return np.where(met.any(axis=-1), step * high, np.nan)[()]

    def sized(self) -> Self:
        return replace(self, n_cases=self.least_cases(self.n_readers))

    def cheapest_panel(self) -> int:
        """Of up to 100 readers; failing that, its own."""
        if self.prices.any():
            panels = self.panels(np.arange(101))
            costs = self.at(panels, self.least_cases(panels) + 0 * panels).figures()["cost"]
            if np.isfinite(costs).any():
                return int(panels[np.nanargmin(costs)])
        return self.n_readers


def whole(counts: Values) -> Values:
    """Python's integers, with None for NaN."""
    rounded = np.nan_to_num(counts).round().astype(int)
    return np.where(np.isnan(counts), np.array(None), rounded).tolist()
