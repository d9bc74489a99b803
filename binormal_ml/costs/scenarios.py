"""The settings in which tests are compared. Each has an isocost slope, and units of cost."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.stakes import Stakes, probabilities
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.results import Columns

DEFAULT_SLOPES = np.arange(1, 31) / 10
MAX_SCENARIOS = 10_000
#: The neighbourhood of one scenario reaches to slopes so many times as large, and as small.
_NEIGHBOURHOOD = 4.0
_FINE_SLOPES = 100


@dataclass(frozen=True, eq=False)
class Scenarios:
    """Settings that differ in one thing, the `axis`, whose values are the `positions`.

    The axis is "slope", "prevalence" or "threshold_probability". For the last, as in decision
    curves (Vickers and Elkin 2006), a miss costs 1 and a false alarm the odds of the threshold, so
    that costs are in the units of net benefit.
    """

    axis: str
    slopes: Floats
    positions: Floats
    #: Those that do not vary; None where only the slopes are known.
    given: Stakes | None = None
    lam: float = 1.0

    @property
    def measure(self) -> str:
        """The column by which tests are judged."""
        return {"slope": "cost", "prevalence": "expected_cost"}.get(self.axis, "net_benefit")

    @property
    def sign(self) -> int:
        """1 if that is a cost, and −1 if it is a benefit."""
        return -1 if self.measure == "net_benefit" else 1

    def position_at(self, slopes: Values) -> Values:
        if (given := self.given) is None:
            return slopes
        if self.axis == "prevalence":
            return 1 / (1 + slopes * given.cost_false_negative / given.cost_false_positive)
        odds = slopes * given.prevalence / (1 - given.prevalence)
        return odds / (1 + odds)

    @property
    def stakes(self) -> Stakes | None:
        """With one entry per scenario."""
        if (given := self.given) is None:
            return None
        if self.axis == "prevalence":
            return replace(given, prevalence=self.positions)
        prevalence = np.full(len(self.positions), given.prevalence)
        return Stakes(prevalence, self.positions / (1 - self.positions), 1.0)

    @property
    def scale(self) -> Floats:
        """λ, which turns slope·FPF − TPF into a cost per patient."""
        return self.stakes.all_negative if self.stakes else np.full(len(self.slopes), self.lam)

    @property
    def has_range(self) -> bool:
        return bool(np.ptp(self.slopes))

    def at(self, slopes: Floats) -> Self:
        return replace(self, slopes=slopes, positions=np.asarray(self.position_at(slopes)))

    @property
    def fine_slopes(self) -> Floats:
        """Its own slopes, and enough between them to draw a curve or a band."""
        low, high = self.slopes.min(), self.slopes.max()
        return np.union1d(np.clip(np.geomspace(low, high, _FINE_SLOPES), low, high), self.slopes)

    def neighbourhood(self) -> Self:
        return self.at(self.slopes[0] * np.array([1 / _NEIGHBOURHOOD, 1, _NEIGHBOURHOOD]))

    def columns(self) -> Columns:
        return {self.axis: self.positions, "slope": self.slopes}

    def facts(self) -> Columns:
        return {"axis": self.axis} | (vars(self.stakes) if self.stakes else {})

    def measured(self, cost: Values, study_cost: Values = 0.0) -> Floats:
        """From Halpern's cost, slope·FPF − TPF, to the `measure`."""
        return self.sign * (self.scale * (cost + (self.axis == "prevalence")) + study_cost)

    def outcomes(self, fpf: Values, tpf: Values, study_cost: float = 0.0) -> Columns:
        """What an operating point in each scenario means for patients."""
        errors = self.stakes.errors(fpf, tpf) if self.stakes else {}
        return errors | {self.measure: self.measured(self.slopes * fpf - tpf, study_cost)}


def scenarios_of(
    slopes: ArrayLike | None = None,
    prevalence: ArrayLike | None = None,
    cost_false_positive: float | None = None,
    cost_false_negative: float | None = None,
    threshold_probability: ArrayLike | None = None,
    lam: float | None = None,
) -> Scenarios:
    """From the options of `compare_oop`."""
    parts = (slopes, prevalence, cost_false_positive, cost_false_negative, threshold_probability)
    scale = 1.0 if lam is None else checks.positive_number(lam, "λ")
    match [part is not None for part in parts]:
        case [_, False, False, False, False]:
            given = DEFAULT_SLOPES if slopes is None else slopes
            values = _listed(checks.positive_numbers(given, "The slope"), "slopes")
            return Scenarios("slope", values, values, None, scale)
        case [False, True, True, True, False]:
            costs = (
                checks.positive_number(cost_false_positive, "The cost of a false positive"),
                checks.positive_number(cost_false_negative, "The cost of a false negative"),
            )
            values = _listed(probabilities(prevalence, "The prevalence"), "prevalence")
            stakes = Stakes(values, *costs)
            scenarios = Scenarios("prevalence", np.asarray(stakes.slope), values, stakes)
        case [False, True, False, False, True]:
            share = probabilities(prevalence, "The prevalence")
            if share.size != 1:
                raise DataError("Threshold probabilities go with one prevalence, not a list.")
            name = "The threshold probability"
            values = _listed(probabilities(threshold_probability, name), "threshold_probability")
            stakes = Stakes(share.item(), values / (1 - values), 1.0)
            scenarios = Scenarios("threshold_probability", np.asarray(stakes.slope), values, stakes)
        case _:
            raise DataError(
                "Give either slopes (--slope); or the prevalence and the costs of both errors "
                "(--prevalence, --cost-false-positive, --cost-false-negative); or the prevalence "
                "and threshold probabilities (--prevalence, --threshold-probability)."
            )
    checks.positive_numbers(scenarios.slopes, "The slope")
    if lam is not None and not np.allclose(scenarios.scale, scale, rtol=1e-3, atol=0):
        raise DataError(
            f"λ is {scale:g}, but the prevalence and costs make it "
            f"{checks.listed(f'{each:g}' for each in scenarios.scale)}. Leave it out "
            "(lam=, --lambda)."
        )
    return scenarios


def _listed(values: Floats, name: str) -> Floats:
    values = np.atleast_1d(values)
    if values.ndim != 1 or not 0 < len(values) <= MAX_SCENARIOS:
        raise DataError(f"{name} has shape {values.shape}; give a list of 1 to {MAX_SCENARIOS:,}.")
    return values
