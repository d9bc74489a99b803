"""Each cell's indices, and their covariances by the jackknife, DeLong's method or the bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from binormal_ml.arrays import Booleans, Floats
from binormal_ml.curves.indices import Index
from binormal_ml.curves.polyline import placements
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases
from binormal_ml.data.design import cases_in
from binormal_ml.data.paired import PairedRatings
from binormal_ml.fitting.models import CurveModel, Source
from binormal_ml.inference.small_samples import independent_units
from binormal_ml.readers.covariance import CaseCovariance, Deviations, require_room
from binormal_ml.readers.panel import Cell, Panel
from binormal_ml.refitting import replicates
from binormal_ml.refitting.chunks import Progress
from binormal_ml.refitting.replicates import DEFAULT_RESAMPLES, MAX_RESAMPLES, USUAL_DRAWS, Draws
from binormal_ml.refitting.uncertainty import ON_NEW_CASES, is_optimistic, without_optimism
from binormal_ml.refitting.variants import DEGENERATE_RULE, Analysis
from binormal_ml.results import Note, NoteKind


@dataclass(frozen=True)
class Resampling:
    n_resamples: int = DEFAULT_RESAMPLES
    rng: Any = 0
    workers: int = 1
    progress: Progress = None
    for_optimism: Draws = USUAL_DRAWS


class Measurement(NamedTuple):
    values: Floats  # (indices, cells)
    covariance: CaseCovariance
    notes: tuple[Note, ...] = ()
    #: The jackknife's estimate, for curves; shaped as the values.
    bias: Floats | None = None


def scores_of(cell: Cell) -> Floats:
    """Each reading's placement value or, in a cell of decisions on one class, its success."""
    if not cell.tallied.class_sizes.all():
        return (cell.categories == cell.truth).astype(np.float64)
    return placements(cell.tallied.counts)[1].ravel()[cell.table_places]


def mean_scores(scores: Sequence[Floats]) -> Floats:
    return np.array([each.sum() / len(each) for each in scores])


def of_scores(panel: Panel, scores: Sequence[Floats], method: str) -> Measurement:
    """For an index that is the mean score of each class: a placement value, or a success.

    Each method then has a closed form. The bootstrap's is its limit for endless resamples.
    """
    values, n_units = mean_scores(scores), len(panel.units)

    def deviations_of(place: int) -> Deviations:
        cell, group = panel.cells[place], panel.cells[place].truth.astype(np.intp)
        errors, sizes = scores[place] - values[place], cell.tallied.class_sizes[group]
        if method == "jackknife":
            # With clusters, this form is exact only for one class.
            left = (
                sizes - 1 if cell.clusters is None else sizes[0] - cell.by_unit(np.ones(len(sizes)))
            )
            parts = _centred(cell.by_unit(errors) / left) * np.sqrt((n_units - 1) / n_units)
        else:
            units = independent_units(cell.ratings)[group]
            lost = 1.0 if method == "bootstrap" else np.sqrt(units / (units - 1))
            parts = cell.by_unit(errors / sizes * lost)
        return Deviations(np.searchsorted(panel.units, cell.units), parts[np.newaxis])

    return Measurement(values[np.newaxis], CaseCovariance.summed(panel, deviations_of, 1, n_units))


def of_curves(
    panel: Panel, indices: tuple[Index, ...], model: CurveModel, method: str, how: Resampling
) -> Measurement:
    """For any indices of any model, by the jackknife or the bootstrap."""
    analyses = [Analysis(cell.ratings, indices, model) for cell in panel.cells]
    observed = [analysis.as_observed() for analysis in analyses]
    values, bias = np.hstack([each.values[0] for each in observed]), None
    added, remarks = np.zeros_like(values), []
    if is_optimistic(analyses[0]):
        fair = [
            without_optimism(each, values[:, [i]], how.for_optimism)
            for i, each in enumerate(analyses)
        ]
        (values, added), remarks = np.concatenate(fair, axis=-1), [ON_NEW_CASES]
    if method == "jackknife":
        covariance, notes, bias = _jackknife(panel, analyses, values, how)
    else:
        covariance, notes = _bootstrap(panel, indices, model, how, added)
    notes += remarks
    pairs = zip(panel.cells, observed, strict=True)
    if lacking := [cell.name for cell, each in pairs if each.sources[0, 0] != Source.OWN_CURVE]:
        text = f"No curve could be fitted for {checks.listed(lacking)}. {DEGENERATE_RULE}"
        notes.insert(0, Note(NoteKind.DEGENERATE, text))
    return Measurement(values, covariance, tuple(notes), bias)


def _centred(values: Floats) -> Floats:
    return values - values.mean(axis=-1, keepdims=True)


def _jackknife(
    panel: Panel, analyses: list[Analysis], values: Floats, how: Resampling
) -> tuple[CaseCovariance, list[Note], Floats]:
    """Over the cases of both classes together, as OR-DBM MRMC and MRMCaov have it."""
    n_units, done = len(panel.units), 0
    degenerate, bias = np.zeros(n_units, dtype=bool), np.zeros_like(values)

    def deviations_of(place: int) -> Deviations:
        nonlocal done
        cell, left_out = panel.cells[place], replicates.leave_one_out(analyses[place], how.workers)
        variants, units = left_out.variants, np.searchsorted(panel.units, cell.units)
        if cell.clusters is None:  # one replicate stands for all the cases with one rating
            size = cell.tallied.counts.shape[1]
            row = np.zeros(2 * size, dtype=np.intp)
            row[left_out.units.cases.cells(0, size)] = np.arange(len(variants.values))
            variants = variants[row[cell.table_places]]
        degenerate[units] |= variants.sources[:, 0] != Source.OWN_CURVE
        bias[:, place] = (len(units) - 1) * (
            variants.values[..., 0].mean(axis=0) - values[:, place]
        )
        done += 1
        if how.progress:
            how.progress(done, len(panel.cells))
        return Deviations(units, -_centred(variants.values[..., 0].T) * np.sqrt(1 - 1 / n_units))

    covariance = CaseCovariance.summed(panel, deviations_of, len(values), n_units)
    return covariance, [*_degenerate(degenerate), *replicates.jackknife_cautions(analyses[0])], bias


def _degenerate(degenerate: Booleans) -> list[Note]:
    if not degenerate.any():
        return []
    count = f"{degenerate.sum()} of {len(degenerate)} replicates"
    return [
        Note(NoteKind.REPLICATES, f"{count} had at least one degenerate table. {DEGENERATE_RULE}")
    ]


def cases_of(cells: Sequence[Cell], panel: Panel) -> Cases:
    """Each case's category in each of these cells, for resampling them together."""
    rows = cases_in([cell.cases for cell in cells])
    require_room(len(cells) * len(rows), "For the bootstrap, sets of readings × cases", _JACKKNIFE)
    categories, cluster = np.full((len(cells), len(rows)), -1, np.int32), np.zeros_like(rows)
    for i, cell in enumerate(cells):
        read = np.searchsorted(rows, cell.cases)
        categories[i, read] = cell.categories
        cluster[read] = 0 if cell.clusters is None else cell.clusters
    clusters = np.unique(cluster, return_inverse=True)[1] if panel.clustered else None
    return Cases(panel.truth[rows], categories, np.ones(len(rows)), clusters)


_JACKKNIFE = 'Use covariance="jackknife" (--jackknife) with a fitted model, or select fewer.'


def require_resamples(n_resamples: int, n_values: int) -> None:
    checks.whole_number(n_resamples, "n_resamples", 2, MAX_RESAMPLES)
    what = "Resamples × indices × sets of readings"
    require_room(n_resamples * n_values, what, "Ask for fewer resamples (--bootstrap N).")


def from_replicates(values: Floats) -> Floats:
    """Deviations from (…, resamples) values. A resample that has none counts for nothing."""
    usable = np.isfinite(values)
    count = usable.sum(axis=-1, keepdims=True)
    mean = np.sum(values, axis=-1, where=usable, keepdims=True) / np.maximum(count, 1)
    return np.where(usable, values - mean, 0) / np.sqrt(np.where(count > 1, count - 1, np.nan))


def _bootstrap(
    panel: Panel, indices: tuple[Index, ...], model: CurveModel, how: Resampling, added: Floats
) -> tuple[CaseCovariance, list[Note]]:
    """Blocks of cells that share no case are separate samples, and are resampled apart.

    `added` is a variance of each index in each cell that resamples do not show.
    """
    size, blocks = how.n_resamples, panel.blocks
    require_resamples(size, len(indices) * len(panel.cells))
    seeds = checks.generators(how.rng, len(blocks)) if len(blocks) > 1 else [how.rng]
    drawn: dict[int, tuple[int, Floats]] = {}
    degenerate, unusable = np.zeros((2, size), dtype=bool)
    for b, block in enumerate(blocks):
        cells = [panel.cells[place] for place in block]
        ratings = PairedRatings(tuple(cell.ratings for cell in cells), cases_of(cells, panel))
        progress = how.progress if len(blocks) == 1 else None
        analysis = Analysis(ratings, indices, model)
        variants = replicates.bootstrap(analysis, size, seeds[b], how.workers, progress)
        drawn |= {place: (b, variants.values[..., i].T) for i, place in enumerate(block)}
        lacking = variants.sources == Source.NO_CURVE
        degenerate |= ((variants.sources != Source.OWN_CURVE) & ~lacking).any(axis=1)
        unusable |= lacking.any(axis=1)

    def deviations_of(place: int) -> Deviations:
        block, values = drawn[place]
        deviations = Deviations(block * size + np.arange(size), from_replicates(values))
        return deviations.with_variance(added[:, place], len(blocks) * size + place)

    notes = _degenerate(degenerate)
    if unusable.any():
        text = f"In {unusable.sum()} of {size} replicates a reader lacked a class, and is left out."
        notes.append(Note(NoteKind.REPLICATES, text))
    n_units = len(blocks) * size + len(panel.cells)
    return CaseCovariance.summed(panel, deviations_of, len(indices), n_units), notes
