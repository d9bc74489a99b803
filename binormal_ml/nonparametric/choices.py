"""Rules for choosing a cutoff on an empirical curve."""

from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.polyline import Polyline, cases_at_or_above
from binormal_ml.inference.distributions import NEGLIGIBLE


@dataclass(frozen=True)
class Criterion:
    """The least slope·FPF − TPF; or the most of one measure, given `least` of the other."""

    #: It follows "chosen by".
    label: str = "Youden's index"
    slope: float = 1.0
    #: "sensitivity" or "specificity", if one is required.
    required: str | None = None
    least: float = 0.0

    def loss(self, curve: Polyline) -> Floats:
        """At each point. The least is chosen."""
        if self.required is None:
            return (self.slope * curve.fpf - curve.tpf) / (1 + self.slope)
        required, other = curve.tpf, 1 - curve.fpf
        if self.required == "specificity":
            required, other = other, required
        # The small term settles ties, and is less than any one case is worth.
        return np.where(required >= self.least - NEGLIGIBLE, -other - 1e-7 * required, np.inf)

    def best(self, curve: Polyline) -> Integers:
        """The places of all the points of one curve that tie for the least loss."""
        loss = self.loss(curve)
        return np.flatnonzero(loss <= loss.min() + 1e-14)

    def choose(self, curves: Polyline) -> Integers:
        """The place of one such point on each of many curves."""
        return self.loss(curves).argmin(axis=-1) if self.required else curves.cheapest(self.slope)


def not_clearly_worse(counts: Floats, chosen: int, slope: float, deviate: float) -> Integers:
    """The cutpoints that a likelihood-ratio test does not show to cost more than the chosen one.

    Two cutpoints differ only in the cases between them, and cost the same if the odds that such a
    case is positive are the slope times the sample's odds.
    """
    called = cases_at_or_above(counts)[:, ::-1]
    between = np.abs(called - called[:, [chosen]])
    shares = counts.sum(axis=1, keepdims=True) * [[1], [slope]]
    expected = between.sum(axis=0) * shares / shares.sum()
    return np.flatnonzero(2 * rel_entr(between, expected).sum(axis=0) <= deviate**2)
