"""Alternatives, margins and levels."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import binormal_ml as bml
from tests.samples import TRUTH, TWELVE, random_tables, simulated_pair


@pytest.fixture(scope="module")
def resampled():
    """Its tests are the difference over its standard error, as t on 49 df."""
    curves = bml.empirical(simulated_pair(1))
    return lambda index=None: bml.jackknife(curves, index=index)


@pytest.mark.parametrize("level", [0.9, 0.95])
def test_each_alternative_has_its_tail_and_its_interval(resampled, level):
    two, greater, less = (
        bml.compare(resampled(), alternative=side, confidence_level=level)
        for side in ("two-sided", "greater", "less")
    )
    t = stats.t(49, two.difference, two.standard_error)
    assert (greater.pvalue, less.pvalue) == approx((t.cdf(0), t.sf(0)))
    assert two.pvalue == approx(2 * min(t.cdf(0), t.sf(0)))
    assert two.confidence_interval() == approx(t.interval(level))
    assert greater.confidence_interval() == approx((t.ppf(1 - level), np.inf))
    assert less.confidence_interval() == approx((-np.inf, t.ppf(level)))


@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
def test_the_verdict_turns_at_the_level(resampled, alternative):
    p = bml.compare(resampled(), alternative=alternative).pvalue
    verdicts = [
        bml.compare(resampled(), alternative=alternative, confidence_level=1 - alpha).verdict
        for alpha in (0.99 * p, 1.01 * p)
    ]
    assert verdicts == ["not significant", "significant"]


def test_a_margin_lies_on_the_side_that_is_worse():
    curves = bml.fit(simulated_pair(1), small_sample=False)
    for index, sign in [(bml.Area(), 1), (bml.TPF(0.2), 1), (bml.OptimalCost(1), -1)]:
        test = bml.compare(curves, index=index, margin=0.1)
        z = (sign * test.difference + 0.1) / test.standard_error
        assert test.pvalue == approx(stats.norm.sf(z))
        assert test.verdict == ("non-inferior" if z > 1.96 else "non-inferiority not shown")
        assert test.confidence_interval() == approx(
            stats.norm.interval(0.95, test.difference, test.standard_error)
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"margin": 0.05, "alternative": "less"}, "alternative='greater'"),
        ({"margin": 5}, "spans only 1"),
        ({"margin": 0.25, "index": bml.PartialArea(fpf=(0.25, 0.5))}, "spans only 0.25"),
        ({"margin": -0.05}, "margin"),
        ({"alternative": "higher"}, "alternative"),
        ({"confidence_level": 95}, "confidence_level"),
        ({"confidence_level": 95, "index": bml.WholeCurve()}, "confidence_level"),
        ({"index": bml.WholeCurve(), "margin": 0.05}, "no direction"),
        ({"index": bml.WholeCurve(), "alternative": "less"}, "no direction"),
        ({"conditions": ["A", "A"]}, "name each once"),
        ({"conditions": ["A"]}, "only one curve"),
    ],
    ids=str,
)
def test_a_hypothesis_that_makes_no_sense_is_refused(options, message):
    with pytest.raises(bml.DataError, match=message):
        bml.compare(bml.fit(simulated_pair(1)), **options)


def test_with_no_standard_error_there_is_no_test():
    test = bml.compare(bml.empirical([0, 0, 0, 1], {"A": [1, 2, 4, 3], "B": [1, 2, 3, 4]}))
    assert np.isnan(test.pvalue) and not test.significant and test.verdict == "no test"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_limit_that_rests_on_the_edge_of_the_model_is_not_significant():
    """No proper area is under a half. The first's limits all lie there; the second's reach it."""
    negative, positive = random_tables(3, 70, (4, 4))[:, 24]
    test = bml.compare(bml.fit(bml.PairedRatings.from_counts(negative, positive), model="proper"))
    assert test.estimate.confidence_interval().low.tolist() == [0.5, 0.5]
    assert test.confidence_interval().high >= 0
    assert test.pvalue > 0.05 and not test.significant


def test_identical_conditions_differ_by_exactly_nothing():
    curves = bml.empirical(TRUTH, {"A": TWELVE["A"], "again": TWELVE["A"]})
    test = bml.compare(curves)
    assert (test.difference, test.standard_error, test.pvalue) == (0, 0, 1)


def test_two_conditions_without_variance_keep_their_difference():
    curves = bml.empirical(TRUTH, {"constant": 0 * TRUTH, "perfect": TRUTH})
    assert bml.compare(curves).difference == -0.5
