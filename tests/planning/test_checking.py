"""The check by simulation draws what was planned, and analyses it as a user would."""

import numpy as np
import pandas as pd
import pytest

import binormal_ml as bml
from binormal_ml.planning.checking import Trial
from validation.planning import simulated

PAIR = bml.Population(0.87, categories=5), bml.Population(0.80, categories=5)


@pytest.mark.parametrize(
    "options",
    [
        {"correlation": 0.5},
        {"correlation": 0.5, "n_groups": 2, "readers": "fixed"},
        {"independent": True},
        {"index": bml.Specificity(3), "margin": 0.1},
        {"index": bml.OptimalCost(1)},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_simulated_panel_gets_what_mrmc_gives_its_table(options):
    plan = bml.power(*PAIR, n_readers=4, n_cases=120, **options)
    positive, design = np.arange(120) >= 60, plan.design
    trial = Trial(plan.basis, plan.goal, plan.basis.enact(), 4, positive)
    ratings = trial.enactment.truth.draw(positive, 4, False, np.random.default_rng(0))
    rows = [
        (i, j, k + 120 * i * design.independent, positive[k], rating)
        for (i, j, k), rating in np.ndenumerate(ratings)
        if j % design.n_groups == k % design.n_groups
    ]
    frame = pd.DataFrame(rows, columns=["modality", "reader", "case", "truth", "rating"])
    shared = {k: v for k, v in options.items() if k not in ("correlation", "n_groups")}
    expected = bml.mrmc(bml.Study.from_frame(frame), **shared).differences[0]
    found = trial.analyse_panel(ratings).differences[0]
    assert found.pvalue == pytest.approx(expected.pvalue, rel=1e-9)
    assert len(frame) == plan.n_readings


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
    place = [plan[0] for plan in simulated.plans()].index(name)
    assert simulated.row(place, 1000)[1]
    monkeypatch.setattr(simulated, "TOLERANCE", -1)
    assert not simulated.row(place, 10)[1]
