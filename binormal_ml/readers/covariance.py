"""Each cell's index, and the covariances over cases that a multi-reader analysis needs.

None is of cells × cells, so time and memory grow as the readings do.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.indices import Index, OptimalCost
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases
from binormal_ml.data.design import cases_in
from binormal_ml.fitting.models import CurveModel, Model
from binormal_ml.inference import corrections
from binormal_ml.inference.sandwich import obuchowski_scales
from binormal_ml.nonparametric.empirical import EMPIRICAL_CURVES
from binormal_ml.readers.panel import Panel
from binormal_ml.resampling.bootstrap import (
    bootstrap_indices,
    deviations_of,
    require_resamples,
    resample,
)
from binormal_ml.resampling.jackknife import without_each
from binormal_ml.resampling.optimism import CHOSEN, ON_NEW_CASES, cost_on_new_cases
from binormal_ml.resampling.variants import (
    DEGENERATE_RULE,
    Analysis,
    Progress,
    Variants,
    counting,
    replicate_notes,
    require_room,
    stage,
)
from binormal_ml.results import Method, Note, NoteKind

#: The whole matrix is a convenience, kept while it is small.
_MAX_MATRIX_CELLS, _MAX_MATRIX_VALUES = 500, 5_000_000

#: A cell's share in each independent unit: a case, a cluster or a resample. It is the units'
#: numbers, sorted, and (figures, units) values. Two cells' covariance is the sum of their products.
Deviations = tuple[Integers, Floats]


@dataclass(frozen=True, eq=False)
class CaseCovariance:
    """Each array may have a leading axis of indices.

    Attributes
    ----------
    of_means : (…, t, t)
        Of the modalities' means over their readers.
    same_reader : (…, r, t, t)
        Of each reader's values; 0 where the reader lacks a modality.
    deviations : (…, t, units) or None
        Of the modalities' means. The unbiased covariance has none.
    of_cells : (…, cells, cells) or None
    """

    of_means: Floats
    same_reader: Floats
    deviations: Floats | None = None
    of_cells: Floats | None = None

    @classmethod
    def summed(
        cls, panel: Panel, of_cell: Callable[[int], Deviations], count: int, n_units: int
    ) -> Self:
        """Take `count` indices' deviations a cell at a time, and keep only their sums."""
        (t, r), n_cells = panel.places.shape, len(panel.cells)
        require_room(count * t * max(n_units, r * t), "indices × modalities × cases")
        small = n_cells <= _MAX_MATRIX_CELLS and count * n_cells * n_units <= _MAX_MATRIX_VALUES
        every = np.zeros((count, n_cells, n_units)) if small else None
        sums, same_reader = np.zeros((count, t, n_units)), np.zeros((count, r, t, t))

        def added(place: int) -> Deviations:
            units, values = of_cell(place)
            at = units if len(units) < n_units else slice(None)  # which is much quicker
            sums[:, panel.cells[place].modality, at] += values
            if every is not None:
                every[:, place, at] = values
            return units, values

        algorithms = np.flatnonzero(panel.is_algorithm)
        for i in algorithms:
            added(panel.places[i, 0])
        human = panel.present & ~panel.is_algorithm[:, np.newaxis]
        for j in range(r):
            parts = {i: added(panel.places[i, j]) for i in np.flatnonzero(human[:, j])}
            units = cases_in([own for own, _ in parts.values()])
            beside = np.zeros((count, t, len(units)))
            for i, (own, values) in parts.items():
                beside[:, i, np.searchsorted(units, own)] = values
            for i in algorithms:
                beside[:, i] = sums[:, i, units]
            same_reader[:, j] = _products(beside)
        sums /= np.maximum(human.sum(axis=1), 1)[:, np.newaxis]
        of_means, rows = _products(sums), algorithms[:, np.newaxis]
        same_reader[:, :, rows, algorithms] = of_means[:, np.newaxis, rows, algorithms]
        return cls(of_means, same_reader, sums, None if every is None else _products(every))

    def __add__(self, other: Self) -> Self:
        """With that of further units."""
        assert self.deviations is not None and other.deviations is not None
        return type(self)(
            self.of_means + other.of_means,
            self.same_reader + other.same_reader,
            np.concatenate([self.deviations, other.deviations], axis=-1),
            None
            if self.of_cells is None or other.of_cells is None
            else self.of_cells + other.of_cells,
        )

    def __getitem__(self, index: int | slice) -> Self:
        return replace(self, **{k: v[index] for k, v in vars(self).items() if v is not None})


def _products(deviations: Floats) -> Floats:
    return deviations @ deviations.swapaxes(-1, -2)


class Measured(NamedTuple):
    """An index in each cell, with any leading axis of slopes."""

    values: Floats
    #: None for U-statistics, which have their own.
    covariance: CaseCovariance | None
    method: str
    records: tuple[Method, ...] = ()
    notes: tuple[Note, ...] = ()

    def figure(self, rows: int | slice) -> "Measured":
        assert self.covariance is not None
        return self._replace(values=self.values[rows], covariance=self.covariance[rows])


def of_scores(
    panel: Panel, scores_of: Callable[[int], Floats], count: int, method: str
) -> CaseCovariance:
    """For figures that move as the mean score of each class does: an area, or a share of calls.

    `scores_of` gives a cell's (figures, readings) scores. Each method then has a closed form, and
    the bootstrap's is its limit for endless resamples.
    """
    n_units, rows = len(panel.units), 2 if method == "delong" and panel.clustered else 1

    def of_cell(place: int) -> Deviations:
        cell, scores = panel.cells[place], scores_of(place)
        group, sizes = cell.truth.astype(np.intp), cell.tallied.class_sizes
        positive = scores @ cell.truth
        means = np.array([scores.sum(axis=1) - positive, positive]).T / np.maximum(sizes, 1)
        errors, units = scores - means[:, group], np.searchsorted(panel.units, cell.units)
        if method == "jackknife":
            left = sizes[group] - 1
            if (cluster := cell.rows.cluster) is not None:
                left = sizes[group] - np.bincount(2 * cluster + group)[2 * cluster + group]
            parts = cell.by_unit(errors / np.where(left, left, np.inf))
            return units, _centred(parts) * np.sqrt(1 - 1 / n_units)
        scales = (
            np.nan_to_num(obuchowski_scales(cell.ratings))
            if method == "delong"
            else np.ones((1, 2))
        )
        parts = np.hstack([cell.by_unit(errors * scale[group] / sizes[group]) for scale in scales])
        return np.add.outer(np.arange(rows) * n_units, units).ravel(), parts

    return CaseCovariance.summed(panel, of_cell, count, rows * n_units)


def _centred(values: Floats) -> Floats:
    return values - values.mean(axis=-1, keepdims=True)


def of_curves(
    panel: Panel,
    indices: tuple[Index, ...],
    model: CurveModel,
    method: str,
    n_resamples: int,
    rng: Any,
    workers: int,
    progress: Progress,
) -> list[Measured]:
    """For any indices of any model, by the jackknife or the bootstrap."""
    observed = [Analysis(cell.ratings, indices, model).observed() for cell in panel.cells]
    values, notes, records = (
        np.hstack([each.values[0] for each in observed]),
        [],
        [EMPIRICAL_CURVES],
    )
    if isinstance(model, Model):
        records = [
            Method(f"Each reader's curves were fitted by maximum likelihood under {model.phrase}.")
        ]
    if lacking := [
        cell.name for cell, each in zip(panel.cells, observed, strict=True) if each.degenerate[0]
    ]:
        text = f"No curve could be fitted for {checks.listed(lacking)}. {DEGENERATE_RULE.text}"
        notes.append(Note(NoteKind.DEGENERATE, text))
    chooses = [isinstance(index, OptimalCost) and not isinstance(model, Model) for index in indices]
    ends = np.cumsum([np.size(index.ceiling) for index in indices])
    fair, added, total = values.copy(), np.zeros_like(values), len(panel.cells)
    for index, end in compress(zip(indices, ends, strict=True), chooses):
        assert isinstance(index, OptimalCost)
        rows = slice(end - np.size(index.slope), end)
        for place, cell in enumerate(counting(panel.cells, stage(progress, 0, 2))):
            fair[rows, place] = cost_on_new_cases(cell.ratings, index.slope)
        sizes = np.array([cell.ratings.class_sizes for cell in panel.cells])
        added[rows] = corrections.variance_of_choice((values - fair)[rows], index.slope, sizes)
    progress = stage(progress, 1, 2) if any(chooses) else progress
    if method == "jackknife":
        covariance, counted = _jackknife(panel, indices, model, values, workers, progress)
    else:

        def replicates(block: list[int], progress: Progress) -> Variants:
            analysis = Analysis(panel.paired(block), indices, model)
            return bootstrap_indices(analysis, n_resamples, rng, workers, progress)

        covariance, counted = _bootstrap(panel, replicates, len(values), n_resamples, progress)
    if added.any():
        covariance += CaseCovariance.summed(
            panel, lambda place: (np.array([place]), np.sqrt(added[:, [place]])), len(added), total
        )
    notes += [] if lacking else counted  # a degenerate table makes every replicate so
    records += [DEGENERATE_RULE] * any(DEGENERATE_RULE.text in note.text for note in notes)
    return [
        Measured(
            fair,
            covariance,
            method,
            (*records, *CHOSEN * chosen),
            (*notes, *[ON_NEW_CASES] * chosen),
        ).figure(slice(end - np.size(index.ceiling), end) if np.ndim(index.ceiling) else end - 1)
        for index, end, chosen in zip(indices, ends, chooses, strict=True)
    ]


def _jackknife(
    panel: Panel,
    indices: tuple[Index, ...],
    model: CurveModel,
    values: Floats,
    workers: int,
    progress: Progress,
) -> tuple[CaseCovariance, list[Note]]:
    """Over the cases of both classes together, as OR-DBM MRMC and MRMCaov have it."""
    n_units, done = len(panel.units), iter(range(1, len(panel.cells) + 1))
    degenerate = np.zeros(n_units, dtype=bool)

    def of_cell(place: int) -> Deviations:
        cell, units = panel.cells[place], np.searchsorted(panel.units, panel.cells[place].units)
        variants = without_each(Analysis(cell.ratings, indices, model), 0, cell.rows, workers)
        degenerate[units] |= variants.degenerate
        if progress:
            progress(next(done), len(panel.cells))
        # Without the only case of its class there is no value, and so no change.
        changes = np.nan_to_num(values[:, [place]] - variants.values[..., 0].T, copy=False)
        return units, _centred(changes) * np.sqrt(1 - 1 / n_units)

    covariance = CaseCovariance.summed(panel, of_cell, len(values), n_units)
    cautions = Analysis(panel.cells[0].ratings, indices, model).jackknife_cautions()
    return covariance, [*replicate_notes(int(degenerate.sum()), 0, n_units), *cautions]


def _bootstrap(
    panel: Panel,
    replicates: Callable[[list[int], Progress], Variants],
    count: int,
    size: int,
    progress: Progress,
) -> tuple[CaseCovariance, list[Note]]:
    """Blocks of cells that share no case are separate samples, and are resampled apart."""
    require_resamples(size, count * len(panel.cells))
    drawn: dict[int, tuple[Integers, Floats]] = {}
    degenerate, unusable = np.zeros((2, size), dtype=bool)
    for b, block in enumerate(panel.blocks):
        variants = replicates(block, stage(progress, b, len(panel.blocks)))
        degenerate, unusable = degenerate | variants.degenerate, unusable | variants.unusable
        for i, place in enumerate(block):
            drawn[place] = b * size + np.arange(size), variants.values[..., i].T

    def of_cell(place: int) -> Deviations:
        return drawn[place][0], deviations_of(drawn[place][1])

    covariance = CaseCovariance.summed(panel, of_cell, count, len(panel.blocks) * size)
    return covariance, replicate_notes(int(degenerate.sum()), int(unusable.sum()), size)


def of_statistic(
    panel: Panel,
    statistic: Callable[[list[int], Cases, Floats], Variants],
    n_resamples: int,
    rng: Any,
    workers: int,
    progress: Progress,
) -> Measured:
    """By the bootstrap, for the figures that a statistic gives for some of the cells."""
    blocks = [(block, panel.paired(block).cases) for block in panel.blocks]
    observed = [
        statistic(block, cases, cases.weight[np.newaxis]).values[0] for block, cases in blocks
    ]
    values = np.hstack(observed)[:, np.argsort(np.concatenate(panel.blocks))]

    def replicates(block: list[int], progress: Progress) -> Variants:
        cases = panel.paired(block).cases
        return resample(cases, partial(statistic, block), n_resamples, rng, workers, progress)

    covariance, notes = _bootstrap(panel, replicates, len(values), n_resamples, progress)
    return Measured(values, covariance, "bootstrap", (), tuple(notes))
