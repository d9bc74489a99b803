"""The safeguarded Newton loop that every likelihood shares."""

import math
from collections.abc import Callable
from typing import Any

from binormal_ml.arrays import Floats
from binormal_ml.kernels.compiler import inline
from binormal_ml.kernels.compiler.packs import Real, any_lane, where
from binormal_ml.kernels.rows import CONVERGED, FAILED

#: The status of a climb that has not ended.
RUNNING = -1
#: What a model returns in place of a gain when it has no step, or wants to go no further.
NO_STEP = -1.0
#: Rows of the `points` array.
BEST, TRIAL, STEP, PROPOSAL = range(4)
_STEP_TOLERANCE = 2e-5
_FLAT = 1e-16  # a step of 1e-8 standard errors is small, however long
_ITERATIONS, _CORRECTIONS = 1000, 3
_SHORTEST = 2.0**-60


#: The status, the best log-likelihood, the iterations and the last gain; then the share of the
#: step that is being tried, and the corrections made to it.
Progress = tuple[Real, Real, Real, Real, Real, Real]


@inline
def maximise(
    log_likelihood: Callable[..., Real],
    newton_step: Callable[..., Real],
    problem: Any,
    size: int,
    cases: Real,
    points: Floats,
) -> tuple[Real, Real, Real, Real]:
    """Climb from `points[TRIAL]`, halving any step that goes down, to `points[BEST]`.

    `log_likelihood(problem, params)` is −inf outside the model. `newton_step(problem, params,
    step, hold)` is called only at the point last evaluated. It fills an uphill step and returns
    the gain, gradient · step. Convergence needs both the gain and the step to be small. That last
    step is taken too, which squares the error, and the workspace is left describing its end.

    A large class ties the cutoffs to the other parameters along a narrow curved ridge, which a
    straight step leaves. So before it is halved, a step gets a few corrections that `hold` those
    other parameters.

    Returns the status, the log-likelihood, the iterations and the last gain.
    """
    status, _, iterations, gain, _, _ = climb(
        log_likelihood, newton_step, problem, size, cases, points
    )
    return status, log_likelihood(problem, points[BEST]), iterations, gain


@inline
def climb(
    log_likelihood: Callable[..., Real],
    newton_step: Callable[..., Real],
    problem: Any,
    size: int,
    cases: Real,
    points: Floats,
) -> Progress:
    """`maximise`, without evaluating the end of the last step."""
    zero = 0.0 * cases
    progress = (zero + RUNNING, zero - math.inf, zero, zero, zero, zero)
    while any_lane(progress[0] == RUNNING):
        progress = advance(log_likelihood, newton_step, problem, size, cases, points, progress)
    return progress


@inline
def advance(
    log_likelihood: Callable[..., Real],
    newton_step: Callable[..., Real],
    problem: Any,
    size: int,
    cases: Real,
    points: Floats,
    progress: Progress,
) -> Progress:
    """Evaluate the trial point, and choose the next. A lane whose climb has ended stays put."""
    status, best, iterations, gain, length, corrections = progress
    value = log_likelihood(problem, points[TRIAL])
    rounding = 1e-12 * abs(value) + 1e-15 * cases + 1e-10
    running = status == RUNNING
    climbed = running & (value + rounding >= best)
    hold = running & (value + rounding < best) & (corrections < _CORRECTIONS)
    length = where(climbed, 1.0, where(hold, length, 0.5 * length))
    done = climbed
    if any_lane(climbed | hold):
        gain = where(climbed, newton_step(problem, points[TRIAL], points[PROPOSAL], hold), gain)
        done &= (gain >= 0.0) & (gain < 1e-8 + 10.0 * rounding)
        for i in range(size):
            reached, proposed = points[TRIAL, i], points[PROPOSAL, i]
            points[BEST, i] = where(climbed, reached, points[BEST, i])
            points[STEP, i] = where(climbed, proposed, points[STEP, i])
            done &= (abs(proposed) < _STEP_TOLERANCE * (1.0 + abs(reached))) | (gain < _FLAT)
    iterations += where(climbed, 1.0, 0.0)
    stuck = running & ((gain < 0.0) | (length < _SHORTEST) | (iterations >= _ITERATIONS))
    status = where(done, CONVERGED, where(stuck, FAILED, status))
    for i in range(size):
        onward = points[BEST, i] + length * points[STEP, i]
        points[BEST, i] = where(done, onward, points[BEST, i])
        onward = where(hold, points[TRIAL, i] + points[PROPOSAL, i], onward)
        points[TRIAL, i] = where(status == RUNNING, onward, points[BEST, i])
    best = where(climbed, value + where(done, 0.5 * gain, 0.0), best)
    return status, best, iterations, gain, length, where(hold, corrections + 1.0, 0.0)
