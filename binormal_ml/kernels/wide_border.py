"""Linear algebra for a regression: information tridiagonal in the cutoffs, with a wide border.

With n coefficients, `band` has a row for each edge of a category, from −∞ to ∞. Its columns are
the information shared with each coefficient, then the gradient, the edge's own information and
that shared with the edge before. `corner` is the coefficients' own block, as a lower triangle,
with their gradient in a last row.
"""

import math

from binormal_ml.arrays import Floats
from binormal_ml.kernels.compiler import kernel

#: The columns of `band` that follow the coefficients', counted from there.
GRADIENT, DIAGONAL, WITH_PREVIOUS = range(3)
_LEAST_PIVOT = 1e-14


@kernel
def clear(matrix: Floats) -> None:
    for i in range(matrix.shape[0]):
        for j in range(matrix.shape[1]):
            matrix[i, j] = 0.0


@kernel
def eliminate_cutoffs(band: Floats, corner: Floats) -> float:
    """Leave the profile information and gradient in `corner`, in time linear in the cutoffs.

    Each row of `band` is left with its cutoff's fall for a unit rise in each coefficient, and its
    Newton step if they stay. Returns the gain from that step; NaN if there is none.
    """
    size, last = corner.shape[0] - 1, band.shape[0] - 2
    corner[size, size] = inverse = 0.0
    for k in range(1, last + 1):
        link = band[k, size + WITH_PREVIOUS] if k > 1 else 0.0
        pivot = band[k, size + DIAGONAL] - link * link * inverse
        if not pivot > 0.0:
            return math.nan
        band[k - 1, size + WITH_PREVIOUS] = link * inverse
        inverse = 1.0 / pivot
        for i in range(size + 1):
            rest = band[k, i] - link * band[k - 1, i]
            band[k, i] = rest * inverse
            for j in range(i + 1):
                corner[i, j] -= rest * band[k, j]
    for k in range(last - 1, 0, -1):
        for i in range(size + 1):
            band[k, i] -= band[k, size + WITH_PREVIOUS] * band[k + 1, i]
    return -corner[size, size]


@kernel
def solve_corner(corner: Floats, basis: Floats, reduced: Floats, step: Floats) -> float:
    """Fill in the coefficients' Newton step among the combinations of `basis`'s rows.

    Where the likelihood curves upward, the size of its curvature still makes a step uphill.
    Returns the gain, gradient · step.
    """
    free, size = basis.shape
    clear(reduced)
    for a in range(free):
        for i in range(size):
            reduced[free, a] += basis[a, i] * corner[size, i]
            product = 0.0
            for j in range(size):
                product += basis[a, j] * (corner[i, j] if j < i else corner[j, i])
            for b in range(a + 1):
                reduced[a, b] += product * basis[b, i]

    gain = 0.0
    for a in range(free):
        pivot = math.copysign(abs(reduced[a, a]) + _LEAST_PIVOT, reduced[a, a])
        for i in range(free, a, -1):
            multiple = reduced[i, a] / pivot
            for j in range(a + 1, i + 1):
                reduced[i, j] -= multiple * reduced[j, a]
            reduced[i, a] = multiple
        gain += reduced[free, a] * reduced[free, a] * abs(pivot)
        reduced[free, a] *= math.copysign(1.0, pivot)
    for a in range(free - 1, -1, -1):
        for j in range(a + 1, free):
            reduced[free, a] -= reduced[j, a] * reduced[free, j]
        for i in range(size):
            step[i] += reduced[free, a] * basis[a, i]
    return gain


@kernel
def substitute(band: Floats, size: int, share: float, step: Floats) -> None:
    """Given the coefficients' step, fill in the cutoffs'; then take a share of the whole."""
    for k in range(1, band.shape[0] - 1):
        change = band[k, size + GRADIENT]
        for i in range(size):
            change -= band[k, i] * step[i]
        step[size + k - 1] = share * change
    for i in range(size):
        step[i] *= share
