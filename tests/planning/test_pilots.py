"""Plans from pilots and from typed components."""

import json
import pickle
import re
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import binormal_ml as bml
from validation import planning
from validation.planning.peers import REFERENCE

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PAIR = bml.Population(0.88, 0.6, 5), bml.Population(0.82, 0.6, 5)
#: Hillis, Obuchowski and Berbaum's (2011) example.
PAPER = bml.VarianceComponents(
    error=0.001393652, cov1=0.000351859, cov2=0.000346505, cov3=0.000221453,
    interaction_variance=0.0001, n_cases=114,
)  # fmt: skip


def design(name):
    return bml.read(REFERENCE / "designs" / f"{name}_a.csv")


@pytest.fixture(scope="module")
def crossed():
    return bml.mrmc(design("crossed"))


@pytest.fixture(scope="module")
def pair():
    return bml.simulate(*PAIR, n_negative=90, n_positive=60, correlation=0.6, rng=2)


def test_rjafrocs_and_hillis_figures_are_met():
    checks = list(planning.checks(None))
    assert sum(check.count for check in checks if check.tolerance is not None) == 110
    assert not any(check.missed for check in checks)


def test_mrmcsamplesizes_first_size_follows_from_its_components():
    assert next(planning.peers.mrmcsamplesize())[1:] == (25, 25)


@pytest.mark.parametrize(
    ("name", "options", "groups"),
    [
        ("crossed", {}, 1),
        ("crossed", {"model": "binormal", "index": bml.OptimalCost(1)}, 1),
        ("crossed", {"readers": "fixed"}, 1),
        ("crossed", {"method": "u-statistic"}, 1),
        ("splitplot", {}, 3),
        ("cases_in_modality", {"independent": True}, 1),
        ("binary", {"index": bml.Sensitivity(1)}, 1),
    ],
    ids=str,
)
def test_a_plan_to_repeat_the_pilot_has_the_pilots_error(name, options, groups):
    pilot = bml.mrmc(design(name), **options)
    n_cases = pilot.design.n_cases // (2 if name == "cases_in_modality" else 1)
    plan = bml.power(pilot, difference=0.03, n_cases=n_cases, n_groups=groups)
    assert plan.method == ("formula" if groups == 1 else "simulation")
    parts, test = pilot.components, pilot.differences[0]
    truncated = max(
        -(parts.ms_interaction - parts.error + parts.cov1 + max(parts.cov2 - parts.cov3, 0)), 0
    )
    if pilot.readers == "fixed":
        truncated = 0
    variance = test.standard_error**2 + 2 * truncated / parts.readers
    assert plan.standard_error**2 == pytest.approx(variance, rel=1e-6 if groups == 1 else 1e-4)
    assert plan.to_dict()["design"]["independent"] == (name == "cases_in_modality")


def test_a_split_plot_pilot_gives_imrmcs_standard_error_for_a_crossed_plan():
    pilot = bml.mrmc(design("splitplot"), covariance="unbiased")
    plan = bml.power(pilot, difference=0.05, n_readers=9, n_cases=150)
    assert plan.standard_error == pytest.approx(0.0356227, rel=0.01)
    assert plan.n_readings == 2 * 9 * 150


@pytest.mark.parametrize("analyse", [bml.fit, bml.empirical])
def test_one_readers_error_falls_with_the_root_of_the_cases(pair, analyse):
    pilot = analyse(pair)
    plan = bml.power(pilot, difference=0.005, n_cases=60_000)
    error = bml.compare(pilot).standard_error / 20
    assert plan.standard_error == pytest.approx(error, rel=1e-4)
    assert plan.power == pytest.approx(stats.norm.sf(1.96 - 0.005 / error), abs=0.005)
    other = bml.power(pilot, difference=-0.005, n_cases=60_000, conditions=(1, 0))
    assert other.power == pytest.approx(plan.power)


def test_another_mix_weighs_each_class_by_its_own_variance():
    def pilot(n_negative, n_positive):
        size = {"n_negative": n_negative, "n_positive": n_positive, "reader_variances": (0, 0)}
        return bml.mrmc(bml.simulate_study(*PAIR, n_readers=4, **size, rng=1), readers="fixed")

    plan = bml.power(pilot(8000, 8000), difference=0.05, n_negative=24_000, n_positive=4000)
    found = pilot(24_000, 4000).differences[0].standard_error
    assert plan.standard_error == pytest.approx(found, rel=0.04)


def size_from(paragraph):
    """Hillis, Obuchowski and Berbaum's calculation, from nothing but the words of a protocol."""

    def stated(pattern):
        return float(re.findall(pattern.replace("#", r"(-?[\d.]*\d(?:e-\d+)?)"), paragraph)[-1])

    error, cov1, cov2, cov3 = map(stated, ("error variance #", "Cov1 #", "Cov2 #", "Cov3 #"))
    r, pilot = stated("# readers and [\\d,]+ cases \\(\\d"), stated("# cases: error")
    cases = np.arange(10, 20_000)
    scale = pilot / cases
    if "accounted for" in paragraph:
        part, share = stated("accounted for #%") / 100, stated("with #% of the planned") / 100
        scale = part * stated("its # positives") / share / cases
        scale += (1 - part) * stated("its # negatives") / (1 - share) / cases
    shared = max(cov2 - cov3, 0)
    among = max(stated("reader variance #"), 0) + scale * (error - cov1 - shared)
    total = among + r * scale * shared
    df, alpha = (r - 1) * (total / among) ** 2, stated("at the #% level") / 100
    if "one-sided" in paragraph:
        gap = stated("by # or more") + stated("true difference is #")
        power = stats.nct.sf(stats.t.isf(alpha, df), df, gap / np.sqrt(2 * total / r))
    else:
        noncentrality = r * stated("difference of #") ** 2 / (2 * total)
        power = stats.ncf.sf(stats.f.isf(alpha, 1, df), 1, df, noncentrality)
    return cases[np.argmax(power >= stated("goal was #%") / 100)]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("crossed", {}),
        ("crossed", {"difference": 0.06, "negatives_per_positive": 2.5, "power": 0.9}),
        ("splitplot", {"margin": 0.05}),
        ("missing15", {"difference": 0.05, "confidence_level": 0.9}),
    ],
    ids=str,
)
def test_a_size_can_be_worked_out_again_from_its_protocol(name, options):
    study = design(name)
    plan = bml.sample_size(study, n_readers=20, **options)
    assert size_from(plan.protocol) == plan.n_cases
    assert f"and {bml.mrmc(study).design.n_cases} cases" in plan.protocol


def test_a_plan_from_one_of_several_endpoints_keeps_its_margin():
    endpoints = [bml.Area(), bml.Sensitivity(3), bml.Endpoint(bml.Specificity(3), margin=0.08)]
    study = bml.simulate_study(*PAIR, n_readers=6, n_negative=80, n_positive=60, rng=1)
    result = bml.mrmc(study, index=endpoints)
    plan = bml.sample_size(result[2], n_readers=12)
    asked = bml.sample_size(study, index=bml.Specificity(3), margin=0.08, n_readers=12)
    assert plan.n_cases == asked.n_cases > 0
    assert "by 0.08 or more" in plan.conclusion
    assert bml.sample_size(result[0], difference=0.05).to_dict()["margin"] is None


def test_a_sensitivity_needs_positives_only():
    pilot = bml.mrmc(design("binary"), index=bml.Sensitivity(1))
    few, many = (bml.power(pilot, difference=0.1, n_negative=n, n_positive=80) for n in (10, 900))
    assert few.power == pytest.approx(many.power)


def test_independent_pilots_add_their_variances():
    fits = [
        bml.fit(bml.simulate(p, n_negative=80, n_positive=80, rng=i)) for i, p in enumerate(PAIR)
    ]
    plan = bml.power(*fits, difference=0.05, n_cases=64_000, cost_per_case=1, independent=True)
    assert 20 * plan.standard_error == pytest.approx(
        bml.compare(*fits, independent=True).standard_error, rel=0.1
    )
    assert plan.cost == 128_000


def test_a_study_and_a_saved_fit_serve_as_their_analyses_do(crossed, pair, tmp_path):
    goal = {"difference": 0.005, "n_cases": 30_000}
    assert bml.power(design("crossed"), **goal).power == bml.power(crossed, **goal).power
    bml.save_fit(bml.fit(pair), tmp_path / "fit.json")
    saved = bml.load_fit(tmp_path / "fit.json")
    assert bml.power(saved, **goal).power == pytest.approx(bml.power(bml.fit(pair), **goal).power)


def test_where_no_number_of_cases_will_do_the_fewest_readers_are_given():
    varied = replace(PAPER, interaction_variance=0.001)
    plan = bml.sample_size(varied, difference=0.05, n_readers=4)
    assert (plan.n_cases, plan.complete, plan.fewest_readers) == (None, False, 9)
    assert "fewest readers that would are 9" in plan.conclusion
    assert bml.sample_size(varied, difference=0.05, n_readers=9).n_cases
    assert bml.power(varied, difference=0.05, n_readers=8, n_cases=10**6).power < 0.8


def test_a_size_is_found_where_more_cases_would_lose_power():
    parts = replace(PAPER, cov1=0.0, cov2=0.00139, cov3=0.0, interaction_variance=0.0002)
    options = {"difference": 0.05, "n_readers": 2, "readers": "random"}
    plan = bml.sample_size(parts, power=0.3, **options)
    assert bml.power(parts, n_cases=10**6, **options).power < 0.3 <= plan.power


def test_the_cheapest_plan_is_the_cheapest_of_all_panels():
    plan = bml.sample_size(PAPER, difference=0.05, cost_per_case=500, cost_per_reading=3)
    sizes = {r: bml.sample_size(PAPER, difference=0.05, n_readers=r).n_cases for r in range(3, 40)}
    costs = {r: c * (500 + 3 * 2 * r) for r, c in sizes.items()}
    assert (plan.n_readers, plan.cost) == min(costs.items(), key=lambda item: item[1])
    assert plan.to_frame().query("cheapest").n_readers.tolist() == [plan.n_readers]


def test_a_small_panels_formula_comes_with_a_caution():
    few, enough = (bml.sample_size(PAPER, difference=0.05, n_readers=r) for r in (4, 5))
    assert "promise several points too much" in few.summary()
    assert not enough.notes


def test_larger_variances_need_more_cases(crossed):
    plan = bml.sample_size(crossed, difference=0.1, readers="fixed")
    needed = dict(
        zip(plan.sensitivity["variances"], plan.sensitivity["n_cases_needed"], strict=True)
    )
    assert needed["as assumed"] == plan.n_cases
    assert needed["all × 2"] == pytest.approx(2 * plan.n_cases, abs=1)


def test_a_width_is_that_of_students_interval():
    plan = bml.sample_size(PAPER, width=0.08, n_readers=8)
    assert plan.width == pytest.approx(2 * stats.t.ppf(0.975, plan.df) * plan.standard_error)
    assert (
        plan.width
        <= 0.08
        < bml.power(PAPER, difference=0, n_readers=8, n_cases=plan.n_cases - 1).width
    )


def test_every_kind_of_plan_is_presentable(crossed, pair, tmp_path):
    algorithm = bml.mrmc(design("crossed").select(conditions="A"), standalone="R01")
    plans = [
        bml.power(crossed, n_cases=200, cost_per_reading=2, n_simulations=5),
        bml.power(algorithm, n_cases=200, margin=0.05),
        bml.sample_size(crossed, difference=0.001, n_readers=2, readers="random"),
        bml.sample_size(crossed, conditions=["A"], against=0.6, alternative="greater"),
        bml.sample_size(bml.mrmc(design("missing15")), difference=0.1, n_groups=2),
        bml.power(bml.empirical(pair), index=bml.TPF(0.1), difference=0.2, n_cases=50_000),
        bml.sample_size(bml.fit(pair[0]), width=0.15, n_simulations=5),
        bml.sample_size(bml.empirical(pair[0]), index=bml.Sensitivity(3), against=0.6),
        bml.sample_size(
            bml.BinaryTest(sensitivity=0.9, specificity=0.8), width=0.1, prevalence=0.1
        ),
        bml.sample_size(bml.fit(pair), difference=1e-5),
        bml.sample_size(PAPER, width=0.1),
        bml.sample_size(*PAIR, n_readers=6, correlation=(0.4, 0.6), cases="fixed"),
    ]
    for plan in plans:
        facts = plan.to_dict()
        assert json.loads(json.dumps(facts, allow_nan=False)) == facts
        assert pickle.loads(pickle.dumps(plan)).to_dict() == facts
        words = set(plan.summary(full=True).replace(",", " ").replace(".", " ").split())
        assert not {"nan", "None"} & words, plan
        assert "inf" not in plan.summary().split()  # only the full table has the df of a z test
        assert plan.tables()["plans"].equals(plan.to_frame())
        assert len(plan.manuscript_table()) == len(plan.to_frame())
        assert plan.plot(ax=Figure().subplots()).lines
    bml.write_report(tmp_path / "plans.html", *plans)
    assert "Acad Radiol 2011;18:129" in (tmp_path / "plans.html").read_text("utf-8")


def test_mistakes_are_refused(crossed, pair):
    nested = bml.mrmc(design("cases_in_reader"))
    mistakes = [
        (crossed, {"difference": 0.4}, "out of its range"),
        (crossed, {"difference": -0.4}, "out of its range"),
        (crossed, {"difference": 5}, "five points of AUC"),
        (crossed, {"difference": np.nan}, "one number"),
        (crossed, {"index": bml.TPF(0.1)}, "another index"),
        (crossed, {"correlation": 0.5}, "with a pilot"),
        (crossed, {"n_readers": 1}, "cannot stand for others"),
        (nested, {"n_readers": 8}, "how far readers agree"),
        (bml.fit(pair), {"n_readers": 5}, "pilot of one reader"),
        (bml.fit(pair), {"index": bml.OptimalCost(1), "difference": 0.7}, "out of its range"),
        (bml.from_parameters(1, 1, np.eye(2)), {}, "how many cases"),
        (bml.fit(bml.Ratings.from_counts([15, 5, 0], [0, 6, 14])), {}, "degenerate"),
        (PAPER, {}, "Give the difference"),
        (replace(PAPER, value=85), {"difference": 0.05}, "value is 85"),
        (crossed, {"independent": True}, "share their cases"),
        (PAPER, {"difference": 0.05, "negatives_per_positive": 2}, "n_negative and n_positive"),
        (PAPER, {"difference": 0.05, "n_simulations": 5}, "index's value"),
    ]
    for pilot, options, words in mistakes:
        with pytest.raises(bml.DataError, match=words):
            bml.sample_size(pilot, **options)
    for change, words in [
        ({"cov1": 0.1}, "cov1"),
        ({"cov3": None}, "cov3"),
        ({"n_cases": None}, "n_cases"),
    ]:
        with pytest.raises(bml.DataError, match=words):
            replace(PAPER, **change)


@pytest.mark.parametrize("readers", ["random", "fixed"])
def test_a_plan_to_repeat_a_pilot_with_nested_readers_has_its_error(readers):
    pilot = bml.mrmc(design("readers_in_modality"), readers=readers)
    plan, [test] = bml.power(pilot, difference=0.1, n_cases=100), pilot.differences
    assert (plan.standard_error, plan.df) == pytest.approx((test.standard_error, test.df))
    assert "5 readers for each condition" in plan.conclusion


def test_one_readers_clusters_give_the_degrees_of_freedom():
    data = bml.simulate(*PAIR, n_negative=80, n_positive=40, correlation=0.5, cluster_size=4, rng=1)
    pilot = bml.empirical(data)
    assert bml.power(pilot, difference=0.1, n_cases=120).df == pytest.approx(bml.compare(pilot).df)
    with pytest.raises(bml.DataError, match="Clustered cases are not simulated"):
        bml.power(pilot, difference=0.1, n_cases=120, n_simulations=5)
