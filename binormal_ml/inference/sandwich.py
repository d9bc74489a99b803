"""Covariance from each case's influence: the sandwich, and DeLong's as a special case."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data.cases import Cases
from binormal_ml.data.ratings import Ratings

_BLOCK_VALUES = 200_000


class Influence(NamedTuple):
    """The effect on m estimates of one case in each class and category."""

    effects: Floats  # (m, 2, K)
    counts: Floats  # (2, K)
    #: Where these K categories merge the ratings' own, the place of each of those.
    merged: Integers | None = None


def _bessel(units: Floats) -> Floats:
    return units / np.where(units > 1, units - 1, np.nan)


def centred(influence: Floats, counts: Floats, units: Floats | None = None) -> Floats:
    """Centre (…, m, 2, K) influences within class, and scale for the degree of freedom lost.

    `counts` is (…, 2, K), and `units` (…, 2) the number of independent cases or clusters.
    """
    mean = np.einsum("...mgk,...gk->...mg", influence, counts) / counts.sum(axis=-1)[..., None, :]
    result = influence - mean[..., np.newaxis]
    if units is not None:
        result *= np.sqrt(_bessel(units))[..., np.newaxis, :, np.newaxis]
    return result


def obuchowski_scales(ratings: Ratings) -> Floats:
    """Rows of weights on the two classes' influences, for the variance of an empirical area.

    Obuchowski (1997) scales each class's squares by its own n/(n − 1), and the products of the two
    by that of all the clusters. Each row gives one sum of squares, and together they are hers.
    """
    negative, positive = _bessel(ratings.units)
    if (cases := ratings.clustered_cases) is None or cases.cluster is None:
        return np.sqrt([[negative, positive]])
    both = _bessel(cases.cluster.max() + 1.0) / np.sqrt(negative)
    return np.array([[np.sqrt(negative), both], [0, np.sqrt(np.maximum(positive - both**2, 0))]])


def satterthwaite_df(ratings: Ratings, influence: Floats) -> float:
    """For the variance that comes from one estimate's (2, K) influences (Satterthwaite 1946).

    They follow from the influences' kurtosis, so a few outlying cases leave few.
    """
    counts, cases = ratings.counts, ratings.clustered_cases
    effects = centred(influence[np.newaxis], counts, ratings.units)[0]
    if cases is not None and cases.cluster is not None:
        by_cluster = np.bincount(cases.cluster, effects.ravel()[cases.cells(0, counts.shape[1])])
        effects, counts = np.array([by_cluster], dtype=float), np.ones((1, len(by_cluster)))
    squares = effects**2
    sums = np.sum(counts * squares, axis=1)
    spread = np.sum(counts * squares**2) - np.sum(sums**2 / counts.sum(axis=1))
    return float(min(2 * sums.sum() ** 2 / spread, counts.sum())) if spread > 0 else counts.sum()


def covariance(
    conditions: Sequence[Ratings],
    cases: Cases,
    influences: Sequence[Influence],
    scales: Sequence[Floats] | None = None,
) -> Floats:
    """Sum, over cases or clusters, the outer products of the conditions' influences.

    `scales` has each condition's weights on the two classes, in place of √(n/(n − 1)).
    """
    lookups, cells = [], []
    for i, (ratings, influence) in enumerate(zip(conditions, influences, strict=True)):
        scale = np.sqrt(_bessel(ratings.units)) if scales is None else scales[i]
        scaled = centred(influence.effects, influence.counts)
        scaled *= scale[:, np.newaxis]
        lookup = np.zeros((influence.counts.size + 1, len(scaled)))  # the last row: not read
        lookup[:-1] = scaled.reshape(len(scaled), -1).T
        lookups.append(lookup)
        cells.append(cases.cells(i, influence.counts.shape[1], influence.merged))
    size = sum(len(influence.effects) for influence in influences)
    total = np.zeros((size, size))
    for rows, starts in _blocks(cases, max(_BLOCK_VALUES // size, 256)):
        parts = [
            lookup.take(cell[rows], axis=0).T for lookup, cell in zip(lookups, cells, strict=True)
        ]
        block = np.concatenate(parts, out=np.empty((size, parts[0].shape[1])))
        if starts is None:
            total += (block * cases.weight[rows]) @ block.T
        else:
            block = np.add.reduceat(block, starts, axis=1)
            total += block @ block.T
    return (total + total.T) / 2


def _blocks(cases: Cases, length: int) -> Iterator[tuple[slice | np.ndarray, np.ndarray | None]]:
    """Rows a block at a time; with clusters, whole ones, and where in the block each starts."""
    if cases.cluster is None:
        for start in range(0, len(cases.truth), length):
            yield slice(start, start + length), None
        return
    order = np.argsort(cases.cluster, kind="stable")
    edges = np.r_[0, np.cumsum(np.bincount(cases.cluster))]
    for first in range(0, len(edges) - 1, length):
        here = edges[first : first + length + 1]
        yield order[here[0] : here[-1]], here[:-1] - here[0]
