"""Indices of every kind of curve, against quadrature, numerical derivatives and brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.optimize import brentq, minimize_scalar
from scipy.special import ndtr

import binormal_ml as bml
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.polyline import Polyline
from binormal_ml.curves.proper import ProperCurve
from tests import naive, samples
from tests.samples import BARNES, INDICES

BINORMAL = [(1.3, 0.6), (2.0, 1.0), (1.5, 1.8), (0.0, 0.5), (-0.7, 1.3)]
PROPER = [(1.5, -0.25), (1.2, 0.3), (2.0, -1e-4), (0.0, -0.5), (0.0, 0.4), (0.3, -0.6)]
OBSERVED = Polyline.from_counts(BARNES * 1.0)
CURVES = {
    **{f"binormal {p}": (BinormalCurve(*p), naive.binormal_height(*p)) for p in BINORMAL},
    **{f"proper {p}": (ProperCurve(*p), naive.proper_height(*p)) for p in PROPER},
    "empirical": (OBSERVED, lambda fpf: np.interp(fpf, OBSERVED.fpf, OBSERVED.tpf)),
}
each_index = pytest.mark.parametrize("index", INDICES, ids=lambda index: index.label)


def by_definition(index, height):
    def fpf_at(tpf):
        return 1.0 if tpf == 1 else brentq(lambda x: height(x) - tpf, 1e-14, 1 - 1e-14, xtol=1e-14)

    def under(function, low=0, high=1, kinks=()):
        return naive.integral(function, low, high, [*OBSERVED.fpf, *kinks])

    match index:
        case bml.Area():
            return under(height)
        case bml.TPF():
            return height(index.at_fpf)
        case bml.FPF():
            return fpf_at(index.at_tpf)
        case bml.OptimalCost(slope):
            options = {"bounds": (0, 1), "options": {"xatol": 1e-10}}
            inner = minimize_scalar(lambda x: slope * x - height(x), **options).fun
            return min(inner, 0, slope - 1)
    low, high = index.fpf or index.tpf
    if index.fpf:
        raw, chance = under(height, low, high), under(lambda x: x, low, high)
    else:
        kinks = [fpf_at(low), fpf_at(high)]
        raw = under(lambda x: np.clip(height(x), low, high) - low, kinks=kinks)
        chance = under(lambda y: 1 - y, low, high)
    mcclish = (1 + (raw - chance) / (high - low - chance)) / 2
    return {"raw": raw, "normalised": raw / (high - low), "mcclish": mcclish}[index.scale]


@pytest.mark.parametrize(("curve", "height"), CURVES.values(), ids=CURVES)
def test_values(curve, height):
    for index in INDICES:
        assert index.value(curve) == approx(by_definition(index, height), abs=1e-7), index.label


@each_index
def test_gradients(index):
    regular = [(ProperCurve, p) for p in PROPER if p[0]]
    for kind, params in [*((BinormalCurve, p) for p in BINORMAL), *regular]:
        expected = naive.jacobian(lambda p, kind=kind: index.value(kind(*p)), params)[0]
        assert_allclose(index.gradient(kind(*params)), expected, atol=2e-7, err_msg=str(params))


@each_index
def test_the_proper_curve_is_the_binormal_one_at_c_zero(index):
    assert index.value(ProperCurve(1.4, 0)) == approx(index.value(BinormalCurve(1.4, 1)), abs=1e-9)


@each_index
@pytest.mark.parametrize("model", ["binormal", "proper"])
def test_errors_come_by_the_delta_method_and_intervals_stay_in_range(model, index):
    fit = samples.fit_counts([9, 5, 2, 1, 0], [1, 0, 2, 4, 11], model=model)
    estimate, kind = fit.estimate(index), type(fit.curves)
    slope = naive.jacobian(lambda p: index.value(kind(*p)), fit.params[:2])[0]
    assert estimate.standard_error**2 == approx(slope @ fit.curve_covariance @ slope, rel=1e-5)
    low, high = estimate.confidence_interval(0.999)
    assert index.bounds[0] <= low < estimate.value < high <= index.bounds[1]


def test_the_optimum_equals_a_brute_force_search():
    rng = np.random.default_rng(1)
    near_one = 1 + np.array([0, 1e-15, -1e-15, 1e-9, -1e-9, 1e-4, -1e-4])
    slopes = np.r_[1, np.exp(rng.normal(0, 1.2, 6))]
    grid = np.linspace(-9, 9, 6001)
    for a in [0, 1e-9, -1e-9, *rng.uniform(-2, 0, 3), *rng.uniform(0, 4, 4)]:
        for b in [*near_one, *np.exp(rng.normal(0, 0.7, 5))]:
            cutoffs = np.r_[grid, (grid + a) / b]
            searched = [naive.least_cost(ndtr(-cutoffs), ndtr(a - b * cutoffs), s) for s in slopes]
            gaps = searched - bml.OptimalCost(slopes).value(BinormalCurve(a, b))
            assert gaps.min() > -1e-14 and gaps.max() < 2e-6, (a, b)


def test_the_proper_optimum_equals_a_brute_force_search():
    rng = np.random.default_rng(2)
    slopes = np.r_[1, np.exp(rng.normal(0, 1.2, 12))]
    for d_a, c in PROPER:
        bound = d_a * np.hypot(1, c) / (4 * c)
        grid = np.linspace(-40, 40, 80_001)
        points = naive.proper_point(d_a, c, grid[(grid - bound) * c <= 0])
        searched = [naive.least_cost(*points, slope) for slope in slopes]
        assert_allclose(bml.OptimalCost(slopes).value(ProperCurve(d_a, c)), searched, atol=1e-6)


def test_an_empirical_step_gives_its_best_end():
    curve = bml.empirical(bml.Ratings.from_counts([18, 0, 9, 0, 3, 0], [0, 2, 0, 4, 0, 4]))
    assert curve.estimate(bml.TPF(at_fpf=0.1)).value == approx(0.8)
    assert curve.estimate(bml.FPF(at_tpf=0.8)).value == approx(0.1)
    assert curve.estimate(bml.PartialArea(fpf=(0, 0.1))).value == approx(0.04)
    assert curve.estimate(bml.PartialArea(tpf=(0.8, 1))).value == approx(0.2 * 0.6)


def test_a_users_own_index_works_everywhere():
    class MeanHeight(bml.Index):
        label = "mean height"

        def value(self, curve):
            return curve.area_to(0.5) / 0.5

    class WithItsRange(MeanHeight):
        bounds = (0.0, 1.0)

    pair, twin = samples.simulated_pair(1), bml.PartialArea(fpf=(0, 0.5), scale="normalised")
    for result in (bml.fit(pair), bml.fit(pair, model="proper"), bml.empirical(pair)):
        indices = (MeanHeight(), WithItsRange(), twin)
        bare, ours, theirs = (bml.compare(result, index=index) for index in indices)
        assert ours.statistic == approx(theirs.statistic, rel=1e-6)
        # Limits are interpolated on the scale of the index's range, where it has one.
        assert bare.statistic == approx(theirs.statistic, abs=1e-5)
