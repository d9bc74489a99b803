import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import binormal_ml as bml

# Halpern et al. 1996, Table 3. The paper prints no V; this one was inferred from its p-values.
TYPED = (
    "--a 0.9745,1.584 --b 0.6001,0.4421 --names RAR,ESA --V '.06837 -.01339 .02573 -.02086; "
    "-.01339 .02343 .0039 .02428; .02573 .0039 .1442 .04848; -.02086 .02428 .04848 .09066'"
)


@pytest.fixture
def set_p():
    pd.DataFrame(
        {
            "truth": [0] * 6 + [1] * 6,
            "A": [1, 1, 2, 2, 3, 4, 2, 3, 4, 4, 5, 5],
            "B": [1, 2, 1, 3, 4, 3, 1, 3, 3, 5, 4, 4],
            "C": [2, 1, 3, 2, 2, 5, 3, 2, 2, 4, 3, 5],
            "AI": [0.02, 0.1, 0.15, 0.4, 0.35, 0.62, 0.55, 0.3, 0.8, 0.91, 0.77, 0.97],
        }
    ).melt("truth", var_name="modality", value_name="rating", ignore_index=False).to_csv(
        "p.csv", index_label="case"
    )


def test_fit_prints_results_and_says_what_it_read_apart(run):
    result = run("fit counts.csv")
    assert "1.3205" in result.stdout and "60 negative, 50 positive" in result.stderr
    assert "Format" not in result.stdout and "1.3205" not in result.stderr
    assert "Their correlation" in run("fit counts.csv --full").stdout


def test_compare_is_short_and_full_has_the_rest(run):
    short, full = (run(f"compare paired.csv {more}").stdout for more in ("", "--full"))
    assert len(short.splitlines()) <= 25 and short.count("−0.009 (−0.107, 0.090)") == 1
    assert full.startswith(short)
    for words in ("three-part", "0.8549", "Their covariance, V", "Methods."):
        assert words in full and words not in short


def test_a_margin_with_no_direction_is_tested_both_ways(results):
    line = "compare paired.csv --margin 0.05"
    both, directed = results(line)[-1], results(f"{line} --reference A")[-1]
    assert directed["names"] == ["B", "A"] and "reverse" not in directed
    assert both["reverse"]["pvalue"] == directed["pvalue"] != both["pvalue"]


def test_an_auc_that_is_asked_for_is_the_only_one(run):
    printed = run("fit counts.csv --confidence-level 0.9").stdout
    assert "90% CI" in printed and "95%" not in printed and "1.3205" in printed


def test_a_cutpoint_leads(run):
    printed = run("empirical appendicitis.csv --rating wbc --cutpoint 12000").stdout
    assert printed.startswith("With wbc ≥ 12000") and "Youden" not in printed


def test_regress_gives_curves_at_chosen_values(results):
    line = "regress simulated_screening.csv --location age --at age=40,70 --compare"
    model = bml.regress(bml.read("simulated_screening.csv"), "age")
    assert results(line)[-1]["pvalue"] == approx(bml.compare(model.at(age=[40, 70])).pvalue)


def test_json_names_its_origin(run):
    saved = json.loads(run("fit counts.csv --json --information observed").stdout)
    assert (saved["format_version"], saved["package_version"]) == (2, bml.__version__)
    digest = hashlib.sha256(Path("counts.csv").read_bytes()).hexdigest()
    assert saved["inputs"][0]["sha256"] == digest
    assert saved["options"]["information"] == "observed"
    fit = bml.fit(bml.read("counts.csv"), information="observed")
    assert saved["results"][0]["covariance"] == fit.covariance.tolist()


def test_index_options(results):
    _, *estimates = results(
        "fit counts.csv --partial-area 0,0.2 --partial-area-tpf 0.8,1 --scale mcclish "
        "--tpf-at-fpf 0.1 --fpf-at-tpf 0.9 --slope 0.5:1:0.5 --confidence-level 0.9"
    )
    indices = [
        bml.PartialArea(fpf=(0, 0.2), scale="mcclish"),
        bml.PartialArea(tpf=(0.8, 1), scale="mcclish"),
        *(bml.TPF(0.1), bml.FPF(0.9), bml.OptimalCost(0.5), bml.OptimalCost(1)),
    ]
    fit = bml.fit(bml.read("counts.csv"))
    assert [(own["low"], own["high"]) for own in estimates] == [
        approx(fit.estimate(index).confidence_interval(0.9)) for index in indices
    ]


def test_resampling_depends_on_the_seed_alone(results):
    line = "fit counts.csv --bootstrap 1500 --goodness-of-fit 200 --seed"
    first = results(f"{line} 1")
    assert [own["kind"] for own in first] == ["fit", "goodness_of_fit", "estimate"]
    assert first == results(f"{line} 1 --workers 2") != results(f"{line} 2")
    assert "jackknife" in results("compare paired.csv --jackknife")[-1]["method"]


def test_a_degenerate_reader_does_not_stop_the_others(run, results):
    study = pd.read_csv("simulated_readers.csv")
    perfect = (study.reader == "R2") & (study.modality == "MR")
    study.loc[perfect, "rating"] = 1 + 4 * study.truth[perfect]
    study.to_csv("study.csv", index=False)
    fits = [own for own in results("fit study.csv --area", 3) if own["kind"] == "fit"]
    assert [own["reader"] for own in fits if own["status"] == "degenerate"] == ["R2"]
    assert len(fits) == 5
    assert "Warning: Reader 'R2': 'MR' has no fitted curve" in run("fit study.csv", 3).stderr
    assert "--model empirical" in run("compare study.csv --reader R2 --plot p.svg", 3).stderr
    assert "--reader" in run("compare study.csv", 2).stderr
    assert "No curve could be fitted" in run("mrmc study.csv --model binormal").stderr


def test_three_part_table_matches_corroc2_and_the_paper(results):
    assert results("compare paired.csv")[-1]["area"]["classical"]["statistic"] == approx(
        -0.1829, abs=1e-4
    )
    table = results(f"compare {TYPED} --rule tangent --large-sample")[-1]
    assert [test["pvalue"] for test in table["tpf"][:4]] == approx(
        [0.03, 0.03, 0.05, 0.08], abs=7e-3
    )
    assert table["oop"]["pvalue"] == approx([0.9, 0.02, 0.02, 0.03, 0.03, 0.03, 0.03], abs=7e-3)


@pytest.mark.parametrize(
    ("request_", "index"), [("AREA", "area"), ("BIV", "whole curve"), ("TPF\n.2", "TPF at FPF 0.2")]
)
def test_corroc2_input_gets_its_test(results, request_, index):
    classes = pd.read_csv("paired.csv").groupby("truth")[["A", "B"]]
    pairs = "".join(rows.to_csv(sep=" ", header=False, index=False) + "*\n" for _, rows in classes)
    Path("old.txt").write_text(f"CT\n5\n5\nMR\n5\n5\n{pairs}{request_}\n")
    assert results("compare old.txt")[1]["index"] == results("fit old.txt")[1]["index"] == index


def test_empirical_hypotheses(results, set_p):
    line = "compare p.csv --model empirical --condition A --condition B"
    assert results(f"{line} --alternative greater")[-1]["pvalue"] == approx(0.1103, abs=1e-4)
    curves = bml.empirical(bml.read("p.csv"))
    margin = results(f"{line} --margin 0.05")[-1]
    assert margin["pvalue"] == bml.compare(curves, conditions=["A", "B"], margin=0.05).pvalue
    assert "reverse" not in margin
    assert results(f"{line} --condition C")[-1]["pvalue"] == approx(0.0357, abs=1e-4)


def test_standalone_algorithm(results, set_p):
    line = "mrmc p.csv --reader-column modality --condition-column '' --standalone AI"
    assert results(line)[0]["pvalue"] == approx(0.0927, abs=1e-4)


def test_independent_samples(run, results):
    Path("other.csv").write_text("rating,negative,positive\n1,33,3\n2,6,2\n3,6,2\n4,11,11\n5,2,33")
    test = results("compare counts.csv other.csv --area")[-1]
    assert test["names"] == ["counts", "other"] and "independent" in test["method"]
    assert test["standard_error"] == approx(np.hypot(0.0378, 0.0296), abs=1e-4)
    for name in ("counts", "other"):
        Path(f"{name}.json").write_text(run(f"fit {name}.csv --json").stdout)
    assert results("compare counts.json other.json --area")[-1] == test
    tables = {name: pd.read_csv(f"{name}.csv") for name in ("counts", "other")}
    pd.concat(tables, names=["modality"]).reset_index(0).to_csv("both.csv", index=False)
    assert "--independent" in run("compare both.csv", 2).stderr
    assert results("compare both.csv --independent --area")[-1] == test
    assert len(results("fit both.csv")) == 2


def test_shared_cases_do_not_pass_as_independent(run):
    assert "not independent" in run("compare paired.csv paired.csv --condition A", 2).stderr
    for name in "AB":
        Path(f"{name}.json").write_text(run(f"fit paired.csv --condition {name} --json").stdout)
    assert "not independent" in run("compare A.json B.json", 2).stderr


def test_a_saved_fit_stands_for_the_data(run, results):
    Path("fit").write_text(run("fit simulated_readers.csv --json").stdout, encoding="utf-16")
    chosen = "--reader R3 --condition MR --condition CT"
    saved, fresh = (
        results(f"oop {file} {chosen}")[-1] for file in ("fit", "simulated_readers.csv")
    )
    assert saved["pvalue"] == approx(fresh["pvalue"], abs=1e-6)
    assert saved["points"]["MR"]["positive_if"] == fresh["points"]["MR"]["positive_if"]
    assert "--reader" in run("oop fit", 2).stderr
    for option in ("--model proper", "--jackknife", "--lower-is-positive"):
        assert option in run(f"compare fit --reader R3 {option}", 2).stderr


def test_oop_from_costs(results):
    costs = "--prevalence 0.2 --cost-false-positive 1 --cost-false-negative 8"
    sweep = results(f"oop paired.csv {costs} --study-cost-difference 0.1")[-1]
    assert (sweep["slope"], sweep["lam"]) == (approx([0.5]), approx(1.6))
    single = results(f"oop counts.csv {costs}")[-1]
    assert (single["kind"], single["points"]["ratings"]["slope"]) == ("optimal_points", [0.5])


def test_empirical_tables(results):
    curve, table, youden, cost, square = (
        own
        for own in results(
            "empirical appendicitis.csv --condition wbc --variance hanley-mcneil --slope 3 "
            "--cutpoint 10000 --prevalence 0.1"
        )
        if own["kind"] != "estimate"
    )
    assert curve["area"]["standard_error"] == approx(0.064496, abs=1e-6)
    assert len(table["tp"]) == 38
    assert (youden["positive_if"], cost["positive_if"]) == (["≥ 10000"], ["≥ 10000"])
    assert (square["tp"], square["tn"], square["ppv"]) == ([16], [17], [approx(0.08 / 0.215)])


def test_reading_options_reach_the_reader(run, results):
    rows = zip(["ok"] * 4 + ["ill"] * 4, ["1", "1", "2", "3", "2", "3", "4a", "5"], strict=True)
    Path("labels.csv").write_text("x,y\n" + "".join(f"{t},{r}\n" for t, r in rows))
    line = "empirical labels.csv --truth x --rating y --positive ill --order 1,2,3,4a,5"
    assert results(line)[0]["area"]["estimate"] == 0.875
    assert "Warning: The AUC of 'y' is 0.125" in run(f"{line} --lower-is-positive").stderr
    areas = results("empirical appendicitis.csv --lower-is-positive-in wbc")[0]["area"]["estimate"]
    assert areas == approx([1 - 0.83875, 0.56625])


def test_mrmc_options(results):
    study, line = bml.read("simulated_readers.csv"), "mrmc simulated_readers.csv"
    expected = bml.mrmc(study, readers="fixed", covariance="delong")
    assert results(f"{line} --fixed-readers --covariance delong")[0]["pvalue"] == expected.pvalue
    sweep, models = results(f"{line} --slope 0.5,1 --model binormal --all-models --bootstrap 20")
    assert [own["model"] for own in models["results"]][::2] == ["empirical", "binormal", "proper"]
    assert models["results"][2:4] == sweep["results"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit missing.csv", "Cannot read"),
        ("fit .", "Cannot read"),
        ("fit paired.csv --condition C", "no condition 'C'"),
        ("fit counts.csv --bootstrap 9 --jackknife", "contradict"),
        ("fit counts.csv --partial-area 0.2", "0 ≤ low < high ≤ 1"),
        ("fit counts.csv --workers 0 --jackknife", "workers"),
        ("compare counts.csv", "only one curve"),
        ("compare paired.csv --variance hanley-mcneil", "--model empirical"),
        ("compare paired.csv --sensitivity-at 3", "--model empirical"),
        ("compare paired.csv --a 1,2", "with a file"),
        ("compare --a 1,2 --b 1,1", "--V"),
        ("compare --a 1,2 --b 1,1 --V 1,0,0,1", "all 16"),
        ("oop paired.csv --slope 0", "positive"),
        ("oop paired.csv --slope 1:0:1", "FROM:TO:STEP"),
        ("oop paired.csv --slope one", "not a list of numbers"),
        ("oop paired.csv --prevalence 0.2", "--cost-false-positive"),
        ("oop paired.csv --study-cost-difference 1", "--lambda"),
        ("mrmc paired.csv", "--fixed-readers"),
        ("compare paired.csv --margin 0.1 --margin 0.2", "more than once"),
        ("compare paired.csv --reference C", "'A', 'B'"),
        ("fit counts.csv --rule tangent", "without --slope"),
        ("fit counts.csv --scale mcclish", "without --partial-area"),
        ("fit counts.csv --seed 1", "without --bootstrap"),
        ("fit counts.csv --axes deviate", "without --plot"),
        ("mrmc simulated_readers.csv --seed 1", "without --bootstrap"),
        ("mrmc simulated_readers.csv --in-sequence", "two or more endpoints"),
        ("mrmc simulated_readers.csv --fixed-readers --random-readers", "contradict"),
        ("regress simulated_screening.csv --location age --at age=40:70:10", "age=40,50,60,70"),
    ],
)
def test_mistakes_get_a_message(run, line, message):
    result = run(line, 2)
    assert message in result.stderr and not result.stdout
