"""`fit`, and the log-likelihood at parameters of the user's choice."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats, frozen
from binormal_ml.data import checks
from binormal_ml.data.inputs import Data, Scores, as_ratings
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError, DegenerateWarning, DirectionWarning
from binormal_ml.fitting import joint
from binormal_ml.fitting.models import (
    INFORMATIONS,
    Model,
    fitted_model,
    merged_categories,
    truth_runs,
)
from binormal_ml.fitting.paired import JointFit, PairedFit
from binormal_ml.fitting.results import Fit, fit_one
from binormal_ml.results import joined


# The overloads give only the type of the result; the options are spelled out once, below.
@overload
def fit(ratings: Ratings, **options: Any) -> Fit: ...
@overload
def fit(ratings: PairedRatings, **options: Any) -> PairedFit: ...
@overload
def fit(ratings: Study, **options: Any) -> Fit | PairedFit: ...
@overload
def fit(ratings: ArrayLike, score: Mapping[str, ArrayLike], **options: Any) -> PairedFit: ...
@overload
def fit(ratings: ArrayLike, score: ArrayLike, **options: Any) -> Fit: ...
def fit(  # type: ignore[misc]
    ratings: Data | ArrayLike,
    score: Scores | None = None,
    *,
    model: str = "binormal",
    information: str = "expected",
    method: str = "auto",
    small_sample: bool = True,
    positive: object = None,
    higher_is_positive: bool | Sequence[bool] | Mapping[str, bool] | None = None,
    order: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
    continuous: bool | Mapping[str, bool] | None = None,
    case_ids: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    name: str | None = None,
) -> Fit | PairedFit:
    """Fit ROC curves by maximum likelihood.

    Parameters
    ----------
    ratings
        `Ratings`, `PairedRatings`, or a frame or `Study` with one reader. A frame is read as `read`
        reads it. With `score`, each case's truth.
    score
        Each case's score; or a mapping from the name of each condition to its scores.
    model : "binormal" or "proper"
    information : "expected" or "observed"
        What the covariance is the inverse of. ROCFIT and CORROC2 use the expected.
    method : "auto", "joint" or "marginal"
        For paired ratings. "auto" is joint for two binormal conditions of at most 30 categories
        each, neither continuous nor clustered; otherwise marginal, with a sandwich covariance.
    small_sample
        By default, intervals and tests come from the profile likelihood. False gives the classical
        large-sample ones of ROCFIT, CORROC2 and Halpern et al. throughout.
    positive, higher_is_positive, order, continuous, case_ids, cluster, name
        With `score`: as in `Ratings.from_scores`. By default, higher scores are positive.

    Returns
    -------
    Fit or PairedFit
        Degenerate data give a result with that status, and one warning.

    References
    ----------
    Dorfman and Alf, J Math Psychol 1969;6:487. Metz, Wang and Kronman, in Information Processing
    in Medical Imaging, 1984:432. Metz and Pan, J Math Psychol 1999;43:1.

    Examples
    --------
    >>> curve = fit(Ratings.from_counts(negative=[30, 19, 8, 2, 1], positive=[5, 6, 5, 12, 22]))
    >>> print(f"{curve.a:.3f} {curve.b:.3f} {curve.auc:.3f}")
    1.320 0.607 0.870
    """
    chosen = fitted_model(model)
    checks.one_of(information, INFORMATIONS, "information")
    checks.one_of(method, ("auto", "joint", "marginal"), "method")
    checks.flag(small_sample, "small_sample")
    data = as_ratings(
        ratings, score, positive=positive, higher_is_positive=higher_is_positive, order=order,
        continuous=continuous, case_ids=case_ids, cluster=cluster, name=name,
    )  # fmt: skip
    result: Fit | PairedFit
    if isinstance(data, Ratings):
        result = fit_one(data, chosen, information, small_sample)
    else:
        marginals = tuple(fit_one(c, chosen, information, small_sample) for c in data.conditions)
        result = _fit_pair(data, marginals, method)
    directions = result.direction_notes()
    if result.faults():
        warnings.warn(f"{result.message} {joined(directions)}".strip(), DegenerateWarning, 2)
    elif directions:
        warnings.warn(joined(directions), DirectionWarning, stacklevel=2)
    return result


def _fit_pair(pair: PairedRatings, marginals: tuple[Fit, ...], method: str) -> PairedFit:
    first, second = marginals[:2]
    model, information = first.curve_model, first.information
    common = (model, first.small_sample, information, pair, marginals)
    obstacle = joint.obstacle(pair, model)
    if obstacle and method == "joint":
        raise DataError(f'The joint fit does not apply: {obstacle}. Use method="marginal".')
    if obstacle or method == "marginal":
        return PairedFit(*common, obstacle or "that was asked for")
    tables = pair.table[:, np.newaxis]
    maximum = joint.fit_pairs(tables, first.as_stack(), second.as_stack(), model, information)[0]
    frozen(maximum.rows)
    return JointFit(*common, "there are two conditions in few categories", maximum)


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
        if not (model.regular or point[0]):  # at d_a = 0 itself the kernel holds it
            point = np.r_[1e-200, point[1:]]
        counts = truth_runs(data.counts) if data.scale.continuous else data.counts
        linear = model.linearise(counts[:, np.newaxis], point[np.newaxis], "observed", leading=0)
        return linear.log_likelihood, linear.gradient.copy()
    if obstacle := joint.obstacle(data, model):
        raise DataError(f"There is no joint likelihood: {obstacle}. Give one condition.")
    if np.abs(point[joint.CORRELATIONS]).max() >= 1:
        return -np.inf, point
    return joint.derivatives(data.table, point, "observed")[:2]
