"""The proper binormal curve (Metz and Pan 1999): the same two normals, by likelihood ratio.

The ratio is symmetric about one point of the latent axis, so a cutoff t on the binormal axis has
a mirror image, 2x₀ − t, and each fraction is the sum of two normal tails.
"""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr, ndtri

from binormal_ml.arrays import Floats
from binormal_ml.curves.binormal import BinormalCurve, area_above
from binormal_ml.curves.geometry import ModelCurve, Values, bivariate_ndtr
from binormal_ml.kernels.codes import REGULAR_FLOOR, REGULAR_RATIO

if TYPE_CHECKING:
    from binormal_ml.curves.indices import Index

_SHAPE_FPFS = (0.1, 0.5)


class ProperCurve(ModelCurve):
    model = "proper"
    parameter_names = ("d_a", "c")

    def __init__(self, d_a: Values, c: Values) -> None:
        super().__init__(d_a, c)
        d_a, self.c = self.parameters
        self._offset = d_a * np.hypot(1, self.c) / 2  # t = (1 − c)·v + offset
        self.a, self.b = 2 * self._offset / (1 - self.c), (1 + self.c) / (1 - self.c)
        with np.errstate(divide="ignore", invalid="ignore"):
            mirror = np.where(self.c == 0, -np.inf, self._offset * (1 + self.c) / self.c)
        self._mirror = np.clip(mirror, -1e9, 1e9)  # 2x₀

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
        """Bisect for t. The far tail holds between none and half of the fraction."""
        low = np.where(self.c > 0, ndtri((1 - fpf) / 2), -ndtri(fpf))
        high = np.where(self.c > 0, -ndtri(fpf), -ndtri(fpf / 2))
        low, high = np.clip(low, -40, 40), np.clip(high, -40, 40)
        for _ in range(56):
            middle = (low + high) / 2
            too_many = self._point_at(middle)[0] > fpf
            low, high = np.where(too_many, middle, low), np.where(too_many, high, middle)
        return middle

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

    def regular(self) -> "ProperCurve":
        """The nearest curve with information that is not singular, where covariances are taken."""
        floor = np.maximum(REGULAR_RATIO * np.abs(self.c), REGULAR_FLOOR)
        return ProperCurve(np.maximum(self.parameters[0], floor), self.c)

    def _differentiate(self, function: object) -> Floats:
        curve, size = self.regular(), np.abs(self.c)
        step = 2e-5 * np.minimum(curve.parameters[0] + size, 1) * (1 - size)
        return curve.differentiate(function, step)

    def gradient(self, index: "Index") -> Floats:
        return self._differentiate(index.value)

    def tpf_gradient(self, fpf: Values) -> Floats:
        return self._differentiate(lambda curve: curve.tpf_at(fpf))

    def _heights(self) -> Floats:
        return np.array([self.tpf_at(fpf) for fpf in _SHAPE_FPFS])

    def shape(self) -> tuple[Floats, Floats]:
        """Two TPFs, since d_a and c themselves trade off along a curved ridge."""
        jacobian = self._differentiate(ProperCurve._heights)
        return np.moveaxis(self._heights(), 0, -1), np.moveaxis(jacobian, 0, -2)

    @classmethod
    def with_area(cls, area: Floats, c: Floats) -> "ProperCurve":
        """Bisect for d_a, which is at most what it is at c = 0."""
        low, high = np.zeros_like(c), np.sqrt(2) * ndtri(area)
        for _ in range(24):
            middle = (low + high) / 2
            too_small = cls(middle, c).area() < area
            low, high = np.where(too_small, middle, low), np.where(too_small, high, middle)
        return cls(middle, c)

    def normals_jacobian(self) -> Floats:
        by_a, by_b = self._differentiate(lambda p: p.a), self._differentiate(lambda p: p.b)
        return np.stack([by_a, by_b], axis=-2)
