"""Cutoffs chosen on 40 positive and 70 negative cases, judged by what they do in the population."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import stats

import binormal_ml as bml

SIZES = (70, 40)
_PREVALENCE = 0.1
_GRID = np.linspace(-12, 25, 37_001)
Outcomes = Iterator[tuple[str, float]]


@dataclass(frozen=True)
class CutoffScenario:
    """Negatives follow `family`, and positives the same, moved by a/b and spread by 1/b."""

    a: float
    b: float = 1.0
    criterion: dict[str, float] = field(default_factory=dict)
    family: str = "norm"
    #: Scores are rounded down to multiples of this.
    step: float = 0.0
    #: The cases in a cluster. Half of a score's variance is then its cluster's.
    cluster_size: int = 1
    samples = 600

    @cached_property
    def _distribution(self) -> Any:
        return getattr(stats, self.family)

    def accuracy(self, cutoff: Any) -> tuple[Any, Any]:
        """The true sensitivity and specificity."""
        return self._distribution.sf(self.b * cutoff - self.a), self._distribution.cdf(cutoff)

    @cached_property
    def best_cutoff(self) -> float:
        grid = np.unique(self._rounded(_GRID))
        sensitivity, specificity = self.accuracy(grid)
        if "sensitivity" in self.criterion:
            return grid[sensitivity >= self.criterion["sensitivity"]][-1]
        if "specificity" in self.criterion:
            return grid[specificity >= self.criterion["specificity"]][0]
        return grid[np.argmax(sensitivity + self.criterion.get("slope", 1) * specificity)]

    def _rounded(self, scores: np.ndarray) -> np.ndarray:
        return np.floor(scores / self.step) * self.step if self.step else scores

    def draw(self, generator: np.random.Generator) -> bml.Cutpoints:
        truth, cluster = np.repeat([0, 1], SIZES), None
        deviates = generator.standard_normal(len(truth))
        if self.cluster_size > 1:
            cluster = np.arange(len(truth)) // self.cluster_size
            deviates = (deviates + generator.standard_normal(len(truth))[cluster]) / np.sqrt(2)
        noise = self._distribution.ppf(stats.norm.cdf(deviates))
        scores = self._rounded(np.where(truth, (noise + self.a) / self.b, noise))
        return bml.empirical(truth, scores, cluster=cluster).cutpoints(prevalence=_PREVALENCE)

    def _covered(self, row: bml.Cutpoints, cutoff: float) -> Iterator[tuple[str, bool]]:
        sensitivity, specificity = self.accuracy(cutoff)
        with np.errstate(all="ignore"):
            positive, negative = sensitivity / (1 - specificity), (1 - sensitivity) / specificity
        odds, columns = _PREVALENCE / (1 - _PREVALENCE), row.columns()
        truths = {"sensitivity": sensitivity, "specificity": specificity}
        truths |= {"lr_positive": positive, "lr_negative": negative}
        truths |= {"ppv": 1 - 1 / (1 + odds * positive), "npv": 1 / (1 + odds * negative)}
        for name, truth in truths.items():
            yield (
                name,
                not (truth < columns[f"{name}_low"][0] or truth > columns[f"{name}_high"][0]),
            )

    def outcomes(self, generator: np.random.Generator) -> Outcomes:
        """Errors of estimation, and whether intervals cover."""
        table = self.draw(generator)
        best = table.best(**self.criterion)
        cutoff = -np.inf if best.calls_all_alike[0] and best.tp[0] else best.cutoff[0]
        for name, truth in zip(("sensitivity", "specificity"), self.accuracy(cutoff), strict=True):
            yield f"observed {name}: optimism", getattr(best.observed, name)[0] - truth
            yield f"{name}: bias", getattr(best, name)[0] - truth
        for name, covered in self._covered(best, cutoff):
            yield f"chosen {name}: covers", covered
        low, high = best.cutoff_interval
        yield "cutoff: covers", low <= self.best_cutoff <= high
        for name, covered in self._covered(table.at(self.best_cutoff), self.best_cutoff):
            yield f"fixed {name}: covers", covered

    def __str__(self) -> str:
        criterion = ", ".join(f"{name} {value:g}" for name, value in self.criterion.items())
        parts = [f"{self.family}, a {self.a:g}, b {self.b:g}", criterion or "Youden"]
        if self.step:
            parts.append(f"in steps of {self.step:g}")
        if self.cluster_size > 1:
            parts.append(f"clusters of {self.cluster_size}")
        return ", ".join(parts)


SCENARIOS = [
    CutoffScenario(0.6),
    CutoffScenario(1.0),
    CutoffScenario(1.8),
    CutoffScenario(1.2, 0.6),
    CutoffScenario(2.0, family="logistic"),
    CutoffScenario(1.2, 0.7, family="gumbel_r"),
    CutoffScenario(1.2, step=1.0),
    CutoffScenario(1.2, step=0.25),
    CutoffScenario(1.2, criterion={"slope": 0.3}),
    CutoffScenario(1.2, criterion={"slope": 3}),
    CutoffScenario(1.2, criterion={"sensitivity": 0.9}),
    CutoffScenario(1.2, criterion={"specificity": 0.95}),
    CutoffScenario(1.2, cluster_size=3),
    CutoffScenario(1.2, criterion={"sensitivity": 0.9}, cluster_size=3),
]
