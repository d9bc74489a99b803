"""Results in the user's own scenarios and units: an `Estimate` of slope·FPF − TPF, converted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from binormal_ml import text
from binormal_ml.arrays import Floats, Integers, Values
from binormal_ml.costs import words
from binormal_ml.costs.scenarios import Scenarios
from binormal_ml.costs.sources import Source
from binormal_ml.inference.contrasts import Comparison, Hypothesis, methods_for, with_tests
from binormal_ml.inference.distributions import Interval
from binormal_ml.inference.estimate import Contrast, Estimate, IntervalMethod
from binormal_ml.inference.words import Reported, Row, row_name, table
from binormal_ml.results import Columns, Method, Result

#: A summary lists about so many scenarios.
_BRIEF = 6


@dataclass(frozen=True, eq=False)
class _InUnits(IntervalMethod):
    """Limits and tests are those of `cost`, with each condition's own cost added."""

    cost: Estimate
    places: list[int]
    scenarios: Scenarios
    study_costs: Floats

    def of(self, costs: Floats) -> Floats:
        by_condition = costs[..., self.places].swapaxes(-1, -2)
        return self.scenarios.measured(by_condition, self.study_costs[:, None]).swapaxes(-1, -2)

    def limits(self, estimate: Estimate, deviate: Values) -> Interval:
        limits = np.array(self.cost.intervals.limits(self.cost, deviate))
        return Interval(*self.of(limits)[:: self.scenarios.sign])

    def contrast(self, estimate: Estimate, first: int, second: int, margin: bool) -> Contrast:
        cost = self.cost.contrast(self.places[first], self.places[second])
        extra = self.study_costs[first] - self.study_costs[second]
        return Converted(estimate, first, second, cost, self.scenarios, extra)


@dataclass(frozen=True, eq=False)
class Converted(Contrast):
    cost: Contrast
    scenarios: Scenarios
    extra: float

    def _of(self, difference: Values) -> Floats:
        return self.scenarios.sign * (self.scenarios.scale * difference + self.extra)

    @cached_property
    def value(self) -> Floats:
        return self._of(self.cost.value)

    def limits(self, deviate: float) -> Interval:
        return Interval(*self._of(np.array(self.cost.limits(deviate)))[:: self.scenarios.sign])

    @property
    def is_wald(self) -> bool:
        return self.cost.is_wald

    @property
    def df(self) -> Values:
        return self.cost.df

    def _tested(self, test: Callable[[Floats], Values], null: Values) -> Floats:
        cost, sign = self.cost, self.scenarios.sign
        statistic = sign * test((sign * null - self.extra) / self.scenarios.scale)
        # The classical formulas give a corner's cost no variance, so two corners have no Z.
        corners = cost.estimate.values[:, [cost.first, cost.second]] == cost.estimate.index.ceiling
        no_z = cost.is_wald & corners.all(axis=1) & (cost.standard_error + cost.least_error == 0)
        return np.where(no_z, np.nan, statistic)

    def statistic(self, null: Values = 0.0) -> Floats:
        return self._tested(self.cost.statistic, null)

    def deviate(self, null: Values = 0.0) -> Floats:
        return self._tested(self.cost.deviate, null)

    def methods(self) -> list[Method]:
        return self.cost.methods()


@dataclass(frozen=True, eq=False, repr=False)
class InScenarios(Result):
    """What every result about costs has. Arrays have one row per scenario."""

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
    def slopes(self) -> Floats:
        return self.scenarios.slopes

    @cached_property
    def _grid(self) -> Floats:
        """The slopes of `estimate`. Resampling is done once, for the band as well."""
        return np.unique(self.slopes) if self.source.curves else self.scenarios.fine_slopes

    @cached_property
    def _rows(self) -> Integers:
        return self._grid.searchsorted(self.slopes)

    @property
    def _cost(self) -> tuple[Estimate, list[int]]:
        return self.source.estimate(self._grid)

    @property
    def estimate(self) -> Estimate:
        """Of slope·FPF − TPF, before any units."""
        return self._cost[0]

    @property
    def _noun(self) -> str:
        return words.subject(self.source, self.scenarios)

    @cached_property
    def measured(self) -> Estimate:
        """The same in the scenarios' `measure`, for its limits and its words."""
        (cost, columns), scenarios = self._cost, self.scenarios
        places = [columns[i] for i in self.places]
        units = _InUnits(cost, places, scenarios.at(self._grid), self.study_costs)
        # No test can save more than the better way of calling everyone alike costs.
        decimals = text.decimals_for(np.max(scenarios.scale * np.minimum(self.slopes, 1)))
        index = Reported(cost.index, self._noun, self._noun, decimals=decimals)
        return replace(
            cost, index=index, names=self.names, values=units.of(cost.values), intervals=units,
            confidence_level=self.confidence_level,
        )  # fmt: skip

    def _test(self, first: int, second: int) -> Comparison:
        hypothesis = Hypothesis(confidence_level=self.confidence_level)
        return Comparison(estimate=self.measured, pair=(first, second), hypothesis=hypothesis)

    def _tests_in(self, scenario: int) -> list[Comparison]:
        """The differences that the main table has."""
        return []

    def _details(self, scenario: int) -> list[Row]:
        """The rows under them."""
        return []

    def limits_of(self, condition: int) -> Interval:
        """Of one condition's expected cost, net benefit or cost: see `scenarios.measure`."""
        return Interval(*self.measured.figures[self._rows, condition, 1:].T)

    def _at_point(self, point: Floats | tuple[Values, Values], own_cost: float = 0.0) -> Columns:
        """Each scenario, an operating point in it, and what that means for patients."""
        fpf, tpf = point
        accuracy = {"sensitivity": tpf, "specificity": 1 - fpf}
        return self.scenarios.columns() | accuracy | self.scenarios.outcomes(fpf, tpf, own_cost)

    def without_a_test(self) -> Columns:
        """The expected cost, or the net benefit, of calling everyone alike."""
        measure, outcomes = self.scenarios.measure, self.scenarios.outcomes
        alike = {"all_negative": outcomes(0, 0)[measure], "all_positive": outcomes(1, 1)[measure]}
        return alike if self.scenarios.stakes else {}

    def manuscript_columns(self, brief: bool = False) -> dict[str, list[str]]:
        swept, count = self.scenarios.has_range, len(self.slopes)
        rows = [{"": row_name(self.measured.index)}] * swept
        for k in sorted({0, *range(count - 1, -1, -count // _BRIEF if brief else -1)}):
            row = self.measured.manuscript_row(at=self._rows[k])
            row |= {"": words.scenario(self.scenarios, k)} if swept else {}
            rows += with_tests(row, self._tests_in(k), self._rows[k]) + self._details(k)
        return table(rows + [auc.manuscript_row() for auc in words.own_auc(self)])

    def brief_columns(self) -> dict[str, list[str]]:
        return self.manuscript_columns(brief=True)

    def footnote(self) -> list[str]:
        return words.footnote(self)

    def titles(self) -> dict[str, str]:
        return words.TITLES

    @property
    def methods(self) -> tuple[Method, ...]:
        at = () if self.scenarios.has_range else self._rows[0]
        own = [method for auc in words.own_auc(self) for method in auc.methods]
        return (*self.estimate.methods, *methods_for(self._tests_in(0), at), *own)
