"""ROC curves with their bands, observed points and optimal points."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats
from binormal_ml.curves.geometry import Curve
from binormal_ml.curves.indices import OptimalCost
from binormal_ml.curves.polyline import Polyline
from binormal_ml.errors import DataError
from binormal_ml.inference.words import name_of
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
    marker_size,
    pens,
    reference_line,
    roc_axes,
    small_type,
)
from binormal_ml.report.traces import FPFS, Trace, closed, traces_of
from binormal_ml.results import Mark, Result
from binormal_ml.text import capitalised, percent, series

#: With more observed points than this, a line through them takes the place of markers.
MAX_MARKERS = 25
MAX_BANDS = 2
#: More readers than this would hide their mean, so they are not drawn singly.
MAX_THIN_LINES = 200
#: Beyond this many optimal points or cutoffs, other details would hide them.
_MAX_POINTS = 3


def plot_roc(
    *results: Any,
    ax: Axes | None = None,
    band: bool | None = None,
    points: bool | None = None,
    slopes: ArrayLike | None = None,
    rule: str = "minimum",
    cutoffs: Result | Sequence[Result] = (),
    axes: str = "roc",
    confidence_level: float = 0.95,
    color: Colours = None,
    label: Labels = None,
) -> Axes:
    """Draw ROC curves, and return the Matplotlib axes.

    Parameters
    ----------
    results
        From `fit`, `empirical`, `from_parameters` or `load_fit`. A fit and the empirical curve
        of the same ratings share a colour.
    band
        Shade fitted curves' pointwise limits. By default, when there are one or two.
    points
        Show the observed operating points of fitted curves. By default, unless optimal points
        crowd the figure.
    slopes, rule
        Mark the optimal point and its isocost line at each slope, as in `compare_oop`.
    cutoffs
        Mark the cutoffs of these results, as from `Cutpoints.best` or `optimal_points`.
    axes : "roc" or "deviate"
        On normal-deviate axes a binormal curve is straight.
    color
        One colour for all the curves, or a list with one for each.
    label
        The curve's entry in the legend, or a list with one for each. Given several curves, a
        single label goes before each one's name.
    """
    if not (traces := traces_of(results, confidence_level)):
        raise DataError("Give a result to draw, as from bml.fit or bml.empirical.")
    chosen = np.unique(OptimalCost([] if slopes is None else slopes, rule).slope).astype(float)
    marks = _marks_of([cutoffs] if isinstance(cutoffs, Result) else cutoffs)
    if unknown := {mark.condition for mark in marks} - {trace.name for trace in traces}:
        raise DataError(f"There is a cutoff of {min(unknown)!r}, but no such curve. Give that too.")
    ax = roc_axes(ax, axes)
    fitted = [trace for trace in traces if trace.band is not None and trace.readers is None]
    roomy = len(chosen) * len(fitted) <= _MAX_POINTS
    band = roomy and len(fitted) <= MAX_BANDS if band is None else band
    points = roomy if points is None else points
    mixed = len({trace.model for trace in traces}) > 1
    earlier = sum(_is_curve(handle) for handle in ax.get_legend_handles_labels()[0])
    # An empirical curve goes with the fit of the same ratings, and replaces its observed points.
    partners = {
        trace: next((fit for fit in fitted if _same_ratings(trace, fit)), None)
        for trace in traces
        if trace.band is None
    }
    leaders = [trace for trace in traces if not partners.get(trace)]
    places = [earlier + leaders.index(partners.get(trace) or trace) for trace in traces]
    entries = [_label(trace, mixed) for trace in traces]
    for trace, pen in zip(traces, pens(entries, color, label, places), strict=True):
        if trace.readers is not None:
            draw_mean(ax, trace, pen, False)
        elif trace.band is None or trace.curve is None:
            _observed(ax, trace, pen, faint=trace not in leaders or not trace.curve)
        else:
            show = points and trace not in partners.values()
            # The marker is there for the legend alone.
            look = _open_markers(ax, pen) if show and _few(trace.observed) else {"marker": ""}
            pen.line(ax, *on_axes(ax, FPFS, trace.band[0]), zorder=3, markevery=[], **look)
            if show:
                _observed(ax, trace, pen, faint=True, alone=False)
        if band and trace.band is not None and trace in fitted:
            pen.shade(ax, FPFS, *trace.band[1:], alpha=0.11)
            pen.line(ax, FPFS, trace.band[1:].T, lw=line_width(0.3), alpha=0.7, label=None)
        if trace in leaders:
            if trace.curve:
                _optima(ax, trace.curve, pen, chosen, rule)
            _draw_marks(ax, [m for m in marks if m.condition == trace.name], pen, len(marks))
    for slope, marker in zip(chosen, _optimum_markers(), strict=False):
        entry = f"Optimum at slope {slope:.3g}"
        ax.plot([], [], linestyle="", color=GREY, label=entry, **marker)
    areas = [float(curve.area()) for trace in traces if (curve := trace.curve or trace.observed)]
    legend(ax, loc="upper left" if max(areas, default=1) < 0.5 else "lower right")
    models = series(dict.fromkeys(trace.model for trace in traces))
    if traces[0].readers is not None:
        own = (
            "Small markers are the readers' own optimal points. A ring is their mean, which need "
            "not lie on the mean curve."
        )
        if all(mark.rule for mark in marks):
            own = "A ring is the readers' mean point at the cutoff that was used."
        caption(ax, mean_caption(traces, False), own * bool(marks))
        return ax
    looks = {"open markers" if _few(t.observed) else "a thin line" for t in fitted if t.observed}
    caption(
        ax,
        f"{capitalised(models)} ROC curve{'s' * (len(traces) > 1)}.",
        f"Shading shows pointwise {percent(confidence_level)} CIs." * bool(band and fitted),
        f"The observed points are shown by {' or '.join(sorted(looks))}." * bool(points and looks),
        "Where no curve could be fitted, the observed points are joined."
        * any(trace.curve is None for trace in traces),
        "Filled markers are the optimal points, each on its isocost line." * bool(len(chosen)),
        "Each labelled ring is a cutoff, at its observed point." * bool(marks),
        "Its bars span the CIs of its sensitivity and specificity."
        * (len(marks) <= _MAX_POINTS and any(mark.limits for mark in marks)),
        "The dotted diagonal is chance.",
    )
    return ax


def draw_mean(ax: Axes, trace: Trace, pen: Pen, readers: bool) -> None:
    assert trace.band is not None
    for tpf in _thin_lines(trace) if readers else ():
        pen.line(ax, *on_axes(ax, FPFS, tpf), lw=line_width(0.35), alpha=0.35, label=None)
    pen.line(ax, *on_axes(ax, FPFS, trace.band[0]), lw=line_width(1.2), zorder=3)


def _thin_lines(trace: Any) -> list[Floats]:
    return list(trace.readers) if 1 < len(trace.readers) <= MAX_THIN_LINES else []


def mean_caption(traces: Sequence[Trace], readers: bool) -> str:
    thin = readers and any(map(_thin_lines, traces))
    return (
        f"The readers' {traces[0].model} ROC curves, averaged as the mean TPF at each FPF."
        + " Where no curve could be fitted, the empirical one is used." * traces[0].unfitted
        + " Thin lines are single readers." * thin
    )


def _marks_of(results: Sequence[Any]) -> list[Mark]:
    for result in results:
        if not hasattr(result, "marks"):
            raise DataError(
                f"Expected cutpoints or optimal points to mark, not {type(result).__name__}."
            )
    return list({mark[:4]: mark for result in results for mark in result.marks()}.values())


def _draw_marks(ax: Axes, marks: Sequence[Mark], pen: Pen, total: int) -> None:
    """Those of one curve, among `total` on the figure."""
    look: dict[str, Any] = {"zorder": 6, "clip_on": ax.get_xscale() != "linear"}
    for _, fpf, tpf, rule, limits in marks:
        if not rule:  # one reader's, among a panel's
            pen.points(ax, fpf, tpf, 0.5, alpha=0.7, **look)
            continue
        pen.points(ax, fpf, tpf, 1.9, marker="o", mfc="none", mew=line_width(0.8), **look)
        if limits and total <= _MAX_POINTS:
            for x, y in ((limits[:2], (tpf, tpf)), ((fpf, fpf), limits[2:])):
                pen.line(ax, x, y, ls="-", marker="", lw=line_width(0.5), label=None, **look)
        # Toward the middle of the square, where there is room.
        right, below = fpf < 0.75, tpf > 0.1
        ax.annotate(
            literal(rule, 20), (fpf, tpf), (7 if right else -7, -5 if below else 5),
            textcoords="offset points", ha="left" if right else "right",
            va="top" if below else "bottom", color=pen.colour, fontsize=small_type(ax), zorder=7,
            bbox={"facecolor": ax.get_facecolor(), "edgecolor": "none", "alpha": 0.75, "pad": 0.8},
        )  # fmt: skip


def _is_curve(handle: Any) -> bool:
    return getattr(handle, "get_linestyle", str)() != "None"


def _same_ratings(first: Trace, second: Trace) -> bool:
    if not (first.ratings and second.ratings and first.name == second.name):
        return False
    return np.array_equal(first.ratings.counts, second.ratings.counts)


def _label(trace: Trace, with_model: bool) -> str:
    outcome = f"AUC {float(trace.curve.area()):.3f}" if trace.curve else "no fitted curve"
    name = literal(name_of(trace.name), 30)
    if trace.readers is not None:
        return name
    return f"{name}, {trace.model} ({outcome})" if with_model else f"{name} ({outcome})"


def _open_markers(ax: Axes, pen: Pen, count: int = 1) -> dict[str, Any]:
    size = marker_size(0.8 if count <= 10 else 0.6)
    return {"marker": pen.marker, "markersize": size, "markerfacecolor": ax.get_facecolor()}


def on_axes(ax: Axes, fpf: Floats, tpf: Floats) -> tuple[Floats, Floats]:
    """With the corners, where the axes can show them."""
    return (closed(fpf), closed(tpf)) if ax.get_xscale() == "linear" else (fpf, tpf)


def _few(observed: Polyline | None) -> bool:
    return bool(observed and np.count_nonzero(np.diff(observed.fpf + observed.tpf)) <= MAX_MARKERS)


def _observed(ax: Axes, trace: Trace, pen: Pen, faint: bool, alone: bool = True) -> None:
    """Markers, a line or both. Unless they stand `alone`, they belong to a fitted curve."""
    if (observed := trace.observed) is None:
        return
    fpf, tpf, deviates = observed.fpf, observed.tpf, ax.get_xscale() != "linear"
    if deviates:
        fpf, tpf = _inside(fpf, tpf)
    look: dict[str, Any] = {} if alone else {"label": None}
    if _few(observed):
        inner = np.flatnonzero((fpf + tpf > 0) & (fpf + tpf < 2)).tolist()
        look |= _open_markers(ax, pen, len(inner)) | {"markevery": inner, "clip_on": deviates}
        look["ls"] = pen.dashes if alone else ""
    pen.line(ax, fpf, tpf, lw=line_width(0.5 if faint else 1), zorder=4, **look)


def _inside(fpf: Floats, tpf: Floats) -> Floats:
    """The points that are not on a side of the square, or beyond it."""
    points = np.array([fpf, tpf])
    return points[:, ((points > 0) & (points < 1)).all(axis=0)]


def _optimum_markers() -> Any:
    sizes = {"*": 1.8, "P": 1.25, "X": 1.25, "d": 1.15, "h": 1.15}
    edge = {"markeredgecolor": ink(), "markeredgewidth": line_width(0.3)}
    return cycle(
        {"marker": marker, "markersize": marker_size(size), **edge}
        for marker, size in sizes.items()
    )


def _optima(ax: Axes, curve: Curve, pen: Pen, slopes: Floats, rule: str) -> None:
    for slope, marker in zip(slopes, _optimum_markers(), strict=False):
        fpf, tpf = map(float, curve.optimum(slope, rule))
        run = np.linspace(-1, 1, 201) * (0.5 if len(slopes) == 1 else 0.12) / np.hypot(1, slope)
        ax.plot(*_inside(fpf + run, tpf + slope * run), zorder=3.5, **reference_line(0.4))
        ax.plot(fpf, tpf, color=pen.colour, zorder=5, clip_on=ax.get_xscale() != "linear", **marker)
