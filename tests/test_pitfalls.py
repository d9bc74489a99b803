"""Ordinary inputs that could be misread in silence."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import binormal_ml as bml
from tests.samples import TRUTH, TWELVE, simulated, twelve

FRAME = pd.DataFrame({"truth": TRUTH, **TWELVE})


def test_crosstabs_of_one_shape_but_other_ratings_are_refused_until_reindexed():
    tables = [pd.crosstab(own["A"], own["B"]) for _, own in FRAME.groupby("truth")]
    assert tables[0].shape == tables[1].shape
    with pytest.raises(bml.DataError, match="reindex"):
        bml.PairedRatings.from_counts(*tables)
    scale = [1.0, 2, 3, 4, 5]
    full = [table.reindex(index=scale, columns=scale, fill_value=0) for table in tables]
    assert (bml.PairedRatings.from_counts(*full).table == twelve("A", "B").table).all()


def test_a_crosstab_names_its_ratings_and_its_total_is_not_one():
    table = pd.crosstab(FRAME["A"] * 10, FRAME["truth"])
    assert bml.Ratings.from_counts(table[0], table[1]).scale.rule(1) == "≥ 20"
    totalled = pd.crosstab(FRAME["A"], FRAME["truth"], margins=True)
    with pytest.raises(bml.DataError, match="no total"):
        bml.Ratings.from_counts(totalled[0], totalled[1])


def test_words_in_a_crosstab_need_their_order():
    order = ["low", "medium", "high"]
    table = pd.crosstab(np.array(order)[(TWELVE["A"] // 2).astype(int)], TRUTH)
    with pytest.raises(bml.DataError, match="labels="):
        bml.Ratings.from_counts(table[0], table[1])
    table = table.reindex(order)
    assert bml.Ratings.from_counts(table[0], table[1], labels=order).positive.tolist() == [0, 2, 4]


def test_readers_under_unknown_names_are_not_pooled():
    long = FRAME.assign(MRN=np.arange(12) * 7).melt(
        ["MRN", "truth"], list("ABC"), "Doctor", "rating"
    )
    with pytest.raises(bml.DataError, match="reader_column='Doctor'"):
        bml.read(long)
    assert bml.read(long, case="MRN", reader_column="Doctor").readers == ("A", "B", "C")
    assert bml.read(long, case="").ratings().n_negative == 18


@pytest.mark.parametrize("extra", [{"smoker": np.arange(12) % 2}, {"category": TWELVE["C"]}])
def test_a_column_that_may_not_be_a_test_is_asked_about(extra):
    frame = FRAME[["truth", "A", "B"]].assign(**extra)
    with pytest.raises(bml.DataError, match="Which columns hold ratings"):
        bml.read(frame)
    assert bml.read(frame, rating=["A", "B"]).conditions == ("A", "B")


def test_an_algorithm_beside_its_readers_in_a_wide_table():
    result = bml.mrmc(bml.read(FRAME), standalone="AI")
    assert (result.df, result.pvalue) == approx((9.84, 0.0927), rel=1e-3)


def test_modalities_that_share_no_case_are_asked_about():
    frame = pd.DataFrame(
        {
            "reader": r,
            "modality": m,
            "case": f"{m}{i}",
            "truth": TRUTH[i],
            "rating": x + r * (i % 3),
        }
        for r in (0, 1)
        for m in "xy"
        for i, x in enumerate(TWELVE["A"])
    )
    with pytest.raises(bml.DataError, match=r"'x0' and 'y0'.*independent=True"):
        bml.mrmc(bml.read(frame))
    result = bml.mrmc(bml.read(frame), independent=True)
    assert "No case was read in two modalities" in result.summary()


def test_a_margin_in_percentage_points_is_refused():
    with pytest.raises(bml.DataError, match=r"0\.05"):
        bml.compare(bml.empirical(twelve("A", "B")), margin=5)


def test_a_rating_off_the_scale_is_pointed_out():
    notes = bml.empirical(twelve("A", "AI")).estimate(bml.Sensitivity(at_rating=3)).notes
    assert len(notes) == 1 and notes[0].text.startswith("For 'AI',")


def test_few_clusters_leave_few_degrees_of_freedom():
    truth, scores = simulated(0)
    pair = bml.PairedRatings.from_scores(truth, scores, cluster=np.arange(len(truth)) % 3)
    assert bml.compare(bml.empirical(pair)).df == bml.fit(pair).df == 2
