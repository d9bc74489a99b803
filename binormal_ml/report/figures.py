"""Which figures a run has, their captions, and their files."""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from binormal_ml.comparison.mrmc_result import MRMC, MRMCSweep
from binormal_ml.comparison.oop import OOPComparison
from binormal_ml.comparison.optimal_points import OptimalPoints
from binormal_ml.curves.indices import OptimalCost
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.fitting.empirical import Empirical
from binormal_ml.presentation import percent
from binormal_ml.report.cost_plot import plot_oop
from binormal_ml.report.document import Document
from binormal_ml.report.reader_plots import forest_of, plot_forest, plot_readers
from binormal_ml.report.roc_plot import MAX_BANDS, plot_roc
from binormal_ml.report.style import SIDE, literal
from binormal_ml.report.summaries import AtLevel, analyses_of
from binormal_ml.report.traces import curves_behind, traces_of

_MAX_SLOPES = 3
# Journals refuse Type 3 fonts; a fixed salt and no date make the same run give the same file.
_FILE_SETTINGS: Any = {"pdf.fonttype": 42, "svg.hashsalt": "binormal-ml"}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@dataclass(frozen=True)
class Picture:
    draw: Callable[..., Any]
    caption: str
    reader: str | None = None
    height: float = SIDE


def pictures_of(document: Document) -> list[Picture]:
    pictures: list[Picture] = []
    for reader, sections in document.by_reader().items():
        results = [section.result for section in sections]
        pictures += _curves(results, document, reader)
        for result in results:
            if isinstance(result, OOPComparison):
                pictures.append(_costs(result))
            elif isinstance(result, MRMC | MRMCSweep):
                pictures += _readers(result, document.axes)
    return pictures


def _marked_slopes(results: Sequence[Any]) -> tuple[Any, str]:
    """The slopes that were analysed, or a few from their range, and the rule used."""
    slopes, rule = list[float](), "minimum"
    for result in results:
        own = result.estimate if isinstance(result, AtLevel) else getattr(result, "points", result)
        if isinstance(own, OptimalPoints):
            slopes, rule = [*slopes, *own.slopes], own.rule
        elif isinstance(index := getattr(own, "index", None), OptimalCost):
            slopes, rule = [*slopes, index.slope], index.rule
    distinct = np.unique(slopes)
    if len(distinct) > _MAX_SLOPES:
        usual = np.intersect1d(distinct, [0.5, 1, 2])
        distinct = usual if len(usual) > 1 else distinct[[0, len(distinct) // 2, -1]]
    return distinct, rule


def _curves(results: Sequence[Any], document: Document, reader: str | None) -> Iterator[Picture]:
    shown = [result for result in results if isinstance(result, CurveSet | Empirical)]
    shown = shown or [own for r in results if (own := curves_behind(r)) is not r][:1]
    if not shown:
        return
    traces, level = traces_of(shown), document.confidence_level
    fitted = [trace for trace in traces if trace.band is not None]
    slopes, rule = _marked_slopes(results)
    plain = len(slopes) * len(fitted) > _MAX_SLOPES  # more marks would hide the optimal points
    band = 0 < len(fitted) <= MAX_BANDS and not plain
    points = any(trace.ratings for trace in fitted) and not plain
    models = " and ".join(dict.fromkeys(trace.model for trace in traces)).capitalize()
    whose = "" if reader is None else f" of reader {reader}"
    sentences = {
        f"{models} ROC curve{'s' * (len(traces) > 1)}{whose}.": True,
        f"Shading shows pointwise {percent(level)} limits.": band,
        "Open markers, or a thin line, show the observed points.": points,
        "Where no curve could be fitted, the observed points are joined.": not all(
            trace.curve for trace in traces
        ),
        "Filled markers are the optimal points, each on its isocost line.": len(slopes) > 0,
        "The dotted diagonal is chance.": True,
    }
    draw = partial(
        plot_roc, *shown, band=band, points=points, slopes=slopes, rule=rule,
        axes=document.axes, confidence_level=level,
    )  # fmt: skip
    yield Picture(draw, " ".join(text for text, holds in sentences.items() if holds), reader)


def _costs(oop: OOPComparison) -> Picture:
    first, second = oop.names
    caption = f"Cost at the optimal point of {first} less that of {second}; lower is better."
    if np.ptp(oop.slopes):
        caption += " Where the dashed band excludes 0, the difference is significant even allowing"
        caption += " for all the slopes shown."
    return Picture(partial(plot_oop, oop), caption)


def _readers(result: MRMC | MRMCSweep, axes: str) -> Iterator[Picture]:
    own = analyses_of(result)[0]
    caption = (
        f"Reader-averaged {own.model} ROC curves: the mean TPF at each FPF. Thin lines are single "
        "readers."
    )
    if not all(fit.has_curve for fit in own.fits):
        caption += " A reader with no fitted curve enters by the empirical one."
    yield Picture(partial(plot_readers, result, axes=axes), caption)
    single = isinstance(result, MRMC)
    for differences in (False, True) if single and own.differences else (bool(own.differences),):
        forest = forest_of(result, differences)
        caption = f"{forest.quantity} for each {forest.unit}."
        caption += " A reader's interval allows for cases alone." * (forest.unit == "reader")
        caption += f" A mean's interval is for {own.readers} readers, {own.cases} cases."
        draw = partial(plot_forest, result, differences=differences)
        yield Picture(draw, caption, height=forest.height)


def render(pictures: Sequence[Picture], kind: str) -> bytes:
    """One file, "png", "svg" or "pdf", with a lettered panel a picture."""
    count = len(pictures)
    columns = count if count <= 3 else math.ceil(math.sqrt(count))
    rows, height = math.ceil(count / columns), max(picture.height for picture in pictures)
    figure = Figure((SIDE * columns, height * rows), layout="constrained")
    for i, picture in enumerate(pictures):
        ax = picture.draw(ax=figure.add_subplot(rows, columns, i + 1))
        if picture.reader is not None:
            ax.set_title(literal(f"Reader {picture.reader}"), loc="left", fontsize=11)
        elif count > 1:
            corner: dict[str, Any] = {"xytext": (-38, 6), "textcoords": "offset points"}
            ax.annotate(
                f"({chr(97 + i)})", (0, 1), xycoords="axes fraction", weight="bold", **corner
            )
    file, dpi = io.BytesIO(), min(300, 8000 / max(figure.get_size_inches()))
    with matplotlib.rc_context(_FILE_SETTINGS):
        figure.savefig(file, format=kind, dpi=dpi, metadata=_UNDATED.get(kind))
    return file.getvalue()
