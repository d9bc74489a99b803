"""Sensitivity and specificity, margins, thresholds, and an algorithm against the readers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import binormal_ml as bml
from tests.readers.studies import INPUTS, crossed, jackknifed, with_readers_random

AI_STUDY = {"sheet": "Reads", "positive": "Cancer", "condition_column": "Arm"}


@pytest.fixture(scope="module")
def aided():
    return bml.read(INPUTS / "simulated_ai_study.xlsx", rating="POM (0-100)", **AI_STUDY)


def methods(result):
    return " ".join(method.text for method in result.methods)


def with_algorithm(readers=lambda score: np.round(100 * score)):
    """Four readers, and an algorithm scored from 0 to 1 as reader AI."""
    frame = crossed(1, "X", ["AI", *"pqrs"], cutoffs=None)
    score = 1 / (1 + np.exp(1 - frame.rating))
    return frame.assign(rating=np.where(frame.reader == "AI", score, readers(score)))


@pytest.mark.parametrize("negatives", [200, 7, 0])
@pytest.mark.parametrize("options", [{}, {"covariance": "unbiased"}])
def test_sensitivity_depends_on_the_positives_alone(negatives, options):
    frame = pd.read_csv(INPUTS / "sensitivity_200_negatives.csv")
    kept = frame[frame.truth == 0].case.unique()[:negatives]
    study = bml.read(frame[(frame.truth == 1) | frame.case.isin(kept)])
    result = bml.mrmc(study, index=bml.Sensitivity(1), **options)
    assert result.standard_errors[result.values == 0.5] == approx(0.1667, abs=5e-5)
    assert result.pvalue == approx(0.0039, abs=5e-5)


def test_each_endpoint_has_its_own_column_and_margin(aided):
    recall = [
        bml.Endpoint(bml.Sensitivity(), rating="Recall"),
        bml.Endpoint(bml.Specificity(), rating="Recall", margin=0.05),
    ]
    area, sensitivity, specificity = result = bml.mrmc(
        aided, index=[bml.Area(), *recall], reference="Unaided"
    )
    assert area.pvalue == bml.mrmc(aided).pvalue
    frame = pd.read_excel(INPUTS / "simulated_ai_study.xlsx", engine="openpyxl")
    cancers = frame[frame["Ground truth"] == "Cancer"]
    found = (cancers.Recall == "Yes").groupby(cancers.Arm).sum().tolist()
    assert sensitivity.mean_columns()["n_correct"] == found
    assert sensitivity.means.values == approx(np.divide(found, 960))
    [test] = specificity.differences
    assert (test.difference, test.pvalue) == approx((-0.003, 0.0001), abs=5e-4)
    assert result.to_frame().verdict.tolist()[2] == "non-inferior"
    assert [each.hypothesis.margin for each in result] == [None, None, 0.05]
    assert "margin of 0.05" in methods(result) and "the jackknife" in methods(result)


def test_the_methods_say_what_was_done(aided):
    options = {"readers": "fixed", "covariance": "bootstrap", "n_resamples": 30, "interval": "wald"}
    result = bml.mrmc(aided, **options)
    assert all(w in methods(result) for w in ("fixed readers", "30 resamples", "symmetric"))
    assert "probit" not in methods(result) and "jackknife" not in methods(result)
    assert_allclose(result.means.limits(), result.means.limits(method="wald"))


def test_a_model_applies_to_the_curves_among_the_endpoints(aided):
    area, counted = bml.mrmc(aided, index=[bml.Area(), bml.Sensitivity(50)], model="binormal")
    assert (area.model, counted.model) == ("binormal", "empirical")


def test_one_threshold_cannot_serve_two_scales():
    frame = with_algorithm()
    study = bml.read(frame)
    for threshold in (50, 0.5):
        with pytest.raises(bml.DataError, match=r"different scales.*--threshold-in"):
            bml.mrmc(study, standalone="AI", index=bml.Sensitivity(threshold))
    own = bml.Sensitivity({"AI": 0.5, "readers": 50})
    positives = frame[frame.truth == 1]
    called = positives.rating >= np.where(positives.reader == "AI", 0.5, 50)
    expected = called.groupby(positives.reader != "AI").mean()
    assert bml.mrmc(study, standalone="AI", index=own).means.values == approx(expected)


def test_an_algorithm_is_one_row_and_varies_only_over_cases():
    frame = with_algorithm()
    result, (values, covariance) = bml.mrmc(bml.read(frame), standalone="AI"), jackknifed(frame)
    assert (result.to_frame().condition == "AI").tolist() == [1, 0, 0, 0, 0, 1, 0, 1]
    assert result.means.standard_error[0] ** 2 == approx(covariance[0, 0])
    gaps = np.c_[np.ones(4), -np.eye(4)]
    [test] = result.differences
    expected = with_readers_random(gaps @ values, gaps @ covariance @ gaps.T)
    assert (test.difference, test.standard_error, test.df) == approx(expected)


def test_every_way_of_giving_an_algorithm_is_the_same():
    frame = with_algorithm()
    scores, humans = frame[frame.reader == "AI"], frame[frame.reader != "AI"]
    repeated = [scores.assign(modality="AI", reader=reader) for reader in "pqrs"]
    ways = [
        (frame, "AI"),
        (frame.replace({"reader": {"AI": "1"}, "modality": {"X": "1"}}), "1"),
        (pd.concat([humans, scores.assign(modality="AI")]), "AI"),
        (pd.concat([humans, *repeated]), "AI"),
        (humans, bml.read(scores[::-1])),
    ]
    for options in ({}, {"method": "u-statistic"}):
        pvalues = [bml.mrmc(bml.read(rows), standalone=ai, **options).pvalue for rows, ai in ways]
        assert pvalues == approx([pvalues[0]] * len(ways))
    with pytest.raises(bml.DataError, match="truth of case"):
        bml.mrmc(bml.read(humans), standalone=bml.read(scores.assign(truth=1 - scores.truth)))


def test_yes_or_no_readers_meet_an_algorithm_at_their_own_points():
    frame = with_algorithm(lambda score: score > 0.45)
    study, ai = bml.read(frame), frame[frame.reader == "AI"]
    curve = bml.empirical(ai.truth.to_numpy(), ai.rating.to_numpy())
    rates = frame[frame.reader != "AI"].groupby(["truth", "reader"]).rating.mean()
    result = bml.mrmc(study, standalone="AI", n_resamples=200)
    assert result.index == bml.MatchedSensitivity()
    assert_allclose(result.values, [[curve.estimate(bml.TPF(x)).value for x in rates[0]], rates[1]])
    reverse = bml.mrmc(study, standalone="AI", index=bml.MatchedSpecificity(), n_resamples=200)
    assert_allclose(
        1 - reverse.values, [[curve.estimate(bml.FPF(y)).value for y in rates[1]], rates[0]]
    )
    assert "200 resamples" in methods(result)
    assert "only the mean of its" in str(bml.mrmc(study, standalone="AI", index=bml.Area()).notes)


def test_yes_or_no_readings_have_no_default_area_against_ratings():
    frame = crossed(2)
    frame["rating"] = np.where(frame.modality == "X", frame.rating > 2, frame.rating)
    with pytest.raises(bml.DataError, match=r"'X' are yes or no.*--area"):
        bml.mrmc(bml.read(frame))


def test_decisions_are_operating_points(aided):
    result = bml.mrmc(aided.with_rating("Recall"), index=[bml.Sensitivity(), bml.Specificity()])
    points = np.stack([1 - result[1].values, result[0].values], axis=-1)
    assert_allclose(result[0].operating_points(), points)


def test_an_algorithms_own_decisions_do_not_replace_its_curve():
    frame = with_algorithm()
    frame["recall"] = np.where(frame.rating > np.where(frame.reader == "AI", 0.7, 45), "yes", "no")
    study = bml.read(frame, rating="rating")
    endpoints = [
        bml.Endpoint(i, rating="recall") for i in (bml.Sensitivity(), bml.MatchedSensitivity())
    ]
    decided, matched = bml.mrmc(study, standalone="AI", index=endpoints, n_resamples=20)
    assert decided.means.values[0] == approx(
        np.mean(frame.query("reader == 'AI' and truth == 1").rating > 0.7)
    )
    alone = bml.mrmc(study, standalone="AI", index=bml.MatchedSensitivity(45.5), n_resamples=20)
    assert_allclose(matched.values, alone.values)


@pytest.mark.parametrize("index", [bml.Area(), bml.Sensitivity(3)])
def test_an_index_of_a_class_that_is_absent_is_refused(index):
    with pytest.raises(bml.DataError, match="positive case"):
        bml.mrmc(crossed(3).query("truth == 0"), index=index)
