"""A quantity's confidence limits at every level at once.

A ladder holds the limits at a few levels, its rungs, and is read between them by interpolation.
An interval reads it from a level to a value, and a test from a value to a level, so the two
always agree.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Floats, Values
from binormal_ml.inference.distributions import Interval

#: As normal deviates. The 95%, 99% and 99.9% limits are rungs, and so are not interpolated.
RUNGS = np.r_[1e-12, ndtri(0.975) * np.arange(1, 5) / 4, ndtri([0.995, 0.9995]), 4.2, 5.5]
#: The place of the 95% limits among them.
USUAL_RUNG = 4
_KNOTS = np.r_[-RUNGS[::-1], RUNGS]
#: At each count of knots, the deviate between so many and the rest.
_HALF_WAY = np.r_[-np.inf, (_KNOTS[:-1] + _KNOTS[1:]) / 2, np.inf]
_TURN = np.linspace(0, 2 * np.pi, 64, endpoint=False)
_ROUNDING = 1e-12
_LARGEST_DEVIATE = 37.0  # its tail is the least that a float holds


@dataclass(frozen=True)
class Ladder:
    #: Along the last axis, rising: the low limits from the widest inward, then the high ones.
    ends: Floats

    @classmethod
    def of(cls, low: Floats, high: Floats) -> "Ladder":
        """From the limits at each of `RUNGS`. Each rung is made to enclose those inside it."""
        low, high = np.minimum.accumulate(low, axis=-1), np.maximum.accumulate(high, axis=-1)
        return cls(np.concatenate([low[..., ::-1], high], axis=-1))

    def __getitem__(self, condition: int) -> "Ladder":
        return Ladder(self.ends[..., condition, :])

    def at(self, deviates: Floats) -> Floats:
        """The limit at each signed deviate, along a last axis."""
        below = _KNOTS[1:-1].searchsorted(deviates, side="right")
        share = (deviates - _KNOTS[below]) / (_KNOTS[below + 1] - _KNOTS[below])
        starts = np.arange(0, self.ends.size, len(_KNOTS)).reshape(*self.ends.shape[:-1], 1)
        low, high = self.ends.take(starts + below), self.ends.take(starts + below + 1)
        return low + share * (high - low)

    def limits(self, deviate: float) -> Interval:
        ends = self.at(np.array([-deviate, deviate]))
        return Interval(ends[..., 0], ends[..., 1])

    def stretched(self, factor: Floats) -> "Ladder":
        """As if the standard error were `factor` times as large."""
        deviates = _KNOTS * factor[..., np.newaxis]
        ends = self.at(deviates)
        # A limit that has stopped at a corner got there somewhere between two rungs, and a straight
        # line would never quite reach it. Take it to be there from half way.
        low, high = self.ends[..., :1], self.ends[..., -1:]
        n_low, n_high = ((self.ends == end).sum(axis=-1, keepdims=True) for end in (low, high))
        if max(n_low.max(), n_high.max()) > 1:
            ends = np.where((n_low > 1) & (deviates <= _HALF_WAY[n_low]), low, ends)
            ends = np.where((n_high > 1) & (deviates >= -_HALF_WAY[n_high]), high, ends)
        return Ladder(ends)

    @property
    def scale(self) -> Floats:
        """The standard error of a normal estimate with as wide a 95% interval."""
        low, high = self.limits(RUNGS[USUAL_RUNG])
        return (high - low) / (2 * RUNGS[USUAL_RUNG])

    def statistic(self, null: Values) -> Floats:
        """The deviate of the narrowest interval that holds a value; positive if it lies above."""
        excess = self.ends - np.expand_dims(null, -1)
        centre = len(RUNGS)
        return _first_reached(excess[..., centre - 1 :: -1]) - _first_reached(-excess[..., centre:])

    def minus(self, other: "Ladder", correlation: Floats) -> "Ladder":
        """The ladder of this quantity less another.

        Each is taken as a rising function of a normal deviate. Two correlated deviates have an
        ellipse for a confidence region, and the difference's limits are its range over that. This
        is Newcombe's (2011) propagation of imprecision, with a correlation.
        """
        lag = np.arccos(np.clip(correlation, -1, 1))[..., np.newaxis, np.newaxis] / 2
        # With the four points at which one of the two is at its own limit.
        turn = np.concatenate([_TURN + 0 * lag, lag, -lag, np.pi + lag, np.pi - lag], axis=-1)
        radii = np.r_[1e-9, RUNGS[1:]][:, np.newaxis]
        first, second = radii * np.cos(turn + lag), radii * np.cos(turn - lag)
        flat = (*first.shape[:-2], -1)
        gaps = (self.at(first.reshape(flat)) - other.at(second.reshape(flat))).reshape(first.shape)
        return Ladder.of(gaps.min(axis=-1), gaps.max(axis=-1))


def _first_reached(gaps: Floats) -> Floats:
    """The deviate at which gaps, which fall from rung to rung, come down to 0."""
    open_rungs = np.count_nonzero(gaps > _ROUNDING, axis=-1)
    last = np.clip(open_rungs - 1, 0, len(RUNGS) - 2)
    before, after = (np.take_along_axis(gaps, last[..., None] + k, axis=-1)[..., 0] for k in (0, 1))
    share = before / np.maximum(before - np.where(np.abs(after) > _ROUNDING, after, 0), 1e-200)
    # An interval that just touches the value holds it, so rounding must not carry past its rung.
    deviate = np.minimum(RUNGS[last] + share * np.diff(RUNGS)[last] - _ROUNDING, _LARGEST_DEVIATE)
    return np.where(np.isnan(before), np.nan, np.where(open_rungs > 0, deviate, 0.0))
