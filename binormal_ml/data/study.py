"""A whole observer study: what each reader said of each case under each condition."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import compress, product
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

import binormal_ml
from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases, Origin
from binormal_ml.data.checks import places, spelled_as
from binormal_ml.data.design import SOLE_READER, Cell, Design, cases_in, counted, describe
from binormal_ml.data.paired import PairedRatings, positions
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scores
from binormal_ml.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

Names = str | int | Sequence[str | int] | None
_BLANK = ("", "na", "nan")
_BY_CASE = ("truth", "case_ids", "clusters", "weights")
MAX_GRID = 100_000_000


class Readings(NamedTuple):
    """The cases that one reader read under one condition, and their scores."""

    cases: Integers
    scores: Floats  # places in the order, where the condition has one


@dataclass(frozen=True)
class RequestedTest:
    """The comparison that a CORROC2 input file asks for."""

    kind: Literal["area", "bivariate", "tpf"]
    fpf: float | None = None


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


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Ratings by condition, reader and case. Build it with `bml.read` or `Study.from_frame`.

    Attributes
    ----------
    conditions, readers : tuple of str
        Names in a header keep its order. Names down a column are sorted, numbers by value
        ("R2" before "R10"), so the order of the rows never matters.
    truth : ndarray of bool
        Whether each case is positive.
    variables : mapping of str to Variable
        The other columns that are constant within a case, or within a reader.
    requested_test : RequestedTest or None
        What a CORROC2 file asks for.
    sha256 : str or None
        The hash of the file's bytes.
    """

    conditions: tuple[str, ...]
    readers: tuple[str, ...]
    cells: Mapping[Cell, Readings]
    truth: Booleans
    higher_is_positive: Mapping[str, bool]
    orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    case_ids: NDArray[Any] | None = None
    clusters: Integers | None = None
    # In a table of counts, each entry of `truth` stands for this many cases.
    weights: Floats | None = None
    # "conditions", "readers" or both, where nothing says which of their cases are the same.
    unmatched: tuple[str, ...] = ()
    columns: Mapping[str, list[str]] = field(default_factory=dict)
    ignored_columns: tuple[str, ...] = ()
    variables: Mapping[str, Variable] = field(default_factory=dict)
    # The whole study as it is read with another column for its rating, and which cases are kept.
    reread: Callable[..., "Study"] | None = None
    kept_cases: Integers | None = None
    # The values that `where` has kept, by variable.
    subgroup: Mapping[str, list[str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # Whether the user gave the conditions' order, and so said which is the new one.
    conditions_chosen: bool = False
    requested_test: RequestedTest | None = None
    source_format: str = "frame"
    sha256: str | None = None

    @classmethod
    def from_frame(cls, frame: Any, **options: Any) -> "Study":
        """Take a long, wide or counts data frame. The options are those of `bml.read`."""
        return binormal_ml.read(frame, **options)

    def select(self, readers: Names = None, conditions: Names = None) -> "Study":
        """Some of the readers and conditions, by name, in the order given."""
        who = _chosen(readers, self.readers, "reader")
        what = _chosen(conditions, self.conditions, "condition")
        chosen = self.conditions_chosen or conditions is not None
        study = replace(self, conditions_chosen=chosen)._with_cells(self.cells, what, who)
        idle = set() if readers is None else who.keys() - study.readers
        unread = set() if conditions is None else what.keys() - study.conditions
        if idle or unread:
            raise DataError(
                f"There is no reading by reader {checks.listed(sorted(idle) or who)} under "
                f"condition {checks.listed(sorted(unread) or what)}. Select others (--reader, "
                "--condition)."
            )
        return study

    def in_order(self, conditions: Sequence[str | int] | None) -> "Study":
        """With only these conditions, given by name or by place, if any are given."""
        if conditions is None:
            return self
        return self.select(
            None, [self.conditions[i] for i in positions(self.conditions, conditions)]
        )

    def where(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> "Study":
        """The cases and readers whose variables have these values.

        `study.where(density="dense", site=["east", "west"])` keeps dense cases of either site.
        A name with spaces is written with underscores, or given in a mapping. None selects
        the cases whose value is missing.
        """
        kept = {"case": np.ones(len(self.truth), bool), "reader": np.ones(len(self.readers), bool)}
        subgroup = dict(self.subgroup)
        for given, wanted in {**(values or {}), **named}.items():
            name = self.variable_name(given)
            variable = self.variables[name]
            equal, subgroup[name] = variable.matching(wanted, name)
            kept[variable.belongs_to] &= equal
        cases = np.flatnonzero(kept["case"])
        study = replace(
            self._of_cases(cases),
            kept_cases=cases if self.kept_cases is None else self.kept_cases[cases],
            variables=self._variables_taken("case", cases),
            subgroup=subgroup,
        )
        readers = list(compress(self.readers, kept["reader"]))
        study = study._with_cells(self._cells_of(cases), self.conditions, readers)
        if not study.cells:
            asked = " and ".join(f"{k} = {checks.listed(v)}" for k, v in subgroup.items())
            raise DataError(f"There is no reading with {asked}. Ask for less (--where).")
        return study

    def _of_cases(self, cases: Integers) -> "Study":
        """With the truth, ids, clusters and weights of some cases only."""
        by_case = {name: getattr(self, name) for name in _BY_CASE}
        return replace(self, **{k: v[cases] for k, v in by_case.items() if v is not None})

    def _cells_of(self, cases: Integers) -> dict[Cell, Readings]:
        """The readings of some cases, which are numbered afresh."""
        number = np.full(len(self.truth), -1)
        number[cases] = np.arange(len(cases))
        return {
            key: Readings(number[cell.cases[inside]], cell.scores[inside])
            for key, cell in self.cells.items()
            if (inside := number[cell.cases] >= 0).any()
        }

    def variable_name(self, given: str) -> str:
        """A variable's name as the data have it. Letter case and underscores do not matter."""
        if found := spelled_as(str(given), self.variables):
            return found[0]
        problem = f"There is no variable {given!r}."
        if spelled_as(str(given), self.ignored_columns):
            problem = f"The column {given!r} is constant neither within cases nor within readers."
        choices = checks.listed(self.variables, 40) or "none"
        raise DataError(f"{problem} The columns that describe cases or readers are: {choices}.")

    def with_rating(
        self,
        column: str,
        *,
        order: Sequence[Any] | None = None,
        higher_is_positive: bool | None = None,
        missing: Sequence[Any] | None = None,
    ) -> "Study":
        """The same study with another of its columns as the rating, such as a yes/no recall.

        `order` lists the values from negative to positive. No and yes, 0 and 1, the truth's own
        words and scales of numbers need none. Two other numbers, such as 1 and 2, need it or
        `higher_is_positive`.
        `missing` lists the values that stand for no rating, as in `bml.read`.
        """
        if self.reread is None:
            raise DataError(f"There is no other column {column!r}: the study was not a table.")
        other = self.reread(column, order, higher_is_positive, missing)
        study = replace(
            self,
            higher_is_positive=other.higher_is_positive,
            orders=other.orders,
            columns=other.columns,
            ignored_columns=other.ignored_columns,
        )._with_cells(
            other.cells if self.kept_cases is None else other._cells_of(self.kept_cases),
            self.conditions if "condition" in self.columns else other.conditions,
            self.readers,
        )
        if not study.cells:
            raise DataError(f"The column {column!r} is empty for these readers and cases.")
        return study

    def _with_cells(
        self, cells: Mapping[Cell, Readings], conditions: Iterable[str], readers: Collection[str]
    ) -> "Study":
        """The study of these conditions and readers, less those that have no reading."""
        cells = {key: cells[key] for key in product(conditions, readers) if key in cells}
        at_work, place = {reader for _, reader in cells}, places(self.readers)
        left = tuple(reader for reader in readers if reader in at_work)
        return replace(
            self,
            conditions=tuple(dict.fromkeys(condition for condition, _ in cells)),
            readers=left,
            cells=cells,
            variables=self._variables_taken("reader", [place[reader] for reader in left]),
        )

    def _variables_taken(self, kind: str, kept: Any) -> dict[str, Variable]:
        return {
            name: variable.take(kept) if variable.belongs_to == kind else variable
            for name, variable in self.variables.items()
        }

    def to_frame(self) -> "pd.DataFrame":
        """One row per reading: condition, reader, case, truth and rating, then the variables.

        Cases without ids are numbered from 1. `cluster` and `count` appear where the study has
        them. Ratings are as they were read, whichever their direction.
        """
        import pandas as pd

        keys = self._ordered_cells()
        sizes = [len(self.cells[key].cases) for key in keys]
        case = np.concatenate([self.cells[key].cases for key in keys])
        condition, reader = np.repeat(np.array(keys, dtype=object).T, sizes, axis=1)
        ratings = np.concatenate([self._as_read(key[0], self.cells[key].scores) for key in keys])
        orders = {self.orders.get(condition) for condition in self.conditions}
        if len(orders) == 1 and (order := orders.pop()):
            ratings = pd.Categorical(ratings, order, ordered=True)
        columns = {
            "condition": condition,
            "reader": reader,
            "case": case + 1 if self.case_ids is None else self.case_ids[case],
            "truth": self.truth[case].astype(np.int64),
            "rating": ratings,
        }
        if self.clusters is not None:
            columns["cluster"] = self.clusters[case]
        if self.weights is not None:
            columns["count"] = self.weights[case].astype(np.int64)
        for name, variable in self.variables.items():
            rows = (
                case
                if variable.belongs_to == "case"
                else pd.Index(self.readers).get_indexer(reader)
            )
            heading = f"{name} (variable)" if name in (*columns, "cluster", "count") else name
            columns[heading] = variable.values[rows]
        return pd.DataFrame(columns)

    def ratings(
        self, reader: str | int | None = None, conditions: Names = None
    ) -> Ratings | PairedRatings:
        """One reader's ratings: `Ratings` for one condition, `PairedRatings` for more."""
        study = self.select(reader, conditions)
        if len(study.readers) > 1:
            raise DataError(
                f"The study has {len(study.readers)} readers ({checks.listed(study.readers)}), "
                "whose ratings cannot be pooled. Name one with reader= (--reader), or analyse "
                "them together with mrmc."
            )
        return study._combine({c: (c, study.readers[0]) for c in study.conditions})

    def readings(self) -> tuple[PairedRatings | Ratings, list[Cell]]:
        """A column for each (condition, reader) with a reading, and those pairs, by condition."""
        keys = self._ordered_cells()
        anonymous = self.readers == (SOLE_READER,)
        names = {c if anonymous else f"{c}, reader {r}": (c, r) for c, r in keys}
        return self._combine(names), keys

    def to_dict(self) -> dict[str, Any]:
        """What was read, in types that JSON takes."""
        read = self._of_cases(self._cases_read(list(self.cells)))
        n_negative, n_positive = map(int, np.bincount(read.truth, read.weights, 2))
        return {
            "format": self.source_format,
            "sha256": self.sha256,
            "n_negative": n_negative,
            "n_positive": n_positive,
            "n_clusters": None if read.clusters is None else len(np.unique(read.clusters)),
            "conditions": list(self.conditions),
            "readers": list(self.readers),
            "unmatched": [kind for kind in self.unmatched if len(getattr(self, kind)) > 1],
            **self._design(),
            "higher_is_positive": {c: self.higher_is_positive[c] for c in self.conditions},
            "scales": {condition: self._scale(condition) for condition in self.conditions},
            "order": {c: list(self.orders[c]) for c in self.conditions if c in self.orders},
            "columns": {role: list(names) for role, names in self.columns.items()},
            "ignored_columns": list(self.ignored_columns),
            "variables": {name: v.belongs_to for name, v in self.variables.items()},
            "where": dict(self.subgroup),
            "requested_test": asdict(self.requested_test) if self.requested_test else None,
            "notes": list(self.notes),
        }

    def describe(self) -> str:
        """What was read, one fact per line."""
        return describe(self.to_dict())

    def __repr__(self) -> str:
        return f"<Study: conditions {counted(self.conditions)}, readers {counted(self.readers)}>"

    def _ordered_cells(self) -> list[Cell]:
        return [key for key in product(self.conditions, self.readers) if key in self.cells]

    def _combine(self, columns: Mapping[str, Cell]) -> Ratings | PairedRatings:
        for kind in self.unmatched:
            if len(names := getattr(self, kind)) > 1:
                raise DataError(
                    f"Nothing says which cases the {kind} {checks.listed(names)} share. Select "
                    f"one with {kind}= (--{kind[:-1]}), or give one row per reading and name the "
                    "column of case ids with case= (--case)."
                )
        rows = self._cases_read(list(columns.values()))
        if len(rows) * len(columns) > MAX_GRID:
            raise DataError(
                f"{len(columns):,} sets of readings by {len(rows):,} cases is past the limit of "
                f"{MAX_GRID:,}. Select fewer (--reader, --condition)."
            )
        scales, categories = {}, np.full((len(columns), len(rows)), -1, np.int32)
        for own, (name, key) in zip(categories, columns.items(), strict=True):
            cases, scores = self.cells[key]
            order = self.orders.get(key[0])
            parsed = Scores(scores, np.isnan(scores), np.array(order, object) if order else None)
            _, scales[name], own[np.searchsorted(rows, cases)] = parsed.categorise(
                self.truth[cases],
                self.higher_is_positive[key[0]],
                None if self.weights is None else False,
            )
        part = self._of_cases(rows)
        weight = np.ones(len(rows)) if part.weights is None else part.weights
        table = Cases(part.truth, categories, weight, part.clusters)
        # Two sets of one file's cases must not be taken as independent.
        origin = Origin(part.truth) if part.weights is None else table.origin()
        if self.sha256:
            origin = Origin(f"{self.sha256} {self.source_format} {self.subgroup}", rows)
        table = table.take(weight > 0, list(range(len(scales))))
        pair = PairedRatings.of(scales, table, part.case_ids, origin)
        return pair if len(columns) > 1 else pair[0]

    def _cases_read(self, keys: Sequence[Cell]) -> Integers:
        return cases_in([np.sort(self.cells[key].cases) for key in keys])

    def _as_read(self, condition: str, scores: Floats) -> NDArray[Any]:
        if order := self.orders.get(condition):
            return np.array(order, dtype=object)[scores.astype(np.intp)]
        return scores

    def _design(self) -> dict[str, Any]:
        """What is missing. Readings that the design never called for are not."""
        # A condition and a reader that occur only with each other are an algorithm.
        conditions, readers = (Counter(names) for names in zip(*self.cells, strict=True))
        alone = [key for key in self.cells if conditions[key[0]] == readers[key[1]] == 1]
        keys = [key for key in self._ordered_cells() if [key] != alone] or alone
        design = Design.of({key: np.sort(self.cells[key].cases) for key in keys})
        name = design.name + (f", with {alone[0][1]!r} apart" if len(alone) == 1 else "")
        return {
            "design": name if len(self.readers) > 1 and not self.unmatched else None,
            "n_missing_readings": design.n_missing_readings,
            "n_empty_cells": len(design.absent),
        }

    def _scale(self, condition: str) -> dict[str, Any]:
        """The lowest and highest rating in use, and the number of different ones."""
        cells = (self.cells.get((condition, reader)) for reader in self.readers)
        levels = np.unique(np.concatenate([cell.scores for cell in cells if cell]))
        lowest, highest = self._as_read(condition, levels[[0, -1]]).tolist()
        return {"lowest": lowest, "highest": highest, "n_categories": len(levels)}


def _chosen(wanted: Names, present: Sequence[str], kind: str) -> dict[str, int]:
    known = places(present)
    if wanted is None:
        return known
    several: Any = [wanted] if np.isscalar(wanted) else wanted
    names = [checks.label_text(name) for name in several]
    if unknown := [name for name in names if name not in known]:
        raise DataError(
            f"There is no {kind} {checks.listed(unknown)}. "
            f"Choose from {checks.listed(present, 40)} (--{kind})."
        )
    if len(set(names)) < max(len(names), 1):
        raise DataError(f"Select one or more {kind}s, each once, not [{checks.listed(names)}].")
    return places(names)
