"""The subgroups that a variable makes of a study's cases or readers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from binormal_ml.arrays import Booleans
from binormal_ml.data import checks
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError

MAX_SUBGROUPS = 20
_CLASSES = ("negative", "positive")


@dataclass(frozen=True)
class Subgrouping:
    name: str
    belongs_to: str
    #: For each value, the study's cases or readers that have it.
    members: dict[str, Booleans]
    #: A class that the variable does not describe, as a lesion's type does not the negatives.
    #: It is in every subgroup.
    shared_class: int | None
    notes: tuple[str, ...]

    @classmethod
    def of(cls, study: Study, by: str, readers: Sequence[str] | None = None) -> Self:
        """`readers` are those who count, where the study also lists an algorithm as a reader."""
        if not isinstance(by, str):
            raise DataError(f"by is {by!r}; name one variable of the cases or of the readers.")
        name = study.variable_name(by)
        variable = study.variables[name]
        of_cases = variable.belongs_to == "case"
        counted = np.ones(len(variable.values), dtype=bool)
        if not of_cases and readers is not None and set(readers) <= set(study.readers):
            counted = np.isin(study.readers, readers)
        if len(variable.levels) > MAX_SUBGROUPS:
            raise DataError(
                f"{name!r} has {len(variable.levels):,} values, past the limit of {MAX_SUBGROUPS} "
                "subgroups. Add a column that puts them in a few bands."
            )
        codes = np.full(len(counted), -1)
        for code, level in enumerate(variable.levels):
            codes[variable.values == level] = code
        shared_class = _undescribed(codes, study.truth) if of_cases else None
        shared, notes = np.zeros_like(counted), []
        if shared_class is not None:
            shared = study.truth == shared_class
            notes.append(
                f"{name!r} describes only the {_CLASSES[1 - shared_class]} cases, so each subgroup "
                f"is set against all the {_CLASSES[shared_class]} ones."
            )
        members = {
            checks.label_text(level): kept | shared
            for code, level in enumerate(variable.levels)
            if (kept := (codes == code) & counted & ~shared).any()
        }
        if len(members) < 2:
            raise DataError(
                f"{name!r} has the one value {checks.listed(members)} here, so there are no "
                "subgroups to compare. Leave out by= (--by)."
            )
        if unknown := np.count_nonzero((codes < 0) & counted & ~shared):
            notes.append(
                f"{name!r} is missing for {unknown} of the {variable.belongs_to}s, which are in "
                "no subgroup."
            )
        return cls(name, variable.belongs_to, members, shared_class, tuple(notes))

    def study_of(self, study: Study, level: str) -> Study:
        member = replace(study.variables[self.name], values=self.members[level].astype(float))
        part = replace(study, variables={self.name: member}).where({self.name: 1})
        return replace(part, variables={}, subgroup={**study.subgroup, self.name: [level]})


def _undescribed(codes: np.ndarray, truth: Booleans) -> int | None:
    """The class whose cases all have no value, or one such as "none" that the other lacks."""
    for group in (0, 1):
        own, other = np.unique(codes[truth == group]), np.unique(codes[truth != group])
        if len(own) == 1 and np.sum(other >= 0) > 1 and (own[0] < 0 or own[0] not in other):
            return group
    return None
