"""The binormal likelihood of one table: FPF = Φ(−c), TPF = Φ(a − bc).

Parameters are a, b, then the cutoffs. Both classes' edges lie end to end in the workspace, so that
one vectorised loop serves them. With K categories they are

    −∞, c₁ … c_{K−1}, ∞,   −∞, bc₁ − a … bc_{K−1} − a, ∞

and a cell is numbered as its lower edge.
"""

import math

from binormal_ml.arrays import Floats
from binormal_ml.kernels import bordered, profile, shelf, stack, start, tables
from binormal_ml.kernels.bordered import DIAGONAL, GRADIENT, WITH_FIRST, WITH_PREVIOUS, WITH_SECOND
from binormal_ml.kernels.compiler import entry, inline, kernel
from binormal_ml.kernels.compiler.packs import Mask, Real, any_lane, every_lane, where
from binormal_ml.kernels.normal import (
    DENSITY,
    DEVIATE,
    LOG_DENSITY_AT_ZERO,
    TAIL,
    between,
    exp,
    log,
    mills_ratio,
    padded,
    tabulate,
)
from binormal_ml.kernels.rows import GAIN, ITERATIONS, LOG_LIKELIHOOD, MAX_DEVIATE, STATUS, Survey
from binormal_ml.kernels.shelf import BEST, CLIMB, RESULT, STEP, TRIAL, Shelf
from binormal_ml.kernels.stack import Workspace
from binormal_ml.kernels.tables import Problem

#: Rows of the workspace, after those of `tabulate`. For each cell: p, ln p, and the density at its
#: lower and its upper edge, over p.
PROBABILITY, LOG_PROBABILITY, LOWER, UPPER = range(3, 7)
WORK_ROWS = 7
UNDERFLOW = 1e-280


@kernel
def _tabulate_cells(problem: Problem, params: Floats) -> None:
    """Fill the workspace with all that the derivatives need."""
    size, work = problem.size, problem.work
    for k in range(1, size):
        work[DEVIATE, k] = params[k + 1]
        work[DEVIATE, size + 1 + k] = params[1] * params[k + 1] - params[0]
    for group in range(2):
        tabulate(work, group * (size + 1), group * (size + 1) + size)
    for group in range(2):
        first = group * (size + 1)
        for cell in range(first, first + padded(work, size)):
            work[PROBABILITY, cell] = p = between(work[TAIL, cell], work[TAIL, cell + 1])
            inverse = 1.0 / p
            work[LOWER, cell] = work[DENSITY, cell] * inverse
            work[UPPER, cell] = work[DENSITY, cell + 1] * inverse
        for cell in range(first, first + size):
            if any_lane(work[PROBABILITY, cell] < UNDERFLOW):
                _mend_remote_cell(work, cell)


@kernel
def log_likelihood(problem: Problem, params: Floats) -> Real:
    table, size, work = problem.table, problem.size, problem.work
    feasible = params[1] > 0.0
    for k in range(2, size):
        feasible &= params[k + 1] > params[k]
    _tabulate_cells(problem, params)
    total = 0.0
    for group in range(2):
        first = group * (size + 1)
        for cell in range(first, first + padded(work, size)):
            p = work[PROBABILITY, cell]
            work[LOG_PROBABILITY, cell] = where(p < UNDERFLOW, work[LOG_PROBABILITY, cell], log(p))
        for k in range(size):
            count = table[group, k]
            total += where(count > 0.0, count * work[LOG_PROBABILITY, first + k], 0.0)
    return where(feasible, total, -math.inf)


@kernel
def _mend_remote_cell(work: Floats, cell: int) -> None:
    """ln p, φ(lower)/p and φ(upper)/p where a cell is so far out that p itself underflows."""
    lower, upper = work[DEVIATE, cell], work[DEVIATE, cell + 1]
    above, remote = lower > 0.0, work[PROBABILITY, cell] < UNDERFLOW
    near, far = where(above, lower, -upper), where(above, upper, -lower)
    decay = exp(0.5 * (near - far) * (near + far))
    scaled = mills_ratio(near) - decay * mills_ratio(far)
    valid = (near > 0.0) & (scaled > 0.0)
    log_p = where(valid, LOG_DENSITY_AT_ZERO - 0.5 * near * near + log(scaled), -math.inf)
    inverse = where(valid, 1.0 / scaled, 0.0)
    work[LOG_PROBABILITY, cell] = where(remote, log_p, work[LOG_PROBABILITY, cell])
    work[LOWER, cell] = where(remote, where(above, 1.0, decay) * inverse, work[LOWER, cell])
    work[UPPER, cell] = where(remote, where(above, decay, 1.0) * inverse, work[UPPER, cell])


@inline
def score(problem: Problem, params: Floats, group: int, category: int) -> bordered.Score:
    work, cell = problem.work, group * (problem.size + 1) + category
    lower, upper = work[LOWER, cell], work[UPPER, cell]
    if group == 0:
        return 0.0, 0.0, -lower, upper
    by_b = upper * work[DEVIATE, category + 1] - lower * work[DEVIATE, category]
    return lower - upper, by_b, -params[1] * lower, params[1] * upper


@kernel
def assemble(problem: Problem, params: Floats, observed: bool) -> None:
    """Fill the system with the gradient, and the observed or the expected information.

    Each cell adds count · score to the gradient, and weight · score · scoreᵀ to the information.
    A cutoff's row takes from the cells on either side of it.
    """
    table, size, work, system = problem.table, problem.size, problem.work, problem.system
    a, b = params[0], params[1]
    by_a = by_b = aa = ab = bb = 0.0
    pull0 = pull1 = with_a = with_b = diagonal = with_previous = 0.0
    for k in range(size):
        n0, n1, cell = table[0, k], table[1, k], size + 1 + k
        weight0 = n0 if observed else problem.negatives * work[PROBABILITY, k]
        weight1 = n1 if observed else problem.positives * work[PROBABILITY, cell]
        lower0, upper0 = work[LOWER, k], work[UPPER, k]
        lower1, upper1 = work[LOWER, cell], work[UPPER, cell]
        c = work[DEVIATE, k]
        score_a, score_b = lower1 - upper1, upper1 * work[DEVIATE, k + 1] - lower1 * c
        by_a, by_b = by_a + n1 * score_a, by_b + n1 * score_b
        weighted_a, weighted_b = weight1 * score_a, weight1 * score_b
        aa, ab, bb = aa + weighted_a * score_a, ab + weighted_a * score_b, bb + weighted_b * score_b
        below, above = b * lower1, b * upper1
        if k > 0:
            # The gradient in each class's deviate at the cutoff below this cell.
            pull0, pull1 = pull0 - n0 * lower0, pull1 - n1 * lower1
            with_a, with_b = with_a - weighted_a * below, with_b - weighted_b * below
            diagonal += weight0 * lower0 * lower0 + weight1 * below * below
            if observed:  # Φ″(z) = −z·φ(z)
                arc = (b * c - a) * pull1
                aa, ab, bb = aa + arc, ab - c * arc, bb + c * (c * arc)
                with_a, with_b = with_a - b * arc, with_b + b * (c * arc) - pull1
                diagonal += b * (b * arc) + c * pull0
            row = system[k + 1]
            row[GRADIENT], row[WITH_FIRST], row[WITH_SECOND] = pull0 + b * pull1, with_a, with_b
            row[DIAGONAL], row[WITH_PREVIOUS] = diagonal, with_previous
        pull0, pull1 = n0 * upper0, n1 * upper1
        with_a, with_b = weighted_a * above, weighted_b * above
        diagonal = weight0 * upper0 * upper0 + weight1 * above * above
        with_previous = -(weight0 * upper0 * lower0 + weight1 * above * below)
    system[0, GRADIENT], system[0, WITH_FIRST] = by_a, aa
    system[1, GRADIENT], system[1, WITH_FIRST], system[1, WITH_SECOND] = by_b, ab, bb


@inline
def newton_step(problem: Problem, params: Floats, step: Floats, hold: Mask) -> Real:
    assemble(problem, params, True)
    return bordered.solve(problem.system, problem.size + 1, step, hold)[0]


@inline
def _start(problem: Problem) -> None:
    room = problem.table
    crowded = start.binormal_start(problem, room[TRIAL])
    if any_lane(crowded):
        room[STEP, 0], room[STEP, 1] = room[TRIAL, 0], room[TRIAL, 1]
        start.binormal_cutoffs(room, problem.size, room[STEP])
        for k in range(2, problem.size + 1):
            room[TRIAL, k] = where(crowded, room[STEP, k], room[TRIAL, k])
    shelf.request_climb(room, every_lane(room, True))


@inline
def _fit_shelf(tables_on: Shelf, observed: bool) -> int:
    size = tables_on.size
    for i in range(tables_on.used):
        _start(stack.pose(tables_on, tables_on.rooms[i])[0])
    shelf.climb_all(log_likelihood, newton_step, stack.pose, tables_on, size, size + 1)
    for i in range(tables_on.used):
        room = tables_on.rooms[i]
        problem, result, climb = stack.pose(tables_on, room)[0], room[RESULT], room[CLIMB]
        result[STATUS], result[ITERATIONS] = climb[shelf.ENDING], climb[shelf.STEPS]
        result[GAIN], result[LOG_LIKELIHOOD] = climb[shelf.LAST_GAIN], climb[shelf.HEIGHT]
        _tabulate_cells(problem, room[BEST])
        assemble(problem, room[BEST], observed)
        stack.conclude(problem)
    return size + 1


@entry
def fit(counts: Floats, merge_runs: bool, observed: bool, results: Floats, space: Workspace) -> int:
    return stack.fit_stack(
        tables.degeneracy, _fit_shelf, counts, merge_runs, observed, results, space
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
    b = (1.0 + lean) / (1.0 - lean)
    return math.sqrt(1.0 + b * b), b, 0.5 * (1.0 + b) * (1.0 + b)


_survey = profile.surveyor(
    log_likelihood, assemble, start.binormal_cutoffs, _scales, -MAX_DEVIATE, -MAX_DEVIATE
)


@entry
def survey(counts: Floats, starts: Floats, found: Survey, guides: Floats, space: Workspace) -> None:
    _survey(counts, starts, found, guides, space)
