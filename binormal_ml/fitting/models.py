"""The models. Each knows its curve, and how to fit, differentiate and profile its likelihood."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from types import ModuleType

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers, frozen
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.geometry import Curve, ModelCurve
from binormal_ml.curves.indices import Index
from binormal_ml.curves.polyline import Polyline
from binormal_ml.curves.proper import ProperCurve
from binormal_ml.data import checks
from binormal_ml.data.scale import Scale
from binormal_ml.kernels.rows import Linearisation, Status, Survey, TableFits
from binormal_ml.results import Method

INFORMATIONS = ("expected", "observed")
# Past this, several tables at once no longer fit the processor's cache, and one vectorises well.
_MAX_PACKED_CATEGORIES = 1000


@cache
def kernel(name: str) -> ModuleType:
    """Imported at first use, because Numba takes half a second."""
    return import_module(f"binormal_ml.kernels.{name}")


def kernel_input(values: Floats) -> Floats:
    """Always contiguous and read-only, since each other layout would be compiled anew."""
    return frozen(np.ascontiguousarray(values).view())


def merged_categories(counts: Floats, merge_runs: bool) -> Integers:
    """For each category of (2, K) counts, its place among those that are fitted."""
    merged = np.empty(counts.shape[1], dtype=np.intp)
    kernel("tables").merged_categories(*kernel_input(counts), merge_runs, merged)
    return merged


def truth_runs(counts: Floats) -> Floats:
    """(2, K) counts with neighbouring categories merged where they hold one class, the same."""
    table = np.empty(counts.shape)
    return table[:, : kernel("tables").truth_runs(kernel_input(counts), table)].copy()


def regroup(counts: Floats, groups: Integers) -> Floats:
    return np.array([np.bincount(groups, row) for row in counts])


def index_values(indices: Sequence[Index], curves: Curve) -> Floats:
    """A row a curve. An index that is a column of them, as over slopes, gives a column each."""
    return np.column_stack([np.transpose(index.value(curves)) for index in indices])


@dataclass(frozen=True)
class CurveModel:
    """A way of getting a curve from counts. This class itself joins the observed points."""

    name: str
    #: As a methods paragraph has it.
    phrase: str
    #: Cells of counts that make a few milliseconds of work.
    chunk_cells: int

    def evaluate(
        self, indices: Sequence[Index], counts: Floats, scale: Scale
    ) -> tuple[Floats, Booleans]:
        """For (2, n, K) counts: the (n, indices) values, and which tables are degenerate."""
        values = index_values(indices, Polyline.from_counts(counts, scale))
        return values, np.zeros(len(values), dtype=bool)


@dataclass(frozen=True)
class Model(CurveModel):
    """A family of curves with two parameters, fitted by maximum likelihood."""

    curve: type[ModelCurve]
    likelihood: str
    #: For degenerate (2, n, K) counts and their limits: the curve that fits; NaN where several do.
    limiting_curves: Callable[[Floats, np.ndarray], Polyline]
    #: Whether it has no edge. Its information is then of full rank at every curve, its curves can
    #: lie under the chance line, and two conditions have a joint likelihood.
    regular: bool

    @property
    def method(self) -> Method:
        return Method(f"ROC curves were fitted by maximum likelihood under {self.phrase}.")

    def curves_of(self, params: Floats) -> ModelCurve:
        return self.curve(params[..., 0], params[..., 1])

    def _workspace(self, categories: int, packed: bool = False) -> tuple[Floats, ...]:
        return kernel("stack").workspace(categories, kernel(self.likelihood).WORK_ROWS, packed)

    def fit_tables(
        self,
        counts: Floats,
        information: str = "expected",
        *,
        merge_runs: bool = False,
        cutoffs: bool = True,
        batch: bool = False,
        into: Floats | None = None,
    ) -> TableFits:
        """Fit (2, n, K) counts, `into` given rows of results or new ones."""
        _, tables, size = counts.shape
        width = max(size + 1, 2) if cutoffs else 2
        fits = TableFits.empty(tables, width) if into is None else TableFits(into)
        fit, options = kernel(self.likelihood).fit, (merge_runs, information == "observed")
        space = self._workspace(size, batch and size <= _MAX_PACKED_CATEGORIES)
        if fit(kernel_input(counts), *options, fits.rows, space) and self.regular:
            # A positive class millions of times larger or narrower makes the information singular
            # in double precision. It is not when the classes change places.
            again = fits[failed := fits.ended(Status.FAILED)]
            fit(kernel_input(counts[::-1, failed]), *options, again.rows, space)
            _swap_classes(again)
            fits.rows[failed] = again.rows
        return fits

    def evaluate(
        self, indices: Sequence[Index], counts: Floats, scale: Scale
    ) -> tuple[Floats, Booleans]:
        fits = self.fit_tables(counts, merge_runs=scale.continuous, cutoffs=False, batch=True)
        return self.evaluate_fits(indices, counts, fits, self.curves_of(fits.params))

    def evaluate_fits(
        self, indices: Sequence[Index], counts: Floats, fits: TableFits, curves: ModelCurve
    ) -> tuple[Floats, Booleans]:
        """A degenerate table takes its limiting curve or, where several fit, its empirical one."""
        values, lacking = index_values(indices, curves), ~fits.has_curve
        if lacking.any():
            limits = self.limiting_curves(counts[:, lacking], fits[lacking].limit)
            values[lacking] = np.where(
                np.isnan(limits.area())[:, np.newaxis],
                index_values(indices, Polyline.from_counts(counts[:, lacking])),
                index_values(indices, limits),
            )
        return values, lacking

    def regular_params(self, fits: TableFits) -> Floats:
        """Fits' parameters, at the points where their covariances are taken."""
        params = fits.params[:, : fits.categories.max() + 1].copy()
        for point in () if self.regular else params:
            kernel(self.likelihood).move_to_regular_point(point, len(point) - 1)
        return params

    def linearise(
        self,
        counts: Floats,
        params: Floats,
        information: str,
        *,
        leading: int = 2,
        influence: bool = False,
        definite: bool = True,
    ) -> Linearisation:
        """Influences come from an information that is sure to be positive, if `definite`."""
        _, tables, size = counts.shape
        if influence and definite and not self.regular:
            information = "expected"
        inverse = np.zeros((tables, leading, params.shape[1]))
        effects = np.empty((tables, leading, 2 if influence else 0, size))
        space = self._workspace(size)
        value = kernel(self.likelihood).linearise(
            kernel_input(counts), information == "observed", kernel_input(params),
            (inverse, effects, np.empty(size, dtype=np.intp)), space,
        )  # fmt: skip
        system, columns = space[2][: params.shape[1]], kernel("bordered")
        return Linearisation(
            inverse,
            effects,
            value,
            gradient=system[:, columns.GRADIENT],
            diagonal=system[2:, columns.DIAGONAL],
            beside_diagonal=system[3:, columns.WITH_PREVIOUS],
        )

    def survey(self, counts: Floats, starts: Floats) -> Survey:
        """The profile likelihood of (2, n, K) counts; see `kernels.profile`."""
        found, size = kernel("contours").empty_survey(len(starts)), counts.shape[2]
        kernel(self.likelihood).survey(
            kernel_input(counts), kernel_input(starts), found, np.zeros((2, 3, size + 3)),
            self._workspace(size + 1),
        )  # fmt: skip
        return found


def _swap_classes(fits: TableFits) -> None:
    a, b = fits.params[:, :2].T.copy()
    jacobian = np.array([[-1 / b, a / b**2], [0 * b, -1 / b**2]]).transpose(2, 0, 1)
    fits.covariance[:] = jacobian @ fits.covariance @ jacobian.swapaxes(1, 2)
    fits.params[:, 2:] = b[:, np.newaxis] * fits.params[:, 2:] - a[:, np.newaxis]
    fits.params[:, 0], fits.params[:, 1] = -a / b, 1 / b


def _ranges(counts: Floats) -> tuple[Integers, Integers]:
    """The first and the last category that each class uses, in (2, n, K) counts."""
    used = counts > 0
    return used.argmax(axis=2), used.shape[2] - 1 - used[..., ::-1].argmax(axis=2)


def _steps(height: Floats, position: Floats) -> Polyline:
    """Level at a height, or else upright at a position."""
    zero, one, flat = np.zeros_like(height), np.ones_like(height), ~np.isnan(height)
    fpf = np.where(flat, [zero, zero, one, one], [zero, position, position, one])
    tpf = np.where(flat, [zero, height, height, one], [zero, zero, one, one])
    return Polyline(fpf.T, tpf.T)


def _both_classes(counts: Floats) -> Booleans:
    return np.asarray(counts.any(axis=2).all(axis=0))


def _binormal_limits(counts: Floats, limits: np.ndarray) -> Polyline:
    """For (2, n, K) counts, the one curve that fits each exactly; NaN where several do."""
    first, last = _ranges(counts)
    observed, tables = Polyline.from_counts(counts), np.arange(counts.shape[1])
    # A flat or upright part needs an observed point on it, strictly between the axes.
    flat = (limits == "horizontal") & (first[0] < last[0])
    upright = (limits == "vertical") & (first[1] < last[1])
    height = np.where(flat, observed.tpf[tables, -2 - first[0]], np.nan)
    position = np.where(upright, observed.fpf[tables, -2 - first[1]], np.nan)
    for low, high, level in ((0, 1, 1.0), (1, 0, 0.0)):  # the perfect curve; the perverse one
        apart = (last[low] <= first[high]) & (first[low] < first[high]) & (last[low] < last[high])
        height[(limits == "both") & apart & _both_classes(counts)] = level
    return _steps(height, position)


def _proper_limits(counts: Floats, limits: np.ndarray) -> Polyline:
    """The same among proper curves: the perfect one, or for a point under chance, chance."""
    first, last = _ranges(counts)
    degenerate = (limits == "both") & _both_classes(counts)
    perfect = degenerate & (last[0] <= first[1]) & (first[0] < last[1])
    curves = _steps(np.where(perfect, 1.0, np.nan), np.full(len(perfect), np.nan))
    under_chance = degenerate & (Polyline.from_counts(counts).area() < 0.5)
    curves.fpf[under_chance] = curves.tpf[under_chance] = np.linspace(0, 1, 4)
    return curves


EMPIRICAL = CurveModel("empirical", "empirical curves", 80_000)
BINORMAL = Model(
    "binormal", "the binormal model [@dorfman]", 40_000,
    BinormalCurve, "likelihoods.binormal", _binormal_limits, regular=True,
)  # fmt: skip
PROPER = Model(
    "proper", "the proper binormal model [@metz_proper]", 4_000,
    ProperCurve, "likelihoods.proper_search", _proper_limits, regular=False,
)  # fmt: skip
FITTED_MODELS = {model.name: model for model in (BINORMAL, PROPER)}
CURVE_MODELS: dict[str, CurveModel] = {EMPIRICAL.name: EMPIRICAL, **FITTED_MODELS}


def fitted_model(name: str) -> Model:
    checks.one_of(name, list(FITTED_MODELS), "model")
    return FITTED_MODELS[name]


def curve_model(name: str) -> CurveModel:
    checks.one_of(name, list(CURVE_MODELS), "model")
    return CURVE_MODELS[name]
