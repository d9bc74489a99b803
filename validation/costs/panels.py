"""Panels in which the two conditions cost the same, drawn from real readers' fitted curves."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

import binormal_ml as bml
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.study import Readings
from binormal_ml.inference.distributions import critical_value
from validation.calibration import populations
from validation.calibration.populations import SLOPES

#: How the first condition differs from the second, in which readers use their own cutoffs.
FINER, ALGORITHM, OTHER_CURVES = "finer scores", "an algorithm", "other readers' curves"
#: Of case, modality × case, reader × case and error (Roe and Metz 1997).
_CASE_VARIANCES = np.array([0.3, 0.3, 0.2, 0.2])
_GRID = np.union1d(np.geomspace(SLOPES[0], SLOPES[-1], 40), SLOPES)
_PANELS_FOR_TRUTH = 4000
_LOWEST = -1e3


class _Cell(NamedTuple):
    condition: int
    reader: int
    curve: BinormalCurve
    readings: Readings


@cache
def _readers(study: str) -> tuple[list[list[float]], tuple[int, int]]:
    """Every fitted a, b and cutoffs of a study, and its numbers of cases."""
    records = json.loads(populations.FILE.read_text("utf-8"))
    records = [record for record in records if record["id"].startswith(study)]
    return [fit for record in records for fit in record["binormal"]], tuple(records[0]["sizes"])


@dataclass(frozen=True)
class PanelScenario:
    study: str
    contrast: str
    n_readers: int = 6
    model: str = "binormal"
    split_plot: bool = False

    @property
    def samples(self) -> int:
        return 500 if self.model == "binormal" else 300

    def _cells(self, generator: np.random.Generator) -> Iterator[_Cell]:
        fits, count = _readers(self.study)[0], self.n_readers
        shapes, truth = [(1, 1), (2, 1), (1, count), (2, count)], self._truth
        deviates: Any = sum(
            generator.normal(0, np.sqrt(variance), (*shape, len(truth)))
            for variance, shape in zip(_CASE_VARIANCES, shapes, strict=True)
        )
        drawn = generator.integers(len(fits), size=(2, count))
        if self.contrast != OTHER_CURVES:
            drawn[0] = drawn[1]
        typical = np.median([fit[:2] for fit in fits], axis=0)
        for (i, j), place in np.ndenumerate(drawn):
            a, b = typical if self.contrast == ALGORITHM else fits[place][:2]
            scores = np.where(truth, (deviates[i, j] + a) / b, deviates[i, j])
            if i == 1 or self.contrast == OTHER_CURVES:  # a rating stands for the cutoff under it
                cutoffs = np.r_[_LOWEST, fits[place][2:]]
                scores = cutoffs[cutoffs.searchsorted(scores) - 1]
            cases = np.arange(j % 2, len(truth), 2) if self.split_plot else np.arange(len(truth))
            if self.contrast != ALGORITHM or i == 1 or j == 0:
                yield _Cell(i, j, BinormalCurve(a, b), Readings(cases, scores[cases]))

    @cached_property
    def _truth(self) -> np.ndarray:
        return np.repeat([False, True], _readers(self.study)[1])

    def draw(self, generator: np.random.Generator) -> bml.Study:
        cells = {("AB"[i], str(j)): readings for i, j, _, readings in self._cells(generator)}
        names = tuple(map(str, range(self.n_readers)))
        return bml.Study(("A", "B"), names, cells, self._truth, {"A": True, "B": True})

    @cached_property
    def _true_differences(self) -> np.ndarray:
        """At `_GRID`. The curves are the same; but with no model the scales are compared too, by
        the true costs of the cutoffs that they choose, and those are found by simulation."""
        if self.model != "empirical":
            return np.zeros(len(_GRID))
        generator = np.random.default_rng(0)
        costs: list[list[np.ndarray]] = [[], []]
        for _ in range(_PANELS_FOR_TRUTH):
            for i, _, curve, (cases, scores) in self._cells(generator):
                ratings = bml.Ratings.from_scores(self._truth[cases], scores)
                cutoffs = np.r_[np.inf, ratings.scale.levels[:0:-1], -np.inf]
                fpf, tpf = curve.point(
                    cutoffs[Polyline.from_counts(ratings.counts).cheapest(_GRID[:, None])[:, 0]]
                )
                costs[i].append(_GRID * fpf - tpf)
        return np.mean(costs[0], axis=0) - np.mean(costs[1], axis=0)

    def errors(self, generator: np.random.Generator) -> Iterator[tuple[str, bool]]:
        """Whether each test rejects the true difference."""
        study, standalone = self.draw(generator), "A" if self.contrast == ALGORITHM else None
        result: Any = bml.compare_oop(study, slopes=SLOPES, model=self.model, standalone=standalone)
        fine = result.on_fine_slopes()
        truths = np.interp(fine.slopes, _GRID, self._true_differences)
        deviates = np.abs(fine.contrast.deviate(truths))
        for slope, deviate in zip(SLOPES, deviates[np.isin(fine.slopes, SLOPES)], strict=True):
            yield f"slope {slope:g} errs", not deviate <= critical_value(0.95)
        yield "band errs", not deviates.max() <= result.simultaneous_critical_value

    def __str__(self) -> str:
        design = ", split-plot" if self.split_plot else ""
        return f"{self.study}, {self.n_readers} readers, {self.contrast}, {self.model}{design}"


_STUDIES = ("dobbins1", "franken", "penedo", "svahn", "thompson", "vandyke", "zanca2009")
SCENARIOS = [
    *(PanelScenario(study, contrast) for study in _STUDIES for contrast in (FINER, ALGORITHM)),
    PanelScenario("vandyke", OTHER_CURVES),
    PanelScenario("vandyke", FINER, 3),
    PanelScenario("dobbins1", FINER, 15),
    PanelScenario("vandyke", FINER, 20),
    PanelScenario("franken", ALGORITHM, 20),
    PanelScenario("zanca2009", FINER, 8, split_plot=True),
    PanelScenario("vandyke", ALGORITHM, model="proper"),
    PanelScenario("vandyke", ALGORITHM, model="empirical"),
    PanelScenario("svahn", FINER, model="empirical"),
]
