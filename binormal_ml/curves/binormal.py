"""The binormal curve: FPF = Φ(−c), TPF = Φ(a − bc)."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr, ndtri

from binormal_ml.arrays import Floats
from binormal_ml.curves.geometry import ModelCurve, Values, bivariate_ndtr, density

if TYPE_CHECKING:
    from binormal_ml.curves.indices import Index

#: A hook is noticeable when |a/(1 − b)| is at most this (Hillis and Berbaum 2011).
NOTICEABLE_HOOK = 2.0
_ANGLES = np.linspace(0, 2 * np.pi, 120, endpoint=False)
_CIRCLE = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])


def area_above(cutoff: Values, a: Values, b: Values) -> Floats:
    """∫ Φ(a − bx)·φ(x) dx from the cutoff up."""
    spread = np.hypot(1, b)
    return bivariate_ndtr(a / spread, -cutoff, -b / spread)


class BinormalCurve(ModelCurve):
    model = "binormal"
    parameter_names = ("a", "b")

    def __init__(self, a: Values, b: Values) -> None:
        super().__init__(a, b)
        self.a, self.b = self.parameters

    def point(self, cutoff: Values) -> tuple[Floats, Floats]:
        return ndtr(-cutoff), ndtr(self.a - self.b * cutoff)

    def log_likelihood_ratio(self, cutoff: Values) -> Floats:
        return np.log(self.b) + (cutoff**2 - (self.b * cutoff - self.a) ** 2) / 2

    def area(self) -> Floats:
        return ndtr(self.a / np.hypot(1, self.b))

    def area_to(self, fpf: Values) -> Floats:
        return np.clip(area_above(-ndtri(fpf), self.a, self.b), 0, fpf)

    def area_to_gradient(self, fpf: Values) -> Floats:
        spread = np.hypot(1, self.b)
        deviate = self.a / spread
        u = -spread * ndtri(fpf) - self.b * deviate
        by_a = density(deviate) * ndtr(-u) / spread
        by_b = -(self.b * deviate * by_a + density(deviate) * density(u) / spread) / spread
        return np.stack([by_a, by_b], axis=-1)

    def tpf_at(self, fpf: Values) -> Floats:
        return ndtr(self.a + self.b * ndtri(fpf))

    def fpf_at(self, tpf: Values) -> Floats:
        return ndtr((ndtri(tpf) - self.a) / self.b)

    def tangent(self, slope: Values) -> Floats:
        """The cutoff at which the cost has a local minimum; not finite where it has none."""
        a, b = self.a, self.b
        log_ratio = np.log(slope / b)
        with np.errstate(invalid="ignore", divide="ignore"):
            root = np.sqrt(a**2 + 2 * (1 - b**2) * log_ratio)
            # Two forms of one root, each free of cancellation on its side of a = 0.
            return np.where(
                a > 0, (a**2 + 2 * log_ratio) / (a * b + root), (root - a * b) / (1 - b**2)
            )

    def optimal_cutoff(self, slope: Values, rule: str = "minimum") -> Floats:
        """The tangent's cutoff, or ±∞ for a corner: (0, 0) costs 0 and (1, 1) costs slope − 1."""
        cutoff = self.tangent(slope)
        keep = np.isfinite(cutoff)
        if rule == "minimum":
            # Each corner is compared from its own tails, which keeps tiny gains.
            y = self.b * cutoff - self.a
            keep &= (slope * ndtr(-cutoff) < ndtr(-y)) & (ndtr(y) < slope * ndtr(cutoff))
        corner = np.where(slope < 1, -np.inf, np.inf) + 0 * self.a
        return np.where(keep, cutoff, corner)

    def optimum(self, slope: Values, rule: str = "minimum") -> tuple[Floats, Floats]:
        return self.point(self.optimal_cutoff(slope, rule))

    def hook(self) -> tuple[Floats, Floats]:
        """The mean-to-sigma ratio a/(1 − b), and the FPF at which the curve crosses chance."""
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = self.a / (1 - self.b)
        return ratio, ndtr(ratio)

    def gradient(self, index: "Index") -> Floats:
        return index.binormal_gradient(self)

    def tpf_gradient(self, fpf: Values) -> Floats:
        x = ndtri(fpf)
        height = density(self.a + self.b * x)
        return np.stack([height, np.where(np.isinf(x), 0, x) * height], axis=-1)

    def shape(self) -> tuple[Floats, Floats]:
        return np.stack(self.parameters, axis=-1), self.normals_jacobian()

    def neighbours(self, covariance: Floats, reach: float) -> "BinormalCurve":
        """For one curve: itself, and an array of those `reach` standard errors away."""
        variances, axes = np.linalg.eigh(covariance)
        shift_a, shift_b = reach * axes * np.sqrt(np.maximum(variances, 0)) @ _CIRCLE
        # Two ellipses, as neither alone covers well at 50 cases a class: one in a and b, and one
        # in the area's deviate and ln b.
        spread, b = np.hypot(1, self.b), self.b * np.exp(np.clip(shift_b / self.b, -10, 10))
        a = (self.a + shift_a - self.a * self.b * shift_b / spread**2) * np.hypot(1, b) / spread
        straight_b = np.maximum(self.b + shift_b, 1e-3 * self.b)
        return BinormalCurve(np.r_[self.a, a, self.a + shift_a], np.r_[self.b, b, straight_b])

    def normals_jacobian(self) -> Floats:
        return np.broadcast_to(np.eye(2), (*self.a.shape, 2, 2))
