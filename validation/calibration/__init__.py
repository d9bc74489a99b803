"""A seeded simulation study of the default intervals and tests."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from validation.calibration import scenarios, spread, trials
from validation.calibration.scenarios import Scenario

LEAST, MOST_FOR_AREAS = 93.5, 97.5
#: The scenarios, their trials, and the samples drawn for each.
_STUDIES: list[tuple[list[Scenario], Sequence[Callable[..., trials.Outcomes]], int]] = [
    (scenarios.PAIRED, (trials.fitted, trials.empirical), 5000),
    (scenarios.PROPER, (trials.fitted,), 1500),
    (scenarios.RESAMPLED, (trials.resampled,), 1200),
    (scenarios.READER_STUDIES, (trials.reader_study,), 4000),
]


@dataclass(frozen=True)
class Tally:
    """How often a procedure was right in one scenario."""

    procedure: str
    scenario: Scenario
    right: int
    samples: int

    @property
    def percent(self) -> float:
        return 100 * self.right / self.samples

    @property
    def misses(self) -> bool:
        if not self.scenario.held_to_targets or not self.procedure.endswith(_HELD):
            return False
        one_area = self.procedure.endswith(" area: interval") and "partial" not in self.procedure
        return self.percent < LEAST or (one_area and self.percent > MOST_FOR_AREAS)

    def __str__(self) -> str:
        error = np.sqrt(self.percent * (100 - self.percent) / self.samples)
        return f"{self.procedure}, {self.percent:.1f} ± {error:.1f}% ({self.scenario})"


_HELD = (": interval", ": test", ": difference")


def _simulate(job: tuple[int, int, float]) -> list[Tally]:
    study, place, effort = job
    designs, checks, samples = _STUDIES[study]
    scenario, generator = designs[place], np.random.default_rng([study, place])
    outcomes: Counter[tuple[str, bool]] = Counter()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for _ in range(max(int(samples * effort), 1)):
            data = scenario.draw(generator)
            for check in checks:
                outcomes.update(check(scenario, data, generator))
    totals = {name: outcomes[name, True] + outcomes[name, False] for name, _ in outcomes}
    # A test that is withheld from most samples is not judged on the few that are left.
    kept = {name: total for name, total in totals.items() if total >= samples * effort / 2}
    return [Tally(name, scenario, outcomes[name, True], total) for name, total in kept.items()]


def _table(tallies: list[Tally]) -> str:
    def span(procedure: str, held: bool = True) -> str:
        own = [
            t.percent
            for t in tallies
            if (t.procedure, t.scenario.held_to_targets) == (procedure, held)
        ]
        return "–".join(dict.fromkeys(f"{end(own):.1f}" for end in (min, max))) if own else ""

    lines = ["| Subject | Interval | Legacy interval | At 25 a class | Difference | Test |"]
    lines.append("|---" * 6 + "|")
    for subject in dict.fromkeys(tally.procedure.split(": ")[0] for tally in tallies):
        cells = [span(f"{subject}: {kind}") for kind in ("interval", "legacy interval")]
        cells += [span(f"{subject}: interval", False)]
        cells += [span(f"{subject}: {kind}") for kind in ("difference", "test")]
        lines += [f"| {' | '.join([subject, *cells])} |"] * any(cells)
    return "\n".join(lines)


def run(effort: float = 1.0) -> bool:
    """Print the study, and say whether every target is met. `effort` scales the samples."""
    jobs: Any = [(i, j, effort) for i, study in enumerate(_STUDIES) for j in range(len(study[0]))]
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        tallies = [tally for own in pool.map(_simulate, jobs) for tally in own]
    print("Percent of simulated samples in which each procedure was right, over the scenarios\n")
    print(_table(tallies), end="\n\n")
    for tally in tallies:
        if tally.procedure.endswith("has an estimate") and tally.right < tally.samples:
            print(
                f"No estimate in {tally.samples - tally.right} of {tally.samples}: {tally.scenario}"
            )
    held = [t for t in tallies if t.scenario.held_to_targets and t.procedure.endswith(_HELD)]
    misses = [tally for tally in tallies if tally.misses]
    print(f"\n{len(misses)} of {len(held)} figures miss their target")
    for tally in misses:
        print(f"MISS {tally}")
    return spread.run(effort) and not misses
