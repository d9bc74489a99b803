"""The mrmc command's endpoints and algorithms, and --by in every command."""

import re
from pathlib import Path

import pytest
from pytest import approx

import binormal_ml as bml

STUDY = "simulated_ai_study.csv"
ALGORITHM = "--standalone-file simulated_ai_scores.csv --bootstrap 50"


def test_one_command_gives_the_whole_study(run, results):
    line = f"mrmc {STUDY} --decision recall --margin-for spec 0.05 --by density"
    [result] = results(line)
    margins = {
        each["index"]: each["differences"][0]["margin"] for each in result["overall"]["results"]
    }
    assert margins == {"area": None, "sensitivity (recall)": None, "specificity (recall)": 0.05}
    assert list(result["groups"]) == ["dense", "fatty"] and len(result["interactions"]) == 3
    assert run(f"{line} --report r.html --csv t.csv --curves c.csv").stdout.startswith(
        "AUC was higher"
    )
    assert '"aided","empirical mean"' in Path("c.csv").read_text("utf-8")
    page = Path("r.html").read_text("utf-8")
    for words in ("fully crossed", "margin 5 points", "density = dense", "Arrows run"):
        assert words in page
    assert '"aided","unaided","specificity (recall)"' in Path("t.csv").read_text("utf-8")


def test_each_variable_gets_its_subgroups(results):
    line = f"mrmc {STUDY} --rating score"
    both = results(f"{line} --by density --by experience")
    assert both == results(f"{line} --by density") + results(f"{line} --by experience")


def test_a_margin_stays_with_the_endpoint_that_is_named(results):
    line = f"mrmc {STUDY} --decision recall {ALGORITHM} --matched --margin-for"
    for name, wanted in (("specificity", 2), ("'specificity at matched'", 4), ("AUC", 0)):
        endpoints = results(f"{line} {name} 0.05")[0]["results"]
        assert [i for i, each in enumerate(endpoints) if each["differences"][0]["margin"]] == [
            wanted
        ]


def test_an_algorithm_leaves_the_readers_comparison_alone(results):
    line = f"mrmc {STUDY} --decision recall"
    scores = "--standalone-file simulated_ai_scores.csv --threshold-in AI 0.5"
    alone, beside = (results(each)[0]["results"][1] for each in (line, f"{line} {scores}"))
    for key in ("pvalue", "adjusted_pvalue", "verdict"):
        assert alone["differences"][0][key] == approx(beside["differences"][-1][key])


def test_a_sequence_follows_the_order_typed(results):
    line = f"mrmc {STUDY} --rating score --reference unaided --in-sequence"

    def verdicts(endpoints):
        return [
            own["differences"][0]["verdict"] for own in results(f"{line} {endpoints}")[0]["results"]
        ]

    assert verdicts("--area --specificity-at 50") == ["significant", "not significant"]
    assert verdicts("--specificity-at 50 --area") == ["not significant", "not tested"]


def test_the_remedies_for_two_scales_lead_to_an_answer(run, results):
    line = f"mrmc {STUDY} --rating score --condition unaided {ALGORITHM} --sensitivity-at 50"
    assert "--threshold-in" in run(line, 2).stderr
    [own] = results(f"{line} --threshold-in AI 0.5")
    scores = bml.read("simulated_ai_scores.csv")
    assert own["values"][0][0] == approx(bml.empirical(scores).estimate(bml.Sensitivity(0.5)).value)
    [matched] = results(f"{line} --matched")
    assert matched["index"] == "sensitivity at matched specificity at rating 50"
    assert matched["values"][1] == own["values"][1]


def test_yes_or_no_readers_are_matched_by_default(results):
    [result] = results(f"mrmc {STUDY} --rating recall --condition unaided {ALGORITHM}")
    assert [each["index"].split()[0] for each in result["results"]] == [
        "sensitivity",
        "specificity",
    ]
    assert all("matched" in each["index"] for each in result["results"])


@pytest.mark.parametrize("command", ["fit", "empirical", "compare --model empirical"])
def test_by_gives_each_subgroup_labelled_after_a_summary(command, run, results):
    line = f"{command} {STUDY} --rating score --reader R1"
    summary, *rest = results(f"{line} --by density")
    assert summary["kind"] == "subgroups" and all(
        0 < t["pvalue"] < 1 for t in summary["interactions"]
    )
    assert len(summary["interactions"]) == (1 if command.startswith("compare") else 2)
    dense = [each for each in rest if each.pop("subgroup") == "density = dense"]
    alone = results(f"{line} --where density=dense")
    assert [each | {"digests": 0} for each in dense] == [each | {"digests": 0} for each in alone]
    printed = run(f"{line} --by density --plot p.svg --curves c.csv").stdout
    assert "Between subgroups" in printed
    rows = (
        printed.partition("\ndensity = dense\n")[2],
        run(f"{line} --where density=dense").stdout,
    )
    within, by_itself = (re.search(r"AUC  +(0.*)", text)[1].split() for text in rows)
    assert within == by_itself
    assert '"density = fatty"' in Path("c.csv").read_text("utf-8")


def test_by_keeps_several_readers_apart(run):
    printed = run(f"empirical {STUDY} --rating score --condition aided --by experience")
    assert "== experience = junior, R5 ==" in printed.stdout and "use mrmc" in printed.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--margin-for specificity 0.05", "no endpoint starts so"),
        ("--margin-for AUC 0.05 --margin-for area 0.1", "second margin"),
        ("--decision-order no,yes", "without --decision"),
        ("--decision recall --threshold-in nobody 3", "choose one of"),
        (f"{ALGORITHM} --csv simulated_ai_scores.csv", "input"),
    ],
)
def test_mistakes_are_named(run, options, message):
    assert message in run(f"mrmc {STUDY} --rating score {options}", 2).stderr
