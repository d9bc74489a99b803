"""One condition's tables in bootstrap samples, with no more categories than the job needs."""

from functools import cached_property

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.indices import FPF, TPF, Area, OptimalCost, PartialArea
from binormal_ml.data.cases import Cases
from binormal_ml.fitting import categories
from binormal_ml.fitting.models import Model
from binormal_ml.refitting.steps import near_chance
from binormal_ml.refitting.variants import Analysis, Variants, tally

#: A table of up to this many categories is resampled as it is.
MOST_CATEGORIES = 1000
#: The truth runs of a longer one are pooled in bins this wide in their normal scores, to be fitted.
BIN_WIDTH = 0.02
#: These depend on the curve's outline alone, and not on which scores lie where along it.
_OF_THE_OUTLINE = (Area, TPF, FPF, PartialArea, OptimalCost)


class ConditionResamples:
    """Tallies and analyses one condition under any weights on the cases.

    In bins, a fit finds how far a resample moves each index, and that is added to the full fit's.
    """

    def __init__(self, analysis: Analysis, place: int, cases: Cases, *, shorten: bool) -> None:
        self._analysis, self._place = analysis, place
        self._counts, groups = analysis.ratings.conditions[place].counts, None
        #: Whether the values are approximate.
        self.binned = False
        if shorten and self._counts.shape[1] > MOST_CATEGORIES:
            if isinstance(analysis.model, Model):
                groups = categories.merged_categories(self._counts, True)
                self.binned = groups[-1] >= MOST_CATEGORIES and not near_chance(self._counts)
                groups = _bins(groups[-1] + 1)[groups] if self.binned else groups
            elif all(type(index) in _OF_THE_OUTLINE for index in analysis.indices):
                groups = _straight_pieces(self._counts)
        if groups is not None:
            self._counts = categories.regroup(self._counts, groups)
        self._cells = cases.cells(place, self._counts.shape[1], groups)

    def tables(self, weights: Floats) -> Floats:
        """The (2, n, K) counts, with the cases counted as often as each row of `weights` says."""
        return tally(self._cells, weights, self._counts.shape[1:])

    def variants(self, tables: Floats) -> Variants:
        variants = self._analysis.of_tables(self._place, tables)
        if not self.binned:
            return variants
        low, high = np.transpose([(i.bounds[0], i.ceiling) for i in self._analysis.indices])
        values = np.clip(variants.values[..., 0] + self._lost_in_bins, low, high)
        return Variants(values[..., np.newaxis], variants.sources)

    @cached_property
    def _lost_in_bins(self) -> Floats:
        in_bins = self._analysis.of_tables(self._place, self._counts[:, np.newaxis])
        return (self._analysis.observed(self._place).values - in_bins.values)[..., 0]


def _bins(n_runs: int) -> Integers:
    """Each truth run's bin. The outermost runs, which weigh most in a fit, stay apart."""
    scores = ndtri((np.arange(n_runs) + 0.5) / n_runs)
    return np.unique(np.floor(scores / BIN_WIDTH), return_inverse=True)[1]


def _straight_pieces(counts: Floats) -> Integers:
    """Each category's piece of the empirical curve: neighbours of one class lie on one line."""
    classes = (counts[0] > 0) + 2 * (counts[1] > 0)
    turns = (classes[1:] != classes[:-1]) | (classes[1:] == 3)
    return np.r_[0, np.cumsum(turns)]
