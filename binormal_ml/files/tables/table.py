"""A table as it was found, and the faults in it, each with its place."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from binormal_ml.arrays import Integers
from binormal_ml.errors import DataError
from binormal_ml.files.tables.evidence import combined
from binormal_ml.files.tables.values import Column, text_of

MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
MAX_FAULTS = 20
HEAD_ROWS = 200
Roles = dict[str, list[str]]  # the columns that hold the truth, the ratings and so on
_SAMPLE_ROWS = 20_000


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
    uses = Counter(names)
    while "" in uses or len(uses) < len(names):
        names = [
            name if name and uses[name] == 1 else f"{name} (column {place})".lstrip()
            for place, name in enumerate(names, 1)
        ]
        uses = Counter(names)
    return names


def _as_pandas(native: Any) -> pd.DataFrame:
    """A Polars or Arrow frame, a column at a time, so that Polars needs no PyArrow."""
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
            order = series.dtype.categories
            columns[series.name] = pd.Categorical(series.to_list(), order, ordered=True)
        else:
            columns[series.name] = pd.Series(series.to_list(), dtype=object)
    return pd.DataFrame(columns)


@dataclass(frozen=True, eq=False)
class Table:
    """Named columns of raw cells. The frame's index holds each row's place in the source."""

    frame: pd.DataFrame
    source_format: str
    unit: str = "line"
    semicolons: bool = False
    decimal: str | None = None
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
        used = {name for names in roles.values() for name in names}
        return [name for name in self.names if name not in used]

    def cells(self, roles: Roles) -> Integers:
        """A number for each row's reader and condition."""
        named = [name for role in ("reader", "condition") for name in roles.get(role, [])]
        return combined(np.zeros(len(self), np.intp), *(self[name].codes for name in named))

    def lines(self, roles: Roles) -> Integers:
        """A number for each row's reader, condition and class: a line of a table of counts."""
        return combined(self.cells(roles), self[roles["truth"][0]].classes)

    def take(self, rows: Any) -> "Table":
        return replace(self, frame=self.frame.iloc[rows])

    def noting(self, note: str) -> "Table":
        return replace(self, notes=(*self.notes, note))

    def sample(self) -> "Table":
        """Enough of the rows, in their order, to judge a column by."""
        if len(self) <= _SAMPLE_ROWS:
            return self
        return self.take(np.sort(np.random.default_rng(0).choice(len(self), _SAMPLE_ROWS, False)))

    @classmethod
    def from_frame(cls, frame: Any) -> "Table":
        if not isinstance(frame, pd.DataFrame):
            frame = _as_pandas(frame)
        within_limit(len(frame), MAX_ROWS, "rows")
        levels = [n for n in frame.index.names if n is not None and n not in frame.columns]
        flat = frame.reset_index(levels) if levels else frame
        header = flat.columns.tolist()
        names = column_names(" ".join(map(str, n)) if isinstance(n, tuple) else n for n in header)
        if names != header or levels or frame.index.nlevels > 1:
            flat = flat.set_axis(names, axis=1).set_axis(frame.index.to_flat_index())
        return cls(flat, "frame", "row")

    @classmethod
    def from_rows(
        cls, header: Sequence[Any], rows: Any, places: Any, source_format: str, unit: str = "line"
    ) -> "Table":
        names = column_names(header)
        return cls(pd.DataFrame(rows, places, names, dtype=object), source_format, unit)

    def without_blank_rows(self) -> "Table":
        columns = [self[name].cells for name in self.names]
        blank = np.arange(len(self))
        for column in sorted(columns, key=lambda c: c.dtype.kind not in "biuf"):
            if not len(blank):
                break
            if column.dtype.kind in "biuf":
                blank = blank[pd.isna(column.array)[blank]]
            else:
                codes, found = pd.factorize(column.iloc[blank])
                blank = blank[np.array([*(not text_of(v) for v in found), True])[codes]]
        return self.take(np.delete(np.arange(len(self)), blank)) if len(blank) else self

    def place(self, *rows: Any) -> str:
        places = " and ".join(str(self.frame.index[row]) for row in rows)
        return f"{self.unit}{'s' if len(rows) > 1 else ''} {places}"


class Faults:
    """Collects what is wrong with an input, so that one message reports it all."""

    def __init__(self) -> None:
        self._shown: list[tuple[int, str]] = []
        self._remedies: dict[str, None] = {}
        self.count = 0

    def add(self, rows: Any, message: Callable[[Any], str], remedy: str) -> None:
        """Record one kind of fault, at each of these rows."""
        if len(rows):
            self.count += len(rows)
            self._shown += [(row, message(row)) for row in rows[: MAX_FAULTS // 2]]
            self._remedies[remedy] = None

    def at_line(self, line: int, message: str, remedy: str) -> None:
        if len(self._shown) < MAX_FAULTS:
            self.add([line], lambda _: f"line {line}: {message}", remedy)
        else:
            self.count += 1

    def overall(self, error: DataError) -> None:
        """Record a fault that has no one place."""
        self._remedies[str(error)] = None

    def raise_any(self) -> None:
        lines = list(self._remedies)[:MAX_FAULTS]
        if self.count:
            shown = [text for _, text in sorted(self._shown[: 2 * MAX_FAULTS])]
            if self.count > len(shown):
                shown.append(f"and {self.count - len(shown):,} more")
            title = f"The data have {self.count:,} {'faults' if self.count > 1 else 'fault'}:"
            lines = [title, *(f"  {text}" for text in shown), *lines]
        if lines:
            raise DataError("\n".join(lines))
