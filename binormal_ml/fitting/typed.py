"""Curves whose parameters come from a paper, a legacy run or a saved fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats, frozen
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.data import checks
from binormal_ml.data.paired import condition_names
from binormal_ml.errors import DataError
from binormal_ml.fitting import listing
from binormal_ml.fitting.curveset import CurveSet, Thresholds
from binormal_ml.presentation import Block, plain

# As a share of the two standard errors' product: what rounding to a few digits can do.
_ROUNDING = 1e-3


@dataclass(frozen=True, eq=False, repr=False)
class GivenCurves(CurveSet):
    """Curves and a covariance that were not fitted here."""

    _names: tuple[str, ...]
    _curves: ModelCurve
    _covariance: Floats
    _method: str = "as given"
    _thresholds: tuple[Thresholds | None, ...] = ()
    _df: float = np.inf

    @property
    def names(self) -> tuple[str, ...]:
        return self._names

    @property
    def curves(self) -> ModelCurve:
        return self._curves

    @property
    def curve_covariance(self) -> Floats:
        return self._covariance

    @property
    def covariance_method(self) -> str:
        return self._method

    @property
    def df(self) -> float:
        return self._df

    def thresholds(self, condition: int) -> Thresholds | None:
        return self._thresholds[condition] if self._thresholds else None

    def blocks(self, full: bool = False) -> list[Block]:
        heading = f"{self.curves.model.capitalize()} curves; covariance {self._method}."
        return [heading, *listing.curve_blocks(self, full), *listing.hook_notes(self)]

    def to_dict(self) -> dict[str, Any]:
        return plain(listing.curve_facts(self))


def from_parameters(
    a: ArrayLike, b: ArrayLike, V: ArrayLike, *, names: Sequence[str] | None = None
) -> GivenCurves:
    """Binormal curves from their parameters, and the covariance V of (a₁, b₁, a₂, b₂, …).

    >>> curve = from_parameters(a=1.3204, b=0.6075, V=[[0.0656, 0.0259], [0.0259, 0.0254]])
    >>> round(curve.estimate().value, 4)
    0.8704
    """
    first = np.atleast_1d(checks.numbers(a, "a"))
    second = np.atleast_1d(checks.positive_numbers(b, "b"))
    if first.ndim != 1 or first.shape != second.shape or not first.size:
        raise DataError(f"a has shape {first.shape} and b {second.shape}; give one each a curve.")
    if not np.isfinite(first).all():
        raise DataError(f"a is {checks.listed(first)}; it must be finite.")
    count = len(first)
    if names is None:
        names = ["first", "second"] if count == 2 else [f"curve {i + 1}" for i in range(count)]
    covariance = checked_covariance(V, count)
    return GivenCurves(condition_names(names, count), BinormalCurve(first, second), covariance)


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
