"""What is asked of each simulated sample: does an interval cover, does a true null stand?

A trial yields (procedure, outcome). Every outcome is True when the procedure is right.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

import binormal_ml as bml
from validation.calibration.scenarios import Scenario

Outcomes = Iterator[tuple[str, bool]]
AREA = bml.Area()
INDICES = {
    "area": AREA,
    "partial area": bml.PartialArea(fpf=(0, 0.2)),
    "TPF": bml.TPF(at_fpf=0.1),
    "FPF": bml.FPF(at_tpf=0.9),
    "optimal cost": bml.OptimalCost(1.0),
}
SLOPES = np.array([0.1, 0.5, 1.0, 3.0])


@cache
def _true(scenario: Scenario, index: Any, grouped: bool) -> list[float]:
    return [float(index.value(curve)) for curve in scenario.true_curves[grouped]]


@cache
def _true_optimum(scenario: Scenario) -> Any:
    return scenario.true_curves[False][0].optimum(1.0)


def _covers(interval: Any, truth: float) -> bool:
    low, high = (np.ravel(end)[0] for end in interval)
    return bool(low - 1e-9 <= truth <= high + 1e-9)


def _stands(test: Any) -> bool:
    return not test.pvalue < 0.05


def _index_trials(
    scenario: Scenario, name: str, result: Any, index: Any, grouped: bool
) -> Outcomes:
    truth = _true(scenario, index, grouped)
    estimate = result if isinstance(result, bml.Estimate) else result.estimate(index)
    yield f"{name}: interval", _covers(estimate.confidence_interval(), truth[0])
    yield f"{name}: legacy interval", _covers(estimate.confidence_interval(method="wald"), truth[0])
    test: Any = bml.compare(result, index=index)
    if scenario.other_area is None:
        yield f"{name}: test", _stands(test)
    first = test.pairwise[0] if scenario.conditions > 2 else test
    yield f"{name}: difference", _covers(first.confidence_interval(), truth[0] - truth[1])


def fitted(scenario: Scenario, pair: Any, rng: np.random.Generator) -> Outcomes:
    model = "proper" if scenario.latent == "proper" else "binormal"
    fit = bml.fit(pair, model=model)
    yield f"{model}: has an estimate", not fit.faults()
    if fit.faults():
        return
    for name, index in INDICES.items():
        yield from _index_trials(scenario, f"{model} {name}", fit, index, False)
    oop = bml.compare_oop(fit, slopes=SLOPES, conditions=(0, 1))
    points = bml.optimal_points(fit, slopes=1.0, conditions=[0])
    fpf, tpf = _true_optimum(scenario)
    yield f"{model} optimal FPF: interval", _covers(points.fpf_interval, fpf)
    yield f"{model} optimal TPF: interval", _covers(points.tpf_interval, tpf)
    if scenario.other_area is None:
        yield f"{model} whole curve: test", _stands(bml.compare(fit, index=bml.WholeCurve()))
        yield f"{model} cost at all slopes: test", not oop.significant_ranges()
        for slope, pvalue in zip(SLOPES, oop.pvalue, strict=True):
            yield f"{model} cost at slope {slope:g}: test", not pvalue < 0.05
    if model == scenario.latent == "binormal" and not (test := fit[0].goodness_of_fit).note:
        yield "binormal goodness of fit: test", _stands(test)


def empirical(scenario: Scenario, pair: Any, rng: np.random.Generator) -> Outcomes:
    yield from _index_trials(scenario, "DeLong area", bml.empirical(pair), AREA, True)
    if scenario.categories:
        index, truth = bml.Sensitivity(at_rating=3), scenario.true_curves[True][0].tpf[-3]
        interval = bml.empirical(pair[0]).estimate(index).confidence_interval()
        yield "sensitivity at a rating: interval", _covers(interval, truth)


def resampled(scenario: Scenario, pair: Any, rng: np.random.Generator) -> Outcomes:
    curves, fit = bml.empirical(pair), bml.fit(pair)
    for name in ("partial area", "TPF", "optimal cost"):
        yield from _index_trials(scenario, f"empirical {name}", curves, INDICES[name], True)
    for result in (curves, *[fit] * (not fit.faults())):
        truth, name = _true(scenario, AREA, result is curves), f"{result.model} area"
        boot = bml.bootstrap(result, n_resamples=1000, rng=rng)
        yield f"bootstrap {name}: interval", _covers(boot.confidence_interval(), truth[0])
        yield f"bootstrap {name}: difference", _covers(boot.difference_interval(), 0)
        yield f"bootstrap {name}: test", _stands(bml.compare(boot))
        yield from _index_trials(
            scenario, f"jackknife {name}", bml.jackknife(result), AREA, result is curves
        )
    if not fit[0].untestable():
        test = bml.bootstrap_goodness_of_fit(fit[0], n_resamples=199, rng=rng)
        yield "bootstrap goodness of fit: test", _stands(test)


def reader_study(scenario: Scenario, study: Any, rng: np.random.Generator) -> Outcomes:
    for model in ("empirical", "binormal"):
        yield f"several readers, {model}: test", _stands(bml.mrmc(study, model=model))
