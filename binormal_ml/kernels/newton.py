"""The safeguarded Newton loop that every likelihood shares."""

import math
from collections.abc import Callable
from typing import Any

from binormal_ml.arrays import Floats
from binormal_ml.kernels.codes import CONVERGED, FAILED
from binormal_ml.kernels.compile import template
from binormal_ml.kernels.packs import Real, any_lane, where

_RUNNING = -1
#: What a model returns in place of a gain when it has no step, or wants to go no further.
NO_STEP = -1.0
#: Rows of the `points` array.
BEST, TRIAL, STEP, PROPOSAL = range(4)
_STEP_TOLERANCE = 2e-5
_FLAT = 1e-16  # a step of 1e-8 standard errors is small, however long
_EVALUATIONS, _CORRECTIONS = 3000, 3
_SHORTEST = 2.0**-60


@template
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
    params, trial, step, proposal = points[BEST], points[TRIAL], points[STEP], points[PROPOSAL]
    zero = 0.0 * cases
    status, best, gain, length, iterations = zero + _RUNNING, zero - math.inf, zero, zero, zero
    corrections = zero
    for _ in range(_EVALUATIONS):
        value = log_likelihood(problem, trial)
        rounding = 1e-12 * abs(value) + 1e-15 * cases + 1e-10
        climbed = (status == _RUNNING) & (value + rounding >= best)
        hold = (status == _RUNNING) & (value + rounding < best) & (corrections < _CORRECTIONS)
        corrections = where(hold, corrections + 1.0, 0.0)
        length = where(climbed, 1.0, where(hold, length, 0.5 * length))
        if any_lane(climbed | hold):
            gain = where(climbed, newton_step(problem, trial, proposal, hold), gain)
            best, iterations = where(climbed, value, best), iterations + where(climbed, 1.0, 0.0)
            done = climbed & (gain < 1e-8 + 10.0 * rounding)
            for i in range(size):
                params[i] = where(climbed, trial[i], params[i])
                step[i] = where(climbed, proposal[i], step[i])
                done &= abs(step[i]) < _STEP_TOLERANCE * (1.0 + abs(params[i]))
            done |= climbed & (gain < _FLAT)
            status = where(gain < 0.0, FAILED, where(done, CONVERGED, status))
        status = where((status == _RUNNING) & (length < _SHORTEST), FAILED, status)
        running = status == _RUNNING
        if not any_lane(running):
            break
        for i in range(size):
            onward = where(hold, trial[i] + proposal[i], params[i] + length * step[i])
            trial[i] = where(running, onward, params[i])
    for i in range(size):
        params[i] += where(status == CONVERGED, step[i], 0.0)
    return (
        where(status == _RUNNING, FAILED, status),
        log_likelihood(problem, params),
        iterations,
        gain,
    )
