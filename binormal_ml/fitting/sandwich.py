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


def centred(influence: Floats, counts: Floats, units: Floats) -> Floats:
    """Centre (…, m, 2, K) influences within class, and scale for the degree of freedom lost.

    `counts` is (…, 2, K), and `units` (…, 2) the number of independent cases or clusters.
    """
    mean = np.einsum("...mgk,...gk->...mg", influence, counts) / counts.sum(axis=-1)[..., None, :]
    scale = np.sqrt(units / np.where(units > 1, units - 1, np.nan))
    result = influence - mean[..., np.newaxis]
    result *= scale[..., np.newaxis, :, np.newaxis]
    return result


def independent_units(ratings: Ratings) -> Floats:
    """The cases, or the clusters, that have a member in each class."""
    cases = ratings.clustered_cases
    if cases is None or cases.cluster is None:
        return ratings.class_sizes
    return np.array([len(np.unique(cases.cluster[cases.truth == g])) for g in (0, 1)], dtype=float)


def fewest_units(conditions: Sequence[Ratings]) -> float:
    return float(min(independent_units(ratings).min() for ratings in conditions))


def usual_df(conditions: Sequence[Ratings]) -> float:
    """Degrees of freedom for a variance that rests on the cases of the smallest class.

    A sum of n squares with kurtosis κ has 2n/(κ − 1) of them; influences have κ near 6.
    """
    units = fewest_units(conditions)
    return max(0.4 * units, min(units - 1, 4.0), 1.0)


def satterthwaite_df(ratings: Ratings, influence: Floats) -> float:
    """The same from the kurtosis that (2, K) influences do have. A few outliers leave few."""
    counts, cases = ratings.counts, ratings.clustered_cases
    effects = centred(influence[np.newaxis], counts, independent_units(ratings))[0]
    if cases is not None and cases.cluster is not None:
        by_case = effects.ravel()[cases.cells(0, counts.shape[1])]
        effects = np.bincount(cases.cluster, by_case)[np.newaxis]
        counts = np.ones_like(effects)
    squares = effects**2
    sums = np.sum(counts * squares, axis=1)
    spread = np.sum(counts * squares**2) - np.sum(sums**2 / counts.sum(axis=1))
    return float(min(2 * sums.sum() ** 2 / spread, counts.sum())) if spread > 0 else counts.sum()


def covariance(
    conditions: Sequence[Ratings], cases: Cases, influences: Sequence[Influence]
) -> Floats:
    """Sum, over cases or clusters, the outer products of the conditions' influences."""
    lookups, cells = [], []
    for i, (ratings, own) in enumerate(zip(conditions, influences, strict=True)):
        lookup = np.zeros((own.counts.size + 1, len(own.effects)))  # the last row: not read
        scaled = centred(own.effects, own.counts, independent_units(ratings))
        lookup[:-1] = scaled.reshape(len(scaled), -1).T
        lookups.append(lookup)
        cells.append(cases.cells(i, own.counts.shape[1], own.merged))
    size = sum(len(own.effects) for own in influences)
    total = np.zeros((size, size))
    for rows, starts in _blocks(cases, max(_BLOCK_VALUES // size, 256)):
        parts = [
            lookup.take(own[rows], axis=0).T for lookup, own in zip(lookups, cells, strict=True)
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
