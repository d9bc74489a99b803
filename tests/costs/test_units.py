"""Costs in the user's own units, along each axis, and among three or more conditions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import binormal_ml as bml
from tests.samples import simulated_pair

COSTS = {"cost_false_positive": 500, "cost_false_negative": 10_000}


@pytest.fixture(scope="module")
def both():
    return bml.fit(simulated_pair(1))


@pytest.fixture(scope="module")
def three():
    return bml.from_parameters([1.3, 1.9, 0.5], [0.5, 1.2, 1], np.eye(6) / 400, names=list("XYZ"))


def test_figures_are_costs_a_patient_with_or_without_the_tests_own_costs(both):
    oop = bml.compare_oop(both, prevalence=0.1, **COSTS)
    by_hand = 0.1 * 10_000 * (1 - oop.tpf) + 0.9 * 500 * oop.fpf
    assert_allclose(oop.expected_cost, by_hand)
    assert oop.difference == approx(by_hand[0, 0] - by_hand[0, 1])
    bare = bml.compare_oop(both, slopes=0.45)
    assert_allclose(oop.confidence_interval(), 1000 * np.array(bare.confidence_interval()))
    assert oop.pvalue == approx(bare.pvalue)

    dearer = bml.compare_oop(both, prevalence=0.1, **COSTS, study_costs={"B": 30, "A": 100})
    assert_allclose(dearer.expected_cost, np.add(by_hand, [100, 30]))
    assert_allclose(dearer.confidence_interval(), np.add(oop.confidence_interval(), 70))
    same = bml.compare_oop(both, prevalence=0.1, **COSTS, study_cost_difference=70)
    assert same.pvalue == approx(dearer.pvalue)


def test_patients_are_counted_for_each_test_and_for_calling_everyone_alike(both):
    oop = bml.compare_oop(both, prevalence=0.1, **COSTS)
    table = oop.outcome_columns()
    assert table["misses"] == approx([*100 * (1 - oop.tpf[0]), 100, 0])
    assert table["false_alarms"] == approx([*900 * oop.fpf[0], 0, 900])
    assert table["expected_cost"] == approx([*oop.expected_cost[0], 1000, 450])
    low, high = both.estimate(bml.OptimalCost(0.45)).confidence_interval()
    assert_allclose([table["low"][:2], table["high"][:2]], 1000 * (1 + np.array([low, high])))


def test_a_sweep_against_prevalence_is_each_prevalence_in_turn(both):
    prevalences, settings = [0.02, 0.1, 0.3], COSTS | {"study_cost_difference": 40}
    frame = bml.compare_oop(both, prevalence=prevalences, **settings).to_frame()
    assert frame.prevalence.tolist() == prevalences
    for row, prevalence in enumerate(prevalences):
        alone = bml.compare_oop(both, prevalence=prevalence, **settings).to_frame()
        assert_allclose(*(f.select_dtypes(float).iloc[i] for f, i in ((frame, row), (alone, 0))))


def test_ranges_along_the_prevalence_end_where_the_test_does(three):
    settings = COSTS | {"conditions": ["X", "Z"], "study_cost_difference": 60}
    oop = bml.compare_oop(three, prevalence=[0.005, 0.1], **settings)
    dearer, cheaper = sorted(oop.significant_ranges(False), reverse=True)
    assert (dearer.better, cheaper.better) == ("Z", "X")
    edges = oop.scenarios.position_at(np.array([dearer.low, cheaper.high]))
    assert bml.compare_oop(three, prevalence=edges, **settings).pvalue == approx(0.05, abs=1e-5)


def test_net_benefit_is_that_of_decision_curves(both):
    risks = np.array([0.05, 0.2, 0.4])
    oop = bml.compare_oop(both, prevalence=0.2, threshold_probability=risks)
    frame, odds = oop.to_frame(), risks / (1 - risks)
    assert_allclose(frame.net_benefit1, 0.2 * frame.tpf1 - 0.8 * frame.fpf1 * odds)
    assert_allclose(frame.all_positive, 0.2 - 0.8 * odds, atol=1e-15)
    assert_allclose(frame.difference, frame.net_benefit2 - frame.net_benefit1)
    assert (frame.all_negative == 0).all() and oop.slopes[1] == approx(1)


def test_three_conditions_are_ranked_at_each_slope(three):
    [crossing] = bml.compare_oop(three, conditions=["X", "Y"]).crossings
    ranking = bml.compare_oop(three, slopes=[0.4, crossing * 1.01, 6])
    assert ranking.cheapest == ["Y", "X", "X"]
    assert ranking.contenders == [(), ("Y",), ()]
    assert [stretch.better for stretch in ranking.cheapest_ranges] == ["Y", "X"]
    assert ranking.cheapest_ranges[0].high == approx(crossing)


def test_a_ranking_allows_for_every_pair(three):
    frame = bml.compare_oop(three, slopes=6).to_frame().set_index("condition")
    pair = bml.compare_oop(three, slopes=6, conditions=["Y", "X"])
    assert frame.adjusted_pvalue["Y"] == approx(3 * pair.pvalue[0], rel=1e-3)
    limits = np.ravel(pair.confidence_interval(1 - 0.05 / 3))
    assert [frame.low["Y"], frame.high["Y"]] == approx(limits, rel=1e-4)


def test_a_tests_own_cost_can_change_the_ranking(three):
    settings = COSTS | {"prevalence": 0.05}
    assert bml.compare_oop(three, **settings).cheapest != ["Z"]
    assert bml.compare_oop(three, **settings, study_costs=[400, 400, 0]).cheapest == ["Z"]


def test_a_cutoff_that_does_worse_than_calling_nobody_is_not_advised():
    # Made up. The strictest cutoff has FPF 2/95 and TPF 16/90, which at slope 9.95 does harm.
    ratings = bml.Ratings.from_counts([33, 44, 11, 3, 2, 2], [9, 14, 15, 17, 19, 16])
    settings = {"prevalence": 0.005, "cost_false_positive": 1, "cost_false_negative": 20}
    points = bml.optimal_points(bml.fit(ratings), **settings)
    advice = points.cutoffs(0)
    assert 0 < points.fpf[0, 0] < 2 / 95 and advice["beyond_data"].all()
    assert advice["positive_if"] == ["none positive"] and advice["passed_over"].all()
    assert "≥ 6, but on these cases it costs more than calling everyone" in points.notes[0].text


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("For 10%, give 0.1", COSTS | {"prevalence": 10}),
        ("prevalence is 0.0", COSTS | {"prevalence": [0.1, 0]}),
        ("false negative is -1", COSTS | {"prevalence": 0.1, "cost_false_negative": -1}),
        ("one prevalence", {"prevalence": [0.1, 0.2], "threshold_probability": 0.1}),
        ("For 20%", {"prevalence": 0.1, "threshold_probability": 20}),
        ("Give either", COSTS | {"prevalence": 0.1, "threshold_probability": 0.1}),
        ("Leave it out", COSTS | {"prevalence": 0.1, "lam": 5}),
        ("not negative", COSTS | {"prevalence": 0.1, "study_costs": [-1, 2]}),
        ("each of 'A', 'B'", COSTS | {"prevalence": 0.1, "study_costs": {"A": 1}}),
        ("A name in study_costs", COSTS | {"prevalence": 0.1, "study_costs": {"C": 1}}),
        ("These curves are binormal", {"model": "proper"}),
        ("one study", {"standalone": "A"}),
    ],
)
def test_bad_settings_are_refused(both, message, options):
    with pytest.raises(bml.DataError, match=message):
        bml.compare_oop(both, **options)
