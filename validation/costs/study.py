"""Run the scenarios, judge the figures and print them.

A figure misses if it is more than `ALLOWED_ERRORS` simulation errors beyond its target.
"""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np

from validation.calibration.figures import Kind
from validation.costs import cutoffs, panels

ALLOWED_ERRORS = 2.5
MOST_BIAS = 2.0
Trial = Callable[[np.random.Generator], Iterator[tuple[str, float]]]


def simulate(trial: Trial, samples: int, seed: list[int]) -> dict[str, np.ndarray]:
    """Each outcome in every sample, in percent."""
    generator, outcomes = np.random.default_rng(seed), defaultdict(list)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for _ in range(samples):
            for name, outcome in trial(generator):
                outcomes[name].append(100.0 * outcome)
    return {name: np.array(values) for name, values in outcomes.items()}


def _rate_misses(values: np.ndarray, kind: Kind) -> bool:
    excess = (kind.target - values.mean()) * (1 if kind.more_is_better else -1)
    return excess > ALLOWED_ERRORS * np.sqrt(kind.target * (100 - kind.target) / len(values))


def cutoff_misses(name: str, values: np.ndarray) -> bool:
    if name.endswith("covers"):
        return _rate_misses(values, Kind.COVERAGE)
    excess = abs(values.mean()) - MOST_BIAS
    is_ours = not name.startswith("observed")
    return is_ours and excess > ALLOWED_ERRORS * values.std() / np.sqrt(len(values))


def panel_misses(name: str, values: np.ndarray) -> bool:
    return _rate_misses(values, Kind.ERROR)


def _table(rows: Iterator[tuple[object, dict]], misses: Callable[[str, np.ndarray], bool]) -> bool:
    missed = False
    for place, (scenario, outcomes) in enumerate(rows):
        if place == 0:
            print(f"\n| Scenario | {' | '.join(outcomes)} |\n|---{'|--:' * len(outcomes)}|")
        cells = [
            f"{values.mean():z.1f}{' MISS' if misses(name, values) else ''}"
            for name, values in outcomes.items()
        ]
        missed |= any(misses(name, values) for name, values in outcomes.items())
        print(f"| {scenario} | {' | '.join(cells)} |", flush=True)
    return not missed


def run(quick: bool = False) -> bool:
    """Print the study, and say whether every target is met. `quick` draws a tenth as much."""
    share = 10 if quick else 1
    print("\nPercent of panels in which a true null was rejected at 5%")
    by_panel = (
        (scenario, simulate(scenario.errors, scenario.samples // share, [0, i]))
        for i, scenario in enumerate(panels.SCENARIOS)
    )
    panels_hold = _table(by_panel, panel_misses)
    print("\nCutoffs: bias in points, and percent of samples in which 95% intervals covered")
    by_cutoff = (
        (scenario, simulate(scenario.outcomes, scenario.samples // share, [1, i]))
        for i, scenario in enumerate(cutoffs.SCENARIOS)
    )
    return _table(by_cutoff, cutoff_misses) and panels_hold
