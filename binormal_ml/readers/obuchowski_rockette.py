"""The Obuchowski-Rockette analysis of a modality × reader table, with Hillis's df."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from binormal_ml.arrays import Floats


@dataclass(frozen=True)
class Components:
    """Mean squares of the table, and the mean covariances of its errors over cases.

    cov1 is between modalities for one reader, cov2 between readers in one modality, and cov3
    between different readers in different modalities.
    """

    modalities: int
    readers: int
    ms_modality: float
    ms_reader: float
    ms_interaction: float
    error: float
    cov1: float
    cov2: float
    cov3: float

    @classmethod
    def of(cls, values: Floats, covariance: Floats) -> "Components":
        """From (t, r) values and their (t, r, t, r) covariance."""
        t, r = values.shape
        by_modality = values.mean(axis=1, keepdims=True) - values.mean()
        by_reader = values.mean(axis=0, keepdims=True) - values.mean()
        residual = values - values.mean() - by_modality - by_reader
        same_modality = np.eye(t, dtype=bool)[:, None, :, None]
        same_reader = np.eye(r, dtype=bool)[None, :, None, :]
        kinds = [
            m & j for m in (same_modality, ~same_modality) for j in (same_reader, ~same_reader)
        ]
        error, cov2, cov1, cov3 = (float(covariance[k].sum() / max(k.sum(), 1)) for k in kinds)
        squares = [
            (r * np.sum(by_modality**2), t - 1),
            (t * np.sum(by_reader**2), r - 1),
            (np.sum(residual**2), (t - 1) * (r - 1)),
        ]
        ms_t, ms_r, ms_tr = (float(total / df) if df else np.nan for total, df in squares)
        return cls(t, r, ms_t, ms_r, ms_tr, error, cov1, cov2, cov3)

    @property
    def truncated(self) -> bool:
        """Whether cov2 − cov3 is negative, and so taken as 0 for random readers and cases."""
        return self.cov2 < self.cov3

    @property
    def reader_variance(self) -> float:
        return (self.ms_reader - self.ms_interaction) / self.modalities - self.cov1 + self.cov3

    @property
    def interaction_variance(self) -> float:
        return self.ms_interaction - self.error + self.cov1 + self.cov2 - self.cov3

    def difference_error(self, readers: str, cases: str) -> tuple[float, float]:
        """The denominator of F, and its degrees of freedom."""
        df = (self.modalities - 1) * (self.readers - 1)
        own, shared = self.error - self.cov1, self.cov2 - self.cov3
        return self._error(self.ms_interaction, df, own, shared, readers, cases)

    def mean_error(self, readers: str, cases: str) -> tuple[float, float]:
        """For a table of one modality: r times the variance of its mean, and the df."""
        return self._error(self.ms_reader, self.readers - 1, self.error, self.cov2, readers, cases)

    def _error(
        self, mean_square: float, df: int, own: float, shared: float, readers: str, cases: str
    ) -> tuple[float, float]:
        if readers == "fixed":  # the exact variance of a contrast, which cannot be negative
            return own + (self.readers - 1) * shared, np.inf
        shared = 0.0 if cases == "fixed" else float(np.maximum(shared, 0.0))
        total = mean_square + self.readers * shared
        return total, df * (total / mean_square) ** 2 if mean_square > 1e-28 else np.inf

    def test(self, readers: str, cases: str) -> tuple[float, float, float]:
        """That all modalities are equal: F and its denominator df, or chi-square and its df."""
        if self.modalities == 1:
            return np.nan, np.nan, np.nan
        denominator, df = self.difference_error(readers, cases)
        ratio = 0.0 if self.ms_modality < 1e-24 else np.nan
        if denominator > 1e-12 * self.error + 1e-28:
            ratio = self.ms_modality / denominator
        between = self.modalities - 1
        pvalue = chdtrc(between, between * ratio) if np.isinf(df) else fdtrc(between, df, ratio)
        if readers == "fixed":
            return between * ratio, between, float(pvalue)
        return ratio, df, float(pvalue)
