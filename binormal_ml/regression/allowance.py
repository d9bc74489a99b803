"""The covariance and the degrees of freedom from which a regression's intervals are made."""

from typing import NamedTuple

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.inference import small_samples
from binormal_ml.regression.latent import LatentModel
from binormal_ml.regression.maximum import Maximum


class Allowance(NamedTuple):
    #: Of the latent model's coefficients, widened for the sample's size.
    covariance: Floats
    #: Of Student's t.
    df: float
    #: What the deviance's own curvature implies, against which tests judge `covariance`.
    nominal: Floats
    #: Of the coefficients.
    bias: Floats


def no_allowance(maximum: Maximum) -> Allowance:
    return Allowance(
        maximum.covariance, np.inf, maximum.inverse_information, np.zeros(len(maximum.coefficients))
    )


def _bias(latent: LatentModel, leverage: Floats) -> Floats:
    """That of each class's ln σ, as least squares puts it into the scale's coefficients."""
    sample, bias = latent.sample, np.zeros((2, latent.width))
    by_reading = leverage if sample.unit is None else leverage[sample.unit]
    target, root = small_samples.log_spread_bias(by_reading), np.sqrt(sample.weight)
    for group, members in enumerate((~sample.truth, sample.truth)):
        columns = latent.rows[members, latent.locations :] * root[members, np.newaxis]
        bias[group, latent.locations :] = np.linalg.lstsq(columns, (target * root)[members])[0]
    return bias.ravel()


def allowance_for(latent: LatentModel, maximum: Maximum) -> Allowance:
    """It starts from the observed information, whose intervals hold better than the expected's
    (Efron and Hinkley 1978)."""
    sample = latent.sample
    of_cases = sum(latent.between_cases(latent.location) + latent.between_cases(latent.scale))
    df = max(float(small_samples.likelihood_df_for(*sample.class_units)) - 2 * of_cases, 1.0)
    if not (latent.has_terms and np.isfinite(maximum.covariance).all()):
        return no_allowance(maximum)._replace(df=df)
    climb = latent.climb(maximum.coefficients, maximum.cutoffs)
    inverse = latent.inverse(climb.information)
    influence, leverage = latent.influence(climb, inverse), latent.leverage()
    if sample.unit is None:
        excess = small_samples.from_leverage(influence, leverage, sample.weight)
        return Allowance(inverse + excess, df, inverse, _bias(latent, leverage))
    covariance = influence @ influence.T + small_samples.from_leverage(influence, leverage, 1.0)
    spreads = latent.free[latent.free.argmax(axis=1) % latent.width >= latent.locations]
    covariance += small_samples.for_squared_scores(covariance, spreads, df)
    return Allowance(covariance, df, inverse, _bias(latent, leverage))
