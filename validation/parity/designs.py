"""Reader studies of every design: MRMCaov's and iMRMC's results, and those of the formulas."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import binormal_ml as bml
from binormal_ml.readers.ustatistics import UStatistics
from validation.parity.check import Check, Record, as_printed, largest

Pairs = Iterator[tuple[Any, Any]]
_INDICES = {"auc": bml.Area(), "sens": bml.Sensitivity(), "spec": bml.Specificity()}
_FIXED: Any = {"RRRC": {}, "FRRC": {"readers": "fixed"}, "RRFC": {"cases": "fixed"}}
_COMPONENTS = {"reader": "reader_variance", "modality:reader": "interaction_variance"}


def checks(folder: Path, corpus: Path | None) -> Iterator[Check]:
    """The simulated studies lie beside their results; the real ones need a corpus."""
    read, found = cache(bml.read), defaultdict[str, dict[str, Any]](dict)
    for line in (folder / "results.jsonl").read_text("utf-8").splitlines():
        record = json.loads(line)
        paths = [place / f"{record['dataset']}.csv" for place in (folder, corpus) if place]
        if path := next(filter(Path.exists, paths), None):
            label, compare = _COMPARISONS[record["peer"], record["key"].startswith("uStat")]
            figures = [pair for pair in compare(read(path), record) if pair[1] is not None]
            ours, theirs = np.array(figures, dtype=float).T
            name = f"{record['dataset']}, {record['key']}"
            found[label][name] = np.abs(ours - theirs) / np.maximum(np.abs(theirs), 1)
    for label, _ in _COMPARISONS.values():
        yield largest(label, found[label], 1e-8)


def _mrmcaov(study: bml.Study, record: Record) -> Pairs:
    metric, covariance, effects = record["key"].split("/")
    theirs, index = record["outputs"], _INDICES[metric.split("_")[1]]
    options: Any = {"covariance": covariance.lower(), "error_term": "pooled", "interval": "wald"}
    result = bml.mrmc(study, index=index, **options, **_FIXED[effects])
    means = result.to_frame().query("reader.isna() and versus.isna()").to_dict("records")
    for row, peer in zip(means, theirs.get("test_means", means), strict=True):
        if peer is not row:
            yield from _row(row, "estimate", peer)
    for peer in theirs.get("vcov_comps", ()):
        name = _COMPONENTS.get(peer["row"], peer["row"].lower())
        yield getattr(result.components, name), peer["Estimate"]
    if "do_not_hold_to" in record:  # its tests for readers within modalities are wrong
        yield result.components.ms_modality, _either(theirs["test_equality"][0], "MS(T)", "MS[T]")
        return
    [overall] = theirs["test_equality"]
    yield result.statistic, _either(overall, "F", "X2")
    yield result.df, _either(overall, "df2", "df")
    yield result.pvalue, overall["p-value"]
    for test, peer in zip(result.differences, theirs["test_diffs"], strict=True):
        yield from _row(test.columns(), "difference", peer)
    for row, peer in enumerate(theirs.get("reader_test_diffs", ())):
        pair = [study.conditions.index(name) for name in peer["Comparison"].split(" - ")]
        tests = result.reader_differences(*pair)
        yield tests[peer["Reader"]].difference, peer["Estimate"]
        # It repeats the readers' errors in turn down its rows, which with three modalities puts
        # them beside other readers' differences.
        yield tests[study.readers[row % len(study.readers)]].standard_error, peer["StdErr"]


def _either(row: Record, first: str, second: str) -> Any:
    return row[first] if first in row else row[second]


def _row(ours: Any, value: str, theirs: Record) -> Pairs:
    names = {value: "Estimate", "standard_error": "StdErr", "low": "CI.Lower", "high": "CI.Upper"}
    for name, key in (names | {"df": "df", "pvalue": "p-value"}).items():
        yield ours[name], theirs.get(key)


def _formula(study: bml.Study, record: Record) -> Pairs:
    _, metric, covariance = record["key"].split("/")
    theirs = record["outputs"]
    options: Any = {"index": _INDICES[metric.split("_")[1]], "covariance": covariance}
    method = "marginal-mean" if "cov2_within" in theirs else "obuchowski-rockette"
    result = bml.mrmc(study, method=method, **options)
    [test] = result.differences
    ours = [result.statistic, result.df, result.pvalue, test.difference, test.standard_error]
    yield from zip(ours, (theirs[key] for key in ("F", "df", "p", "diff", "se_diff")), strict=True)
    ours = [*result.means.values, *np.ravel(result.means.standard_error), *result.mean_errors.df]
    yield from zip(ours, [*theirs["means"], *theirs["se"], *theirs["dfs"]], strict=True)
    if "X2_fixed_readers" in theirs:
        yield bml.mrmc(study, readers="fixed", **options).statistic, theirs["X2_fixed_readers"]
        yield bml.mrmc(study, cases="fixed", **options).statistic, theirs["F_fixed_cases"]


def _imrmc_area(study: bml.Study, record: Record) -> Pairs:
    result, theirs = bml.mrmc(study, method="u-statistic", interval="wald"), record["outputs"]
    analysis, place = result.errors, study.conditions.index
    assert isinstance(analysis, UStatistics)
    low, high = result.means.limits(method="wald")
    unit = np.eye(len(study.conditions))
    tests = {test.names: test for test in result.differences}
    for peer in theirs["Ustat"]:
        a, names = place(peer["modalityA"]), (peer["modalityA"], peer["modalityB"])
        if names not in tests:
            yield result.means.values[a], peer["AUCA"]
            yield analysis.unbiased_covariance[a, a], peer["varAUCA"]
            ours = [result.mean_errors.df[a], low[a], high[a], None]
        else:
            test = tests[names]
            yield test.difference, peer["AUCAminusAUCB"]
            variance = analysis.unbiased_variance(unit[a] - unit[place(names[1])])
            yield variance, peer["varAUCAminusAUCB"]
            ours = [test.df, *test.confidence_interval(), test.pvalue]
        keys = ("dfBDG", "botCIBDG", "topCIBDG", "pValueBDG")
        yield from (
            (our, peer[key]) for our, key in zip(ours, keys, strict=True) if our is not None
        )
    for peer in theirs["df"]:
        a, b = place(peer["modalityID.1"]), place(peer["modalityID.2"])
        yield analysis.mle_covariance[a, b], peer["covAUC.biased"]
        if a != b and analysis.is_negative(unit[a] - unit[b]):
            yield analysis.of_pair(unit[a] - unit[b]).df, peer["dfBDG.biased.diff"]
    for peer in theirs["perReader"]:
        if peer["modalityB"] == "NO_MOD":
            at = place(peer["modalityA"]), study.readers.index(peer["readerID"])
            yield from (
                (result.values[at], peer["AUCA"]),
                (result.standard_errors[at] ** 2, peer["varAUCA"]),
            )


def _imrmc_proportion(study: bml.Study, record: Record) -> Pairs:
    result = bml.mrmc(study, index=_INDICES[record["key"].split("/")[1]], method="u-statistic")
    [test], theirs = result.differences, record["outputs"]
    yield from zip([*result.means.values, test.difference], theirs["mean"], strict=True)
    errors = np.r_[result.means.standard_error, test.standard_error]
    yield from zip(errors**2, theirs["var"], strict=True)


_COMPARISONS = {
    ("MRMCaov", False): ("MRMCaov: means, components, tests and differences", _mrmcaov),
    ("iMRMC", False): ("iMRMC: areas, variances, df, limits and p", _imrmc_area),
    ("iMRMC", True): ("iMRMC: sensitivity and specificity", _imrmc_proportion),
    ("formula", False): ("marginal-mean test; readers within modalities", _formula),
}


def real_studies(corpus: Path) -> Iterator[Check]:
    """Figures worked out apart from the package, for questions that the peers do not answer."""
    errors = [t.standard_error for t in bml.mrmc(bml.read(corpus / "kundel.csv")).differences]
    yield as_printed("Kundel: each pair's own error", errors, ["0.0452", "0.0485", "0.0153"])
    hupse = bml.mrmc(bml.read(corpus / "hupse.csv"), standalone="1")
    ours = [hupse.statistic, hupse.df, hupse.pvalue]
    yield as_printed("Hupse, an algorithm: F, df and p", ours, ["0.9858", "877.9", "0.3210"])
    [test] = bml.mrmc(bml.read(corpus / "vandyke.csv"), margin=0.085, reference="2").differences
    yield as_printed("Van Dyke, margin 0.085: limit", [test.confidence_interval().low], ["-0.088"])
    shown = test.verdict != "non-inferiority not shown"
    yield Check("Van Dyke, margin 0.085: non-inferiority is not shown", shown, 0)
