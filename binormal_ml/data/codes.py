"""Numbers that stand for "no rating", as 999 and -1 often do."""

import re

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data import checks

_CUSTOMARY = re.compile(r"-1|-?(9+[78]?|77+|88+|99+\.9+)|-9\.9+")
_MOST_CODES = 3
SHORT_SCALE = 12  # the most points that a rating scale has
STRONG_ODDS = 30


def suspected_codes(
    scores: Floats, classes: Integers | None = None, counts: Floats | None = None
) -> list[float]:
    """The few values, if any, that are not on the others' scale. The classes are 0 and 1."""
    rated = np.isfinite(scores)
    if counts is not None:
        rated &= (counts >= 1) & (counts <= checks.MAX_COUNT)
    levels, sizes = np.unique(scores[rated], return_counts=True)
    if classes is None or not 4 <= len(levels) <= SHORT_SCALE:
        found = _far_outside(levels, sizes)
        if found or len(levels) <= SHORT_SCALE:
            return found
        remote = _remote(levels, sizes) + _remote(levels[::-1], sizes[::-1])
        return remote or _spikes(levels, sizes)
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
    on_usual_scale = 0 <= value <= 10  # which may be used sparsely
    well_used = len(scale) > 2 and size >= 3 * len(scale)
    far = gap > 2 * span or (value < 0 <= scale[0] and gap >= 3)
    return well_used and far and not on_usual_scale and _is_short(scale)


def _remote(levels: Floats, sizes: Integers) -> list[float]:
    """The last values, if no long tail explains them: -32768, or 68 among probabilities."""
    spans = np.abs(levels - levels[0])
    start = len(levels) * 3 // 4
    leaps = np.flatnonzero(spans[start:] > 4 * spans[start - 1 : -1])
    if not len(leaps):
        return []
    end = start + leaps[0]
    span, body, outside = spans[end - 1], levels[:end], levels[end:]
    compact = span < 5 * (spans[3 * end // 4] - spans[end // 4])
    percentages = body[0] >= 0 and 0.5 < body[-1] <= 1 and not (outside % 1).any()
    repeats = len(outside) <= _MOST_CODES and sizes[end:].min() > 1
    if percentages or (compact and (repeats or spans[end] > 100 * span)):
        return outside.tolist()
    return outside.tolist() if repeats and spans[end] > 10 * span else []


def _spikes(levels: Floats, sizes: Integers) -> list[float]:
    """Among measurements that hardly repeat, a 999 that does is a code, even within their range."""
    # On a scale to 100, 99 is a rating.
    if len(levels) < sizes.sum() / 2 or (levels[0] >= 0 and levels[-1] <= 100):
        return []
    if sizes.max() < 3:
        return []
    repeated = levels[sizes > 2 * np.quantile(sizes, 0.9)].tolist()
    return [value for value in repeated if abs(value) >= 99 and _is_customary(value)]


def _ends_in_a_code(values: Floats, tally: Integers) -> bool:
    """Whether the last value, as 0 below 1 to 5 or 8 above, is little used and out of trend."""
    value, gap = float(values[-1]), abs(values[-1] - values[-2])
    if tally[:, -1].sum() > 0.15 * tally.sum() or not _is_short(np.sort(values[:-1])):
        return False
    if gap >= (2 if _is_customary(value) else 3):
        return odds_of_unrated(tally) > 2
    # In a large sample a curve's hook is out of trend too, but hardly has the whole table's mix.
    last = tally[:, -1]
    mixed = _log_likelihood(last, last) - _log_likelihood(last, tally.sum(axis=1)) < 2
    suspect = (gap > 1 or value in (0, 9)) and mixed and last.sum() < tally[:, -2].sum()
    return bool(suspect) and odds_of_unrated(tally) > STRONG_ODDS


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
