"""The joint fit of a stack of paired tables, from their marginal fits."""

import math

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.kernels import bivariate, dense, newton, shelf
from binormal_ml.kernels.compiler import entry, inline, kernel, packs
from binormal_ml.kernels.compiler.packs import (
    LANES,
    Mask,
    Real,
    all_lanes,
    any_lane,
    as_reals,
    every_lane,
    where,
)
from binormal_ml.kernels.likelihoods import paired
from binormal_ml.kernels.likelihoods.paired import CORRELATIONS, CUTOFFS, Problem, log_likelihood
from binormal_ml.kernels.normal import DENSITY, DEVIATE, TAIL, between, clip, larger, log, smaller
from binormal_ml.kernels.rows import (
    BOUNDARY,
    CONVERGED,
    COVARIANCE,
    GAIN,
    ITERATIONS,
    LIMIT,
    LOG_LIKELIHOOD,
    PAIRED_PARAMS,
    SIZE,
    STATUS,
)
from binormal_ml.kernels.shelf import BEST, CLIMB, RESULT, STEP, TRIAL, Shelf

#: A correlation past this z, 1 − 3e-8, has reached ±1.
BOUND_Z = 9.0
_LONGEST_Z_STEP = 1.0
# A pair's size is one number, with its columns in this many low bits and its rows above them.
_COLUMN_BITS = 20
#: The place in the workspace of a `Problem`'s system.
SYSTEM = 3

Workspace = tuple[Floats, Floats, Floats, Floats, Integers]


def workspace(rows: int, columns: int, packed: bool) -> Workspace:
    """A shelf's rooms, the arrays of a `Problem`, and whether each category is used."""
    size = CUTOFFS + rows + columns
    return (
        shelf.empty_rooms(shelf.ROWS, max((rows + 1) * (columns + 1), size), packed),
        packs.zeros((2, bivariate.EDGE_ROWS, rows + columns + 2 + LANES), packed),
        packs.zeros((paired.PLANES, rows + 1, columns + 1), packed),
        packs.zeros((size, size - 1), packed),
        np.zeros((2, max(rows, columns) + 1), dtype=np.intp),
    )


@kernel
def _condense(negative: Floats, positive: Floats, used: Integers, slot: Floats) -> int:
    """Copy one pair of (K + 1, L + 1) tables without its empty categories, and return its size."""
    height, width = negative.shape
    for k in range(used.shape[1]):
        used[0, k] = used[1, k] = 0
    for i in range(height):
        for j in range(width):
            occupied = negative[i, j] + positive[i, j] > 0.0
            used[0, i] |= occupied
            used[1, j] |= occupied
    used[0, height - 1] = used[1, width - 1] = 1
    rows = cell = 0
    for i in range(height):
        rows += used[0, i]
        for j in range(width if used[0, i] else 0):
            slot[0, cell], slot[1, cell] = negative[i, j], positive[i, j]
            cell += used[1, j]
    return ((rows - 1) << _COLUMN_BITS) + cell // rows - 1


@inline
def _load(data: tuple[Floats, Integers], i: int, row: Floats, slot: Floats) -> None:
    counts, used = data
    row[STATUS], row[SIZE] = shelf.WAITING, _condense(counts[0, i], counts[1, i], used, slot)
    for k in range(len(row) - PAIRED_PARAMS):
        slot[TRIAL, k] = row[PAIRED_PARAMS + k]


@inline
def _pose(pairs_on: Shelf, room: Floats) -> tuple[Problem, Real]:
    rows, columns = pairs_on.size >> _COLUMN_BITS, pairs_on.size & ((1 << _COLUMN_BITS) - 1)
    edges, grid = pairs_on.work
    cases = 0.0
    for cell in range((rows + 1) * (columns + 1)):
        cases += room[0, cell] + room[1, cell]
    # A cell's probability is good to 1e-16 at best, which for a small one is a coarse log.
    return Problem(room, rows, columns, edges, grid, pairs_on.system), 1e6 + 100.0 * cases


@inline
def _start_correlation(problem: Problem, params: Floats, group: int) -> Real:
    """The correlation of the categories' mean deviates, made up for what grouping takes off."""
    paired.tabulate_edges(problem, params, group)
    edges, rows, columns = problem.edges[group], problem.rows, problem.columns
    mean = edges[DEVIATE]
    for k in range(rows + columns + 1):
        p = between(edges[TAIL, k], edges[TAIL, k + 1])
        mean[k] = (edges[DENSITY, k] - edges[DENSITY, k + 1]) / (p + 1e-300)
    cases = xx = yy = xy = 1e-9
    for i in range(rows):
        for j in range(columns):
            count, x, y = problem.table[group, i * (columns + 1) + j], mean[i], mean[rows + 1 + j]
            cases += count
            xx, yy, xy = xx + count * x * x, yy + count * y * y, xy + count * x * y
    spread = math.sqrt(xx * yy)
    raw, kept = xy / spread, smaller(spread / cases, 1.0)
    r = clip(raw / (kept + (1.0 - kept) * raw * raw), -0.95, 0.95)
    return 0.5 * log((1.0 + r) / (1.0 - r))


@kernel
def _hold_correlations(problem: Problem, params: Floats, both: Mask) -> Real:
    """Fix each correlation that has reached ±1, or in which the likelihood has gone flat.

    Returns them as bits.
    """
    system, gradient = problem.system, problem.system[len(problem.system) - 1]
    bits = 0.0
    for group in range(2):
        z = CORRELATIONS + group
        flat = (abs(gradient[z]) < 1e-6) & (abs(system[z, z]) < 1e-4)
        held = both | flat | (abs(params[z]) > BOUND_Z)
        bits += where(held, 1.0 + group, 0.0)
        if any_lane(held):
            for k in range(paired.parameter_count(problem)):
                system[z, k] = where(held, 0.0, system[z, k])
                system[k, z] = where(held, 1.0 if k == z else 0.0, system[k, z])
            gradient[z] = where(held, 0.0, gradient[z])
    return bits


@inline
def _newton_step(problem: Problem, params: Floats, step: Floats, hold: Mask) -> Real:
    """Newton's step where the likelihood is concave, and Fisher's scoring step elsewhere."""
    system, size = problem.system, paired.parameter_count(problem)
    gradient, definite = system[len(system) - 1], every_lane(system, True)
    for attempt in range(2):
        paired.assemble(problem, params, definite)
        _hold_correlations(problem, params, hold)
        for k in range(size if attempt else 0):
            system[k, k] *= where(definite, 1.0, 1.0 + 1e-9)
        definite = dense.factor(system, size)
        if all_lanes(definite):
            break
    for k in range(size):
        step[k] = gradient[k]
    dense.solve(system, size, step)
    longest = larger(abs(step[CORRELATIONS]), abs(step[CORRELATIONS + 1]))
    gain, scale = 0.0, _LONGEST_Z_STEP / larger(longest, _LONGEST_Z_STEP)
    for k in range(size):
        step[k] = where(definite, step[k] * scale, 0.0)
        gain += step[k] * gradient[k]
    return where(definite, abs(gain), newton.NO_STEP)


@inline
def _conclude(problem: Problem, observed: bool) -> None:
    """The status is BOUNDARY, with no covariance, unless the climb ended at a regular maximum.

    The LIMIT column has a bit for each correlation that was held.
    """
    room, system = problem.table, problem.system
    result, column = room[RESULT], room[STEP]
    result[LOG_LIKELIHOOD], result[SIZE] = log_likelihood(problem, room[BEST]), math.nan
    paired.assemble(problem, room[BEST], every_lane(room, observed))
    result[LIMIT] = _hold_correlations(problem, room[BEST], every_lane(room, False))
    regular = dense.factor(system, paired.parameter_count(problem))
    regular &= (result[STATUS] == CONVERGED) & (result[LIMIT] == 0.0)
    result[STATUS] = where(regular, CONVERGED, BOUNDARY)
    for m in range(CORRELATIONS):
        for k in range(CORRELATIONS):
            column[k] = 1.0 if k == m else 0.0
        dense.solve(system, CORRELATIONS, column)
        for k in range(m + 1):
            element = where(regular, column[k], math.nan)
            result[COVARIANCE + 4 * m + k] = result[COVARIANCE + 4 * k + m] = element


@inline
def _fit_shelf(pairs_on: Shelf, observed: bool) -> int:
    rooms, shape = pairs_on.rooms, _pose(pairs_on, pairs_on.rooms[0])[0]
    size, cells = paired.parameter_count(shape), (shape.rows + 1) * (shape.columns + 1)
    paired.prepare(shape)
    # Where an outlying cell underflows at the start, the second attempt is from r = 0.
    for attempt in range(2):
        for i in range(pairs_on.used):
            problem, trial = _pose(pairs_on, rooms[i])[0], rooms[i, TRIAL]
            for group in range(2):
                z = 0.0 if attempt else _start_correlation(problem, trial, group)
                trial[CORRELATIONS + group] = z
            shelf.request_climb(rooms[i], (attempt == 0) | (rooms[i, RESULT, ITERATIONS] == 0.0))
        shelf.climb_all(log_likelihood, _newton_step, _pose, pairs_on, cells, size)
        for i in range(pairs_on.used):
            result, climb = rooms[i, RESULT], rooms[i, CLIMB]
            climbed = (attempt == 0) | (result[ITERATIONS] == 0.0)
            result[STATUS] = where(climbed, climb[shelf.ENDING], result[STATUS])
            result[GAIN] = where(climbed, climb[shelf.LAST_GAIN], result[GAIN])
            result[ITERATIONS] = where(climbed, climb[shelf.STEPS], result[ITERATIONS])
    for i in range(pairs_on.used):
        _conclude(_pose(pairs_on, rooms[i])[0], observed)
    return size


@entry
def fit(counts: Floats, observed: bool, todo: Integers, results: Floats, space: Workspace) -> None:
    """Fit the pairs `todo` of (2, n, K + 1, L + 1) counts, from the parameters in `results`."""
    rooms, edges, grid, system, used = space
    for k in range(len(todo)):
        results[todo[k], STATUS] = shelf.UNSEEN
    reals = (as_reals(rooms), (as_reals(edges), as_reals(grid)), as_reals(system))
    shelf.fit_all(_load, _fit_shelf, (counts, used), observed, results, PAIRED_PARAMS, reals)


@entry
def derivatives(counts: Floats, params: Floats, observed: bool, space: Workspace) -> float:
    """One pair's log-likelihood; its gradient and information are left in the workspace."""
    rooms, edges, grid, system, used = space
    size = _condense(counts[0], counts[1], used, rooms[0])
    problem = _pose(Shelf(rooms, 1, size, (edges, grid), system), rooms[0])[0]
    paired.prepare(problem)
    value = log_likelihood(problem, params)
    paired.assemble(problem, params, observed)
    return value
