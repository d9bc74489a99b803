"""Indices of many variants of one data set: what the bootstrap and the jackknife have in common."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.indices import Index
from binormal_ml.data.cases import Cases
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.fitting import joint
from binormal_ml.fitting.models import CurveModel, Model, Source
from binormal_ml.kernels.rows import TableFits
from binormal_ml.results import Note, NoteKind

DEGENERATE_RULE = (
    "A degenerate table takes the value of its limiting curve, or where several limits fit, that "
    "of its empirical curve."
)


@dataclass(frozen=True)
class Variants:
    values: Floats  # (variants, indices, conditions)
    sources: Integers  # (variants, conditions)

    @classmethod
    def of_condition(cls, class_sizes: Floats, values: Floats, sources: Integers) -> "Variants":
        """From (variants, indices) values, which are void where a class is empty."""
        one_class = (class_sizes == 0).any(axis=0)
        values[one_class], sources[one_class] = np.nan, Source.NO_CURVE
        return cls(values[..., np.newaxis], sources[:, np.newaxis])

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
        unusable = (self.sources == Source.NO_CURVE).any(axis=1)
        degenerate = (self.sources != Source.OWN_CURVE).any(axis=1) & ~unusable
        return int(weight @ degenerate), int(weight @ unusable)

    def notes(self, weight: Floats) -> list[Note]:
        (degenerate, unusable), of_all = self.tally(weight), f"of {weight.sum():.0f} replicates"
        texts = []
        if degenerate:
            texts.append(
                f"{degenerate} {of_all} had at least one degenerate table. {DEGENERATE_RULE}"
            )
        if unusable:
            texts.append(f"{unusable} {of_all} lacked a class, and are left out.")
        return [Note(NoteKind.REPLICATES, text) for text in texts]


@dataclass(frozen=True)
class Analysis:
    """How indices are obtained from ratings, so that it can be done again."""

    ratings: Ratings | PairedRatings
    indices: tuple[Index, ...]
    model: CurveModel
    jointly: bool = False

    @property
    def suits_jackknife(self) -> bool:
        """One point of an empirical curve does not."""
        return isinstance(self.model, Model) or all(index.smooth for index in self.indices)

    def of_weights(self, cases: Cases, weights: Floats) -> Variants:
        """Each condition alone, with the cases counted as often as each row of `weights` says."""
        sizes = [condition.counts.shape[1] for condition in self.ratings.conditions]
        parts = [
            self.of_tables(i, tally(cases.cells(i, size), weights, (size,)))
            for i, size in enumerate(sizes)
        ]
        return Variants.join(parts, conditions=True)

    def of_pairs(self, cases: Cases, weights: Floats) -> Variants:
        """The same for two conditions that are fitted jointly."""
        rows, columns = (condition.counts.shape[1] for condition in self.ratings.conditions)
        tables = tally(cases.cross_cells((rows, columns)), weights, (rows + 1, columns + 1))
        model = self.model
        assert isinstance(model, Model)
        alone = joint.fit_margins(tables, model, "expected")
        params = joint.fit_pairs(tables, *alone, model, "expected", batch=True).params
        parts = []
        for i, counts in enumerate(joint.margins(tables)):
            curves = model.curves_of(params[:, 2 * i :])
            parts.append(
                _variants(counts, *model.evaluate_fits(self.indices, counts, alone[i], curves))
            )
        return Variants.join(parts, conditions=True)

    def of_tables(self, condition: int, counts: Floats) -> Variants:
        """For (2, n, K) counts of one condition."""
        scale = self.ratings.conditions[condition].scale
        return _variants(counts, *self.model.evaluate(self.indices, counts, scale))

    @cached_property
    def full_fits(self) -> tuple[TableFits, ...]:
        """Of each condition alone, as stacks of one. Empirical curves have none."""
        if not isinstance(self.model, Model):
            return ()
        fit = self.model.fit_tables
        return tuple(
            fit(ratings.counts[:, np.newaxis], merge_runs=ratings.scale.continuous, batch=True)
            for ratings in self.ratings.conditions
        )

    def observed(self, condition: int) -> Variants:
        """The one variant that is the condition's own data."""
        counts = self.ratings.conditions[condition].counts[:, np.newaxis]
        if not isinstance(self.model, Model):
            return self.of_tables(condition, counts)
        fits = self.full_fits[condition]
        curves = self.model.curves_of(fits.params)
        return _variants(counts, *self.model.evaluate_fits(self.indices, counts, fits, curves))

    def as_observed(self) -> Variants:
        """The one variant that is the data themselves, with each condition taken alone."""
        parts = [self.observed(i) for i in range(len(self.ratings.conditions))]
        return Variants.join(parts, conditions=True)


def _variants(counts: Floats, values: Floats, sources: Integers) -> Variants:
    return Variants.of_condition(np.einsum("gnk->gn", counts), values, sources)


def tally(cells: Integers, weights: Floats, shape: tuple[int, ...]) -> Floats:
    """Sum each row of weights into a table a class. A cell past the end is not read."""
    n, size = len(weights), 2 * int(np.prod(shape)) + 1
    places = cells + size * np.arange(n)[:, np.newaxis]
    counts = np.bincount(places.ravel(), weights.ravel(), n * size).reshape(n, size)
    return np.ascontiguousarray(counts[:, :-1].reshape(n, 2, *shape).swapaxes(0, 1))
