"""Which figures a run has, and their files."""

import io
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from binormal_ml.report.document import Document, Shown
from binormal_ml.report.plots.style import PRINT_TYPE, height_of_rows, literal, setting
from binormal_ml.results import Plot, Result

_COLUMN = 3.5  # inches: a journal's column, so that a figure is printed at the size it was drawn
# Journals refuse Type 3 fonts; a fixed salt and no date make the same run give the same file.
_FILE_SETTINGS: Any = {"pdf.fonttype": 42, "svg.hashsalt": "binormal-ml"}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_ON_ROC_AXES = ("roc", "readers", "operating_points", "adjusted")
#: A plot, and the subgroup or reader whose it is.
Panel = tuple[str, Plot]


def plots_of(document: Document) -> list[Panel]:
    """Each figure, and whose it is. One reader's curves and marked points share a figure."""
    found, axes = [], {"axes": document.options.get("axes", "roc")}
    for whose, part in document.parts().items():
        # A cutoff is marked only if the answer speaks of it.
        plots = [
            replace(plot, options={**plot.options, **axes}) if plot.kind in _ON_ROC_AXES else plot
            for result in part.results()
            for plot in result.plots()
            if result in part.results(Shown.PARAMETERS) or not plot.options.get("cutoffs")
        ]
        curves = [p for p in plots if p.kind == "roc" and not hasattr(p.subject, "heights")]
        found += [
            (whose, _overlaid(curves) if plot in curves else plot)
            for plot in plots
            if plot not in curves[1:]
        ]
    return found


def _overlaid(plots: Sequence[Plot]) -> Plot:
    options: dict[str, Any] = {}
    for plot in plots:
        for name, value in plot.options.items():
            options[name] = options.get(name, []) + value if isinstance(value, list) else value
    subjects = {id(each): each for plot in plots for each in plot.subjects}.values()
    # Bare ratings are drawn only where no result has their curve.
    drawn = {name for each in subjects if isinstance(each, Result) for name in each.names}  # type: ignore[attr-defined]
    kept = [each for each in subjects if isinstance(each, Result) or each.name not in drawn]
    return Plot("roc", kept, options)


def rows_of(plots: Sequence[Panel], columns: int = 2) -> list[list[Panel]]:
    """Forest plots have rows of their own, in which their readers line up."""
    groups = [list(group) for _, group in groupby(plots, lambda each: each[1].kind == "forest")]
    return [group[i : i + columns] for group in groups for i in range(0, len(group), columns)]


def render(plots: Sequence[Panel], kind: str) -> tuple[bytes, str]:
    """One file, "png", "svg" or "pdf", with a lettered panel per plot; and its caption."""
    sizes = {"font.size": PRINT_TYPE, "lines.linewidth": 1.3, "lines.markersize": 5}
    settings = {name: setting(name, size) for name, size in sizes.items()}
    file = io.BytesIO()
    with matplotlib.rc_context(_FILE_SETTINGS | settings):
        # Wider than two columns only when there are too many panels for a page.
        figure = _panels(rows_of(plots, 2 if len(plots) <= 6 else math.ceil(len(plots) ** 0.5)))
        captions = []
        for i, (ax, (whose, _)) in enumerate(zip(figure.axes, plots, strict=True)):
            name = whose or f"({chr(97 + i)})" * (len(plots) > 1)
            ax.set_title(literal(name), loc="left", fontsize="medium", weight="bold")
            captions.append(f"{name}{'.' * bool(whose)} {ax.get_label()}".strip())
        if setting("figure.figsize", None) is None:
            _fit_height(figure)
        dpi = min(300, 8000 / max(figure.get_size_inches()))
        figure.savefig(file, format=kind, dpi=dpi, metadata=_UNDATED.get(kind))
    return file.getvalue(), " ".join(captions)


def _panels(rows: list[list[Panel]]) -> Figure:
    columns = max(map(len, rows))
    size = setting("figure.figsize", (_COLUMN * columns, _COLUMN * len(rows)))
    figure = Figure(size, layout="constrained")
    grid = figure.add_gridspec(len(rows), columns)
    for i, row in enumerate(rows):
        for j, (_, plot) in enumerate(row):
            plot.draw(ax=figure.add_subplot(grid[i, j])).set_box_aspect(None)
    return figure


def _fit_height(figure: Any) -> None:
    """Make every panel square, or as tall as the rows of a forest plot need."""
    for _ in range(2):  # a new height moves the margins a little
        figure.get_layout_engine().execute(figure)
        now, wanted = {}, dict[int, float]()
        for ax in figure.axes:
            row = ax.get_subplotspec().rowspan.start
            width, now[row] = ax.get_position().size * figure.get_size_inches()
            wanted[row] = max(wanted.get(row, width), height_of_rows(ax))
        ax.get_gridspec().set_height_ratios(list(wanted.values()))
        figure.set_figheight(figure.get_figheight() + sum(wanted.values()) - sum(now.values()))
