"""One battery for every likelihood: its value, gradient and both kinds of information."""

from functools import partial
from typing import Any, NamedTuple

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

import binormal_ml as bml
from binormal_ml.fitting import joint
from binormal_ml.fitting.models import fitted_model
from tests import naive, samples


class Likelihood(NamedTuple):
    ratings: Any
    model: str
    counts: Any
    trials: Any
    cells_at: Any

    def value(self, params):
        return naive.log_likelihood(self.counts, self.cells_at(params))

    def gradient(self, params):
        return bml.log_likelihood_gradient(self.ratings, params, model=self.model)

    def information(self, params, kind):
        if kind == "observed":
            return -naive.jacobian(self.gradient, params)
        return naive.expected_information(self.trials, self.cells_at, params)


def single(counts, model):
    cells_at = naive.binormal_cells if model == "binormal" else naive.proper_cells
    trials = np.sum(counts, axis=1, keepdims=True)
    return Likelihood(bml.Ratings.from_counts(*counts), model, counts, trials, cells_at)


def paired(unread=0.0, sign=1):
    truth, scores = samples.simulated(1, sizes=(150, 120), unread=unread)
    # The second has fewer categories; reversing it within class makes the correlations negative.
    scores["B"] = (
        np.minimum(scores["B"], 4) if sign > 0 else truth - np.minimum(scores["B"], 4) // 1
    )
    pair = bml.PairedRatings.from_scores(truth, scores)
    counts = pair.table * 1
    counts[:, -1, -1] = 0
    trials = np.zeros_like(counts)
    for design in (np.s_[:, :-1, :-1], np.s_[:, -1:, :-1], np.s_[:, :-1, -1:]):
        trials[design] = counts[design].sum(axis=(1, 2), keepdims=True)
    return Likelihood(pair, "binormal", counts, trials, partial(naive.paired_cells, rows=5))


LIKELIHOODS = {
    "binormal": single(samples.BARNES, "binormal"),
    "binormal, empty cells": single([[9, 6, 4, 1, 0], [0, 3, 6, 0, 11]], "binormal"),
    "proper, c < 0": single(samples.BARNES, "proper"),
    "proper, c > 0": single(samples.BARNES[::-1, ::-1], "proper"),
    "paired": paired(),
    "paired, negative correlation": paired(sign=-1),
    "partly paired": paired(unread=0.2),
}
pytestmark = pytest.mark.filterwarnings("ignore::binormal_ml.DirectionWarning")
kinds = pytest.mark.parametrize("kind", ["observed", "expected"])


@pytest.fixture(params=LIKELIHOODS.values(), ids=LIKELIHOODS)
def likelihood(request):
    return request.param


@pytest.fixture
def params(likelihood):
    """Off the maximum, where terms that the gradient multiplies do not vanish."""
    best = bml.fit(likelihood.ratings, model=likelihood.model).params
    return best + np.random.default_rng(0).uniform(-0.03, 0.03, len(best))


def test_value(likelihood, params):
    value = bml.log_likelihood(likelihood.ratings, params, model=likelihood.model)
    assert_allclose(value, likelihood.value(params), rtol=1e-11)


def test_gradient(likelihood, params):
    expected = naive.jacobian(likelihood.value, params)[0]
    assert_allclose(likelihood.gradient(params), expected, rtol=1e-6, atol=1e-6)


@kinds
def test_information(likelihood, params, kind):
    if isinstance(likelihood.ratings, bml.PairedRatings):
        ours = joint.derivatives(likelihood.ratings.table, params, kind)[2]
    else:
        counts = likelihood.ratings.counts[:, None]
        linear = fitted_model(likelihood.model).linearise(
            counts, params[None], kind, leading=len(params)
        )
        ours = np.linalg.inv(linear.inverse[0])
    assert_allclose(ours, likelihood.information(params, kind), rtol=1e-6, atol=1e-5)


@kinds
def test_a_fit_is_stationary_and_inverts_its_information(likelihood, kind):
    fit = bml.fit(likelihood.ratings, model=likelihood.model, information=kind)
    assert fit.status == "converged"
    assert_allclose(naive.jacobian(likelihood.value, fit.params), 0, atol=1e-5)
    assert_allclose(fit.log_likelihood, likelihood.value(fit.params), rtol=1e-11)
    expected, size = np.linalg.inv(likelihood.information(fit.params, kind)), 2 * len(fit.names)
    assert_allclose(fit.covariance, expected, rtol=1e-5, atol=1e-8)
    assert_allclose(fit.curve_covariance, expected[:size, :size], rtol=1e-5, atol=1e-8)


def test_cutoffs_out_of_order_are_outside_the_model(likelihood, params):
    params[-2:] = params[:-3:-1].copy()
    assert bml.log_likelihood(likelihood.ratings, params, model=likelihood.model) == -np.inf
    assert np.isnan(likelihood.gradient(params)).all()


def test_a_cell_whose_probability_underflows_still_counts():
    ratings, params = bml.Ratings.from_counts([5, 3, 1], [1, 2, 6]), [1.0, 0.5, 0.0, 45.0]

    def precise(a, b, low, high):
        shares = [
            (mpmath.ncdf(-u), mpmath.ncdf(-v))
            for u, v in ((low, high), (b * low - a, b * high - a))
        ]
        cells = [p for above, top in shares for p in (1 - above, above - top, top)]
        return mpmath.fdot(ratings.counts.ravel().tolist(), map(mpmath.log, cells))

    assert_allclose(bml.log_likelihood(ratings, params), float(precise(*params)), rtol=1e-13)
    slopes = [float(mpmath.diff(precise, params, order)) for order in np.eye(4, dtype=int).tolist()]
    assert_allclose(bml.log_likelihood_gradient(ratings, params), slopes, rtol=1e-10)


def test_the_gradient_on_the_proper_edge_is_the_one_sided_derivative():
    ratings, point = (
        bml.Ratings.from_counts(*samples.BARNES),
        np.array([0, -0.5, 0.4, 0.8, 1.2, 1.8]),
    )
    here, inside = (
        bml.log_likelihood(ratings, point + step * np.eye(6)[0], model="proper")
        for step in (0, 1e-7)
    )
    gradient = bml.log_likelihood_gradient(ratings, point, model="proper")
    assert gradient[0] == pytest.approx((inside - here) / 1e-7, rel=1e-4)
