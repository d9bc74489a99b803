"""The maximum, its covariance and its tests, against independent calculations."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.stats import chi2

import binormal_ml as bml
from tests.regression.studies import Twin, derivatives, frame, regress
from validation.regression import stress
from validation.regression.scenarios import SCENARIOS

TERMS = ("age + site", "site")
POINTS = {"age": [50, 70], "site": ["east", "north"]}


def centred(**options):
    table = frame(**options)
    return table.assign(age=(table["age"] - 60) / 10)


def everything(model):
    return np.r_[model.params, model.cutoffs]


def hessian(twin, params):
    return -derivatives(lambda at: derivatives(twin.log_likelihood, at), params, 2e-5)


@pytest.mark.parametrize("options", [{}, {"continuous": True, "size": 60, "seed": 3}])
def test_maximum_and_both_informations_match_the_twin(options):
    table = centred(**options)
    twin, model = Twin(table), regress(table, *TERMS, information="observed")
    params, coefficients = everything(model), np.s_[: Twin.size, : Twin.size]
    assert model.log_likelihood == pytest.approx(twin.log_likelihood(params), abs=1e-9)
    assert np.abs(derivatives(twin.log_likelihood, params, 1e-6)).max() < 1e-5
    observed = np.linalg.inv(hessian(twin, params))[coefficients]
    assert_allclose(model.covariance, observed, rtol=2e-3, atol=1e-4)
    slopes = derivatives(twin.probabilities, params)
    shares = np.maximum(twin.probabilities(params), 1e-12)
    expected = np.linalg.inv(np.einsum("aik,bik,ik->ab", slopes, slopes, 1 / shares))[coefficients]
    assert_allclose(regress(table, *TERMS).covariance, expected, rtol=1e-4, atol=1e-6)


def test_fewer_cutoffs_give_nearly_the_same_expected_information():
    table = centred(size=2100, continuous=True)  # past four million cells
    thinned, observed = (regress(table, *TERMS, information=i) for i in ("expected", "observed"))
    assert_allclose(thinned.standard_errors, observed.standard_errors, rtol=0.04)


def test_clusters_get_the_sandwich_of_the_twins_scores():
    table = centred().assign(patient=np.arange(240) // 6)
    model = bml.regress(bml.read(table, cluster="patient"), *TERMS)
    twin, params = Twin(table), everything(model)
    scores = pd.DataFrame(derivatives(twin.log_probabilities, params).T)
    scores -= scores.groupby(table["truth"]).transform("mean")
    influence = scores.groupby(table["patient"]).sum().to_numpy()
    influence = (influence @ np.linalg.inv(hessian(twin, params)))[:, : Twin.size]
    assert model.covariance_method == "clustered sandwich"
    assert_allclose(model.covariance, influence.T @ influence * 40 / 39, rtol=2e-3, atol=1e-5)


def test_copies_of_a_reading_add_no_information():
    table = frame(size=600)
    once = bml.regress(bml.read(table, cluster="case"), "age")
    copies = pd.concat([table.assign(reader=name) for name in "ABC"])
    thrice = regress(copies, "age")
    assert thrice.covariance_method == "sandwich"
    assert_allclose(thrice.covariance, once.covariance, rtol=1e-6)
    assert_allclose(thrice.tests.pvalue, once.tests.pvalue, rtol=1e-5)
    assert_allclose(thrice.adjusted.estimate().limits(), once.adjusted.estimate().limits(), 1e-6)
    assert "Readers are fixed" in thrice.summary() and "pools 3 readers" in thrice.summary()


def test_identical_conditions_do_not_differ():
    table = pd.concat([frame().assign(modality=name) for name in ("CT", "MR")])
    model = regress(table, "modality + age", "modality")
    assert model.tests.terms == ("condition", "age")
    assert model.tests.pvalue[0] == 1
    assert (model.to_frame().query("term == 'condition[MR]'")["pvalue"] == 1).all()
    curves = model.at(modality=["CT", "MR"], age=60)
    assert bml.compare(curves).pvalue == pytest.approx(1)
    assert bml.compare(curves, margin=0.001).pvalue > 0.025
    assert bml.compare(curves).confidence_interval().high > 1 / 240


def test_term_tests_match_the_twins_restricted_maxima():
    table = centred()
    twin, model = Twin(table), regress(table, *TERMS, small_sample=False)

    def without_age(params):
        return np.r_[params[:4], 0, params[5:]]

    def without_site(params):  # at the mean age, separation grows with the spread
        separation = params[0] + params[4] * table["age"].mean()
        return np.r_[
            params[:5], separation * np.expm1(params[8:10]), params[7:10], 0, 0, params[12:]
        ]

    def loss(params, restrict):
        return np.nan_to_num(-twin.log_likelihood(restrict(params)), nan=1e4, posinf=1e4)

    for place, restrict in enumerate([without_age, without_site]):
        with np.errstate(all="ignore"):
            best = minimize(loss, everything(model), args=(restrict,))
        deviance = 2 * (model.log_likelihood + best.fun)
        assert model.tests.statistic[place] == pytest.approx(deviance, abs=1e-5)
    assert_array_equal(model.tests.df, [1, 4])
    assert_allclose(model.tests.pvalue, chi2.sf(model.tests.statistic, [1, 4]))


def test_shifting_and_stretching_everyones_scores_does_not_change_the_curve():
    table = frame(size=4000, continuous=True).query("site == 'east'").drop(columns="age")
    wider = table.assign(site="wider", rating=2 * table["rating"] + 1, case=table["case"] + 4000)
    model = regress(pd.concat([table, wider]), "site", "site")
    assert model.coefficients["spread: site[wider]"] == pytest.approx(np.log(2), abs=0.03)
    assert model.tests.pvalue[0] > 0.5
    assert model.adjusted.estimate().value > model.pooled.estimate().value + 0.02


def test_a_centred_variable_is_the_same_term():
    first, second = (regress(frame(), f, "age").tests for f in ("age", "center(age)"))
    assert_allclose(second.statistic, first.statistic, rtol=1e-6)


def test_a_term_is_tested_with_its_interactions():
    tests = regress(frame(), "age * site").tests
    assert dict(zip(tests.terms, tests.df, strict=True)) == {"age": 3, "site": 4, "age:site": 2}


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("cluster", [None, "patient"])
def test_with_no_terms_it_is_the_ordinary_fit(continuous, cluster):
    table = frame(continuous=continuous)
    table = table.assign(patient=np.arange(240) // 3) if cluster else table
    study = bml.read(table, cluster=cluster)
    model, fit = bml.regress(study), bml.fit(study)
    curve = model.at()
    assert_allclose([curve.a, curve.b], [fit.a, fit.b], rtol=1e-14)
    assert_allclose(curve.V, fit.V, rtol=1e-12)
    assert_allclose(model.params, [fit.a / fit.b, -np.log(fit.b)])
    assert model.log_likelihood == fit.log_likelihood
    if not continuous:  # where `fit` merges no runs
        assert_allclose(model.cutoffs, fit.cutoffs, atol=1e-8)
    assert_array_equal(curve.estimate().limits(), fit.estimate().limits())


@pytest.mark.parametrize(
    ("change", "location", "scale"),
    [
        (lambda t: t.sample(frac=1, random_state=0), *TERMS),
        (lambda t: t.assign(rating=np.exp(t["rating"])), *TERMS),
        (lambda t: t, "I(age / 1e6 + 0.02) + site", "site"),
        (lambda t: t, "C(site, 'west') + center(age)", "site"),
        (lambda t: t, "poly(age, 1) + SITE", "C(site, reference='north')"),
    ],
    ids=["row order", "monotone scores", "units", "reference", "basis"],
)
def test_what_should_not_matter_does_not(change, location, scale):
    table = frame(continuous=True)
    first, second = regress(table, *TERMS), regress(change(table), location, scale)
    assert second.log_likelihood == pytest.approx(first.log_likelihood, abs=1e-8)
    assert_allclose(second.at(POINTS).V, first.at(POINTS).V, rtol=1e-6, atol=1e-10)
    assert_allclose(*(each.at(POINTS).estimate().limits() for each in (first, second)), rtol=1e-6)
    assert_allclose(sorted(second.tests.pvalue), sorted(first.tests.pvalue), rtol=1e-3)


def test_swapping_the_classes_and_the_direction_mirrors_each_curve():
    table = frame()
    first = regress(table, *TERMS).at(POINTS)
    second = bml.regress(bml.read(table, positive=0, higher_is_positive=False), *TERMS).at(POINTS)
    assert_allclose([second.a, second.b], [first.a / first.b, 1 / first.b], rtol=1e-8)


def test_a_number_far_from_zero_in_the_scale_gives_moderate_coefficients():
    table = frame().assign(year=lambda t: 2000 + t["age"] / 5)
    assert np.abs(regress(table, "site", "year").params[:5]).max() < 5


def test_counts_are_the_same_as_their_cases():
    table = frame(size=900)
    counts = table.groupby(["truth", "rating", "site"]).size().rename("count").reset_index()
    study = bml.read(counts, condition_column="site")
    with pytest.raises(bml.DataError, match="independent=True"):
        bml.regress(study, "site")
    first, second = (
        regress(table, "site", "site"),
        bml.regress(study, "site", "site", independent=True),
    )
    assert_allclose(second.confidence_interval(), first.confidence_interval(), rtol=1e-7)
    assert_allclose(second.adjusted.estimate().limits(), first.adjusted.estimate().limits())


def test_a_case_whose_probability_underflows_is_still_fitted():
    table = frame(size=20_000).assign(
        rating=lambda t: np.digitize(t["age"] + t["rating"] + t["truth"], np.arange(30, 100, 2))
    )
    table.loc[table["age"].idxmax(), "rating"] = 0
    model = regress(table, "age", information="observed")
    assert model.status == "converged"
    assert model.coefficients["shift: age"] * 60 > 30


def test_random_studies_all_get_an_answer():
    assert stress.run(150)


def test_small_samples_need_the_correction_for_leverage():
    [scenario] = [each for each in SCENARIOS if each.name == "30 + 30, site in both"]
    generator = np.random.default_rng(0)
    models = [bml.regress(scenario.draw(generator), *TERMS) for _ in range(400)]
    tests = [model.tests for model in models if model.complete]
    assert np.mean([each.pvalue < 0.05 for each in tests]) < 0.06
    assert np.mean([each.classical_pvalue < 0.05 for each in tests]) > 0.07
    assert [method.ours for method in tests[0].methods].count(True) == 1


def relevelled(table):
    yield table.replace({"site": {"a": "z"}})
    yield table.assign(site=pd.Categorical(table["site"], ["c", "a", "b"]))
    yield table.replace({"site": {"b": "A"}, "grade": {"low": "A"}}).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("location", "scale"),
    [
        ("site", "site"),
        ("site + grade", "site + grade"),
        ("site * age", "site * age"),
        ("site * grade", "grade * site"),
        ("site / age", "site * age"),
    ],
)
def test_the_names_and_order_of_levels_change_no_test(location, scale):
    table = pd.read_csv(Path(__file__).with_name("relevel.csv"))
    if location != "site":
        table = frame(size=500).replace({"east": "a", "north": "b", "west": "c"})
    table = table.assign(grade=np.where(table["case"] % 4 < 2, "low", "high"))
    first = bml.regress(table, location, scale)
    for other in relevelled(table):
        second = bml.regress(other, location, scale)
        assert_allclose(second.tests.pvalue, first.tests.pvalue, rtol=1e-4)
        assert_allclose(second.adjusted.estimate().limits(), first.adjusted.estimate().limits())
