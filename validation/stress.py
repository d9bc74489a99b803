"""Fit many random tables, extreme ones included, and count those left without an answer."""

import warnings
from collections.abc import Iterator

import numpy as np

import binormal_ml as bml
from binormal_ml.arrays import Floats


def random_tables(
    generator: np.random.Generator, count: int, shape: tuple[int, ...], most_cases: float
) -> Floats:
    """(2, count, …) counts, from smooth to all but empty, with classes of unrelated sizes."""
    evenness = 10 ** generator.uniform(-1.2, 0.7, (2, count, 1))
    weights = generator.gamma(evenness, size=(2, count, int(np.prod(shape)))) + 1e-300
    sizes = (10 ** generator.uniform(0.5, np.log10(most_cases), (2, count))).astype(np.int64)
    counts = generator.multinomial(sizes, weights / weights.sum(axis=2, keepdims=True))
    return counts.reshape(2, count, *shape).astype(np.float64)


def correlated_tables(generator: np.random.Generator, count: int, shape: tuple[int, ...]) -> Floats:
    """Binormal pairs with correlations out to ±1, and now and then one case far off the ridge."""
    counts = np.zeros((2, count, *shape))
    for table in counts.swapaxes(0, 1):
        rows, columns = (np.sort(generator.normal(0.7, 1, size - 1)) for size in shape)
        columns = rows if shape[0] == shape[1] and generator.random() < 0.5 else columns
        for group in (0, 1):
            r = np.tanh(generator.normal(1, 2))
            x, noise = generator.standard_normal((2, int(10 ** generator.uniform(1, 3.5))))
            y = r * x + np.sqrt(1 - r * r) * noise
            y[0] = y[0] if generator.random() < 0.8 else 2 * noise[0]
            x, y = (z * (1 + 0.4 * group) + 1.3 * group for z in (x, y))
            np.add.at(table[group], (np.searchsorted(rows, x), np.searchsorted(columns, y)), 1)
    return counts


def unanswered(counts: Floats, model: str = "binormal") -> int:
    """Tables that are neither degenerate nor given finite estimates and a usable V."""
    with warnings.catch_warnings(action="ignore", category=bml.DegenerateWarning):
        many = bml.fit_many(counts[0], counts[1], model=model, workers=-1)
    fitted = many.status != "degenerate"
    V = many.curve_covariance[fitted]
    usable = np.isfinite(V).all(axis=(1, 2)) & np.isfinite(many.log_likelihood[fitted])
    eigenvalues = np.linalg.eigvalsh(V[usable])
    return int((~usable).sum() + (eigenvalues[:, 0] < -1e-9 * eigenvalues[:, -1]).sum())


def batches(seed: int = 0) -> Iterator[tuple[str, Floats, str]]:
    generator = np.random.default_rng(seed)
    for size in (3, 4, 5, 7, 10, 30, 101):
        tables = random_tables(generator, 15_000, (size,), 1e6)
        yield f"{size} categories, up to a million cases a class", tables, "binormal"
    for size in (3, 4, 5, 10):
        yield f"{size} categories, proper", random_tables(generator, 5_000, (size,), 1e4), "proper"
    for shape, count in (
        ((3, 3), 2500),
        ((5, 5), 4000),
        ((4, 7), 2500),
        ((10, 10), 900),
        ((25, 25), 100),
    ):
        label = f"{shape[0]} × {shape[1]} pairs"
        yield f"{label}, arbitrary", random_tables(generator, count, shape, 1e4), "binormal"
        yield f"{label}, correlated", correlated_tables(generator, count, shape), "binormal"


def run() -> bool:
    failures = 0
    for label, counts, model in batches():
        failures += (missed := unanswered(counts, model))
        print(f"{missed} of {counts.shape[1]:,} without an answer: {label}", flush=True)
    return failures == 0
