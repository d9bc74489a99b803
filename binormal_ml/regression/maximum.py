"""A regression's maximum with its covariance; or, if there is none, the reason."""

from dataclasses import dataclass

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.fitting.curveset import CovarianceMethod
from binormal_ml.fitting.single import Fit
from binormal_ml.kernels.rows import Status
from binormal_ml.regression import separation
from binormal_ml.regression.latent import Climb, LatentModel
from binormal_ml.results import Note, NoteKind


@dataclass(frozen=True, eq=False)
class Maximum:
    """In the latent model's own coefficients. What does not exist is NaN."""

    status: Status
    message: str
    log_likelihood: float
    iterations: int
    coefficients: Floats
    covariance: Floats
    covariance_method: CovarianceMethod
    #: The inverse information, which is the covariance only if readings are independent.
    inverse_information: Floats
    cutoffs: Floats
    #: The first of the scale's categories above each cutoff.
    categories: Integers

    @property
    def exists(self) -> bool:
        return self.status == Status.CONVERGED

    def faults(self) -> list[Note]:
        return [] if self.exists else [Note(NoteKind.DEGENERATE, self.message)]


def _covariance_method(latent: LatentModel, information: str) -> CovarianceMethod:
    if latent.sample.unit is None:
        return CovarianceMethod.inverse_of(information)
    by_case = latent.sample.study.clusters is None
    return CovarianceMethod.SANDWICH if by_case else CovarianceMethod.CLUSTERED


def _none(latent: LatentModel, method: CovarianceMethod, status: Status, message: str) -> Maximum:
    unknown = np.full((2 * latent.width, 2 * latent.width), np.nan)
    no_cutoffs = (np.zeros(0), np.zeros(0, dtype=np.intp))
    return Maximum(status, message, np.nan, 0, unknown[0], unknown, method, unknown, *no_cutoffs)


def _sandwich(latent: LatentModel, climb: Climb, inverse: Floats) -> Floats:
    influence, fewest = latent.influence(climb, inverse), latent.sample.class_units.min()
    return influence @ influence.T * (fewest / (fewest - 1) if fewest > 1 else np.nan)


def maximum_of(latent: LatentModel, information: str) -> Maximum:
    sample, method = latent.sample, _covariance_method(latent, information)
    if cause := separation.in_pooled_ratings(sample):
        return _none(latent, method, Status.DEGENERATE, cause)
    climb = latent.climb(*latent.start())
    if cause := separation.at_end_of(climb, latent):
        return _none(latent, method, Status.DEGENERATE, cause)
    if climb.status != Status.CONVERGED:
        message = "No maximum could be found in double precision. Use fewer terms."
        return _none(latent, method, Status.FAILED, message)
    expected = method == CovarianceMethod.EXPECTED
    inverse = latent.inverse(latent.expected_information(climb) if expected else climb.information)
    return Maximum(
        status=Status.CONVERGED,
        message=f"Converged in {climb.iterations} iterations.",
        log_likelihood=climb.log_likelihood,
        iterations=climb.iterations,
        coefficients=climb.coefficients,
        covariance=inverse if sample.unit is None else _sandwich(latent, climb, inverse),
        covariance_method=method,
        inverse_information=inverse,
        cutoffs=climb.cutoffs,
        categories=sample.used[1:],
    )


def maximum_without_terms(latent: LatentModel, fit: Fit) -> Maximum:
    """The ordinary fit, as the positives' mean a/b and log spread −ln b."""
    a, b = fit.curves.parameters[0][0], fit.curves.parameters[1][0]
    jacobian = np.array([[0, 0], [0, 0], [1 / b, -a / b**2], [0, -1 / b]])
    covariance, thresholds = jacobian @ fit.curve_covariance @ jacobian.T, fit.thresholds()
    return Maximum(
        status=fit.status,
        message=fit.message,
        log_likelihood=fit.log_likelihood,
        iterations=fit.iterations,
        coefficients=np.array([0, 0, a / b, -np.log(b)]),
        covariance=covariance,
        covariance_method=_covariance_method(latent, fit.information),
        inverse_information=covariance,
        cutoffs=thresholds.cutoffs,
        categories=thresholds.categories,
    )
