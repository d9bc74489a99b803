"""What any set of model curves lists."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy.special import ndtr, ndtri

import binormal_ml as bml
from tests.samples import BARNES, fit_counts, simulated_pair


@pytest.mark.parametrize("information", ["expected", "observed"])
def test_the_covariance_says_what_it_is(information):
    fit = fit_counts(*BARNES, information=information)
    assert fit.to_dict()["covariance_method"] == f"{information} information"


def test_the_listed_band_has_a_row_for_each_condition_and_fpf():
    fit = bml.fit(simulated_pair(1))
    listed = {name: np.array(values) for name, values in fit.band_columns().items()}
    for i, name in enumerate(fit.names):
        rows = listed["condition"] == name
        assert_allclose(listed["tpf"][rows], ndtr(fit.a[i] + fit.b[i] * ndtri(listed["fpf"][rows])))
        [at] = np.flatnonzero(rows & np.isclose(listed["fpf"], 0.2))
        limits = np.transpose(fit.estimate(bml.TPF(0.2)).confidence_interval())[i]
        assert (listed["low"][at], listed["high"][at]) == approx(limits)


@pytest.mark.parametrize("fpf", [[0.5, 0], [0.5, 1.2], [-0.1, 0.5]], ids=str)
def test_a_band_is_refused_outside_the_square(fpf):
    with pytest.raises(bml.DataError, match="fpf"):
        fit_counts(*BARNES).band(fpf)


def test_the_classical_band_of_a_proper_curve_survives_a_tpf_of_one():
    fit = fit_counts([10**6, 9, 1, 0], [0, 1, 9, 10**6], model="proper", small_sample=False)
    assert np.isfinite(fit.band([0.9])).all()


def test_a_frame_lists_each_conditions_parameters_and_area():
    fit = bml.fit(simulated_pair(1), small_sample=False)
    frame = fit.to_frame()
    assert list(frame.condition) == ["A", "B"] * 3
    assert list(frame["index"]) == ["a", "a", "b", "b", "area", "area"]
    assert_allclose(frame.estimate, np.r_[fit.a, fit.b, fit.estimate().value])
    assert_allclose(frame.standard_error[:4], np.sqrt(np.diag(fit.V))[[0, 2, 1, 3]])
    assert_allclose(frame.low[:2], fit.a - ndtri(0.975) * frame.standard_error[:2])
    assert fit["B"].estimate().to_dict()["condition"] == "B"


def test_a_fit_saved_by_release_0_2_gets_the_intervals_of_its_data(paired_fit):
    # Never regenerate this file: what users have saved must open in every later release.
    saved = bml.load_fit(Path(__file__).with_name("fit_version_2.json"))
    assert bml.compare(saved).classical.statistic == approx(-0.1829, abs=1e-4)
    for index in (bml.Area(), bml.OptimalCost(3)):
        old, new = (bml.compare(fit, index=index) for fit in (saved, paired_fit))
        assert old.pvalue == approx(new.pvalue, abs=1e-6)
        assert old.confidence_interval() == approx(new.confidence_interval(), abs=1e-6)


def test_a_fit_leads_with_its_auc_and_keeps_the_legacy_listing_for_the_full_summary():
    fit = fit_counts(*BARNES)
    assert fit.auc == approx(0.8705, abs=1e-4)
    assert fit.conclusion == "AUC was 0.870 (95% CI 0.779 to 0.930)."
    assert fit.manuscript_table().loc["AUC"].item() == "0.870 (0.779, 0.930)"
    short, full = fit.summary(), fit.summary(full=True)
    assert all(figure in short for figure in ("1.3205", "0.6075", "0.025943"))  # a, b and V
    assert "cutoff4" in full and "cutoff4" not in short
    assert "maximum likelihood under the binormal model" in fit.methods[0].text
    assert fit.plot().lines
