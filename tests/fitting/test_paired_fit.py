"""Several conditions: the choice of method, the sandwich, and the hard tables."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import binormal_ml as bml
from tests import naive, samples
from tests.samples import simulated, simulated_pair


def test_the_method_follows_the_stated_rule():
    truth, scores = simulated(1)
    rated = bml.PairedRatings.from_scores(truth, scores)
    fine = simulated_pair(1, sizes=(400, 400), cutoffs=np.linspace(-1.5, 3, 40))
    marginal = {
        "more than two": bml.fit(simulated_pair(1, names="ABC")),
        "continuous": bml.fit(simulated_pair(1, cutoffs=None)),
        "clustered": bml.fit(
            bml.PairedRatings.from_scores(truth, scores, cluster=np.arange(120) // 2)
        ),
        "categories": bml.fit(fine),
        "proper": bml.fit(rated, model="proper"),
        "asked for": bml.fit(rated, method="marginal"),
    }
    assert bml.fit(rated).method == "joint"
    for reason, fit in marginal.items():
        assert fit.method == "marginal"
        assert reason in fit.method_reason


def test_the_joint_fit_reaches_25_categories():
    fit = bml.fit(simulated_pair(2, sizes=(2000, 2000), cutoffs=np.linspace(-1.5, 3, 24)))
    assert (fit.method, fit.status, len(fit.params)) == ("joint", "converged", 54)
    assert fit.correlations == approx([0.5, 0.5], abs=0.05)
    assert_allclose(bml.log_likelihood_gradient(fit.ratings, fit.params), 0, atol=1e-5)


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("unread", [0, 0.15])
@pytest.mark.parametrize("model", ["binormal", "proper"])
def test_sandwich_equals_its_twin(model, unread, clustered):
    truth, scores = simulated(3, sizes=(150, 120), names="ABC", unread=unread)
    cluster = np.random.default_rng(3).integers(90, size=len(truth)) if clustered else None
    fit = bml.fit(bml.PairedRatings.from_scores(truth, scores, cluster=cluster), model=model)
    cells_at = naive.binormal_cells if model == "binormal" else naive.proper_cells
    influences = [naive.fit_influence(truth, scores[n], cells_at, fit[n].params) for n in scores]
    expected = naive.sandwich(truth, influences, cluster)
    assert_allclose(fit.curve_covariance, expected, rtol=1e-5, atol=1e-9)
    assert_allclose(fit.covariance[:6, :6], expected, rtol=1e-5, atol=1e-9)
    if clustered:
        assert_allclose(fit["A"].curve_covariance, expected[:2, :2], rtol=1e-5)


def test_sandwich_of_continuous_scores_equals_its_twin_on_truth_runs():
    truth, scores = simulated(4, cutoffs=None)
    fit, influences = bml.fit(bml.PairedRatings.from_scores(truth, scores)), []
    for name, score in scores.items():
        order, runs = np.argsort(score), np.zeros(len(score))
        runs[order[1:]] = np.cumsum(np.diff(truth[order]) != 0)
        influences.append(naive.fit_influence(truth, runs, naive.binormal_cells, fit[name].params))
    assert_allclose(fit.V, naive.sandwich(truth, influences), rtol=1e-5)


def test_a_correlation_at_its_bound_gets_the_sandwich():
    negative = [[20, 6, 0, 0], [0, 12, 3, 0], [0, 0, 6, 2], [0, 0, 0, 2]]
    positive = [[2, 1, 1, 0], [2, 3, 2, 1], [1, 2, 6, 4], [0, 2, 5, 18]]
    pair = bml.PairedRatings.from_counts(negative, positive)
    fit = bml.fit(pair)
    assert (fit.status, fit.covariance_method) == ("boundary", "sandwich")
    assert fit.correlations[0] > 0.97
    assert "negative cases" in fit.message
    assert_allclose(fit.V, bml.fit(pair, method="marginal").V)


def test_one_degenerate_condition_is_named_and_the_other_kept():
    truth = np.repeat([0, 1], [69, 45])
    tables = {
        "cine": [62, 3, 4, 0, 0, 2, 1, 1, 3, 38],
        "spin echo": [44, 21, 4, 0, 0, 0, 0, 1, 6, 38],
    }
    scores = {name: np.repeat(np.tile(range(5), 2), counts) for name, counts in tables.items()}
    with pytest.warns(bml.DegenerateWarning, match=r"'spin echo' has no fitted curve.*empirical"):
        fit = bml.fit(bml.PairedRatings.from_scores(truth, scores))
    alone = bml.fit(bml.Ratings.from_scores(truth, scores["cine"]))
    assert fit.status == "degenerate"
    assert_allclose([fit.a, fit.b], [[alone.a, np.nan], [alone.b, np.nan]])
    assert_allclose(fit.V[:2, :2], alone.V)
    with pytest.raises(bml.DataError, match=r"degenerate.*'spin echo'"):
        bml.compare(fit.classical)
    assert 0 < bml.compare(fit).pvalue < 1


@pytest.mark.parametrize("cutoffs", [(0, 0.7, 1.4), None], ids=["rated", "continuous"])
@pytest.mark.parametrize("model", ["binormal", "proper", "empirical"])
def test_identical_conditions_do_not_differ(model, cutoffs):
    truth, scores = simulated(5, cutoffs=cutoffs)
    pair = bml.PairedRatings.from_scores(truth, {"once": scores["A"], "again": scores["A"]})
    result = bml.empirical(pair) if model == "empirical" else bml.fit(pair, model=model)
    tests = [bml.compare(result, index=index) for index in samples.INDICES]
    tests.append(bml.compare(bml.bootstrap(result, n_resamples=20, rng=0)))
    tests.append(bml.compare(bml.jackknife(result)))
    if model != "empirical":
        tests += [
            bml.compare(result, index=bml.WholeCurve()),
            bml.compare_oop(result, slopes=[1, 2]),
        ]
    for test in tests:
        assert np.all(test.difference == 0)
        assert np.all(test.pvalue == 1)


def test_unpaired_cases_are_used_and_counted():
    pair = simulated_pair(6, unread=0.2)
    partly, complete = bml.fit(pair), bml.fit(pair.complete_cases())
    assert (partly.estimate().standard_error < complete.estimate().standard_error).all()
    assert "{} + {} unpaired".format(*pair.n_unpaired) in partly.summary().replace("\n", " ")


def test_conditions_with_no_case_in_common_are_uncorrelated():
    truth, scores = simulated(7, sizes=(140, 100))
    scores["A"][::2] = scores["B"][1::2] = np.nan
    fit = bml.fit(bml.PairedRatings.from_scores(truth, scores))
    assert fit.method == "marginal"
    assert not fit.V[:2, 2:].any()
