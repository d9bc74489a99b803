"""What every result shows: sentences and tables, rendered as text here and as HTML in reports."""

import html
import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

_WRAPPER = textwrap.TextWrapper(width=100, break_on_hyphens=False)


def number(value: Any, digits: int = 4) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, float | np.floating):
        return "" if value is None else str(value)
    if math.isnan(value):
        return "–"
    return f"{value:z.{digits}f}" if math.fabs(value) < 1e7 else f"{value:.3g}"


def p_text(pvalue: float) -> str:
    return "p < 0.0001" if pvalue < 1e-4 else f"p = {number(pvalue)}"


def percent(level: float) -> str:
    return f"{100 * level:.10g}%"


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def plain(value: Any) -> Any:
    """The same data in types that strict JSON takes. What is not finite becomes None."""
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


@dataclass(frozen=True)
class Table:
    """Columns of raw values under their headings. Columns of p-values are headed "p" or "… p"."""

    title: str
    columns: Mapping[str, Any]
    digits: Mapping[str, int] = field(default_factory=dict)

    def cells(self) -> list[list[str]]:
        """The rows as they are shown."""
        columns = [[self._show(name, v) for v in values] for name, values in self.columns.items()]
        return [list(row) for row in zip(*columns, strict=True)]

    def is_text(self) -> list[bool]:
        """For each column, whether it reads from the left."""
        return [all(isinstance(v, str) for v in values) for values in self.columns.values()]

    def _show(self, name: str, value: Any) -> str:
        if (name == "p" or name.endswith(" p")) and isinstance(value, float) and value < 1e-4:
            return "<0.0001"
        return number(value, self.digits.get(name, 4))

    def __str__(self) -> str:
        rows = [list(self.columns), *self.cells()]
        rows = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        aligns = [str.ljust if text else str.rjust for text in self.is_text()]
        lines = [
            "  ".join(align(c, w) for c, w, align in zip(row, widths, aligns, strict=True))
            for row in rows
        ]
        return "\n".join([printable(self.title), *(f"  {line}".rstrip() for line in lines)])

    def _repr_html_(self) -> str:
        sides = ["left" if text else "right" for text in self.is_text()]

        def row(tag: str, cells: Any) -> str:
            parts = (
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            )
            return f"<tr>{''.join(parts)}</tr>"

        body = "".join(row("td", cells) for cells in self.cells())
        return (
            f"<table><caption>{html.escape(self.title)}</caption>"
            f"<thead>{row('th', self.columns)}</thead><tbody>{body}</tbody></table>"
        )

    def to_frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(dict(self.columns))


Block = str | Table


def as_text(blocks: list[Block]) -> str:
    return "\n\n".join(
        str(block) if isinstance(block, Table) else _WRAPPER.fill(printable(block))
        for block in blocks
    )


class Result(ABC):
    """A result that prints, shows in Jupyter and turns into plain data."""

    @abstractmethod
    def blocks(self, full: bool = False) -> list[Block]:
        """Its sentences and tables, in reading order."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Every figure at full precision, in types that strict JSON takes."""

    def summary(self, full: bool = False) -> str:
        """A short account, or with `full` the whole listing."""
        return as_text(self.blocks(full))

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        parts = (
            block._repr_html_() if isinstance(block, Table) else f"<p>{html.escape(block)}</p>"
            for block in self.blocks()
        )
        # The classes keep a notebook from reading a user's dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
