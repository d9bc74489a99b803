"""Where intervals and tests depart from plain z, and how to get z back."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

import binormal_ml as bml
from binormal_ml.fitting import engine, profile
from tests.samples import BARNES, fit_counts, simulated


def paired(seed=1, **options):
    return bml.PairedRatings.from_scores(*simulated(seed, **options))


def test_what_the_legacy_programs_fit_keeps_z():
    assert fit_counts(*BARNES).df == bml.fit(paired()).df == np.inf


@pytest.mark.parametrize(
    ("data", "options"),
    [({"cutoffs": None}, {}), ({}, {"model": "proper"}), ({}, {"method": "marginal"})],
)
def test_the_rest_take_t_unless_z_is_asked_for(data, options, tmp_path):
    fit, legacy = (bml.fit(paired(**data), **options, small_sample=own) for own in (True, False))
    test, z = bml.compare(fit), bml.compare(legacy)
    assert fit.df == 20  # 50 positives
    assert test.statistic == z.statistic
    assert test.pvalue == approx(2 * stats.t.sf(abs(z.statistic), 20))
    assert z.pvalue == approx(2 * stats.norm.sf(abs(z.statistic)))
    whole = bml.compare(fit, index=bml.WholeCurve())
    assert whole.pvalue == approx(stats.f.sf(whole.statistic / 2, 2, 20))
    reach = whole.confidence_interval().high - whole.difference
    assert reach == approx(stats.t.isf(0.025, 20) * whole.standard_error)
    cost = bml.compare(fit, index=bml.OptimalCost(1))
    assert bml.compare_oop(fit, slopes=1).pvalue == approx(cost.pvalue)
    bml.save_fit(fit, tmp_path / "fit.json")
    assert bml.compare(bml.load_fit(tmp_path / "fit.json")).pvalue == approx(test.pvalue)
    area = fit[0].estimate()
    reach = stats.norm.isf(0.025) * area.standard_error
    assert area.confidence_interval(method="wald") == approx(
        (area.value - reach, area.value + reach)
    )


def test_an_empirical_area_that_rests_on_one_case_has_few_degrees_of_freedom():
    truth, spread = np.repeat([0, 1], 50), np.r_[np.arange(50), np.arange(50) + 25]
    outlier = np.r_[np.arange(50), -1, np.arange(49) + 100]
    many, few = (
        bml.empirical(bml.Ratings.from_scores(truth, score)).estimate().interval_df()[0]
        for score in (spread, outlier)
    )
    assert few < 3 and many > 50


def test_a_difference_in_tpf_stays_in_range_and_tends_to_the_usual_interval():
    V = np.diag([0.5, 0.1, 0.5, 0.1])
    wide, narrow = (
        bml.compare(bml.from_parameters([3, 0.2], [1, 1], V * scale), index=bml.TPF(0.1))
        for scale in (1, 1e-6)
    )
    assert wide.difference + 1.96 * wide.standard_error > 1 > wide.confidence_interval().high
    reach = np.subtract(narrow.confidence_interval(), narrow.difference) / narrow.standard_error
    assert reach == approx([-1.96, 1.96], abs=0.01)


def test_the_band_holds_the_largest_z_over_the_slopes():
    V = bml.fit(paired()).V / 100  # so that the costs are as good as linear in a and b
    oop = bml.compare_oop(bml.from_parameters([1.5, 1.5], [0.9, 0.9], V))
    draws = np.random.default_rng(0).multivariate_normal([1.5, 0.9, 1.5, 0.9], V, 1500)
    differences = [
        bml.compare_oop(bml.from_parameters(x[::2], x[1::2], V)).difference for x in draws
    ]
    largest = np.abs(differences / oop.standard_error).max(axis=1)
    assert 0.03 < np.mean(largest > oop.simultaneous_critical_value) < 0.065


def test_the_band_does_not_trust_a_corner():
    V = np.kron(np.eye(2), [[0.05, 0.01], [0.01, 0.01]])
    oop = bml.compare_oop(bml.from_parameters([0.5, 1.2], [0.3, 0.3], V), slopes=0.3)
    assert oop.points.at_corner.tolist() == [[True, False]]
    assert oop.simultaneous_band.high - oop.difference > 1.3 * 1.96 * oop.standard_error


def test_plausible_proper_curves_reach_the_deviance_and_do_not_pass_it():
    fit = fit_counts(*BARNES, model="proper")
    nearby = profile.plausible_curves(fit.ratings.counts, fit.curves[0], 1.96)
    curve = np.array(nearby[np.argmax(nearby.area())].parameters)
    best = optimize.minimize(
        lambda v: -bml.log_likelihood(fit.ratings, np.r_[curve, v], model="proper"),
        fit.cutoffs,
        method="Nelder-Mead",
    )
    assert 2.5 < 2 * (fit.log_likelihood + best.fun) < 1.96**2 + 1e-3


@pytest.mark.parametrize(("area", "b"), [(0.85, 0.6), (0.76, 0.4), (0.7, 1.3), (0.55, 1.0)])
def test_the_coarse_search_of_a_long_table_finds_the_maximum(area, b):
    population = bml.Population(area, b, latent="proper")
    fit = bml.fit(bml.simulate(population, n_negative=1500, n_positive=1500, rng=6), model="proper")
    table, search = fit.fitted_counts, engine.kernels("proper_search")
    assert table.shape[1] > 600
    offsets = np.mgrid[-1:1:9j, -0.2:0.2:9j].reshape(2, -1).T
    grid = np.maximum(fit.params[:2] + offsets, [0, -0.99])
    values, space = np.empty(len(grid)), search.stack.workspace(table.shape[1], 8, False)
    search.profile(engine.kernel_input(table), grid.T.copy(), values, space)
    assert values.max() == approx(fit.log_likelihood, abs=1e-4)
