"""Tables of plans, and their checks by simulation."""

from collections.abc import Iterator
from functools import partial

import binormal_ml as bml
from benchmarks.library import Setting
from benchmarks.timing import Row, best_time


def _pair(categories: int | None) -> list[bml.Population]:
    return [bml.Population(area, categories=categories) for area in (0.87, 0.80)]


def plans(setting: Setting) -> Iterator[Row]:
    study = bml.simulate_study(*_pair(5), n_readers=5, n_negative=60, n_positive=40, rng=1)
    pilot, size = bml.mrmc(study), partial(bml.sample_size, correlation=0.6)
    tables = {
        "from a pilot": lambda: bml.sample_size(pilot, difference=0.05),
        "the cheapest of 99 panels": lambda: bml.sample_size(
            pilot, difference=0.05, cost_per_case=100, cost_per_reading=5
        ),
        "conjectured readers": lambda: size(*_pair(None), n_readers=10),
        "one reader's optimal cost": lambda: size(*_pair(5), index=bml.OptimalCost(1)),
        "a cost near a corner": lambda: size(*_pair(5), index=bml.OptimalCost(8)),
        "an empirical TPF, by the bootstrap": lambda: size(
            *_pair(None), index=bml.TPF(0.1), model="empirical"
        ),
        "6 readers' optimal cost": lambda: size(*_pair(5), index=bml.OptimalCost(1), n_readers=6),
        "one sensitivity, exactly": lambda: bml.sample_size(
            bml.BinaryTest(sensitivity=0.92), against=0.85
        ),
    }
    for name, plan in tables.items():
        yield Row(f"A table of plans: {name}", best_time(lambda job=plan: job().columns()))  # type: ignore[misc]

    check = partial(bml.power, correlation=0.6, n_cases=200)
    simulations = {
        "2,000 paired studies, 5 categories": partial(check, *_pair(5), n_simulations=2000),
        "2,000 paired studies, continuous": partial(check, *_pair(None), n_simulations=2000),
        "2,000 paired studies, continuous, by DeLong": partial(
            check, *_pair(None), model="empirical", n_simulations=2000
        ),
        "1,000 studies of 10 readers": partial(check, *_pair(5), n_readers=10, n_simulations=1000),
    }
    for name, job in simulations.items():
        yield Row(f"Simulate and analyse {name}, 200 cases", best_time(job, budget=0))
