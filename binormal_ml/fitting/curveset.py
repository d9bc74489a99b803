"""Model curves with a covariance, however they were obtained."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from binormal_ml.arrays import Floats
from binormal_ml.curves import indices
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.estimate import Estimate, critical_value, root
from binormal_ml.curves.geometry import ModelCurve, Values, density
from binormal_ml.curves.indices import Index, ProbitIndex
from binormal_ml.data import checks
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.presentation import Result

#: The FPFs at which ROCFIT and CORROC2 list a curve.
LISTED_FPFS = np.r_[0.005, np.arange(1, 16) / 100, 0.2, 0.25, np.arange(3, 10) / 10, 0.95]


@dataclass(frozen=True)
class Thresholds:
    """A condition's fitted cutoffs, and the first of its categories above each."""

    ratings: Ratings
    cutoffs: Floats
    categories: np.ndarray


class CurveSet(Result):
    """One or more named curves of one model, with the covariance of their parameters."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def curves(self) -> ModelCurve:
        """An array of curves, one a condition."""

    @property
    @abstractmethod
    def curve_covariance(self) -> Floats:
        """Of the model's own two parameters, (a, b) or (d_a, c), condition by condition."""

    @property
    @abstractmethod
    def covariance_method(self) -> str: ...

    @property
    def df(self) -> float:
        """Intervals and tests use Student's t on these degrees of freedom; infinite for z."""
        return np.inf

    def thresholds(self, condition: int) -> Thresholds | None:
        """None where there are no data behind the curve."""
        return None

    def faults(self) -> list[str]:
        """Why any of the curves does not exist."""
        return []

    def require_curves(self) -> None:
        if faults := self.faults():
            raise DataError(" ".join(faults))

    def _per_condition(self, values: Floats) -> Any:
        return float(values[0]) if len(self.names) == 1 else values

    @property
    def a(self) -> Any:
        return self._per_condition(self.curves.a)

    @property
    def b(self) -> Any:
        return self._per_condition(self.curves.b)

    @property
    def d_a(self) -> Any:
        return self._per_condition(self.curves.d_a)

    @property
    def c(self) -> Any:
        """The proper model's asymmetry, (b − 1)/(b + 1)."""
        return (self.b - 1) / (self.b + 1)

    @property
    def V(self) -> Floats:
        """The covariance of (a₁, b₁, a₂, b₂, …)."""
        return self.propagate_pairs(self.curves.normals_jacobian())

    def propagate(self, gradient: Floats) -> Floats:
        """The covariance of one function of each curve, from its (…, conditions, 2) gradient."""
        count = len(self.names)
        blocks = self.curve_covariance.reshape(count, 2, count, 2)
        return np.einsum("...im,imjn,...jn->...ij", gradient, blocks, gradient)

    def propagate_pairs(self, jacobian: Floats) -> Floats:
        """The same for two functions of each curve, from their (conditions, 2, 2) Jacobian."""
        count = len(self.names)
        blocks = self.curve_covariance.reshape(count, 2, count, 2)
        return np.einsum("ipm,imjn,jqn->ipjq", jacobian, blocks, jacobian).reshape(2 * count, -1)

    def estimate(self, index: Index | None = None) -> Estimate:
        """An index, by default the area, with its covariance by the delta method."""
        index, curves, deviates = indices.checked(index), self.curves, None
        if isinstance(index, ProbitIndex) and isinstance(curves, BinormalCurve):
            z, gradient = index.deviate_and_gradient(curves)
            deviates = z, self.propagate(gradient)
        return Estimate(
            index=index,
            names=self.names,
            values=index.value(curves),
            spread=self.propagate(curves.gradient(index)),
            method=f"{curves.model} model",
            notes=tuple(self.faults()),
            df=self.df,
            exact_deviates=deviates,
        )

    def band(
        self, fpf: Values = LISTED_FPFS, confidence_level: float = 0.95
    ) -> tuple[Floats, Floats, Floats]:
        """The TPF at each FPF with its pointwise limits, symmetric in normal deviates.

        For several conditions, each array has a column a condition.
        """
        points, curves = np.atleast_1d(checks.numbers(fpf, "fpf"))[:, np.newaxis], self.curves
        for end in (points.min(initial=0.5), points.max(initial=0.5)):
            checks.fraction(float(end), "fpf")
        if isinstance(curves, BinormalCurve):
            x = np.broadcast_to(ndtri(points), (len(points), len(self.names)))
            z, gradient = curves.a + curves.b * x, np.stack([np.ones_like(x), x], axis=-1)
        else:
            z = ndtri(np.minimum(curves.tpf_at(points), 1 - 1e-10))
            gradient = curves.tpf_gradient(points) / density(z)[..., np.newaxis]
        error = root(np.diagonal(self.propagate(gradient), axis1=-2, axis2=-1))
        reach = critical_value(confidence_level, self.df) * error
        columns = 0 if len(self.names) == 1 else slice(None)
        return ndtr(z)[:, columns], ndtr(z - reach)[:, columns], ndtr(z + reach)[:, columns]
