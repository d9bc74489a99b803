"""One condition without each case or cluster, by whichever way is quickest."""

from dataclasses import dataclass

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.indices import Area
from binormal_ml.curves.polyline import placements
from binormal_ml.data.cases import Cases
from binormal_ml.fitting import categories, threads
from binormal_ml.fitting.models import Model, Source, index_values
from binormal_ml.refitting import steps
from binormal_ml.refitting.chunks import Progress, run_chunks
from binormal_ml.refitting.omissions import Omissions
from binormal_ml.refitting.updates import EveryPointNeeded, UpdatedCurves
from binormal_ml.refitting.variants import Analysis, Variants

#: A jackknife refits every table if tables × categories is at most the first of these, or if either
#: is at most the second.
CHEAP_CELLS, CHEAP_SIDE = 15_000, 40
#: So it does for up to this many clusters, any one of which can tip a fit to another maximum.
FEW_CLUSTERS = 300


def omissions_of(analysis: Analysis, condition: int, cases: Cases) -> tuple[Omissions, Integers]:
    """The distinct sets of cases that a condition loses, and which each case or cluster is."""
    ratings = analysis.ratings.conditions[condition]
    counts, merged = ratings.counts, None
    if isinstance(analysis.model, Model):
        # Leaving out any case of one truth run gives the same fit.
        merged = categories.merged_categories(counts, ratings.scale.continuous)
        counts = categories.regroup(counts, merged)
    return Omissions.of(counts, cases.cells(condition, counts.shape[1], merged), cases.cluster)


@dataclass(frozen=True)
class ConditionJackknife:
    """The ways to one condition's values without each of its sets of cases."""

    analysis: Analysis
    place: int
    omissions: Omissions
    workers: int
    progress: Progress

    def variants(self, multiplicity: Floats) -> Variants:
        model, omissions = self.analysis.model, self.omissions
        shape = omissions.n_sets, omissions.counts.shape[1]
        if not isinstance(model, Model):
            if self.analysis.indices == (Area(),) and not omissions.clustered:
                return self._areas()
            return self.refit_all() if shape[0] * shape[1] <= CHEAP_CELLS else self._updated()
        if min(shape) <= CHEAP_SIDE or shape[0] * shape[1] <= CHEAP_CELLS:
            return self.refit_all()
        if omissions.clustered and omissions.n_sets <= FEW_CLUSTERS:
            return self.refit_all()
        fit = self.analysis.full_fits[self.place]
        if not fit.has_curve[0]:
            return self.refit_all()
        return steps.from_full_fit(
            model, self.analysis.indices, omissions, fit, multiplicity, self._refit, self.progress
        )

    def refit_all(self) -> Variants:
        return self._refit(np.arange(self.omissions.n_sets), self.progress)

    def _refit(self, sets: Integers, progress: Progress = None) -> Variants:
        def work(chunk: slice) -> Variants:
            return self.analysis.of_tables(self.place, self.omissions.tables(sets[chunk]))

        # Tables of like size are fitted side by side, so a chunk must hold a good many.
        length = 25 * self.analysis.model.chunk_cells // self.omissions.counts.size
        chunks = threads.slices(len(sets), min(length, 1000))
        return Variants.join(run_chunks(work, chunks, self.workers, progress))

    def _areas(self) -> Variants:
        """The empirical area without one case follows from that case's placement."""
        counts, cells = self.omissions.counts, self.omissions.cell
        area, shares = placements(counts)
        others = counts.sum(axis=1, keepdims=True) - 1
        values = np.full((self.omissions.n_sets, 1, 1), area)
        changes = (area - shares) / np.where(others, others, np.nan)
        values[self.omissions.owner, 0, 0] += changes.ravel()[cells]
        return Variants(values, np.full((len(values), 1), Source.OWN_CURVE))

    def _updated(self) -> Variants:
        curves = UpdatedCurves(self.omissions, self.analysis.ratings.conditions[self.place].scale)
        try:
            values = index_values(self.analysis.indices, curves)
        except EveryPointNeeded:
            return self.refit_all()
        sources = np.full(len(values), Source.OWN_CURVE)
        return Variants.of_condition(self.omissions.class_sizes(), values, sources)
