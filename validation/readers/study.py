"""Run the scenarios, and judge how often their 95% intervals and 5% tests err.

The rule for simulation error: a population with any rate above the limit is simulated again, to
four times the samples. A rate then misses if it is more than `ALLOWANCE` standard errors above.
"""

import warnings
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from validation.readers.populations import POPULATIONS, Population
from validation.readers.scenarios import SCENARIOS, Scenario

SAMPLES, QUICK_SAMPLES = 1000, 100
MOST_ERRORS = 0.065
ALLOWANCE = 2.0


def error_rates(scenario: Scenario, population: Population, samples: int) -> dict[str, float]:
    rng = np.random.default_rng([*f"{scenario.name}, {population.name}".encode()])
    errors = defaultdict(list)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for _ in range(samples):
            for name, erred in scenario.errors(population, rng).items():
                errors[name].append(erred)
    return {name: float(np.mean(erred)) for name, erred in errors.items()}


def judged(
    scenario: Scenario, population: Population, samples: int
) -> dict[str, tuple[float, bool]]:
    """Each rate, and whether it is a miss."""
    rates = error_rates(scenario, population, samples)
    if max(rates.values()) > MOST_ERRORS:
        samples *= 4
        rates = error_rates(scenario, population, samples)
    limit = MOST_ERRORS + ALLOWANCE * np.sqrt(MOST_ERRORS * (1 - MOST_ERRORS) / samples)
    return {name: (rate, not rate <= limit) for name, rate in rates.items()}


def run(quick: bool = False, scenarios: Sequence[Scenario] = SCENARIOS) -> bool:
    print("\nReader studies: how often a 95% interval misses or a 5% test rejects, in percent\n")
    print(f"| Scenario | Judged | {' | '.join(each.name for each in POPULATIONS)} |")
    print("|---|---|--:|--:|--:|")
    misses = 0
    for scenario in scenarios:
        samples = round(scenario.share * (QUICK_SAMPLES if quick else SAMPLES))
        found = [judged(scenario, population, samples) for population in POPULATIONS]
        for name in found[0]:
            row = [each[name] for each in found]
            figures = [f"{100 * rate:.1f}{' MISS' if missed else ''}" for rate, missed in row]
            print(f"| {scenario.name} | {name} | {' | '.join(figures)} |", flush=True)
            misses += sum(missed for _, missed in row)
    print(f"\n{misses} missed.")
    return not misses
