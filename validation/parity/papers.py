"""Figures printed in papers."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

import binormal_ml as bml
from binormal_ml.curves.binormal import BinormalCurve
from validation.parity.check import (
    Check,
    Record,
    absolute,
    as_printed,
    largest,
    last_digits,
    within,
)
from validation.parity.programs import LEGACY_DIGITS

_VAN_DYKE_INDICES = {
    "auc_and_jackknife_se": bml.Area(),
    "pauc_fpf_0_0.2": bml.PartialArea(fpf=(0, 0.2), scale="normalised"),
    "pauc_fpf_0_0.1": bml.PartialArea(fpf=(0, 0.1), scale="normalised"),
    "pauc_tpf_0.8_1": bml.PartialArea(tpf=(0.8, 1), scale="normalised"),
    "pauc_tpf_0.9_1": bml.PartialArea(tpf=(0.9, 1), scale="normalised"),
}
# (table, cutpoint): what the patients of Grzybowski's Table 2 give, where the print differs.
_MISPRINTS: dict[tuple[str, float], dict[str, float]] = {
    ("5", 38.0): {"specificity": 0.35, "fpf": 0.65},
    **{("7", wbc): {"tn": 17, "specificity": 0.85, "fpf": 0.15} for wbc in (10000, 10010, 10030)},
    ("8", 36.3): {"tn": 1},
}


def van_dyke(curves: list[Record]) -> Iterator[Check]:
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for curve in curves:
        name = f"{curve['name']}, reader {curve['reader']}"
        ratings = bml.Ratings.from_counts(curve["negative"], curve["positive"])
        fit = bml.fit(ratings)
        found["verdict"][name] = (fit.status == "degenerate") != ("warning" in curve)
        if "warning" in curve:
            continue
        ratio, crossing = np.ravel(BinormalCurve(fit.a, fit.b).hook())
        groups: dict[str, dict[str, Any]] = {
            "a and b": {"a": fit.a, "b": fit.b},
            "mean, sigma and hook": {
                "mu": fit.a / fit.b,
                "sigma": 1 / fit.b,
                "mean_to_sigma": ratio,
                "crossing_fpf": crossing,
            },
            "binormal and proper areas": {
                "binormal_auc": fit.estimate().value,
                "proproc_auc": bml.fit(ratings, model="proper").estimate().value,
            },
        }
        for label, ours in groups.items():
            found[label][name] = [last_digits(value, curve[key]) for key, value in ours.items()]
        estimates = [bml.jackknife(fit, index=index) for index in _VAN_DYKE_INDICES.values()]
        values, errors = np.transpose([curve[key] for key in _VAN_DYKE_INDICES])
        found["partial areas"][name] = last_digits([e.value for e in estimates], values)
        # The paper's value for a degenerate table is wherever its optimiser stopped.
        label = "stopped" if estimates[0].n_degenerate else "jackknife SEs"
        found[label][name] = last_digits([e.standard_error for e in estimates], errors)
    yield largest("wrong verdict on degeneracy", found.pop("verdict"), 0)
    stopped = found.pop("stopped", {})
    for label, differences in found.items():
        yield largest(f"{label} (last digit)", differences, LEGACY_DIGITS)
    yield largest("jackknife SEs with a degenerate replicate (last digit)", stopped, None)


def halpern(tables: list[Record]) -> Iterator[Check]:
    for table in tables:
        curves = bml.from_parameters(
            table["a"], table["b"], table["V_inferred"], small_sample=False
        )
        area, name = curves.estimate(), f"Table {table['table']}"
        tpfs: list[Any] = [bml.compare(curves, index=bml.TPF(at_fpf=fpf)) for fpf in table["fpf"]]
        oop = bml.compare_oop(curves, slopes=table["slopes"], rule="tangent")
        assert isinstance(oop, bml.OOPComparison)
        figures = {
            "areas": (area.value, table["area"]),
            "TPFs": (np.transpose([test.values for test in tpfs]), table["tpf"]),
            "optimal points": (np.transpose([oop.fpf, oop.tpf]), table["oop_fpf_tpf"]),
            "areas' SEs, V inferred": (area.standard_error, table["area_se"]),
            "TPF p-values, V inferred": ([test.pvalue for test in tpfs], table["tpf_p"]),
            "cost p-values, V inferred": (oop.pvalue, table["oop_p"]),
        }
        for label, (ours, printed) in figures.items():
            legible = ~np.isnan(np.array(printed, dtype=float))
            yield within(f"{name}: {label}", absolute(ours, printed)[legible], 0.007)
        difference = absolute(bml.compare(curves).pvalue, table["area_p"])
        one_digit = table["table"] == 1
        yield within(f"{name}: area p-value, V inferred", difference, 0.05 if one_digit else 0.007)


def grzybowski(case: Record, printed: Record) -> Iterator[Check]:
    truth = [0] * len(case["negative"]) + [1] * len(case["positive"])
    pair = bml.PairedRatings.from_scores(truth, _columns(case, case["negative"] + case["positive"]))
    delong, older = bml.empirical(pair), bml.empirical(pair, variance="hanley-mcneil")
    for number, rows in printed["tables"].items():
        cutpoints = delong.cutpoints("wbc" if number in "47" else "temperature")
        columns = printed["two_by_two_columns" if number in "45" else "cutpoint_columns"]
        differences = {}
        for row in rows:
            theirs = dict(zip(columns, row, strict=True)) | _MISPRINTS.get((number, row[0]), {})
            ours = _row(cutpoints.at(theirs.pop("cutpoint")))
            differences[f"≥ {row[0]}"] = [absolute(ours[key], theirs[key]) for key in theirs]
        mended = sum(table == number for table, _ in _MISPRINTS)
        yield largest(f"Table {number}, misprinted rows corrected: {mended}", differences, 0.005)

    table6, exact, area = case["printed"], case["from_table_2"], older.estimate()
    chi_square = bml.compare(delong).statistic ** 2
    ours6 = np.array([area.value, area.standard_error])
    theirs6 = np.array([table6["area"], table6["hanley_mcneil_se"]])
    pvalues = older.test_against_chance().pvalue
    yield as_printed("Table 6: temperature's area and SE", ours6[:, 1], theirs6[:, 1])
    yield as_printed("Table 6: temperature's p", pvalues[1], table6["temperature_one_sided_p"], 1)
    yield within("Table 6: WBC's p, printed as at most 0.001", pvalues[0], 0.001)
    recomputed = [exact[key] for key in ("area", "hanley_mcneil_se_1982_ties_formula", "delong_se")]
    computed = [*ours6, delong.estimate().standard_error]
    yield within("Table 6 from Table 2: areas and SEs", absolute(computed, recomputed), 5e-7)
    yield within(
        "Table 6 from Table 2: chi-square", absolute(chi_square, exact["delong_chi2"]), 5e-6
    )
    yield within("Table 6 as printed: WBC's area and SE", absolute(ours6, theirs6)[:, 0], None)
    yield within(
        "Table 6 as printed: chi-square", absolute(chi_square, table6["delong_chi2"]), None
    )


def _columns(case: Record, rows: list[list[float]]) -> dict[str, Any]:
    return dict(zip(case["columns"], np.transpose(rows), strict=True))


def _row(row: Any) -> dict[str, float]:
    values = {key: getattr(row, key) for key in ("tp", "fp", "fn", "tn", "sensitivity")}
    values |= {"specificity": row.specificity, "fpf": 1 - row.specificity}
    values |= zip(("ppv", "npv"), row.predictive_values, strict=True)
    return {key: value.item() for key, value in values.items()}


def delong(case: Record) -> Iterator[Check]:
    data, printed = _columns(case, case["rows"]), case["printed"]
    pair = bml.PairedRatings.from_scores(
        data["popind"],
        {name: data[name] for name in ("alb", "totscore", "tp")},
        positive=0,
        higher_is_positive=[False, True, False],
    )
    curves = bml.empirical(pair)
    area = curves.estimate()
    areas = np.array([area.value, area.standard_error, *area.confidence_interval(method="wald")])
    yield as_printed("areas, SEs and Wald limits", np.transpose(areas), printed["area_se_lo_hi"])
    tests: list[Any] = [
        bml.compare(curves, conditions=[name, "totscore"]) for name in ("alb", "tp")
    ]
    contrasts = [
        [t.difference, t.standard_error, *t.confidence_interval(), t.statistic**2, t.pvalue]
        for t in tests
    ]
    yield as_printed(
        "contrasts and their tests", contrasts, printed["minus_KG_est_se_lo_hi_chi2_p"]
    )
