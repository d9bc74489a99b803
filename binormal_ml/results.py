"""What every result is: passive data, with tidy columns and notes.

Columns have the same names everywhere: in frames, in JSON and in CSV. The common ones are
condition, versus, reader, index, estimate, difference, standard_error, low, high, statistic, df
and pvalue.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from binormal_ml.errors import DataError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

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
    #: The index, as the text names it. Records that differ only in that make one sentence.
    about: str = ""


class Mark(NamedTuple):
    """A point that a result puts on an ROC figure."""

    condition: str
    fpf: float
    tpf: float
    #: The cutoff in words; empty for one reader's point among a panel's.
    rule: str
    #: The low and the high FPF, then the same of the TPF.
    limits: tuple[float, float, float, float] | None = None


@dataclass(frozen=True, eq=False)
class Plot:
    """A figure that `bml.plot_<kind>(subject, **options)` draws and captions."""

    kind: str
    subject: Any
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def subjects(self) -> list[Any]:
        return self.subject if isinstance(self.subject, list) else [self.subject]

    def draw(self, **options: Any) -> "Axes":
        # Looked up by name, so that Matplotlib loads only when something is drawn.
        function = getattr(import_module("binormal_ml"), f"plot_{self.kind}")
        return function(*self.subjects, **{**self.options, **options})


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


def matrix(rows: Sequence[str], values: Any, columns: Sequence[str] | None = None) -> Columns:
    """A table whose first column has no name, and whose headings are shown as they are."""
    return {"": list(rows), **dict(zip(columns or rows, np.transpose(values), strict=True))}


class Result(ABC):
    """The outcome of an analysis. It prints, shows in Jupyter, and turns into a frame or JSON."""

    #: Its name in JSON output.
    kind: ClassVar[str]

    @abstractmethod
    def columns(self) -> Columns:
        """Its main figures, as a tidy table."""

    def attributes(self, *names: str) -> dict[str, Any]:
        """Some of its attributes, by name."""
        return {name: getattr(self, name) for name in names}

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

    def headline(self) -> list[str]:
        """The answer, in a few sentences."""
        return []

    def manuscript_columns(self) -> dict[str, list[str]]:
        """The main table as a journal prints it, by heading. The first column names the rows."""
        return {}

    def brief_columns(self) -> dict[str, list[str]]:
        """Fewer of its rows, for a summary, where it can be long."""
        return self.manuscript_columns()

    def footnote(self) -> list[str]:
        """The sample and the method, in a few short sentences under the main table."""
        return []

    def table_columns(self) -> dict[str, Columns]:
        """Every table of the result, by name."""
        return {self.kind: self.columns()}

    def short_columns(self) -> dict[str, Columns]:
        """Those of `table_columns` that even a short summary prints."""
        return {}

    def titles(self) -> dict[str, str]:
        """Each table's title, where its name would not do. The main table is "manuscript"."""
        return {}

    def plots(self) -> list[Plot]:
        """Its figures, with the main one first."""
        return []

    @property
    def complete(self) -> bool:
        """False if a curve that was asked for has no estimate."""
        return True

    @property
    def conclusion(self) -> str:
        """The answer, in a sentence or two."""
        return " ".join(self.headline())

    def to_frame(self) -> "pd.DataFrame":
        """The main figures as a pandas frame."""
        return _frame(self.columns())

    def tables(self) -> dict[str, "pd.DataFrame"]:
        """Every table of the result as a pandas frame, by name."""
        return {name: _frame(columns) for name, columns in self.table_columns().items()}

    def manuscript_table(self) -> "pd.DataFrame":
        """The main table as a journal prints it: a frame of text such as "0.88 (0.82, 0.92)".

        Its index names the rows. Its `attrs` hold a "title" and a "footnote". Write it with
        pandas' `to_latex(escape=True)` or `to_excel`.
        """
        table = import_module("binormal_ml.report.layout").main_table(self)
        shown = table.shown()
        frame = _frame(shown).set_index(first := next(iter(shown))).rename_axis(first or None)
        frame.attrs = {"title": table.title, "footnote": table.footnote}
        return frame

    def to_dict(self) -> dict[str, Any]:
        """Every figure at full precision, in types that strict JSON takes."""
        return plain(self.facts() | {"notes": self.notes})

    def plot(self, kind: str | None = None, **options: Any) -> "Axes":
        """Draw the main figure, or another `kind`, and return the Matplotlib axes.

        The options, such as `ax`, are those of `bml.plot_<kind>`.
        """
        plots = self.plots()
        for plot in plots:
            if kind in (None, plot.kind):
                return plot.draw(**options)
        if kinds := ", ".join(dict.fromkeys(repr(plot.kind) for plot in plots)):
            raise DataError(f"kind is {kind!r}; the figures of this result are {kinds}.")
        raise DataError("This result has no figure. Draw the curves that it was made from.")

    def summary(self, full: bool = False) -> str:
        """The answer, the main table and the notes. `full` adds every table and the methods."""
        return self._document().text(full)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return self._document()._repr_html_()

    def _document(self) -> Any:
        # Looked up by name, as pandas finds its plotting, so that no result imports its display.
        report = import_module("binormal_ml.report.document")
        return report.Document([report.Section(self)])


def _frame(columns: Mapping[str, Any]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(filled(columns))
