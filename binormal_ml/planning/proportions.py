"""One reader's sensitivity or specificity against a value, by summing over every likely count.

The count that the test needs rises in whole steps, so the power rises and falls like the teeth of
a saw as cases are added. No smooth formula is within a few points of that.
"""

from dataclasses import dataclass

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Values
from binormal_ml.curves.indices import RatingIndex
from binormal_ml.inference.distributions import critical_value
from binormal_ml.planning.formula import Formula
from binormal_ml.readers.intervals import OverReaders

#: Where the count's variance passes this, the teeth are under a point high.
_SMOOTH_VARIANCE = 400
#: Counts this far from the expected one are summed over: six standard deviations at the most.
_REACH = 120


@dataclass(frozen=True, kw_only=True)
class OneProportion(Formula):
    method = "exact"
    index: RatingIndex

    def _counted(self, n_cases: Values) -> Floats:
        return np.asarray(self.design.class_sizes(n_cases)[self.index.group])

    def is_plain(self, n_cases: Values) -> Booleans:
        share = self.goal.true_value
        return self._counted(n_cases) * share * (1 - share) > _SMOOTH_VARIANCE

    def _intervals(self, n_cases: Values, deviate: float) -> tuple[Floats, Floats, Floats]:
        """Along a last axis of counts: the chance of each, and its low and high limits."""
        from scipy.stats import binom

        n = self._counted(n_cases)[..., np.newaxis]
        counts = np.round(n * self.goal.true_value) + np.arange(-_REACH, _REACH + 1)
        shares = np.clip(counts / n, 0, 1)
        variances = (shares * (1 - shares) / (n - 1))[..., np.newaxis, np.newaxis]
        found = OverReaders(self.index, shares[..., None], variances, n[..., None], np.inf)
        low, high = found.limits(deviate)
        return binom.pmf(counts, n, self.goal.true_value), low[..., 0], high[..., 0]

    def power(self, n_readers: Values, n_cases: Values) -> Floats:
        chances, low, high = self._intervals(n_cases, self.goal.critical_value())
        exact = np.sum(chances * (self.goal.clearance(low, high) > 0), axis=-1)
        return np.where(self.is_plain(n_cases), super().power(n_readers, n_cases), exact)

    def width(self, n_readers: Values, n_cases: Values) -> Floats:
        deviate = critical_value(self.goal.hypothesis.confidence_level)
        chances, low, high = self._intervals(n_cases, deviate)
        exact = np.sum(chances * (high - low), axis=-1)
        return np.where(self.is_plain(n_cases), super().width(n_readers, n_cases), exact)

    def least_cases(self, n_readers: Values) -> Floats:
        """The first size that meets the goal, although a few just above it may not."""
        [enough] = super().least_cases(n_readers)
        if np.isnan(enough) or self.is_plain(enough):
            return np.array([enough])
        sizes = np.arange(max(self.design.fewest_cases, enough // 2), enough + 1)
        sizes = sizes[np.unique(self._counted(sizes), return_index=True)[1]]
        return sizes[[np.argmax(self.meets_goal(1, sizes))]]
