"""`fit_many`: stacks of tables, for simulations and resampling."""

import warnings
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats, frozen
from binormal_ml.curves import indices
from binormal_ml.curves.estimate import root
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.data import checks
from binormal_ml.errors import DataError, DegenerateWarning
from binormal_ml.fitting import engine, joint, threads
from binormal_ml.fitting.status import STATUSES
from binormal_ml.kernels import codes

# Cells of counts in one chunk: a few milliseconds of work, on arrays that stay in the cache.
_CHUNK_CELLS = {"binormal": 40_000, "proper": 5_000, "paired": 25_000}


@dataclass(frozen=True, eq=False, repr=False)
class ManyFits:
    """Arrays with a row a table. For pairs, `a` and `b` have a column a condition."""

    model: str
    paired: bool
    rows: Floats  # laid out as in `kernels.codes`, without the cutoffs

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def status(self) -> Any:
        """Strings equal to the members of `Status`."""
        return np.array(STATUSES)[self.rows[:, codes.STATUS].astype(np.intp)]

    @cached_property
    def curves(self) -> ModelCurve:
        if not self.paired:
            return engine.curves(self.rows, self.model)
        params = self.rows[:, codes.PAIRED_PARAMS :]
        return engine.CURVES[self.model](params[:, 0:4:2], params[:, 1:4:2])

    @property
    def a(self) -> Floats:
        return self.curves.a

    @property
    def b(self) -> Floats:
        return self.curves.b

    @property
    def d_a(self) -> Floats:
        return self.curves.d_a

    @property
    def c(self) -> Floats:
        return (self.b - 1) / (self.b + 1)

    @property
    def correlations(self) -> Floats:
        """Among negatives and among positives, for joint fits."""
        if not self.paired:
            raise AttributeError("Only pairs have correlations.")
        return np.tanh(self.rows[:, codes.PAIRED_PARAMS + 4 :])

    @property
    def log_likelihood(self) -> Floats:
        return self.rows[:, codes.LOG_LIKELIHOOD]

    @property
    def curve_covariance(self) -> Floats:
        """Of the model's own parameters, (a, b) or (d_a, c)."""
        return (joint if self.paired else engine).covariances(self.rows)

    @property
    def V(self) -> Floats:
        """The covariance of (a, b), or of (a₁, b₁, a₂, b₂)."""
        if self.model == "binormal":
            return self.curve_covariance
        jacobian = self.curves.normals_jacobian()
        if self.paired:  # block by block, so that one condition's NaN does not reach the other
            blocks = self.curve_covariance.reshape(-1, 2, 2, 2, 2)
            return np.einsum("tipm,timjn,tjqn->tipjq", jacobian, blocks, jacobian).reshape(-1, 4, 4)
        return engine.transform(jacobian, self.curve_covariance)

    def estimate(self, index: indices.Index | None = None) -> tuple[Floats, Floats]:
        """An index's values and standard errors, shaped as `a`."""
        index, covariance = indices.checked(index), self.curve_covariance
        if self.paired:
            covariance = np.stack([covariance[:, :2, :2], covariance[:, 2:, 2:]], axis=1)
        gradient = self.curves.gradient(index)
        variance = np.einsum("...m,...mn,...n->...", gradient, covariance, gradient)
        return index.value(self.curves), root(variance)

    def __repr__(self) -> str:
        tally = ", ".join(f"{n} {s}" for s in STATUSES if (n := np.count_nonzero(self.status == s)))
        return f"<ManyFits of {len(self)} {'pairs' if self.paired else 'tables'}: {tally}>"


def fit_many(
    negative: ArrayLike,
    positive: ArrayLike,
    *,
    model: str = "binormal",
    information: str = "expected",
    workers: int = 1,
) -> ManyFits:
    """Fit (n, K) tables of counts, or (n, K, L) pairs with the first condition in rows.

    Pairs are fitted by the rule of `fit`. Results do not depend on `workers` (−1: every core).
    Degenerate tables get that status and NaN, with one warning for them all.

    >>> fit_many([[30, 19, 8, 2, 1], [11, 12, 5, 1, 2]], [[5, 6, 5, 12, 22], [1, 2, 4, 9, 10]]).b
    array([0.607..., 1.111...])
    """
    engine.check_options(model, information)
    stacks = checks.count_stacks(negative, positive)
    if stacks[0].ndim not in (2, 3) or 0 in stacks[0].shape[1:]:
        raise DataError(
            f"The counts have shape {stacks[0].shape}; give (n, K) for n tables of K categories, "
            "or (n, K, L) for n pairs."
        )
    n, paired = len(stacks[0]), stacks[0].ndim == 3
    rows = np.empty((n, codes.PAIRED_PARAMS + 6 if paired else codes.PARAMS + 2))
    length = _CHUNK_CELLS["paired" if paired else model] // int(np.prod(stacks[0].shape[1:]))
    work = partial(_fit_chunk, stacks, model, information, rows)
    for _ in threads.in_order(work, threads.slices(n, max(length, 8)), workers):
        pass
    if lacking := np.count_nonzero(rows[:, codes.STATUS] >= codes.DEGENERATE):
        warnings.warn(
            f"{lacking} of {n} tables have no fitted curve; see `status`.",
            DegenerateWarning,
            stacklevel=2,
        )
    return ManyFits(model, paired, frozen(rows))


def _fit_chunk(stacks: Any, model: str, information: str, rows: Floats, chunk: slice) -> None:
    counts = checks.count_tables(stacks[0][chunk], stacks[1][chunk], first_table=chunk.start)
    totals = np.einsum("gnk->gn", counts.reshape(2, counts.shape[1], -1))
    if not totals.all():
        table = int(np.argmin(totals.min(axis=0)))
        checks.both_classes(
            totals[0, table], totals[1, table], f"The counts of table {chunk.start + table}"
        )
    if counts.ndim == 3:
        rows[chunk] = engine.fit_tables(counts, model, information, cutoffs=False, batch=True)
    else:
        tables = np.pad(counts, [(0, 0), (0, 0), (0, 1), (0, 1)])  # none is unread
        rows[chunk] = joint.fit_stack(tables, model, information)[:, : rows.shape[1]]
