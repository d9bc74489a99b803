"""Intervals from the likelihood: an index's interval is its range over a region of curves.

The region holds the curves whose profile deviance is at most the square of a normal deviate. One
set of nested regions serves every index, at every level.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from binormal_ml.arrays import Floats, Integers, Values
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.curves.indices import Area, Index
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scale
from binormal_ml.fitting.contours import CONTOUR_SLICES
from binormal_ml.fitting.models import Model
from binormal_ml.inference import corrections
from binormal_ml.inference.distributions import Interval, Test, as_t, square_root_of
from binormal_ml.inference.estimate import Contrast, Estimate, IntervalMethod
from binormal_ml.inference.intervals import joint_test
from binormal_ml.inference.ladder import RUNGS, USUAL_RUNG, Ladder
from binormal_ml.kernels.rows import TableFits
from binormal_ml.results import Method

#: A table with more cutoffs than this is replaced by a shorter one, to bound the work.
_MAX_CUTOFFS, _STAND_IN_CUTOFFS = 100, 40
#: A degenerate table's best curves are those within this deviate of the highest likelihood.
_FLAT_TOP = 0.05
_MODELLED_RESOLUTION = 0.02
#: A resized region is read this much further out for one index than for another, at most.
_MOST_STRETCH = 1.3
_POINTS = 2 * CONTOUR_SLICES


def block_of(covariance: Floats, condition: int) -> Floats:
    """One curve's part of the covariance of several."""
    rows = slice(2 * condition, 2 * condition + 2)
    return covariance[rows, rows]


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
        cutoffs, shares = (
            (self.latent - self.mean) / self.spread,
            np.zeros((2, len(self.scale.levels))),
        )
        shares[:, np.r_[0, self.categories]] = -np.diff(curve.point(cutoffs), prepend=1, append=0)
        return Thresholds(Ratings(np.maximum(shares, 0), self.scale), cutoffs, self.categories)


@dataclass(frozen=True, eq=False)
class Region:
    """The curves that one condition's data allow.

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
    #: See `small_samples.likelihood_df`.
    df: float = np.inf
    #: Whether the curve was fitted together with another.
    joint: bool = False
    #: The mean number of cases in a cluster; None without clusters.
    cluster_size: float | None = None
    modelled: ModelledCutoffs | None = None
    #: Of the two parameters. The 95% ellipse, and those outside it, are moved back by it.
    bias: Floats | None = None
    #: Where no limit past this deviate will be read, the contours beyond it need not be traced.
    reach: float = np.inf

    @property
    def has_curve(self) -> bool:
        return bool(np.isfinite(self.curve.a))

    @property
    def decision_thresholds(self) -> Thresholds | None:
        """The user's own cutoffs on this curve; None if it has none, or there is no curve."""
        if not self.has_curve:
            return None
        return self.modelled.thresholds(self.curve) if self.modelled else self.thresholds

    @property
    def _stands_in(self) -> bool:
        """Whether fewer counts, those that the fit expects, take the place of those observed."""
        long = self.thresholds is not None and len(self.thresholds.cutoffs) > _MAX_CUTOFFS
        return self.has_curve and long

    @cached_property
    def _expected_counts(self) -> Floats:
        """Their likelihood is highest at `curve` itself."""
        assert self.thresholds is not None
        cutoffs = self.thresholds.cutoffs
        if self._stands_in:  # closer together in the tails, which fix b
            shares = np.sin(np.linspace(0, np.pi / 2, _STAND_IN_CUTOFFS + 2)[1:-1]) ** 2
            cutoffs = cutoffs[np.unique((shares * len(cutoffs)).astype(np.intp))]
        probabilities = -np.diff(self.curve.point(cutoffs), prepend=1, append=0)
        return np.maximum(probabilities, 0) * self.thresholds.ratings.class_sizes[:, np.newaxis]

    @property
    def _table(self) -> Floats:
        assert self.thresholds is not None
        if not len(self.thresholds.categories):  # one rating says nothing: any curve fits
            return np.full((2, 2), 1e-9)
        return self._expected_counts if self._stands_in else self.thresholds.ratings.counts

    def _fit(self, counts: Floats) -> TableFits:
        return self.model.fit_tables(counts[:, np.newaxis], merge_runs=True, cutoffs=False)[0]

    @cached_property
    def alone(self) -> "Region":
        """For a joint fit: the region of this condition's own table, fitted by itself."""
        fit = self._fit(self._table)
        curve = self.model.curves_of(fit.params)
        return replace(self, curve=curve, covariance=fit.covariance, joint=False)

    @cached_property
    def _table_covariance(self) -> Floats | None:
        """What one table's likelihood implies at `curve`, where `covariance` is to overrule it."""
        if not (self.has_curve and (self._stands_in or self.joint or self.cluster_size)):
            return None
        covariance = self._fit(self._expected_counts).covariance
        return covariance if np.isfinite([covariance, self.covariance]).all() else None

    def _design_effect(self, gradient: Floats) -> Floats:
        """An index's variance over that which the table implies (Rao and Scott 1981)."""
        if (implied := self._table_covariance) is None:
            # With no sandwich, a cluster may be worth no more than one case.
            return np.full(gradient.shape[:-1], self.cluster_size or 1.0)
        variance, nominal = (
            np.sum(gradient @ V * gradient, -1) for V in (self.covariance, implied)
        )
        effect = np.where(nominal > 0, variance / np.where(nominal > 0, nominal, 1), 1.0)
        # A sandwich over few clusters can be too small, but clusters seldom add information.
        return np.maximum(effect, 1.0 if self.cluster_size else 0.1)

    @cached_property
    def _area_effect(self) -> float:
        resized = self._table_covariance is not None
        return float(self._design_effect(Area().gradient(self.curve) if resized else np.zeros(2)))

    @cached_property
    def contours(self) -> ModelCurve:
        """Curves around the contour of each of `RUNGS` within reach, one rung after another."""
        reach = self.reach * (1.0 if self._table_covariance is None else _MOST_STRETCH)
        radii = np.minimum(as_t(RUNGS, self.df), 1e3)[
            : max(RUNGS.searchsorted(reach), USUAL_RUNG) + 1
        ]
        if self.thresholds is None:
            return self._ellipses(radii)
        factors = self._area_effect * corrections.overlap_factors(self.thresholds.ratings.counts)
        radii = np.outer(np.sqrt(factors), np.maximum(radii, _FLAT_TOP))
        if not self.has_curve:
            return self.model.contours(self._table, self.curve, radii).flattened()
        return self._about_estimate(radii[:, 1:])

    def _about_estimate(self, radii: Floats) -> ModelCurve:
        """The estimate itself for the innermost rung, then the contours."""
        summit = self.alone.curve if self.joint else self.curve
        traced = self.model.contours(self._table, summit, radii).flattened()
        if self.joint:  # the other condition's ratings have moved the estimate a little
            shift = _place(self.curve) - _place(summit)
            traced = self._curves_at(_place(traced) + shift[:, np.newaxis])
        pairs = zip(self.curve.parameters, traced.parameters, strict=True)
        return self.model.curve(*(np.r_[np.full(_POINTS, best), rest] for best, rest in pairs))

    def _curves_at(self, places: Floats) -> ModelCurve:
        deviate, log_b = places
        return self.model.curve.from_polar(np.arctan(np.exp(np.clip(log_b, -15, 15))), deviate)

    def _ellipses(self, radii: Floats) -> ModelCurve:
        jacobian, turn = self.curve.differentiate(_place), np.arange(_POINTS) * 2 * np.pi / _POINTS
        # The triangular root puts the area's own limits among the points.
        spread = np.linalg.qr(square_root_of(jacobian @ self.covariance @ jacobian.T).T)[1].T
        circles = np.hstack([radius * np.array([np.cos(turn), np.sin(turn)]) for radius in radii])
        places = _place(self.curve)[:, np.newaxis] + spread @ circles
        if self.bias is not None:
            shares = np.repeat(np.minimum(RUNGS[: len(radii)] / RUNGS[USUAL_RUNG], 1), _POINTS)
            places -= np.outer(jacobian @ self.bias, shares)
        return self._curves_at(places)

    def rung(self, place: int) -> slice:
        """Where one rung's curves are among `contours`."""
        return slice(place * _POINTS, (place + 1) * _POINTS)

    @cached_property
    def _usual_coordinates(self) -> Floats:
        coordinates = self.contours[self.rung(USUAL_RUNG)].coordinates()
        return np.nan_to_num(coordinates - coordinates.mean(axis=0))

    @cached_property
    def scatter(self) -> Floats:
        """The covariance of the curve's coordinates that its 95% contour suggests."""
        return np.cov(self._usual_coordinates.T) * 2 / RUNGS[USUAL_RUNG] ** 2

    @cached_property
    def _plane(self) -> Floats:
        return np.linalg.pinv(self._usual_coordinates).T.astype(np.float64)

    @cached_property
    def jacobian(self) -> Floats:
        """Of the curve's coordinates by its parameters."""
        return self.curve.jacobian("coordinates")

    def ranges(self, index: Index) -> tuple[Ladder, Floats]:
        """An index's limits, and its slope across the region by the curve's coordinates.

        Unlike the gradient at the estimate, that slope does not vanish where an optimum happens
        to fall on a corner.
        """
        with np.errstate(all="ignore"):
            values = np.clip(index.value(self.contours), -1e100, 1e100)
        by_rung = values.reshape(*values.shape[:-1], -1, _POINTS)
        traced = np.minimum(np.arange(len(RUNGS)), by_rung.shape[-2] - 1)
        low, high = np.fmin.reduce(by_rung, axis=-1), np.fmax.reduce(by_rung, axis=-1)
        ladder = Ladder.of(low[..., traced], high[..., traced])
        usual = by_rung[..., USUAL_RUNG, :]
        slope = np.nan_to_num(usual - usual[..., :1]) @ self._plane
        if self._table_covariance is not None:
            effect = self._design_effect(slope @ self.jacobian) / self._area_effect
            ladder = ladder.stretched(np.sqrt(effect))
        return ladder, slope


class _Propagated(Contrast):
    """From each condition's own limits and their correlation; see `Ladder.minus`."""

    @cached_property
    def _profile(self) -> "ProfileLikelihood":
        assert isinstance(self.estimate.intervals, ProfileLikelihood)
        return self.estimate.intervals

    @cached_property
    def _ladder(self) -> Ladder:
        ladder, directions = self._profile.ladder, self._profile.directions
        correlation = np.sum(directions[..., self.first, :] * directions[..., self.second, :], -1)
        return ladder[self.first].minus(ladder[self.second], correlation)

    def own_limits(self, deviate: float) -> Interval:
        return self._ladder.limits(deviate)

    def own_deviate(self, null: Values) -> Values:
        return self._ladder.statistic(null)

    def loadings(self) -> Floats:
        return self.weights @ (
            self._profile.ladder.scale[..., np.newaxis] * self._profile.directions
        )

    def method(self) -> Method:
        return Method(
            "The CI of a difference was its range over the two curves' own limits, by Newcombe's "
            "propagation of imprecision [@newcombe], to which the software adds their correlation.",
            ours=True,
        )


class ProfileLikelihood(IntervalMethod):
    """An index of one or more fitted curves, by its range over each one's region."""

    name = "profile likelihood"
    tests_jointly = True

    def __init__(
        self,
        index: Index,
        regions: Sequence[Region],
        curve_covariance: Floats,
        classical: IntervalMethod,
    ) -> None:
        self.index, self._regions, self._classical = index, regions, classical
        self._curve_covariance = curve_covariance
        if all(region.thresholds is None for region in regions):
            self.name = "ellipse"

    @property
    def classical(self) -> IntervalMethod:
        return self._classical

    def methods(self, estimate: Estimate) -> list[Method]:
        return [Method("Each CI was the profile-likelihood interval [@venzon].")]

    def limits(self, estimate: Estimate, deviate: float) -> Interval:
        return estimate.in_range(self.ladder.limits(deviate))

    def contrast(self, estimate: Estimate, first: int, second: int, margin: bool) -> Contrast:
        return _Propagated(estimate, first, second)

    def equality_test(self, estimate: Estimate, places: Sequence[int]) -> Test:
        # Many curves may rest on few coefficients, and differ otherwise only by curvature.
        modelled = any(region.modelled for region in self._regions)
        return joint_test([estimate], places, _MODELLED_RESOLUTION * modelled)

    @cached_property
    def _ranges(self) -> list[tuple[Ladder, Floats]]:
        return [region.ranges(self.index) for region in self._regions]

    @cached_property
    def ladder(self) -> Ladder:
        return Ladder(np.stack([ladder.ends for ladder, _ in self._ranges], axis=-2))

    @cached_property
    def directions(self) -> Floats:
        count = len(self._regions)
        jacobians = np.array([region.jacobian for region in self._regions])
        blocks = self._curve_covariance.reshape(count, 2, count, 2)
        covariance = np.einsum("ipm,imjn,jqn->ipjq", jacobians, blocks, jacobians)
        for i, region in enumerate(self._regions):
            if not np.isfinite(covariance[i, :, i]).all():  # taken as unrelated to the others
                covariance[i, :, i] = region.scatter
        spread = square_root_of(np.nan_to_num(covariance).reshape(2 * count, -1))
        slopes = np.stack([slope for _, slope in self._ranges], axis=-2)
        loadings = np.einsum("...im,imn->...in", slopes, spread.reshape(count, 2, -1))
        lengths = np.linalg.norm(loadings, axis=-1, keepdims=True)
        return loadings / np.where(lengths > 1e-13, lengths, np.inf)
