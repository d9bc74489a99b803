"""Without a model: what a cutoff that was chosen on the data would cost on new cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.costs.groups import Block, Group, MeanCosts
from binormal_ml.curves.indices import OptimalCost
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data import checks
from binormal_ml.fitting import threads
from binormal_ml.inference import small_samples
from binormal_ml.inference.distributions import NEGLIGIBLE
from binormal_ml.nonparametric.choices import Resamples
from binormal_ml.readers.covariance import Deviations
from binormal_ml.readers.measurement import from_replicates, require_resamples
from binormal_ml.refitting.replicates import DEFAULT_RESAMPLES

_BATCH_VALUES = 100_000


def cheapest_points(curve: Polyline, slopes: Floats) -> Floats:
    """The FPFs and TPFs, in two rows, of one empirical curve's least costs."""
    places = [curve.cheapest(slope) for slope in slopes]
    return np.array([curve.fpf[places], curve.tpf[places]])


@dataclass(frozen=True, eq=False)
class NewCases:
    """Each set of readings chooses its cutoff again on each bootstrap resample.

    Points are (2, slopes, columns) arrays of the FPF and the TPF.
    """

    group: Group
    slopes: Floats
    #: Where each column's own least cost lies, and by how much that flatters it.
    apparent: Floats
    optimism: Floats
    #: For each column: its least cost on each resample, and its FPF and TPF at its fixed cutoff.
    least_costs: list[Floats]
    at_fixed: list[Floats]

    @classmethod
    def of(cls, group: Group, slopes: Floats, fixed: Sequence[int] | None = None) -> Self:
        """`fixed` has, for each column, the first category that a fixed cutoff calls positive."""
        count, blocks = len(group.columns), group.blocks
        require_resamples(DEFAULT_RESAMPLES, len(slopes) * count)
        drawn: dict[int, tuple[Floats, Floats, Floats]] = {}
        for block, rng in zip(blocks, checks.generators(0, len(blocks)), strict=True):
            categories = [fixed[place] if fixed else 0 for place in block.places]
            drawn.update(zip(block.places, _resample(block, slopes, categories, rng), strict=True))
        optimism, least_costs, at_fixed = zip(*(drawn[i] for i in range(count)), strict=True)
        curves = [Polyline.from_counts(column.ratings.counts) for column in group.columns]
        apparent = np.stack([cheapest_points(curve, slopes) for curve in curves], axis=-1)
        return cls(
            group, slopes, apparent, np.stack(optimism, axis=-1), list(least_costs), list(at_fixed)
        )

    @property
    def points(self) -> Floats:
        """To be expected on new cases."""
        return np.clip(self.apparent - self.optimism, 0, 1)

    def costs_of(self, points: Floats) -> Floats:
        return self.slopes[:, np.newaxis] * points[0] - points[1]

    @property
    def variance_of_choice(self) -> Floats:
        """What the least costs' resamples do not show: (slopes, columns)."""
        cost = OptimalCost(self.slopes[:, np.newaxis])
        sizes = np.array([column.ratings.class_sizes for column in self.group.columns])
        inside = [np.mean(least < cost.ceiling - NEGLIGIBLE, axis=1) for least in self.least_costs]
        return small_samples.variance_of_choice(
            self.costs_of(self.optimism), cost.case_effects(sizes), np.transpose(inside)
        )

    def mean_costs(self, values: Floats, replicates: Sequence[Floats], added: Floats) -> MeanCosts:
        """Of some figure: its (slopes, columns) values, each column's on the resamples, and any
        variance that those do not show."""
        blocks = self.group.blocks
        n_resamples = len(blocks) * DEFAULT_RESAMPLES
        block_of = {place: i for i, block in enumerate(blocks) for place in block.places}

        def deviations_of(place: int) -> Deviations:
            units = block_of[place] * DEFAULT_RESAMPLES + np.arange(replicates[place].shape[1])
            deviations = Deviations(units, from_replicates(replicates[place]))
            return deviations.with_variance(added[:, place], n_resamples + place)

        n_units = n_resamples + len(self.group.columns)
        covariance = self.group.covariance(deviations_of, len(self.slopes), n_units)
        return MeanCosts(self.group, self.slopes, self.group.analysis(values, covariance))


def _resample(
    block: Block, slopes: Floats, fixed: list[int], rng: np.random.Generator
) -> list[tuple[Floats, Floats, Floats]]:
    """For each column: the optimism, the least costs, and the points at the fixed cutoff."""
    resamples = Resamples(block.ratings, rng=rng, keep=[[category] for category in fixed])
    parts: list[list[tuple[Floats, Floats, Floats]]] = [[] for _ in block.places]
    for curves in resamples.chunks():
        for i, curve in enumerate(curves):
            point = int(np.sum(resamples.categories[i] >= fixed[i])) - 1
            at_fixed = np.array(curve.point_at(point))
            parts[i].append((*_choose(curve, resamples.observed[i], slopes), at_fixed))
    results = []
    for gains, costs, points in (zip(*part, strict=True) for part in parts):
        least = np.hstack(costs)
        optimism = small_samples.optimism(sum(gains) / least.shape[1])
        results.append((optimism, least, np.hstack(points)))
    return results


def _choose(curves: Polyline, observed: Polyline, slopes: Floats) -> tuple[Floats, Floats]:
    """The chosen points' excess over the observed curve's, summed; and their costs."""
    batches = threads.slices(len(slopes), max(_BATCH_VALUES // max(curves.fpf.size, 1), 1))
    places = np.vstack([curves.cheapest(slopes[batch, np.newaxis]) for batch in batches])
    rows = np.arange(places.shape[1])
    fpf, tpf = curves.fpf[rows, places], curves.tpf[rows, places]
    excess = np.array([fpf - observed.fpf[places], tpf - observed.tpf[places]])
    return excess.sum(axis=-1), slopes[:, np.newaxis] * fpf - tpf
