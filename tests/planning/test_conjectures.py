"""Plans from populations, against independent calculations and simulated studies."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr, ndtri

import binormal_ml as bml
from binormal_ml import Population, ReaderVariability
from binormal_ml.planning.conditions import Condition, hermite_coefficients, mehler
from binormal_ml.planning.variability import RANGE_IN_SD

PAIR = Population(0.87, categories=5), Population(0.80, 0.7, categories=5)
SIZE = {"n_negative": 120, "n_positive": 90}


def test_mehlers_series_is_the_covariance_of_two_ratings():
    first, second = np.array([-0.5, 0.3, 1.2]), np.array([-1.0, 0.8])
    scores = np.array([0.0, 1, 4, 2]), np.array([3.0, -1, 5])
    normal = stats.multivariate_normal(cov=[[1, 0.7], [0.7, 1]])
    below = [[normal.cdf([x, y]) for y in (-9, *second, 9)] for x in (-9, *first, 9)]
    cells = np.diff(np.diff(below, axis=0), axis=1)
    expected = scores[0] @ cells @ scores[1] - (scores[0] @ cells).sum() * (cells @ scores[1]).sum()
    products = hermite_coefficients(first, scores[0], 60)
    products *= hermite_coefficients(second, scores[1], 60)
    assert mehler(products, 0.7) == pytest.approx(expected, abs=1e-3)


def test_an_empirical_areas_variance_is_that_of_its_placements():
    z = ndtri(0.8)
    both = stats.multivariate_normal(cov=[[1, 0.5], [0.5, 1]]).cdf([z, z])
    plan = bml.power(Population(0.8), model="empirical", **SIZE)
    assert plan.standard_error**2 == pytest.approx((both - 0.64) * (1 / 120 + 1 / 90), rel=0.005)


def test_a_sensitivity_has_a_binomial_variance():
    population = Population(0.9, categories=2)
    sensitivity = population.curve(grouped=True).tpf[1]
    plan = bml.power(population, index=bml.Sensitivity(2), against=0.7, **SIZE)
    assert plan.goal.true_value == pytest.approx(sensitivity)
    assert plan.standard_error**2 == pytest.approx(sensitivity * (1 - sensitivity) / 90, rel=1e-5)


@pytest.mark.parametrize("index", [bml.Area(), bml.OptimalCost(2), bml.TPF(0.1)], ids=str)
@pytest.mark.parametrize("model", ["binormal", "empirical"])
@pytest.mark.parametrize("categories", [4, None])
def test_the_standard_error_is_that_of_a_very_large_study(index, model, categories):
    if model == "empirical" and not index.smooth:
        index = bml.PartialArea(fpf=(0, 0.3))
    pair = Population(0.87, 0.8, categories), Population(0.8, 1.1, categories)
    size = {"n_negative": 20_000, "n_positive": 10_000, "correlation": 0.6}
    data = bml.simulate(*pair, **size, rng=3)
    found = (
        bml.fit(data).classical
        if model == "binormal"
        else bml.jackknife(bml.empirical(data), index=index)
    )
    plan = bml.power(*pair, index=index, model=model, **size)
    test = bml.compare(found, index=index)
    assert plan.standard_error == pytest.approx(test.standard_error, rel=0.03)


def test_readers_variances_are_those_of_a_large_study_by_roe_and_metz():
    size = {"n_readers": 4, "n_negative": 12_000, "n_positive": 8_000}
    study = bml.simulate_study(*PAIR, **size, reader_variances=(0, 0), rng=1)
    alike = ReaderVariability(reader_range=0, difference_range=0, reader_correlation=0.6)
    plan = bml.power(*PAIR, correlation=0.5, variability=alike, readers="fixed", **size)
    test = bml.mrmc(study, readers="fixed").differences[0]
    assert plan.standard_error == pytest.approx(test.standard_error, rel=0.02)


def test_readers_have_the_ranges_and_the_mean_areas_that_were_given():
    pair = Population(0.9), Population(0.8)
    variability = ReaderVariability(reader_range=0.16, difference_range=0.08)
    basis = bml.power(*pair, variability=variability, **SIZE).basis
    readers = basis.enactment.moments.truth.readers
    shifts = readers.draw((1, 40_000), False, np.random.default_rng(0))[:, 0]
    areas = ndtr(ndtri([[0.9], [0.8]]) + shifts / np.sqrt(2))
    assert areas.mean(axis=1) == pytest.approx([0.9, 0.8], abs=0.001)
    assert RANGE_IN_SD * areas.std(axis=1) == pytest.approx(0.16, rel=0.02)
    assert RANGE_IN_SD * np.std(areas[0] - areas[1]) == pytest.approx(0.08, rel=0.02)
    assert RANGE_IN_SD * np.sqrt(basis.variances.between_readers) == pytest.approx(0.08, rel=0.02)


@pytest.mark.parametrize("latent", ["binormal", "logistic", "gumbel", "proper"])
def test_a_condition_rates_cases_as_its_population_does(latent):
    population, positive = Population(0.85, 0.8, latent=latent), np.arange(40_000) % 2 == 1
    scores = Condition.of(population).rate(np.random.default_rng(0).normal(size=40_000), positive)
    assert bml.empirical(positive, scores).estimate().value == pytest.approx(0.85, abs=0.005)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"index": bml.OptimalCost(1)},
        {"model": "empirical"},
        {"n_readers": 8},
    ],
    ids=str,
)
def test_the_order_of_the_curves_does_not_matter(options):
    one, other = (bml.sample_size(*p, correlation=0.6, **options) for p in (PAIR, PAIR[::-1]))
    assert one.n_cases == other.n_cases
    assert one.power == pytest.approx(other.power, abs=1e-6)


@pytest.mark.parametrize(
    "options", [{}, {"n_readers": 6}, {"negatives_per_positive": 2.5}], ids=str
)
def test_the_size_is_the_least_that_has_the_power(options):
    plan = bml.sample_size(*PAIR, correlation=0.6, power=0.9, **options)
    fewer = bml.power(*PAIR, correlation=0.6, n_cases=plan.n_cases - 1, **options)
    assert fewer.power < 0.9 <= plan.power
    assert plan.n_negative + plan.n_positive == plan.n_cases


def test_fewer_categories_and_less_correlation_need_more_cases():
    def needed(categories, **options):
        pair = (Population(area, categories=categories) for area in (0.87, 0.8))
        return bml.sample_size(*pair, **options).n_cases

    sizes = [needed(k, correlation=0.6) for k in (None, 10, 5, 3)]
    assert sizes == sorted(set(sizes))
    assert needed(5, independent=True) > needed(5, correlation=(0.2, 0.6)) > sizes[2]


def test_with_no_difference_the_power_is_the_level_and_no_size_is_enough():
    same = PAIR[0], PAIR[0]
    assert bml.power(*same, correlation=0.5, **SIZE).power == pytest.approx(0.05)
    with pytest.raises(bml.DataError, match="give a margin"):
        bml.sample_size(*same, correlation=0.5)


def test_a_margin_asks_whether_the_first_is_not_inferior():
    for index in (bml.Area(), bml.OptimalCost(1)):
        options = {"index": index, "margin": 0.02, "correlation": 0.5, **SIZE}
        assert (
            bml.power(*PAIR, **options).power
            > 0.5
            > 0.025
            > bml.power(*PAIR[::-1], **options).power
        )


@pytest.mark.parametrize("index", [bml.Area(), bml.OptimalCost(1)], ids=str)
def test_the_power_is_that_of_the_public_analysis_of_simulated_data(index):
    generator = np.random.default_rng(1)
    studies = (bml.simulate(*PAIR, correlation=0.6, **SIZE, rng=generator) for _ in range(400))
    found = np.mean([bml.compare(bml.fit(pair), index=index).significant for pair in studies])
    plan = bml.power(*PAIR, index=index, correlation=0.6, **SIZE)
    assert plan.power == pytest.approx(found, abs=0.06)


@pytest.mark.parametrize(
    "options", [{"n_readers": 2}, {"n_readers": 6, "n_groups": 3, "cases": "fixed"}], ids=str
)
def test_a_panels_power_is_that_of_its_test_on_normal_results(options):
    alike = ReaderVariability(difference_range=0.01, reader_correlation=0.7)
    plan = bml.power(*PAIR, correlation=0.6, variability=alike, n_cases=180, **options)
    parts, r, groups = plan.basis.variances, plan.n_readers, plan.design.n_groups
    own, shared = parts.between_readers + parts.unshared.sum() * groups / 90, parts.shared.sum()
    generator, shared = np.random.default_rng(0), shared * groups / 90
    cases = generator.normal(0, np.sqrt(shared), (100_000, groups))
    if groups > 1:  # fixed cases have the true difference, although their groups differ
        cases -= cases.mean(axis=1, keepdims=True)
    results = np.tile(cases, r // groups) + generator.normal(0, np.sqrt(own), (100_000, r))
    among = results.var(axis=1, ddof=1) / r
    total = among + (shared if groups == 1 else 0)
    statistic = (plan.goal.true_value + results.mean(axis=1)) / np.sqrt(total)
    found = np.mean(np.abs(statistic) > stats.t.isf(0.025, (r - 1) * (total / among) ** 2))
    assert plan.power == pytest.approx(found, abs=0.01 if groups == 1 else 0.025)


@pytest.mark.parametrize(
    ("populations", "options", "words"),
    [
        (PAIR, {"power": 1}, "power is 1"),
        (PAIR, {"power": 80}, "power is 80"),
        (PAIR, {"power": 0.8, "width": 0.1}, "either a power"),
        (PAIR, {"width": -1}, "width"),
        (PAIR, {"difference": 0.1}, "fix the true values"),
        (PAIR, {"correlation": 1}, "correlation is"),
        (PAIR, {"correlation": (0.1, 0.2, 0.3)}, "one correlation, or two"),
        (PAIR, {"correlation": 0.5, "independent": True}, "independent"),
        (PAIR, {"n_groups": 2}, "one reader"),
        (PAIR, {"n_readers": 5, "n_groups": 2}, "equal groups"),
        (PAIR, {"n_readers": 0}, "n_readers"),
        (PAIR, {"n_readers": 5, "readers": "fixed", "cases": "fixed"}, "nothing is left"),
        (PAIR, {"alternative": "less"}, "their order"),
        (PAIR, {"against": 0.5}, "give a margin"),
        (PAIR, {"index": bml.WholeCurve()}, "not one number"),
        (PAIR, {"index": bml.Sensitivity(9)}, "rating from 2"),
        (PAIR, {"cost_per_case": -1}, "cost_per_case"),
        (PAIR, {"variability": ReaderVariability(cross_correlation=0.9)}, "do not allow"),
        (PAIR, {"variability": ReaderVariability(difference_range=0.5)}, "twice"),
        (PAIR[:1], {"against": 1.5}, "runs from 0 to 1"),
        ([Population(categories=2)], {}, "three or more categories"),
        ([*PAIR, PAIR[0]], {}, "one or two Populations"),
        (["pilot.csv"], {}, "bml.read"),
    ],
)
def test_what_cannot_be_planned_is_refused(populations, options, words):
    with pytest.raises(bml.DataError, match=words):
        bml.sample_size(*populations, **options)
