"""The kernels' rows of results, decoded. Nothing above this module knows their layout.

Importing it loads no Numba.
"""

from enum import StrEnum
from typing import Any, Self

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.kernels import codes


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
    return np.maximum(d_a, np.maximum(codes.REGULAR_RATIO * np.abs(c), codes.REGULAR_FLOOR))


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
        return STATUSES[int(self.rows[codes.STATUS])]

    @property
    def statuses(self) -> np.ndarray:
        return np.array(STATUSES)[self.rows[..., codes.STATUS].astype(np.intp)]

    def ended(self, status: Status) -> Booleans:
        return self.rows[..., codes.STATUS] == STATUSES.index(status)

    @property
    def has_curve(self) -> Booleans:
        return self.rows[..., codes.STATUS] <= codes.BOUNDARY

    @property
    def iterations(self) -> Floats:
        return self.rows[..., codes.ITERATIONS]

    @property
    def log_likelihood(self) -> Floats:
        return self.rows[..., codes.LOG_LIKELIHOOD]


class TableFits(_Fits):
    """Fits of one curve each."""

    @classmethod
    def empty(cls, tables: int, parameters: int) -> Self:
        return cls(np.empty((tables, codes.PARAMS + parameters)))

    @property
    def categories(self) -> Integers:
        """How many were fitted, once empty ones were dropped and any truth runs merged."""
        return self.rows[..., codes.SIZE].astype(np.intp)

    @property
    def limit(self) -> Any:
        """The limit that fits exactly: "horizontal", "vertical" or "both"; None if regular."""
        return _LIMITS[self.rows[..., codes.LIMIT].astype(np.intp)]

    @property
    def last_step(self) -> Floats:
        """The length of the last Newton step, in standard errors."""
        return np.sqrt(np.maximum(self.rows[..., codes.GAIN], 0))

    @property
    def covariance(self) -> Floats:
        """Of the curve's two parameters."""
        return self.rows[..., codes.COVARIANCE : codes.PARAMS].reshape(*self.rows.shape[:-1], 2, 2)

    @property
    def params(self) -> Floats:
        """The curve's two parameters, then the cutoffs, then NaN."""
        return self.rows[..., codes.PARAMS :]


class PairFits(_Fits):
    """Fits of two curves each."""

    @classmethod
    def empty(cls, pairs: int, parameters: int) -> Self:
        return cls(np.full((pairs, codes.PAIRED_PARAMS + parameters), np.nan))

    @classmethod
    def starting_from(cls, first: TableFits, second: TableFits, parameters: int) -> Self:
        """With the worse of the conditions' own statuses, and nothing else yet."""
        fits = cls.empty(len(first), parameters)
        fits.iterations[:] = 0
        worse = np.maximum(first.rows[:, codes.STATUS], second.rows[:, codes.STATUS])
        fits.rows[:, codes.STATUS] = worse
        return fits

    @property
    def held_correlations(self) -> list[int]:
        """Of a single row: the classes whose correlation reached ±1 or did not matter."""
        return [group for group in (0, 1) if int(self.rows[codes.LIMIT]) >> group & 1]

    @property
    def covariance(self) -> Floats:
        """Of both curves' parameters."""
        flat = self.rows[..., codes.COVARIANCE : codes.PAIRED_PARAMS]
        return flat.reshape(*self.rows.shape[:-1], 4, 4)

    @property
    def params(self) -> Floats:
        """Both curves' parameters, the correlations as Fisher's z, then the cutoffs."""
        return self.rows[..., codes.PAIRED_PARAMS :]
