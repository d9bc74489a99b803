"""Numbers that stand for "no rating", as 999 and -1 often do."""

import re

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data import checks

_CUSTOMARY = re.compile(r"-1|-?(9+[78]?|77+|88+|99+\.9+)")
_MOST_CODES = 3
_MOST_POINTS = 12  # of a short scale
STRONG_ODDS = 30


def suspected_codes(
    scores: Floats, classes: Integers | None = None, counts: Floats | None = None
) -> list[float]:
    """The few values, if any, that are not on the others' scale. The classes are 0 and 1."""
    rated = np.isfinite(scores) if counts is None else np.isfinite(scores * counts) & (counts > 0)
    levels, sizes = np.unique(scores[rated], return_counts=True)
    if classes is None or not 4 <= len(levels) <= _MOST_POINTS:
        return _far_outside(levels, sizes) or _spikes(levels, sizes)
    places = 2 * np.searchsorted(levels, scores[rated]) + (classes[rated] == 1)
    weights = None if counts is None else counts[rated]
    tally = np.bincount(places, weights, 2 * len(levels)).reshape(-1, 2).T
    ends = ((levels, tally), (levels[::-1], tally[:, ::-1]))
    return _far_outside(levels, tally.sum(axis=0)) or [
        float(values[-1]) for values, sizes in ends if _ends_in_a_code(values, sizes)
    ]


def _far_outside(levels: Floats, sizes: Integers) -> list[float]:
    if len(levels) < 3 or (levels[0] >= 0 and np.diff(levels).max() < 3):
        return []
    ends = range(_MOST_CODES + 1)
    # The most that can be cut from the two ends, so that 8 does not hide 9.
    for low, high in sorted(((i, j) for i in ends for j in ends if i + j), key=sum, reverse=True):
        if len(scale := levels[low : max(len(levels) - high, 0)]) > 1:
            outside = [*levels[:low].tolist(), *levels[len(levels) - high :].tolist()]
            size = int(sizes[low : len(levels) - high].sum())
            if all(_is_off_scale(value, scale, size) for value in outside):
                return outside
    return []


def _is_customary(value: float) -> bool:
    return bool(_CUSTOMARY.fullmatch(checks.label_text(value)))


def _is_short(scale: Floats) -> bool:
    span = scale[-1] - scale[0]
    return bool(span <= 10 and len(scale) > span / 2 and not (2 * scale % 1).any())


def _is_off_scale(value: float, scale: Floats, size: int) -> bool:
    span, gap = scale[-1] - scale[0], max(scale[0] - value, value - scale[-1])
    if _is_customary(value):
        only_negative = value < 0 <= scale[0] and (len(scale) > 2 or gap > 1)
        return only_negative or (gap >= 3 and (gap >= span or _is_short(scale)))
    # A scale to 10 or to 100 may be used sparsely.
    on_usual_scale = 0 <= value <= 10 or value == 100
    well_used = len(scale) > 2 and size >= 3 * len(scale)
    far = gap > 2 * span or (value < 0 <= scale[0] and gap >= 3)
    return well_used and far and not on_usual_scale and _is_short(scale)


def _spikes(levels: Floats, sizes: Integers) -> list[float]:
    """Among measurements, a value that repeats is a code if it is 999 or the like, or is remote."""
    if len(levels) <= _MOST_POINTS:
        return []
    if sizes[-1] > 1 and levels[-1] - levels[-2] > 10 * (levels[-2] - levels[0]):
        return [float(levels[-1])]
    # On a scale to 100, 99 is a rating.
    if len(levels) < sizes.sum() / 2 or (levels[0] >= 0 and levels[-1] <= 100):
        return []
    most = np.argsort(-sizes)[:_MOST_CODES]
    repeated = levels[most[sizes[most] > 2 * np.quantile(sizes, 0.9)]].tolist()
    return [value for value in repeated if abs(value) >= 99 and _is_customary(value)]


def _ends_in_a_code(values: Floats, tally: Integers) -> bool:
    """Whether the last value, as 0 below 1 to 5 or 8 above, is little used and out of trend."""
    value, gap = float(values[-1]), abs(values[-1] - values[-2])
    if tally[:, -1].sum() > 0.15 * tally.sum() or not _is_short(np.sort(values[:-1])):
        return False
    if gap >= (2 if _is_customary(value) else 3):
        return odds_of_unrated(tally) > 2
    return (gap > 1 or value in (0, 9)) and odds_of_unrated(tally) > STRONG_ODDS


def odds_of_unrated(tally: Floats | Integers) -> float:
    """The likelihood ratio of two accounts of a two-class table's last category.

    Cases that were not rated have the mix of classes that the whole table has. The end of a scale
    has a mix at least as one-sided as its neighbour's.
    """
    overall, neighbour, last = tally.sum(axis=1), tally[:, -2], tally[:, -1]
    if not (overall.all() and neighbour.any() and last.any()):
        return 1.0
    mean_places = tally @ np.arange(tally.shape[1]) / overall
    favoured = np.argmax(mean_places)
    if last[favoured] / last.sum() >= neighbour[favoured] / neighbour.sum():
        rated = _log_likelihood(neighbour, neighbour) + _log_likelihood(last, last)
    else:
        rated = _log_likelihood(neighbour + last, neighbour + last)
    unrated = _log_likelihood(neighbour, neighbour) + _log_likelihood(last, overall)
    return float(np.exp(min(unrated - rated, 100)))


def _log_likelihood(counts: Floats | Integers, mix: Floats | Integers) -> float:
    return float(counts[counts > 0] @ np.log(mix[counts > 0] / mix.sum()))
