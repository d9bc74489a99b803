"""Designs are recognised, and each has the right error term. The peers' figures are in parity."""

import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import binormal_ml as bml
from tests.readers.studies import DESIGNS, crossed, jackknifed, with_readers_random

NAMES = {
    "crossed_a": "fully crossed",
    "splitplot_a": "split-plot",
    "splitplot_unequal_a": "split-plot",
    "cases_in_reader_a": "cases within readers",
    "cases_in_modality_a": "cases within modalities",
    "readers_in_modality_unequal_a": "readers within modalities",
    "missing15_a": "incomplete",
}


@pytest.mark.filterwarnings("ignore::binormal_ml.DegenerateWarning")
@pytest.mark.parametrize(("file", "name"), NAMES.items())
def test_a_design_is_named_and_takes_any_index_and_model(file, name):
    study = bml.read(DESIGNS / f"{file}.csv")
    assert f"Design: {name}\n" in study.describe()
    assert ("Missing readings: none" in study.describe()) == (name != "incomplete")
    for options in ({"model": "binormal", "index": bml.TPF(0.2)}, {"index": bml.OptimalCost(1)}):
        result = bml.mrmc(study, n_resamples=50, **options)
        assert result.design.kind == name == result.to_dict()["design"]["name"]
        assert 0 < result.pvalue < 1 and result.pvalue == approx(result.differences[0].pvalue)


def test_groups_that_share_the_positives_are_a_split_plot():
    frame = crossed(1)
    frame = frame[(frame.truth == 1) | (frame.reader.isin(["p", "q"]) == (frame.case % 2 == 0))]
    design = bml.mrmc(bml.read(frame)).design
    assert (design.name, design.n_missing_readings) == ("split-plot", 0)
    assert design.reader_groups == (("p", "q"), ("r", "s"))


def test_cells_with_no_case_in_common_have_no_covariance_in_the_bootstrap():
    result = bml.mrmc(bml.read(DESIGNS / "cases_in_reader_a.csv"), covariance="bootstrap")
    assert (result.components.cov2, result.components.cov3) == approx((0, 0), abs=1e-15)


def test_a_reader_who_left_after_one_arm_still_counts():
    frame = crossed(2, readers="pqrst").query("reader != 't' or modality == 'X'")
    result, (values, covariance) = bml.mrmc(bml.read(frame)), jackknifed(frame)
    assert result.design.absent == (("Y", "t"),) and np.isnan(result.values[1, 4])
    x, y = values["X"].to_numpy(), values["Y"].to_numpy()
    apart = np.not_equal.outer(*[[reader for _, reader in values.index]] * 2)
    xx, xy, yy = (
        covariance[rows, columns][apart[rows, columns]].mean()
        for rows, columns in [(np.s_[:5],) * 2, (np.s_[:5], np.s_[5:]), (np.s_[5:],) * 2]
    )
    readers = 4 * np.var(x[:4] / 5 - y / 4, ddof=1) + np.var(x, ddof=1) / 25
    [test] = result.differences
    assert test.difference == approx(x.mean() - y.mean())
    assert test.standard_error**2 == approx(readers + max(xx + yy - 2 * xy, 0))


def test_each_pair_has_its_own_error_term_and_the_pooled_one_has_a_name():
    frame = crossed(3, "XYZ", sizes=(40, 40))
    study = bml.read(frame[(frame.modality == "X") == (frame.case % 2 == 0)])
    options = {"covariance": "delong", "independent": True}
    result = bml.mrmc(study, **options)
    for test in result.differences:
        [alone] = bml.mrmc(study.select(conditions=test.names), **options).differences
        assert (test.standard_error, test.df) == approx((alone.standard_error, alone.df))
    pooled = bml.mrmc(study, error_term="pooled", **options)
    variances = [test.standard_error**2 for test in pooled.differences]
    assert variances == approx([pooled.components.ms_modality / pooled.statistic / 2] * 3)


def test_readers_within_modalities_with_fixed_cases_are_a_two_sample_t_test():
    result = bml.mrmc(bml.read(DESIGNS / "readers_in_modality_unequal_a.csv"), cases="fixed")
    theirs = stats.ttest_ind(*(row[~np.isnan(row)] for row in result.values))
    assert (result.differences[0].statistic, result.pvalue) == approx(tuple(theirs))


@pytest.mark.parametrize("index", [bml.Area(), bml.Sensitivity(3)])
def test_clusters_are_left_out_whole(index):
    frame = crossed(4, "X").assign(patient=lambda rows: rows.case % 13)
    result = bml.mrmc(bml.read(frame, cluster="patient"), index=index)
    if index == bml.Area():
        values, covariance = jackknifed(frame, unit="patient")
    else:
        positives = frame[frame.truth == 1]
        values, covariance = jackknifed(positives, lambda r: np.mean(r.rating >= 3), unit="patient")
    expected = with_readers_random(values, covariance)
    assert (result.means.value, result.means.standard_error) == approx(expected[:2])


def kernels(frame, modality):
    """A row for each comparison: its reader, its two cases and its kernel."""
    rows = frame[frame.modality == modality]
    pairs = rows[rows.truth == 0].merge(rows[rows.truth == 1], on="reader")
    return pairs.assign(s=(np.sign(pairs.rating_y - pairs.rating_x) + 1) / 2)


def unbiased_covariance(frame):
    """Of the two modalities' means, from the pairs of comparisons that have nothing in common."""
    covariance = np.zeros((2, 2))
    for (i, a), (j, b) in product(enumerate(kernels(frame, m) for m in "XY"), repeat=2):
        factors = [[x[c].to_numpy() for x in (a, b)] for c in ("reader", "case_x", "case_y")]
        apart = np.all([np.not_equal.outer(*levels) for levels in factors], axis=0)
        covariance[i, j] = a.s.mean() * b.s.mean() - np.outer(a.s, b.s)[apart].mean()
    return covariance


@pytest.mark.filterwarnings("ignore::binormal_ml.DirectionWarning")
def test_u_statistics_equal_a_loop_over_pairs_in_a_ragged_design():
    frame = crossed(5, sizes=(9, 8), unread=0.15).query("reader != 's' or modality == 'X'")
    result, expected = bml.mrmc(frame, method="u-statistic"), unbiased_covariance(frame)
    assert result.means.standard_error**2 == approx(np.diag(expected))
    assert result.differences[0].standard_error ** 2 == approx([1, -1] @ expected @ [1, -1])


@pytest.mark.filterwarnings("ignore::binormal_ml.DirectionWarning")
def test_a_negative_variance_is_reported_and_replaced():
    frame, rng = crossed(1, readers="pq", sizes=(12, 10)), np.random.default_rng(1)
    noisy = (frame.assign(rating=rng.normal(frame.truth)) for _ in range(50))
    negative = next(rows for rows in noisy if [1, -1] @ unbiased_covariance(rows) @ [1, -1] < 0)
    result = bml.mrmc(negative, method="u-statistic")
    assert bml.NoteKind.SMALL_SAMPLE in {note.kind for note in result.notes}
    assert result.differences[0].standard_error > 0 and 0 < result.pvalue < 1


@pytest.mark.parametrize(
    "renamed",
    [lambda k: f"B-{k:03}", lambda k: f"a{k}", lambda k: f"A{k:03}_late", lambda k: f"A{k + 500}"],
    ids=["prefix", "case and padding", "suffix", "renumbered"],
)
def test_the_same_cases_under_other_ids_are_asked_about(renamed):
    frame = crossed(6, sizes=(60, 50))
    ids = [
        renamed(k) if m == "Y" else f"A{k:03}"
        for m, k in zip(frame.modality, frame.case, strict=True)
    ]
    study = bml.read(frame.assign(case=ids))
    with pytest.raises(bml.DataError, match=r"share no case id.*independent=True"):
        bml.mrmc(study)
    assert bml.mrmc(study, independent=True).design.name == "cases within modalities"


def test_row_order_does_not_matter():
    frame = pd.read_csv(DESIGNS / "missing15_a.csv")
    for options in ({}, {"method": "u-statistic"}, {"covariance": "bootstrap", "n_resamples": 50}):
        results = [bml.mrmc(bml.read(rows), **options) for rows in (frame, frame[::-1])]
        assert results[0].pvalue == approx(results[1].pvalue)


def test_memory_does_not_grow_as_the_square_of_the_readers():
    rows = product("XY", range(1000), range(8))
    frame = pd.DataFrame(rows, columns=["modality", "reader", "case"]).eval("truth = case > 3")
    noise = np.random.default_rng(7).random(len(frame))
    study = bml.read(frame.assign(rating=noise + 0.9 * frame.truth))
    tracemalloc.start()
    assert 0 < bml.mrmc(study).pvalue < 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2000**2 / 3


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("splitplot_unequal_a", {"method": "marginal-mean"}, "equally many readers"),
        ("crossed_a", {"method": "u-statistic", "readers": "fixed"}, "variance of their own"),
        ("crossed_a", {"method": "u-statistic", "model": "binormal"}, "for the empirical AUC"),
        ("crossed_a", {"covariance": "bootstrap", "n_resamples": 10**7}, "n_resamples"),
        ("crossed_a", {"index": bml.MatchedSensitivity(3)}, "needs an algorithm"),
    ],
)
def test_what_supports_no_test_says_why(file, options, message):
    with pytest.raises(bml.DataError, match=message):
        bml.mrmc(bml.read(DESIGNS / f"{file}.csv"), **options)
