"""The difference in cost between two curves, against the slope."""

import numpy as np
from matplotlib.axes import Axes

from binormal_ml.costs.comparison import OOPComparison
from binormal_ml.errors import DataError
from binormal_ml.report.plots.style import (
    Colours,
    Labels,
    axes_or_new,
    ink,
    labels,
    legend,
    letters_along,
    line_width,
    literal,
    small_type,
    styles,
)
from binormal_ml.text import percent


def plot_oop(
    oop: OOPComparison, *, ax: Axes | None = None, color: Colours = None, label: Labels = None
) -> Axes:
    """Draw the cost difference with its pointwise and simultaneous bands; return the axes.

    `color` is that of the line and its bands, and `label` the line's entry in the legend.
    """
    if not isinstance(oop, OOPComparison):
        raise DataError(f"Expected the result of bml.compare_oop, not {type(oop).__name__}.")
    colour, level = styles([0], color)[0].colour, percent(oop.confidence_level)
    ax = axes_or_new(ax, 5.4)
    least, most = oop.slopes.min(), oop.slopes.max()
    if least == most:
        [entry] = labels([f"Difference, with {level} interval"], label)
        ax.vlines(least, *np.ravel(oop.confidence_interval()), color=colour)
        ax.plot(least, oop.difference[0], "o", color=colour, label=entry)
        ax.set_xticks([least], [f"{least:.3g}"])
    else:
        fine = oop.on_fine_slopes()
        [entry] = labels(["Difference"], label)
        ax.plot(fine.slopes, fine.difference, color=colour, linestyle="-", label=entry)
        ax.fill_between(
            fine.slopes, *fine.confidence_interval(), color=colour, alpha=0.22, linewidth=0,
            label=f"{level} limits at each slope",
        )  # fmt: skip
        edges = np.transpose(fine.simultaneous_band)
        lines = ax.plot(
            fine.slopes, edges, color=colour, linewidth=line_width(0.6), linestyle=(0, (4, 2))
        )
        lines[0].set_label(f"{level} band for all slopes at once")
        ax.set(xscale="log" if most > 50 * least else "linear", xlim=(least, most))
    ax.axhline(0, color=ink(), linewidth=line_width(0.5))
    _say_who_is_ahead(ax, oop.names)
    ax.set_xlabel("Slope of the isocost line")
    ax.set_ylabel(literal(f"Difference in cost, {' − '.join(oop.names)}", letters_along(ax, "y")))
    legend(ax, share=0.68, loc="upper right")
    return ax


def _say_who_is_ahead(ax: Axes, names: tuple[str, ...]) -> None:
    """In room made above and below the bands, which the legend shares."""
    low, high = ax.get_ylim()
    ax.set_ylim(low - 0.08 * (high - low), high + 0.25 * (high - low))
    for name, arrow, height, side in zip(names, "↓↑", (0.02, 0.98), ("bottom", "top"), strict=True):
        text = literal(f"{arrow} {name} costs less", 22)
        ax.text(0.02, height, text, transform=ax.transAxes, va=side, fontsize=small_type(ax))
