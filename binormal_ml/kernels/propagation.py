"""The difference of two quantities, from each one's limits at every level and their correlation.

Each quantity is a rising function of a normal deviate, which gives its low limits at negative
deviates and its high limits at positive ones. Two correlated deviates have an ellipse for a
confidence region, and the difference's limits are its range over that. A limit is found by
inverting the test, so the two always agree.
"""

import math

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.kernels.compiler import entry, inline, kernel
from binormal_ml.kernels.contours import cautious_mean, cubic
from binormal_ml.kernels.normal import clip, exp, larger, smaller
from binormal_ml.kernels.rows import EDGE

#: Straight pieces between two known limits; and how far past the last the function is carried on.
_PIECES, _BEYOND = 6, np.array([0.0, 0.5, 1.5, 4.0, 12.0, 40.0])
_MOST_CORRELATION = 1 - 1e-14


def workspace(knots: int) -> Floats:
    """For each of two functions, deviates and values."""
    return np.empty((2, 2, 2 * ((knots - 1) * _PIECES + len(_BEYOND))))


@inline
def _secant(z: Floats, y: Floats, k: int) -> float:
    k = 0 if k < 0 else k if k < len(z) - 1 else len(z) - 2
    return (y[k + 1] - y[k]) / (z[k + 1] - z[k] + 1e-300)


@kernel
def _fill(limits: Floats, scale: Floats, line: Floats) -> None:
    """Join known limits by monotone cubics, and turn them from logits into the index's own units.

    `limits` has, for each side, rising deviates and the limits there, negated for the low side.
    `scale` has the index's range; if that is infinite, the limits are not logits.
    """
    half, least, most = line.shape[1] // 2, scale[0], scale[1]
    for side in range(2):
        z, y, sign = limits[side, 0], limits[side, 1], 2.0 * side - 1.0
        first = last = _secant(z, y, 0)
        for k in range(len(z)):
            within = k < len(z) - 1
            first, last = last, cautious_mean(_secant(z, y, k), _secant(z, y, k + 1))
            for piece in range(_PIECES if within else len(_BEYOND)):
                if within:
                    # The end pieces are short and straight, as a kink there has no finite logit.
                    width, share = z[k + 1] - z[k], piece / _PIECES if 0 < k < len(z) - 2 else 0.0
                    deviate = z[k] + share * width
                    value = cubic(y[k], y[k + 1] - y[k], first * width, last * width, share)
                else:
                    deviate, value = z[k] + _BEYOND[piece], y[k] + first * _BEYOND[piece]
                value *= sign
                if most - least < math.inf:
                    inside = least + (most - least) / (1.0 + exp(-value))
                    value = most if value >= EDGE else least if value <= -EDGE else inside
                place = k * _PIECES + piece
                place = half + place if side else half - 1 - place
                line[0, place], line[1, place] = sign * deviate, value


@inline
def _across(known: Floats, sought: Floats, k: int, x: float) -> float:
    """Along a broken line, within the piece that ends at k."""
    if k == 0 or k == len(known):
        return sought[k - (k > 0)]
    share = (x - known[k - 1]) / (known[k] - known[k - 1])
    return sought[k - 1] + (sought[k] - sought[k - 1]) * (share if share < 1.0 else 1.0)


@kernel
def _distance(first: Floats, second: Floats, null: float, correlation: float) -> float:
    """The radius of the least ellipse on which first − second comes down to `null`.

    The deviates at which it equals `null` form a broken line, which is walked piece by piece.
    """
    z1, y1, z2, y2, size = first[0], first[1], second[0], second[1], first.shape[1]
    if y1[size // 2 - 1] - null <= y2[size // 2]:
        return 0.0
    stretch = 1.0 / math.sqrt((1.0 - correlation) * (1.0 + correlation))
    i = j = 0
    x, y, least = math.nan, math.nan, 1600.0
    while i < size and j < size and not (x > 0.0 and x * x > least):
        if y1[i] - null <= y2[j]:
            u, v, i = z1[i], _across(y2, z2, j, y1[i] - null), i + 1
        else:
            u, v, j = _across(y1, z1, i, y2[j] + null), z2[j], j + 1
        v = (v - correlation * u) * stretch
        dx, dy = x - u, y - v
        share = clip(-(u * dx + v * dy) / (dx * dx + dy * dy + 1e-300), 0.0, 1.0)
        x, y = u + share * dx, v + share * dy
        x, y, least = u, v, smaller(x * x + y * y, least)
    return math.sqrt(least)


@inline
def _value_at(line: Floats, deviate: float) -> float:
    k = 0
    while k < line.shape[1] and line[0, k] < deviate:
        k += 1
    return _across(line[0], line[1], k, deviate)


@inline
def _low_limit(first: Floats, second: Floats, deviate: float, correlation: float) -> float:
    """By the Illinois method, between the estimate and the gap between the two own limits."""
    half = first.shape[1] // 2
    inner, short = first[1, half - 1] - second[1, half], -deviate
    outer, over = _value_at(first, -deviate) - _value_at(second, deviate), math.inf
    trial, moved = outer, 0
    for _ in range(60):
        gap = _distance(first, second, trial, correlation) - deviate
        if abs(gap) < 1e-10:
            return trial
        if gap > 0.0:
            outer, over, short, moved = trial, gap, short * (0.5 if moved > 0 else 1.0), 1
        else:
            inner, short, over, moved = trial, gap, over * (0.5 if moved < 0 else 1.0), -1
        # Where both costs can reach a corner, the limit rests at exactly 0 over a span of levels.
        trial = 0.0 if outer < 0.0 < inner else inner + (outer - inner) * short / (short - over)
        if not outer < trial < inner:
            break
    return inner


@entry
def propagate(limits: Floats, terms: Floats, deviate: float, found: Floats, lines: Floats) -> None:
    """For each pair of `limits`: the difference's limits at `deviate` or, if that is NaN, its test.

    A row of `terms` has the scale of `_fill`, the correlation and the null value. The test is the
    deviate at which the low limit, and that at which the high one, reaches the null value.
    """
    for i in range(len(limits)):
        correlation = clip(terms[i, 2], -_MOST_CORRELATION, _MOST_CORRELATION)
        for m in range(2):
            _fill(limits[i, m], terms[i], lines[m])
        for m in range(2):
            first, second, sign = lines[m], lines[1 - m], 1.0 - 2.0 * m
            if math.isnan(deviate):
                found[i, m] = _distance(first, second, sign * terms[i, 3], correlation)
            else:
                found[i, m] = sign * _low_limit(first, second, larger(deviate, 1e-9), correlation)
