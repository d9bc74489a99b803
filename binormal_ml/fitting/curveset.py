"""Model curves with a covariance, however they were obtained."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats, Values, frozen
from binormal_ml.curves import indices
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.curves.indices import TPF, Index, Parameter
from binormal_ml.data import checks
from binormal_ml.data.paired import Identity, condition_names
from binormal_ml.errors import DataError
from binormal_ml.fitting.intervals import estimate_from, propagated
from binormal_ml.fitting.models import BINORMAL, Model
from binormal_ml.fitting.regions import Region, Regions, Thresholds, block_of
from binormal_ml.inference.distributions import block_diagonal, errors_of
from binormal_ml.inference.estimate import Estimate, plainly
from binormal_ml.results import (
    Columns,
    Method,
    Note,
    NoteKind,
    Plot,
    Result,
    joined,
    matrix,
    stacked,
)

#: The FPFs at which ROCFIT and CORROC2 list a curve.
LISTED_FPFS = np.r_[0.005, np.arange(1, 16) / 100, 0.2, 0.25, np.arange(3, 10) / 10, 0.95]
# As a share of the two standard errors' product: what rounding to a few digits can do.
_ROUNDING = 1e-3
_AS_GIVEN = Method(
    "The parameters of the binormal curves, and their covariance, were taken as given."
)


class CovarianceMethod(StrEnum):
    EXPECTED = "expected information"
    OBSERVED = "observed information"
    SANDWICH = "sandwich"
    CLUSTERED = "clustered sandwich"
    GIVEN = "as given"

    @classmethod
    def inverse_of(cls, information: str) -> "CovarianceMethod":
        return cls.OBSERVED if information == "observed" else cls.EXPECTED


class _Heights(TPF):
    """The TPF at each of a column of FPFs."""

    def __post_init__(self) -> None:
        for end in (np.min(self.at_fpf, initial=0.5), np.max(self.at_fpf, initial=0.5)):
            checks.fraction(float(end), "fpf")


@dataclass(frozen=True, eq=False, repr=False)
class ModelCurves(Result):
    """What one fit and a batch have in common. A batch has a first axis of tables."""

    curve_model: Model

    if TYPE_CHECKING:  # each kind has these as fields or as properties

        @property
        def names(self) -> tuple[str, ...]: ...
        @property
        def curves(self) -> ModelCurve: ...
        @property
        def curve_covariance(self) -> Floats: ...

    @property
    def model(self) -> str:
        """ "binormal" or "proper"."""
        return self.curve_model.name

    def _per_condition(self, values: Floats) -> float | Floats:
        return plainly(values[..., 0]) if len(self.names) == 1 else values

    @property
    def auc(self) -> float | Floats:
        """The area under each curve. `estimate()` gives it with its CI."""
        return self._per_condition(self.curves.area())

    @property
    def a(self) -> float | Floats:
        """The intercept in normal deviates: a number for one curve, and otherwise an array."""
        return self._per_condition(self.curves.a)

    @property
    def b(self) -> float | Floats:
        """The slope in normal deviates: the negatives' spread over the positives'."""
        return self._per_condition(self.curves.b)

    @property
    def d_a(self) -> float | Floats:
        """The separation of the classes, a·√(2/(1 + b²))."""
        return self._per_condition(self.curves.d_a)

    @property
    def c(self) -> float | Floats:
        """The proper model's asymmetry, (b − 1)/(b + 1)."""
        return self._per_condition(self.curves.c)

    @property
    def V(self) -> Floats:
        """The covariance of (a₁, b₁, a₂, b₂, …)."""
        if self.curve_model.regular:
            return self.curve_covariance
        return self.propagate_pairs(self.curves.jacobian("normals"))

    def propagate(self, gradient: Floats) -> Floats:
        """The covariance of one function of each curve, from its (…, conditions, 2) gradient."""
        return self.propagate_pairs(gradient[..., np.newaxis, :])

    def propagate_pairs(self, jacobian: Floats) -> Floats:
        """The same for two functions of each curve, from their (conditions, 2, 2) Jacobian."""
        return propagated(jacobian, self.curve_covariance)


@dataclass(frozen=True, eq=False, repr=False)
class CurveSet(ModelCurves):
    """One or more named curves of one model, with the covariance of their parameters.

    Attributes
    ----------
    names
        The conditions.
    curves
        An array of curves, one per condition.
    curve_covariance
        Of the model's own two parameters, (a, b) or (d_a, c), condition by condition.
    small_sample
        Whether intervals and tests come from the likelihood, or are the classical ones from V.
    """

    small_sample: bool

    if TYPE_CHECKING:

        @property
        def covariance_method(self) -> CovarianceMethod: ...
        @property
        def regions(self) -> tuple[Region, ...]: ...
        @property
        def identity(self) -> Identity | None: ...
        @property
        def records(self) -> tuple[Method, ...]: ...
        @property
        def misfits(self) -> tuple[Note, ...]: ...

    @abstractmethod
    def faults(self) -> list[Note]:
        """Why any of the curves does not exist."""

    @property
    def complete(self) -> bool:
        return not self.faults()

    @property
    def classical(self) -> Self:
        """The same curves, with the classical large-sample intervals and tests."""
        return replace(self, small_sample=False) if self.small_sample else self

    @property
    def df(self) -> float:
        """With clusters, of the t whose square the deviance is referred to; otherwise infinite."""
        return min(region.df for region in self.regions) if self.small_sample else np.inf

    def thresholds(self, condition: int = 0) -> Thresholds | None:
        """None where there are no data behind the curve."""
        return self.regions[condition].thresholds

    def require_curves(self) -> None:
        if faults := self.faults():
            raise DataError(joined(faults))

    @cached_property
    def _stacked_regions(self) -> Regions:
        return Regions.of(self.regions, self.curves)

    def estimate_of(self, index: Index) -> Estimate:
        """Unchecked, so that the index may be a column of them, such as the cost at many slopes."""
        return estimate_from(
            index,
            self.curves,
            self.curve_covariance,
            self._stacked_regions if self.small_sample else None,
            names=self.names,
            method=f"{self.model} model",
            records=self.records,
            notes=(*self.faults(), *self.misfits),
            identity=self.identity,
            sources=(self,),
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
        heights = self.estimate_of(_Heights(checks.numbers(fpf, "fpf").reshape(-1, 1)))  # type: ignore[arg-type]
        return np.asarray(heights.value), *heights.confidence_interval(confidence_level)

    def band_columns(self) -> Columns:
        """The curve as ROCFIT lists it, with the classical limits beside any others."""
        names = ["tpf", "low", "high", "classical_low", "classical_high"]
        band = [*self.band(), *(self.classical.band()[1:] if self.small_sample else ())]
        return {
            "condition": np.repeat(self.names, len(LISTED_FPFS)),
            "fpf": np.tile(LISTED_FPFS, len(self.names)),
        } | {name: values.T.ravel() for name, values in zip(names, band, strict=False)}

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
        return (*self.faults(), *self.hook_notes(), *self.misfits)

    def columns(self) -> Columns:
        """One row for each condition's two parameters, and one for its AUC."""
        parts = []
        for name in self.curves.parameter_names:
            parameter = self.estimate(Parameter(name))
            low, high = np.where(np.isnan(parameter.values), np.nan, parameter.limits())
            parts.append(parameter.columns() | {"low": low, "high": high})
        return stacked([*parts, self._area.columns()])

    @cached_property
    def _area(self) -> Estimate:
        return self.estimate()

    @property
    def methods(self) -> tuple[Method, ...]:
        return self._area.methods

    def headline(self) -> list[str]:
        return self._area.headline()

    def manuscript_columns(self) -> dict[str, list[str]]:
        return self._area.manuscript_columns()

    def footnote(self) -> list[str]:
        return self._area.footnote()

    def plots(self) -> list[Plot]:
        return [Plot("roc", self)]

    def short_columns(self) -> dict[str, Columns]:
        curves, errors = self.curves, errors_of(self.curve_covariance)
        columns: Columns = {"condition": self.names}
        for i, name in enumerate(curves.parameter_names):
            columns |= {name: curves.parameters[i], f"{name}_standard_error": errors[i::2]}
        tables = {"curves": columns | {"d_a": curves.d_a}, "V": self._covariance_columns()}
        return tables if len(self.names) <= 4 else {"curves": tables["curves"]}

    def _covariance_columns(self) -> Columns:
        numbers = range(1, len(self.names) + 1) if len(self.names) > 1 else [""]
        order = [f"{name}{i}" for i in numbers for name in self.curves.parameter_names]
        return matrix(order, self.curve_covariance)

    def table_columns(self) -> dict[str, Columns]:
        area = self._area.columns()
        if self.small_sample:
            low, high = self._area.classical.confidence_interval()
            area |= {"classical_low": low, "classical_high": high}
        return self.short_columns() | {
            "V": self._covariance_columns(),
            "area": area,
            "band": self.band_columns(),
        }

    def titles(self) -> dict[str, str]:
        return self._area.titles() | {
            "curves": "Curve parameters",
            "V": f"Their covariance, V ({self.covariance_method})",
            "band": "Fitted curve, with pointwise limits",
        }

    def facts(self) -> dict[str, Any]:
        band = zip(("fpf", "tpf", "low", "high"), (LISTED_FPFS, *self.band()), strict=True)
        facts = self.columns() | self.attributes(
            "model", "names", "a", "b", "d_a", "c", "V", "curve_covariance", "covariance_method",
            "small_sample", "df",
        )  # fmt: skip
        if isinstance(self.curves, BinormalCurve):
            hook = (*self.curves.hook(), self.curves.hooks())
            names = "mean_to_sigma", "crossing_fpf", "noticeable"
            facts["hook"] = dict(zip(names, hook, strict=True))
        parameters = np.stack(self.curves.parameters, axis=-1)
        return facts | {"curve_parameters": parameters, "area": self._area, "band": dict(band)}


@dataclass(frozen=True, eq=False, repr=False)
class GivenCurves(CurveSet):
    """Curves with a covariance that were typed in, loaded, or gathered from several fits."""

    kind = "curves"
    names: tuple[str, ...]
    regions: tuple[Region, ...]
    curve_covariance: Floats
    covariance_method: CovarianceMethod = CovarianceMethod.GIVEN
    identity: Identity | None = None
    #: How the curves were obtained.
    records: tuple[Method, ...] = ()
    #: Where a test on grouped scores rejected the model.
    misfits: tuple[Note, ...] = ()

    @classmethod
    def gathered(
        cls, samples: Sequence[CurveSet], places: Sequence[int], names: tuple[str, ...]
    ) -> Self:
        """Some of the curves of one or more independent samples, all of one model."""
        regions = [region for sample in samples for region in sample.regions]
        rows = [2 * i + k for i in places for k in range(2)]
        covariance = block_diagonal([sample.curve_covariance for sample in samples])
        methods = {sample.covariance_method for sample in samples}
        return cls(
            samples[0].curve_model,
            any(sample.small_sample for sample in samples),
            names,
            tuple(regions[i] for i in places),
            covariance[np.ix_(rows, rows)],
            methods.pop() if len(methods) == 1 else CovarianceMethod.GIVEN,
            samples[0].identity if len(samples) == 1 else None,
            tuple(dict.fromkeys(record for sample in samples for record in sample.records)),
            tuple(note for sample in samples for note in sample.misfits),
        )

    @cached_property
    def curves(self) -> ModelCurve:
        return self.curve_model.curves_of(np.array([r.curve.parameters for r in self.regions]))

    def faults(self) -> list[Note]:
        return [
            Note(NoteKind.DEGENERATE, f"{name!r} has no fitted curve: its data are degenerate.")
            for name, region in zip(self.names, self.regions, strict=True)
            if np.isnan(region.curve.a)
        ]


def from_parameters(
    a: ArrayLike,
    b: ArrayLike,
    V: ArrayLike,
    *,
    names: Sequence[str] | None = None,
    small_sample: bool = True,
) -> GivenCurves:
    """Binormal curves from their parameters, and the covariance V of (a₁, b₁, a₂, b₂, …).

    With no data there is no likelihood, so an index's interval is its range over an ellipse in the
    AUC's deviate and ln b. `small_sample=False` gives the classical intervals and tests instead.

    >>> curve = from_parameters(a=1.3204, b=0.6075, V=[[0.0656, 0.0259], [0.0259, 0.0254]])
    >>> round(curve.auc, 4)
    0.8704
    """
    first = np.atleast_1d(checks.numbers(a, "a"))
    second = np.atleast_1d(checks.positive_numbers(b, "b"))
    if first.ndim != 1 or first.shape != second.shape or not first.size:
        raise DataError(
            f"a has shape {first.shape} and b {second.shape}; give one of each per curve."
        )
    if not np.isfinite(first).all():
        raise DataError(f"a is {checks.listed(first)}; it must be finite.")
    count = len(first)
    if names is None:
        names = ["first", "second"] if count == 2 else [f"curve {i + 1}" for i in range(count)]
    covariance = checked_covariance(V, count)
    curves = BINORMAL.curve(first, second)
    regions = tuple(Region(BINORMAL, curves[i], block_of(covariance, i)) for i in range(count))
    names = condition_names(names, count)
    return GivenCurves(BINORMAL, small_sample, names, regions, covariance, records=(_AS_GIVEN,))


def checked_covariance(V: ArrayLike, curves: int) -> Floats:
    matrix = checks.numbers(V, "V")
    order = [f"{name}{i + 1}" for i in range(curves) for name in "ab"]
    if matrix.shape != (2 * curves, 2 * curves):
        raise DataError(
            f"V has shape {matrix.shape}. Give the {2 * curves} × {2 * curves} covariance of "
            f"{', '.join(order)}."
        )
    if not np.isfinite(matrix).all() or (np.diag(matrix) <= 0).any():
        raise DataError(
            "V is not positive definite: it must be finite, with positive variances on its "
            f"diagonal, which is {checks.listed(np.diag(matrix))}."
        )
    errors = np.sqrt(np.diag(matrix))
    correlation = matrix / np.outer(errors, errors)
    i, j = np.unravel_index(np.argmax(correlation - correlation.T), matrix.shape)
    if correlation[i, j] - correlation[j, i] > _ROUNDING:
        raise DataError(
            f"V is not symmetric: the covariance of {order[i]} and {order[j]} is both "
            f"{matrix[i, j]:g} and {matrix[j, i]:g}. Give the whole matrix, and check the copy."
        )
    # Identical conditions have a singular V, so only a negative eigenvalue is a fault.
    if np.linalg.eigvalsh((correlation + correlation.T) / 2)[0] < -_ROUNDING / 10:
        raise DataError(
            "V is not positive definite, so some difference would have a negative variance. "
            f"Check its signs and digits, and that its order is {', '.join(order)}."
        )
    return frozen((matrix + matrix.T) / 2)
