"""The boundary to the one-curve kernels: arrays of one layout in, rows of results out."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats, Integers, frozen
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.curves.proper import ProperCurve
from binormal_ml.data import checks
from binormal_ml.kernels.codes import COVARIANCE, FAILED, PARAMS, SIZE, STATUS

CURVES: dict[str, type[ModelCurve]] = {"binormal": BinormalCurve, "proper": ProperCurve}
_KERNELS = {"binormal": "likelihoods.binormal", "proper": "likelihoods.proper_search"}
# Past this, eight tables at once no longer fit the processor's cache, and one vectorises well.
_MAX_PACKED_CATEGORIES = 1000


@cache
def kernels(name: str) -> Any:
    """A module of kernels, imported at first use because Numba takes half a second."""
    return import_module(f"binormal_ml.kernels.{name}")


def kernel_input(counts: Floats) -> Floats:
    """Always contiguous and read-only, since each other layout would be compiled anew."""
    return frozen(np.ascontiguousarray(counts).view())


def check_options(model: str, information: str) -> None:
    checks.one_of(model, ("binormal", "proper"), "model")
    checks.one_of(information, ("expected", "observed"), "information")


def fit_tables(
    counts: Floats,
    model: str = "binormal",
    information: str = "expected",
    *,
    merge_runs: bool = False,
    cutoffs: bool = True,
    batch: bool = False,
) -> Floats:
    """Fit (2, n, K) counts. The rows' columns are in `kernels.codes`."""
    options = (model, information == "observed", merge_runs, cutoffs, batch)
    rows = _run(counts, *options)
    if model == "binormal" and np.count_nonzero(rows[:, STATUS] == FAILED):
        # A positive class millions of times larger or narrower makes the information singular
        # in double precision. It is not when the classes change places.
        failed = rows[:, STATUS] == FAILED
        rows[failed] = _swap_classes(_run(counts[::-1, failed], *options))
    return rows


def _run(
    counts: Floats, model: str, observed: bool, merge_runs: bool, cutoffs: bool, batch: bool
) -> Floats:
    module, (_, n, size) = kernels(_KERNELS[model]), counts.shape
    rows = np.empty((n, PARAMS + (max(size + 1, 2) if cutoffs else 2)))
    packed = batch and size <= _MAX_PACKED_CATEGORIES
    space = module.stack.workspace(size, module.WORK_ROWS, packed)
    module.fit(kernel_input(counts), merge_runs, observed, rows, space)
    return rows


def _swap_classes(rows: Floats) -> Floats:
    a, b = rows[:, PARAMS].copy(), rows[:, PARAMS + 1].copy()
    jacobian = np.array([[-1 / b, a / b**2], [0 * b, -1 / b**2]]).transpose(2, 0, 1)
    rows[:, COVARIANCE:PARAMS] = transform(jacobian, covariances(rows)).reshape(-1, 4)
    rows[:, PARAMS + 2 :] = b[:, None] * rows[:, PARAMS + 2 :] - a[:, None]
    rows[:, PARAMS], rows[:, PARAMS + 1] = -a / b, 1 / b
    return rows


def covariances(rows: Floats) -> Floats:
    return rows[..., COVARIANCE:PARAMS].reshape(*rows.shape[:-1], 2, 2)


def curves(rows: Floats, model: str) -> ModelCurve:
    return CURVES[model](rows[..., PARAMS], rows[..., PARAMS + 1])


def transform(jacobian: Floats, covariance: Floats) -> Floats:
    return jacobian @ covariance @ np.swapaxes(jacobian, -1, -2)


def merged_categories(counts: Floats, merge_runs: bool) -> Integers:
    """For each category of (2, K) counts, its place among those that are fitted."""
    merged = np.empty(counts.shape[1], dtype=np.intp)
    kernels("tables").merged_categories(*kernel_input(counts), merge_runs, merged)
    return merged


def truth_runs(counts: Floats) -> Floats:
    """(2, K) counts with neighbouring categories merged where they hold one class, the same."""
    table = np.empty(counts.shape)
    return table[:, : kernels("tables").truth_runs(kernel_input(counts), table)].copy()


def regroup(counts: Floats, groups: Integers) -> Floats:
    return np.array([np.bincount(groups, row) for row in counts])


@dataclass(frozen=True)
class Linearisation:
    """Derivatives of the likelihood of n tables, for the first m parameters."""

    inverse: Floats  # (n, m, parameters): rows of the inverse information
    influence: Floats  # (n, m, 2, K): the effect of one case in each cell
    log_likelihood: float  # of the last table, as is the system
    system: Floats


def linearise(
    counts: Floats,
    params: Floats,
    model: str,
    information: str,
    *,
    merge_runs: bool = False,
    leading: int = 2,
    influence: bool = False,
) -> Linearisation:
    module, (_, n, size) = kernels(_KERNELS[model]), counts.shape
    # On the proper model's edge, the observed information need not be positive definite.
    observed = information == "observed" and not (influence and model == "proper")
    inverse = np.zeros((n, leading, params.shape[1]))
    effects = np.empty((n, leading, 2 * influence, size))
    space = module.stack.workspace(size, module.WORK_ROWS, False)
    value = module.linearise(
        kernel_input(counts), merge_runs, observed, kernel_input(params),
        inverse, effects, np.empty(size, dtype=np.intp), space,
    )  # fmt: skip
    return Linearisation(inverse, effects, value, space[2][: params.shape[1]])


def regular_params(rows: Floats, model: str) -> Floats:
    """Fits' parameters, at the points where their covariances are taken."""
    params = rows[:, PARAMS : PARAMS + int(rows[:, SIZE].max()) + 1].copy()
    for point in params if model == "proper" else ():
        kernels("likelihoods.proper_search").move_to_regular_point(point, len(point) - 1)
    return params
