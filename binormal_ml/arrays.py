"""Names for the array types that every layer passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]
#: A number, or an array that broadcasts against others.
Values = Any


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Mark an array that a result holds as read-only."""
    array.setflags(write=False)
    return array
