"""The test of fit on grouped scores."""

import numpy as np
import pytest

import binormal_ml as bml

TRUTH = np.repeat([0, 1], 150)


def misfit(seed):
    """Most positive cases are obvious, the rest are hidden, and some negative ones mimic them."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=300) + 4 * (rng.random(300) < np.where(TRUTH, 0.7, 0.1))


@pytest.mark.parametrize(("mean", "spread"), [(0.5, 1), (2, 1.8)])
def test_binormal_scores_are_rejected_about_one_time_in_twenty(mean, spread):
    noise = np.random.default_rng(0).normal(size=(400, 300))
    scores = np.exp(np.where(TRUTH, mean + spread * noise, noise))
    pvalues = np.array([bml.fit(TRUTH, score).goodness_of_fit.pvalue for score in scores])
    assert 0.02 < np.mean(pvalues < 0.05) < 0.08 and 0.42 < np.mean(pvalues < 0.5) < 0.58


def test_a_mixture_is_usually_rejected():
    pvalues = np.array([bml.fit(TRUTH, misfit(seed)).goodness_of_fit.pvalue for seed in range(40)])
    assert np.mean(pvalues < 0.05) > 0.6


def test_a_poor_fit_points_to_the_empirical_analysis_wherever_it_is_used():
    fit = bml.fit(TRUTH, {"A": misfit(1), "B": np.random.default_rng(0).normal(TRUTH)})
    for result in (fit, fit.estimate(), bml.compare(fit), bml.compare_oop(fit, slopes=1)):
        [note] = [note.text for note in result.notes if note.kind == "poor_fit"]
        assert "'A'" in note and "bml.empirical" in note
    assert "groups" in fit["A"].summary()


def test_the_test_is_withheld_where_the_classes_barely_overlap():
    score = np.r_[np.arange(30), np.arange(30) + 26.5]
    test = bml.fit(np.repeat([0, 1], 30), score).goodness_of_fit
    assert np.isnan(test.pvalue) and "not tested" in test.summary()
