"""The global maximum of the proper binormal likelihood, which can have several local ones."""

import math

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.kernels import newton, profile, shelf, stack, start, tables
from binormal_ml.kernels.compiler import entry, inline, kernel
from binormal_ml.kernels.compiler.packs import Mask, Real, any_lane, where
from binormal_ml.kernels.likelihoods import proper
from binormal_ml.kernels.likelihoods.proper import assemble, log_likelihood, newton_step, score
from binormal_ml.kernels.normal import clip, density_and_tail, rough_quantile
from binormal_ml.kernels.rows import (
    BOUNDARY,
    CONVERGED,
    FAILED,
    GAIN,
    ITERATIONS,
    LOG_LIKELIHOOD,
    REGULAR_FLOOR,
    REGULAR_RATIO,
    STATUS,
    Survey,
)
from binormal_ml.kernels.shelf import BEST, CLIMB, RESULT, TRIAL, Shelf
from binormal_ml.kernels.stack import ASIDE, KEPT, Workspace
from binormal_ml.kernels.tables import Problem

WORK_ROWS = proper.WORK_ROWS
_COARSE_SIZE = 300

# The data fix the area far better than the shape. Curves of one area form an arc from (0, −c₀)
# through (d₀, 0) to (0, c₀), and the climbs start along it, at these multiples of (d₀, c₀).
# The first is the chance line. An earlier one wins a tie, so the edges come first.
_ARC = [(0.0, 0.0), (0.0, -1.0), (0.0, 1.0), (0.7, -0.7), (1.0, -0.1), (0.7, 0.7)]
# Every shape meets at the chance line, so a weak curve needs more, and shorter, starts.
_WEAK_ARC = [
    (size * d, size * c)
    for size in (0.1, 2.0)
    for d, c in [(0.3, -1), (0.3, 1), (1, -0.6), (1, 0.6)]
]
_STARTS, _ALWAYS, _WEAK_AREA = np.array(_ARC + _WEAK_ARC), len(_ARC), 0.6
# The likeliest winners climb first, so that the others can be seen early to have lost.
_ORDER = np.array([4, 1, 3, 5, 2, 0, *range(_ALWAYS, len(_STARTS))])
# A maximum of the coarse table gives two more starts, on the edge and inside it, for the full one.
_FROM_EDGE, _FROM_INSIDE = len(_STARTS), len(_STARTS) + 1
# How much higher a climb must end than that of the start before it, and than one that converged.
_TIE, _UNCONVERGED_TIE = 1e-9, 1e-5
# A climb joins a maximum if its step ends this near, as a share of d_a.
_NEAR = 0.02

# A climb takes two more columns along with its table's counts. The first holds the best merit so
# far and the climb's own latest height, in these rows. The next holds the best curve, the rival.
_MERIT, _LATEST, _RIVAL = 0, 1, 1


@inline
def _empirical_area(problem: Problem) -> Real:
    below = wins = 0.0
    for k in range(problem.size):
        wins += problem.table[1, k] * (below + 0.5 * problem.table[0, k])
        below += problem.table[0, k]
    return wins / (problem.negatives * problem.positives)


@inline
def _share(params: Floats, cutoff: Real, sign: float) -> tuple[Real, Real]:
    near_shift, far_shift = proper.shifts(params[0], params[1], sign)
    scale = 1.0 + sign * params[1]
    near_density, near = density_and_tail(scale * cutoff - near_shift)
    far_density, far = density_and_tail(scale * cutoff - far_shift)
    return proper.share_below(near, far, params[1]), scale * (near_density + far_density)


@inline
def _shares(params: Floats, cutoff: Real) -> tuple[Real, Real, Real, Real]:
    negative, positive = _share(params, cutoff, -1.0), _share(params, cutoff, 1.0)
    return negative[0], positive[0], negative[1], positive[1]


@kernel
def _start_cutoffs(table: Floats, size: int, params: Floats) -> None:
    # Past the bound on v the shares run on beyond 0 and 1, still rising, so the search needs none.
    start.pooled_cutoffs(_shares, table, size, params, -50.0 / (1.0 - abs(params[1])))


@inline
def _regularise(params: Floats, size: int) -> None:
    """Raise d_a, if need be, to where the information is not singular; the cutoffs follow."""
    d_a, c = params[0], params[1]
    params[0] = clip(d_a, clip(REGULAR_RATIO * abs(c), REGULAR_FLOOR, 1.0), math.inf)
    bound_moves = (params[0] - d_a) * math.sqrt(1.0 + c * c) / (4.0 * c)
    for k in range(2, size + 1):
        params[k] += where(d_a < REGULAR_RATIO * abs(c), clip(bound_moves, -0.1, 0.1), 0.0)


@entry
def move_to_regular_point(params: Floats, size: int) -> None:
    _regularise(params, size)


@inline
def _height(problem: Problem, params: Floats) -> Real:
    problem.table[_LATEST, problem.size] = height = log_likelihood(problem, params)
    return height


@inline
def _step_unless_beaten(problem: Problem, params: Floats, step: Floats, hold: Mask) -> Real:
    """Give up a climb that is about to join the best maximum so far, or a lower one on the edge."""
    room, size = problem.table, problem.size
    gain = newton_step(problem, params, step, hold)
    deficit = room[_MERIT, size] - room[_LATEST, size]
    d_a, c = params[0] + step[0], params[1] + step[1]
    miss = abs(d_a - room[0, size + _RIVAL]) + abs(c - room[1, size + _RIVAL])
    # Newton's step predicts a rise of half the gain.
    joining = (miss < _NEAR * d_a) & (abs(0.5 * gain - deficit) < 0.2 * deficit)
    # It predicts too little just off a curved ridge, and more cases make a ridge narrower.
    doubt = 3.0 + math.sqrt(problem.negatives + problem.positives)
    outclassed = (params[0] == 0.0) & (deficit > 0.05 + doubt * gain)
    return where(joining | outclassed, newton.NO_STEP, gain)


@inline
def _forget(room: Floats, size: int) -> None:
    result = room[RESULT]
    result[STATUS], result[LOG_LIKELIHOOD], result[GAIN] = FAILED, -math.inf, 0.0
    room[_MERIT, size] = -math.inf
    room[0, size + _RIVAL] = room[1, size + _RIVAL] = math.nan


@inline
def _set_out(problem: Problem, attempt: int) -> None:
    """Place a start, and request a climb from it for the tables that need one."""
    room, area = problem.table, _empirical_area(problem)
    if attempt < len(_STARTS):
        excess = clip(area, 0.55, 0.995) - 0.5
        d_a = _STARTS[attempt, 0] * math.sqrt(2.0) * rough_quantile(0.5 + excess)
        c = _STARTS[attempt, 1] * excess * (1.57 + 1.7 * excess * excess)  # near tan(π·excess/2)
        wanted = (area < _WEAK_AREA) | (attempt < _ALWAYS)
    else:  # a maximum on the edge, or near it, may change sides
        d_a, c = room[ASIDE, 0], room[ASIDE, 1]
        wanted = (d_a <= 2.0 * abs(c)) | (attempt == _FROM_INSIDE)
        d_a = where(attempt == _FROM_EDGE, 0.0, clip(d_a, 0.5 * abs(c), math.inf))
    shelf.request_climb(room, wanted)
    if any_lane(wanted):
        room[TRIAL, 0], room[TRIAL, 1] = d_a, c
        _start_cutoffs(room, problem.size, room[TRIAL])


@inline
def _keep_if_better(room: Floats, size: int, attempt: int) -> None:
    result, climb = room[RESULT], room[CLIMB]
    ending, height = climb[shelf.ENDING], climb[shelf.HEIGHT]
    d_a, c = room[BEST, 0], room[BEST, 1]
    # The edge can be too flat to converge on. That counts against a climb only near chance.
    settled = (ending == CONVERGED) | ((d_a == 0.0) & (abs(c) > 0.1 * REGULAR_FLOOR))
    merit = height - _TIE * attempt - where(settled, 0.0, _UNCONVERGED_TIE)
    better = merit > room[_MERIT, size]
    result[ITERATIONS] += climb[shelf.STEPS]
    if any_lane(better):
        for k in range(size + 1):
            room[KEPT, k] = where(better, room[BEST, k], room[KEPT, k])
        at_edge = (d_a < REGULAR_RATIO * abs(c)) | (d_a < REGULAR_FLOOR)
        result[STATUS] = where(better, where(at_edge, BOUNDARY, ending), result[STATUS])
        result[LOG_LIKELIHOOD] = where(better, height, result[LOG_LIKELIHOOD])
        result[GAIN] = where(better, climb[shelf.LAST_GAIN], result[GAIN])
        room[_MERIT, size] = where(better, merit, room[_MERIT, size])
        for k in range(2):
            reached = where(ending == CONVERGED, room[BEST, k], math.nan)
            room[k, size + _RIVAL] = where(better, reached, room[k, size + _RIVAL])


@inline
def _copy_counts(room: Floats, size: int, source: int, target: int) -> None:
    for k in range(size):
        room[target, k], room[target + 1, k] = room[source, k], room[source + 1, k]


@inline
def _fit_shelf(tables_on: Shelf, observed: bool) -> int:
    rooms, used, size, work, system = tables_on
    # A long table is searched in a coarser form, and only the winner is climbed in full.
    searched, coarse = size, size > 2 * _COARSE_SIZE
    for i in range(used):
        if coarse:
            _copy_counts(rooms[i], size, 0, ASIDE)
            searched = tables.coarsen(rooms[i][ASIDE:], size, _COARSE_SIZE, rooms[i])
        _forget(rooms[i], searched)
        rooms[i, RESULT, ITERATIONS] = 0.0
    for turn in range(_FROM_INSIDE + 1 if coarse else len(_STARTS)):
        attempt = _ORDER[turn] if turn < len(_STARTS) else turn
        for i in range(used if attempt == _FROM_EDGE else 0):
            room, searched = rooms[i], size
            _copy_counts(room, size, ASIDE, 0)
            room[ASIDE, 0], room[ASIDE, 1] = room[KEPT, 0], room[KEPT, 1]
            _forget(room, size)
        posed = Shelf(rooms, used, searched, work, system)
        for i in range(used):
            _set_out(stack.pose(posed, rooms[i])[0], attempt)
        shelf.climb_all(_height, _step_unless_beaten, stack.pose, posed, searched + 2, searched + 1)
        for i in range(used):
            _keep_if_better(rooms[i], searched, attempt)
    for i in range(used):
        room = rooms[i]
        problem = stack.pose(tables_on, room)[0]
        for k in range(size + 1):
            room[BEST, k] = room[TRIAL, k] = room[KEPT, k]
        _regularise(room[TRIAL], size)
        log_likelihood(problem, room[TRIAL])
        assemble(problem, room[TRIAL], observed & (room[RESULT, STATUS] == CONVERGED))
        stack.conclude(problem)
    return size + 1


@entry
def fit(counts: Floats, merge_runs: bool, observed: bool, results: Floats, space: Workspace) -> int:
    return stack.fit_stack(
        tables.proper_degeneracy, _fit_shelf, counts, merge_runs, observed, results, space
    )


@entry
def linearise(
    counts: Floats, observed: bool, params: Floats, out: stack.Linear, space: Workspace
) -> float:
    return stack.linearise_stack(
        log_likelihood, assemble, score, counts, observed, params, out, space
    )


@inline
def _scales(lean: float) -> tuple[float, float, float]:
    return math.sqrt(2.0), lean, 1.0


# At d_a = 0 itself the kernel holds it. The likelihood is level there, so a search for a peak must
# start well inside.
_survey = profile.surveyor(log_likelihood, assemble, _start_cutoffs, _scales, 1e-13, 0.3)


@entry
def survey(counts: Floats, starts: Floats, found: Survey, guides: Floats, space: Workspace) -> None:
    _survey(counts, starts, found, guides, space)
