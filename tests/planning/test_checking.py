"""The check by simulation draws what was planned, and analyses it as a user would."""

import numpy as np
import pandas as pd
import pytest

import binormal_ml as bml
from validation.planning import random_plans, simulated
from validation.planning.peers import REFERENCE

#: In the order in which a trial draws them.
PAIR = bml.Population(0.80, categories=5), bml.Population(0.87, categories=5)


@pytest.mark.parametrize(
    "options",
    [
        {"correlation": 0.5},
        {"correlation": 0.5, "n_groups": 2, "readers": "fixed"},
        {"correlation": 0.5, "cases": "fixed"},
        {"independent": True},
        {"index": bml.Specificity(3), "margin": 0.1},
        {"index": bml.OptimalCost(1)},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_simulated_panel_gets_what_mrmc_gives_its_table(options):
    plan = bml.power(*PAIR, n_readers=4, n_cases=120, **options)
    trial, design = plan.basis.trial(plan.goal, 4, 120), plan.design
    [[ratings]], positive = trial.studies(1, np.random.default_rng(0)), trial.positive
    rows = [
        (i, j, k + 120 * i * design.independent, positive[k], rating)
        for (i, j, k), rating in np.ndenumerate(ratings)
        if j % design.n_groups == k % design.n_groups
    ]
    frame = pd.DataFrame(rows, columns=["modality", "reader", "case", "truth", "rating"])
    shared = {k: v for k, v in options.items() if k not in ("correlation", "n_groups")}
    expected = bml.mrmc(bml.Study.from_frame(frame), **shared).differences[0]
    found = trial.analyse(ratings)
    assert found.pvalue == pytest.approx(expected.pvalue, rel=1e-9)
    assert len(frame) == plan.n_readings


@pytest.mark.parametrize("categories", [5, None])
@pytest.mark.parametrize("level", [0.9, 0.95, 0.99])
@pytest.mark.parametrize("model", ["binormal", "empirical"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_simulated_pair_gets_the_interval_that_compare_gives(categories, level, model):
    pair = (bml.Population(area, 0.8, categories) for area in (0.8, 0.93))
    test = {"index": bml.TPF(0.1), "confidence_level": level}
    plan = bml.power(*pair, correlation=0.6, n_cases=70, model=model, **test)
    trial = plan.basis.trial(plan.goal, 1, 70)
    for ratings in next(trial.studies(5, np.random.default_rng(0))):
        analyse = bml.fit if model == "binormal" else bml.empirical
        scores = {"a": ratings[0, 0], "b": ratings[1, 0]}
        expected = bml.compare(analyse(trial.positive, scores), **test)
        (low, high), found = expected.confidence_interval(), trial.outcome(ratings)
        assert found.succeeded == expected.significant == (found.clearance > 0)
        assert found.width == pytest.approx(high - low, rel=1e-9)


def test_fixed_cases_have_the_planned_difference_and_add_nothing_to_its_variance():
    alike = bml.ReaderVariability(difference_range=0.02, reader_correlation=0.7)
    plan = bml.power(
        *PAIR, correlation=0.4, variability=alike, cases="fixed", n_readers=10, n_cases=80
    )
    trial = plan.basis.trial(plan.goal, 10, 80)
    studies = np.concatenate(list(trial.studies(300, np.random.default_rng(0))))
    differences = [trial.analyse(ratings).difference for ratings in studies]
    assert np.mean(differences) == pytest.approx(plan.goal.true_value, abs=0.003)
    assert np.std(differences) == pytest.approx(plan.standard_error, rel=0.12)


@pytest.mark.parametrize("design", ["crossed", "readers_in_modality"])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_algorithm_and_nested_readers_are_simulated_with_the_pilots_variances(design):
    study = bml.read(REFERENCE / "designs" / f"{design}_a.csv")
    if design == "crossed":
        study = bml.mrmc(study.select(conditions="A"), standalone="R01")
    plan = bml.power(study, difference=0.08, n_readers=8, n_cases=150, n_simulations=400)
    assert plan.simulated.power == pytest.approx(plan.power, abs=0.06)
    assert plan.simulated.width == pytest.approx(plan.width, rel=0.05)


def test_a_seed_gives_one_answer_and_progress_is_told():
    told = []
    options = {"model": "empirical", "correlation": 0.5, "n_cases": 100, "n_simulations": 50}
    first = bml.power(*PAIR, **options, progress=lambda *done: told.append(done)).simulated
    assert first == bml.power(*PAIR, **options).simulated
    assert first != bml.power(*PAIR, **options, rng=1).simulated
    assert (told[0], told[-1]) == ((1, 50), (50, 50))


def test_typed_components_are_simulated_with_those_components():
    typed = bml.VarianceComponents(
        error=0.0016, cov1=0.0007, cov2=0.0005, cov3=0.0003, interaction_variance=0.0003,
        n_negative=60, n_positive=40, value=0.85,
    )  # fmt: skip
    plan = bml.power(typed, difference=0.05, n_readers=8, n_cases=200, n_simulations=500)
    assert not plan.notes
    assert plan.simulated.power == pytest.approx(plan.power, abs=0.06)
    assert plan.simulated.width == pytest.approx(plan.width, rel=0.05)


@pytest.mark.parametrize("name", ["Paired, DeLong", "One curve, against chance"])
def test_a_plan_of_the_validation_holds_and_could_miss(name, monkeypatch):
    [case] = [case for case in simulated.plans() if case[0] == name]
    assert simulated.row(case, 0, 1000)[1]
    monkeypatch.setattr(simulated, "TOLERANCE", -1)
    assert not simulated.row(case, 0, 10)[1]


def test_a_random_plan_is_drawn_from_its_seed_and_holds():
    case = random_plans.drawn(1002)
    assert case[0] == random_plans.drawn(1002)[0]
    assert simulated.row(case, 0, 300)[1]
