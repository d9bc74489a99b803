"""Intervals from the likelihood, against a general-purpose optimiser and large-sample theory."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import optimize, stats
from scipy.special import ndtr, ndtri, xlogy

import binormal_ml as bml
from binormal_ml.curves.proper import ProperCurve
from tests.samples import BARNES, INDICES, fit_counts, random_tables, simulated, simulated_pair

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
CRITICAL = stats.chi2.ppf(0.95, 1)
FLAT = np.array([[30, 10, 0], [5, 5, 20]])


def binormal_likelihood(counts, a, b, cutoffs):
    edges = np.r_[-np.inf, np.sort(cutoffs), np.inf]
    return xlogy(counts, np.diff(ndtr([edges, b * edges - a])) + 1e-300).sum()


def least(loss, start):
    return optimize.minimize(loss, start).fun


def deviance_at(counts, a_of, highest, overlap):
    """The least deviance among the binormal curves with a = a_of(b).

    The part of it that is due to b alone is divided by the factor for `overlap` cases.
    """
    cutoffs = ndtri(np.cumsum(counts[0] + 0.5)[:-1] / (counts[0] + 0.5).sum())

    def deviance(log_b):
        b = np.exp(log_b)
        whole = least(lambda c: -binormal_likelihood(counts, a_of(b), b, c), cutoffs) + highest
        ridge = (
            least(lambda x: -binormal_likelihood(counts, x[0], b, x[1:]), [1, *cutoffs]) + highest
        )
        return 2 * (whole - ridge + ridge / (1 + 1.8 / (overlap + 3.2)))

    return optimize.minimize_scalar(deviance, bounds=(-6, 1), options={"xatol": 1e-3}).fun


@pytest.mark.parametrize("level", [0.8, 0.95, 0.999])
def test_an_areas_limits_are_where_the_deviance_reaches_its_quantile(level):
    fit = fit_counts(*BARNES)
    for limit in fit.estimate().confidence_interval(level):
        deviance = deviance_at(
            BARNES, lambda b, x=limit: ndtri(x) * np.hypot(1, b), fit.log_likelihood, 23
        )
        assert deviance == approx(stats.chi2.ppf(level, 1), rel=0.003)


def test_the_band_is_the_interval_of_each_tpf():
    fit = fit_counts(*BARNES)
    _, low, high = fit.band([0.05, 0.5])
    assert (low[0], high[0]) == approx(fit.estimate(bml.TPF(0.05)).confidence_interval())
    for limit in (low[0], high[0]):
        deviance = deviance_at(
            BARNES, lambda b, x=limit: ndtri(x) - b * ndtri(0.05), fit.log_likelihood, 23
        )
        assert deviance == approx(CRITICAL, rel=0.003)


def test_a_degenerate_table_has_an_interval_but_no_estimate():
    area = fit_counts(*FLAT).estimate()
    saturated = xlogy(FLAT, FLAT / FLAT.sum(axis=1, keepdims=True)).sum()
    assert np.isnan(area.value)
    assert area.confidence_interval().low < 5 / 6 < area.confidence_interval().high
    for limit in area.confidence_interval():
        deviance = deviance_at(FLAT, lambda b, x=limit: ndtri(x) * np.hypot(1, b), saturated, 0)
        assert deviance == approx(CRITICAL, rel=0.01)


def test_a_proper_curves_limits_reach_the_quantile_too():
    fit = fit_counts(*BARNES, model="proper")

    def loss(x, area):
        if ProperCurve(0.0, np.tanh(x[0])).area() > area:
            return 1e6
        d_a = optimize.brentq(lambda d: ProperCurve(d, np.tanh(x[0])).area() - area, 0, 9)
        params = np.r_[d_a, np.tanh(x[0]), x[1:]]
        return min(-bml.log_likelihood(fit.ratings, params, model="proper"), 1e6)

    high = fit.estimate().confidence_interval().high
    start = np.r_[fit.c, fit.cutoffs]
    best = optimize.minimize(loss, start, (high,), method="Nelder-Mead", options={"fatol": 1e-3})
    assert 2 * (fit.log_likelihood + best.fun) == approx(CRITICAL, rel=0.01)


def test_a_proper_curves_limit_reaches_the_corner_where_its_region_meets_the_edge():
    fit = fit_counts([35, 3, 3, 3, 0], [60, 6, 18, 20, 10], model="proper")

    def excess(c):
        def loss(x):
            params = np.r_[0, c, np.cumsum(np.abs(x))]
            return min(-bml.log_likelihood(fit.ratings, params, model="proper"), 1e6)

        best = optimize.minimize(loss, [0.4] * 4, method="Nelder-Mead", options={"fatol": 1e-3})
        return 2 * (fit.log_likelihood + best.fun) - CRITICAL

    corner = ProperCurve(0.0, optimize.brentq(excess, -0.2, -0.005, xtol=1e-4))
    assert corner.area() - 0.01 < fit.estimate().confidence_interval().low <= corner.area()


def large_fits():
    pair = simulated_pair(1, sizes=(30_000, 20_000), unread=0.2)
    truth, scores = simulated(2, sizes=(30_000, 20_000), cutoffs=None)
    repeated = {name: np.repeat(np.round(score[::4]), 4) for name, score in scores.items()}
    joint = bml.fit(pair)
    return {
        "joint, partly paired": joint,
        "continuous": bml.fit(truth, scores),
        "proper": bml.fit(truth, scores, model="proper"),
        "clustered": bml.fit(truth, repeated, cluster=np.arange(len(truth)) // 4),
        "typed": bml.from_parameters(joint.a, joint.b, joint.V),
    }


@pytest.mark.parametrize(("name", "fit"), large_fits().items())
def test_large_samples_agree_with_the_delta_method(name, fit):
    for index in INDICES:
        estimate, test = fit.estimate(index), bml.compare(fit, index=index)
        ours, classical = (estimate.confidence_interval(method=m) for m in (None, "probit"))
        assert_allclose(ours, classical, atol=0.06 * estimate.standard_error.min())
        limits = np.array(test.confidence_interval()) - test.difference
        assert limits / test.standard_error == approx([-1.96, 1.96], abs=0.08)


@pytest.mark.parametrize("model", ["binormal", "proper"])
def test_swapping_the_classes_mirrors_the_intervals(model):
    fit, mirrored = fit_counts(*BARNES, model=model), fit_counts(*BARNES[::-1, ::-1], model=model)
    assert mirrored.estimate().confidence_interval() == approx(
        fit.estimate().confidence_interval(), abs=2e-4
    )
    low, high = mirrored.estimate(bml.FPF(at_tpf=0.9)).confidence_interval()
    assert (1 - high, 1 - low) == approx(fit.estimate(bml.TPF(0.1)).confidence_interval(), abs=1e-3)


def test_repeating_each_case_as_a_cluster_adds_nothing():
    truth, scores = simulated(3)
    alone = bml.fit(truth, scores["A"]).estimate().confidence_interval()
    thrice = bml.fit(np.repeat(truth, 3), np.repeat(scores["A"], 3), cluster=np.arange(360) // 3)
    assert thrice.estimate().confidence_interval() == approx(tuple(alone), abs=0.008)


def test_typed_parameters_give_the_probit_interval_for_the_area():
    fit = fit_counts(*BARNES)
    typed = bml.from_parameters(fit.a, fit.b, fit.V).estimate()
    assert typed.confidence_interval() == approx(fit.classical.estimate().confidence_interval())


def test_an_optimum_at_a_corner_still_has_an_interval_for_its_cost_and_its_place():
    fit = fit_counts([10, 15, 15, 8, 2], [12, 3, 4, 6, 25])
    cost, points = fit.estimate(bml.OptimalCost(0.4)), bml.optimal_points(fit, slopes=0.4)
    assert (cost.value, cost.standard_error) == (-0.6, 0)
    assert cost.confidence_interval().low < -0.63 and cost.confidence_interval().high == -0.6
    assert points.fpf_interval.low < 0.2 and points.fpf_interval.high == 1


def test_a_users_index_gets_the_same_interval_and_no_range_is_assumed():
    class Separation(bml.Index):
        label = "d_a"

        def value(self, curve):
            return curve.d_a

    fit = fit_counts(*BARNES)
    expected = np.sqrt(2) * ndtri(fit.estimate().confidence_interval())
    assert fit.estimate(Separation()).confidence_interval() == approx(expected, abs=1e-4)
    low, high = fit.classical.estimate(Separation()).confidence_interval()
    assert (low + high) / 2 == approx(fit.d_a) and high > 2


@pytest.mark.parametrize("model", ["binormal", "proper"])
def test_any_table_gets_nested_intervals_that_hold_its_estimate(model):
    for counts in samples_of_every_kind():
        fit = fit_counts(*counts, model=model)
        for index in (bml.Area(), bml.TPF(0.2), bml.OptimalCost(2)):
            estimate = fit.estimate(index)
            narrow, wide = (estimate.confidence_interval(level) for level in (0.5, 0.99))
            assert wide.low <= narrow.low <= narrow.high <= wide.high, counts
            assert not (estimate.value < narrow.low - 1e-9 or estimate.value > narrow.high + 1e-9)


def samples_of_every_kind():
    return [*random_tables(0, 60, (4,)).swapaxes(0, 1), np.array([[4], [3]])]


@pytest.mark.parametrize(("area", "b"), [(0.85, 0.6), (0.76, 0.4), (0.7, 1.3), (0.55, 1.0)])
def test_the_coarse_search_of_a_long_table_finds_the_maximum(area, b):
    population = bml.Population(area, b, latent="proper")
    fit = bml.fit(bml.simulate(population, n_negative=1500, n_positive=1500, rng=6), model="proper")
    assert fit.fitted_counts.shape[1] > 600
    # The survey for the limits finds the best curve of every shape by itself.
    low, high = fit.estimate().confidence_interval(0.1)
    assert low < fit.auc < high and high - low < 0.4 * fit.estimate().standard_error
