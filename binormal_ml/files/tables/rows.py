"""Checks on a table's rows, which gather every fault with its place."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.files.tables import values
from binormal_ml.files.tables.columns import Options, option
from binormal_ml.files.tables.table import Faults, Table, quoted, text_of


class Rows:
    """Reads a table role by role. Its results mean nothing until `faults` is found empty."""

    def __init__(
        self, table: Table, roles: Mapping[str, Sequence[str]], options: Options, faults: Faults
    ) -> None:
        self.table, self.roles, self.options = table, roles, options
        self.size = len(table.frame)
        self.faults = faults
        self.notes: list[str] = []
        self._classes: Integers = np.zeros(self.size, dtype=np.intp)

    def _cell(self, role: str, row: int) -> str:
        return quoted(self.table.frame[self.roles[role][0]].iloc[row])

    def _flag(self, wrong: Booleans, name: str, fault: str, remedy: str) -> None:
        column = self.table.frame[name]
        self.faults.add(
            np.flatnonzero(wrong),
            lambda row: f"{self.table.place(row)}: {quoted(column.iloc[row])} in {name!r} {fault}",
            remedy,
        )

    def _labels(self, role: str) -> tuple[Integers, NDArray[Any]]:
        column = self.table.frame[self.roles[role][0]]
        codes, found = values.labels(column, initials=role == "reader")
        self.faults.add(
            np.flatnonzero(codes < 0),
            lambda row: f"{self.table.place(row)}: the {role} is missing{_found(column.iloc[row])}",
            "Fill in what is missing, and delete rows that hold no data, such as units or totals.",
        )
        return codes, found

    def names(self, role: str) -> tuple[Integers, list[str]]:
        """Each row's reader or condition, and their names in natural order."""
        if role not in self.roles:
            return np.zeros(self.size, dtype=np.intp), []
        codes, found = self._labels(role)
        texts = [str(name) for name in found]
        dtype = self.table.frame[self.roles[role][0]].dtype
        names = sorted(texts, key=values.natural_key)
        if getattr(dtype, "ordered", False):
            stated = {text_of(name): place for place, name in enumerate(dtype.categories)}
            names.sort(key=lambda name: stated.get(name, 0))
        spelling = np.append(pd.factorize(np.array([t.casefold() for t in texts], "O"))[0], -1)
        if spelling.max() + 1 < len(texts):
            remedy = f"Spell each {role} one way, and give different ones different names."
            self._conflicts(spelling[codes], codes, role, role, remedy)
        return np.append(pd.Index(names).get_indexer(texts), -1)[codes], names

    def truth(self) -> Booleans:
        codes, found = self._labels("truth")
        merged, classes = pd.factorize(np.array([str(v).casefold() for v in found], dtype=object))
        self._classes = np.append(merged, -1).astype(np.min_scalar_type(-len(found) - 1))[codes]
        if len(classes) > 2:
            sizes = np.bincount(self._classes[codes >= 0])
            usual = np.argsort(-sizes, kind="stable")[:2]
            odd = (codes >= 0) & ~np.isin(self._classes, usual)
            remedy = (
                f"The truth must have two values, such as {checks.listed(classes[usual])}. Correct "
                "the others, and delete rows that hold no data, such as units or totals."
            )
            self._flag(odd, self.roles["truth"][0], "is a third truth value", remedy)
            self._classes[odd] = -1
        elif len(classes) == 2:
            positive = self.options.positive
            try:
                label = text_of(positive) if isinstance(positive, str) else positive
                return checks.positive_cases(found, label)[codes]
            except DataError as error:
                self.faults.overall(error)
        elif len(classes) == 1:
            return np.full(self.size, self._sole_class(classes[0]))
        return np.zeros(self.size, dtype=bool)

    def _sole_class(self, label: str) -> bool:
        """Whether a table of one class holds positives. Its sensitivity can still be studied."""
        named = self.options.positive
        if named is not None and text_of(named).casefold() == label:
            return True
        for negative, positive in checks._PLAIN_TRUTHS:
            if label in (negative, positive) and text_of(named).casefold() in ("", positive):
                return label == positive
        message = (
            f"The truth holds one class only ({label!r}). An ROC curve needs both; if these cases "
            f"are all positive, say so with {option('positive')}."
        )
        self.faults.overall(DataError(message))
        return False

    def scores(
        self, name: str, condition: Integers, orders: Sequence[Sequence[str] | None]
    ) -> Floats:
        """A column's ratings as numbers that sort; `orders` has an entry a condition."""
        column = self.table.frame[name]
        scores = np.empty(self.size)
        for order in dict.fromkeys(orders):
            shares = np.array([*(other == order for other in orders), order == orders[0]])
            own = True if shares.all() else shares[condition]
            if order is None:
                parsed, wrong = values.numbers(self.table, name, self.options.decimal, self.faults)
            else:
                parsed, wrong = values.ranks(column, order)
            np.copyto(scores, parsed, where=own)
            if not (wrong := wrong & own).any():
                continue
            if order is None:
                remedy = "Write each rating as a plain number, or leave it blank if there is none."
                if found := values.scale_labels(column):
                    remedy += (
                        f" If these are ordered labels ({checks.listed(found, 30)}), give their "
                        f"order, lowest first, with {option('order')}."
                    )
                self._flag(wrong, name, "is not a finite number", remedy)
            else:
                remedy = f"Correct the rating, or add it to {option('order')}."
                self._flag(wrong, name, f"is not in the order {checks.listed(order)}", remedy)
        return scores

    def counts(self, group: Integers, scores: Sequence[Floats]) -> Floats | None:
        if "count" not in self.roles:
            return None
        name = self.roles["count"][0]
        counts, _ = values.numbers(self.table, name, self.options.decimal, self.faults, counts=True)
        valid = (counts >= 0) & (counts <= checks.MAX_COUNT) & (counts == np.rint(counts))
        remedy = f"A count is a whole number from 0 to {checks.MAX_COUNT:g}; write 0 for no case."
        self._flag(~valid, name, "is not a count", remedy)
        keys = [group, self._classes, *scores]
        entry = pd.Series(group).groupby(keys, dropna=False).ngroup().to_numpy()
        self._repeats(
            np.where(self._classes < 0, -1, entry),
            lambda _: "the same class and rating are counted twice",
            "Counts are never pooled. Name the column that tells them apart with "
            f'{option("condition")} or {option("reader")}, or pass "" to {option("count")} if '
            "each row is one case.",
        )
        return counts

    def cases(
        self, group: Integers, placed: Booleans
    ) -> tuple[Integers, NDArray[Any] | None, Integers | None]:
        """Each row's case number, case id and cluster."""
        clusters = self._labels("cluster")[0] if "cluster" in self.roles else None
        if "case" not in self.roles:
            return np.arange(self.size), None, clusters
        column = self.table.frame[self.roles["case"][0]]
        if column.dtype == np.int64 and (np.diff(whole := column.to_numpy()) > 0).all():
            return np.arange(self.size), whole.copy(), clusters  # rising numbers cannot repeat
        case, ids = self._labels("case")
        if len(ids) == self.size:  # no id comes twice
            return np.arange(self.size), ids[case], clusters
        reading = group * len(ids)
        reading += case
        reading[~placed | (case < 0)] = -1
        numbered = case
        repeated = clusters is not None and _has_repeats(reading)
        if clusters is None:
            self._repeats(
                reading,
                lambda row: f"case {self._cell('case', row)} appears twice",
                "Repeats of a case are not independent. Delete the repeat, name the column that "
                f"tells the rows apart with {option('reader')} or {option('condition')}, or name "
                f"the clusters with {option('cluster')}.",
            )
        else:
            self._conflicts(case, clusters, "case", "cluster", "Give each case one cluster.")
        # An id that is itself the cluster is a patient, whose lesions may differ in truth.
        if not (repeated and self.roles["case"] == self.roles["cluster"]):
            remedy = "Correct the truth, or give different cases different ids."
            self._conflicts(case, self._classes, "case", "truth", remedy)
        if repeated:
            rows = pd.Series(case)
            turn = rows.groupby([reading, self._classes]).cumcount()
            numbered = rows.groupby([case, self._classes, turn], sort=False).ngroup().to_numpy()
            if group.max() > 0:
                self.notes.append("Rows that repeat a case id are matched in the order given.")
        return numbered, ids[case] if len(ids) else case, clusters

    def unrated(self, case: Integers, scores: Sequence[Floats]) -> list[str]:
        """A blank rating is a missing reading, but a case with none at all would be lost."""
        blank = np.logical_and.reduce([np.isnan(score) for score in scores])
        if not blank.any():
            return []
        rows = np.flatnonzero(blank)
        lost = ~np.isin(case[rows], case[~blank])
        if not self.options.skip_unrated and (lost.any() or self.faults.count):
            column = self.table.frame[self.roles["rating"][0]]
            self.faults.add(
                rows if self.faults.count else rows[lost],
                lambda row: (
                    f"{self.table.place(row)}: the rating is missing{_found(column.iloc[row])}"
                ),
                "Fill in the rating, or leave such rows out with skip_unrated=True "
                "(--skip-unrated).",
            )
        places = checks.listed(self.table.frame.index[rows[:1000]], 5).partition(" and ")[0]
        note = f"No rating on {self.table.unit} {places}"
        note += f" and {len(rows) - 5} more" * (len(rows) > 5)
        if lost.any():
            note += f"; cases left out for having none: {len(np.unique(case[rows[lost]]))}"
        return [note + "."]

    def _repeats(self, keys: Integers, message: Any, remedy: str) -> None:
        if _has_repeats(keys):
            first = _first_rows(pd.factorize(keys)[0], keys >= 0)
            self.faults.add(
                np.flatnonzero((keys >= 0) & (first != np.arange(self.size))),
                lambda row: f"{self.table.place(first[row], row)}: {message(row)}",
                remedy,
            )

    def _conflicts(self, keys: Integers, found: Integers, key: str, role: str, remedy: str) -> None:
        """Rows whose value differs from the first that has their key."""
        any_one = np.empty(keys.max(initial=0) + 2, dtype=found.dtype)
        any_one[keys] = found
        if (any_one[keys] == found).all():
            return
        known = (keys >= 0) & (found >= 0)
        first = _first_rows(keys, known)
        self.faults.add(
            np.flatnonzero(known & (found != found[first])),
            lambda row: (
                f"{self.table.place(first[row], row)}: "
                + (f"case {self._cell(key, row)} has a " if key != role else "")
                + f"conflicting {role}, {self._cell(role, first[row])} and {self._cell(role, row)}"
            ),
            remedy,
        )


def _found(cell: Any) -> str:
    return f" ({quoted(cell)})" if text_of(cell) else ""


def _has_repeats(keys: Integers) -> bool:
    if (top := keys.max(initial=0)) < 8 * len(keys):  # ticking off beats sorting
        seen = np.zeros(top + 2, dtype=bool)
        seen[keys] = True
        return bool(np.count_nonzero(seen[:-1]) < np.count_nonzero(keys >= 0))
    ordered = np.sort(keys)
    return bool(((ordered[1:] == ordered[:-1]) & (ordered[1:] >= 0)).any())


def _first_rows(keys: Integers, known: Booleans) -> Integers:
    """For each row, the first known row with its key."""
    backwards = np.flatnonzero(known)[::-1]
    first = np.zeros(keys.max() + 2, dtype=np.intp)
    first[keys[backwards]] = backwards
    return first[keys]
