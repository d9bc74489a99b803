"""Solve a small dense positive-definite system, eliminating from the last unknown to the first.

A matrix is (rows, packs, LANES), so that a row operation takes a pack of columns at a time.
Only its lower triangle counts.
"""

from binormal_ml.arrays import Floats
from binormal_ml.kernels.compile import kernel
from binormal_ml.kernels.packs import LANES, as_reals


@kernel
def factor(blocks: Floats, matrix: Floats, size: int) -> bool:
    """Overwrite with Uᵀ·D⁻¹·U, the pivots inverted. `matrix` is the 2-D view of `blocks`."""
    rows = as_reals(blocks)
    for k in range(size - 1, -1, -1):
        if not matrix[k, k] > 0.0:
            return False
        inverse = 1.0 / matrix[k, k]
        for i in range(k - 1, -1, -1):
            multiple = matrix[k, i] * inverse
            for pack in range(i // LANES + 1):
                rows[i, pack] -= multiple * rows[k, pack]
        matrix[k, k] = inverse
    return True


@kernel
def solve(matrix: Floats, size: int, vector: Floats) -> None:
    """Solve in place. With `size` short of the whole, this inverts a leading Schur complement."""
    for k in range(size - 1, 0, -1):
        multiple = vector[k] * matrix[k, k]
        for i in range(k - 1, -1, -1):
            vector[i] -= multiple * matrix[k, i]
    for k in range(size):
        rest = vector[k]
        for i in range(k):
            rest -= matrix[k, i] * vector[i]
        vector[k] = rest * matrix[k, k]
