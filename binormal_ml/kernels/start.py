"""Starting values for one curve."""

import math
from collections.abc import Callable

from binormal_ml.arrays import Floats
from binormal_ml.kernels.compiler import inline, kernel
from binormal_ml.kernels.compiler.packs import Mask, Real, any_lane, every_lane, where
from binormal_ml.kernels.normal import (
    TAIL_BELOW,
    between,
    clip,
    density_and_tail,
    larger,
    rough_quantile,
    smaller,
)
from binormal_ml.kernels.tables import Problem, totals

_MAX_POINTS = 128
# The cases that are taken to lie beyond a cutoff where a class has none.
_LEAST = 0.1


@kernel
def binormal_start(problem: Problem, params: Floats) -> Mask:
    """A weighted line through the observed points on normal-deviate axes, and cutoffs on it.

    Returns where the cutoffs will not do, so that `pooled_cutoffs` must replace them.
    """
    work = problem.work
    deviate, precision = work[0], work[1]
    points = _observed_deviates(problem, deviate, precision)

    weights = x = y = xx = yy = 0.0
    for k in range(points):
        z0, z1, w0, w1 = deviate[k], deviate[points + k], precision[k], precision[points + k]
        weight = w0 * w1 / (w0 + 0.5 * w1)  # 1/Var(z₁ − b·z₀) at a usual b
        weights += weight
        x, y = x + weight * z0, y + weight * z1
        xx, yy = xx + weight * z0 * z0, yy + weight * z1 * z1
    x, y = x / weights, y / weights
    # The ratio of spreads is positive whatever the data, unlike a regression slope.
    b = math.sqrt((yy / weights - y * y + 1e-9) / (xx / weights - x * x + 1e-9))
    b = clip(b, 0.1, 10.0)
    a = b * x - y
    params[0], params[1] = a, b

    crowded = every_lane(params, points < problem.size - 1)
    for k in range(points):
        w0, w1 = precision[k], b * precision[points + k]
        params[2 + k] = (w0 * deviate[k] + w1 * (deviate[points + k] + a)) / (w0 + b * w1)
        crowded |= (k > 0) & (params[2 + k] <= params[1 + k] + 0.01)
    return crowded


@inline
def _observed_deviates(problem: Problem, deviate: Floats, precision: Floats) -> int:
    """Each class's Φ⁻¹(share below a cutoff) and its precision, at evenly spread cutoffs."""
    cutoffs = problem.size - 1
    points = cutoffs if cutoffs < _MAX_POINTS else _MAX_POINTS
    for group in range(2):
        cases = problem.positives if group else problem.negatives
        each = 1.0 / cases
        below, point, due = 0.0, group * points, 0
        for k in range(cutoffs):
            below += problem.table[group, k]
            due += points
            if due >= cutoffs:
                deviate[point] = clip(below, _LEAST, cases - _LEAST) * each
                precision[point] = cases
                due -= cutoffs
                point += 1
    for k in range(2 * points):
        share = deviate[k]
        z = rough_quantile(share)
        deviate[k] = z
        precision[k] *= share * (1.0 - share) * (2.55 + 0.87 * z * z)  # near φ²/(share·(1 − share))
    return points


@inline
def _binormal_share(params: Floats, cutoff: Real) -> tuple[Real, Real, Real, Real]:
    density0, tail0 = density_and_tail(cutoff)
    density1, tail1 = density_and_tail(params[1] * cutoff - params[0])
    return between(TAIL_BELOW, tail0), between(TAIL_BELOW, tail1), density0, params[1] * density1


@inline
def pooled_cutoffs(
    shares: Callable[..., tuple[Real, Real, Real, Real]],
    table: Floats,
    size: int,
    params: Floats,
    lowest: Real,
) -> None:
    """Cutoffs below which the curve expects as many cases, of both classes, as there are.

    They are in order and as far apart as the data ask, however many there are.
    `shares(params, cutoff)` gives each class's share below a cutoff, then their derivatives.
    """
    negatives, positives = totals(table, size)
    zero = 0.0 * negatives
    cutoff, target, expected, rate = lowest, zero, zero, zero
    for k in range(size - 1):
        here = table[0, k] + table[1, k]
        target += here
        tolerance = 0.05 * smaller(here, table[0, k + 1] + table[1, k + 1])
        low, high, reach = cutoff, zero + math.inf, zero + 1.0
        searching = every_lane(params, True)
        for _ in range(200):
            tangent = where((k > 0) | (rate > 0.0), cutoff + (target - expected) / rate, 0.0)
            limit = smaller(high, larger(low, zero) + reach)
            inside = (low < tangent) & (tangent < limit)
            reach = where(inside, reach, 2.0 * reach)
            cutoff = where(searching, where(inside, tangent, 0.5 * (low + limit)), cutoff)
            share0, share1, rate0, rate1 = shares(params, cutoff)
            expected = negatives * share0 + positives * share1
            rate = negatives * rate0 + positives * rate1
            searching &= abs(expected - target) >= tolerance
            if not any_lane(searching):
                break
            short = expected < target
            low, high = where(short, cutoff, low), where(short, high, cutoff)
        params[2 + k] = cutoff


@kernel
def binormal_cutoffs(table: Floats, size: int, params: Floats) -> None:
    lowest = -40.0 / where(params[1] < 1.0, params[1], 1.0) - abs(params[0] / params[1])
    pooled_cutoffs(_binormal_share, table, size, params, lowest)
