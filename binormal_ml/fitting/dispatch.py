"""`fit`: from ratings of either kind to a result."""

import warnings
from typing import Any

import numpy as np

from binormal_ml.arrays import frozen
from binormal_ml.data import checks
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError, DegenerateWarning, DirectionWarning
from binormal_ml.fitting import engine, joint
from binormal_ml.fitting.paired import PairedFit, obstacle_to_joint_fit
from binormal_ml.fitting.single import Fit
from binormal_ml.fitting.single_listing import below_chance


def as_ratings(data: Any) -> Ratings | PairedRatings:
    """Ratings as they are, or those of a study with one reader."""
    if isinstance(data, Ratings | PairedRatings):
        return data
    from binormal_ml.data.study import Study

    if isinstance(data, Study):
        return data.ratings()
    raise DataError(
        f"Expected ratings, not {type(data).__name__}. Build them with Ratings.from_counts, "
        "Ratings.from_scores, PairedRatings or bml.read."
    )


def fit(
    ratings: Any,
    *,
    model: str = "binormal",
    information: str = "expected",
    method: str = "auto",
    small_sample: bool = True,
) -> Any:
    """Fit ROC curves by maximum likelihood.

    Parameters
    ----------
    ratings : Ratings, PairedRatings, or a Study with one reader
    model : "binormal" or "proper"
    information : "expected" or "observed"
        What the covariance is the inverse of. ROCFIT and CORROC2 use the expected.
    method : "auto", "joint" or "marginal"
        For paired ratings. "auto" is joint for two binormal conditions of at most 30 categories
        each, neither continuous nor clustered; otherwise marginal, with a sandwich covariance.
    small_sample : bool
        Continuous scores, proper curves and sandwich covariances get Student's t in place of z,
        on 0.4 degrees of freedom for each case of the smaller class. False keeps the legacy z.

    Returns
    -------
    Fit or PairedFit. Degenerate data give a result with that status, and one warning.

    Examples
    --------
    >>> curve = fit(Ratings.from_counts(negative=[30, 19, 8, 2, 1], positive=[5, 6, 5, 12, 22]))
    >>> print(f"{curve.a:.3f} {curve.b:.3f} {curve.estimate().value:.3f}")
    1.320 0.607 0.870
    """
    engine.check_options(model, information)
    checks.one_of(method, ("auto", "joint", "marginal"), "method")
    data = as_ratings(ratings)
    marginals = tuple(fit_one(own, model, information, small_sample) for own in data.conditions)
    result = marginals[0] if isinstance(data, Ratings) else _fit_pair(data, marginals, method)
    notes = [note for own in marginals for note in below_chance(own)]
    if result.faults():
        warnings.warn(" ".join([result.message, *notes]), DegenerateWarning, stacklevel=2)
    elif notes:
        warnings.warn(" ".join(notes), DirectionWarning, stacklevel=2)
    return result


def fit_one(ratings: Ratings, model: str, information: str, small_sample: bool = True) -> Fit:
    counts = engine.truth_runs(ratings.counts) if ratings.scale.continuous else ratings.counts
    row = engine.fit_tables(counts[:, np.newaxis], model, information)[0]
    return Fit(ratings, model, information, frozen(row), small_sample)


def _fit_pair(pair: PairedRatings, marginals: tuple[Fit, ...], method: str) -> PairedFit:
    obstacle = obstacle_to_joint_fit(pair, marginals[0].model)
    if obstacle and method == "joint":
        raise DataError(f'The joint fit does not apply: {obstacle}. Use method="marginal".')
    if obstacle or method == "marginal":
        return PairedFit(pair, marginals, obstacle or "that was asked for", None)
    first, second = (own.row[np.newaxis] for own in marginals)
    tables = pair.table[:, np.newaxis]
    row = joint.fit_pairs(tables, first, second, "binormal", marginals[0].information)[0]
    return PairedFit(pair, marginals, "there are two conditions in few categories", frozen(row))
