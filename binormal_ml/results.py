"""What every result is: passive data, with tidy columns and notes.

Columns have the same names everywhere: in frames, in JSON and in CSV. The common ones are
condition, versus, reader, index, estimate, difference, standard_error, low, high, statistic, df
and pvalue.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

#: Values by column name. A single value stands for every row.
Columns = dict[str, Any]


class NoteKind(StrEnum):
    """What a note is about. Only a remark is no reason for caution."""

    #: The data do not determine a curve.
    DEGENERATE = "degenerate"
    #: A maximum lies on the edge of its model.
    BOUNDARY = "boundary"
    #: A curve lies under the chance line.
    DIRECTION = "direction"
    HOOK = "hook"
    #: A curve is for a covariate's value outside the data's range.
    EXTRAPOLATION = "extrapolation"
    POOR_FIT = "poor_fit"
    #: There are too few cases for something.
    SMALL_SAMPLE = "small_sample"
    #: Some resamples were degenerate or unusable.
    REPLICATES = "replicates"
    #: How the study or the request was understood.
    DESIGN = "design"
    #: Explains a figure, and is no reason for caution.
    REMARK = "remark"


@dataclass(frozen=True)
class Note:
    """Something that the user should know about a result. Programs go by its `kind`."""

    kind: NoteKind
    text: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Method:
    """A record that a method ran, as a sentence of a methods paragraph. `[@key]` is a citation."""

    text: str
    #: Whether the method has no published source. Its text then says what it does.
    ours: bool = False


def joined(notes: Iterable[Note]) -> str:
    return " ".join(note.text for note in notes)


def plain(value: Any) -> Any:
    """The same data in types that strict JSON takes. What is not finite becomes None."""
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, Note):
        return plain(vars(value))
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        finite = value.dtype.kind in "biuf" and np.isfinite(value).all()
        return value.tolist() if finite else plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return str(value) if isinstance(value, str) else value


def _is_column(values: Any) -> bool:
    return isinstance(values, list | tuple) or np.ndim(values) > 0


def filled(columns: Mapping[str, Any]) -> Columns:
    """The columns with each single value repeated in every row."""
    rows = max((len(values) for values in columns.values() if _is_column(values)), default=1)
    return {
        name: values if _is_column(values) else [values] * rows for name, values in columns.items()
    }


def stacked(parts: Iterable[Mapping[str, Any]]) -> Columns:
    """Tables one under another. Where one lacks a column, its rows hold None."""
    tables = [filled(part) for part in parts]
    result: Columns = {name: [] for table in tables for name in table}
    for table in tables:
        rows = len(next(iter(table.values())))
        for name, values in result.items():
            values.extend(table.get(name, [None] * rows))
    return result


class Result(ABC):
    """The outcome of an analysis. It prints, shows in Jupyter, and turns into a frame or JSON."""

    #: Its name in JSON output.
    kind: ClassVar[str]

    @abstractmethod
    def columns(self) -> Columns:
        """Its main figures, as a tidy table."""

    def facts(self) -> dict[str, Any]:
        """Everything that `to_dict` gives, but for the notes."""
        return self.columns()

    @property
    def notes(self) -> tuple[Note, ...]:
        """What the user should know about this result, each with its `kind`."""
        return ()

    @property
    def methods(self) -> tuple[Method, ...]:
        """The methods that gave this result."""
        return ()

    def table_columns(self) -> dict[str, Columns]:
        """Every table of the result, by name."""
        return {self.kind: self.columns()}

    def headline(self) -> list[str]:
        """The answer, in a few sentences."""
        return []

    def manuscript_columns(self) -> dict[str, list[str]]:
        """The main table as a journal prints it, by heading. The first column names the rows."""
        return {}

    @property
    def complete(self) -> bool:
        """False if a curve that was asked for has no estimate."""
        return True

    def to_frame(self) -> "pd.DataFrame":
        """The main figures as a pandas frame."""
        import pandas as pd

        return pd.DataFrame(filled(self.columns()))

    def to_dict(self) -> dict[str, Any]:
        """Every figure at full precision, in types that strict JSON takes."""
        return plain(self.facts() | {"notes": self.notes})

    def _presenter(self) -> Any:
        # Looked up by name, as pandas finds its plotting, so that no result imports its display.
        return import_module("binormal_ml.report.presenters").presenter_of(self)

    @property
    def conclusion(self) -> str:
        """The answer, in a sentence or two."""
        return " ".join(self._presenter().findings())

    def summary(self, full: bool = False) -> str:
        """A short account, or with `full` the whole listing."""
        return self._presenter().text(full)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return self._presenter().html()
