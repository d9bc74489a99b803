"""A multi-reader study: reader-averaged curves, operating points, and forest plots."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from binormal_ml.arrays import Floats
from binormal_ml.curves.indices import Area
from binormal_ml.errors import DataError
from binormal_ml.inference.heterogeneity import AcrossSubgroups
from binormal_ml.readers.results import MRMC
from binormal_ml.readers.subgroups import MRMCSubgroups
from binormal_ml.readers.sweep import MRMCSweep, analyses_of, with_curves, with_decisions
from binormal_ml.report.forests import Forest, forest_of
from binormal_ml.report.plots.style import (
    GREY,
    Colours,
    Labels,
    Style,
    axes_or_new,
    height_for,
    ink,
    labels,
    legend,
    letters_along,
    line_width,
    literal,
    marker_size,
    paper,
    roc_axes,
    styles,
)
from binormal_ml.report.traces import FPFS, closed
from binormal_ml.text import percent, titled

AnyMRMC = MRMC | MRMCSweep | MRMCSubgroups[Any]
#: More readers than this would hide the mean, so only these are drawn singly.
_MAX_THIN_LINES = 200


def _analyses(result: Any) -> tuple[MRMC, ...]:
    if isinstance(result, MRMCSubgroups):
        result = result.overall
    if not isinstance(result, MRMC | MRMCSweep):
        raise DataError(f"Expected the result of bml.mrmc, not {type(result).__name__}.")
    return analyses_of(result)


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
    first = with_curves(_analyses(result))
    if first.readings.yes_or_no.any():
        return plot_operating_points(first, ax=ax, axes=axes, color=color, label=label, zoom=False)
    ax, places = roc_axes(ax, axes), range(len(first.readings.modalities))
    pens, entries = _pens(first, color), labels([_entry(first, i) for i in places], label)
    for i, heights in enumerate(first.heights(FPFS)):
        _draw_curves(ax, heights, pens[i], entries[i], axes, readers and len(heights) > 1)
    legend(ax, loc="lower right")
    return ax


def _pens(result: MRMC, color: Colours) -> list[Style]:
    """An algorithm takes the last style, so that a modality looks the same with it or without."""
    places = range(len(result.readings.modalities))
    return styles([places[-1], *places[:-1]] if result.readings.standalone else places, color)


def _draw_curves(ax: Axes, heights: Floats, pen: Style, entry: str, axes: str, each: bool) -> None:
    ends = closed if axes == "roc" else np.asarray
    look: dict[str, Any] = {"color": pen.colour, "linestyle": pen.dashes}
    for tpf in heights if each and len(heights) <= _MAX_THIN_LINES else ():
        ax.plot(ends(FPFS), ends(tpf), linewidth=line_width(0.35), alpha=0.35, **look)
    if len(heights):
        mean = ends(heights.mean(axis=0))
        ax.plot(ends(FPFS), mean, linewidth=line_width(1.2), label=entry, zorder=3, **look)


def _entry(result: MRMC, modality: int) -> str:
    name = literal(titled(result.readings.modalities[modality], "Modality"), 30)
    if not isinstance(result.index, Area):
        return name
    alone = result.readings.is_algorithm[modality]
    return f"{name} ({'area' if alone else 'mean area'} {result.means.values[modality]:.3f})"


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
    first = with_decisions(_analyses(result))
    panel, points = first.readings, first.operating_points()
    if np.isnan(points).all():
        raise DataError(
            "Operating points need yes/no readings of both classes, or an analysis of sensitivity "
            "or specificity at a rating. For curves, use plot_readers."
        )
    ax, places = roc_axes(ax, axes), range(len(panel.modalities))
    pens = _pens(first, color)
    entries = labels([literal(titled(name, "Modality"), 30) for name in panel.modalities], label)
    has_points, means = [not np.isnan(each).all() for each in points], {}
    for i, heights in enumerate(first.heights(FPFS)):
        if not panel.yes_or_no[i] and (panel.is_algorithm[i] or not has_points[i]):
            _draw_curves(ax, heights, pens[i], "" if has_points[i] else entries[i], axes, False)
        if not has_points[i]:
            continue
        means[i] = np.nanmean(points[i], axis=0)
        last = i == len(places) - 1 and len(places) - panel.is_algorithm.sum() > 1
        look: dict[str, Any] = {"linestyle": "", "marker": pens[i].marker, "color": pens[i].colour}
        look |= {"markerfacecolor": paper(ax) if last else pens[i].colour}
        if not panel.is_algorithm[i]:
            ax.plot(*points[i].T, markersize=marker_size(0.65), alpha=0.75, zorder=3, **look)
        look |= {"markersize": marker_size(1.5), "markeredgewidth": line_width(), "zorder": 5}
        ax.plot(*means[i], label=entries[i], **look)
    if len(humans := [i for i in means if not panel.is_algorithm[i]]) == 2:
        after, before = humans
        for start, end in list(zip(points[before], points[after], strict=True))[:_MAX_THIN_LINES]:
            _arrow(ax, start, end, GREY, 0.5)
        _arrow(ax, means[before], means[after], ink(), 1.1)
    if zoom and axes == "roc":
        reach = max(np.nanmax(points[..., 0]), 1 - np.nanmin(points[..., 1]))
        side = min(np.ceil(10 * reach + 0.3) / 10, 1)
        ax.set(xlim=(-0.01 * side, 1.01 * side), ylim=(1 - 1.01 * side, 1 + 0.01 * side))
    legend(ax, loc="lower right")
    return ax


def _arrow(ax: Axes, start: Floats, end: Floats, colour: Any, weight: float) -> None:
    if np.isfinite([start, end]).all() and (start != end).any():
        look = {"arrowstyle": "-|>", "color": colour, "linewidth": line_width(weight)}
        look |= {"shrinkA": 3 * weight, "shrinkB": 3 * weight, "mutation_scale": 4 + 4 * weight}
        ax.annotate("", tuple(end), tuple(start), arrowprops=look, zorder=2 + 4 * weight)


def plot_forest(
    result: AnyMRMC | AcrossSubgroups,
    *,
    ax: Axes | None = None,
    differences: bool = False,
    color: Colours = None,
    label: Labels = None,
) -> Axes:
    """Draw each reader's index and the mean, with intervals; or the `differences` in it.

    For several endpoints or subgroups, more than three pairs of modalities or more than 60 readers,
    only the means are drawn. `color` and `label` are as in `plot_roc`, with one for each modality
    or pair.
    """
    forest = forest_of(result, differences)
    rows, series = forest.rows, forest.series
    pens = styles(range(len(series)), color)
    entries = labels([literal(titled(name, "Modality")) for name in series], label)
    ax = axes_or_new(ax, height=height_for(forest.lines))
    figures = np.ravel([span for row in rows for span in row.spans.values()])
    marks = [0, *(row.limit for row in rows if row.limit is not None)] if differences else []
    finite = np.r_[figures[np.isfinite(figures)], marks]
    pad = 0.06 * np.ptp(finite) or 0.05
    left, right = finite.min() - pad, finite.max() + pad
    for i, (colour, _, marker) in enumerate(pens):
        y, spans = _series(forest, series[i])
        value, low, high = np.clip(spans, left, right).T  # a one-sided interval runs off the edge
        ax.hlines(y, low, high, color=colour, linewidth=line_width(0.8))
        for end, arrow in ((left, "<"), (right, ">")):
            for row in y[(low == end) | (high == end)]:
                ax.plot(end, row, arrow, color=colour, clip_on=False)
        look = {"markerfacecolor": paper(ax) if i % 2 else colour, "markersize": marker_size(0.8)}
        ax.plot(value, y, linestyle="", marker=marker, color=colour, label=entries[i], **look)
    if differences:
        ax.axvline(0, color=ink(), linewidth=line_width(0.5), zorder=1)
        _draw_margins(ax, forest)
    ax.set(xlim=(left, right), ylim=(len(rows) - 0.5, -0.5))
    letters = letters_along(ax)
    _label_rows(ax, forest, min(32, max(letters * 2 // 3, 24)))
    ax.locator_params(axis="x", nbins=min(6, letters // 7))
    title = f"{forest.quantity}, with {percent(forest.confidence_level)} interval"
    title = literal(title, letters * 9 // 10)
    if forest.lower_is_better:
        title += "\nNegative favours the first" if differences else "\nLower is better"
    ax.set_xlabel(title)
    short = max(map(len, entries)) <= letters // 4 and not forest.margins
    legend(ax, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3 if short else 1)
    return ax


def _series(forest: Forest, name: str) -> tuple[Floats, Floats]:
    """Its heights, each set off from the others in its row, and its (value, low, high)."""
    heights, spans, order = [], [], forest.series
    for place, row in enumerate(forest.rows):
        if name in row.spans:
            count, rank = len(row.spans), sorted(row.spans, key=order.index).index(name)
            heights.append(place + (rank - (count - 1) / 2) * min(0.24, 0.7 / count))
            spans.append(row.spans[name])
    return np.array(heights), np.array(spans)


def _draw_margins(ax: Axes, forest: Forest) -> None:
    """A dashed line through the rows that have a margin, broken where it changes."""
    x: list[float] = []
    y: list[float] = []
    limits = [None, *(row.limit for row in forest.rows), None]
    for place, limit in enumerate(limits[1:-1]):
        if limit is not None and limit != limits[place]:
            x, y = [*x, limit], [*y, place - 0.5]
        if limit is not None and limit != limits[place + 2]:
            x, y = [*x, limit, np.nan], [*y, place + 0.5, np.nan]
    if x:
        entry = f"Margin, {' or '.join(f'{margin:g}' for margin in forest.margins)}"
        ax.plot(x, y, color=ink(), linewidth=line_width(0.6), linestyle="--", label=entry)


def _label_rows(ax: Axes, forest: Forest, width: int) -> None:
    texts = [
        "\n".join(literal(line, width) for line in row.label.split("\n", 1)) for row in forest.rows
    ]
    ax.set_yticks(range(len(texts)), texts)
    ax.tick_params(axis="y", length=0)
    for place, (row, text) in enumerate(zip(forest.rows, ax.get_yticklabels(), strict=True)):
        if row.role == "summary":
            ax.axhspan(place - 0.5, place + 0.5, color=GREY, alpha=0.15, linewidth=0, zorder=0)
        if row.role == ("summary" if forest.unit == "reader" else "heading"):
            text.set_fontweight("bold")
