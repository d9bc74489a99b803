"""Sentences and tables, laid out as text or as HTML."""

import html
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from binormal_ml.arrays import Floats
from binormal_ml.results import Columns, filled
from binormal_ml.text import number, percent, printable

_WRAPPER = textwrap.TextWrapper(width=100, break_on_hyphens=False)
_WORDS = {word.lower(): word for word in ("FPF", "TPF", "TP", "FP", "TN", "FN", "PPV", "NPV")}
_WORDS["pvalue"] = "p"
_HEADINGS = {
    "standard_error": "SE",
    "simultaneous_pvalue": "all-slope p",
    "covariance_method": "SE by",
    "lr_positive": "LR+",
    "lr_negative": "LR−",
    "d_a": "d_a",
    "misses": "misses/1,000",
    "false_alarms": "false alarms/1,000",
    "expected_cost_at_cutoff": "its cost",
    "net_benefit_at_cutoff": "its net benefit",
    **{
        f"lr_{name}_{end}": f"LR{sign} {end}"
        for name, sign in (("positive", "+"), ("negative", "−"))
        for end in ("low", "high")
    },
    "halpern_z": "Halpern's Z",
    "halpern_pvalue": "its p",
    **{
        f"{name}_{end}": f"{name[:4]} {end}"
        for name in ("sensitivity", "specificity")
        for end in ("low", "high")
    },
    **{
        f"{axis}{i}": f"{_WORDS.get(axis, axis.replace('_', ' '))} {i}"
        for axis in ("fpf", "tpf", "cost", "estimate", "expected_cost", "net_benefit")
        for i in "12"
    },
}


@dataclass(frozen=True)
class Table:
    """Tidy columns under a title. CSV has their names; people see headings made from them."""

    title: str
    data: Mapping[str, Any]
    #: Of the columns `low` and `high`.
    level: float | None = None
    digits: int = 4
    other_digits: Mapping[str, int] = field(default_factory=dict)
    #: Whether the names are the user's own, such as ratings, and so are shown as they are.
    verbatim: bool = False

    @classmethod
    def of_matrix(
        cls, title: str, names: Sequence[str], matrix: Floats, digits: int = 4
    ) -> "Table":
        data = {"": list(names), **dict(zip(names, matrix.T, strict=True))}
        return cls(title, data, digits=digits, verbatim=True)

    @cached_property
    def columns(self) -> Columns:
        return filled(self.data)

    def headings(self) -> list[str]:
        return [name if self.verbatim else self._heading(name) for name in self.columns]

    def _heading(self, name: str) -> str:
        if name in ("low", "high") and self.level:
            return f"{percent(self.level)} {name}"
        if name.endswith("_standard_error"):
            return f"SE {name.removesuffix('_standard_error')}"
        return _HEADINGS.get(name) or " ".join(_WORDS.get(word, word) for word in name.split("_"))

    def cells(self) -> list[list[str]]:
        """The rows as they are shown."""
        columns = [[self._show(name, v) for v in values] for name, values in self.columns.items()]
        return [list(row) for row in zip(*columns, strict=True)]

    def is_text(self) -> list[bool]:
        """For each column, whether it reads from the left."""
        return [any(isinstance(v, str) for v in values) for values in self.columns.values()]

    def _show(self, name: str, value: Any) -> str:
        if name.endswith("pvalue") and isinstance(value, float):
            return "<0.0001" if value < 1e-4 else number(value)
        return number(value, self.other_digits.get(name, 2 if name == "df" else self.digits))

    def __str__(self) -> str:
        rows = [self.headings(), *self.cells()]
        rows = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        aligns = [str.ljust if text else str.rjust for text in self.is_text()]
        lines = [
            "  ".join(align(c, w) for c, w, align in zip(row, widths, aligns, strict=True))
            for row in rows
        ]
        return "\n".join([printable(self.title), *(f"  {line}".rstrip() for line in lines)])

    def html(self) -> str:
        sides = ["left" if text else "right" for text in self.is_text()]

        def row(tag: str, cells: Iterable[str]) -> str:
            parts = (
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            )
            return f"<tr>{''.join(parts)}</tr>"

        body = "".join(row("td", cells) for cells in self.cells())
        return (
            f"<table><caption>{html.escape(self.title)}</caption>"
            f"<thead>{row('th', self.headings())}</thead><tbody>{body}</tbody></table>"
        )


Block = str | Table


def without(columns: Mapping[str, Any], *names: str) -> Columns:
    return {name: values for name, values in columns.items() if name not in names}


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(
        str(block) if isinstance(block, Table) else _WRAPPER.fill(printable(block))
        for block in blocks
    )


def as_html(blocks: Iterable[Block]) -> str:
    parts = (b.html() if isinstance(b, Table) else f"<p>{html.escape(b)}</p>" for b in blocks)
    # The classes keep a notebook from reading a user's dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
