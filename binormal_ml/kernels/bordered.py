"""Linear algebra for one curve: information tridiagonal in the cutoffs, with a two-row border.

A `system` has one row a parameter: the two of the curve, then the cutoffs, then a spare row.
"""

import math

from binormal_ml.arrays import Floats
from binormal_ml.kernels.compiler import inline, kernel
from binormal_ml.kernels.compiler.packs import Mask, Real, where
from binormal_ml.kernels.newton import NO_STEP

#: A row's columns: the gradient; the information shared with the curve's first and second
#: parameters; and for a cutoff, its own and that shared with the cutoff before it.
GRADIENT, WITH_FIRST, WITH_SECOND, DIAGONAL, WITH_PREVIOUS = range(5)
COLUMNS = 5

#: The derivatives of a cell's log-probability: by the curve's first and second parameters, and
#: by its lower and upper cutoffs.
Score = tuple[Real, Real, Real, Real]


@inline
def clear(system: Floats, size: int) -> None:
    for k in range(size + 1):
        for column in range(COLUMNS):
            system[k, column] = 0.0


@inline
def add_cell(system: Floats, category: int, count: Real, weight: Real, score: Score) -> None:
    """Add count · score to the gradient, and weight · score · scoreᵀ to the information."""
    first, second, lower, upper = score
    below, above = system[category + 1], system[category + 2]
    weighted = weight * first
    add_curve_terms(system, weighted * first, weighted * second, weight * second * second)
    system[0, GRADIENT] += count * first
    system[1, GRADIENT] += count * second
    below[GRADIENT] += count * lower
    above[GRADIENT] += count * upper
    lower_weight, upper_weight = weight * lower, weight * upper
    add_cutoff_terms(below, lower_weight * first, lower_weight * second, lower_weight * lower)
    add_cutoff_terms(above, upper_weight * first, upper_weight * second, upper_weight * upper)
    above[WITH_PREVIOUS] += lower_weight * upper


@inline
def add_cutoff_terms(row: Floats, first: Real, second: Real, diagonal: Real) -> None:
    row[WITH_FIRST] += first
    row[WITH_SECOND] += second
    row[DIAGONAL] += diagonal


@inline
def add_curve_terms(system: Floats, first: Real, cross: Real, second: Real) -> None:
    system[0, WITH_FIRST] += first
    system[1, WITH_FIRST] += cross
    system[1, WITH_SECOND] += second


@kernel
def solve(system: Floats, size: int, step: Floats, hold: Mask) -> tuple[Real, Real, Real, Real]:
    """Fill `step` with information⁻¹ · gradient, in O(size).

    With `hold`, only the cutoffs move. The system is overwritten, and its first two rows are left
    with the gradient and the information of the profile likelihood.

    Returns gradient · step, or NO_STEP unless the cutoffs' block is positive definite; and the
    covariance of the curve's two parameters as (first, cross, second), NaN unless all of it is.
    """
    g1, g2 = system[0, GRADIENT], system[1, GRADIENT]
    s11, s12, s22 = system[0, WITH_FIRST], system[1, WITH_FIRST], system[1, WITH_SECOND]
    gain = inverse = g = u = v = 0.0
    definite = True
    for k in range(2, size):
        row = system[k]
        factor = row[WITH_PREVIOUS] * inverse
        pivot = row[DIAGONAL] - factor * row[WITH_PREVIOUS]
        definite &= pivot > 0.0
        inverse = 1.0 / pivot
        g = row[GRADIENT] - factor * g
        u = row[WITH_FIRST] - factor * u
        v = row[WITH_SECOND] - factor * v
        g_scaled, u_scaled, v_scaled = g * inverse, u * inverse, v * inverse
        row[GRADIENT], row[WITH_FIRST], row[WITH_SECOND] = g_scaled, u_scaled, v_scaled
        row[WITH_PREVIOUS] = factor
        gain += g * g_scaled
        g1 -= u * g_scaled
        g2 -= v * g_scaled
        s11 -= u * u_scaled
        s12 -= u * v_scaled
        s22 -= v * v_scaled

    system[0, GRADIENT], system[1, GRADIENT] = g1, g2
    system[0, WITH_FIRST], system[1, WITH_FIRST], system[1, WITH_SECOND] = s11, s12, s22

    # Where the likelihood curves upward, the size of its curvature still makes a step uphill.
    over_s11 = 1.0 / s11
    slope = s12 * over_s11
    rest = s22 - slope * s12
    over_rest = 1.0 / rest
    second = where(hold, 0.0, (g2 - slope * g1) * abs(over_rest))
    first = where(hold, 0.0, g1 * abs(over_s11) - slope * second)
    substitute(system, size, first, second, step)
    gain = abs(gain + g1 * first + g2 * second)
    variance = where(definite & (s11 > 0.0) & (rest > 0.0), over_rest, math.nan)
    gain = where(definite & (gain < math.inf), gain, NO_STEP)
    return gain, over_s11 + slope * slope * variance, -slope * variance, variance


@inline
def substitute(system: Floats, size: int, first: Real, second: Real, step: Floats) -> None:
    """Given a solved system and the curve's two unknowns, fill in the cutoffs'."""
    step[0], step[1] = first, second
    carried = 0.0
    for k in range(size - 1, 1, -1):
        row = system[k]
        change = row[GRADIENT] - row[WITH_FIRST] * first - row[WITH_SECOND] * second - carried
        step[k] = change
        carried = row[WITH_PREVIOUS] * change
