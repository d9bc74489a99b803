"""Two conditions compared by their costs at the optimal operating points."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from binormal_ml.arrays import Floats, Values
from binormal_ml.costs.priced import PricedSweep, SlopeRange
from binormal_ml.curves.indices import OptimalCost
from binormal_ml.inference.bands import Tube, stretches
from binormal_ml.inference.differences import Difference
from binormal_ml.inference.distributions import (
    Interval,
    as_deviate,
    as_t,
    critical_value,
    pvalue_of,
)
from binormal_ml.results import Columns

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class OOPComparison(PricedSweep):
    """The difference in cost, first minus second, in each scenario and along all of them.

    Lower is better, so a negative difference favours the first. Given a prevalence, the
    difference, its error and its limits are costs a patient. They include the tests' own costs.
    """

    kind = "oop"

    @property
    def study_cost_difference(self) -> float:
        return float(self.study_costs[0] - self.study_costs[1])

    def _basis_at(self, slopes: Floats) -> Difference:
        return self.sweep.difference_at(slopes, *self.places)

    def _null_at(self, slopes: Floats) -> Floats:
        """The difference in slope·FPF − TPF at which the two tests are equally good."""
        return -self.study_cost_difference / self.scenarios.at(slopes).scale

    def _statistic_at(self, slopes: Floats) -> Floats:
        first, second = self.places
        return self.sweep.statistic_at(slopes, first, second, self._null_at(slopes))

    def _deviate_at(self, slopes: Floats) -> Values:
        return as_deviate(self._statistic_at(slopes), self._basis_at(slopes).df)

    @property
    def basis(self) -> Difference:
        """The way in which intervals and tests are made, before costs are scaled by λ."""
        return self._basis_at(self.slopes)

    @property
    def difference(self) -> Floats:
        return self.scenarios.scale * self.basis.value + self.study_cost_difference

    @property
    def standard_error(self) -> Floats:
        """Of the difference, in each scenario."""
        return self.scenarios.scale * self.basis.standard_error

    @property
    def statistic(self) -> Floats:
        """A normal deviate, or Student's t where `df` is finite."""
        return self._statistic_at(self.slopes)

    @property
    def df(self) -> Values:
        return self.basis.df

    @property
    def pvalue(self) -> Floats:
        """Two-sided, for each scenario alone."""
        return pvalue_of(self._deviate_at(self.slopes), "two-sided")

    def _limits(self, deviate: float) -> Interval:
        span = self.sweep.span_at(self.slopes)
        limits = np.clip(self.basis.limits(as_t(deviate, self.df)), -span, span)
        return Interval(*(self.scenarios.scale * limits + self.study_cost_difference))

    def confidence_interval(self, confidence_level: float | None = None) -> Interval:
        """For the difference in each scenario alone."""
        level = self.confidence_level if confidence_level is None else confidence_level
        return self._limits(critical_value(level))

    @cached_property
    def _tube(self) -> Tube:
        return self.sweep.tube(*self.places)

    @cached_property
    def simultaneous_critical_value(self) -> float:
        """As a normal deviate."""
        return self._tube.critical_value(self.confidence_level)

    @property
    def simultaneous_band(self) -> Interval:
        """Holds the difference at every slope from the least to the greatest at once."""
        return self._limits(self.simultaneous_critical_value)

    @property
    def simultaneous_pvalue(self) -> Floats:
        """For each scenario, allowing for all the others in the range."""
        return self._tube.pvalue(self._deviate_at(self.slopes))

    def significant_ranges(self, simultaneous: bool = True) -> list[SlopeRange]:
        """Where each condition costs significantly less: by the band, or slope by slope.

        `scenarios.position_at` turns slopes into prevalences or threshold probabilities.
        """
        pointwise = critical_value(self.confidence_level)
        critical = self.simultaneous_critical_value if simultaneous else pointwise

        def signs_at(slopes: Floats) -> Floats:
            deviate = np.nan_to_num(self._deviate_at(slopes))
            return np.sign(deviate) * (np.abs(deviate) > critical)

        fine = self.sweep.fine_slopes
        edges, signs = stretches(signs_at, fine, signs_at(fine))
        return [
            SlopeRange(self.names[int(sign > 0)], float(low), float(high))
            for sign, low, high in zip(signs, edges, edges[1:], strict=False)
            if sign
        ]

    @property
    def crossings(self) -> Floats:
        """The slopes at which the condition with the lower estimated cost changes."""
        return np.array([stretch.low for stretch in self.cheapest_ranges[1:]])

    def columns(self) -> Columns:
        columns: Columns = {"condition": self.names[0], "versus": self.names[1]}
        columns |= {"index": [OptimalCost(slope).label for slope in self.slopes.tolist()]}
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
        """A row a scenario; with `simultaneous`, the band and its p-values too."""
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

    def facts(self) -> dict[str, Any]:
        return {
            **super().facts(),
            **self.band_columns(),
            "study_cost_difference": self.study_cost_difference,
            "crossings": self.crossings,
            "simultaneous_critical_value": self.simultaneous_critical_value,
            "significant_ranges": self.ranges_as_facts(),
            "classical": None if self.classical is self else self.classical.columns(),
        }
