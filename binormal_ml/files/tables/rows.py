"""Checks on a table's rows, which gather every fault with its place."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.data import checks
from binormal_ml.data.cells import grouped
from binormal_ml.data.codes import suspected_codes
from binormal_ml.data.variables import plain_order
from binormal_ml.errors import DataError
from binormal_ml.files.tables.evidence import combined, first_rows
from binormal_ml.files.tables.names import key
from binormal_ml.files.tables.options import Options, option
from binormal_ml.files.tables.repeats import refuse_explained
from binormal_ml.files.tables.table import MAX_FAULTS, Faults, Roles, Table
from binormal_ml.files.tables.values import Column, is_number, natural_key, quoted, text_of

_NO_DATA = "delete rows that hold no data, such as units or totals."


class Rows:
    """Reads a table role by role. Its results mean nothing until `faults` is found empty."""

    def __init__(self, table: Table, roles: Roles, options: Options, faults: Faults) -> None:
        self.table, self.roles, self.options, self.faults = table, roles, options, faults
        self.notes = list(table.notes)
        self._classes: Integers = np.zeros(len(table), dtype=np.intp)
        self._declared_missing = np.zeros(len(table), dtype=bool)

    def _cell(self, role: str, row: int) -> str:
        return quoted(self.table.frame[self.roles[role][0]].iloc[row])

    def _flag(self, wrong: Booleans, name: str, fault: str, remedy: str) -> None:
        cells = self.table[name].cells
        self.faults.add(
            np.flatnonzero(wrong),
            lambda row: f"{self.table.place(row)}: {quoted(cells.iloc[row])} in {name!r} {fault}",
            remedy,
        )

    def _missing(self, rows: Integers, role: str, remedy: str) -> None:
        def message(row: int) -> str:
            found = "" if (cell := self._cell(role, row)) == "''" else f" ({cell})"
            return f"{self.table.place(row)}: the {role} is missing{found}"

        self.faults.add(rows, message, remedy)

    def _column(self, role: str) -> Column:
        column = self.table[self.roles[role][0]]
        self._missing(
            np.flatnonzero(column.codes < 0), role, f"Fill in what is missing, and {_NO_DATA}"
        )
        return column

    def names(self, role: str) -> tuple[Integers, list[str]]:
        """Each row's reader or condition, and their names in natural order."""
        if role not in self.roles:
            return np.zeros(len(self.table), dtype=np.intp), []
        column = self._column(role)
        texts = [text_of(name) for name in column.labels]
        names = sorted(texts, key=natural_key)
        if getattr(column.cells.dtype, "ordered", False):
            stated = {text_of(name): i for i, name in enumerate(column.cells.cat.categories)}
            names.sort(key=lambda name: stated.get(name, 0))
        if column.classes.max() + 1 < len(texts):
            remedy = f"Spell each {role} one way, and give different ones different names."
            self._conflicts(column.classes, column.codes, role, role, remedy)
        return np.append(pd.Index(names).get_indexer(texts), -1)[column.codes], names

    def truth(self) -> Booleans:
        column, positive = self._column("truth"), self.options.positive
        self._classes = classes = column.classes.copy()
        if classes.max() > 1:
            usual = np.argsort(-np.bincount(classes[classes >= 0]), kind="stable")[:2]
            odd = (classes >= 0) & ~np.isin(classes, usual)
            two = ", ".join(self._cell("truth", int(np.argmax(classes == k))) for k in usual)
            remedy = f"The truth must have two values, such as {two}. Correct the others, and "
            self._flag(odd, self.roles["truth"][0], "is a third truth value", remedy + _NO_DATA)
            classes[odd] = -1
        elif len(column.labels):
            try:
                label = text_of(positive) if isinstance(positive, str) else positive
                if classes.max() == 0:
                    return np.full(len(classes), _is_positive(text_of(column.labels[0]), label))
                return checks.positive_cases(column.labels, label)[column.codes]
            except DataError as error:
                self.faults.overall(error)
        return np.zeros(len(classes), dtype=bool)

    def scores(
        self, name: str, condition: Integers, orders: Sequence[Sequence[str] | None]
    ) -> Floats:
        """A column's ratings as numbers that sort; `orders` has an entry a condition."""
        column, scores = self.table[name], np.full(len(self.table), np.inf)
        declared = column.among(self.options.codes)
        self._declared_missing |= declared
        for order in dict.fromkeys(orders):
            applies = np.array([*(other == order for other in orders), False])[condition]
            np.copyto(scores, column.ranks(order) if order else column.numbers, where=applies)
            scores[declared] = np.nan
            wrong = applies & np.isinf(scores)
            if order:
                remedy = f"Correct the rating, or add it to {option('order')}."
                self._flag(wrong, name, f"is not in the order {checks.listed(order)}", remedy)
                continue
            if wrong.any():
                self._flag(wrong, name, "is not a finite number", _text_remedy(column, wrong))
            remedy = (
                f"Give {option('decimal', '.')} if a point is the decimal mark, or "
                f"{option('decimal', ',')} if a comma is. The other mark then groups thousands."
            )
            self._flag(applies & column.ambiguous & ~declared, name, "is ambiguous", remedy)
        if "" not in self.options.codes:
            self._flag_codes(name, scores, condition, orders)
        return scores

    def _flag_codes(
        self, name: str, scores: Floats, condition: Integers, orders: Sequence[Sequence[str] | None]
    ) -> None:
        # A JAFROC workbook's marks are checked before they have a truth.
        classes = self.table[self.roles["truth"][0]].classes if "truth" in self.roles else None
        counts = self.table[self.roles["count"][0]].counts() if "count" in self.roles else None
        for number, rows in grouped(np.maximum(condition, 0)):
            if orders[number]:
                continue
            codes = suspected_codes(
                scores[rows],
                None if classes is None else classes[rows],
                None if counts is None else counts[rows],
            )
            if "birads" in key(name) and (scores[rows] == 0).any():
                codes = sorted({0.0, *codes})  # "incomplete", which is no degree of suspicion
            if codes:
                known, texts = self.options.codes, [text_of(code) for code in codes[:MAX_FAULTS]]
                remedy = (
                    f"Correct any slip. If {' or '.join(texts[:5])} stands for no rating, give "
                    f"{option('missing', known + texts)}. If it is a rating, give "
                    f"{option('missing', [*known, ''])}."
                )
                suspect = np.isin(scores, codes) & (condition == number)
                self._flag(suspect, name, "seems to be outside the other ratings' scale", remedy)

    def counts(self, cell: Integers, scores: Sequence[Floats]) -> Floats | None:
        if "count" not in self.roles:
            return None
        name = self.roles["count"][0]
        counts = self.table[name].counts()
        valid = (counts >= 0) & (counts <= checks.MAX_COUNT) & (counts == np.rint(counts))
        remedy = f"A count is a whole number from 0 to {checks.MAX_COUNT:g}; write 0 for no case."
        self._flag(~valid & ~self._declared_missing, name, "is not a count", remedy)
        entry = combined(
            cell - cell.min(), self._classes, *(pd.factorize(score)[0] for score in scores)
        )
        rated = np.flatnonzero((self._classes >= 0) & np.isfinite(scores).any(axis=0))
        remedy = f"Counts are never pooled. If each row is one case, give {option('count', '')}."
        self._repeats(entry, rated, "count", remedy)
        return np.where(valid, counts, 0)

    def cases(
        self, cell: Integers, placed: Booleans
    ) -> tuple[Integers, NDArray[Any] | None, Integers | None]:
        """Each row's case number, case id and cluster."""
        clusters = self._column("cluster").codes if "cluster" in self.roles else None
        if "case" not in self.roles:
            return np.arange(len(cell)), None, clusters
        case, ids = self._column("case").labelled
        if len(ids) in (0, len(cell)):  # no id comes twice
            return np.arange(len(cell)), ids[case] if len(ids) else case, clusters
        reading, numbered = combined(cell - cell.min(), case), case
        repeated = reading.max() + 1 < len(cell)
        if clusters is not None:
            self._conflicts(case, clusters, "case", "cluster", "Give each case one cluster.")
        elif repeated:
            remedy = (
                "Repeats of a case are not independent. Delete the repeat, name the column that "
                f"tells the rows apart with {option('reader')} or {option('condition')}, or take "
                f"each case's rows as a cluster with {option('cluster', self.roles['case'][0])}."
            )
            self._repeats(reading, np.flatnonzero(placed & (case >= 0)), "case", remedy)
        # An id that is itself the cluster is a patient, whose lesions may differ in truth.
        if not (repeated and self.roles["case"] == self.roles.get("cluster")):
            remedy = "Correct the truth, or give different cases different ids."
            self._conflicts(case, self._classes, "case", "truth", remedy)
        if repeated and clusters is not None:
            turn = pd.Series(case).groupby([reading, self._classes]).cumcount().to_numpy()
            numbered = combined(case, self._classes, turn)
            if cell.any():
                self.notes.append("Rows that repeat a case id are matched in the order given.")
        return numbered, ids[case], clusters

    def unrated(self, case: Integers, scores: Sequence[Floats], weights: Floats | None) -> None:
        """A blank rating is a missing reading, but a case with none at all would be lost."""
        blank = np.logical_and.reduce([np.isnan(score) for score in scores])
        if not len(rows := np.flatnonzero(blank)):
            return
        lost = ~np.isin(case[rows], case[~blank])
        if not self.options.skip_unrated:
            unexplained = ~self._declared_missing[rows] & (lost | bool(self.faults.count))
            remedy = (
                f"Fill in the rating, or leave such rows out with {option('skip_unrated', True)}."
            )
            self._missing(rows[unexplained], "rating", remedy)
        places = self.table.frame.index[rows].unique()
        note = f"No rating on {self.table.unit} {checks.listed(places, 5)}"
        if lost.any():
            size = len(np.unique(case[rows[lost]])) if weights is None else weights[rows].sum()
            note += f"; cases left out for having none: {size:.0f}"
        self.notes.append(note + ".")

    def _repeats(self, keys: Integers, rows: Integers, role: str, remedy: str) -> None:
        first = np.arange(len(keys))
        first[rows] = first_rows(keys, rows)
        if not len(again := rows[first[rows] != rows]):
            return
        refuse_explained(self.table, self.roles, keys, "case" if role == "case" else "category")

        def message(row: int) -> str:
            what = f"case {self._cell('case', row)}" if role == "case" else "a class's category"
            return f"{self.table.place(first[row], row)}: {what} appears twice"

        self.faults.add(again, message, remedy)

    def _conflicts(self, keys: Integers, found: Integers, key: str, role: str, remedy: str) -> None:
        """Rows whose value differs from the first that has their key."""
        known, first = np.flatnonzero((keys >= 0) & (found >= 0)), np.arange(len(keys))
        first[known] = first_rows(keys, known)
        self.faults.add(
            np.flatnonzero(found != found[first]),
            lambda row: (
                f"{self.table.place(first[row], row)}: "
                + (f"case {self._cell(key, row)} has a " if key != role else "")
                + f"conflicting {role}, {self._cell(role, first[row])} and {self._cell(role, row)}"
            ),
            remedy,
        )


def _is_positive(label: str, positive: Any) -> bool:
    """Whether a table of one class holds positives. Its sensitivity can still be studied."""
    named = text_of(positive).casefold()
    if named == label.casefold():
        return True
    if (pair := plain_order([label])) and named in ("", pair[1].casefold()):
        return label == pair[1]
    raise DataError(
        f"The truth holds one class only ({label!r}). An ROC curve needs both; if these cases "
        f"are all positive, give {option('positive', label)}."
    )


def _text_remedy(column: Column, wrong: Booleans) -> str:
    remedy = "Write each rating as a plain number, or leave it blank if there is none."
    words = list(dict.fromkeys(map(text_of, column.cells[wrong].iloc[:1000])))
    if len(words) <= 3 and column.is_numeric:
        remedy += f" If {' or '.join(map(quoted, words))} stands for no rating, "
        remedy += f"give {option('missing', words)}."
    labels = sorted((text_of(label)[:40] for label in column.labels[:31]), key=natural_key)
    if len(labels) <= 30 and not any("." in label and is_number(label) for label in labels):
        remedy += (
            f" If these are ordered labels ({checks.listed(labels, 30)}), give their order, "
            f"lowest first, with {option('order')}."
        )
    return remedy
