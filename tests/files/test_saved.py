import contextlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import binormal_ml as bml
from tests.samples import simulated

#: Never regenerate this file: what users have saved must open in every later release.
VERSION_1 = Path(__file__).with_name("fit_version_1.json")


def test_version_1_still_opens():
    saved = bml.load_fit(VERSION_1)
    assert bml.compare(saved).classical.statistic == pytest.approx(-0.1829, abs=1e-4)
    assert bml.optimal_points(saved, slopes=[0.5, 1]).cutoffs(0)["positive_if"] == ["≥ 4", "≥ 5"]


@pytest.mark.parametrize("model", ["binormal", "proper"])
@pytest.mark.parametrize("name", ["paired", "appendicitis"])
def test_round_trip(example, tmp_path, name, model):
    fit = bml.fit(example(name), model=model)
    bml.save_fit(fit, tmp_path / "fit.json")
    saved, fresh = map(bml.compare_oop, (bml.load_fit(tmp_path / "fit.json"), fit))
    np.testing.assert_allclose(saved.pvalue, fresh.pvalue, rtol=1e-9)
    pd.testing.assert_frame_equal(saved.points.to_frame(), fresh.points.to_frame())


def test_labels_and_direction_survive(tmp_path):
    ratings = bml.Ratings.from_counts(
        [1, 2, 8, 19, 30], [22, 12, 5, 6, 5], labels=list("vwxyz"), higher_is_positive=False
    )
    bml.save_fit(bml.fit(ratings), tmp_path / "fit.json")
    points = bml.optimal_points(bml.load_fit(tmp_path / "fit.json"), slopes=1)
    assert points.cutoffs(0)["positive_if"] == ["≤ x"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:500], "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: "[1]", "not a fit"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 3'), "Upgrade"),
        (lambda text: text.replace('"kind": "fit"', '"kind": "oop"'), "no fit"),
        (lambda text: text.replace('"a": [1.3', '"a": [2.3'), "disagrees"),
        (lambda text: text.replace('"cutoffs"', '"cuts"'), "lacks 'cutoffs'"),
    ],
)
def test_unusable_files(tmp_path, change, message):
    (tmp_path / "fit.json").write_text(change(VERSION_1.read_text()))
    with pytest.raises(bml.DataError, match=message):
        bml.load_fit(tmp_path / "fit.json")


def test_version_1_gets_the_intervals_of_its_data(paired_fit):
    saved = bml.compare(bml.load_fit(VERSION_1))
    assert saved.confidence_interval() == pytest.approx(
        bml.compare(paired_fit).confidence_interval(), abs=1e-5
    )


def test_a_degenerate_fit_keeps_its_intervals(tmp_path, degenerate_fit):
    bml.save_fit(degenerate_fit, tmp_path / "fit.json")
    saved = bml.load_fit(tmp_path / "fit.json").estimate()
    assert saved.confidence_interval() == degenerate_fit.estimate().confidence_interval()


def test_clusters_and_the_choice_of_classical_results_survive(tmp_path):
    for small_sample in (True, False):
        fit = bml.fit(*simulated(1), cluster=np.arange(120) // 3, small_sample=small_sample)
        bml.save_fit(fit, tmp_path / "fit.json")
        saved = bml.compare(bml.load_fit(tmp_path / "fit.json"))
        assert saved.pvalue == pytest.approx(bml.compare(fit).pvalue)


def test_saved_fits_of_the_same_cases_are_not_independent(tmp_path, paired_fit):
    def saved(fit, **options):
        bml.save_fit(fit, tmp_path / "fit.json")
        return bml.load_fit(tmp_path / "fit.json", **options)

    truth, scores = simulated(1)
    pair = bml.fit(truth, scores)
    first, second = (bml.fit(truth, scores[name], case_ids=np.arange(120)) for name in "AB")
    for same in (
        (saved(pair["A"]), saved(pair["B"])),
        (saved(first), second),
        (bml.load_fit(VERSION_1), paired_fit["A"]),
    ):
        with pytest.raises(bml.DataError, match="not independent"):
            bml.compare(*same)
    others = bml.fit(truth, scores["B"], case_ids=np.arange(120) + 500)
    expected = pytest.approx(bml.compare(first, others).pvalue)
    assert bml.compare(saved(first), saved(others)).pvalue == expected
    assert bml.compare(saved(first, independent=True), second).pvalue == expected


def test_any_damaged_field_gives_the_right_answer_or_a_data_error(tmp_path):
    saved, path = json.loads(VERSION_1.read_text()), tmp_path / "fit.json"
    fit, expected = saved["results"][0], bml.compare(bml.load_fit(VERSION_1)).classical.pvalue
    for part in (saved, fit, fit["conditions"][0]):
        for key, sound in list(part.items()):
            for part[key] in (None, "x", -1, [], [[1, 2], [3]], {}, [1e300] * 4):
                path.write_text(json.dumps(saved))
                with contextlib.suppress(bml.DataError):
                    curves = bml.load_fit(path)
                    assert bml.compare(curves).classical.pvalue == expected
                    assert len(bml.optimal_points(curves, slopes=1).cutoffs(0)["positive_if"]) == 1
            part[key] = sound


def test_a_saved_fit_keeps_its_method_and_its_warning_of_a_poor_fit(tmp_path):
    rng, truth = np.random.default_rng(0), np.arange(900) % 2
    scores = {
        name: rng.normal(size=900) + truth * rng.choice([-3, 0, 5, 5], 900) ** 3 for name in "AB"
    }
    scores["A"] += ~truth.astype(bool) * rng.choice([0, 30], 900)
    bml.save_fit(fit := bml.fit(truth, scores), tmp_path / "fit.json")
    saved = bml.load_fit(tmp_path / "fit.json")
    assert saved.misfits == fit.misfits != () and "binormal" in saved.records[0].text
