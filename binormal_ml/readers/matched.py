"""An algorithm against readers at their own operating points.

The algorithm's empirical curve, on the cases that a reader read, is cut at that reader's
specificity or sensitivity. That gives it a value for each reader, so the two can be compared as
modalities are. The bootstrap finds the reader's point again in every resample.
"""

from dataclasses import dataclass, replace

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves.geometry import Curve
from binormal_ml.curves.indices import Index
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases
from binormal_ml.errors import DataError
from binormal_ml.fitting import threads
from binormal_ml.fitting.models import EMPIRICAL
from binormal_ml.readers.covariance import CaseCovariance, Deviations
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.readers.measurement import (
    Measurement,
    Resampling,
    cases_of,
    from_replicates,
    require_resamples,
)
from binormal_ml.readers.panel import Cell, Panel
from binormal_ml.refitting.replicates import Units
from binormal_ml.refitting.variants import Analysis

_CHUNK_VALUES = 200_000


def beside_each_reader(panel: Panel) -> Panel:
    """Each modality of decisions, after one that holds the algorithm's scores of the same cases."""
    if panel.standalone is None:
        raise DataError(
            "Matching operating points needs an algorithm. Name it with standalone= (--standalone)."
        )
    algorithm, *humans = panel.cells
    cells = []
    for cell in humans:
        scores = algorithm.only(np.isin(algorithm.cases, cell.cases))
        if not len(scores.cases):
            raise DataError(f"{panel.standalone!r} scored no case of {cell.name!r}. Check the ids.")
        place = 2 * (cell.modality - 1)
        cells += [
            replace(scores, modality=place, reader=cell.reader),
            replace(cell, modality=place + 1),
        ]
    names: list[str] = []
    for modality, condition in zip(panel.modalities[1:], panel.conditions[1:], strict=True):
        several = len(panel.modalities) > 2
        names += [f"{panel.standalone} at {condition}" if several else panel.standalone, modality]
    return Panel(tuple(names), panel.readers, tuple(cells), panel.truth, tuple(names))


@dataclass(frozen=True, eq=False)
class _AtPoints(Index):
    """Of many curves, each at its own point."""

    group: int
    fpf: Floats
    tpf: Floats
    label = "matched"

    def value(self, curve: Curve) -> Floats:
        return curve.tpf_at(self.fpf) if self.group else 1 - curve.fpf_at(self.tpf)


def _values(cells: list[Cell], cases: Cases, weights: Floats, group: int) -> Floats:
    """(cells, rows of weights), for cells that come in pairs: the algorithm, then a reader."""
    values = np.empty((len(cells), len(weights)))
    for i in range(0, len(cells), 2):
        called, classes = cases.categories[i + 1], (~cases.truth, cases.truth)
        with np.errstate(invalid="ignore"):
            fpf, tpf = (
                weights @ (g & (called > 0)) / (weights @ (g & (called >= 0))) for g in classes
            )
        at_points = Analysis(cells[i].tallied, (_AtPoints(group, fpf, tpf),), EMPIRICAL)
        scores = replace(cases, categories=cases.categories[i : i + 1])
        values[i] = at_points.of_weights(scores, weights).values[:, 0, 0]
        values[i + 1] = tpf if group else 1 - fpf
    return values


def of_matched(panel: Panel, index: MatchedIndex, how: Resampling) -> Measurement:
    size, blocks = how.n_resamples, panel.blocks
    if (panel.present[::2] != panel.present[1::2]).any():
        raise DataError("The algorithm scored none of one reader's cases. Leave that reader out.")
    require_resamples(size, len(panel.cells))
    values, drawn = np.empty(len(panel.cells)), np.empty((len(panel.cells), size))
    first_unit = np.empty(len(panel.cells), dtype=np.intp)
    for b, generator in enumerate(checks.generators(how.rng, len(blocks))):
        cells = [panel.cells[place] for place in blocks[b]]
        units = Units.of(cases_of(cells, panel))
        cases, first_unit[blocks[b]] = units.cases, b * size
        values[blocks[b]] = _values(cells, cases, cases.weight[np.newaxis], index.group)[:, 0]
        for chunk in threads.slices(size, max(_CHUNK_VALUES // len(cases.truth), 1)):
            weights = units.by_row(units.draw(chunk.stop - chunk.start, generator))
            drawn[blocks[b], chunk] = _values(cells, cases, weights, index.group)

    def deviations_of(place: int) -> Deviations:
        return Deviations(first_unit[place] + np.arange(size), from_replicates(drawn[[place]]))

    covariance = CaseCovariance.summed(panel, deviations_of, 1, len(blocks) * size)
    return Measurement(values[np.newaxis], covariance)
