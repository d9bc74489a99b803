"""A study as a regression sees it: a row a reading, each with its category and covariates."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers, frozen
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scale, Scores
from binormal_ml.data.study import Study
from binormal_ml.data.variables import spelled_as
from binormal_ml.errors import DataError
from binormal_ml.regression.covariates import Covariate
from binormal_ml.regression.formulas import Part, Term

MAX_REPEATED_READINGS = 10_000_000
#: Conditions are not on one scale if less of one's ratings lie within another's range.
_LEAST_OVERLAP = 0.25


@dataclass(frozen=True, eq=False)
class Sample:
    """Each array has an entry a reading. One from a table of counts stands for `weight` cases."""

    study: Study
    case: Integers
    truth: Booleans
    weight: Floats
    #: Among the scale's categories, and the (2, K) counts of those.
    rating: Integers
    counts: Floats
    scale: Scale
    #: By each spelling that the formulas use.
    covariates: Mapping[str, Covariate]
    #: The cluster, or else the case; None where readings are independent.
    unit: Integers | None
    #: Readings that were left out for a missing covariate.
    n_left_out: int

    @cached_property
    def used(self) -> Integers:
        """The scale's categories that hold a reading. Only these have cutoffs between them."""
        return np.flatnonzero(self.counts.any(axis=0))

    @cached_property
    def category(self) -> Integers:
        return (np.cumsum(self.counts.any(axis=0)) - 1)[self.rating]

    @cached_property
    def variables(self) -> dict[str, Covariate]:
        """By their names in the study."""
        return {covariate.name: covariate for covariate in self.covariates.values()}

    @property
    def unit_name(self) -> str:
        return "case" if self.study.clusters is None else "cluster"

    @cached_property
    def class_units(self) -> Floats:
        """The independent cases or clusters that have a member in each class."""
        if self.unit is None:
            return self.counts.sum(axis=1)
        members = (np.bincount(self.unit[self.truth == g]) for g in (0, 1))
        return np.array([np.count_nonzero(counts) for counts in members], dtype=np.float64)

    @cached_property
    def pooled(self) -> Ratings:
        """All the ratings, whatever their covariates."""
        study = self.study
        if len(study.cells) == 1 and not self.n_left_out:
            return study.ratings().conditions[0]
        ids = None if study.case_ids is None else study.case_ids[np.unique(self.case)]
        cases = None
        if self.unit is not None:
            cases = Cases(self.truth, self.rating[np.newaxis], self.weight, self.unit)
        name = study.conditions[0] if len(study.cells) == 1 else "all readings"
        return Ratings(self.counts, self.scale, name, ids, cases)

    def by_unit(self, values: Floats) -> Floats:
        """Summed over each case's or cluster's readings."""
        return values if self.unit is None else np.bincount(self.unit, values).astype(np.float64)

    def cases_named(self, rows: Booleans) -> str:
        return _cases_named(self.study, self.case[rows])


def _cases_named(study: Study, cases: Integers) -> str:
    distinct = np.unique(cases)
    names = checks.listed(distinct + 1 if study.case_ids is None else study.case_ids[distinct])
    numbered = " (numbered from 1)" if study.case_ids is None else ""
    return f"{'case' if len(distinct) == 1 else 'cases'} {names}{numbered}"


def _check_matched(study: Study) -> None:
    for kind in study.unmatched:
        if len(names := getattr(study, kind)) > 1:
            raise DataError(
                f"Nothing says which cases the {kind} {checks.listed(names)} share. If each has "
                "cases of its own, say so with independent=True (--independent). Otherwise give a "
                "row a reading, and name the column of case ids (--case)."
            )


def _check_one_scale(study: Study) -> None:
    """One set of cutoffs serves all the readings."""
    if len(study.conditions) == 1:
        return
    kinds = {(study.higher_is_positive[c], study.orders.get(c)) for c in study.conditions}
    scores = [
        np.concatenate([cell.scores for key, cell in study.cells.items() if key[0] == condition])
        for condition in study.conditions
    ]
    low, high = max(each.min() for each in scores), min(each.max() for each in scores)
    overlap = min(np.mean((low <= each) & (each <= high)) for each in scores)
    if len(kinds) > 1 or overlap < _LEAST_OVERLAP:
        raise DataError(
            f"The conditions {checks.listed(study.conditions)} differ in their direction, labels "
            "or range of ratings, and a regression gives them one set of cutoffs. Analyse one at a "
            "time (study.select(conditions=…), --condition), or put them on one scale."
        )


def _covariate(
    study: Study, spelling: str, as_factor: bool, case: Integers, cell: Integers
) -> Covariate:
    def names_role(role: str) -> bool:
        return bool(spelled_as(spelling, [role, *study.columns.get(role, ())]))

    def place_among(names: tuple[str, ...], side: int) -> Integers:
        place = {name: i for i, name in enumerate(names)}
        return np.array([place[key[side]] for key in study.cells])[cell]

    if spelling not in study.variables:
        for side, (role, names) in enumerate(
            (("condition", study.conditions), ("reader", study.readers))
        ):
            if names_role(role):
                return Covariate(role, role, codes=place_among(names, side), levels=names)
        if names_role("truth"):
            raise DataError(
                f"Leave {spelling!r} out of the formula: truth, and its interaction with each "
                "term, are always in the model."
            )
    name = study.variable_name(spelling)
    covariate = Covariate.of(name, study.variables[name], as_factor)
    if not as_factor:
        _check_not_mistyped(study, covariate)
    return covariate.take(case if covariate.belongs_to == "case" else place_among(study.readers, 1))


def _check_not_mistyped(study: Study, covariate: Covariate) -> None:
    """A column of numbers is read as text if one cell is not a number."""
    words = [
        level for level in covariate.levels if not level.strip("-+").replace(".", "").isdigit()
    ]
    if 0 < len(words) <= len(covariate.levels) / 5:
        raise DataError(
            f"{covariate.name!r} holds numbers, but also {checks.listed(words)}. Correct or empty "
            f"those cells, or write C({covariate.name}) if it is a factor."
        )


def _missing_message(study: Study, covariate: Covariate, case: Integers, cell: Integers) -> str:
    who = _cases_named(study, case[covariate.missing])
    if covariate.belongs_to == "reader":
        keys = list(study.cells)
        readers = dict.fromkeys(keys[i][1] for i in np.unique(cell[covariate.missing]))
        who = f"reader {checks.listed(readers)}"
    return f"{covariate.name!r} is missing or infinite for {who}."


def _rows(study: Study) -> tuple[Integers, Integers, Any]:
    """Each reading's case, its place among the study's cells, and its score."""
    cells = study.cells.values()
    cell = np.repeat(np.arange(len(cells)), [len(each.cases) for each in cells])
    case, scores = (np.concatenate(parts) for parts in zip(*cells, strict=True))
    return case, cell, scores


def _units(study: Study, case: Integers) -> Integers | None:
    if study.clusters is None and (len(study.cells) == 1 or np.bincount(case).max() == 1):
        return None
    return np.unique(case if study.clusters is None else study.clusters[case], return_inverse=True)[
        1
    ]


def sample_of(study: Study, terms: Iterable[Term], skip_missing: bool, independent: bool) -> Sample:
    if not independent:
        _check_matched(study)
    _check_one_scale(study)
    case, cell, scores = _rows(study)
    parts = [part for term in terms for part in term]
    factors = {part.spelling for part in parts if part.makes_factor}
    spellings = dict.fromkeys(name for part in parts for name in part.variables.values())
    covariates = {s: _covariate(study, s, s in factors, case, cell) for s in spellings}

    weight = np.ones(len(case)) if study.weights is None else study.weights[case].astype(float)
    kept = weight > 0
    incomplete = [each for each in covariates.values() if each.missing.any()]
    if incomplete and not skip_missing:
        faults = " ".join(_missing_message(study, each, case, cell) for each in incomplete)
        raise DataError(
            f"{faults} Fill in the values, or leave those readings out with skip_missing=True "
            "(--skip-missing)."
        )
    for covariate in incomplete:
        kept &= ~covariate.missing
    n_left_out = int(weight[~kept].sum())
    rows: Any = slice(None) if kept.all() else np.flatnonzero(kept)
    unit = _units(study, case[rows]) if kept.any() else None
    if unit is not None and study.weights is not None:
        rows, unit = _expanded(np.flatnonzero(kept), unit, weight[kept])
        weight = np.ones(len(case))
    case, scores, weight = case[rows], scores[rows], weight[rows]
    covariates = {s: each.take(rows).without_unused_levels() for s, each in covariates.items()}
    covariates = _with_references(covariates, parts)

    truth = study.truth[case]
    n_negative, n_positive = np.bincount(truth, weight, 2)
    checks.both_classes(n_negative, n_positive, "The readings with every covariate")
    rating, counts, scale = _categorised(study, scores, truth, weight)
    return Sample(study, case, truth, weight, rating, counts, scale, covariates, unit, n_left_out)


def _with_references(covariates: dict[str, Covariate], parts: list[Part]) -> dict[str, Covariate]:
    """A reference level that one term names holds wherever the factor appears."""
    places: dict[str, int] = {}
    for part in parts:
        if part.makes_factor and part.argument is not None:
            factor = covariates[part.spelling]
            place = factor.place_of(part.argument)
            if places.setdefault(factor.name, place) != place:
                raise DataError(
                    f"The formulas give {factor.name!r} two reference levels. Name one."
                )
    return {
        spelling: replace(each, reference=places[each.name]) if each.name in places else each
        for spelling, each in covariates.items()
    }


def _expanded(rows: Integers, unit: Integers, weight: Floats) -> tuple[Integers, Integers]:
    """A row and a unit for each of the cases that a counted row of repeated readings stands for."""
    if weight.sum() > MAX_REPEATED_READINGS:
        raise DataError(
            f"The counts stand for {weight.sum():,.0f} repeated readings, past the limit of "
            f"{MAX_REPEATED_READINGS:,}. Analyse one condition and reader at a time."
        )
    copies = weight.astype(np.int64)
    copy = np.arange(copies.sum()) - np.repeat(np.cumsum(copies) - copies, copies)
    number = np.repeat(unit, copies) * copies.max() + copy
    return np.repeat(rows, copies), np.unique(number, return_inverse=True)[1]


def _categorised(
    study: Study, scores: Any, truth: Booleans, weight: Floats
) -> tuple[Integers, Floats, Scale]:
    first = study.conditions[0]
    labels = np.array(study.orders[first], dtype=object) if study.orders.get(first) else None
    counts, scale, rating = Scores(scores, np.zeros(len(scores), bool), labels).categorise(
        truth, study.higher_is_positive[first], None if study.weights is None else False
    )
    if study.weights is not None:
        size = counts.shape[1]
        counts[:] = np.bincount(truth * size + rating, weight, 2 * size).reshape(2, size)
    return rating, frozen(counts), scale
