"""Limits at cutpoints, Hanley and McNeil's error, and the test against chance."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import binormal_ml as bml
from tests.samples import BARNES, TRUTH, TWELVE, simulated

#: Hanley and McNeil, Radiology 1982;143:29, table 1.
CT = bml.Ratings.from_counts([33, 6, 6, 11, 2], [3, 2, 2, 11, 33])


@pytest.mark.parametrize("level", [0.9, 0.95])
def test_cutpoints_have_clopper_and_pearsons_limits(level):
    curve = bml.empirical(bml.Ratings.from_counts(*BARNES))
    for row in curve.cutpoints(confidence_level=level).to_frame().itertuples():
        sensitivity, specificity = stats.binomtest(row.tp, 50), stats.binomtest(row.tn, 60)
        assert (row.sensitivity_low, row.sensitivity_high) == approx(
            sensitivity.proportion_ci(level)
        )
        assert (row.specificity_low, row.specificity_high) == approx(
            specificity.proportion_ci(level)
        )


def test_without_a_prevalence_predictive_values_are_the_samples():
    row = bml.empirical(CT).cutpoints().at(4)
    assert np.ravel(row.predictive_values) == approx([44 / 57, 45 / 52])


def test_hanley_and_mcneils_standard_error_and_test():
    """Their Q₁ and Q₂ by counting every triple of cases, with ties broken at random."""
    negative, positive = (np.repeat(np.arange(5), row.astype(int)) for row in CT.counts)

    def beats_both(one, two):
        gaps = np.subtract.outer(one, two)
        first, second = gaps[:, :, np.newaxis], gaps[:, np.newaxis, :]
        tied = (first == 0) * 1 + (second == 0)
        return np.mean(((first >= 0) & (second >= 0)) / (1 + tied))

    curve = bml.empirical(CT, variance="hanley-mcneil")
    area = curve.estimate().value
    q1, q2 = beats_both(-negative, -positive), beats_both(positive, negative)
    error = np.sqrt((area * (1 - area) + 50 * (q1 - area**2) + 57 * (q2 - area**2)) / (51 * 58))
    assert (area, error) == approx((0.893, 0.032), abs=5e-4)  # as they print them
    assert curve.estimate().standard_error == approx(error)
    assert curve.test_against_chance().statistic == approx((area - 0.5) / error)


def test_hanley_and_mcneils_correlation_follows_each_conditions_direction():
    truth, scores = simulated(4, cutoffs=None)
    turned = {"A": scores["A"], "B": -scores["B"]}
    plain = bml.empirical(truth, scores, variance="hanley-mcneil")
    other = bml.empirical(truth, turned, variance="hanley-mcneil", higher_is_positive={"B": False})
    assert other.estimate().covariance == approx(plain.estimate().covariance)


@pytest.mark.parametrize("name", ["A", "B", "AI"])
def test_the_test_against_chance_rejects_where_the_interval_leaves_a_half(name):
    curve = bml.empirical(np.tile(TRUTH, 2), np.tile(TWELVE[name], 2))
    p = curve.test_against_chance("two-sided").pvalue
    assert curve.estimate().confidence_interval(1 - p).low == approx(0.5, abs=1e-4)
    assert curve.test_against_chance().pvalue == approx(p / 2) == curve.to_frame().pvalue[0]
    assert curve.test_against_chance("less").pvalue == approx(1 - p / 2)


def test_the_best_cutpoints_have_the_least_cost():
    truth, scores = simulated(5, cutoffs=None)
    every = bml.empirical(truth, scores["A"]).cutpoints()
    for slope in (0.4, 1, 3):
        best = every.best(slope)
        least = np.min(slope * (1 - every.specificity) - every.sensitivity)
        assert slope * (1 - best.observed.specificity) - best.observed.sensitivity == approx(least)


@pytest.mark.filterwarnings("ignore::binormal_ml.DirectionWarning")
@pytest.mark.parametrize("copies", [1, 100])
def test_reversing_the_scores_reverses_the_statistic_against_chance(copies):
    truth, score = np.tile(TRUTH, copies), np.tile(TWELVE["A"], copies)
    forward, backward = (bml.empirical(truth, s).test_against_chance() for s in (score, -score))
    assert forward.statistic > 0 and backward.statistic == approx(-forward.statistic)


@pytest.mark.parametrize("variance", ["delong", "hanley-mcneil"])
@pytest.mark.parametrize("index", [bml.Area(), bml.TPF(0.3)], ids=["area", "TPF"])
def test_a_standard_error_takes_two_cases_in_each_class(index, variance):
    one = bml.empirical([0, 0, 0, 1], [1, 2, 4, 3], variance=variance).estimate(index)
    two = bml.empirical([0, 0, 0, 1, 1], [1, 2, 4, 3, 5], variance=variance).estimate(index)
    assert np.isnan(one.standard_error) and two.standard_error > 0
    assert "class of one" in one.summary() and "class of one" not in two.summary()
