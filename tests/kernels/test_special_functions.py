"""The kernels' exp, log and normal integrals against mpmath."""

import math

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

from binormal_ml.curves.geometry import bivariate_ndtr
from binormal_ml.kernels import bivariate, normal
from binormal_ml.kernels.compiler import entry, packs
from binormal_ml.kernels.compiler.packs import LANES, as_reals
from tests import naive

EXP, LOG, MILLS, DENSITY, TAIL, BETWEEN, QUANTILE = range(7)


@entry
def _apply(arguments, results):
    given, out = as_reals(arguments), as_reals(results)
    for k in range(given.shape[1]):
        x = given[0, k]
        out[EXP, k], out[LOG, k] = normal.exp(x), normal.log(x)
        out[MILLS, k], out[QUANTILE, k] = normal.mills_ratio(x), normal.rough_quantile(x)
        out[DENSITY, k], out[TAIL, k] = normal.density_and_tail(x)
        out[BETWEEN, k] = normal.between(out[TAIL, k], normal.density_and_tail(given[1, k])[1])


@entry
def _excess_grid(edges, rows, columns, z, excess):
    normal.tabulate(edges, 0, rows)
    normal.tabulate(edges, rows + 1, rows + 1 + columns)
    bivariate.excess_grid(edges, rows, columns, z, True, excess)


@entry
def _small_rectangle(x_low, x_high, y_low, y_high, z):
    return bivariate.small_rectangle(x_low, x_high, y_low, y_high, z)


@pytest.fixture(params=[False, True], ids=["floats", "packs"])
def evaluate(request):
    def run(function, x, upper=0.0):
        size = math.ceil(len(x) / LANES) * LANES
        reals = size // LANES if request.param else size
        arguments, results = (packs.zeros((rows, reals), request.param) for rows in (2, 7))
        arguments.view(float)[:] = np.resize(x, size), np.resize(upper, size)
        _apply(arguments, results)
        return results.view(float)[function, : len(x)]

    return run


def precisely(function, *arguments):
    with mpmath.workdps(40):
        return [float(function(*map(mpmath.mpf, point))) for point in zip(*arguments, strict=True)]


def test_exp(evaluate):
    x = np.r_[np.linspace(-700, 700, 401), np.linspace(-1, 1, 201), 1e-300]
    assert_allclose(evaluate(EXP, x), precisely(mpmath.exp, x), rtol=1e-15)
    assert not evaluate(EXP, [-700.5, -1e6, -1e200, -np.inf]).any()


def test_log(evaluate):
    x = np.r_[np.geomspace(1e-307, 1e307, 400), np.linspace(0.5, 2, 301), 1 - 1e-15, 1 + 1e-15]
    assert_allclose(evaluate(LOG, x), precisely(mpmath.log, x), rtol=1e-15)


def test_mills_ratio(evaluate):
    x = np.r_[np.linspace(0, 40, 200), np.geomspace(40, 1e8, 30)]
    expected = precisely(lambda x: mpmath.ncdf(-x) / mpmath.npdf(x), x)
    assert_allclose(evaluate(MILLS, x), expected, rtol=3e-15)


@pytest.mark.parametrize(("reach", "tolerance"), [(4, 4e-15), (37, 2e-13)])
def test_density_and_the_nearer_tail(evaluate, reach, tolerance):
    """Rounding z² costs a relative z²·ε/2."""
    z = np.linspace(-reach, reach, 300)
    assert_allclose(evaluate(DENSITY, z), precisely(mpmath.npdf, z), rtol=tolerance)
    tails = precisely(lambda z: -mpmath.sign(z) * mpmath.ncdf(-abs(z)), z)
    assert_allclose(evaluate(TAIL, z), tails, rtol=tolerance)


def test_an_interval_keeps_its_digits_in_either_tail(evaluate):
    low = np.array([8.5, 30, 0, -0.0, -1, 2, -normal.INFINITE])
    high = np.array([9, 31, 1, 1, 2, normal.INFINITE, normal.INFINITE])
    bounded = np.clip([low, high], -99, 99)
    expected = precisely(lambda low, high: mpmath.ncdf(-low) - mpmath.ncdf(-high), *bounded)
    assert_allclose(evaluate(BETWEEN, low, high), expected, rtol=1e-13)
    assert_allclose(evaluate(BETWEEN, -high, -low), expected, rtol=1e-13)


def test_rough_quantile(evaluate):
    z = np.linspace(-7, 7, 99)
    assert_allclose(evaluate(QUANTILE, precisely(mpmath.ncdf, z)), z, rtol=0, atol=5e-4)


@pytest.mark.parametrize("z", [0.0, 0.01, -0.59, 1.099, -1.099, 1.1, -2.5, 5.0, 9.0])
def test_bivariate_grid(z):
    x, y = np.array([-2.5, 0, 0.7, 4]), np.array([-0.7, 0, 0.701, 3.0])
    expected = np.array([[naive.precise_excess(u, v, z) for v in y] for u in x])
    excess = np.zeros((6, 6))
    edges = np.zeros((bivariate.EDGE_ROWS, 12 + LANES))
    edges[normal.DEVIATE, :12] = np.r_[naive.edges(x), naive.edges(y)]
    _excess_grid(edges, 5, 5, z, excess)
    assert_allclose(excess[1:-1, 1:-1], expected, rtol=0, atol=2e-13)
    independent = np.outer(precisely(mpmath.ncdf, x), precisely(mpmath.ncdf, y))
    assert_allclose(bivariate_ndtr(x[:, None], y, np.tanh(z)), independent + expected, atol=1e-12)


@pytest.mark.parametrize(
    "cell",
    [
        (-1, 0.5, 0, 1, 0.4),
        (2, np.inf, -np.inf, -1.5, 1.5),
        (-np.inf, -2, -np.inf, -2, -1.2),
        (1, 1.5, -1, -0.5, 2.5),
        (0.5, 0.6, 0.7, 0.8, 4.0),
        (6, 7, 6.5, np.inf, 0.0),
        (8, np.inf, 8, np.inf, 1.0),
        (1, 1.0001, 3, 3.0001, -0.3),
    ],
)
def test_small_rectangles_have_relative_accuracy(cell):
    ours = _small_rectangle(*np.clip(cell, -normal.INFINITE, normal.INFINITE))
    finite = (*cell[:2], *np.clip(cell[2:], -99, 99))
    assert_allclose(ours, naive.precise_rectangle(*finite), rtol=1e-8)
