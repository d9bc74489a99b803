"""Stacks of tables give what one table at a time does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import binormal_ml as bml
from tests.samples import BARNES, INDICES, random_tables

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("information", ["expected", "observed"])
@pytest.mark.parametrize("model", ["binormal", "proper"])
@pytest.mark.parametrize("shape", [(3,), (7,), (4, 3)], ids=str)
def test_equals_fit(shape, model, information):
    counts, options = random_tables(1, 43, shape), {"model": model, "information": information}
    many = bml.fit_many(*counts, **options)
    build = (bml.Ratings if len(shape) == 1 else bml.PairedRatings).from_counts
    fits = [bml.fit(build(*table), **options) for table in counts.swapaxes(0, 1)]
    assert many.status.tolist() == [fit.status for fit in fits]
    assert np.isfinite(many.V).any()
    for name in ("a", "b", "log_likelihood", "V"):
        expected = [getattr(fit, name) for fit in fits]
        assert_allclose(getattr(many, name), expected, rtol=1e-5, atol=1e-7, err_msg=name)
    areas = [(area.value, area.standard_error) for area in (fit.estimate() for fit in fits)]
    assert_allclose(np.swapaxes(many.estimate(), 0, 1), areas, rtol=1e-5, atol=1e-7)


def alone(counts, **options):
    build = (bml.Ratings if counts.ndim == 3 else bml.PairedRatings).from_counts
    return [bml.fit(build(*table), **options) for table in counts.swapaxes(0, 1)]


@pytest.mark.parametrize("model", ["binormal", "proper"])
@pytest.mark.parametrize("shape", [(1,), (4,), (4, 3), (32, 2)], ids=str)
def test_intervals_and_tests_equal_those_of_single_fits(shape, model):
    """Degenerate tables, optima on a corner and pairs too large for a joint fit are among them."""
    counts = random_tables(4, 12 if model == "binormal" else 4, shape)
    many, fits = bml.fit_many(*counts, model=model), alone(counts, model=model)
    for index in [
        *INDICES,
        bml.OptimalCost(0.2),
        bml.OptimalCost(4),
        bml.OptimalCost(2, "tangent"),
    ]:
        expected = [fit.estimate(index).confidence_interval(0.9) for fit in fits]
        assert np.isfinite(expected).all()
        assert_allclose(
            np.swapaxes(many.confidence_interval(index, 0.9), 0, 1), expected, atol=1e-5
        )
        if len(shape) == 2:
            batch, *tests = (bml.compare(each, index=index) for each in (many, *fits))
            expected = [(test.pvalue, *test.confidence_interval()) for test in tests]
            assert_allclose(np.c_[batch.pvalue, *batch.confidence_interval()], expected, atol=1e-4)


def test_long_and_short_tables_share_a_batch():
    counts = np.random.default_rng(0).poisson(
        [[np.linspace(3, 1, 150)], [np.ones(150)]], (2, 3, 150)
    )
    counts[:, 0, 20:] = 0
    expected = [fit.estimate().confidence_interval() for fit in alone(counts)]
    assert_allclose(np.transpose(bml.fit_many(*counts).confidence_interval()), expected, atol=1e-6)


def test_a_tables_test_does_not_depend_on_its_place_in_a_long_batch():
    counts, index = random_tables(5, 150, (4, 4)), bml.OptimalCost(3)
    forward, backward = (
        bml.compare(bml.fit_many(*counts[:, ::step]), index=index).pvalue for step in (1, -1)
    )
    assert_allclose(forward, backward[::-1], atol=1e-6)


@pytest.mark.parametrize("size", [3, 5, 12])
def test_a_fit_exists_exactly_when_each_class_is_inside_the_others_range(size):
    counts = random_tables(2, 3000, (size,))
    used = counts > 0
    inside = (np.cumsum(used, axis=2) > used) & (
        np.cumsum(used[..., ::-1], axis=2)[..., ::-1] > used
    )
    regular = (used & inside[::-1]).any(axis=2).all(axis=0)
    many = bml.fit_many(*counts)
    assert_array_equal(many.status, np.where(regular, "converged", "degenerate"))
    assert (np.linalg.eigvalsh(many.V[regular]) > 0).all()


@pytest.mark.parametrize(
    ("count", "shape", "model"),
    [(20_000, (5,), "binormal"), (2500, (5,), "proper"), (2200, (5, 5), "binormal")],
)
def test_neither_workers_nor_neighbours_change_a_result(count, shape, model):
    counts = random_tables(3, count, shape)
    alone = bml.fit_many(*counts, model=model)
    assert "failed" not in alone.status
    threaded = bml.fit_many(*counts, model=model, workers=3)
    backwards = bml.fit_many(*counts[:, 99::-1], model=model)
    for name in ("status", "a", "b", "log_likelihood", "curve_covariance"):
        assert_array_equal(getattr(threaded, name), getattr(alone, name))
        assert_array_equal(getattr(backwards, name), getattr(alone, name)[99::-1])


def test_degenerate_tables_share_one_warning():
    with pytest.warns(bml.DegenerateWarning, match="2 of 3") as caught:
        bml.fit_many([[5, 0, 0], [5, 3, 1], [4, 4, 0]], [[0, 0, 5], [1, 3, 5], [0, 4, 4]])
    assert len(caught) == 1


def test_an_empty_stack_and_any_layout_of_counts():
    empty = bml.fit_many(np.zeros((0, 5)), np.zeros((0, 5)))
    assert empty.V.shape == (0, 2, 2) and empty.confidence_interval().low.shape == (0,)
    counts = np.repeat(BARNES[:, None], 4, axis=1)
    expected = bml.fit_many(*counts).a
    for other in (counts.astype(np.uint8), np.asfortranarray(counts, np.float32), counts.tolist()):
        assert_array_equal(bml.fit_many(*other).a, expected)
