"""Sums of products of the Mann-Whitney kernel: what unbiased variances are made of.

A comparison is one reader's rating of a negative and a positive case, and its kernel s is 1, ½ or
0. Over pairs of comparisons, `PairSums` holds the sum of s·s′ and the number of pairs, for each
choice of what the two must have in common. What is not required to be the same may be either.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.data.design import cases_in, linked_blocks
from binormal_ml.errors import DataError
from binormal_ml.readers.covariance import CaseCovariance
from binormal_ml.readers.panel import Panel
from binormal_ml.resampling.variants import require_room

#: The most comparisons of a negative with a positive case, over all sets of readings.
MAX_COMPARISONS = 2e10
#: The most different sets of cases among cells that overlap.
MAX_PATTERNS = 2000
_TILE, _ALL_TILES = 200_000, 4_000_000
_REMEDY = "Use the default, the jackknife, whose work grows only as the readings do."


class PairSums(NamedTuple):
    """Each is (same negative, same positive, …, a, b), between groups of cells a and b."""

    products: Floats
    pairs: Floats

    def unbiased_covariance(self) -> Floats:
        """θθ′, less its unbiased estimate from pairs that have no case in common."""
        products, pairs = (each[0, 0] - each[1, 0] - each[0, 1] + each[1, 1] for each in self)
        both = self.products[0, 0] / np.maximum(self.pairs[0, 0], 1)
        return both - products / np.maximum(pairs, 1)


class Block:
    """Cells that are linked by their cases, laid out as (readers, modalities, cases of a class)."""

    def __init__(self, panel: Panel, places: list[int]) -> None:
        self.cells = [panel.cells[place] for place in places]
        self.readers = np.unique([cell.reader for cell in self.cells])
        self.row = np.searchsorted(self.readers, [cell.reader for cell in self.cells])
        self.modality = np.array([cell.modality for cell in self.cells])
        cases = cases_in([cell.cases for cell in self.cells])
        shape = (len(self.readers), len(panel.modalities), len(cases))
        require_room(
            4 * np.prod(shape, dtype=float), "Four times readers × modalities × cases", _REMEDY
        )
        truth = panel.truth[cases]
        self.two_classes = bool(truth.any() and not truth.all())
        sums, counts = np.zeros(shape), np.zeros(shape)
        most_categories = max(cell.tallied.counts.shape[1] for cell in self.cells)
        ranks = np.full(shape, -1, np.int16 if most_categories < 30_000 else np.int32)
        patterns: dict[bytes, int] = {}
        # A score is a reading's mean kernel. Where there is one class, it is the kernel itself.
        for cell, row in zip(self.cells, self.row, strict=True):
            at = (row, cell.modality, np.searchsorted(cases, cell.cases))
            others = cell.tallied.class_sizes[1 - cell.truth] if self.two_classes else 1.0
            sums[at], counts[at], ranks[at] = cell.scores * others, others, cell.categories
        self.pattern = np.array(
            [patterns.setdefault(c.cases.tobytes(), len(patterns)) for c in self.cells]
        )
        self.sums, self.counts, self.ranks = (
            [each[..., ~truth], each[..., truth]] for each in (sums, counts, ranks)
        )

    def pair_sums(self, group: Integers) -> tuple[PairSums, PairSums]:
        """Between groups of cells, numbered from 0; and between each reader's modalities."""
        size, at = int(group.max()) + 1, (self.row, self.modality)
        both_same = self._same_cases(group) if self.two_classes else [(np.zeros(()),) * 2] * 2
        between, within = [], []
        for margins, (of_groups, of_readers) in zip(
            (self.sums, self.counts), both_same, strict=True
        ):
            by_group = [np.zeros((size, margin.shape[-1])) for margin in margins]
            for total, margin in zip(by_group, margins, strict=True):
                np.add.at(total, group, margin[at])
            between.append(_assembled(by_group, of_groups))
            within.append(_assembled(margins, of_readers))
        return PairSums(*between), PairSums(*within)

    def _same_cases(self, group: Integers) -> list[tuple[Floats, ...]]:
        """Products, then pairs, with the same negative and the same positive."""
        if (count := int(self.pattern.max()) + 1) > MAX_PATTERNS:
            raise DataError(
                f"The readings are of {count:,} different sets of cases, past the limit of "
                f"{MAX_PATTERNS:,} for unbiased variances. {_REMEDY}"
            )
        read = [(ranks >= 0).astype(np.float64) for ranks in self.ranks]
        first = np.unique(self.pattern, return_index=True)[1]
        negatives, positives = (_gram(each[self.row[first], self.modality[first]]) for each in read)
        members = np.zeros((group.max() + 1, count))
        np.add.at(members, (group, self.pattern), 1)
        pairs = members @ (negatives * positives) @ members.T, _gram(read[0]) * _gram(read[1])
        return [self._kernel_products(group), pairs]

    def _kernel_products(self, group: Integers) -> tuple[Floats, Floats]:
        """The one step that visits every comparison. It goes by tiles that fit in the cache."""
        (r, t, n_negative), n_positive = self.ranks[0].shape, self.ranks[1].shape[-1]
        size = int(group.max()) + 1
        # Multiplying tiles costs about a twentieth of a comparison for each pair of groups.
        work = (len(self.cells) + size**2 / 20) * n_negative * n_positive
        if work > MAX_COMPARISONS:
            raise DataError(
                f"Unbiased variances compare every negative with every positive case: here "
                f"{work:.2g} times, past the limit of {MAX_COMPARISONS:g}. {_REMEDY}"
            )
        # A case that was not read loses every comparison.
        negative = np.where(self.ranks[0] < 0, self.ranks[1].max() + 1, self.ranks[0])
        between, within = np.zeros((size, size)), np.zeros((r, t, t))
        cells_of: list[list[tuple[int, int]]] = [[] for _ in range(r)]
        for row, modality, number in zip(self.row, self.modality, group, strict=True):
            cells_of[row].append((modality, number))
        step = max(min(_TILE, _ALL_TILES // size) // n_positive, 1)
        for start in range(0, n_negative, step):
            tile = negative[..., start : start + step, np.newaxis]
            total = np.zeros((size, tile.shape[2], n_positive), np.min_scalar_type(2 * r))
            for j, cells in enumerate(cells_of):
                doubled = {}
                for i, number in cells:
                    low, high = tile[j, i], self.ranks[1][j, i]
                    doubled[i] = (high > low).view(np.uint8) + (high >= low).view(np.uint8)
                    total[number] += doubled[i]
                for a, b in combinations_with_replacement(doubled, 2):
                    within[j, a, b] += _sum_of_products(doubled[a], doubled[b])
                    within[j, b, a] = within[j, a, b]
            between += _gram(total.reshape(size, -1).astype(np.float64))
        return between / 4, within / 4


def _sum_of_products(first: np.ndarray, second: np.ndarray) -> int:
    """Each product is 0, 1, 2 or 4, and counting is several times faster than adding bytes."""
    products = first * second
    above = [np.count_nonzero(each) for each in (products, products > 1, products > 2)]
    return int(above[0] + above[1] + 2 * above[2])


def _gram(rows: Floats) -> Floats:
    return rows @ rows.swapaxes(-1, -2)


def _assembled(margins: Sequence[Floats], both_same: Floats) -> Floats:
    totals = max(margins, key=lambda margin: margin.shape[-1]).sum(axis=-1, keepdims=True)
    parts = np.broadcast_arrays(_gram(totals), _gram(margins[1]), _gram(margins[0]), both_same)
    return np.reshape(parts, (2, 2, *parts[0].shape))


def blocks_of(panel: Panel) -> Iterator[Block]:
    """With an algorithm's readings beside each reader's, so that they never differ by reader."""
    if panel.clustered:
        raise DataError(
            "Unbiased variances and U-statistics take cases as independent, and these are in "
            "clusters. Use the jackknife or DeLong's covariance."
        )
    panel = panel.with_algorithm_as_readers() if panel.is_algorithm.any() else panel
    for places in linked_blocks([cell.cases for cell in panel.cells]):
        yield Block(panel, places)


def unbiased_covariance(panel: Panel) -> CaseCovariance:
    """Gallas's (2006), for empirical areas. Cells with the same cases are summed first."""
    t, r = panel.places.shape
    sums, same_reader, sizes = np.zeros((t, t)), np.zeros((r, t, t)), panel.present.sum(axis=1)
    for block in blocks_of(panel):
        group = np.unique(block.pattern * t + block.modality, return_inverse=True)[1]
        between, within = block.pair_sums(group)
        members = np.zeros((t, group.max() + 1))
        np.add.at(members, (block.modality, group), 1)
        sums += members @ between.unbiased_covariance() @ members.T
        same_reader[block.readers] += within.unbiased_covariance()
    return CaseCovariance(sums / np.outer(sizes, sizes), same_reader)
