"""Starting values for one curve."""

import math
from collections.abc import Callable

from binormal_ml.arrays import Floats
from binormal_ml.kernels.compile import inline, kernel, template
from binormal_ml.kernels.normal import (
    TAIL_BELOW,
    between,
    clip,
    density_and_tail,
    exp,
    padded,
    rough_quantile,
)
from binormal_ml.kernels.packs import Real, where
from binormal_ml.kernels.tables import Problem, totals

_MAX_POINTS = 128


@kernel
def binormal_start(problem: Problem, params: Floats) -> Real:
    """A weighted line through the observed points on normal-deviate axes, and cutoffs on it.

    Returns 1 where the cutoffs will do, and 0 where `pooled_cutoffs` must replace them.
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

    ordered = points == problem.size - 1
    for k in range(points):
        w0, w1 = precision[k], b * precision[points + k]
        params[2 + k] = (w0 * deviate[k] + w1 * (deviate[points + k] + a)) / (w0 + b * w1)
        ordered &= (k == 0) | (params[2 + k] > params[1 + k] + 0.01)
    return where(ordered, 1.0, 0.0)


@inline
def _observed_deviates(problem: Problem, deviate: Floats, precision: Floats) -> int:
    """Each class's Φ⁻¹(share below a cutoff) and its precision, at evenly spread cutoffs."""
    cutoffs = problem.size - 1
    points = min(cutoffs, _MAX_POINTS)
    for group in range(2):
        cases = problem.positives if group else problem.negatives
        below, point, due = 0.0, group * points, 0
        for k in range(cutoffs):
            below += problem.table[group, k]
            due += points
            if due >= cutoffs:
                deviate[point] = clip(below, 0.2, cases - 0.2) / cases
                precision[point] = cases
                due -= cutoffs
                point += 1
    for k in range(padded(deviate, 2 * points)):
        share = deviate[k]
        z = rough_quantile(share)
        deviate[k] = z
        precision[k] *= exp(-z * z) / (share * (1.0 - share))
    return points


@inline
def _binormal_share(params: Floats, cutoff: float) -> tuple[float, float, float, float]:
    density0, tail0 = density_and_tail(cutoff)
    density1, tail1 = density_and_tail(params[1] * cutoff - params[0])
    return between(TAIL_BELOW, tail0), between(TAIL_BELOW, tail1), density0, params[1] * density1


@template
def pooled_cutoffs(
    shares: Callable[..., tuple[float, float, float, float]],
    table: Floats,
    size: int,
    params: Floats,
    lowest: float,
) -> None:
    """Cutoffs below which the curve expects as many cases, of both classes, as there are.

    They are in order and as far apart as the data ask, however many there are.
    `shares(params, cutoff)` gives each class's share below a cutoff, then their derivatives.
    """
    negatives, positives = totals(table, size)
    cutoff, target, expected, rate = lowest, 0.0, 0.0, 0.0
    for k in range(size - 1):
        here = table[0, k] + table[1, k]
        target += here
        tolerance = 0.05 * min(here, table[0, k + 1] + table[1, k + 1])
        low, high, reach = cutoff, math.inf, 1.0
        for _ in range(200):
            cutoff = cutoff + (target - expected) / rate if k > 0 or rate > 0.0 else 0.0
            if not low < cutoff < min(high, max(low, 0.0) + reach):
                cutoff = 0.5 * (low + min(high, max(low, 0.0) + reach))
                reach *= 2.0
            share0, share1, rate0, rate1 = shares(params, cutoff)
            expected = negatives * share0 + positives * share1
            rate = negatives * rate0 + positives * rate1
            if abs(expected - target) < tolerance:
                break
            low, high = (cutoff, high) if expected < target else (low, cutoff)
        params[2 + k] = cutoff


@kernel
def binormal_cutoffs(table: Floats, size: int, params: Floats) -> None:
    lowest = -40.0 * max(1.0, 1.0 / params[1]) - abs(params[0] / params[1])
    pooled_cutoffs(_binormal_share, table, size, params, lowest)
