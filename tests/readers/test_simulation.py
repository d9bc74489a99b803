"""The simulation of reader studies runs, knows its true values, and can fail."""

import numpy as np
from pytest import approx

import binormal_ml as bml
from validation.readers import study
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


def test_every_scenario_runs():
    for scenario in SCENARIOS:
        assert set(study.error_rates(scenario, POPULATIONS[0], 1).values()) <= {
            0,
            1 / 3,
            1 / 2,
            2 / 3,
            1,
        }


def test_intervals_that_are_too_narrow_are_a_miss(capsys):
    narrow = Scenario("narrow", (2, 3, 30), options={"confidence_level": 0.5}, share=0.3)
    assert not study.run(quick=True, scenarios=[narrow]) and "MISS" in capsys.readouterr().out
