"""What a pilot with several readers measured, whatever its design."""

from dataclasses import replace
from itertools import product

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.indices import Area, RatingIndex
from binormal_ml.data.design import cases_in
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import EMPIRICAL
from binormal_ml.inference.contrasts import Hypothesis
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
from binormal_ml.planning.trial import analysed
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.readers.panel import Cell, Panel
from binormal_ml.readers.procedure import Procedure
from binormal_ml.readers.results import MRMC
from binormal_ml.results import Note


def of_reader_study(result: MRMC, request: Request) -> Measured:
    require_same("index", request.index, result.index, result.index.label)
    require_same("model", request.model, result.model, result.model)
    request.refuse("with a reader study", "small_sample")
    panel, chosen = result.panel, chosen_conditions(result.panel.modalities, request)
    separate = len(chosen) == 2 and not panel.present[chosen].all(axis=0).any()
    places, count = _cells_used(panel, chosen, separate), len(chosen)
    parts, n_readers = replace(result.table, groups=None).components(chosen), min(map(len, places))
    if separate:  # two readings of a case in different conditions are always by different readers
        parts = replace(parts, cov1=parts.cov3, ms_interaction=_within_conditions(result, places))

    # Components average over all pairs of readers, whether or not they share cases.
    (total, mean_shared), overlap = case_variances(parts, count), _overlap(panel, places)
    between, at_most = 0.0, None
    if n_readers > 1:
        mean_square = parts.ms_reader if count == 1 else 2 * parts.ms_interaction
        df = sum(map(len, places)) - 2 if separate else n_readers - 1
        between, at_most = unexplained_spread(mean_square, total - mean_shared, df)
        if not overlap and request.n_groups != request.n_readers:
            raise DataError(
                "No two readers of the pilot read the same case, so it does not show how far "
                "readers agree. Plan that design again, with n_groups equal to n_readers; or plan "
                "from conjectures."
            )
    shared = min(mean_shared / overlap, total) if overlap else 0.0

    cells = [[panel.cells[place] for place in row] for row in places]
    sizes = _class_sizes(result, [cell for row in cells for cell in row])
    unshared_parts, shared_parts, notes = _parts_by_class(result, places, separate, sizes, request)
    read = [cases_in([cell.cases for cell in row]) for row in cells]
    quoted, of_readers = ["error", "cov2", "cov3"][: count + 1], "reader_variance"
    if count == 2 and not separate:
        quoted, of_readers = ["error", "cov1", "cov2", "cov3"], "interaction_variance"
    algorithms, of_area = np.flatnonzero(panel.is_algorithm[chosen]), None
    if len(algorithms) == count:  # alone, it is a study of one reader
        algorithms, n_readers = algorithms[:0], 1
    if result.curve_model == EMPIRICAL and not (result.index.smooth or panel.clustered):
        procedure = Procedure(readers=result.readers, cases=result.cases)
        by_area = analysed(result.readings, Area(), procedure, Hypothesis())
        of_area = of_reader_study(by_area, replace(request, index=None))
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
        separate_readers=separate,
        standalone=isinstance(result.index, MatchedIndex) or bool(len(algorithms)),
        algorithm=int(algorithms[0]) if len(algorithms) else None,
        between_readers_at_most=at_most,
        readings=tuple(tuple(cell.ratings for cell in row) for row in cells),
        components={name: float(getattr(parts, name)) for name in quoted}
        | {of_readers: between / count},
        notes=notes,
        of_area=of_area,
    )


def _cells_used(panel: Panel, chosen: list[int], separate: bool) -> list[Integers]:
    """For each condition, the cells of its own readers, or of those who read in both."""
    present = panel.present[chosen]
    used = present if separate else np.broadcast_to(present.all(axis=0), present.shape)
    if used.sum(axis=1).min() < min(2, len(panel.readers)):
        raise DataError(
            "Fewer than two of the pilot's readers read in each of its conditions, so it does not "
            "show how a reader's result varies. Plan from conjectures."
        )
    return [row[kept] for row, kept in zip(panel.places[chosen], used, strict=True)]


def _within_conditions(result: MRMC, places: list[Integers]) -> float:
    """The mean square of readers who are nested in conditions, MS(R(T))."""
    squares = sum(len(row) * result.column_values[row].var() for row in places)
    return float(squares / (sum(map(len, places)) - len(places)))


def _class_sizes(result: MRMC, cells: list[Cell]) -> Floats:
    """In an average set of readings, with the class that a sensitivity, say, leaves out."""
    sizes = np.mean([cell.tallied.class_sizes for cell in cells], axis=0)
    every = np.mean([cell.tallied.class_sizes for cell in result.readings.cells], axis=0)
    return np.asarray(np.where(sizes > 0, sizes, every), dtype=float)


def _overlap(panel: Panel, places: list[Integers]) -> float:
    """The mean share of their cases that two readers have in common."""
    total, n_pairs = 0.0, sum(len(row) * (len(row) - 1) for row in places)
    for row in places:
        weights = np.zeros(len(panel.truth))
        for cases in (panel.cells[place].cases for place in row):
            weights[cases] += 1 / np.sqrt(len(cases))
        total += float(weights @ weights) - len(row)  # less each reader's overlap with themselves
    return round(total / max(n_pairs, 1), 12)


def _parts_by_class(
    result: MRMC, places: list[Integers], separate: bool, sizes: Floats, request: Request
) -> tuple[Floats | None, Floats | None, tuple[Note, ...]]:
    """How much each class adds to the unshared variance and to the shared, where that matters."""
    index = result.index
    if isinstance(index, RatingIndex) and not isinstance(index, MatchedIndex):
        return np.eye(2)[index.group], np.eye(2)[index.group], ()
    if not changes_ratio(request, sizes):
        return None, None, ()
    if result.panel.clustered or isinstance(index, MatchedIndex):
        return None, None, (CLASSES_ALIKE,)
    totals, shared = np.zeros((2, 2))
    for group, of_cells in enumerate(
        covariance_by_class(result.ratings, index, result.curve_model)
    ):
        for (i, first), (j, second) in product(enumerate(places), repeat=2):
            block, sign = of_cells[np.ix_(first, second)], 1 if i == j else -1
            same_reader = np.eye(len(first), len(second)) * (i == j or not separate) > 0
            between_readers = block[~same_reader].sum() / max((~same_reader).sum(), 1)
            shared[group] += sign * between_readers
            totals[group] += sign * (
                block[same_reader].mean() if same_reader.any() else between_readers
            )
    shared = np.maximum(shared, 0)
    return totals - shared, shared, ()
