"""The short cuts that large samples take, against analysing every table in full."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

import binormal_ml as bml
from tests import naive
from tests.samples import simulated

INDICES = (
    bml.Area(),
    bml.TPF(0.1),
    bml.FPF(0.9),
    bml.PartialArea(fpf=(0.05, 0.25)),
    bml.PartialArea(tpf=(0.8, 1)),
    bml.OptimalCost(1),
    bml.OptimalCost(3),
)


def tables_without_each(truth, score, units):
    """(2, units, categories) counts, and each unit's stratum: negative, mixed or positive."""
    units, category = (np.unique(x, return_inverse=True)[1] for x in (units, score))
    own = np.zeros((2, units.max() + 1, category.max() + 1))
    np.add.at(own, (truth, units, category), 1)
    return own.sum(axis=1, keepdims=True) - own, np.sign(own.sum(axis=2)).T @ [1, 2]


def error_of(values, strata):
    return np.sqrt(naive.jackknife_covariance(values, strata))


@pytest.mark.parametrize("clusters", [None, 100])
@pytest.mark.parametrize("decimals", [1.7, 6], ids=["tied", "untied"])
def test_the_jackknife_of_a_long_empirical_curve_is_exact(decimals, clusters):
    truth, scores = simulated(1, sizes=(141, 91), cutoffs=None)
    score = np.round(scores["A"] * 10**decimals)
    cluster = np.random.default_rng(1).integers(clusters, size=232) if clusters else None
    tables, strata = tables_without_each(truth, score, cluster if clusters else np.arange(232))
    curves = [bml.empirical(bml.Ratings.from_counts(*t)).curves[0] for t in tables.swapaxes(0, 1)]
    for index in INDICES:
        ours = bml.jackknife(bml.empirical(truth, score, cluster=cluster), index=index)
        exact = np.array([float(index.value(curve)) for curve in curves])
        assert ours.standard_error == approx(error_of(exact, strata))


def test_an_index_that_reads_the_points_themselves_still_works():
    @dataclass(frozen=True)
    class Youden(bml.Index):
        label = "Youden's index"

        def value(self, curve):
            return np.max(curve.tpf - curve.fpf, axis=-1)

    truth, scores = simulated(1, sizes=(150, 150), cutoffs=None)
    youden, cost = (
        bml.jackknife(bml.empirical(truth, scores["A"]), index=index).replicates
        for index in (Youden(), bml.OptimalCost(1))
    )
    assert_allclose(youden, -cost)


def assert_near_the_exact_jackknife(truth, score, cluster, model, indices):
    units = np.arange(len(truth)) if cluster is None else cluster
    tables, strata = tables_without_each(truth, score, units)
    fit, many = (
        bml.fit(truth, score, cluster=cluster, model=model),
        bml.fit_many(*tables, model=model),
    )
    tolerance = 0.05 if model == "proper" and cluster is not None else 0.02
    for index in indices:
        exact = error_of(many.estimate(index)[0], strata)
        assert bml.jackknife(fit, index=index).standard_error == approx(exact, rel=tolerance)
    return fit


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("model", ["binormal", "proper"])
def test_the_jackknife_of_a_long_fit_is_near_the_exact_one(model, clustered):
    truth, scores = simulated(3, sizes=(280, 220), cutoffs=None)
    cluster = np.random.default_rng(3).integers(600, size=500) if clustered else None
    assert_near_the_exact_jackknife(truth, scores["A"], cluster, model, INDICES[::2])


@pytest.mark.parametrize("clustered", [False, True])
def test_so_is_that_of_proper_fits_on_and_beside_the_edge(clustered):
    on_edge = set()
    for seed in range(2):
        rng, truth = np.random.default_rng(seed), np.arange(500) % 2
        score = np.abs(rng.normal(0, 1 + truth))  # by likelihood ratio, when d_a = 0
        cluster = rng.integers(600, size=500) if clustered else None
        fit = assert_near_the_exact_jackknife(truth, score, cluster, "proper", [bml.TPF(0.1)])
        on_edge.add(fit.params[0] == 0)
    assert on_edge == {True, False}


@pytest.mark.parametrize("cluster_size", [1, 4])
@pytest.mark.parametrize("model", ["empirical", "binormal", "proper"])
def test_the_jackknife_of_a_large_sample_agrees_with_the_formulas(model, cluster_size):
    truth, scores = simulated(2, sizes=(6000, 4000), cutoffs=None)
    cluster = np.arange(len(truth)) // cluster_size if cluster_size > 1 else None
    ratings = bml.Ratings.from_scores(truth, scores["A"], cluster=cluster)
    result = bml.empirical(ratings) if model == "empirical" else bml.fit(ratings, model=model)
    error = result.estimate().standard_error
    assert bml.jackknife(result).standard_error == approx(error, rel=0.03)


@pytest.mark.parametrize("model", ["empirical", "binormal"])
def test_so_does_its_bootstrap_whatever_the_workers(model):
    truth, scores = simulated(1, sizes=(2500, 2000), cutoffs=None, unread=0.05)
    result = bml.empirical(truth, scores) if model == "empirical" else bml.fit(truth, scores)
    one, three = (bml.bootstrap(result, n_resamples=300, rng=0, workers=n) for n in (1, 3))
    assert_array_equal(one.replicates, three.replicates)
    area = result.estimate()
    assert one.standard_error == approx(area.standard_error, rel=0.12)
    assert one.replicates.mean(axis=0) == approx(area.value, abs=0.2 * area.standard_error.min())
    assert_allclose(one.confidence_interval(), one.confidence_interval(method="bca"), atol=1e-4)


def test_row_order_does_not_matter_and_progress_runs_forward_to_the_end():
    truth, scores = simulated(4, sizes=(400, 400), cutoffs=None)
    order, shares = np.random.default_rng(4).permutation(800), []
    shuffled = {name: score[order] for name, score in scores.items()}
    first, second = bml.fit(truth, scores), bml.fit(truth[order], shuffled)
    watched = bml.jackknife(first, progress=lambda done, total: shares.append(done / total))
    assert_array_equal(watched.replicates, bml.jackknife(second).replicates)
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1
