"""The covariance of empirical areas, sensitivities and specificities, from their formulas."""

from functools import cached_property

import numpy as np

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.indices import Index, RatingIndex
from binormal_ml.curves.polyline import placements
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.inference import sandwich, small_samples
from binormal_ml.inference.differences import Difference, ScoreDifference, difference_of
from binormal_ml.inference.distributions import Interval, as_t
from binormal_ml.inference.intervals import OverCases
from binormal_ml.inference.ladder import RUNGS
from binormal_ml.nonparametric import hanley_mcneil

_CORRECTIONS = 4


class DeLong(OverCases):
    """DeLong, DeLong and Clarke-Pearson's (1988) covariance: the sandwich of placement values.

    It covers partly paired cases, and clusters as in Obuchowski (1997). A sensitivity or a
    specificity has a case's success in place of its placement.
    """

    description = f"{OverCases.description} They used Student's t, with Satterthwaite's df."

    def __init__(self, index: Index, ratings: Ratings | PairedRatings) -> None:
        conditions = ratings.conditions
        scored = [_scores(index, condition) for condition in conditions]
        df = small_samples.resampling_df(conditions) if ratings.clustered else np.inf
        values = np.array([value for value, _ in scored])
        super().__init__(index, values, small_samples.units_behind(index, conditions), df)
        self.ratings, self._scores = ratings, [scores for _, scores in scored]

    def _influences(self) -> list[sandwich.Influence]:
        return [
            sandwich.Influence(scores[np.newaxis] / ratings.class_sizes[:, None], ratings.counts)
            for scores, ratings in zip(self._scores, self.ratings.conditions, strict=True)
        ]

    @cached_property
    def covariance(self) -> Floats:
        return sandwich.covariance(self.ratings.conditions, self.ratings.cases, self._influences())

    @cached_property
    def _interval_df(self) -> Floats:
        if isinstance(self.index, RatingIndex):
            return np.full(len(self.values), self.df)
        pairs = zip(self.ratings.conditions, self._influences(), strict=True)
        return np.array([sandwich.degrees_of_freedom(r, each.effects[0]) for r, each in pairs])

    def _limits_from_spread(self, deviate: Values) -> Interval:
        return self._probit_limits(as_t(deviate, self._interval_df))

    def difference(self, i: int, j: int, null: float = 0.0) -> Difference:
        if not isinstance(self.index, RatingIndex):
            return super().difference(i, j, null)
        value, error = difference_of(self.values, self.covariance, i, j)
        return ScoreDifference(value, error, self.df, float(self.units[[i, j]].min()))

    def statistic(self, null: float) -> Floats:
        """For each condition, the signed deviate at which its interval just reaches a value."""
        deviate = first = self.ladder.statistic(null)
        # The ladder is exact only on its rungs, so take off the error that it makes between them.
        for _ in range(_CORRECTIONS):
            low, high = self.limits(np.clip(np.abs(deviate), RUNGS[0], RUNGS[-1]))
            deviate = deviate + first - self.ladder.statistic(np.where(first > 0, low, high))
        return np.where((first == 0) | (np.abs(first) >= RUNGS[-1]), first, deviate)


class HanleyMcNeil(DeLong):
    """The same intervals, from Hanley and McNeil's standard errors and correlation."""

    @cached_property
    def covariance(self) -> Floats:
        return hanley_mcneil.covariance(self.ratings)


def _scores(index: Index, ratings: Ratings) -> tuple[float, Floats]:
    """The index, and the score of a case in each class and category, of which it is a mean."""
    if not isinstance(index, RatingIndex):
        return placements(ratings.counts)
    called = np.arange(ratings.counts.shape[1]) >= ratings.scale.first_positive(index.at_rating)
    scores = np.zeros_like(ratings.counts)
    scores[index.group] = called if index.group else ~called
    return float(np.sum(scores * ratings.counts) / ratings.class_sizes[index.group]), scores
