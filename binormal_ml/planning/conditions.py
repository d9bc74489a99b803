"""A condition's true ratings, and how much each case moves the index that is estimated from them.

A case has a standard normal deviate in each reading, and its rating is the number of its class's
thresholds that the deviate exceeds. Any population can be put so, whatever its curve.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from binormal_ml.arrays import Booleans, Floats, Values
from binormal_ml.curves.geometry import ModelCurve, density
from binormal_ml.curves.indices import Area, Index
from binormal_ml.curves.polyline import Polyline, placements
from binormal_ml.data.scale import Scale
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import CurveModel, Model
from binormal_ml.planning.simulation import Population

#: Continuous scores are worked with in this many narrow categories.
_NARROW_CATEGORIES = 100
#: Those categories reach this far into each class's tails.
_REACH = 4.5
_LEAST_SHARE = 1e-14
_NUDGE = 1e-7


@dataclass(frozen=True, eq=False)
class Condition:
    #: (2, K − 1): on the negatives' deviate, and on the positives'.
    thresholds: Floats
    continuous: bool = False

    @classmethod
    def of(cls, population: Population) -> Self:
        curve = population.curve(grouped=True)
        return cls.through(curve.fpf[-2:0:-1], curve.tpf[-2:0:-1], population.categories is None)

    @classmethod
    def through(cls, fpf: Floats, tpf: Floats, continuous: bool = False) -> Self:
        """From falling operating points. Of a continuous curve's, evenly spread ones are kept."""
        points = np.clip([fpf, tpf], _LEAST_SHARE, 1 - _LEAST_SHARE)
        thresholds = np.maximum.accumulate(-ndtri(points), axis=1)
        if continuous:
            along = np.clip(thresholds, -_REACH, _REACH).sum(axis=0)
            steps = np.linspace(along[0], along[-1], _NARROW_CATEGORIES + 1)[1:-1]
            thresholds = np.array([np.interp(steps, along, row) for row in thresholds])
        return cls(thresholds, continuous)

    @property
    def scale(self) -> Scale:
        return Scale(np.arange(1, self.thresholds.shape[1] + 2))

    def thresholds_at(self, shifts: Values) -> Floats:
        """(2, …, K − 1), for readers who set the two classes so much further apart."""
        halves = np.multiply.outer([0.5, -0.5], shifts)[..., np.newaxis]
        return np.expand_dims(self.thresholds, tuple(range(1, halves.ndim - 1))) + halves

    def shifted(self, shift: float) -> Self:
        return replace(self, thresholds=self.thresholds_at(shift))

    def shares(self, shifts: Values) -> Floats:
        """(2, …, K): each class's chance of each rating."""
        below = ndtr(self.thresholds_at(shifts))
        return np.maximum(np.diff(below, prepend=0, append=1), _LEAST_SHARE)

    def values(self, index: Index, model: CurveModel, shifts: Floats) -> Floats:
        """The index that an endless study would find, for each shift."""
        return model.evaluate([index], 1e4 * self.shares(shifts), self.scale)[0][:, 0]

    def overlapping(self, class_sizes: Floats) -> Floats:
        """For (2, n) sizes, each class's expected cases strictly inside the other's range."""
        shares, others = self.shares(np.zeros(1)), class_sizes[::-1, :, np.newaxis]
        at_most = np.minimum(np.cumsum(shares[::-1], axis=-1), 1)
        at_least = np.minimum(1 - at_most + shares[::-1], 1)
        inside = 1 - at_most**others - at_least**others + shares[::-1] ** others
        return class_sizes * np.sum(shares * inside, axis=-1)

    def tally(self, ratings: Floats, positive: Booleans, read: Booleans) -> Floats:
        """(2, n, K) counts of those of `rate`'s ratings that are read, a table for each row."""
        size, rows = self.thresholds.shape[1] + 1, ratings.size // len(positive)
        categories = np.clip(np.ceil(ratings), 0, size - 1) if self.continuous else ratings - 1
        tables = np.arange(rows).reshape(*ratings.shape[:-1], 1) + rows * positive
        places = (size * tables + categories.astype(np.intp))[..., read]
        counts = np.bincount(places.ravel(), minlength=2 * rows * size)
        return counts.reshape(2, rows, size).astype(np.float64)

    def rate(self, deviates: Floats, positive: Booleans) -> Floats:
        """The ratings or scores of cases, which run along the last axis."""
        ratings = np.empty_like(deviates)
        for members, thresholds in zip((~positive, positive), self.thresholds, strict=True):
            z = deviates[..., members]
            if self.continuous:
                beyond = z - np.clip(z, thresholds[0], thresholds[-1])
                ratings[..., members] = (
                    np.interp(z, thresholds, np.arange(len(thresholds))) + beyond
                )
            else:
                ratings[..., members] = np.searchsorted(thresholds, z) + 1
        return ratings


def fitted_influences(model: Model, counts: Floats) -> tuple[ModelCurve, Floats, Floats]:
    """For (2, n, K) expected counts: the curves, the cutoffs, and each case's effect on a curve.

    The effects are (2, parameters, n, K), and are those of a case that is alone in its class.
    """
    fits = model.fit_tables(counts)
    if not fits.has_curve.all():
        raise DataError(
            f"These ratings would determine no {model.name} curve. Give three or more categories, "
            'and classes that overlap; or plan for model="empirical" (--model empirical).'
        )
    params = model.regular_params(fits)
    effects = model.linearise(counts, params, "expected", influence=True).influence
    by_class = effects.transpose(2, 1, 0, 3) * counts.sum(axis=-1)[:, np.newaxis, :, np.newaxis]
    return model.curves_of(params), params[:, 2:], by_class


def influences(index: Index, model: CurveModel, counts: Floats, scale: Scale) -> Floats:
    """(2, n, K): the effect on an index of a case in each cell of (2, n, K) expected counts."""
    if isinstance(model, Model):
        curves, _, effects = fitted_influences(model, counts)
        return np.einsum("nm,gmnk->gnk", index.gradient(curves), effects)
    if index == Area():
        return np.stack([placements(table)[1] for table in counts.swapaxes(0, 1)], axis=1)
    curves_, size = Polyline.from_counts(counts, scale), counts.shape[-1]
    points = np.array([curves_.fpf, curves_.tpf])[:, :, np.newaxis]
    # The points of a class that has one case, for each rating that it might have.
    one_case = np.arange(size + 1) >= size - np.arange(size)[:, np.newaxis]
    fpf, tpf = np.broadcast_arrays(points, one_case)[0]
    nudged = points + _NUDGE * (one_case - points)
    moved = [Polyline(nudged[0], tpf, scale), Polyline(fpf, nudged[1], scale)]
    return (
        np.array([index.value(c) for c in moved]) - index.value(curves_)[:, np.newaxis]
    ) / _NUDGE


def centred(effects: Floats, shares: Floats) -> Floats:
    return effects - np.sum(effects * shares, axis=-1, keepdims=True)


def hermite_coefficients(thresholds: Floats, effects: Floats, terms: int) -> Floats:
    """Expand a step function of a normal deviate in orthonormal Hermite polynomials.

    By Mehler's formula, two such functions whose deviates have correlation r have the covariance
    Σ rⁿ cₙ c′ₙ, from n = 1. The coefficients cₙ take the place of the last axis.
    """
    steps, coefficients = np.diff(effects), []
    before, current = np.zeros_like(thresholds), density(thresholds)
    for n in range(1, terms + 1):
        coefficients.append(np.sum(steps * current, axis=-1) / np.sqrt(n))
        before, current = current, (thresholds * current - np.sqrt(n - 1) * before) / np.sqrt(n)
    return np.stack(coefficients, axis=-1)


def terms_for(correlation: float) -> int:
    """Enough of Mehler's series that the rest is under a ten-thousandth of the variance."""
    return int(np.log(1e-4) / np.log(max(correlation, 0.1))) + 1


def mehler(products: Floats, correlation: Values) -> Floats:
    """The covariance, from the products of coefficients along a last axis."""
    powers = np.power.outer(correlation, np.arange(1, products.shape[-1] + 1))
    return np.sum(products * powers, axis=-1)
