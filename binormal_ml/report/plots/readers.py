"""A multi-reader study: reader-averaged curves, and forest plots."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from binormal_ml.curves.indices import Area
from binormal_ml.errors import DataError
from binormal_ml.readers.results import MRMC, MRMCSweep, analyses_of
from binormal_ml.report.forests import forest_of
from binormal_ml.report.plots.style import axes_or_new, height_for, legend, literal, roc_axes, style
from binormal_ml.report.traces import FPFS, closed
from binormal_ml.text import percent, titled


def _first(result: Any) -> MRMC:
    if not isinstance(result, MRMC | MRMCSweep):
        raise DataError(f"Expected the result of bml.mrmc, not {type(result).__name__}.")
    return analyses_of(result)[0]


def plot_readers(
    result: MRMC | MRMCSweep, *, ax: Axes | None = None, readers: bool = True, axes: str = "roc"
) -> Axes:
    """Draw each modality's mean TPF at each FPF, over its `readers`' own curves."""
    first = _first(result)
    ax, ends = roc_axes(ax, axes), closed if axes == "roc" else np.asarray
    for i, heights in enumerate(first.heights(FPFS)):
        look: dict[str, Any] = {"color": style(i).colour, "linestyle": style(i).dashes}
        alone = i == 0 and first.panel.standalone is not None
        for tpf in heights if readers and not alone else ():
            ax.plot(ends(FPFS), ends(tpf), linewidth=0.6, alpha=0.45, **look)
        label = literal(titled(first.panel.modalities[i], "Modality"), 30)
        if isinstance(first.index, Area):
            label += f" ({'' if alone else 'mean '}area {first.means.values[i]:.3f})"
        ax.plot(
            ends(FPFS), ends(heights.mean(axis=0)), linewidth=2.2, label=label, zorder=3, **look
        )
    legend(ax, loc="lower right")
    return ax


def plot_forest(
    result: MRMC | MRMCSweep, *, ax: Axes | None = None, differences: bool = False
) -> Axes:
    """Draw each reader's index and the mean, with intervals; or the `differences` in it.

    For several indices, or more than three pairs of modalities, only the means are drawn.
    """
    first, forest = _first(result), forest_of(result, differences)
    ax, count, rows = (
        axes_or_new(ax, height=height_for(forest.lines)),
        len(forest.series),
        len(forest.rows),
    )
    spans = np.array(list(forest.series.values()))
    null = first.hypothesis.null_value
    finite = np.r_[spans[np.isfinite(spans)], [0, null] * differences]
    pad = 0.06 * np.ptp(finite) or 0.05
    left, right = finite.min() - pad, finite.max() + pad
    for i, name in enumerate(forest.series):
        colour, _, marker = style(i)
        value, low, high = np.clip(
            spans[i], left, right
        ).T  # a one-sided interval runs off the edge
        y = np.arange(rows) + (i - (count - 1) / 2) * min(0.24, 0.7 / count)
        ax.hlines(y, low, high, color=colour, linewidth=1.2)
        for end, arrow in ((left, "<"), (right, ">")):
            for row in y[(low == end) | (high == end)]:
                ax.plot(end, row, arrow, color=colour, clip_on=False)
        face = "white" if i % 2 else colour
        ax.plot(
            value,
            y,
            marker,
            color=colour,
            markerfacecolor=face,
            label=literal(titled(name, "Modality")),
        )
    if differences:
        ax.axvline(0, color="black", linewidth=0.7, zorder=1)
    if differences and null and isinstance(result, MRMC):
        ax.axvline(null, color="black", linewidth=0.9, linestyle="--", label="Margin")
    ax.set_yticks(range(rows), [literal(row, 30) for row in forest.rows])
    if forest.unit == "reader":
        ax.axhspan(rows - 1.5, rows - 0.5, color="0.93", zorder=0)
        ax.get_yticklabels()[-1].set_fontweight("bold")
    ax.set(xlim=(left, right), ylim=(rows - 0.5, -0.5))
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=6)
    level = percent(first.hypothesis.confidence_level)
    lower = not any(each.index.higher_is_better for each in analyses_of(result))
    hint = "\nNegative favours the first" if differences else "\nLower is better"
    ax.set_xlabel(literal(f"{forest.quantity}, with {level} interval", 42) + hint * lower)
    short = max(map(len, forest.series)) <= 14
    legend(ax, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3 if short else 1)
    return ax
