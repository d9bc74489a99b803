"""From ratings to yes or no, with each modality's own threshold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from binormal_ml.curves.indices import require_on_scale
from binormal_ml.data import checks
from binormal_ml.data.scale import Scale
from binormal_ml.errors import DataError
from binormal_ml.readers.panel import ALGORITHM, Cell, Panel

_NO_YES = Scale(np.array([0, 1]))
#: Two modalities whose ratings span ranges this far apart are on different scales.
_OTHER_SCALE = 5
_OWN_THRESHOLD = 'as in at_rating={"AI": 0.5, "readers": 50} (--threshold-in AI 0.5)'


def decided(panel: Panel, at_rating: Any, with_algorithm: bool = True) -> Panel:
    """The panel with categories 0 and 1. Unless `with_algorithm`, that keeps its scores."""
    chosen = [i for i, alone in enumerate(panel.is_algorithm) if with_algorithm or not alone]
    given = _by_modality(panel, at_rating)
    thresholds = {i: _yes(panel, i) if given[i] is None else given[i] for i in chosen}
    if at_rating is not None and not isinstance(at_rating, Mapping):
        _require_one_scale(panel, chosen, at_rating)
    for threshold in dict.fromkeys(given[i] for i in chosen if given[i] is not None):
        cells = (c for c in panel.cells if c.modality in chosen and given[c.modality] == threshold)
        require_on_scale(threshold, [cell.tallied for cell in cells])
    return _with_thresholds(panel, thresholds)


def where_yes_or_no(panel: Panel) -> Panel:
    """Decisions for the modalities that use just two ratings; the others stay as they are."""
    modalities = np.flatnonzero(panel.yes_or_no).tolist()
    return _with_thresholds(panel, {i: _levels(panel, i)[-1] for i in modalities})


def lacks_a_threshold(panel: Panel, at_rating: Any) -> bool:
    """Whether an algorithm has scores, and nothing to turn them into decisions."""
    return bool(
        panel.standalone and _by_modality(panel, at_rating)[0] is None and not panel.yes_or_no[0]
    )


def _with_thresholds(panel: Panel, thresholds: Mapping[Any, Any]) -> Panel:
    cells = (
        _called(cell, thresholds[cell.modality]) if cell.modality in thresholds else cell
        for cell in panel.cells
    )
    return replace(panel, cells=tuple(cells))


def _by_modality(panel: Panel, at_rating: Any) -> list[Any]:
    if not isinstance(at_rating, Mapping):
        return [at_rating] * len(panel.modalities)
    given = {checks.label_text(name): rating for name, rating in at_rating.items()}
    for name in given:
        checks.one_of(
            name, list(dict.fromkeys([*panel.conditions, "readers"])), "A threshold's condition"
        )
    return [
        given.get(name, None if alone else given.get("readers"))
        for name, alone in zip(panel.conditions, panel.is_algorithm, strict=True)
    ]


def _levels(panel: Panel, modality: int) -> NDArray[Any]:
    """A modality's ratings, least suspicious first."""
    scales = [cell.tallied.scale for cell in panel.cells_of(modality)]
    if scales[0].levels.dtype.kind == "O":
        return scales[0].levels
    levels = np.unique(np.concatenate([scale.levels for scale in scales]))
    levels = np.array([0, 1]) if set(levels.tolist()) <= {0, 1} else levels
    return levels if scales[0].higher_is_positive else levels[::-1]


def _yes(panel: Panel, modality: int) -> Any:
    name, levels = panel.conditions[modality], _levels(panel, modality)
    if len(levels) != 2:
        raise DataError(
            f"{name!r} has {len(levels)} different ratings, so it is not yes or no. Give the "
            f"rating from which a case counts as positive, {_OWN_THRESHOLD}."
        )
    return levels[-1]


def _called(cell: Cell, threshold: Any) -> Cell:
    try:
        first = cell.tallied.scale.first_positive(threshold)
    except DataError as error:
        raise DataError(
            f"In {cell.name!r}: {error} Or give each a threshold, {_OWN_THRESHOLD}."
        ) from None
    counts = cell.tallied.counts
    counts = np.stack([counts[:, :first].sum(axis=1), counts[:, first:].sum(axis=1)], axis=1)
    tallied = replace(cell.tallied, counts=counts, scale=_NO_YES)
    return replace(cell, categories=(cell.categories >= first).astype(np.int32), tallied=tallied)


def _require_one_scale(panel: Panel, modalities: list[int], threshold: Any) -> None:
    """One threshold cannot serve an algorithm's 0 to 1 and the readers' 0 to 100."""
    ratings = {
        i: np.concatenate([c.tallied.scale.levels for c in panel.cells_of(i)]) for i in modalities
    }
    ratings = {i: each for i, each in ratings.items() if each.dtype.kind != "O"}
    if len(ratings) < 2:
        return
    value = float(checks.numbers(threshold, "The threshold").ravel()[0])
    ends = {i: (each.min(), each.max()) for i, each in ratings.items()}
    spans = [high - low for low, high in ends.values() if high > low]
    whole = {bool((each == np.round(each)).all()) for each in ratings.values()}
    outside = {not low <= value <= high for low, high in ends.values()}
    algorithm = any(c.reader == ALGORITHM and c.modality in ratings for c in panel.cells)
    far_apart = bool(spans) and max(spans) > _OTHER_SCALE * min(spans)
    if far_apart or (len(whole) > 1 and (algorithm or len(outside) > 1)):
        ranges = "; ".join(f"{panel.conditions[i]!r} {a:g} to {b:g}" for i, (a, b) in ends.items())
        raise DataError(
            f"The ratings are on different scales ({ranges}), so the one threshold {value:g} does "
            f"not mean the same in each. Give each its own, {_OWN_THRESHOLD}. An algorithm can "
            "also be compared at the readers' own operating points, with bml.MatchedSensitivity "
            "and bml.MatchedSpecificity (--matched)."
        )
