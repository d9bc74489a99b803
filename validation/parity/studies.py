"""Case-level studies: pROC's and MRMCaov's results, and the published multi-reader ones."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import binormal_ml as bml
from validation.parity.check import Check, Record, absolute, as_printed, largest, relative, within


def proc(peer: Record, corpus: Path) -> Iterator[Check]:
    frame, names = pd.read_csv(corpus / peer["data"]), list(peer["area"])
    scores = {name: frame[name] for name in names}
    pair = bml.PairedRatings.from_scores(frame["outcome"], scores, positive=peer["positive"])
    curves = bml.empirical(pair)
    raw, mcclish = (bml.PartialArea(fpf=(0, 0.2), scale=scale) for scale in ("raw", "mcclish"))
    figures = {
        "area": curves.estimate().value,
        "delong_variance": curves.estimate().standard_error ** 2,
        "partial_area_fpf_0_to_0.2": curves.estimate(raw).value,
        "mcclish_partial_area_fpf_0_to_0.2": curves.estimate(mcclish).value,
    }
    for key, ours in figures.items():
        yield as_printed(key.replace("_", " "), ours, [str(peer[key][name]) for name in names])
    for key in (key for key in peer if "_minus_" in key):
        test = bml.compare(curves, conditions=key.split("_minus_"))
        theirs = [str(peer[key]["z"]), str(peer[key]["p"])]
        yield as_printed(f"{key.replace('_', ' ')}: z and p", [test.statistic, test.pvalue], theirs)


def mrmcaov(peers: Record, corpus: Path) -> Iterator[Check]:
    found: dict[str, dict[str, Any]] = {"empirical": {}, "binormal": {}, "proper": {}}
    for name, analyses in peers.items():
        study = bml.read(corpus / f"{name}.csv")
        for analysis, peer in analyses.items():
            model, covariance, *fixed = analysis.split("_")
            readers = "fixed" if fixed else "random"
            result = bml.mrmc(
                study, model=model, covariance=covariance, readers=readers, error_term="pooled"
            )
            measure = absolute if model == "empirical" else relative
            found[model][f"{name}, {analysis}"] = measure(*_beside(result, peer))
    yield largest("empirical: means, tests and differences", found["empirical"], 1e-8)
    for model in ("binormal", "proper"):
        yield largest(f"{model}: the same (relative)", found[model], 1e-3)


def _beside(result: Any, peer: Record) -> tuple[list[float], list[float]]:
    """Our figures and MRMCaov's, in one order."""
    first = result.differences[0]
    overall = dict.fromkeys(("F", "X2"), result.statistic) | dict.fromkeys(("df", "df2"), result.df)
    overall |= {"df1": result.numerator_df, "p-value": result.pvalue}
    pair = {"Estimate": first.difference, "StdErr": first.standard_error}
    pair |= {"df": first.df, "p-value": first.pvalue}
    ours, theirs = list(result.means.values), list(peer["mean_by_modality"])
    for own, figures in ((overall, peer["global_test"]), (pair, peer["first_minus_second"])):
        ours += [own[key] for key in figures]
        theirs += figures.values()
    return ours, theirs


def published(papers: Record, corpus: Path) -> Iterator[Check]:
    study, printed = bml.read(corpus / "vandyke.csv"), papers["van_dyke"]["printed"]
    empirical, theirs = bml.mrmc(study), printed["or_trapezoid_program_output"]
    ours = [*_test(empirical), *empirical.differences[0].confidence_interval()]
    figures = [theirs["F"], theirs["ddf"], theirs["p"], *theirs["ci"]]
    yield as_printed("Van Dyke, empirical: F, df, p and limits", ours, figures)
    ours = [*empirical.means.values, *_covariances(empirical)]
    figures = [*theirs["mean_auc"], *theirs["var_cov1_cov2_cov3"]]
    yield as_printed("Van Dyke, empirical: means and covariances", ours, figures)

    proper, theirs = bml.mrmc(study, model="proper"), printed["or_proproc_2011"]
    statistic, df, pvalue = _test(proper)
    yield as_printed("Van Dyke, proper: F and p", [statistic, pvalue], [theirs["F"], theirs["p"]])
    figures = [float(figure) for figure in (theirs["ddf"], *theirs["var_cov1_cov2_cov3"])]
    differences = relative([df, *_covariances(proper)], figures)
    yield within("Van Dyke, proper: df and covariances (relative)", differences, 1e-3)

    franken = bml.mrmc(bml.read(corpus / "franken.csv"), model="binormal")
    figures = papers["franken"]["printed"]["normalized_F_ddfH_p"]
    yield as_printed("Franken, binormal: F, df and p", _test(franken), figures)


def _test(result: Any) -> list[float]:
    return [result.statistic, result.df, result.pvalue]


def _covariances(result: Any) -> list[float]:
    return [getattr(result.components, name) for name in ("error", "cov1", "cov2", "cov3")]
