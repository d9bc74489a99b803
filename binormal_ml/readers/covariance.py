"""The covariances over cases that a multi-reader analysis needs. None is of cells × cells."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data.design import cases_in
from binormal_ml.errors import DataError
from binormal_ml.readers.panel import Panel

#: The most numbers in any one array of an analysis.
MAX_VALUES = 50_000_000
#: The whole matrix is a convenience, kept while it is small.
_MAX_MATRIX_CELLS, _MAX_MATRIX_VALUES = 500, 5_000_000


class Deviations(NamedTuple):
    """A cell's share in each independent unit: a case, a cluster or a resample.

    The covariance of two cells is the sum of the products of their deviations.
    """

    units: Integers  # sorted
    values: Floats  # (indices, units)

    def with_variance(self, variance: Floats, unit: int) -> "Deviations":
        """And an error that no other cell shares, as a last unit of its own."""
        return Deviations(np.r_[self.units, unit], np.c_[self.values, np.sqrt(variance)])


@dataclass(frozen=True, eq=False)
class CaseCovariance:
    """Each array may have a leading axis of indices.

    Attributes
    ----------
    of_means : (…, t, t)
        Of the modalities' means over their readers.
    same_reader : (…, r, t, t)
        Of each reader's values; 0 where the reader lacks a modality.
    deviations : (…, t, units) or None
        Of the modalities' means. The unbiased covariance has none.
    of_cells : (…, cells, cells) or None
    """

    of_means: Floats
    same_reader: Floats
    deviations: Floats | None = None
    of_cells: Floats | None = None

    @classmethod
    def summed(
        cls, panel: Panel, deviations_of: Callable[[int], Deviations], count: int, n_units: int
    ) -> Self:
        """Take `count` indices' deviations a cell at a time, and keep only their sums."""
        (t, r), n_cells = panel.places.shape, len(panel.cells)
        require_room(count * t * max(n_units, r * t), "indices × modalities × cases")
        small = n_cells <= _MAX_MATRIX_CELLS and count * n_cells * n_units <= _MAX_MATRIX_VALUES
        every = np.zeros((count, n_cells, n_units)) if small else None
        sums, same_reader = np.zeros((count, t, n_units)), np.zeros((count, r, t, t))

        def added(place: int) -> Deviations:
            part = deviations_of(place)
            sums[:, panel.cells[place].modality, part.units] += part.values
            if every is not None:
                every[:, place, part.units] = part.values
            return part

        algorithms = np.flatnonzero(panel.is_algorithm)
        for i in algorithms:
            added(panel.places[i, 0])
        human = panel.present & ~panel.is_algorithm[:, np.newaxis]
        for j in range(r):
            parts = {i: added(panel.places[i, j]) for i in np.flatnonzero(human[:, j])}
            units = cases_in([part.units for part in parts.values()])
            beside = np.zeros((count, t, len(units)))
            for i, part in parts.items():
                beside[:, i, np.searchsorted(units, part.units)] = part.values
            for i in algorithms:
                beside[:, i] = sums[:, i, units]
            same_reader[:, j] = _products(beside)
        sums /= np.maximum(human.sum(axis=1), 1)[:, np.newaxis]
        of_means, rows = _products(sums), algorithms[:, np.newaxis]
        same_reader[:, :, rows, algorithms] = of_means[:, np.newaxis, rows, algorithms]
        return cls(of_means, same_reader, sums, None if every is None else _products(every))

    def __getitem__(self, index: int) -> Self:
        return replace(self, **{k: v[index] for k, v in vars(self).items() if v is not None})


def _products(deviations: Floats) -> Floats:
    return deviations @ deviations.swapaxes(-1, -2)


def require_room(count: float, what: str, remedy: str = "Ask for fewer at a time.") -> None:
    if count > MAX_VALUES:
        raise DataError(f"{what} come to {count:,.0f}, past the limit of {MAX_VALUES:,}. {remedy}")
