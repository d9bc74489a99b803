"""Each mistake gets a DataError that names it."""

import numpy as np
import pandas as pd
import pytest

import binormal_ml as bml
from tests.samples import BARNES, INFINITE, TRUTH, TWELVE, fit_counts, simulated_pair, twelve

counts, scores = bml.Ratings.from_counts, bml.Ratings.from_scores
tables, columns = bml.PairedRatings.from_counts, bml.PairedRatings.from_scores
A, ONES, TWO = TWELVE["A"], np.ones((3, 3)), {name: TWELVE[name] for name in "AB"}
DATES = np.array(["2020-01-01", "NaT", "2020-01-03"], dtype="datetime64[D]")


def both(**options):
    return bml.fit(simulated_pair(1, **options))


def typed(V=None, a=(1, 1.5), b=(1, 0.8)):
    return bml.from_parameters(a, b, np.eye(4) if V is None else V)


MISTAKES = {
    r"-1 at negative\[1\] is negative": lambda: counts([3, -1, 2], [1, 2, 3]),
    r"2.5 at positive\[0\] is not a whole": lambda: counts([3, 1, 2], [2.5, 2, 3]),
    r"negative\[2\] is missing": lambda: counts([3, 1, np.nan], [1, 2, 3]),
    "inf .* past the limit": lambda: counts([3, 1, np.inf], [1, 2, 3]),
    "negative must be numbers": lambda: counts(["many", 1], [1, 2]),
    r"\(3,\) and the positive ones \(2,\)": lambda: counts([3, 1, 2], [1, 2]),
    "6 negative and 0 positive": lambda: counts([3, 1, 2], [0, 0, 0]),
    "0 negative and 0 positive": lambda: counts([], []),
    "PairedRatings.from_counts": lambda: counts(ONES, ONES),
    "2 labels for 5 categories": lambda: counts(*BARNES, labels=["low", "high"]),
    "higher_is_positive is 'false'": lambda: counts(*BARNES, higher_is_positive="false"),
    "higher_is_positive is None": lambda: scores(TRUTH, A, higher_is_positive=None),
    "0 negative and 3 positive": lambda: scores([1, 1, 1], [1, 2, 3]),
    "one class only": lambda: scores(["ill"] * 3, [1, 2, 3], positive="ill"),
    "truth has 3 values: 0, 1, 2": lambda: scores([0, 1, 2], [1, 2, 3]),
    "Which truth label is positive": lambda: scores([1, 2, 2], [1, 2, 3]),
    "'ill' is not in truth": lambda: scores(TRUTH, A, positive="ill"),
    "truth is missing .* position 1": lambda: scores(["no", np.nan, "yes"], [1, 2, 3]),
    "score is missing .* position 2": lambda: scores([0, 1, 1], [1, 2, np.nan]),
    "score is missing .* position 0": lambda: scores([0, 1, 1], pd.array([None, 2, 3], "Int64")),
    "score is missing .* position 1": lambda: scores([0, 1, 1], DATES),
    "length 11 but truth has length 12": lambda: scores(TRUTH, A[1:]),
    r"score has shape \(12, 2\)": lambda: scores(TRUTH, np.c_[A, A]),
    "'5', which the order": lambda: scores(TRUTH, A, order=[1, 2, 3, 4]),
    "order repeats a label": lambda: scores(TRUTH, A, order=[1, 2, 3, 4, 5, 5]),
    "one rising scale": lambda: counts(*(pd.Series(c).value_counts() for c in (A[:6], A[6:]))),
    "different indexes": lambda: scores(pd.Series(TRUTH), pd.Series(A).sort_values()),
    r"\(3, 3\) and the positive ones \(3, 2\)": lambda: tables(ONES, ONES[:, :2]),
    "in rows of one length": lambda: tables([[1, 2], [3]], [[1, 2], [3, 4]]),
    "two-way table": lambda: tables(*BARNES),
    "labels has 3 entries for 2 conditions": lambda: tables(ONES, ONES, labels=["x", "y", "z"]),
    "give 2 different": lambda: tables(ONES, ONES, names=["CT", "CT"]),
    "Case 0 has two truths": lambda: columns(TRUTH, TWO, case_ids=np.arange(12) % 11),
    "two or more names": lambda: columns(TRUTH, {"A": A}),
    "readings of 'B' hold 0 negative": lambda: columns(
        TRUTH, {"A": A, "B": np.where(TRUTH, A, np.nan)}
    ),
    "higher_is_positive is 'D'": lambda: columns(TRUTH, TWO, higher_is_positive={"D": False}),
    "Expected ratings, not ndarray": lambda: bml.fit(BARNES),
    "model is 'probit'": lambda: fit_counts(*BARNES, model="probit"),
    "information is 'fisher'": lambda: fit_counts(*BARNES, information="fisher"),
    "joint fit does not apply": lambda: bml.fit(simulated_pair(1, names="ABC"), method="joint"),
    "give 6 finite numbers": lambda: bml.log_likelihood(counts(*BARNES), [1, 1, 0]),
    r"give \(n, K\)": lambda: bml.fit_many(*BARNES),
    "table 1 hold 0 negative": lambda: bml.fit_many([[1, 2], [0, 0]], [[1, 2], [1, 2]]),
    r"positive\[30000, 2\]": lambda: bml.fit_many(
        np.ones((30001, 3)), np.r_[np.ones((30000, 3)), [[1, 1, -1]]]
    ),
    "workers is 0": lambda: bml.fit_many(ONES, ONES, workers=0),
    "at_fpf is 10": lambda: bml.TPF(at_fpf=10),
    "at_tpf is 0": lambda: bml.FPF(at_tpf=0),
    "0 ≤ low < high ≤ 1": lambda: bml.PartialArea(fpf=(0.3, 0.1)),
    "Give one range": lambda: bml.PartialArea(),
    "index is 'auc'": lambda: both().estimate("auc"),
    "confidence_level is 95": lambda: both().estimate().confidence_interval(95),
    "confidence_level is 0;": lambda: bml.compare_oop(typed()).confidence_interval(0),
    "confidence_level is 0.0": lambda: bml.compare(
        typed(), index=bml.WholeCurve()
    ).confidence_interval(0.0),
    "Give the 4 × 4": lambda: typed(np.eye(2)),
    "not symmetric.*a1 and b1": lambda: typed(np.eye(4) + np.diag([0.3, 0, 0], 1)),
    "negative variance": lambda: typed(2 - np.eye(4)),
    "positive variances": lambda: typed(np.diag([1, 0, 1, 1])),
    "b is -1.0": lambda: typed(b=(1, -1)),
    "a is 1.0, nan": lambda: typed(a=(1, np.nan)),
    "only one curve": lambda: bml.compare(fit_counts(*BARNES)),
    "by keyword": lambda: bml.compare(both(), bml.Area()),
    "alternative is 'bigger'": lambda: bml.compare(typed(), alternative="bigger"),
    "margin is -0.05": lambda: bml.compare(typed(), margin=-0.05),
    "margin has shape": lambda: bml.compare(typed(), margin=[0.05, 0.1]),
    "alternative='greater'": lambda: bml.compare(typed(), margin=0.05, alternative="less"),
    "needs fitted curves": lambda: bml.compare(
        bml.empirical(twelve("A", "B")), index=bml.WholeCurve()
    ),
    "the one resampled": lambda: bml.compare(bml.jackknife(both()), index=bml.TPF(0.1)),
    "slope is 0.0, -1.0": lambda: bml.compare_oop(typed(), slopes=[1, 0, -1]),
    "slope is nan": lambda: bml.OptimalCost(np.nan),
    "prevalence is 1.0": lambda: bml.compare_oop(
        typed(), prevalence=1, cost_false_positive=1, cost_false_negative=2
    ),
    "Give either slopes": lambda: bml.compare_oop(typed(), prevalence=0.2),
    "needs λ": lambda: bml.compare_oop(typed(), study_cost_difference=5),
    "two or more conditions": lambda: bml.compare_oop(both(), conditions=[0]),
    "no classical test": lambda: bml.compare_oop(
        fit_counts([9, 1], [1, 9]).classical, fit_counts(*BARNES).classical
    ),
    "has no fitted curve": lambda: bml.bootstrap(fit_counts([9, 1], [1, 9])),
    "needs the cases": lambda: bml.bootstrap(typed()),
    "n_resamples is 1": lambda: bml.bootstrap(both(), n_resamples=1),
    "rng is -1": lambda: bml.bootstrap(both(), rng=-1),
    "class of one case": lambda: bml.jackknife(bml.empirical(scores([0, 0, 1], [1, 2, 3]))),
    "prevalence is 0": lambda: bml.empirical(counts(*BARNES)).cutpoints(prevalence=0),
    "Name the condition": lambda: bml.empirical(twelve("A", "B")).cutpoints(),
    "does not cover clustered": lambda: bml.empirical(
        scores(TRUTH, A, cluster=np.arange(12) // 2), variance="hanley-mcneil"
    ),
    "no Pearson": lambda: (
        bml.compare(
            bml.empirical(
                columns(TRUTH, {"A": INFINITE, "B": TWELVE["AI"]}), variance="hanley-mcneil"
            )
        ).pvalue
    ),
}


@pytest.mark.filterwarnings("ignore::binormal_ml.DegenerateWarning")
@pytest.mark.parametrize(("message", "mistake"), MISTAKES.items(), ids=MISTAKES)
def test_a_mistake_is_named(message, mistake):
    with pytest.raises(bml.DataError, match=message):
        mistake()
