"""Simulation draws what was planned, and analyses it as a user would."""

import numpy as np
import pandas as pd
import pytest

import binormal_ml as bml
from binormal_ml import Population
from validation.planning import random_plans, simulated
from validation.planning.peers import REFERENCE

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PAIR = Population(0.87, categories=5), Population(0.80, categories=5)
HIGH = Population(0.97, categories=5), Population(0.88, categories=5)


def test_simulation_corrects_a_formula_that_is_far_off():
    options = {"correlation": 0.6, "n_negative": 110, "n_positive": 12}
    plan = bml.power(*HIGH, **options)
    found = simulated.checked(("", HIGH, options), plan, 1, 1500).power
    assert plan.method == "simulation"
    assert plan.power == pytest.approx(found, abs=0.05)
    assert 0.09 / plan.standard_error > 1.8  # by which the power would be over 40%
    assert plan.power < 0.35


def test_a_panels_power_is_that_of_mrmc_on_studies_by_roe_and_metz():
    size, generator = {"n_readers": 3, "n_negative": 40, "n_positive": 30}, np.random.default_rng(0)
    alike = bml.ReaderVariability(reader_range=0, difference_range=0, reader_correlation=0.6)
    studies = (
        bml.simulate_study(*PAIR, **size, reader_variances=(0, 0), rng=generator)
        for _ in range(400)
    )
    found = np.mean([bml.mrmc(study).pvalue < 0.05 for study in studies])
    plan = bml.power(*PAIR, correlation=0.5, variability=alike, **size)
    assert plan.power == pytest.approx(found, abs=0.06)


@pytest.mark.parametrize(
    ("categories", "options"),
    [
        (5, {}),
        (None, {}),
        (5, {"n_groups": 2, "readers": "fixed"}),
        (5, {"cases": "fixed"}),
        (5, {"independent": True, "n_groups": 2}),
        (5, {"index": bml.Specificity(3)}),
        (5, {"index": bml.OptimalCost(1)}),
    ],
    ids=str,
)
def test_panels_analysed_together_get_what_mrmc_gives_each(categories, options):
    pair = (Population(area, categories=categories) for area in (0.87, 0.8))
    plan = bml.sample_size(*pair, width=0.15, n_readers=4, n_simulations=3, **options)
    truth, groups = plan.study.endpoints[0].truth, options.get("n_groups", 1)
    sizes = plan.n_negative, plan.n_positive if len(plan.index.classes) == 2 else 2
    fixed = next((name for name in ("readers", "cases") if name in options), "")
    positive, widths = np.repeat([0, 1], sizes), []
    for ratings in truth.draw([0, 1, 0, 0], 3, 4, sizes, fixed):
        rows = [
            (i, j, k + 10_000 * i * options.get("independent", 0), positive[k], rating)
            for (i, j, k), rating in np.ndenumerate(ratings)
            if j % groups == k % groups
        ]
        frame = pd.DataFrame(rows, columns=["modality", "reader", "case", "truth", "rating"])
        shared = {k: v for k, v in options.items() if k != "n_groups"} | {"index": truth.index}
        widths.append(np.ptp(bml.mrmc(frame, **shared).differences[0].confidence_interval()))
    # A fitted index's jackknife is centred within each class here, which hardly matters.
    fitted = isinstance(plan.index, bml.OptimalCost)
    assert plan.simulated.width == pytest.approx(np.mean(widths), rel=1e-3 if fitted else 1e-9)


def test_a_size_has_the_power_in_simulation_with_little_to_spare():
    plan = bml.sample_size(*HIGH, correlation=0.6, power=0.9)
    same, fewer = (
        bml.power(*HIGH, correlation=0.6, n_cases=n).power
        for n in (plan.n_cases, int(0.92 * plan.n_cases))
    )
    assert fewer < 0.9 <= same == plan.power
    assert "1,600 simulated studies of this size (seed 0)" in plan.protocol
    assert plan.sensitivity["power"][2] == plan.to_frame().power.item() == plan.power


def test_a_power_that_rises_faster_than_the_formulas_is_not_overshot():
    pair = Population(0.99, categories=5), Population(0.88, categories=5)
    assert 0.8 <= bml.sample_size(*pair, correlation=0.6).power < 0.83


def test_a_simulated_width_is_met():
    plan = bml.sample_size(HIGH[0], width=0.08, n_simulations=400)
    assert plan.width <= 0.08
    assert plan.simulated.width == pytest.approx(plan.width, rel=0.05)


def test_a_one_sided_test_is_simulated_on_its_own_side():
    options = {"n_cases": 60, "correlation": 0.6}
    greater = bml.power(*HIGH, alternative="greater", **options).power
    assert greater == pytest.approx(bml.power(*HIGH[::-1], alternative="less", **options).power)
    assert greater > bml.power(*HIGH, **options).power > 0.3


def test_only_the_plans_own_row_is_not_rough():
    table = bml.sample_size(*PAIR, correlation=0.6, n_readers=5).to_frame()
    assert table.rough.tolist() == (table.n_readers != 5).tolist()


def test_a_simulated_plan_with_costs_is_the_cheapest_of_its_table():
    prices = {"cost_per_case": 100, "cost_per_reading": 3}
    plan = bml.sample_size(*PAIR, correlation=0.6, variability=bml.ReaderVariability(), **prices)
    assert plan.cheapest["cost"] == pytest.approx(plan.cost, rel=0.01)


def test_a_very_large_study_is_left_to_the_formula_and_says_so():
    plan = bml.sample_size(PAIR[0], Population(0.868, categories=5), correlation=0.6)
    assert plan.method == "formula"
    assert "not simulated unless you ask" in plan.summary()
    with pytest.raises(bml.DataError, match="past the"):
        bml.power(*PAIR, n_readers=100, n_cases=10**6, n_simulations=1)


def test_a_pilots_cost_near_a_corner_is_planned_as_its_populations_is():
    pair = Population(0.85, 0.6, 5), Population(0.75, 0.6, 5)
    pilot = bml.fit(bml.simulate(*pair, n_negative=5000, n_positive=5000, correlation=0.6, rng=0))
    options = {"index": bml.OptimalCost(0.3), "n_cases": 256}
    conjectured = bml.power(*pair, correlation=0.6, **options)
    plan = bml.power(pilot, difference=conjectured.to_dict()["true_value"], **options)
    assert plan.method == conjectured.method == "simulation"
    assert plan.power == pytest.approx(conjectured.power, abs=0.04)


@pytest.mark.parametrize(
    ("design", "order"), [("crossed", (0, 1)), ("crossed", (1, 0)), ("readers_in_modality", None)]
)
def test_an_algorithm_and_nested_readers_are_simulated_with_the_pilots_variances(design, order):
    study = bml.read(REFERENCE / "designs" / f"{design}_a.csv")
    if design == "crossed":
        study = bml.mrmc(study.select(conditions="A"), standalone="R01")
    goal = {"difference": 0.03, "margin": 0.05, "conditions": order}
    plan = bml.power(study, **goal, n_readers=8, n_cases=150, n_simulations=500)
    assert plan.method == "formula"
    assert plan.simulated.power == pytest.approx(plan.power, abs=0.06)
    if order != (1, 0):  # there, the algorithm is more like the readers than can be drawn
        assert plan.simulated.width == pytest.approx(plan.width, rel=0.05)


def test_typed_components_are_simulated_with_those_components():
    typed = bml.VarianceComponents(
        error=0.0016, cov1=0.0007, cov2=0.0005, cov3=0.0003, interaction_variance=0.0003,
        n_negative=60, n_positive=40, value=0.85,
    )  # fmt: skip
    plan = bml.power(typed, difference=0.05, n_readers=8, n_cases=200, n_simulations=500)
    assert not plan.notes
    assert plan.simulated.power == pytest.approx(plan.power, abs=0.06)
    assert plan.simulated.width == pytest.approx(plan.width, rel=0.05)


def test_a_seed_gives_one_answer_and_progress_is_told():
    told, options = [], {"correlation": 0.5, "n_cases": 100, "n_simulations": 50}
    first = bml.power(*PAIR, **options, progress=lambda *done: told.append(done))
    assert first.to_dict() == bml.power(*PAIR, **options).to_dict()
    assert first.simulation != bml.power(*PAIR, **options, rng=1).simulation
    assert told == sorted(told)
    assert [done == total for done, total in told].index(True) == len(told) - 1


def test_a_plan_of_the_validation_holds_and_could_miss(monkeypatch):
    [case] = [case for case in simulated.plans() if case[0] == "One curve, against 0.9"]
    assert simulated.row(case, 0, 300)[1]
    monkeypatch.setattr(simulated, "TOLERANCE", -1)
    assert not simulated.row(case, 0, 10)[1]


def test_a_random_plan_is_drawn_from_its_seed():
    assert random_plans.drawn(1002)[0] == random_plans.drawn(1002)[0] != random_plans.drawn(1)[0]
