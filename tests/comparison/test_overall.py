"""Tests of whole curves, and of three or more conditions at once."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import binormal_ml as bml
from tests import naive
from tests.samples import BARNES, fit_counts, simulated_pair

WHOLE = bml.WholeCurve()


def chi_square(values, covariance, contrasts):
    difference = contrasts @ values
    return difference @ np.linalg.solve(contrasts @ covariance @ contrasts.T, difference)


@pytest.fixture(scope="module")
def three():
    return bml.fit(simulated_pair(2, names="ABC"))


def test_the_classical_whole_curve_test_is_the_chi_square_on_a_and_b(three):
    test = bml.compare(three, index=WHOLE).classical
    values, rows = np.c_[three.a, three.b].ravel(), np.eye(6)
    overall = chi_square(values, three.V, rows[2:] - rows[:-2])
    assert (test.statistic, test.df, test.pvalue) == approx((overall, 4, stats.chi2.sf(overall, 4)))
    contrasts, last = rows[2:4] - rows[4:], test.pairwise[2]
    assert last.names == ("B", "C")
    assert last.pvalue == approx(stats.chi2.sf(chi_square(values, three.V, contrasts), 2))
    errors = np.sqrt(np.diag(contrasts @ three.V @ contrasts.T))
    assert_allclose([last.difference, last.standard_error], [contrasts @ values, errors])
    for level, limits in [(0.95, last.confidence_interval()), (0.8, last.confidence_interval(0.8))]:
        assert_allclose(limits, stats.norm.interval(level, contrasts @ values, errors))


def test_chosen_conditions_are_tested_alone_and_in_their_order(three):
    for result in (three, three.classical, bml.empirical(three.ratings)):
        every, chosen = bml.compare(result), bml.compare(result, conditions=["C", "A"])
        assert chosen.names == ("C", "A")
        assert chosen.statistic == approx(-every.pairwise[1].statistic, rel=1e-3)
        turned = bml.compare(result, conditions=["C", "A", "B"])
        assert turned.statistic == approx(every.statistic, rel=1e-3)


def test_delongs_overall_test(three):
    curves = bml.empirical(three.ratings)
    area, test = curves.estimate(), bml.compare(curves)
    expected = chi_square(area.value, area.covariance, np.diff(np.eye(3), axis=0))
    assert (test.statistic, test.pvalue) == approx((expected, stats.chi2.sf(expected, 2)))


@pytest.mark.parametrize("count", [2, 3])
def test_a_chi_squares_verdict_turns_at_the_level(three, count):
    def test(level):
        return bml.compare(three, index=WHOLE, conditions=range(count), confidence_level=level)

    p = test(0.95).pvalue
    assert test(1 - 1.01 * p).significant and not test(1 - 0.99 * p).significant


def test_the_overall_statistic_is_no_less_than_any_pairs(three):
    test = bml.compare(three)
    squares = [pair.statistic**2 for pair in test.pairwise]
    assert 0.98 * max(squares) < test.statistic < sum(squares)
    assert test.pvalue == approx(stats.chi2.sf(test.statistic, 2))


def test_independent_fits_are_compared_as_if_typed_with_no_covariance():
    fits = fit_counts(*BARNES), fit_counts([40, 30, 15, 8, 2], [12, 13, 14, 16, 25])
    values, covariance = np.ravel([(fit.a, fit.b) for fit in fits]), np.zeros((4, 4))
    covariance[:2, :2], covariance[2:, 2:] = (fit.V for fit in fits)
    expected = chi_square(values, covariance, np.eye(4)[:2] - np.eye(4)[2:])
    assert bml.compare(*fits, index=WHOLE).classical.statistic == approx(expected)
    test = bml.compare(*fits)
    assert_allclose(
        test.confidence_interval(),
        naive.propagated_limits(*(f.estimate() for f in fits), 0),
        atol=1e-3,
    )


def test_curves_of_two_models_are_compared_by_an_index_only():
    fits = fit_counts(*BARNES), fit_counts([40, 30, 15, 8], [12, 13, 14, 36], model="proper")
    test, areas = bml.compare(*fits), [fit.estimate() for fit in fits]
    assert test.standard_error == approx(np.hypot(*(area.standard_error for area in areas)))
    limits = [area.confidence_interval() for area in areas]
    assert_allclose(test.confidence_interval(), naive.mover(test.values, limits, 0))
    with pytest.raises(bml.DataError, match="one model"):
        bml.compare(*fits, index=WHOLE)


def test_estimates_of_different_indices_are_not_compared():
    first, second = fit_counts(*BARNES), fit_counts([40, 30, 15, 8], [12, 13, 14, 36])
    with pytest.raises(bml.DataError, match="compare one index"):
        bml.compare(first.estimate(), second.estimate(bml.TPF(0.1)))


@pytest.mark.parametrize("index", [bml.Area(), WHOLE], ids=["area", "whole curve"])
def test_a_frame_names_each_pair_first_then_second(three, index):
    frame = bml.compare(three, index=index).to_frame()
    assert list(frame.condition[:3] + frame.versus[:3]) == ["AB", "AC", "BC"]


def test_a_resampled_estimate_is_compared_by_its_own_index(three):
    resampled = bml.jackknife(three, index=bml.TPF(0.2))
    test = bml.compare(resampled, conditions=["A", "B"])
    assert test.index == bml.TPF(0.2) and test.values == tuple(resampled.value[:2])
