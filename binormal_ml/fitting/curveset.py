"""Model curves with a covariance, however they were obtained."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import ndtr, ndtri

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves import indices
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.geometry import Curve, ModelCurve, density
from binormal_ml.curves.indices import Fraction, Index, Parameter, ProbitIndex
from binormal_ml.data import checks
from binormal_ml.data.identity import Identity
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import Model
from binormal_ml.fitting.regions import ProfileLikelihood, Region, Thresholds
from binormal_ml.inference import corrections
from binormal_ml.inference.distributions import Test, critical_value, errors_of, square_root_of
from binormal_ml.inference.errors import Errors
from binormal_ml.inference.estimate import Contrast, Estimate, IntervalMethod
from binormal_ml.inference.intervals import Mover
from binormal_ml.results import Columns, Method, Note, NoteKind, Result, joined, stacked

#: The FPFs at which ROCFIT and CORROC2 list a curve.
LISTED_FPFS = np.r_[0.005, np.arange(1, 16) / 100, 0.2, 0.25, np.arange(3, 10) / 10, 0.95]


class CovarianceMethod(StrEnum):
    EXPECTED = "expected information"
    OBSERVED = "observed information"
    SANDWICH = "sandwich"
    CLUSTERED = "clustered sandwich"
    GIVEN = "as given"

    @classmethod
    def inverse_of(cls, information: str) -> "CovarianceMethod":
        return cls.OBSERVED if information == "observed" else cls.EXPECTED


@dataclass(frozen=True, eq=False)
class _Heights(Fraction):
    """The TPF at each of a column of FPFs."""

    fpf: Floats
    label = "TPF"

    def value(self, curve: Curve) -> Floats:
        return curve.tpf_at(self.fpf)


class _DeltaMethod(Errors):
    """An index's covariance from V."""

    def __init__(self, curves: "CurveSet", index: Index) -> None:
        self._curves, self._index = curves, index

    @cached_property
    def covariance(self) -> Floats:  # type: ignore[override]
        return self._curves.propagate(self._index.gradient(self._curves.curves))

    def loadings(self, weights: Floats) -> Floats:
        gradient = self._index.gradient(self._curves.curves) * weights[:, np.newaxis]
        spread = square_root_of(self._curves.curve_covariance)
        return gradient.reshape(*gradient.shape[:-2], -1) @ spread


class _OnDeviates(Mover):
    """CORROC2's test of two fractions, on their normal deviates. It tests equality only."""

    source = "probit"

    def own_deviate(self, null: Values) -> Values:
        assert isinstance(self.estimate.intervals, _Classical)
        return Contrast(
            self.estimate.intervals.deviates(self.estimate), self.first, self.second
        ).deviate()

    def method(self) -> Method:
        return Method(
            f"Differences in {self.estimate.index.noun} had CORROC2's z test on normal deviates "
            "[@metz_paired], and a CI recovered from the two conditions' own [@zou_donner]."
        )


@dataclass(frozen=True, eq=False)
class _Classical(IntervalMethod):
    """The large-sample results for fitted curves: ROCFIT's, CORROC2's and Halpern's."""

    curves: ModelCurve

    @property
    def classical(self) -> IntervalMethod:
        return self

    def on_probit_scale(self, estimate: Estimate) -> tuple[Floats, Floats]:
        if isinstance(estimate.index, ProbitIndex) and isinstance(self.curves, BinormalCurve):
            z = estimate.index.deviate(self.curves.a, self.curves.b)[0]  # free of rounding
            return z, np.maximum(density(z), 1e-150)
        return super().on_probit_scale(estimate)

    def deviates(self, estimate: Estimate) -> Estimate:
        z, slope = self.on_probit_scale(estimate)
        covariance = estimate.covariance / (slope[..., np.newaxis] * slope[..., np.newaxis, :])
        return replace(estimate, index=Parameter("z"), values=z, errors=Errors(covariance))

    def contrast(self, estimate: Estimate, first: int, second: int, margin: bool) -> Contrast:
        # A margin is in the index's own units, so its test must be too.
        on_deviates = estimate.index.tested_on_deviates and not margin
        return (_OnDeviates if on_deviates else Contrast)(estimate, first, second)

    def equality_test(self, estimate: Estimate, places: Sequence[int]) -> Test:
        tested = self.deviates(estimate) if estimate.index.tested_on_deviates else estimate
        return super().equality_test(tested, places)


@dataclass(frozen=True, eq=False, repr=False)
class CurveSet(Result):
    """One or more named curves of one model, with the covariance of their parameters.

    Attributes
    ----------
    names
        The conditions.
    curves
        An array of curves, one a condition.
    curve_covariance
        Of the model's own two parameters, (a, b) or (d_a, c), condition by condition.
    small_sample
        Whether intervals and tests come from the likelihood, or are the classical ones from V.
    """

    curve_model: Model
    small_sample: bool

    if TYPE_CHECKING:  # each kind has these as fields or as properties

        @property
        def names(self) -> tuple[str, ...]: ...
        @property
        def curves(self) -> ModelCurve: ...
        @property
        def curve_covariance(self) -> Floats: ...
        @property
        def covariance_method(self) -> CovarianceMethod: ...
        @property
        def regions(self) -> tuple[Region, ...]: ...
        @property
        def identity(self) -> Identity | None: ...

    @abstractmethod
    def faults(self) -> list[Note]:
        """Why any of the curves does not exist."""

    @property
    def model(self) -> str:
        """ "binormal" or "proper"."""
        return self.curve_model.name

    @property
    def complete(self) -> bool:
        return not self.faults()

    @property
    def classical(self) -> Self:
        """The same curves, with the classical large-sample intervals and tests."""
        return replace(self, small_sample=False) if self.small_sample else self

    @property
    def df(self) -> float:
        """Of the t whose square the deviance is referred to; infinite for chi-square and z."""
        return min(region.df for region in self.regions) if self.small_sample else np.inf

    def thresholds(self, condition: int = 0) -> Thresholds | None:
        """None where there are no data behind the curve."""
        return self.regions[condition].thresholds

    def require_curves(self) -> None:
        if faults := self.faults():
            raise DataError(joined(faults))

    def _per_condition(self, values: Floats) -> Values:
        return float(values[0]) if len(self.names) == 1 else values

    @property
    def a(self) -> Values:
        """The intercept in normal deviates: a number for one curve, and otherwise an array."""
        return self._per_condition(self.curves.a)

    @property
    def b(self) -> Values:
        """The slope in normal deviates: the negatives' spread over the positives'."""
        return self._per_condition(self.curves.b)

    @property
    def d_a(self) -> Values:
        """The separation of the classes, a·√(2/(1 + b²))."""
        return self._per_condition(self.curves.d_a)

    @property
    def c(self) -> Values:
        """The proper model's asymmetry, (b − 1)/(b + 1)."""
        return self._per_condition(self.curves.c)

    @property
    def V(self) -> Floats:
        """The covariance of (a₁, b₁, a₂, b₂, …)."""
        return self.propagate_pairs(self.curves.jacobian("normals"))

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

    def estimate_of(self, index: Index) -> Estimate:
        """Unchecked, so that the index may be a column of them, such as the cost at many slopes."""
        classical = _Classical(self.curves)
        estimate = Estimate(
            index=index,
            names=self.names,
            values=index.value(self.curves),
            errors=_DeltaMethod(self, index),
            intervals=classical,
            method=f"{self.model} model",
            records=(
                Method(
                    f"ROC curves were fitted by maximum likelihood under {self.curve_model.phrase}."
                ),
            ),
            notes=tuple(self.faults()),
            identity=self.identity,
        )
        if not self.small_sample:
            return estimate
        tables = [region.thresholds for region in self.regions]
        cases = np.array([each.ratings.class_sizes.sum() if each else np.inf for each in tables])
        return replace(
            estimate,
            intervals=ProfileLikelihood(index, self.regions, self.curve_covariance, classical),
            least_variance=corrections.least_variance(index, cases),
        )

    def estimate(self, index: Index | None = None) -> Estimate:
        """An index, by default the AUC. Its covariance follows from V by the delta method."""
        return self.estimate_of(indices.checked(index))

    def band(
        self, fpf: Values = LISTED_FPFS, confidence_level: float = 0.95
    ) -> tuple[Floats, Floats, Floats]:
        """The TPF at each FPF, with its pointwise low and high limits.

        For several conditions, each array has a column a condition.
        """
        points = np.atleast_1d(checks.numbers(fpf, "fpf"))[:, np.newaxis]
        for end in (points.min(initial=0.5), points.max(initial=0.5)):
            checks.fraction(float(end), "fpf")
        deviate = critical_value(confidence_level)
        if self.small_sample:
            heights = self.estimate_of(_Heights(points))
            band = (heights.values, *heights.limits(confidence_level))
        else:
            band = self._classical_band(points, deviate)
        tpf, low, high = (part[:, 0] if len(self.names) == 1 else part for part in band)
        return tpf, low, high

    def _classical_band(self, fpf: Floats, deviate: float) -> tuple[Floats, Floats, Floats]:
        """ROCFIT's, which is symmetric in normal deviates."""
        curves = self.curves
        if isinstance(curves, BinormalCurve):
            x = np.broadcast_to(ndtri(fpf), (len(fpf), len(self.names)))
            z, gradient = curves.a + curves.b * x, np.stack([np.ones_like(x), x], axis=-1)
        else:
            z = ndtri(np.minimum(curves.tpf_at(fpf), 1 - 1e-10))
            gradient = _Heights(fpf).gradient(curves) / density(z)[..., np.newaxis]
        reach = deviate * errors_of(self.propagate(gradient))
        return ndtr(z), ndtr(z - reach), ndtr(z + reach)

    def band_columns(self) -> Columns:
        band = np.reshape(self.band(), (3, len(LISTED_FPFS), -1))
        return stacked(
            {"condition": name, "fpf": LISTED_FPFS, "tpf": tpf, "low": low, "high": high}
            for name, (tpf, low, high) in zip(self.names, np.moveaxis(band, -1, 0), strict=True)
        )

    def hook_notes(self) -> list[Note]:
        return [
            Note(
                NoteKind.HOOK,
                f"The curve of {self.names[i]!r} has a noticeable hook: it crosses the chance line "
                f"at FPF {BinormalCurve(*self.curves[i].parameters).hook()[1]:.3f}. The proper "
                'model (model="proper", --model proper) has none.',
            )
            for i in np.flatnonzero(self.curves.hooks())
        ]

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self.faults(), *self.hook_notes())

    def columns(self) -> Columns:
        """A row for each condition's two parameters and its area."""
        parts = []
        for name in self.curves.parameter_names:
            parameter = self.estimate(Parameter(name))
            low, high = np.where(np.isnan(parameter.values), np.nan, parameter.limits())
            parts.append(parameter.columns() | {"low": low, "high": high})
        return stacked([*parts, self.estimate().columns()])

    def facts(self) -> dict[str, Any]:
        band = zip(("fpf", "tpf", "low", "high"), (LISTED_FPFS, *self.band()), strict=True)
        facts = {
            **self.columns(),
            "model": self.model,
            "names": self.names,
            "a": self.a,
            "b": self.b,
            "d_a": self.d_a,
            "c": self.c,
            "V": self.V,
            "curve_parameters": np.stack(self.curves.parameters, axis=-1),
            "curve_covariance": self.curve_covariance,
            "covariance_method": self.covariance_method,
            "small_sample": self.small_sample,
            "df": self.df,
            "area": self.estimate(),
            "band": dict(band),
        }
        if isinstance(self.curves, BinormalCurve):
            ratio, crossing = self.curves.hook()
            noticeable = self.curves.hooks()
            facts["hook"] = {
                "mean_to_sigma": ratio,
                "crossing_fpf": crossing,
                "noticeable": noticeable,
            }
        return facts
