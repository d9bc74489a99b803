"""Compare two curves by their costs at the optimal operating points (Halpern et al. 1996)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats
from binormal_ml.comparison.samples import Samples, Selection
from binormal_ml.costs.optimal_points import OptimalPoints, isocost_slope, points_of
from binormal_ml.costs.sweep import CostSweep
from binormal_ml.curves.indices import OptimalCost
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.inference.differences import Difference
from binormal_ml.inference.distributions import Interval, critical_value, pvalue_of
from binormal_ml.inference.intervals import Uncertainty
from binormal_ml.results import Columns, Note, Result

if TYPE_CHECKING:
    import pandas as pd


class SlopeRange(NamedTuple):
    """Slopes over which one condition costs significantly less."""

    better: str
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class OOPComparison(Result):
    """Costs K = λ(slope·FPF − TPF) over slopes. The difference is first minus second.

    Lower is better, so a negative difference favours the first. Arrays have a row a slope, and
    `fpf`, `tpf` and `cost` a column a condition.
    """

    kind = "oop"
    points: OptimalPoints
    design: str
    lam: float = 1.0
    study_cost_difference: float = 0.0

    @property
    def names(self) -> tuple[str, ...]:
        return self.points.names

    @property
    def slopes(self) -> Floats:
        return self.points.slopes

    @property
    def fpf(self) -> Floats:
        return self.points.fpf

    @property
    def tpf(self) -> Floats:
        return self.points.tpf

    @property
    def confidence_level(self) -> float:
        return self.points.confidence_level

    @property
    def df(self) -> float:
        """Infinite, as the statistic is a normal deviate."""
        return self.basis.df

    @cached_property
    def classical(self) -> Self:
        """The same comparison by Halpern's Z, from V. Where both optima are corners, whose costs
        the delta method gives no variance, it has no test."""
        curves = self.points.curves
        if not curves.small_sample:
            return self
        return replace(self, points=replace(self.points, curves=curves.classical))

    @cached_property
    def sweep(self) -> CostSweep:
        null = -self.study_cost_difference / self.lam
        return CostSweep(self.points.curves, self.slopes, self.points.rule, null)

    @cached_property
    def _costs(self) -> Uncertainty:
        return self.sweep.costs_at(self.slopes)

    @cached_property
    def basis(self) -> Difference:
        """The way in which intervals and tests are made, before costs are scaled by λ."""
        return self._costs.difference(0, 1)

    @property
    def cost(self) -> Floats:
        """Without the tests' own costs, which enter only the difference."""
        return self.lam * self._costs.values

    @property
    def difference(self) -> Floats:
        return self.lam * self.basis.value + self.study_cost_difference

    @property
    def standard_error(self) -> Floats:
        """By the delta method."""
        return self.lam * self.basis.standard_error

    @property
    def statistic(self) -> Floats:
        statistic = self.basis.statistic(self.sweep.null)
        if self.points.curves.small_sample:
            return statistic
        return np.where(self.points.at_corner.all(axis=1), np.nan, statistic)

    @property
    def pvalue(self) -> Floats:
        """Two-sided, for each slope alone."""
        return pvalue_of(self.statistic, "two-sided", self.df)

    def _limits(self, critical: float) -> Interval:
        span = np.minimum(self.slopes, 1) if self.points.rule == "minimum" else self.slopes + 1
        limits = np.clip(self.basis.limits(critical), -span, span)
        return Interval(*(self.lam * limits + self.study_cost_difference))

    def confidence_interval(self, confidence_level: float | None = None) -> Interval:
        """For the difference at each slope alone."""
        level = self.confidence_level if confidence_level is None else confidence_level
        return self._limits(critical_value(level, self.df))

    @cached_property
    def simultaneous_critical_value(self) -> float:
        return self.sweep.tube.critical_value(self.confidence_level)

    @property
    def simultaneous_band(self) -> Interval:
        """Holds the difference at every slope from the least to the greatest at once."""
        return self._limits(self.simultaneous_critical_value)

    @property
    def simultaneous_pvalue(self) -> Floats:
        """For each slope, allowing for all the others in the range."""
        return self.sweep.tube.pvalue(self.statistic)

    def on_fine_slopes(self) -> Self:
        """The same comparison at slopes close enough together to draw."""
        return replace(self, points=replace(self.points, slopes=self.sweep.fine_slopes))

    def significant_ranges(self, simultaneous: bool = True) -> list[SlopeRange]:
        """Where each condition costs significantly less: by the band, or slope by slope."""
        pointwise = critical_value(self.confidence_level, self.df)
        edges, signs = self.sweep.beyond(
            self.simultaneous_critical_value if simultaneous else pointwise
        )
        return [
            SlopeRange(self.names[int(sign > 0)], float(low), float(high))
            for sign, low, high in zip(signs, edges, edges[1:], strict=False)
            if sign
        ]

    @property
    def crossings(self) -> Floats:
        """The slopes at which the condition with the lower estimated cost changes."""
        starts, signs = self.sweep.leads
        return starts[1:][signs[1:] != signs[:-1]]

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.points.notes

    def columns(self) -> Columns:
        columns: Columns = {"condition": self.names[0], "versus": self.names[1]}
        columns |= {"index": [OptimalCost(slope).label for slope in self.slopes.tolist()]}
        columns |= {"slope": self.slopes}
        for i in range(2):
            for name in ("fpf", "tpf", "cost"):
                columns[f"{name}{i + 1}"] = getattr(self, name)[:, i]
        columns |= {"difference": self.difference, "standard_error": self.standard_error}
        columns |= self.confidence_interval()._asdict()
        return columns | {"statistic": self.statistic, "df": self.df, "pvalue": self.pvalue}

    def band_columns(self) -> Columns:
        low, high = self.simultaneous_band
        return {"band_low": low, "band_high": high, "simultaneous_pvalue": self.simultaneous_pvalue}

    def to_frame(self, simultaneous: bool = False) -> "pd.DataFrame":
        """A row a slope; with `simultaneous`, the band and its p-values too."""
        frame = super().to_frame()
        return frame.assign(**self.band_columns()) if simultaneous else frame

    def facts(self) -> dict[str, Any]:
        ranges = {
            name: [stretch._asdict() for stretch in self.significant_ranges(name == "simultaneous")]
            for name in ("simultaneous", "pointwise")
        }
        fields = ("names", "design", "lam", "study_cost_difference", "crossings", "conclusion")
        return {
            **self.columns(),
            **self.band_columns(),
            **{name: getattr(self, name) for name in fields},
            "rule": self.points.rule,
            "confidence_level": self.confidence_level,
            "points": self.points.by_condition(),
            "simultaneous_critical_value": self.simultaneous_critical_value,
            "significant_ranges": ranges,
            "classical": None if self.classical is self else self.classical.columns(),
        }


def compare_oop(
    *results: CurveSet,
    slopes: ArrayLike | None = None,
    prevalence: ArrayLike | None = None,
    cost_false_positive: float | None = None,
    cost_false_negative: float | None = None,
    study_cost_difference: float = 0.0,
    lam: float | None = None,
    rule: str = "minimum",
    conditions: Selection = None,
    confidence_level: float = 0.95,
) -> OOPComparison:
    """Compare two curves' costs at their optimal operating points, over a range of slopes.

    Parameters
    ----------
    results
        A paired fit, two independent fits, or curves from `from_parameters`.
    slopes
        By default 0.1 to 3.0. Or give `prevalence` (one or several) and the two costs.
    study_cost_difference, lam
        The first test's own cost less the second's, and λ, which turns slope·FPF − TPF into
        the same units. With one prevalence, λ defaults to prevalence × cost_false_negative.
    rule : "minimum" or "tangent"
        The true minimum, corners included; or the paper's tangent point wherever there is one.
    conditions
        Which two to compare, and in what order.

    References
    ----------
    Halpern, Albert, Krieger, Metz and Maidment, Acad Radiol 1996;3:245. Naiman, Ann Stat
    1986;14:896, for the band.
    """
    economics = (prevalence, cost_false_positive, cost_false_negative)
    if given := sum(part is not None for part in economics):
        if given < 3 or slopes is not None:
            raise DataError(
                "Give either slopes, or all of the prevalence, the cost of a false positive and "
                "the cost of a false negative."
            )
        slopes = isocost_slope(*np.array(economics, dtype=object))
    extra = checks.numbers(study_cost_difference, "study_cost_difference")
    if extra.ndim or not np.isfinite(extra):
        raise DataError(f"study_cost_difference is {study_cost_difference!r}; give one number.")
    if extra and lam is None:
        if np.asarray(slopes).size != 1 or not given:
            raise DataError(
                "A difference in the tests' own costs needs λ (lam=, --lambda), which puts "
                "slope·FPF − TPF in the same units: prevalence × cost of a false negative."
            )
        lam = np.asarray(prevalence).item() * cost_false_negative
    scale = 1.0 if lam is None else checks.positive_number(lam, "λ")
    samples = Samples.of(results, conditions)
    points = points_of(samples, slopes, rule, confidence_level)
    if len(points.names) != 2:
        raise DataError(
            f"Costs are compared between two curves, not {checks.listed(points.names)}. Choose "
            "two with conditions= (--condition); bml.optimal_points takes any number."
        )
    return OOPComparison(points, samples.design, scale, float(extra))
