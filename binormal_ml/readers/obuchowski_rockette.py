"""The Obuchowski-Rockette analysis of a modality × reader table, with Hillis's df.

The variance of a contrast has two parts. The readers' part is seen in how they differ from each
other. The cases' part is the error that different readers share through reading the same cases.
Cells that share no case have covariance 0, which makes these formulas each design's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers, Values
from binormal_ml.readers.analysis import NO_VARIANCE, ErrorTerm, FTest, ReaderAnalysis
from binormal_ml.readers.covariance import CaseCovariance


@dataclass(frozen=True)
class Components:
    """Mean squares of the table, and the mean covariances of its errors over cases.

    cov1 is between modalities for one reader, cov2 between readers in one modality, and cov3
    between different readers in different modalities. With readers within modalities,
    `ms_reader` is MS(R(T)) and there is no interaction. In an incomplete table, those two are of
    the readers who read every modality.
    """

    modalities: int
    readers: int
    ms_modality: Values
    ms_reader: Values
    ms_interaction: Values
    error: Values
    cov1: Values
    cov2: Values
    cov3: Values

    @property
    def truncated(self) -> Values:
        """Whether cov2 − cov3 is negative, and so taken as 0 for random readers and cases."""
        return self.cov2 < self.cov3

    @property
    def reader_variance(self) -> Values:
        return (self.ms_reader - self.ms_interaction) / self.modalities - self.cov1 + self.cov3

    @property
    def interaction_variance(self) -> Values:
        return self.ms_interaction - self.error + self.cov1 + self.cov2 - self.cov3


class Contributions(NamedTuple):
    """Of each reader and each case to a contrast. Products, summed over the last axis, give
    covariances between indices: that seen among readers, and that for these readers over cases."""

    readers: Floats
    cases: Floats


@dataclass(frozen=True, eq=False)
class ObuchowskiRockette(ReaderAnalysis):
    """Of (…, modalities, readers) values; error terms have the same leading axis of indices."""

    values: Floats
    covariance: CaseCovariance
    present: Booleans
    #: The modalities that do not vary over readers.
    is_algorithm: Booleans
    readers: str = "random"
    cases: str = "random"
    #: For the marginal-mean test of a split-plot study: each reader's group, all of one size.
    groups: Integers | None = None

    def __getitem__(self, index: int) -> Self:
        return replace(self, values=self.values[index], covariance=self.covariance[index])

    @cached_property
    def sizes(self) -> Integers:
        return self.present.sum(axis=1)

    @cached_property
    def means(self) -> Floats:
        return np.sum(self.values, axis=-1, where=self.present) / self.sizes

    @property
    def same_reader(self) -> Floats:
        return self.covariance.same_reader

    @property
    def of_means(self) -> Floats:
        return self.covariance.of_means

    @cached_property
    def readers_nested(self) -> bool:
        return len(self.sizes) > 1 and bool((self.present.sum(axis=0) == 1).all())

    @property
    def can_pool(self) -> bool:
        """Whether the modalities have a pooled error term."""
        return self.readers_nested or bool(self.present.all() and not self.is_algorithm.any())

    @cached_property
    def _residuals(self) -> Floats:
        varies = self.present & ~self.is_algorithm[:, np.newaxis]
        return np.where(varies, self.values - self.means[..., np.newaxis], 0)

    @cached_property
    def _pairs_of_cells(self) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
        """For one reader, then for two: the (t, t) sums of covariances, and how many there are."""
        shared, every = (
            self.present @ self.present.T.astype(float),
            np.outer(self.sizes, self.sizes),
        )
        same = self.covariance.same_reader.sum(axis=-3)
        return (same, shared), (self.covariance.of_means * every - same, every - shared)

    def _spread(self, values: Floats) -> ErrorTerm:
        """The variance along a last axis of readers; within groups, if there are any."""
        groups = np.zeros(values.shape[-1], np.intp) if self.groups is None else self.groups
        members = groups == np.arange(groups.max() + 1)[:, np.newaxis]
        centred = values - (values @ members.T / members.sum(axis=1))[..., groups]
        df = len(groups) - len(members)
        return ErrorTerm(np.sum(centred**2, axis=-1) / (df or np.nan), df)

    def _combined(self, among_readers: ErrorTerm, shared: Values) -> ErrorTerm:
        """Add the cases' part, truncated at 0, with Hillis's (2007) degrees of freedom."""
        if self.groups is not None:  # covariances are then averaged within groups only
            r, m = len(self.groups), np.count_nonzero(self.groups == 0)
            shared = shared * m * (r - 1) / (r * (m - 1))
        part = among_readers.variance
        total = part + (0.0 if self.cases == "fixed" else np.maximum(shared, 0.0))
        df = among_readers.df * np.maximum(total / np.maximum(part, NO_VARIANCE), 1) ** 2
        return ErrorTerm(total, np.where(part > NO_VARIANCE, df, np.inf)[()])

    def error(self, contrast: Floats) -> ErrorTerm:
        if self.readers == "fixed":  # the exact variance of the contrast
            return _known(self.covariance.of_means @ contrast @ contrast)
        sums, counts = self._pairs_of_cells[1]
        shared = (sums / np.maximum(counts, 1)) @ contrast @ contrast
        return self._combined(self._among_readers(contrast), shared)

    def _among_readers(self, contrast: Floats) -> ErrorTerm:
        """Readers who read the same modalities each add the variance of their own term in the
        contrast. It is estimated from all who read those modalities, and perhaps others too."""
        used = np.flatnonzero((contrast != 0) & ~self.is_algorithm)
        if not len(used):
            return _known(np.zeros(self.means.shape[:-1])[()])
        present, bits = self.present[used], 1 << np.arange(len(used))
        terms = self._residuals[..., used, :] * (contrast / self.sizes)[used, np.newaxis]
        parts, witnesses = [], []
        for code, count in enumerate(np.bincount(bits @ present)):
            if not (code and count):
                continue
            together = np.flatnonzero(code & bits)
            # A lone reader shows no covariance between modalities, so none is assumed.
            alone = present[together].all(axis=0).sum() < 2
            for rows in together[:, np.newaxis] if alone else [together]:
                witnesses.append(present[rows].all(axis=0))
                variance, df = self._spread(terms[..., rows, :].sum(axis=-2)[..., witnesses[-1]])
                parts.append(ErrorTerm(count * variance, df))
        if len(parts) == 1:
            return parts[0]
        # Satterthwaite's df, with parts that have a reader in common taken as fully correlated.
        spreads = np.stack([part.variance / np.sqrt(part.df) for part in parts], axis=-1)
        overlap = np.array(witnesses) @ np.array(witnesses).T
        total = sum(part.variance for part in parts)
        return ErrorTerm(
            total, total**2 / np.maximum(np.sum(spreads @ overlap * spreads, -1), 1e-99)
        )

    def contributions(self, contrast: Floats) -> Contributions:
        assert self.covariance.deviations is not None
        weights = contrast / np.sqrt(self.sizes * np.maximum(self.sizes - 1, 1))
        return Contributions(weights @ self._residuals, contrast @ self.covariance.deviations)

    def components(self, modalities: Sequence[int] | None = None) -> Components:
        """Of some of the modalities; by default of all."""
        rows = np.arange(len(self.sizes)) if modalities is None else np.array(modalities)
        t, sizes, present = len(rows), self.sizes[rows], self.present[rows]
        means, diagonal = self.means[..., rows], np.eye(t, dtype=bool)
        error, cov1, cov2, cov3 = (
            sums[..., rows[:, None], rows][..., kind].sum(axis=-1)
            / max(counts[rows[:, None], rows][kind].sum(), 1)
            for sums, counts in self._pairs_of_cells
            for kind in (diagonal, ~diagonal)
        )
        grand = np.expand_dims(means @ sizes / sizes.sum(), -1)
        ms_modality = (means - grand) ** 2 @ sizes / (t - 1 or np.nan)
        ms_reader = ms_interaction = np.nan * error
        if self.readers_nested:
            squares = np.sum(self._residuals[..., rows, :] ** 2, axis=(-2, -1))
            ms_reader = squares / (sizes.sum() - t or np.nan)
        elif (complete := present.all(axis=0)).any():
            table = self.values[..., rows, :][..., complete]
            by_reader = table.mean(axis=-2, keepdims=True)
            ms_reader = t * self._spread(by_reader[..., 0, :]).variance
            ms_interaction = self._spread(table - by_reader).variance.sum(-1) / (t - 1 or np.nan)
        readers = int(present.any(axis=0).sum())
        return Components(
            t, readers, ms_modality, ms_reader, ms_interaction, error, cov1, cov2, cov3
        )

    def _pooled(self, modalities: Sequence[int]) -> tuple[Components, ErrorTerm, Values]:
        """The denominator of F, and the part of it that does not fall with more readers."""
        parts, sizes = self.components(modalities), self.sizes[list(modalities)]
        t, n = len(sizes), sizes.sum()
        k, shared = _readers_a_modality(sizes), parts.cov2 - parts.cov3
        if self.readers == "fixed":
            cov1 = parts.cov3 if self.readers_nested else parts.cov1
            return parts, _known(parts.error - cov1 + (k - 1) * shared), shared
        among = ErrorTerm(parts.ms_reader, n - t)
        if not self.readers_nested:
            among = ErrorTerm(parts.ms_interaction, (t - 1) * self._spread(self.values).df)
        error = self._combined(among, k * shared)
        return parts, error, (error.variance - among.variance) / k

    def pooled_error(
        self, first: int, second: int, among: Sequence[int] | None = None
    ) -> ErrorTerm:
        """Of a difference, from the error term that these modalities, by default all, share."""
        modalities = range(len(self.sizes)) if among is None else among
        _, error, shared = self._pooled(modalities)
        k = _readers_a_modality(self.sizes[list(modalities)])
        scale = np.sum(1 / self.sizes[[first, second]])
        return ErrorTerm((error.variance - k * shared) * scale + 2 * shared, error.df)

    def pair_error(self, first: int, second: int) -> ErrorTerm:
        if self.readers_nested:  # Hillis (2014) pools the two groups of readers
            return self.pooled_error(first, second, [first, second])
        return super().pair_error(first, second)

    def overall_test(self) -> FTest:
        if not self.can_pool:
            return super().overall_test()
        parts, error, _ = self._pooled(range(len(self.sizes)))
        return FTest.of(parts.ms_modality, error, len(self.sizes) - 1)


def _readers_a_modality(sizes: Integers) -> float:
    """For unequal numbers, the one that gives the denominator of F the expectation of MS(T)."""
    return float(sizes.sum() - sizes @ sizes / sizes.sum()) / (len(sizes) - 1)


def _known(variance: Values) -> ErrorTerm:
    return ErrorTerm(variance, np.full_like(variance, np.inf)[()])
