"""A multi-reader study: reader-averaged curves, and operating points."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from binormal_ml.arrays import Floats
from binormal_ml.errors import DataError
from binormal_ml.inference.words import name_of
from binormal_ml.readers.results import MRMC, MRMCSweep, analyses_of
from binormal_ml.readers.subgroups import MRMCSubgroups
from binormal_ml.report.plots.roc import MAX_THIN_LINES, draw_mean, mean_caption
from binormal_ml.report.plots.style import (
    GREY,
    Colours,
    Labels,
    Pen,
    caption,
    ink,
    legend,
    line_width,
    literal,
    pens,
    require,
    roc_axes,
)
from binormal_ml.report.traces import mean_traces

AnyMRMC = MRMC | MRMCSweep | MRMCSubgroups[Any]


def _endpoint(result: Any, decided: bool) -> MRMC:
    """The first with decisions, or the first without."""
    result = result.overall if isinstance(result, MRMCSubgroups) else result
    require(result, MRMC | MRMCSweep, "bml.mrmc")
    return max(analyses_of(result), key=lambda each: (each.decisions is not None) == decided)


def _pens(result: MRMC, areas: bool, color: Colours, label: Labels) -> list[Pen]:
    """An algorithm takes the last style, so that a modality looks the same with it or without."""
    names = [literal(name_of(name), 30) for name in result.readings.modalities]
    if areas:
        names = [f"{n} (AUC {auc:.3f})" for n, auc in zip(names, result.means.values, strict=True)]
    places = np.roll(range(len(names)), bool(result.readings.standalone))
    return pens(names, color, label, places.tolist())


def plot_readers(
    result: AnyMRMC,
    *,
    ax: Axes | None = None,
    readers: bool = True,
    axes: str = "roc",
    color: Colours = None,
    label: Labels = None,
) -> Axes:
    """Draw each modality's mean TPF at each FPF, over its `readers`' own curves.

    Yes/no readings are points, as in `plot_operating_points`. `color` and `label` are as in
    `plot_roc`, with one for each modality.
    """
    first = _endpoint(result, decided=False)
    if first.readings.yes_or_no.any():
        return plot_operating_points(first, ax=ax, axes=axes, color=color, label=label, zoom=False)
    ax, traces = roc_axes(ax, axes), mean_traces(first)
    for trace, pen in zip(
        traces, _pens(first, first.index.label == "area", color, label), strict=True
    ):
        draw_mean(ax, trace, pen, readers)
    legend(ax, loc="lower right")
    own = f"The curve of {first.readings.standalone} is the algorithm's own."
    caption(ax, mean_caption(traces, readers), own * bool(first.readings.standalone))
    return ax


def plot_operating_points(
    result: AnyMRMC,
    *,
    ax: Axes | None = None,
    axes: str = "roc",
    zoom: bool = True,
    color: Colours = None,
    label: Labels = None,
) -> Axes:
    """Draw each reader's yes/no decisions as a point, and each modality's mean as a larger one.

    Between two modalities, an arrow runs from a reader's second to their first, as differences
    are first minus second: from unaided to aided. An algorithm's scores are drawn as a curve.
    `zoom` shows only the corner that holds the points.
    """
    first = _endpoint(result, decided=True)
    panel, points = first.readings, first.operating_points()
    if np.isnan(points).all():
        raise DataError(
            "Operating points need yes/no readings of both classes, or an analysis of sensitivity "
            "or specificity at a rating. For curves, use plot_readers."
        )
    ax, names = roc_axes(ax, axes), list(map(name_of, panel.modalities))
    said = ["Each reader's operating point (small markers), and their mean (large markers)."]
    traces = mean_traces(first)
    for i, pen in enumerate(_pens(first, False, color, label)):
        decided = not np.isnan(points[i]).all()
        if not panel.yes_or_no[i] and (panel.is_algorithm[i] or not decided):
            draw_mean(ax, traces[i], pen._replace(label="") if decided else pen, False)
            said.append(f"A line is the {traces[i].model} ROC curve of {names[i]}.")
        if decided:
            fpf, tpf = points[i].T
            pen.points(ax, fpf, tpf, 0.65, alpha=0.75, zorder=3)
            pen.points(ax, np.nanmean(fpf), np.nanmean(tpf), 1.5, label=pen.label, zorder=5)
    pair = np.flatnonzero(~panel.is_algorithm & ~np.isnan(points).all(axis=(1, 2)))
    if len(pair) == 2:
        after, before = pair[:: -1 if first.question.reference == panel.conditions[pair[0]] else 1]
        for start, end in np.swapaxes(points[[before, after], :MAX_THIN_LINES], 0, 1):
            _arrow(ax, start, end, GREY, 0.5)
        _arrow(ax, *np.nanmean(points[[before, after]], axis=1), ink(), 1.1)  # type: ignore[call-arg]
        said.append(f"Arrows run from {names[before]} to {names[after]}.")
    if zoom and axes == "roc":
        reach = max(np.nanmax(points[..., 0]), 1 - np.nanmin(points[..., 1]))
        side = min(np.ceil(10 * reach + 0.3) / 10, 1)
        ax.set(xlim=(-0.01 * side, 1.01 * side), ylim=(1 - 1.01 * side, 1 + 0.01 * side))
    legend(ax, loc="lower right")
    caption(ax, *said)
    return ax


def _arrow(ax: Axes, start: Floats, end: Floats, colour: Any, weight: float) -> None:
    if np.isfinite([start, end]).all() and (start != end).any():
        look = {"arrowstyle": "-|>", "color": colour, "linewidth": line_width(weight)}
        look |= {"shrinkA": 3 * weight, "shrinkB": 3 * weight, "mutation_scale": 4 + 4 * weight}
        ax.annotate("", tuple(end), tuple(start), arrowprops=look, zorder=2 + 4 * weight)
