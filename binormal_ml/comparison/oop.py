"""Compare two curves by their costs at the optimal operating points (Halpern et al. 1996)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats
from binormal_ml.comparison import sources
from binormal_ml.comparison.cost_sweep import Costs, CostSweep, stretches
from binormal_ml.comparison.optimal_points import OptimalPoints, isocost_slope, optimal_points
from binormal_ml.curves.estimate import Interval, critical_value, pvalue_of
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.presentation import Block, Result, Table, percent, plain


class SlopeRange(NamedTuple):
    """Slopes over which one condition costs significantly less."""

    better: str
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class OOPComparison(Result):
    """Costs K = λ(slope·FPF − TPF) over slopes. The difference is first minus second.

    Lower is better, so a negative difference favours the first. Where both optima are corners
    there is no test, and the statistic and p-value are NaN.
    """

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
        """The statistic is z if this is infinite, and otherwise t."""
        return self.points.curves.df

    @cached_property
    def sweep(self) -> CostSweep:
        points = self.points
        return CostSweep(
            points.curves, self.slopes, points.rule, self.lam, self.study_cost_difference
        )

    @cached_property
    def _own(self) -> Costs:
        return self.sweep.pointwise_at(self.slopes)

    @cached_property
    def _guarded(self) -> Costs:
        return self.sweep.guarded_at(self.slopes)

    @property
    def cost(self) -> Floats:
        """Without the tests' own costs, which enter only the difference."""
        return self._own.cost

    @property
    def difference(self) -> Floats:
        return self._own.difference

    @property
    def standard_error(self) -> Floats:
        return self._own.error

    @property
    def statistic(self) -> Floats:
        return self._own.statistic

    @property
    def pvalue(self) -> Floats:
        """Two-sided, for each slope alone."""
        return pvalue_of(self.statistic, "two-sided", self.df)

    def confidence_interval(self, confidence_level: float | None = None) -> Interval:
        """For the difference at each slope alone."""
        level = self.confidence_level if confidence_level is None else confidence_level
        return self._own.within(critical_value(level, self.df))

    @property
    def simultaneous_band(self) -> Interval:
        """Holds the difference at every slope from the least to the greatest at once."""
        return self._guarded.within(self.simultaneous_critical_value)

    @cached_property
    def simultaneous_critical_value(self) -> float:
        return self.sweep.critical_value(self.confidence_level)

    @property
    def simultaneous_pvalue(self) -> Floats:
        """For each slope, allowing for all the others in the range."""
        return self.sweep.chance_of_exceeding(np.abs(self._guarded.statistic))

    @property
    def fine_slopes(self) -> Floats:
        return self.sweep.fine_slopes

    def significant_ranges(self, simultaneous: bool = True) -> list[SlopeRange]:
        """Where each condition costs significantly less: by the band, or slope by slope."""
        costs, z = self.sweep.pointwise_at, critical_value(self.confidence_level, self.df)
        if simultaneous:
            costs, z = self.sweep.guarded_at, self.simultaneous_critical_value
        edges, signs = stretches(lambda slopes: costs(slopes).sign_beyond(z), self.fine_slopes)
        return [
            SlopeRange(self.names[int(sign > 0)], float(low), float(high))
            for sign, low, high in zip(signs, edges, edges[1:], strict=False)
            if sign
        ]

    @cached_property
    def _leads(self) -> tuple[Floats, Floats]:
        """The slope at which each stretch of unequal costs starts, and the difference's sign."""
        edges, signs = stretches(lambda s: np.sign(self.sweep.at(s).difference), self.fine_slopes)
        return edges[:-1][signs != 0], signs[signs != 0]

    @property
    def crossings(self) -> Floats:
        """The slopes at which the cheaper condition changes."""
        starts, signs = self._leads
        return starts[1:][signs[1:] != signs[:-1]]

    @property
    def conclusion(self) -> str:
        def where(simultaneous: bool) -> str:
            parts = [
                f"{name!r} costs significantly less "
                + (f"at slope {low:.3g}" if low == high else f"from slope {low:.3g} to {high:.3g}")
                for name, low, high in self.significant_ranges(simultaneous)
            ]
            return "; ".join(parts) or "neither costs significantly less"

        low, high = self.slopes.min(), self.slopes.max()
        signs = self._leads[1]
        if not signs.any():
            return "The two costs are the same."
        ahead = f"{self.names[int(signs[0] > 0)]!r} has the lower estimated cost"
        if low == high:
            return f"{ahead}; {where(False)}."
        if len(self.crossings):
            changes = ", ".join(f"{slope:.3g}" for slope in self.crossings)
            ahead = f"The estimated lead changes at slope {changes}; below that, {ahead}"
        return (
            f"{ahead}. Allowing for all slopes from {low:.3g} to {high:.3g} at once, "
            f"{where(True)}. Taking each slope alone, {where(False)}."
        )

    def _columns(self) -> dict[str, Any]:
        columns: dict[str, Any] = {"slope": self.slopes}
        for i in range(2):
            own = {"fpf": self.fpf, "tpf": self.tpf, "cost": self.cost}
            columns |= {f"{name}{i + 1}": values[:, i] for name, values in own.items()}
        low, high = self.confidence_interval()
        columns |= {"difference": self.difference, "standard_error": self.standard_error}
        return columns | {
            "low": low,
            "high": high,
            "statistic": self.statistic,
            "pvalue": self.pvalue,
        }

    def to_frame(self, simultaneous: bool = False) -> Any:
        """A row a slope; with `simultaneous`, the band and its p-values too."""
        import pandas as pd

        columns = self._columns() | (self._band_columns() if simultaneous else {})
        return pd.DataFrame(np.array(list(columns.values())).T, columns=list(columns))

    def _band_columns(self) -> dict[str, Floats]:
        low, high = self.simultaneous_band
        return {"band_low": low, "band_high": high, "simultaneous_pvalue": self.simultaneous_pvalue}

    def table(self) -> Table:
        headings = ["slope", "FPF 1", "TPF 1", "cost 1", "FPF 2", "TPF 2", "cost 2"]
        headings += ["1 − 2", "SE", "low", "high", "Z", "p"]
        columns = dict(zip(headings, self._columns().values(), strict=True))
        if len(self.slopes) > 1:
            columns["all-slope p"] = self.simultaneous_pvalue
        title = (
            f"Costs at the optimal points: 1 is {self.names[0]!r}, 2 is {self.names[1]!r} "
            f"({self.design}; {percent(self.confidence_level)} limits)"
        )
        return Table(title, columns, dict.fromkeys(headings[:-1], 3) | {"Z": 2})

    def blocks(self, full: bool = False) -> list[Block]:
        notes = []
        if self.study_cost_difference or self.lam != 1:
            notes.append(
                f"Costs are scaled by λ = {self.lam:g}, and the difference includes "
                f"{self.study_cost_difference:g} for the tests' own costs."
            )
        if np.isfinite(self.df):
            notes.append(f"Z is referred to Student's t on {self.df:g} df.")
        if np.isnan(self.pvalue).any():
            notes.append("Where both optima are at a corner, there is no test.")
        one_corner = self.points.at_corner.sum(axis=1) == 1
        doubtful = one_corner & (self.pvalue < 1 - self.confidence_level)
        if doubtful.any() and not self.sweep.always_guarded:
            notes.append(
                "Where one optimum is at a corner, p can be too small; trust the all-slope p."
            )
        details = self.points.blocks() if full else []
        return [self.table(), " ".join([self.conclusion, *notes]), *details]

    def to_dict(self) -> dict[str, Any]:
        ranges = {
            name: [stretch._asdict() for stretch in self.significant_ranges(name == "simultaneous")]
            for name in ("simultaneous", "pointwise")
        }
        fields = (
            "names",
            "design",
            "df",
            "lam",
            "study_cost_difference",
            "crossings",
            "conclusion",
        )
        return self.points.to_dict() | plain(
            {
                **{name: getattr(self, name) for name in fields},
                **self._columns(),
                **self._band_columns(),
                "simultaneous_critical_value": self.simultaneous_critical_value,
                "significant_ranges": ranges,
            }
        )


def compare_oop(
    *results: Any,
    slopes: ArrayLike | None = None,
    prevalence: ArrayLike | None = None,
    cost_false_positive: float | None = None,
    cost_false_negative: float | None = None,
    study_cost_difference: float = 0.0,
    lam: float | None = None,
    rule: str = "minimum",
    conditions: sources.Selection = None,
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
    points = optimal_points(
        *results, slopes=slopes, rule=rule, conditions=conditions, confidence_level=confidence_level
    )
    if len(points.names) != 2:
        raise DataError(
            f"Costs are compared between two curves, not {checks.listed(points.names)}. Choose "
            "two with conditions= (--condition); bml.optimal_points takes any number."
        )
    return OOPComparison(points, sources.design_of(results), scale, float(extra))
