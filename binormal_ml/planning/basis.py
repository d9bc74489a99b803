"""What a plan rests on: a pilot, or conjectures."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Values
from binormal_ml.curves.geometry import density
from binormal_ml.curves.indices import Area, Index, RatingIndex
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import CurveModel, Model
from binormal_ml.inference import small_samples
from binormal_ml.planning.calibration import Calibrated
from binormal_ml.planning.exemplary import ExpectedStudy
from binormal_ml.planning.formula import Design, Formula, Goal, Variances
from binormal_ml.planning.proportions import OneProportion
from binormal_ml.planning.regularity import MOST_STRETCH, cases_for_formula
from binormal_ml.planning.request import Request
from binormal_ml.planning.trial import Trial
from binormal_ml.planning.truth import Moments
from binormal_ml.results import Note

#: A study with more ratings than this takes too long to rehearse, and is left to the formula.
_MOST_REHEARSED = 40_000
#: The probit scale stretches without bound at the end of a range, where another rule takes over.
_MOST_PROBIT = 3.0


@dataclass(frozen=True, eq=False)
class Enactment:
    """A truth to draw studies from, with its index's moments, and what to know about it."""

    moments: Moments
    #: For one reader's fitted curves.
    expected: ExpectedStudy | None
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, moments: Moments, design: Design, notes: tuple[Note, ...] = ()) -> "Enactment":
        if design.readers is not None or not isinstance(moments.model, Model):
            return cls(moments, None, notes)
        return cls(moments, ExpectedStudy(moments, moments.model, not design.independent), notes)

    def variances(self) -> Variances:
        """Where two curves are fitted jointly, those of that fit."""
        moments = self.moments
        variances = moments.variances(moments.truth.correlations)
        marginal = variances.of_one_case(moments.positive_share)[0]
        if self.expected and self.expected.jointly and marginal:
            return variances.times(self.expected.error_of_one_case**2 / marginal)
        return variances


@dataclass(frozen=True, eq=False, kw_only=True)
class Basis(ABC):
    """The planned analysis, the true values that it is to find, and their variances."""

    index: Index
    model: CurveModel
    small_sample: bool = True
    #: Of `mrmc`'s covariances, where a pilot says.
    covariance_method: str | None = None
    #: Each condition's true index; NaN where only the difference is known.
    values: tuple[float, ...]
    #: The first less the second, or the only one.
    true_value: float
    design: Design
    variances: Variances
    #: Whether the numbers in each class are known, and not only their total.
    classes_known: bool = True
    #: The number of readers to plan for, unless another is asked for.
    usual_readers: int = 1
    #: An upper confidence limit for the variance between readers, where it was estimated.
    between_readers_at_most: float | None = None
    #: The mean number of negatives, and of positives, in a cluster that has any.
    cluster_sizes: tuple[float, float] | None = None
    notes: tuple[Note, ...] = ()

    @abstractmethod
    def assumptions(self) -> dict[str, Any]:
        """Where the variances came from, as plain data."""

    if TYPE_CHECKING:  # a field or a property

        @property
        def enactment(self) -> Enactment: ...

    @property
    def obstacle(self) -> str:
        """Why no study can be simulated; empty if one can."""
        return ""

    @property
    def by_formula_alone(self) -> bool:
        return False

    @property
    def measured_at(self) -> float:
        """The cases a reader from which a panel's variances need no allowance for their fewness."""
        return np.inf

    def formula(self, goal: Goal, n_readers: int) -> Formula:
        """With the correction that it needs at small sizes, for so many readers."""
        design = self.design
        plain = Formula(self.variances, design, goal, self.df_of_classes, self._stretch(goal))
        if self.by_formula_alone:
            return replace(plain, as_published=True)
        if design.readers is None and len(self.values) == 1 and isinstance(self.index, RatingIndex):
            return OneProportion(**vars(plain), index=self.index)
        largest = max(_MOST_REHEARSED // (design.n_conditions * n_readers), design.fewest_cases)
        for_width = for_power = cases_for_formula(self.enactment.moments, design, self.measured_at)
        if (expected := self.enactment.expected) and self.small_sample and for_width < largest:
            # The likelihood's interval nears the formula's as 1/n.
            for_width *= max(abs(expected.widening(for_width) - 1) / MOST_STRETCH, 1)
        simulated = self.variances
        if self.enactment.notes:  # the planned curves do not have the pilot's variances
            if np.isfinite(self.measured_at) and not self.index.chooses:
                simulated = self._lesser_variances
            else:  # nor does a cost's variance near a corner scale with the number of cases
                for_width = for_power = np.inf
        if design.readers is None and abs(np.log(plain.stretch)) > MOST_STRETCH:
            for_power = np.inf
        holds_from = {
            "power": int(min(for_power, largest)) if goal.effect > 0 else 0,
            "width": int(min(for_width, largest)),
        }
        trial = self.trial(goal, n_readers, design.fewest_cases)
        return Calibrated(**vars(plain), trial=trial, simulated=simulated, holds_from=holds_from)

    @property
    def _lesser_variances(self) -> Variances:
        """So that a rehearsal promises no more than either the pilot or the planned curves do."""
        between = self.variances.between_readers
        both = self.variances, replace(self.enactment.variances(), between_readers=between)
        return min(both, key=lambda each: each.of_one_case(self.design.positive_share)[0])

    def trial(self, goal: Goal, n_readers: int, n_cases: int) -> Trial:
        """With the conditions in an order of their own, so that the order given changes no draw."""
        if self.obstacle:
            raise DataError(self.obstacle)
        moments = self.enactment.moments
        truth = moments.truth
        ranks = [
            (i != truth.algorithm, round(mean, 6), each.thresholds.round(6).tolist())
            for i, (mean, each) in enumerate(zip(moments.means, truth.conditions, strict=True))
        ]
        if ranks != sorted(ranks):
            truth, goal = truth.reversed(), goal.mirrored()
        return Trial(
            truth=truth, index=moments.index, model=self.model, small_sample=self.small_sample,
            covariance_method=self.covariance_method, design=self.design, goal=goal,
            n_readers=n_readers, n_cases=n_cases,
        )  # fmt: skip

    def df_of_classes(self, n_negative: Values, n_positive: Values) -> Values:
        """Of one reader's test."""
        fewest = np.min(np.stack([n_negative, n_positive], -1) / (self.cluster_sizes or 1), axis=-1)
        counted = isinstance(self.index, RatingIndex)
        by_z = counted or (self.index == Area() and len(self.values) == 2)
        if isinstance(self.model, Model):
            by_z = not self.small_sample
            if self.small_sample and not self.cluster_sizes:
                return small_samples.likelihood_df_for(n_negative, n_positive)
        elif self.cluster_sizes:
            by_z = False
        return np.where(by_z, np.inf, np.maximum(fewest - 1, 1.0))

    def _stretch(self, goal: Goal) -> float:
        """See `Formula.stretch`."""
        if goal.width is not None or not goal.effect > 0:
            return 1.0
        fitted_alone = self.design.readers is None and isinstance(self.model, Model)
        if fitted_alone and not self.obstacle and self.enactment.expected:
            # Its last digits depend on the order of the curves.
            return round(self.enactment.expected.stretch(goal, self.small_sample), 8)
        low, high = self.index.bounds
        if len(self.values) == 2 or np.isinf(high - low):
            return 1.0
        # One curve's interval is made on the probit scale of its range.
        shares = (np.array([goal.true_value, goal.null_value]) - low) / (high - low)
        true, null = ndtri(np.clip(shares, 1e-9, 1 - 1e-9))
        return min(float((shares[0] - shares[1]) / (density(true) * (true - null))), _MOST_PROBIT)


def layout(
    request: Request, has_readers: bool, readers: str = "random", cases: str = "random"
) -> dict[str, Any]:
    """The fields of a `Design` that say how readers and cases are treated."""
    if not has_readers:
        request.refuse("in a study of one reader", "readers", "cases", "n_groups")
        return {}
    readers, cases = request.readers or readers, request.cases or cases
    if readers == cases == "fixed":
        raise DataError("With both readers and cases fixed, nothing is left to test. Free one.")
    return {"readers": readers, "cases": cases, "n_groups": request.n_groups}
