"""Plans from populations, against independent calculations and simulated studies."""

import pytest
from scipy import stats
from scipy.special import ndtri

import binormal_ml as bml
from binormal_ml import Population, ReaderVariability

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PAIR = Population(0.87, categories=5), Population(0.80, 0.7, categories=5)
SIZE = {"n_negative": 120, "n_positive": 90}


def test_an_empirical_areas_variance_is_that_of_its_placements():
    z = ndtri(0.8)
    both = stats.multivariate_normal(cov=[[1, 0.5], [0.5, 1]]).cdf([z, z])
    plan = bml.power(Population(0.8), model="empirical", n_negative=40_000, n_positive=10_000)
    assert plan.standard_error**2 == pytest.approx((both - 0.64) / 8000, rel=0.005)


def test_a_sensitivity_has_a_binomial_variance():
    population = Population(0.9, categories=2)
    sensitivity = population.curve(grouped=True).tpf[1]
    plan = bml.power(population, index=bml.Sensitivity(2), against=0.7, **SIZE)
    assert plan.to_dict()["true_value"] == pytest.approx(sensitivity)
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


def test_readers_have_the_ranges_and_the_mean_aucs_that_were_given():
    variability = ReaderVariability(reader_range=0.16, difference_range=0.08)
    pair = Population(0.9), Population(0.8)
    # With so many cases, all that is left of the error is the readers'.
    size = {"n_readers": 4, "n_cases": 10**6, "variability": variability}
    both, one = bml.power(*pair, **size), bml.power(pair[0], **size)
    assert both.to_dict()["values"] == pytest.approx([0.9, 0.8], abs=0.001)
    assert 2 * 3.92 * both.standard_error == pytest.approx(0.08, rel=0.02)
    assert 2 * 3.92 * one.standard_error == pytest.approx(0.16, rel=0.02)


@pytest.mark.parametrize("latent", ["binormal", "logistic", "gumbel", "proper"])
def test_a_plan_has_its_populations_true_values(latent):
    population, index = Population(0.85, 0.8, latent=latent), bml.TPF(0.2)
    plan = bml.power(population, index=index, model="empirical", n_cases=10**5)
    assert plan.to_dict()["true_value"] == pytest.approx(population.true_value(index), abs=0.002)


@pytest.mark.parametrize("options", [{"index": bml.OptimalCost(1)}, {"n_readers": 4}], ids=str)
def test_the_order_of_the_curves_does_not_matter(options):
    one, other = (bml.power(*p, correlation=0.6, **SIZE, **options) for p in (PAIR, PAIR[::-1]))
    assert one.power == pytest.approx(other.power, abs=1e-6)


def test_fewer_categories_and_less_correlation_need_more_cases():
    def error(categories, **options):
        pair = (Population(area, categories=categories) for area in (0.87, 0.8))
        return bml.power(*pair, n_cases=10**5, **options).standard_error

    errors = [error(k, correlation=0.6) for k in (None, 10, 5, 3)]
    assert errors == sorted(set(errors))
    assert error(5, independent=True) > error(5, correlation=(0.2, 0.6)) > errors[2]


def test_with_no_difference_the_power_is_the_level_and_no_size_is_enough():
    same = PAIR[0], PAIR[0]
    assert bml.power(*same, correlation=0.5, **SIZE).power == pytest.approx(0.05, abs=0.02)
    with pytest.raises(bml.DataError, match="give a margin"):
        bml.sample_size(*same, correlation=0.5)


def test_a_margin_asks_whether_the_first_is_not_inferior():
    options = {"index": bml.OptimalCost(1), "margin": 0.02, "correlation": 0.5, **SIZE}
    assert bml.power(*PAIR, **options).power > 0.5
    assert bml.power(*PAIR[::-1], **options).power < 0.025


@pytest.mark.parametrize(
    ("populations", "options", "words"),
    [
        (PAIR, {"power": 1}, "power is 1"),
        (PAIR, {"power": 80}, "power is 80"),
        (PAIR, {"power": 0.8, "width": 0.1}, "power cannot be used"),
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
        (PAIR[:1], {"against": 1.5}, "from 0 to 1"),
        ([Population(categories=2)], {}, "three or more categories"),
        ([*PAIR, PAIR[0]], {}, "one or two Populations"),
        (["pilot.csv"], {}, "bml.read"),
        (PAIR, {"prevalence": 0.2, "negatives_per_positive": 2}, "with a prevalence"),
        (PAIR, {"n_readers": 5, "small_sample": False}, "small_sample cannot be used"),
        (PAIR, {"readers": "fixed"}, "one reader"),
        (PAIR, {"n_readers": 5, "readers": "both"}, "choose one of"),
        (PAIR, {"width": 0.1, "margin": 0.05}, "margin cannot be used"),
        (PAIR, {"rng": "seed"}, "give a seed"),
    ],
)
def test_what_cannot_be_planned_is_refused(populations, options, words):
    with pytest.raises(bml.DataError, match=words):
        bml.sample_size(*populations, **options)
