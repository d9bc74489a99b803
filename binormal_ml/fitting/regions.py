"""Regions of curves that the likelihood allows, and an index's range over them.

The region at a normal deviate z holds the curves whose profile deviance is at most z². One survey
of a table's likelihood gives its regions at every level, and they serve every index. Everything
here works on a stack of tables; a single fit is a stack of one.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, ndtri

from binormal_ml.arrays import Booleans, Floats, Integers, Values
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.curves.indices import Area, Index
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scale
from binormal_ml.fitting import threads
from binormal_ml.fitting.models import Model, kernel, kernel_input
from binormal_ml.inference import corrections
from binormal_ml.inference.distributions import as_deviate, as_t, root
from binormal_ml.kernels.rows import MAX_LEAN, POINTS, Survey

#: The deviates at which an index's limits are found for a comparison, which interpolates the rest.
LEVELS = np.array([0, 0.25, 1, ndtri(0.975), 3, 4, 4.75, 5])
_USUAL = 3
#: An index's slope is that around the 95% contour, with a fading share of those outside it.
_WEIGHTS = np.exp(-(LEVELS**2) / 2) * (LEVELS[_USUAL] <= LEVELS)
#: A table with more cutoffs than this is replaced by one with 40, to bound the work. They are
#: closer together in the tails, which fix b.
MAX_CUTOFFS = 100
_KEPT_SHARES = np.sin(np.minimum(np.arange(1, MAX_CUTOFFS + 1), 40) * np.pi / 82) ** 2
#: A degenerate table's best curves are those within this root deviance of the highest likelihood.
_FLAT_TOP = 0.1
#: An index within 1e-10 of an end of its range, as a share of that range, has reached it.
EDGE = 23.0
#: In logits, from one point of a contour to the next. More than this is a kink.
_MOST_BEND = 0.4
_TABLES_AT_ONCE = 256


def block_of(covariance: Floats, condition: int) -> Floats:
    """One curve's part of the covariance of several."""
    rows = slice(2 * condition, 2 * condition + 2)
    return covariance[..., rows, rows]


def cell_shares(curve: ModelCurve, cutoffs: Floats) -> Floats:
    """The share of each class, along a first axis, that a curve expects between its cutoffs."""
    return np.maximum(-np.diff(curve.point(cutoffs), prepend=1, append=0), 0)


def _place(curve: ModelCurve) -> Floats:
    """The deviate, d_a/√2, and ln b, along a first axis."""
    return np.array([curve.d_a / np.sqrt(2), np.log(curve.b)])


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
    """The curves that one condition's data allow.

    The likelihood of the condition's own table gives the region its shape. Where that likelihood
    does not tell the whole story, as with clusters or a joint fit, `covariance` gives it its size.
    With no table at all, it is an ellipse in the area's deviate and ln b.
    """

    model: Model
    #: One, or a row of them. NaN for a degenerate table.
    curve: ModelCurve
    #: Of the curve's two parameters.
    covariance: Floats
    thresholds: Thresholds | None = None
    #: Where `covariance` is itself an estimate, the deviance is referred to t² on these.
    df: float = np.inf
    #: Whether the curve was fitted together with another.
    joint: bool | Booleans = False
    #: The mean number of cases in a cluster; None without clusters.
    cluster_size: float | None = None
    modelled: ModelledCutoffs | None = None
    #: Of the two parameters. The 95% ellipse, and those outside it, are moved back by it.
    bias: Floats | None = None
    #: For a row of curves, in place of `thresholds`: (2, n, K) counts, and rows of cutoffs that
    #: end in NaN. Only joint fits and long tables need their cutoffs.
    stack: tuple[Floats, Floats] | None = None

    @property
    def has_curve(self) -> bool:
        return bool(np.isfinite(self.curve.a).all())

    @property
    def decision_thresholds(self) -> Thresholds | None:
        """The user's own cutoffs on this curve; None if it has none, or there is no curve."""
        if not self.has_curve:
            return None
        return self.modelled.thresholds(self.curve) if self.modelled else self.thresholds

    def parts(self) -> Iterator["Region"]:
        """A long stack a few tables at a time, so that its survey takes little memory."""
        assert self.stack is not None
        counts, cutoffs = self.stack
        for rows in threads.slices(len(cutoffs), _TABLES_AT_ONCE):
            yield replace(
                self,
                curve=self.curve[rows],
                covariance=self.covariance[rows],
                joint=np.broadcast_to(self.joint, len(cutoffs))[rows],
                stack=(counts[:, rows].astype(np.float64), cutoffs[rows]),
            )

    @cached_property
    def _tables(self) -> tuple[Floats, Floats]:
        if self.thresholds is None:
            assert self.stack is not None
            return self.stack
        return self.thresholds.ratings.counts[:, np.newaxis], self.thresholds.cutoffs[np.newaxis]

    @property
    def is_ellipse(self) -> bool:
        return self.thresholds is None and self.stack is None

    @property
    def cases(self) -> Values:
        """Behind each curve; infinite if there is no table."""
        if self.is_ellipse:
            return np.inf
        return self._tables[0].sum(axis=(0, 2), dtype=float).reshape(self.curve.a.shape)

    @cached_property
    def _curves(self) -> ModelCurve:
        return self.curve.flattened()

    @cached_property
    def is_long(self) -> Booleans:
        """Whether fewer counts, those that the fit expects, take the place of those observed."""
        return np.isfinite(self._tables[1][:, MAX_CUTOFFS : MAX_CUTOFFS + 1]).any(axis=1)

    @cached_property
    def _expected_counts(self) -> Floats:
        """Their likelihood is highest at `curve` itself."""
        counts, cutoffs = self._tables
        if self.is_long.any():
            kept = (_KEPT_SHARES * np.isfinite(cutoffs).sum(axis=1, keepdims=True)).astype(np.intp)
            places = np.where(self.is_long[:, np.newaxis], kept, np.arange(MAX_CUTOFFS))
            cutoffs = np.take_along_axis(cutoffs, places, axis=1)
        shares = cell_shares(self._curves[:, np.newaxis], np.fmax.accumulate(cutoffs, axis=1))
        return np.fmax(shares, 0) * counts.sum(axis=2, keepdims=True)

    @cached_property
    def implied_covariance(self) -> Floats | None:
        """What each table's likelihood implies at `curve`, where `covariance` is to overrule it."""
        if (
            self.is_ellipse
            or not (resized := self.is_long | self.joint | bool(self.cluster_size)).any()
        ):
            return None
        fits = self.model.fit_tables(self._expected_counts, cutoffs=False, batch=bool(self.stack))
        return np.where(resized[:, np.newaxis, np.newaxis], fits.covariance, np.nan)

    def design_effect(self, gradient: Floats) -> Floats:
        """An index's variance over that which the table implies (Rao and Scott 1981)."""
        variance, nominal = (
            np.einsum("...m,...mn,...n->...", gradient, V, gradient)
            for V in (self.covariance, self.implied_covariance)
        )
        effect = variance / np.where(nominal > 0, nominal, np.nan)
        # With no sandwich, a cluster may be worth no more than one case. One over few clusters can
        # be too small, but clusters seldom add information.
        effect = np.where(np.isfinite(effect), effect, self.cluster_size or 1.0)
        return np.maximum(effect, 1.0 if self.cluster_size else 0.1)

    @cached_property
    def area_effect(self) -> Values:
        if self.implied_covariance is None:
            return 1.0
        return self.design_effect(Area().gradient(self._curves))

    def radius(self, deviate: Values) -> Values:
        return deviate if self.df == np.inf else np.minimum(as_t(deviate, self.df), 1e3)

    @cached_property
    def _survey(self) -> tuple[Survey, Floats, Floats]:
        """With factors on the radius across the ridge and along it, and the move to `curve`."""
        counts, summits = self._tables[0], self._curves
        inside, fitted = corrections.cases_inside(counts), np.isfinite(summits.a)
        factors = np.sqrt(corrections.overlap_factors(inside) * self.area_effect).T
        if (long := self.is_long).all():
            counts = self._expected_counts
        elif long.any():
            counts = counts * ~long[:, np.newaxis]
            counts[:, long, : MAX_CUTOFFS + 1] = self._expected_counts[:, long]
        elif not fitted.all():  # one rating says nothing: any curve fits
            lone = np.count_nonzero(counts.any(axis=0), axis=1, keepdims=True) < 2
            counts = np.pad(counts, [(0, 0), (0, 0), (0, 1)]) + 1e-12 * lone
        if np.any(self.joint):  # the other condition's ratings have moved the estimate a little
            own = self.model.fit_tables(counts, cutoffs=False, batch=bool(self.stack))
            summits = self.model.curves_of(own.params)
        # A degenerate table's survey starts from the limit that fits it.
        place, limit = _place(summits), np.sign(inside[1]) - np.sign(inside[0])
        lean = np.where(fitted, summits.c, limit * MAX_LEAN)
        step = np.where(fitted & self.model.regular, 1.25, 0.5)
        reach = self.radius(LEVELS[-1]) * factors[:, 1]
        starts = [lean, np.where(fitted, place[0], 0), step * factors[:, 0], reach, step / 5]
        shift = np.where(fitted, _place(self._curves) - place, 0)
        return self.model.survey(counts, np.array(starts).T), factors, shift

    def contours(self, radii: Floats, tables: Integers) -> ModelCurve:
        """Curves around each contour, from (…, tables, m) radii to (…, tables·m·POINTS)."""
        if self.is_ellipse:
            deviate, log_b = self._ellipses(radii)
            lean = np.tanh(np.clip(log_b, -15, 15) / 2)
        else:
            survey, factors, shift = self._survey
            owners = tables[:, np.newaxis]
            radii = np.where(np.isnan(self._curves.a[owners]), np.maximum(radii, _FLAT_TOP), radii)
            lean, deviate = points = np.full((2, *radii.shape, POINTS), np.nan)
            kernel("contours").trace(
                survey, tables, kernel_input(radii.reshape(-1, *radii.shape[-2:])),
                kernel_input(factors), points.reshape(2, -1, POINTS),
            )  # fmt: skip
            if np.any(self.joint):
                rise, turn = shift[:, owners, np.newaxis]
                lean, deviate = (
                    (lean + np.tanh(turn / 2)) / (1 + lean * np.tanh(turn / 2)),
                    deviate + rise,
                )
            if not self.model.regular:
                deviate = root(deviate)
        flat = (*radii.shape[:-2], -1)
        return self.model.curve.from_lean(lean.reshape(flat), deviate.reshape(flat))

    def _ellipses(self, radii: Floats) -> Floats:
        jacobian = self.curve.differentiate(_place)
        (first, shared), (_, second) = jacobian @ self.covariance @ jacobian.T
        # The triangular root puts the area's own limits among the points.
        turn, slope = np.linspace(0, 2 * np.pi, POINTS), shared / (root(first) + 1e-150)
        along = slope * np.cos(turn) + root(second - slope**2) * np.sin(turn)
        offsets = np.stack([root(first) * np.cos(turn), along], axis=-1)
        radii = radii[..., np.newaxis, np.newaxis]
        places = _place(self.curve) + radii * offsets
        if self.bias is not None:
            places -= jacobian @ self.bias * np.minimum(radii / self.radius(LEVELS[_USUAL]), 1)
        return np.moveaxis(places, -1, 0)

    @cached_property
    def tables(self) -> Integers:
        return np.arange(len(self._curves.a))

    @cached_property
    def grid(self) -> ModelCurve:
        """The contours at `LEVELS`."""
        return self.contours(np.tile(self.radius(LEVELS), (len(self.tables), 1)), self.tables)

    @cached_property
    def spread(self) -> tuple[Floats, Floats]:
        """The 95% contour's coordinates about their mean, and the covariance that they suggest."""
        usual = np.arange(len(self.grid.a)).reshape(-1, len(LEVELS), POINTS)[:, _USUAL]
        offsets = self.grid[usual].coordinates()
        offsets = offsets - offsets.mean(axis=1, keepdims=True)
        return offsets, offsets.swapaxes(1, 2) @ offsets * (2 / POINTS / LEVELS[_USUAL] ** 2)


@dataclass(frozen=True, eq=False)
class Profile:
    """An index's range over a region, at any level.

    The index may be a column of them, whose `value` broadcasts against the last axis of the curves.
    Arrays have the axes of that column, then one of tables.
    """

    region: Region
    index: Index

    @cached_property
    def _on_grid(self) -> Floats:
        return self._values(self.region.grid)

    def _values(self, curves: ModelCurve) -> Floats:
        with np.errstate(all="ignore"):
            return np.clip(self.index.value(curves), -1e100, 1e100)

    @cached_property
    def _span(self) -> Values:
        """Of the index's range, or None. Within a range, limits are interpolated as logits."""
        span = self.index.ceiling - self.index.bounds[0]
        return span if np.isfinite(span).all() else None

    def _logits(self, values: Floats) -> Floats:
        if self._span is None:
            return values
        floor = 1e-10 * self._span
        above, below = values - self.index.bounds[0], self.index.ceiling - values
        return np.log(np.maximum(above, floor) / np.maximum(below, floor))

    def _extremes(self, values: Floats, tables: Integers) -> Floats:
        """The logits of each contour's least and greatest value, as (…, tables, contours, 2)."""
        found = np.empty((values.size // POINTS, 2))
        kernel("contours").extremes(
            kernel_input(self._logits(values)).reshape(-1, POINTS),
            np.inf if self._span is None else _MOST_BEND,
            found,
        )
        return found.reshape(*values.shape[:-1], len(tables), -1, 2)

    def _at(self, radii: Floats, tables: Integers) -> Floats:
        return self._extremes(self._values(self.region.contours(radii, tables)), tables)

    @cached_property
    def slope(self) -> Floats:
        """Across the region, by the curve's coordinates. Only its direction is used.

        Unlike the gradient at the estimate, it does not vanish where an optimum is on a corner.
        """
        offsets, scatter = self.region.spread
        values = self._on_grid.reshape(*self._on_grid.shape[:-1], -1, len(LEVELS), POINTS)
        rises = _WEIGHTS @ (values - values[..., :1])
        x, y = np.einsum("...tp,tpm->m...t", np.where(np.isnan(rises), 0, rises), offsets)
        # The least-squares plane, but for a positive factor.
        (xx, xy), (_, yy) = scatter.transpose(1, 2, 0)
        slope = np.stack([yy * x - xy * y, xx * y - xy * x], axis=-1)
        return slope / (np.abs(slope).sum(axis=-1, keepdims=True) + 1e-300)

    @cached_property
    def _stretch(self) -> Floats:
        """How much further out than for the area the region is read."""
        region = self.region
        if region.implied_covariance is None:
            return np.ones((len(region.tables), 1))
        gradient = np.einsum("...m,...mn->...n", self.slope, region.curve.jacobian("coordinates"))
        return np.sqrt(region.design_effect(gradient) / region.area_effect)[..., np.newaxis]

    def limits(self, deviate: float) -> Floats:
        """Low and high, along a last axis."""
        logits = self._at(self.region.radius(deviate) * self._stretch, self.region.tables)
        if self._span is None:
            return logits[..., 0, :]
        flat, least = logits.reshape(*logits.shape[:-3], -1), self.index.bounds[0]
        values = np.where(flat <= -EDGE, least, least + self._span * expit(flat))
        return np.where(flat >= EDGE, self.index.ceiling, values).reshape(logits[..., 0, :].shape)

    def knots(self) -> Floats:
        """For the low side and the high: rising deviates, and the logits of the limits there.

        Where a limit reaches an end of the index's range, or leaves one, it has a kink that would
        be lost between two levels. That place is found, and the side's knots are spread up to it.
        """
        region = self.region
        logits = self._extremes(self._on_grid, region.tables)
        levels, spans = LEVELS[:, np.newaxis] + 0 * logits, 0 * logits[..., :2, :] + [[0], [1]]
        on_grid = logits.copy()
        for end in (-1, 1) if self._span is not None else ():
            # From the far side toward this end, the signed deviates at which it is not reached.
            toward = end * on_grid[..., ::end]
            short = np.count_nonzero(np.maximum.accumulate(
                np.concatenate([toward[..., ::-1, 0], toward[..., 1]], axis=-1), axis=-1
            ) < EDGE, axis=-1)  # fmt: skip
            kinked = short % len(LEVELS) > 0
            tables = np.flatnonzero(kinked.reshape(-1, len(region.tables)).any(axis=0))
            if not len(tables):
                continue
            kink = self._kink(end, short[..., tables], tables)
            side = (kink * end > 0)[..., np.newaxis, np.newaxis] == [False, True]
            side = side & kinked[..., tables, np.newaxis, np.newaxis]
            moved = side & ((kink > 0)[..., np.newaxis, np.newaxis] == [[False], [True]])
            share = np.abs(kink)[..., np.newaxis, np.newaxis] / LEVELS[-1]
            spans[..., tables, :, :] = span = np.where(moved, share, spans[..., tables, :, :])
            start, stop = span[..., :1, :], span[..., 1:, :]
            new = start * LEVELS[-1] + (stop - start) * LEVELS[:, np.newaxis]
            found = self._at(region.radius(np.sum(new * side, axis=-1)), tables)
            levels[..., tables, :, :] = new
            logits[..., tables, :, :] = np.where(side, found, logits[..., tables, :, :])
        centre = self._logits(self._values(region.curve.flattened()))[..., np.newaxis]
        logits[..., 0, :] = np.where(
            np.isnan(region.curve.a)[..., np.newaxis], logits[..., 0, :], centre
        )
        logits = np.maximum.accumulate(logits * [-1, 1], axis=-2) * [-1, 1]
        levels = as_deviate(region.radius(levels) / self._stretch[..., np.newaxis], region.df)
        return np.stack([levels, logits], axis=-3).transpose(*range(logits.ndim - 2), -1, -3, -2)

    def _kink(self, end: int, short: Integers, tables: Integers) -> Floats:
        """The deviate, positive toward `end`, from which the limit is at that end, within 0.001."""
        signed = np.concatenate([-LEVELS[::-1], LEVELS])
        place = np.clip(short, 1, len(signed) - 1)
        low, width = signed[place - 1], signed[place] - signed[place - 1]
        # Any of these gives the same answer. With few tables, each round costs more than each point.
        parts, rounds = (32, 2) if short.size < 3 else (2, 10)
        high_side = ((short >= len(LEVELS)) == (end > 0))[..., np.newaxis]
        for _ in range(rounds):
            width = width / parts
            trials = low[..., np.newaxis] + width[..., np.newaxis] * np.arange(1, parts)
            found = self._at(self.region.radius(np.abs(trials)), tables)
            reached = end * np.where(high_side, found[..., 1], found[..., 0]) >= EDGE
            low = low + width * np.count_nonzero(~reached, axis=-1)
        return low + width
