"""`fit_many`: stacks of tables, for simulations and resampling."""

import warnings
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats, frozen
from binormal_ml.curves import indices
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.data import checks
from binormal_ml.errors import DataError, DegenerateWarning
from binormal_ml.fitting import joint, threads
from binormal_ml.fitting.models import INFORMATIONS, Model, fitted_model
from binormal_ml.inference.distributions import root
from binormal_ml.kernels.rows import PairFits, TableFits
from binormal_ml.results import Columns, Result

# Pairs come in more sizes, and each size needs enough of them to keep its packs full.
_PAIRED_CHUNKS = 3


@dataclass(frozen=True, eq=False, repr=False)
class ManyFits(Result):
    """Arrays with a row a table. For pairs, `a` and `b` have a column a condition."""

    kind = "many_fits"
    curve_model: Model
    _fits: TableFits | PairFits

    def __len__(self) -> int:
        return len(self._fits)

    @property
    def model(self) -> str:
        return self.curve_model.name

    @property
    def paired(self) -> bool:
        return isinstance(self._fits, PairFits)

    @cached_property
    def status(self) -> np.ndarray:
        """Strings equal to the members of `Status`."""
        return self._fits.statuses

    @cached_property
    def curves(self) -> ModelCurve:
        params = self._fits.params
        return self.curve_model.curves_of(
            params[:, :4].reshape(-1, 2, 2) if self.paired else params
        )

    @property
    def a(self) -> Floats:
        """The intercepts; NaN for degenerate tables."""
        return self.curves.a

    @property
    def b(self) -> Floats:
        """The slopes."""
        return self.curves.b

    @property
    def d_a(self) -> Floats:
        return self.curves.d_a

    @property
    def c(self) -> Floats:
        return self.curves.c

    @property
    def correlations(self) -> Floats:
        """Among negatives and among positives, for joint fits."""
        if not self.paired:
            raise AttributeError("Only pairs have correlations.")
        return np.tanh(self._fits.params[:, joint.CORRELATIONS])

    @property
    def log_likelihood(self) -> Floats:
        """At each maximum."""
        return self._fits.log_likelihood

    @property
    def curve_covariance(self) -> Floats:
        """Of the model's own parameters, (a, b) or (d_a, c)."""
        return self._fits.covariance

    @property
    def V(self) -> Floats:
        """The covariance of (a, b), or of (a₁, b₁, a₂, b₂)."""
        if self.curves.parameter_names == ("a", "b"):
            return self.curve_covariance
        jacobian = self.curves.jacobian("normals")
        if self.paired:  # block by block, so that one condition's NaN does not reach the other
            blocks = self.curve_covariance.reshape(-1, 2, 2, 2, 2)
            return np.einsum("tipm,timjn,tjqn->tipjq", jacobian, blocks, jacobian).reshape(-1, 4, 4)
        return jacobian @ self.curve_covariance @ jacobian.swapaxes(1, 2)

    def estimate(self, index: indices.Index | None = None) -> tuple[Floats, Floats]:
        """An index's values and standard errors, shaped as `a`."""
        index, covariance = indices.checked(index), self.curve_covariance
        if self.paired:
            covariance = np.stack([covariance[:, :2, :2], covariance[:, 2:, 2:]], axis=1)
        gradient = index.gradient(self.curves)
        variance = np.einsum("...m,...mn,...n->...", gradient, covariance, gradient)
        return index.value(self.curves), root(variance)

    def columns(self) -> Columns:
        """A row for each curve, with its area."""
        each, (area, error) = 2 if self.paired else 1, self.estimate()
        return {
            "table": np.repeat(np.arange(len(self)), each),
            "condition": np.tile(np.arange(each), len(self)),
            "status": np.repeat(self.status, each),
            "a": self.a.ravel(),
            "b": self.b.ravel(),
            "log_likelihood": np.repeat(self.log_likelihood, each),
            "index": ["area"] * area.size,
            "estimate": area.ravel(),
            "standard_error": error.ravel(),
        }


def fit_many(
    negative: ArrayLike,
    positive: ArrayLike,
    *,
    model: str = "binormal",
    information: str = "expected",
    workers: int = 1,
) -> ManyFits:
    """Fit (n, K) tables of counts, or (n, K, L) pairs with the first condition in rows.

    `negative` and `positive` hold each class's counts. `model`, `information` and the rule for
    pairs are those of `fit`. Results do not depend on `workers` (−1: every core). Degenerate
    tables get that status and NaN, with one warning for them all.

    >>> fit_many([[30, 19, 8, 2, 1], [11, 12, 5, 1, 2]], [[5, 6, 5, 12, 22], [1, 2, 4, 9, 10]]).b
    array([0.607..., 1.111...])
    """
    chosen = fitted_model(model)
    checks.one_of(information, INFORMATIONS, "information")
    stacks = checks.count_stacks(negative, positive)
    if stacks[0].ndim not in (2, 3) or 0 in stacks[0].shape[1:]:
        raise DataError(
            f"The counts have shape {stacks[0].shape}; give (n, K) for n tables of K categories, "
            "or (n, K, L) for n pairs."
        )
    n, paired = len(stacks[0]), stacks[0].ndim == 3
    fits = PairFits.empty(n, joint.FIRST_CUTOFF) if paired else TableFits.empty(n, 2)
    cells = int(np.prod(stacks[0].shape[1:]))
    length = chosen.chunk_cells * (_PAIRED_CHUNKS if paired else 1) // cells
    work = partial(_fit_chunk, stacks, chosen, information, fits.rows)
    for _ in threads.in_order(work, threads.slices(n, max(length, 8)), workers):
        pass
    if lacking := np.count_nonzero(~fits.has_curve):
        warnings.warn(
            f"{lacking} of {n} tables have no fitted curve; see `status`.",
            DegenerateWarning,
            stacklevel=2,
        )
    frozen(fits.rows)
    return ManyFits(chosen, fits)


def _fit_chunk(
    stacks: list[np.ndarray], model: Model, information: str, rows: Floats, chunk: slice
) -> None:
    counts = _checked_counts(stacks[0][chunk], stacks[1][chunk], chunk.start)
    fits: TableFits | PairFits
    if counts.ndim == 3:
        fits = model.fit_tables(counts, information, cutoffs=False, batch=True)
    else:
        first, second = joint.fit_margins(counts, model, information)
        fits = joint.fit_pairs(counts, first, second, model, information, batch=True)
    # A table with an empty class is among those that have no curve.
    lacking = np.flatnonzero(~fits.has_curve)
    totals = counts[:, lacking].sum(axis=tuple(range(2, counts.ndim)))
    if not totals.all():
        table = np.argmin(totals.min(axis=0))
        name = f"The counts of table {chunk.start + lacking[table]}"
        checks.both_classes(totals[0, table], totals[1, table], name)
    rows[chunk] = fits.rows[:, : rows.shape[1]]


def _checked_counts(negative: np.ndarray, positive: np.ndarray, first_table: int) -> Floats:
    """Both classes as floats. Pairs get a last row and column for unread cases, which are none."""
    if not (_integers_in_range(negative) and _integers_in_range(positive)):
        negative, positive = checks.count_tables(negative, positive, first_table)
    if negative.ndim == 2:
        return np.array((negative, positive), dtype=np.float64)
    pairs, rows, columns = negative.shape
    counts = np.zeros((2, pairs, rows + 1, columns + 1))
    counts[0, :, :-1, :-1], counts[1, :, :-1, :-1] = negative, positive
    return counts


def _integers_in_range(counts: np.ndarray) -> bool:
    return counts.dtype.kind in "iu" and counts.min() >= 0 and counts.max() <= checks.MAX_COUNT
