"""How a fit ended."""

from enum import StrEnum


class Status(StrEnum):
    """In the order of the kernels' codes."""

    #: A regular maximum.
    CONVERGED = "converged"
    #: A maximum at the edge of the model: a correlation of ±1, or d_a = 0. It can be compared.
    BOUNDARY = "boundary"
    #: The data do not determine a curve.
    DEGENERATE = "degenerate"
    #: No maximum was found, though there is one.
    FAILED = "failed"


STATUSES = tuple(Status)
