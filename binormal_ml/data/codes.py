"""Numbers that stand for "no rating", as 999 and -1 often do."""

import re

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.data import checks

_CUSTOMARY = re.compile(r"-1|-?(9+[78]?|77+|88+)")
_MOST_CODES = 3


def suspected_codes(scores: Floats) -> list[float]:
    """The few values, if any, that lie too far from the others to be on their scale."""
    levels, sizes = np.unique(scores[np.isfinite(scores)], return_counts=True)
    ends = range(_MOST_CODES + 1)
    # The most that can be cut from the two ends, so that 8 does not hide 9.
    for low, high in sorted(((i, j) for i in ends for j in ends if i + j), key=sum, reverse=True):
        if len(scale := levels[low : max(len(levels) - high, 0)]) > 1:
            outside = [*levels[:low].tolist(), *levels[len(levels) - high :].tolist()]
            size = int(sizes[low : len(levels) - high].sum())
            if all(_is_off_scale(value, scale, size) for value in outside):
                return outside
    return []


def _is_off_scale(value: float, scale: Floats, size: int) -> bool:
    span, gap = scale[-1] - scale[0], max(scale[0] - value, value - scale[-1])
    is_short = span <= 10 and not (2 * scale % 1).any() and len(scale) > span / 2
    if _CUSTOMARY.fullmatch(checks.label_text(value)):
        only_negative = value < 0 <= scale[0] and (len(scale) > 2 or gap > 1)
        return only_negative or (gap >= 3 and (is_short or gap >= span))
    # A scale to 10 or to 100 may be used sparsely.
    on_usual_scale = 0 <= value <= 10 or value == 100
    well_used = len(scale) > 2 and size >= 3 * len(scale)
    return is_short and well_used and gap > 2 * span and not on_usual_scale
