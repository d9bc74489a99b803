"""Regions of curves that the likelihood allows.

The region at a normal deviate z holds the curves whose profile deviance is at most z². One survey
of a table's likelihood gives its regions at every level, and they serve every index. The
conditions of one fit and the tables of a batch are stacked alike, and go through the same code.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Booleans, Floats, Integers, Values
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scale
from binormal_ml.fitting.models import Model, kernel, kernel_input
from binormal_ml.inference import corrections
from binormal_ml.inference.distributions import as_t, root
from binormal_ml.kernels.rows import MAX_LEAN, POINTS, Survey

#: The deviates at which an index's limits are found for a comparison, which interpolates the rest.
LEVELS = np.array([0, 0.25, 1, ndtri(0.975), 3, 4, 4.75, 5])
#: The place of the 95% level among them.
USUAL = 3
#: A table with more cutoffs than this is replaced by one with 40, to bound the work. They are
#: closer together in the tails, which fix b.
_MAX_CUTOFFS = 100
_KEPT_SHARES = np.sin(np.minimum(np.arange(1, _MAX_CUTOFFS + 1), 40) * np.pi / 82) ** 2


def block_of(covariance: Floats, condition: int) -> Floats:
    """One curve's part of the covariance of several."""
    rows = slice(2 * condition, 2 * condition + 2)
    return covariance[..., rows, rows]


def cell_shares(curve: ModelCurve, cutoffs: Floats) -> Floats:
    """The share of each class, along a first axis, that a curve expects between its cutoffs."""
    above = np.array(curve.point(cutoffs))
    every = np.ones((*above.shape[:-1], 1))
    return np.maximum(
        np.concatenate([every, above], -1) - np.concatenate([above, 0 * every], -1), 0
    )


def padded(arrays: Sequence[Floats], filler: float) -> Floats:
    """One under another, with their last axes filled out to the longest."""
    width = max(array.shape[-1] for array in arrays)
    stack = np.full((len(arrays), *arrays[0].shape[:-1], width), filler)
    for row, array in zip(stack, arrays, strict=True):
        row[..., : array.shape[-1]] = array
    return stack


@dataclass(frozen=True)
class Thresholds:
    """A condition's fitted cutoffs, and the first of its categories above each."""

    ratings: Ratings
    cutoffs: Floats
    categories: Integers


@dataclass(frozen=True)
class ModelledCutoffs:
    """Cutoffs that a curve shares with others, as in a regression: it has no table of its own."""

    scale: Scale
    latent: Floats
    categories: Integers
    #: Of this curve's negatives on the latent axis.
    mean: float
    spread: float

    def thresholds(self, curve: ModelCurve) -> Thresholds:
        """On the curve's own axis, with the shares that it expects in place of observed counts."""
        cutoffs = (self.latent - self.mean) / self.spread
        shares = np.zeros((2, len(self.scale.levels)))
        shares[:, np.r_[0, self.categories]] = cell_shares(curve, cutoffs)
        return Thresholds(Ratings(shares, self.scale), cutoffs, self.categories)


@dataclass(frozen=True, eq=False)
class Region:
    """What decides the curves that one condition's data allow.

    The likelihood of the condition's own table gives the region its shape. Where that likelihood
    does not tell the whole story, as with clusters or a joint fit, `covariance` gives it its size.
    With no table at all, it is an ellipse in the area's deviate and ln b.
    """

    model: Model
    #: NaN for a degenerate table.
    curve: ModelCurve
    #: Of the curve's two parameters.
    covariance: Floats
    thresholds: Thresholds | None = None
    #: Where `covariance` is itself an estimate, the deviance is referred to t² on these.
    df: float = np.inf
    #: Whether the curve was fitted together with another.
    joint: bool = False
    #: The mean number of cases in a cluster; None without clusters.
    cluster_size: float | None = None
    modelled: ModelledCutoffs | None = None

    @property
    def decision_thresholds(self) -> Thresholds | None:
        """The user's own cutoffs on this curve; None if it has none, or there is no curve."""
        if np.isnan(self.curve.a):
            return None
        return self.modelled.thresholds(self.curve) if self.modelled else self.thresholds


@dataclass(frozen=True, eq=False)
class Regions:
    """A stack of regions. Each array has a row for each, and is as in `Region`."""

    model: Model
    #: (2, n, K), with no cases for an ellipse.
    counts: Floats
    curves: ModelCurve
    covariance: Floats
    #: Each row ends in NaN.
    cutoffs: Floats
    joint: Values
    #: 0 without clusters.
    cluster_size: Floats
    df: Floats

    @classmethod
    def of(cls, regions: Sequence[Region], curves: ModelCurve) -> Self:
        tables = [each.thresholds for each in regions]
        counts = padded([t.ratings.counts if t else np.zeros((2, 1)) for t in tables], 0.0)
        return cls(
            regions[0].model,
            np.ascontiguousarray(counts.swapaxes(0, 1)),
            curves,
            np.array([each.covariance for each in regions]),
            padded([table.cutoffs if table else np.zeros(0) for table in tables], np.nan),
            *np.array([(each.joint, each.cluster_size or 0, each.df) for each in regions]).T,
        )

    def __getitem__(self, rows: slice) -> Self:
        arrays = self.covariance, self.cutoffs, self.joint, self.cluster_size, self.df
        parts = (array[rows] for array in arrays)
        return type(self)(self.model, self.counts[:, rows], self.curves[rows], *parts)

    @cached_property
    def cases(self) -> Floats:
        """Behind each curve; infinite for an ellipse."""
        cases = self.counts.sum(axis=2).sum(axis=0)
        return np.where(cases, cases, np.inf)

    @cached_property
    def is_ellipse(self) -> Booleans:
        return np.isinf(self.cases)

    @cached_property
    def is_long(self) -> Values:
        """Whether fewer counts, those that the fit expects, take the place of those observed."""
        return np.isfinite(self.cutoffs[:, _MAX_CUTOFFS : _MAX_CUTOFFS + 1]).any(axis=1)

    @cached_property
    def _expected_counts(self) -> Floats:
        """Their likelihood is highest at the curve itself."""
        cutoffs = self.cutoffs
        if self.is_long.any():
            kept = (_KEPT_SHARES * np.isfinite(cutoffs).sum(axis=1, keepdims=True)).astype(np.intp)
            places = np.where(self.is_long[:, np.newaxis], kept, np.arange(_MAX_CUTOFFS))
            cutoffs = np.take_along_axis(cutoffs, places, axis=1)
        shares = cell_shares(self.curves[:, np.newaxis], np.fmin(cutoffs, 1e9))
        return np.fmax(shares, 0) * self.counts.sum(axis=2, keepdims=True)

    @cached_property
    def implied_covariance(self) -> Values:
        """What each table's likelihood implies at its curve, where `covariance` overrules it.

        It is NaN for the other tables, and None if there are only those.
        """
        resized = self.is_long + self.joint + self.cluster_size
        if not resized.any():
            return None
        fits = self.model.fit_tables(self._expected_counts, batch=len(resized) > 50)
        fits.covariance[resized == 0] = np.nan
        return np.ascontiguousarray(fits.covariance)

    def design_effect(self, gradient: Floats) -> Floats:
        """An index's variance over that which the table implies (Rao and Scott 1981)."""
        variance, nominal = (
            np.einsum("...m,...mn,...n->...", gradient, V, gradient)
            for V in (self.covariance, self.implied_covariance)
        )
        effect = variance / np.where(nominal > 0, nominal, np.nan)
        # With no sandwich, a cluster may be worth no more than one case. One over few clusters can
        # be too small, but clusters seldom add information.
        effect = np.where(np.isfinite(effect), effect, np.maximum(self.cluster_size, 1))
        return np.maximum(effect, np.where(self.cluster_size, 1, 0.1))

    @cached_property
    def area_effect(self) -> Values:
        if self.implied_covariance is None:
            return 1.0
        return self.design_effect(self.jacobian[:, 0])

    def radii(self, deviates: Values) -> Floats:
        """A row for each region: the root deviances that stand for some normal deviates."""
        df = self.df[:, np.newaxis]
        return np.minimum(as_t(deviates, df), np.full(df.shape, 1e3))

    @cached_property
    def level_radii(self) -> Floats:
        return self.radii(LEVELS)

    @cached_property
    def _survey(self) -> tuple[Survey, Floats]:
        """With the terms on which contours are read from it; see `kernels.contours.trace`."""
        counts, curves, summits = self.counts, self.curves, self.curves
        inside, fitted = corrections.cases_inside(counts), np.isfinite(curves.a)
        across, along = np.sqrt(corrections.overlap_factors(inside) * self.area_effect)
        if (long := self.is_long).any():
            counts = counts[..., : _MAX_CUTOFFS + 1 if long.all() else None] * ~long[:, np.newaxis]
            counts[:, long, : _MAX_CUTOFFS + 1] = self._expected_counts[:, long]
        if self.joint.any():  # the other condition's ratings have moved the estimate a little
            own = self.model.fit_tables(counts, batch=len(long) > 50)
            summits = self.model.curves_of(own.params)
        (lean, deviate), (own_lean, own_deviate) = _place(curves), _place(summits)
        step = np.where(fitted & self.model.regular, 1.25, 0.5)
        # A degenerate table's survey starts from the limit that fits it.
        limit = (np.sign(inside[1]) - np.sign(inside[0])) * MAX_LEAN, 0 * step
        start = np.where(fitted, (own_lean, own_deviate), limit)
        starts = np.array([*start, step * across, self.level_radii[:, -1] * along, step / 5]).T
        turn = (lean - own_lean) / (1 - lean * own_lean)
        move = np.where(fitted, (turn, deviate - own_deviate), 0)
        return self.model.survey(counts, starts), np.array([across, along, lean, deviate, *move]).T

    def contours(self, radii: Floats, tables: Integers) -> ModelCurve:
        """Curves around contours, from (…, m) radii and whose they are, to (…, m·POINTS)."""
        shape, tables = (*radii.shape[:-1], -1), (tables + 0 * radii).astype(np.intp).ravel()
        points = np.empty((2, radii.size, POINTS))
        if not self.is_ellipse.all():
            survey, terms = self._survey
            terms, squared = kernel_input(terms), None if self.model.regular else True
            kernel("contours").trace(survey, terms, squared, tables, radii.ravel(), points)
        if (chosen := self.is_ellipse[tables]).any():
            points[:, chosen] = self._ellipses(radii.reshape(-1, 1)[chosen], tables[chosen])
        return self.model.curve.from_lean(points[0].reshape(shape), points[1].reshape(shape))

    def _ellipses(self, radii: Floats, tables: Integers) -> tuple[Floats, Floats]:
        curves, turn = self.curves[tables, np.newaxis], np.linspace(0, 2 * np.pi, POINTS)
        jacobian = curves.differentiate(lambda each: np.array([_place(each)[1], np.log(each.b)]))
        (first, shared), (_, second) = np.einsum(
            "itxm,tmn,jtxn->ijtx", jacobian, self.covariance[tables], jacobian
        )
        # The triangular root puts the area's own limits among the points.
        slope = shared / (root(first) + 1e-150)
        log_b = np.log(curves.b) + radii * (
            slope * np.cos(turn) + root(second - slope**2) * np.sin(turn)
        )
        deviate = _place(curves)[1] + radii * root(first) * np.cos(turn)
        return np.tanh(np.clip(log_b, -15, 15) / 2), deviate

    @cached_property
    def grid(self) -> ModelCurve:
        """The contours at `LEVELS`, region by region."""
        radii = self.level_radii.ravel()
        return self.contours(radii, np.arange(len(radii)) // len(LEVELS))

    @cached_property
    def spread(self) -> tuple[Floats, Floats]:
        """The 95% contour's coordinates about their mean, and the covariance that they suggest."""
        usual = np.arange(len(self.grid.a)).reshape(-1, len(LEVELS), POINTS)[:, USUAL]
        offsets = self.grid[usual].coordinates()
        offsets -= offsets.sum(axis=1, keepdims=True) / POINTS
        return offsets, offsets.swapaxes(1, 2) @ offsets * (2 / POINTS / LEVELS[USUAL] ** 2)

    @cached_property
    def jacobian(self) -> Floats:
        """Of each curve's coordinates, of which the first rises with its area."""
        return self.curves.jacobian("coordinates")


def _place(curves: ModelCurve) -> tuple[Floats, Floats]:
    """The lean and the deviate."""
    return curves.c, curves.d_a / np.sqrt(2)
