"""Contours of a surveyed likelihood, and an index's range around them. No model is known here."""

import math
from typing import Literal

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.kernels.compiler import entry, inline, kernel
from binormal_ml.kernels.normal import clip, larger, log, smaller
from binormal_ml.kernels.rows import POINTS, SLICES, Survey

_ACROSS = (1 - np.cos(np.pi * (np.arange(SLICES) + 0.5) / SLICES)) / 2
_STOPS, _NODES = 161, 14
#: A degenerate table's best curves are those within this root deviance of the highest likelihood.
_FLAT_TOP = 0.1
#: In logits, from one point of a contour to the next. More than this is a kink.
_MOST_BEND = 0.4
#: The least deviance on the ridge, and the root deviance allowed across it and along it.
_Allowed = tuple[float, float, float]


def empty_survey(tables: int) -> Survey:
    ridge, sides = np.empty((tables, _STOPS, 3)), np.empty((tables, _STOPS, 2, _NODES, 3))
    return ridge, sides, np.empty((tables, 2), dtype=np.intp)


@inline
def cubic(start: float, rise: float, first: float, last: float, share: float) -> float:
    """Part of the way along Hermite's cubic, whose slopes at 0 and 1 are `first` and `last`."""
    bow = (first - rise) * (1.0 - share) + (rise - last) * share
    return start + share * (rise + (1.0 - share) * bow)


@inline
def cautious_mean(x: float, y: float) -> float:
    """The harmonic mean of two slopes or bends, which is small at a kink (van Leer 1974)."""
    return 2.0 * x * y / (x + y) if x * y > 0.0 else 0.0


@inline
def _spline(nodes: Floats, k: int, x: float) -> float:
    start, width = nodes[k, 1], nodes[k + 1, 0] - nodes[k, 0]
    first, last = nodes[k, 2] * width, nodes[k + 1, 2] * width
    return cubic(start, nodes[k + 1, 1] - start, first, last, (x - nodes[k, 0]) / width)


@inline
def _down_the_side(nodes: Floats, root: float) -> float:
    k = 0
    while nodes[k + 1, 0] < root:
        k += 1
    if nodes[k + 1, 0] < math.inf:
        return _spline(nodes, k, root)
    return nodes[k, 1] + nodes[k, 2] * (root - nodes[k, 0])


@kernel
def _deviate(ridge: Floats, sides: Floats, k: int, side: int, lean: float, root: float) -> float:
    """Between stops k and k + 1, with the bend that the stops on either side suggest."""
    before = slope = bend = start = line = earlier_bend = 0.0
    for m in range(4):
        j = k + m - 1
        here = _down_the_side(sides[j, side], root) if 0 <= j < len(ridge) else math.nan
        if m and 0 < j < len(ridge):
            onward = (here - before) / (ridge[j, 0] - ridge[j - 1, 0])
            earlier_bend, bend = bend, (onward - slope) / (ridge[j, 0] - ridge[j - 1 - (j > 1), 0])
            slope = onward
            if m == 2:
                start, line = before, slope
        elif m:
            slope = bend = math.nan
        before = here
    bend = cautious_mean(earlier_bend, bend)
    return start + (lean - ridge[k, 0]) * (line + bend * (lean - ridge[k + 1, 0]))


@inline
def _end_of_ridge(ridge: Floats, least: float, radius: float, side: int) -> float:
    """The outermost lean within the radius, so that a second maximum is taken in."""
    outer = inner = len(ridge) - 1 if side else 0
    while ridge[inner, 1] - least > radius * radius:
        outer, inner = inner, inner + 1 - 2 * side
    near, far = ridge[inner, 0], ridge[outer, 0]
    short, over = (
        math.sqrt(ridge[inner, 1] - least) - radius,
        math.sqrt(ridge[outer, 1] - least) - radius,
    )
    lean = near
    for _ in range(5 if short < 0.0 and inner != outer else 0):  # the root is all but linear
        lean = near + (far - near) * short / (short - over)
        gap = math.sqrt(larger(0.0, _spline(ridge, outer if side == 0 else inner, lean) - least))
        if gap > radius:
            far, over = lean, gap - radius
        else:
            near, short = lean, gap - radius
    return lean


@inline
def _slice_at(ridge: Floats, allowed: _Allowed, lean: float, k: int) -> tuple[int, float]:
    """The last stop before a lean, from k on, and the root deviance left for going down a side."""
    least, across, along = allowed
    while k < len(ridge) - 2 and ridge[k + 1, 0] < lean:
        k += 1
    spent = (_spline(ridge, k, lean) - least) / (along * along)
    return k, across * math.sqrt(clip(1.0 - spent, 0.0, 1.0))


@inline
def _meet_the_edge(
    ridge: Floats, sides: Floats, allowed: _Allowed, leans: Floats, squares: Floats
) -> None:
    """Turn squares into deviates. Those under 0 are on the proper model's edge.

    The last of these toward the chance line moves to where the contour meets that edge. It is a
    corner of the region, so an index's extreme is often there.
    """
    for j in range(SLICES):
        beside = j + 1 if leans[j] < 0.0 else j - 1
        if 0 <= beside < SLICES and squares[j] <= 0.0 < squares[beside]:
            step = leans[beside] - leans[j]
            for _ in range(16):
                step *= 0.5
                k, root = _slice_at(ridge, allowed, leans[j] + step, 0)
                leans[j] += step * (_deviate(ridge, sides, k, 0, leans[j] + step, root) <= 0.0)
    for j in range(POINTS):
        squares[j] = math.sqrt(larger(0.0, squares[j]))


@entry
def trace(
    survey: Survey,
    terms: Floats,
    squared: Literal[True] | None,
    tables: Integers,
    radii: Floats,
    points: Floats,
) -> None:
    """Fill (2, contours, POINTS) with leans and deviates.

    The survey's deviates may be `squared`. Otherwise that is None, so that less is compiled.

    A table's `terms` are: the factors that turn a radius into the root deviance that is allowed
    across the ridge, and along it; the lean and the deviate of its estimate, or NaN; and the turn
    and the rise that take the survey's highest point there.
    """
    for i in range(len(radii)):
        table, own = tables[i], terms[tables[i]]
        radius = larger(radii[i], _FLAT_TOP if math.isnan(own[2]) else 0.0)
        across, along = radius * own[0], radius * own[1]
        first, last = survey[2][table, 0], survey[2][table, 1] + 1
        ridge, sides = survey[0][table][first:last], survey[1][table][first:last]
        if radius == 0.0 or len(ridge) < 2:  # the second: the likelihood could not be evaluated
            for j in range(POINTS):
                points[0, i, j], points[1, i, j] = own[2], math.nan if radius else own[3]
            continue
        least, left, right, k = math.inf, 0.0, 0.0, 0
        for j in range(len(ridge)):
            least = smaller(least, ridge[j, 1])
        for side in range(2):
            left, right = right, _end_of_ridge(ridge, least, along, side)
        for j in range(SLICES + 1):
            lean = left + (right - left) * _ACROSS[j] if j < SLICES else clip(0.0, left, right)
            k, root = _slice_at(ridge, (least, across, along), lean, k if j < SLICES else 0)
            for side in range(2 if j < SLICES else 1):
                place = POINTS - 1 if j == SLICES else 2 * SLICES - 1 - j if side else j
                points[0, i, place] = (lean + own[4]) / (1.0 + lean * own[4])
                points[1, i, place] = _deviate(ridge, sides, k, side, lean, root) + own[5]
        if squared is not None:
            _meet_the_edge(ridge, sides, (least, across, along), points[0, i], points[1, i])


@entry
def extremes(values: Floats, as_logits: bool, found: Floats, row: Floats) -> None:
    """Fill (contours, 2) with minus the least value around each contour, and the greatest.

    Between two points it follows a parabola, unless that would bend too much to be trusted.
    NaN is passed over.
    """
    last, most_bend = POINTS - 2, _MOST_BEND if as_logits else math.inf
    for i in range(len(values)):
        for j in range(POINTS):
            share = clip(values[i, j], 1e-10, 1.0 - 1e-10)
            logit = log(share / (1.0 - share)) + 0.0 * share
            row[j] = logit if as_logits else clip(values[i, j], -1e100, 1e100)
        low, high, y, ahead = math.inf, -math.inf, row[last - 1], row[last]
        rise, bend = ahead - y, ahead - 2.0 * y + row[last - 2]
        for j in range(last + 1):
            next_bend = row[j] - ahead - rise
            if not abs(rise) >= abs(bend):  # it may turn here
                mean = clip(cautious_mean(bend, next_bend), -most_bend, most_bend)
                share = clip(0.5 - rise / mean, 0.0, 1.0)
                top = y + share * (rise + 0.5 * mean * (share - 1.0))
                low, high = smaller(top, low), larger(top, high)
            low, high = smaller(y, low), larger(y, high)
            y, ahead, rise, bend = ahead, row[j], row[j] - ahead, next_bend
        low, high = smaller(row[last + 1], low), larger(row[last + 1], high)
        found[i, 0], found[i, 1] = (-low, high) if low <= high else (math.nan, math.nan)
