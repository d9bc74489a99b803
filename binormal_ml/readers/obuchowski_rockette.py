"""The Obuchowski-Rockette analysis of a modality × reader table, with Hillis's df.

The variance of a contrast has two parts. The readers' part is seen in how they differ from each
other. The cases' part is the error that different readers share through reading the same cases.
Cells that share no case have covariance 0, which makes these formulas each design's own.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers, Values
from binormal_ml.curves.indices import Index
from binormal_ml.errors import DataError
from binormal_ml.inference.distributions import Test, root, without_rounding, z_statistic
from binormal_ml.inference.errors import Errors, ErrorTerm, variance_of
from binormal_ml.readers.covariance import CaseCovariance
from binormal_ml.readers.panel import Panel
from binormal_ml.results import Method, Note, NoteKind


@dataclass(frozen=True, eq=False)
class ReaderErrors(Errors):
    """What every multi-reader method gives: the modalities' means, and any contrast's error."""

    panel: Panel
    #: The index in each cell, with any leading axis of slopes.
    cell_values: Floats

    if TYPE_CHECKING:  # each method has these as fields or as properties

        @property
        def readers(self) -> str: ...
        @property
        def means(self) -> Floats: ...
        @property
        def same_reader(self) -> Floats:
            """The (…, r, t, t) covariance of each reader's values over cases."""

        @property
        def of_means(self) -> Floats:
            """The (…, t, t) covariance of the means over cases, for these very readers."""

        def methods(self, index: Index) -> list[Method]: ...
        def notes(self, pairs: Sequence[tuple[int, int]], label: str) -> list[Note]: ...

    @cached_property
    def own(self) -> ErrorTerm:
        terms = [self.of(unit) for unit in np.eye(len(self.panel.modalities))]
        return ErrorTerm(*np.moveaxis(np.array(terms, dtype=float), 0, -1))

    @property
    def df(self) -> Values:
        return self.reference_df(self.own.df)

    @property
    def covariance(self) -> Floats:  # type: ignore[override]
        return np.where(np.eye(len(self.panel.modalities)), self.own.variance[..., None], np.nan)

    @property
    def least_share(self) -> float:  # type: ignore[override]
        """Readers' spread is at least that of one who differs from the others in one case."""
        return 1 / self.panel.sizes.max()

    @cached_property
    def cell_variances(self) -> Floats:
        """Of `cell_values`, over cases."""
        modality, reader = np.transpose([(c.modality, max(c.reader, 0)) for c in self.panel.cells])
        return self.same_reader[..., reader, modality, modality]

    def f_test(self, squares: float, variance: float, df: float, error_df: float) -> Test:
        """Of F = squares/variance."""
        statistic = df * z_statistic(root(squares), root(variance)) ** 2
        test = Test.chi_square(statistic, df, self.reference_df(error_df))
        return test._replace(error_df=float(error_df))

    def equality_test(self, values: Floats, places: Sequence[int], least: Floats) -> Test:
        return self.contrasts_test(np.eye(len(values)), least + least[:, np.newaxis])

    def contrasts_test(self, contrasts: Floats, least: Floats) -> Test:
        """That these rows of contrasts are all equal; for two, the square of their t.

        It sets the pairs' squared differences against their variances, which are at least `least`.
        Box's (1954) numerator degrees of freedom allow for those variances being unequal.
        """
        count = len(contrasts)
        variances, squares, inverse_df = np.zeros((count, count)), 0.0, 0.0
        for a, b in combinations(range(count), 2):
            variance, df = self.of(contrasts[a] - contrasts[b], least[a, b])
            variances[a, b] = variances[b, a] = variance
            squares += float(self.means @ (contrasts[a] - contrasts[b])) ** 2
            inverse_df += variance / df
        total, centring, box = variances.sum() / 2, np.eye(count) - 1 / count, count - 1.0
        if total > 0:
            covariance = -centring @ variances @ centring / 2
            box = float(np.clip(np.trace(covariance) ** 2 / np.sum(covariance**2), 1, box))
        return self.f_test(squares, total, box, box * total / inverse_df if inverse_df else np.inf)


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


@dataclass(frozen=True, eq=False)
class ObuchowskiRockette(ReaderErrors):
    """Error terms have the values' leading axis of slopes."""

    over_cases: CaseCovariance
    readers: str = "random"
    cases: str = "random"
    #: Whether every pair has the error term of all the modalities.
    pooled: bool = False
    #: For the marginal-mean test of a split-plot study: each reader's group, all of one size.
    groups: Integers | None = None

    def __post_init__(self) -> None:
        if self.pooled and not self.can_pool:
            raise DataError(
                "A pooled error term needs every reader in every modality, or each in one, and no "
                "algorithm. Leave the option out, and each pair has its own."
            )

    @cached_property
    def values(self) -> Floats:
        """(…, modalities, readers)"""
        return self.panel.table(self.cell_values)

    @cached_property
    def present(self) -> Booleans:
        return self.panel.present

    @cached_property
    def sizes(self) -> Integers:
        return self.present.sum(axis=1)

    @cached_property
    def means(self) -> Floats:
        return np.sum(self.values, axis=-1, where=self.present) / self.sizes

    @property
    def same_reader(self) -> Floats:
        return self.over_cases.same_reader

    @property
    def of_means(self) -> Floats:
        return self.over_cases.of_means

    @cached_property
    def readers_nested(self) -> bool:
        return len(self.sizes) > 1 and bool((self.present.sum(axis=0) == 1).all())

    @property
    def can_pool(self) -> bool:
        """Whether the modalities have a pooled error term."""
        return self.readers_nested or bool(self.present.all() and not self.panel.is_algorithm.any())

    @cached_property
    def _residuals(self) -> Floats:
        varies = self.present & ~self.panel.is_algorithm[:, np.newaxis]
        return np.where(varies, self.values - self.means[..., np.newaxis], 0)

    @cached_property
    def _pairs_of_cells(self) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
        """For one reader, then for two: the (t, t) sums of covariances, and how many there are."""
        shared, every = (
            self.present @ self.present.T.astype(float),
            np.outer(self.sizes, self.sizes),
        )
        same = self.same_reader.sum(axis=-3)
        return (same, shared), (self.of_means * every - same, every - shared)

    def _spread(self, values: Floats) -> ErrorTerm:
        """The variance along a last axis of readers; within groups, if there are any."""
        groups = np.zeros(values.shape[-1], np.intp) if self.groups is None else self.groups
        members = groups == np.arange(groups.max() + 1)[:, np.newaxis]
        centred = values - (values @ members.T / members.sum(axis=1))[..., groups]
        df = len(groups) - len(members)
        return ErrorTerm(without_rounding(np.sum(centred**2, axis=-1) / (df or np.nan), 0), df)

    def _combined(self, among_readers: ErrorTerm, shared: Values, least: Values) -> ErrorTerm:
        """Add the cases' part, which is not negative, with Hillis's (2007) degrees of freedom."""
        if self.groups is not None:  # covariances are then averaged within groups only
            r, m = len(self.groups), np.count_nonzero(self.groups == 0)
            shared = shared * m * (r - 1) / (r * (m - 1))
        shared = shared * (self.cases == "random")
        part = np.maximum(among_readers.variance, least - shared)
        growth = np.where(part > 0, 1 + shared / np.where(part > 0, part, 1), np.inf)
        return ErrorTerm(part + shared, (among_readers.df * growth**2)[()])

    def _between_readers(self, weights: Floats) -> Values:
        """The cases' part of a contrast's variance: that which different readers share."""
        sums, counts = self._pairs_of_cells[1]
        shared = (sums / np.maximum(counts, 1)) @ weights @ weights
        return without_rounding(shared, np.diagonal(self.of_means, 0, -2, -1) @ weights**2)

    def of(self, weights: Floats, least: Values = 0.0) -> ErrorTerm:
        if self.readers == "fixed":  # the exact variance of the contrast
            return _known(np.maximum(variance_of(self.of_means, weights), least))
        return self._combined(self._among_readers(weights), self._between_readers(weights), least)

    def _among_readers(self, contrast: Floats) -> ErrorTerm:
        """Readers who read the same modalities each add the variance of their own term in the
        contrast. It is estimated from all who read those modalities, and perhaps others too."""
        used = np.flatnonzero((contrast != 0) & ~self.panel.is_algorithm)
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
        total, squares = (
            sum(part.variance for part in parts),
            np.sum(spreads @ overlap * spreads, -1),
        )
        fewest = min(part.df for part in parts)
        return ErrorTerm(
            total, np.where(total > 0, total**2 / np.where(total > 0, squares, 1), fewest)
        )

    def loadings(self, weights: Floats) -> Floats:
        """On each reader, then each case, with those two parts scaled to their variances."""
        assert self.over_cases.deviations is not None
        total = self.of_pair(weights).variance
        shared = (
            total if self.readers == "fixed" else np.minimum(self._between_readers(weights), total)
        )
        scales = weights / np.sqrt(self.sizes * np.maximum(self.sizes - 1, 1))
        parts = (
            (scales @ self._residuals, total - shared),
            (weights @ self.over_cases.deviations, shared),
        )
        return np.hstack(
            [
                part * z_statistic(root(size), np.linalg.norm(part, axis=-1))[:, None]
                for part, size in parts
            ]
        )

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

    def _pooled(
        self, modalities: Sequence[int], least: Values
    ) -> tuple[Components, ErrorTerm, Values]:
        """The denominator of F, and the part of it that does not fall with more readers."""
        parts, sizes = self.components(modalities), self.sizes[list(modalities)]
        t, n = len(sizes), sizes.sum()
        k, shared = _readers_a_modality(sizes), parts.cov2 - parts.cov3
        if self.readers == "fixed":
            cov1 = parts.cov3 if self.readers_nested else parts.cov1
            error = without_rounding(parts.error - cov1 + (k - 1) * shared, parts.error)
            return parts, _known(np.maximum(error, k * least)), shared
        among = ErrorTerm(parts.ms_reader, n - t)
        if not self.readers_nested:
            among = ErrorTerm(parts.ms_interaction, (t - 1) * self._spread(self.values).df)
        shared = without_rounding(shared, parts.error)
        return (
            parts,
            self._combined(among, k * shared, k * least),
            shared * (self.cases == "random"),
        )

    def of_pair(self, weights: Floats, least: Values = 0.0) -> ErrorTerm:
        if not (self.pooled or self.readers_nested):  # Hillis (2014) pools two groups of readers
            return self.of(weights, least)
        modalities = np.flatnonzero(self.sizes if self.pooled else weights).tolist()
        _, error, shared = self._pooled(modalities, least / 2)
        k, scale = _readers_a_modality(self.sizes[modalities]), weights**2 @ (1 / self.sizes)
        return ErrorTerm((error.variance - k * shared) * scale + 2 * shared, error.df)

    def equality_test(self, values: Floats, places: Sequence[int], least: Floats) -> Test:
        if not self.can_pool:
            return super().equality_test(values, places, least)
        parts, error, _ = self._pooled(places, least.mean())
        return self.f_test(parts.ms_modality, error.variance, len(places) - 1, error.df)

    def notes(self, pairs: Sequence[tuple[int, int]], label: str) -> list[Note]:
        if len(pairs) == 1 and self.readers == self.cases and self.components().truncated:
            return [
                Note(NoteKind.REMARK, f"For the {label}, Cov2 − Cov3 was negative, and taken as 0.")
            ]
        return []

    def methods(self, index: Index) -> list[Method]:
        if len(self.panel.readers) == 1:  # there are only the covariances
            return []
        text = f"The analysis of {index.noun} was by the method of Obuchowski and Rockette"
        text += " [@obuchowski_rockette]"
        if self.groups is not None:
            text += " in its marginal-mean form, with the groups fixed [@hillis_designs]"
        elif self.readers_nested:
            text += " in its form for readers within modalities [@hillis_designs]"
        text += f", with {self.readers} readers and {self.cases} cases"
        text += " and Hillis's degrees of freedom [@hillis]" * (self.readers == self.cases)
        text += ", and one error term for all the pairs" * self.pooled
        methods = [Method(f"{text}.", about=index.noun)]
        if self.readers == "random" and not (self.readers_nested or self.present.all()):
            text = (
                "Where readers lacked a modality, the software's own extension of that method "
                "estimated each reader's share of a contrast from all who read the same "
                "modalities, and combined the shares by Satterthwaite's degrees of freedom before "
                "Hillis's factor."
            )
            methods.append(Method(text, ours=True))
        return methods


def _readers_a_modality(sizes: Integers) -> float:
    """For unequal numbers, the one that gives the denominator of F the expectation of MS(T)."""
    return float(sizes.sum() - sizes @ sizes / sizes.sum()) / (len(sizes) - 1)


def _known(variance: Values) -> ErrorTerm:
    return ErrorTerm(variance, np.full_like(variance, np.inf)[()])
