"""Solve a small dense positive-definite system, eliminating from the last unknown to the first.

Only the matrix's lower triangle counts.
"""

from binormal_ml.arrays import Floats
from binormal_ml.kernels.compiler import kernel
from binormal_ml.kernels.compiler.packs import Mask


@kernel
def factor(matrix: Floats, size: int) -> Mask:
    """Overwrite with Uᵀ·D⁻¹·U, the pivots inverted, and say whether it is positive definite."""
    definite = True
    for k in range(size - 1, -1, -1):
        definite &= matrix[k, k] > 0.0
        inverse = 1.0 / matrix[k, k]
        for i in range(k - 1, -1, -1):
            multiple = matrix[k, i] * inverse
            for j in range(i + 1):
                matrix[i, j] -= multiple * matrix[k, j]
        matrix[k, k] = inverse
    return definite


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
