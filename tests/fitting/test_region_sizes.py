"""The size of a likelihood region where one table's likelihood does not fix it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import optimize, stats
from scipy.special import ndtr, ndtri

import binormal_ml as bml
from tests import naive
from tests.samples import simulated, simulated_pair

pytestmark = pytest.mark.filterwarnings("ignore::binormal_ml.DegenerateWarning")
INDICES = pytest.mark.parametrize("index", [bml.Area(), bml.TPF(0.1)], ids=["area", "TPF"])


def limits_at_deviate(fit, index, deviate):
    """Those of a fit without clusters, where its deviance is `deviate` squared."""
    return fit.estimate(index).confidence_interval(1 - 2 * stats.t.sf(deviate, fit.df))


@INDICES
@pytest.mark.parametrize("model", ["binormal", "proper"])
def test_clusters_scale_the_deviance_by_the_indexs_design_effect(model, index):
    """Only the positive cases are repeated, so each index has a design effect of its own."""
    truth, scores = simulated(3, sizes=(150, 60))
    rows = np.repeat(np.arange(210), 1 + 2 * truth)
    data = truth[rows], scores["A"][rows]
    pooled, clustered = bml.fit(*data, model=model), bml.fit(*data, model=model, cluster=rows)
    ratio = clustered.estimate(index).standard_error / pooled.estimate(index).standard_error
    assert ratio > 1.2 and clustered.df == 59
    expected = limits_at_deviate(pooled, index, ratio * stats.t.ppf(0.975, 59))
    assert clustered.estimate(index).confidence_interval() == approx(
        expected, abs=0.003 if model == "binormal" else 0.007
    )


def test_clusters_never_make_an_interval_narrower():
    truth, scores = simulated(3, sizes=(60, 60))
    order = np.lexsort([scores["A"], truth])
    cluster = np.empty(120, int)  # a class's lowest rating with its highest, and so on inward
    cluster[order] = np.r_[0:30, 29:-1:-1, 30:60, 59:29:-1]
    pooled, clustered = bml.fit(truth, scores["A"]), bml.fit(truth, scores["A"], cluster=cluster)
    assert clustered.estimate().standard_error < 0.8 * pooled.estimate().standard_error
    expected = limits_at_deviate(pooled, bml.Area(), stats.t.ppf(0.975, 29))
    assert clustered.estimate().confidence_interval() == approx(expected, abs=0.001)


def test_a_degenerate_table_of_clusters_counts_each_as_one_case():
    truth = np.repeat([0, 1], [40, 30])
    score = np.repeat([1, 2, 1, 2, 3], [30, 10, 5, 5, 20])
    rows = np.repeat(np.arange(70), 3)
    clustered = bml.fit(truth[rows], score[rows], cluster=rows)
    expected = limits_at_deviate(bml.fit(truth, score), bml.Area(), stats.t.ppf(0.975, 29))
    assert clustered.estimate().confidence_interval() == approx(expected, abs=0.002)


@INDICES
def test_a_joint_fits_interval_has_the_size_of_its_own_standard_error(index):
    """With half its readings missing, a condition borrows from the other."""
    rng, truth = np.random.default_rng(1), np.repeat([0, 1], 1500)
    latent = rng.normal(size=3000) + 1.3 * truth
    scores = {
        n: np.digitize(latent + 0.2 * rng.normal(size=3000), [0, 0.6, 1.2, 1.8]) for n in "AB"
    }
    scores["A"] = np.where(np.arange(3000) % 3, np.nan, scores["A"])
    joint = bml.fit(truth, scores)
    estimate = joint.estimate(index)
    assert estimate.standard_error[0] < 0.85 * joint["A"].estimate(index).standard_error
    low, high = estimate.confidence_interval()
    assert (high - low) / estimate.standard_error == approx(2 * 1.96, rel=0.015)


@INDICES
def test_a_long_table_gets_the_interval_of_its_own_likelihood(index):
    truth, scores = simulated(4, sizes=(190, 190), cutoffs=None)
    fit = bml.fit(truth, scores["B"])
    assert len(fit.cutoffs) > 100
    counts, x = fit.fitted_counts, ndtri(0.1)

    def deviance(limit):
        def loss(free):  # ln b, the first cutoff, and the logarithms of the gaps
            b, gaps = np.exp(free[0]), np.exp(free[2:])
            cutoffs = free[1] + np.r_[0, np.cumsum(gaps)]
            area = index == bml.Area()
            a = ndtri(limit) * np.hypot(1, b) if area else ndtri(limit) - b * x
            a_by_b = ndtri(limit) * b / np.hypot(1, b) if area else -x
            params = np.r_[a, b, cutoffs]
            slope = bml.log_likelihood_gradient(fit.ratings, params)
            above = np.cumsum(slope[:1:-1])[::-1]
            chained = np.r_[b * (slope[0] * a_by_b + slope[1]), above[0], gaps * above[1:]]
            return -naive.log_likelihood(counts, naive.binormal_cells(params)), -chained

        start = np.r_[np.log(fit.b), fit.cutoffs[0], np.log(np.diff(fit.cutoffs))]
        best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B")
        return 2 * (fit.log_likelihood + best.fun)

    for limit in fit.estimate(index).confidence_interval():
        assert np.sqrt(deviance(limit)) == approx(stats.t.ppf(0.975, fit.df), rel=0.04)


@pytest.mark.parametrize("level", [0.95, 0.99])
def test_typed_parameters_have_an_ellipse_in_the_areas_deviate_and_ln_b(level):
    a, b, covariance = 1.3, 0.6, np.array([[0.06, 0.02], [0.02, 0.03]])

    def place(params):
        return np.array([params[0] / np.hypot(1, params[1]), np.log(params[1])])

    jacobian, turn = naive.jacobian(place, np.array([a, b])), np.linspace(0, 2 * np.pi, 2000)
    circle = ndtri((1 + level) / 2) * np.array([np.cos(turn), np.sin(turn)])
    offsets = np.linalg.cholesky(jacobian @ covariance @ jacobian.T) @ circle
    deviate, log_b = place([a, b])[:, np.newaxis] + offsets
    tpf = ndtr(deviate * np.hypot(1, np.exp(log_b)) + np.exp(log_b) * ndtri(0.1))
    estimate = bml.from_parameters(a, b, covariance).estimate(bml.TPF(0.1))
    assert estimate.confidence_interval(level) == approx((tpf.min(), tpf.max()), abs=0.002)
    assert estimate.to_dict()["interval_method"] == "ellipse"


@INDICES
@pytest.mark.parametrize("options", [{}, {"model": "proper"}, {"method": "marginal"}], ids=str)
def test_a_difference_combines_both_intervals_with_their_correlation(options, index):
    fit = bml.fit(simulated_pair(1, sizes=(120, 100)), **options)
    estimate, test = fit.estimate(index), bml.compare(fit, index=index)
    expected = naive.propagated_limits(estimate, estimate, estimate.correlation[0, 1], (0, 1))
    assert_allclose(test.confidence_interval(), expected, atol=0.05 * test.standard_error)


def test_a_degenerate_condition_is_taken_as_unrelated_to_the_other():
    truth, scores = simulated(7)
    flat = np.where(truth, 9 * (scores["B"] > 2), scores["B"])
    fit = bml.fit(truth, {"A": scores["A"], "flat": flat})
    expected = naive.propagated_limits(fit.estimate(), fit.estimate(), 0, (0, 1))
    assert_allclose(bml.compare(fit).confidence_interval(), expected, atol=0.002)


def test_two_cases_get_an_interval_at_any_level():
    low, high = bml.fit([0, 1], [0.5, 0.7]).estimate().confidence_interval(0.9999)
    assert 0 <= low < 0.01 and high == approx(1)
