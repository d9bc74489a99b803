"""Formulas, bad input and separated data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import binormal_ml as bml
from tests.regression.studies import frame, regress

TABLE = frame().assign(
    grade=lambda t: t["case"] % 3 + 1,
    months=lambda t: 12 * t["age"],
    size=lambda t: t["truth"] * np.cos(t["case"]),
)


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("~ age", ["age"]),
        ("site:age", ["site[east]:age", "site[north]:age", "site[west]:age"]),
        ("site / age", ["site[north]", "site[west]", "site[east]:age"]),
        ("C(grade, 2)", ["grade[1]", "grade[3]"]),
        ("log(age) + I(age > 60)", ["log(age)", "I(age > 60)"]),
        ("bs(age, df=4)", ["bs(age, df=4)[1]", "bs(age, df=4)[2]"]),
    ],
)
def test_columns_are_named_after_the_formula(formula, columns):
    names = regress(TABLE, formula).param_names[1 : len(columns) + 1]
    assert names == tuple(f"shift: {column}" for column in columns)


@pytest.mark.parametrize("formula", ["bs(age, 4)", "poly(age, 2)", "I(center(age)**2)"])
def test_a_curve_does_not_depend_on_which_others_are_asked_for(formula):
    model = regress(TABLE, formula)
    assert model.at(age=55).a == pytest.approx(model.at(age=[50, 55, 72]).a[1])


def test_comparisons_count_as_numbers():
    steps = TABLE.assign(step=np.digitize(TABLE["age"], [55, 65]))
    assert_allclose(
        regress(TABLE, "I((age > 55) + (age > 65))").params, regress(steps, "step").params
    )


def test_a_polynomial_is_its_powers():
    first, second = (
        regress(TABLE, f).at(age=[50, 70]) for f in ("poly(age, 2)", "age + I(age**2)")
    )
    assert_allclose(first.V, second.V, rtol=1e-6)


def test_no_formula_name_or_cell_is_run(tmp_path):
    mark = tmp_path / "mark"
    code = f"open({str(mark)!r}, 'w')"
    for formula in (code, f"I({code})", f"{{{code}}}", f"C(site, {code})", "I(age.real)"):
        with pytest.raises(bml.DataError, match="cannot be part of a formula"):
            regress(TABLE, formula)
    table = TABLE.rename(columns={"age": code}).replace({"west": code})
    model = regress(table, f"log(`{code}`) + site")
    assert model.log_likelihood == pytest.approx(regress(TABLE, "log(age) + site").log_likelihood)
    assert not mark.exists()


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("weight", "no variable 'weight'.*'age'"),
        ("truth * age", "always in the model"),
        ("rating ~ age", "terms alone"),
        ("age - 1", "not remove the intercept"),
        ("age + (", "cannot be read"),
        ("(age + site)**30", "too many terms"),
        ("*".join("abcdefghijklmnopqrstuvwxyz"), "too many terms"),
        (["age"], "as text"),
        ("poly(age, 30)", "from 1 to 10"),
        ("I(age + 9**9**9**9)", "not a finite number"),
        ("bs(log(age - 45), 4)", "not (defined|a finite number)"),
        ("log(site)", "needs numbers"),
        ("log(age - 45)", "not a finite number for cases? "),
        ("poly(grade, 3)", "collinear|constant|finite"),
        ("age + site + months", "'months' is collinear with 'age', so"),
        ("size", "Among the negative cases, 'size' is constant"),
        ("C(age)", "past the limit of 100 columns"),
        ("condition", "Every reading has condition"),
        ("C(site, 'south')", "site = 'south'.*'east'"),
    ],
)
def test_bad_formulas_are_refused_in_words(formula, words):
    with pytest.raises(bml.DataError, match=words):
        regress(TABLE, formula)


def test_missing_covariates_are_refused_by_case_or_left_out():
    table = TABLE.assign(case=lambda t: "P" + t["case"].astype(str))
    table.loc[7, "age"] = table.loc[9, "site"] = np.nan
    with pytest.raises(bml.DataError, match=r"'age' .* case 'P7'.*'site' .* case 'P9'"):
        regress(table, "age + site")
    model = regress(table, "age + site", skip_missing=True)
    assert_allclose(model.params, regress(table.dropna(), "age + site").params)
    assert model.pooled.ratings.n_positive == 118
    assert "left out for a missing covariate: 2" in model.summary()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: bml.regress([1, 2], "age"), "Expected a frame"),
        (lambda: bml.regress(frame(), "age", confidence_level=95), "give 0.95"),
        (lambda: bml.regress(frame(), "age", information="sandwich"), "choose one of"),
        (lambda: bml.regress(frame(), "age").at(age=50, agee=60), "no variable 'agee'"),
        (lambda: bml.regress(frame(), "age").at(50), "Expected a data frame"),
        (lambda: bml.regress(frame(), "age").at(age="40:70"), "must be numbers"),
        (lambda: bml.plot_covariate(bml.regress(frame(), "age"), at=3), "Expected a data frame"),
    ],
)
def test_wrong_arguments_are_refused_in_words(call, words):
    with pytest.raises(bml.DataError, match=words):
        call()


def test_a_mistyped_number_is_named():
    table = TABLE.assign(age=TABLE["age"].round().astype(int).astype(str))
    table.loc[3, "age"] = "5O"
    with pytest.raises(bml.DataError, match="holds numbers, but also '5O'"):
        regress(table, "age")


def test_codes_taken_as_a_number_are_pointed_out():
    assert "write C(grade)" in " ".join(regress(TABLE, "grade").summary().split())
    assert "write C(grade)" not in " ".join(regress(TABLE, "C(grade)").summary().split())


def test_a_categorical_column_of_numbers_is_a_factor():
    model = regress(TABLE.astype({"grade": "category"}), "grade")
    assert model.param_names == regress(TABLE, "C(grade)").param_names


@pytest.mark.parametrize("upward", [True, False])
def test_labelled_ratings_keep_their_labels_in_the_cutoffs(upward):
    order = ["none", "low", "unused", "some", "high", "sure"]
    table = TABLE.assign(rating=np.delete(order, 2)[TABLE["rating"] - 1])
    study = bml.read(
        table, rating="rating", order=order[:: 1 if upward else -1], higher_is_positive=upward
    )
    model = bml.regress(study, "age")
    assert_allclose(model.cutoffs, regress(TABLE, "age").cutoffs)
    assert [rule[2:] for rule in model.tables()["cutoffs"]["positive_if"]] == [
        "low",
        "some",
        "high",
        "sure",
    ]


def test_a_level_with_one_class_is_named():
    with pytest.raises(bml.DataError, match="site = 'west' has no positive case"):
        regress(TABLE.query("site != 'west' or truth == 0"), "site")


def test_conditions_on_different_scales_are_refused():
    table = pd.concat(
        [TABLE.assign(modality="CT"), TABLE.assign(modality="AI", rating=TABLE["age"])]
    )
    with pytest.raises(bml.DataError, match="one set of cutoffs"):
        regress(table, "condition")


WEST = (TABLE["site"] == "west") & (TABLE["truth"] == 1)
BY_AGE = np.digitize(TABLE["age"], [50, 57, 63, 70]) + 1


@pytest.mark.parametrize(
    ("ratings", "formulas", "words"),
    [
        (np.where(WEST, 5, TABLE["rating"]), ["site"], "positive cases with site = 'west' are all"),
        (np.where(WEST, 3, TABLE["rating"]), ["site", "site"], "site = 'west' are all rated 3"),
        (np.where(WEST, 3, TABLE["rating"]), ["", "site"], r"no spread at .*'site\[west"),
        (
            np.where(WEST, 1 + TABLE["case"] % 4 // 2 * 4, TABLE["rating"]),
            ["site", "site"],
            "no spread at some values of 'site\\[west",
        ),
        (np.where(WEST, 9 + TABLE["age"], TABLE["months"] % 5), ["site"], "at least as suspicious"),
        (BY_AGE, ["age"], "at some values of 'age'"),
        (TABLE["rating"] > 3, ["age"], "strictly inside"),
    ],
    ids=[
        "top",
        "no spread",
        "scale alone",
        "endless spread",
        "continuous",
        "by a number",
        "binary",
    ],
)
def test_separation_is_a_degenerate_result_with_its_cause(ratings, formulas, words):
    with pytest.warns(bml.DegenerateWarning, match=words):
        model = regress(TABLE.assign(rating=ratings), *formulas)
    assert model.status == "degenerate" and not model.complete
    assert np.isnan([*model.params, *model.tests.pvalue, *model.at().estimate().values]).all()


def test_a_separated_level_is_found_among_many_scores():
    table = frame(size=30_000, continuous=True)
    table["rating"] += 50 * table.eval("truth == 1 and site == 'west'")
    with pytest.warns(bml.DegenerateWarning, match="site = 'west'"):
        assert not regress(table, "age + site", "site").complete


def test_one_rating_in_the_middle_needs_no_spread_of_its_own():
    assert regress(TABLE.assign(rating=np.where(WEST, 3, TABLE["rating"])), "site").complete


def test_reversed_ratings_are_not_flipped():
    with pytest.warns(bml.DirectionWarning):
        model = regress(TABLE.assign(rating=6 - TABLE["rating"]), "age")
    assert model.adjusted.estimate().value < 0.3
