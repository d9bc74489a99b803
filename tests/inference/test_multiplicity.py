"""Each adjustment for several pairs, against its definition."""

from itertools import combinations

import numpy as np
import pytest
from pytest import approx

import binormal_ml as bml
from tests import samples
from tests.samples import simulated, simulated_pair


def holm(p):
    return [max(np.sum(p >= q) * q for q in p[p <= each]) for each in p]


def benjamini_hochberg(p):
    return [min(len(p) / np.sum(p <= q) * q for q in p[p >= each]) for each in p]


def hommel(p):
    """Closed testing: the largest of Simes's p-values among the sets that hold each hypothesis."""
    sets = [list(s) for size in range(len(p)) for s in combinations(range(len(p)), size + 1)]
    simes = [np.min(np.sort(p[s]) * len(s) / np.arange(1, len(s) + 1)) for s in sets]
    return [max(q for s, q in zip(sets, simes, strict=True) if i in s) for i in range(len(p))]


DEFINITIONS = {
    "holm": holm,
    "bonferroni": lambda p: len(p) * p,
    "sidak": lambda p: 1 - (1 - p) ** len(p),
    "hommel": hommel,
    "fdr_bh": benjamini_hochberg,
}


def four_curves():
    return bml.from_parameters([1.0, 1.23, 1.52, 1.66], [0.9] * 4, np.eye(8) / 60)


def assert_adjusted(tests, method):
    raw = np.array([test.pvalue for test in tests])
    expected = np.minimum(DEFINITIONS[method](raw), 1)
    assert [test.adjusted_pvalue for test in tests] == approx(expected)
    assert [test.significant for test in tests] == list(expected < 0.05)


def test_these_data_tell_the_adjustments_apart():
    raw = np.array([test.pvalue for test in bml.compare(four_curves()).pairwise])
    results = {tuple(np.round(np.minimum(rule(raw), 1), 4)) for rule in DEFINITIONS.values()}
    assert len(results) == len(DEFINITIONS)
    assert np.any((raw < 0.05) & (6 * raw > 0.05))


@pytest.mark.parametrize("method", DEFINITIONS)
@pytest.mark.parametrize("index", [bml.Area(), bml.WholeCurve()], ids=["area", "whole curve"])
def test_pairs_of_curves(method, index):
    test = bml.compare(four_curves(), index=index, adjust=method)
    assert_adjusted(test.pairwise, method)
    assert_adjusted(test.classical.pairwise, method)
    assert [pair.classical.pvalue for pair in test.pairwise] == [
        pair.pvalue for pair in test.classical.pairwise
    ]
    assert list(test.to_frame().adjusted_pvalue[:6]) == [t.adjusted_pvalue for t in test.pairwise]


@pytest.mark.parametrize("method", DEFINITIONS)
def test_pairs_of_modalities(method):
    truth, scores = simulated(1, names=[(m, r) for r in "pqr" for m in "XYZ"])
    assert_adjusted(bml.mrmc(samples.study(truth, scores), adjust=method).differences, method)


def test_one_pair_or_none_asked_for_is_not_adjusted():
    assert bml.compare(bml.empirical(simulated_pair(1))).adjusted_pvalue is None
    tests = bml.compare(four_curves(), adjust="none").pairwise
    assert [test.adjusted_pvalue for test in tests] == [None] * 6
    with pytest.raises(bml.DataError, match="adjust"):
        bml.compare(four_curves(), adjust="tukey")


@pytest.mark.parametrize("method", ["holm", "hommel", "fdr_bh"])
@pytest.mark.filterwarnings("ignore::binormal_ml.DirectionWarning")
def test_a_pair_with_no_test_still_counts_among_the_pairs(method):
    truth, scores = simulated(1, sizes=(40, 40), names="ABC")
    scores["C"][41:] = np.nan  # one positive case gives no standard error
    tests = bml.compare(bml.empirical(truth, scores), adjust=method).pairwise
    expected = [min(3 * tests[0].pvalue, 1), np.nan, np.nan]
    assert [test.adjusted_pvalue for test in tests] == approx(expected, nan_ok=True)
