"""What is asked of each simulated sample.

A trial yields (subject, measure, outcome). Every sample counts: one that gives no interval has not
covered, and one that gives no p-value is counted as that, never as a true null kept.
"""

from collections.abc import Iterator
from enum import StrEnum
from functools import cache, partial
from typing import Any

import numpy as np

import binormal_ml as bml
from binormal_ml.inference.bands import Tube
from binormal_ml.inference.distributions import critical_value, pvalue_of
from validation.calibration.populations import SLOPES


class Measure(StrEnum):
    COVERS = "interval"
    WIDTH = "width"
    DIFFERENCE_COVERS = "difference"
    DIFFERENCE_WIDTH = "width of the difference"
    #: A p-value, where the null hypothesis is true; and where it is false.
    NULL_P = "test"
    OTHER_P = "power"
    DEGENERATE = "degenerate"


Outcomes = Iterator[tuple[str, Measure, float]]
CLASSICAL = "classical "
AREA, Z = bml.Area(), critical_value(0.95)
INDICES = {
    "area": AREA,
    "partial area": bml.PartialArea(fpf=(0, 0.2)),
    "TPF": bml.TPF(at_fpf=0.1),
    "FPF": bml.FPF(at_tpf=0.9),
}
COSTS = {f"cost at slope {slope:g}": bml.OptimalCost(slope) for slope in SLOPES}
_ALL_COSTS = bml.OptimalCost(SLOPES[:, np.newaxis])
#: The band costs as much as all the rest, and is tried on one sample in so many.
_BAND_EVERY = 3


@cache
def _true(scenario: Any, index: Any, grouped: bool = False) -> np.ndarray:
    return np.array([float(index.value(curve)) for curve in scenario.true_curves(grouped)])


@cache
def _true_optima(scenario: Any) -> np.ndarray:
    return np.array([scenario.true_curves()[0].optimum(slope) for slope in SLOPES], dtype=float)


@cache
def _true_cost_differences(scenario: Any, slopes: tuple[float, ...]) -> np.ndarray:
    return np.array([np.subtract(*_true(scenario, bml.OptimalCost(s))[:2]) for s in slopes])


def _covers(low: Any, high: Any, truth: Any) -> Any:
    return (low - 1e-9 <= truth) & (truth <= high + 1e-9)


def _judged(subjects: list[str], estimate: bml.Estimate, truth: np.ndarray) -> Outcomes:
    """For one index or a column of them, with a row of true values each."""
    low, high = (np.reshape(end, truth.shape)[:, 0] for end in estimate.limits())
    difference = estimate.on_new_cases().contrast(0, 1)
    below, above = np.reshape(difference.limits(Z), (2, -1))
    pvalues = np.ravel(pvalue_of(difference.deviate()))
    gaps = truth[:, 0] - truth[:, 1]
    for i, subject in enumerate(subjects):
        yield subject, Measure.COVERS, _covers(low[i], high[i], truth[i, 0])
        yield subject, Measure.WIDTH, high[i] - low[i]
        yield subject, Measure.DIFFERENCE_COVERS, _covers(below[i], above[i], gaps[i])
        yield subject, Measure.DIFFERENCE_WIDTH, above[i] - below[i]
        yield subject, Measure.NULL_P if abs(gaps[i]) < 1e-10 else Measure.OTHER_P, pvalues[i]


def _index_trials(subject: str, scenario: Any, estimate: bml.Estimate, grouped: bool) -> Outcomes:
    truth = _true(scenario, estimate.index, grouped)
    yield from _judged([subject], estimate, truth[np.newaxis])


def fitted(scenario: Any, pair: Any, rng: np.random.Generator) -> Outcomes:
    model = scenario.model
    fit = bml.fit(pair, model=model)
    yield model, Measure.DEGENERATE, not fit.complete
    costs = np.array([_true(scenario, index) for index in COSTS.values()])
    for prefix, curves in ((f"{model} ", fit), (f"{CLASSICAL}{model} ", fit.classical)):
        for name, index in INDICES.items():
            yield from _index_trials(prefix + name, scenario, curves.estimate(index), False)
        subjects = [prefix + name for name in COSTS]
        yield from _judged(subjects, curves.estimate_of(_ALL_COSTS), costs)
    points = bml.optimal_points(fit, slopes=SLOPES, conditions=[0])
    for i, (axis, limits) in enumerate(
        (("FPF", points.fpf_interval), ("TPF", points.tpf_interval))
    ):
        covered = _covers(limits.low[:, 0], limits.high[:, 0], _true_optima(scenario)[:, i])
        for slope, outcome in zip(SLOPES, covered, strict=True):
            yield f"{model} optimal {axis} at slope {slope:g}", Measure.COVERS, outcome
    if np.ptp(costs, axis=1).max() < 1e-10:
        overall = partial(bml.compare, fit, adjust="none")  # the pairs' p-values are not judged
        yield f"{model} whole curve", Measure.NULL_P, float(overall(index=bml.WholeCurve()).pvalue)
        for name, index in ({"area": AREA} | COSTS).items() if len(fit.names) > 2 else ():
            yield f"{model} {name}, overall", Measure.NULL_P, float(overall(index=index).pvalue)
    if rng.integers(_BAND_EVERY) == 0:
        sweep: Any = bml.compare_oop(fit, slopes=SLOPES, conditions=(0, 1)).on_fine_slopes()
        truth = _true_cost_differences(scenario, tuple(sweep.slopes))
        largest = np.abs(sweep.contrast.deviate(truth)).max()
        tube = Tube.along(sweep.contrast.loadings())
        yield f"{model} band over slopes", Measure.NULL_P, tube.pvalue(largest)


def empirical(scenario: Any, pair: Any, rng: np.random.Generator) -> Outcomes:
    curves = bml.empirical(pair)
    yield from _index_trials("DeLong area", scenario, curves.estimate(), True)
    if abs(_true(scenario, AREA, True)[0] - 0.5) < 1e-6:
        yield "area against chance", Measure.NULL_P, curves.test_against_chance().pvalue[0]
    if scenario.categories:
        truth = scenario.true_curves(True)[0].tpf[-3]
        limits = curves.estimate(bml.Sensitivity(at_rating=3)).limits()
        yield "sensitivity at a rating", Measure.COVERS, _covers(*limits, truth)[0]


def resampled(scenario: Any, pair: Any, rng: np.random.Generator) -> Outcomes:
    curves, fit = bml.empirical(pair), bml.fit(pair)
    for name in ("partial area", "TPF", "cost at slope 1"):
        estimate = curves.estimate((INDICES | COSTS)[name])
        yield from _index_trials(f"empirical {name}", scenario, estimate, True)
    # Resampling a degenerate fit is refused, with the likelihood's intervals as the remedy.
    for result in (curves, fit) if fit.complete else (curves,):
        grouped, subject = result is curves, f"{result.model} area"
        boot = bml.bootstrap(result, n_resamples=1000, rng=rng)
        yield from _index_trials(f"bootstrap {subject}", scenario, boot, grouped)
        covered = _covers(*boot.difference_interval(), 0)
        yield f"bootstrap {subject}, by quantiles", Measure.DIFFERENCE_COVERS, covered
        yield from _index_trials(f"jackknife {subject}", scenario, bml.jackknife(result), grouped)
    if not fit[0].untestable():
        test = bml.bootstrap_goodness_of_fit(fit[0], n_resamples=199, rng=rng)
        yield "bootstrap goodness of fit", Measure.NULL_P, test.pvalue


def reader_study(scenario: Any, study: Any, rng: np.random.Generator) -> Outcomes:
    for model in ("empirical", "binormal"):
        yield f"several readers, {model}", Measure.NULL_P, bml.mrmc(study, model=model).pvalue
