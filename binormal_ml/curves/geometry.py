"""What an index may ask of any ROC curve, and the normal functions that the answers need."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy.special import ndtr, owens_t

from binormal_ml.arrays import Floats

if TYPE_CHECKING:
    from binormal_ml.curves.indices import Index

#: A number, or an array that broadcasts against the curves.
Values = Any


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

    model: ClassVar[str]
    parameter_names: ClassVar[tuple[str, str]]
    #: The normal distributions behind the curve.
    a: Floats
    b: Floats

    def __init__(self, first: Values, second: Values) -> None:
        self.parameters = (np.asarray(first, dtype=float), np.asarray(second, dtype=float))

    def __getitem__(self, place: Any) -> Self:
        return type(self)(*(parameter[place] for parameter in self.parameters))

    @property
    def d_a(self) -> Floats:
        return self.a * np.sqrt(2 / (1 + self.b**2))

    @abstractmethod
    def point(self, cutoff: Values) -> tuple[Floats, Floats]:
        """The FPF and TPF at a cutoff."""

    @abstractmethod
    def log_likelihood_ratio(self, cutoff: Values) -> Floats:
        """The logarithm of the curve's slope at a cutoff."""

    @abstractmethod
    def gradient(self, index: "Index") -> Floats:
        """An index's derivatives by the two parameters, along a last axis."""

    @abstractmethod
    def tpf_gradient(self, fpf: Values) -> Floats:
        """The same for the TPF at any FPFs, 0 and 1 included."""

    @abstractmethod
    def shape(self) -> tuple[Floats, Floats]:
        """Two numbers that fix the curve and are near normal when estimated, and their Jacobian."""

    @abstractmethod
    def normals_jacobian(self) -> Floats:
        """The derivatives of (a, b) by the two parameters."""

    def differentiate(self, function: Any, step: Values = 1e-6) -> Floats:
        """Central differences of `function(curve)` by the two parameters."""
        first, second = self.parameters
        slopes = [
            function(type(self)(first + i * step, second + j * step))
            - function(type(self)(first - i * step, second - j * step))
            for i, j in ((1, 0), (0, 1))
        ]
        return np.stack([slope / (2 * step) for slope in slopes], axis=-1)
