"""A whole observer study: what each reader said of each case under each condition."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

import binormal_ml
from binormal_ml.arrays import Booleans, Floats, Integers, frozen
from binormal_ml.data import checks
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scores
from binormal_ml.errors import DataError

SOLE_READER = "reader"
MAX_GRID = 100_000_000
Cell = tuple[str, str]  # (condition, reader)
Names = str | int | Sequence[str | int] | None


@dataclass(frozen=True)
class RequestedTest:
    """The comparison that a CORROC2 input file asks for."""

    kind: Literal["area", "bivariate", "tpf"]
    fpf: float | None = None


class Readings(NamedTuple):
    """The cases that one reader read under one condition, and their scores."""

    cases: Integers
    scores: Floats  # places in the order, where the condition has one


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Ratings by condition, reader and case. Build it with `bml.read` or `Study.from_frame`.

    Attributes
    ----------
    conditions, readers : tuple of str
        Names in a header keep its order. Names down a column are sorted, numbers by value
        ("R2" before "R10"), so the order of the rows never matters.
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
    notes: tuple[str, ...] = ()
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
        return replace(
            self,
            conditions=tuple(c for c in what if c in used_conditions),
            readers=tuple(r for r in who if r in used_readers),
            cells=cells,
        )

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
        condition, reader = _places(self.conditions), _places(self.readers)
        keys = sorted(self.cells, key=lambda key: (condition[key[0]], reader[key[1]]))
        anonymous = self.readers == (SOLE_READER,)
        names = {c if anonymous else f"{c}, reader {r}": (c, r) for c, r in keys}
        return self._combine(names), keys

    def _combine(self, columns: Mapping[str, Cell]) -> Ratings | PairedRatings:
        for kind in self.unmatched:
            if len(names := getattr(self, kind)) > 1:
                raise DataError(
                    f"Nothing says which cases the {kind} {checks.listed(names)} share. Select "
                    f"one with {kind}= (--{kind[:-1]}), or give a row a reading and name the "
                    "column of case ids with case= (--case)."
                )
        rows = self._cases_read(list(columns.values()))
        if len(rows) * len(columns) > MAX_GRID:
            raise DataError(
                f"{len(columns):,} sets of readings by {len(rows):,} cases is past the limit of "
                f"{MAX_GRID:,}. Select fewer (--reader, --condition)."
            )
        scores = {name: self._column(key, rows) for name, key in columns.items()}
        upward = {name: self.higher_is_positive[key[0]] for name, key in columns.items()}
        orders: dict[str, Any] = {name: self.orders.get(key[0]) for name, key in columns.items()}
        truth = self.truth[rows]
        weights = None if self.weights is None else self.weights[rows]
        shared: dict[str, Any] = {
            "case_ids": None if self.case_ids is None else self.case_ids[rows],
            "cluster": None if self.clusters is None else self.clusters[rows],
            "continuous": None if weights is None else False,
        }
        for name, key in columns.items():
            checks.both_classes(*self._sizes(self.cells[key].cases), f"The readings of {name!r}")
        if len(columns) > 1:
            pair = PairedRatings.from_scores(
                truth, scores, higher_is_positive=upward, order=orders, **shared
            )
            return pair if weights is None else _weighted(pair, weights)
        [(name, score)] = scores.items()
        if weights is None:
            shared |= {"higher_is_positive": upward[name], "order": orders[name], "name": name}
            return Ratings.from_scores(truth, score, **shared)
        parsed = Scores.parse(score, name, len(rows), orders[name])
        counts, scale, categories = parsed.categorise(truth, upward[name], False)
        counts[:] = 0
        np.add.at(counts, (truth.astype(np.intp), categories), weights)
        return Ratings(frozen(counts), scale, name)

    def _cases_read(self, keys: Sequence[Cell]) -> Integers:
        cases = np.sort(np.concatenate([self.cells[key].cases for key in keys]))
        return cases[np.r_[True, cases[1:] != cases[:-1]]]

    def _column(self, key: Cell, rows: Integers) -> NDArray[Any]:
        cases, scores = self.cells[key]
        if order := self.orders.get(key[0]):
            scores = np.array(order, dtype=object)[scores.astype(np.intp)]
        column = np.full(len(rows), np.nan, dtype=scores.dtype)
        column[np.searchsorted(rows, cases)] = scores
        return column

    def _sizes(self, rows: Integers) -> tuple[int, int]:
        weights = None if self.weights is None else self.weights[rows]
        negative, positive = np.bincount(self.truth[rows], weights, 2)
        return int(negative), int(positive)

    def _n_missing(self) -> int:
        """Cases that a cell lacks, among the cells that are known to share their cases."""
        groups: dict[tuple[str, ...], list[Cell]] = {}
        apart = [kind in self.unmatched for kind in ("conditions", "readers")]
        for key in self.cells:
            group = tuple(name for name, own in zip(key, apart, strict=True) if own)
            groups.setdefault(group, []).append(key)
        full = sum(len(keys) * sum(self._sizes(self._cases_read(keys))) for keys in groups.values())
        return full - sum(sum(self._sizes(cell.cases)) for cell in self.cells.values())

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
            "n_missing_readings": self._n_missing(),
            "n_empty_cells": len(self.conditions) * len(self.readers) - len(self.cells),
            "higher_is_positive": {c: self.higher_is_positive[c] for c in self.conditions},
            "order": {c: list(self.orders[c]) for c in self.conditions if c in self.orders},
            "columns": {role: list(names) for role, names in self.columns.items()},
            "ignored_columns": list(self.ignored_columns),
            "requested_test": asdict(self.requested_test) if self.requested_test else None,
            "notes": list(self.notes),
        }

    def describe(self) -> str:
        """What was read, a fact a line."""
        facts = self.to_dict()
        cases = f"{facts['n_negative']} negative, {facts['n_positive']} positive"
        if facts["n_clusters"]:
            cases += f", in {facts['n_clusters']} clusters"
        if facts["unmatched"]:
            cases += f", summed over {' and '.join(facts['unmatched'])} (no case ids match them)"
        missing = str(facts["n_missing_readings"] or "none")
        if facts["n_empty_cells"]:
            missing += f"; {facts['n_empty_cells']} pairs of reader and condition have no reading"
        lower = [c for c in self.conditions if not self.higher_is_positive[c]]
        direction = f"{'lower' if lower else 'higher'} ratings mean positive"
        if 0 < len(lower) < len(self.conditions):
            direction += f" in {checks.listed(lower)}, higher ratings in the rest"
        orders = dict.fromkeys(" < ".join(order) for order in facts["order"].values())
        anonymous = self.readers == (SOLE_READER,)
        test = self.requested_test
        lines = {
            "Format": self.source_format,
            "Cases": cases,
            "Conditions": _counted(self.conditions),
            "Readers": "1" if anonymous else _counted(self.readers),
            "Missing readings": missing,
            "Direction": direction,
            "Order": "; ".join(orders),
            "Columns": "; ".join(f"{k} {checks.listed(v)}" for k, v in self.columns.items()),
            "Ignored columns": checks.listed(self.ignored_columns),
            "Requested test": test and test.kind + (f" at FPF {test.fpf:g}" if test.fpf else ""),
        }
        entries = [*lines.items(), *(("Note", note) for note in self.notes)]
        return "\n".join(f"{title}: {text}" for title, text in entries if text)

    def __repr__(self) -> str:
        return f"<Study: conditions {_counted(self.conditions)}, readers {_counted(self.readers)}>"


def _counted(names: Sequence[str]) -> str:
    return f"{len(names)} ({checks.listed(names)})"


def _places(names: Sequence[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


def _chosen(wanted: Names, present: Sequence[str], kind: str) -> dict[str, int]:
    known = _places(present)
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
    return _places(names)


def _weighted(pair: PairedRatings, weights: Floats) -> PairedRatings:
    everything = list(range(len(pair.conditions)))
    return replace(pair, cases=replace(pair.cases, weight=weights))._subset(weights > 0, everything)
