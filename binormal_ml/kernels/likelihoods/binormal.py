"""The binormal likelihood of one table: FPF = Φ(−c), TPF = Φ(a − bc).

Parameters are a, b, then the cutoffs. Both classes' edges lie end to end in the workspace, so that
one vectorised loop serves them. With K categories they are

    −∞, c₁ … c_{K−1}, ∞,   −∞, bc₁ − a … bc_{K−1} − a, ∞

and a cell is numbered as its lower edge.
"""

import math

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.kernels import bordered, contour, newton, stack, start, tables
from binormal_ml.kernels.compile import entry, inline, kernel
from binormal_ml.kernels.normal import (
    INFINITE,
    LOG_DENSITY_AT_ZERO,
    TAIL_ABOVE,
    TAIL_BELOW,
    between,
    exp,
    log,
    mills_ratio,
    padded,
    tabulate,
)
from binormal_ml.kernels.packs import Mask, Real, any_lane, lane_of, where
from binormal_ml.kernels.stack import BEST, POINTS, STEP, TRIAL, Outcome, Workspace
from binormal_ml.kernels.tables import Problem

#: Rows of the workspace. For each edge: z, φ(z), the signed tail. For each cell: p, ln p.
DEVIATE, DENSITY, TAIL, PROBABILITY, LOG_PROBABILITY = range(5)
WORK_ROWS = 5
UNDERFLOW = 1e-280


@kernel
def log_likelihood(problem: Problem, params: Floats) -> Real:
    table, size, work = problem.table, problem.size, problem.work
    a, b, z = params[0], params[1], work[DEVIATE]
    feasible = b > 0.0
    z[0] = z[size + 1] = -INFINITE
    for k in range(1, size):
        cutoff = params[k + 1]
        feasible &= cutoff > z[k - 1]
        z[k], z[size + 1 + k] = cutoff, b * cutoff - a
    z[size] = z[2 * size + 1] = INFINITE
    tabulate(z[1:], work[DENSITY, 1:], work[TAIL, 1:], 2 * size)
    work[DENSITY, 0] = work[DENSITY, 2 * size + 1] = 0.0
    work[TAIL, 0], work[TAIL, 2 * size + 1] = TAIL_BELOW, TAIL_ABOVE
    tail, probability, logarithm = work[TAIL], work[PROBABILITY], work[LOG_PROBABILITY]
    for cell in range(padded(z, 2 * size + 1)):
        probability[cell] = between(tail[cell], tail[cell + 1])
        logarithm[cell] = log(probability[cell])

    total = 0.0
    for group in range(2):
        for k in range(size):
            cell = group * (size + 1) + k
            log_p, remote = logarithm[cell], probability[cell] < UNDERFLOW
            if any_lane(remote):
                log_p = where(remote, _remote_cell(z[cell], z[cell + 1])[0], log_p)
            total += where(table[group, k] > 0.0, table[group, k] * log_p, 0.0)
    return where(feasible, total, -math.inf)


@kernel
def _remote_cell(lower: Real, upper: Real) -> tuple[Real, Real, Real]:
    """ln p, φ(lower)/p and φ(upper)/p for a cell so far out that p itself underflows."""
    above = lower > 0.0
    near, far = where(above, lower, -upper), where(above, upper, -lower)
    decay = exp(0.5 * (near - far) * (near + far))
    scaled = mills_ratio(near) - decay * mills_ratio(far)
    valid = (near > 0.0) & (scaled > 0.0)
    log_p = where(valid, LOG_DENSITY_AT_ZERO - 0.5 * near * near + log(scaled), -math.inf)
    inverse = where(valid, 1.0 / scaled, 0.0)
    return log_p, where(above, 1.0, decay) * inverse, where(above, decay, 1.0) * inverse


@inline
def score(problem: Problem, params: Floats, group: int, category: int) -> bordered.Score:
    work = problem.work
    cell = group * (problem.size + 1) + category
    inverse, remote = 1.0 / work[PROBABILITY, cell], work[PROBABILITY, cell] < UNDERFLOW
    lower, upper = work[DENSITY, cell] * inverse, work[DENSITY, cell + 1] * inverse
    if any_lane(remote):
        _, far_lower, far_upper = _remote_cell(work[DEVIATE, cell], work[DEVIATE, cell + 1])
        lower, upper = where(remote, far_lower, lower), where(remote, far_upper, upper)
    by_b = upper * work[DEVIATE, category + 1] - lower * work[DEVIATE, category]
    if group == 0:
        return 0.0, 0.0, -lower, upper
    return lower - upper, by_b, -params[1] * lower, params[1] * upper


@kernel
def assemble(problem: Problem, params: Floats, observed: bool) -> None:
    """Fill the system with the gradient, and the observed or the expected information."""
    table, size, work, system = problem.table, problem.size, problem.work, problem.system
    a, b = params[0], params[1]
    bordered.clear(system, size + 1)
    from_negative = from_positive = 0.0
    for k in range(size):
        n0, n1 = table[0, k], table[1, k]
        weight0 = n0 if observed else problem.negatives * work[PROBABILITY, k]
        weight1 = n1 if observed else problem.positives * work[PROBABILITY, size + 1 + k]
        score0, score1 = score(problem, params, 0, k), score(problem, params, 1, k)
        bordered.add_cell(system, k, n0, weight0, score0)
        bordered.add_cell(system, k, n1, weight1, score1)
        if observed and k > 0:
            # Φ″(z) = −z·φ(z), weighted by the gradient in each class's deviate at this cutoff.
            c = params[k + 1]
            pull0, pull1 = from_negative + n0 * score0[2], (from_positive + n1 * score1[2]) / b
            arc = (b * c - a) * pull1
            with_b = b * c * arc - pull1
            bordered.add_cutoff_terms(system[k + 1], 1.0, -b * arc, with_b, b * b * arc + c * pull0)
            bordered.add_curve_terms(system, arc, -c * arc, c * c * arc)
        from_negative, from_positive = n0 * score0[3], n1 * score1[3]


@inline
def newton_step(problem: Problem, params: Floats, step: Floats, hold: Mask) -> Real:
    assemble(problem, params, np.bool_(True))
    return bordered.solve(problem.system, problem.size + 1, step, hold)[0]


@kernel
def _fit_pack(problem: Problem, lanes: Floats, observed: bool) -> Outcome:
    room, size = problem.table, problem.size
    ordered = start.binormal_start(problem, room[TRIAL])
    for lane in range(len(lanes)):
        if not lane_of(ordered, lane):
            start.binormal_cutoffs(lanes[lane], size, lanes[lane, TRIAL])
    cases = problem.negatives + problem.positives
    status, value, iterations, gain = newton.maximise(
        log_likelihood, newton_step, problem, size + 1, cases, room[POINTS:]
    )
    assemble(problem, room[BEST], observed)
    _, first, cross, second = bordered.solve(problem.system, size + 1, room[STEP])
    return status, value, iterations, gain, first, cross, second


@entry
def fit(
    counts: Floats, merge_runs: bool, observed: bool, results: Floats, space: Workspace
) -> None:
    stack.fit_stack(tables.degeneracy, _fit_pack, counts, merge_runs, observed, results, space)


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
    ratio = 1.0 / math.cos(angle)
    params[0], params[1] = ratio * deviate, math.tan(angle)
    start.binormal_cutoffs(table, size, params)
    return ratio


_trace = contour.tracer(
    log_likelihood, assemble, _place, -contour.MAX_DEVIATE, -contour.MAX_DEVIATE
)


@entry
def trace(counts: Floats, scan: Floats, radii: Floats, contours: Floats, space: Workspace) -> None:
    _trace(counts, scan, radii, contours, space)
