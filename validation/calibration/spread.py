"""Standard errors of a difference in area, against the real spread of that difference."""

import warnings
from typing import Any

import numpy as np

import binormal_ml as bml
from validation.calibration.scenarios import Scenario

TOLERANCE = 0.07
_CLUSTERS = {"cluster_size": 4, "cluster_correlation": 0.5}
SCENARIOS = {
    "joint": Scenario(100, 100, 0.85, 0.7, 0.7, 5, other_area=0.8),
    "partly paired": Scenario(100, 100, 0.85, 0.7, 0.7, 5, other_area=0.8, options={"unread": 0.4}),
    "sandwich": Scenario(100, 100, 0.85, 0.7, 0.7, None, other_area=0.8),
    "clustered": Scenario(100, 100, 0.85, 0.7, 0.7, 5, other_area=0.8, options=_CLUSTERS),
}


def ratio(scenario: Scenario, samples: int) -> float:
    """The mean standard error over the standard deviation of the estimates."""
    generator = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        fits = (bml.fit(scenario.draw(generator)) for _ in range(samples))
        tests: list[Any] = [bml.compare(fit.classical) for fit in fits if not fit.faults()]
    spread = np.std([test.difference for test in tests], ddof=1)
    return float(np.mean([test.standard_error for test in tests]) / spread)


def run() -> bool:
    ratios = {name: ratio(own, 2500) for name, own in SCENARIOS.items()}
    print("\nMean SE of a difference in area over its real spread, at 100 cases a class")
    for name, value in ratios.items():
        print(f"{'ok  ' if abs(value - 1) <= TOLERANCE else 'MISS'} {name}: {value:.3f}")
    return all(abs(value - 1) <= TOLERANCE for value in ratios.values())
