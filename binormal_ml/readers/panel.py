"""Which readings fill a modality × reader table, and which designs cannot."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from binormal_ml.arrays import Integers
from binormal_ml.data import checks
from binormal_ml.errors import DataError

Cell = tuple[str, str]  # (condition, reader)


@dataclass(frozen=True)
class Panel:
    """`places[i, j]` is the column of readings for modality i and reader j.

    A standalone algorithm is the first modality, with its one column set against every reader.
    """

    modalities: tuple[str, ...]
    readers: tuple[str, ...]
    places: Integers
    standalone: str | None = None

    @classmethod
    def of(cls, cells: Sequence[Cell], readers: Sequence[str], standalone: str | None) -> "Panel":
        alone = None if standalone is None else _standalone_cell(cells, standalone)
        human = [cell for cell in cells if cell != alone]
        if not human:
            raise DataError(f"There are no readers to set {standalone!r} against.")
        modalities = tuple(dict.fromkeys(condition for condition, _ in human))
        present = {reader for _, reader in human}
        panel = tuple(reader for reader in readers if reader in present)
        _require_crossed(human, modalities, panel)
        column = {cell: place for place, cell in enumerate(cells)}
        places = np.array([[column[m, reader] for reader in panel] for m in modalities])
        if alone is None or standalone is None:
            return cls(modalities, panel, places)
        names = ("readers",) if len(modalities) == 1 else tuple(f"readers, {m}" for m in modalities)
        places = np.vstack([np.full(len(panel), column[alone]), places])
        return cls((standalone, *names), panel, places, standalone)


def _standalone_cell(cells: Sequence[Cell], name: str) -> Cell:
    matches = [cell for cell in cells if name in cell]
    if len(matches) != 1:
        known = checks.listed(dict.fromkeys(part for cell in cells for part in cell), 40)
        raise DataError(
            f"The standalone {name!r} has {len(matches)} sets of readings, and must have one. "
            f"Name a reader or a condition (from {known}), and select one condition if need be."
        )
    return matches[0]


def _require_crossed(
    cells: Sequence[Cell], modalities: Sequence[str], readers: Sequence[str]
) -> None:
    if len(cells) == len(modalities) * len(readers):
        return
    if len(cells) == len(readers):
        design = "Readers nested within modalities (each reads only one)"
    else:
        design = "An incomplete crossing of readers and modalities"
    filled = set(cells)
    modality, reader = next((m, r) for m in modalities for r in readers if (m, r) not in filled)
    raise DataError(
        f"{design} is not supported: reader {reader!r} has no reading in {modality!r}. Select "
        "readers who read every modality (--reader), or name an algorithm with standalone= "
        "(--standalone)."
    )
