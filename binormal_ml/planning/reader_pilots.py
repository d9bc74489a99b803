"""What a pilot with several readers measured, whatever its design."""

from dataclasses import replace

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.indices import RatingIndex
from binormal_ml.data.design import cases_in
from binormal_ml.errors import DataError
from binormal_ml.planning.formula import Variances
from binormal_ml.planning.measured import (
    CLASSES_ALIKE,
    Measured,
    by_class_and_case,
    case_variances,
    changes_ratio,
    chosen_conditions,
    covariance_by_class,
    require_same,
    unexplained_spread,
)
from binormal_ml.planning.request import Request
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.readers.obuchowski_rockette import Components
from binormal_ml.readers.panel import Cell, Panel
from binormal_ml.readers.results import MRMC
from binormal_ml.results import Note


def of_reader_study(result: MRMC, request: Request) -> Measured:
    require_same("index", request.index, result.index, result.index.label)
    require_same("model", request.model, result.model, result.model)
    request.refuse("with a reader study", "small_sample")
    panel, chosen = result.panel, chosen_conditions(result.panel.modalities, request)
    places, count = _complete_readers(panel, chosen), len(chosen)
    parts, n_readers = replace(result.table, groups=None).components(chosen), places.shape[1]

    # Components average over all pairs of readers, whether or not they share cases.
    (total, mean_shared), overlap = case_variances(parts, count), _overlap(panel, places)
    between, at_most = 0.0, None
    if n_readers > 1:
        mean_square = parts.ms_reader if count == 1 else 2 * parts.ms_interaction
        between, at_most = unexplained_spread(mean_square, total - mean_shared, n_readers - 1)
        if not overlap and request.n_groups != request.n_readers:
            raise DataError(
                "No two readers of the pilot read the same case, so it does not show how far "
                "readers agree. Plan that design again, with n_groups equal to n_readers; or plan "
                "from conjectures."
            )
    shared = min(mean_shared / overlap, total) if overlap else 0.0

    cells = [[panel.cells[place] for place in row] for row in places]
    sizes = _class_sizes(result, [cell for row in cells for cell in row])
    unshared_parts, shared_parts, notes = _parts_by_class(result, places, sizes, request)
    read = [cases_in([cell.cases for cell in row]) for row in cells]
    quoted = ("error", "cov1", "cov2", "cov3") if count == 2 else ("error", "cov2")
    of_readers = "interaction_variance" if count == 2 else "reader_variance"
    return Measured(
        index=result.index,
        model=result.curve_model,
        covariance_method=result.covariance_method,
        names=tuple(panel.modalities[i] for i in chosen),
        values=tuple(result.analysis.means[chosen].tolist()),
        variances=Variances(
            between,
            by_class_and_case(total - shared, sizes, unshared_parts),
            by_class_and_case(shared, sizes, shared_parts),
        ),
        class_sizes=sizes,
        n_readers=n_readers,
        readers=result.readers,
        cases=result.cases,
        independent=count == 2 and not np.isin(read[0], read[1]).any(),
        standalone=isinstance(result.index, MatchedIndex) or bool(panel.is_algorithm[chosen].any()),
        between_readers_at_most=at_most,
        readings=tuple(tuple(cell.ratings for cell in row) for row in cells),
        components={name: float(getattr(parts, name)) for name in quoted}
        | {of_readers: between / count},
        notes=notes,
    )


def _complete_readers(panel: Panel, chosen: list[int]) -> Integers:
    """The (conditions, readers) cells of those who read in every chosen condition."""
    complete = panel.present[chosen].all(axis=0)
    if complete.sum() < min(2, len(panel.readers)):
        raise DataError(
            "Fewer than two of the pilot's readers read in each of its conditions, so it does not "
            "show how a reader's result varies. Plan from conjectures."
        )
    return panel.places[chosen][:, complete]


def _class_sizes(result: MRMC, cells: list[Cell]) -> Floats:
    """In an average set of readings, with the class that a sensitivity, say, leaves out."""
    sizes = np.mean([cell.tallied.class_sizes for cell in cells], axis=0)
    every = np.mean([cell.tallied.class_sizes for cell in result.readings.cells], axis=0)
    return np.asarray(np.where(sizes > 0, sizes, every), dtype=float)


def _overlap(panel: Panel, places: Integers) -> float:
    """The mean share of their cases that two readers have in common."""
    count, total = places.shape[1], 0.0
    for row in places:
        weights = np.zeros(len(panel.truth))
        for cases in (panel.cells[place].cases for place in row):
            weights[cases] += 1 / np.sqrt(len(cases))
        total += weights @ weights - count  # without each reader's overlap with themselves
    return round(total / (len(places) * count * max(count - 1, 1)), 12)


def _parts_by_class(
    result: MRMC, places: Integers, sizes: Floats, request: Request
) -> tuple[Floats | None, Floats | None, tuple[Note, ...]]:
    """How much each class adds to the unshared variance and to the shared, where that matters."""
    index = result.index
    if isinstance(index, RatingIndex) and not isinstance(index, MatchedIndex):
        return np.eye(2)[index.group], np.eye(2)[index.group], ()
    if not changes_ratio(request, sizes):
        return None, None, ()
    if result.panel.clustered or isinstance(index, MatchedIndex):
        return None, None, (CLASSES_ALIKE,)
    cells, variances = np.ix_(places.ravel(), places.ravel()), []
    for covariance in covariance_by_class(result.ratings, index, result.curve_model):
        parts = Components.of(
            result.column_values[places], covariance[cells].reshape(places.shape * 2)
        )
        variances.append(case_variances(parts, len(places)))
    totals, shared = np.transpose(variances)
    return totals - shared, shared, ()
