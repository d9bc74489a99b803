"""The log-likelihood and its gradient at parameters of the user's choice."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats
from binormal_ml.data import checks
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting import engine, joint
from binormal_ml.fitting.dispatch import as_ratings
from binormal_ml.fitting.paired import obstacle_to_joint_fit


def log_likelihood(ratings: Any, params: ArrayLike, *, model: str = "binormal") -> float:
    """At parameters laid out as a fit's `params`; −inf outside the model.

    >>> ratings = Ratings.from_counts(negative=[30, 19, 8, 2, 1], positive=[5, 6, 5, 12, 22])
    >>> round(log_likelihood(ratings, [1.3204, 0.6075, 0.0077, 0.8963, 1.5157, 2.3967]), 4)
    -141.4354
    """
    return _evaluate(ratings, params, model)[0]


def log_likelihood_gradient(ratings: Any, params: ArrayLike, *, model: str = "binormal") -> Floats:
    """The analytic gradient of `log_likelihood`; NaN outside the model."""
    value, gradient = _evaluate(ratings, params, model)
    return gradient if np.isfinite(value) else np.full_like(gradient, np.nan)


def _evaluate(ratings: Any, params: ArrayLike, model: str) -> tuple[float, Floats]:
    engine.check_options(model, "observed")
    data, point = as_ratings(ratings), checks.numbers(params, "params")
    sizes = [
        engine.merged_categories(c.counts, c.scale.continuous)[-1] + 1 for c in data.conditions
    ]
    wanted = sum(sizes) + (1 if len(sizes) == 1 else 4)
    if min(sizes) < 2:
        raise DataError("All the cases have one rating, so there is no cutoff and no likelihood.")
    if point.shape != (wanted,) or not np.isfinite(point).all():
        raise DataError(
            f"params has shape {point.shape}; give {wanted} finite numbers, in the order of a "
            "fit's param_names. Empty categories have no cutoff."
        )
    if isinstance(data, Ratings):
        if model == "proper" and point[0] == 0:
            point[0] = 1e-200  # at 0 itself the kernel holds d_a, and gives it no gradient
        linear = engine.linearise(
            data.counts[:, np.newaxis], point[np.newaxis], model, "observed",
            merge_runs=data.scale.continuous, leading=0,
        )  # fmt: skip
        return linear.log_likelihood, linear.system[:, engine.kernels("bordered").GRADIENT].copy()
    if obstacle := obstacle_to_joint_fit(data, model):
        raise DataError(f"There is no joint likelihood: {obstacle}. Give one condition.")
    if np.abs(point[4:6]).max() >= 1:
        return -np.inf, point
    return joint.derivatives(data.table, point, "observed")[:2]
