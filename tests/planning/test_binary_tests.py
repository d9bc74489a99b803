"""Plans from an expected sensitivity or specificity."""

import numpy as np
import pytest
from scipy import stats

import binormal_ml as bml
from binormal_ml import BinaryTest


def exact_intervals(n):
    counts = np.arange(n + 1)
    low, high = stats.beta.ppf(
        [[0.025], [0.975]], [counts, counts + 1], [n - counts + 1, n - counts]
    )
    return np.nan_to_num(low), np.nan_to_num(high, nan=1)


def exact_power(n, true, null):
    low, high = exact_intervals(n)
    return stats.binom.pmf(np.arange(n + 1), n, true) @ ((low > null) | (high < null))


def test_a_width_is_the_mean_of_the_exact_intervals():
    plan = bml.sample_size(BinaryTest(sensitivity=0.92), width=0.1)
    assert (plan.n_positive, plan.n_cases, plan.method) == (130, 130, "exact")
    low, high = exact_intervals(130)
    assert plan.width == pytest.approx(stats.binom.pmf(np.arange(131), 130, 0.92) @ (high - low))


@pytest.mark.parametrize(("true", "null"), [(0.93, 0.85), (0.6, 0.75), (0.995, 0.95)])
def test_the_size_is_the_first_that_has_the_power(true, null):
    plan = bml.sample_size(BinaryTest(specificity=true), against=null)
    powers = [exact_power(n, true, null) for n in range(2, plan.n_negative + 1)]
    assert max(powers[:-1]) < 0.8 <= powers[-1] == pytest.approx(plan.power)


def test_a_specificity_of_93_percent_needs_127_negatives():
    assert bml.sample_size(BinaryTest(specificity=0.93), against=0.85).n_negative == 127


def test_both_must_succeed():
    test = BinaryTest(sensitivity=0.92, specificity=0.93)
    plan = bml.sample_size(test, against=(0.8, 0.85), n_simulations=2000)
    both = exact_power(plan.n_positive, 0.92, 0.8) * exact_power(plan.n_negative, 0.93, 0.85)
    assert 0.8 <= plan.power == pytest.approx(both)
    assert plan.simulated.power == pytest.approx(both, abs=0.03)
    assert (
        plan.n_cases < bml.sample_size(test, against=(0.8, 0.85), negatives_per_positive=1).n_cases
    )


@pytest.mark.parametrize("prevalence", [0.03, 0.2, 0.7])
def test_a_prevalence_gives_the_patients_to_enrol(prevalence):
    sick = bml.sample_size(BinaryTest(sensitivity=0.92), width=0.1, prevalence=prevalence)
    well = bml.sample_size(BinaryTest(specificity=0.93), against=0.85, prevalence=prevalence)
    assert (sick.n_positive, sick.n_cases) == (130, np.ceil(130 / prevalence))
    assert (well.n_negative, well.n_cases) == (127, np.ceil(127 / (1 - prevalence)))
    assert f"enrol {sick.n_cases:,} patients" in sick.conclusion


def test_paired_tests_have_the_power_of_mcnemars():
    tests = BinaryTest(sensitivity=0.92), BinaryTest(sensitivity=0.8)
    plan = bml.power(*tests, correlation=0.6, n_positive=80)
    both = stats.multivariate_normal(cov=[[1, 0.6], [0.6, 1]]).cdf(stats.norm.ppf([0.92, 0.8]))
    cells = [0.92 - both, 0.8 - both, 0]
    first, second, _ = np.random.default_rng(0).multinomial(80, cells, 100_000).T
    found = np.mean(abs(first - second) > 1.96 * np.sqrt(first + second))
    assert plan.power == pytest.approx(found, abs=0.035)


def test_readers_have_the_mean_sensitivity_that_was_given():
    tests = BinaryTest(sensitivity=0.9), BinaryTest(sensitivity=0.8)
    plan = bml.sample_size(*tests, correlation=0.6, n_readers=6)
    assert plan.to_dict()["values"] == pytest.approx([0.9, 0.8], abs=1e-3)
    assert (plan.method, plan.n_cases) == ("simulation", plan.n_positive)


@pytest.mark.parametrize(
    ("tests", "options", "words"),
    [
        ([{}], {}, "a sensitivity, a specificity or both"),
        ([{"sensitivity": 92}], {}, "give 0.92"),
        ([{"sensitivity": 0.9}], {}, "against="),
        ([{"sensitivity": 0.9}], {"against": (0.8, 0.7)}, "give one number"),
        ([{"sensitivity": 0.9}], {"against": 0.95, "alternative": "greater"}, "above 0.95"),
        ([{"sensitivity": 0.9}], {"width": 0.1, "model": "proper"}, "has no curve"),
        ([{"sensitivity": 0.9}, {"specificity": 0.8}], {}, "Give it for both"),
    ],
)
def test_mistakes_are_refused(tests, options, words):
    with pytest.raises(bml.DataError, match=words):
        bml.sample_size(*(BinaryTest(**each) for each in tests), **options)
