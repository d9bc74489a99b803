"""Run a one-curve model over a stack of tables."""

import math
from collections.abc import Callable

from binormal_ml.arrays import Floats, Integers
from binormal_ml.kernels import bordered, shelf, tables
from binormal_ml.kernels.compiler import inline, packs
from binormal_ml.kernels.compiler.packs import LANES, Real, as_reals, where
from binormal_ml.kernels.rows import (
    COVARIANCE,
    DEGENERATE,
    FAILED,
    ITERATIONS,
    LIMIT,
    LOG_LIKELIHOOD,
    PARAMS,
    REGULAR,
    SIZE,
    STATUS,
)
from binormal_ml.kernels.shelf import BEST, RESULT, STEP, Shelf

#: Further rows of a room: the best of several climbs, and two for a table that is set aside.
KEPT, ASIDE = shelf.ROWS, shelf.ROWS + 1

Workspace = tuple[Floats, Floats, Floats]
#: Rows of the inverse information, influences, and room for each category's place.
Linear = tuple[Floats, Floats, Integers]


def workspace(categories: int, work_rows: int, packed: bool) -> Workspace:
    """A shelf's rooms, a likelihood's work and its system."""
    return (
        shelf.empty_rooms(ASIDE + 2, categories + 2, packed),
        packs.zeros((work_rows, 2 * (categories + 1) + LANES), packed),
        packs.zeros((categories + 2, bordered.COLUMNS), packed),
    )


@inline
def fit_stack(
    limit_of: Callable[..., int],
    fit_shelf: Callable[..., int],
    counts: Floats,
    merge_runs: bool,
    observed: bool,
    results: Floats,
    space: Workspace,
) -> int:
    """Fit each table of (2, n, K) counts, and return how many fits failed.

    A row of `results` gets the parameters that it holds.
    """
    rooms, work, system = space
    for i in range(len(results)):
        results[i, STATUS] = shelf.UNSEEN
    reals = (as_reals(rooms), as_reals(work), as_reals(system))
    data = (counts, merge_runs, limit_of)
    shelf.fit_all(_load, fit_shelf, data, observed, results, PARAMS, reals)
    failures = 0
    for i in range(len(results)):
        failures += results[i, STATUS] == FAILED
    return failures


@inline
def _load(data: tuple[Floats, bool, Callable[..., int]], i: int, row: Floats, slot: Floats) -> None:
    counts, merge_runs, limit_of = data
    size = tables.condense(counts[0, i], counts[1, i], merge_runs, slot)
    limit, status = limit_of(slot, size), shelf.WAITING
    if limit != REGULAR:
        for k in range(len(row)):
            row[k] = math.nan
        status, row[LIMIT], row[ITERATIONS] = DEGENERATE, limit, 0.0
    row[STATUS], row[SIZE] = status, size


@inline
def pose(tables_on: Shelf, room: Floats) -> tuple[tables.Problem, Real]:
    """A room's table as a likelihood takes it, and its number of cases."""
    problem = tables.pose(room, tables_on.size, tables_on.work, tables_on.system)
    return problem, problem.negatives + problem.positives


@inline
def conclude(problem: tables.Problem) -> None:
    """Complete a room's result from the information in its system. A failure keeps no numbers."""
    room, size, result = problem.table, problem.size, problem.table[RESULT]
    _, first, cross, second = bordered.solve(
        problem.system, size + 1, room[STEP], packs.every_lane(room, False)
    )
    result[STATUS] = where(first > 0.0, result[STATUS], FAILED)
    result[LIMIT], result[SIZE] = REGULAR, size
    result[COVARIANCE], result[COVARIANCE + 3] = first, second
    result[COVARIANCE + 1] = result[COVARIANCE + 2] = cross
    failed = result[STATUS] == FAILED
    if packs.any_lane(failed):
        for k in range(LOG_LIKELIHOOD, PARAMS):
            result[k] = where(failed, math.nan, result[k])
        for k in range(size + 1):
            room[BEST, k] = where(failed, math.nan, room[BEST, k])


@inline
def linearise_stack(
    log_likelihood: Callable[..., float],
    assemble: Callable[..., None],
    score: Callable[..., bordered.Score],
    counts: Floats,
    observed: bool,
    params: Floats,
    out: Linear,
    space: Workspace,
) -> float:
    """For each table at its `params`, the first m rows of the inverse information (m ≠ 1).

    `inverse` is (n, m, parameters). Unless it is empty, `influence` (n, m, 2, K) gets the effect
    on those m parameters of one case in each cell: the inverse information times its score.
    The last table's log-likelihood is returned; without `influence`, its system is left too.
    """
    (inverse, influence, merged), (rooms, work, system) = out, space
    room = rooms[0]
    value = math.nan
    for i in range(len(params)):
        size = tables.condense(counts[0, i], counts[1, i], False, room)
        tables.merged_categories(counts[0, i], counts[1, i], False, merged)
        problem = tables.pose(room, size, work, system)
        value = log_likelihood(problem, params[i])
        rows = inverse[i]
        for m in range(len(rows)):
            if m != 1:  # the second row comes with the first
                assemble(problem, params[i], observed)
                for k in range(size + 1):
                    system[k, bordered.GRADIENT] = 1.0 if k == m else 0.0
                _, _, cross, variance = bordered.solve(system, size + 1, rows[m], False)
                if m == 0:
                    bordered.substitute(system, size + 1, cross, variance, rows[1])
        for group in range(influence.shape[2]):
            for k in range(influence.shape[3]):
                cell = merged[k]
                beyond = cell + 2 if cell + 2 < size else size
                first, second, lower, upper = score(problem, params[i], group, cell)
                for m in range(len(rows)):
                    cutoffs = lower * rows[m, cell + 1] + upper * rows[m, beyond]
                    influence[i, m, group, k] = first * rows[m, 0] + second * rows[m, 1] + cutoffs
        if influence.shape[2] == 0:
            assemble(problem, params[i], observed)
    return value
