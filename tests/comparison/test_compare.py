"""Tests of differences between conditions, and of costs at the optimal points."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.special import ndtr, ndtri

import binormal_ml as bml
from tests import naive, samples
from tests.samples import BARNES, fit_counts, simulated, simulated_pair, twelve

HOOKED = ([10, 15, 15, 8, 2], [12, 3, 4, 6, 25])


@pytest.fixture(scope="module")
def both():
    return bml.fit(simulated_pair(1, sizes=(200, 150)))


def test_a_one_sided_test_says_its_hypothesis():
    test = bml.compare(bml.empirical(twelve("A", "B")), alternative="greater")
    assert (test.difference, test.standard_error, test.pvalue) == approx(
        (0.125, 0.1021, 0.1103), abs=5e-5
    )
    assert "not shown to be higher with A than with B" in test.conclusion


def test_every_method_has_one_sign_convention(both):
    curves = bml.empirical(both.ratings)
    resampled = [bml.jackknife(curves), bml.bootstrap(both, n_resamples=100, rng=1)]
    for result in (both, curves, bml.fit(both.ratings, model="proper"), *resampled):
        greater, less = (bml.compare(result, alternative=side) for side in ("greater", "less"))
        assert greater.difference > 0
        assert greater.pvalue == approx(1 - less.pvalue) == approx(bml.compare(result).pvalue / 2)
        assert greater.confidence_interval(1 - greater.pvalue) == approx((0, np.inf), abs=1e-9)
        assert bml.compare(result, conditions=["B", "A"]).statistic == approx(-greater.statistic)


def test_the_better_condition_is_non_inferior_whichever_way_the_index_runs():
    curves = bml.from_parameters([1, 2], [0.9, 0.9], np.eye(4) / 50)
    for index in samples.INDICES:
        worse, better = bml.compare(curves, index=index, margin=0.01).directions
        assert better.names == ("second", "first")
        assert (worse.verdict, better.verdict) == ("non-inferiority not shown", "non-inferior")


def test_three_curves_get_an_overall_test_and_adjusted_pairs():
    test = bml.compare(bml.empirical(twelve("A", "B", "C")))
    assert (test.statistic, test.df, test.pvalue) == approx((6.6667, 2, 0.0357), abs=5e-5)
    raw, adjusted = np.transpose(sorted((t.pvalue, t.adjusted_pvalue) for t in test.pairwise))
    assert_allclose(adjusted, np.minimum(np.maximum.accumulate(raw * [3, 2, 1]), 1))


def test_a_margin_is_above_zero_where_lower_is_better(both):
    lower_is_better = bml.compare(both, index=bml.FPF(at_tpf=0.8), margin=0.05).classical
    z = (lower_is_better.difference - 0.05) / lower_is_better.standard_error
    assert lower_is_better.pvalue == approx(ndtr(z))


def test_the_classical_test_of_tpfs_is_on_normal_deviates(both):
    test, x = bml.compare(both, index=bml.TPF(at_fpf=0.2)).classical, ndtri(0.2)
    weights = np.array([1, x, -1, -x])
    assert test.statistic == approx(weights @ both.params[:4] / np.sqrt(weights @ both.V @ weights))
    assert any("normal deviates" in method.text for method in test.methods)


def test_typed_parameters_give_the_fits_own_results(both):
    typed = bml.from_parameters(both.a, both.b, both.V)
    for index in (*samples.INDICES, bml.WholeCurve()):
        assert bml.compare(typed, index=index).classical.pvalue == approx(
            bml.compare(both, index=index).classical.pvalue
        )


def test_whole_proper_curves_are_compared_where_a_tpf_rounds_to_one():
    steep = fit_counts([10**6, 9, 1, 0], [0, 1, 9, 10**6], model="proper")
    assert steep.estimate(bml.TPF(at_fpf=0.5)).value == 1
    assert (
        bml.compare(steep, fit_counts(*BARNES, model="proper"), index=bml.WholeCurve()).pvalue
        < 0.05
    )


def test_independent_fits_add_their_variances():
    fits = fit_counts(*BARNES), fit_counts(*HOOKED)
    test = bml.compare(*fits)
    assert test.standard_error == approx(np.hypot(*(fit.estimate().standard_error for fit in fits)))
    assert "independent" in test.summary()


def test_samples_that_share_cases_never_pass_as_independent():
    truth, scores = simulated(2, names="ABC")
    pair = bml.PairedRatings.from_scores(truth, scores)
    with_ids = [
        bml.Ratings.from_scores(truth, scores["A"], case_ids=np.arange(120) + k) for k in (0, 119)
    ]
    from_workers = [pickle.loads(pickle.dumps(pair[name])) for name in "AB"]
    for ratings in (
        with_ids,
        [pair["A"], pair["B"]],
        [pair["A"], pair.select("B", "C")],
        from_workers,
    ):
        with pytest.raises(bml.DataError, match="not independent"):
            bml.compare(*map(bml.fit, ratings))


def test_a_range_may_be_any_sequence(both):
    resampled = bml.jackknife(both, index=bml.PartialArea(fpf=np.array([0, 0.2])))
    assert bml.compare(resampled, index=bml.PartialArea(fpf=[0, 0.2])).difference > 0


def test_a_corner_wins_over_a_local_optimum():
    fit = fit_counts(*HOOKED)
    points = bml.optimal_points(fit, slopes=[1, 0.5, 0.4])
    assert_allclose(
        np.hstack([points.fpf, points.tpf]), [[0.0528, 0.5231], [0.1302, 0.5758], [1, 1]], atol=5e-5
    )
    assert points.in_hook.ravel().tolist() == [False, False, True]
    costs = [fit.estimate(bml.OptimalCost(0.4, rule)).value for rule in ("minimum", "tangent")]
    assert costs == approx([-0.6, -0.5259], abs=5e-5)


def test_the_cutoff_to_use_is_in_the_users_own_ratings():
    ratings = bml.Ratings.from_counts(
        *BARNES[:, ::-1], labels=list("vwxyz"), higher_is_positive=False
    )
    advice = bml.optimal_points(bml.fit(ratings), slopes=[0.001, 2, 200]).cutoffs(0)
    assert advice["positive_if"] == ["all positive", "≤ w", "none positive"]
    assert (advice["sensitivity"][1], advice["specificity"][1]) == approx((34 / 50, 57 / 60))
    assert advice["beyond_data"].tolist() == [True, False, True]


def test_cost_differences_follow_the_delta_method(both):
    oop, grid = bml.compare_oop(both, slopes=[0.7, 1, 3]), np.linspace(-4, 4, 400_001)

    def differences(params):
        points = [(ndtr(-grid), ndtr(a - b * grid)) for a, b in params.reshape(2, 2)]
        return [np.subtract(*(naive.least_cost(*p, slope) for p in points)) for slope in oop.slopes]

    slopes = naive.jacobian(differences, both.params[:4])
    assert_allclose(oop.difference, differences(both.params[:4]), atol=1e-9)
    assert_allclose(oop.standard_error**2, np.diag(slopes @ both.V @ slopes.T), rtol=1e-4)


def test_economics_give_the_slope_and_the_units(both):
    economics = {"prevalence": 0.2, "cost_false_positive": 100, "cost_false_negative": 500}
    priced = bml.compare_oop(both, **economics, study_cost_difference=7)
    bare = bml.compare_oop(both, slopes=0.8)
    assert priced.difference == approx(100 * bare.difference + 7)
    assert priced.standard_error == approx(100 * bare.standard_error)


def test_two_corners_do_not_differ_and_have_no_classical_test(both):
    oop = bml.compare_oop(both, slopes=[0.001, 1])
    assert oop.difference[0] == 0
    assert np.isnan(oop.classical.pvalue).tolist() == [True, False]
    assert oop.pvalue[0] == bml.compare(both, index=bml.OptimalCost(0.001)).pvalue == 1


def test_ranges_and_crossings_end_where_their_conditions_do():
    crossing = bml.from_parameters([1.3, 1.9], [0.5, 1.2], np.eye(4) / 300)
    oop = bml.compare_oop(crossing)
    [slope] = oop.crossings
    assert bml.compare_oop(crossing, slopes=slope).difference == approx(0, abs=1e-8)
    low, high = oop.significant_ranges(simultaneous=False)
    assert (low.better, high.better) == ("second", "first")
    assert bml.compare_oop(crossing, slopes=[low.high, high.low]).pvalue == approx(0.05, abs=1e-6)
    narrower = oop.significant_ranges()
    assert narrower[0].high < low.high < slope < high.low < narrower[1].low


def test_the_simultaneous_band_holds_for_normal_errors(both):
    oop = bml.compare_oop(both, slopes=np.geomspace(0.6, 3, 60)).classical
    gradient = bml.OptimalCost(oop.slopes[:, None]).gradient(both.curves) * [[1], [-1]]
    errors = np.random.default_rng(3).multivariate_normal(np.zeros(4), both.V, 40_000)
    outside = (
        np.abs(errors @ gradient.reshape(-1, 4).T) > oop.simultaneous_band.high - oop.difference
    )
    assert 0.03 < outside.any(axis=1).mean() < 0.054
