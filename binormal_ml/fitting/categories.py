"""A table's categories as they are fitted, and arrays as the kernels take them."""

import numpy as np

from binormal_ml.arrays import Floats, Integers, frozen


def kernel_input(values: Floats) -> Floats:
    """Always contiguous and read-only, since each other layout would be compiled anew."""
    return frozen(np.ascontiguousarray(values).view())


def merged_categories(counts: Floats, merge_runs: bool) -> Integers:
    """For each category of (2, K) counts, its place among those that are fitted."""
    from binormal_ml.kernels import tables

    merged = np.empty(counts.shape[1], dtype=np.intp)
    tables.merged_categories(*kernel_input(counts), merge_runs, merged)
    return merged


def truth_runs(counts: Floats) -> Floats:
    """(2, K) counts with neighbouring categories merged where they hold one class, the same."""
    from binormal_ml.kernels import tables

    table = np.empty(counts.shape)
    return table[:, : tables.truth_runs(kernel_input(counts), table)].copy()


def regroup(counts: Floats, groups: Integers) -> Floats:
    return np.array([np.bincount(groups, row) for row in counts])
