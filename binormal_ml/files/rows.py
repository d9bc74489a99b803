"""From the rows of a table whose columns have roles to a `Study`, with every fault reported."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.data import checks
from binormal_ml.data.checks import listed, places
from binormal_ml.data.design import SOLE_READER, Cell
from binormal_ml.data.paired import per_condition
from binormal_ml.data.scale import distinct_labels
from binormal_ml.data.study import Readings, Study, Variable
from binormal_ml.errors import DataError
from binormal_ml.files.names import Options, option, readers_and_conditions, says, words
from binormal_ml.files.table import (
    Faults,
    Roles,
    Table,
    combined,
    constant_within,
    row_of_each,
    within_limit,
)
from binormal_ml.files.values import Column, natural_key, suspected_codes, texts

MAX_CELLS = 100_000
# Cells such as 4a, 3 mm and "not detected" are results, and leaving them out would bias the curve.
_RESULT = re.compile(
    r"(?i)\d|\bn\.?d\b|detect|determ|quantif|equivoc|trace|below|above|low|high|range|neg|pos|"
    r"\b(b[dlq]{2}|[lu]?lo[dq]|oor)\b"
)
_DIRECTION = "higher_is_positive= (--lower-is-positive)"


def assemble(
    table: Table, roles: Roles, options: Options, stated: Mapping[str, bool] | None = None
) -> Study:
    """Check every row, and match the readings by case. A format may have `stated` directions."""
    rows, rated = Rows(table, roles, options), roles["rating"]
    condition, by_row = rows.names("condition")
    reader, readers_by_row = rows.names("reader")
    headed = {} if "reader" in {*roles, *options.columns} else readers_and_conditions(rated)
    plain = len(rated) == 1 and words(rated[0]) in (["rating"], ["score"])
    headings = [headed.get(name, ("ratings" if plain else name, SOLE_READER)) for name in rated]
    conditions = by_row or list(dict.fromkeys(name for name, _ in headings))
    readers = readers_by_row or list(dict.fromkeys(name for _, name in headings))
    within_limit(len(conditions) * len(readers), MAX_CELLS, "readers × conditions")
    if isinstance(options.order, dict):
        per_condition(options.order, conditions, option("order"), None)
    cell = condition * len(readers) + reader

    truth = rows.truth()
    scores = [
        rows.scores(name, condition, by_row or [own])
        for name, (own, _) in zip(rated, headings, strict=True)
    ]
    weights = rows.counts()
    case, ids, clusters = rows.cases(cell)
    rows.unrated(case, scores, weights)
    rows.faults.raise_any()

    cells: dict[Cell, Readings] = {}
    groups = pd.Series(cell).groupby(cell).indices.items()
    for (number, members), (score, own) in product(groups, zip(scores, headings, strict=True)):
        what, who = divmod(number, len(readers))
        if len(read := members[~np.isnan(score[members])]):
            key = (by_row or [own[0]])[what], (readers_by_row or [own[1]])[who]
            cells[key] = Readings(case[read], score[read])
    if not cells:
        raise DataError(f"The table holds no rating in {listed(rated)}.")
    if idle := {*conditions, *readers}.difference(*cells):
        rows.notes.append(f"{listed(sorted(idle))} has no rating and is left out.")
    stated = stated or {}
    choices = per_condition(options.higher_is_positive, conditions, _DIRECTION, None)
    upward = {
        name: stated.get(name, True) if choice is None else bool(choice)
        for name, choice in zip(conditions, choices, strict=True)
    }
    if overruled := [name for name in stated if stated[name] != upward[name]]:
        rows.notes.append(f"The direction given overrules the file's for {listed(overruled)}.")
    variables = _variables(table, table.unused(roles), options.missing, case, reader)
    its_row = row_of_each(case)
    return Study(
        conditions=tuple(conditions),
        readers=tuple(readers),
        cells=cells,
        truth=truth[its_row],
        higher_is_positive=upward,
        orders=rows.orders,
        case_ids=None if ids is None else ids[its_row],
        clusters=None if clusters is None else clusters[its_row],
        weights=weights,
        unmatched=tuple(f"{r}s" for r in ("condition", "reader") if r in roles and ids is None),
        columns=roles,
        ignored_columns=tuple(table.unused(roles | {"others": [*options.where, *variables]})),
        variables=variables,
        reread=partial(_with_rating, table, roles, options),
        notes=tuple(dict.fromkeys(rows.notes)),
        source_format=table.source_format,
    ).select()


def _with_rating(
    table: Table, roles: Roles, options: Options, given: str, order: Any, upward: Any, missing: Any
) -> Study:
    """The same rows, with a column that has no role as their rating."""
    if not (found := checks.spelled_as(given, others := table.unused(roles))):
        raise DataError(f"There is no other column {given!r}. There are: {listed(others, 40)}.")
    column = table[found[0]]
    codes = column.off_scale(options.missing) + ([] if missing is None else texts(missing) or [""])
    labels = texts(pd.unique(column.cells[(column.codes >= 0) & ~column.among(codes)]))
    # Two codes other than no and yes could be meant either way.
    unclear = column.kind == "text" or (len(labels) < 3 and upward is None)
    words = checks.truth_words(table[roles["truth"][0]].labels, options.positive, options.negative)
    if unclear and not (order or column.stated_order or column.as_calls(words, codes)):
        raise DataError(
            f"Which value of {found[0]!r} is positive? It holds {listed(labels, 30)}. List them "
            "all, from negative to positive, with order= (--decision-order)."
        )
    roles = {role: names for role, names in roles.items() if role != "call"} | {"rating": found}
    own = replace(options, order=order, higher_is_positive=upward, missing=codes, skip_unrated=True)
    return assemble(table, roles, own)


class Rows:
    """Reads a table role by role. Its results mean nothing until `faults` is found empty."""

    def __init__(self, table: Table, roles: Roles, options: Options) -> None:
        self.table, self.roles, self.options = table, roles, options
        self.faults, self.notes = Faults(table), list(table.notes)
        self.orders: dict[str, tuple[str, ...]] = {}
        self.truth_words: dict[str, bool] = {}
        self._declared_missing = np.zeros(len(table), dtype=bool)

    def _filled(self, role: str) -> Column:
        name = self.roles[role][0]
        remedy = (
            "Fill in what is missing, and delete rows that hold no data, such as units or totals. "
            f"{option('where')} reads only the rows that have the values which you name."
        )
        self.faults.add(self.table[name].codes < 0, name, f"the {role} is missing", remedy)
        return self.table[name]

    def names(self, role: str) -> tuple[Integers, list[str]]:
        """Each row's reader or condition, and their names in natural order."""
        if role not in self.roles:
            return np.zeros(len(self.table), dtype=np.intp), []
        column = self._filled(role)
        found, stated = texts(column.labels), places(column.stated_order)
        names = sorted(found, key=lambda name: (stated.get(name, 0), natural_key(name)))
        if column.classes.max() + 1 < len(found):
            remedy = f"Spell each {role} one way, and give different ones different names."
            fault = f"the {role} {{}} is spelled in two ways"
            self.faults.conflicts(column.classes, column.codes, self.roles[role][0], fault, remedy)
        return np.append(pd.Index(names).get_indexer(found), 0)[column.codes], names

    def truth(self) -> Booleans:
        column, options = self._filled("truth"), self.options
        if len(column.labels):
            self.truth_words = checks.truth_words(column.labels, options.positive, options.negative)
        classes = [self.truth_words[checks.folded(label)] for label in column.labels]
        return np.array([*classes, False])[column.codes]

    def scores(self, name: str, condition: Integers, conditions: list[str]) -> Floats:
        """A column's ratings as numbers that sort. Each condition has a scale of its own."""
        column, scores = self.table[name], np.full(len(self.table), np.nan)
        declared = column.among(self.options.missing)
        self._declared_missing |= declared
        calls = column.kind == "text" and column.as_calls(self.truth_words, self.options.missing)
        for number, what in enumerate(conditions):
            rows = (condition == number) & ~declared
            order = self.options.order_for(what) or column.stated_order
            if order:
                ranks = column.ranks(places(distinct_labels(order, option("order"))))
                remedy = f"Correct the rating, or add it to {option('order')}."
                fault = f"{{}} in {name!r} is not in the order {listed(order)}"
                self.faults.add(rows & np.isinf(ranks), name, fault, remedy)
            elif calls:
                ranks, order = column.ranks(calls[0]), list(calls[1])
            else:
                ranks = self._numbers(name, rows)
            np.copyto(scores, ranks, where=rows)
            if order and "call" not in self.roles:
                self.orders.setdefault(what, tuple(order))
        if says(name, "confidence") and "call" not in self.roles and self.table.unused(self.roles):
            self.notes.append(
                "Confidence is taken to run from surely negative to surely positive. If it is "
                f"confidence in a call, name the call with {option('call')}."
            )
        return self._signed(name, scores) if "call" in self.roles else scores

    def _numbers(self, name: str, rows: Booleans) -> Floats:
        column, missing = self.table[name], self.options.missing
        numbers, measured = column.numbers, rows & (column.beyond == 0)
        if (wrong := measured & np.isinf(numbers)).any():
            fault = f"{{}} in {name!r} is not a finite number"
            self.faults.add(wrong, name, fault, _text_remedy(column, wrong, missing))
        remedy = (
            f"Give {option('decimal', '.')} if a point is the decimal mark, or "
            f"{option('decimal', ',')} if a comma is. The other mark then groups thousands."
        )
        self.faults.add(rows & column.ambiguous, name, f"{{}} in {name!r} is ambiguous", remedy)
        used = measured
        for count in self.roles.get("count", []):
            used = measured & (self.table[count].counts() != 0)
        if codes := suspected_codes(numbers[used]):
            # An algorithm's probabilities may share a column with the readers' whole numbers.
            reader = self.table.keys(self.roles)
            apart = np.isin(reader, reader[used & (numbers % 1 > 0)])
            codes = suspected_codes(numbers[used & apart]) + suspected_codes(numbers[used & ~apart])
        if "birads" in "".join(words(name)) and (numbers[used] == 0).any():
            codes.append(0.0)  # its code for "incomplete", which is no degree of suspicion
        if codes and "" not in missing:
            found = texts(codes[:20])
            remedy = (
                f"Correct any slip. If {' or '.join(found)} stands for no rating, give "
                f"{option('missing', missing + found)}. If it is a rating, give "
                f"{option('missing', [*missing, ''])}."
            )
            fault = f"{{}} in {name!r} seems to be outside the other ratings' scale"
            self.faults.add(measured & np.isin(numbers, codes), name, fault, remedy)
        for sign in (-1, 1):
            if (beyond := rows & (column.beyond == sign)).any():
                numbers = sign * self._beyond_limit(name, sign * numbers, rows, beyond)
        return numbers

    def _beyond_limit(self, name: str, numbers: Floats, rows: Booleans, beyond: Booleans) -> Floats:
        """The numbers, with those beyond an assay's limit tied above all the others."""
        known = rows & np.isfinite(numbers)
        # A limit that is not given, as in <LOD, is taken to be at the last measured value.
        limits = numbers[known & beyond]
        limit = limits.min() if len(limits) else numbers[known].max(initial=-np.finfo(float).max)
        shown = listed(dict.fromkeys(texts(self.table[name].cells[beyond])), 3)
        past = known & ~beyond & (numbers > limit)
        if not self.options.tie_at_limit:
            remedy = (
                "Values beyond a limit cannot be ranked against those measured there. Correct any "
                f"slip, or let them all tie with {option('tie_at_limit', True)}."
            )
            self.faults.add(past, name, f"{{}} in {name!r} is measured, but also {shown}", remedy)
        tied = beyond | past
        self.notes.append(f"{tied.sum():,} values of {name!r} ({shown}) tie beyond all the others.")
        at_limit = (numbers[known & ~tied] == limit).any()
        return np.where(tied, np.nextafter(limit, np.inf) if at_limit else limit, numbers)

    def _signed(self, name: str, confidence: Floats) -> Floats:
        """One scale, from a sure negative call to a sure positive one."""
        place = self.roles["rating"].index(name)
        call, positive = self.roles["call"][place], self.options.calls[place]
        column, declared = self.table[call], self.table[call].among(self.options.missing)
        self._declared_missing |= declared
        labels = texts(column.labels[np.unique(column.codes[~declared & (column.codes >= 0)])])
        try:
            is_positive = checks.truth_words(labels, positive)
        except DataError:
            raise DataError(
                f"The calls in {call!r} are {listed(labels)}. Give {option('call')} those that are "
                f"positive, so that one is left. Name any that is no call with {option('missing')}."
            ) from None
        signs = column.ranks({label: 2 * is_positive[checks.folded(label)] - 1 for label in labels})
        # The least confidence must be above 0, or the two calls would tie there.
        least = confidence[np.isfinite(confidence)].min(initial=1)
        self.notes.append(f"The rating is the confidence {name!r}, negated for negative calls.")
        return np.where(np.isfinite(signs), signs, np.nan) * (
            confidence + (1 - least) * (least <= 0)
        )

    def counts(self) -> Floats | None:
        if "count" not in self.roles:
            return None
        name = self.roles["count"][0]
        numbers = self.table[name].counts()
        valid = (numbers >= 0) & (numbers <= checks.MAX_COUNT) & (numbers == np.rint(numbers))
        remedy = f"A count is a whole number from 0 to {checks.MAX_COUNT:g}; write 0 for no case."
        self.faults.add(~valid & ~self._declared_missing, name, "{} is not a count", remedy)
        return np.where(valid, numbers, 0)

    def cases(self, cell: Integers) -> tuple[Integers, NDArray[Any] | None, Integers | None]:
        """Each row's case number, case id and cluster."""
        clusters = self._filled("cluster").codes if "cluster" in self.roles else None
        if "case" not in self.roles:
            return np.arange(len(cell)), None, clusters
        name, column = self.roles["case"][0], self._filled("case")
        case, ids = column.codes, column.labels
        if len(ids) in (0, len(cell)):  # no id comes twice
            return np.arange(len(cell)), ids[case] if len(ids) else case, clusters
        reading, numbered = combined(cell, case), np.maximum(case, 0)
        repeated, truth = reading.max() + 1 < len(cell), self.table[self.roles["truth"][0]].classes
        if clusters is not None:
            fault, remedy = "case {} is in two clusters", "Give each case one cluster."
            self.faults.conflicts(case, clusters, name, fault, remedy)
        # An id that is itself the cluster is a patient, whose lesions may differ in truth.
        if not (repeated and [name] == self.roles.get("cluster")):
            remedy = "Correct the truth, or give different cases different ids."
            self.faults.conflicts(case, truth, name, "case {} has a conflicting truth", remedy)
        if repeated and clusters is not None:
            turn = pd.Series(case).groupby([reading, truth]).cumcount().to_numpy()
            numbered = combined(case, truth, turn)
            if cell.any():
                self.notes.append("Rows that repeat a case id are matched in the order given.")
        elif repeated and not self.faults.count:
            fault, remedy = "case {} appears twice", "Delete the repeat."
            self.faults.conflicts(reading, np.arange(len(cell)), name, fault, remedy)
        return numbered, ids[case], clusters

    def unrated(self, case: Integers, scores: list[Floats], weights: Floats | None) -> None:
        """A blank rating is a missing reading, but a case with none at all would be lost."""
        blank = np.logical_and.reduce([np.isnan(score) for score in scores])
        if not blank.any():
            return
        lost = ~np.isin(case, case[~blank])
        if not self.options.skip_unrated:
            unexplained = blank & ~self._declared_missing & (lost | bool(self.faults.count))
            remedy = (
                f"Fill in the rating, or leave such rows out with {option('skip_unrated', True)}."
            )
            self.faults.add(unexplained, self.roles["rating"][0], "the rating is missing", remedy)
        note = f"No rating on {self.table.unit} {listed(self.table.frame.index[blank].unique(), 5)}"
        if lost.any():
            size = len(np.unique(case[lost])) if weights is None else weights[lost].sum()
            note += f"; cases left out for having none: {size:.0f}"
        self.notes.append(note + ".")


def _text_remedy(column: Column, wrong: Booleans, missing: list[str]) -> str:
    remedy = "Write each rating as a plain number, and one beyond an assay's limit as <5 or >800."
    found = list(dict.fromkeys(texts(column.cells[wrong].iloc[:1000])))
    if len(found) <= 3 and column.kind != "text" and not _RESULT.search(" ".join(found)):
        remedy += (
            f" If {listed(found)} says only that there is no result, give "
            f"{option('missing', missing + found)}."
        )
    if len(column.labels) <= 30 and column.kind != "fraction":
        labels = sorted((label[:40] for label in texts(column.labels)), key=natural_key)
        remedy += (
            f" If these are ordered labels ({listed(labels, 30)}), give their order, lowest first, "
            f"with {option('order')}."
        )
    return remedy


def _variables(
    table: Table, names: list[str], missing: list[str], case: Integers, reader: Integers
) -> dict[str, Variable]:
    """The columns that have one value per case, or one per reader."""
    if case.max() + 1 == len(case) and not reader.any():
        return {name: table[name].variable(missing).take(row_of_each(case)) for name in names}
    found = {}
    for name in names:
        column = table[name]
        codes = np.where(column.among(column.off_scale(missing)), -1, column.codes)
        of_case = constant_within(codes, case)
        # Where each reader has cases of their own, what describes readers is constant in cases too.
        of_reader = reader.any() and constant_within(codes, reader)
        if of_reader and (not of_case or (codes.any() and codes.min() >= 0)):
            rows = row_of_each(reader, codes >= 0)
            found[name] = replace(column.variable(missing).take(rows), belongs_to="reader")
        elif of_case:
            found[name] = column.variable(missing).take(row_of_each(case, codes >= 0))
    return found
