"""The comparison of two sensitivities, against the multinomial likelihood itself."""

import numpy as np
import pytest
from scipy import optimize, stats

import binormal_ml as bml

SENSITIVITY = bml.Sensitivity(at_rating=2)


def compared(first_only, second_only, n, **options):
    both = n - first_only - second_only
    pair = bml.PairedRatings.from_counts([[5, 1], [1, 1]], [[0, second_only], [first_only, both]])
    return bml.compare(bml.empirical(pair), index=SENSITIVITY, **options)


def score(first_only, second_only, n, null):
    def deviance(q):
        shares = [q + null, q, 1 - 2 * q - null]
        return -np.dot([first_only, second_only, n - first_only - second_only], np.log(shares))

    bounds = (max(-null, 0), (1 - null) / 2)
    q = optimize.minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-12}).x
    return (first_only - second_only - n * null) / np.sqrt(n * (2 * q + null * (1 - null)))


@pytest.mark.parametrize("table", [(0, 0, 20), (1, 0, 20), (0, 4, 30), (9, 3, 50), (12, 25, 60)])
def test_the_limits_are_where_the_score_is_significant(table):
    low, high = compared(*table).confidence_interval()
    assert [score(*table, low), score(*table, high)] == pytest.approx([1.95996, -1.95996], abs=1e-4)


def test_the_test_of_equality_is_mcnemars():
    assert compared(9, 3, 50).pvalue == pytest.approx(stats.chi2.sf(6**2 / 12, 1))


@pytest.mark.parametrize("first_only", [0, 1])
def test_twenty_cases_that_agree_do_not_show_a_narrow_margin(first_only):
    test = compared(first_only, 0, 20, margin=0.06)
    assert test.pvalue > 0.025
    assert not test.significant


def test_separate_samples_that_are_nearly_perfect_get_a_skewed_interval():
    first, second = (
        bml.empirical(bml.Ratings.from_counts([9, 1], [missed, n - missed]))
        for missed, n in ((1, 20), (2, 200))
    )
    test = bml.compare(first, second, index=SENSITIVITY)
    low, high = test.confidence_interval()
    assert test.difference - low > 2 * (high - test.difference)
