"""Several readers, against the pseudovalue analysis that Obuchowski-Rockette equals."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import binormal_ml as bml
from tests import naive, samples
from tests.samples import TRUTH, TWELVE


def readings(seed, modalities="XYZ", **options):
    return samples.simulated(seed, (40, 40), list(product(modalities, "pqrs")), **options)


@pytest.mark.parametrize(
    ("model", "unread"), [("empirical", 0), ("empirical", 0.1), ("binormal", 0), ("proper", 0)]
)
def test_equals_the_analysis_of_pseudovalues(model, unread):
    truth, scores = readings(1, unread=unread)

    def areas(kept):
        if model == "empirical":
            return [naive.area(truth[kept], score[kept]) for score in scores.values()]
        tables = [
            [np.bincount(s[kept & (truth == g)].astype(int), minlength=6) for s in scores.values()]
            for g in (0, 1)
        ]
        return bml.fit_many(*tables, model=model).estimate()[0]

    values = np.reshape(areas(truth >= 0), (3, 4))
    left_out = naive.leave_one_out(areas, np.arange(80)).T.reshape(3, 4, 80)
    statistic, df = naive.dorfman_berbaum_metz(values, left_out)
    result = bml.mrmc(samples.study(truth, scores), model=model)
    assert_allclose(result.values, values)
    assert (result.statistic, result.df, result.pvalue) == approx(
        (statistic, df, stats.f.sf(statistic, 2, df))
    )


def test_fixed_cases_give_the_paired_t_test():
    result = bml.mrmc(samples.study(*readings(2, "XY")), cases="fixed")
    theirs = stats.ttest_rel(*result.values)
    assert (result.differences[0].statistic, result.pvalue) == approx(
        (theirs.statistic, theirs.pvalue)
    )


def test_fixed_readers_give_the_test_of_their_mean_difference():
    truth, scores = readings(3, "XY")
    result = bml.mrmc(samples.study(truth, scores), readers="fixed", covariance="delong")
    covariance = naive.sandwich(truth, [naive.area_influence(truth, s) for s in scores.values()])
    weights = np.repeat([0.25, -0.25], 4)
    assert result.statistic == approx(
        (weights @ result.values.ravel()) ** 2 / (weights @ covariance @ weights)
    )


def test_the_three_covariances_agree():
    study = samples.study(*readings(4, "XY"))
    jackknife, delong, bootstrap = (
        bml.mrmc(study, covariance=method).standard_errors
        for method in ("jackknife", "delong", "bootstrap")
    )
    assert_allclose(delong, jackknife, rtol=0.02)
    assert_allclose(bootstrap, jackknife, rtol=0.08)


def test_an_algorithm_is_set_against_a_panel():
    study = samples.study(TRUTH, {("X", name): score for name, score in TWELVE.items()})
    [test] = bml.mrmc(study, standalone="AI").differences
    assert (test.difference, test.standard_error, test.pvalue) == approx(
        (0.1389, 0.0746, 0.0927), abs=5e-5
    )
    assert test.df == approx(9.84, abs=0.005)


def test_a_sweep_equals_its_analyses_one_by_one():
    study, indices = samples.study(*readings(5, "XY")), [bml.OptimalCost(s) for s in (0.7, 2)]
    for index, result in zip(
        indices, bml.mrmc(study, index=indices, model="binormal"), strict=True
    ):
        assert result.pvalue == approx(bml.mrmc(study, index=index, model="binormal").pvalue)


def test_sensitivity_at_a_rating_with_a_margin():
    truth, scores = readings(6, "XY")
    study, index = samples.study(truth, scores), bml.Sensitivity(at_rating=3)
    result = bml.mrmc(study, index=index, margin=0.1, reference="Y")
    assert_allclose(result.values.ravel(), [np.mean(s[truth == 1] >= 3) for s in scores.values()])
    [test] = result.differences
    assert test.pvalue == approx(stats.t.sf((test.difference + 0.1) / test.standard_error, test.df))


def test_one_degenerate_reader_does_not_stop_the_others():
    truth, scores = readings(7, "XY")
    scores["Y", "s"] = 1.0 + 4 * truth
    with pytest.warns(bml.DegenerateWarning, match="'Y, reader s'.*limiting curve"):
        result = bml.mrmc(samples.study(truth, scores), model="binormal")
    assert result.values[1, 3] == 1
    assert np.ravel(result.to_dict()["statuses"]).tolist() == ["converged"] * 7 + ["degenerate"]
    assert 0 < result.pvalue < 1


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ("Xp Xq Xr Yp", {}, "'Y' has one reader.*standalone="),
        ("Xp Yp", {}, "One reader cannot stand for others"),
        ("Xp Xq Yp Yq", {"readers": "fixed", "cases": "fixed"}, "nothing is left"),
        ("Xp Xq Yp Yq", {"model": "binormal", "covariance": "delong"}, "for the empirical AUC"),
        ("Xp Xq Yp Yq", {"standalone": "AI"}, "'AI' has 0 sets"),
        ("Xp Xq Yp Yq", {"model": "binormal", "index": bml.Sensitivity(3)}, "is a count"),
    ],
)
def test_a_design_that_is_not_supported_is_refused_by_name(cells, options, message):
    truth, scores = readings(8)
    study = samples.study(truth, {tuple(cell): scores[tuple(cell)] for cell in cells.split()})
    with pytest.raises(bml.DataError, match=message):
        bml.mrmc(study, **options)
