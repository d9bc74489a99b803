"""Costs over a panel of readers, with a model and without."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import binormal_ml as bml
from tests import naive, samples

pytestmark = pytest.mark.filterwarnings("ignore::binormal_ml.DegenerateWarning")
CELLS = [(modality, reader) for modality in "XY" for reader in "pqrs"]
TRUTH, READINGS = samples.simulated(3, (60, 50), CELLS)
STAKES = {"prevalence": 0.2, "cost_false_positive": 1, "cost_false_negative": 4}


def only(readings, keep):
    """`keep` says, for a modality, a reader's number and the case numbers, which were read."""
    cases = np.arange(len(TRUTH))
    return {
        (m, r): np.where(keep(m, "pqrs".index(r), cases), scores, np.nan)
        for (m, r), scores in readings.items()
    }


DESIGNS = {
    "fully crossed": READINGS,
    "split-plot": only(READINGS, lambda m, j, cases: cases % 2 == j % 2),
    "readers within modalities": only(READINGS, lambda m, j, cases: (m == "X") == (j < 2)),
    "incomplete": only(READINGS, lambda m, j, cases: (m, j) != ("X", 0)),
}


@pytest.fixture(scope="module")
def study():
    return samples.study(TRUTH, READINGS)


def test_the_difference_is_the_mean_of_the_readers_own_fitted_costs(study):
    oop = bml.compare_oop(study, slopes=[0.5, 2])
    for row, slope in enumerate(oop.slopes):
        costs = [
            bml.fit(TRUTH, READINGS[cell]).estimate(bml.OptimalCost(slope)).value for cell in CELLS
        ]
        assert oop.cost[row] == approx(np.reshape(costs, (2, 4)).mean(axis=1))
        assert oop.points.to_frame().query("slope == @slope").cost.tolist() == approx(costs)
    assert oop.difference == approx(oop.cost[:, 0] - oop.cost[:, 1])


@pytest.mark.parametrize("readers", ["random", "fixed"])
@pytest.mark.parametrize("design", DESIGNS)
def test_in_any_design_the_test_is_mrmcs(design, readers):
    study = samples.study(TRUTH, DESIGNS[design])
    oop = bml.compare_oop(study, slopes=[0.5, 1, 2], readers=readers)
    [test] = bml.mrmc(study, index=bml.OptimalCost(1), readers=readers).differences
    assert design in oop.design
    figures = ["difference", "standard_error", "low", "high", "df", "pvalue"]
    assert_allclose(oop.to_frame()[figures].iloc[1], test.to_frame()[figures].iloc[0], rtol=1e-6)
    assert (oop.simultaneous_pvalue > oop.pvalue).all()


def test_intervals_bands_and_ranges_agree_with_their_tests():
    modalities = [bml.Population(area, 0.8, 5) for area in (0.8, 0.9)]
    study = bml.simulate_study(*modalities, n_readers=5, n_negative=60, n_positive=60, rng=2)
    oop = bml.compare_oop(study, slopes=np.geomspace(0.03, 3, 20))
    assert 0 < np.sum(oop.simultaneous_pvalue < 0.05) < 20
    assert_allclose(oop.confidence_interval().low > 0, oop.pvalue < 0.05)
    assert_allclose(oop.simultaneous_band.low > 0, oop.simultaneous_pvalue < 0.05)
    [shown] = oop.significant_ranges(simultaneous=False)
    assert bml.compare_oop(study, slopes=shown.low).pvalue == approx(0.05, abs=2e-3)


@pytest.mark.parametrize("model", ["binormal", "proper", "empirical"])
def test_order_and_monotone_transforms_change_nothing(study, model):
    oop = bml.compare_oop(study, slopes=[0.5, 2], model=model)
    stretched = samples.study(TRUTH, {cell: np.exp(READINGS[cell]) for cell in CELLS[::-1]})
    assert_allclose(bml.compare_oop(stretched, slopes=[0.5, 2], model=model).pvalue, oop.pvalue)
    other = bml.compare_oop(study, slopes=[0.5, 2], model=model, conditions=["Y", "X"])
    assert other.difference == approx(-oop.difference, abs=1e-9)


def test_optima_on_corners_still_have_an_interval(study):
    oop = bml.compare_oop(study, prevalence=0.9999, cost_false_positive=1, cost_false_negative=1)
    low, high = oop.confidence_interval()
    assert oop.standard_error < 1e-9 * high and low < 0 < high and oop.pvalue > 0.99


def test_a_degenerate_reader_is_kept_and_named():
    study = samples.study(TRUTH, READINGS | {("Y", "p"): 1.0 + TRUTH * np.arange(110) % 3})
    oop = bml.compare_oop(study, **STAKES)
    assert np.isfinite([oop.difference, oop.pvalue]).all() and oop.complete
    assert any(n.kind == bml.NoteKind.DEGENERATE and "Y, reader p" in n.text for n in oop.notes)


def test_one_readers_study_is_that_readers_fit(study):
    alone = study.select("p")
    assert bml.compare_oop(alone).to_frame().equals(bml.compare_oop(bml.fit(alone)).to_frame())


def test_an_empirical_cost_is_the_least_one_less_efrons_optimism():
    truth, scores = samples.simulated(0, (70, 40), cutoffs=None)
    rng, expected = np.random.default_rng(0), []
    for score in scores.values():
        called = [score[truth == g, None] >= np.unique(score) for g in (0, 1)]
        observed = called[0].mean(axis=0) - called[1].mean(axis=0)
        fpf, tpf = (
            rng.multinomial(len(c), [1 / len(c)] * len(c), 4000) @ c / len(c) for c in called
        )
        chosen = (fpf - tpf + 1e-9 * rng.random(fpf.shape)).argmin(axis=1)
        expected.append(observed.min() + np.mean(observed[chosen] - (fpf - tpf).min(axis=1)))
    curves = bml.empirical(truth, scores)
    assert bml.compare_oop(curves, slopes=1).cost[0] == approx(expected, abs=0.005)
    assert (curves.estimate(bml.OptimalCost(1)).values < np.array(expected) - 0.03).all()


def test_a_cutoff_with_no_false_positive_is_not_taken_as_free_of_them():
    curves = bml.empirical(
        TRUTH, {name: np.arange(110) + k * TRUTH for name, k in (("A", 0), ("B", -30))}
    )
    oop, test = bml.compare_oop(curves, slopes=10), bml.compare(curves, index=bml.OptimalCost(10))
    one_false_positive = 10 / 60
    assert oop.standard_error > 1.9 * one_false_positive
    assert test.standard_error == approx(oop.standard_error[0], rel=0.03)


def test_every_empirical_comparison_of_costs_is_of_new_cases():
    truth, scores = samples.simulated(5, (60, 50), CELLS, cutoffs=None)
    study = samples.study(truth, {c: np.round(s) if "Y" in c else s for c, s in scores.items()})
    oop, cost = bml.compare_oop(study, slopes=1, model="empirical"), bml.OptimalCost(1)
    over_readers = bml.mrmc(study, index=cost, model="empirical").differences[0]
    assert over_readers.difference == approx(oop.difference[0])
    curves = bml.empirical(study.select("p"))
    test, apparent = bml.compare(curves, index=cost), curves.estimate(cost).value
    assert test.difference == approx(bml.compare_oop(curves, slopes=1).difference[0])
    assert test.difference > apparent[0] - apparent[1] + 0.02


def test_an_algorithm_gains_nothing_from_its_finer_scale():
    cost, differences = bml.OptimalCost(1), []
    for seed in range(60):
        rng, cells = np.random.default_rng(seed), [("X", name) for name in ("AI", *"pqrs")]
        scores = rng.normal(1.5 * TRUTH, size=(5, len(TRUTH)))
        scores[1:] = np.digitize(scores[1:], [-0.3, 0.4, 1.1, 1.8])
        study = samples.study(TRUTH, dict(zip(cells, scores, strict=True)))
        [test] = bml.mrmc(study, index=cost, standalone="AI").differences
        apparent = [float(cost.value(bml.empirical(TRUTH, s).curves[0])) for s in scores]
        differences.append([apparent[0] - np.mean(apparent[1:]), test.difference])
    apparent, ours = np.mean(differences, axis=0)
    assert apparent < -0.04 and abs(ours) < 0.02


def test_the_cutoffs_that_were_used_are_counted(study):
    practice = bml.operating_costs(study, at_rating={"X": 5, "Y": 3, "s": 4}, **STAKES)
    used = [4 if reader == "s" else {"X": 5, "Y": 3}[modality] for modality, reader in CELLS]
    called = np.array([READINGS[cell] >= rating for cell, rating in zip(CELLS, used, strict=True)])
    costs = 0.8 * (1 - called[:, TRUTH == 1].mean(axis=1)) + 0.8 * called[:, TRUTH == 0].mean(
        axis=1
    )
    frame = practice.to_frame()
    assert practice.reader_columns()["expected_cost"] == approx(costs)
    assert frame.expected_cost.tolist() == approx(costs.reshape(2, 4).mean(axis=1))
    best = bml.compare_oop(study, model="empirical", **STAKES).expected_cost[0]
    assert frame.saving.tolist() == approx(frame.expected_cost - best)
    # The upper limit reaches on to what the chosen cutoffs seem to save.
    assert (frame.saving_high - frame.saving > frame.saving - frame.saving_low).all()


def test_one_readers_cost_at_a_cutoff_has_limits_from_the_exact_ones(study):
    frame = bml.operating_costs(study.select("p", "X"), at_rating=3, slopes=2).to_frame().iloc[0]
    called = [READINGS["X", "p"][g == TRUTH] >= 3 for g in (0, 1)]
    fpf, tpf = (stats.binomtest(x.sum(), len(x)).proportion_ci(method="exact") for x in called)
    expected = naive.mover([2 * called[0].mean(), called[1].mean()], [2 * np.array(fpf), tpf], 0)
    assert (frame.low, frame.high) == approx(expected)


def test_yes_no_readers_need_no_rating_and_an_algorithm_takes_its_best():
    readings = {("X", reader): 1.0 * (READINGS["X", reader] >= 3) for reader in "pqrs"}
    score = samples.simulated(3, (60, 50), "A", cutoffs=None)[1]["A"]
    study = samples.study(TRUTH, readings | {("X", "AI"): score})
    practice = bml.operating_costs(study, standalone="AI", **STAKES)
    assert practice.rules == [None, "≥ 1"] and practice.saving[0, 0] == 0


@pytest.mark.parametrize(
    ("message", "at_rating"),
    [("Say which rating", None), ("called alike", 50), ("A name in at_rating", {"Z": 3})],
)
def test_a_cutoff_that_cannot_have_been_used_is_refused(study, message, at_rating):
    with pytest.raises(bml.DataError, match=message):
        bml.operating_costs(study, at_rating=at_rating, slopes=1)
