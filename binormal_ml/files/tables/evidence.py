"""Questions that the rules ask of a table's contents."""

import numpy as np
import pandas as pd

from binormal_ml.arrays import Floats, Integers


def combined(*codes: Integers) -> Integers:
    """A number from 0 for each combination of codes that occurs; -1 is a code like any other."""
    keys = np.zeros(len(codes[0]), dtype=np.int64)
    for column in codes:
        if column.any():
            keys = keys * (int(column.max()) + 2) + column + 1
            few = keys.max() < 4 * len(keys)  # then a look-up beats hashing
            keys = (np.cumsum(np.bincount(keys) > 0) - 1)[keys] if few else pd.factorize(keys)[0]
    return keys


def n_distinct(*codes: Integers) -> int:
    return int(combined(*codes).max(initial=-1)) + 1


def first_rows(keys: Integers, rows: Integers) -> Integers:
    """For each of these rows, the first of them that has its key."""
    first = np.zeros(keys.max(initial=0) + 2, dtype=np.intp)
    first[keys[rows[::-1]]] = rows[::-1]
    return first[keys[rows]]


def constant_within(codes: Integers, groups: Integers) -> bool:
    """Whether no group has two values. Empty cells do not count."""
    filled = np.flatnonzero((codes >= 0) & (groups >= 0))
    return bool((codes[first_rows(groups, filled)] == codes[filled]).all())


def separation(numbers: Floats, classes: Integers) -> tuple[float, float]:
    """How far the empirical area is from 0.5, and its standard error under chance."""
    known = np.isfinite(numbers) & (classes >= 0)
    first = classes[known] == np.bincount(classes[known], minlength=1).argmax()
    m, n = int(first.sum()), int((~first).sum())
    if not m * n:
        return 0.0, np.inf
    area = (pd.Series(numbers[known]).rank()[first].mean() - (m + 1) / 2) / n
    return abs(area - 0.5), np.sqrt((m + n + 1) / (12 * m * n))


def follows_truth(numbers: Floats, classes: Integers) -> bool:
    """Whether the numbers tell the classes apart, by much or beyond doubt."""
    distance, error = separation(numbers, classes)
    return bool(distance >= min(np.clip(2 * error, 0.15, 0.25), 3 * error))


def correlation(first: Floats, second: Floats) -> tuple[float, float]:
    """The correlation over the rows that have both, and its standard error under chance."""
    both = np.isfinite(first + second)
    if both.sum() < 3:
        return 0.0, 1.0
    x, y = (numbers[both] - numbers[both].mean() for numbers in (first, second))
    return float(x @ y / (np.sqrt((x @ x) * (y @ y)) or 1)), float((both.sum() - 1) ** -0.5)


def associated(codes: Integers, classes: Integers) -> bool:
    """Whether labels go with the classes clearly, by Cramér's V and chi-square, but not always."""
    known = (codes >= 0) & (classes >= 0)
    if constant_within(classes[known], codes[known]):
        return False
    table = pd.crosstab(codes[known], classes[known]).to_numpy()
    expected = np.outer(table.sum(1), table.sum(0)) / table.sum()
    chi_square = ((table - expected) ** 2 / expected).sum()
    return bool(chi_square >= max(0.3**2 * table.sum(), 2 * len(table)))
