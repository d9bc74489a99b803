"""Intervals and tests by standard errors, each against its formula written out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats
from scipy.special import expit, logit, ndtr, ndtri

import binormal_ml as bml
from tests import naive
from tests.samples import BARNES, TRUTH, TWELVE, fit_counts, simulated, simulated_pair

SIDES = np.array([-1, 1])
LEVELS = pytest.mark.parametrize("level", [0.8, 0.95])


def critical(level, df=np.inf):
    return stats.t.ppf((1 + level) / 2, df)


@pytest.fixture(scope="module")
def classical():
    return bml.fit(simulated_pair(1), small_sample=False)


@LEVELS
@pytest.mark.parametrize(
    ("index", "span"),
    [
        (bml.Area(), (0, 1)),
        (bml.FPF(at_tpf=0.8), (0, 1)),
        (bml.PartialArea(fpf=(0.1, 0.4)), (0, 0.3)),
    ],
    ids=["area", "FPF", "partial area"],
)
@pytest.mark.parametrize("model", ["binormal", "proper"])
def test_the_probit_and_wald_intervals(model, index, span, level):
    estimate = fit_counts(*BARNES, model=model).estimate(index)
    value, error = estimate.value, estimate.standard_error
    expected = naive.probit_limits(value, error, critical(level), span)
    assert_allclose(estimate.confidence_interval(level, "probit"), expected)
    assert_allclose(
        estimate.confidence_interval(level, "wald"), value + SIDES * critical(level) * error
    )
    legacy = fit_counts(*BARNES, model=model, small_sample=False).estimate(index)
    assert_allclose(legacy.confidence_interval(level), expected)
    assert_allclose(legacy.at_level(level).to_frame()[["low", "high"]].iloc[0], expected)


@LEVELS
@pytest.mark.parametrize("model", ["binormal", "proper"])
def test_the_classical_band_is_the_probit_interval_of_each_tpf(model, level):
    fit = fit_counts(*BARNES, model=model).classical
    for fpf, *band in zip([0.05, 0.6], *fit.band([0.05, 0.6], level), strict=True):
        tpf = fit.estimate(bml.TPF(fpf))
        limits = naive.probit_limits(tpf.value, tpf.standard_error, critical(level))
        assert band == approx([tpf.value, *limits], rel=1e-5)


@LEVELS
def test_the_classical_difference_in_area(classical, level):
    def difference(params):
        return [np.subtract(*ndtr(params[::2] / np.hypot(1, params[1::2])))]

    [value], [gradient] = (
        difference(classical.params[:4]),
        naive.jacobian(difference, classical.params[:4]),
    )
    error = np.sqrt(gradient @ classical.V @ gradient)
    test = bml.compare(classical, confidence_level=level)
    assert_allclose(test.confidence_interval(), value + SIDES * critical(level) * error, rtol=1e-5)
    assert (test.df, test.pvalue) == approx((np.inf, 2 * ndtr(-abs(value) / error)), rel=1e-5)


@LEVELS
def test_the_classical_difference_in_tpf_has_zou_and_donners_limits(classical, level):
    tpf = classical.estimate(bml.TPF(0.2))
    limits = np.transpose(tpf.confidence_interval(level))
    test = bml.compare(classical, index=bml.TPF(0.2))
    assert test.confidence_interval(level) == approx(
        naive.mover(tpf.value, limits, tpf.correlation[0, 1])
    )


@LEVELS
def test_a_margin_on_empirical_areas_is_judged_from_their_logit_intervals(level):
    truth, scores = simulated(3)
    covariance = naive.sandwich(truth, [naive.area_influence(truth, s) for s in scores.values()])
    areas, errors = [naive.area(truth, s) for s in scores.values()], np.sqrt(np.diag(covariance))
    limits = [
        expit(logit(x) + SIDES * critical(level, satterthwaite(truth, s)) * error / (x * (1 - x)))
        for x, error, s in zip(areas, errors, scores.values(), strict=True)
    ]
    test = bml.compare(bml.empirical(truth, scores), margin=0.05, confidence_level=level)
    assert test.confidence_interval() == approx(
        naive.mover(areas, limits, covariance[0, 1] / errors.prod())
    )


def satterthwaite(truth, score):
    """Twice the squared variance over its own variance, from each class's squared influences."""
    squares = [naive.area_influence(truth, score)[truth == g, 0] ** 2 for g in (0, 1)]
    squares = [part * len(part) / (len(part) - 1) for part in squares]
    spread = sum(len(part) * part.var() for part in squares)
    return min(2 * sum(map(np.sum, squares)) ** 2 / spread, len(truth))


@LEVELS
@pytest.mark.parametrize("variance", ["delong", "hanley-mcneil"])
@pytest.mark.parametrize("cutoffs", [(0, 1), None], ids=["tied", "untied"])
def test_an_empirical_area_takes_t_on_satterthwaites_df(cutoffs, variance, level):
    truth, scores = simulated(3, cutoffs=cutoffs)
    area = bml.empirical(truth, scores, variance=variance).estimate()
    for i, score in enumerate(scores.values()):
        t = critical(level, satterthwaite(truth, score))
        expected = naive.probit_limits(area.value[i], area.standard_error[i], t)
        assert_allclose(np.transpose(area.confidence_interval(level))[i], expected)


def test_a_clustered_area_takes_its_df_from_the_clusters():
    truth, scores = simulated(3)
    cluster = np.random.default_rng(0).permutation(120) // 4
    units = [len(set(cluster[truth == g])) for g in (0, 1)]
    effects = naive.area_influence(truth, scores["B"])[:, 0]
    squares = (
        np.bincount(cluster, effects * np.sqrt(np.divide(units, np.subtract(units, 1)))[truth]) ** 2
    )
    df = min(2 * squares.sum() ** 2 / (30 * squares.var()), 30)
    area = bml.empirical(truth, scores["B"], cluster=cluster).estimate()
    expected = naive.probit_limits(area.value, area.standard_error, critical(0.95, df))
    assert_allclose(area.confidence_interval(), naive.with_unseen(expected, area.value, min(units)))

    test = bml.compare(bml.empirical(truth, scores, cluster=cluster))
    assert test.df == min(units) - 1
    assert test.pvalue == approx(
        2 * stats.t.sf(abs(test.difference) / test.standard_error, test.df)
    )
    reach = critical(0.95, test.df) * test.standard_error
    assert_allclose(test.confidence_interval(), test.difference + SIDES * reach)


@LEVELS
def test_where_every_case_agrees_the_limits_are_clopper_and_pearsons(level):
    curve = bml.empirical(bml.Ratings.from_counts([20, 0, 0], [0, 12, 0]))
    for index, right, cases in [
        (bml.Sensitivity(at_rating=2), 12, 12),
        (bml.Sensitivity(at_rating=3), 0, 12),
        (bml.Specificity(at_rating=2), 20, 20),
        (bml.Area(), 12, 12),
    ]:
        exact = stats.binomtest(right, cases).proportion_ci(level)
        assert curve.estimate(index).confidence_interval(level) == approx(tuple(exact))


def test_a_sensitivity_has_the_probit_interval_of_a_proportion():
    estimate = bml.empirical(bml.Ratings.from_counts(*BARNES)).estimate(bml.Sensitivity(4))
    error = np.sqrt(0.68 * 0.32 / 49)
    assert_allclose(
        estimate.confidence_interval(), naive.probit_limits(0.68, error, critical(0.95))
    )


def test_a_difference_from_a_perfect_condition_has_delongs_test():
    truth, scores = simulated(1)
    test = bml.compare(bml.empirical(truth, {"perfect": truth, "A": scores["A"]}))
    error = np.sqrt(naive.sandwich(truth, [naive.area_influence(truth, scores["A"])]).item())
    assert test.statistic == approx((1 - naive.area(truth, scores["A"])) / error)


def independent_curves():
    sizes = [(70, 50), (30, 40), (60, 60)]
    data = [simulated(seed, sizes=size) for seed, size in enumerate(sizes)]
    return [
        bml.empirical(truth, scores[name])
        for (truth, scores), name in zip(data, "ABB", strict=True)
    ]


def test_independent_areas_get_the_z_test_and_cochrans_chi_square():
    curves = independent_curves()
    values, errors = np.transpose(
        [(c.estimate().value, c.estimate().standard_error) for c in curves]
    )
    test = bml.compare(*curves)
    assert test.pairwise[0].statistic == approx((values[0] - values[1]) / np.hypot(*errors[:2]))
    q = np.sum(((values - np.average(values, weights=errors**-2)) / errors) ** 2)
    assert (test.statistic, test.df, test.pvalue) == approx((q, 2, stats.chi2.sf(q, 2)))
    assert test.names == ("ratings (1)", "ratings (2)", "ratings (3)")


def test_independent_resamples_take_the_fewest_df_and_f():
    test = bml.compare(*map(bml.jackknife, independent_curves()))
    assert (test.error_df, test.pairwise[0].df) == (29, 29)
    assert test.pvalue == approx(stats.f.sf(test.statistic / 2, 2, 29))


def test_the_classical_overall_test_of_tpfs_is_on_normal_deviates():
    a, b, x = np.array([1.0, 1.4, 1.9]), np.array([0.9, 0.7, 1.1]), ndtri(0.2)
    curves = bml.from_parameters(a, b, np.eye(6) / 40, small_sample=False)
    z = a + b * x
    expected = np.sum((z - z.mean()) ** 2) / ((1 + x**2) / 40)
    assert bml.compare(curves, index=bml.TPF(0.2)).statistic == approx(expected)


def test_a_repeated_condition_costs_no_degree_of_freedom():
    truth, scores = simulated(1)
    for analyse in (bml.empirical, lambda *data: bml.fit(*data, method="marginal")):
        pair, test = (bml.compare(analyse(truth, s)) for s in (scores, scores | {"C": scores["A"]}))
        assert (test.df, test.pvalue) == approx((1, pair.pvalue), rel=1e-3)
        assert (test.pairwise[1].difference, test.pairwise[1].pvalue) == (0, 1)


def test_the_fewest_cases_in_any_condition_set_the_df():
    truth, scores = simulated(1)
    scores["B"][-15:] = np.nan
    assert bml.jackknife(bml.empirical(truth, scores)).df == 34


def test_conditions_that_are_all_the_same_do_not_differ():
    truth, scores = simulated(1)
    test = bml.compare(bml.empirical(truth, dict.fromkeys("ABC", scores["A"])))
    assert (test.statistic, test.df, test.pvalue) == (0, 2, 1)


class OddsOfWinning(bml.Index):
    label = "odds"
    bounds = (0, np.inf)

    def value(self, curve):
        return curve.area() / (1.05 - curve.area())


def test_an_index_bounded_on_one_side_gets_a_symmetric_interval_cut_there():
    estimate = bml.jackknife(bml.empirical(TRUTH, TWELVE["A"]), index=OddsOfWinning())
    low, high = estimate.value + SIDES * critical(0.95, 5) * estimate.standard_error
    assert low < 0 and estimate.confidence_interval() == approx((0, high))


def test_unseen_cases_are_reckoned_by_what_a_clusters_cases_are_worth():
    truth, scores = simulated(3, (120, 120), cutoffs=None)
    patient, score = np.arange(240) // 10, scores["A"]
    unrelated = bml.empirical(truth, score, cluster=patient).estimate()
    assert unrelated.confidence_interval().low > unrelated.value * 0.025 ** (1 / 12) + 0.05
    copies = bml.empirical(truth, np.repeat(score[::10], 10), cluster=patient).estimate()
    assert copies.confidence_interval().low <= copies.value * 0.025 ** (1 / 12) + 1e-12
