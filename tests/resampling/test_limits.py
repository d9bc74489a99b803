"""The default limits of resampled estimates, from their replicates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import binormal_ml as bml
from tests import naive
from tests.samples import simulated

TRUTH, SCORES = simulated(8, sizes=(30, 20))
SIDES = np.array([-1, 1])
LEVELS = pytest.mark.parametrize("level", [0.8, 0.95])


def t_for(level):
    """On one less than the smaller class."""
    return stats.t.ppf((1 + level) / 2, 19)


@pytest.fixture(scope="module")
def curves():
    return bml.empirical(TRUTH, SCORES)


@LEVELS
def test_the_bootstrap_expands_its_quantiles_as_hesterberg_gives(curves, level):
    ours, expanded = (
        bml.bootstrap(curves, rng=3),
        2 * stats.norm.cdf(np.sqrt(20 / 19) * t_for(level)) - 1,
    )
    for i, score in enumerate(SCORES.values()):
        left_out = naive.leave_one_out(lambda k, s=score: naive.area(TRUTH[k], s[k]), np.arange(50))
        bca = naive.bca_limits(ours.value[i], ours.replicates[:, i], left_out, TRUTH, expanded)
        expected = naive.with_unseen(bca, ours.value[i], 20, level)
        assert_allclose(np.transpose(ours.confidence_interval(level))[i], expected, atol=1e-4)
    differences = np.subtract(*ours.replicates.T)
    expected = np.quantile(differences, (1 + SIDES * expanded) / 2)
    assert_allclose(ours.difference_interval(confidence_level=level), expected)


def test_a_method_that_is_named_takes_them_at_z(curves):
    ours = bml.bootstrap(curves, rng=3, method="percentile")
    assert_allclose(
        ours.confidence_interval(), np.quantile(ours.replicates, [0.025, 0.975], axis=0)
    )
    differences = np.subtract(*ours.replicates.T)
    assert_allclose(ours.difference_interval(), np.quantile(differences, [0.025, 0.975]))
    assert_allclose(ours.covariance, np.cov(ours.replicates.T))


@LEVELS
def test_the_jackknife_takes_t(curves, level):
    ours = bml.jackknife(curves)
    for i, limits in enumerate(np.transpose(ours.confidence_interval(level))):
        probit = naive.probit_limits(ours.value[i], ours.standard_error[i], t_for(level))
        assert_allclose(limits, naive.with_unseen(probit, ours.value[i], 20, level))
    error = np.sqrt(SIDES @ ours.covariance @ SIDES)
    expected = np.subtract(*ours.value) + SIDES * t_for(level) * error
    assert_allclose(ours.difference_interval(confidence_level=level), expected)


def test_replicates_that_all_agree_give_the_exact_bound():
    ours = bml.bootstrap(bml.empirical(TRUTH, TRUTH), n_resamples=50, rng=0)
    for method in (None, "percentile", "bca"):
        assert_allclose(ours.confidence_interval(method=method), (0.025 ** (1 / 20), 1))


def test_replicates_that_lack_a_class_are_left_out():
    scores = {"A": SCORES["A"], "B": np.where(np.arange(50) < 33, SCORES["B"], np.nan)}
    ours = bml.bootstrap(bml.empirical(TRUTH, scores), rng=3, method="percentile")
    usable = ours.replicates[~np.isnan(ours.replicates).any(axis=1)]
    assert len(usable) == 2000 - ours.n_unusable < 2000
    assert_allclose(ours.confidence_interval(), np.quantile(usable, [0.025, 0.975], axis=0))


@pytest.mark.filterwarnings("ignore::binormal_ml.DirectionWarning")
def test_optimism_moves_only_the_limit_on_the_worse_side():
    truth, scores = simulated(9, cutoffs=None)
    cost = bml.empirical(truth, scores["B"]).estimate(bml.OptimalCost(1))
    ours, probit = (cost.confidence_interval(method=method) for method in (None, "probit"))
    assert ours.low == probit.low and ours.high > probit.high
    poor = bml.empirical(TRUTH, np.arange(50) * 7 % 11).estimate(bml.OptimalCost(1))
    assert poor.confidence_interval().high == 0  # the cost of calling every case negative


def test_a_bootstrap_difference_by_its_standard_error(curves):
    ours = bml.bootstrap(curves, n_resamples=200, rng=3)
    reach = t_for(0.95) * np.subtract(*ours.replicates.T).std(ddof=1)
    assert_allclose(
        ours.difference_interval(method="wald"), np.subtract(*ours.value) + SIDES * reach
    )


def test_a_difference_whose_replicates_all_agree_still_has_an_interval():
    curves = bml.empirical(TRUTH, dict.fromkeys("AB", SCORES["A"]))
    for ours in (bml.bootstrap(curves, n_resamples=50, rng=3), bml.jackknife(curves)):
        low, high = ours.difference_interval()
        assert -low == high > 1 / len(TRUTH)
