"""How many readings and cases lie behind a figure."""

from collections.abc import Sequence

import numpy as np

from binormal_ml.curves.indices import Index, RatingIndex
from binormal_ml.data.design import cases_in
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.readers.panel import Cell


def fewest_units(cells: Sequence[Cell]) -> int:
    """The different cases, or clusters, in the smallest class that these cells have."""
    counts = []
    for group in np.flatnonzero(cells[0].tallied.class_sizes):
        units = [
            cell.cases[cell.truth == group]
            if cell.clusters is None
            else np.unique(cell.clusters[cell.truth == group])
            for cell in cells
        ]
        counts.append(len(cases_in(units)))
    return min(counts)


def counts_of(index: Index, cells: Sequence[Cell]) -> dict[str, int]:
    """Readings of each class; for a sensitivity or a specificity, those that were right."""
    counts = np.sum([cell.tallied.class_sizes for cell in cells], axis=0).astype(int).tolist()
    if not isinstance(index, RatingIndex) or isinstance(index, MatchedIndex):
        return {"n_negative": counts[0], "n_positive": counts[1]}
    group = index.group
    correct = sum(int(cell.tallied.counts[group, group]) for cell in cells)
    return {"n_correct": correct, "n_readings": counts[group]}
