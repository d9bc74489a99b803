"""The bivariate normal distribution, with its correlation as Fisher's z = atanh r.

Integrals use an eight-point Gauss-Legendre rule, with the points in one pack.
"""

import math

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.kernels.compile import inline, kernel
from binormal_ml.kernels.normal import DENSITY_AT_ZERO, between, clip, density_and_tail, exp
from binormal_ml.kernels.packs import LANES, as_reals, lane_sum

_nodes, _weights = np.polynomial.legendre.leggauss(LANES)
_UNIT_RULE = np.array([[(_nodes + 1) / 2, _weights / 2]])
_PANEL_WIDTH = 0.6
_REACH = 38.0


@inline
def excess_grid(x: Floats, y: Floats, z: float, excess: Floats) -> None:
    """Φ₂(x, y) − Φ(x)Φ(y) at the inner points of a grid, to about 1e-13.

    It is the integral of the density over the correlation, from 0 to r (Plackett 1954). In z the
    integrand is equally smooth however near r comes to ±1.
    """
    rule = as_reals(_UNIT_RULE)
    panels = int(abs(z) / _PANEL_WIDTH) + 1
    width = z / panels
    for panel in range(panels):
        growth = exp((panel + rule[0, 0]) * width)
        decay = 1.0 / growth
        weight = rule[0, 1] * (width / math.pi) / (growth + decay)
        across, along = -0.125 * (1.0 + growth * growth), -0.125 * (1.0 + decay * decay)
        for i in range(1, len(x) - 1):
            for j in range(1, len(y) - 1):
                exponent = (x[i] - y[j]) ** 2 * across + (x[i] + y[j]) ** 2 * along
                excess[i, j] = lane_sum(weight * exp(exponent)) + (excess[i, j] if panel else 0.0)


@kernel
def small_rectangle(x_low: float, x_high: float, y_low: float, y_high: float, z: float) -> float:
    """A rectangle's probability to a relative accuracy, which differencing Φ₂ loses.

    With X = αU + βV and Y = αU − βV, integrate Φ's difference in U over V, the short axis.
    That integrand is log-concave, and smooth but for two kinks.
    """
    if z < 0.0:
        y_low, y_high = -y_high, -y_low
    beta = math.sqrt(1.0 / (1.0 + exp(2.0 * abs(z))))
    alpha = math.sqrt(1.0 - beta * beta)
    rule = as_reals(_UNIT_RULE)
    steepness = 2.0 + 2.0 * beta * min(max(0.0, x_low, y_low, -x_high, -y_high), _REACH)
    total = 0.0
    for _ in range(2):  # upward in V, then again with X and Y exchanged, which reflects V
        v, end = max((x_low - y_high) / (2 * beta), 0.0), min((x_high - y_low) / (2 * beta), _REACH)
        kinks = (x_low - y_low) / (2 * beta), (x_high - y_high) / (2 * beta)
        while v < end:
            stop = min(v + 3.0 / (steepness + v), end)
            for kink in kinks:
                stop = kink if v < kink < stop else stop
            points = v + (stop - v) * rule[0, 0]
            shift = beta * points
            low = clip(x_low - shift, y_low + shift, math.inf)
            high = clip(x_high - shift, -math.inf, y_high + shift)
            inside = between(density_and_tail(low / alpha)[1], density_and_tail(high / alpha)[1])
            height = DENSITY_AT_ZERO * lane_sum(rule[0, 1] * inside * exp(-0.5 * points * points))
            total += height * (stop - v)
            if height < 1e-13 * total and stop - v > 1e-6:
                break
            v = stop
        x_low, x_high, y_low, y_high = y_low, y_high, x_low, x_high
    return total
