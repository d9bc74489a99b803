"""Each modality's mean and each difference, by Hillis's formulas written out."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import binormal_ml as bml
from tests import naive, samples

TRUTH, SCORES = samples.simulated(3, (60, 60), list(product("XY", "pqrs")))
AREAS = np.reshape([naive.area(TRUTH, score) for score in SCORES.values()], (2, 4))
COVARIANCE = naive.sandwich(TRUTH, [naive.area_influence(TRUTH, s) for s in SCORES.values()])
DESIGNS = pytest.mark.parametrize("fixed", [None, "readers", "cases"])


def analysed(fixed):
    options = {fixed: "fixed"} if fixed else {}
    study = samples.study(TRUTH, SCORES)
    return bml.mrmc(study, covariance="delong", confidence_level=0.9, **options)


def mean_of(weights, fixed):
    """The mean over readers of a contrast of modalities, with its standard error and df."""
    values, spread = weights @ AREAS, np.kron(weights, np.eye(4))
    covariance = spread @ COVARIANCE @ spread.T
    if fixed == "readers":
        return values.mean(), np.sqrt(covariance.mean()), np.inf
    between = values.var(ddof=1) / 4
    shared = 0 if fixed == "cases" else max(covariance[~np.eye(4, dtype=bool)].mean(), 0)
    return values.mean(), np.sqrt(between + shared), 3 * (1 + shared / between) ** 2


@DESIGNS
def test_a_modalitys_mean(fixed):
    means = analysed(fixed).means
    for i, weights in enumerate(np.eye(2)):
        value, error, df = mean_of(weights, fixed)
        assert (means.value[i], means.standard_error[i]) == approx((value, error))
        wald, probit, default = (
            np.transpose(means.confidence_interval(method=m))[i] for m in ("wald", "probit", None)
        )
        assert_allclose(wald, stats.t.interval(0.9, df, value, error))
        assert_allclose(probit, naive.probit_limits(value, error, stats.t.ppf(0.95, df)))
        own = COVARIANCE[4 * i : 4 * i + 4, 4 * i : 4 * i + 4]
        readings = 60 * np.diag(own).mean() / own.mean()
        widened = naive.with_unseen(probit, value, readings, 0.9)
        assert_allclose(default, probit if fixed == "cases" else widened)


@DESIGNS
def test_a_difference_of_modalities(fixed):
    result, (value, error, df) = analysed(fixed), mean_of(np.array([1, -1]), fixed)
    [test] = result.differences
    assert_allclose(test.confidence_interval(), stats.t.interval(0.9, df, value, error))
    assert test.pvalue == approx(2 * stats.t.sf(abs(value) / error, df)) == result.pvalue
