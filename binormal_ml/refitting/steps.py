"""Fitted curves without each case or cluster, from a step away from the full fit and a few refits.

The step is Newton's, and costs next to nothing. It misses what is not linear: the pull of an
outlier, a proper fit that reaches or leaves the edge d_a = 0, another maximum that takes the lead.
So some tables are refitted in full, the step's errors there are interpolated to the others, and
more are refitted wherever a refit was not as foretold.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.indices import Index
from binormal_ml.curves.polyline import placements
from binormal_ml.fitting.models import Model, Source, index_values
from binormal_ml.kernels.rows import TableFits
from binormal_ml.refitting.chunks import Progress
from binormal_ml.refitting.omissions import Omissions
from binormal_ml.refitting.variants import Variants

#: Within this many standard errors of chance, the likelihood may have maxima of quite different
#: shapes, and small things decide between them.
NEAR_CHANCE = 10
_FIRST_REFITS_A_CLASS = 6
_LEAST_REFITS_A_ROUND = 8
_EXTREME_CASES = 2
#: A standard error under this is rounding.
_NEGLIGIBLE = 1e-7


def near_chance(counts: Floats) -> bool:
    """By Wilcoxon's statistic. An area under a half counts too, as no proper curve has one."""
    error = np.sqrt(np.sum(1 / counts.sum(axis=1)) / 12)
    return bool(placements(counts)[0] < 0.5 + NEAR_CHANCE * error)


def _ranks(counts: Floats) -> Floats:
    """The share of all the cases below each category's middle."""
    pooled = counts.sum(axis=0)
    return (np.cumsum(pooled) - pooled / 2) / pooled.sum()


class _Mesh(NamedTuple):
    """For each set, the refitted sets around it, and their weights in a linear interpolation."""

    corners: Integers
    weights: Floats

    def interpolate(self, values: Floats) -> Floats:
        return np.einsum("sc,sci->si", self.weights, values[self.corners])


class _Line:
    """Single cases, in order of score within each class."""

    #: Refits stop when the surprise that is left is this share of each standard error.
    tolerance = 0.02

    def __init__(self, omissions: Omissions) -> None:
        deviates = ndtri(_ranks(omissions.counts))
        group, category = np.divmod(omissions.cell, len(deviates))
        # The classes lie far apart on one axis, and the cases that were not read beyond both.
        self.positions = np.full(omissions.n_sets, 200.0)
        self.positions[omissions.owner] = deviates[category] + 100 * group
        first = [np.arange(len(group), omissions.n_sets)]
        for members in (self.positions[omissions.owner[group == each]] for each in (0, 1)):
            wanted = np.linspace(members[0], members[-1], _FIRST_REFITS_A_CLASS)
            first.append(np.searchsorted(self.positions, wanted))
        self.first_refits = np.unique(np.concatenate(first))
        self.order = np.arange(omissions.n_sets)

    def mesh(self, refitted: Integers) -> _Mesh:
        place = np.interp(self.positions, self.positions[refitted], np.arange(len(refitted)))
        left = np.minimum(place.astype(np.intp), len(refitted) - 2)
        share = place - left
        return _Mesh(refitted[np.c_[left, left + 1]], np.c_[1 - share, share])


class _Plane:
    """Clusters, placed by their two pulls on the curve."""

    #: Clusters that pull alike still differ, so less of a surprise is interpolated away.
    tolerance = 0.005

    def __init__(self, omissions: Omissions, pulls: Floats) -> None:
        from scipy.spatial import ConvexHull

        self.positions = np.linalg.svd(pulls - pulls.mean(axis=0), full_matrices=False)[0]
        x, y = self.positions.T
        self.order = np.argsort(np.arctan2(y, x))
        outermost = ConvexHull(self.positions, qhull_options="QJ").vertices
        inner = np.argsort(np.hypot(x, y))[:: len(x) // _LEAST_REFITS_A_ROUND]
        self.first_refits = np.unique(np.r_[outermost, inner, _with_extreme_cases(omissions)])

    def mesh(self, refitted: Integers) -> _Mesh:
        from scipy.spatial import Delaunay

        triangles = Delaunay(self.positions[refitted], qhull_options="QJ")
        around = triangles.find_simplex(self.positions, tol=1e-6)
        maps = np.nan_to_num(triangles.transform[around])
        shares = np.einsum("sij,sj->si", maps[:, :2], self.positions - maps[:, 2])
        weights = np.c_[shares, 1 - shares.sum(axis=1)].clip(0, 1)
        return _Mesh(refitted[triangles.simplices[around]], weights)


def _with_extreme_cases(omissions: Omissions) -> Integers:
    """The clusters that hold each class's highest and lowest scores, whatever their pulls."""
    owners = omissions.owner[np.argsort(omissions.cell, kind="stable")]
    ends = np.r_[:_EXTREME_CASES, -_EXTREME_CASES:0]
    by_class = np.split(owners, [int(omissions.counts[0].sum())])
    return np.concatenate([each.take(ends, mode="wrap") for each in by_class])


def _shifts(omissions: Omissions, influence: Floats) -> Floats:
    """The (sets, 2) changes in the curve's parameters, from the (2, 2, K) influence of one case.

    Without m of a class's n cases, each of the others weighs n/(n − m) times as much.
    """
    growth = omissions.counts.sum(axis=1, keepdims=True) / np.maximum(omissions.class_sizes(), 1)
    return -np.transpose([(omissions.by_class(each) * growth).sum(axis=0) for each in influence])


def _pulls(model: Model, omissions: Omissions, fit: TableFits) -> Floats:
    """Two numbers for each cluster that all but decide the fit without it."""
    counts = omissions.counts
    if near_chance(counts):
        # The rival maxima lean to one end or the other, so take the evidence in each tail.
        ranks = _ranks(counts)
        tails = 1 + np.log([ranks, 1 - ranks])
        influence = tails[:, np.newaxis] * np.array([[-1], [1]]) / counts.sum(axis=1, keepdims=True)
    else:
        table, regular = counts[:, np.newaxis], model.regular_params(fit)
        influence = model.linearise(table, regular, "expected", influence=True).influence[0]
    return _shifts(omissions, influence)


def _stepped(
    model: Model, indices: Sequence[Index], omissions: Omissions, fit: TableFits
) -> Floats:
    """The (sets, indices) values after one Newton step from the full fit."""
    params = fit.params[:, : fit.categories[0] + 1]
    table = omissions.counts[:, np.newaxis]
    influence = model.linearise(
        table, params, "observed", influence=True, definite=False
    ).influence[0]
    # Where the likelihood is flat there is no step, and the refits do all the work.
    shifts = np.nan_to_num(_shifts(omissions, influence), posinf=0, neginf=0)
    curve = model.curves_of(params[0])
    if isinstance(curve, BinormalCurve):
        a, b = (params[0, :2] + shifts).T
        return index_values(indices, BinormalCurve(a, np.maximum(b, curve.b / 2)))
    # d_a and c trade off along a curved ridge, which a straight step would leave. So the step is
    # made in each index itself, from its slopes. Every curve is even in d_a.
    (d_a, c), reach = params[0, :2], 1e-5 * (1 - abs(params[0, 1]))
    around = np.array([d_a, c]) + reach * np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]])
    values = index_values(indices, model.curve(np.abs(around[:, 0]), around[:, 1]))
    return values[0] + shifts @ (values[1:3] - values[3:]) / (2 * reach)


def from_full_fit(
    model: Model,
    indices: Sequence[Index],
    omissions: Omissions,
    fit: TableFits,
    multiplicity: Floats,
    refit: Callable[[Integers], Variants],
    progress: Progress,
) -> Variants:
    """The values without each set. `refit` gives those of some sets exactly."""
    stepped = _stepped(model, indices, omissions, fit)
    layout = (
        _Plane(omissions, _pulls(model, omissions, fit))
        if omissions.clustered
        else _Line(omissions)
    )

    values, sources = stepped, np.full(omissions.n_sets, Source.OWN_CURVE)
    errors, surprises = np.zeros_like(stepped), np.zeros_like(stepped)
    is_refitted, chosen = np.zeros(omissions.n_sets, dtype=bool), layout.first_refits
    while len(chosen):
        exact = refit(chosen)
        is_refitted[chosen], sources[chosen] = True, exact.sources[:, 0]
        errors[chosen] = np.nan_to_num(exact.values[..., 0] - stepped[chosen])
        surprises[chosen] = np.nan_to_num(exact.values[..., 0] - values[chosen]) ** 2
        refitted = np.flatnonzero(is_refitted)
        mesh = layout.mesh(refitted)
        values = stepped + np.where(is_refitted[:, np.newaxis], errors, mesh.interpolate(errors))
        doubt = mesh.interpolate(surprises) * (multiplicity * ~is_refitted)[:, np.newaxis]
        variance = multiplicity @ (values - multiplicity @ values / multiplicity.sum()) ** 2
        chosen = _next_refits(doubt / (variance + _NEGLIGIBLE**2), layout, len(refitted))
        if len(chosen) and 2 * len(refitted) > omissions.n_sets:
            chosen = np.flatnonzero(~is_refitted)
        if progress:
            # How many refits it will take is not known, so the end is neared ever more slowly.
            progress(len(refitted), len(refitted) + 4 * _LEAST_REFITS_A_ROUND)
    values[sources == Source.NO_CURVE] = np.nan
    return Variants(values[..., np.newaxis], sources[:, np.newaxis])


def _next_refits(doubt: Floats, layout: _Line | _Plane, n_refitted: int) -> Integers:
    """Sets spread evenly over the (sets, indices) doubt, of those indices that have too much."""
    unsettled, order = doubt.sum(axis=0) > layout.tolerance**2, layout.order
    if not unsettled.any():
        return order[:0]
    running = np.cumsum(doubt[:, unsettled].sum(axis=1)[order])
    count = max(_LEAST_REFITS_A_ROUND, n_refitted // 4)
    marks = (np.arange(count) + 0.5) / count * running[-1]
    return np.unique(order[np.searchsorted(running, marks)])
