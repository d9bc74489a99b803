"""From simulated outcomes to figures, each with its target."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from validation.calibration.trials import CLASSICAL, Measure

Samples = Mapping[tuple[str, Measure], np.ndarray]


class Kind(Enum):
    """What is measured, in percent; its target; and whether more is better."""

    COVERAGE = "Interval covers", 93.0, True
    DIFFERENCE = "Difference covers", 93.0, True
    ERROR = "Test errs", 7.0, False
    TINY_P = "p < 0.001", 0.3, False
    NO_P = "No p-value", 0.0, False
    WIDTH = "Wider by", 10.0, False
    DIFFERENCE_WIDTH = "Difference wider by", 10.0, False
    POWER = "Power lost", 3.0, False

    def __init__(self, heading: str, target: float, more_is_better: bool) -> None:
        self.heading, self.target, self.more_is_better = heading, target, more_is_better


@dataclass(frozen=True)
class Figure:
    subject: str
    kind: Kind
    scenario: Any
    percent: float
    #: Its simulation error. That of a rate is taken at the target.
    error: float

    def beyond_target_by(self, errors: float) -> bool:
        shortfall = (self.percent - self.kind.target) * (-1 if self.kind.more_is_better else 1)
        return not shortfall <= errors * self.error

    def __str__(self) -> str:
        figure = f"{self.kind.heading.lower()} {self.percent:.1f} ± {self.error:.1f}%"
        return f"{self.subject}: {figure} ({self.scenario})"


def _rate(subject: str, kind: Kind, scenario: Any, outcomes: np.ndarray) -> Figure:
    error = np.sqrt(kind.target * (100 - kind.target) / len(outcomes))
    return Figure(subject, kind, scenario, 100 * float(np.mean(outcomes)), float(error))


def levels(scenario: Any, samples: Samples) -> Iterator[Figure]:
    """How often intervals cover, and tests of a true null err."""
    for (subject, measure), outcomes in samples.items():
        if measure == Measure.COVERS:
            yield _rate(subject, Kind.COVERAGE, scenario, outcomes)
        elif measure == Measure.DIFFERENCE_COVERS:
            yield _rate(subject, Kind.DIFFERENCE, scenario, outcomes)
        elif measure == Measure.NULL_P:
            yield _rate(subject, Kind.ERROR, scenario, outcomes < 0.05)
            yield _rate(subject, Kind.TINY_P, scenario, outcomes < 0.001)
            yield _rate(subject, Kind.NO_P, scenario, np.isnan(outcomes))


def widths(scenario: Any, samples: Samples) -> Iterator[Figure]:
    """Our median interval over the classical one, where that covers as it should.

    An index whose classical interval is mostly a single point, at a corner, has no such ratio.
    """
    pairs = {
        Measure.WIDTH: (Measure.COVERS, Kind.WIDTH),
        Measure.DIFFERENCE_WIDTH: (Measure.DIFFERENCE_COVERS, Kind.DIFFERENCE_WIDTH),
    }
    for (subject, measure), ours in samples.items():
        if measure in pairs and (theirs := samples.get((CLASSICAL + subject, measure))) is not None:
            covers, kind = pairs[measure]
            holds = 100 * samples[CLASSICAL + subject, covers].mean() >= Kind.COVERAGE.target
            if holds and min(np.nanmedian(theirs[k::5]) for k in range(5)) > 0:
                ratios = [_median_ratio(ours[k::5], theirs[k::5]) for k in range(5)]
                error = float(np.std(ratios, ddof=1) / np.sqrt(5))
                yield Figure(subject, kind, scenario, _median_ratio(ours, theirs), error)


def _median_ratio(ours: np.ndarray, theirs: np.ndarray) -> float:
    return float(100 * (np.median(ours) / np.nanmedian(theirs) - 1))


def power(scenario: Any, samples: Samples, under_null: Samples) -> Iterator[Figure]:
    """The classical test's power less ours, where it holds its level in the same population."""
    for (subject, measure), ours in samples.items():
        null = under_null.get((CLASSICAL + subject, Measure.NULL_P))
        holds = null is not None and 100 * np.mean(~(null >= 0.05)) <= Kind.ERROR.target
        if measure == Measure.OTHER_P and holds:
            lost = 100.0 * (samples[CLASSICAL + subject, measure] < 0.05) - 100.0 * (ours < 0.05)
            error = float(lost.std() / np.sqrt(len(lost)))
            yield Figure(subject, Kind.POWER, scenario, float(lost.mean()), error)
