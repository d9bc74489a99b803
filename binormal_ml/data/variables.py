"""A study's other columns: what describes its cases, its readers or each reading."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.data import checks
from binormal_ml.data.codes import suspected_codes
from binormal_ml.data.scale import distinct_labels
from binormal_ml.errors import DataError

Cell = tuple[str, str]  # (condition, reader)
_MISSING_WORDS = ("", "na", "nan", "missing")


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

    def equal_to(self, wanted: Any, name: str) -> Booleans:
        """Where the variable has this value, or one of these. None stands for a missing value."""
        several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
        levels = self.levels
        chosen = [self._level(value, levels, name) for value in (wanted if several else [wanted])]
        found = np.isin(self.values, [level for level in chosen if level is not None])
        return found | self.missing if None in chosen else found

    def _level(self, value: Any, levels: tuple[Any, ...], name: str) -> Any:
        text = "" if value is None else checks.label_text(value)
        if found := spelled_as(text, levels):
            return found[0]
        if self.is_numeric and (number := _number(text)) in levels:
            return number
        has_gaps = self.missing.any()
        if has_gaps and text.casefold() in _MISSING_WORDS:
            return None
        choices = [*levels, "missing"] if has_gaps else levels
        raise DataError(
            f"No {self.belongs_to} has {name} = {value!r}. "
            f"Choose from {checks.listed(choices, 40)}."
        )

    def as_scores(self, name: str, order: Any, missing: Any) -> tuple[Floats, tuple[str, ...]]:
        """Numbers that sort as the ratings do, and the labels that they number, if any."""
        codes = [] if missing is None else [checks.label_text(code) for code in np.ravel(missing)]
        levels = [level for level in self.levels if checks.label_text(level) not in codes]
        if order is None and self.is_numeric:
            scores = np.where(np.isin(self.values, levels), self.values, np.nan)
            if missing is None and (suspects := suspected_codes(scores)):
                raise DataError(
                    f"{checks.listed(suspects)} in {name!r} seems to be outside the other "
                    f"ratings' scale. If it stands for no rating, give missing={suspects}; "
                    "if not, missing=[]."
                )
            return scores, ()
        if order is None and (order := plain_order(levels)) is None:
            raise DataError(
                f"The column {name!r} holds labels ({checks.listed(levels, 30)}). "
                "Give their order, lowest first, with order= (--order)."
            )
        labels = distinct_labels(order, "order= (--order)").tolist()
        scores = np.full(len(self.values), np.nan)
        for level in levels:
            found = spelled_as(checks.label_text(level), labels)
            if not found:
                raise DataError(f"{level!r} in {name!r} is not in the order; add it to order=.")
            scores[self.values == level] = labels.index(found[0])
        return scores, tuple(labels)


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
    alike = [choice for choice, written in texts if _loose(written) == _loose(text)]
    return exact or (alike if len(alike) == 1 else [])


def _loose(text: str) -> str:
    return text.casefold().replace("_", " ")


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def plain_order(labels: Iterable[str]) -> list[str] | None:
    """Negative then positive, for labels such as no and yes that can be meant one way only."""
    spelled = {label.casefold(): label for label in labels}
    for pair in checks._PLAIN_TRUTHS:
        if spelled.keys() <= set(pair):
            return [spelled.get(word, word) for word in pair]
    return None
