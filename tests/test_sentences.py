"""Sentences, tables and methods say what the numbers and the code do."""

import re
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import binormal_ml as bml
from binormal_ml.report.references import methods_of
from tests import samples

matplotlib.use("agg")
EXAMPLES = Path(__file__).parents[1] / "examples"
STAKES = {"prevalence": 0.1, "cost_false_positive": 2000, "cost_false_negative": 50_000}
SENSITIVITY = bml.Endpoint(bml.Sensitivity(), rating="recall")
SPECIFICITY = bml.Endpoint(bml.Specificity(), rating="recall", margin=0.05)
ENDPOINTS = [bml.Area(), SENSITIVITY, SPECIFICITY]


@pytest.fixture(scope="module")
def readings():
    return pd.read_csv(EXAMPLES / "simulated_ai_study.csv")


@pytest.fixture(scope="module")
def study(readings):
    return bml.read(readings, rating="score")


@pytest.fixture(scope="module")
def algorithm():
    return pd.read_csv(EXAMPLES / "simulated_ai_scores.csv")


def methods(result):
    return methods_of([result])[0]


def numbers(text):
    found = re.findall(r"(?<![\w.])−?\d[\d,]*\.?\d*(?![\d.]*% CI)", text)
    return [float(each.replace("−", "-").replace(",", "")) for each in found]


def test_a_reader_study_reads_as_a_journal_prints_it(study):
    result = bml.mrmc(study, index=ENDPOINTS, reference="unaided")
    assert result.headline()[0] == (
        "AUC was higher with aided than with unaided: 0.881 vs 0.817, difference 0.063 "
        "(95% CI 0.035 to 0.092; p < 0.0001)."
    )
    table = result.manuscript_table()
    assert list(table) == ["unaided", "aided", "Difference", "p"]
    assert table.loc["Sensitivity (recall), %"].tolist() == [
        "73.3 (65.2, 80.4) [352/480]",
        "82.1 (72.1, 89.5) [394/480]",
        "8.8 (1.4, 16.1)",
        "0.023",
    ]
    assert "non-inferior (margin 5 points)" in table.p["Specificity (recall), %"]
    assert "8 readers and 150 cases (60 positive), fully crossed." in table.attrs["footnote"]
    assert len(result.summary().splitlines()) <= 20 and "R1" not in result.summary()


def test_each_reader_has_a_row_with_each_arm_and_the_difference(study, readings):
    table = bml.mrmc(study, index=SENSITIVITY, reference="unaided").manuscript_table()
    recalled = readings.query("truth == 1").assign(yes=lambda frame: frame.recall == "yes")
    for reader, arms in recalled.pivot_table("yes", "reader", "modality", "sum").iterrows():
        row = table.loc[f"  {reader}"]
        assert row.aided.endswith(f"[{arms.aided}/60]")
        assert row.unaided.endswith(f"[{arms.unaided}/60]")
        difference = 100 * (arms.aided - arms.unaided) / 60
        assert numbers(row.Difference)[0] == pytest.approx(difference, abs=0.051)


@pytest.mark.parametrize("index", [bml.Area(), SENSITIVITY, bml.MatchedSensitivity(50)])
def test_an_algorithms_own_auc_is_always_given(study, algorithm, index):
    result = bml.mrmc(study, standalone=algorithm, index=index, n_resamples=50)
    auc = bml.empirical(algorithm.truth, algorithm.AI).auc
    assert result.manuscript_table().AI["AUC"].startswith(f"{auc:.3f} (")


def test_a_p_value_follows_from_the_paragraph(example):
    result = bml.mrmc(example("simulated_readers"))
    t, df = numbers(re.search(r"t = (\S+ on \S+) df", methods(result))[1])
    assert 2 * stats.t.sf(abs(t), df) == pytest.approx(result.pvalue, rel=0.02)
    *_, difference, low, high, pvalue = numbers(result.conclusion)
    error = (high - low) / 2 / stats.t.ppf(0.975, df)
    assert 2 * stats.t.sf(abs(difference) / error, df) == pytest.approx(pvalue, rel=0.15)


def test_optima_are_told_from_advised_cutoffs_and_a_disagreement_is_said():
    disagreements = 0
    for seed in range(15, 27):
        oop = bml.compare_oop(samples.simulated_pair(seed), **STAKES)
        answer, advice, *more = oop.headline()
        assert answer.startswith("Expected cost per patient at the fitted optimum")
        stated = [*oop.expected_cost[0], oop.difference[0], *np.ravel(oop.confidence_interval())]
        assert numbers(answer)[:5] == pytest.approx(stated, abs=0.51)
        observed = oop.points.to_frame().expected_cost_at_cutoff.to_numpy()
        assert advice.startswith("At the advised cutoffs, the observed")
        assert numbers(re.sub(r"\(.*?\)", "", advice)) == pytest.approx(observed, abs=0.51)
        disagree = oop.difference[0] * (observed[0] - observed[1]) < 0
        assert any("disagree" in sentence for sentence in more) == disagree
        disagreements += disagree
    assert 0 < disagreements < 12


def test_net_benefit_is_stated_with_its_own_sign(example):
    oop = bml.compare_oop(example("simulated_readers"), prevalence=0.2, threshold_probability=0.2)
    assert oop.difference[0] > 0
    assert "Net benefit at the fitted optimum was lower with CT than with MR" in oop.conclusion
    low, high = np.ravel(oop.confidence_interval())
    cell = oop.manuscript_table().Difference.iloc[0]
    assert numbers(cell) == pytest.approx([-oop.difference[0], -high, -low], abs=1e-4)


def test_a_panels_mean_curves_enclose_the_mean_aucs(example):
    panel = example("simulated_readers")
    ax = bml.compare_oop(panel, slopes=1).plot("roc", ax=Figure().subplots())
    drawn = {line.get_label(): line.get_xydata().T for line in ax.lines}
    areas = [np.trapezoid(drawn[name][1], drawn[name][0]) for name in ("CT", "MR")]
    assert areas == pytest.approx(bml.mrmc(panel, model="binormal").means.values, abs=0.001)


def test_the_methods_name_the_distribution_that_was_used(study, example):
    assert "Hillis" in methods(bml.mrmc(study)) and "a t test" in methods(bml.mrmc(study))
    fixed = methods(bml.mrmc(study, readers="fixed"))
    assert "a z test" in fixed and not re.search("Hillis|Student|a t test", fixed)
    cells = [(modality, f"R{reader}") for modality in "XY" for reader in range(60)]
    large = samples.study(*samples.simulated(2, (100, 100), cells))
    unbiased = bml.mrmc(large, method="u-statistic")
    assert 50 <= unbiased.df < np.inf and "a z test" in methods(unbiased)
    one = methods(bml.operating_costs(example("paired"), at_rating=3, **STAKES))
    assert "Obuchowski" not in one and "overall test" not in one


def test_a_rule_of_ours_is_stated_as_ours_only_where_it_had_a_part(paired_fit, study):
    assert "software's own, the part of the deviance" in methods(bml.compare(paired_fit))
    assert "software's own" not in methods(bml.compare(paired_fit).classical)
    perfect = bml.empirical(samples.TRUTH, np.arange(12) + 20 * samples.TRUTH)
    assert "software's own, which extends the rule of three" in methods(perfect)
    assert "software's own" not in methods(bml.empirical(paired_fit.ratings))
    for result in (bml.compare_oop(paired_fit, **STAKES), bml.mrmc(study, by="density"), perfect):
        assert all(("software's own" in method.text) <= method.ours for method in result.methods)


def test_our_change_to_tangos_test_for_clusters_is_stated():
    plain, clustered = (
        bml.empirical(bml.PairedRatings.from_scores(*samples.simulated(4), cluster=cluster))
        for cluster in (None, np.arange(120) % 30)
    )
    assert "Tango's score test" in methods(bml.compare(plain, index=bml.Sensitivity(3)))
    ours = "software's own rule, the variance was replaced"
    assert ours in methods(bml.compare(clustered, index=bml.Sensitivity(3)))
    assert ours not in methods(bml.compare(plain, index=bml.Sensitivity(3)))


def test_endpoints_share_their_sentences(study):
    paragraph = methods(bml.mrmc(study, index=ENDPOINTS, reference="unaided"))
    assert paragraph.count("Obuchowski and Rockette") == 1
    assert "AUC, sensitivity and specificity was by the method" in paragraph


def test_the_readers_comparison_is_a_family_of_its_own(study, algorithm):
    both = bml.Endpoint(bml.Sensitivity({"AI": 0.5}), rating="recall")
    alone, result = (
        bml.mrmc(study, index=SENSITIVITY),
        bml.mrmc(study, index=both, standalone=algorithm),
    )
    *of_algorithm, own = result.differences
    assert own.pvalue == pytest.approx(alone.pvalue) and own.significant
    assert own.adjusted_pvalue is None and all(test.adjusted_pvalue for test in of_algorithm)
    assert "was higher with aided than with unaided" in result.headline()[0]
    assert "comparisons in AI − aided and AI − unaided." in " ".join(result.footnote())


def test_a_margin_with_no_direction_is_tested_both_ways(readings):
    named = readings.replace({"modality": {"unaided": "baseline", "aided": "with AI"}})
    study = bml.read(named, rating="score")
    new, old = "AUC with AI was non-inferior", "AUC with baseline was not shown to be non-inferior"
    either = bml.mrmc(study, margin=0.05).conclusion
    assert new in either and old in either
    for direction in ({"reference": "baseline"}, {"conditions": ["with AI", "baseline"]}):
        [sentence] = bml.mrmc(study, margin=0.05, **direction).headline()
        assert sentence.startswith(new)
    assert len(bml.compare(bml.empirical(study.ratings("R1")), margin=0.05).headline()) == 2


def test_a_sequence_claims_nothing_after_its_first_failure_in_subgroups_either(study):
    options = {"index": ENDPOINTS[::-1], "reference": "aided", "in_sequence": True}
    result = bml.mrmc(study, by="density", **options)
    for each in (result.overall, *result.groups.values()):
        verdicts = [endpoint.differences[0].verdict for endpoint in each]
        assert verdicts == ["non-inferiority not shown", "not tested", "not tested"]
        assert "was lower" not in each.conclusion


def test_a_margin_stays_with_its_endpoint(study, algorithm):
    matched = bml.Endpoint(bml.MatchedSpecificity(), rating="recall")
    result = bml.mrmc(study, index=[*ENDPOINTS, matched], standalone=algorithm, n_resamples=50)
    assert [each.hypothesis.margin for each in result] == [None, None, 0.05, None]
    assert "Specificity (recall) with aided was non-inferior" in result.conclusion
    endpoint = bml.mrmc(study, index=SPECIFICITY, reference="unaided")
    plans = [bml.sample_size(endpoint, n_readers=8, **more) for more in ({}, {"margin": 0.05})]
    assert plans[0].n_cases == plans[1].n_cases


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({"conditions": 0}, "give a list of names"),
        ({"conditions": "aided"}, "give a list of names"),
        ({"by": ["density", "experience"]}, "name one variable"),
        ({"reference": "plain"}, "'aided'"),
        ({"index": "auc"}, "bml.Area"),
        ({"margin": "5%"}, "margin"),
        ({"in_sequence": True}, "two or more endpoints"),
        ({"in_sequence": True, "index": ENDPOINTS[:2], "conditions": ["aided"]}, "one modality"),
        ({"index": SPECIFICITY, "margin": 0.1}, "a margin of its own"),
    ],
)
def test_an_option_that_cannot_be_used_is_refused(study, options, wanted):
    with pytest.raises(bml.DataError, match=wanted):
        bml.mrmc(study, **options)


def test_no_other_option_is_dropped(example, study):
    assert "were not used" in bml.mrmc(study, n_resamples=500).summary()
    assert "were not used" not in bml.mrmc(study, n_resamples=20, covariance="bootstrap").summary()
    with pytest.raises(bml.DataError, match="rating="):
        bml.Endpoint(bml.Sensitivity(), order=["no", "yes"])
    with pytest.raises(bml.DataError, match="One reader"):
        bml.compare_oop(example("paired"), readers="random")


def test_a_number_as_the_reference_means_the_same_in_every_analysis():
    frame = pd.read_csv(EXAMPLES / "simulated_readers.csv")
    frame["modality"] = frame.modality.map({"CT": 1, "MR": 2})
    assert bml.mrmc(frame, reference=1).differences[0].names == ("2", "1")
    assert bml.compare(frame.query("reader == 'R1'"), reference=1).names == ("2", "1")


def test_a_regressions_curves_are_not_called_observed_and_simes_test_is_named(example):
    model = bml.regress(example("simulated_screening"), location="age + density")
    curves = model.at(age=[50, 60, 60], density=["dense", "dense", "fatty"])
    assert "Simes's test, p" in bml.compare(curves).headline()[0]
    costs = bml.compare_oop(curves, slopes=1).conclusion
    assert "the modelled cost" in costs and "observed cost" not in costs and "; and " in costs


def test_a_cutoff_is_stated_as_it_was_given():
    marker = bml.empirical(bml.read(EXAMPLES / "appendicitis.csv", rating="wbc"))
    assert marker.cutpoints().at(9999).conclusion.startswith("With wbc ≥ 9999 as positive")


@pytest.mark.parametrize("name", ["paired", "simulated_readers"])
def test_analyses_take_a_frame_and_draw_themselves(name):
    frame = pd.read_csv(EXAMPLES / f"{name}.csv")
    results = [
        (bml.compare if name == "paired" else bml.mrmc)(frame),
        bml.compare_oop(frame, **STAKES),
        bml.optimal_points(frame, **STAKES),
        bml.operating_costs(frame, at_rating=3, **STAKES),
    ]
    for result in results:
        assert result.plot(ax=Figure().subplots()).lines
        assert result.manuscript_table().map(lambda cell: isinstance(cell, str)).all(axis=None)
