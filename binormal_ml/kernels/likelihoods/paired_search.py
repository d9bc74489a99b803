"""The joint fit of a stack of paired tables, from their marginal fits."""

import math

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.kernels import dense, newton
from binormal_ml.kernels.codes import (
    BOUNDARY,
    CONVERGED,
    COVARIANCE,
    GAIN,
    ITERATIONS,
    LIMIT,
    LOG_LIKELIHOOD,
    PAIRED_PARAMS,
    STATUS,
)
from binormal_ml.kernels.compile import entry, inline, kernel
from binormal_ml.kernels.likelihoods import paired
from binormal_ml.kernels.likelihoods.paired import CORRELATIONS, CUTOFFS, Problem, log_likelihood
from binormal_ml.kernels.normal import TAIL_ABOVE, TAIL_BELOW, between, clip
from binormal_ml.kernels.packs import LANES, aligned_zeros

#: A correlation past this z, 1 − 3e-8, has reached ±1.
BOUND_Z = 9.0
_LONGEST_Z_STEP = 1.0
#: Places in the workspace.
GRADIENT, INFORMATION, _POINTS, _PLACES = 6, 8, 9, 10


def workspace(rows: int, columns: int) -> tuple[np.ndarray, ...]:
    """The arrays of a `Problem`, then the Newton loop's points and each category's place."""
    cells, size = (rows + 1) * (columns + 1) + LANES, CUTOFFS + rows + columns
    blocks = aligned_zeros(size, -(-size // LANES), LANES)
    return (
        np.zeros(2, dtype=np.intp),
        np.zeros((2, cells, 2), dtype=np.intp),
        np.ones((2, 3, cells)),
        np.zeros((2, 3, rows + columns + 2 + LANES)),
        np.zeros((2, 3, 2 * cells)),
        np.zeros((2, 5, rows + 1, columns + 1)),
        np.zeros(size),
        blocks,
        blocks.reshape(size, -1),
        np.zeros((4, size)),
        np.zeros((2, max(rows, columns) + 1), dtype=np.intp),
    )


@kernel
def _pose(negative: Floats, positive: Floats, space: tuple) -> Problem:
    """List the cells of one pair of (K + 1, L + 1) tables, leaving out empty categories."""
    places = space[_PLACES]
    unread = (negative.shape[0] - 1, negative.shape[1] - 1)
    for condition in range(2):
        for k in range(unread[condition] + 1):
            places[condition, k] = -1
    for i in range(unread[0] + 1):
        for j in range(unread[1] + 1):
            if negative[i, j] + positive[i, j] > 0.0:
                places[0, i] = places[1, j] = 0
    for condition in range(2):
        used = 0
        for k in range(unread[condition] + 1):
            if places[condition, k] == 0 or k == unread[condition]:
                places[condition, k] = used
                used += 1
    rows, columns = places[0, unread[0]], places[1, unread[1]]
    problem = Problem(rows, columns, *space[:_POINTS])

    for group in range(2):
        table, corners = positive if group else negative, problem.corners[group]
        front, back = 0, (rows + 1) * (columns + 1) - 2
        for i in range(unread[0] + 1):
            for j in range(unread[1] + 1):
                row, column = places[0, i], places[1, j]
                if row < 0 or column < 0:
                    continue
                corners[paired.EXCESS, row, column] = 0.0
                corners[paired.JOINT_DENSITY, row, column] = 0.0
                corners[paired.Y_GIVEN_X, row, column] = TAIL_ABOVE if column else TAIL_BELOW
                corners[paired.X_GIVEN_Y, row, column] = TAIL_ABOVE if row else TAIL_BELOW
                if row < rows or column < columns:
                    occupied = table[i, j] > 0.0
                    cell = front if occupied else back
                    front, back = front + occupied, back - (not occupied)
                    problem.cells[group, cell, 0], problem.cells[group, cell, 1] = row, column
                    problem.values[group, paired.COUNT, cell] = table[i, j]
        problem.occupied[group] = front
    return problem


@inline
def _mean_deviate(edges: Floats, k: int) -> float:
    p = between(edges[paired.TAIL, k], edges[paired.TAIL, k + 1])
    return (edges[paired.DENSITY, k] - edges[paired.DENSITY, k + 1]) / (p + 1e-300)


@inline
def _start_correlation(problem: Problem, params: Floats, group: int) -> float:
    """The correlation of the categories' mean deviates, made up for what grouping takes off."""
    paired.tabulate_edges(problem, params, group)
    cases = xx = yy = xy = 1e-9
    for cell in range(problem.occupied[group]):
        i, j = problem.cells[group, cell, 0], problem.cells[group, cell, 1]
        if i < problem.rows and j < problem.columns:
            count = problem.values[group, paired.COUNT, cell]
            x = _mean_deviate(problem.edges[group], i)
            y = _mean_deviate(problem.edges[group], problem.rows + 1 + j)
            cases += count
            xx, yy, xy = xx + count * x * x, yy + count * y * y, xy + count * x * y
    spread = math.sqrt(xx * yy)
    raw, kept = xy / spread, min(spread / cases, 1.0)
    return math.atanh(clip(raw / (kept + (1.0 - kept) * raw * raw), -0.95, 0.95))


@inline
def _hold_correlations(problem: Problem, params: Floats, both: bool) -> int:
    """Fix each correlation that has reached ±1, or in which the likelihood has gone flat.

    Returns them as bits.
    """
    gradient, information = problem.gradient, problem.information
    held = 0
    for group in range(2):
        z = CORRELATIONS + group
        flat = abs(gradient[z]) < 1e-6 and abs(information[z, z]) < 1e-4
        if both or flat or abs(params[z]) > BOUND_Z:
            held |= 1 << group
            for k in range(paired.parameter_count(problem)):
                information[z, k] = information[k, z] = 0.0
            gradient[z], information[z, z] = 0.0, 1.0
    return held


@kernel
def _newton_step(problem: Problem, params: Floats, step: Floats, hold: bool) -> float:
    """Newton's step where the likelihood is concave, and Fisher's scoring step elsewhere."""
    size = paired.parameter_count(problem)
    for attempt in range(2):
        paired.assemble(problem, params, attempt == 0)
        _hold_correlations(problem, params, hold)
        for k in range(size if attempt else 0):
            problem.information[k, k] *= 1.0 + 1e-9
        if dense.factor(problem.blocks, problem.information, size):
            for k in range(size):
                step[k] = problem.gradient[k]
            dense.solve(problem.information, size, step)
            longest = max(abs(step[CORRELATIONS]), abs(step[CORRELATIONS + 1]), _LONGEST_Z_STEP)
            gain, scale = 0.0, _LONGEST_Z_STEP / longest
            for k in range(size):
                step[k] *= scale
                gain += step[k] * problem.gradient[k]
            return abs(gain)
    return newton.NO_STEP


@entry
def fit(counts: Floats, observed: bool, todo: Integers, results: Floats, space: tuple) -> None:
    """Fit the pairs `todo` of (2, n, K + 1, L + 1) counts, from the parameters in `results`.

    The status is BOUNDARY, with no covariance, unless the climb ends at a regular maximum.
    The LIMIT column has a bit for each correlation that was held.
    """
    points = space[_POINTS]
    trial, column = points[newton.TRIAL], points[newton.STEP]
    for i in todo:
        problem, row = _pose(counts[0, i], counts[1, i], space), results[i]
        size, cases = paired.parameter_count(problem), 0.0
        for k in range(size):
            trial[k] = row[PAIRED_PARAMS + k]
        for group in range(2):
            trial[CORRELATIONS + group] = _start_correlation(problem, trial, group)
            for cell in range(problem.occupied[group]):
                cases += problem.values[group, paired.COUNT, cell]
        # A cell's probability is good to 1e-16 at best, which for a small one is a coarse log.
        cases = 1e6 + 100.0 * cases
        for _ in range(2):
            for k in range(size):
                points[newton.BEST, k] = trial[k]
            status, row[LOG_LIKELIHOOD], row[ITERATIONS], row[GAIN] = newton.maximise(
                log_likelihood, _newton_step, problem, size, cases, points
            )
            if row[ITERATIONS] > 0:
                break
            trial[CORRELATIONS] = trial[CORRELATIONS + 1] = 0.0  # an outlying cell underflowed
        for k in range(size):
            row[PAIRED_PARAMS + k] = points[newton.BEST, k]
        paired.assemble(problem, points[newton.BEST], observed)
        row[LIMIT], row[STATUS] = (
            _hold_correlations(problem, points[newton.BEST], np.bool_(False)),
            BOUNDARY,
        )
        regular = status == CONVERGED and row[LIMIT] == 0
        if regular and dense.factor(problem.blocks, problem.information, size):
            row[STATUS] = CONVERGED
            for m in range(CORRELATIONS):
                for k in range(CORRELATIONS):
                    column[k] = 1.0 if k == m else 0.0
                dense.solve(problem.information, CORRELATIONS, column)
                for k in range(m + 1):
                    row[COVARIANCE + 4 * m + k] = row[COVARIANCE + 4 * k + m] = column[k]


@entry
def derivatives(counts: Floats, params: Floats, observed: bool, space: tuple) -> float:
    """One pair's log-likelihood; its gradient and information are left in the workspace."""
    problem = _pose(counts[0], counts[1], space)
    value = log_likelihood(problem, params)
    paired.assemble(problem, params, observed)
    return value
