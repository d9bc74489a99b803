"""The covariate-adjusted curve of Janes and Pepe (2009)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves import indices
from binormal_ml.curves.indices import TPF, Area, Index, PartialArea
from binormal_ml.data import checks
from binormal_ml.data.identity import Identity
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import LISTED_FPFS
from binormal_ml.inference.estimate import Estimate
from binormal_ml.inference.intervals import Probit
from binormal_ml.regression.allowance import Allowance
from binormal_ml.regression.latent import CurveRows, LatentModel
from binormal_ml.regression.maximum import Maximum
from binormal_ml.results import Columns, Note, Result


@dataclass(frozen=True, eq=False, repr=False)
class AdjustedCurve(Result):
    """The TPF when each kind of patient has their own cutoff, all set for one FPF.

    It is the mean of the curves at the positive cases' covariates. Its errors allow both for the
    coefficients and for which covariates the sample's positive cases happen to have.
    """

    kind = "adjusted_curve"
    _latent: LatentModel
    _maximum: Maximum
    _allowance: Allowance

    @cached_property
    def _positives(self) -> CurveRows:
        latent = self._latent
        return latent.curves(self._maximum.coefficients, latent.rows[latent.sample.truth])

    def _mean_and_variance(self, index: Index) -> tuple[float, float]:
        sample, rows = self._latent.sample, self._positives
        weight = sample.weight[sample.truth]
        values, total = index.value(rows.curves), weight.sum()
        mean = weight @ values / total
        slopes = weight[:, np.newaxis] * index.gradient(rows.curves) / total
        gradient = np.tensordot(slopes, rows.jacobian, 2)
        if sample.unit is None:
            scatter = weight @ (values - mean) ** 2
        else:
            scatter = np.sum(np.bincount(sample.unit[sample.truth], values - mean) ** 2)
        return mean, gradient @ self._allowance.covariance @ gradient + scatter / total**2

    @staticmethod
    def has(index: Index) -> bool:
        """Whether the index of a mean of curves is the mean of their indices."""
        return isinstance(index, Area | TPF) or (isinstance(index, PartialArea) and bool(index.fpf))

    def estimate(self, index: Index | None = None) -> Estimate:
        """The area, a TPF at an FPF, or a partial area over a range of FPF."""
        index = indices.checked(index)
        if not self.has(index):
            raise DataError(
                f"The adjusted curve has areas over FPF, and TPFs, but no {index.label}. That "
                "belongs to each kind of patient's own curve: use model.at(…)."
            )
        mean, variance = self._mean_and_variance(index)
        return Estimate(
            names=("adjusted",),
            uncertainty=Probit(index, np.array([mean]), np.array([[variance]]), self._allowance.df),
            method="binormal regression, adjusted for the covariates",
            notes=self.notes,
            identity=Identity(self._latent.sample.pooled),
        )

    def band(
        self, fpf: Values = LISTED_FPFS, confidence_level: float = 0.95
    ) -> tuple[Floats, Floats, Floats]:
        """The TPF at each FPF, with its pointwise low and high limits."""
        points = np.atleast_1d(checks.numbers(fpf, "fpf")).tolist()
        heights = [self.estimate(TPF(point)) for point in points]
        rows = [(each.value, *each.confidence_interval(confidence_level)) for each in heights]
        band = np.array(rows, dtype=np.float64).reshape(-1, 3)
        return band[:, 0], band[:, 1], band[:, 2]

    def band_columns(self) -> Columns:
        return dict(zip(("fpf", "tpf", "low", "high"), (LISTED_FPFS, *self.band()), strict=True))

    @property
    def complete(self) -> bool:
        return self._maximum.exists

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(self._maximum.faults())

    def columns(self) -> Columns:
        return self.estimate().columns()

    def facts(self) -> dict[str, Any]:
        return {"area": self.estimate(), "band": self.band_columns()}
