"""A study as a regression sees it: one row per reading, with its category and covariates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers, frozen
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases
from binormal_ml.data.checks import places, spelled_as
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scale, Scores
from binormal_ml.data.study import Study, Variable
from binormal_ml.errors import DataError
from binormal_ml.regression.formulas import Term
from binormal_ml.results import Note, NoteKind

CLASSES = ("negative", "positive")
MAX_REPEATED_READINGS = 10_000_000
#: Conditions are not on one scale if less of one's ratings lie within another's range.
_LEAST_OVERLAP = 0.25
#: A sandwich over fewer cases or clusters than this in a class is apt to be too small.
_FEW_UNITS = 20


class Covariate(NamedTuple):
    """A variable at each reading, or at each point where a curve is wanted."""

    name: str
    #: Numbers, or places among `levels`.
    values: Any
    #: A factor's labels. `found` has them as they are in the data, which may be numbers.
    levels: tuple[str, ...]
    found: Any
    #: Whether it is a factor even without `C(…)`: text, true and false, or categorical.
    is_categorical: bool
    #: Whether it describes the case, and not the reader or the condition.
    of_cases: bool

    def place_of(self, level: Any) -> int:
        if found := spelled_as(checks.label_text(level), self.levels):
            return self.levels.index(found[0])
        raise DataError(
            f"No reading in the fit has {self.name} = {level!r}. "
            f"Choose from {checks.listed(self.levels, 40)}."
        )

    def at(self, values: Sequence[Any]) -> "Covariate":
        """The same covariate at other values."""
        if self.levels:
            return self._replace(values=np.array([self.place_of(value) for value in values]))
        numbers = checks.numbers(values, repr(self.name))
        if numbers.ndim != 1 or not np.isfinite(numbers).all():
            raise DataError(f"{self.name!r} is {checks.listed(values)}; give finite numbers.")
        return self._replace(values=numbers)


@dataclass(frozen=True, eq=False)
class Sample:
    """A view of a study. Each array has one entry per reading that is used."""

    study: Study
    #: Places among the study's cases, and among the categories of `scale`, all of which are used.
    case: Integers
    category: Integers
    scale: Scale
    #: The cases that a reading stands for: more than one in a table of counts.
    weight: Floats
    #: The cluster, or else the case; None where readings are independent.
    unit: Integers | None
    covariates: dict[str, Covariate]
    #: Readings that were left out for a missing covariate.
    n_left_out: int

    @cached_property
    def truth(self) -> Booleans:
        return self.study.truth[self.case]

    @cached_property
    def counts(self) -> Floats:
        """By class and category."""
        size = len(self.scale.levels)
        counts = np.bincount(self.truth * size + self.category, self.weight, 2 * size)
        return np.asarray(counts, np.float64).reshape(2, size)

    @property
    def unit_name(self) -> str:
        return "case" if self.study.clusters is None else "cluster"

    @cached_property
    def pooled(self) -> Ratings:
        """All the ratings, whatever their covariates."""
        study = self.study
        if len(study.cells) == 1 and not self.n_left_out:
            return study.ratings().conditions[0]
        ids = None if study.case_ids is None else study.case_ids[np.unique(self.case)]
        cases = None
        if self.unit is not None:
            cases = Cases(self.truth, self.category[np.newaxis], self.weight, self.unit)
        name = study.conditions[0] if len(study.cells) == 1 else "all readings"
        return Ratings(frozen(self.counts), self.scale, name, ids, cases)

    def by_unit(self, values: Floats) -> Floats:
        """Summed over the readings of each case or cluster."""
        return values if self.unit is None else np.bincount(self.unit, values).astype(np.float64)

    @property
    def numbers(self) -> list[str]:
        """The covariates that are not factors."""
        return [name for name, each in self.covariates.items() if not each.levels]

    def spans(self, name: str) -> list[tuple[float, float]]:
        """The lowest and the highest value of a number in each class."""
        classes = (self.covariates[name].values[own] for own in (~self.truth, self.truth))
        return [(values.min(), values.max()) for values in classes]

    def overlap(self, name: str) -> tuple[float, float]:
        """The range of a number in which both classes have cases. It is reversed if empty."""
        lows, highs = zip(*self.spans(name), strict=True)
        return max(lows), min(highs)

    def notes(self) -> Iterator[Note]:
        study = self.study
        if self.n_left_out:
            text = f"Readings left out for a missing covariate: {self.n_left_out:,}."
            yield Note(NoteKind.DESIGN, text)
        if len(study.readers) > 1:
            text = (
                f"Readers are fixed: the intervals and tests are about these {len(study.readers)} "
                "readers only. To allow for how other readers would differ, use mrmc."
            )
            yield Note(NoteKind.DESIGN, text)
        for role, names in (("reader", study.readers), ("condition", study.conditions)):
            if len(names) > 1 and role not in self.covariates:
                text = (
                    f"The model has no term for the {role}, so it pools {len(names)} {role}s. If "
                    f"they differ, even in how they use the scale, add {role} to the location."
                )
                yield Note(NoteKind.DESIGN, text)
        if self.unit is not None and (fewest := self.pooled.units.min()) < _FEW_UNITS:
            text = f"A class has only {fewest:.0f} {self.unit_name}s, so the intervals are rough."
            if fewest == 1:
                text = f"A class has one {self.unit_name}, so there are no standard errors."
            yield Note(NoteKind.SMALL_SAMPLE, text)


def cases_named(study: Study, cases: Integers) -> str:
    distinct = np.unique(cases)
    if study.case_ids is None:
        return f"case {checks.listed(distinct + 1)} (numbered from 1)"
    return f"case {checks.listed(study.case_ids[distinct])}"


def _check_poolable(study: Study, independent: bool) -> None:
    """The readings must be matched by case, and one set of cutoffs must serve them all."""
    for kind in () if independent else study.unmatched:
        if len(names := getattr(study, kind)) > 1:
            raise DataError(
                f"Nothing says which cases the {kind} {checks.listed(names)} share. If each has "
                "cases of its own, say so with independent=True (--independent). Otherwise give "
                "one row per reading, and name the column of case ids (--case)."
            )
    if len(study.conditions) == 1:
        return
    kinds = {(study.higher_is_positive[c], study.orders.get(c)) for c in study.conditions}
    scores = [
        np.concatenate([cell.scores for key, cell in study.cells.items() if key[0] == condition])
        for condition in study.conditions
    ]
    low, high = max(map(np.min, scores)), min(map(np.max, scores))
    overlap = min(np.mean((low <= each) & (each <= high)) for each in scores)
    if len(kinds) > 1 or overlap < _LEAST_OVERLAP:
        raise DataError(
            f"The conditions {checks.listed(study.conditions)} differ in their direction, labels "
            "or range of ratings, and a regression gives them one set of cutoffs. Analyse one at a "
            "time (study.select(conditions=…), --condition), or put them on one scale."
        )


def _by_reading(study: Study, name: str, case: Integers) -> Variable:
    """A variable with one value per reading. It still says what it describes."""
    names = study.conditions if name == "condition" else study.readers
    variable = study.variables.get(name) or Variable("reading", np.array(names, object), names)
    if variable.belongs_to == "case":
        return variable.take(case)
    owners = [names.index(key[name != "condition"]) for key in study.cells]
    return variable.take(np.repeat(owners, [len(cell.cases) for cell in study.cells.values()]))


def _covariate(name: str, variable: Variable, as_factor: bool) -> Covariate:
    import pandas as pd

    values, of_cases = variable.values, variable.belongs_to == "case"
    is_categorical = values.dtype.kind in "Ob" or bool(variable.order)
    if not (is_categorical or as_factor):
        return Covariate(name, values.astype(np.float64), (), None, False, of_cases)
    codes, found = pd.factorize(values, sort=variable.is_numeric)
    if not variable.is_numeric:
        order = np.argsort(list(map(places(variable.order).__getitem__, found)))
        codes, found = np.argsort(order)[codes], found[order]
    levels = tuple(map(checks.label_text, found))
    # A column of numbers is read as text if one cell is not a number.
    words = [level for level in levels if not level.strip("-+").replace(".", "").isdigit()]
    if not as_factor and 0 < len(words) <= len(levels) / 5:
        raise DataError(
            f"{name!r} holds numbers, but also {checks.listed(words)}. Correct or empty those "
            f"cells, or write C({name}) if it is a factor."
        )
    return Covariate(name, codes, levels, found, is_categorical, of_cases)


def _units(study: Study, case: Integers, weight: Floats) -> tuple[Any, Integers | None, Floats]:
    """The rows, units and weights of the readings. Where counted cases were read repeatedly,
    each case gets rows of its own."""
    if study.clusters is None and (len(study.cells) == 1 or np.bincount(case).max() == 1):
        return slice(None), None, weight
    if study.weights is not None and weight.sum() > MAX_REPEATED_READINGS:
        raise DataError(
            f"The counts stand for {weight.sum():,.0f} repeated readings, past the limit of "
            f"{MAX_REPEATED_READINGS:,}. Analyse one condition and reader at a time."
        )
    copies = weight.astype(np.int64)
    rows = np.repeat(np.arange(len(case)), copies)
    copy = np.arange(len(rows)) - (np.cumsum(copies) - copies)[rows]
    unit = (case if study.clusters is None else study.clusters[case])[rows] * copies.max() + copy
    return rows, np.unique(unit, return_inverse=True)[1], np.ones(len(rows))


def sample_of(
    study: Study, formulas: list[list[Term]], skip_missing: bool, independent: bool
) -> Sample:
    """The readings, with the variables that the formulas' parts name."""
    _check_poolable(study, independent)
    parts = [part for terms in formulas for term in terms for part in term]
    case, scores = map(np.concatenate, zip(*study.cells.values(), strict=True))
    weight = np.ones(len(case)) if study.weights is None else study.weights[case].astype(float)
    variables = {name: _by_reading(study, name, case) for part in parts for name in part.variables}
    kept, faults = weight > 0, []
    for name, each in variables.items():
        if (missing := ~np.isfinite(each.values) if each.is_numeric else each.missing).any():
            who = cases_named(study, case[missing])
            if each.belongs_to == "reader":
                readers = compress(study.readers, study.variables[name].missing)
                who = f"reader {checks.listed(readers)}"
            faults.append(f"{name!r} is missing or infinite for {who}.")
            kept &= ~missing
    if faults and not skip_missing:
        raise DataError(
            f"{' '.join(faults)} Fill in the values, or leave those readings out with "
            "skip_missing=True (--skip-missing)."
        )
    rows, n_left_out = np.flatnonzero(kept), int(weight[~kept].sum())
    sizes = np.bincount(study.truth[case], weight * kept, 2)
    checks.both_classes(sizes[0], sizes[1], "The readings with every covariate")

    first = study.conditions[0]
    labels = np.array(study.orders.get(first, ()), dtype=object)
    _, scale, rating = Scores(scores[rows], ~kept[rows], None).categorise(
        study.truth[case[rows]],
        study.higher_is_positive[first],
        None if study.weights is None and not labels.size else False,
    )
    if labels.size:
        scale = replace(scale, levels=labels[scale.levels.astype(np.intp)])
    if scale.continuous:  # in this order, each pass over the readings goes once along the cutoffs
        order = np.argsort(rating)
        rows, rating = rows[order], rating[order]
    copies, unit, weight = _units(study, case[rows], weight[rows])
    rows, factors = rows[copies], {part.variables[0] for part in parts if part.is_factor}
    covariates = {
        name: _covariate(name, each.take(rows), name in factors) for name, each in variables.items()
    }
    return Sample(
        study,
        case[rows],
        rating[copies].astype(np.int64),
        scale,
        weight,
        unit,
        covariates,
        n_left_out,
    )
