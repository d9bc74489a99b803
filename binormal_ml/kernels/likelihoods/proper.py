"""The proper binormal likelihood of one table (Metz and Pan 1999).

Parameters are d_a, c, then the cutoffs v. With s = −1 for negatives and +1 for positives, and
q = √(1 + c²), a class's share below a cutoff is Φ(z₁) + Φ(z₂), less 1 if c < 0, where

    zⱼ = (1 + s·c)·v − d_a·wⱼ,     w₁ = s·q/2,     w₂ = q/(2c).

The second term is the far tail, where the likelihood ratio turns back. It vanishes as c → 0.
"""

import math

from binormal_ml.arrays import Floats
from binormal_ml.kernels import bordered, newton
from binormal_ml.kernels.compiler import inline, kernel
from binormal_ml.kernels.compiler.packs import Mask, Real, any_lane, where
from binormal_ml.kernels.normal import (
    INFINITE,
    TAIL_BELOW,
    between,
    density_and_tail,
    log,
)
from binormal_ml.kernels.rows import REGULAR_FLOOR, REGULAR_RATIO
from binormal_ml.kernels.tables import Problem

#: Rows of the workspace, with edges and cells numbered as in the binormal model. The last three
#: are the derivatives of the share below each edge; they are 0 at the outer edges.
NEAR_DENSITY, FAR_DENSITY, NEAR_TAIL, FAR_TAIL, PROBABILITY, INVERSE, BY_D, BY_C, BY_V = range(9)
WORK_ROWS = 9

#: A term's w, with its first and second derivatives by c.
Shift = tuple[Real, Real, Real]


@inline
def shifts(d_a: Real, c: Real, sign: float) -> tuple[Real, Real]:
    """d_a·w₁ and d_a·w₂."""
    half = 0.5 * d_a * math.sqrt(1.0 + c * c)
    return sign * half, where(c == 0.0, INFINITE, half / c)


@inline
def share_below(near_tail: Real, far_tail: Real, c: Real) -> Real:
    both = between(TAIL_BELOW, near_tail) + between(TAIL_BELOW, far_tail)
    return where(c < 0.0, between(-far_tail, near_tail), both)


@kernel
def log_likelihood(problem: Problem, params: Floats) -> Real:
    table, size, work = problem.table, problem.size, problem.work
    d_a, c = params[0], params[1]
    feasible = (d_a >= 0.0) & (abs(c) < 1.0)
    total = 0.0
    for group in range(2):
        sign, start = 2.0 * group - 1.0, group * (size + 1)
        near_shift, far_shift = shifts(d_a, c, sign)
        near, far = work[NEAR_TAIL], work[FAR_TAIL]
        for k in range(1, size):
            scaled = (1.0 + sign * c) * params[k + 1]
            work[NEAR_DENSITY, start + k], near[start + k] = density_and_tail(scaled - near_shift)
            work[FAR_DENSITY, start + k], far[start + k] = density_and_tail(scaled - far_shift)
        for k in range(size):
            edge = start + k
            if k == 0:
                p = share_below(near[edge + 1], far[edge + 1], c)
            elif k == size - 1:  # the share above, by the model's symmetry
                p = share_below(-near[edge], -far[edge], where(c == 0.0, -1.0, -c))
            else:
                p = between(near[edge], near[edge + 1]) + between(far[edge], far[edge + 1])
            # Cutoffs out of order, or past the bound on v, make a cell negative.
            feasible &= (p > 1e-300) | ((p >= 0.0) & (table[group, k] == 0.0))
            p = where(p > 1e-300, p, 1e-300)
            work[PROBABILITY, edge], work[INVERSE, edge] = p, 1.0 / p
            total += table[group, k] * log(p)
    return where(feasible, total, -math.inf)


@inline
def _add_edges(
    problem: Problem, params: Floats, group: int, near: Shift, far: Shift, observed: Mask
) -> None:
    """Differentiate a class's share below each cutoff, and add its curvature to the information."""
    table, size, work, system = problem.table, problem.size, problem.work, problem.system
    d_a, sign, start = params[0], 2.0 * group - 1.0, group * (size + 1)
    by_v = 1.0 + sign * params[1]
    # At d_a = 0 it stays put, and so does c on the chance line.
    free_d, free_c = where(d_a > 0.0, 1.0, 0.0), where((d_a > 0.0) | (params[1] != 0.0), 1.0, 0.0)
    dd, dc, cc = 1.0 - free_d, 0.0 * d_a, 1.0 - free_c
    for edge in range(start, start + size + 1, size):
        work[BY_D, edge] = work[BY_C, edge] = work[BY_V, edge] = 0.0
    for k in range(1, size):
        v, edge = params[k + 1], start + k
        pull = table[group, k - 1] * work[INVERSE, edge - 1] - table[group, k] * work[INVERSE, edge]
        pull = where(observed, pull, 0.0)
        share_d = share_c = share_v = vd = vc = vv = 0.0
        for row in range(NEAR_DENSITY, FAR_DENSITY + 1):
            w, w_slope, w_bend = near if row == NEAR_DENSITY else far
            z, by_d, by_c = by_v * v - d_a * w, -free_d * w, free_c * (sign * v - d_a * w_slope)
            density = work[row, edge]
            share_d, share_c = share_d + density * by_d, share_c + density * by_c
            share_v += density * by_v
            # −∇²Φ(z) = φ(z)·(z·∇z·∇zᵀ − ∇²z)
            weight = pull * density
            arc = weight * z
            arc_d, arc_c = arc * by_d, arc * by_c
            vd, vc, vv = vd + arc_d, vc + arc_c * by_v - weight * (free_c * sign), vv + arc
            dd += arc_d * by_d
            dc += arc_d * by_c + weight * (free_d * w_slope)
            cc += arc_c * by_c + weight * (d_a * w_bend)
        work[BY_D, edge], work[BY_C, edge], work[BY_V, edge] = share_d, share_c, share_v
        bordered.add_cutoff_terms(system[k + 1], vd * by_v, vc, vv * (by_v * by_v))
    bordered.add_curve_terms(system, dd, dc, cc)


@inline
def score(problem: Problem, params: Floats, group: int, category: int) -> bordered.Score:
    """Valid once `assemble` has run."""
    work, cell = problem.work, group * (problem.size + 1) + category
    inverse = work[INVERSE, cell]
    return (
        (work[BY_D, cell + 1] - work[BY_D, cell]) * inverse,
        (work[BY_C, cell + 1] - work[BY_C, cell]) * inverse,
        -work[BY_V, cell] * inverse,
        work[BY_V, cell + 1] * inverse,
    )


@kernel
def assemble(problem: Problem, params: Floats, observed: Mask) -> None:
    """Fill the system with the gradient and the observed or the expected information."""
    table, size, work = problem.table, problem.size, problem.work
    bordered.clear(problem.system, size + 1)
    c = params[1]
    q, over_c = math.sqrt(1.0 + c * c), where(c == 0.0, 0.0, 1.0 / c)
    over_q = 1.0 / q
    bend = 0.5 * over_q * over_q * over_q
    far = (
        0.5 * q * over_c,
        -0.5 * over_c * over_c * over_q,
        (2 * over_c * over_c + 3) * over_c * bend,
    )
    for group in range(2):
        sign = 2.0 * group - 1.0
        near = (0.5 * sign * q, 0.5 * sign * c * over_q, sign * bend)
        _add_edges(problem, params, group, near, far, observed)
        cases = problem.positives if group else problem.negatives
        for k in range(size):
            count = table[group, k]
            weight = where(observed, count, cases * work[PROBABILITY, group * (size + 1) + k])
            bordered.add_cell(problem.system, k, count, weight, score(problem, params, group, k))
    # On a flat ridge this gives a huge variance, where rounding might give a negative one.
    first, second = problem.system[0, bordered.WITH_FIRST], problem.system[1, bordered.WITH_SECOND]
    bordered.add_curve_terms(problem.system, 1e-11 * abs(first), 0.0 * c, 1e-11 * abs(second))


@inline
def newton_step(problem: Problem, params: Floats, step: Floats, hold: Mask) -> Real:
    """Newton's step where the likelihood is concave in the cutoffs, and Fisher's scoring elsewhere.

    A climb that drifts toward d_a = 0 or the chance line, where the likelihood is too flat for
    either, is given up: those edges have climbs of their own.
    """
    gain = 0.0 * params[1]
    for _ in range(2):
        assemble(problem, params, gain >= 0.0)
        gain = bordered.solve(problem.system, problem.size + 1, step, hold)[0]
        if not any_lane(gain < 0.0):
            break
    d_a, c = params[0], abs(params[1])
    to_edge = (d_a > 0.0) & (d_a < REGULAR_RATIO * c)
    to_chance = (d_a + c > 0.0) & (d_a + c < 0.1 * REGULAR_FLOOR)
    return where(to_edge | to_chance, newton.NO_STEP, gain)
