"""The coefficients as Tosteson and Begg have them, named for what they mean.

    μ    = separation·truth + Σ (shift + separation·truth)·x
    ln σ = spread of positives·truth + Σ (spread + spread of positives·truth)·z

The origin of the latent axis is the mean of negative cases whose location columns are 0. Its unit
is their spread at the factors' reference levels, and at the means of any numbers in the scale.
"""

from dataclasses import dataclass

import numpy as np

from binormal_ml.arrays import Floats, frozen
from binormal_ml.regression.latent import LatentModel
from binormal_ml.regression.maximum import Maximum

SHIFT, SEPARATION, SPREAD, POSITIVES_SPREAD = "shift", "separation", "spread", "spread of positives"
BASELINE = "baseline"


@dataclass(frozen=True, eq=False)
class Coefficients:
    effects: tuple[str, ...]
    #: The column of each, or `BASELINE` for truth's own.
    terms: tuple[str, ...]
    values: Floats
    #: By the latent model's own coefficients.
    jacobian: Floats
    cutoffs: Floats

    @classmethod
    def of(cls, latent: LatentModel, maximum: Maximum) -> "Coefficients":
        split = latent.locations
        # The rows of `own[g]` give class g's coefficients, with intercepts where columns are 0.
        own = latent.centred.reshape(2, latent.width, -1).copy()
        at_reference = [column.is_indicator for column in latent.scale.columns]
        log_unit = own[0, split] - (latent.scale.centre * at_reference) @ own[0, split + 1 :]
        own[:, 0] -= latent.location.centre @ own[:, 1:split]
        own[:, split] -= latent.scale.centre @ own[:, split + 1 :]
        negative, gap = own[0], own[1] - own[0]
        of_means = [gap[:1], negative[1:split], gap[1:split]]
        of_spreads = [gap[split : split + 1], negative[split + 1 :], gap[split + 1 :]]
        linear = np.concatenate(of_means + of_spreads)
        origin, unit = negative[0] @ maximum.coefficients, np.exp(log_unit @ maximum.coefficients)
        values, jacobian, means = linear @ maximum.coefficients, linear, slice(2 * split - 1)
        values[means] /= unit
        jacobian[means] = linear[means] / unit - np.outer(values[means], log_unit)

        location, scale = ([c.name for c in d.columns] for d in (latent.location, latent.scale))
        effects = [SEPARATION, *[SHIFT] * len(location), *[SEPARATION] * len(location)]
        effects += [POSITIVES_SPREAD, *[SPREAD] * len(scale), *[POSITIVES_SPREAD] * len(scale)]
        return cls(
            tuple(effects),
            (BASELINE, *location, *location, BASELINE, *scale, *scale),
            frozen(values),
            jacobian,
            frozen((maximum.cutoffs - origin) / unit),
        )

    def carried(self, latent_covariance: Floats) -> Floats:
        """Their covariance, from that of the latent model's coefficients."""
        return frozen(self.jacobian @ latent_covariance @ self.jacobian.T)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(f"{e}: {term}" for e, term in zip(self.effects, self.terms, strict=True))
