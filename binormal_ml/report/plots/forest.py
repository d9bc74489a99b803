"""Forest plots: of a study's readers, of its endpoints, or of its subgroups."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from binormal_ml.errors import DataError
from binormal_ml.inference.contrasts import Comparison
from binormal_ml.inference.estimate import Estimate
from binormal_ml.inference.words import name_of
from binormal_ml.readers.results import MRMC, MRMCSweep
from binormal_ml.readers.subgroups import MRMCSubgroups, parts_of
from binormal_ml.report.plots.style import (
    GREY,
    SIDE,
    Colours,
    Labels,
    axes_or_new,
    caption,
    legend,
    letters_along,
    line_width,
    literal,
    pens,
    reference_line,
    require,
)
from binormal_ml.text import capitalised, percent, titled

_MAX_PAIRS, _MAX_READERS = 3, 60


class _Row(NamedTuple):
    label: str
    #: For each modality, or each pair: its (value, low, high).
    spans: dict[str, Sequence[float]]
    shaded: bool = False
    #: The difference that a margin sets as the limit of non-inferiority.
    limit: float = np.nan


def _row(label: str, parts: Sequence[Any], shaded: bool = False) -> _Row:
    spans, limit = dict[str, Sequence[float]](), np.nan
    for part in parts:
        if isinstance(part, Estimate):
            figures = np.transpose([part.values, *part.limits()])
            spans |= zip(map(name_of, part.names), figures, strict=True)
        else:
            pair = " − ".join(map(name_of, part.names))
            spans[pair] = (part.difference, *part.confidence_interval())
            limit = part.hypothesis.null_value or np.nan
    return _Row(label, spans, shaded, limit)


def _reader_rows(result: MRMC, mean: _Row, differences: bool) -> list[_Row]:
    """The same rows for values and for differences, so that the two plots line up."""
    panel = result.panel
    rows = {name: _Row(titled(name, "Reader"), {}, limit=mean.limit) for name in panel.readers}
    for pair in result.pairs * differences:
        for name, test in result.reader_differences(*pair).items():
            rows[name].spans.update(_row(name, [test]).spans)
    figures = np.transpose([result.column_values, *result.column_limits])
    for cell, span in zip(panel.cells, figures, strict=True):
        if not differences and (reader := panel.reader_of(cell)):
            rows[reader].spans[name_of(panel.modalities[cell.modality])] = span
    return [row for row in rows.values() if row.spans] + [mean]


def _rows(result: Any, whole: Any, differences: bool) -> tuple[list[_Row], str]:
    """The rows, and what they are in words. `whole` is the result apart from any subgroups."""
    kind, divided = Comparison if differences else Estimate, whole is not result

    def parts(of: Any, noun: str) -> list[Any]:
        return [p for p in parts_of(of) if isinstance(p, kind) and p.index.noun == noun]

    rows = []
    for noun in dict.fromkeys(p.index.noun for p in parts_of(whole) if isinstance(p, kind)):
        rows.append(_row(capitalised(noun), parts(whole, noun), divided))
        for level in result if divided else ():
            rows.append(_row(f"{result.variable} = {level}", parts(result[level], noun)))
    if not rows:
        raise DataError("There is one modality, so there are no differences to draw.")
    if divided:
        return rows, f"in the whole study (shaded) and in each subgroup of {result.variable}"
    if not isinstance(result, MRMC):
        return rows, "for each endpoint, as means over the readers"
    mean = rows[0]._replace(label="Overall", shaded=True)
    if len(result.pairs) > _MAX_PAIRS or len(result.panel.readers) > _MAX_READERS:
        rows = [_Row(name, {"Mean": span}, limit=mean.limit) for name, span in mean.spans.items()]
        return rows, "as means over the readers"
    own = ", beside the algorithm's own" * bool(result.panel.standalone and not differences)
    words = f"for each reader, allowing for cases alone, and for their mean (shaded){own}"
    return _reader_rows(result, mean, differences), words


def plot_forest(
    result: MRMC | MRMCSweep | MRMCSubgroups[Any],
    *,
    ax: Axes | None = None,
    differences: bool = False,
    color: Colours = None,
    label: Labels = None,
) -> Axes:
    """Draw each reader's index and the mean, with CIs; or the `differences` in it.

    For several endpoints or subgroups, more than three pairs of modalities or more than 60 readers,
    only the means are drawn. `color` and `label` are as in `plot_roc`, with one for each modality
    or pair.
    """
    require(result, MRMC | MRMCSweep | MRMCSubgroups, "bml.mrmc")
    whole = result.overall if isinstance(result, MRMCSubgroups) else result
    rows, whose = _rows(result, whole, differences)
    series = list(dict.fromkeys(name for row in rows for name in row.spans))
    crowded, wrapped = max(len(row.spans) for row in rows), max(len(row.label) for row in rows) > 24
    pitch = max(0.6 + 0.5 * crowded, 2.1 if wrapped else 1.1)  # in lines of text
    ax = axes_or_new(ax, height=max(SIDE, 1.2 + len(rows) * pitch / 6))
    limits = np.array([row.limit for row in rows])
    figures = np.r_[
        np.ravel([s for row in rows for s in row.spans.values()]), limits, [0] * differences
    ]
    finite = figures[np.isfinite(figures)]
    pad = 0.06 * np.ptp(finite) or 0.05
    left, right = finite.min() - pad, finite.max() + pad
    drawn = pens(map(literal, series), color, label)
    for name, pen in zip(series, drawn, strict=True):
        places = [i for i, row in enumerate(rows) if name in row.spans]
        ranks = [sorted(rows[i].spans, key=series.index) for i in places]
        y = pitch * np.array(places) + [(r.index(name) - (len(r) - 1) / 2) / 2 for r in ranks]
        # A one-sided interval runs off the edge.
        value, low, high = np.clip([rows[i].spans[name] for i in places], left, right).T
        ax.hlines(y, low, high, color=pen.colour, linewidth=line_width(0.8))
        pen.points(ax, value, y, 0.8, label=pen.label)
    centres = pitch * np.arange(len(rows))
    edges = np.add.outer(centres, [-pitch / 2, pitch / 2])
    if differences:
        ax.axvline(0, zorder=1, **reference_line(0.5))
    if margin := np.isfinite(limits).any():
        x, y = np.repeat(limits, 3), np.c_[edges, np.full(len(rows), np.nan)].ravel()
        ax.plot(x, y, "--", label="Margin", **reference_line(0.6))
    for top, bottom in edges[[row.shaded for row in rows]]:
        ax.axhspan(top, bottom, color=GREY, alpha=0.15, linewidth=0, zorder=0)
    ax.set(xlim=(left, right), ylim=(edges.max(), edges.min()))
    ax.set_yticks(centres, [literal(row.label, 24) for row in rows])
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=5)
    indices = {part.index.noun: part.index for part in parts_of(whole)}  # type: ignore[attr-defined]
    quantity = min(indices) if len(indices) == 1 else "each index"
    quantity = capitalised("difference in " * differences + quantity)
    lower = not any(index.higher_is_better for index in indices.values())
    ax.set_xlabel(literal(quantity + " (lower is better)" * lower, letters_along(ax) * 3 // 4))
    short = sum(len(pen.label) for pen in drawn) + 6 * margin <= letters_along(ax) // 2
    legend(ax, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3 if short else 1, handlelength=1)
    caption(
        ax,
        f"{quantity}, {whose}. Bars are {percent(result.confidence_level)} CIs.",
        "The dashed line is the margin of non-inferiority." * int(margin),
    )
    return ax
