"""Output that ROCFIT, LABROC4, ordinal::clm and CORROC2 printed."""

from collections.abc import Iterator

import numpy as np

import binormal_ml as bml
from validation.parity.check import Check, Record, absolute, as_printed, within

#: The legacy programs stop iterating early and approximate Φ, which costs a unit or two.
LEGACY_DIGITS = 2


def rocfit(case: Record) -> Iterator[Check]:
    fit = bml.fit(bml.Ratings.from_counts(case["negative"], case["positive"]), small_sample=False)
    printed, area = case["printed"], fit.estimate()
    figures = {
        "a, b and cutoffs": (fit.params, [printed["a"], printed["b"], *printed["z"]]),
        "log-likelihood": (fit.log_likelihood, printed["logl"]),
        "area and SE": ([area.value, area.standard_error], [printed["area"], printed["area_se"]]),
        "covariance": (fit.covariance, printed["cov"]),
    }
    if curve := printed.get("curve_fpf_tpf_lo_hi"):
        fpf, *band = np.transpose(curve)
        figures["curve and its band"] = (fit.band(fpf.astype(float)), band)
    if points := printed.get("expected_points_fpf_tpf_lofpf_lotpf_hifpf_hitpf"):
        ours = fit.to_dict()["operating_points"]
        columns = [ours[axis + end] for end in ("", "_low", "_high") for axis in ("fpf", "tpf")]
        figures["operating points and limits"] = (np.transpose(columns)[::-1], points)
    for label, (values, theirs) in figures.items():
        yield as_printed(label, values, theirs, LEGACY_DIGITS)
    if "gof" in printed:
        yield within("chi-square not withheld", "under 5" not in fit.goodness_of_fit.note, 0)


def hanley_mcneil(case: Record) -> Iterator[Check]:
    ratings = bml.Ratings.from_counts(case["negative"], case["positive"])
    fit, labroc = bml.fit(ratings), case["labroc4"]
    area = fit.estimate()
    ours = [fit.a, fit.b, area.value, fit.log_likelihood]
    theirs = [labroc[key] for key in ("a", "b", "area", "log_likelihood")]
    yield within("LABROC4's a, b, area and log-likelihood", absolute(ours, theirs), 1e-6)
    yield within("LABROC4's SE of the area", absolute(area.standard_error, labroc["area_se"]), 1e-6)
    errors = bml.fit(ratings, information="observed").standard_errors[:2]
    clm = [case["ordinal_clm_observed_information"][key] for key in ("se_a", "se_b")]
    yield within("ordinal::clm's SEs of a and b (observed)", absolute(errors, clm), 1e-6)


def corroc2(case: Record) -> Iterator[Check]:
    fit = bml.fit(bml.PairedRatings.from_counts(case["negative"], case["positive"]))
    printed, area, test = case["printed"], fit.estimate(), bml.compare(fit).classical
    figures = {
        "params": fit.params,
        "log_likelihood": fit.log_likelihood,
        "area": area.value,
        "area_se": area.standard_error,
        "area_correlation": area.correlation[0, 1],
        "area_z": test.statistic,
        "area_p": test.pvalue,
    }
    for key, ours in figures.items():
        yield as_printed(key.replace("_", " "), ours, printed[key], 1)
    # Its parameters are good to four decimals, so its covariance is to four figures.
    errors = np.sqrt(np.diag(printed["covariance"]))
    scaled = absolute(fit.covariance, printed["covariance"]) / np.outer(errors, errors)
    yield within("14 × 14 covariance (share of the two SEs' product)", scaled, 1e-4)
