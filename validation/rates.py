"""Simulate scenarios on every core, and judge how often their intervals cover and their tests err.

An outcome's name ends in what is judged. A scenario with any rate beyond its target is simulated
again, to four times the samples. A rate then misses if it is more than `ALLOWED_ERRORS` simulation
errors beyond.
"""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

ALLOWED_ERRORS = 2.0
#: In percent, the least and the most that is allowed.
TARGETS = {"covers": (93, 100), "errs": (0, 7), "errs at 2.5%": (0, 4), "bias": (-2, 2)}
Outcomes = Iterator[tuple[str, object]]


class Scenario(NamedTuple):
    name: str
    trial: Callable[[np.random.Generator], Outcomes]
    samples: int


def beyond_target(name: str, outcomes: np.ndarray, errors: float) -> bool:
    for ending, (least, most) in TARGETS.items():
        if name.endswith(ending):
            edge = least if outcomes.mean() < least else most
            spread = outcomes.std() if ending == "bias" else np.sqrt(edge * (100 - edge))
            reach = errors * spread / np.sqrt(len(outcomes))
            return not least - reach <= outcomes.mean() <= most + reach
    return False


def simulate(scenario: Scenario) -> dict[str, np.ndarray]:
    """Each outcome in every sample, in percent."""
    rng, found = np.random.default_rng([*scenario.name.encode()]), defaultdict(list)
    for samples in (scenario.samples, 3 * scenario.samples):
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            for _ in range(samples):
                for name, outcome in scenario.trial(rng):
                    found[name].append(100 * np.mean(outcome))  # type: ignore[call-overload]
        outcomes = {name: np.array(values) for name, values in found.items()}
        if not any(beyond_target(*each, 0) for each in outcomes.items()):
            break
    return outcomes


def run(title: str, scenarios: Sequence[Scenario], quick: bool = False) -> bool:
    """Print the rates, and say whether all hold. `quick` draws a twentieth of the samples."""
    print(f"\n{title}, in percent\n\n| Scenario | Samples | Rates |\n|---|--:|---|")
    chosen = [each for each in scenarios if re.search(os.environ.get("SCENARIOS", ""), each.name)]
    chosen = [each._replace(samples=each.samples // (20 if quick else 1)) for each in chosen]
    misses = 0
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        for scenario, outcomes in zip(chosen, pool.map(simulate, chosen), strict=True):
            missed = {
                name: beyond_target(name, each, ALLOWED_ERRORS) for name, each in outcomes.items()
            }
            rates = [
                f"{name} {each.mean():z.1f}{' MISS' * missed[name]}"
                for name, each in outcomes.items()
            ]
            samples = max(map(len, outcomes.values()))
            print(f"| {scenario.name} | {samples} | {'; '.join(rates)} |", flush=True)
            misses += sum(missed.values())
    print(f"\n{misses} missed.")
    return not misses
