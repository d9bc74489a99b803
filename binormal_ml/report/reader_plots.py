"""A multi-reader study: reader-averaged curves, and forest plots."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from binormal_ml.comparison import contrast
from binormal_ml.comparison.contrast import Comparison, Hypothesis
from binormal_ml.comparison.mrmc_result import MRMC, MRMCSweep
from binormal_ml.curves.estimate import Estimate
from binormal_ml.curves.indices import Area
from binormal_ml.errors import DataError
from binormal_ml.presentation import percent
from binormal_ml.report.style import SIDE, axes_or_new, legend, literal, roc_axes, style, titled
from binormal_ml.report.summaries import analyses_of
from binormal_ml.report.traces import FPFS, closed, reader_heights

_MAX_PAIRS = 3


class Forest(NamedTuple):
    rows: list[str]
    #: For each modality, or each pair: its (value, low, high) in every row.
    series: dict[str, list[tuple[float, float, float]]]
    quantity: str
    #: What a row is: "reader", with the mean last; "pair"; or "index".
    unit: str

    @property
    def height(self) -> float:
        return min(max(SIDE, 1.2 + len(self.rows) * (0.1 + 0.08 * len(self.series))), 30)


def _first(result: Any) -> MRMC:
    if not isinstance(result, MRMC | MRMCSweep):
        raise DataError(f"Expected the result of bml.mrmc, not {type(result).__name__}.")
    return analyses_of(result)[0]


def plot_readers(
    result: MRMC | MRMCSweep, *, ax: Axes | None = None, readers: bool = True, axes: str = "roc"
) -> Axes:
    """Draw each modality's mean TPF at each FPF, over its `readers`' own curves."""
    own = _first(result)
    ax, ends = roc_axes(ax, axes), closed if axes == "roc" else np.asarray
    for i, heights in enumerate(reader_heights(own)):
        look: dict[str, Any] = {"color": style(i).colour, "linestyle": style(i).dashes}
        alone = i == 0 and own.panel.standalone is not None
        for tpf in heights if readers and not alone else ():
            ax.plot(ends(FPFS), ends(tpf), linewidth=0.6, alpha=0.45, **look)
        label = literal(titled(own.panel.modalities[i], "Modality"), 30)
        if isinstance(own.index, Area):
            label += f" ({'' if alone else 'mean '}area {own.means.values[i]:.3f})"
        ax.plot(
            ends(FPFS), ends(heights.mean(axis=0)), linewidth=2.2, label=label, zorder=3, **look
        )
    legend(ax, loc="lower right")
    return ax


def _span(test: Comparison) -> tuple[float, float, float]:
    return (test.difference, *test.confidence_interval())


def _overall(own: MRMC, differences: bool) -> dict[str, Any]:
    if differences:
        return {" − ".join(test.names): _span(test) for test in own.differences}
    limits = own.means.limits(own.hypothesis.confidence_level)
    return dict(zip(own.panel.modalities, np.transpose([own.means.values, *limits]), strict=True))


def _each_reader(own: MRMC, differences: bool) -> list[Any]:
    level, places = own.hypothesis.confidence_level, own.panel.places
    columns = Estimate(
        index=own.index, names=own.ratings.names, values=own.column_values,
        spread=own.column_covariance, method=own.method,
    )  # fmt: skip
    if not differences:
        return list(np.transpose([columns.values, *columns.limits(level)])[places])
    two_sided = Hypothesis(confidence_level=level)
    return [
        [_span(contrast.contrast(columns, p, q, two_sided)) for p, q in places[[i, j]].T]
        for i, j in contrast.pairs_of(len(places))
    ]


def forest_of(result: MRMC | MRMCSweep, differences: bool) -> Forest:
    own = _first(result)
    if differences and not own.differences:
        raise DataError("There is one modality, so there are no differences to draw.")
    overall = [_overall(each, differences) for each in analyses_of(result)]
    if isinstance(result, MRMCSweep):
        series = {name: [row[name] for row in overall] for name in overall[0]}
        quantity = "Mean difference" if differences else "Mean over readers"
        return Forest([each.index.label for each in result], series, quantity, "index")
    if differences and len(own.differences) > _MAX_PAIRS:
        series = {"Mean over readers": list(overall[0].values())}
        return Forest(list(overall[0]), series, f"Difference in {own.index.label}", "pair")
    readers = zip(overall[0].items(), _each_reader(own, differences), strict=True)
    label = f"difference in {own.index.label}" if differences else own.index.label
    return Forest(
        [*(titled(name, "Reader") for name in own.panel.readers), "Mean"],
        {name: [*spans, mean] for (name, mean), spans in readers},
        label[0].upper() + label[1:],
        "reader",
    )


def plot_forest(
    result: MRMC | MRMCSweep, *, ax: Axes | None = None, differences: bool = False
) -> Axes:
    """Draw each reader's index and the mean, with intervals; or the `differences` in it.

    For several indices, or more than three pairs of modalities, only the means are drawn.
    """
    forest, own = forest_of(result, differences), _first(result)
    ax, count, rows = axes_or_new(ax, height=forest.height), len(forest.series), len(forest.rows)
    spans = np.array(list(forest.series.values()))
    null = own.hypothesis.null_value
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
    level = percent(own.hypothesis.confidence_level)
    lower = not any(each.index.higher_is_better for each in analyses_of(result))
    hint = "\nNegative favours the first" if differences else "\nLower is better"
    ax.set_xlabel(literal(f"{forest.quantity}, with {level} interval", 42) + hint * lower)
    short = max(map(len, forest.series)) <= 14
    legend(ax, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3 if short else 1)
    return ax
