"""Which figures a run has, their captions, and their files."""

import io
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from binormal_ml.report.document import Document, Section
from binormal_ml.report.marks import captions_of, marks_of
from binormal_ml.report.plots.roc import MAX_BANDS
from binormal_ml.report.plots.style import PRINT_TYPE, height_for, literal, setting
from binormal_ml.report.presenters.base import Picture
from binormal_ml.report.traces import traces_of
from binormal_ml.text import percent

_MAX_SLOPES = 3
_COLUMN = 3.5  # inches: a journal's column, so that a figure is printed at the size it was drawn
# Journals refuse Type 3 fonts; a fixed salt and no date make the same run give the same file.
_FILE_SETTINGS: Any = {"pdf.fonttype": 42, "svg.hashsalt": "binormal-ml"}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def pictures_of(document: Document) -> list[Picture]:
    pictures: list[Picture] = []
    for whose, sections in document.parts().items():
        if curves := _curves_of(sections):
            pictures.append(replace(_roc_picture(curves, sections, document), title=whose))
        for section in sections:
            pictures += section.presenter.pictures(document.axes)
    return pictures


def _curves_of(sections: Sequence[Section]) -> list[Any]:
    """The results that are curves themselves, or failing those the first that rests on some."""
    pairs = [(s.result, curves) for s in sections if (curves := s.presenter.curves()) is not None]
    return [curves for result, curves in pairs if curves is result] or [c for _, c in pairs[:1]]


def _marked_slopes(sections: Sequence[Section]) -> tuple[Any, str]:
    """The slopes that were analysed, or a few from their range, and the rule used."""
    marked = [marks for section in sections if (marks := section.presenter.marked_slopes())]
    distinct = np.unique([slope for slopes, _ in marked for slope in slopes])
    if len(distinct) > _MAX_SLOPES:
        usual = np.intersect1d(distinct, [0.5, 1, 2])
        distinct = usual if len(usual) > 1 else distinct[[0, len(distinct) // 2, -1]]
    return distinct, marked[-1][1] if marked else "minimum"


def _roc_picture(curves: list[Any], sections: Sequence[Section], document: Document) -> Picture:
    level, first = document.confidence_level, sections[0]
    traces = traces_of(curves, level)
    fitted = [trace for trace in traces if trace.has_limits]
    slopes, rule = _marked_slopes(sections)
    crowded = len(slopes) * len(fitted) > _MAX_SLOPES  # more marks would hide the optimal points
    band = 0 < len(fitted) <= MAX_BANDS and not crowded
    points = any(trace.ratings for trace in fitted) and not crowded
    models = " and ".join(dict.fromkeys(trace.model for trace in traces)).capitalize()
    whose = "" if first.reader is None else f" of reader {first.reader}"
    whose += "" if first.subgroup is None else f" where {first.subgroup}"
    sentences = [f"{models} ROC {'curves' if len(traces) > 1 else 'curve'}{whose}."]
    if band:
        sentences.append(f"Shading shows pointwise {percent(level)} limits.")
    if points:
        sentences.append("Open markers, or a thin line, show the observed points.")
    if not all(trace.curve for trace in traces):
        sentences.append("Where no curve could be fitted, the observed points are joined.")
    if len(slopes):
        sentences.append("Filled markers are the optimal points, each on its isocost line.")
    cutoffs = [marked for section in sections if (marked := section.presenter.marked_cutoffs())]
    sentences += captions_of(marks_of(cutoffs))
    options = {"band": band, "points": points, "slopes": slopes, "rule": rule}
    options |= {"axes": document.axes, "cutoffs": cutoffs, "confidence_level": level}
    return Picture(
        "plot_roc", curves, " ".join([*sentences, "The dotted diagonal is chance."]), options
    )


def render(pictures: Sequence[Picture], kind: str) -> bytes:
    """One file, "png", "svg" or "pdf", with a lettered panel a picture."""
    sizes = {"font.size": PRINT_TYPE, "lines.linewidth": 1.3, "lines.markersize": 5}
    settings = {name: setting(name, size) for name, size in sizes.items()}
    file = io.BytesIO()
    with matplotlib.rc_context(_FILE_SETTINGS | settings):
        figure = _panels(pictures)
        dpi = min(300, 8000 / max(figure.get_size_inches()))
        figure.savefig(file, format=kind, dpi=dpi, metadata=_UNDATED.get(kind))
    return file.getvalue()


def _panels(pictures: Sequence[Picture]) -> Figure:
    """One column wide or two; wider only when there are too many for a page."""
    count = len(pictures)
    columns = min(count, 2) if count <= 6 else math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    height = height_for(max(picture.lines for picture in pictures), _COLUMN)
    size = setting("figure.figsize", (_COLUMN * columns, height * rows))
    figure = Figure(size, layout="constrained")
    for i, picture in enumerate(pictures):
        ax = picture.draw(
            *picture.results, ax=figure.add_subplot(rows, columns, i + 1), **picture.options
        )
        if picture.title:
            ax.set_title(literal(picture.title), loc="left")
        elif count > 1:
            corner: dict[str, Any] = {"xytext": (-3.8, 0.6), "textcoords": "offset fontsize"}
            ax.annotate(
                f"({chr(97 + i)})", (0, 1), xycoords="axes fraction", weight="bold", **corner
            )
    return figure
