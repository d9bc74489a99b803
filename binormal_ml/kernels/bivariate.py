"""The bivariate normal distribution, with its correlation as Fisher's z = atanh r.

Integrals use an eight-point Gauss-Legendre rule, a pack of points at a time.
"""

import math

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.kernels.compiler import inline, kernel
from binormal_ml.kernels.compiler.packs import (
    LANES,
    Mask,
    Real,
    any_lane,
    lane_count,
    lane_of,
    lane_sum,
    lane_view,
    pack_from,
    where,
)
from binormal_ml.kernels.normal import (
    DENSITY,
    DENSITY_AT_ZERO,
    DEVIATE,
    between,
    density_and_tail,
    exp,
    larger,
    smaller,
)

_POINTS = 8
_nodes, _weights = np.polynomial.legendre.leggauss(_POINTS)
_NODES, _WEIGHTS = (_nodes + 1) / 2, _weights / 2
_PANEL_WIDTH = 0.6
_REACH, _NEGLIGIBLE = 38.0, -36.0
# Up to this z the series is the quicker. Once rⁿ is below this power, the rest is under 1e-14.
_SERIES_Z, _LAST_POWER = 1.1, 1e-11
#: `edges` has four rows for the series, after those of `tabulate`.
_HERMITE, EDGE_ROWS = 3, 7


@inline
def correlation(z: Real) -> tuple[Real, Real]:
    """r = tanh z, and √(1 − r²)."""
    growth = exp(z)
    share = 2.0 / (1.0 + growth * growth)
    return 1.0 - share, growth * share


@inline
def excess_grid(
    edges: Floats, rows: int, columns: int, z: Real, wanted: Mask, excess: Floats
) -> None:
    """Φ₂(x, y) − Φ(x)Φ(y) at the inner points of a grid, to about 1e-13.

    The columns of `edges` are x₀ … x_rows, then y₀ … y_columns, as `tabulate` leaves them.
    """
    moderate = wanted & (abs(z) < _SERIES_Z)
    _by_series(edges, rows, columns, where(moderate, correlation(z)[0], 0.0), excess)
    strong = where(wanted & (abs(z) >= _SERIES_Z), z, 0.0)
    for lane in range(lane_count(edges)):  # the work grows with z, so each table is on its own
        if lane_of(strong, lane):
            deviates = lane_view(edges[DEVIATE], lane)
            _by_integral(deviates, rows, columns, lane_of(strong, lane), lane_view(excess, lane))


@inline
def _by_series(edges: Floats, rows: int, columns: int, r: Real, excess: Floats) -> None:
    """The tetrachoric series, Σ rⁿ⁺¹/(n + 1)! · hₙ(x)·hₙ(y), four terms at a time.

    Here hₙ is φ times the nth Hermite polynomial, so that hₙ₊₁(x) = x·hₙ(x) − n·hₙ₋₁(x).
    """
    h0, h1, h2, h3 = edges[_HERMITE], edges[_HERMITE + 1], edges[_HERMITE + 2], edges[_HERMITE + 3]
    n, coefficient, power = 0.0, r, r * r * (r * r)
    remainder = power
    while n == 0.0 or any_lane(coefficient != 0.0):
        for k in range(1, rows + columns + 1):
            x = edges[DEVIATE, k]
            last, before = (h3[k], h2[k]) if n else (0.0, 0.0)
            h0[k] = first = x * last - (n - 1.0) * before if n else edges[DENSITY, k]
            h1[k] = second = x * first - n * last
            h2[k] = third = x * second - (n + 1.0) * first
            h3[k] = x * third - (n + 2.0) * second
        c1 = coefficient * (r * (1.0 / (n + 2.0)))
        c2 = c1 * (r * (1.0 / (n + 3.0)))
        c3 = c2 * (r * (1.0 / (n + 4.0)))
        for i in range(1, rows):
            x0, x1, x2, x3 = coefficient * h0[i], c1 * h1[i], c2 * h2[i], c3 * h3[i]
            for j in range(1, columns):
                y, so_far = rows + 1 + j, excess[i, j] if n else 0.0
                excess[i, j] = so_far + x0 * h0[y] + x1 * h1[y] + x2 * h2[y] + x3 * h3[y]
        coefficient = where(remainder > _LAST_POWER, c3 * (r * (1.0 / (n + 5.0))), 0.0)
        n, remainder = n + 4.0, where(remainder > _LAST_POWER, remainder * power, 0.0)


@kernel
def _by_integral(edges: Floats, rows: int, columns: int, z: float, excess: Floats) -> None:
    """The integral of the density over the correlation, from 0 to r (Plackett 1954).

    In z the integrand is equally smooth however near r comes to ±1.
    """
    panels = int(abs(z) * (1.0 / _PANEL_WIDTH)) + 1
    width = z / panels
    for panel in range(panels):
        for first in range(0, _POINTS, LANES):
            growth = exp((panel + pack_from(_NODES, first)) * width)
            decay = 1.0 / growth
            weight = pack_from(_WEIGHTS, first) * (width / math.pi) / (growth + decay)
            across, along = -0.125 * (1.0 + growth * growth), -0.125 * (1.0 + decay * decay)
            for i in range(1, rows):
                for j in range(1, columns):
                    gap, span = edges[i] - edges[rows + 1 + j], edges[i] + edges[rows + 1 + j]
                    exponent = gap * gap * across + span * span * along
                    if not panel + first:
                        excess[i, j] = lane_sum(weight * exp(exponent))
                    elif any_lane(exponent > _NEGLIGIBLE):
                        excess[i, j] += lane_sum(weight * exp(exponent))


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
    distance = larger(larger(x_low, y_low), -smaller(x_high, y_high))
    steepness = 2.0 + 2.0 * beta * smaller(larger(distance, 0.0), _REACH)
    total = 0.0
    for _ in range(2):  # upward in V, then again with X and Y exchanged, which reflects V
        v = larger((x_low - y_high) / (2 * beta), 0.0)
        end = smaller((x_high - y_low) / (2 * beta), _REACH)
        kinks = (x_low - y_low) / (2 * beta), (x_high - y_high) / (2 * beta)
        while v < end:
            stop = smaller(v + 3.0 / (steepness + v), end)
            for kink in kinks:
                stop = kink if v < kink < stop else stop
            height = 0.0
            for first in range(0, _POINTS, LANES):
                points = v + (stop - v) * pack_from(_NODES, first)
                shift = beta * points
                low = larger(x_low - shift, y_low + shift) / alpha
                high = smaller(x_high - shift, y_high + shift) / alpha
                inside = between(density_and_tail(low)[1], density_and_tail(high)[1])
                weight = DENSITY_AT_ZERO * pack_from(_WEIGHTS, first)
                height += lane_sum(weight * inside * exp(-0.5 * points * points))
            total += height * (stop - v)
            if height < 1e-13 * total and stop - v > 1e-6:
                break
            v = stop
        x_low, x_high, y_low, y_high = y_low, y_high, x_low, x_high
    return total
