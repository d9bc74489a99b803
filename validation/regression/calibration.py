"""How often a regression's default intervals cover the truth, and its tests are right.

A figure misses if it is under the target by more than simulation error explains: by more than
the one-sided 5% point for all the figures together (Bonferroni).
"""

import os
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy.special import ndtri

import binormal_ml as bml
from validation.regression.scenarios import SCENARIOS, Scenario

LEAST, SAMPLES = 93.0, 1000
_SLOPES = (0.3, 1, 3)
_INDICES: dict[str, list[bml.Index]] = {
    "area": [bml.Area()],
    "TPF": [bml.TPF(0.1)],
    "cost": list(map(bml.OptimalCost, _SLOPES)),
}
#: A kind of procedure, and which one of that kind.
Procedure = tuple[str, str]


def _trial(
    scenario: Scenario, model: bml.Regression, adjusted_area: float
) -> Iterator[tuple[Procedure, bool]]:
    for name, low, high in zip(model.param_names, *model.confidence_interval(), strict=True):
        yield ("coefficient", name), low <= scenario.coefficients.get(name, 0) <= high
    for term, pvalue in zip(model.tests.terms, model.tests.pvalue, strict=True):
        if term in scenario.null_terms:
            yield ("term test", term), pvalue >= 0.05
    low, high = model.adjusted.estimate().confidence_interval()
    yield ("adjusted area", ""), low <= adjusted_area <= high
    curves, truth = model.at(scenario.points), scenario.curves(scenario.points)
    for kind, indices in _INDICES.items():
        for index in indices:
            estimate, values = curves.estimate(index), index.value(truth)
            for place, (low, high) in enumerate(zip(*estimate.limits(), strict=True)):
                yield (kind, f"{index.label}, curve {place + 1}"), low <= values[place] <= high
            test = bml.compare(estimate)
            assert isinstance(test, bml.Comparison)
            low, high = test.confidence_interval()
            yield (f"{kind} difference", index.label), low <= values[0] - values[1] <= high
    if np.allclose(*truth.normals()):
        yield ("whole curve", ""), float(bml.compare(curves, index=bml.WholeCurve()).pvalue) >= 0.05
    if "age" in scenario.null_terms:
        others = {name: values[0] for name, values in scenario.points.items() if name != "age"}
        by_age = model.at(others, age=[-0.5, 0, 0.5, 1])
        yield ("four curves", ""), float(bml.compare(by_age, adjust="none").pvalue) >= 0.05


def simulate(place: int, samples: int, seed: int = 0) -> tuple[dict[Procedure, float], int]:
    """The percent of fitted samples in which each procedure was right, and their number."""
    scenario, generator = SCENARIOS[place], np.random.default_rng([seed, place])
    right: Counter[Procedure] = Counter()
    fitted, adjusted_area = 0, scenario.adjusted_area()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for _ in range(samples):
            try:
                model = bml.regress(scenario.draw(generator), scenario.location, scenario.scale)
            except bml.DataError:  # a rare site had no case of one class
                continue
            if model.complete:
                fitted += 1
                right.update(
                    {key: int(held) for key, held in _trial(scenario, model, adjusted_area)}
                )
    return {procedure: 100 * count / fitted for procedure, count in right.items()}, fitted


def _span(percents: dict[Procedure, float], kind: str) -> str:
    found = [percent for (each, _), percent in percents.items() if each == kind]
    return "–".join(dict.fromkeys(f"{end(found):.1f}" for end in (min, max))) if found else ""


def report(outcomes: list[tuple[dict[Procedure, float], int]], samples: int) -> bool:
    kinds = list(dict.fromkeys(kind for percents, _ in outcomes for kind, _ in percents))
    print(f"| Scenario | No estimate | {' | '.join(kinds)} |\n{'|---' * (len(kinds) + 2)}|")
    for scenario, (percents, fitted) in zip(SCENARIOS, outcomes, strict=True):
        spans = " | ".join(_span(percents, kind) for kind in kinds)
        print(f"| {scenario.name} | {100 - 100 * fitted / samples:.1f} | {spans} |")
    figures, misses = sum(len(percents) for percents, _ in outcomes), 0
    for scenario, (percents, fitted) in zip(SCENARIOS, outcomes, strict=True):
        floor = LEAST + ndtri(0.05 / figures) * np.sqrt(LEAST * (100 - LEAST) / fitted)
        for procedure, percent in percents.items():
            if percent < LEAST:
                misses += percent < floor
                verdict = "MISS" if percent < floor else "Under the target, within error:"
                print(f"{verdict} {percent:.1f}%, {' '.join(procedure)} ({scenario.name})")
    print(f"{misses} of {figures} figures miss their target")
    return misses == 0


def run(effort: float = 1.0) -> bool:
    samples, places = max(int(SAMPLES * effort), 10), range(len(SCENARIOS))
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(simulate, places, [samples] * len(places)))
    print("Percent of simulated samples in which each procedure was right\n")
    return report(outcomes, samples)
