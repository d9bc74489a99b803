"""A study's other columns: what describes its cases, its readers or each reading."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.data import checks
from binormal_ml.data.scale import distinct_labels, suspected_codes
from binormal_ml.errors import DataError

Cell = tuple[str, str]  # (condition, reader)
_BLANK = ("", "na", "nan")


@dataclass(frozen=True, eq=False)
class Variable:
    """A column of the data that is no rating, such as a site, an age or a reader's experience.

    Attributes
    ----------
    belongs_to : "case", "reader" or "reading"
        `values` runs beside `study.truth` for a case's variable, and beside `study.readers` for
        a reader's.
    values : ndarray
        Numbers, with NaN for a missing one; or text in an array of objects, with None.
    order : tuple of str
        The labels of a text variable: sorted, or as a categorical column of a frame has them.
        Numbers have labels only if they came in a categorical column.
    """

    belongs_to: Literal["case", "reader", "reading"]
    values: NDArray[Any]
    order: tuple[str, ...] = ()

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind != "O"

    @property
    def missing(self) -> Booleans:
        return checks.missing(self.values)

    @property
    def levels(self) -> tuple[Any, ...]:
        """The distinct values that occur, in order."""
        present = self.values[~self.missing]
        if self.is_numeric:
            return tuple(np.unique(present).tolist())
        found = set(present)
        return tuple(label for label in self.order if label in found)

    def take(self, places: Any) -> "Variable":
        return replace(self, values=self.values[places])

    def matching(self, wanted: Any, name: str) -> tuple[Booleans, list[str]]:
        """Where the variable has this value or one of these, and those values as it writes them.

        None stands for a missing value. Commas separate values, unless a label has them.
        """
        choices = {checks.label_text(level): level for level in self.levels}
        if self.missing.any():
            choices.setdefault("missing", None)
        chosen: list[str] = []
        for value in wanted if np.iterable(wanted) and not isinstance(wanted, str) else [wanted]:
            text = "" if value is None else checks.label_text(value)
            for part in [text] if spelled_as(text, choices) else text.split(","):
                blank = ["missing"] if part.casefold() in _BLANK and "missing" in choices else []
                if not (found := spelled_as(part, choices) or blank):
                    raise DataError(
                        f"No {self.belongs_to} has {name} = {part!r}. "
                        f"Choose from {checks.listed(choices, 40)}."
                    )
                chosen += found
        levels = [choices[text] for text in chosen]
        equal = np.isin(self.values, [level for level in levels if level is not None])
        return equal | (self.missing & (None in levels)), [t for t in choices if t in chosen]

    def as_scores(
        self, name: str, order: Any, missing: Any, truth_words: Mapping[str, bool], directed: bool
    ) -> tuple[Floats, tuple[str, ...]]:
        """Numbers that sort as the ratings do, and the labels that they number, if any.

        Unless a direction was given, two values other than no and yes could be meant either way.
        """
        codes = [] if missing is None else [checks.label_text(code) for code in np.ravel(missing)]
        levels = [level for level in self.levels if checks.label_text(level) not in codes]
        calls: Any = checks.as_calls(levels, {} if self.is_numeric else truth_words)
        if order is None and self.is_numeric and (calls or directed or len(levels) > 2):
            scores = np.where(np.isin(self.values, levels), self.values, np.nan)
            if missing is None and (suspects := suspected_codes(scores)):
                raise DataError(
                    f"{checks.listed(suspects)} in {name!r} seems to be outside the other "
                    f"ratings' scale. If it stands for no rating, give missing={suspects}; "
                    "if not, missing=[]."
                )
            return scores, ()
        if order is not None:
            labels = distinct_labels(order, "order= (--decision-order)").tolist()
            place = {checks.folded(label): i for i, label in enumerate(labels)}
            ranks = {level: place.get(checks.folded(level)) for level in levels}
            calls = None if None in ranks.values() else (ranks, tuple(labels))
        if calls is None:
            raise DataError(
                f"Which value of {name!r} is positive? It holds {checks.listed(levels, 30)}. List "
                "them all, from negative to positive, with order= (--decision-order)."
            )
        scores = np.full(len(self.values), np.nan)
        for level, rank in calls[0].items():
            scores[self.values == level] = rank
        return scores, calls[1]


@dataclass(frozen=True, eq=False)
class OtherColumns:
    """The columns that were not read as ratings, a value a row, and where each row belongs."""

    columns: Mapping[str, Variable]
    cells: tuple[Cell, ...]
    cell: Integers  # each row's place in `cells`
    case: Integers
    # Whether a column of ratings is a condition of its own, as it is in a wide table.
    name_conditions: bool

    def of_cases(self, kept: Booleans, new_number: Integers) -> "OtherColumns":
        rows = np.flatnonzero(kept[self.case])
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        case = new_number[self.case[rows]]
        return replace(self, columns=columns, cell=self.cell[rows], case=case)


def spelled_as(text: str, choices: Iterable[Any]) -> list[Any]:
    """The choice written so, or else the only one that differs just in letter case or spacing."""
    texts = [(choice, checks.label_text(choice)) for choice in choices]
    exact = [choice for choice, written in texts if written == text]
    alike = [choice for choice, written in texts if checks.folded(written) == checks.folded(text)]
    return exact or (alike if len(alike) == 1 else [])
