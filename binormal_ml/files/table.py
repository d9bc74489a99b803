"""A table as it was found: its header, its rows with their places, and the faults in them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, filterfalse, zip_longest
from typing import Any

import numpy as np
import pandas as pd

from binormal_ml.arrays import Booleans, Integers
from binormal_ml.errors import DataError
from binormal_ml.files.names import Options
from binormal_ml.files.values import Column, is_number, quoted, text_of

MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
HEAD_ROWS = 200
NAMES_THE_TRUTH = 1.5  # what a header scores that names the truth and no more
Roles = dict[str, list[str]]  # the columns that hold the truth, the ratings and so on
_CLASSES = {"negative", "positive"}
_ROLES = {"truth", "rating", "reader", "condition", "case", "cluster", "count"}


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of raw cells. The frame's index holds each row's place in the source."""

    frame: pd.DataFrame
    source_format: str
    unit: str = "line"
    decimal: str | None = None
    semicolons: bool = False
    notes: tuple[str, ...] = ()
    # Columns that came with the truth from another table, and so hold no ratings.
    joined: tuple[str, ...] = ()
    _columns: dict[str, Column] = field(default_factory=dict, init=False)

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = Column(self.frame[name], self.decimal, self.semicolons)
        return self._columns[name]

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def names(self) -> list[str]:
        return self.frame.columns.tolist()

    def unused(self, roles: Roles) -> list[str]:
        """The columns that hold something and have no role."""
        used = {name for names in roles.values() for name in names}
        return [name for name in self.names if name not in used and self[name].kind != "empty"]

    def keys(self, roles: Roles, *wanted: str) -> Integers:
        """A number for each row's reader and condition, and its values in these roles."""
        names = [name for role in ("reader", "condition", *wanted) for name in roles.get(role, [])]
        return combined(np.zeros(len(self), np.intp), *(self[name].codes for name in names))

    def take(self, rows: Any) -> "Table":
        return replace(self, frame=self.frame.iloc[rows])

    def noting(self, note: str) -> "Table":
        return replace(self, notes=(*self.notes, note))

    def without_blank_rows(self) -> "Table":
        blank = np.arange(len(self))
        # Numbers first, since they rule out most rows at once.
        for name in sorted(self.names, key=lambda name: self[name].cells.dtype.kind not in "biuf"):
            cells = self[name].cells.iloc[blank]
            if cells.dtype.kind in "biuf":
                blank = blank[cells.isna()]
            else:
                codes, found = pd.factorize(cells)
                blank = blank[np.array([*(not text_of(v) for v in found), True])[codes]]
            if not len(blank):
                return self
        return self.take(np.delete(np.arange(len(self)), blank))

    def place(self, *rows: Any) -> str:
        places = " and ".join(str(self.frame.index[row]) for row in rows)
        return f"{self.unit}{'s' if len(rows) > 1 else ''} {places}"

    @classmethod
    def from_frame(cls, frame: Any) -> "Table":
        if not isinstance(frame, pd.DataFrame):
            frame = _as_pandas(frame)
        within_limit(len(frame), MAX_ROWS, "rows")
        levels = [n for n in frame.index.names if n is not None and n not in frame.columns]
        flat = frame.reset_index(levels) if levels else frame
        names = column_names(" ".join(map(str, n)) if isinstance(n, tuple) else n for n in flat)
        flat = flat.set_axis(names, axis=1).set_axis(frame.index.to_flat_index())
        return cls(flat, "frame", "row")

    @classmethod
    def from_rows(
        cls, header: Sequence[Any], rows: Any, places: Any, source_format: str, unit: str = "line"
    ) -> "Table":
        frame = pd.DataFrame(rows, places, column_names(header), dtype=object)
        return cls(frame, source_format, unit)


class Faults:
    """Collects what is wrong with a table's rows, so that one message reports it all."""

    def __init__(self, table: Table) -> None:
        self.table, self.count = table, 0
        self._shown: list[tuple[int, str]] = []
        self._remedies: dict[str, None] = {}

    def add(self, wrong: Any, name: str, fault: str, remedy: str, first: Any = None) -> None:
        """Record a fault where `wrong` is true. {} stands for the cell in the named column.

        `first` gives, for each row, the earlier row with which it is at odds.
        """
        rows = np.flatnonzero(wrong)
        self.count += len(rows)
        for row in rows[:10]:
            place = self.table.place(*([] if first is None else [first[row]]), row)
            cell = quoted(self.table.frame[name].iloc[row])
            self._shown.append((row, f"{place}: {fault.replace('{}', cell)}"))
            self._remedies[remedy] = None

    def conflicts(
        self, keys: Integers, values: Integers, name: str, fault: str, remedy: str
    ) -> None:
        """Record the rows whose value differs from that of the first row with their key."""
        first = first_rows(keys, values >= 0)
        self.add(values != values[first], name, fault, remedy, first)

    def raise_any(self) -> None:
        if self.count:
            shown = [text for _, text in sorted(self._shown[:40])]
            if self.count > len(shown):
                shown.append(f"and {self.count - len(shown):,} more")
            title = f"The data have {self.count:,} {'faults' if self.count > 1 else 'fault'}:"
            raise DataError("\n".join(["\n  ".join([title, *shown]), *list(self._remedies)[:20]]))


def within_limit(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise DataError(
            f"The input is past the limit of {limit:,} {what}. "
            "Save only the rows and columns that the analysis needs."
        )


def column_names(header: Iterable[Any]) -> list[str]:
    """A different name for each column; blank and repeated ones say where they stand."""
    names = [" ".join(text_of(cell).split()) for cell in header]
    within_limit(len(names), MAX_COLUMNS, "columns")
    while "" in (uses := Counter(names)) or len(uses) < len(names):
        names = [
            name if name and uses[name] == 1 else f"{name} (column {place})".lstrip()
            for place, name in enumerate(names, 1)
        ]
    return names


def find_header(rows: Sequence[list[str]], options: Options) -> tuple[list[str], int, float]:
    """The header, under any titles; the place of the next row; and a score for its known names."""
    widths = [max((i for i, cell in enumerate(row, 1) if cell), default=0) for row in rows]
    if not any(widths):
        return [], len(rows), 0.0
    usual = Counter(filter(None, reversed(widths))).most_common(1)[0][0]
    uses = Counter(cell for row in rows for cell in enumerate(row))
    best, most = 0, (-1.0, False)
    for place, row in enumerate(rows):
        filled, full = list(filter(None, row)), widths[place] >= usual
        # The words in a row of data come again, or stand among numbers. They name no columns.
        words = [cell for i, cell in enumerate(row) if cell and uses[i, cell] == 1]
        words = list(filterfalse(is_number, words))
        if full and most[1] and words != filled:
            if most[0] >= NAMES_THE_TRUTH:
                break
            continue
        roles = {role.rstrip("?") for word in words for role in options.meanings(word)}
        known = len(roles & _ROLES) + (
            NAMES_THE_TRUTH if roles >= _CLASSES else ("truth" in roles) / 2
        )
        if filled and (merit := (known * (len(filled) > 1), full)) > most:
            best, most = place, merit
    header = rows[best]
    label, *counts = filter(None, header)
    if counts and _CLASSES & options.meanings(label) and all(map(is_number, counts)):
        # "negative,30,19,8" is a row of counts whose categories have no names.
        start = header.index(label)
        numbered = ["truth", *map(str, range(1, len(header) - start))]
        return [""] * start + numbered, best, NAMES_THE_TRUTH
    # Headings may take two rows: "Reader 1" across "CT" and "MR", then "Reader 2" likewise.
    for top in range(max(best - 1, 0), min(best + 1, len(rows) - 1)):
        upper, lower = rows[top : top + 2]
        below = [(i, cell) for i, cell in enumerate(lower) if cell]
        if "" in upper and len(set(lower) - {""}) < len(below) == sum(uses[c] for c in below):
            spread: Iterable[str] = accumulate(upper, lambda before, cell: cell or before)
            joined = [
                f"{over} {under}" if under else own
                for own, over, under in zip_longest(upper, spread, lower, fillvalue="")
            ]
            if len(set(joined) - {""}) >= len(below) and not any(map(is_number, lower)):
                return joined, top + 2, most[0]
    return header, best + 1, most[0]


def combined(*codes: Integers) -> Integers:
    """A number from 0 for each combination of codes that occurs; -1 is a code like any other."""
    keys = np.zeros(len(codes[0]), dtype=np.int64)
    for column in codes:
        if column.any():
            keys = keys * (int(column.max()) + 2) + column + 1
            few = keys.max() < 4 * len(keys)  # then a look-up beats hashing
            keys = (np.cumsum(np.bincount(keys) > 0) - 1)[keys] if few else pd.factorize(keys)[0]
    return keys


def n_distinct(*codes: Integers) -> int:
    return int(combined(*codes).max(initial=-1)) + 1


def row_of_each(group: Integers, filled: Booleans | slice = slice(0)) -> Integers:
    """For each group a row, which is filled if any is."""
    row, rows = np.zeros(group.max() + 1, dtype=np.intp), np.arange(len(group))
    row[group] = rows
    row[group[filled]] = rows[filled]
    return row


def first_rows(keys: Integers, counted: Any = True) -> Integers:
    """For each row, the first with its key; or itself, if it has none or is not counted."""
    first, rows = np.arange(len(keys)), np.flatnonzero((keys >= 0) & counted)
    by_key = np.zeros(keys.max(initial=0) + 1, dtype=np.intp)
    by_key[keys[rows[::-1]]] = rows[::-1]
    first[rows] = by_key[keys[rows]]
    return first


def constant_within(codes: Integers, groups: Integers) -> bool:
    """Whether no group has two values. Empty cells do not count."""
    return bool((codes[first_rows(groups, codes >= 0)] == codes).all())


def _as_pandas(native: Any) -> pd.DataFrame:
    """A Polars or Arrow frame, one column at a time, so that Polars needs no PyArrow."""
    import narwhals as nw

    frame = nw.from_native(native, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        raise DataError(f"Give a path or a data frame, not {type(native).__name__}.")
    columns: dict[str, Any] = {}
    for series in frame.iter_columns():
        if series.dtype.is_float() or (series.dtype.is_integer() and not series.null_count()):
            columns[series.name] = series.to_numpy()
        elif isinstance(series.dtype, nw.Enum):
            columns[series.name] = pd.Categorical(series.to_list(), series.dtype.categories, True)
        else:
            columns[series.name] = pd.Series(series.to_list(), dtype=object)
    return pd.DataFrame(columns)
