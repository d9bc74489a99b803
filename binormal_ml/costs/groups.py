"""Whose readings are compared, one reader's or a panel's; and the errors of their mean costs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from binormal_ml.arrays import Floats, Values
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.inference import small_samples
from binormal_ml.inference.differences import Difference, z_statistic
from binormal_ml.inference.distributions import Interval, root
from binormal_ml.readers.covariance import CaseCovariance, Deviations
from binormal_ml.readers.measurement import cases_of
from binormal_ml.readers.obuchowski_rockette import ObuchowskiRockette
from binormal_ml.readers.panel import ALGORITHM, Panel
from binormal_ml.results import Note


class Column(NamedTuple):
    """One set of readings. An algorithm's, and a lone reader's, has no reader's name."""

    condition: int
    reader: str | None
    ratings: Ratings


class Block(NamedTuple):
    """Columns that share cases, and so are resampled together."""

    places: list[int]
    ratings: PairedRatings


class Group(ABC):
    """Sets of readings, each of one condition."""

    if TYPE_CHECKING:  # each kind has these as fields or as properties

        @property
        def names(self) -> tuple[str, ...]: ...
        @property
        def design(self) -> str: ...
        @property
        def notes(self) -> tuple[Note, ...]: ...
        @property
        def columns(self) -> list[Column]: ...
        @property
        def blocks(self) -> list[Block]: ...

    @abstractmethod
    def covariance(
        self, deviations_of: Callable[[int], Deviations], count: int, n_units: int
    ) -> CaseCovariance:
        """From each column's deviations in `count` figures."""

    @abstractmethod
    def analysis(self, values: Floats, covariance: CaseCovariance) -> ObuchowskiRockette:
        """Of (figures, columns) values."""

    @cached_property
    def _weights(self) -> Floats:
        conditions = np.array([column.condition for column in self.columns])
        members = conditions[:, np.newaxis] == np.arange(len(self.names))
        return members / members.sum(axis=0)

    def means(self, values: Floats) -> Floats:
        """From a last axis of columns to one of conditions."""
        return values @ self._weights

    def least_variance(self, slopes: Floats, contrast: Floats) -> Floats:
        sizes = np.array([column.ratings.class_sizes for column in self.columns])
        return small_samples.one_case_of_cost(slopes, sizes) ** 2 @ (self._weights @ contrast) ** 2


@dataclass(frozen=True, eq=False)
class OneReader(Group):
    """Paired conditions, or independent samples."""

    samples: Sequence[Ratings | PairedRatings]
    #: Of the conditions that are compared, among all those of the samples.
    chosen: Sequence[int]
    names: tuple[str, ...]
    design: str
    notes: tuple[Note, ...] = ()

    @cached_property
    def columns(self) -> list[Column]:
        conditions = [ratings for sample in self.samples for ratings in sample.conditions]
        return [Column(i, None, conditions[place]) for i, place in enumerate(self.chosen)]

    @cached_property
    def blocks(self) -> list[Block]:
        blocks, start = [], 0
        for sample in self.samples:
            count = len(sample.names)
            used = [k for k in range(count) if start + k in self.chosen]
            if used:
                cases = replace(sample.cases, categories=sample.cases.categories[used])
                ratings = PairedRatings(tuple(sample.conditions[k] for k in used), cases)
                blocks.append(Block([self.chosen.index(start + k) for k in used], ratings))
            start += count
        return blocks

    def covariance(
        self, deviations_of: Callable[[int], Deviations], count: int, n_units: int
    ) -> CaseCovariance:
        deviations = np.zeros((count, len(self.names), n_units))
        for i in range(len(self.names)):
            units, deviations[:, i, units] = deviations_of(i)
        products = deviations @ deviations.swapaxes(1, 2)
        return CaseCovariance(products, products[:, np.newaxis], deviations)

    def analysis(self, values: Floats, covariance: CaseCovariance) -> ObuchowskiRockette:
        present = np.ones((len(self.names), 1), dtype=bool)
        return ObuchowskiRockette(values[..., None], covariance, present, ~present[:, 0], "fixed")


@dataclass(frozen=True, eq=False)
class Readers(Group):
    """A panel, in any design."""

    panel: Panel
    #: "random" or "fixed".
    readers: str
    notes: tuple[Note, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.panel.modalities

    @property
    def design(self) -> str:
        return f"{len(self.panel.readers)} readers, {self.panel.design}"

    @cached_property
    def columns(self) -> list[Column]:
        names = dict(enumerate(self.panel.readers)) | {ALGORITHM: None}
        return [Column(c.modality, names[c.reader], c.ratings) for c in self.panel.cells]

    @cached_property
    def blocks(self) -> list[Block]:
        def together(places: list[int]) -> PairedRatings:
            cells = [self.panel.cells[place] for place in places]
            return PairedRatings(tuple(cell.ratings for cell in cells), cases_of(cells, self.panel))

        return [Block(places, together(places)) for places in self.panel.blocks]

    def covariance(
        self, deviations_of: Callable[[int], Deviations], count: int, n_units: int
    ) -> CaseCovariance:
        return CaseCovariance.summed(self.panel, deviations_of, count, n_units)

    def analysis(self, values: Floats, covariance: CaseCovariance) -> ObuchowskiRockette:
        panel = self.panel
        table = panel.table(values)
        return ObuchowskiRockette(
            table, covariance, panel.present, panel.is_algorithm, self.readers
        )


@dataclass(frozen=True)
class MeanContrast(Difference):
    """A contrast of mean costs at each slope. Its t divides by `error`, which is the standard
    error with any allowances."""

    error: Floats

    @property
    def name(self) -> str:
        return "a t test"

    def limits(self, critical: Values) -> Interval:
        return Interval(self.value - critical * self.error, self.value + critical * self.error)

    def statistic(self, null: Values = 0.0) -> Values:
        return z_statistic(np.round(self.value - null, 14), self.error)


@dataclass(frozen=True, eq=False)
class MeanCosts:
    """Each condition's mean cost at each of some slopes, by Obuchowski and Rockette's model."""

    group: Group
    slopes: Floats
    analysis: ObuchowskiRockette
    #: The jackknife's, with a column a condition; None where the bootstrap was used.
    bias: Floats | None = None
    small_sample: bool = True

    def weights(self, first: int, second: int | None = None) -> Floats:
        """For one condition, or for it less another."""
        return (
            np.eye(len(self.group.names))[first]
            if second is None
            else self.analysis.pair(first, second)
        )

    def _variances(self, first: int, second: int | None) -> tuple[Floats, Floats, Floats]:
        """The variance, the part of it that the cases bring, and Hillis's df."""

        def error(analysis: ObuchowskiRockette) -> tuple[Values, Values]:
            if second is None:
                return analysis.error(self.weights(first))
            return analysis.pair_error(first, second)

        variance, df = map(np.asarray, error(self.analysis))
        if self.analysis.readers == "fixed":
            return variance, variance, df
        return variance, variance - error(replace(self.analysis, cases="fixed"))[0], df

    def contrast(self, first: int, second: int | None = None) -> MeanContrast:
        weights, (variance, from_cases, df) = (
            self.weights(first, second),
            self._variances(first, second),
        )
        value, standard_error = self.analysis.means @ weights, np.asarray(root(variance))
        if not self.small_sample:
            return MeanContrast(value, standard_error, df, standard_error)
        bias: Values = 0.0
        case_df: Values = small_samples.resampling_df([c.ratings for c in self.group.columns])
        if self.bias is not None:
            bias = self.bias @ weights
            case_df = small_samples.jackknife_df(self.analysis.contributions(weights).cases)
        least = self.group.least_variance(self.slopes, weights)
        error, df = small_samples.for_mean_costs(variance, from_cases, df, case_df, bias, least)
        return MeanContrast(value, standard_error, df, error)

    def loadings(self, first: int, second: int) -> Floats:
        """A difference's error at each slope, as weights on readers and cases."""
        weights, (variance, from_cases, _) = (
            self.weights(first, second),
            self._variances(first, second),
        )
        parts = []
        for part, share in zip(
            self.analysis.contributions(weights), (variance - from_cases, from_cases), strict=True
        ):
            length = np.linalg.norm(part, axis=1)
            parts.append(part * (root(share) / np.maximum(length, 1e-150))[:, np.newaxis])
        # Where the least variance takes over, the statistic has no direction of its own to turn in.
        lacking = root(self.group.least_variance(self.slopes, weights) - variance)
        return np.column_stack([*parts, lacking])
