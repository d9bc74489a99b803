"""`oop` and `empirical`, from the options to the report."""

import re
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import binormal_ml as bml

COSTS = "--cost-false-positive 500 --cost-false-negative 10000"
STAKES = {"prevalence": 0.1, "cost_false_positive": 500, "cost_false_negative": 10_000}
INPUTS = Path(__file__).parents[1] / "inference" / "inputs"
PANEL = "oop simulated_readers.csv"


@pytest.fixture
def wide(folder):
    """Four yes/no readers in columns, and a fifth reader's ratings as an algorithm's scores."""
    readings = pd.read_csv("simulated_readers.csv").query("modality == 'MR'")
    table = readings.pivot(index=["case", "truth"], columns="reader", values="rating")
    table = (table.drop(columns="R5") >= 4).astype(int).assign(AI=table.R5 / 10)
    table.reset_index().to_csv("wide.csv", index=False)
    return "wide.csv " + " ".join(f"--rating {name}" for name in table)


def test_a_panel_gives_what_the_library_does(results):
    options = "--study-costs 10,40 --fixed-readers --operated-at 3 --operated-at MR=4"
    oop, practice = results(f"{PANEL} --prevalence 0.1 {COSTS} {options}")
    study = bml.read("simulated_readers.csv")
    settings = STAKES | {"study_costs": [10, 40], "readers": "fixed"}
    assert oop["pvalue"] == approx(bml.compare_oop(study, **settings).pvalue)
    assert (oop["prevalence"], oop["cost_false_negative"]) == ([0.1], 10_000)
    direct = bml.operating_costs(study, at_rating={"CT": 3, "MR": 4}, **settings)
    assert direct.to_dict().items() <= practice.items()


def test_the_answer_comes_with_its_assumptions(run, folder):
    text = run(f"{PANEL} --reader R1 --prevalence 0.1 {COSTS} --report r.html").stdout
    assert text.startswith("Expected cost per patient") and "covariance" not in text
    page = (folder / "r.html").read_text("utf-8")
    assert "false positive costs 500 and a false negative 10,000" in page
    assert "simulated_readers.csv, R1</h1>" in page


@pytest.mark.parametrize("path", ["simulated_readers.csv", INPUTS / "perfect_vs_flat.csv"])
def test_a_panels_cost_has_one_test(results, path):
    [by_mrmc], by_oop = results(f"mrmc '{path}' --slope 1"), results(f"oop '{path}' --slope 1")[0]
    assert [by_mrmc["differences"][0]["pvalue"]] == approx(by_oop["pvalue"])


def test_an_empirical_cost_has_one_difference(results):
    line = "paired.csv --model empirical --slope 1"
    by_compare, by_oop = results(f"compare {line}")[-1], results(f"oop {line}")[-1]
    for key in ("difference", "low", "pvalue"):
        assert [by_compare[key]] == approx(by_oop[key])


def test_risks_are_acted_on_at_the_threshold(results):
    line = f"oop '{INPUTS / 'risk_models.csv'}' --prevalence 0.25 --threshold-probability 0.2"
    curve = results(line)[-1]
    assert curve["net_benefit1"] + curve["net_benefit2"] == approx([0.07625, 0.12875])
    assert results(f"{line} --risks")[-1] == curve
    assert results(f"{line} --no-risks")[-1]["difference"][0] < 0 < curve["difference"][0]


@pytest.mark.parametrize("command", ["mrmc --slope 1", "oop --slope 1"])
def test_two_readers_are_fixed_unless_asked(results, command):
    line = f"{command} simulated_readers.csv --reader R1 --reader R2"
    usual, fixed, random = (
        results(f"{line} {flag}")[0]["pvalue"]
        for flag in ("", "--fixed-readers", "--random-readers")
    )
    assert usual == fixed != random


def test_one_readers_resampled_costs_show_progress(run):
    assert "Resampling" in run("oop paired.csv --model empirical --slope 1").stderr


def test_resampled_costs_show_progress(run):
    assert "Resampling" in run(f"{PANEL} --model empirical --slope 1").stderr


def test_yes_no_readers_are_costed_where_they_operated(results, wide):
    oop, practice = results(f"oop {wide} --standalone AI --prevalence 0.1 {COSTS}")
    assert oop["names"] == ["AI", "readers"] and practice["positive_if"] == ["its best", "≥ 1"]


@pytest.mark.parametrize(
    ("line", "kinds"),
    [
        (f"{PANEL} --condition MR --slope 1", "reader_points"),
        (f"{PANEL} --model empirical --slope 0.5,2", "oop"),
        (f"{PANEL} --model proper --prevalence 0.1 --threshold-probability 0.05,0.2", "oop"),
        (
            f"oop paired.csv counts.csv --prevalence 0.1 {COSTS}",
            "fit fit oop_ranking optimal_points",
        ),
        (f"oop appendicitis.csv --model empirical --prevalence 0.1 {COSTS}", "empirical oop"),
        ("oop counts.csv --operated-at 3 --slope 1,2", "fit optimal_points operating_costs"),
    ],
)
def test_each_kind_of_source_is_analysed_drawn_and_reported(results, folder, line, kinds):
    found = results(f"{line} --report r.html --csv t.csv --curves c.csv")
    assert [result["kind"] for result in found] == kinds.split()
    assert "<img" in (folder / "r.html").read_text("utf-8")
    assert len(pd.read_csv("c.csv")) > 10


def test_cutoffs_are_chosen_by_each_criterion_and_marked(results, folder):
    criteria = f"--prevalence 0.1 {COSTS} --required-sensitivity 0.9 --required-specificity 0.9"
    _, _, *chosen = results(f"empirical appendicitis.csv --rating wbc {criteria}")
    assert [each["criterion"] for each in chosen] == [
        "Youden's index",
        "expected cost",
        "a required sensitivity of 0.9",
        "a required specificity of 0.9",
    ]
    assert all(each["cutoff"] and each["lr_positive_low"] for each in chosen)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{PANEL} --prevalence 10 {COSTS}", "For 10%, give 0.1"),
        ("empirical counts.csv --prevalence 10", "For 10%, give 0.1"),
        (f"empirical counts.csv {COSTS}", "--prevalence"),
        (f"{PANEL} --prevalence 0.1 --cost-false-positive -5 --cost-false-negative 1", "positive"),
        (f"{PANEL} --method joint", "with several readers"),
        (f"{PANEL} --operated-at 3 --operated-at 4", "NAME=RATING"),
        ("oop paired.csv --slope 1 --risks", "threshold probabilities"),
        ("oop paired.csv --fixed-readers", "several readers"),
        ("oop paired.csv --model empirical --rule tangent", "no tangent"),
        ("oop --a 1,2 --b 1,1 --V 1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1 --operated-at 3", "the data"),
    ],
)
def test_a_mistake_is_named(run, line, message):
    assert message in " ".join(run(line, 2).stderr.split())


def test_optimal_points_and_cutoffs_in_use_have_captions_of_their_own(run, folder):
    run("oop simulated_ai_study.csv --rating recall --slope 1 --report r.html")
    first, second = re.findall("<figcaption>(.*)", (folder / "r.html").read_text("utf-8"))
    assert "own optimal points" in first and "no curve could be fitted" in first
    assert "cutoff that was used" in second and "optimal" not in second
