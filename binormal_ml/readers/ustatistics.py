"""Gallas's U-statistic variance for any design, with the degrees of freedom that iMRMC gives.

The factors are the reader and each class of case. Arrays have a leading axis for each factor,
which is 1 where a pair of comparisons must have the same level of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.indices import Index
from binormal_ml.inference.distributions import NEGLIGIBLE, without_rounding
from binormal_ml.inference.errors import ErrorTerm, pair_weights
from binormal_ml.readers.concordance import PairSums, blocks_of
from binormal_ml.readers.obuchowski_rockette import ReaderErrors
from binormal_ml.readers.panel import Panel
from binormal_ml.results import Method, Note, NoteKind

#: From these degrees of freedom on, iMRMC takes the normal distribution.
_NORMAL_DF = 50


@dataclass(frozen=True, eq=False)
class UStatistics(ReaderErrors):
    """A modality's mean is over all its comparisons, so a reader with more cases weighs more."""

    readers = "random"
    #: Of kernels, and of comparisons, in each modality.
    totals: Floats
    #: (factors…, t, t); a factor at 0 may be the same or different.
    products: Floats
    pairs: Floats
    any_readers: PairSums
    within_readers: PairSums

    @classmethod
    def of_panel(cls, panel: Panel, cell_values: Floats) -> Self:
        t, r = panel.places.shape
        between, within = np.zeros((2, 2, 2, t, t)), np.zeros((2, 2, 2, r, t, t))
        for block in blocks_of(panel):
            used, group = np.unique(block.modality, return_inverse=True)
            of_modalities, of_readers = block.pair_sums(group)
            between[..., used[:, np.newaxis], used] += of_modalities
            within[..., block.readers, :, :] += of_readers
        # Pairs that need have no case in common run across blocks too.
        totals = np.sqrt(np.diagonal(within[:, 0, 0], axis1=-2, axis2=-1))
        within[:, 0, 0] = totals[..., :, np.newaxis] * totals[..., np.newaxis, :]
        totals = totals.sum(axis=1)
        between[:, 0, 0] = totals[:, :, np.newaxis] * totals[:, np.newaxis, :]
        sums = np.stack([between, within.sum(axis=3)], axis=1)
        if len(panel.classes) == 1:  # the absent class is no factor
            sums = sums[:, :, 0] if panel.classes[0] else sums[:, :, :, 0]
        return cls(
            panel, cell_values, totals, sums[0], sums[1], PairSums(*between), PairSums(*within)
        )

    @property
    def means(self) -> Floats:
        return self.totals[0] / self.totals[1]

    @cached_property
    def same_reader(self) -> Floats:
        return self.within_readers.unbiased_covariance()

    @property
    def of_means(self) -> Floats:
        return self.any_readers.unbiased_covariance()

    @property
    def _factors(self) -> int:
        return self.pairs.ndim - 2

    def _exactly(self, sums: Floats) -> Floats:
        """With a factor at 0 now different, by inclusion and exclusion."""
        for axis in range(self._factors):
            either, same = np.moveaxis(sums, axis, 0)
            sums = np.stack([either - same, same], axis=axis)
        return sums

    @cached_property
    def coefficients(self) -> Floats:
        """The share of all pairs that lies in each class."""
        return self._exactly(self.pairs) / self.pairs[(0,) * self._factors]

    @cached_property
    def moments(self) -> Floats:
        """The mean product of kernels in each class."""
        return self._exactly(self.products) / np.maximum(self._exactly(self.pairs), 1)

    @cached_property
    def mle_moments(self) -> Floats:
        return self.products / np.maximum(self.pairs, 1)

    def _covariance(self, moments: Floats) -> Floats:
        factors = tuple(range(self._factors))
        return np.sum(self.coefficients * moments, axis=factors) - moments[(0,) * self._factors]

    @cached_property
    def unbiased_covariance(self) -> Floats:
        return self._covariance(self.moments)

    @cached_property
    def mle_covariance(self) -> Floats:
        """From the maximum-likelihood moments: a little too large, as a rule."""
        return self._covariance(self.mle_moments)

    def unbiased_variance(self, contrast: Floats) -> float:
        return float(contrast @ self.unbiased_covariance @ contrast)

    def is_negative(self, contrast: Floats) -> bool:
        return self.unbiased_variance(contrast) < -NEGLIGIBLE / 100

    def of(self, contrast: Floats, least: Values = 0.0) -> ErrorTerm:
        """The unbiased variance or, where that is negative, the maximum-likelihood one."""
        variance = self.unbiased_variance(contrast)
        if self.is_negative(contrast):
            variance = float(contrast @ self.mle_covariance @ contrast)
        variance = max(without_rounding(variance, 0.01), least)
        return ErrorTerm(variance, self.degrees_of_freedom(contrast, variance))

    def degrees_of_freedom(self, contrast: Floats, variance: float) -> float:
        """Those of Obuchowski, Gallas and Hillis (2012), and at least a factor's fewest."""
        none, spread, fewest = (0,) * self._factors, 0.0, np.inf
        for only in map(tuple, np.eye(self._factors, dtype=int)):
            component = np.where(
                self.pairs[only], self.mle_moments[only] - self.mle_moments[none], 0
            )
            levels = np.round(np.diagonal(self.pairs[none]) / np.diagonal(self.pairs[only]))
            df = max(float(levels[contrast != 0].min()) - 1, 1)
            spread += float(contrast @ component @ contrast) ** 2 / df**3
            fewest = min(fewest, df)
        return float(max(variance**2 / spread, fewest)) if spread > NEGLIGIBLE**2 / 100 else np.inf

    def notes(self, pairs: Sequence[tuple[int, int]], label: str) -> list[Note]:
        """For each mean or difference whose unbiased variance is negative."""
        names = self.panel.modalities
        contrasts = dict(zip(map(repr, names), np.eye(len(names)), strict=True))
        contrasts |= {
            f"{names[a]!r} − {names[b]!r}": pair_weights(len(names), a, b) for a, b in pairs
        }
        return [
            Note(
                NoteKind.SMALL_SAMPLE,
                f"The unbiased variance of {name} in {label} is negative "
                f"({self.unbiased_variance(weights):.3g}). Its error, interval and test use "
                f"the maximum-likelihood variance, {self.of(weights).variance:.3g}.",
            )
            for name, weights in contrasts.items()
            if self.is_negative(weights)
        ]

    def methods(self, index: Index) -> list[Method]:
        text = (
            f"The analysis of {index.noun} was by U-statistics [@gallas], with random readers and "
            "cases, and the degrees of freedom of Obuchowski, Gallas and Hillis "
            "[@obuchowski_split_plot], rounded down. A reader with more cases weighed more."
        )
        return [Method(text, about=index.noun)]

    def reference_df(self, df: Values) -> Values:
        return np.where(df < _NORMAL_DF, np.floor(df), np.inf)[()]
