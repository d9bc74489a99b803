"""The simulation of reader studies runs, knows its true values, and can fail."""

from functools import partial

import numpy as np
from pytest import approx

import binormal_ml as bml
from validation import rates
from validation.readers.populations import POPULATIONS, Sample
from validation.readers.scenarios import SCENARIOS, Scenario


def test_the_true_values_are_those_of_a_very_large_study():
    rng = np.random.default_rng(1)
    for fixed, shape in (
        ("readers", (2, 3, 40_000)),
        ("cases", (2, 1500, 60)),
        (None, (2, 300, 3000)),
    ):
        sample = Sample.draw(POPULATIONS[1], shape, rng)
        result = bml.mrmc(sample.study(np.ones(shape, dtype=bool)))
        assert result.means.values == approx(sample.true_areas(fixed), abs=0.015)
    assert sample.decisions()[..., sample.truth].mean() == approx(
        sample.true_sensitivities()[0], abs=0.02
    )


def test_every_scenario_gives_a_rate_that_is_judged():
    for scenario in SCENARIOS:
        outcomes = dict(scenario.outcomes(POPULATIONS[0], np.random.default_rng(0)))
        assert any(name.endswith(tuple(rates.TARGETS)) for name in outcomes)
        assert all(0 <= np.mean(outcome) <= 1 for outcome in outcomes.values())


def test_intervals_that_are_too_narrow_are_a_miss(capsys):
    narrow = Scenario("narrow", (2, 3, 30), options={"confidence_level": 0.5})
    scenario = rates.Scenario("narrow", partial(narrow.outcomes, POPULATIONS[0]), 10)
    assert not rates.run("Narrow", [scenario]) and "MISS" in capsys.readouterr().out
