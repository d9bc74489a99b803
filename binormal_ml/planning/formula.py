"""The power of a plan, the width of its interval, and the least plan that meets a goal.

One formula serves every design. It is that of Hillis, Obuchowski and Berbaum (Acad Radiol
2011;18:129), of which a study with one reader is the simplest case.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import chdtri, ndtr

from binormal_ml.arrays import Booleans, Floats, Values
from binormal_ml.inference.contrasts import Hypothesis
from binormal_ml.inference.distributions import critical_value, quantile

MAX_CASES, MAX_READERS = 1_000_000, 1000
#: The confidence of the upper limit for the variance between readers.
UPPER_LEVEL = 0.8
#: Past these, the t distribution is the normal, and the power is 0 or 1.
_MAX_DF, _MAX_DEVIATE = 1e9, 200.0
_SURVEYED_SIZES = 48
_SMALL_PANEL = 4
#: A distribution is averaged over at the middles of these equal slices.
_TAIL_SHARES = (np.arange(32) + 0.5) / 32


@dataclass(frozen=True)
class Variances:
    """The parts of the variance of one reader's result: a difference, or one curve's index.

    The two parts that come from cases have an entry a class, and are for one case of that class.
    """

    #: Of the readers' true results.
    between_readers: float
    #: From cases, and not shared with other readers of the same cases.
    unshared: Floats
    #: From cases, and common to all who read them.
    shared: Floats

    def of_one_case(self, positive_share: float) -> tuple[float, float]:
        """In a given mix of cases: the variance from them in all, and the part that is shared."""
        mix = np.maximum([1 - positive_share, positive_share], 1e-9)
        return float(np.sum((self.unshared + self.shared) / mix)), float(np.sum(self.shared / mix))

    def times(self, factor: float) -> "Variances":
        return Variances(
            factor * self.between_readers, factor * self.unshared, factor * self.shared
        )


@dataclass(frozen=True)
class Goal:
    """A test that is to have some power, or an interval that is to have some width."""

    hypothesis: Hypothesis
    #: The true difference, or the true index of one curve; and the value it is tested against.
    true_value: float
    null_value: float
    power: float | None = None
    width: float | None = None

    @property
    def effect(self) -> float:
        """How far the truth lies from the null value, in the direction that the test looks."""
        gap = self.true_value - self.null_value
        return {"two-sided": abs(gap), "greater": gap, "less": -gap}[self.hypothesis.alternative]

    @property
    def measure(self) -> str:
        """What plans are judged by."""
        return "power" if self.width is None else "width"

    def clearance(self, low: Values, high: Values) -> Values:
        """How far an interval lies beyond the null value. The test succeeds if that is positive."""
        above, below = low - self.null_value, self.null_value - high
        one_sided = {"greater": above, "less": below}
        return one_sided.get(self.hypothesis.alternative, np.maximum(above, below))

    def mirrored(self) -> "Goal":
        """The same goal for the two conditions in the other order."""
        other = {"greater": "less", "less": "greater"}.get(self.hypothesis.alternative, "two-sided")
        hypothesis = replace(self.hypothesis, alternative=other)
        return Goal(hypothesis, -self.true_value, -self.null_value, self.power, self.width)

    def critical_value(self, df: Values = np.inf) -> Values:
        sides = 2 if self.hypothesis.alternative == "two-sided" else 1
        return quantile(1 - self.hypothesis.alpha / sides, df)


@dataclass(frozen=True)
class Design:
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
    #: Whether one condition is an algorithm, which needs no reader.
    standalone: bool = False
    #: Whether each condition has readers of its own.
    separate_readers: bool = False
    #: False where a pilot is scaled up as a whole, as the published formula does.
    whole_classes: bool = True

    def class_sizes(self, n_cases: Values) -> tuple[Values, Values]:
        """Negatives and positives, to the nearest case."""
        n_positive = np.floor(n_cases * self.positive_share + 0.5)
        return n_cases - n_positive, n_positive

    def readings(self, n_readers: Values, n_cases: Values) -> Values:
        read = self.n_conditions - 1 if self.standalone else self.n_conditions
        return read * n_readers * n_cases / self.n_groups

    def cases_collected(self, n_cases: Values) -> Values:
        return self.n_conditions * n_cases if self.independent else n_cases

    @property
    def fewest_cases(self) -> int:
        """Two of each class in each group, without which there is no variance."""
        rarer = min(share for share in (self.positive_share, 1 - self.positive_share) if share)
        return self.n_groups * int(np.ceil(2 / rarer - 1e-9))

    @property
    def fewest_readers(self) -> int:
        return max(self.n_groups, 2 if self.readers == "random" else 1)


def solve(excess: Callable[[float], float], low: float, high: float) -> float:
    """The root of a rising function, or the end of the range that comes nearest to it."""
    from scipy.optimize import brentq

    if excess(low) >= 0:
        return low
    return high if excess(high) <= 0 else float(brentq(excess, low, high, xtol=1e-9))


@dataclass(frozen=True)
class Formula:
    """Its methods take numbers of readers and of cases, or arrays of them that broadcast."""

    #: How figures are found at sizes for which the formula is not `is_plain`.
    method: ClassVar[str] = "formula"
    variances: Variances
    design: Design
    goal: Goal
    #: The degrees of freedom of a one-reader analysis, from its class sizes.
    df_of_classes: Callable[[Values, Values], Values]
    #: A test that is not the effect over its standard error acts as if that were so many times
    #: as large.
    stretch: float = 1.0
    #: Likewise for its interval.
    widening: float = 1.0
    #: Whether even a small panel's power is the noncentral t's, as Hillis et al. have it.
    as_published: bool = False

    @cached_property
    def plain(self) -> "Formula":
        """The formula itself, where a subclass corrects it."""
        return Formula(*(getattr(self, each.name) for each in fields(Formula)))

    @property
    def quick(self) -> "Formula":
        """For many sizes at once: the same, or one that needs no simulation and comes close."""
        return self

    def is_plain(self, n_cases: Values) -> Booleans:
        """Whether a study of this size needs no correction."""
        return np.full(np.shape(n_cases), True)

    def is_rough(self, n_readers: Values, n_cases: Values) -> Booleans:
        """Whether a plan needs a correction, and has none of its own."""
        return np.full(np.shape(n_cases), False)

    def centred(self, n_cases: int | None) -> "Formula":
        """For use around the plan that has so many cases."""
        return self

    def matched(self, n_readers: int, n_cases: int) -> "Formula":
        """The plain formula, so scaled as to give this plan its corrected figures."""
        plain, size = self.plain, (n_readers, n_cases)
        widening, stretch = float(self.width(*size) / plain.width(*size)), self.stretch
        if self.goal.width is None and not self.is_plain(n_cases):
            power = self.power(*size)

            def excess(stretch: float) -> float:
                return float(power - replace(plain, stretch=stretch).power(*size))

            stretch = solve(excess, 0.1, 10)
        return replace(plain, stretch=stretch, widening=widening)

    def _classes(self, n_cases: Values) -> Floats:
        """The negatives and the positives in one set of readings, along a last axis."""
        design = self.design
        classes = np.multiply.outer(n_cases, [1 - design.positive_share, design.positive_share])
        if design.whole_classes:
            classes = np.stack(design.class_sizes(n_cases), axis=-1)
        return np.maximum(classes, 1e-9) / design.n_groups

    def _parts(self, n_readers: Values, n_cases: Values) -> tuple[Floats, Floats, Floats]:
        """For a panel's mean result: the variance that its test expects to see among the readers,
        that which it adds for their shared cases, and the variance that the mean really has."""
        design, parts, r = self.design, self.variances, np.asarray(n_readers, dtype=float)
        classes = self._classes(n_cases)
        unshared, shared = (np.sum(v / classes, axis=-1) for v in (parts.unshared, parts.shared))
        own = unshared + (parts.between_readers if design.readers == "random" else 0.0)
        # The share of the other readers who read the same cases as a given one.
        overlap = (r / design.n_groups - 1) / np.maximum(r - 1, 1)
        among = (own + (1 - overlap) * shared) / r
        if design.cases == "fixed":
            return among, 0 * among, own / r
        return among, overlap * shared, among + overlap * shared

    def _hillis_df(self, n_readers: Values, among: Floats, added: Floats) -> Floats:
        total = among + added
        return self._readers_df(n_readers) * (total / np.maximum(among, 1e-9 * total)) ** 2

    def _readers_df(self, n_readers: Values) -> Values:
        return (n_readers - 1) * (2 if self.design.separate_readers else 1)

    def error(self, n_readers: Values, n_cases: Values) -> tuple[Floats, Floats]:
        """The standard error that the test is expected to use, and its degrees of freedom."""
        n_readers, n_cases = np.broadcast_arrays(n_readers, n_cases)
        among, added, _ = self._parts(n_readers, n_cases)
        if self.design.readers is None:
            df = self.df_of_classes(*np.moveaxis(self._classes(n_cases), -1, 0))
        elif self.design.readers == "fixed":
            df = np.full(among.shape, np.inf)
        else:
            df = self._hillis_df(n_readers, among, added)
        return np.sqrt(among + added), df

    def power(self, n_readers: Values, n_cases: Values) -> Floats:
        r, n = np.broadcast_arrays(n_readers, n_cases)
        power = self._by_noncentral_t(r, n)
        if self.design.readers == "random":
            # Elsewhere the two agree, and the noncentral t is much the quicker.
            wanted = (r <= _SMALL_PANEL) & (not self.as_published) | (self.design.n_groups > 1)
            power[wanted] = self._over_mean_squares(r[wanted], n[wanted])
        return power

    def _by_noncentral_t(self, n_readers: Values, n_cases: Values) -> Floats:
        from scipy import stats

        error, df = self.error(n_readers, n_cases)
        deviate = np.clip(self.goal.effect / (self.stretch * error), -_MAX_DEVIATE, _MAX_DEVIATE)
        critical, finite = self.goal.critical_value(df), np.minimum(df, _MAX_DF)
        if self.goal.hypothesis.alternative == "two-sided":
            by_t = stats.ncf.sf(critical**2, 1, finite, np.maximum(deviate**2, 1e-14))
        else:
            by_t = stats.nct.sf(critical, finite, deviate)
        return np.where(df < _MAX_DF, by_t, self._by_normal(deviate, critical))

    def _by_normal(self, deviate: Floats, critical: Values) -> Floats:
        two_sided = self.goal.hypothesis.alternative == "two-sided"
        return ndtr(deviate - critical) + (ndtr(-deviate - critical) if two_sided else 0.0)

    def _over_mean_squares(self, n_readers: Floats, n_cases: Floats) -> Floats:
        """The test takes its degrees of freedom, as well as its error, from the spread that the
        readers happen to show. So the power is averaged over that spread's chi-square. Ours."""
        r = n_readers[:, np.newaxis]
        among, added, variance = self._parts(r, n_cases[:, np.newaxis])
        seen = among * chdtri(self._readers_df(r), _TAIL_SHARES) / self._readers_df(r)
        critical = self.goal.critical_value(self._hillis_df(r, seen, added))
        scatter = np.sqrt(np.maximum(variance, 1e-9 * among))
        deviate = self.goal.effect / (self.stretch * scatter)
        return self._by_normal(deviate, critical * np.sqrt(seen + added) / scatter).mean(axis=1)

    def width(self, n_readers: Values, n_cases: Values) -> Floats:
        """Of the two-sided interval, from end to end."""
        error, df = self.error(n_readers, n_cases)
        critical = critical_value(self.goal.hypothesis.confidence_level, df)
        return 2 * critical * self.widening * error

    def meets_goal(self, n_readers: Values, n_cases: Values) -> Booleans:
        if self.goal.width is not None:
            return self.width(n_readers, n_cases) <= self.goal.width
        return self.power(n_readers, n_cases) >= (self.goal.power or 0.0)

    def least_cases(self, n_readers: Values) -> Floats:
        """For each number of readers; NaN where no number of cases will do.

        More cases can lower the power, by taking degrees of freedom from a small panel. So the
        whole range is surveyed first, and bisection starts from the first size that is enough.
        """
        step = self.design.n_groups
        readers = np.atleast_1d(n_readers)
        least = self.design.fewest_cases // step
        survey = np.unique(
            np.geomspace(least, max(MAX_CASES // step, least), _SURVEYED_SIZES).round()
        )
        enough = self.meets_goal(readers[:, np.newaxis], step * survey)
        first = np.argmax(enough, axis=1)
        low, high = survey[np.maximum(first - 1, 0)], survey[first]
        while (open_ := high - low > 1).any():
            middle = (low[open_] + high[open_]) // 2
            met = self.meets_goal(readers[open_], step * middle)
            low[open_] = np.where(met, low[open_], middle)
            high[open_] = np.where(met, middle, high[open_])
        return np.where(enough.any(axis=1), step * high, np.nan)

    def least_readers(self, n_cases: int | None = None) -> int | None:
        """With so many cases, or with as many as it takes. None if no panel is large enough."""
        step = self.design.n_groups
        panels = np.arange(self.design.fewest_readers, MAX_READERS + 1, step)
        for some in np.split(panels, [8, 32, 128]):  # the answer is usually among the first
            if n_cases is None:
                enough = np.isfinite(self.least_cases(some))
            else:
                enough = self.meets_goal(some, n_cases)
            if enough.any():
                return int(some[np.argmax(enough)])
        return None
