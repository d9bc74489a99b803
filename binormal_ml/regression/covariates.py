"""A covariate's values: at each reading of a study, or at the points where curves are wanted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data import checks
from binormal_ml.data.variables import Variable, spelled_as
from binormal_ml.errors import DataError


@dataclass(frozen=True, eq=False)
class Covariate:
    """Numbers, or a factor's levels. A number that a formula puts in `C(…)` has both."""

    name: str
    #: "case", "reader" or "condition".
    belongs_to: str
    numbers: Floats | None = None
    #: Each value's place among `levels`.
    codes: Integers | None = None
    levels: tuple[str, ...] = ()
    #: The place of the level against which the others are set.
    reference: int = 0
    #: Whether it is a factor even without `C(…)`: text, true and false, or categorical.
    is_categorical: bool = True

    @classmethod
    def of(cls, name: str, variable: Variable, as_factor: bool) -> "Covariate":
        """From a study's variable. A missing value is NaN among numbers, and −1 among codes."""
        import pandas as pd

        values = variable.values
        numbers = values.astype(np.float64) if variable.is_numeric else None
        is_categorical = not variable.is_numeric or values.dtype == bool or bool(variable.order)
        if not (is_categorical or as_factor):
            return cls(name, variable.belongs_to, numbers, is_categorical=False)
        codes, found = pd.factorize(values, sort=variable.is_numeric)
        levels = tuple(map(checks.label_text, found.tolist()))
        if not variable.is_numeric:
            place = {label: i for i, label in enumerate(variable.order)}
            codes = np.array([*(place[label] for label in levels), -1])[codes]
            levels = variable.order
        return cls(name, variable.belongs_to, numbers, codes, levels, is_categorical=is_categorical)

    @property
    def is_factor(self) -> bool:
        return self.codes is not None

    @property
    def values(self) -> Any:
        """A factor's codes, or else the numbers."""
        return self.numbers if self.codes is None else self.codes

    @property
    def missing(self) -> Any:
        return self.values < 0 if self.is_factor else ~np.isfinite(self.values)

    @cached_property
    def span(self) -> tuple[float, float]:
        return float(self.values.min()), float(self.values.max())

    def take(self, rows: Any) -> "Covariate":
        numbers = None if self.numbers is None else self.numbers[rows]
        codes = None if self.codes is None else self.codes[rows]
        return replace(self, numbers=numbers, codes=codes)

    def without_unused_levels(self) -> "Covariate":
        if self.codes is None:
            return self
        used = np.bincount(self.codes, minlength=len(self.levels)) > 0
        if used.all():
            return self
        levels = tuple(self.levels[i] for i in np.flatnonzero(used))
        return replace(self, codes=(np.cumsum(used) - 1)[self.codes], levels=levels)

    def shown(self) -> list[Any]:
        """Each value, as the user has it."""
        if self.codes is None:
            return self.values.tolist()
        return [self.levels[code] for code in self.codes]

    def place_of(self, level: Any) -> int:
        if found := spelled_as(checks.label_text(level), self.levels):
            return self.levels.index(found[0])
        raise DataError(
            f"No {self.belongs_to} in the fit has {self.name} = {level!r}. "
            f"Choose from {checks.listed(self.levels, 40)}."
        )

    def at(self, values: Sequence[Any]) -> "Covariate":
        """The same covariate at other values."""
        if self.codes is None:
            numbers = checks.numbers(values, repr(self.name))
            if numbers.ndim != 1 or not np.isfinite(numbers).all():
                raise DataError(f"{self.name!r} is {checks.listed(values)}; give finite numbers.")
            return replace(self, numbers=numbers)
        first_rows = np.unique(self.codes, return_index=True)[1]
        return self.take(first_rows[[self.place_of(value) for value in values]])
