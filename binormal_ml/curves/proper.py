"""The proper binormal curve (Metz and Pan 1999): the same two normals, by likelihood ratio.

The ratio is symmetric about one point of the latent axis, so a cutoff t on the binormal axis has
a mirror image, 2x₀ − t, and each fraction is the sum of two normal tails.
"""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.binormal import BinormalCurve, area_above
from binormal_ml.curves.geometry import ModelCurve, bivariate_ndtr, density
from binormal_ml.kernels.rows import regular_d_a

_SHAPE_FPFS = (0.1, 0.5)
_LEAN_FPF = 0.2


class ProperCurve(ModelCurve):
    parameter_names = ("d_a", "c")

    def __init__(self, d_a: Values, c: Values) -> None:
        super().__init__(d_a, c)
        d_a = self.parameters[0]
        self._offset = d_a * np.hypot(1, self.c) / 2  # t = (1 − c)·v + offset
        self.a, self.b = 2 * self._offset / (1 - self.c), (1 + self.c) / (1 - self.c)
        with np.errstate(divide="ignore", invalid="ignore"):
            mirror = np.where(self.c == 0, -np.inf, self._offset * (1 + self.c) / self.c)
        self._mirror = np.clip(mirror, -1e9, 1e9)  # 2x₀

    @classmethod
    def from_lean(cls, lean: Floats, deviate: Floats) -> Self:
        return cls(np.sqrt(2) * deviate, lean)

    @property
    def c(self) -> Floats:
        return self.parameters[1]

    def _point_at(self, t: Values) -> tuple[Floats, Floats]:
        a, b, sign = self.a, self.b, np.where(self.c > 0, -1, 1)
        image = self._mirror - t
        return (
            ndtr(-t) + sign * ndtr(sign * image),
            ndtr(a - b * t) + sign * ndtr(sign * (b * image - a)),
        )

    def point(self, cutoff: Values) -> tuple[Floats, Floats]:
        fpf, tpf = self._point_at((1 - self.c) * cutoff + self._offset)
        return np.clip(fpf, 0, 1), np.clip(tpf, 0, 1)

    def cutoff_of(self, x: Values) -> Floats:
        """The cutoff v on which a point of the binormal axis, or its mirror image, lies."""
        t = np.where(self.c > 0, np.minimum(x, self._mirror - x), np.maximum(x, self._mirror - x))
        return (t - self._offset) / (1 - self.c)

    def log_likelihood_ratio(self, cutoff: Values) -> Floats:
        t = (1 - self.c) * cutoff + self._offset
        return BinormalCurve(self.a, self.b).log_likelihood_ratio(t)

    def area(self) -> Floats:
        deviate, c2 = self.parameters[0] / np.sqrt(2), self.c**2
        with np.errstate(divide="ignore", invalid="ignore"):
            turned = 2 * bivariate_ndtr(-deviate, 0.0, -(1 - c2) / (1 + c2))
        return np.minimum(ndtr(deviate) + np.where(c2 > 1e-15, turned, 0), 1)

    def _cutoff_at(self, fpf: Values) -> Floats:
        """Newton's method for t. The far tail holds between none and half of the fraction."""
        low = np.where(self.c > 0, ndtri((1 - fpf) / 2), -ndtri(fpf))
        high = np.where(self.c > 0, -ndtri(fpf), -ndtri(fpf / 2))
        low, high = np.clip(low, -40, 40), np.clip(high, -40, 40)
        t = np.where(self.c > 0, high, low)
        for _ in range(60):
            excess = self._point_at(t)[0] - fpf
            rate = np.maximum(density(t) + density(self._mirror - t), 1e-300)
            previous, t = t, np.clip(t + excess / rate, low, high)
            if not (np.abs(t - previous) > 1e-9).any():
                break
        return t

    def tpf_at(self, fpf: Values) -> Floats:
        return np.clip(self._point_at(self._cutoff_at(fpf))[1], fpf, 1)

    def fpf_at(self, tpf: Values) -> Floats:
        return 1 - ProperCurve(self.parameters[0], -self.c).tpf_at(1 - tpf)

    def area_to(self, fpf: Values) -> Floats:
        a, b, mirror, folded = self.a, self.b, self._mirror, self.c > 0

        def integral_above(t: Floats) -> Values:
            """∫ TPF·dFPF: two terms of the one by two of the other."""
            return sum(
                area_above(t - shift, height - b * shift, b) - folded / 2 * ndtr(shift - t)
                for shift in (0, mirror)
                for height in (a, b * mirror - a)
            )

        origin = integral_above(np.where(folded, mirror / 2, np.inf))
        return np.clip(integral_above(self._cutoff_at(fpf)) - origin, 0, fpf)

    def optimum(self, slope: Values, rule: str = "minimum") -> tuple[Floats, Floats]:
        """The curve is concave, so a tangent is the minimum under either rule."""
        t = BinormalCurve(self.a, self.b).tangent(slope)
        corner = np.where(slope < 1, 1.0, 0.0) + 0 * self.a
        fpf, tpf = (np.where(np.isfinite(t), np.clip(f, 0, 1), corner) for f in self._point_at(t))
        return fpf, tpf

    def shape(self) -> Floats:
        """Two TPFs, since d_a and c themselves trade off along a curved ridge."""
        return np.stack([self.tpf_at(fpf) for fpf in _SHAPE_FPFS], axis=-1)

    def coordinates(self) -> Floats:
        """The area, and the sensitivity at a specificity less the reverse."""
        lean = self.tpf_at(_LEAN_FPF) - (1 - self.fpf_at(1 - _LEAN_FPF))
        return np.stack([self.area(), lean], axis=-1)

    def differentiate(self, function: Callable[[Self], Floats]) -> Floats:
        """At the nearest curve whose information is not singular, where covariances are taken."""
        d_a, size = regular_d_a(*self.parameters), np.abs(self.c)
        step = 2e-5 * np.minimum(d_a + size, 1) * (1 - size)
        return type(self)(d_a, self.c)._central_differences(function, step)
