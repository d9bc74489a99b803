"""Curves at chosen covariates, the adjusted curve, and what is shown of them."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import ndtr

import binormal_ml as bml
from binormal_ml.cli.commands import commands
from tests.regression.studies import Twin, frame, regress
from tests.test_results import assert_presentable

TABLE = frame()
POINTS = {"age": [50, 70], "site": ["east", "west"]}


@pytest.fixture(scope="module")
def model():
    return regress(TABLE, "age + site", "site")


def test_rows_may_come_in_any_form(model):
    rows = pd.DataFrame(POINTS)
    for form in (rows, pl.DataFrame(POINTS), rows.to_dict("records"), rows.assign(other=1)):
        assert_allclose(model.at(form).V, model.at(**POINTS).V)
    assert model.at(age=50, site=["east", "east"]).names[1] == "age 50, site east (2)"
    assert model.grid(age=[50, 70]).shape == (6, 2)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"age": 50}, "Give a value of 'site'"),
        ({"age": 50, "site": "south"}, "site = 'south'"),
        ({"age": np.nan, "site": "east"}, "finite numbers"),
        ({"age": [1, 2, 3], "site": ["east", "west"]}, "one per curve"),
        ({"age": np.arange(2000), "site": "east"}, "1,000 at a time"),
        ({"age": 1e300, "site": "east"}, "too far outside"),
        ({"age": [], "site": "east"}, "0 curves"),
    ],
)
def test_bad_rows_are_refused(model, values, words):
    with pytest.raises(bml.DataError, match=words):
        model.at(values)


def test_extrapolation_is_flagged(model):
    with pytest.warns(bml.ExtrapolationWarning, match="as at 120"):
        curves = model.at(age=[60, 120], site="east")
    assert curves.extrapolated.tolist() == [False, True]
    assert {note.kind for note in curves.estimate().notes} == {"extrapolation"}


@pytest.mark.parametrize("narrow", [0, 1])
def test_extrapolation_is_judged_in_each_class(narrow):
    table = frame(size=600).query(f"truth != {narrow} or age < 55")
    model, oldest = regress(table, "age"), table.query(f"truth == {narrow}")["age"].max()
    words = (
        f"{('negative', 'positive')[narrow]} cases[a-z ]* from [0-9.]+ to {oldest:g}.* at 70, is"
    )
    with pytest.warns(bml.ExtrapolationWarning, match=words):
        assert model.at(age=[50, 70]).extrapolated.tolist() == [False, True]
    assert max(model.at().covariates["age"]) == oldest
    [line] = model.plot("covariate", ax=Figure().add_subplot()).lines
    assert line.get_xdata().max() == oldest
    assert ("extrapolation" in [note.kind for note in model.adjusted.notes]) == (narrow == 0)


def test_classes_that_share_no_values_are_flagged():
    model = regress(TABLE.query("truth == (age > 60)"), "age")
    assert "extrapolation" in model.summary()
    assert [plot.kind for plot in model.plots()] == ["adjusted"]


@pytest.mark.parametrize("index", [bml.Area(), bml.WholeCurve()])
def test_the_overall_test_of_many_curves_is_simess(model, index):
    test = bml.compare(model.at(model.grid(age=[50, 70])), index=index, adjust="fdr_bh")
    assert test.pvalue == pytest.approx(min(pair.adjusted_pvalue for pair in test.pairwise))
    assert any("Simes" in method.text for method in test.methods)


def test_the_summary_is_the_answer_and_one_table(model):
    table, area = model.manuscript_table(), model.adjusted.estimate()
    assert list(table.index) == ["Covariate-adjusted", "Pooled", *model.at().names]
    assert table.iloc[0, 0] == "{:.3f} ({:.3f}, {:.3f})".format(
        area.value, *area.confidence_interval()
    )
    assert len(model.summary().splitlines()) <= 16
    assert "separation" not in model.summary() and "separation" in model.summary(full=True)


def test_comparisons_use_the_joint_covariance(model):
    curves = model.at(**POINTS)
    given = bml.from_parameters(curves.a, curves.b, curves.V, small_sample=False)
    assert bml.compare(curves).classical.pvalue == pytest.approx(bml.compare(given).pvalue)
    ours, theirs = (bml.compare_oop(each, slopes=[1]) for each in (curves, given))
    assert_allclose(ours.standard_error, theirs.standard_error)
    with pytest.raises(bml.DataError, match="not independent"):
        bml.compare(model.at(age=50, site="east"), model.at(age=70, site="east"))
    with pytest.raises(bml.DataError):
        bml.bootstrap(curves, n_resamples=10)


def test_curves_that_share_b_differ_on_one_degree_of_freedom():
    curves = regress(TABLE, "age").at(age=[50, 70])
    assert bml.compare(curves, index=bml.WholeCurve()).df == 1


@pytest.mark.parametrize("ages", [[60, 60.01], [50, 70], [50, 60, 70], [59, 60, 61, 62]])
def test_curves_that_rest_on_one_coefficient_give_its_test(ages):
    model = regress(TABLE, "age")
    assert bml.compare(model.at(age=ages)).pvalue == pytest.approx(model.tests.pvalue[0], rel=0.3)


def test_each_kind_of_patient_gets_the_cutoff_of_least_cost(model):
    rows = pd.DataFrame({"age": [45, 75], "site": ["east", "west"], "rating": 0})
    params, points = (
        np.r_[model.params, model.cutoffs],
        bml.optimal_points(model.at(rows), slopes=[1]),
    )
    fpf, tpf = (1 - Twin(rows.assign(truth=g)).probabilities(params).cumsum(axis=1) for g in (0, 1))
    best = np.argmin(fpf - tpf, axis=1)
    assert best[0] != best[1]
    for place, k in enumerate(best):
        advice = points.cutoffs(place)
        assert advice["positive_if"] == [f"≥ {k + 2}"]
        assert advice["sensitivity"] == pytest.approx(tpf[place, k])


@pytest.mark.filterwarnings("ignore::binormal_ml.ExtrapolationWarning")
def test_the_adjusted_curve_is_the_mean_over_positive_cases(model):
    curves = model.at(TABLE.query("truth == 1"))
    for index in (bml.Area(), bml.TPF(0.1), bml.PartialArea(fpf=(0, 0.2))):
        assert model.adjusted.estimate(index).value == pytest.approx(
            curves.estimate(index).values.mean()
        )
    areas = curves.estimate()
    variance = areas.covariance.mean() + areas.values.var() / 120
    classical = regress(TABLE, "age + site", "site", small_sample=False).adjusted.estimate()
    assert classical.standard_error == pytest.approx(np.sqrt(variance))
    with pytest.raises(bml.DataError, match="own curve"):
        model.adjusted.estimate(bml.OptimalCost(1))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("formulas", [(), ("age + site", "site")])
@pytest.mark.parametrize(
    "table",
    [
        TABLE.replace({"west": "<b>"}),
        frame(continuous=True),
        TABLE.assign(rating=TABLE["truth"]),
        TABLE.assign(cluster=TABLE["truth"]),
    ],
    ids=["rated", "continuous", "degenerate", "one cluster a class"],
)
def test_results_are_presentable(table, formulas, tmp_path):
    study = bml.read(table, rating="rating", cluster="cluster" if "cluster" in table else None)
    model = bml.regress(study, *formulas)
    for result in (model, model.adjusted, model.at(), *([model.tests] if formulas else [])):
        assert_presentable(result)
    if not model.complete:
        bml.write_report(tmp_path / "report.html", model, model.at())


def test_the_figure_draws_the_index_and_its_band(model):
    ax = bml.plot_covariate(model, at={"site": "west"}, ax=Figure().add_subplot())
    [line], [band] = ax.lines, ax.collections
    curves = model.at(age=line.get_xdata(), site="west")
    assert_allclose(line.get_ydata(), ndtr(curves.a / np.hypot(1, curves.b)))
    assert band.get_paths()[0].vertices[:, 1].min() == pytest.approx(
        curves.estimate().limits().low.min()
    )
    assert len(bml.plot_covariate(model, "age", ax=Figure().add_subplot()).lines) == 3
    with pytest.raises(bml.DataError, match="numeric variables"):
        bml.plot_covariate(model, "site")


def run(table, folder, *words):
    table.to_csv(path := folder / "study.csv", index=False)
    return CliRunner().invoke(commands, ["regress", str(path), *words], catch_exceptions=False)


def test_the_command_gives_the_librarys_figures(model, tmp_path):
    words = [
        "--location",
        "age + site",
        "--scale",
        "site",
        "--at",
        "age=50,70",
        "--at",
        "site=east",
    ]
    report, curves = tmp_path / "report.html", tmp_path / "curves.csv"
    words += [
        "--slope",
        "1",
        "--compare",
        "--json",
        "--report",
        str(report),
        "--curves",
        str(curves),
    ]
    results = {r["kind"]: r for r in json.loads(run(TABLE, tmp_path, *words).stdout)["results"]}
    assert_allclose(results["regression"]["params"], model.params)
    assert_allclose(results["regression"]["tests"]["pvalue"], model.tests.pvalue)
    assert_allclose(results["curves"]["V"], model.at(age=[50, 70], site="east").V)
    assert {"optimal_points", "comparison"} <= results.keys()
    assert "Tosteson" in report.read_text("utf-8")
    assert {"adjusted", "age 50, site east"} <= set(pd.read_csv(curves)["condition"])


def test_the_command_says_how_values_are_given(tmp_path):
    for wrong in ("age=40:70:10", "age", "age=old"):
        refused = run(TABLE, tmp_path, "--location", "age", "--at", wrong)
        assert refused.exit_code == 2 and (
            "age=40,50" in refused.stderr or "numbers" in refused.stderr
        )


def test_the_commands_exit_codes(tmp_path):
    refused = run(TABLE, tmp_path, "--location", "age", "--at", "site=east")
    assert refused.exit_code == 2 and "no variable 'site'" in refused.stderr
    separated = TABLE.assign(rating=np.where(TABLE["site"] == "west", 5, TABLE["rating"]))
    result = run(separated, tmp_path, "--location", "site", "--report", str(tmp_path / "r.html"))
    assert result.exit_code == 3 and "separated" in result.stdout
