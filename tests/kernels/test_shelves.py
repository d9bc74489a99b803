"""A table's fit is its own, whichever tables share its pack or its shelf."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import binormal_ml as bml

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
JOBS = {"binormal": ((6,), "binormal"), "proper": ((6,), "proper"), "paired": ((4, 5), "binormal")}


def motley(shape, count):
    """Simulated tables of many sizes and strengths, some degenerate and some slow to fit."""
    generator = np.random.default_rng(4)
    shares = generator.dirichlet(np.full(np.prod(shape), 0.5), (2, count))
    if len(shape) == 2:  # every other pair is strongly correlated
        shares[:, ::2] *= 0.002 + np.eye(*shape).ravel()
        shares /= shares.sum(axis=2, keepdims=True)
    cases = np.exp(generator.uniform(2, 9, (2, count))).astype(int)
    return generator.multinomial(cases, shares).reshape(2, count, *shape)


def numbers(fits):
    covariance = fits.curve_covariance.reshape(len(fits), -1)
    return np.column_stack([fits.log_likelihood, fits.d_a, fits.c, covariance])


@pytest.mark.parametrize(("shape", "model"), JOBS.values(), ids=JOBS)
def test_neighbours_change_no_digit(shape, model):
    tables = motley(shape, 700)
    together = numbers(bml.fit_many(*tables, model=model))
    order = np.random.default_rng(0).permutation(700)
    assert_array_equal(numbers(bml.fit_many(*tables[:, order], model=model)), together[order])
    for i in range(40):
        assert_array_equal(numbers(bml.fit_many(*tables[:, [i]], model=model))[0], together[i])


@pytest.mark.parametrize(("shape", "model"), JOBS.values(), ids=JOBS)
def test_packs_reach_the_maximum_that_a_single_fit_does(shape, model):
    tables = motley(shape, 60)
    many = bml.fit_many(*tables, model=model)
    data = bml.Ratings if len(shape) == 1 else bml.PairedRatings
    fitted = np.flatnonzero(many.status != "degenerate")
    assert len(fitted) > 30
    alone = [bml.fit(data.from_counts(*tables[:, i]), model=model).log_likelihood for i in fitted]
    assert_allclose(many.log_likelihood[fitted], alone, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("negative", "positive"), [([14, 2, 0], [32, 2519, 74]), ([759, 1076, 36], [0, 2, 7])]
)
def test_a_climb_on_the_edge_is_not_given_up_beside_a_narrow_ridge(negative, positive):
    """Both curves pass through the two observed points, so they reach the saturated likelihood."""
    fits, counts = (
        bml.fit_many([negative], [positive], model="proper"),
        np.array([negative, positive]),
    )
    shares = counts / counts.sum(axis=1, keepdims=True)
    assert fits.status[0] == "boundary"
    assert fits.log_likelihood[0] == pytest.approx(np.log(shares[counts > 0]) @ counts[counts > 0])
