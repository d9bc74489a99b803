"""What all figures share.

Matplotlib's settings are followed and never changed. Sizes are multiples of the user's, and our
own colours, figure size and type apply only where the setting is still Matplotlib's default.
"""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams, rcParamsDefault
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import offset_copy
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.text import printable

#: What `color=` and `label=` take: one for all that is drawn, or one for each.
Colours = ColorType | Sequence[ColorType] | None
Labels = str | Sequence[str] | None

SIDE = 4.6  # inches
PRINT_TYPE = 8  # points: what journals ask for in a figure
_NARROW = 216  # points: three inches
GREY = "0.55"
# Okabe and Ito's colours for colour-blind readers. Dashes and markers tell curves apart in grey.
_STYLES: dict[str, Any] = {
    "color": ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9"),
    "linestyle": ("-", (0, (4, 1.6)), (0, (5, 1.4, 1, 1.4)), (0, (1, 1.2)), (0, (8, 2))),
    "marker": "os^Dv<>p",
}
_DEVIATE_TICKS = (0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99)
_LETTER = 0.55  # the mean width of a letter, in units of the font's size


class Pen(NamedTuple):
    """How one series is drawn, and its entry in the legend."""

    colour: Any
    dashes: Any
    marker: str
    label: str

    def line(self, ax: Axes, x: ArrayLike, y: ArrayLike, **look: Any) -> None:
        ax.plot(x, y, color=self.colour, **{"ls": self.dashes, "label": self.label} | look)

    def points(self, ax: Axes, x: ArrayLike, y: ArrayLike, size: float, **look: Any) -> None:
        """Unlike a line, they have an entry in the legend only if they are given a label."""
        look = {"marker": self.marker} | look
        ax.plot(x, y, color=self.colour, ls="", markersize=marker_size(size), **look)

    def shade(self, ax: Axes, *band: Any, alpha: float = 0.13, **look: Any) -> None:
        """`band` is x, and the low and the high y."""
        ax.fill_between(*band, color=self.colour, alpha=alpha, linewidth=0, **look)


def setting(name: Any, ours: Any) -> Any:
    """The user's value of a Matplotlib setting, or ours if they have left it alone."""
    return ours if rcParams[name] == rcParamsDefault[name] else rcParams[name]


def pens(
    entries: Iterable[str], color: Colours, label: Labels, places: Sequence[int] = ()
) -> list[Pen]:
    """One for each of our legend `entries`, with any colours and labels that the user asked for.

    `places` are in the cycle of styles. By default they are taken in order.
    """
    cycle, texts = setting("axes.prop_cycle", None), _labels(list(entries), label)
    given = _STYLES | ({} if cycle is None else cycle.by_key())
    colours, dashes, markers = (
        [given[name][place % len(given[name])] for place in places or range(len(texts))]
        for name in _STYLES
    )
    if color is not None:
        asked: Any = [color] * len(texts) if is_color_like(color) else color
        colours = list(asked) if np.iterable(asked) else []
        if len(colours) != len(texts) or not all(map(is_color_like, colours)):
            raise DataError(
                f"color must be a Matplotlib colour or a list of {len(texts)}, not {color!r}."
            )
    return list(map(Pen, colours, dashes, markers, texts))


def _labels(ours: list[str], label: Labels) -> list[str]:
    """Legend entries. The user's replace ours; a single one goes before each of several."""
    if label is None:
        return ours
    if isinstance(label, str):
        hidden = not label or label.startswith("_")  # as in Matplotlib
        return [label if hidden or len(ours) == 1 else f"{label}: {entry}" for entry in ours]
    if not np.iterable(label) or len(label) != len(ours):
        raise DataError(f"label must be a string or a list of {len(ours)}, not {label!r}.")
    return [str(entry) for entry in label]


def require(result: object, kind: Any, source: str) -> None:
    if not isinstance(result, kind):
        raise DataError(f"Expected the result of {source}, not {type(result).__name__}.")


def line_width(weight: float = 1) -> float:
    return float(weight * rcParams["lines.linewidth"])


def marker_size(weight: float = 1) -> float:
    return float(weight * rcParams["lines.markersize"])


def reference_line(weight: float) -> dict[str, Any]:
    """The look of a reference line."""
    return {"color": ink(), "linewidth": line_width(weight)}


def ink() -> Any:
    """For reference lines: black, unless the background is dark."""
    return rcParams["text.color"]


def small_type(ax: Axes) -> float:
    """The size of legends and of remarks inside the axes."""
    labelled = _label_size(ax)
    return _in_points(setting("legend.fontsize", max(0.85 * labelled, min(labelled, 7))))


def _label_size(ax: Axes) -> float:
    return float(ax.xaxis.label.get_fontsize())


def _in_points(size: Any) -> float:
    return float(FontProperties(size=size).get_size_in_points())


def _room(ax: Axes) -> tuple[float, float]:
    """The axes' width and height in points, before any layout engine has run."""
    box = ax.get_position().transformed(ax.figure.transSubfigure)
    return 72 * box.width / ax.figure.dpi, 72 * box.height / ax.figure.dpi


def letters_along(ax: Axes, side: str = "x") -> int:
    """How many letters of an axis label fit along the "x" or "y" side."""
    length = _room(ax)["xy".index(side)]
    return max(int(length / (_LETTER * _label_size(ax))), 16)


def literal(text: str, width: int = 40) -> str:
    """A user's words, shown as they are: not as mathematics, and not hidden from a legend."""
    lines = textwrap.fill(printable(text), width, max_lines=3, placeholder=" …")
    if lines.startswith("_"):
        lines = f"\N{ZERO WIDTH SPACE}{lines}"
    return lines.replace("$", r"\$")


def height_of_rows(ax: Axes) -> float:
    """What a forest plot needs, in inches. Its y axis runs down, in lines of text."""
    bottom, top = ax.get_ylim()
    return min(max(bottom - top, 0) * 1.2 * _in_points(rcParams["ytick.labelsize"]) / 72, 30)


def axes_or_new(ax: Axes | None, width: float = SIDE, height: float = SIDE) -> Axes:
    """On narrow axes, Matplotlib's default type gives way to a journal's."""
    if ax is None:
        from matplotlib import pyplot

        size = setting("figure.figsize", (width, height))
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    default = rcParamsDefault["font.size"]
    if _room(ax)[0] < _NARROW and _label_size(ax) == rcParams["font.size"] == default:
        for axis, name in ((ax.xaxis, "xtick.labelsize"), (ax.yaxis, "ytick.labelsize")):
            axis.label.set_fontsize(setting("axes.labelsize", PRINT_TYPE))
            axis.set_tick_params(labelsize=setting(name, PRINT_TYPE))
    return ax


def caption(ax: Axes, *sentences: str) -> None:
    """Say what was drawn, for a report or for `ax.get_label()`. Empty sentences are left out."""
    ax.set_label(" ".join(filter(None, sentences)))


def legend(ax: Axes, share: float = 0.8, **placing: Any) -> None:
    """Inside the axes if it takes at most `share` of their width; otherwise under them.

    Call it after the axes are labelled. With `bbox_to_anchor` it stays where it is put.
    """
    if not ax.get_legend_handles_labels()[0]:
        return
    look = {
        "fontsize": small_type(ax),
        "edgecolor": setting("legend.edgecolor", "none"),
        "handlelength": setting("legend.handlelength", 2.6),
    }
    if "bbox_to_anchor" not in placing:
        placing["loc"] = setting("legend.loc", placing.get("loc"))
    box = ax.legend(**look | placing).get_window_extent()
    width, height = 72 * box.width / ax.figure.dpi, 72 * box.height / ax.figure.dpi
    room = _room(ax)
    if "bbox_to_anchor" not in placing and (width > share * room[0] or height > 0.45 * room[1]):
        _legend_below(ax, ncols=2 if 2 * width < room[0] else 1, **look)


def _legend_below(ax: Axes, **look: Any) -> None:
    pads = rcParams["xtick.major.size"] + rcParams["xtick.major.pad"] + ax.xaxis.labelpad
    drop = pads + 1.15 * _label_size(ax) * (1 + len(ax.get_xlabel().splitlines()))
    under = offset_copy(ax.transAxes, ax.get_figure(), y=-drop, units="points")  # type: ignore[arg-type]
    ax.set_anchor("N")  # square axes leave their spare height below, for the legend
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=under, **look)


def roc_axes(ax: Axes | None, axes: str) -> Axes:
    """A square with the chance line. On either kind of axes, the data are fractions."""
    checks.one_of(axes, ("roc", "deviate"), "axes")
    ax = axes_or_new(ax)
    ax.set_box_aspect(1)
    letters = letters_along(ax)
    limits = (-0.01, 1.01)
    if axes == "deviate":
        scale = (lambda share: ndtri(np.clip(share, 1e-12, 1 - 1e-12)), ndtr)
        ax.set_xscale("function", functions=scale)
        ax.set_yscale("function", functions=scale)
        limits = (float(ndtr(-2.75)), float(ndtr(2.75)))
        ticks = _DEVIATE_TICKS if letters >= 45 else (0.02, 0.2, 0.5, 0.8, 0.98)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=line_width(0.5), linestyle=(0, (1, 2)), zorder=1)
    ax.set(xlim=limits, ylim=limits)
    gap = " " if letters >= 35 else "\n"
    note = "\non a normal-deviate scale" if axes == "deviate" else ""
    ax.set_xlabel(f"False-positive fraction{gap}(1 − specificity){note}")
    ax.set_ylabel(f"True-positive fraction{gap}(sensitivity){note}")
    return ax
