"""`fit_many`: stacks of tables, for simulations and resampling."""

import warnings
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml import text
from binormal_ml.arrays import Floats, frozen
from binormal_ml.curves import indices
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.data import checks
from binormal_ml.errors import DataError, DegenerateWarning
from binormal_ml.fitting import joint, threads
from binormal_ml.fitting.curveset import ModelCurves
from binormal_ml.fitting.intervals import estimate_from
from binormal_ml.fitting.models import INFORMATIONS, Model, fitted_model
from binormal_ml.fitting.regions import Regions, block_of, padded
from binormal_ml.inference.distributions import Interval
from binormal_ml.inference.estimate import Estimate
from binormal_ml.kernels.rows import STATUSES, PairFits, TableFits
from binormal_ml.results import Columns, Method

# Pairs come in more sizes, and each size needs enough of them to keep its packs full.
_PAIRED_CHUNKS = 3


@dataclass(frozen=True, eq=False, repr=False)
class ManyFits(ModelCurves):
    """Arrays with one row per table. For pairs, `a` and `b` have one column per condition.

    `compare` takes a batch of pairs, and gives the default test of each.
    """

    kind = "many_fits"
    _fits: TableFits | PairFits
    #: Chunk by chunk, (2, n, …) counts in the smallest type that holds them.
    _counts: list[np.ndarray]

    if TYPE_CHECKING:

        @property
        def auc(self) -> Floats: ...
        @property
        def a(self) -> Floats: ...
        @property
        def b(self) -> Floats: ...

    def __len__(self) -> int:
        return len(self._fits)

    @property
    def paired(self) -> bool:
        return isinstance(self._fits, PairFits)

    @property
    def names(self) -> tuple[str, ...]:
        return ("first", "second") if self.paired else ("ratings",)

    @cached_property
    def status(self) -> np.ndarray:
        """Strings equal to the members of `Status`."""
        return self._fits.statuses

    @cached_property
    def curves(self) -> ModelCurve:
        """Always with an axis of conditions."""
        count = len(self.names)
        return self.curve_model.curves_of(self._fits.params[:, : 2 * count].reshape(-1, count, 2))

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

    @cached_property
    def _regions(self) -> Regions:
        model, counts, count = self.curve_model, np.concatenate(self._counts, 1), len(self.names)
        margins = padded([counts.sum(axis=3), counts.sum(axis=2)] if self.paired else [counts], 0.0)
        tables = margins.transpose(1, 2, 0, 3).reshape(2, -1, margins.shape[3])
        own = model.fit_tables(tables, batch=True)
        cutoffs, sizes = own.params[:, 2:], own.categories.reshape(-1, count).T
        jointly = self.paired & self._fits.has_curve & joint.is_possible(model, *sizes)
        moved, jointly = self._fits.params[jointly, joint.FIRST_CUTOFF :], jointly.repeat(count)
        cutoffs[np.isfinite(cutoffs) & jointly[:, np.newaxis]] = moved[np.isfinite(moved)]
        blocks = np.stack([block_of(self.curve_covariance, i) for i in range(count)], axis=1)
        return Regions(
            model, tables, self.curves.flattened(), blocks.reshape(-1, 2, 2), cutoffs, jointly,
            cluster_size=np.zeros(len(own)), df=np.full(len(own), np.inf),
        )  # fmt: skip

    def estimate_of(self, index: indices.Index, small_sample: bool = True) -> Estimate:
        """With a leading axis of tables. The index is unchecked, and may be a column of them."""
        return estimate_from(
            index, self.curves, self.curve_covariance, self._regions if small_sample else None,
            names=self.names, method=f"{self.model} model", records=self.methods,
        )  # fmt: skip

    def estimate(self, index: indices.Index | None = None) -> tuple[Floats, Floats]:
        """An index's values and standard errors, shaped as `a`."""
        estimate = self.estimate_of(indices.checked(index), small_sample=False)
        return np.asarray(estimate.value), np.asarray(estimate.standard_error)

    def confidence_interval(
        self, index: indices.Index | None = None, confidence_level: float = 0.95
    ) -> Interval:
        """The profile-likelihood limits of an index, by default the AUC, each shaped as `a`.

        They are those of a single fit, so a degenerate table has them too.
        """
        return self.estimate_of(indices.checked(index)).confidence_interval(confidence_level)

    @property
    def methods(self) -> tuple[Method, ...]:
        return (self.curve_model.method,)

    def headline(self) -> list[str]:
        tables = text.counted(len(self), "paired table" if self.paired else "table")
        return [f"The {self.model} model was fitted to {tables}."]

    def manuscript_columns(self) -> dict[str, list[str]]:
        tally = ((each, f"{np.count_nonzero(self._fits.ended(each)):,}") for each in STATUSES)
        return text.by_heading(["Status", "Tables"], tally)

    def columns(self) -> Columns:
        """One row per curve, with its AUC."""
        each, (area, error) = len(self.names), self.estimate()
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
    size = joint.FIRST_CUTOFF + sum(stacks[0].shape[1:]) - 2
    fits = PairFits.empty(n, size) if paired else TableFits.empty(n, 2)
    cells = int(np.prod(stacks[0].shape[1:]))
    length = chosen.chunk_cells * (_PAIRED_CHUNKS if paired else 1) // cells
    work = partial(_fit_chunk, stacks, chosen, information, fits.rows)
    counts = list(threads.in_order(work, threads.slices(n, max(length, 8)), workers))
    if lacking := np.count_nonzero(~fits.has_curve):
        warnings.warn(
            f"{lacking} of {n} tables have no fitted curve; see `status`.",
            DegenerateWarning,
            stacklevel=2,
        )
    frozen(fits.rows)
    return ManyFits(chosen, fits, counts or [np.array(stacks)])


def _fit_chunk(
    stacks: list[np.ndarray], model: Model, information: str, rows: Floats, chunk: slice
) -> np.ndarray:
    """Fill in a chunk's rows, and return a copy of its counts."""
    given = stacks[0][chunk], stacks[1][chunk]
    most = max(
        each.max() if each.dtype.kind in "iu" and each.min() >= 0 else np.inf for each in given
    )
    if most <= checks.MAX_COUNT:
        kept = np.array(given, dtype=np.min_scalar_type(most))
    else:
        kept = np.array(checks.count_tables(*given, chunk.start), dtype=np.float64)
    fits: TableFits | PairFits
    if kept.ndim == 3:
        counts = kept.astype(np.float64)
        fits = model.fit_tables(counts, information, batch=True, into=rows[chunk])
    else:
        counts = np.zeros(np.add(kept.shape, (0, 0, 1, 1)))  # with none unread
        counts[..., :-1, :-1] = kept
        first, second = joint.fit_margins(counts, model, information)
        fits = joint.fit_pairs(counts, first, second, model, information, batch=True)
        rows[chunk] = fits.rows
    # A table with an empty class is among those that have no curve.
    lacking = np.flatnonzero(~fits.has_curve)
    totals = counts[:, lacking].sum(axis=tuple(range(2, counts.ndim)))
    if not totals.all():
        table = np.argmin(totals.min(axis=0))
        name = f"The counts of table {chunk.start + lacking[table]}"
        checks.both_classes(totals[0, table], totals[1, table], name)
    return kept
