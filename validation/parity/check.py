"""One line of the parity report, and the ways in which a difference is measured."""

from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

Record = dict[str, Any]


@dataclass(frozen=True)
class Check:
    """The largest of `count` differences. With no tolerance it is reported, and not judged."""

    label: str
    difference: float
    tolerance: float | None
    count: int = 1
    where: str = ""

    @property
    def missed(self) -> bool:
        """NaN is a miss, and so is having nothing to compare."""
        if self.tolerance is None:
            return False
        return not (self.count and self.difference <= self.tolerance)

    def __str__(self) -> str:
        verdict = "note" if self.tolerance is None else "MISS" if self.missed else "ok"
        limit = "" if self.tolerance is None else f"{self.tolerance:g}"
        figures = f"{self.count:5} {self.difference:9.2g} {limit:>9}"
        return f"  {verdict:4} {self.label:58} {figures}  {self.where}".rstrip()


HEADING = f"{'':65} {'n':>5} {'largest':>9} {'tolerance':>9}  where"


def largest(label: str, differences: Mapping[str, Any], tolerance: float | None) -> Check:
    """Over named tables or studies, each with one or more differences."""
    if not differences:
        return Check(label, np.nan, tolerance, 0)
    names, worst = list(differences), [np.max(d) for d in differences.values()]
    at = int(np.argmax(worst))  # the first NaN, if there is one
    return Check(label, float(worst[at]), tolerance, len(names), names[at] if worst[at] else "")


def within(label: str, differences: Any, tolerance: float | None) -> Check:
    return Check(label, float(np.max(differences)), tolerance, int(np.size(differences)))


def absolute(ours: Any, theirs: Any) -> Any:
    ours, theirs = np.asarray(ours, dtype=float), np.asarray(theirs, dtype=float)
    if ours.shape != theirs.shape:
        raise ValueError(f"Shape {ours.shape} cannot be compared with {theirs.shape}.")
    return np.abs(ours - theirs)


def relative(ours: Any, theirs: Any) -> Any:
    return absolute(ours, theirs) / np.abs(theirs)


def last_digits(ours: Any, printed: Any) -> Any:
    """In units of the last digit of each printed string."""
    unit = np.vectorize(lambda text: 10.0 ** int(Decimal(str(text)).as_tuple().exponent))(printed)
    return absolute(ours, printed) / unit


def as_printed(label: str, ours: Any, printed: Any, tolerance: float | None = 0.5) -> Check:
    """By default, ours must round to the printed figure."""
    return within(f"{label} (last digit)", last_digits(ours, printed), tolerance)
