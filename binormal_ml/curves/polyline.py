"""Curves of straight segments: empirical ones, and the limits of degenerate fits."""

import numpy as np

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.geometry import Curve
from binormal_ml.data.scale import Scale

#: Keeps a point such as 3/30 from falling either side of 0.1 by rounding.
ROUNDING = 1e-14
#: Steepens a slope just enough to settle ties.
_TILT = 1e-9
_FEW_SLOPES = 4


def cases_at_or_above(counts: Floats) -> Floats:
    """From none of the cases to all of them, as the cutpoint comes down the last axis."""
    called = np.zeros_like(counts, shape=(*counts.shape[:-1], counts.shape[-1] + 1))
    np.cumsum(counts[..., ::-1], axis=-1, out=called[..., 1:])
    return called


class Polyline(Curve):
    """Points from (0, 0) to (1, 1) along the last axis of `fpf` and `tpf`."""

    def __init__(self, fpf: Floats, tpf: Floats, scale: Scale | None = None) -> None:
        self.fpf, self.tpf, self.scale = fpf, tpf, scale

    @classmethod
    def from_counts(cls, counts: Floats, scale: Scale | None = None) -> "Polyline":
        """The empirical curves of (2, …, K) counts; NaN where a class has no case."""
        called = cases_at_or_above(counts)
        with np.errstate(invalid="ignore"):
            fpf, tpf = called / called[..., -1:]
        return cls(fpf, tpf, scale)

    def point_at(self, place: int) -> tuple[Floats, Floats]:
        return self.fpf[..., place], self.tpf[..., place]

    def area(self) -> Floats:
        heights = self.tpf[..., 1:] + self.tpf[..., :-1]
        return np.asarray(np.einsum("...k,...k", np.diff(self.fpf), heights) / 2)

    def area_to(self, fpf: Values) -> Floats:
        capped = np.minimum(self.tpf, self.tpf_at(fpf)[..., np.newaxis])
        return np.trapezoid(capped, np.minimum(self.fpf, np.expand_dims(fpf, -1)))

    def tpf_at(self, fpf: Values) -> Floats:
        """On an upright segment, its top."""
        return _interpolate(self.fpf, self.tpf, fpf)

    def fpf_at(self, tpf: Values) -> Floats:
        """On a level segment, its left end."""
        return _interpolate(-self.tpf[..., ::-1], self.fpf[..., ::-1], -tpf)

    def cheapest(self, slope: Values) -> Values:
        """The place of the point at which slope·FPF − TPF is least; of several, the strictest.

        A column of slopes gives one row per slope.
        """
        slope = slope * (1 + _TILT)
        if np.size(slope) <= _FEW_SLOPES or np.isnan(self.area()).all():
            return np.argmin(np.expand_dims(slope, -1) * self.fpf - self.tpf, axis=-1)
        from scipy.optimize import isotonic_regression  # slow to import

        # The convex hull's segments are the isotonic regression of the curve's own. Each curve's
        # are lowered by its number, so that one regression serves all the curves.
        across, up = (np.atleast_2d(np.diff(each)) for each in (self.fpf, self.tpf))
        lengths = across + up
        row, place = np.nonzero(lengths > 0)
        lengths, rows = lengths[row, place], np.arange(len(across))
        hull = isotonic_regression(2 * row - up[row, place] / lengths, weights=lengths).x
        # The optimum is at the end of the last segment that is steeper than the slope.
        shares, order = np.unique(slope / (1 + slope), return_inverse=True)
        beaten, size = shares.searchsorted(2 * row - hull), len(shares) + 1
        flatter = np.bincount(beaten * len(rows) + row, minlength=size * len(rows))
        flatter = flatter.reshape(size, -1).cumsum(axis=0)
        steeper = flatter[-1] - flatter[order.ravel()]
        return np.where(steeper > 0, place[row.searchsorted(rows) + steeper - 1] + 1, 0)

    def optimum(self, slope: Values, rule: str = "minimum") -> tuple[Floats, Floats]:
        best = self.cheapest(slope)
        return _pick(self.fpf, best), _pick(self.tpf, best)


def _pick(points: Floats, place: Values) -> Floats:
    points = np.broadcast_to(points, (*np.shape(place), points.shape[-1]))
    return np.take_along_axis(points, np.expand_dims(place, -1), axis=-1)[..., 0]


def _interpolate(x: Floats, y: Floats, at: Values) -> Floats:
    left = np.maximum(np.count_nonzero(x <= np.expand_dims(at, -1) + ROUNDING, axis=-1) - 1, 0)
    right = np.minimum(left + 1, x.shape[-1] - 1)
    share = np.maximum(at - _pick(x, left), 0) / np.maximum(_pick(x, right) - _pick(x, left), 1e-14)
    return _pick(y, left) + share * (_pick(y, right) - _pick(y, left))


def placements(counts: Floats) -> tuple[float, Floats]:
    """The area of (2, K) counts, and for a case in each cell the share of its pairs in order."""
    sizes, other = counts.sum(axis=1, keepdims=True), counts[::-1]
    below = np.cumsum(other, axis=1)
    below -= other / 2  # a tie counts a half
    below /= sizes[::-1]
    np.subtract(1, below[0], out=below[0])
    return float(counts[1] @ below[1] / sizes[1, 0]), below
