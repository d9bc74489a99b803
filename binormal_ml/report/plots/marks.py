"""Cutoffs, and readers' optimal points, on an ROC figure."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from binormal_ml.report.marks import Mark, has_room_for_limits
from binormal_ml.report.plots.style import (
    Style,
    line_width,
    literal,
    marker_size,
    paper,
    small_type,
)


def draw_marks(ax: Axes, marks: Sequence[Mark], pen: Style, total: int) -> None:
    """Those of one curve, among `total` on the figure."""
    inside: dict[str, Any] = {
        "color": pen.colour,
        "zorder": 6,
        "clip_on": ax.get_xscale() != "linear",
    }
    for _, fpf, tpf, rule, limits in marks:
        if rule is None:
            ax.plot(fpf, tpf, marker=pen.marker, markersize=marker_size(0.55), alpha=0.7, **inside)
            continue
        ring: dict[str, Any] = {
            "marker": "o",
            "markersize": marker_size(1.9),
            "markerfacecolor": "none",
        }
        ax.plot(fpf, tpf, markeredgewidth=line_width(0.8), **ring, **inside)
        if limits and has_room_for_limits(total):
            for x, y in ((limits[:2], (tpf, tpf)), ((fpf, fpf), limits[2:])):
                ax.plot(x, y, linestyle="-", marker="", linewidth=line_width(0.5), **inside)
        # Toward the middle of the square, where there is room.
        right, below = fpf < 0.75, tpf > 0.1
        ax.annotate(
            literal(rule, 20), (fpf, tpf), (7 if right else -7, -5 if below else 5),
            textcoords="offset points", ha="left" if right else "right",
            va="top" if below else "bottom", color=pen.colour, fontsize=small_type(ax), zorder=7,
            bbox={"facecolor": paper(ax), "edgecolor": "none", "alpha": 0.75, "pad": 0.8},
        )  # fmt: skip
