"""The jackknife and the bootstrap against twins that refit case by case."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy.stats import chi2

import binormal_ml as bml
from tests import naive
from tests.samples import BARNES, fit_counts, simulated, simulated_pair

MODELS = ["empirical", "binormal", "proper"]


def analyse(model, truth, scores, kept=slice(None), **options):
    pair = bml.PairedRatings.from_scores(
        truth[kept], {n: s[kept] for n, s in scores.items()}, **options
    )
    return bml.empirical(pair) if model == "empirical" else bml.fit(pair, model=model)


@pytest.mark.parametrize("index", [bml.Area(), bml.TPF(at_fpf=0.2)], ids=["area", "TPF"])
@pytest.mark.parametrize("data", [{}, {"cutoffs": None}, {"unread": 0.08}], ids=str)
@pytest.mark.parametrize("model", MODELS)
def test_jackknife_equals_leaving_out_each_case(model, data, index):
    truth, scores = simulated(8, sizes=(30, 30), **data)
    read = ~np.isnan(list(scores.values())).all(axis=0)
    truth, scores = truth[read], {name: score[read] for name, score in scores.items()}
    ours = bml.jackknife(analyse(model, truth, scores), index=index)
    values = naive.leave_one_out(
        lambda kept: analyse(model, truth, scores, kept).estimate(index).value,
        np.arange(len(truth)),
    )
    assert_allclose(ours.covariance, naive.jackknife_covariance(values, truth), rtol=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_jackknife_equals_leaving_out_each_cluster(model):
    truth, scores = simulated(2)
    cluster = np.random.default_rng(2).permutation(120) // 3
    ours = bml.jackknife(analyse(model, truth, scores, cluster=cluster))
    values = naive.leave_one_out(
        lambda kept: analyse(model, truth, scores, kept, cluster=cluster[kept]).estimate().value,
        cluster,
    )
    negative_mixed_or_positive = np.digitize(np.bincount(cluster, truth), [1, 3])
    expected = naive.jackknife_covariance(values, negative_mixed_or_positive)
    assert_allclose(ours.covariance, expected, rtol=1e-5)


@pytest.mark.parametrize("model", ["empirical", "binormal"])
def test_bca_and_percentile_intervals_equal_their_twins(model):
    truth, scores = simulated(8, sizes=(30, 30))
    ours = bml.bootstrap(analyse(model, truth, scores), n_resamples=500, rng=3)
    left_out = naive.leave_one_out(
        lambda kept: analyse(model, truth, scores, kept).estimate().value, np.arange(60)
    )
    first, difference = (
        np.transpose(ours.confidence_interval(0.9, "bca"))[0],
        ours.difference_interval(0, 1, 0.9, "bca"),
    )
    for weights, limits in (([1, 0], first), ([1, -1], difference)):
        combined = (values @ weights for values in (ours.value, ours.replicates, left_out))
        assert_allclose(limits, naive.bca_limits(*combined, truth, 0.9), rtol=1e-6)
    percentiles = np.quantile(ours.replicates, [0.05, 0.95], axis=0)
    assert_allclose(ours.confidence_interval(0.9, "percentile"), percentiles)


def test_replicates_follow_the_enumerated_bootstrap_distribution():
    truth, score = np.repeat([0, 1], 3), np.array([1, 1, 3, 2, 3, 4.0])
    draws = product(*[range(3)] * 3, *[range(3, 6)] * 3)
    every = np.sort([naive.area(truth, score[list(rows)]) for rows in draws])
    curve = bml.empirical(bml.Ratings.from_scores(truth, score))
    ours = np.sort(bml.bootstrap(curve, n_resamples=40_000, rng=4).replicates.ravel())
    at = np.unique(every) + 1e-9
    assert_allclose(
        np.searchsorted(ours, at) / len(ours), np.searchsorted(every, at) / len(every), atol=0.01
    )


@pytest.mark.parametrize("copies", [1, 3], ids=["cases", "clusters"])
@pytest.mark.parametrize("model", MODELS)
def test_the_bootstrap_keeps_pairs_and_clusters_together(model, copies):
    rows = np.repeat(np.arange(400), copies)
    options = {"cluster": rows} if copies > 1 else {}
    result = analyse(model, *simulated(5, sizes=(200, 200)), rows, **options)
    resampled = bml.bootstrap(result, n_resamples=1000, rng=5)
    assert bml.compare(resampled).standard_error == approx(
        bml.compare(result).standard_error, rel=0.1
    )


def test_the_seed_alone_decides_the_result():
    fit = bml.fit(simulated_pair(6))
    one, three, other = (
        bml.bootstrap(fit, n_resamples=2500, rng=seed, workers=workers).replicates
        for seed, workers in ((1, 1), (1, 3), (2, 1))
    )
    assert_array_equal(one, three)
    assert not np.array_equal(one, other)
    curves = bml.fit(simulated_pair(6, sizes=(400, 400), cutoffs=None))
    assert_array_equal(
        bml.jackknife(curves).replicates, bml.jackknife(curves, workers=3).replicates
    )


def test_degenerate_replicates_are_counted_and_kept():
    fit = fit_counts([62, 3, 4, 0, 0], [2, 1, 1, 3, 38])
    resampled, left_out = bml.bootstrap(fit, rng=7), bml.jackknife(fit)
    # The curve rests on the one positive case in the second category.
    assert resampled.n_degenerate / 2000 == approx((44 / 45) ** 45, abs=0.05)
    assert np.isfinite(resampled.replicates).all()
    assert bml.NoteKind.REPLICATES in {note.kind for note in resampled.notes}
    assert left_out.n_degenerate == 1
    assert np.isclose(left_out.replicates, 42 / 44).sum() == 1


def test_an_interrupt_stops_a_long_run():
    calls = []

    def interrupt(done, total):
        calls.append(done < total)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bml.bootstrap(fit_counts(*BARNES), n_resamples=10**6, rng=0, workers=2, progress=interrupt)
    assert calls == [True]


def test_bootstrap_goodness_of_fit_agrees_with_the_chi_square_where_that_holds():
    fit = fit_counts([300, 190, 80, 40, 25], [50, 75, 50, 60, 220])
    test = bml.bootstrap_goodness_of_fit(fit, n_resamples=6000, rng=8)
    assert 0.02 < test.pvalue == approx(chi2.sf(test.statistic, 2), abs=0.02)
    assert test.statistic == approx(fit.goodness_of_fit.statistic, rel=0.05)
    assert bml.bootstrap_goodness_of_fit(fit, n_resamples=6000, rng=8, workers=2) == test


def test_bootstrap_goodness_of_fit_reports_its_progress():
    calls = []
    bml.bootstrap_goodness_of_fit(
        fit_counts(*BARNES), n_resamples=5000, rng=0, progress=lambda *call: calls.append(call)
    )
    assert calls == [(1, 3), (2, 3), (3, 3)]
