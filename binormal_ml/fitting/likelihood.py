"""The log-likelihood and its gradient at parameters of the user's choice."""

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats
from binormal_ml.data import checks
from binormal_ml.data.inputs import Data, as_ratings
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting import joint
from binormal_ml.fitting.categories import merged_categories
from binormal_ml.fitting.models import Model, fitted_model


def log_likelihood(ratings: Data, params: ArrayLike, *, model: str = "binormal") -> float:
    """At parameters laid out as a fit's `params`; −inf outside the model.

    >>> ratings = Ratings.from_counts(negative=[30, 19, 8, 2, 1], positive=[5, 6, 5, 12, 22])
    >>> round(log_likelihood(ratings, [1.3204, 0.6075, 0.0077, 0.8963, 1.5157, 2.3967]), 4)
    -141.4354
    """
    return _evaluate(ratings, params, fitted_model(model))[0]


def log_likelihood_gradient(ratings: Data, params: ArrayLike, *, model: str = "binormal") -> Floats:
    """The analytic gradient of `log_likelihood`; NaN outside the model."""
    value, gradient = _evaluate(ratings, params, fitted_model(model))
    return gradient if np.isfinite(value) else np.full_like(gradient, np.nan)


def _evaluate(ratings: Data, params: ArrayLike, model: Model) -> tuple[float, Floats]:
    data, point = as_ratings(ratings), checks.numbers(params, "params")
    sizes = [merged_categories(c.counts, c.scale.continuous)[-1] + 1 for c in data.conditions]
    wanted = sum(sizes) + (1 if len(sizes) == 1 else 4)
    if min(sizes) < 2:
        raise DataError("All the cases have one rating, so there is no cutoff and no likelihood.")
    if point.shape != (wanted,) or not np.isfinite(point).all():
        raise DataError(
            f"params has shape {point.shape}; give {wanted} finite numbers, in the order of a "
            "fit's param_names. Empty categories have no cutoff."
        )
    if isinstance(data, Ratings):
        counts, points = data.counts[:, np.newaxis], model.free_params(point)[np.newaxis]
        merge_runs = data.scale.continuous
        linear = model.linearise(counts, points, "observed", merge_runs=merge_runs, leading=0)
        return linear.log_likelihood, linear.gradient.copy()
    if obstacle := joint.obstacle(data, model):
        raise DataError(f"There is no joint likelihood: {obstacle}. Give one condition.")
    if np.abs(point[joint.CORRELATIONS]).max() >= 1:
        return -np.inf, point
    return joint.derivatives(data.table, point, "observed")[:2]
