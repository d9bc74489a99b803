"""`fit`: from ratings of either kind to a result."""

import warnings
from collections.abc import Mapping
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import frozen
from binormal_ml.data import checks
from binormal_ml.data.inputs import Data, Scores, as_ratings
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError, DegenerateWarning, DirectionWarning
from binormal_ml.fitting import categories, joint
from binormal_ml.fitting.models import INFORMATIONS, Model, fitted_model
from binormal_ml.fitting.paired import JointFit, PairedFit
from binormal_ml.fitting.single import Fit
from binormal_ml.results import joined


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
def fit(
    ratings: Data | ArrayLike,
    score: Scores | None = None,
    *,
    model: str = "binormal",
    information: str = "expected",
    method: str = "auto",
    small_sample: bool = True,
    **options: Any,
) -> Fit | PairedFit:
    """Fit ROC curves by maximum likelihood.

    Parameters
    ----------
    ratings
        `Ratings`, `PairedRatings` or a `Study` with one reader. With `score`, each case's truth.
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
    options
        With `score`: those of `Ratings.from_scores`, such as `positive`.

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
    >>> print(f"{curve.a:.3f} {curve.b:.3f} {curve.estimate().value:.3f}")
    1.320 0.607 0.870
    """
    chosen = fitted_model(model)
    checks.one_of(information, INFORMATIONS, "information")
    checks.one_of(method, ("auto", "joint", "marginal"), "method")
    data = as_ratings(ratings, score, **options)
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


def fit_one(
    ratings: Ratings, model: Model, information: str = "expected", small_sample: bool = True
) -> Fit:
    """One condition's own fit, with no warning."""
    counts = categories.truth_runs(ratings.counts) if ratings.scale.continuous else ratings.counts
    maximum = model.fit_tables(counts[:, np.newaxis], information)[0]
    frozen(maximum.rows)
    return Fit(model, small_sample, information, ratings, maximum)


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
