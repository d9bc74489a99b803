"""Scenarios and their costs, in words."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from binormal_ml.costs.scenarios import ByPrevalence, BySlope, ByThreshold, Scenarios
from binormal_ml.report.layout import Table
from binormal_ml.text import number

Stretch = TypeVar("Stretch", bound=tuple)


class _Terms(NamedTuple):
    axis: str
    axes: str
    axis_title: str
    measure: str
    is_better: str
    is_shown_better: str
    is_best: str


_OF_COSTS = ("costs less", "costs significantly less", "is cheapest")
_TERMS = {
    BySlope: _Terms("slope", "slopes", "Slope of the isocost line", "cost", *_OF_COSTS),
    ByPrevalence: _Terms("prevalence", "prevalences", "Prevalence", "cost a patient", *_OF_COSTS),
    ByThreshold: _Terms(
        "threshold probability", "threshold probabilities", "Threshold probability", "net benefit",
        "gains more", "has significantly more net benefit", "has the most net benefit",
    ),
}  # fmt: skip
#: The columns that are in units of cost. Those of a pair end in 1 or 2.
_AMOUNTS = (
    "cost", "expected_cost", "net_benefit", "expected_cost_at_cutoff", "net_benefit_at_cutoff",
    "all_negative", "all_positive", "difference", "standard_error", "low", "high", "saving",
    "saving_low", "saving_high",
)  # fmt: skip


def figure(value: float) -> str:
    """A number that the user gave, much as they gave it."""
    return f"{value:,.10g}"


def decimals_for(size: float) -> int:
    """Enough for four figures of an amount of this size."""
    return int(np.clip(3 - math.floor(math.log10(size)), 0, 10))


class CostWords:
    def __init__(self, scenarios: Scenarios) -> None:
        self.scenarios, terms = scenarios, _TERMS[type(scenarios)]
        self.axis, self.axes, self.axis_title, self.measure = terms[:4]
        self.is_better, self.is_shown_better, self.is_best = terms[4:]
        # No test can save more than the better way of calling everyone alike costs.
        most = np.max(scenarios.scale * np.minimum(scenarios.slopes, 1))
        self.decimals = decimals_for(most if scenarios.stakes else scenarios.scale[0])
        self.axis_decimals = max(decimals_for(scenarios.positions.min()) - 2, 3)

    def amount(self, value: float) -> str:
        return (
            f"{value:z,.{self.decimals}f}"
            if abs(value) >= 1000
            else number(float(value), self.decimals)
        )

    def stretch(self, low: float, high: float) -> str:
        """Between two slopes, in the terms of the axis."""
        least, most = np.sort(self.scenarios.position_at(np.array([low, high])))
        if low == high:
            return f"at {self.axis} {least:.3g}"
        return f"from {self.axis} {least:.3g} to {most:.3g}"

    def in_order(self, stretches: Sequence[Stretch]) -> list[Stretch]:
        """Along the axis, which may run against the slopes. Each ends in a slope."""
        return sorted(stretches, key=lambda stretch: float(self.scenarios.position_at(stretch[-1])))

    @property
    def whole_range(self) -> str:
        positions = self.scenarios.positions
        return f"{self.axes} from {positions.min():.3g} to {positions.max():.3g}"

    def setting(self) -> str:
        """What the user assumed. It follows "for"."""
        scenarios = self.scenarios
        where = self.whole_range
        if not scenarios.has_range:
            where = f"a {self.axis} of {scenarios.positions[0]:.4g}"
        if isinstance(scenarios, ByThreshold):
            return f"a prevalence of {figure(scenarios.prevalence)} and {where}"
        if isinstance(scenarios, ByPrevalence):
            return (
                f"{where}, where a false positive costs {figure(scenarios.cost_false_positive)} "
                f"and a false negative {figure(scenarios.cost_false_negative)}"
            )
        return where

    def study_costs(self, names: tuple[str, ...], costs: Any) -> Iterator[str]:
        if np.any(costs):
            each = ", ".join(f"{figure(c)} for {n!r}" for n, c in zip(names, costs, strict=True))
            yield f"The figures include the tests' own costs a patient: {each}."

    def table(self, title: str, columns: Mapping[str, Any], level: float | None = None) -> Table:
        """With amounts, counts per 1,000 and fractions each to their own precision."""
        digits = {name: self.decimals for name in columns if name.rstrip("12") in _AMOUNTS}
        digits |= {self.scenarios.axis: self.axis_decimals}
        stakes = self.scenarios.stakes
        rare = stakes is not None and np.min(stakes.prevalence) < 0.01
        digits |= {"misses": 2 if rare else 1, "false_alarms": 1, "halpern_z": 2, "statistic": 2}
        return Table(title, columns, level, digits=3, other_digits=digits | {"df": 1})
