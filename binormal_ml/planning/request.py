"""The options that `power` and `sample_size` share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from binormal_ml.curves.indices import Index
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.planning.variability import ReaderVariability
from binormal_ml.refitting.chunks import Progress

MAX_SIMULATIONS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Request:
    """See `power` for what each means. None stands for an option that was not given."""

    index: Index | None = None
    model: str | None = None
    small_sample: bool | None = None
    conditions: tuple[str | int, ...] | None = None
    difference: float | None = None
    against: float | None = None
    alternative: str | None = None
    margin: float | None = None
    confidence_level: float = 0.95

    correlation: float | tuple[float, float] | None = None
    independent: bool = False
    variability: ReaderVariability | None = None

    n_readers: int | None = None
    n_groups: int = 1
    readers: str | None = None
    cases: str | None = None
    negatives_per_positive: float | None = None

    cost_per_case: float | None = None
    cost_per_reading: float | None = None

    n_simulations: int | None = None
    rng: Any = 0
    progress: Progress = None

    def __post_init__(self) -> None:
        for name in ("difference", "against", "cost_per_case", "cost_per_reading"):
            if (value := getattr(self, name)) is not None:
                finite_number(value, name, least=0 if name.startswith("cost") else -np.inf)
        for name in ("readers", "cases"):
            checks.one_of(getattr(self, name) or "random", ("random", "fixed"), name)
        checks.flag(self.independent, "independent")
        checks.whole_number(self.n_groups, "n_groups", 1, 100)
        if self.negatives_per_positive is not None:
            finite_number(self.negatives_per_positive, "negatives_per_positive", 1e-4, 1e4)
        if self.n_simulations is not None:
            checks.whole_number(self.n_simulations, "n_simulations", 1, MAX_SIMULATIONS)
        if not isinstance(self.variability, ReaderVariability | None):
            raise DataError(f"variability is {self.variability!r}; give a bml.ReaderVariability.")

    def refuse(self, reason: str, *names: str) -> None:
        """An option that cannot take effect is a mistake, and is never ignored."""
        if given := [name for name in names if self._is_given(name)]:
            raise DataError(f"{' and '.join(given)} cannot be used {reason}.")

    def _is_given(self, name: str) -> bool:
        value, default = getattr(self, name), getattr(Request, name)
        return value is not None and (default is None or value != default)

    @property
    def positive_share(self) -> float | None:
        ratio = self.negatives_per_positive
        return None if ratio is None else 1 / (1 + ratio)


def finite_number(value: Any, name: str, least: float = -np.inf, most: float = np.inf) -> None:
    if not isinstance(value, int | float | np.number) or not np.isfinite(value):
        raise DataError(f"{name} is {value!r}; give one finite number.")
    if not least <= value <= most:
        limit = f"less than {least:g}" if value < least else f"more than {most:g}"
        raise DataError(f"{name} is {value:g}; it cannot be {limit}.")
