"""The global maximum of the proper binormal likelihood, which can have several local ones."""

import math
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.kernels import bordered, contour, newton, stack, start, tables
from binormal_ml.kernels.codes import BOUNDARY, CONVERGED, FAILED, REGULAR_FLOOR, REGULAR_RATIO
from binormal_ml.kernels.compile import entry, inline, kernel
from binormal_ml.kernels.likelihoods import proper
from binormal_ml.kernels.likelihoods.proper import assemble, log_likelihood, newton_step, score
from binormal_ml.kernels.normal import clip, density_and_tail, rough_quantile
from binormal_ml.kernels.packs import Mask, Real, any_lane, where
from binormal_ml.kernels.stack import BEST, COARSE, KEPT, POINTS, STEP, TRIAL, Outcome, Workspace
from binormal_ml.kernels.tables import Problem

WORK_ROWS = proper.WORK_ROWS
_COARSE_SIZE = 300

# The data fix the area far better than the shape. Curves of one area form an arc from (0, −c₀)
# through (d₀, 0) to (0, c₀), and the climbs start along it, at these multiples of (d₀, c₀).
# The first is the chance line. An earlier climb wins a tie, so the edges come first.
_ARC = [(0.0, 0.0), (0.0, -1.0), (0.0, 1.0), (0.7, -0.7), (1.0, -0.1), (0.7, 0.7)]
# Every shape meets at the chance line, so a weak curve needs more, and shorter, starts.
_WEAK_ARC = [
    (size * d, size * c)
    for size in (0.1, 2.0)
    for d, c in [(0.3, -1), (0.3, 1), (1, -0.6), (1, 0.6)]
]
_STARTS, _ALWAYS = np.array(_ARC + _WEAK_ARC), len(_ARC)


@inline
def _empirical_area(problem: Problem) -> Real:
    below = wins = 0.0
    for k in range(problem.size):
        wins += problem.table[1, k] * (below + 0.5 * problem.table[0, k])
        below += problem.table[0, k]
    return wins / (problem.negatives * problem.positives)


@inline
def _share(params: Floats, cutoff: float, sign: float) -> tuple[float, float]:
    near_shift, far_shift = proper.shifts(params[0], params[1], sign)
    scale = 1.0 + sign * params[1]
    near_density, near = density_and_tail(scale * cutoff - near_shift)
    far_density, far = density_and_tail(scale * cutoff - far_shift)
    return proper.share_below(near, far, params[1]), scale * (near_density + far_density)


@inline
def _shares(params: Floats, cutoff: float) -> tuple[float, float, float, float]:
    negative, positive = _share(params, cutoff, -1.0), _share(params, cutoff, 1.0)
    return negative[0], positive[0], negative[1], positive[1]


@kernel
def _start_cutoffs(table: Floats, size: int, params: Floats) -> None:
    # Past the bound on v the shares run on beyond 0 and 1, still rising, so the search needs none.
    start.pooled_cutoffs(_shares, table, size, params, -50.0 / (1.0 - abs(params[1])))


@entry
def move_to_regular_point(params: Floats, size: int) -> None:
    """Raise d_a, if need be, to where the information is not singular; the cutoffs follow."""
    d_a, c = params[0], params[1]
    params[0] = clip(d_a, clip(REGULAR_RATIO * abs(c), REGULAR_FLOOR, 1.0), math.inf)
    bound_moves = (params[0] - d_a) * math.sqrt(1.0 + c * c) / (4.0 * c)
    for k in range(2, size + 1):
        params[k] += where(d_a < REGULAR_RATIO * abs(c), clip(bound_moves, -0.1, 0.1), 0.0)


@kernel
def _climb(
    problem: Problem, row: int, room: Floats, lanes: Floats, curve: Any, wanted: Mask, kept: Any
) -> Any:
    """Climb from a curve (d_a, c), on the table at `row` of the room, and keep what is better.

    `kept` is the best status, log-likelihood, iterations and gain so far, and is returned anew.
    """
    status, best, iterations, gain = kept
    room[TRIAL, 0], room[TRIAL, 1] = curve
    for lane in range(len(lanes)):
        _start_cutoffs(lanes[lane, row:], problem.size, lanes[lane, TRIAL])
    cases = problem.negatives + problem.positives
    ending, value, steps, last_gain = newton.maximise(
        log_likelihood, newton_step, problem, problem.size + 1, cases, room[POINTS:]
    )
    better = value > best + where(ending == CONVERGED, 1e-9, 1e-5)
    better |= (status == FAILED) & (ending == CONVERGED) & (value > best - 1e-5)
    better &= wanted & (steps > 0.0)  # with no step, the start was outside the model
    for k in range(problem.size + 1):
        room[KEPT, k] = where(better, room[BEST, k], room[KEPT, k])
    d_a, c = room[BEST, 0], abs(room[BEST, 1])
    at_edge = (d_a < REGULAR_RATIO * c) | (d_a < REGULAR_FLOOR)
    return (
        where(better, where(at_edge, BOUNDARY, ending), status),
        where(better, value, best),
        iterations + where(wanted, steps, 0.0),
        where(better, last_gain, gain),
    )


@kernel
def _fit_pack(problem: Problem, lanes: Floats, observed: bool) -> Outcome:
    room, size, area = problem.table, problem.size, _empirical_area(problem)
    weak, zero = area < 0.6, 0.0 * area
    excess = clip(area, 0.55, 0.995) - 0.5
    d_0 = math.sqrt(2.0) * rough_quantile(0.5 + excess)
    c_0 = excess * (1.57 + 1.7 * excess * excess)  # near tan(π·excess/2)

    # A long table is searched in a coarser form, and only the winner is climbed in full.
    row, searched = np.int64(0), size
    if size > 2 * _COARSE_SIZE:
        row, searched = np.int64(COARSE), tables.coarsen(room, size, _COARSE_SIZE, room[COARSE:])
    posed = tables.pose(room[row:], searched, problem.work, problem.system)
    kept = nothing = (zero + FAILED, zero - math.inf, zero, zero)
    for attempt in range(len(_STARTS) if any_lane(weak) else _ALWAYS):
        curve = (_STARTS[attempt, 0] * d_0, _STARTS[attempt, 1] * c_0)
        kept = _climb(posed, row, room, lanes, curve, weak | (attempt < _ALWAYS), kept)
    if row:
        d_a, c, kept = room[KEPT, 0], room[KEPT, 1], nothing
        # A maximum on the edge, or near it, may change sides.
        near_edge, whole = d_a <= 2.0 * abs(c), np.int64(0)
        if any_lane(near_edge):
            kept = _climb(problem, whole, room, lanes, (zero, c), near_edge, kept)
        inside = (clip(d_a, 0.5 * abs(c), math.inf), c)
        kept = _climb(problem, whole, room, lanes, inside, d_a >= 0.0, kept)

    status, best, iterations, gain = kept
    for k in range(size + 1):
        room[BEST, k] = room[TRIAL, k] = room[KEPT, k]
    move_to_regular_point(room[TRIAL], size)
    log_likelihood(problem, room[TRIAL])
    assemble(problem, room[TRIAL], observed & (status == CONVERGED))
    _, first, cross, second = bordered.solve(problem.system, size + 1, room[STEP])
    return status, best, iterations, gain, first, cross, second


@entry
def fit(
    counts: Floats, merge_runs: bool, observed: bool, results: Floats, space: Workspace
) -> None:
    stack.fit_stack(
        tables.proper_degeneracy, _fit_pack, counts, merge_runs, observed, results, space
    )


@entry
def linearise(
    counts: Floats,
    merge_runs: bool,
    observed: bool,
    params: Floats,
    inverse: Floats,
    influence: Floats,
    merged: Integers,
    space: Workspace,
) -> float:
    return stack.linearise_stack(
        log_likelihood, assemble, score,
        counts, merge_runs, observed, params, inverse, influence, merged, space,
    )  # fmt: skip


@inline
def _place(table: Floats, size: int, angle: float, deviate: float, params: Floats) -> float:
    params[0], params[1] = math.sqrt(2.0) * deviate, math.tan(angle - 0.25 * math.pi)
    _start_cutoffs(table, size, params)
    return math.sqrt(2.0)


# The likelihood is level in d_a at 0, so a climb must start well inside to find a peak there.
_trace = contour.tracer(log_likelihood, assemble, _place, 0.0, 0.3)


@entry
def trace(counts: Floats, scan: Floats, radii: Floats, contours: Floats, space: Workspace) -> None:
    _trace(counts, scan, radii, contours, space)
