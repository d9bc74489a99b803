"""From a study, and perhaps a standalone algorithm's scores, to a panel."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.curves.polyline import placements
from binormal_ml.data import checks
from binormal_ml.data.design import SOLE_READER
from binormal_ml.data.inputs import as_study, is_frame
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scores
from binormal_ml.data.study import Readings, Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.results import direction_notes
from binormal_ml.readers.panel import ALGORITHM, Cell, Panel
from binormal_ml.readers.same_cases import require_matched_ids
from binormal_ml.results import Note, NoteKind

MAX_MODALITIES = 50
#: The most cases that a table of counts may stand for.
MAX_COUNTED_CASES = 5_000_000
Key = tuple[str, str]  # (condition, reader)


@dataclass(frozen=True)
class Algorithm:
    """A standalone algorithm's scores, by the study's own case numbers."""

    name: str
    readings: Readings
    higher_is_positive: bool
    order: tuple[str, ...] | None
    #: Its cells in the study, if it came from there.
    keys: tuple[Key, ...] = ()
    notes: tuple[Note, ...] = ()


def algorithm_of(study: Study, standalone: str | Study | Any | None) -> Algorithm | None:
    if standalone is None:
        return None
    if isinstance(standalone, Study) or is_frame(standalone):
        return _joined(study, as_study(standalone))
    name = checks.label_text(standalone)
    # A name such as "1" may be a reader's and a modality's. Only one may have a single reading.
    meanings = {tuple(key for key in study.cells if key[part] == name) for part in (0, 1)}
    single = [keys for keys in meanings if keys and _all_alike([study.cells[k] for k in keys])]
    if len(single) == 1:
        condition = single[0][0][0]
        direction, order = study.higher_is_positive[condition], study.orders.get(condition)
        return Algorithm(name, study.cells[single[0][0]], direction, order, single[0])
    if single:
        raise DataError(f"{name!r} names both a reader and a condition. Rename one of them.")
    known = checks.listed(dict.fromkeys([*study.conditions, *study.readers]), 40)
    raise DataError(
        f"The standalone {name!r} has {max(map(len, meanings))} sets of readings, and must have "
        f"one. Name a reader or a condition (from {known}), and select one condition if need be."
    )


def _all_alike(copies: list[Readings]) -> bool:
    """Other programs want an algorithm's scores repeated for each reader, or in each modality."""
    first = _sorted(copies[0])
    return all(np.array_equal(first, _sorted(copy)) for copy in copies[1:])


def _sorted(readings: Readings) -> Readings:
    order = np.argsort(readings.cases, kind="stable")
    return Readings(readings.cases[order], readings.scores[order])


def _joined(study: Study, scores: Study) -> Algorithm:
    if len(scores.cells) != 1:
        raise DataError(
            f"The algorithm's table has {len(scores.cells)} sets of scores "
            f"({checks.listed(scores.conditions)}). Select one (--standalone NAME)."
        )
    if study.case_ids is None or scores.case_ids is None:
        raise DataError(
            "An algorithm's scores are joined by case id; both tables need that column."
        )
    [((condition, reader), readings)] = scores.cells.items()
    place = {checks.label_text(case): i for i, case in enumerate(study.case_ids.tolist())}
    ids = [checks.label_text(case) for case in scores.case_ids[readings.cases].tolist()]
    cases = np.array([place.get(case, -1) for case in ids])
    known = cases >= 0
    if not known.any():
        raise DataError(
            f"No case id of the algorithm ({checks.listed(ids, 3)}) is among the readers' "
            f"({checks.listed(place, 3)}). Write them alike."
        )
    if len(wrong := np.flatnonzero(known & (study.truth[cases] != scores.truth[readings.cases]))):
        raise DataError(
            f"The truth of case {checks.listed(ids[i] for i in wrong)} differs between the "
            "algorithm's table and the readers'. Correct one."
        )
    notes = []
    if not known.all() and not study.subgroup:
        text = f"The algorithm's {np.sum(~known)} cases that no reader read are left out."
        notes.append(Note(NoteKind.DESIGN, text))
    return Algorithm(
        condition if reader == SOLE_READER else reader,
        Readings(cases[known], readings.scores[known]),
        scores.higher_is_positive[condition],
        scores.orders.get(condition),
        notes=tuple(notes),
    )


def panel_of(study: Study, standalone: str | Study | None, independent: bool) -> Panel:
    """With notes on how the study was understood."""
    checks.flag(independent, "independent")
    algorithm = algorithm_of(study, standalone)
    panel, texts = assembled(study, algorithm), []
    if not independent:
        require_matched_ids(study, panel)
    if algorithm and study.readers == (SOLE_READER,):
        texts.append(f"The columns {checks.listed(panel.readers)} are taken as the readers.")
    groups = panel.design.modality_groups
    if len(groups) > 1 and max(map(len, groups)) == 1:
        texts.append(
            "No case was read in two modalities, so they are analysed as different cases. If "
            "they are the same, their ids must match."
        )
    notes = [*(algorithm.notes if algorithm else ()), *(Note(NoteKind.DESIGN, t) for t in texts)]
    return replace(panel, notes=(*notes, *panel.notes)) if notes else panel


def _below_chance(cells: list[Cell]) -> tuple[Note, ...]:
    conditions = [cell.tallied for cell in cells if cell.tallied.class_sizes.all()]
    below = direction_notes(conditions, [placements(each.counts)[0] for each in conditions])
    if len(below) < 2:
        return tuple(below)
    return (Note(NoteKind.DIRECTION, f"{below[0].text} Likewise {len(below) - 1} more."),)


def assembled(study: Study, algorithm: Algorithm | None) -> Panel:
    keys = set(study.cells) - set(algorithm.keys if algorithm else ())
    if not keys:
        raise DataError("There are no readers to set the algorithm against.")
    columns_are_readers = algorithm is not None and study.readers == (SOLE_READER,)
    conditions, readers = _in_order(study.conditions, keys, 0), _in_order(study.readers, keys, 1)
    if len(conditions) > MAX_MODALITIES and not columns_are_readers:
        raise DataError(
            f"{len(conditions):,} modalities are past the limit of {MAX_MODALITIES}. Select fewer "
            "(--condition)."
        )
    truth, first_case = _cases_of(study)

    def cell(modality: int, reader: int, name: str, source: Algorithm | Key) -> Cell:
        if isinstance(source, Algorithm):
            readings, upward, order = source.readings, source.higher_is_positive, source.order
        else:
            readings, upward = study.cells[source], study.higher_is_positive[source[0]]
            order = study.orders.get(source[0])
        cases, scores = _one_by_one(_sorted(readings), first_case)
        labels = np.array(order, dtype=object) if order else None
        counts, scale, categories = Scores(scores, np.isnan(scores), labels).categorise(
            truth[cases], upward, None if study.weights is None else False
        )
        clusters = None if study.clusters is None else study.clusters[cases]
        ratings = Ratings(counts, scale, name)
        return Cell(modality, reader, cases, truth[cases], categories, clusters, ratings)

    cells = [cell(0, ALGORITHM, algorithm.name, algorithm)] if algorithm else []
    first = len(cells)
    for key in sorted(keys, key=lambda key: (conditions[key[0]], readers[key[1]])):
        i, j = conditions[key[0]], readers[key[1]]
        name = key[0] if study.readers == (SOLE_READER,) else f"{key[0]}, reader {key[1]}"
        place = (first, i) if columns_are_readers else (first + i, j)
        cells.append(cell(*place, name, key))
    notes = _below_chance(cells)
    if algorithm is None:
        own = tuple(conditions)
        return Panel(own, tuple(readers), tuple(cells), truth, own, None, notes)
    one = columns_are_readers or len(conditions) == 1
    names = ["readers"] if one else [f"readers, {name}" for name in conditions]
    if columns_are_readers:
        readers, conditions = conditions, {"readers": 0}
    modalities, in_data = (algorithm.name, *names), (algorithm.name, *conditions)
    return Panel(modalities, tuple(readers), tuple(cells), truth, in_data, algorithm.name, notes)


def _in_order(names: tuple[str, ...], keys: set[Key], part: int) -> dict[str, int]:
    used = {key[part] for key in keys}
    return {name: i for i, name in enumerate(name for name in names if name in used)}


def _cases_of(study: Study) -> tuple[Booleans, Integers | None]:
    """Each case's truth and, where a row counts several cases, the number of each row's first."""
    if study.weights is None:
        return study.truth, None
    if (total := study.weights.sum()) > MAX_COUNTED_CASES:
        raise DataError(
            f"The counts stand for {total:,.0f} cases, past the limit of {MAX_COUNTED_CASES:,} "
            "for a reader study. For one reader's table, use compare."
        )
    counts = study.weights.astype(np.intp)
    return np.repeat(study.truth, counts), np.r_[0, np.cumsum(counts)]


def _one_by_one(readings: Readings, first_case: Integers | None) -> tuple[Integers, Floats]:
    if first_case is None:
        return readings
    starts, counts = first_case[readings.cases], np.diff(first_case)[readings.cases]
    within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.repeat(starts, counts) + within, np.repeat(readings.scores, counts)
