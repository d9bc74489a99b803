"""Covariance from each case's influence: the sandwich, and DeLong's as a special case."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data.cases import Cases
from binormal_ml.data.ratings import Ratings
from binormal_ml.inference.small_samples import independent_units, satterthwaite_df

_BLOCK_VALUES = 200_000


class Influence(NamedTuple):
    """The effect on m estimates of one case in each class and category."""

    effects: Floats  # (m, 2, K)
    counts: Floats  # (2, K)
    #: Where these K categories merge the ratings' own, the place of each of those.
    merged: Integers | None = None


def centred(influence: Floats, counts: Floats, units: Floats) -> Floats:
    """Centre (…, m, 2, K) influences within class, and scale for the degree of freedom lost.

    `counts` is (…, 2, K), and `units` (…, 2) the number of independent cases or clusters.
    """
    mean = np.einsum("...mgk,...gk->...mg", influence, counts) / counts.sum(axis=-1)[..., None, :]
    scale = np.sqrt(units / np.where(units > 1, units - 1, np.nan))
    result = influence - mean[..., np.newaxis]
    result *= scale[..., np.newaxis, :, np.newaxis]
    return result


def degrees_of_freedom(ratings: Ratings, influence: Floats) -> float:
    """Satterthwaite's, for the variance that comes from one estimate's (2, K) influences."""
    counts, cases = ratings.counts, ratings.clustered_cases
    effects = centred(influence[np.newaxis], counts, independent_units(ratings))[0]
    if cases is None or cases.cluster is None:
        return satterthwaite_df(effects, counts)
    by_cluster = np.bincount(cases.cluster, effects.ravel()[cases.cells(0, counts.shape[1])])
    return satterthwaite_df(np.array([by_cluster], dtype=float), np.ones((1, len(by_cluster))))


def covariance(
    conditions: Sequence[Ratings], cases: Cases, influences: Sequence[Influence]
) -> Floats:
    """Sum, over cases or clusters, the outer products of the conditions' influences."""
    lookups, cells = [], []
    for i, (ratings, influence) in enumerate(zip(conditions, influences, strict=True)):
        lookup = np.zeros(
            (influence.counts.size + 1, len(influence.effects))
        )  # the last row: not read
        scaled = centred(influence.effects, influence.counts, independent_units(ratings))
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
