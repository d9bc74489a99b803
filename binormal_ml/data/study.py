"""A whole observer study: what each reader said of each case under each condition."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

import binormal_ml
from binormal_ml.data import checks
from binormal_ml.data.cells import Cells, Readings, grouped, places
from binormal_ml.data.description import SOLE_READER, counted, describe
from binormal_ml.data.paired import PairedRatings, positions
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.variables import Cell, OtherColumns, Variable, spelled_as
from binormal_ml.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

Names = str | int | Sequence[str | int] | None


@dataclass(frozen=True)
class RequestedTest:
    """The comparison that a CORROC2 input file asks for."""

    kind: Literal["area", "bivariate", "tpf"]
    fpf: float | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Study(Cells):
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

    columns: Mapping[str, list[str]] = field(default_factory=dict)
    ignored_columns: tuple[str, ...] = ()
    variables: Mapping[str, Variable] = field(default_factory=dict)
    other_columns: OtherColumns | None = None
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
        cells = {key: cell for key, cell in self.cells.items() if key[0] in what and key[1] in who}
        used_conditions, used_readers = {c for c, _ in cells}, {r for _, r in cells}
        idle = [] if readers is None else [r for r in who if r not in used_readers]
        unread = [] if conditions is None else [c for c in what if c not in used_conditions]
        if idle or unread:
            raise DataError(
                f"There is no reading by reader {checks.listed(idle or who)} under condition "
                f"{checks.listed(unread or what)}. Select others (--reader, --condition)."
            )
        chosen = self.conditions_chosen or conditions is not None
        return replace(self, conditions_chosen=chosen)._with_cells(cells, what, who)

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
            equal = variable.equal_to(wanted, name)
            kept[variable.belongs_to] &= equal
            subgroup[name] = [checks.label_text(level) for level in variable.take(equal).levels]
            if variable.missing[equal].any():
                subgroup[name].append("missing")
        readers = places(np.array(self.readers, dtype=object)[kept["reader"]].tolist())
        cases, number = kept["case"], np.cumsum(kept["case"]) - 1
        cells = {
            key: Readings(number[cell.cases[inside]], cell.scores[inside])
            for key, cell in self.cells.items()
            if key[1] in readers and (inside := cases[cell.cases]).any()
        }
        if not cells:
            asked = " and ".join(f"{k} = {checks.listed(v)}" for k, v in subgroup.items())
            raise DataError(f"There is no reading with {asked}. Ask for less (--where).")
        return replace(
            self,
            truth=self.truth[cases],
            case_ids=None if self.case_ids is None else self.case_ids[cases],
            clusters=None if self.clusters is None else self.clusters[cases],
            weights=None if self.weights is None else self.weights[cases],
            variables=self._variables_taken("case", cases),
            other_columns=self.other_columns and self.other_columns.of_cases(cases, number),
            subgroup=subgroup,
        )._with_cells(cells, self.conditions, readers)

    def variable_name(self, given: str) -> str:
        """A variable's name as the data have it. Letter case and underscores do not matter."""
        if found := spelled_as(str(given), self.variables):
            return found[0]
        problem = f"There is no variable {given!r}."
        if spelled_as(str(given), self.ignored_columns):
            problem = f"The column {given!r} is constant neither within cases nor within readers."
        if not self.variables:
            raise DataError(f"{problem} The study has no other column that describes either.")
        raise DataError(f"{problem} Choose from {checks.listed(self.variables, 40)}.")

    def with_rating(
        self,
        column: str,
        *,
        order: Sequence[Any] | None = None,
        higher_is_positive: bool = True,
        missing: Sequence[Any] | None = None,
    ) -> "Study":
        """The same study with another of its columns as the rating, such as a yes/no recall.

        `order` lists the labels from lowest to highest. Numbers and yes/no need none.
        `missing` lists the values that stand for no rating, as in `bml.read`.
        """
        others = self.other_columns
        if others is None or not (found := spelled_as(column, others.columns)):
            choices = checks.listed(others.columns, 40) if others else "none"
            raise DataError(f"There is no other column {column!r}. The others are: {choices}.")
        name = found[0]
        scores, labels = others.columns[name].as_scores(name, order, missing)
        conditions = [name] if others.name_conditions else list(self.conditions)
        cells = {}
        for place, rows in grouped(others.cell):
            condition, reader = others.cells[place]
            key = (name if others.name_conditions else condition, reader)
            if len(rated := rows[~np.isnan(scores[rows])]):
                cells[key] = Readings(others.case[rated], scores[rated])
        study = replace(
            self,
            higher_is_positive=dict.fromkeys(conditions, higher_is_positive),
            orders=dict.fromkeys(conditions, labels) if labels else {},
            columns={**self.columns, "rating": [name]},
            ignored_columns=tuple(other for other in self.ignored_columns if other != name),
        )._with_cells(cells, conditions, self.readers)
        if not study.cells:
            raise DataError(f"The column {name!r} is empty for these readers and cases.")
        return study

    def _with_cells(
        self, cells: Mapping[Cell, Readings], conditions: Iterable[str], readers: Iterable[str]
    ) -> "Study":
        """The study of these conditions and readers, less those that have no reading."""
        what, who = dict.fromkeys(conditions), dict.fromkeys(readers)
        cells = {key: cell for key, cell in cells.items() if key[0] in what and key[1] in who}
        used_conditions, used_readers = {c for c, _ in cells}, {r for _, r in cells}
        left = tuple(reader for reader in who if reader in used_readers)
        place = places(self.readers)
        return replace(
            self,
            conditions=tuple(condition for condition in what if condition in used_conditions),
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
        """A row a reading: condition, reader, case, truth and rating, then the variables.

        Cases without ids are numbered from 1. `cluster` and `count` appear where the study has
        them. Ratings are as they were read, whichever their direction.
        """
        import pandas as pd

        keys = self._ordered_cells()
        sizes = [len(self.cells[key].cases) for key in keys]
        case = np.concatenate([self.cells[key].cases for key in keys])
        place = places(self.readers)
        reader = np.repeat([place[name] for _, name in keys], sizes)
        ratings = np.concatenate([self._ratings_as_read(key) for key in keys])
        orders = {self.orders.get(condition) for condition in self.conditions}
        if len(orders) == 1 and (order := orders.pop()):
            ratings = pd.Categorical(ratings, order, ordered=True)
        columns = {
            "condition": np.repeat(np.array([name for name, _ in keys], dtype=object), sizes),
            "reader": np.array(self.readers, dtype=object)[reader],
            "case": case + 1 if self.case_ids is None else self.case_ids[case],
            "truth": self.truth[case].astype(np.int64),
            "rating": ratings,
        }
        if self.clusters is not None:
            columns["cluster"] = self.clusters[case]
        if self.weights is not None:
            columns["count"] = self.weights[case].astype(np.int64)
        for name, variable in self.variables.items():
            values = variable.values[case if variable.belongs_to == "case" else reader]
            columns[f"{name} (variable)" if name in (*columns, "cluster", "count") else name] = (
                values
            )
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
        return study._combine({c: (c, study.readers[0]) for c in study.conditions}, self._source)

    def readings(self) -> tuple[PairedRatings | Ratings, list[Cell]]:
        """A column for each (condition, reader) with a reading, and those pairs, by condition."""
        keys = self._ordered_cells()
        anonymous = self.readers == (SOLE_READER,)
        names = {c if anonymous else f"{c}, reader {r}": (c, r) for c, r in keys}
        return self._combine(names, self._source), keys

    @property
    def _source(self) -> str | None:
        """Which file's cases these are, so that two sets of them are not taken as independent."""
        return self.sha256 and f"{self.sha256} {self.source_format} {self.subgroup}"

    def to_dict(self) -> dict[str, Any]:
        """What was read, in types that JSON takes."""
        rows = self._cases_read(list(self.cells))
        n_negative, n_positive = self._sizes(rows)
        return {
            "format": self.source_format,
            "sha256": self.sha256,
            "n_negative": n_negative,
            "n_positive": n_positive,
            "n_clusters": None if self.clusters is None else len(np.unique(self.clusters[rows])),
            "conditions": list(self.conditions),
            "readers": list(self.readers),
            "unmatched": [kind for kind in self.unmatched if len(getattr(self, kind)) > 1],
            **self._gaps(),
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
        """What was read, a fact a line."""
        return describe(self.to_dict())

    def __repr__(self) -> str:
        return f"<Study: conditions {counted(self.conditions)}, readers {counted(self.readers)}>"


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
