"""Simulated reader studies, as frames that a test can cut down to any design."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from tests import naive, samples

INPUTS = Path(__file__).parent / "inputs"
DESIGNS = Path(__file__).parents[2] / "validation" / "reference" / "designs"


def crossed(seed, modalities="XY", readers="pqrs", sizes=(30, 24), **options):
    truth, scores = samples.simulated(seed, sizes, list(product(modalities, readers)), **options)
    columns = {"case": np.arange(len(truth)), "truth": truth}
    frames = [
        pd.DataFrame({"modality": modality, "reader": reader, **columns, "rating": score})
        for (modality, reader), score in scores.items()
    ]
    return pd.concat(frames, ignore_index=True).dropna()


def area(rows):
    return naive.area(rows.truth.to_numpy(), rows.rating.to_numpy())


def jackknifed(frame, value=area, by=("modality", "reader"), unit="case"):
    """Each cell's value, and their whole covariance from leaving out each unit in turn."""
    cells = dict(list(frame.groupby(list(by))))
    left_out = np.array(
        [[value(rows[rows[unit] != k]) for rows in cells.values()] for k in frame[unit].unique()]
    )
    covariance = np.cov(left_out.T) * (len(left_out) - 1) ** 2 / len(left_out)
    return pd.Series({key: value(rows) for key, rows in cells.items()}), covariance


def with_readers_random(values, covariance):
    """The mean, its error and Hillis's df, from readers' values and their covariance."""
    r, between = len(values), np.var(values, ddof=1) / len(values)
    shared = max(covariance[~np.eye(r, dtype=bool)].mean(), 0)
    return np.mean(values), np.sqrt(between + shared), (r - 1) * (1 + shared / between) ** 2
