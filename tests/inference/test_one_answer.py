"""One question has one answer, whatever the function, the names or the order."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import binormal_ml as bml
from tests.inference.studies import frame, read
from tests.samples import simulated_pair

pytestmark = pytest.mark.filterwarnings("ignore::binormal_ml.DegenerateWarning")
MODELS = pytest.mark.parametrize("model", ["binormal", "proper", "empirical"])


def figures(test, scenario=0):
    found = (test.difference, test.standard_error, *test.confidence_interval(), test.pvalue)
    return [np.ravel(figure)[scenario] for figure in found]


@MODELS
def test_a_panels_cost_is_the_same_by_mrmc_and_by_compare_oop(example, model):
    for study in (example("simulated_readers"), read("perfect_vs_flat")):
        [test] = bml.mrmc(study, index=bml.OptimalCost(1), model=model).differences
        oop = bml.compare_oop(study, slopes=[1, 2], model=model)
        assert_allclose(figures(oop), figures(test), atol=1e-12)


@MODELS
def test_one_readers_cost_is_the_same_by_compare_and_by_compare_oop(example, model):
    study = example("paired")
    curves = bml.empirical(study) if model == "empirical" else bml.fit(study, model=model)
    oop = bml.compare_oop(study, slopes=[0.5, 1, 2], model=model)
    assert_allclose(figures(oop, 1), figures(bml.compare(curves, index=bml.OptimalCost(1))))


def test_an_empirical_cost_does_not_depend_on_names_or_order():
    def costs(table, **options):
        study = bml.read(table, rating="rating")
        return figures(bml.compare_oop(study, slopes=1, model="empirical", **options))

    table = frame("oop_empirical_rename")
    difference, error, low, high, pvalue = expected = costs(table)
    assert_allclose(costs(table.replace({"reader": {"R1": "Z"}})), expected)
    swapped = [-difference, error, -high, -low, pvalue]
    assert_allclose(costs(table.replace({"modality": {"A": "Z"}})), swapped)
    assert_allclose(costs(table, conditions=["B", "A"]), swapped)


def largest_jump(fit, figure):
    """Close in on the steepest change along the slopes, until they are 0.004% apart."""
    low, high = 0.1, 10
    while high / low > 1.00004:
        slopes = np.geomspace(low, high, 60)
        steps = np.abs(np.diff(figure(bml.compare_oop(fit, slopes=slopes))))
        low, high = slopes[steps.argmax() :][:2]
    return steps.max()


@pytest.mark.parametrize("seed", range(4))
def test_a_costs_pvalue_and_limits_are_continuous_in_the_slope(seed):
    fit = bml.fit(simulated_pair(seed, sizes=(25, 20)))
    assert largest_jump(fit, lambda oop: oop.pvalue) < 0.002
    assert largest_jump(fit, lambda oop: oop.confidence_interval().high) < 0.002
