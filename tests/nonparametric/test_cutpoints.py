"""Limits at a cutpoint, and cutpoints that are chosen on the data."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import binormal_ml as bml
from tests.samples import BARNES, simulated

TRUTH, SCORES = simulated(4, (70, 40), "A", cutoffs=None)
SCORE = SCORES["A"].round(2)


def table(score=SCORE, prevalence=None, **options):
    return bml.empirical(TRUTH, score, **options).cutpoints(prevalence=prevalence)


def test_likelihood_ratio_limits_approach_the_log_methods():
    ratings = bml.Ratings.from_counts(*1000 * BARNES)
    row = bml.empirical(ratings).cutpoints(prevalence=0.1).at(3)
    counts = [(row.tp, row.fp), (row.fn, row.tn)]
    for ratio, limits, (x, y) in zip(
        row.likelihood_ratios, row.likelihood_ratio_intervals, counts, strict=True
    ):
        reach = 1.96 * np.sqrt(1 / x - 1 / 50_000 + 1 / y - 1 / 60_000)
        assert_allclose(np.log(limits / ratio), [-reach, reach], rtol=0.02)
    positive, negative = map(np.array, row.likelihood_ratio_intervals)
    assert_allclose(row.predictive_value_intervals[0], positive / (positive + 9))
    assert_allclose(row.predictive_value_intervals[1], (9 / (negative + 9))[::-1])


def test_predictive_values_at_the_samples_prevalence_have_exact_binomial_limits():
    row = table().at(1)
    for limits, right, wrong in zip(
        row.predictive_value_intervals, (row.tp, row.tn), (row.fp, row.fn), strict=True
    ):
        exact = stats.binomtest(right[0], right[0] + wrong[0]).proportion_ci()
        assert np.ravel(limits) == approx(exact)


def test_an_empty_cell_leaves_one_finite_limit():
    low, high = table().at(SCORE[TRUTH == 0].max() + 0.001).likelihood_ratio_intervals[0]
    assert 1 < low[0] < 100 and high[0] == np.inf


def test_copies_within_a_cluster_add_no_information():
    copies = bml.empirical(np.tile(TRUTH, 3), np.tile(SCORE, 3), cluster=np.tile(np.arange(110), 3))
    clustered, plain = copies.cutpoints().to_frame(), table().to_frame()
    limits = [f"{name}_{end}" for name in ("sensitivity", "specificity") for end in ("low", "high")]
    assert_allclose(clustered[limits], plain[limits], atol=0.008)
    assert (clustered.sensitivity_low <= plain.sensitivity_low).all()


def test_clustered_limits_follow_the_ratio_estimators_variance():
    rng = np.random.default_rng(1)
    cluster, truth = rng.integers(60, size=400), rng.random(400) < 0.5
    score = truth + rng.normal(size=60)[cluster] + rng.normal(size=400)
    row = bml.empirical(truth, score, cluster=cluster).cutpoints().at(0.8)
    share, sizes = row.sensitivity[0], np.bincount(cluster, truth)
    residuals = np.bincount(cluster, truth & (score >= 0.8)) - share * sizes
    count = min(len(set(cluster[truth])), len(set(cluster[~truth])))
    variance = count / (count - 1) * np.sum(residuals**2) / truth.sum() ** 2
    cases = share * (1 - share) / variance * (1.959964 / stats.t.ppf(0.975, count - 1)) ** 2
    assert cases < 0.9 * truth.sum()
    low = stats.beta.ppf(0.025, share * cases, (1 - share) * cases + 1)
    assert row.sensitivity_interval.low == approx(low)


def test_each_criterion_chooses_what_a_search_does():
    levels = np.unique(SCORE)
    tpf, fpf = ((SCORE[g == TRUTH, None] >= levels).mean(axis=0) for g in (1, 0))
    cutpoints = table(prevalence=0.1)
    assert cutpoints.best().cutoff == [levels[np.argmax(tpf - fpf)]]
    priced = cutpoints.best(cost_false_positive=1, cost_false_negative=3)
    assert priced.cutoff == cutpoints.best(3).cutoff == [levels[np.argmin(3 * fpf - tpf)]]
    assert cutpoints.best(sensitivity=0.9).observed.specificity == approx(1 - fpf[tpf >= 0.9].min())
    assert cutpoints.best(specificity=0.9).observed.sensitivity == approx(tpf[fpf <= 0.1].max())
    assert cutpoints.best(specificity=1).fp == 0 and cutpoints.best(sensitivity=1).fn == 0


def test_a_chosen_cutoff_has_efrons_optimism_and_exact_limits_on_the_corrected_counts():
    rng, chosen, levels = np.random.default_rng(0), [], np.unique(SCORE)
    observed = [(SCORE[g == TRUTH, None] >= levels).mean(axis=0) for g in (1, 0)]
    for _ in range(2000):
        tpf, fpf = (
            (rng.choice(SCORE[g == TRUTH], size)[:, None] >= levels).mean(axis=0)
            for g, size in ((1, 40), (0, 70))
        )
        at = rng.choice(np.flatnonzero(tpf - fpf > np.max(tpf - fpf) - 1e-12))
        chosen.append([levels[at], tpf[at] - observed[0][at], fpf[at] - observed[1][at]])
    best, (cutoffs, *gains) = table().best(), np.transpose(chosen)
    low, high = np.quantile(cutoffs, [0.03, 0.97])
    assert best.cutoff_interval.low <= low < high <= best.cutoff_interval.high
    assert best.observed.sensitivity == best.tp / 40
    optimism = [
        best.observed.sensitivity - best.sensitivity,
        best.observed.specificity - best.specificity,
    ]
    assert np.ravel(optimism) == approx(np.mean(gains, axis=1) * [1, -1], abs=0.006)
    right = 70 * best.specificity[0]
    exact = stats.beta.ppf([0.025, 0.975], [right, right + 1], [71 - right, 70 - right])
    assert np.ravel(best.specificity_interval) == approx(exact)


def test_a_required_sensitivitys_cutoff_has_a_quantiles_interval():
    positives, best = np.sort(SCORE[TRUTH == 1]), table().best(sensitivity=0.8)
    first, last = stats.binom.ppf([0.025, 0.975], 40, 0.2).astype(int)
    low, high = best.cutoff_interval
    assert SCORE[positives[first - 1] > SCORE].max() <= low <= positives[first - 1]
    assert high == positives[last]
    assert table().best(sensitivity=0.99).cutoff_interval.low == -np.inf


@pytest.mark.parametrize("criterion", [{}, {"sensitivity": 0.8}, {"specificity": 0.8}])
def test_the_cutoff_follows_the_markers_units_and_direction(criterion):
    best, turned = (
        table().best(**criterion),
        table(-SCORE, higher_is_positive=False).best(**criterion),
    )
    assert turned.cutoff == [-best.cutoff[0]]
    assert turned.cutoff_interval == (-best.cutoff_interval.high, -best.cutoff_interval.low)
    assert turned.sensitivity == best.sensitivity


def test_labels_are_cutoffs_too():
    ratings = bml.Ratings.from_counts(*BARNES, labels=["1", "2", "3", "4a", "4b"])
    best = bml.empirical(ratings).cutpoints().best()
    assert (best.cutoff, best.cutoff_interval) == (["4a"], ("3", "4a"))


@pytest.mark.filterwarnings("ignore::binormal_ml.DirectionWarning")
def test_a_useless_markers_best_cutoff_is_not_advised():
    best = bml.empirical(TRUTH, np.arange(110) * 47 % 110).cutpoints().best()
    assert best.observed.sensitivity[0] + best.observed.specificity[0] > 1
    assert not best.advised.any()


def test_many_scores_are_resampled_at_fewer_points():
    ratings = bml.simulate(bml.Population(0.8), n_negative=20_000, n_positive=20_000, rng=1)
    best = bml.empirical(ratings).cutpoints().best()
    low, high = best.cutoff_interval
    assert low < stats.norm.ppf(0.8) / np.sqrt(2) < high < low + 0.3
    assert best.sensitivity == approx(best.observed.sensitivity, abs=0.003)


def test_a_chosen_cutoff_does_on_new_cases_about_what_is_said():
    rng, errors = np.random.default_rng(0), []
    for _ in range(100):
        best = table(rng.normal(1.2 * TRUTH)).best()
        true = stats.norm.cdf(best.cutoff[0]) + stats.norm.sf(best.cutoff[0] - 1.2)
        errors.append([x.sensitivity[0] + x.specificity[0] - true for x in (best.observed, best)])
    observed, corrected = np.mean(errors, axis=0)
    assert observed > 0.06 and abs(corrected) < observed / 2


def test_the_empirical_curve_has_a_sensitivity_at_no_false_positives():
    curves = bml.empirical(TRUTH, SCORE)
    estimate = curves.estimate(bml.TPF(at_fpf=0))
    assert estimate.value == np.mean(SCORE[TRUTH == 1] > SCORE[TRUTH == 0].max())
    assert estimate.notes
    least = np.mean(SCORE[TRUTH == 0] >= SCORE[TRUTH == 1].min())
    assert curves.estimate(bml.FPF(at_tpf=1)).value == approx(least)
    with pytest.raises(bml.DataError, match="empirical"):
        bml.fit(TRUTH, SCORE).estimate(bml.TPF(at_fpf=0))


@pytest.mark.parametrize(
    ("message", "criterion"),
    [
        ("For 90%, give 0.9", {"sensitivity": 90}),
        ("Give one of", {"slope": 1, "specificity": 0.9}),
        ("needs all of the prevalence", {"cost_false_positive": 1, "cost_false_negative": 2}),
    ],
)
def test_bad_criteria_are_refused(message, criterion):
    with pytest.raises(bml.DataError, match=message):
        table().best(**criterion)


@pytest.mark.parametrize("upward", [True, False])
def test_a_chosen_cutoff_is_written_briefly_and_parts_the_same_cases(upward):
    truth = np.repeat([0, 1], 200)
    scores = (np.random.default_rng(3).normal(size=400) + truth) * (1 if upward else -1)
    table = bml.empirical(truth, scores, higher_is_positive=upward).cutpoints()
    best = table.best()
    written = table.at(float(best.rules[0][2:]))
    assert len(best.rules[0]) < len(str(best.cutoff[0]))
    assert (written.tp[0], written.fp[0]) == (best.tp[0], best.fp[0])
