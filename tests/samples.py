"""Small data sets that several test files share."""

import numpy as np
import pandas as pd

import binormal_ml as bml

#: Barnes et al., Invest Radiol 1989;24:585.
BARNES = np.array([[30, 19, 8, 2, 1], [5, 6, 5, 12, 22]])
#: Made up: six negative cases, then six positive.
TRUTH = np.repeat([0, 1], 6)
TWELVE = {
    "A": np.array([1, 1, 2, 2, 3, 4, 2, 3, 4, 4, 5, 5.0]),
    "B": np.array([1, 2, 1, 3, 4, 3, 1, 3, 3, 5, 4, 4.0]),
    "C": np.array([2, 1, 3, 2, 2, 5, 3, 2, 2, 4, 3, 5.0]),
    "AI": np.array([0.02, 0.10, 0.15, 0.40, 0.35, 0.62, 0.55, 0.30, 0.80, 0.91, 0.77, 0.97]),
}
INFINITE = np.r_[-np.inf, TWELVE["AI"][1:-1], np.inf]
INDICES = [
    bml.Area(),
    bml.TPF(at_fpf=0.15),
    bml.FPF(at_tpf=0.85),
    bml.PartialArea(fpf=(0.05, 0.3)),
    bml.PartialArea(fpf=(0, 0.2), scale="mcclish"),
    bml.PartialArea(tpf=(0.7, 1), scale="normalised"),
    bml.PartialArea(tpf=(0.4, 0.9), scale="mcclish"),
    bml.OptimalCost(0.8),
]


def fit_counts(negative, positive, **options):
    return bml.fit(bml.Ratings.from_counts(negative, positive), **options)


def twelve(*names, **options):
    return bml.PairedRatings.from_scores(TRUTH, {name: TWELVE[name] for name in names}, **options)


def simulated(seed, sizes=(70, 50), names="AB", cutoffs=(-0.3, 0.5, 1.2, 1.9), unread=0.0):
    """Truth, and correlated scores by name: ratings, or with no cutoffs continuous."""
    rng, truth = np.random.default_rng(seed), np.repeat([0, 1], sizes)
    shared, scores = rng.normal(size=len(truth)), {}
    for i, name in enumerate(names):
        noise = 0.7 * shared + 0.7 * rng.normal(size=len(truth))
        score = np.where(truth, 1.6 - 0.4 * (i % 3) + 1.4 * noise, noise)
        score = score if cutoffs is None else 1.0 + np.digitize(score, cutoffs)
        scores[name] = np.where(rng.random(len(truth)) < unread, np.nan, score)
    return truth, scores


def simulated_pair(seed, **options):
    return bml.PairedRatings.from_scores(*simulated(seed, **options))


def random_tables(seed, count, shape):
    """(2, count, *shape) counts: sparse, lopsided and degenerate ones among them."""
    rng = np.random.default_rng(seed)
    means = np.exp(rng.normal(rng.normal(1, 1, (2, count, 1)), 1.2, (2, count, np.prod(shape))))
    counts = rng.poisson(means)
    counts[..., 0] += ~counts.any(axis=2)
    return counts.reshape(2, count, *shape)


def study(truth, readings):
    """From a column of scores for each (modality, reader)."""
    columns = {"case": np.arange(len(truth)), "truth": truth}
    frames = [
        pd.DataFrame({"modality": modality, "reader": reader, **columns, "rating": score})
        for (modality, reader), score in readings.items()
    ]
    return bml.Study.from_frame(pd.concat(frames, ignore_index=True).dropna())
