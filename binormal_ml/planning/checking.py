"""Check a plan by drawing studies of that size and running the planned analysis on each."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from binormal_ml.arrays import Booleans, Floats
from binormal_ml.comparison.compare import compare
from binormal_ml.curves.indices import RatingIndex
from binormal_ml.data import checks
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scores
from binormal_ml.errors import DataError, DegenerateWarning, DirectionWarning
from binormal_ml.fitting.fit import fit
from binormal_ml.fitting.models import Model
from binormal_ml.inference.estimate import Estimate
from binormal_ml.nonparametric.curves import empirical
from binormal_ml.planning.basis import Basis, Enactment
from binormal_ml.planning.formula import Goal
from binormal_ml.readers.decisions import decided
from binormal_ml.readers.endpoints import Endpoint
from binormal_ml.readers.panel import Cell, Panel
from binormal_ml.readers.procedure import Procedure
from binormal_ml.readers.request import Readings, Request
from binormal_ml.readers.results import MRMC
from binormal_ml.refitting.chunks import Progress
from binormal_ml.results import Note

#: The most ratings in one simulated study.
MAX_READINGS = 5_000_000
_NAMES = ("first", "second")


@dataclass(frozen=True)
class Simulated:
    """What the planned analysis found in simulated studies.

    Attributes
    ----------
    power, standard_error
        The share of the studies whose test succeeded, and its error from their finite number.
    width
        The mean width of the two-sided interval; NaN for a one-sided test, which has none.
    n_untested
        Studies that allowed no test. They count as failures.
    """

    n_simulations: int
    power: float
    standard_error: float
    width: float
    n_untested: int
    notes: tuple[Note, ...]


@dataclass(frozen=True, eq=False)
class Trial:
    """The planned study, which can be carried out again and again."""

    basis: Basis
    goal: Goal
    enactment: Enactment
    n_readers: int
    #: Each case's class. Cases are dealt to the groups of readers in turn.
    positive: Booleans

    def run(self, generator: np.random.Generator) -> tuple[bool, float]:
        """Whether the test succeeded, and the interval's width; NaN if there was no test."""
        design = self.basis.design
        fixed = design.readers == "fixed"
        ratings = self.enactment.truth.draw(self.positive, self.n_readers, fixed, generator)
        if design.readers is not None:
            result = self.analyse_panel(ratings)
            if design.n_conditions == 1:
                return self._judge_estimate(result.means)
            test: Any = result.differences[0]
        else:
            curves = [self._curves(sample) for sample in self._samples(ratings[:, 0])]
            if design.n_conditions == 1:
                return self._judge_estimate(curves[0].estimate(self.enactment.index))
            if not self.basis.small_sample and not all(each.complete for each in curves):
                return False, np.nan
            test = compare(*curves, index=self.enactment.index, **vars(self.goal.hypothesis))
        low, high = test.confidence_interval()
        return test.significant, np.nan if np.isnan(test.pvalue) else high - low

    def _judge_estimate(self, estimate: Estimate) -> tuple[bool, float]:
        hypothesis, null = self.goal.hypothesis, self.goal.null_value
        limits = estimate.uncertainty.limits(self.goal.critical_value())
        low, high = (float(end[0]) for end in limits)
        above = low > null and hypothesis.alternative != "less"
        below = high < null and hypothesis.alternative != "greater"
        if hypothesis.open_ended and not np.isnan(low):
            return above or below, np.inf
        return above or below, high - low

    def _samples(self, ratings: Floats) -> list[Ratings | PairedRatings]:
        named = dict(zip(_NAMES, ratings, strict=False))
        if len(named) == 2 and not self.basis.design.independent:
            return [PairedRatings.from_scores(self.positive, named)]
        return [Ratings.from_scores(self.positive, row, name=name) for name, row in named.items()]

    def _curves(self, sample: Ratings | PairedRatings) -> Any:
        if isinstance(self.basis.model, Model):
            return fit(sample, model=self.basis.model.name, small_sample=self.basis.small_sample)
        return empirical(sample)

    def panel(self, ratings: Floats) -> Panel:
        """As `mrmc` would make it from a table of these ratings, but without the table."""
        design, (t, r, c) = self.basis.design, ratings.shape
        truth, cells = np.tile(self.positive, t if design.independent else 1), []
        for i, j in np.ndindex(t, r):
            read = np.arange(j % design.n_groups, c, design.n_groups)
            scores, positive = ratings[i, j, read], self.positive[read]
            parsed = Scores(scores, np.isnan(scores), None)
            counts, scale, categories = parsed.categorise(positive, True, None)
            cases = read + i * c if design.independent else read
            tallied = Ratings(counts, scale, _NAMES[i])
            cells.append(Cell(i, j, cases, positive, categories, None, tallied))
        return Panel(_NAMES[:t], tuple(map(str, range(r))), tuple(cells), truth, _NAMES[:t])

    def analyse_panel(self, ratings: Floats) -> MRMC:
        basis, index, panel = self.basis, self.enactment.index, self.panel(ratings)
        decisions = decided(panel, index.at_rating) if isinstance(index, RatingIndex) else None
        procedure = Procedure(
            model=basis.model, covariance=basis.covariance_method, readers=str(basis.design.readers)
        )
        endpoints, readings = (Endpoint(index),), (Readings(panel, decisions),)
        return Request(endpoints, (self.goal.hypothesis,), readings, procedure, ()).results()[0]


def simulated(
    basis: Basis,
    goal: Goal,
    n_readers: int,
    n_cases: int,
    n_simulations: int,
    rng: Any,
    progress: Progress,
) -> Simulated:
    design = basis.design
    if design.cases == "fixed":
        raise DataError(
            "With fixed cases the answer depends on those very cases, which cannot be simulated. "
            "Leave out the simulation."
        )
    if (size := design.n_conditions * n_readers * n_cases) > MAX_READINGS:
        raise DataError(
            f"A study of {size:,} ratings is past the {MAX_READINGS:,} that are simulated. Leave "
            "out the simulation: the formula is at its best for large studies."
        )
    positive = np.repeat([False, True], np.array(design.class_sizes(n_cases), dtype=int))
    trial = Trial(basis, goal, basis.enact(), n_readers, positive)
    [generator], outcomes = checks.generators(rng, 1), np.empty((n_simulations, 2))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DegenerateWarning)
        warnings.simplefilter("ignore", DirectionWarning)
        for done in range(n_simulations):
            outcomes[done] = trial.run(generator)
            if progress:
                progress(done + 1, n_simulations)
    power, widths = float(outcomes[:, 0].mean()), outcomes[:, 1]
    finite = widths[np.isfinite(widths)]
    return Simulated(
        n_simulations,
        power,
        standard_error=float(np.sqrt(power * (1 - power) / n_simulations)),
        width=float(finite.mean()) if len(finite) else np.nan,
        n_untested=int(np.isnan(widths).sum()),
        notes=trial.enactment.notes,
    )
