"""Numbers that the kernels and the layers above them agree on. Importing this loads no Numba."""

#: How a fit ended.
CONVERGED, BOUNDARY, DEGENERATE, FAILED = range(4)
#: The limit that fits exactly where no finite maximum does. The two kinds are bits.
REGULAR, HORIZONTAL, VERTICAL, BOTH = range(4)

#: Columns of a row of results. For one curve, a 2 × 2 covariance and the parameters follow; for
#: a pair, a 4 × 4 one.
STATUS, LIMIT, SIZE, ITERATIONS, GAIN, LOG_LIKELIHOOD, COVARIANCE = range(7)
PARAMS = COVARIANCE + 4
PAIRED_PARAMS = COVARIANCE + 16

#: The proper model's information is singular at d_a = 0. It is taken no nearer than d_a at this
#: multiple of |c|, or at this floor; there an index's variance has all but reached its limit.
REGULAR_RATIO, REGULAR_FLOOR = 0.2, 1e-3
