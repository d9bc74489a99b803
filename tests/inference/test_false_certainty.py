"""Data on which a standard error alone would claim far more than they show."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import binormal_ml as bml
from tests import samples
from tests.inference.studies import STAKES, frame, read
from tests.samples import INDICES, TRUTH, simulated, simulated_pair, twelve

pytestmark = pytest.mark.filterwarnings("ignore::binormal_ml.DegenerateWarning")


def test_an_optimum_that_falls_on_a_corner_by_chance_shows_no_difference():
    fit = bml.fit(read("null_corner"))
    test, oop = bml.compare(fit, index=bml.OptimalCost(0.1)), bml.compare_oop(fit, slopes=0.1)
    assert abs(test.classical.statistic) == approx(10.57, abs=0.005)
    assert oop.classical.statistic == approx(test.classical.statistic)
    assert test.pvalue > 0.005 and oop.pvalue == approx(test.pvalue)


def test_nearly_perfect_proper_curves_are_as_uncertain_as_their_cases_are_few():
    fit = bml.fit(read("null_near_perfect"), model="proper")
    tests = [bml.compare(fit, index=bml.TPF(fpf / 10)) for fpf in range(1, 10)]
    # At best, 30 of 30 positives against 26 of 30.
    _, likelihood_ratio, *_ = stats.chi2_contingency([[30, 0], [26, 4]], False, lambda_=0)
    assert min(test.pvalue for test in tests) == approx(likelihood_ratio, abs=0.005)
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


@pytest.mark.filterwarnings("ignore::binormal_ml.DirectionWarning")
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

    def by_the_normal(area):
        z = stats.norm.ppf(area.value)
        return stats.norm.cdf(z + np.array([-1.96, 1.96]) * area.standard_error / stats.norm.pdf(z))

    assert many.confidence_interval() == approx(by_the_normal(many), abs=0.02)
    assert few.confidence_interval().low < by_the_normal(few)[0] - 0.1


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
    fair = cost.on_new_cases()
    assert fair.value - cost.value == approx(np.mean(gaps), abs=0.012)
    assert cost.confidence_interval().low <= cost.confidence_interval(method="probit").low
    assert cost.confidence_interval().high == approx(fair.confidence_interval().high)
    assert fair.confidence_interval().high > cost.confidence_interval(method="probit").high + 0.03


@pytest.mark.parametrize("readers", [None, "random"])
@pytest.mark.parametrize("name", ["rounding_variance", "one_error_each"])
def test_readers_who_differ_alike_by_one_case_show_nothing_in_any_row_order(name, readers):
    tables = [frame(name).sample(frac=1, random_state=seed) for seed in range(4)]
    results = [bml.mrmc(table, readers=readers) for table in tables]
    [test] = results[0].differences
    low, high = test.confidence_interval()
    assert low < 0 < high and test.pvalue > 0.05
    assert [result.pvalue for result in results] == approx([test.pvalue] * 4)


@pytest.mark.parametrize("model", ["binormal", "proper", "empirical"])
def test_identical_ratings_show_neither_non_inferiority_nor_a_saving(model):
    study = read("identical_ratings")
    curves = bml.empirical(study) if model == "empirical" else bml.fit(study, model=model)
    test = bml.compare(curves, margin=0.001)
    assert test.verdict == "non-inferiority not shown"
    assert test.confidence_interval().low < -1 / 20
    costs = {"cost_false_positive": 100, "cost_false_negative": 1000, "study_costs": [0, 1]}
    oop = bml.compare_oop(curves, prevalence=0.1, **costs)
    low, high = oop.confidence_interval()
    assert oop.difference == approx(-1) and low < 0 < high and oop.pvalue > 0.05


@pytest.mark.parametrize(("name", "pvalue"), [("separated_but_one", 0.044), ("separated", 0.046)])
def test_making_a_good_test_perfect_leaves_delongs_pvalue(name, pvalue):
    assert bml.compare(bml.empirical(read(name))).pvalue == approx(pvalue, abs=5e-4)


def test_a_cutoff_that_missed_none_of_twenty_may_still_miss_a_sixth():
    curve = bml.empirical(bml.Ratings.from_counts([450, 50], [0, 20]))
    [row] = bml.operating_costs(curve, **STAKES).to_frame().itertuples()
    assert row.expected_cost == approx(0.09) and row.high == approx(0.24, abs=0.005)


def test_one_more_missed_lesion_in_each_of_twelve_patients_has_durkalskis_pvalue():
    truth, lesion = np.repeat([1, 0], [120, 20]), np.arange(140)
    calls = {"A": truth, "B": truth * ((lesion >= 48) | (lesion % 4 > 0))}
    curves = bml.empirical(truth, calls, cluster=lesion // 4)
    gains = np.repeat([1 / 4, 0], [12, 18])
    expected = stats.chi2.sf(gains.sum() ** 2 / (gains**2).sum(), 1)
    assert bml.compare(curves, index=bml.Sensitivity(1)).pvalue == approx(expected)


def test_two_markers_with_one_sequence_of_truths_are_not_taken_as_independent():
    truth, scores = simulated(3)
    truth, *markers = np.random.default_rng(0).permutation([truth, *scores.values()], axis=1)
    curves = [bml.empirical(truth, marker) for marker in markers]
    with pytest.raises(bml.DataError, match=r"same sequence.*independent=True"):
        bml.compare(*curves)
    errors = [curve.estimate().standard_error for curve in curves]
    assert bml.compare(*curves, independent=True).standard_error == approx(np.hypot(*errors))


@pytest.mark.parametrize("index", [bml.Sensitivity(50), bml.Specificity(-1)])
def test_a_threshold_off_the_scale_is_refused(example, index):
    with pytest.raises(bml.DataError, match="off the scale"):
        bml.mrmc(example("simulated_readers"), index=index, margin=0.1)
    with pytest.raises(bml.DataError, match="off the scale"):
        bml.compare(bml.empirical(example("paired")), index=index, margin=0.1)


def test_a_decision_curve_acts_on_a_risk_at_the_threshold_itself():
    oop = bml.compare_oop(read("risk_models"), prevalence=0.25, threshold_probability=0.2)
    [row] = oop.to_frame().itertuples()
    assert (row.net_benefit1, row.net_benefit2) == approx((0.0763, 0.1288), abs=6e-5)


@pytest.mark.filterwarnings("ignore::binormal_ml.DirectionWarning")
def test_a_reader_with_one_positive_case_is_kept_and_named():
    result = bml.mrmc(read("one_positive_in_a_cell"))
    assert result.means.values == approx([0.8728, 0.7812], abs=6e-5) and result.pvalue > 0.05
    [note] = [note for note in result.notes if note.kind == "small_sample"]
    assert "R2" in note.text and "one case" in note.text


@pytest.mark.parametrize("index", [bml.Area(), bml.OptimalCost(1), bml.Sensitivity(2)])
def test_six_cases_give_no_smaller_pvalue_than_a_sign_test_of_every_reading(index):
    result = bml.mrmc(read("perfect_vs_flat"), index=index)
    assert min(result.pvalue, result.differences[0].pvalue) > 2 * 0.5**12


@pytest.mark.filterwarnings("ignore::binormal_ml.DirectionWarning")
@pytest.mark.parametrize("outliers", [0, 1, 4])
def test_a_perfect_test_is_non_inferior_to_one_that_is_nearly_always_wrong(outliers):
    truth = np.repeat([0, 1], [8, 20])
    wrong = np.where(np.arange(28) >= 28 - outliers, 1, 1 - truth)
    assert bml.compare(bml.empirical(truth, {"A": truth, "B": wrong}), margin=0.01).significant


@pytest.mark.filterwarnings("ignore::binormal_ml.DirectionWarning")
@pytest.mark.parametrize("step", [1, -1])
def test_lesions_of_one_patient_count_once_wherever_their_rows_are(step):
    truth, patient = TRUTH[::step], np.r_[0:6, [6] * 6][::step]
    curves = bml.empirical(truth, {"A": truth, "B": 1 - truth}, cluster=patient)
    assert bml.compare(curves, index=bml.Sensitivity(1)).pvalue == approx(stats.chi2.sf(1, 1))
