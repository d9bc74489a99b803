"""Check a plan by drawing studies of that size and running the planned analysis on each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.planning.trial import Outcome, Trial
from binormal_ml.refitting.chunks import Progress

#: The most ratings in one simulated study.
MAX_READINGS = 5_000_000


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


def simulated(trial: Trial, n_simulations: int, rng: Any, progress: Progress) -> Simulated:
    if trial.n_ratings > MAX_READINGS:
        raise DataError(
            f"A study of {trial.n_ratings:,} ratings is past the {MAX_READINGS:,} that are "
            "simulated. Leave out the simulation: the formula is at its best for large studies."
        )
    [generator], outcomes = checks.generators(rng, 1), list[Outcome]()
    for studies in trial.studies(n_simulations, generator):
        for ratings in studies:
            outcomes.append(trial.outcome(ratings))
            if progress:
                progress(len(outcomes), n_simulations)
    successes, _, widths = np.transpose(outcomes)
    power, finite = float(successes.mean()), widths[np.isfinite(widths)]
    return Simulated(
        n_simulations,
        power,
        standard_error=float(np.sqrt(power * (1 - power) / n_simulations)),
        width=float(finite.mean()) if len(finite) else np.nan,
        n_untested=int(np.isnan(widths).sum()),
    )
