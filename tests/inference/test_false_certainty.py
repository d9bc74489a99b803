"""Data on which a standard error alone would claim far more than they show."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import binormal_ml as bml
from tests import samples
from tests.samples import INDICES, TRUTH, simulated, simulated_pair, twelve

pytestmark = pytest.mark.filterwarnings("ignore::binormal_ml.DegenerateWarning")


def read(name):
    return bml.read(Path(__file__).parent / "inputs" / f"{name}.csv")


def test_an_optimum_that_falls_on_a_corner_by_chance_shows_no_difference():
    fit = bml.fit(read("null_corner"))
    test, oop = bml.compare(fit, index=bml.OptimalCost(0.1)), bml.compare_oop(fit, slopes=0.1)
    assert abs(test.classical.statistic) == approx(10.57, abs=0.005)
    assert oop.classical.statistic == approx(test.classical.statistic)
    assert test.pvalue > 0.005 and oop.pvalue == approx(test.pvalue)


def test_nearly_perfect_proper_curves_are_as_uncertain_as_their_cases_are_few():
    fit = bml.fit(read("null_near_perfect"), model="proper")
    tests = [bml.compare(fit, index=bml.TPF(fpf / 10)) for fpf in range(1, 10)]
    assert min(test.pvalue for test in tests) > 0.05
    assert fit.estimate(bml.TPF(0.1)).confidence_interval().low.max() < 0.97


def test_three_positives_that_tie_leave_the_area_open():
    curve = bml.empirical(bml.Ratings.from_counts([900, 100], [0, 3]))
    assert curve.estimate().confidence_interval().low == approx(0.95 * 0.025 ** (1 / 3))
    assert curve.test_against_chance().pvalue == approx((0.5 / 0.95) ** 3, abs=0.01)


def test_a_panel_of_perfect_readers_gets_an_exact_bound():
    result = bml.mrmc(samples.study(TRUTH, {(m, r): TRUTH for m in "XY" for r in "ABC"}))
    low, high = result.means.confidence_interval()
    assert low == approx([stats.beta.ppf(0.025, 6, 1)] * 2) and (high == 1).all()
    low, high = result.differences[0].confidence_interval()
    assert -low == high > 1 / len(TRUTH)


@pytest.mark.parametrize("small_sample", [True, False])
def test_a_difference_stays_in_the_possible_range(small_sample):
    fit = bml.fit(read("ten_and_ten"), model="proper", small_sample=small_sample)
    low, high = bml.compare(fit).confidence_interval()
    limit = 0.5 if small_sample else 1
    assert -limit <= low < 0 < high <= limit


@pytest.mark.parametrize(
    ("negative", "positive", "area"),
    [([60, 0, 0, 0, 0], [6, 4, 5, 10, 25], 1), ([5, 15], [15, 5], 0.5), ([16, 4], [6, 14], 0.75)],
)
def test_a_degenerate_proper_area_is_that_of_a_proper_curve(negative, positive, area):
    truth = np.repeat([0, 1], [sum(negative), sum(positive)])
    score = np.repeat(np.tile(np.arange(len(negative)), 2), negative + positive)
    study = samples.study(truth, {("X", reader): score for reader in "AB"})
    with pytest.warns(UserWarning):
        assert bml.mrmc(study, model="proper").values[0] == approx([area, area])


def test_a_margin_is_judged_by_the_two_sided_limit():
    curves = bml.empirical(twelve("A", "B"))
    test = bml.compare(curves, margin=0.05)
    assert test.classical.pvalue == approx(0.0432, abs=5e-5)
    assert test.verdict == test.classical.verdict == "non-inferiority not shown"
    limit = test.confidence_interval().low
    assert bml.compare(curves, margin=-limit * 1.001).significant
    assert not bml.compare(curves, margin=-limit * 0.999).significant
    assert test.to_frame().margin[0] == 0.05


def results():
    rated, continuous = simulated_pair(5), simulated_pair(6, cutoffs=None)
    truth, scores = simulated(7)
    flat = {"A": scores["A"], "flat": np.where(truth, 9 * (scores["B"] > 2), scores["B"])}
    return {
        "joint": bml.fit(rated),
        "proper": bml.fit(continuous, model="proper"),
        "clustered": bml.fit(truth, scores, cluster=np.arange(120) // 2),
        "degenerate": bml.fit(truth, flat),
        "empirical": bml.empirical(rated),
    }


@pytest.mark.parametrize("name", ["joint", "proper", "clustered", "degenerate", "empirical"])
def test_a_test_and_its_interval_agree(name):
    result = results()[name]
    for index in INDICES[:4] + INDICES[-1:]:
        test = bml.compare(result, index=index)
        if 1e-9 < test.pvalue < 0.999:
            assert np.abs(test.confidence_interval(1 - test.pvalue)).min() == approx(0, abs=1e-8)
        one_sided = bml.compare(result, index=index, alternative="greater")
        assert one_sided.significant == (one_sided.confidence_interval().low > 0)
        assert 2 * min(one_sided.pvalue, 1 - one_sided.pvalue) == approx(test.pvalue)


def test_a_degenerate_condition_can_be_told_from_a_poor_one():
    truth, scores = simulated(8)
    fit = bml.fit(truth, {"perfect": truth, "B": scores["B"]})
    test = bml.compare(fit)
    assert fit.status == "degenerate" and np.isnan(test.difference)
    assert test.pvalue < 0.001 and test.confidence_interval().low > 0
    assert bml.compare_oop(fit).significant_ranges()[0].better == "perfect"
    assert bml.compare(fit, index=bml.WholeCurve()).pvalue < 0.01
    with pytest.raises(bml.DataError, match="no classical test"):
        bml.compare(fit.classical)


@pytest.mark.parametrize("index", [bml.Area(), bml.TPF(0.1), bml.OptimalCost(1), bml.WholeCurve()])
def test_the_overall_tests_tend_to_the_classical_ones(index):
    rng, truth = np.random.default_rng(1), np.repeat([0, 1], 20_000)
    shared = rng.normal(size=len(truth)) + 1.8 * truth
    test = bml.compare(
        bml.fit(truth, {name: np.round(shared + rng.normal(size=len(truth))) for name in "ABC"}),
        index=index,
    )
    assert test.df == test.classical.df
    assert test.statistic == approx(test.classical.statistic, rel=0.1, abs=0.05)


def test_the_classical_results_are_the_default_on_request():
    pair = simulated_pair(1, cutoffs=None)
    test, legacy = bml.compare(bml.fit(pair)), bml.compare(bml.fit(pair, small_sample=False))
    assert legacy.classical is legacy and test.classical.to_dict() == legacy.to_dict()
    assert legacy.pvalue == approx(2 * stats.norm.sf(abs(test.difference / test.standard_error)))


def test_an_empirical_area_that_rests_on_one_case_gets_a_wider_interval():
    truth, spread = np.repeat([0, 1], 50), np.r_[np.arange(50), np.arange(50) + 25]
    outlier = np.r_[np.arange(50), -1, np.arange(49) + 100]
    many, few = (bml.empirical(truth, score).estimate() for score in (spread, outlier))
    assert many.confidence_interval() == approx(many.confidence_interval(method="probit"), abs=0.02)
    assert few.confidence_interval().low < few.confidence_interval(method="probit").low - 0.1


def test_the_interval_of_an_empirical_optimum_takes_in_its_optimism():
    truth, scores = simulated(9, cutoffs=None)
    cost = bml.empirical(truth, scores["B"]).estimate(bml.OptimalCost(1))
    rng, gaps = np.random.default_rng(0), []
    for _ in range(400):
        drawn = [rng.choice(scores["B"][truth == g], np.sum(truth == g)) for g in (0, 1)]
        cuts = np.unique(scores["B"])
        costs = [
            (negative[:, None] >= cuts).mean(axis=0) - (positive[:, None] >= cuts).mean(axis=0)
            for negative, positive in (drawn, [scores["B"][truth == g] for g in (0, 1)])
        ]
        best = len(cuts) - 1 - costs[0][::-1].argmin()
        gaps.append(costs[1][best] - costs[0][best])
    extra = cost.confidence_interval().high - cost.confidence_interval(method="probit").high
    assert extra == approx(np.mean(gaps), abs=0.012) and extra > 0.03








def test_a_joint_fit_places_an_optimum_no_more_narrowly_than_its_own_table_does():
    weak = bml.Population(0.7, categories=5)
    fit = bml.fit(bml.simulate(weak, weak, n_negative=50, n_positive=50, correlation=0.8, rng=0))
    joint, alone = (bml.optimal_points(each, slopes=[0.5, 1, 2]) for each in (fit, fit[0]))
    assert fit.method == "joint"
    assert (joint.fpf_interval.low[:, 0] <= alone.fpf_interval.low[:, 0] + 1e-9).all()
    assert (joint.fpf_interval.high[:, 0] >= alone.fpf_interval.high[:, 0] - 1e-9).all()
