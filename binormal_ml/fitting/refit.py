"""Indices of many variants of one data set: what the bootstrap and the jackknife have in common."""

from dataclasses import dataclass

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.geometry import Curve
from binormal_ml.curves.indices import Index
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.cases import Cases
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.fitting import degeneracy, engine, joint
from binormal_ml.kernels import codes

#: What a variant's value was taken from.
OWN_CURVE, LIMITING_CURVE, EMPIRICAL_CURVE, NO_CURVE = range(4)
DEGENERATE_RULE = (
    "A degenerate table takes the value of its limiting curve, or where several limits fit, that "
    "of its empirical curve."
)


@dataclass(frozen=True)
class Variants:
    values: Floats  # (variants, indices, conditions)
    sources: Integers  # (variants, conditions)

    @classmethod
    def join(cls, parts: list["Variants"], conditions: bool = False) -> "Variants":
        """One after another, or side by side as further conditions."""
        axis = -1 if conditions else 0
        return cls(
            np.concatenate([part.values for part in parts], axis=axis),
            np.concatenate([part.sources for part in parts], axis=axis),
        )

    def __getitem__(self, rows: Integers) -> "Variants":
        return Variants(self.values[rows], self.sources[rows])

    def tally(self, weight: Floats) -> tuple[int, int]:
        """How many had a degenerate table, and how many lacked a class."""
        unusable = (self.sources == NO_CURVE).any(axis=1)
        degenerate = (self.sources != OWN_CURVE).any(axis=1) & ~unusable
        return int(weight @ degenerate), int(weight @ unusable)

    def notes(self, weight: Floats) -> list[str]:
        (degenerate, unusable), of_all = self.tally(weight), f"of {weight.sum():.0f} replicates"
        notes = [
            f"{degenerate} {of_all} had at least one degenerate table. {DEGENERATE_RULE}"
        ] * bool(degenerate)
        return notes + [f"{unusable} {of_all} lacked a class, and are left out."] * bool(unusable)


@dataclass(frozen=True)
class Analysis:
    """How indices are obtained from ratings, so that it can be done again."""

    ratings: Ratings | PairedRatings
    indices: tuple[Index, ...]
    model: str  # "empirical", "binormal" or "proper"
    jointly: bool = False

    @property
    def suits_jackknife(self) -> bool:
        """One point of an empirical curve does not."""
        return self.model != "empirical" or all(index.smooth for index in self.indices)

    def of_weights(self, cases: Cases, weights: Floats) -> Variants:
        """With the rows of `cases` counted as often as each row of `weights` says."""
        sizes = [condition.counts.shape[1] for condition in self.ratings.conditions]
        if self.jointly:
            shape = (sizes[0] + 1, sizes[1] + 1)
            return self._of_pairs(_tally(cases.cross_cells((sizes[0], sizes[1])), weights, shape))
        parts = [
            self.of_tables(i, _tally(cases.cells(i, size), weights, (size,)))
            for i, size in enumerate(sizes)
        ]
        return Variants.join(parts, conditions=True)

    def of_tables(self, condition: int, counts: Floats) -> Variants:
        """For (2, n, K) counts of one condition."""
        scale = self.ratings.conditions[condition].scale
        if self.model == "empirical":
            values = self._evaluate(Polyline.from_counts(counts, scale))
            return _variants(counts, values, np.full(len(values), OWN_CURVE))
        rows = engine.fit_tables(
            counts, self.model, merge_runs=scale.continuous, cutoffs=False, batch=True
        )
        return self._of_fits(counts, rows, engine.curves(rows, self.model))

    def _of_pairs(self, tables: Floats) -> Variants:
        margins = joint.margins(tables)
        alone = [engine.fit_tables(counts, batch=True) for counts in margins]
        params = joint.fit_pairs(tables, alone[0], alone[1], "binormal", "expected")
        params = params[:, codes.PAIRED_PARAMS :]
        curves = engine.CURVES["binormal"](params[:, 0:4:2].T, params[:, 1:4:2].T)
        parts = [self._of_fits(margins[i], alone[i], curves[i]) for i in range(2)]
        return Variants.join(parts, conditions=True)

    def _of_fits(self, counts: Floats, rows: Floats, curves: Curve) -> Variants:
        values, sources = self._evaluate(curves), np.full(len(rows), OWN_CURVE)
        lacking = rows[:, codes.STATUS] >= codes.DEGENERATE
        if lacking.any():
            limits = degeneracy.limiting_curves(counts[:, lacking], rows[lacking, codes.LIMIT])
            determined = ~np.isnan(limits.area())
            observed = self._evaluate(Polyline.from_counts(counts[:, lacking]))
            values[lacking] = np.where(determined[:, np.newaxis], self._evaluate(limits), observed)
            sources[lacking] = np.where(determined, LIMITING_CURVE, EMPIRICAL_CURVE)
        return _variants(counts, values, sources)

    def _evaluate(self, curves: Curve) -> Floats:
        return np.stack([index.value(curves) for index in self.indices], axis=-1)


def _variants(counts: Floats, values: Floats, sources: Integers) -> Variants:
    one_class = (np.einsum("gnk->gn", counts) == 0).any(axis=0)
    values[one_class], sources[one_class] = np.nan, NO_CURVE
    return Variants(values[..., np.newaxis], sources[:, np.newaxis])


def _tally(cells: Integers, weights: Floats, shape: tuple[int, ...]) -> Floats:
    """Sum each row of weights into a table a class. A cell past the end is not read."""
    n, size = len(weights), 2 * int(np.prod(shape)) + 1
    places = cells + size * np.arange(n)[:, np.newaxis]
    counts = np.bincount(places.ravel(), weights.ravel(), n * size).reshape(n, size)
    return np.ascontiguousarray(counts[:, :-1].reshape(n, 2, *shape).swapaxes(0, 1))
