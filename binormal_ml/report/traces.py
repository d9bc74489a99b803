"""The coordinates of curves, as they are drawn and as they are written to CSV."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from binormal_ml.arrays import Floats
from binormal_ml.curves.geometry import Curve
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.nonparametric.empirical import Empirical
from binormal_ml.results import Result

#: Every hundredth, and more toward the ends, where a curve turns sharply.
FPFS = np.union1d(np.arange(1, 100) / 100, ndtr(np.linspace(-4.5, 4.5, 180)))


@dataclass(frozen=True, eq=False)
class Trace:
    """One condition's curve, or the mean of several readers'."""

    name: str
    model: str
    #: None for a degenerate fit.
    curve: Curve | None
    ratings: Ratings | None
    #: The TPF at each of `FPFS`, then any lower and upper limits; not for an empirical curve.
    band: Floats | None = None
    #: For a mean over readers, each one's TPFs.
    readers: Floats | None = None
    #: Whether some of those readers' curves are empirical, for want of a fit.
    unfitted: bool = False

    @property
    def observed(self) -> Polyline | None:
        return Polyline.from_counts(self.ratings.counts) if self.ratings else None


def traces_of(results: Sequence[Any], confidence_level: float = 0.95) -> list[Trace]:
    """Of curves themselves, or of those that a result was made from."""
    traces = []
    for result in results:
        if isinstance(result, Empirical | Ratings):
            for own in (result.ratings if isinstance(result, Empirical) else result).conditions:
                traces.append(Trace(own.name, "empirical", Polyline.from_counts(own.counts), own))
        elif isinstance(result, CurveSet):
            traces += _fitted(result, confidence_level)
        elif isinstance(result, Result) and (
            plots := [p for p in result.plots() if p.kind == "roc"]
        ):
            panel = plots[0].subject is result  # the optimal points of a panel
            traces += (
                mean_traces(result) if panel else traces_of(plots[0].subjects, confidence_level)
            )
        else:
            raise DataError(
                "Expected the result of bml.fit, bml.empirical, bml.from_parameters or "
                f"bml.compare_oop, not {type(result).__name__}. Options are given by keyword."
            )
    return traces


def _fitted(result: CurveSet, confidence_level: float) -> list[Trace]:
    bands = np.reshape(result.band(FPFS, confidence_level), (3, len(FPFS), -1))
    traces = []
    for i, name in enumerate(result.names):
        thresholds, curve = result.thresholds(i), result.curves[i]
        ratings = thresholds.ratings if thresholds else None
        traces.append(
            Trace(name, result.model, None if np.isnan(curve.a) else curve, ratings, bands[..., i])
        )
    return traces


def mean_traces(result: Any) -> list[Trace]:
    """Each modality's mean over readers, from `mrmc` or from a panel's optimal points."""
    if hasattr(result, "source"):
        names, model = result.names, result.source.model.name
    else:
        names, model = result.readings.modalities, result.model
    unfitted = not all(fit.has_curve for fit in getattr(result, "fits", ()))
    return [
        Trace(name, model, None, None, tpf.sum(0)[None] / (len(tpf) or np.nan), tpf, unfitted)
        for name, tpf in zip(names, result.heights(FPFS), strict=True)
    ]


def closed(values: Floats) -> Floats:
    """From 0 to 1, as every curve runs."""
    return np.r_[0, values, 1]


def coordinates_of(result: Any, confidence_level: float) -> Any:
    """Each curve's condition and kind, with its FPF, TPF and any limits."""
    for plot in result.plots():
        if plot.kind == "readers":
            traces = mean_traces(plot.subject)
        elif plot.kind == "adjusted":
            band = np.array(result.adjusted.band(FPFS, confidence_level))
            traces = [Trace("adjusted", "binormal mean", None, None, band)]
            traces += traces_of([result.pooled], confidence_level)
        elif plot.kind == "roc" and (plot.subject is result or hasattr(plot.subject, "heights")):
            traces = traces_of([plot.subject], confidence_level)
        else:
            continue
        for trace in traces:
            if trace.band is not None:
                kind = trace.model + " mean" * (trace.readers is not None)
                yield trace.name, kind, [closed(FPFS), *map(closed, trace.band)]
            if observed := trace.observed:
                kind = trace.model if trace.band is None else "observed"
                yield trace.name, kind, [observed.fpf, observed.tpf]
