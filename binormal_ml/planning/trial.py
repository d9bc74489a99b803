"""The planned study, carried out on simulated cases and analysed as its real ones will be."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from binormal_ml.arrays import Booleans, Floats
from binormal_ml.comparison.samples import Samples
from binormal_ml.curves.indices import Index, RatingIndex
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scores
from binormal_ml.fitting.fit import fit
from binormal_ml.fitting.models import CurveModel, Model
from binormal_ml.inference.contrasts import Comparison, Hypothesis, contrast
from binormal_ml.inference.estimate import Estimate
from binormal_ml.nonparametric.curves import Empirical
from binormal_ml.planning.formula import Design, Goal
from binormal_ml.planning.truth import Truth
from binormal_ml.readers.decisions import decided
from binormal_ml.readers.endpoints import Endpoint
from binormal_ml.readers.measurement import Resampling
from binormal_ml.readers.panel import ALGORITHM, Cell, Panel
from binormal_ml.readers.procedure import Procedure
from binormal_ml.readers.request import Readings, Request
from binormal_ml.readers.results import MRMC
from binormal_ml.refitting.replicates import USUAL_DRAWS, Draws

_NAMES = ("first", "second")
#: Studies are drawn together until they have so many ratings.
_RATINGS_AT_ONCE = 400_000


class Outcome(NamedTuple):
    succeeded: bool
    #: See `Goal.clearance`.
    clearance: float
    #: Infinite for a one-sided interval, and NaN if there was no test.
    width: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial:
    truth: Truth
    index: Index
    model: CurveModel
    small_sample: bool
    covariance_method: str | None
    design: Design
    goal: Goal
    n_readers: int
    n_cases: int

    @cached_property
    def positive(self) -> Booleans:
        """Each case's class."""
        return np.repeat([False, True], np.array(self.design.class_sizes(self.n_cases), dtype=int))

    @cached_property
    def reads(self) -> Booleans:
        """(readers, cases). Both are dealt to the groups in turn."""
        turns = np.subtract.outer(np.arange(self.n_readers), np.arange(self.n_cases))
        return turns % self.design.n_groups == 0

    @property
    def n_ratings(self) -> int:
        return self.design.n_conditions * self.n_readers * self.n_cases

    def studies(self, count: int, generator: np.random.Generator) -> Iterator[Floats]:
        """(studies, conditions, readers, cases) ratings, some of the studies at a time."""
        at_once = max(_RATINGS_AT_ONCE // self.n_ratings, 1)
        for start in range(0, count, at_once):
            size = min(at_once, count - start), self.n_readers
            yield self.truth.draw(self.design, *size, self.positive, generator).swapaxes(0, 1)

    def outcome(self, ratings: Floats, draws: Draws = USUAL_DRAWS) -> Outcome:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            found = self.analyse(ratings, draws)
        if found is None:
            return Outcome(False, np.nan, np.nan)
        if isinstance(found, Comparison):
            low, high = found.confidence_interval()
        else:
            low, high = (end[0] for end in found.uncertainty.limits(self.goal.critical_value()))
        clearance = self.goal.clearance(low, high)
        succeeded = found.significant if isinstance(found, Comparison) else bool(clearance > 0)
        unbounded = self.goal.hypothesis.open_ended and not np.isnan(clearance)
        return Outcome(succeeded, clearance, np.inf if unbounded else high - low)

    def analyse(self, ratings: Floats, draws: Draws = USUAL_DRAWS) -> Comparison | Estimate | None:
        """The comparison of two conditions, or the estimate of one; None if there is neither."""
        if self.design.readers is None:
            return self._of_one_reader(ratings[:, 0], draws)
        procedure = Procedure(
            model=self.model, covariance=self.covariance_method,
            readers=self.design.readers, cases=self.design.cases,
            resampling=Resampling(*draws, for_optimism=draws),
        )  # fmt: skip
        result = analysed(self._panel(ratings), self.index, procedure, self.goal.hypothesis)
        return result.differences[0] if len(ratings) == 2 else result.means

    def _of_one_reader(self, ratings: Floats, draws: Draws) -> Comparison | Estimate | None:
        named, hypothesis = dict(zip(_NAMES, ratings, strict=False)), self.goal.hypothesis
        samples: list[Any]
        if len(named) == 2 and not self.design.independent:
            samples = [PairedRatings.from_scores(self.positive, named)]
        else:
            samples = [Ratings.from_scores(self.positive, named[n], name=n) for n in named]
        if not isinstance(self.model, Model):
            parts = [Empirical(sample, _draws=draws) for sample in samples]
            if len(named) == 1:
                return parts[0].estimate(self.index)
            return contrast(Samples.of(parts).estimate(self.index), 0, 1, hypothesis)
        fits = [fit(s, model=self.model.name, small_sample=self.small_sample) for s in samples]
        if not self.small_sample and not all(each.complete for each in fits):
            return None
        # The regions at higher levels than the test's take most of the time, and decide nothing.
        curves, reach = Samples.of(fits).curves("A plan"), self.goal.critical_value()
        regions = tuple(replace(region, reach=reach) for region in curves.regions)
        estimate = replace(curves, regions=regions).estimate(self.index)
        return contrast(estimate, 0, 1, hypothesis) if len(named) == 2 else estimate

    def _panel(self, ratings: Floats) -> Panel:
        """As `mrmc` would make it from a table of these ratings, but without the table."""
        design, (t, r, c), cells = self.design, ratings.shape, []
        for i, j in np.ndindex(t, r):
            reader, read = j + i * r * design.separate_readers, np.flatnonzero(self.reads[j])
            if i == self.truth.algorithm:
                if j:
                    continue
                reader, read = ALGORITHM, np.arange(c)
            scores, positive = ratings[i, j, read], self.positive[read]
            parsed = Scores(scores, np.isnan(scores), None)
            counts, scale, categories = parsed.categorise(positive, True, None)
            tallied, cases = Ratings(counts, scale, _NAMES[i]), read + i * c * design.independent
            cells.append(Cell(i, reader, cases, positive, categories, None, tallied))
        readers = tuple(map(str, range(cells[-1].reader + 1)))
        truth = np.tile(self.positive, t if design.independent else 1)
        standalone = _NAMES[0] if design.standalone else None
        return Panel(_NAMES[:t], readers, tuple(cells), truth, _NAMES[:t], standalone)


def analysed(panel: Panel, index: Index, procedure: Procedure, hypothesis: Hypothesis) -> MRMC:
    decisions = decided(panel, index.at_rating) if isinstance(index, RatingIndex) else None
    readings = (Readings(panel, decisions),)
    return Request((Endpoint(index),), (hypothesis,), readings, procedure, ()).results()[0]
