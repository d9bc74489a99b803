"""What all figures share. Styles are set on each artist, never in Matplotlib's settings."""

import textwrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtr, ndtri

from binormal_ml.data import checks
from binormal_ml.text import printable

SIDE = 4.6  # inches
GREY = "0.55"
# Okabe and Ito's colours for colour-blind readers. Dashes and markers tell curves apart in grey.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
_DASHES = ("-", (0, (4, 1.6)), (0, (5, 1.4, 1, 1.4)), (0, (1, 1.2)), (0, (8, 2)))
_MARKERS = "os^Dv<>p"
_DEVIATE_TICKS = (0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99)


class Style(NamedTuple):
    colour: str
    dashes: Any
    marker: str


def style(place: int) -> Style:
    return Style(
        _COLOURS[place % len(_COLOURS)],
        _DASHES[place % len(_DASHES)],
        _MARKERS[place % len(_MARKERS)],
    )


def literal(text: str, width: int = 40) -> str:
    """A user's words, shown as they are: not as mathematics, and not hidden from a legend."""
    lines = textwrap.fill(printable(text), width, max_lines=3, placeholder=" …")
    return "\N{ZERO WIDTH SPACE}" * lines.startswith("_") + lines.replace("$", r"\$")


def height_for(lines: float) -> float:
    """Of a figure with so many lines of labels down its side."""
    return min(max(SIDE, 1.2 + lines / 6), 30)


def axes_or_new(ax: Axes | None, width: float = SIDE, height: float = SIDE) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.tick_params(labelsize=9)
    return ax


def legend(ax: Axes, **placing: Any) -> None:
    ax.legend(fontsize=8.5, edgecolor="none", framealpha=0.85, handlelength=3, **placing)


def roc_axes(ax: Axes | None, axes: str) -> Axes:
    """A square with the chance line. On either kind of axes, the data are fractions."""
    checks.one_of(axes, ("roc", "deviate"), "axes")
    ax = axes_or_new(ax)
    limits = (-0.01, 1.01)
    if axes == "deviate":
        scale = (lambda share: ndtri(np.clip(share, 1e-12, 1 - 1e-12)), ndtr)
        ax.set_xscale("function", functions=scale)
        ax.set_yscale("function", functions=scale)
        limits = (float(ndtr(-2.75)), float(ndtr(2.75)))
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks(_DEVIATE_TICKS, [f"{tick:g}" for tick in _DEVIATE_TICKS])
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.7, linestyle=(0, (1, 2)), zorder=1)
    ax.set(xlim=limits, ylim=limits, box_aspect=1)
    note = "\non a normal-deviate scale" * (axes == "deviate")
    ax.set_xlabel(f"False-positive fraction (1 − specificity){note}")
    ax.set_ylabel(f"True-positive fraction (sensitivity){note}")
    return ax
