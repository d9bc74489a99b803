"""Which figures a run has, and their files."""

import io
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from binormal_ml.report.document import Document
from binormal_ml.report.plots.style import PRINT_TYPE, height_for, literal, setting
from binormal_ml.results import Plot

_COLUMN = 3.5  # inches: a journal's column, so that a figure is printed at the size it was drawn
# Journals refuse Type 3 fonts; a fixed salt and no date make the same run give the same file.
_FILE_SETTINGS: Any = {"pdf.fonttype": 42, "svg.hashsalt": "binormal-ml"}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_ON_ROC_AXES = ("roc", "readers", "operating_points", "adjusted")


def plots_of(document: Document) -> list[tuple[str, Plot]]:
    """Each figure, and whose it is. One reader's curves and marked points share a figure."""
    found: list[tuple[str, Plot]] = []
    for whose, (results, details) in document.parts().items():
        plots = [plot for result in (*results, *details) for plot in result.plots()]
        curves = [plot for plot in plots if plot.kind == "roc"]
        for plot in plots:
            if plot.kind != "roc":
                found.append((whose, plot))
            elif plot is curves[0]:
                found.append((whose, _overlaid(curves)))
    axes = {"axes": document.options.get("axes", "roc")}
    return [
        (whose, replace(p, options={**p.options, **axes}) if p.kind in _ON_ROC_AXES else p)
        for whose, p in found
    ]


def _overlaid(plots: Sequence[Plot]) -> Plot:
    options: dict[str, Any] = {}
    for plot in plots:
        for name, value in plot.options.items():
            options[name] = options.get(name, []) + value if isinstance(value, list) else value
    return Plot("roc", list({id(p.subject): p.subject for p in plots}.values()), options)


def render(plots: Sequence[tuple[str, Plot]], kind: str) -> tuple[bytes, list[str]]:
    """One file, "png", "svg" or "pdf", with a lettered panel per plot; and their captions."""
    sizes = {"font.size": PRINT_TYPE, "lines.linewidth": 1.3, "lines.markersize": 5}
    settings = {name: setting(name, size) for name, size in sizes.items()}
    file = io.BytesIO()
    with matplotlib.rc_context(_FILE_SETTINGS | settings):
        figure = _panels(plots)
        dpi = min(300, 8000 / max(figure.get_size_inches()))
        figure.savefig(file, format=kind, dpi=dpi, metadata=_UNDATED.get(kind))
    return file.getvalue(), [str(ax.get_label()) for ax in figure.axes]


def _panels(plots: Sequence[tuple[str, Plot]]) -> Figure:
    """One column wide or two; wider only when there are too many for a page."""
    count = len(plots)
    columns = min(count, 2) if count <= 6 else math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    size = setting("figure.figsize", (_COLUMN * columns, height_for(0, _COLUMN) * rows))
    figure = Figure(size, layout="constrained")
    for i, (whose, plot) in enumerate(plots):
        ax = plot.draw(ax=figure.add_subplot(rows, columns, i + 1))
        if whose:
            ax.set_title(literal(whose), loc="left")
        elif count > 1:
            corner: dict[str, Any] = {"xytext": (-3.8, 0.6), "textcoords": "offset fontsize"}
            ax.annotate(
                f"({chr(97 + i)})", (0, 1), xycoords="axes fraction", weight="bold", **corner
            )
    return figure
