"""Conditions compared by their costs, in the user's own scenarios and units."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.costs import words
from binormal_ml.costs.points import ReaderPoints, points_of
from binormal_ml.costs.sources import AT_BEST_CUTOFFS
from binormal_ml.costs.units import InScenarios
from binormal_ml.inference.bands import Tube
from binormal_ml.inference.contrasts import Comparison, key_to
from binormal_ml.inference.distributions import NEGLIGIBLE, Interval, critical_value
from binormal_ml.inference.estimate import Contrast
from binormal_ml.inference.words import Row, name_of
from binormal_ml.results import Columns, Mark, Method, Note, Plot, stacked
from binormal_ml.text import capitalised, percent

if TYPE_CHECKING:
    import pandas as pd

#: Slopes between two fine ones, to find where a range ends.
_CLOSER = 30
_BONFERRONI = Method("The CIs and p of differences allow for every pair, by Bonferroni's method.")


class SlopeRange(NamedTuple):
    """Slopes over which one condition costs less."""

    better: str
    low: float
    high: float


def _runs(holds: Booleans) -> Integers:
    """Where each run starts, and the place after its end."""
    return np.flatnonzero(np.diff(np.r_[0, holds, 0])).reshape(-1, 2)


class Costs(InScenarios):
    """What every result of `compare_oop` has.

    `fpf`, `tpf` and the costs have one row per scenario and one column per condition. Over a panel
    they are means over the readers, each at their own optimum.
    """

    @property
    def design(self) -> str:
        return self.source.design

    @property
    def lam(self) -> float | Floats:
        """λ: one number, unless it differs between the scenarios."""
        scale = self.scenarios.scale
        return scale if np.ptp(scale) else float(scale[0])

    @property
    def fpf(self) -> Floats:
        return self.points.mean_points[0]

    @property
    def tpf(self) -> Floats:
        return self.points.mean_points[1]

    @property
    def cost(self) -> Floats:
        """Halpern's λ(slope·FPF − TPF): the cost of a test's errors, less that of calling everyone
        negative. It leaves out the test's own cost."""
        estimate, columns = self._cost
        return (
            self.scenarios.scale[:, None] * estimate.values[self._rows][:, columns][:, self.places]
        )

    @property
    def expected_cost(self) -> Floats:
        """Per patient, with the test's own cost. Without a prevalence, it is in the units of λ."""
        return self.scenarios.scale[:, np.newaxis] + self.cost + self.study_costs

    @cached_property
    def points(self) -> ReaderPoints:
        """Each curve's own optimum, and the cutoff that reaches it."""
        return points_of(
            self.source, self.scenarios, self.places, self.study_costs, self.confidence_level
        )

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

    def _ranges(self, gaps_of: Callable[[Self], Floats]) -> list[SlopeRange]:
        """Where each condition's row of gaps is positive. Slopes where they are NaN are skipped."""
        fine = self._fine
        changes = np.flatnonzero(np.diff(gaps_of(fine) > 0).any(axis=0))
        if self.source.curves and len(changes):  # curves are cheap to look at more closely
            closer = np.geomspace(fine.slopes[changes], fine.slopes[changes + 1], _CLOSER)
            fine = replace(self, scenarios=self.scenarios.at(np.union1d(fine.slopes, closer)))
        ranges = []
        for name, gaps in zip(self.names, gaps_of(fine), strict=True):
            slopes, gaps = fine.slopes[known := ~np.isnan(gaps)], gaps[known]
            with np.errstate(all="ignore"):  # only where a gap changes its sign is this used
                inner = slopes[:-1] * (slopes[1:] / slopes[:-1]) ** (-gaps[:-1] / np.diff(gaps))
            edges = np.r_[slopes[:1], inner, slopes[-1:]]
            ranges += [SlopeRange(name, *edges[run].tolist()) for run in _runs(gaps > 0)]
        return sorted(ranges, key=lambda stretch: stretch.low)

    def _leads(self) -> Floats:
        costs = self.expected_cost.T / self.scenarios.scale
        least, next_least = np.sort(costs, axis=0)[:2]
        leads = np.where(costs == least, next_least, least) - costs
        return np.where(next_least > least + NEGLIGIBLE, leads, np.nan)

    @cached_property
    def cheapest_ranges(self) -> list[SlopeRange]:
        """Which condition has the least estimated cost along the slopes. A tie changes nothing."""
        return self._ranges(Costs._leads)

    def outcomes_of(self, condition: int) -> Columns:
        """At one condition's optimum: its cost, and given a prevalence its errors per 1,000."""
        fpf, tpf = self.fpf[:, condition], self.tpf[:, condition]
        return self.scenarios.outcomes(fpf, tpf, self.study_costs[condition])

    def outcome_columns(self) -> Columns:
        """One row per condition in each scenario, and for calling everyone alike."""
        tests = map(self._at_point, zip(self.fpf.T, self.tpf.T, strict=True), self.study_costs)
        rows = [test | self.limits_of(i)._asdict() for i, test in enumerate(tests)]
        rows += [self._at_point((0.0, 0.0)), self._at_point((1.0, 1.0))]
        names = [*self.names, "(everyone negative)", "(everyone positive)"]
        return stacked({"condition": name} | row for name, row in zip(names, rows, strict=True))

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

    def _details(self, scenario: int) -> list[Row]:
        if self.scenarios.has_range:
            return []
        return words.point_rows(self, self.points.mean_points[:, 0], True) + words.advice_rows(
            self.points, 0
        )

    def _advice(self) -> list[str]:
        sign, alike = self.scenarios.sign, list(self.without_a_test().values())
        best = np.min(sign * self.measured.values) + 1e-9 * self.scenarios.scale[0]
        useless = alike and not self.scenarios.has_range and best >= np.min(sign * np.array(alike))
        none = ["No test did better than giving everyone the same result."] * bool(useless)
        return self.points.headline() + none

    @property
    def methods(self) -> tuple[Method, ...]:
        return (*self.points.how, *super().methods)

    def plots(self) -> list[Plot]:
        """Decision curves come first, where there are threshold probabilities."""
        pair, decisions = len(self.names) == 2, self.scenarios.sign < 0
        kinds = ["costs"] * (decisions or not pair) + ["oop"] * pair
        return [*(Plot(kind, self) for kind in kinds), *self.points.plots()]

    def marks(self) -> list[Mark]:
        return self.points.marks()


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
    def _pair(self) -> Comparison:
        return self._test(0, 1)

    @property
    def contrast(self) -> Contrast:
        """The difference in `estimate`."""
        return self._pair.contrast.cost  # type: ignore[attr-defined]

    def _as_cost(self, values: ArrayLike) -> Floats:
        """In each scenario. A gain in net benefit is a fall in cost."""
        return self.scenarios.sign * np.asarray(values)[..., self._rows] + 0.0

    @property
    def difference(self) -> Floats:
        return self._as_cost(self._pair.difference)

    @property
    def standard_error(self) -> Floats:
        """Of the difference, in each scenario."""
        return self.scenarios.scale * self.contrast.standard_error[self._rows]

    @property
    def statistic(self) -> Floats:
        """A normal deviate, or Student's t where `df` is finite."""
        return self._as_cost(self._pair.statistic)

    @property
    def df(self) -> float | Floats:
        df = self._pair.df
        return df[self._rows] if isinstance(df, np.ndarray) else df

    @property
    def pvalue(self) -> Floats:
        """Two-sided, for each scenario alone."""
        return np.take(self._pair.pvalue, self._rows)

    def _limits(self, deviate: float) -> Interval:
        return Interval(*self._as_cost(self._pair.contrast.limits(deviate))[:: self.scenarios.sign])

    def confidence_interval(self, confidence_level: float | None = None) -> Interval:
        """For the difference in each scenario alone."""
        level = self.confidence_level if confidence_level is None else confidence_level
        return self._limits(critical_value(level))

    @cached_property
    def _tube(self) -> Tube:
        if not self.scenarios.has_range:
            return Tube(0.0)
        return Tube.along(self._fine.contrast.loadings(), self._fine.contrast.df)

    @cached_property
    def simultaneous_critical_value(self) -> float:
        """As a normal deviate."""
        return self._tube.critical_value(self.confidence_level)

    @property
    def simultaneous_band(self) -> Interval:
        """Holds the difference at every slope from the least to the greatest at once."""
        return self._limits(self.simultaneous_critical_value)

    @property
    def _deviate(self) -> Floats:
        return self._as_cost(self._pair.deviate)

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
        return self._ranges(lambda fine: np.outer([-1, 1], np.nan_to_num(fine._deviate)) - critical)

    def _tests_in(self, scenario: int) -> list[Comparison]:
        return [self._pair]

    def footnote(self) -> list[str]:
        return super().footnote() + key_to([self._pair])

    @property
    def methods(self) -> tuple[Method, ...]:
        bound = "Naiman's bound [@naiman]"
        if np.isfinite(df := self._tube.df):
            bound = (
                f"Worsley's bound for t statistics [@worsley], on {df:.1f} df (their harmonic mean)"
            )
        band = Method(
            f"The simultaneous {percent(self.confidence_level)} band used {bound}, which gave a "
            f"critical normal deviate of {self.simultaneous_critical_value:.3f}."
        )
        return super().methods + (band,) * self.scenarios.has_range

    @property
    def crossings(self) -> Floats:
        """The slopes at which the condition with the lower estimated cost changes."""
        return np.array([stretch.low for stretch in self.cheapest_ranges[1:]])

    def columns(self) -> Columns:
        labels = [f"{self.estimate.index.label} at slope {slope:g}" for slope in self.slopes]
        columns: Columns = {"condition": self.names[0], "versus": self.names[1], "index": labels}
        columns |= self.scenarios.columns()
        for i in range(2):
            figures = {"fpf": self.fpf[:, i], "tpf": self.tpf[:, i], "cost": self.cost[:, i]}
            figures |= self.outcomes_of(i) if self.scenarios.stakes else {}
            columns |= {f"{name}{i + 1}": values for name, values in figures.items()}
        columns |= self.without_a_test() | self.attributes("difference", "standard_error")
        columns |= self.confidence_interval()._asdict()
        return columns | self.attributes("statistic", "df", "pvalue")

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
        scenarios, better = self.scenarios, "lower" if self.scenarios.sign > 0 else "higher"
        if not scenarios.has_range:
            return [self._pair.sentence(0), *self._advice()]
        ranges, alone = self.significant_ranges(), self.significant_ranges(False)
        pair = "between {} and {}".format(*map(name_of, self.names))
        found = f"did not differ significantly {pair}"
        if ranges:
            found = f"differed {pair}: it was {better} {words.stretches(scenarios, ranges)}"
        whole = words.stretch(scenarios, self.slopes.min(), self.slopes.max())
        band = f"simultaneous {percent(self.confidence_level)} band {whole}"
        sentences = [f"{capitalised(self.measured.index.noun)} {found} ({band})."]
        if alone != ranges:
            found = f"significantly {better} {words.stretches(scenarios, alone)}"
            sentences.append(f"Taking each {words.axis(scenarios)} alone, it was {found}.")
        if len(self.crossings):
            found = words.stretches(scenarios, self.cheapest_ranges)
            sentences.append(f"The estimates cross: they were {better} {found}.")
        return sentences

    def facts(self) -> dict[str, Any]:
        return {
            **super().facts(),
            **self.band_columns(),
            **self.attributes("study_cost_difference", "crossings", "simultaneous_critical_value"),
            "significant_ranges": self.ranges_as_facts(),
            "classical": None if self.classical is self else self.classical.columns(),
        }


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
        return self._against_cheapest[3] < 1 - self.confidence_level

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
        slopes = self.slopes[order].tolist()
        return {
            name: [(slopes[start], slopes[end - 1]) for start, end in _runs(shown)]
            for name, shown in zip(self.names, self.costs_more[order].T, strict=True)
        }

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

    @cached_property
    def _tests(self) -> list[Comparison]:
        tests = [pair._pair for pair in self.adjusted_pairwise]
        return [replace(t, adjusted_pvalue=np.minimum(t.pvalue * len(tests), 1)) for t in tests]

    def _tests_in(self, scenario: int) -> list[Comparison]:
        return [test for test in self._tests if self.names[self._leaders[scenario]] in test.names]

    def footnote(self) -> list[str]:
        return [*super().footnote(), _BONFERRONI.text]

    @property
    def methods(self) -> tuple[Method, ...]:
        return (*super().methods, _BONFERRONI)

    def headline(self) -> list[str]:
        scenarios, best = self.scenarios, "lowest" if self.scenarios.sign > 0 else "highest"
        found = words.stretches(scenarios, self.cheapest_ranges) or "with two or more tests alike"
        dearer = [(name, *ends) for name, each in self.dearer_ranges().items() for ends in each]
        worse = words.stretches(scenarios, dearer) or "with no other test"
        answer = (
            f"{capitalised(self.measured.index.noun)} was {best} {found}. Allowing for all "
            f"{len(self.pairwise)} pairs, it was significantly worse {worse}."
        )
        return [answer, *self._advice()]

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
