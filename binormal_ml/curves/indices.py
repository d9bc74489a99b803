"""Indices: single numbers that sum up a curve."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.geometry import Curve, ModelCurve, density
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data import checks
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.results import Note, NoteKind
from binormal_ml.text import term


class Index(ABC):
    """One number that sums up a curve.

    A new index needs only `label` and `value` to work with every model and comparison. `value`
    is given arrays of curves, and returns a number for each.
    """

    higher_is_better: ClassVar[bool] = True
    #: Whether two fitted curves are compared on the index's normal deviates, as in CORROC2.
    tested_on_deviates: ClassVar[bool] = False
    #: Whether it averages over an empirical curve. The jackknife is unreliable for one point.
    smooth: ClassVar[bool] = True

    @property
    @abstractmethod
    def label(self) -> str: ...

    @abstractmethod
    def value(self, curve: Curve) -> Floats: ...

    @property
    def noun(self) -> str:
        """The label as sentences have it."""
        return term(self.label)

    @property
    def classes(self) -> tuple[int, ...]:
        """Those that it depends on: 0 for negative and 1 for positive."""
        return 0, 1

    @property
    def bounds(self) -> tuple[Values, Values]:
        """The index's range, to which intervals are kept. None is assumed."""
        return -np.inf, np.inf

    @property
    def ceiling(self) -> Values:
        """The largest value that the index can take."""
        return self.bounds[1]

    def cautions(self, conditions: Sequence[Ratings]) -> list[Note]:
        """Why its value on these data may not mean what the user intends."""
        return []

    def gradient(self, curve: ModelCurve) -> Floats:
        """The derivatives by the curve's two parameters, along a last axis."""
        if isinstance(curve, BinormalCurve):
            return self.binormal_gradient(curve)
        return curve.differentiate(self.value)

    def binormal_gradient(self, curve: BinormalCurve) -> Floats:
        return curve.differentiate(self.value)


class Fraction(Index):
    """An index that runs from 0 to 1."""

    @property
    def bounds(self) -> tuple[Values, Values]:
        return 0.0, 1.0


class ProbitIndex(Fraction):
    """An index that on a binormal curve is Φ of a simple function of a and b."""

    @abstractmethod
    def deviate(self, a: Floats, b: Floats) -> tuple[Values, Values, Values]:
        """That function, and its derivatives by a and b."""

    def deviate_and_gradient(self, curve: BinormalCurve) -> tuple[Floats, Floats]:
        z, *slopes = np.broadcast_arrays(*self.deviate(curve.a, curve.b))
        return z, np.stack(slopes, axis=-1)

    def binormal_gradient(self, curve: BinormalCurve) -> Floats:
        z, gradient = self.deviate_and_gradient(curve)
        return density(z)[..., np.newaxis] * gradient


@dataclass(frozen=True)
class Area(ProbitIndex):
    """The area under the curve."""

    @property
    def label(self) -> str:
        return "area"

    def value(self, curve: Curve) -> Floats:
        return curve.area()

    def deviate(self, a: Floats, b: Floats) -> tuple[Values, Values, Values]:
        spread = np.hypot(1, b)
        return a / spread, 1 / spread, -a * b / spread**3


def _require_empirical(index: Index, curve: Curve) -> None:
    if isinstance(curve, ModelCurve):
        raise DataError(
            f"The {index.label} is the same corner on every fitted curve. Use bml.empirical, or "
            'model="empirical" (--model empirical).'
        )


def _at_the_edge(index: Index, kind: str) -> Note:
    text = (
        f"The {index.label} is set by the most extreme {kind} case, so it depends on the number of "
        "cases. For what its cutoff would do on new ones, choose that cutoff by a required "
        "sensitivity or specificity of 1."
    )
    return Note(NoteKind.SMALL_SAMPLE, text)


@dataclass(frozen=True)
class TPF(ProbitIndex):
    """Sensitivity at a given false-positive fraction, 1 − specificity."""

    at_fpf: float
    tested_on_deviates = True
    smooth = False

    def __post_init__(self) -> None:
        if self.at_fpf != 0:
            checks.fraction(self.at_fpf, "at_fpf")

    def cautions(self, conditions: Sequence[Ratings]) -> list[Note]:
        return [_at_the_edge(self, "negative")] if self.at_fpf == 0 else []

    @property
    def label(self) -> str:
        return f"TPF at FPF {self.at_fpf:g}"

    def value(self, curve: Curve) -> Floats:
        if not np.all(self.at_fpf):
            _require_empirical(self, curve)
        return curve.tpf_at(self.at_fpf)

    def deviate(self, a: Floats, b: Floats) -> tuple[Values, Values, Values]:
        x = ndtri(self.at_fpf)
        return a + b * x, 1.0, x


@dataclass(frozen=True)
class FPF(ProbitIndex):
    """The false-positive fraction, 1 − specificity, at a given sensitivity."""

    at_tpf: float
    higher_is_better = False
    tested_on_deviates = True
    smooth = False

    def __post_init__(self) -> None:
        if self.at_tpf != 1:
            checks.fraction(self.at_tpf, "at_tpf")

    def cautions(self, conditions: Sequence[Ratings]) -> list[Note]:
        return [_at_the_edge(self, "positive")] if self.at_tpf == 1 else []

    @property
    def label(self) -> str:
        return f"FPF at TPF {self.at_tpf:g}"

    def value(self, curve: Curve) -> Floats:
        if self.at_tpf == 1:
            _require_empirical(self, curve)
        return curve.fpf_at(self.at_tpf)

    def deviate(self, a: Floats, b: Floats) -> tuple[Values, Values, Values]:
        x = (ndtri(self.at_tpf) - a) / b
        return x, -1 / b, -x / b


@dataclass(frozen=True, kw_only=True)
class PartialArea(Index):
    """The area under the curve over a range of FPF, or to its right over a range of TPF.

    `scale` is "raw"; "normalised", divided by the range's width; or "mcclish", which runs from
    0.5 for chance to 1 (McClish 1989).
    """

    fpf: tuple[float, float] | None = None
    tpf: tuple[float, float] | None = None
    scale: str = "raw"

    def __post_init__(self) -> None:
        if self.scale == "normalized":
            object.__setattr__(self, "scale", "normalised")
        checks.one_of(self.scale, ("raw", "normalised", "mcclish"), "scale")
        if (self.fpf is None) == (self.tpf is None):
            raise DataError("Give one range for a partial area: fpf=(0, 0.2) or tpf=(0.8, 1).")
        ends = checks.numbers(self._range, "The range")
        if ends.shape != (2,) or not 0 <= ends[0] < ends[1] <= 1:
            raise DataError(f"The range is {self._range}; give 0 ≤ low < high ≤ 1.")
        # As a tuple, so that equal ranges make equal indices however they were given.
        object.__setattr__(self, "tpf" if self.fpf is None else "fpf", tuple(ends.tolist()))

    @property
    def _range(self) -> Any:
        return self.tpf if self.fpf is None else self.fpf

    @property
    def label(self) -> str:
        kind = {"raw": "", "normalised": "normalised ", "mcclish": "McClish "}[self.scale]
        axis = "TPF" if self.fpf is None else "FPF"
        return f"{kind}partial area, {axis} {self._range[0]:g} to {self._range[1]:g}"

    def _rescaled(self, raw: Values) -> Values:
        low, high = self._range
        width, middle = high - low, (low + high) / 2
        if self.scale == "mcclish":
            chance = width * (1 - middle if self.fpf is None else middle)
            return (1 + (raw - chance) / (width - chance)) / 2
        return raw / width if self.scale == "normalised" else raw

    @property
    def bounds(self) -> tuple[Values, Values]:
        return self._rescaled(0.0), self._rescaled(self._range[1] - self._range[0])

    def value(self, curve: Curve) -> Floats:
        low, high = self._range
        if self.fpf is None:
            raw = _area_below_height(curve, high) - _area_below_height(curve, low)
        else:
            raw = curve.area_to(high) - curve.area_to(low)
        return self._rescaled(np.clip(raw, 0, high - low))

    def binormal_gradient(self, curve: BinormalCurve) -> Floats:
        # An end that slides along the curve changes the area only to second order.
        ends = [curve.fpf_at(t) for t in self._range] if self.fpf is None else self._range
        raw = curve.area_to_gradient(ends[1]) - curve.area_to_gradient(ends[0])
        return raw * (self._rescaled(1.0) - self._rescaled(0.0))


def _area_below_height(curve: Curve, tpf: float) -> Floats:
    """The area under the curve and under a level line."""
    if tpf in (0, 1):
        return tpf * curve.area()
    fpf = curve.fpf_at(tpf)
    return curve.area_to(fpf) + tpf * (1 - fpf)


@dataclass(frozen=True)
class OptimalCost(Index):
    """The cost slope·FPF − TPF at the optimal operating point (Halpern et al. 1996).

    `rule="minimum"` takes the least cost, at a corner if need be; "tangent" keeps the tangent
    point wherever there is one, as the paper does.
    """

    slope: Values
    rule: str = "minimum"
    higher_is_better = False
    smooth = False

    def __post_init__(self) -> None:
        slope = checks.positive_numbers(self.slope, "The slope")
        object.__setattr__(self, "slope", slope if slope.ndim else float(slope))
        checks.one_of(self.rule, ("minimum", "tangent"), "rule")

    @property
    def label(self) -> str:
        return "optimal cost" + ("" if np.ndim(self.slope) else f" at slope {self.slope:g}")

    @property
    def bounds(self) -> tuple[Values, Values]:
        return -1.0, self.slope

    @property
    def ceiling(self) -> Values:
        return np.minimum(self.slope - 1.0, 0.0) if self.rule == "minimum" else self.slope

    def value(self, curve: Curve) -> Floats:
        if isinstance(curve, BinormalCurve) and self.rule == "minimum":  # twice as fast
            fpf, tpf = curve.point(curve.tangent(self.slope))
            return np.fmin(self.slope * fpf - tpf, self.ceiling) + 0 * curve.a
        fpf, tpf = curve.optimum(self.slope, self.rule)
        return self.slope * fpf - tpf

    def binormal_gradient(self, curve: BinormalCurve) -> Floats:
        x = curve.optimal_cutoff(self.slope, self.rule)
        height = density(curve.b * x - curve.a)
        return np.stack([-height, np.where(np.isinf(x), 0, x) * height], axis=-1)


@dataclass(frozen=True)
class RatingIndex(Fraction):
    """The share of one class that is called rightly when a given rating counts as positive.

    In `mrmc`, yes/no readings need no `at_rating`, and a mapping gives each condition its own.
    """

    at_rating: Any = None
    group: ClassVar[int]

    @property
    def label(self) -> str:
        return type(self).__name__.lower() + self.threshold_text

    @property
    def classes(self) -> tuple[int, ...]:
        return (self.group,)

    @property
    def noun(self) -> str:
        if not isinstance(self.at_rating, Mapping):
            return self.label
        each = (f"{name} at {checks.label_text(rating)}" for name, rating in self.at_rating.items())
        return f"{self.label.removesuffix(self.threshold_text)} ({', '.join(each)})"

    def require_on_scale(self, conditions: Sequence[Ratings]) -> None:
        require_on_scale(self.at_rating, conditions)

    @property
    def threshold_text(self) -> str:
        if not isinstance(self.at_rating, Mapping):
            return (
                "" if self.at_rating is None else f" at rating {checks.label_text(self.at_rating)}"
            )
        each = (f"{checks.label_text(rating)} ({name})" for name, rating in self.at_rating.items())
        return f" at rating {', '.join(each)}"

    def cautions(self, conditions: Sequence[Ratings]) -> list[Note]:
        names = [
            ratings.name
            for ratings in conditions
            if ratings.scale.first_positive(self.at_rating) in (0, len(ratings.scale.levels))
        ]
        if not names:
            return []
        text = f"For {checks.listed(names)}, the {self.label} calls every case alike."
        return [Note(NoteKind.DESIGN, text)]

    def value(self, curve: Curve) -> Floats:
        if not isinstance(curve, Polyline) or curve.scale is None:
            raise DataError(
                f"The {self.label} is a count, not a property of a fitted curve. Use "
                'bml.empirical, or model="empirical" (--model empirical).'
            )
        fpf, tpf = curve.point_at(-1 - curve.scale.first_positive(self.at_rating))
        return tpf if self.group else 1 - fpf


def require_on_scale(threshold: Any, conditions: Sequence[Ratings]) -> None:
    """Refuse a threshold beyond every rating of these conditions. It would call all cases alike."""
    scales = [each.scale for each in conditions]
    if any(scale.levels.dtype.kind == "O" for scale in scales):
        return  # an unknown label is refused when it is looked up
    scales[0].first_positive(threshold)
    low, high = (pick(pick(scale.levels[[0, -1]]) for scale in scales) for pick in (min, max))
    if {low, high} <= {0, 1}:
        low, high = 0, 1
    if not low <= float(threshold) <= high:
        raise DataError(
            f"The threshold {checks.label_text(threshold)} is off the scale: the ratings of "
            f"{checks.listed([each.name for each in conditions], 4)} run from {low:g} to {high:g}, "
            "so it calls every case alike. Give a rating within that range."
        )


class Sensitivity(RatingIndex):
    """The observed sensitivity when this rating, and all more suspicious ones, are positive."""

    group = 1


class Specificity(RatingIndex):
    """The observed specificity when this rating, and all more suspicious ones, are positive."""

    group = 0


@dataclass(frozen=True)
class Parameter(Index):
    """One of a model curve's parameters: "a", "b", "d_a" or "c".

    With a `place`, it is one of the two numbers that the method `shape` or `coordinates` gives.
    """

    name: str
    place: int | None = None

    @property
    def label(self) -> str:
        return self.name

    def value(self, curve: Curve) -> Floats:
        found = getattr(curve, self.name)
        return found if self.place is None else found()[..., self.place]


@dataclass(frozen=True)
class WholeCurve:
    """For `compare`: the chi-square test that fitted curves are the same (CORROC2's bivariate)."""

    label: ClassVar[str] = "whole curve"


def checked(index: Any) -> Index:
    """The area unless another index is given."""
    if index is None:
        return Area()
    if isinstance(index, WholeCurve):
        raise DataError("WholeCurve is a test of fitted curves, not one number: use bml.compare.")
    if not isinstance(index, Index):
        raise DataError(f"index is {index!r}; give one such as bml.Area() or bml.TPF(at_fpf=0.1).")
    if isinstance(index, OptimalCost) and np.ndim(index.slope):
        raise DataError("OptimalCost takes one slope; compare_oop runs over several.")
    return index
