"""The jackknife's short cuts, against analysing every table in full."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

import binormal_ml as bml
from binormal_ml.fitting.models import BINORMAL, EMPIRICAL, PROPER
from binormal_ml.refitting import jackknife
from binormal_ml.refitting.replicates import leave_one_out
from binormal_ml.refitting.variants import Analysis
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


def both_ways(ratings, indices, model):
    analysis = Analysis(ratings, indices, model)
    return leave_one_out(analysis), leave_one_out(analysis, refit_all=True)


def errors(left_out, index):
    """Of the two conditions, and of their difference."""
    contrasts = np.array([[1, 0], [0, 1], [1, -1]])
    return np.sqrt(np.diag(contrasts @ left_out.covariance(index) @ contrasts.T))


@pytest.fixture
def tables_analysed(monkeypatch):
    counts, of_tables = [], Analysis.of_tables

    def counting(self, condition, tables):
        counts.append(tables.shape[1])
        return of_tables(self, condition, tables)

    monkeypatch.setattr(Analysis, "of_tables", counting)
    return counts


@pytest.mark.parametrize("clusters", [None, 3, 25])
@pytest.mark.parametrize("decimals", [0, 1, 6])
@pytest.mark.parametrize("seed", range(4))
def test_updated_empirical_curves_are_exact(monkeypatch, seed, decimals, clusters):
    monkeypatch.setattr(jackknife, "CHEAP_CELLS", 0)
    truth, scores = simulated(seed, sizes=(41, 21), cutoffs=None, unread=0.1 * (seed % 2))
    scores = {name: score.round(decimals) for name, score in scores.items()}
    cluster = np.random.default_rng(seed).integers(clusters, size=62) if clusters else None
    pair = bml.PairedRatings.from_scores(truth, scores, cluster=cluster)
    indices = (*INDICES, bml.Sensitivity(0.5), bml.Specificity(0.5), bml.Sensitivity(99))
    updated, exact = both_ways(pair, indices, EMPIRICAL)
    assert_allclose(updated.variants.values, exact.variants.values, atol=1e-12)


def test_a_cluster_that_holds_a_whole_class_gives_no_value():
    rng = np.random.default_rng(0)
    cluster = np.r_[np.arange(400), np.full(300, 400)]
    ratings = bml.Ratings.from_scores(cluster == 400, rng.normal(cluster == 400), cluster=cluster)
    for model in (EMPIRICAL, BINORMAL, PROPER):
        left_out = leave_one_out(Analysis(ratings, INDICES, model))
        assert np.flatnonzero(np.isnan(left_out.values())).tolist() == [400]
        assert left_out.variants.tally(left_out.units.multiplicity)[1] == 1


def test_an_index_that_reads_the_points_themselves_still_works():
    @dataclass(frozen=True)
    class Youden(bml.Index):
        label = "Youden's index"

        def value(self, curve):
            return np.max(curve.tpf - curve.fpf, axis=-1)

    ratings = bml.simulate(bml.Population(), n_negative=150, n_positive=150, rng=1)
    youden, cost = (
        bml.jackknife(bml.empirical(ratings), index=index).replicates
        for index in (Youden(), bml.OptimalCost(1))
    )
    assert_allclose(youden, -cost)


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("model", [BINORMAL, PROPER], ids=lambda model: model.name)
def test_stepped_errors_are_within_two_percent_of_the_exact_jackknife(model, clustered):
    truth, scores = simulated(3, sizes=(350, 300), cutoffs=None, unread=0.05)
    cluster = np.random.default_rng(3).integers(500, size=650) if clustered else None
    pair = bml.PairedRatings.from_scores(truth, scores, cluster=cluster)
    stepped, exact = both_ways(pair, INDICES, model)
    assert not np.array_equal(stepped.values(), exact.values())
    for index in range(len(INDICES)):
        assert_allclose(errors(stepped, index), errors(exact, index), rtol=0.02)


@pytest.mark.parametrize("clustered", [False, True])
def test_so_are_those_of_proper_fits_on_and_beside_the_edge(clustered):
    on_edge = []
    for seed in range(6):
        rng, truth = np.random.default_rng(seed), np.arange(500) % 2
        score = np.abs(rng.normal(0, 1 + truth))  # by likelihood ratio, when d_a = 0
        cluster = rng.integers(600, size=500) if clustered else None
        ratings = bml.Ratings.from_scores(truth, score, cluster=cluster)
        on_edge.append(bml.fit(ratings, model="proper").params[0] == 0)
        stepped, exact = both_ways(ratings, (bml.TPF(0.1),), PROPER)
        assert np.sqrt(stepped.covariance() / exact.covariance()) == approx(1, abs=0.02)
    assert any(on_edge)
    assert not all(on_edge)


@pytest.mark.parametrize("cluster_size", [1, 4])
@pytest.mark.parametrize("model", ["empirical", "binormal", "proper"])
def test_a_large_sample_takes_few_refits_and_agrees_with_the_formulas(
    tables_analysed, model, cluster_size
):
    ratings = bml.simulate(
        bml.Population(0.85, 0.8), n_negative=20_000, n_positive=10_000,
        cluster_size=cluster_size, cluster_correlation=0.4, rng=2,
    )  # fmt: skip
    result = bml.empirical(ratings) if model == "empirical" else bml.fit(ratings, model=model)
    error = bml.jackknife(result).standard_error
    assert sum(tables_analysed) < 100
    assert error == approx(result.estimate().standard_error, rel=0.02)


def test_the_default_bootstrap_interval_is_bca_at_any_size():
    fit = bml.fit(bml.simulate(bml.Population(), n_negative=15_000, n_positive=15_000, rng=3))
    resampled = bml.bootstrap(fit, n_resamples=50, rng=0)
    assert_allclose(
        resampled.confidence_interval(), resampled.confidence_interval(method="bca"), atol=1e-5
    )


def test_row_order_does_not_matter_and_progress_runs_forward_to_the_end():
    truth, scores = simulated(4, sizes=(400, 400), cutoffs=None)
    order, shares = np.random.default_rng(4).permutation(800), []
    shuffled = {name: score[order] for name, score in scores.items()}
    first, second = (
        bml.fit(bml.PairedRatings.from_scores(*data))
        for data in ((truth, scores), (truth[order], shuffled))
    )
    watched = bml.jackknife(first, progress=lambda done, total: shares.append(done / total))
    assert_array_equal(watched.replicates, bml.jackknife(second).replicates)
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1
