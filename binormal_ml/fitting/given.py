"""Curves whose parameters come from a paper, a legacy run or a saved fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats, frozen
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.data import checks
from binormal_ml.data.identity import Identity
from binormal_ml.data.paired import condition_names
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CovarianceMethod, CurveSet
from binormal_ml.fitting.models import BINORMAL
from binormal_ml.fitting.regions import Region, block_of
from binormal_ml.inference.distributions import block_diagonal
from binormal_ml.results import Note, NoteKind

# As a share of the two standard errors' product: what rounding to a few digits can do.
_ROUNDING = 1e-3


@dataclass(frozen=True, eq=False, repr=False)
class GivenCurves(CurveSet):
    """Curves with a covariance that were typed in, loaded, or gathered from several fits."""

    kind = "curves"
    names: tuple[str, ...]
    regions: tuple[Region, ...]
    curve_covariance: Floats
    covariance_method: CovarianceMethod = CovarianceMethod.GIVEN
    identity: Identity | None = None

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
        )

    @cached_property
    def curves(self) -> ModelCurve:
        return self.curve_model.curves_of(np.array([r.curve.parameters for r in self.regions]))

    def faults(self) -> list[Note]:
        return [
            Note(NoteKind.DEGENERATE, f"{name!r} has no fitted curve: its data are degenerate.")
            for name, region in zip(self.names, self.regions, strict=True)
            if not region.has_curve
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
    area's deviate and ln b. `small_sample=False` gives the classical intervals and tests instead.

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
    curves = BINORMAL.curve(first, second)
    regions = tuple(Region(BINORMAL, curves[i], block_of(covariance, i)) for i in range(count))
    return GivenCurves(BINORMAL, small_sample, condition_names(names, count), regions, covariance)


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
