"""Simulated studies with covariates, and a slow twin of the regression's likelihood."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

import binormal_ml as bml


def frame(seed=0, size=240, continuous=False):
    generator = np.random.default_rng(seed)
    truth, age = np.arange(size) % 2, generator.normal(60, 10, size)
    site = generator.choice(["east", "north", "west"], size)
    mean = 0.02 * (age - 60) + 0.5 * (site == "west") + truth * (1.5 - 0.03 * (age - 60))
    score = mean + np.exp(0.3 * truth + 0.2 * (site == "north")) * generator.normal(size=size)
    rating = score if continuous else np.digitize(score, [-0.2, 0.6, 1.3, 2.1]) + 1
    columns = {"case": np.arange(size), "truth": truth, "rating": rating, "age": age, "site": site}
    return pd.DataFrame(columns)


def regress(table, *formulas, **options):
    return bml.regress(bml.read(table, rating="rating"), *formulas, **options)


class Twin:
    """location="age + site", scale="site", in the coefficients that users see, then the cutoffs."""

    size = 12

    def __init__(self, table):
        truth = table[["truth"]].to_numpy()
        z = np.column_stack([table["site"] == "north", table["site"] == "west"])
        x = np.column_stack([table["age"], z])
        self.x, self.z = np.hstack([truth, x, truth * x]), np.hstack([truth, z, truth * z])
        self.category = np.unique(table["rating"], return_inverse=True)[1]

    def probabilities(self, params):
        mean, spread = self.x @ params[:7], np.exp(self.z @ params[7:12])
        edges = np.r_[-np.inf, params[12:], np.inf]
        return np.diff(ndtr((edges - mean[:, None]) / spread[:, None]))

    def log_probabilities(self, params):
        return np.log(self.probabilities(params)[np.arange(len(self.x)), self.category])

    def log_likelihood(self, params):
        return self.log_probabilities(params).sum()


def derivatives(function, params, step=1e-5):
    """By central differences, along a first axis."""
    shifts = step * np.eye(len(params))
    return np.array([(function(params + h) - function(params - h)) / (2 * step) for h in shifts])
