"""The models. Each knows its curve, and how to fit, differentiate and profile its likelihood.

This is the only module that tells models apart by name.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from types import ModuleType
from typing import ClassVar

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.geometry import Curve, ModelCurve
from binormal_ml.curves.indices import Index
from binormal_ml.curves.polyline import Polyline
from binormal_ml.curves.proper import ProperCurve
from binormal_ml.data import checks
from binormal_ml.data.scale import Scale
from binormal_ml.fitting import degeneracy
from binormal_ml.fitting.categories import kernel_input
from binormal_ml.fitting.contours import CONTOUR_SLICES, TRACED_SLICES, filled_in
from binormal_ml.kernels.rows import Status, TableFits

INFORMATIONS = ("expected", "observed")
# Past this, several tables at once no longer fit the processor's cache, and one vectorises well.
_MAX_PACKED_CATEGORIES = 1000
# From b = 0.001 to 1,000, which for any index is as good as 0 to ∞.
_SCANNED_ANGLES = np.linspace(1e-3, np.pi / 2 - 1e-3, 13)


class Source(IntEnum):
    """What a table's value of an index was taken from."""

    OWN_CURVE, LIMITING_CURVE, EMPIRICAL_CURVE, NO_CURVE = range(4)


def index_values(indices: Sequence[Index], curves: Curve) -> Floats:
    """A row a curve. An index that is a column of them, as over slopes, gives a column each."""
    return np.column_stack([np.transpose(index.value(curves)) for index in indices])


@dataclass(frozen=True)
class CurveModel(ABC):
    """A way of getting a curve from counts."""

    name: ClassVar[str]
    #: As a methods paragraph has it.
    phrase: ClassVar[str]
    #: Cells of counts that make a few milliseconds of work.
    chunk_cells: ClassVar[int]

    @abstractmethod
    def evaluate(
        self, indices: Sequence[Index], counts: Floats, scale: Scale
    ) -> tuple[Floats, Integers]:
        """For (2, n, K) counts: the (n, indices) values, and each table's `Source`."""


class EmpiricalModel(CurveModel):
    name = "empirical"
    phrase = "empirical curves"
    chunk_cells = 80_000

    def evaluate(
        self, indices: Sequence[Index], counts: Floats, scale: Scale
    ) -> tuple[Floats, Integers]:
        values = index_values(indices, Polyline.from_counts(counts, scale))
        return values, np.full(len(values), Source.OWN_CURVE)


@dataclass(frozen=True)
class Linearisation:
    """Derivatives of the likelihood of n tables, for the first m parameters."""

    inverse: Floats  # (n, m, parameters): rows of the inverse information
    influence: Floats  # (n, m, 2, K): the effect of one case in each cell
    #: The rest are of the last table, and only where no influence was asked for.
    log_likelihood: float
    gradient: Floats
    #: The information in the cutoffs, which is tridiagonal.
    diagonal: Floats
    beside_diagonal: Floats


class Model(CurveModel):
    """A family of curves with two parameters, fitted by maximum likelihood."""

    curve: ClassVar[type[ModelCurve]]
    #: Whether two conditions have a joint likelihood.
    pairs_jointly: ClassVar[bool] = False
    #: Whether its curves can lie under the chance line.
    passes_under_chance: ClassVar[bool] = False
    #: Whether a fitted curve's contours are as a rule smooth, so that few points need tracing.
    smooth_contours: ClassVar[bool] = False
    #: Whether its information is of full rank at every curve, so that V tells a region's shape.
    regular: ClassVar[bool] = False
    #: Ends the advice for a degenerate table.
    other_remedy: ClassVar[str] = ""
    boundary_message: ClassVar[str] = ""

    @staticmethod
    @abstractmethod
    def kernels() -> ModuleType:
        """Imported at first use, because Numba takes half a second."""

    @abstractmethod
    def limiting_curves(self, counts: Floats, fits: TableFits) -> Polyline:
        """For degenerate (2, n, K) counts, the one curve that fits each; NaN where several do."""

    def curves_of(self, params: Floats) -> ModelCurve:
        return self.curve(params[..., 0], params[..., 1])

    def _workspace(self, categories: int, packed: bool = False) -> tuple[Floats, ...]:
        kernels = self.kernels()
        return kernels.stack.workspace(categories, kernels.WORK_ROWS, packed)

    def fit_tables(
        self,
        counts: Floats,
        information: str = "expected",
        *,
        merge_runs: bool = False,
        cutoffs: bool = True,
        batch: bool = False,
    ) -> TableFits:
        """Fit (2, n, K) counts."""
        _, tables, size = counts.shape
        fits = TableFits.empty(tables, max(size + 1, 2) if cutoffs else 2)
        options = (information == "observed", merge_runs, batch and size <= _MAX_PACKED_CATEGORIES)
        if self._fit_into(fits, counts, *options):
            self._retry_failures(fits, counts, *options)
        return fits

    def _fit_into(
        self, fits: TableFits, counts: Floats, observed: bool, merge_runs: bool, packed: bool
    ) -> int:
        """Returns how many fits failed."""
        space = self._workspace(counts.shape[2], packed)
        return self.kernels().fit(kernel_input(counts), merge_runs, observed, fits.rows, space)

    def _retry_failures(self, fits: TableFits, counts: Floats, *options: bool) -> None:
        """Fit the tables that failed in some other way, if the model has one."""
        return

    def evaluate(
        self, indices: Sequence[Index], counts: Floats, scale: Scale
    ) -> tuple[Floats, Integers]:
        fits = self.fit_tables(counts, merge_runs=scale.continuous, cutoffs=False, batch=True)
        return self.evaluate_fits(indices, counts, fits, self.curves_of(fits.params))

    def evaluate_fits(
        self, indices: Sequence[Index], counts: Floats, fits: TableFits, curves: ModelCurve
    ) -> tuple[Floats, Integers]:
        """A degenerate table takes its limiting curve or, where several fit, its empirical one."""
        values, sources = index_values(indices, curves), np.full(len(fits), Source.OWN_CURVE)
        lacking = ~fits.has_curve
        if lacking.any():
            limits = self.limiting_curves(counts[:, lacking], fits[lacking])
            determined = ~np.isnan(limits.area())
            values[lacking] = np.where(
                determined[:, np.newaxis],
                index_values(indices, limits),
                index_values(indices, Polyline.from_counts(counts[:, lacking])),
            )
            sources[lacking] = np.where(determined, Source.LIMITING_CURVE, Source.EMPIRICAL_CURVE)
        return values, sources

    def regular_params(self, fits: TableFits) -> Floats:
        """Fits' parameters, at the points where their covariances are taken."""
        return fits.params[:, : fits.categories.max() + 1].copy()

    def free_params(self, params: Floats) -> Floats:
        """The nearest point at which the kernel gives every parameter a gradient."""
        return params

    def influence_information(self, information: str) -> str:
        return information

    def linearise(
        self,
        counts: Floats,
        params: Floats,
        information: str,
        *,
        merge_runs: bool = False,
        leading: int = 2,
        influence: bool = False,
        definite: bool = True,
    ) -> Linearisation:
        """Influences come from an information that is sure to be positive, if `definite`."""
        kernels, (_, tables, size) = self.kernels(), counts.shape
        if influence and definite:
            information = self.influence_information(information)
        inverse = np.zeros((tables, leading, params.shape[1]))
        effects = np.empty((tables, leading, 2 if influence else 0, size))
        space = self._workspace(size)
        value = kernels.linearise(
            kernel_input(counts), merge_runs, information == "observed", kernel_input(params),
            inverse, effects, np.empty(size, dtype=np.intp), space,
        )  # fmt: skip
        system, columns = space[2][: params.shape[1]], kernels.stack.bordered
        return Linearisation(
            inverse,
            effects,
            value,
            gradient=system[:, columns.GRADIENT],
            diagonal=system[2:, columns.DIAGONAL],
            beside_diagonal=system[3:, columns.WITH_PREVIOUS],
        )

    def contours(self, counts: Floats, fitted: ModelCurve, radii: Floats) -> ModelCurve:
        """For (2, K) counts, a row of curves around the contour of each column of `radii`.

        A column has the root deviance across the likelihood's ridge, and that along it, where b
        changes. `fitted` is NaN for a degenerate table.
        """
        angles, deviate = _SCANNED_ANGLES, 0.0
        if np.isfinite(fitted.a):
            angle, deviate = np.arctan(float(fitted.b)), float(fitted.d_a) / np.sqrt(2)
            angles = np.sort(np.r_[angles, angle])
            angles[0], angles[-1] = (
                min(angles[0], angle / 10),
                max(angles[-1], (angle + 4.5 * np.pi) / 10),
            )
        table, space = kernel_input(counts), self._workspace(counts.shape[1])

        def trace(radii: Floats, slices: int) -> Floats:
            scan = np.array([angles, np.full_like(angles, deviate), angles])
            traced = np.full((3, radii.shape[1], slices), np.nan)
            self.kernels().trace(table, scan, kernel_input(radii), traced, space)
            return traced

        if self.smooth_contours and np.isfinite(fitted.a):
            traced, rough = filled_in(trace(radii, TRACED_SLICES), radii[0])
            if rough.any():
                traced[:, rough] = trace(radii[:, rough], CONTOUR_SLICES)
        else:
            traced = trace(radii, CONTOUR_SLICES)
        slices, low, high = traced
        return self.curve.from_polar(np.hstack([slices, slices]), np.hstack([low, high]))


class BinormalModel(Model):
    name = "binormal"
    phrase = "the binormal model [@dorfman]"
    chunk_cells = 40_000
    curve = BinormalCurve
    pairs_jointly = True
    passes_under_chance = True
    smooth_contours = True
    regular = True
    other_remedy = ', or try the proper model (model="proper", --model proper)'

    @staticmethod
    @cache
    def kernels() -> ModuleType:
        from binormal_ml.kernels.likelihoods import binormal

        return binormal

    def limiting_curves(self, counts: Floats, fits: TableFits) -> Polyline:
        return degeneracy.binormal_limits(counts, fits.limit)

    def _retry_failures(self, fits: TableFits, counts: Floats, *options: bool) -> None:
        # A positive class millions of times larger or narrower makes the information singular in
        # double precision. It is not when the classes change places.
        failed = fits.ended(Status.FAILED)
        again = fits[failed]
        self._fit_into(again, counts[::-1, failed], *options)
        _swap_classes(again)
        fits.rows[failed] = again.rows


def _swap_classes(fits: TableFits) -> None:
    a, b = fits.params[:, :2].T.copy()
    jacobian = np.array([[-1 / b, a / b**2], [0 * b, -1 / b**2]]).transpose(2, 0, 1)
    fits.covariance[:] = jacobian @ fits.covariance @ jacobian.swapaxes(1, 2)
    fits.params[:, 2:] = b[:, np.newaxis] * fits.params[:, 2:] - a[:, np.newaxis]
    fits.params[:, 0], fits.params[:, 1] = -a / b, 1 / b


class ProperModel(Model):
    name = "proper"
    phrase = "the proper binormal model [@metz_proper]"
    chunk_cells = 4_000
    curve = ProperCurve
    boundary_message = (
        "The maximum is on the edge d_a = 0, where d_a and c trade off and their own standard "
        "errors mean little. Intervals and tests hold."
    )

    @staticmethod
    @cache
    def kernels() -> ModuleType:
        from binormal_ml.kernels.likelihoods import proper_search

        return proper_search

    def limiting_curves(self, counts: Floats, fits: TableFits) -> Polyline:
        return degeneracy.proper_limits(counts, fits.limit)

    def regular_params(self, fits: TableFits) -> Floats:
        params = super().regular_params(fits)
        for point in params:
            self.kernels().move_to_regular_point(point, len(point) - 1)
        return params

    def free_params(self, params: Floats) -> Floats:
        return np.r_[params[0] or 1e-200, params[1:]]  # at 0 itself the kernel holds d_a

    def influence_information(self, information: str) -> str:
        return "expected"  # on the edge, the observed need not be positive definite


EMPIRICAL, BINORMAL, PROPER = EmpiricalModel(), BinormalModel(), ProperModel()
FITTED_MODELS = {model.name: model for model in (BINORMAL, PROPER)}
CURVE_MODELS: dict[str, CurveModel] = {EMPIRICAL.name: EMPIRICAL, **FITTED_MODELS}


def fitted_model(name: str) -> Model:
    checks.one_of(name, list(FITTED_MODELS), "model")
    return FITTED_MODELS[name]


def curve_model(name: str) -> CurveModel:
    checks.one_of(name, list(CURVE_MODELS), "model")
    return CURVE_MODELS[name]
