"""Conditions' optimal costs in the user's own scenarios and units."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from binormal_ml.arrays import Floats, Integers, Values
from binormal_ml.costs.optimal_points import Optima
from binormal_ml.costs.scenarios import Scenarios
from binormal_ml.costs.sweep import Sweep
from binormal_ml.inference.bands import stretches
from binormal_ml.inference.distributions import Interval, critical_value
from binormal_ml.results import Columns, Note, Result, stacked

EVERYONE_NEGATIVE, EVERYONE_POSITIVE = "(everyone negative)", "(everyone positive)"
_TIE = -1


class SlopeRange(NamedTuple):
    """Slopes over which one condition costs less."""

    better: str
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class PricedSweep(Result):
    """What every result of `compare_oop` has.

    `fpf`, `tpf` and the costs have a row a scenario and a column a condition. Over a panel they
    are means over the readers, each at their own optimum.
    """

    sweep: Sweep
    scenarios: Scenarios
    #: Of its conditions among the sweep's.
    places: tuple[int, ...]
    #: Each test's own cost a patient.
    study_costs: Floats
    confidence_level: float

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.sweep.names[i] for i in self.places)

    @property
    def design(self) -> str:
        return self.sweep.design

    @property
    def slopes(self) -> Floats:
        return self.scenarios.slopes

    @property
    def lam(self) -> Values:
        """λ: one number, unless it differs between the scenarios."""
        scale = self.scenarios.scale
        return scale if np.ptp(scale) else float(scale[0])

    @cached_property
    def _points(self) -> Floats:
        return np.array(self.sweep.points_at(self.slopes))[..., self.places]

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
        return self.scenarios.scale[:, None] * (self.slopes[:, None] * self.fpf - self.tpf)

    @property
    def expected_cost(self) -> Floats:
        """A patient, with the test's own cost. Without a prevalence, it is in the units of λ."""
        return self.scenarios.scale[:, np.newaxis] + self.cost + self.study_costs

    @cached_property
    def points(self) -> Optima:
        """Each curve's own optimum, and the cutoff that reaches it."""
        return self.sweep.optima(self.scenarios, self.confidence_level)

    @cached_property
    def classical(self) -> Self:
        """The same by Halpern's Z, from V; or for a panel by the plain Obuchowski-Rockette test."""
        sweep = self.sweep.classical
        return self if sweep is self.sweep else replace(self, sweep=sweep)

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self.sweep.notes, *self.points.advice_notes)

    def on_fine_slopes(self) -> Self:
        """The same at slopes close enough together to draw."""
        return replace(self, scenarios=self.scenarios.at(self.sweep.fine_slopes))

    def nearby(self) -> Self:
        """For one scenario: the same over a range around it."""
        scenarios = self.scenarios.neighbourhood()
        return replace(
            self, scenarios=scenarios, sweep=replace(self.sweep, slopes=scenarios.slopes)
        )

    def _cheapest_at(self, slopes: Floats) -> Integers:
        scale = self.scenarios.at(slopes).scale[:, np.newaxis]
        costs = self.sweep.costs_at(slopes)[:, self.places] + self.study_costs / scale
        least, next_least = np.sort(costs, axis=1).T[:2]
        return np.where(
            next_least - least > 1e-12, np.nan_to_num(costs, nan=np.inf).argmin(1), _TIE
        )

    @cached_property
    def cheapest_ranges(self) -> list[SlopeRange]:
        """Which condition has the least estimated cost along the slopes. A tie changes nothing."""
        fine, ranges = self.sweep.fine_slopes, list[SlopeRange]()
        edges, leaders = stretches(self._cheapest_at, fine, self._cheapest_at(fine), zooms=6)
        for leader, low, high in zip(leaders, edges.tolist(), edges[1:].tolist(), strict=False):
            if leader == _TIE:
                continue
            if ranges and ranges[-1].better == self.names[leader]:
                low = ranges.pop().low
            ranges.append(SlopeRange(self.names[leader], low, high))
        return ranges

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

    def limits_of(self, condition: int) -> Interval:
        """Of one condition's expected cost, net benefit or cost: see `scenarios.measure`."""
        limits = self.sweep.limits_at(self.slopes, critical_value(self.confidence_level))
        cost = np.array(limits)[..., self.places[condition]]
        return Interval(
            *np.sort(self.scenarios.measured(cost, self.study_costs[condition]), axis=0)
        )

    def outcome_columns(self) -> Columns:
        """A row for each condition in each scenario, and for calling everyone alike."""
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

    def facts(self) -> dict[str, Any]:
        fields = ("names", "design", "lam", "study_costs", "confidence_level", "conclusion")
        return {
            **self.scenarios.facts(),
            **self.columns(),
            **{name: getattr(self, name) for name in fields},
            "rule": self.sweep.rule,
            "outcomes": self.outcome_columns(),
            "points": self.points.by_condition(),
        }
