"""What one reader's pilot measured."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.comparison.samples import Sample, Samples
from binormal_ml.curves import indices
from binormal_ml.curves.indices import Area
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.fitting.models import CurveModel, Model
from binormal_ml.inference.distributions import critical_value, root
from binormal_ml.inference.estimate import Estimate
from binormal_ml.planning.formula import Variances
from binormal_ml.planning.measured import (
    CLASSES_ALIKE,
    Measured,
    by_class_and_case,
    changes_ratio,
    chosen_conditions,
    covariance_by_class,
    require_same,
)
from binormal_ml.planning.request import Request
from binormal_ml.results import Note, NoteKind


def of_curves(parts: Sequence[Sample], request: Request) -> Measured:
    """One reader's curves: one, a pair, or two from independent samples."""
    all_names = Samples.of(parts).all_names
    chosen, index = chosen_conditions(all_names, request), indices.checked(request.index)
    models = {part.curve_model for part in parts if not isinstance(part, Estimate)}
    if len(models) != 1 or any(isinstance(part, Estimate) for part in parts):
        raise DataError("Give the pilot as results of bml.fit, or of bml.empirical, of one model.")
    [model] = models
    require_same("model", request.model, model.name, model.name)
    request.refuse("with a pilot's curves, whose own choice is followed", "small_sample")
    estimate, readings = Samples.of(parts).estimate(index), [r for p in parts for r in _ratings(p)]
    if np.isnan(estimate.values[chosen]).any():
        raise DataError(
            "The pilot is degenerate, so it has no variance to plan from. Plan from its empirical "
            "curves (bml.empirical, --model empirical), or from conjectures."
        )
    weights, notes = np.zeros(len(all_names)), []
    weights[chosen] = (1, -1)[: len(chosen)]
    covariance = np.nan_to_num(estimate.covariance)
    of_area = None
    if not _scales_with_size(estimate, chosen, model) and not any(r.clustered for r in readings):
        of_area = of_curves(parts, replace(request, index=Area()))
    elif not (np.diagonal(covariance)[chosen] > 1e-28).all():
        covariance = _covariance_from_limits(estimate)
        text = (
            f"The pilot gives the {index.label} of a curve no variance, as it lies at the end of "
            "its range. The widths of its intervals stand in, so this plan is rough."
        )
        notes.append(Note(NoteKind.BOUNDARY, text))

    per_case, ends = np.zeros(2), np.cumsum([0, *(len(part.names) for part in parts)])
    for part, start, end in zip(parts, ends, ends[1:], strict=False):
        if not (contrast := weights[start:end]).any():
            continue
        sizes = np.mean([readings[start + k].class_sizes for k in np.flatnonzero(contrast)], axis=0)
        variance, by_class = contrast @ covariance[start:end, start:end] @ contrast, None
        data = getattr(part, "ratings", None)
        pooled = np.mean([readings[k].class_sizes for k in chosen], axis=0)
        if changes_ratio(request, sizes) or not np.allclose(sizes, pooled):
            if data is None or data.clustered:
                notes.append(CLASSES_ALIKE)
            else:
                by_class = covariance_by_class(data, index, model) @ contrast @ contrast
        per_case += by_class_and_case(max(float(variance), 0.0), sizes, by_class)
        if data is not None and any(getattr(data, "n_unpaired", ())):
            text = "The plan is for a study that lacks the same share of readings as the pilot."
            notes.append(Note(NoteKind.DESIGN, text))
    samples = np.searchsorted(ends, chosen, side="right")
    return Measured(
        index=index,
        model=model,
        small_sample=any(getattr(part, "small_sample", True) for part in parts),
        names=tuple(all_names[i] for i in chosen),
        values=tuple(estimate.values[chosen].tolist()),
        variances=Variances(0.0, per_case, np.zeros(2)),
        class_sizes=pooled,
        independent=len(set(samples)) > 1,
        readings=tuple((readings[i],) for i in chosen),
        components={"standard_error": float(root(weights @ covariance @ weights))},
        notes=tuple(dict.fromkeys(notes)),
        of_area=of_area,
    )


def _scales_with_size(estimate: Estimate, chosen: list[int], model: CurveModel) -> bool:
    """A variance does not if it is of one point of an empirical curve, which the bootstrap
    overstates in a small sample; nor of a cost near a corner, where it falls to 0."""
    index = estimate.index
    if not isinstance(model, Model):
        return index.smooth
    return not index.chooses or bool((estimate.limits(0.95).high[chosen] < index.ceiling).all())


def _covariance_from_limits(estimate: Estimate) -> Floats:
    low, high = estimate.limits(0.95)
    return np.diag(((high - low) / (2 * critical_value(0.95))) ** 2)


def _ratings(part: Any) -> list[Ratings]:
    if not isinstance(part, CurveSet):
        return list(part.ratings.conditions)
    behind = [part.thresholds(i) for i in range(len(part.names))]
    if None in behind:
        raise DataError(
            "These curves do not say how many cases they came from. Give their variances with "
            "the number of cases, as bml.VarianceComponents."
        )
    return [thresholds.ratings for thresholds in behind if thresholds]
