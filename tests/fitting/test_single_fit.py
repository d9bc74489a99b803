"""One curve: hard tables, degenerate ones, continuous scores and the proper model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import binormal_ml as bml
from binormal_ml.fitting.results import MAX_DENSE_PARAMETERS
from tests import naive, samples
from tests.samples import BARNES, fit_counts


def continuous(seed, sizes):
    truth, scores = samples.simulated(seed, sizes, "A", cutoffs=None)
    return truth, scores["A"]


def test_swapped_classes_are_fitted_with_a_warning_and_not_flipped():
    with pytest.warns(bml.DirectionWarning, match="Nothing was flipped"):
        fit = fit_counts([0, 3, 6, 11], [9, 6, 4, 1])
    swapped = fit_counts([9, 6, 4, 1], [0, 3, 6, 11])
    area = fit.estimate()
    assert (fit.a, fit.b, area.value) == approx((-1.6167, 0.7607, 0.0991), abs=5e-5)
    assert (swapped.a, swapped.b) == approx((2.1253, 1.3146), abs=5e-5)
    assert [area.standard_error, swapped.estimate().standard_error] == approx(
        [0.0512] * 2, abs=5e-5
    )


@pytest.mark.parametrize(
    ("negative", "positive", "curve"),
    [
        ([13, 3, 2, 0, 2], [100, 94, 16, 1, 89], (0.8693, 1.2008)),
        ([9, 1, 10], [226, 141, 2633], (1.1634, 2.1787)),
    ],
)
def test_very_unequal_classes_converge(negative, positive, curve):
    fit = fit_counts(negative, positive)
    assert (fit.a, fit.b) == approx(curve, abs=5e-5)


@pytest.mark.parametrize(
    ("negative", "positive", "kind", "limit", "empirical"),
    [
        ([15, 5, 0], [0, 6, 14], "both", 1, "0.9625"),
        ([30, 10, 0], [5, 5, 20], "horizontal", 5 / 6, "0.8750"),
        # The last table mirrored. Its upright part is at FPF 1/6, through the point (1/6, 3/4).
        ([20, 5, 5], [0, 10, 30], "vertical", 5 / 6, "0.8750"),
    ],
)
def test_a_degenerate_table_is_named_and_has_no_estimate(
    negative, positive, kind, limit, empirical
):
    with pytest.warns(bml.DegenerateWarning) as caught:
        fit = fit_counts(negative, positive)
    assert (len(caught), fit.status, fit.degeneracy) == (1, "degenerate", kind)
    assert np.isnan([fit.a, fit.b, *fit.V.ravel(), fit.estimate().standard_error]).all()
    assert fit.limiting_area == approx(limit)
    for part in (f"limiting AUC is {limit:.4f}", f"empirical AUC {empirical}", "proper"):
        assert part in fit.message


def test_one_operating_point_is_explained():
    with pytest.warns(bml.DegenerateWarning, match="cannot fix both a and b"):
        fit = fit_counts([16, 4], [6, 14])
    assert "sensitivity 0.70, specificity 0.80" in fit.message
    assert np.isnan(fit.limiting_area)


def test_empty_categories_have_no_cutoff():
    padded = fit_counts(*np.insert(BARNES, [0, 2, 2, 5], 0, axis=1))
    assert_allclose(padded.params, fit_counts(*BARNES).params)
    assert padded.to_dict()["operating_points"]["positive_if"] == ["≥ 3", "≥ 6", "≥ 7", "≥ 8"]


def test_multiplying_the_counts_divides_the_covariance():
    small, large = fit_counts(*BARNES), fit_counts(*BARNES * 10**9)
    assert_allclose(large.params, small.params, atol=1e-8)
    assert_allclose(large.V * 1e9, small.V, rtol=1e-6)


def test_a_hook_points_to_the_proper_model():
    hooked = fit_counts([10, 15, 15, 8, 2], [12, 3, 4, 6, 25])
    crossing = hooked.to_dict()["hook"]["crossing_fpf"][0]
    assert hooked.estimate(bml.TPF(at_fpf=crossing)).value == approx(crossing)
    assert "proper" in hooked.summary()
    assert "hook" not in fit_counts(*BARNES).summary()


@pytest.mark.parametrize("model", ["binormal", "proper"])
def test_likelihood_ratios_are_the_slopes_of_the_curve(model):
    fit = fit_counts(*BARNES, model=model)
    fpf = fit.operating_points[0]
    slopes = (fit.band(fpf + 1e-7)[0] - fit.band(fpf - 1e-7)[0]) / 2e-7
    assert_allclose(fit.likelihood_ratios, slopes, rtol=1e-5)


def test_goodness_of_fit_is_pearsons_chi_square():
    counts = BARNES * 12
    fit = fit_counts(*counts)
    expected = naive.binormal_cells(fit.params) * counts.sum(axis=1, keepdims=True)
    theirs, ours = stats.chisquare(counts.ravel(), expected.ravel(), ddof=7), fit.goodness_of_fit
    assert (ours.statistic, ours.df, ours.pvalue) == approx((theirs.statistic, 2, theirs.pvalue))


def test_merging_truth_runs_changes_no_curve():
    truth, score = continuous(2, (50, 50))
    merged, whole = (
        bml.fit(bml.Ratings.from_scores(truth, score, continuous=flag)) for flag in (None, False)
    )
    assert len(whole.cutoffs) == 99
    assert len(merged.cutoffs) == np.count_nonzero(np.diff(truth[np.argsort(score)]))
    assert_allclose(merged.params[:2], whole.params[:2], rtol=1e-7)


@pytest.mark.parametrize("information", ["expected", "observed"])
@pytest.mark.parametrize("model", ["binormal", "proper"])
def test_errors_of_very_many_cutoffs_equal_the_dense_inverse(model, information):
    ratings = bml.Ratings.from_scores(*continuous(3, (450, 450)))
    fit = bml.fit(ratings, model=model, information=information)
    assert len(fit.params) > 200
    assert_allclose(fit.standard_errors, np.sqrt(np.diag(fit.covariance)), rtol=1e-7)
    if (model, information) == ("binormal", "expected"):
        dense = np.linalg.inv(naive.expected_information(450, naive.binormal_cells, fit.params))
        assert_allclose(fit.standard_errors, np.sqrt(np.diag(dense)), rtol=1e-5)


def test_a_large_fit_recovers_its_curve_and_refuses_the_dense_covariance():
    fit = bml.fit(bml.Ratings.from_scores(*continuous(4, (50_000, 50_000))))
    assert len(fit.params) > MAX_DENSE_PARAMETERS
    generating = np.array([1.6 / (1.4 * np.hypot(0.7, 0.7)), 1 / 1.4])
    assert (np.abs(fit.params[:2] - generating) < 3 * np.sqrt(np.diag(fit.V))).all()
    assert (fit.standard_errors > 0).all()
    with pytest.raises(bml.DataError, match=r"at most 4,000. Use V"):
        _ = fit.covariance


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_search_beats_the_proper_fit():
    rng = np.random.default_rng(5)
    hooked = np.array([[10, 15, 15, 8, 2], [12, 3, 4, 6, 25]])
    tables = [
        BARNES,
        hooked,
        hooked[::-1, ::-1],
        *samples.random_tables(5, 10, (4,)).swapaxes(0, 1),
    ]
    gaps = []
    for counts in tables:
        fit = fit_counts(*counts, model="proper")
        if fit.status != "degenerate":
            searched = naive.best_proper_likelihood(fit.fitted_counts, rng, starts=5)
            gaps.append(fit.log_likelihood - searched)
    assert len(gaps) > 8
    assert min(gaps) > -1e-6
    assert np.median(gaps) < 1e-3  # so the search is a real rival


@pytest.mark.parametrize(
    ("counts", "status"),
    [
        ([[5, 25, 25, 15, 1], [16, 3, 2, 6, 25]], "boundary"),
        ([[500, 341, 136, 23], [159, 341, 341, 159]], "converged"),
    ],
    ids=["d_a = 0", "c = 0"],
)
def test_the_proper_area_has_a_sound_error_at_the_special_points(counts, status):
    fit = fit_counts(*counts, model="proper")
    assert fit.status == status
    assert min(fit.d_a, abs(fit.c)) < 0.005
    resampled = bml.bootstrap(fit, n_resamples=1000, rng=6)
    assert fit.estimate().standard_error == approx(resampled.standard_error, rel=0.15)
