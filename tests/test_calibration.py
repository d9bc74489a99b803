"""The calibration study can fail, and counts every sample."""

import numpy as np
import pytest

from validation.calibration import populations, study
from validation.calibration.trials import Measure

SCENARIO = next(populations.scenarios())


def passes(subject, measure, outcomes):
    return study.report([(SCENARIO, {(subject, measure): np.array(outcomes, dtype=float)})])


@pytest.mark.parametrize(("covered", "expected"), [(9500, True), (9200, False)])
def test_coverage_is_judged(covered, expected):
    assert passes("binormal area", Measure.COVERS, np.arange(10_000) < covered) == expected


def test_errors_tiny_p_values_and_missing_p_values_are_each_judged():
    uniform = np.linspace(0, 1, 10_000)
    assert passes("binormal area", Measure.NULL_P, uniform)
    assert not passes("binormal area", Measure.NULL_P, uniform * 0.6)
    assert not passes("binormal area", Measure.NULL_P, np.where(uniform < 0.01, 0, uniform))
    assert not passes("binormal area", Measure.NULL_P, np.r_[uniform, np.nan])


def test_a_real_population_is_drawn_as_it_is_stated():
    rng, truth = np.random.default_rng(0), SCENARIO.conditions[0]
    counts = sum(SCENARIO.draw(rng)[0].counts for _ in range(300))
    called = 1 - np.cumsum(counts, axis=1)[:, :-1] / counts.sum(axis=1, keepdims=True)
    assert called == pytest.approx(np.array(truth.curve.point(truth.cutoffs)), abs=0.01)
