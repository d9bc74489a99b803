"""A multi-reader study: reader-averaged curves, and forest plots."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from binormal_ml.curves.indices import Area
from binormal_ml.errors import DataError
from binormal_ml.readers.results import MRMC, MRMCSweep, analyses_of
from binormal_ml.report.forests import forest_of
from binormal_ml.report.plots.style import (
    GREY,
    Colours,
    Labels,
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


def _first(result: Any) -> MRMC:
    if not isinstance(result, MRMC | MRMCSweep):
        raise DataError(f"Expected the result of bml.mrmc, not {type(result).__name__}.")
    return analyses_of(result)[0]


def plot_readers(
    result: MRMC | MRMCSweep,
    *,
    ax: Axes | None = None,
    readers: bool = True,
    axes: str = "roc",
    color: Colours = None,
    label: Labels = None,
) -> Axes:
    """Draw each modality's mean TPF at each FPF, over its `readers`' own curves.

    `color` and `label` are as in `plot_roc`, with one for each modality.
    """
    first = _first(result)
    ax, ends = roc_axes(ax, axes), closed if axes == "roc" else np.asarray
    places = range(len(first.panel.modalities))
    pens, entries = styles(places, color), labels([_entry(first, i) for i in places], label)
    for i, heights in enumerate(first.heights(FPFS)):
        look: dict[str, Any] = {"color": pens[i].colour, "linestyle": pens[i].dashes}
        alone = i == 0 and first.panel.standalone is not None
        for tpf in heights if readers and not alone else ():
            ax.plot(ends(FPFS), ends(tpf), linewidth=line_width(0.4), alpha=0.45, **look)
        mean = ends(heights.mean(axis=0))
        ax.plot(ends(FPFS), mean, linewidth=line_width(), label=entries[i], zorder=3, **look)
    legend(ax, loc="lower right")
    return ax


def _entry(result: MRMC, modality: int) -> str:
    name = literal(titled(result.panel.modalities[modality], "Modality"), 30)
    if not isinstance(result.index, Area):
        return name
    alone = modality == 0 and result.panel.standalone is not None
    return f"{name} ({'area' if alone else 'mean area'} {result.means.values[modality]:.3f})"


def plot_forest(
    result: MRMC | MRMCSweep,
    *,
    ax: Axes | None = None,
    differences: bool = False,
    color: Colours = None,
    label: Labels = None,
) -> Axes:
    """Draw each reader's index and the mean, with intervals; or the `differences` in it.

    For several indices, or more than three pairs of modalities, only the means are drawn.
    `color` and `label` are as in `plot_roc`, with one for each modality or pair.
    """
    first, forest = _first(result), forest_of(result, differences)
    count, rows = len(forest.series), len(forest.rows)
    pens = styles(range(count), color)
    entries = labels([literal(titled(name, "Modality")) for name in forest.series], label)
    ax = axes_or_new(ax, height=height_for(forest.lines))
    letters = letters_along(ax)
    spans = np.array(list(forest.series.values()))
    null = first.hypothesis.null_value
    finite = np.r_[spans[np.isfinite(spans)], [0, null] if differences else []]
    pad = 0.06 * np.ptp(finite) or 0.05
    left, right = finite.min() - pad, finite.max() + pad
    for i, (colour, _, marker) in enumerate(pens):
        value, low, high = np.clip(
            spans[i], left, right
        ).T  # a one-sided interval runs off the edge
        y = np.arange(rows) + (i - (count - 1) / 2) * min(0.24, 0.7 / count)
        ax.hlines(y, low, high, color=colour, linewidth=line_width(0.8))
        for end, arrow in ((left, "<"), (right, ">")):
            for row in y[(low == end) | (high == end)]:
                ax.plot(end, row, arrow, color=colour, clip_on=False)
        look = {"markerfacecolor": paper(ax) if i % 2 else colour, "markersize": marker_size(0.8)}
        ax.plot(value, y, linestyle="", marker=marker, color=colour, label=entries[i], **look)
    if differences:
        ax.axvline(0, color=ink(), linewidth=line_width(0.5), zorder=1)
    if differences and null and isinstance(result, MRMC):
        ax.axvline(null, color=ink(), linewidth=line_width(0.6), linestyle="--", label="Margin")
    ax.set_yticks(range(rows), [literal(row, min(30, letters // 2)) for row in forest.rows])
    if forest.unit == "reader":
        ax.axhspan(rows - 1.5, rows - 0.5, color=GREY, alpha=0.15, linewidth=0, zorder=0)
        ax.get_yticklabels()[-1].set_fontweight("bold")
    ax.set(xlim=(left, right), ylim=(rows - 0.5, -0.5))
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=min(6, letters // 9))
    level = percent(first.hypothesis.confidence_level)
    lower = not any(each.index.higher_is_better for each in analyses_of(result))
    hint = "\nNegative favours the first" if differences else "\nLower is better"
    ax.set_xlabel(
        literal(f"{forest.quantity}, with {level} interval", letters * 9 // 10)
        + (hint if lower else "")
    )
    short = max(map(len, entries)) <= letters // 4
    legend(ax, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3 if short else 1)
    return ax
