"""Empirical areas, their covariance, and cutpoints."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats
from statsmodels.stats.nonparametric import rank_compare_2indep

import binormal_ml as bml
from tests import naive
from tests.samples import BARNES, TRUTH, TWELVE, simulated, twelve


def of_scores(negative, positive, **options):
    truth = [0] * len(negative) + [1] * len(positive)
    return bml.empirical(bml.Ratings.from_scores(truth, [*negative, *positive], **options))


@pytest.mark.parametrize("cutoffs", [(0, 1), None], ids=["tied", "untied"])
def test_delong_equals_statsmodels(cutoffs):
    truth, scores = simulated(1, cutoffs=cutoffs)
    negative, positive = (scores["A"][truth == group] for group in (0, 1))
    ours, theirs = of_scores(negative, positive).estimate(), rank_compare_2indep(positive, negative)
    assert (ours.value, ours.standard_error**2) == approx((theirs.prob1, theirs.var_prob))


@pytest.mark.parametrize("unread", [0, 0.2])
def test_covariance_equals_its_twin(unread):
    truth, scores = simulated(2, names="ABC", unread=unread)
    ours = bml.empirical(truth, scores).estimate()
    influences = [naive.area_influence(truth, score) for score in scores.values()]
    assert_allclose(ours.value, [naive.area(truth, score) for score in scores.values()])
    assert_allclose(ours.covariance, naive.sandwich(truth, influences))


@pytest.mark.parametrize("clusters", [12, 80])
def test_clustered_covariance_is_obuchowskis(clusters):
    truth, scores = simulated(2, names="ABC")
    cluster = np.random.default_rng(2).integers(clusters, size=len(truth))
    cluster[truth == 1] += clusters // 3  # so that some clusters lack each class
    ours = bml.empirical(truth, scores, cluster=cluster).estimate()
    assert_allclose(ours.covariance, naive.obuchowski(truth, scores.values(), cluster))
    scores["A"][::5] = np.nan
    ours, read = bml.empirical(truth, scores, cluster=cluster).estimate(), ~np.isnan(scores["A"])
    alone = naive.obuchowski(truth[read], [scores["A"][read]], cluster[read])
    assert ours.covariance[0, 0] == approx(alone.item())


@pytest.mark.parametrize("clustered", [False, True])
def test_no_case_of_a_very_large_study_is_lost(clustered):
    truth, scores = simulated(2, sizes=(150_000, 130_000), cutoffs=None)
    cluster = np.arange(len(truth)) if clustered else None
    ours = bml.empirical(truth, scores, cluster=cluster).estimate()
    theirs = rank_compare_2indep(scores["B"][truth == 1], scores["B"][truth == 0])
    assert ours.covariance[1, 1] == approx(theirs.var_prob, rel=1e-8, abs=0)


def test_direction_is_never_flipped_even_in_resamples():
    with pytest.warns(bml.DirectionWarning):
        curve = of_scores([2, 3, 4, 5], [1, 2, 3, 4])
    assert curve.estimate().value == 0.28125
    assert bml.bootstrap(curve, rng=1).replicates.mean() == approx(0.28125, abs=0.02)


def test_the_positive_label_is_asked_for_unless_it_is_plain():
    score = [1, 2, 3, 3, 4, 5]
    with pytest.raises(bml.DataError, match="Found 'normal', 'cancer'"):
        bml.Ratings.from_scores(np.repeat(["normal", "cancer"], 3).tolist(), score)
    plain = [
        ((0, 1), None),
        ((False, True), None),
        (("No", "yes"), None),
        (("false", "TRUE"), None),
    ]
    for labels, positive in [
        (("normal", "cancer"), "cancer"),
        ((1, 0), 0),
        ((1.0, 2.0), "2"),
        *plain,
    ]:
        ratings = bml.Ratings.from_scores(np.repeat(labels, 3), score, positive=positive)
        assert bml.empirical(ratings).estimate().value == approx(17 / 18)


def test_ordered_labels_keep_their_names():
    negative, positive = [1, 1, 2, 3], [2, 3, "4a", 5]
    with pytest.raises(bml.DataError, match=r"'4a'.*Give their order"):
        of_scores(negative, positive)
    curve = of_scores(negative, positive, order=[1, 2, 3, "4a", "4b", 5])
    assert curve.estimate().value == 0.875
    assert curve.cutpoints().rules == ["≥ 1", "≥ 2", "≥ 3", "≥ 4a", "≥ 5"]
    assert curve.cutpoints().at("4b").tp == 1


def test_an_interval_stays_in_range():
    area = of_scores([1, 2, 3, 4, 6], [5, 7, 8, 9, 10]).estimate()
    assert (area.value, area.standard_error) == approx((0.96, 0.0566), abs=5e-5)
    low, high = area.confidence_interval()
    assert 0 <= low < 0.96 < high <= 1 < area.confidence_interval(method="wald").high


def test_perfect_separation_says_that_its_error_is_uninformative():
    curve = of_scores([1, 2, 3], [4, 5, 6])
    assert [note.kind for note in curve.notes] == [bml.NoteKind.SMALL_SAMPLE]
    assert curve.estimate().confidence_interval().low < 0.9


def test_a_class_of_one_has_an_area_but_no_error():
    area = of_scores([1, 2, 4], [3]).estimate()
    assert area.value == approx(2 / 3)
    assert np.isnan([area.standard_error, *area.confidence_interval()]).all()


def test_large_counts_do_not_overflow():
    counts = np.array([[30000, 10000, 10000], [10000, 10000, 30000]], dtype=np.int16)
    rows = [np.repeat(np.int8([1, 2, 3]), own) for own in counts]
    for curve in (bml.empirical(bml.Ratings.from_counts(*counts)), of_scores(*rows)):
        area = curve.estimate()
        assert (area.value, area.standard_error) == approx((0.74, 0.001475), abs=5e-7)


def test_missing_values_do_not_shift_the_pairing():
    scores = {"A": np.r_[np.nan, TWELVE["A"][1:]], "B": np.r_[TWELVE["B"][:-1], np.nan]}
    pair = bml.PairedRatings.from_scores(TRUTH, scores)
    assert (pair.n_paired, pair.n_unpaired) == (10, (1, 1))
    test = bml.compare(bml.empirical(pair.complete_cases()))
    assert (*test.values, test.pvalue) == approx((0.78, 0.64, 0.2858), abs=5e-5)


def test_repeated_cases_need_a_cluster():
    ids = np.repeat(np.arange(12), 3)
    data = TRUTH[ids], {name: TWELVE[name][ids] for name in "AB"}
    with pytest.raises(bml.DataError, match=r"more than once.*cluster"):
        bml.PairedRatings.from_scores(*data, case_ids=ids)
    curves = bml.empirical(bml.PairedRatings.from_scores(*data, case_ids=ids, cluster=ids))
    for result in (curves, bml.jackknife(curves)):
        assert bml.compare(result).standard_error == approx(0.1021, abs=5e-5)


def test_equally_good_cutpoints_are_all_listed():
    cutpoints = of_scores([1, 3], [2, 4]).cutpoints()
    assert cutpoints.best().rules == ["≥ 2", "≥ 4"]
    assert (cutpoints.best(0.5).rules, cutpoints.best(2).rules) == (["≥ 2"], ["≥ 4"])


def test_a_cutpoints_ratios_and_limits():
    curve = bml.empirical(bml.Ratings.from_counts(*BARNES))
    row, sensitivity, fpf = curve.cutpoints(prevalence=0.1).at(2.5), 39 / 50, 11 / 60
    assert (row.tp, row.fp, row.tn, row.fn) == (39, 11, 49, 11)
    ppv = 0.1 * sensitivity / (0.1 * sensitivity + 0.9 * fpf)
    npv = 0.9 * (1 - fpf) / (0.9 * (1 - fpf) + 0.1 * (1 - sensitivity))
    assert np.ravel(row.predictive_values) == approx([ppv, npv])
    assert np.ravel(row.likelihood_ratios) == approx(
        [sensitivity / fpf, (1 - sensitivity) / (1 - fpf)]
    )
    assert row.sensitivity_interval[0] < sensitivity < row.sensitivity_interval[1]
    observed = curve.estimate(bml.Specificity(at_rating=3))
    assert (observed.value, observed.standard_error**2) == approx((1 - fpf, fpf * (1 - fpf) / 59))


def area_correlation(within, area):
    """For normal classes of equal variance. Two comparisons that share a case have half its
    correlation."""
    z = stats.norm.ppf(area)

    def covariance(r):
        return naive.rectangles(np.array([-9, z]), np.array([-9, z]), r / 2)[0, 0] - area**2

    return covariance(within) / covariance(1)


def test_hanley_and_mcneils_correlation_is_that_of_simulated_areas():
    noise = np.random.default_rng(3).multivariate_normal(
        [0, 0], [[1, 0.7], [0.7, 1]], (6000, 2, 40)
    )
    areas = (noise[:, 1, :, None] + 1.19 > noise[:, 0, None]).mean(axis=(1, 2))
    truth, scores = np.tile(np.repeat([0, 1], 40), 100), noise[:100].reshape(-1, 2).T
    curves = bml.empirical(
        truth, dict(zip("AB", scores + 1.19 * truth, strict=True)), variance="hanley-mcneil"
    )
    assert curves.estimate().correlation[0, 1] == approx(np.corrcoef(areas.T)[0, 1], abs=0.025)


@pytest.mark.parametrize(
    ("cutoffs", "measure"), [((0, 1, 2), stats.kendalltau), (None, stats.pearsonr)]
)
def test_hanley_and_mcneils_paired_test_uses_the_ratings_correlation(cutoffs, measure):
    truth, scores = simulated(4, cutoffs=cutoffs)
    pair = bml.PairedRatings.from_scores(truth, scores)
    area = bml.empirical(pair, variance="hanley-mcneil").estimate()
    within = np.mean([measure(*(s[truth == g] for s in scores.values())).statistic for g in (0, 1)])
    assert area.correlation[0, 1] == approx(area_correlation(within, area.value.mean()))


def test_an_index_with_no_formula_gets_its_error_by_resampling():
    curves, index = bml.empirical(twelve("A", "B")), bml.PartialArea(fpf=(0, 0.4))
    resampled = bml.bootstrap(curves, index=index, rng=5)
    assert "bootstrap" in curves.estimate(index).method
    assert_allclose(curves.estimate(index).standard_error, resampled.standard_error, rtol=0.1)
