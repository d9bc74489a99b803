"""What the kernels and the layers above them agree on, and the kernels' results, decoded.

Nothing above this module knows the layout of a row. Importing it loads no Numba.
"""

from enum import StrEnum
from typing import Any, NamedTuple, Self

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers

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

#: The lean, (b − 1)/(b + 1), at b = 1,000, which for any index is as good as ∞.
MAX_LEAN = 0.998
#: The area is within 1e-32 of 0 or 1 at this deviate.
MAX_DEVIATE = 12.0
#: As a logit: an index within 1e-10 of an end of its range, as a share of it, has reached that end.
EDGE = 23.0
#: A contour's points go out along its low side and back along its high side, as equal turns around
#: an ellipse. One more is the nearest to the chance line, which is a corner of the proper model.
SLICES = 14
POINTS = 2 * SLICES + 1
#: For each table: the ridge, as a spline of the deviance in the lean; at each of its stops, a
#: spline of the deviate in the root deviance, down each side; and its first and last stop.
#: For the proper model that is the square of the deviate.
#: A spline is rows of x, y and dy/dx. One down a side ends with an infinite x.
Survey = tuple[Floats, Floats, Integers]


class Status(StrEnum):
    """How a fit ended."""

    #: A regular maximum.
    CONVERGED = "converged"
    #: A maximum at the edge of the model: a correlation of ±1, or d_a = 0. It can be compared.
    BOUNDARY = "boundary"
    #: The data do not determine a curve.
    DEGENERATE = "degenerate"
    #: No maximum was found, though there is one.
    FAILED = "failed"


#: From the best to the worst, as the kernels number them.
STATUSES = tuple(Status)
_LIMITS = np.array([None, "horizontal", "vertical", "both"])


def regular_d_a(d_a: Floats, c: Floats) -> Floats:
    """The nearest d_a at which the proper model's information is not singular."""
    return np.maximum(d_a, np.maximum(REGULAR_RATIO * np.abs(c), REGULAR_FLOOR))


class Linearisation(NamedTuple):
    """Derivatives of the likelihood of n tables, for the first m parameters."""

    inverse: Floats  # (n, m, parameters): rows of the inverse information
    influence: Floats  # (n, m, 2, K): the effect of one case in each cell
    #: The rest are of the last table, and only where no influence was asked for.
    log_likelihood: float
    gradient: Floats
    #: The information in the cutoffs, which is tridiagonal.
    diagonal: Floats
    beside_diagonal: Floats


class _Fits:
    """Views of one row, or of a stack of rows. Writing to a view changes the rows."""

    def __init__(self, rows: Floats) -> None:
        self.rows = rows

    def __getitem__(self, place: Any) -> Self:
        return type(self)(self.rows[place])

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def status(self) -> Status:
        """Of a single row."""
        return STATUSES[int(self.rows[STATUS])]

    @property
    def statuses(self) -> np.ndarray:
        return np.array(STATUSES)[self.rows[..., STATUS].astype(np.intp)]

    def ended(self, status: Status) -> Booleans:
        return self.rows[..., STATUS] == STATUSES.index(status)

    @property
    def has_curve(self) -> Booleans:
        return self.rows[..., STATUS] <= BOUNDARY

    @property
    def iterations(self) -> Floats:
        return self.rows[..., ITERATIONS]

    @property
    def log_likelihood(self) -> Floats:
        return self.rows[..., LOG_LIKELIHOOD]


class TableFits(_Fits):
    """Fits of one curve each."""

    @classmethod
    def empty(cls, tables: int, parameters: int) -> Self:
        return cls(np.empty((tables, PARAMS + parameters)))

    @property
    def categories(self) -> Integers:
        """How many were fitted, once empty ones were dropped and any truth runs merged."""
        return self.rows[..., SIZE].astype(np.intp)

    @property
    def limit(self) -> Any:
        """The limit that fits exactly: "horizontal", "vertical" or "both"; None if regular."""
        return _LIMITS[self.rows[..., LIMIT].astype(np.intp)]

    @property
    def last_step(self) -> Floats:
        """The length of the last Newton step, in standard errors."""
        return np.sqrt(np.maximum(self.rows[..., GAIN], 0))

    @property
    def covariance(self) -> Floats:
        """Of the curve's two parameters."""
        return self.rows[..., COVARIANCE:PARAMS].reshape(*self.rows.shape[:-1], 2, 2)

    @property
    def params(self) -> Floats:
        """The curve's two parameters, then the cutoffs, then NaN."""
        return self.rows[..., PARAMS:]


class PairFits(_Fits):
    """Fits of two curves each."""

    @classmethod
    def empty(cls, pairs: int, parameters: int) -> Self:
        return cls(np.full((pairs, PAIRED_PARAMS + parameters), np.nan))

    @classmethod
    def starting_from(cls, first: TableFits, second: TableFits, parameters: int) -> Self:
        """With the worse of the conditions' own statuses, and nothing else yet."""
        fits = cls.empty(len(first), parameters)
        fits.iterations[:] = 0
        worse = np.maximum(first.rows[:, STATUS], second.rows[:, STATUS])
        fits.rows[:, STATUS] = worse
        return fits

    @property
    def held_correlations(self) -> list[int]:
        """Of a single row: the classes whose correlation reached ±1 or did not matter."""
        return [group for group in (0, 1) if int(self.rows[LIMIT]) >> group & 1]

    @property
    def covariance(self) -> Floats:
        """Of both curves' parameters."""
        flat = self.rows[..., COVARIANCE:PAIRED_PARAMS]
        return flat.reshape(*self.rows.shape[:-1], 4, 4)

    @property
    def params(self) -> Floats:
        """Both curves' parameters, the correlations as Fisher's z, then the cutoffs."""
        return self.rows[..., PAIRED_PARAMS:]
