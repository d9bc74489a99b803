"""The simulator draws from the populations that it describes."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import ndtri

import binormal_ml as bml
from validation import stress


@pytest.mark.parametrize("latent", ["binormal", "proper", "logistic", "gumbel"])
@pytest.mark.parametrize(("b", "categories"), [(0.6, None), (1.3, 5)])
def test_a_large_sample_has_the_true_indices(latent, b, categories):
    population = bml.Population(0.8, b, categories, latent)
    curve = bml.empirical(bml.simulate(population, n_negative=40_000, n_positive=40_000, rng=1))
    assert population.true_value() == approx(0.8, abs=1e-6)
    for index in (bml.Area(), bml.TPF(at_fpf=0.2)):
        truth = population.true_value(index, grouped=True)
        assert curve.estimate(index).value == approx(truth, abs=0.01)


def test_a_joint_fit_recovers_the_parameters():
    populations = bml.Population(0.8, 0.7, 6), bml.Population(0.9, 1.2, 5)
    options = {"n_negative": 30_000, "n_positive": 30_000, "correlation": 0.6, "unread": 0.2}
    fit = bml.fit(bml.simulate(*populations, **options, rng=2))
    assert fit.b == approx([0.7, 1.2], abs=0.04)
    assert fit.a == approx(ndtri([0.8, 0.9]) * np.hypot(1, [0.7, 1.2]), abs=0.06)
    assert fit.correlations == approx([0.6, 0.6], abs=0.02)
    assert sum(fit.ratings.n_unpaired) == approx(12_000, rel=0.05)


def test_clusters_widen_the_error():
    options = {"n_negative": 2000, "n_positive": 2000, "cluster_size": 5, "rng": 3}
    loose, tight = (
        bml.fit(bml.simulate(bml.Population(categories=5), cluster_correlation=r, **options))
        for r in (0, 0.8)
    )
    assert tight.estimate().standard_error > 1.6 * loose.estimate().standard_error


def test_a_simulated_study_has_its_design_and_its_difference():
    modalities = bml.Population(0.9), bml.Population(0.75)
    study = bml.simulate_study(*modalities, n_readers=6, n_negative=300, n_positive=200, rng=4)
    result = bml.mrmc(study)
    low, high = result.differences[0].confidence_interval()
    assert result.values.shape == (2, 6)
    assert 0 < low < 0.15 < high


def test_a_proper_curve_cannot_be_weaker_than_its_shape_allows():
    with pytest.raises(bml.DataError, match="AUC above"):
        bml.Population(0.6, 0.3, latent="proper").curve()


@pytest.mark.parametrize("model", ["binormal", "proper"])
@pytest.mark.parametrize("shape", [(3,), (7,), (4, 5)])
def test_extreme_tables_all_get_an_answer(shape, model):
    counts = stress.random_tables(np.random.default_rng(5), 400, shape, 1e5)
    assert stress.unanswered(counts, model) == 0
