"""An index's range over each of a stack of regions, at any level."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from binormal_ml.arrays import Floats, Integers, Values
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.curves.indices import Index, OptimalCost
from binormal_ml.fitting.models import kernel
from binormal_ml.fitting.regions import LEVELS, USUAL, Regions
from binormal_ml.inference.distributions import as_deviate
from binormal_ml.kernels.rows import EDGE, POINTS

#: An index's slope is that around the 95% contour, with a fading share of those outside it.
_WEIGHTS = np.exp(-(LEVELS**2) / 2) * (LEVELS[USUAL] <= LEVELS)


@dataclass(frozen=True, eq=False)
class Profile:
    """The index may be a column of them, whose `value` broadcasts against the curves' last axis.

    Arrays have the axes of that column, then one of regions.
    """

    regions: Regions
    index: Index

    @cached_property
    def span(self) -> Values:
        """Of the index's range, or None. Within a range, limits are interpolated as logits."""
        span = self.index.ceiling - self.index.bounds[0]
        return span if np.isfinite(span).all() else None

    def _shares(self, curves: ModelCurve) -> Floats:
        """The index as a share of its range, if it has one."""
        with np.errstate(all="ignore"):
            values = self.index.value(curves)
        return values if self.span is None else (values - self.index.bounds[0]) / self.span

    def _extremes(self, shares: Floats) -> Floats:
        """For each contour, minus its least logit and its greatest. Both rise with the radius."""
        found, rows = np.empty((shares.size // POINTS, 2)), shares.ravel().reshape(-1, POINTS)
        kernel("contours").extremes(rows, self.span is not None, found, np.empty(POINTS))
        return found.reshape(*shares.shape[:-1], -1, 2)

    def _at(self, radii: Floats, tables: Integers) -> Floats:
        return self._extremes(self._shares(self.regions.contours(radii, tables)))

    @cached_property
    def _on_grid(self) -> Floats:
        return self._shares(self.regions.grid)

    @cached_property
    def slope(self) -> Floats:
        """Across the region, by the curve's coordinates. Only its direction is used.

        Unlike the gradient at the estimate, it does not vanish where an optimum is on a corner.
        """
        offsets, scatter = self.regions.spread
        values = self._on_grid.reshape(*self._on_grid.shape[:-1], -1, len(LEVELS), POINTS)
        rises = _WEIGHTS @ (values - values[..., :1])
        moments = np.einsum("...tp,tpm->...tm", np.where(np.isfinite(rises), rises, 0), offsets)
        # The least-squares plane, but for a positive factor: the adjugate stands for the inverse.
        slope = np.einsum("tmn,...tn->...tm", scatter[:, ::-1, ::-1] * [[1, -1], [-1, 1]], moments)
        return slope / (np.abs(slope).sum(axis=-1, keepdims=True) + 1e-300)

    @cached_property
    def gradient(self) -> Floats:
        """The same, by the curve's parameters."""
        return np.einsum("...m,...mn->...n", self.slope, self.regions.jacobian)

    @cached_property
    def _stretch(self) -> Floats:
        """How much further out than for the area each region is read."""
        if self.regions.implied_covariance is None:
            return np.ones(1)
        return np.sqrt(self.regions.design_effect(self.gradient) / self.regions.area_effect)

    def limits(self, deviate: float) -> Floats:
        """Low and high, along a last axis."""
        radii = self.regions.radii(deviate)[:, 0] * self._stretch
        logits = self._at(radii, np.arange(radii.shape[-1])) * [-1, 1]
        if self.span is None:
            return logits
        least, most = (np.asarray(x)[..., None] for x in (self.index.bounds[0], self.index.ceiling))
        inside = least + (most - least) * expit(logits)
        return np.where(logits >= EDGE, most, np.where(logits <= -EDGE, least, inside))

    def knots(self) -> Floats:
        """Along a last axis: `gradient`; then each side's deviates, and `_extremes` there."""
        grid = self.regions.level_radii
        logits = self._extremes(self._on_grid).reshape(-1, *grid.shape, 2).swapaxes(2, 3)
        logits = np.maximum.accumulate(logits, axis=-1)
        radii = grid[:, np.newaxis] + 0 * logits
        if self.span is not None and np.abs(logits).max(initial=0) >= EDGE:
            self._follow_kinks(radii, logits)
        stretch = self._stretch.reshape(-1, self._stretch.shape[-1], 1, 1)
        deviates = as_deviate(radii / stretch, self.regions.df[:, np.newaxis, np.newaxis])
        knots = np.concatenate([deviates, logits], axis=-1).reshape(*self.gradient.shape[:-1], -1)
        return np.concatenate([self.gradient, knots], axis=-1)

    def _follow_kinks(self, radii: Floats, logits: Floats) -> None:
        """Move the (column, region, side, level) knots of each side that has a kink.

        Where a limit leaves one end of the index's range or reaches the other, it has a kink that
        would be lost between two levels. That place is found, and the knots are spread up to it.
        """
        ends = np.array([-EDGE, EDGE])
        short = (logits[..., np.newaxis] < ends).sum(axis=-2)
        row, table, side, end = kinks = np.nonzero(short % len(LEVELS))
        if not len(row):
            return
        part, sides, each = self, kinks[:3], np.arange(len(row))
        if isinstance(self.index, OptimalCost) and np.ndim(self.index.slope):
            slopes = self.index.slope.reshape(-1, 1)[row]
            part = Profile(self.regions, replace(self.index, slope=slopes))

        def at(trials: Floats) -> Floats:
            return part._at(trials, table[:, np.newaxis])[each, :, side]

        low = radii[*sides, short[kinks] - 1, np.newaxis]
        width = radii[*sides, short[kinks], np.newaxis] - low
        # Both give the same answer. With few kinks, each round costs more than each contour.
        parts, rounds = (4, 5) if len(row) < 20 else (2, 10)
        for _ in range(rounds):
            width /= parts
            inside = at(low + width * np.arange(1, parts)) < ends[end, np.newaxis]
            low += width * inside.sum(axis=1, keepdims=True)
        spans = radii[..., [0, -1]]
        spans[kinks] = low[:, 0] + width[:, 0] * end
        start, stop = spans[sides].T[..., np.newaxis]
        radii[sides] = start + (stop - start) * radii[sides] / radii[sides][:, -1:]
        logits[sides] = np.maximum.accumulate(at(radii[sides]), axis=-1)
