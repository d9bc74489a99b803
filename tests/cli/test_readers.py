"""The mrmc command's endpoints and algorithms, and --by in every command."""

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
    assert run(f"{line} --report r.html --csv t.csv").stdout.startswith("'aided' is significantly")
    page = Path("r.html").read_text("utf-8")
    for words in (
        "design was fully crossed",
        "margin for non-inferiority, 0.05",
        "By density",
        "Arrows",
    ):
        assert words in page
    assert '"specificity (recall)","aided − unaided"' in Path("t.csv").read_text("utf-8")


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
    assert "== density = fatty ==" in run(f"{line} --by density --plot p.svg --curves c.csv").stdout
    assert '"density = fatty"' in Path("c.csv").read_text("utf-8")


def test_by_keeps_several_readers_apart(run):
    printed = run(f"empirical {STUDY} --rating score --condition aided --by experience")
    assert (
        "== experience = junior, reader 'R5' ==" in printed.stdout and "use mrmc" in printed.stderr
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--margin-for specificity 0.05", "no endpoint starts so"),
        ("--decision-order no,yes", "without --decision"),
        ("--decision recall --threshold-in nobody 3", "choose one of"),
        (f"{ALGORITHM} --csv simulated_ai_scores.csv", "input"),
    ],
)
def test_mistakes_are_named(run, options, message):
    assert message in run(f"mrmc {STUDY} --rating score {options}", 2).stderr
