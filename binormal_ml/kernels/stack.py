"""Run a one-curve model over a stack of tables, a pack of like-sized tables at a time."""

import math
from collections.abc import Callable

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.kernels import bordered, newton, tables
from binormal_ml.kernels.codes import (
    COVARIANCE,
    DEGENERATE,
    FAILED,
    GAIN,
    ITERATIONS,
    LIMIT,
    LOG_LIKELIHOOD,
    PARAMS,
    REGULAR,
    SIZE,
    STATUS,
)
from binormal_ml.kernels.compile import inline, template
from binormal_ml.kernels.packs import LANES, Real, aligned_zeros, as_reals, lane_of

#: Rows of the `room`: the table's two, the points of the Newton loop, the best of several
#: climbs, and two for a coarser table.
POINTS = 2
BEST, TRIAL, STEP = POINTS + newton.BEST, POINTS + newton.TRIAL, POINTS + newton.STEP
KEPT, COARSE = POINTS + 4, POINTS + 5

#: Status, log-likelihood, iterations, gain, and the covariance as (first, cross, second).
Outcome = tuple[Real, Real, Real, Real, Real, Real, Real]
Workspace = tuple[Floats, Floats, Floats, Floats]


def workspace(categories: int, work_rows: int, packed: bool) -> Workspace:
    """Room for a table and its points, a likelihood's work, its system, and the room by lane."""
    shapes = (
        (COARSE + 2, categories + 1),
        (work_rows, 2 * (categories + LANES)),
        (categories + 2, bordered.COLUMNS),
    )
    if packed:
        room, work, system = (aligned_zeros(*shape, LANES) for shape in shapes)
        return room, work, system, room.transpose(2, 0, 1)
    room, work, system = map(np.zeros, shapes)
    return room, work, system, room[np.newaxis]


@template
def fit_stack(
    limit_of: Callable[..., int],
    fit_pack: Callable[..., Outcome],
    counts: Floats,
    merge_runs: bool,
    observed: bool,
    results: Floats,
    space: Workspace,
) -> None:
    """Fit each table of (2, n, K) counts. A row of `results` gets the parameters that it holds."""
    room, work, system, lanes = space
    smallest, largest = counts.shape[2], 0
    for i in range(len(results)):
        size = tables.condense(counts[0, i], counts[1, i], merge_runs, lanes[0])
        _blank(results[i], size, limit_of(lanes[0], size))
        smallest, largest = min(smallest, size), max(largest, size)
    for size in range(smallest, largest + 1):
        first = _next_table(results, 0, size)
        while first < len(results):
            i = first
            for lane in range(len(lanes)):
                # Spare lanes repeat a table, so that they finish when it does.
                source = i if i < len(results) else first
                tables.condense(counts[0, source], counts[1, source], merge_runs, lanes[lane])
                i = _next_table(results, i + 1, size)
            problem = tables.pose(as_reals(room), size, as_reals(work), as_reals(system))
            outcome = fit_pack(problem, lanes, observed)
            for lane in range(len(lanes)):
                if first < len(results):
                    _record(results[first], outcome, lane, lanes[lane, BEST])
                    first = _next_table(results, first + 1, size)


@inline
def _next_table(results: Floats, i: int, size: int) -> int:
    while i < len(results) and (results[i, SIZE] != size or results[i, LIMIT] != REGULAR):
        i += 1
    return i


@inline
def _blank(row: Floats, size: int, limit: int) -> None:
    for k in range(len(row)):
        row[k] = math.nan
    row[STATUS], row[LIMIT], row[SIZE], row[ITERATIONS] = DEGENERATE, limit, size, 0


@inline
def _record(row: Floats, outcome: Outcome, lane: int, params: Floats) -> None:
    status, value, iterations, gain, first, cross, second = outcome
    row[STATUS] = lane_of(status, lane) if lane_of(first, lane) > 0.0 else FAILED
    row[ITERATIONS], row[GAIN] = lane_of(iterations, lane), lane_of(gain, lane)
    if row[STATUS] != FAILED:
        row[LOG_LIKELIHOOD] = lane_of(value, lane)
        row[COVARIANCE], row[COVARIANCE + 3] = lane_of(first, lane), lane_of(second, lane)
        row[COVARIANCE + 1] = row[COVARIANCE + 2] = lane_of(cross, lane)
        for k in range(min(int(row[SIZE]) + 1, len(row) - PARAMS)):
            row[PARAMS + k] = params[k]


@template
def linearise_stack(
    log_likelihood: Callable[..., float],
    assemble: Callable[..., None],
    score: Callable[..., bordered.Score],
    counts: Floats,
    merge_runs: bool,
    observed: bool,
    params: Floats,
    inverse: Floats,
    influence: Floats,
    merged: Integers,
    space: Workspace,
) -> float:
    """For each table at its `params`, the first m rows of the inverse information (m ≠ 1).

    `inverse` is (n, m, parameters). Unless it is empty, `influence` (n, m, 2, K) gets the effect
    on those m parameters of one case in each cell: the inverse information times its score.
    The last table's log-likelihood is returned; without `influence`, its system is left too.
    """
    room, work, system, _ = space
    value = math.nan
    for i in range(len(params)):
        size = tables.condense(counts[0, i], counts[1, i], merge_runs, room)
        tables.merged_categories(counts[0, i], counts[1, i], merge_runs, merged)
        problem = tables.pose(room, size, work, system)
        value = log_likelihood(problem, params[i])
        rows = inverse[i]
        for m in range(len(rows)):
            if m != 1:  # the second row comes with the first
                assemble(problem, params[i], observed)
                for k in range(size + 1):
                    system[k, bordered.GRADIENT] = 1.0 if k == m else 0.0
                _, _, cross, variance = bordered.solve(system, size + 1, rows[m])
                if m == 0:
                    bordered.substitute(system, size + 1, cross, variance, rows[1])
        for group in range(influence.shape[2]):
            for k in range(influence.shape[3]):
                cell = merged[k]
                first, second, lower, upper = score(problem, params[i], group, cell)
                for m in range(len(rows)):
                    cutoffs = lower * rows[m, cell + 1] + upper * rows[m, min(cell + 2, size)]
                    influence[i, m, group, k] = first * rows[m, 0] + second * rows[m, 1] + cutoffs
        if influence.shape[2] == 0:
            assemble(problem, params[i], observed)
    return value
