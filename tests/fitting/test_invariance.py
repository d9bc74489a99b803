"""What must not change a result, or must change it in a known way."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import binormal_ml as bml
from tests.samples import fit_counts, simulated

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
tables = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 900)), min_size=3, max_size=9).map(
    np.transpose
)
each_kind = pytest.mark.parametrize("data", [{}, {"cutoffs": None}, {"unread": 0.1}], ids=str)
each_model = pytest.mark.parametrize("model", ["empirical", "binormal", "proper"])


def regular(counts, **options):
    assume(counts.any(axis=1).all())
    fit = fit_counts(*counts, **options)
    assume(fit.status != "degenerate")
    return fit


@seeded
@given(tables)
def test_swapping_the_classes_reflects_the_curve(counts):
    fit, swapped = regular(counts), regular(counts[::-1])
    assert_allclose([swapped.a, swapped.b], [-fit.a / fit.b, 1 / fit.b], rtol=1e-6, atol=1e-7)
    assert_allclose(swapped.estimate().standard_error, fit.estimate().standard_error, rtol=1e-5)


@seeded
@given(tables)
def test_swapping_classes_and_direction_keeps_the_proper_area(counts):
    fit, mirrored = regular(counts, model="proper"), regular(counts[::-1, ::-1], model="proper")
    assert_allclose(mirrored.log_likelihood, fit.log_likelihood, atol=1e-4)
    assert_allclose(mirrored.estimate().value, fit.estimate().value, atol=1e-3)
    assert fit.estimate().value >= 0.5


def areas(model, truth, scores, **options):
    pair = bml.PairedRatings.from_scores(truth, scores, **options)
    result = bml.empirical(pair) if model == "empirical" else bml.fit(pair, model=model)
    area, resampled = result.estimate(), bml.bootstrap(result, n_resamples=10, rng=0)
    return np.vstack([area.value, area.covariance, resampled.replicates])


@each_kind
@each_model
def test_only_the_order_of_the_scores_matters(model, data):
    truth, scores = simulated(1, **data)
    expected = areas(model, truth, scores)
    stretched = {"A": np.exp(9 * scores["A"]), "B": 1e-200 * scores["B"] ** 3}
    assert_array_equal(areas(model, truth, stretched), expected)
    reversed_ = scores | {"B": -scores["B"]}
    assert_array_equal(areas(model, truth, reversed_, higher_is_positive={"B": False}), expected)


@each_kind
@each_model
def test_the_order_of_the_rows_does_not_matter(model, data):
    truth, scores = simulated(2, **data)
    rows = np.random.default_rng(2).permutation(len(truth))
    shuffled = areas(model, truth[rows], {name: score[rows] for name, score in scores.items()})
    assert_allclose(shuffled, areas(model, truth, scores), rtol=1e-7)


@each_kind
def test_exchanging_the_conditions_exchanges_the_results(data):
    pair = bml.PairedRatings.from_scores(*simulated(3, **data))
    fit, exchanged = bml.fit(pair), bml.fit(pair.select("B", "A"))
    assert_allclose(exchanged.a[::-1], fit.a, rtol=1e-7)
    assert_allclose(np.roll(exchanged.V, 2, axis=(0, 1)), fit.V, rtol=1e-5)


def test_counts_and_cases_are_the_same_data():
    truth, scores = simulated(4)
    cases = bml.PairedRatings.from_scores(truth, scores)
    counted = np.histogramdd([truth, *scores.values()], (2, 5, 5))[0]
    flipped = bml.PairedRatings.from_counts(*counted[..., ::-1], higher_is_positive=[True, False])
    for pair in (bml.PairedRatings.from_counts(*counted), flipped):
        assert_array_equal(bml.fit(pair).params, bml.fit(cases).params)
        assert_allclose(*(bml.empirical(p).estimate().covariance for p in (pair, cases)))


def test_later_changes_to_the_users_arrays_do_not_reach_the_ratings():
    truth, scores = simulated(5, cutoffs=None)
    pair = bml.PairedRatings.from_scores(truth == 1, scores, case_ids=(ids := np.arange(120)))
    before = bml.empirical(pair).to_dict()
    truth[:], scores["A"][:], ids[:] = 0, 0, 0
    assert bml.empirical(pair).to_dict() == before
    assert pair.case_ids.max() == 119
