"""The power of the likelihood's test where an estimate may fall on a corner of the ROC square.

There an optimal cost stops changing with the curve, so its statistic is far from normal and its
value at the truth says little. The estimates of the curves are still near normal. So the test is
applied to an even spread of such estimates, each with the expected study's regions around it.
"""

from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from binormal_ml.arrays import Floats
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.indices import Index
from binormal_ml.fitting.given import GivenCurves
from binormal_ml.inference import small_samples
from binormal_ml.inference.distributions import block_diagonal, root
from binormal_ml.inference.ladder import RUNGS, USUAL_RUNG, Ladder
from binormal_ml.planning.formula import Goal

_DRAWS = 128
#: Every so many points of a contour are kept.
_THINNING = 3
#: Each verdict is blurred over this much of the statistic, so that the power changes smoothly.
_BLUR = 0.1


@cache
def _deviates(n_curves: int) -> Floats:
    """Evenly spread normal deviates, two a curve, and the same with the curves exchanged."""
    from scipy.stats import qmc

    points = ndtri(qmc.Sobol(2 * n_curves, scramble=False).random(_DRAWS) + 0.5 / _DRAWS)
    points = np.concatenate([points, -points[:, ::-1]])
    return np.concatenate([points, np.roll(points, 2, axis=1)])


def _curves_at(places: Floats) -> BinormalCurve:
    return BinormalCurve.from_polar(np.arctan(np.exp(places[..., 1])), places[..., 0])


def _place(curve: BinormalCurve) -> Floats:
    """The area's deviate and ln b, along a last axis."""
    return np.stack([curve.d_a / np.sqrt(2), np.log(curve.b)], axis=-1)


class LikelyEstimates:
    """Binormal curves as a study might fit them, given the curves that it is expected to."""

    def __init__(self, expected: GivenCurves, index: Index) -> None:
        self.index, self._regions, count = index, expected.regions, len(expected.names)
        true = BinormalCurve(*expected.curves.parameters)
        slopes = true.differentiate(lambda curve: _place(curve).T)
        jacobian = block_diagonal(list(slopes.swapaxes(0, 1)))
        self._covariance = jacobian @ expected.curve_covariance @ jacobian.T
        variances, axes = np.linalg.eigh(self._covariance)
        self._centres = _place(true)
        # The symmetric root, so that the order of the curves does not matter.
        errors = _deviates(count) @ (axes * root(variances)) @ axes.T
        self._places = self._centres + errors.reshape(-1, count, 2)
        self._steepness = np.abs(index.gradient(_curves_at(self._places))).sum(axis=-1)

    @property
    def on_corners(self) -> bool:
        return bool((self._steepness == 0).any())

    def _ranges(self, i: int) -> tuple[Ladder, Floats]:
        """As `Region.ranges`, for each estimate of one curve."""
        contours = _place(BinormalCurve(*self._regions[i].contours.parameters))
        offsets = contours.reshape(len(RUNGS), -1, 2)[:, ::_THINNING] - self._centres[i]
        values = self.index.value(_curves_at(self._places[:, i, np.newaxis, np.newaxis] + offsets))
        usual, values_there = offsets[USUAL_RUNG], values[:, USUAL_RUNG]
        slopes = (values_there - values_there[:, :1]) @ np.linalg.pinv(usual - usual.mean(axis=0)).T
        return Ladder.of(values.min(axis=-1), values.max(axis=-1)), slopes

    def power(self, goal: Goal) -> float:
        """The chance that the test finds the effect, on the side where it lies."""
        ladder, slopes = self._ranges(0)
        if len(self._regions) == 2:
            other, other_slopes = self._ranges(1)
            both, blocks = np.stack([slopes, other_slopes], 1), self._covariance.reshape(2, 2, 2, 2)
            covariance = np.einsum("sim,imjn,sjn->sij", both, blocks, both)
            scale = root(covariance[:, 0, 0] * covariance[:, 1, 1])
            correlation = covariance[:, 0, 1] / np.where(scale > 1e-26, scale, np.inf)
            ladder = ladder.minus(other, small_samples.at_corners(correlation, self._steepness))
        statistics = np.sign(goal.true_value - goal.null_value) * ladder.statistic(goal.null_value)
        return float(np.mean(ndtr((statistics - goal.critical_value()) / _BLUR)))
