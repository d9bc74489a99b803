"""Indices without each case or cluster, in time about linear in the cases.

Every distinct table is analysed where that is cheap. Otherwise empirical curves are updated, which
is exact too, and fitted ones take one Newton step from the full fit. The step misses what is not
linear, such as the pull of an outlier, so it is checked and corrected by some refits.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.indices import Area
from binormal_ml.curves.polyline import placements
from binormal_ml.data.cases import Cases
from binormal_ml.fitting import models, threads
from binormal_ml.fitting.models import Model, index_values
from binormal_ml.inference.distributions import NEGLIGIBLE
from binormal_ml.resampling.omissions import Omissions, UpdatedCurves
from binormal_ml.resampling.variants import Analysis, Progress, Units, Variants, stage

#: Every table is analysed if tables × categories is at most the first of these, or if either is at
#: most the second.
CHEAP_CELLS, CHEAP_SIDE = 15_000, 40
#: So it is for up to this many clusters, any one of which can tip a fit to another maximum.
FEW_CLUSTERS = 300
#: Refits stop when the error that is left is this share of each standard error.
TOLERANCE = 0.02
_FIRST_REFITS_A_CLASS, _LEAST_REFITS_A_ROUND = 6, 8


@dataclass(frozen=True)
class _Jackknife:
    """One condition's values without each of its sets of cases."""

    analysis: Analysis
    place: int
    omissions: Omissions
    workers: int
    progress: Progress

    def variants(self) -> Variants:
        model, omissions = self.analysis.model, self.omissions
        sets, size = omissions.n_sets, omissions.counts.shape[1]
        if not isinstance(model, Model):
            if self.analysis.indices == (Area(),) and not omissions.clustered:
                return self._areas()
            return self._refit() if sets * size <= CHEAP_CELLS else self._updated()
        few = FEW_CLUSTERS if omissions.clustered else CHEAP_SIDE
        if sets <= few or size <= CHEAP_SIDE or sets * size <= CHEAP_CELLS:
            return self._refit()
        fit = model.fit_tables(omissions.counts[:, np.newaxis], batch=True)
        if not fit.has_curve[0]:
            return self._refit()
        params = fit.params[:, : fit.categories[0] + 1]
        return (self._of_clusters if omissions.clustered else self._of_cases)(model, params)

    def _refit(self, sets: Integers | None = None) -> Variants:
        chosen = np.arange(self.omissions.n_sets) if sets is None else sets

        def work(chunk: slice) -> Variants:
            return self.analysis.of_tables(self.place, self.omissions.tables(chosen[chunk]))

        # Tables of like size are fitted side by side, so a chunk must hold a good many.
        length = 25 * self.analysis.model.chunk_cells // self.omissions.counts.size
        chunks = threads.slices(len(chosen), min(length, 1000))
        return Variants.in_chunks(
            work, chunks, self.workers, self.progress if sets is None else None
        )

    def _areas(self) -> Variants:
        """The empirical area without one case follows from that case's placement."""
        counts = self.omissions.counts
        area, shares = placements(counts)
        others = counts.sum(axis=1, keepdims=True) - 1
        values = np.full((self.omissions.n_sets, 1, 1), area)
        changes = (area - shares) / np.where(others, others, np.nan)
        values[self.omissions.owner, 0, 0] += changes.ravel()[self.omissions.cell]
        return Variants.of(values)

    def _updated(self) -> Variants:
        curves = UpdatedCurves(self.omissions, self.analysis.ratings.conditions[self.place].scale)
        try:
            values = index_values(self.analysis.indices, curves)
        except NotImplementedError:  # an index asked for every point
            return self._refit()
        values[~self.omissions.class_sizes().all(axis=0)] = np.nan
        return Variants.of(values[..., np.newaxis])

    def _stepped(self, model: Model, params: Floats) -> Floats:
        """The (sets, figures) values after one Newton step from the full fit."""
        omissions, indices, counts = self.omissions, self.analysis.indices, self.omissions.counts
        influence = model.linearise(
            counts[:, np.newaxis], params, "observed", influence=True, definite=False
        ).influence[0]
        # Without m of a class's n cases, each of the others weighs n/(n − m) times as much.
        growth = counts.sum(axis=1, keepdims=True) / np.maximum(omissions.class_sizes(), 1)
        shifts = -np.transpose([(omissions.by_class(each) * growth).sum(0) for each in influence])
        shifts = np.nan_to_num(shifts, posinf=0, neginf=0)  # a flat likelihood has no step
        if isinstance(curve := model.curves_of(params[0]), BinormalCurve):
            a, b = (params[0, :2] + shifts).T
            return index_values(indices, BinormalCurve(a, np.maximum(b, curve.b / 2)))
        # d_a and c trade off along a curved ridge, which a straight step would leave. So the step
        # is made in each index itself, from its slopes. Every curve is even in d_a.
        reach = 1e-5 * (1 - abs(params[0, 1]))
        around = params[0, :2] + reach * np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]])
        values = index_values(indices, model.curve(np.abs(around[:, 0]), around[:, 1]))
        return values[0] + shifts @ (values[1:3] - values[3:]) / (2 * reach)

    @cached_property
    def _scores(self) -> Floats:
        """The normal score of each category's middle rank."""
        pooled = self.omissions.counts.sum(axis=0)
        return ndtri((np.cumsum(pooled) - pooled / 2) / pooled.sum())

    def _of_cases(self, model: Model, params: Floats) -> Variants:
        """The step's errors at the refits are interpolated along the order of the scores.

        More tables are refitted wherever a refit was not as foretold.
        """
        omissions, stepped = self.omissions, self._stepped(model, params)
        group, category = np.divmod(omissions.cell, len(self._scores))
        # The classes lie far apart on one axis, and the cases that were not read beyond both.
        positions, weight = np.full(len(stepped), 200.0), np.zeros((len(stepped), 1))
        positions[omissions.owner] = self._scores[category] + 100 * group
        weight[omissions.owner, 0] = omissions.counts.ravel()[omissions.cell]
        low, high = ([positions[omissions.owner[group == g][k]] for g in (0, 1)] for k in (0, -1))
        spread = np.searchsorted(positions, np.linspace(low, high, _FIRST_REFITS_A_CLASS))
        chosen = np.union1d(spread, np.arange(len(group), len(stepped)))
        values, (errors, surprises) = stepped, np.zeros((2, *stepped.shape))
        known, degenerate = np.zeros((2, len(stepped)), dtype=bool)
        while len(chosen):
            exact, degenerate[chosen] = self._refit(chosen)
            known[chosen], errors[chosen] = True, np.nan_to_num(exact[..., 0] - stepped[chosen])
            surprises[chosen] = np.nan_to_num(exact[..., 0] - values[chosen]) ** 2
            error, surprise = (
                np.transpose([np.interp(positions, positions[known], column) for column in each.T])
                for each in (errors[known], surprises[known])
            )
            values = stepped + error
            doubt = surprise * weight * ~known[:, np.newaxis] / _spread_of(values, weight)
            running = np.cumsum(doubt[:, doubt.sum(axis=0) > TOLERANCE**2].sum(axis=1))
            count = max(_LEAST_REFITS_A_ROUND, int(known.sum()) // 4) if running[-1] else 0
            chosen = np.unique(
                running.searchsorted((np.arange(count) + 0.5) / max(count, 1) * running[-1])
            )
        return Variants(values[..., np.newaxis], degenerate)

    def _of_clusters(self, model: Model, params: Floats) -> Variants:
        """A cluster moves an index by about the sum of what its cases do, each alone.

        Clusters are then refitted, from the most outlying inward, until that sum is found good.
        """
        clusters = self.omissions
        cases, which = Omissions.of(clusters.counts, clusters.cell, None)
        alone = replace(self, omissions=cases)
        changes = alone._of_cases(model, params).values[..., 0] - alone._stepped(model, params)
        values = self._stepped(model, params)
        np.add.at(values, clusters.owner, changes[which])
        # How far each cluster's scores lie from their class's, in their mean and their spread.
        shares = clusters.counts / clusters.counts.sum(axis=1, keepdims=True)
        z = self._scores - shares @ self._scores[:, np.newaxis]
        z /= np.sqrt(np.sum(shares * z**2, axis=1, keepdims=True))
        outlying = clusters.by_class(z) ** 2 + clusters.by_class(z**2 - 1) ** 2 / 2
        order, done = np.argsort(-outlying.sum(axis=0), kind="stable"), 0
        degenerate = np.zeros(len(values), dtype=bool)
        while done < len(order):
            chosen = order[done : done + max(done, 2 * _LEAST_REFITS_A_ROUND)]
            exact, degenerate[chosen] = self._refit(chosen)
            surprise = np.nansum((exact[..., 0] - values[chosen]) ** 2, axis=0)
            values[chosen], done = exact[..., 0], done + len(chosen)
            if (
                surprise / _spread_of(values, np.ones((len(values), 1))) < (TOLERANCE / 4) ** 2
            ).all():
                break
        return Variants(values[..., np.newaxis], degenerate)


def _spread_of(values: Floats, weight: Floats) -> Floats:
    """Each column's weighted sum of squares, and never quite 0."""
    mean = np.nansum(weight * values, axis=0) / weight.sum()
    return np.nansum(weight * (values - mean) ** 2, axis=0) + NEGLIGIBLE / 100


def without_each(
    analysis: Analysis, place: int, cases: Cases, workers: int = 1, progress: Progress = None
) -> Variants:
    """One condition's values without each row of `cases`, or each of their clusters."""
    ratings = analysis.ratings.conditions[place]
    counts, merged = ratings.counts, None
    if isinstance(analysis.model, Model):
        # Leaving out any case of one truth run gives the same fit.
        merged = models.merged_categories(counts, ratings.scale.continuous)
        counts = models.regroup(counts, merged)
    cells = cases.cells(place, counts.shape[1], merged)
    omissions, which = Omissions.of(counts, cells, cases.cluster)
    return _Jackknife(analysis, place, omissions, workers, progress).variants().take(which)


def leave_one_out(
    analysis: Analysis, workers: int = 1, progress: Progress = None
) -> tuple[Units, Variants]:
    """Each kind of case, or each cluster, and every condition's values without one of them."""
    units, count = Units.of(analysis.ratings.cases), len(analysis.ratings.conditions)
    if not analysis.jointly:
        parts = []
        for i in range(count):
            parts.append(without_each(analysis, i, units.cases, workers, stage(progress, i, count)))
            if progress:
                progress(1000 * (i + 1), 1000 * count)
        return units, Variants.side_by_side(parts)
    every = np.arange(len(units.stratum))

    def work(chunk: slice) -> Variants:
        left_out = every[chunk, np.newaxis] == every
        return analysis.of_pairs(units.cases, units.multiplicity - left_out)

    return units, Variants.in_chunks(work, threads.slices(len(every), 200), workers, progress)


def jackknife_deviations(units: Units, values: Floats) -> Floats:
    """From (units, conditions) values, those whose weighted products sum to the covariance."""
    weight, result = units.multiplicity, np.empty_like(values)
    for members in units.strata:
        size = weight[members].sum()
        mean = weight[members] @ values[members] / size
        result[members] = (mean - values[members]) * np.sqrt((size - 1) / size)
    return result
