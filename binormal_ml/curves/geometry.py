"""What an index may ask of any ROC curve, and the normal functions that the answers need."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import ndtr, owens_t

from binormal_ml.arrays import Booleans, Floats, Values


def density(z: Values) -> Floats:
    return np.exp(-0.5 * np.square(z)) / np.sqrt(2 * np.pi)


def bivariate_ndtr(x: Values, y: Values, r: Values) -> Floats:
    """Φ₂(x, y; r) from Owen's T function."""
    x, y = (np.where(np.abs(z) < 1e-100, 1e-100, np.clip(z, -40, 40)) for z in (x, y))
    s = np.sqrt((1 - r) * (1 + r))
    wedges = owens_t(x, (y - r * x) / (x * s)) + owens_t(y, (x - r * y) / (y * s))
    return 0.5 * (ndtr(x) + ndtr(y) - (x * y < 0)) - wedges


class Curve(ABC):
    """One ROC curve, or an array of them."""

    @abstractmethod
    def area(self) -> Floats: ...

    @abstractmethod
    def area_to(self, fpf: Values) -> Floats:
        """The area under the curve from FPF 0 to `fpf`."""

    @abstractmethod
    def tpf_at(self, fpf: Values) -> Floats: ...

    @abstractmethod
    def fpf_at(self, tpf: Values) -> Floats: ...

    @abstractmethod
    def optimum(self, slope: Values, rule: str = "minimum") -> tuple[Floats, Floats]:
        """The FPF and TPF at which slope·FPF − TPF is least."""


class ModelCurve(Curve):
    """A curve with two parameters, and a latent axis on which cutoffs lie."""

    parameter_names: ClassVar[tuple[str, str]]
    #: The normal distributions behind the curve.
    a: Floats
    b: Floats

    def __init__(self, first: Values, second: Values) -> None:
        self.parameters = (np.asarray(first, dtype=float), np.asarray(second, dtype=float))

    def __getitem__(self, place: Any) -> Self:
        return type(self)(*(parameter[place] for parameter in self.parameters))

    def flattened(self) -> Self:
        return type(self)(*(parameter.ravel() for parameter in self.parameters))

    @property
    def d_a(self) -> Floats:
        return self.a * np.sqrt(2 / (1 + self.b**2))

    @property
    def c(self) -> Floats:
        """The proper model's asymmetry."""
        return (self.b - 1) / (self.b + 1)

    @abstractmethod
    def point(self, cutoff: Values) -> tuple[Floats, Floats]:
        """The FPF and TPF at a cutoff."""

    @abstractmethod
    def log_likelihood_ratio(self, cutoff: Values) -> Floats:
        """The logarithm of the curve's slope at a cutoff."""

    @classmethod
    @abstractmethod
    def from_lean(cls, lean: Floats, deviate: Floats) -> Self:
        """The curve with (b − 1)/(b + 1) = lean and d_a = √2·deviate."""

    @abstractmethod
    def shape(self) -> Floats:
        """The two numbers that the classical whole-curve test compares, along a last axis."""

    @abstractmethod
    def coordinates(self) -> Floats:
        """The curve's height and its lean, along a last axis.

        Estimates of the two are close to normal, and little correlated.
        """

    def normals(self) -> Floats:
        """a and b, along a last axis."""
        return np.stack([self.a, self.b], axis=-1)

    @abstractmethod
    def differentiate(self, function: Callable[[Self], Floats]) -> Floats:
        """The derivatives of `function(curve)` by the two parameters, along a new last axis."""

    def _central_differences(self, function: Callable[[Self], Floats], step: Values) -> Floats:
        first, second = self.parameters
        slopes = []
        for i, j in ((1, 0), (0, 1)):
            ahead = function(type(self)(first + i * step, second + j * step))
            behind = function(type(self)(first - i * step, second - j * step))
            slopes.append((ahead - behind) / (2 * step))
        return np.stack(slopes, axis=-1)

    def jacobian(self, method: str) -> Floats:
        """Of `normals`, `shape` or `coordinates`: (…, the two results, the two parameters)."""
        slopes = self.differentiate(lambda curve: np.moveaxis(getattr(curve, method)(), -1, 0))
        return np.moveaxis(slopes, 0, -2)

    def hooks(self) -> Booleans:
        """Whether each curve dips noticeably under the chance line."""
        return np.zeros(self.a.shape, dtype=bool)
