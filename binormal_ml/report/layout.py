"""Any result as sentences and tables, laid out as text or as HTML."""

import html
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

import numpy as np

from binormal_ml import text
from binormal_ml.results import Columns, Result, filled, stacked

#: Longer tables are left to CSV and frames.
MAX_LISTED_ROWS, _MAX_MAIN_ROWS = 102, 1000
#: In characters: a screen, a cell that wraps in text, and a value with its CI, which never wraps.
_WIDEST, _LONG_CELL, _FIGURE_CELL = 140, 28, 23
_WRAPPER = textwrap.TextWrapper(width=100, break_on_hyphens=False)
_WORDS = {word.lower(): word for word in ("FPF", "TPF", "TP", "FP", "TN", "FN", "PPV", "NPV")}
_WORDS |= {"pvalue": "p", "area": "AUC", "auc": "AUC"}
_HEADINGS = {
    "standard_error": "SE",
    "lr_positive": "LR+",
    "lr_negative": "LR−",
    "d_a": "d_a",
    "ms_modality": "MS(T)",
    "ms_reader": "MS(R)",
    "ms_interaction": "MS(T×R)",
    "error": "Var(error)",
    "cov1": "Cov1",
    "cov2": "Cov2",
    "cov3": "Cov3",
    "n_cases_needed": "cases needed",
    "misses": "misses per 1,000",
    "false_alarms": "false alarms per 1,000",
    "halpern_z": "Halpern's Z",
    "halpern_pvalue": "Halpern's p",
}


@dataclass(frozen=True)
class Table:
    """Columns under a title. CSV has their names; people see headings made from them."""

    title: str
    columns: Columns
    #: Of the columns that end in `low` and `high`. None if the headings are shown as they are.
    level: float | None = None
    footnote: Sequence[str] = ()

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def shown(self) -> dict[str, list[str]]:
        """The cells as text, by heading. Two limits share a column."""
        if self.level is None:
            return {name: _cells("", values, 6) for name, values in self.columns.items()}
        shown, previous = [], ""
        for name, values in self.columns.items():
            stem = name.removesuffix("low").removesuffix("high")
            if not (f"{stem}low" in self.columns and f"{stem}high" in self.columns):
                shown.append([_heading(name), *_cells(name, values)])
            elif name.endswith("low"):
                highs = self.columns[f"{stem}high"]
                whose = "" if stem == f"{previous}_" else _heading(stem)
                cells = _cells(name, [*values, *highs])
                spans = (
                    low if low in ("", "–") else f"{low} to {high}"
                    for low, high in zip(cells[: len(self)], cells[len(self) :], strict=True)
                )
                shown.append([f"{whose}{text.percent(self.level)} CI", *spans])
            previous = name
        headings, *rows = zip(*shown, strict=True)
        return text.by_heading(headings, rows)

    def rows(self) -> tuple[list[tuple[str, ...]], list[bool]]:
        """The headings and then each row; and for each column, whether it reads from the left."""
        columns = [
            [text.printable(cell).replace("\n", " ") for cell in (heading.rstrip(), *cells)]
            for heading, cells in self.shown().items()
        ]
        journal = self.level is None and all(isinstance(c[0], str) for c in self.columns.values())
        left = [journal or any(cell[:1].isalpha() for cell in column[1:]) for column in columns]
        return list(zip(*columns, strict=True)), left

    def __str__(self) -> str:
        """In a table too wide for a screen, long cells wrap. If that is not enough, a table of
        numbers goes on below, beside the first column that tells its rows apart."""
        cells, left = self.rows()
        if sum(max(map(len, column)) + 2 for column in zip(*cells, strict=True)) > _WIDEST:
            wrapped = (
                [textwrap.wrap(c, _LONG_CELL) if c[_LONG_CELL:] else [c] for c in row]
                for row in cells
            )
            cells = [line for row in wrapped for line in zip_longest(*row, fillvalue="")]
        first, *others = columns = [
            [f"{cell:{'<' if side else '>'}{max(map(len, column))}}" for cell in column]
            for column, side in zip(zip(*cells, strict=True), left, strict=True)
        ]
        parts, key = [[first]], next((each for each in columns if len({*each[1:]}) > 1), first)
        for column in others:
            width = sum(len(each[0]) + 2 for each in (*parts[-1], column))
            if width > _WIDEST and len(parts[-1]) > 1 and not all(left):
                parts.append([key])
            parts[-1].append(column)
        lines = ["  ".join(row).rstrip() for part in parts for row in zip(*part, strict=True)]
        footnote = _wrapped(" ".join(self.footnote))
        return "\n".join(filter(None, [_wrapped(self.title), *lines, footnote and f"\n{footnote}"]))

    def html(self) -> str:
        """Its styles are inline, since a word processor keeps only those when it is pasted."""
        rows, left = self.rows()

        def row(tag: str, cells: Iterable[str], rule: str = "") -> str:
            parts = (
                f'<{tag} style="text-align:{"left" if side else "right"};padding:2px 8px;{rule}'
                f'{"white-space:nowrap" * (len(cell) <= _FIGURE_CELL)}">'
                f"{html.escape(cell).replace('  ', '&emsp;')}</{tag}>"
                for cell, side in zip(cells, left, strict=True)
            )
            return f"<tr>{''.join(parts)}</tr>"

        rule = "border-bottom:1px solid;"
        body = (row("td", rows[i], rule * (i == len(self))) for i in range(1, len(rows)))
        return (
            f'{_paragraph(self.title, "title")}<table style="border-collapse:collapse">'
            f"<thead>{row('th', rows[0], f'border-top:1px solid;{rule}')}</thead>"
            f"<tbody>{''.join(body)}</tbody></table>"
            + _paragraph(" ".join(self.footnote), "footnote")
        )


Block = str | Table


def _heading(name: str) -> str:
    if name.endswith("_standard_error"):
        return f"SE of {_heading(name.removesuffix('_standard_error'))}"
    words = name.replace("1", "_1").replace("2", "_2").replace("__", "_").split("_")
    return _HEADINGS.get(name) or " ".join(_WORDS.get(word, word) for word in words)


def _cells(name: str, values: Sequence[Any], digits: int = 4) -> list[str]:
    if name == "index":
        return [text.term(value or "") for value in values]
    sizes = [abs(v) for v in values if isinstance(v, float) and np.isfinite(v)]
    if name.endswith("df") or max(sizes, default=0) >= 100:
        digits = 2
    elif 0 < max(sizes, default=0) < 0.01 and not name.endswith("pvalue"):  # such as variances
        digits = 6
    cells = [text.number(value, digits) for value in values]
    if name.endswith("pvalue"):
        return ["<0.0001" if cell == "0.0000" else cell for cell in cells]
    return cells


def _table(result: Result, name: str, columns: Mapping[str, Any]) -> Table:
    """The main table is titled, if by nothing else, by the kind of result."""
    untitled = _heading(result.kind if name == "manuscript" else name)
    level = None if "" in columns else getattr(result, "confidence_level", 0.95)
    return Table(result.titles().get(name) or text.capitalised(untitled), filled(columns), level)


def main_table(result: Result, brief: bool = False) -> Table:
    """Its manuscript table, or if it has none, its main figures."""
    columns = result.brief_columns() if brief else result.manuscript_columns()
    table = _table(result, "manuscript", columns or result.columns())
    return replace(table, level=None if columns else table.level, footnote=result.footnote())


def main_tables(results: Sequence[Result], brief: bool, titled: bool) -> list[Block]:
    """As few as can be: arms with the same rows go side by side, and like tables are stacked."""
    joined = _joined(_joined([main_table(result, brief) for result in results], _beside), _under)
    return listed((t if titled else replace(t, title="") for t in joined), _MAX_MAIN_ROWS)


def _joined(tables: list[Table], how: Callable[[Columns, Columns], Any]) -> list[Table]:
    kept: list[Table] = []
    for new in tables:
        for i, old in enumerate(kept):
            if old.level is new.level is None and (columns := how(old.columns, new.columns)):
                kept[i] = Table(old.title, columns, None, once([old.footnote, new.footnote]))
                break
        else:
            kept.append(new)
    return kept


def _beside(old: Columns, new: Columns) -> Columns | None:
    shared = old.keys() & new.keys()
    return old | new if "" in shared and all(old[key] == new[key] for key in shared) else None


def _under(old: Columns, new: Columns) -> Columns | None:
    if not (old.keys() >= new.keys() or old.keys() <= new.keys()):
        return None
    widest, rows = max(old, new, key=len), stacked([old, new])
    return {heading: rows[heading] for heading in widest}


def tables_of(results: Sequence[Result], full: bool = True) -> list[Table]:
    return [
        _table(result, name, columns)
        for result in results
        for name, columns in (result.table_columns() if full else result.short_columns()).items()
        if columns
    ]


def once(groups: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(sentence for group in groups for sentence in group))


def listed(tables: Iterable[Table], most: int = MAX_LISTED_ROWS) -> list[Block]:
    return [
        table
        if len(table) <= most
        else f"{table.title or 'The table'}: {len(table):,} rows, which --csv or tables() gives."
        for table in tables
        if len(table)
    ]


def _wrapped(words: str) -> str:
    return "\n".join(map(_WRAPPER.fill, text.printable(words).split("\n")))


def _paragraph(words: str, role: str = "text") -> str:
    lines = filter(None, text.printable(words).split("\n"))
    return "".join(f'<p class="{role}">{html.escape(line)}</p>' for line in lines)


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(str(b) if isinstance(b, Table) else _wrapped(b) for b in blocks if b)


def as_html(blocks: Iterable[Block]) -> str:
    parts = (b.html() if isinstance(b, Table) else _paragraph(b) for b in blocks)
    # The classes keep a notebook from reading a user's dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
