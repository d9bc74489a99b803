"""Plans for which the large-sample formula does not hold."""

import numpy as np
import pytest
from scipy import stats

import binormal_ml as bml
from binormal_ml import Population
from binormal_ml.planning.rehearsal import Rehearsal

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PAIR = Population(0.87, categories=5), Population(0.80, categories=5)
#: DeLong's test is quick to rehearse, and at such areas the formula is ten points off.
HIGH = Population(0.97, categories=3), Population(0.85, categories=3)
DELONG = {"model": "empirical", "correlation": 0.8, "negatives_per_positive": 4}


def by_formula(plan):
    return plan.formula.plain.power(plan.n_readers, plan.n_cases)


@pytest.mark.parametrize(
    ("populations", "options", "analyse"),
    [
        ([Population(0.97, categories=5)], {"against": 0.86}, bml.fit),
        (
            [Population(0.9, categories=3), Population(0.7, categories=3)],
            {"index": bml.OptimalCost(3), "model": "empirical"},
            bml.empirical,
        ),
    ],
    ids=["often degenerate", "by the bootstrap, near a corner"],
)
def test_the_power_is_that_of_the_public_analysis(populations, options, analyse):
    size = {"n_negative": 40, "n_positive": 40}
    if len(populations) == 2:
        size["correlation"] = 0.6
    plan, generator, found = (
        bml.power(*populations, **size, **options),
        np.random.default_rng(1),
        [],
    )
    for _ in range(500):
        curves = analyse(bml.simulate(*populations, **size, rng=generator))
        if len(populations) == 2:
            found.append(bml.compare(curves, index=options["index"]).significant)
        else:
            found.append(curves.estimate().confidence_interval().low > options["against"])
    assert plan.method == "rehearsal"
    assert abs(plan.power - np.mean(found)) < 0.05 < abs(by_formula(plan) - np.mean(found))


def test_a_rehearsal_finds_a_power_that_is_known():
    options = {"index": bml.Sensitivity(2), "against": 0.7, "n_cases": 120}
    plan = bml.power(Population(0.93, categories=2), **options)
    rehearsal = Rehearsal(plan.basis.trial(plan.goal, 1, 120))
    assert rehearsal.power == pytest.approx(plan.power, abs=0.025)
    assert rehearsal.width == pytest.approx(plan.width, rel=0.03)


def test_sample_size_and_power_agree_in_either_order():
    plan = bml.sample_size(*HIGH, **DELONG)
    assert plan.method == "rehearsal"
    assert "simulated studies of about this size" in plan.protocol
    same, fewer = (
        bml.power(*HIGH[::-1], n_cases=plan.n_cases - k, **DELONG).power for k in range(2)
    )
    assert fewer < 0.8 <= same == pytest.approx(plan.power, abs=1e-9)
    classes = {"n_negative": plan.n_negative, "n_positive": plan.n_positive}
    by_classes = bml.power(*HIGH, model="empirical", correlation=0.8, **classes)
    assert by_classes.power == pytest.approx(plan.power, abs=1e-6)
    assumed = plan.sensitivity["variances"].index("as assumed")
    assert plan.sensitivity["power"][assumed] == pytest.approx(plan.power)


def test_a_one_sided_test_is_rehearsed_on_its_own_side():
    options = {"n_cases": 60, **DELONG}
    greater = bml.power(*HIGH, alternative="greater", **options).power
    assert greater == pytest.approx(bml.power(*HIGH[::-1], alternative="less", **options).power)
    assert greater > bml.power(*HIGH, **options).power > 0.5


def test_plans_at_the_ends_of_the_ranges_are_found():
    assert bml.sample_size(*HIGH, power=0.9999, **DELONG).n_cases < 500
    perfect = bml.empirical(np.arange(40) >= 20, np.arange(40))
    # A perfect curve's lower limit is 0.025^(1/n), which passes 0.9 at 36 cases of a class.
    assert bml.sample_size(perfect, against=0.9).n_positive == pytest.approx(36, abs=4)


def test_a_rehearsed_width_is_met():
    plan = bml.sample_size(HIGH[0], model="empirical", width=0.16, n_simulations=400)
    assert plan.method == "rehearsal"
    assert plan.width <= 0.16
    assert plan.simulated.width == pytest.approx(plan.width, rel=0.03)


def test_the_power_rises_through_the_size_from_which_the_formula_holds():
    formula = bml.power(*PAIR, model="empirical", correlation=0.6, n_cases=100).formula
    sizes = formula.holds_from["power"] + np.arange(-80, 10, 2)
    steps = np.diff(formula.power(1, sizes))
    assert 0 < steps.min() <= steps.max() < 0.01


def test_a_panels_pilot_of_fitted_curves_gives_the_published_formula_from_its_own_size_up():
    pair = bml.Population(0.93, categories=5), bml.Population(0.9, categories=5)
    size = {"n_readers": 5, "n_negative": 40, "n_positive": 30}
    pilot = bml.mrmc(bml.simulate_study(*pair, **size, rng=1), model="binormal")
    plan = bml.power(pilot, difference=0.04, n_readers=6, n_cases=70)
    parts = plan.basis.measured.components
    typed = bml.VarianceComponents(
        **{name: parts[name] for name in ("error", "cov1", "cov2", "cov3", "interaction_variance")},
        n_cases=70,
    )
    published = bml.power(typed, difference=0.04, n_readers=6, n_cases=70)
    assert (plan.method, plan.power) == ("formula", pytest.approx(published.power))
    assert bml.power(pilot, difference=0.04, n_readers=6, n_cases=40).method == "rehearsal"


def test_a_pilots_cost_near_a_corner_is_planned_as_its_populations_is():
    pair = Population(0.85, 0.6, 5), Population(0.75, 0.6, 5)
    pilot = bml.fit(bml.simulate(*pair, n_negative=5000, n_positive=5000, correlation=0.6, rng=0))
    options = {"index": bml.OptimalCost(0.3), "n_cases": 256}
    conjectured = bml.power(*pair, correlation=0.6, **options)
    plan = bml.power(pilot, difference=conjectured.goal.true_value, **options)
    assert plan.method == conjectured.method == "rehearsal"
    assert plan.power == pytest.approx(conjectured.power, abs=0.04)


def test_a_panels_mean_allows_for_unseen_cases_and_other_panels_are_marked():
    alike = bml.ReaderVariability(reader_range=0.06, reader_correlation=0.7)
    options = {"against": 0.75, "variability": alike, "n_negative": 128, "n_positive": 16}
    plan = bml.power(Population(0.88, categories=4), n_readers=4, n_simulations=1500, **options)
    assert abs(plan.power - plan.simulated.power) < 0.06 < by_formula(plan) - plan.simulated.power
    readers, cases = plan.tabled
    assert plan.formula.is_rough(readers, cases).tolist() == (readers != 4).tolist()


@pytest.mark.parametrize("n_positive", [25, 26, 31])
def test_one_sensitivitys_power_is_summed_over_its_counts(n_positive):
    index, population = bml.Sensitivity(2), Population(0.96, categories=2)
    plan = bml.power(population, index=index, against=0.65, n_negative=9, n_positive=n_positive)
    expected = 0.0
    for hits in range(n_positive + 1):
        ratings = bml.Ratings.from_counts([8, 1], [n_positive - hits, hits])
        low, high = bml.empirical(ratings).estimate(index).confidence_interval()
        chance = stats.binom.pmf(hits, n_positive, plan.goal.true_value)
        expected += chance * (not low <= 0.65 <= high)
    assert (plan.method, plan.power) == ("exact", pytest.approx(expected))


def test_one_sensitivitys_size_is_the_first_that_has_the_power():
    options = {"index": bml.Sensitivity(2), "against": 0.75}
    plan = bml.sample_size(Population(0.96, categories=2), **options)
    powers = plan.formula.power(1, np.arange(4, plan.n_cases + 20))
    assert np.argmax(powers >= 0.8) + 4 == plan.n_cases
    assert np.diff(powers).min() < -0.02
