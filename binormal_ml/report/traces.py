"""The coordinates of curves, as they are drawn and as they are written to CSV."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from binormal_ml.arrays import Floats
from binormal_ml.costs.averaged import ReaderPoints
from binormal_ml.costs.optimal_points import OptimalPoints
from binormal_ml.costs.priced import PricedSweep
from binormal_ml.curves.geometry import Curve
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.nonparametric.curves import Empirical
from binormal_ml.readers.results import MRMC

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

    @property
    def has_limits(self) -> bool:
        return self.band is not None and len(self.band) > 1

    @property
    def observed(self) -> Polyline | None:
        return Polyline.from_counts(self.ratings.counts) if self.ratings else None


def curves_behind(result: Any) -> Any:
    """The curves that optimal points lie on; any other result as it is."""
    points = result.points if isinstance(result, PricedSweep) else result
    return points.curves if isinstance(points, OptimalPoints) else points


def traces_of(results: Sequence[Any], confidence_level: float = 0.95) -> list[Trace]:
    traces = []
    for result in map(curves_behind, results):
        if isinstance(result, Empirical):
            pairs = zip(result.ratings.conditions, result.curves, strict=True)
            traces += [
                Trace(ratings.name, result.model, curve, ratings) for ratings, curve in pairs
            ]
        elif isinstance(result, ReaderPoints):
            traces += _of_optima(result)
        elif isinstance(result, CurveSet):
            traces += _fitted(result, confidence_level)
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


def _of_optima(points: ReaderPoints) -> list[Trace]:
    """Each condition's path of mean optimal points; or with no panel, its empirical curve."""
    sweep, columns = points.sweep, points.sweep.group.columns
    if not any(column.reader for column in columns):
        return [
            Trace(
                name, sweep.model.name, Polyline.from_counts(column.ratings.counts), column.ratings
            )
            for name, column in zip(sweep.names, columns, strict=True)
        ]
    model = f"reader-averaged {sweep.model.name}"
    return [
        Trace(name, model, curve, None, np.interp(FPFS, curve.fpf, curve.tpf)[np.newaxis])
        for name, curve in zip(sweep.names, sweep.mean_curves(), strict=True)
    ]


def mean_traces(result: MRMC) -> list[Trace]:
    """Each modality's mean over readers."""
    return [
        Trace(name, f"{result.model} mean", None, None, tpf.mean(axis=0, keepdims=True))
        for name, tpf in zip(result.readings.modalities, result.heights(FPFS), strict=True)
        if len(tpf)
    ]


def closed(values: Floats) -> Floats:
    """From 0 to 1, as every curve runs."""
    return np.r_[0, values, 1]


def coordinates_of(result: Any, confidence_level: float) -> Any:
    """Each curve's condition and kind, with its FPF, TPF and any limits."""
    for plot in result.plots():
        if plot.kind == "readers":
            traces = mean_traces(plot.subject)
        else:
            own = plot.kind == "roc" and plot.subject is result
            traces = traces_of([result], confidence_level) if own else []
        for trace in traces:
            if trace.band is not None:
                yield trace.name, trace.model, [closed(FPFS), *map(closed, trace.band)]
            if observed := trace.observed:
                kind = trace.model if trace.band is None else "observed"
                yield trace.name, kind, [observed.fpf, observed.tpf]
