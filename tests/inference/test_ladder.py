import numpy as np
import pytest
from pytest import approx

from binormal_ml.inference.bands import Tube
from binormal_ml.inference.ladder import RUNGS, Ladder


def ladder(function):
    return Ladder.of(function(-RUNGS), function(RUNGS))


@pytest.mark.parametrize("r", [-0.5, 0, 0.6, 0.98])
def test_normal_estimates_give_the_usual_difference(r):
    difference = ladder(lambda z: 5 + 2 * z).minus(ladder(lambda z: 1 + 3 * z), np.array(r))
    error = np.sqrt(4 + 9 - 12 * r)
    assert np.subtract(difference.limits(1.96), 4) == approx([-1.96 * error, 1.96 * error], 2e-3)
    for null in (0, 4, 5, 60):
        assert difference.statistic(null) == approx(max((4 - null) / error, -37), 2e-3, 1e-6)


def test_a_test_of_equality_does_not_depend_on_the_scale():
    first, second = ladder(lambda z: np.exp(0.7 + 0.3 * z)), ladder(lambda z: np.exp(0.3 * z))
    assert first.minus(second, np.array(0.5)).statistic(0) == approx(0.7 / 0.3, abs=0.02)


def test_skewed_quantities_that_move_together_have_no_difference():
    skewed = ladder(np.exp)
    assert skewed.minus(skewed, np.array(1.0)).limits(3) == approx((0, 0), abs=1e-12)


def test_the_tube_bounds_the_largest_statistic_closely():
    angles = np.linspace(0, 1.2, 60)
    loadings = np.c_[np.cos(angles), np.sin(angles) * 0.8, np.sin(angles) * 0.6] * 3
    draws = np.random.default_rng(0).standard_normal((40_000, 3)) @ loadings.T / 3
    beyond = np.abs(draws).max(axis=1) > Tube.along(loadings).critical_value(0.95)
    assert beyond.mean() == approx(0.05, abs=0.004)


def test_the_scale_of_a_normal_estimate_is_its_standard_error():
    assert ladder(lambda z: 5 + 2 * z).scale == approx(2)


@pytest.mark.parametrize("r", [-0.3, 0.37])
def test_a_known_quantity_shifts_the_others_limits_exactly(r):
    skewed, known = ladder(np.exp), ladder(lambda z: 0 * z)
    low, high = np.exp([-RUNGS[4], RUNGS[4]])
    assert skewed.minus(known, np.array(r)).limits(RUNGS[4]) == approx((low, high), 1e-9)
    assert known.minus(skewed, np.array(r)).limits(RUNGS[4]) == approx((-high, -low), 1e-9)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_limit_on_a_corner_stays_there_when_the_interval_shrinks_a_little(side):
    limits = {-side: -side * RUNGS, side: side * np.minimum(RUNGS, 1.6)}
    ladder = Ladder.of(limits[-1], limits[1])
    usual = [ladder.stretched(np.array(factor)).limits(RUNGS[4]) for factor in (0.95, 0.7)]
    assert side * usual[0][side > 0] == 1.6
    assert side * usual[1][side > 0] == pytest.approx(0.7 * RUNGS[4])
    assert side * usual[0][side < 0] == pytest.approx(-0.95 * RUNGS[4])
