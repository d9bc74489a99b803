"""What can be said of one table of counts before any iteration.

A `table` is a (2, room) array of negatives and positives whose first `size` columns are in use.
"""

import math
from typing import NamedTuple

from binormal_ml.arrays import Floats, Integers
from binormal_ml.kernels.compiler import entry, inline
from binormal_ml.kernels.compiler.packs import Real
from binormal_ml.kernels.rows import BOTH, HORIZONTAL, REGULAR, VERTICAL


class Problem(NamedTuple):
    """A table with no empty category, and the room in which a likelihood works on it."""

    table: Floats
    size: int
    negatives: Real
    positives: Real
    work: Floats
    system: Floats


@inline
def _group_of(negatives: float, positives: float, merge_runs: bool, previous: int) -> int:
    """0 for an empty category, 1 or 2 for a run of one class, and otherwise a new number."""
    classes = (negatives > 0.0) + 2 * (positives > 0.0)
    return classes if classes == 0 or (merge_runs and classes < 3) else 3 + (previous == 3)


@inline
def condense(negative: Floats, positive: Floats, merge_runs: bool, table: Floats) -> int:
    """Copy counts into `table` without empty categories, merging truth runs if asked."""
    size = previous = 0
    if not merge_runs:
        for k in range(len(negative)):
            table[0, size], table[1, size] = negative[k], positive[k]
            size += negative[k] + positive[k] > 0.0
        return size
    negatives = positives = 0.0
    for k in range(len(negative)):
        group = _group_of(negative[k], positive[k], merge_runs, previous)
        if group:
            kept = 1.0 if group == previous else 0.0  # arithmetic, as runs defeat a branch
            size += group != previous
            negatives, positives = kept * negatives + negative[k], kept * positives + positive[k]
            table[0, size - 1], table[1, size - 1] = negatives, positives
            previous = group
    return size


@entry
def truth_runs(counts: Floats, table: Floats) -> int:
    return condense(counts[0], counts[1], True, table)


@entry
def merged_categories(
    negative: Floats, positive: Floats, merge_runs: bool, merged: Integers
) -> None:
    """Where `condense` puts each category; an empty one goes with a neighbour."""
    size = previous = 0
    for k in range(len(negative)):
        group = _group_of(negative[k], positive[k], merge_runs, previous)
        if group:
            size += group != previous
            previous = group
        merged[k] = size - 1 if size else 0


@inline
def coarsen(table: Floats, size: int, most: int, coarse: Floats) -> int:
    """Merge neighbours into at most `most` categories, narrowest in the tails."""
    used, previous = 0, -1
    for k in range(size):
        group = int(most * 2 / math.pi * math.asin(math.sqrt(k / size)))
        if group != previous:
            coarse[0, used] = coarse[1, used] = 0.0
            used, previous = used + 1, group
        coarse[0, used - 1] += table[0, k]
        coarse[1, used - 1] += table[1, k]
    return used


@inline
def span(counts: Floats, size: int) -> tuple[int, int]:
    """The first and last categories that a class uses."""
    first, last = 0, size - 1
    while first < size and counts[first] == 0.0:
        first += 1
    while last >= 0 and counts[last] == 0.0:
        last -= 1
    return first, last


@inline
def _inside(counts: Floats, other: Floats, size: int) -> bool:
    first, last = span(other, size)
    k = first + 1
    while k < last and counts[k] == 0.0:
        k += 1
    return k < last


@inline
def degeneracy(table: Floats, size: int) -> int:
    """A finite maximum exists exactly when each class has a case inside the other's range."""
    no_positive = not _inside(table[1], table[0], size)
    no_negative = not _inside(table[0], table[1], size)
    return HORIZONTAL * no_positive + VERTICAL * no_negative


@inline
def proper_degeneracy(table: Floats, size: int) -> int:
    """The proper model's only limit is the perfect curve; it also needs two operating points."""
    perfect = span(table[0], size)[1] <= span(table[1], size)[0]
    return BOTH if perfect or size < 3 else REGULAR


@inline
def totals(table: Floats, size: int) -> tuple[Real, Real]:
    negatives = positives = 0.0
    for k in range(size):
        negatives += table[0, k]
        positives += table[1, k]
    return negatives, positives


@inline
def pose(table: Floats, size: int, work: Floats, system: Floats) -> Problem:
    negatives, positives = totals(table, size)
    return Problem(table, size, negatives, positives, work, system)
