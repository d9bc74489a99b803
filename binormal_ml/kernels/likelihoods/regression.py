"""The likelihood of ratings with covariates: P(rating ≤ k) = Φ((c_k − μ)/σ).

A reading's row of the design holds the columns in which μ is linear, then those in which ln σ is.
Each class has its own coefficients for them. Parameters are the negatives' coefficients, the
positives', then the cutoffs. A fit moves the coefficients only along the rows of a `basis`, which
is how the latent axis gets its origin and unit, and how a hypothesis is imposed.
"""

import math
from typing import NamedTuple

from binormal_ml.arrays import Floats, Integers
from binormal_ml.kernels import newton, wide_border
from binormal_ml.kernels.compiler import entry, inline, kernel
from binormal_ml.kernels.compiler.packs import LANES, where
from binormal_ml.kernels.normal import (
    DENSITY,
    DENSITY_AT_ZERO,
    DEVIATE,
    INFINITE,
    TAIL,
    between,
    exp,
    log,
    mills_ratio,
    tabulate,
)
from binormal_ml.kernels.wide_border import DIAGONAL, GRADIENT, WITH_PREVIOUS

#: Rows of `cells`, which has a column a reading: 1/σ; the deviates of its category's two edges;
#: the density at each over the category's probability p; and ln p.
PRECISION, LOWER, UPPER, AT_LOWER, AT_UPPER, LOG_PROBABILITY = range(6)
CELL_ROWS = 6
#: Rows of `edges`, which has a column for each edge of a category. After those of `tabulate`:
#: 1/p of the category below; the information that the edge's deviate z shares with the sum of all
#: deviates, and with the sum of their squares over 2; and two sums over the readings.
_INVERSE, _WITH_SUM, _WITH_SQUARES, _OWN, _LINK = range(3, 8)
EDGE_ROWS, SPARE_EDGES = 8, LANES + 2
#: The most that a step may change a coefficient of ln σ, and the size at which one has run away.
_LONGEST_SCALE_STEP, _RUNAWAY = 1.0, 12.0


class Problem(NamedTuple):
    design: Floats
    #: How many of the design's columns belong to μ.
    locations: int
    group: Integers
    category: Integers
    weight: Floats
    basis: Floats
    cells: Floats
    #: See `wide_border`.
    band: Floats
    corner: Floats
    reduced: Floats


@inline
def _density_and_tail(z: float, nearest: float) -> tuple[float, float]:
    """φ(z) and the signed tail, both times exp(nearest²/2) so that no cell is too remote."""
    density = DENSITY_AT_ZERO * exp(0.5 * (nearest - z) * (nearest + z))
    return density, math.copysign(density * mills_ratio(abs(z)), -z)


@inline
def _predictors(problem: Problem, params: Floats, i: int) -> tuple[float, float]:
    """A reading's μ and ln σ."""
    width = problem.design.shape[1]
    first, mean, log_spread = problem.group[i] * width, 0.0, 0.0
    for j in range(problem.locations):
        mean += problem.design[i, j] * params[first + j]
    for j in range(problem.locations, width):
        log_spread += problem.design[i, j] * params[first + j]
    return mean, log_spread


@kernel
def _fill_cells(problem: Problem, params: Floats) -> None:
    cells, (count, width) = problem.cells, problem.design.shape
    top = problem.band.shape[0] - 2
    precision, lower, upper = cells[PRECISION], cells[LOWER], cells[UPPER]
    for i in range(count):
        k = problem.category[i]
        mean, precision[i] = _predictors(problem, params, i)
        lower[i] = params[2 * width + k - 1] - mean if k > 0 else -INFINITE
        upper[i] = params[2 * width + k] - mean if k < top else INFINITE
    # These two loops have no branch, so they vectorise.
    for i in range(count):
        precision[i] = exp(where(abs(precision[i]) < 100.0, -precision[i], math.nan))
        lower[i] *= precision[i]
        upper[i] *= precision[i]
    at_lower, at_upper, logarithm = cells[AT_LOWER], cells[AT_UPPER], cells[LOG_PROBABILITY]
    for i in range(count):
        nearest = where(lower[i] > 0.0, lower[i], where(upper[i] < 0.0, upper[i], 0.0))
        below, lower_tail = _density_and_tail(lower[i], nearest)
        above, upper_tail = _density_and_tail(upper[i], nearest)
        scaled = between(lower_tail, upper_tail)
        inverse = where(scaled > 0.0, 1.0 / scaled, 0.0)
        at_lower[i], at_upper[i] = below * inverse, above * inverse
        logarithm[i] = where(scaled > 0.0, log(scaled) - 0.5 * nearest * nearest, -math.inf)


@kernel
def log_likelihood(problem: Problem, params: Floats) -> float:
    for k in range(2 * problem.design.shape[1] + 1, len(params)):
        if not params[k] > params[k - 1]:
            return -math.inf
    _fill_cells(problem, params)
    total = 0.0
    for i in range(len(problem.weight)):
        total += problem.weight[i] * problem.cells[LOG_PROBABILITY, i]
    return total


@kernel
def _add_cells(problem: Problem) -> None:
    """Add each reading's gradient and observed information."""
    design, cells, band, corner = problem.design, problem.cells, problem.band, problem.corner
    count, width = design.shape
    locations, size = problem.locations, 2 * width
    for i in range(count):
        weight = problem.weight[i]
        s, low, high = cells[PRECISION, i], cells[LOWER, i], cells[UPPER, i]
        # The derivatives of ln p by the two edges, by μ and by ln σ.
        by_low, by_high = -s * cells[AT_LOWER, i], s * cells[AT_UPPER, i]
        by_mean = -(by_low + by_high)
        by_spread = low * cells[AT_LOWER, i] - high * cells[AT_UPPER, i]
        # What −p″/p adds at each edge, as Φ″(z) = −z·φ(z): for the edge itself, and with ln σ.
        bend_low, bend_high = by_low * low * s, by_high * high * s
        twist_low, twist_high = by_low - by_low * low * low, by_high - by_high * high * high
        twist = -(twist_low * low + twist_high * high) / s
        mean_mean = weight * (by_mean * by_mean + bend_low + bend_high)
        mean_spread = weight * (by_mean * by_spread - twist_low - twist_high)
        spread_spread = weight * (by_spread * by_spread + twist)
        low_mean = weight * (by_low * by_mean - bend_low)
        high_mean = weight * (by_high * by_mean - bend_high)
        low_spread = weight * (by_low * by_spread + twist_low)
        high_spread = weight * (by_high * by_spread + twist_high)

        first, k = problem.group[i] * width, problem.category[i]
        band[k, size + GRADIENT] += weight * by_low
        band[k, size + DIAGONAL] += weight * (by_low * by_low + bend_low)
        band[k + 1, size + GRADIENT] += weight * by_high
        band[k + 1, size + DIAGONAL] += weight * (by_high * by_high + bend_high)
        band[k + 1, size + WITH_PREVIOUS] += weight * by_low * by_high
        for a in range(locations):
            x = design[i, a]
            corner[size, first + a] += weight * by_mean * x
            band[k, first + a] += low_mean * x
            band[k + 1, first + a] += high_mean * x
            for b in range(a + 1):
                corner[first + a, first + b] += mean_mean * x * design[i, b]
        for a in range(locations, width):
            x = design[i, a]
            corner[size, first + a] += weight * by_spread * x
            band[k, first + a] += low_spread * x
            band[k + 1, first + a] += high_spread * x
            for b in range(a + 1):
                shared = mean_spread if b < locations else spread_spread
                corner[first + a, first + b] += shared * x * design[i, b]


@kernel
def _profile(problem: Problem) -> float:
    wide_border.clear(problem.band)
    wide_border.clear(problem.corner)
    _add_cells(problem)
    return wide_border.eliminate_cutoffs(problem.band, problem.corner)


@kernel
def newton_step(problem: Problem, params: Floats, step: Floats, hold: bool) -> float:
    width = problem.design.shape[1]
    gain = _profile(problem)
    for j in range(2 * width):
        step[j] = 0.0
    if not hold:
        gain += wide_border.solve_corner(problem.corner, problem.basis, problem.reduced, step)
    longest = _LONGEST_SCALE_STEP
    for j in range(2 * width):
        if j % width >= problem.locations:
            longest = where(abs(step[j]) > longest, abs(step[j]), longest)
            gain = where(abs(params[j]) > _RUNAWAY, math.nan, gain)
    wide_border.substitute(problem.band, 2 * width, _LONGEST_SCALE_STEP / longest, step)
    return gain if gain < math.inf else newton.NO_STEP


@entry
def fit(problem: Problem, cases: float, points: Floats) -> tuple[float, float, float]:
    """Climb from `points[TRIAL]`. The workspace is left describing `points[BEST]`.

    Returns the status, the log-likelihood and the iterations.
    """
    status, value, iterations, _ = newton.maximise(
        log_likelihood, newton_step, problem, points.shape[1], cases, points
    )
    if not _profile(problem) < math.inf:
        problem.corner[0, 0] = math.nan
    return status, value, iterations


@entry
def expected_information(problem: Problem, params: Floats, edges: Floats) -> float:
    """Leave the coefficients' profile information in `corner`.

    `edges` comes as zeros, with a further row for each coefficient, and SPARE_EDGES more
    columns than cutoffs. In a
    reading's deviates z, the information is tridiagonal: φₖ²/pₖ + φₖ²/pₖ₊₁, and −φₖφₖ₊₁/pₖ₊₁.
    """
    design, band, corner, locations = (
        problem.design,
        problem.band,
        problem.corner,
        problem.locations,
    )
    count, width = design.shape
    size, last = 2 * width, band.shape[0] - 1
    z, density, tail, inverse = edges[DEVIATE], edges[DENSITY], edges[TAIL], edges[_INVERSE]
    with_sum, with_squares = edges[_WITH_SUM], edges[_WITH_SQUARES]
    for i in range(count):
        first = problem.group[i] * width
        mean, log_spread = _predictors(problem, params, i)
        s, weight = exp(-log_spread), problem.weight[i]
        for k in range(last - 1):
            z[k + 1] = (params[size + k] - mean) * s
        tabulate(edges, 0, last)
        for k in range(last):
            p = between(tail[k], tail[k + 1])
            inverse[k + 1] = where(p > 1e-300, weight / p, 0.0)
        for k in range(last - 1):
            below, above = density[k + 1] * inverse[k + 1], density[k + 1] * inverse[k + 2]
            own = density[k + 1] * (below + above)
            below, above = below * density[k], above * density[k + 2]
            with_sum[k + 1] = s * (own - below - above)
            with_squares[k + 1] = own * z[k + 1] - below * z[k] - above * z[k + 2]
            edges[_OWN, k + 1] += s * s * own
            edges[_LINK, k + 1] -= s * s * below
        mean_mean = mean_spread = spread_spread = 0.0
        for k in range(1, last):
            mean_mean += s * with_sum[k]
            mean_spread += s * with_squares[k]
            spread_spread += z[k] * with_squares[k]
        for a in range(width):
            x, shared = design[i, a], with_sum if a < locations else with_squares
            total = edges[EDGE_ROWS + first + a]
            for k in range(last):
                total[k] -= s * x * shared[k]
            for b in range(a + 1):
                both = (
                    mean_mean if a < locations else mean_spread if b < locations else spread_spread
                )
                corner[first + a, first + b] += both * x * design[i, b]
    wide_border.clear(band)
    for k in range(1, last):
        band[k, size + DIAGONAL], band[k, size + WITH_PREVIOUS] = edges[_OWN, k], edges[_LINK, k]
        for j in range(size):
            band[k, j] = edges[EDGE_ROWS + j, k]
    return wide_border.eliminate_cutoffs(band, corner)
