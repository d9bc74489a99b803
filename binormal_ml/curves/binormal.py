"""The binormal curve: FPF = Φ(−c), TPF = Φ(a − bc)."""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from binormal_ml.arrays import Booleans, Floats, Values
from binormal_ml.curves.geometry import ModelCurve, bivariate_ndtr, density

#: A hook is noticeable when |a/(1 − b)| is at most this (Hillis and Berbaum 2011).
NOTICEABLE_HOOK = 2.0


def area_above(cutoff: Values, a: Values, b: Values) -> Floats:
    """∫ Φ(a − bx)·φ(x) dx from the cutoff up."""
    spread = np.hypot(1, b)
    return bivariate_ndtr(a / spread, -cutoff, -b / spread)


class BinormalCurve(ModelCurve):
    parameter_names = ("a", "b")

    def __init__(self, a: Values, b: Values) -> None:
        super().__init__(a, b)
        self.a, self.b = self.parameters

    @classmethod
    def from_lean(cls, lean: Floats, deviate: Floats) -> Self:
        b = (1 + lean) / (1 - lean)
        return cls(deviate * np.sqrt(1 + b * b), b)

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
            # The cheaper corner is compared from its own tails, which keeps tiny gains.
            side = np.where(slope < 1, 1, -1)
            tails = slope * ndtr(side * cutoff) - ndtr(side * (self.b * cutoff - self.a))
            keep &= side * tails > 0
        corner = np.where(slope < 1, -np.inf, np.inf) + 0 * self.a
        return np.where(keep, cutoff, corner)

    def optimum(self, slope: Values, rule: str = "minimum") -> tuple[Floats, Floats]:
        return self.point(self.optimal_cutoff(slope, rule))

    def hook(self) -> tuple[Floats, Floats]:
        """The mean-to-sigma ratio a/(1 − b), and the FPF at which the curve crosses chance."""
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = self.a / (1 - self.b)
        return ratio, ndtr(ratio)

    def hooks(self) -> Booleans:
        return np.abs(self.hook()[0]) <= NOTICEABLE_HOOK

    def shape(self) -> Floats:
        return self.normals()

    def coordinates(self) -> Floats:
        return np.stack([self.a / np.hypot(1, self.b), np.arctan(self.b)], axis=-1)

    def differentiate(self, function: Callable[[Self], Floats]) -> Floats:
        return self._central_differences(function, 1e-6)

    def jacobian(self, method: str) -> Floats:
        if method == "coordinates":
            square = 1 + self.b**2
            rows = [[square, -self.a * self.b], [0 * square, np.sqrt(square)]]
            return np.moveaxis(rows / square**1.5, (0, 1), (-2, -1))
        return np.broadcast_to(np.eye(2), (*self.a.shape, 2, 2))
