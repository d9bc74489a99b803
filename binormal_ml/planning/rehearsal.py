"""The power of the real test at one size, to within a point, from few runs of it.

The test is slow, but a study's estimates are quick to find and nearly decide it. So a first set of
studies shows how the verdict follows from the estimates. Many more are then only estimated, and
are tested the more often the more doubtful their verdict is. The predicted verdicts are corrected
by the tested ones, each weighted by the inverse of its chance of being tested, so a poor
prediction costs precision and adds no bias.
"""

import logging
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import stdtr

from binormal_ml.arrays import Floats
from binormal_ml.fitting.models import BINORMAL, Model, Source
from binormal_ml.planning.trial import Outcome, Trial
from binormal_ml.refitting.replicates import Draws

_FIRST_STUDIES, _FURTHER_STUDIES = 120, 4000
#: Further studies are tested until the untested add this standard error, or up to so many.
_ADDED_ERROR, _MOST_TESTED = 0.008, 600
_LEAST_CHANCE = 0.02
#: A prediction's error is given the heavy tails of Student's t on so many degrees of freedom.
_TAILS = 5
#: A test that uses the bootstrap gets so many resamples. Their noise averages out over studies.
_RESAMPLES = 200


class Rehearsal:
    """The same trial always gives the same figures."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        logging.getLogger(__name__).info("Rehearsing the test with %d cases.", trial.n_cases)
        # Of two numbers, so that a check by simulation with any one seed draws other studies.
        self._cases, self._resamples = np.random.default_rng([trial.n_cases, 1]).spawn(2)
        first = [
            (self._summaries(studies), [self._outcome(each) for each in studies])
            for studies in self._studies(_FIRST_STUDIES)
        ]
        self._first = np.concatenate([summaries for summaries, _ in first])
        _, self._clearances, self._widths = np.concatenate([each for _, each in first]).T

    def _studies(self, count: int) -> Iterator[Floats]:
        return self._trial.studies(count, self._cases)

    def _outcome(self, ratings: Floats) -> Outcome:
        return self._trial.outcome(ratings, Draws(_RESAMPLES, self._resamples))

    def _summaries(self, studies: Floats) -> Floats:
        """A row a study, of what is quick to find and bears on its test."""
        trial, columns, values = self._trial, [np.ones(len(studies))], []
        model = BINORMAL if isinstance(trial.model, Model) else trial.model
        for i, condition in enumerate(trial.truth.conditions):
            counts = condition.tally(studies[:, i], trial.positive, trial.reads)
            found, sources = model.evaluate([trial.index], counts, condition.scale)
            values.append(np.nan_to_num(found).reshape(len(studies), -1))
            at_an_end = (values[i] <= trial.index.bounds[0]) | (values[i] >= trial.index.ceiling)
            degenerate = (sources != Source.OWN_CURVE).reshape(len(studies), -1)
            columns += [each.mean(axis=1) for each in (values[i], at_an_end, degenerate)]
        results = values[0] - values[1] if len(values) == 2 else values[0]
        distance = np.abs(results.mean(axis=1) - trial.goal.null_value)
        return np.column_stack([*columns, results.std(axis=1), distance])

    @property
    def width(self) -> float:
        """The interval's mean width; NaN if it is one-sided."""
        finite = np.isfinite(self._widths)
        return float(self._widths[finite].mean()) if finite.any() else np.nan

    @cached_property
    def power(self) -> float:
        tested = np.isfinite(self._clearances)
        clearances = np.where(tested, self._clearances, self._clearances[tested].min(initial=0))
        slopes, _, rank, _ = np.linalg.lstsq(self._first, clearances, rcond=1e-9)
        residuals = clearances - self._first @ slopes
        spread = max(np.sqrt(residuals @ residuals / (len(residuals) - rank)), 1e-12)

        def predict(summaries: Floats) -> tuple[Floats, Floats]:
            """The chance of success, and the standard deviation of that verdict."""
            chance = stdtr(_TAILS, summaries @ slopes / spread)
            return chance, np.sqrt(chance * (1 - chance))

        # Neyman's allocation: testing n studies leaves a standard error of mean doubt/√n.
        mean_doubt = max(predict(self._first)[1].mean(), 1e-9)
        n_tested = min((mean_doubt / _ADDED_ERROR) ** 2, _MOST_TESTED)
        successes, due = 0.0, 0.5
        for studies in self._studies(_FURTHER_STUDIES):
            predicted, doubt = predict(self._summaries(studies))
            chances = np.clip(doubt / mean_doubt * n_tested / _FURTHER_STUDIES, _LEAST_CHANCE, 1)
            running = due + np.r_[0, np.cumsum(chances)]
            for k in np.flatnonzero(np.diff(np.floor(running))):
                successes += (self._outcome(studies[k]).succeeded - predicted[k]) / chances[k]
            successes, due = successes + predicted.sum(), running[-1]
        return float(successes / _FURTHER_STUDIES)
