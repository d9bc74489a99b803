"""Conditions compared by their costs, in the user's own scenarios and units."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, groupby
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers, Values
from binormal_ml.costs import words
from binormal_ml.costs.points import ReaderPoints, points_of
from binormal_ml.costs.scenarios import Scenarios
from binormal_ml.costs.sources import AT_BEST_CUTOFFS, Source
from binormal_ml.inference.bands import Tube
from binormal_ml.inference.distributions import NEGLIGIBLE, Interval, critical_value, pvalue_of
from binormal_ml.inference.estimate import Contrast, Estimate
from binormal_ml.results import Columns, Mark, Method, Note, Plot, Result, stacked
from binormal_ml.text import percent

if TYPE_CHECKING:
    import pandas as pd

EVERYONE_NEGATIVE, EVERYONE_POSITIVE = "(everyone negative)", "(everyone positive)"


class SlopeRange(NamedTuple):
    """Slopes over which one condition costs less."""

    better: str
    low: float
    high: float


def _crossing(slopes: Floats, gaps: Floats, place: int | np.integer) -> float:
    """Where `gaps` passes 0, between a slope and the next."""
    before, after = np.abs(gaps[place : place + 2])
    share = before / (before + after) if before + after > 0 else 0.5
    return float(slopes[place] * (slopes[place + 1] / slopes[place]) ** share)


@dataclass(frozen=True, eq=False, repr=False)
class Costs(Result):
    """What every result of `compare_oop` has.

    `fpf`, `tpf` and the costs have one row per scenario and one column per condition. Over a panel
    they are means over the readers, each at their own optimum.
    """

    source: Source
    scenarios: Scenarios
    #: Of its conditions among the source's.
    places: tuple[int, ...]
    #: Each test's own cost per patient.
    study_costs: Floats
    confidence_level: float

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.source.names[i] for i in self.places)

    @property
    def design(self) -> str:
        return self.source.design

    @property
    def slopes(self) -> Floats:
        return self.scenarios.slopes

    @property
    def lam(self) -> Values:
        """λ: one number, unless it differs between the scenarios."""
        scale = self.scenarios.scale
        return scale if np.ptp(scale) else float(scale[0])

    @cached_property
    def _grid(self) -> Floats:
        """The slopes of `estimate`. Resampling is done once, for the band as well."""
        return np.unique(self.slopes) if self.source.curves else self.scenarios.fine_slopes

    @cached_property
    def _rows(self) -> Integers:
        return self._grid.searchsorted(self.slopes)

    @property
    def estimate(self) -> Estimate:
        """Of slope·FPF − TPF, before any units."""
        return self.source.estimate(self._grid)[0]

    @cached_property
    def _columns(self) -> list[int]:
        return [self.source.estimate(self._grid)[1][i] for i in self.places]

    @cached_property
    def _points(self) -> Floats:
        return self.source.means(self.points.coordinates)[..., self.places]

    @property
    def fpf(self) -> Floats:
        return self._points[0]

    @property
    def tpf(self) -> Floats:
        return self._points[1]

    @property
    def cost(self) -> Floats:
        """Halpern's λ(slope·FPF − TPF): the cost of a test's errors, less that of calling everyone
        negative. It leaves out the test's own cost."""
        return self.scenarios.scale[:, None] * self.estimate.values[self._rows][:, self._columns]

    @property
    def expected_cost(self) -> Floats:
        """Per patient, with the test's own cost. Without a prevalence, it is in the units of λ."""
        return self.scenarios.scale[:, np.newaxis] + self.cost + self.study_costs

    @cached_property
    def points(self) -> ReaderPoints:
        """Each curve's own optimum, and the cutoff that reaches it."""
        return points_of(self.source, self.scenarios, self.confidence_level)

    @cached_property
    def classical(self) -> Self:
        """The same by Halpern's Z, from V; or for a panel by the plain Obuchowski-Rockette test."""
        if self.estimate.classical is self.estimate:
            return self
        return replace(self, source=self.source.as_classical())

    @property
    def notes(self) -> tuple[Note, ...]:
        source, by_threshold = self.source, self.scenarios.axis == "threshold_probability"
        unused = [AT_BEST_CUTOFFS] * (by_threshold and not source.risks and source.has_risks)
        return (*source.notes(self._grid), *unused, *self.points.advice_notes)

    @cached_property
    def _fine(self) -> Self:
        return replace(self, scenarios=self.scenarios.at(self.scenarios.fine_slopes))

    def on_fine_slopes(self) -> Self:
        """The same at slopes close enough together to draw."""
        return self._fine

    def nearby(self) -> Self:
        """For one scenario: the same over a range around it."""
        return replace(self, scenarios=self.scenarios.neighbourhood())

    @cached_property
    def cheapest_ranges(self) -> list[SlopeRange]:
        """Which condition has the least estimated cost along the slopes. A tie changes nothing."""
        fine = self._fine
        costs = np.nan_to_num(fine.expected_cost / fine.scenarios.scale[:, None], nan=np.inf)
        least, next_least = np.sort(costs, axis=1).T[:2]
        rows = np.flatnonzero(np.isfinite(next_least) & (next_least > least + NEGLIGIBLE))
        slopes, costs, leaders = fine.slopes[rows], costs[rows], costs[rows].argmin(axis=1)
        changes = np.flatnonzero(np.diff(leaders))
        inner = [
            _crossing(slopes, costs[:, leaders[k]] - costs[:, leaders[k + 1]], k) for k in changes
        ]
        edges = [*slopes[:1].tolist(), *inner, *slopes[-1:].tolist()]
        firsts = leaders[np.r_[0, changes + 1]] if len(rows) else []
        return [SlopeRange(self.names[i], *edges[k : k + 2]) for k, i in enumerate(firsts)]

    def outcomes_of(self, condition: int) -> Columns:
        """At one condition's optimum: its cost, and given a prevalence its errors per 1,000."""
        fpf, tpf = self.fpf[:, condition], self.tpf[:, condition]
        return self.scenarios.outcomes(fpf, tpf, self.study_costs[condition])

    def without_a_test(self) -> Columns:
        """The expected cost, or the net benefit, of calling everyone alike."""
        if self.scenarios.stakes is None:
            return {}
        measure, outcomes = self.scenarios.measure, self.scenarios.outcomes
        return {"all_negative": outcomes(0, 0)[measure], "all_positive": outcomes(1, 1)[measure]}

    @cached_property
    def _limits(self) -> Floats:
        return np.array(self.estimate.limits(self.confidence_level))[:, self._rows]

    def limits_of(self, condition: int) -> Interval:
        """Of one condition's expected cost, net benefit or cost: see `scenarios.measure`."""
        cost = self._limits[..., self._columns[condition]]
        return Interval(
            *np.sort(self.scenarios.measured(cost, self.study_costs[condition]), axis=0)
        )

    def outcome_columns(self) -> Columns:
        """One row per condition in each scenario, and for calling everyone alike."""
        scenarios, parts = self.scenarios, []
        for i, name in enumerate(self.names):
            point: Columns = {"sensitivity": self.tpf[:, i], "specificity": 1 - self.fpf[:, i]}
            figures = point | self.outcomes_of(i) | self.limits_of(i)._asdict()
            parts.append({"condition": name} | scenarios.columns() | figures)
        for name, called in ((EVERYONE_NEGATIVE, 0.0), (EVERYONE_POSITIVE, 1.0)):
            point = {"sensitivity": called, "specificity": 1 - called}
            figures = point | scenarios.outcomes(called, called)
            parts.append({"condition": name} | scenarios.columns() | figures)
        return stacked(parts)

    def table_columns(self) -> dict[str, Columns]:
        tables = {"differences": self.columns(), "outcomes": self.outcome_columns()}
        return tables | {"points": self.points.columns()}

    def facts(self) -> dict[str, Any]:
        return {
            **self.scenarios.facts(),
            **self.columns(),
            **self.attributes(
                "names", "design", "lam", "study_costs", "confidence_level", "conclusion"
            ),
            "rule": self.source.rule,
            "risks": self.source.risks is not None,
            "outcomes": self.outcome_columns(),
            "points": self.points.by_condition(),
        }

    def manuscript_columns(self) -> dict[str, list[str]]:
        return words.costs_table(self)

    def brief_columns(self) -> dict[str, list[str]]:
        return words.costs_table(self, brief=True)

    def footnote(self) -> list[str]:
        return words.footnote(self)

    def titles(self) -> dict[str, str]:
        return words.TITLES

    def plots(self) -> list[Plot]:
        """Decision curves come first, where there are threshold probabilities."""
        pair, decisions = len(self.names) == 2, self.scenarios.sign < 0
        kinds = ["costs"] * (decisions or not pair) + ["oop"] * pair
        return [*(Plot(kind, self) for kind in kinds), *self.points.plots()]

    def marks(self) -> list[Mark]:
        return self.points.marks()


@dataclass(frozen=True, eq=False, repr=False)
class OOPComparison(Costs):
    """The difference in cost, first minus second, in each scenario and along all of them.

    Lower is better, so a negative difference favours the first. Given a prevalence, the
    difference, its error and its limits are costs per patient. They include the tests' own costs.
    """

    kind = "oop"

    @property
    def study_cost_difference(self) -> float:
        return float(self.study_costs[0] - self.study_costs[1])

    @cached_property
    def contrast(self) -> Contrast:
        """The difference in `estimate`."""
        return self.estimate.contrast(self._columns[0], self._columns[1])

    @property
    def _null(self) -> Floats:
        """The difference in slope·FPF − TPF at which the two tests are equally good."""
        return -self.study_cost_difference / self.scenarios.at(self._grid).scale

    def _tested(self, statistic: Floats) -> Floats:
        # The delta method gives a corner's cost no variance, so two corners have no Z.
        no_z = self.source.curves is not None and self.contrast.is_wald
        return np.where(
            no_z & (self.contrast.standard_error == 0) & self._at_corners, np.nan, statistic
        )[self._rows]

    @property
    def _at_corners(self) -> Booleans:
        return (self.estimate.values[:, self._columns] == self.estimate.index.ceiling).all(axis=1)

    @cached_property
    def _deviate(self) -> Floats:
        return self._tested(self.contrast.deviate(self._null))

    @property
    def difference(self) -> Floats:
        return self.scenarios.scale * self.contrast.value[self._rows] + self.study_cost_difference

    @property
    def standard_error(self) -> Floats:
        """Of the difference, in each scenario."""
        return self.scenarios.scale * self.contrast.standard_error[self._rows]

    @property
    def statistic(self) -> Floats:
        """A normal deviate, or Student's t where `df` is finite."""
        return (
            self._tested(self.contrast.statistic(self._null))
            if self.contrast.is_wald
            else self._deviate
        )

    @property
    def df(self) -> Values:
        df = self.contrast.df
        return df[self._rows] if np.ndim(df) else df

    @property
    def pvalue(self) -> Floats:
        """Two-sided, for each scenario alone."""
        return pvalue_of(self._deviate)

    def _difference_limits(self, deviate: float) -> Interval:
        limits = np.array(self.contrast.limits(deviate))[:, self._rows]
        return Interval(*(self.scenarios.scale * limits + self.study_cost_difference))

    def confidence_interval(self, confidence_level: float | None = None) -> Interval:
        """For the difference in each scenario alone."""
        level = self.confidence_level if confidence_level is None else confidence_level
        return self._difference_limits(critical_value(level))

    @cached_property
    def _tube(self) -> Tube:
        return Tube.along(self._fine.contrast.loadings()) if self.scenarios.has_range else Tube(0.0)

    @cached_property
    def simultaneous_critical_value(self) -> float:
        """As a normal deviate."""
        return self._tube.critical_value(self.confidence_level)

    @property
    def simultaneous_band(self) -> Interval:
        """Holds the difference at every slope from the least to the greatest at once."""
        return self._difference_limits(self.simultaneous_critical_value)

    @property
    def simultaneous_pvalue(self) -> Floats:
        """For each scenario, allowing for all the others in the range."""
        return self._tube.pvalue(self._deviate)

    def significant_ranges(self, simultaneous: bool = True) -> list[SlopeRange]:
        """Where each condition costs significantly less: by the band, or slope by slope.

        `scenarios.position_at` turns slopes into prevalences or threshold probabilities.
        """
        pointwise = critical_value(self.confidence_level)
        critical = self.simultaneous_critical_value if simultaneous else pointwise

        slopes, deviates, ranges = self._fine.slopes, np.nan_to_num(self._fine._deviate), []
        for name, gaps in zip(self.names, (-deviates - critical, deviates - critical), strict=True):
            edges = [_crossing(slopes, gaps, k) for k in np.flatnonzero(np.diff(gaps > 0))]
            edges = (
                [float(slopes[0])] * int(gaps[0] > 0)
                + edges
                + [float(slopes[-1])] * int(gaps[-1] > 0)
            )
            ranges += [
                SlopeRange(name, *ends) for ends in zip(edges[::2], edges[1::2], strict=True)
            ]
        return sorted(ranges, key=lambda stretch: stretch.low)

    @property
    def methods(self) -> tuple[Method, ...]:
        methods = [
            *self.estimate.records[:1],
            self.source.method,
            *self.estimate.methods,
            *self.contrast.methods(),
        ]
        if self.scenarios.has_range:
            text = (
                f"The simultaneous {percent(self.confidence_level)} band used Naiman's bound "
                f"[@naiman], which gave a critical normal deviate of "
                f"{self.simultaneous_critical_value:.3f}."
            )
            methods.append(Method(text))
        return tuple(dict.fromkeys(methods))

    @property
    def crossings(self) -> Floats:
        """The slopes at which the condition with the lower estimated cost changes."""
        return np.array([stretch.low for stretch in self.cheapest_ranges[1:]])

    def columns(self) -> Columns:
        columns: Columns = {"condition": self.names[0], "versus": self.names[1]}
        columns |= {
            "index": [f"{self.estimate.index.label} at slope {slope:g}" for slope in self.slopes]
        }
        columns |= self.scenarios.columns()
        for i in range(2):
            figures = {"fpf": self.fpf[:, i], "tpf": self.tpf[:, i], "cost": self.cost[:, i]}
            figures |= self.outcomes_of(i) if self.scenarios.stakes else {}
            columns |= {f"{name}{i + 1}": values for name, values in figures.items()}
        columns |= self.without_a_test()
        columns |= {"difference": self.difference, "standard_error": self.standard_error}
        columns |= self.confidence_interval()._asdict()
        return columns | {"statistic": self.statistic, "df": self.df, "pvalue": self.pvalue}

    def band_columns(self) -> Columns:
        low, high = self.simultaneous_band
        return {"band_low": low, "band_high": high, "simultaneous_pvalue": self.simultaneous_pvalue}

    def to_frame(self, simultaneous: bool = False) -> "pd.DataFrame":
        """One row per scenario; with `simultaneous`, the band and its p-values too."""
        frame = super().to_frame()
        return frame.assign(**self.band_columns()) if simultaneous else frame

    def ranges_as_facts(self) -> dict[str, list[Columns]]:
        def fact(stretch: SlopeRange) -> Columns:
            axis, ends = self.scenarios.axis, self.scenarios.position_at(np.array(stretch[1:]))
            return stretch._asdict() | {f"{axis}_low": np.min(ends), f"{axis}_high": np.max(ends)}

        return {
            name: list(map(fact, self.significant_ranges(name == "simultaneous")))
            for name in ("simultaneous", "pointwise")
        }

    def table_columns(self) -> dict[str, Columns]:
        band = self.band_columns() if self.scenarios.has_range else {}
        tables = super().table_columns() | {"differences": self.columns() | band}
        if self.classical is not self:
            tests = self.classical.attributes("difference", "standard_error", "statistic", "pvalue")
            tables["classical"] = self.scenarios.columns() | tests
        return tables

    def headline(self) -> list[str]:
        return words.comparison_headline(self)

    def facts(self) -> dict[str, Any]:
        return {
            **super().facts(),
            **self.band_columns(),
            **self.attributes("study_cost_difference", "crossings", "simultaneous_critical_value"),
            "significant_ranges": self.ranges_as_facts(),
            "classical": None if self.classical is self else self.classical.columns(),
        }


@dataclass(frozen=True, eq=False, repr=False)
class OOPRanking(Costs):
    """Conditions ranked by cost in each scenario.

    Which condition is cheapest is found from the data, so a comparison with it might have been
    that of any pair. Limits and p-values therefore allow for all the pairs, by Bonferroni's rule.
    """

    kind = "oop_ranking"

    @cached_property
    def pairwise(self) -> tuple[OOPComparison, ...]:
        """Each pair's own comparison, with no adjustment for the other pairs."""
        return self._pairs_at(self.confidence_level)

    @cached_property
    def adjusted_pairwise(self) -> tuple[OOPComparison, ...]:
        """The same at the confidence level with which they all hold together."""
        return self._pairs_at(1 - (1 - self.confidence_level) / len(self.pairwise))

    def _pairs_at(self, level: float) -> tuple[OOPComparison, ...]:
        return tuple(
            OOPComparison(
                self.source, self.scenarios, (self.places[i], self.places[j]),
                self.study_costs[[i, j]], level,
            )
            for i, j in combinations(range(len(self.names)), 2)
        )  # fmt: skip

    @cached_property
    def _leaders(self) -> Integers:
        return np.nan_to_num(self.expected_cost, nan=np.inf).argmin(axis=1)

    @property
    def cheapest(self) -> list[str]:
        """In each scenario, the condition with the least estimated cost."""
        return [self.names[i] for i in self._leaders]

    @cached_property
    def _against_cheapest(self) -> Floats:
        """Each condition less the cheapest: the difference, its limits, and the two p-values."""
        count = len(self.names)
        table = np.full((5, len(self.slopes), count, count), np.nan)
        for (i, j), pair in zip(combinations(range(count), 2), self.adjusted_pairwise, strict=True):
            low, high = pair.confidence_interval()
            pvalues = np.array([pair.pvalue, pair.simultaneous_pvalue]) * len(self.pairwise)
            table[..., i, j] = pair.difference, low, high, *np.minimum(pvalues, 1)
            table[..., j, i] = -pair.difference, -high, -low, *np.minimum(pvalues, 1)
        return np.take_along_axis(table, self._leaders[None, :, None, None], axis=-1)[..., 0]

    @property
    def costs_more(self) -> Booleans:
        """Whether each condition is shown to cost more than the cheapest, in each scenario."""
        return self._against_cheapest[1] > 0

    @property
    def contenders(self) -> list[tuple[str, ...]]:
        """In each scenario, the other conditions that cannot be told from the cheapest."""
        return [
            tuple(name for i, name in enumerate(self.names) if i != leader and not shown[i])
            for leader, shown in zip(self._leaders, self.costs_more, strict=True)
        ]

    def dearer_ranges(self) -> dict[str, list[tuple[float, float]]]:
        """For each condition, the first and last slope of each run of scenarios in which it is
        shown to cost more than the cheapest."""
        order = np.argsort(self.slopes)
        ranges: dict[str, list[tuple[float, float]]] = {name: [] for name in self.names}
        for name, shown in zip(self.names, self.costs_more.T, strict=True):
            for is_shown, rows in groupby(order, shown.__getitem__):
                if is_shown:
                    slopes = self.slopes[list(rows)]
                    ranges[name].append((float(slopes[0]), float(slopes[-1])))
        return ranges

    def columns(self) -> Columns:
        """One row per condition in each scenario, set against the cheapest there."""
        headings = ("difference", "low", "high", "adjusted_pvalue", "simultaneous_pvalue")
        parts = []
        for i, name in enumerate(self.names):
            verdict = np.where(self.costs_more[:, i], "costs more", "cannot be told apart")
            parts.append(
                {"condition": name, "versus": self.cheapest}
                | self.scenarios.columns()
                | {"fpf": self.fpf[:, i], "tpf": self.tpf[:, i]}
                | self.outcomes_of(i)
                | dict(zip(headings, self._against_cheapest[..., i], strict=True))
                | {"verdict": np.where(self._leaders == i, "cheapest", verdict).tolist()}
            )
        return stacked(parts)

    @property
    def methods(self) -> tuple[Method, ...]:
        text = (
            f"CIs and p-values allowed for all {len(self.pairwise)} pairs by Bonferroni's method."
        )
        methods = (method for pair in self.pairwise for method in pair.contrast.methods())
        first = (*self.estimate.records[:1], self.source.method, *self.estimate.methods)
        return tuple(dict.fromkeys((*first, *methods, Method(text))))

    def headline(self) -> list[str]:
        return words.ranking_headline(self)

    def facts(self) -> dict[str, Any]:
        return super().facts() | {
            "cheapest": self.cheapest,
            "contenders": self.contenders,
            "cheapest_ranges": [stretch._asdict() for stretch in self.cheapest_ranges],
            "pairwise": [
                pair.columns()
                | pair.band_columns()
                | {"significant_ranges": pair.ranges_as_facts()}
                for pair in self.pairwise
            ],
        }
