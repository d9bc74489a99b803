"""What a plan rests on: a pilot, or conjectures."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Values
from binormal_ml.curves.geometry import density
from binormal_ml.curves.indices import Index
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import CurveModel, Model
from binormal_ml.inference import small_samples
from binormal_ml.planning.formula import Design, Goal, Stretch, Variances, normal_df
from binormal_ml.planning.request import Request
from binormal_ml.planning.truth import Truth
from binormal_ml.results import Note


@dataclass(frozen=True, eq=False)
class Enactment:
    """A truth to draw studies from, the index to analyse them by, and what to know about it."""

    truth: Truth
    index: Index
    notes: tuple[Note, ...] = ()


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
    notes: tuple[Note, ...] = ()

    @abstractmethod
    def assumptions(self) -> dict[str, Any]:
        """Where the variances came from, as plain data."""

    @abstractmethod
    def enact(self) -> Enactment: ...

    def cautions(self, n_negative: int, n_positive: int) -> list[Note]:
        """Why the formula may mislead for a set of readings of this size."""
        return []

    @property
    def df_of_classes(self) -> Callable[[Values, Values], Values]:
        if not isinstance(self.model, Model):
            return _smaller_class_df
        return small_samples.likelihood_df_for if self.small_sample else normal_df

    def stretch(self, goal: Goal) -> Stretch:
        """One curve's interval is made on the probit scale of its range."""
        low, high = self.index.bounds
        if len(self.values) == 2 or np.isinf(high - low) or not goal.effect > 0:
            return Stretch.constant()
        shares = (np.array([goal.true_value, goal.null_value]) - low) / (high - low)
        true, null = ndtri(np.clip(shares, 1e-9, 1 - 1e-9))
        return Stretch.constant((shares[0] - shares[1]) / (density(true) * (true - null)))


def _smaller_class_df(n_negative: Values, n_positive: Values) -> Values:
    return np.maximum(np.minimum(n_negative, n_positive) - 1, 1.0)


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
