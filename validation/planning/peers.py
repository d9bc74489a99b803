"""Plans beside those of RJafroc, Hillis et al., MRMCsamplesize, pROC and iMRMC."""

import json
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

import binormal_ml as bml
from validation.parity.check import Check, Record, within

REFERENCE = Path(__file__).parents[1] / "reference"
#: RJafroc stops here, whether or not the power is reached.
_RJAFROC_LIMIT = 2001
_TREATMENTS = {"RRRC": {}, "FRRC": {"readers": "fixed"}, "RRFC": {"cases": "fixed"}}


@cache
def records(group: str) -> list[Record]:
    lines = (REFERENCE / "sizing.jsonl").read_text("utf-8").splitlines()
    return [record for record in map(json.loads, lines) if record["group"] == group]


def _typed(figures: Record) -> bml.VarianceComponents:
    return bml.VarianceComponents(
        error=figures["Var"], cov1=figures["Cov1"], cov2=figures["Cov2"], cov3=figures["Cov3"],
        n_cases=figures["KStar"],
        **({"ms_interaction": figures["MS"]["TR"]} if "MS" in figures else {}),
        **({} if "MS" in figures else {"interaction_variance": figures["VarTR"]}),
    )  # fmt: skip


def rjafroc(corpus: Path | None) -> Iterator[Check]:
    """From the studies' ratings if they are at hand, and otherwise from RJafroc's components."""
    pilots: dict[str, Any] = {}
    for record in records("pilot_components"):
        inputs, parts = record["inputs"], record["outputs"]
        pilot = _typed(parts) if corpus is None else bml.mrmc(bml.read(corpus / inputs["csv"]))
        # For two modalities, MS(T) = r d²/2; and both studies' own d is the default effect.
        readers = {"vandyke.csv": 5, "franken.csv": 4}[inputs["csv"]]
        pilots[inputs["dataset"]] = pilot, np.sqrt(2 * parts["MS"]["T"] / readers)
    powers, sizes, beyond = [], [], []
    for record in records("pilot_power") + records("pilot_size"):
        inputs, [theirs] = record["inputs"], record["outputs"]
        (pilot, observed), kind = pilots[inputs["dataset"]], inputs["analysisOption"]
        options: Any = {"n_readers": inputs["J"], **_TREATMENTS[kind]}
        options["difference"] = inputs.get("effectSize", observed)
        n_cases = inputs.get("K") or theirs[f"K{kind}"]
        powers.append(bml.power(pilot, n_cases=n_cases, **options).power - theirs[f"power{kind}"])
        if "K" not in inputs:
            ours = bml.sample_size(pilot, **options).n_cases or np.nan
            if n_cases == _RJAFROC_LIMIT:
                beyond.append(not ours > _RJAFROC_LIMIT)
            else:
                sizes.append(ours - n_cases)
    for record in records("components_power"):
        inputs, [theirs] = record["inputs"], record["outputs"]
        size = {"n_readers": inputs["J"], "n_cases": inputs["K"]}
        for kind, treatment in _TREATMENTS.items():
            options = {"difference": inputs["effectSize"], **size, **treatment}
            powers.append(bml.power(_typed(inputs), **options).power - theirs[f"power{kind}"])
    yield within("RJafroc's powers", np.abs(powers), 1e-8)
    yield within("RJafroc's sizes", np.abs(sizes), 0)
    yield within("Sizes past RJafroc's limit of 2,000 cases", beyond, 0)


def hillis() -> Iterator[Check]:
    for record in records("published_table5"):
        inputs, gaps = record["inputs"], []
        for row in record["outputs"]["rows"]:
            pilot = _typed(inputs | {"VarTR": row["VarTR"]})
            plan = bml.sample_size(pilot, difference=inputs["effectSize"], n_readers=row["readers"])
            gaps.append(abs(plan.n_cases - row["cases"]))
        exact = inputs["half"] == "left"
        yield within(f"Hillis 2011, Table 5, {inputs['half']}", gaps, 0 if exact else None)


def _their_variance(inputs: Record) -> float:
    """MRMCsamplesize's, for one positive case: a binomial's, or Obuchowski's for an area."""
    theta, ratio = inputs["theta"], inputs["R"]
    if inputs["endpoint"] != "auc" or inputs.get("var_auc") == "blume":
        return theta * (1 - theta)
    a = 1.414 * ndtri(theta)
    return 0.0099 * np.exp(-(a**2) / 2) * (5 * a**2 + 8 + (a**2 + 8) / ratio)


def mrmcsamplesize() -> Iterator[tuple[str, Any, Any]]:
    """Positives. Their records with several lesions a case have no counterpart."""
    for record in records("conjectured_mrmc"):
        inputs = record["inputs"]
        if "error" in record or inputs.get("corr"):
            continue
        parts, nominal = record["outputs"]["varComponents"], 100
        error = _their_variance(inputs) / nominal
        pilot = bml.VarianceComponents(
            error=error, cov1=parts["r1"] * error, cov2=parts["r2"] * error,
            cov3=parts["r3"] * error, interaction_variance=parts["varTR"] + parts["varW"],
            n_cases=nominal,
        )  # fmt: skip
        plan = bml.sample_size(
            pilot, difference=inputs["delta"], n_readers=inputs["J"], power=inputs.get("power")
        )
        name = f"{inputs['J']} readers, {inputs['endpoint']} {inputs['theta']}"
        name += f", r2 − r3 = {parts['r2'] - parts['r3']:.1f}"
        yield name, record["outputs"]["ORSampleSizeResults"]["nUnits_i"], plan.n_cases
    for record in records("conjectured_standalone"):
        inputs = record["inputs"]
        if inputs.get("power") == 0.5:
            population = bml.Population(inputs["theta"])
            plan = bml.sample_size(population, width=2 * inputs["precision"], model="empirical")
            theirs = record["outputs"]["SampleSizeResults"]["nUnits_i"]
            yield (
                f"Width {2 * inputs['precision']} for area {inputs['theta']}",
                theirs,
                plan.n_positive,
            )


def _proc() -> Iterator[tuple[str, Any, Any]]:
    """Positives."""
    for record in records("one_curve"):
        inputs = record["inputs"]
        if inputs.get("kappa") in (1, 1.7):
            plan = bml.sample_size(
                bml.Population(inputs["auc"]), power=inputs["power"], model="empirical",
                negatives_per_positive=inputs["kappa"],
                alternative="greater" if "alternative" in inputs else None,
            )  # fmt: skip
            name = f"Area {inputs['auc']} against chance"
            yield name, round(record["outputs"]["ncases"]), plan.n_positive
    for record in records("two_curves_binormal"):
        inputs, p = record["inputs"], record["inputs"]["parslist"]
        if "power" in inputs:
            pairs = (p["A1"], p["B1"]), (p["A2"], p["B2"])
            curves = [bml.Population(ndtr(a / np.hypot(1, b)), b) for a, b in pairs]
            index = bml.PartialArea(fpf=(0, p["FPR12"])) if "FPR12" in p else bml.Area()
            plan = bml.sample_size(
                *curves, index=index, correlation=(p["rn"], p["ra"]), power=inputs["power"],
                negatives_per_positive=inputs.get("kappa", 1),
            )  # fmt: skip
            name = f"Paired, a {p['A1']} and {p['A2']}, {index.label}"
            name += f", ratio {inputs.get('kappa', 1)}"
            yield name, round(record["outputs"]["ncases"]), plan.n_positive
    pilot = bml.empirical(bml.read(REFERENCE / "designs/crossed_a.csv").select("R01"))
    for record in records("two_curves_pilot"):
        inputs = record["inputs"]
        if inputs["method"] == "delong" and "power" in inputs and "do_not_hold_to" not in record:
            order = inputs["roc1"][1], inputs["roc2"][1]
            plan = bml.sample_size(pilot, power=inputs["power"], conditions=order)
            name = f"DeLong pilot, {' then '.join(order)}"
            yield name, round(record["outputs"]["ncases"]), plan.n_positive


def _imrmc(corpus: Path | None) -> Iterator[tuple[str, Any, Any]]:
    """The standard error and the power, for plans in which readers and cases are paired."""
    for record in records("ustat_sizing"):
        inputs, theirs = record["inputs"], record["outputs"]
        folder = REFERENCE / "designs" if inputs["csv"] == "splitplot_a.csv" else corpus
        paired = all(inputs[f"paired_{what}"] for what in ("readers", "negatives", "positives"))
        if folder is None or inputs["use_MLE"] or not paired:
            continue
        plan = bml.power(
            bml.mrmc(bml.read(folder / inputs["csv"]), covariance="unbiased"),
            difference=inputs["effectSize"], n_readers=inputs["readers"], n_groups=inputs["groups"],
            n_negative=inputs["negatives"], n_positive=inputs["positives"],
        )  # fmt: skip
        name = f"{inputs['csv']}: {inputs['readers']} readers in {inputs['groups']}, "
        name += f"{inputs['negatives']} + {inputs['positives']}"
        shown = "{:.4f}, {:.3f}".format
        yield name, shown(theirs["SE"], theirs["powerBDG"]), shown(plan.standard_error, plan.power)


def side_by_side(corpus: Path | None) -> str:
    """These peers' methods are not ours, so their figures are shown and not judged."""
    lines = ["| Peer | Plan | Theirs | Ours |", "|---|---|--:|--:|"]
    peers = {"MRMCsamplesize": mrmcsamplesize(), "pROC": _proc(), "iMRMC": _imrmc(corpus)}
    for peer, rows in peers.items():
        lines += [f"| {peer} | {name} | {theirs} | {ours} |" for name, theirs, ours in rows]
    return "\n".join(lines)
