"""Sets of tables, each with an independent solver's maximum and the legacy programs' results."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import binormal_ml as bml
from validation.parity.check import Check, Record, absolute, largest, relative

_CORROC2_TESTS: dict[str, tuple[str, Any]] = {
    "area_z": ("area z", bml.Area()),
    "tpf_z_at_fpf_0_1": ("TPF z", bml.TPF(at_fpf=0.1)),
    "bivariate_chi2": ("bivariate chi-square", bml.WholeCurve()),
}


def read(path: Path) -> list[Record]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def _answered(record: Record, program: str) -> bool:
    return bool(record.get(program, {}).get("status") == "ok")


def _ratings(record: Record) -> Any:
    return bml.Ratings.from_counts(record["negatives"], record["positives"])


def _ending(fit: Any, conditions: list[Any], degenerate: list[str | None]) -> bool:
    """Whether a fit names the wrong degeneracy, or has no answer where there is one."""
    ended = ("degenerate",) if any(degenerate) else ("converged", "boundary")
    return fit.status not in ended or [own.degeneracy for own in conditions] != degenerate


def single(records: list[Record]) -> Iterator[Check]:
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for record in records:
        name, fit = record["id"], bml.fit(_ratings(record))
        found["verdict"][name] = _ending(fit, [fit], [record["degenerate"]])
        if not (exact := record.get("exact")):
            continue
        found["a, b"][name] = absolute([fit.a, fit.b], [exact["a"], exact["b"]])
        found["likelihood"][name] = absolute(fit.log_likelihood, exact["loglik"])
        found["V"][name] = relative(fit.V, exact["cov_ab"])
        if "cutoffs" in exact:
            found["cutoffs"][name] = absolute(fit.cutoffs, exact["cutoffs"])
        for program in ("rscore", "labroc"):
            if _answered(record, program):
                theirs = record[program]
                found[program][name] = absolute([fit.a, fit.b], [theirs["a"], theirs["b"]])
    yield largest("wrong verdict on degeneracy, or a failure", found["verdict"], 0)
    yield largest("exact a and b", found["a, b"], 1e-6)
    yield largest("exact cutoffs", found["cutoffs"], 1e-6)
    yield largest("exact log-likelihood", found["likelihood"], 1e-6)
    yield largest("exact V, each element (relative)", found["V"], 1e-5)
    yield largest("RSCORE's a and b", found["rscore"], None)
    yield largest("LABROC4's a and b", found["labroc"], None)


def proper(records: list[Record]) -> Iterator[Check]:
    shortfalls, areas = {}, {}
    for record in records:
        if record["degenerate"] or not _answered(record, "proproc"):
            continue
        # PROPROC's log-likelihood is that of the table with its truth runs merged.
        ratings, theirs = _ratings(record), record["proproc"]
        merged = replace(ratings, scale=replace(ratings.scale, continuous=True))
        shortfall = theirs["loglik"] - bml.fit(merged, model="proper").log_likelihood
        shortfalls[record["id"]] = shortfall
        if not abs(shortfall) > 1e-4:
            area = bml.fit(ratings, model="proper").estimate().value
            areas[record["id"]] = absolute(area, theirs["auc"])
    yield largest("log-likelihood below PROPROC's", shortfalls, 1e-4)
    yield largest("PROPROC's area, where the likelihoods agree", areas, 0.002)
    if gains := {name: -shortfall for name, shortfall in shortfalls.items() if name not in areas}:
        yield largest("log-likelihood above PROPROC's, where they do not", gains, None)


def paired(records: list[Record]) -> Iterator[Check]:
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for record in records:
        name = record["id"]
        fit = bml.fit(bml.PairedRatings.from_counts(record["negatives"], record["positives"]))
        found["verdict"][name] = _ending(fit, list(fit), record["degenerate"])
        if bound := record.get("near_bound"):
            found["bound"][name] = bound["loglik_at_least"] - fit.log_likelihood
            found["unusable"][name] = not _usable(fit)
        if "corroc2" in record and not any(record["degenerate"]):
            found["unanswered"][name] = not _answered(record, "corroc2")
        if not (exact := record.get("exact")):
            continue
        found["params"][name] = absolute(fit.params[:6], exact["params"][:6])
        found["likelihood"][name] = absolute(fit.log_likelihood, exact["loglik"])
        found["V"][name] = relative(fit.V, exact["cov_ab"])
        if _answered(record, "corroc2"):
            theirs = record["corroc2"]
            found["corroc2"][name] = absolute(fit.params[:6], theirs["params"][:6])
            for key, (_, index) in _CORROC2_TESTS.items():
                statistic = bml.compare(fit, index=index).classical.statistic
                found[key][name] = absolute(statistic, theirs[key]) / max(1, abs(theirs[key]))
    yield largest("wrong verdict on degeneracy, or a failure", found["verdict"], 0)
    yield largest("exact a1, b1, a2, b2 and correlations", found["params"], 1e-5)
    yield largest("exact log-likelihood", found["likelihood"], 1e-6)
    yield largest("exact V, each element (relative)", found["V"], 1e-4)
    yield largest("near a bound: log-likelihood below the reference", found["bound"], 0.01)
    yield largest("near a bound: V not usable", found["unusable"], 0)
    for key, (label, _) in _CORROC2_TESTS.items():
        yield largest(f"CORROC2's {label} (relative above 1)", found[key], 0.005)
    yield largest("CORROC2's six parameters", found["corroc2"], None)
    failures = found["unanswered"].values()
    label = "regular pairs with no answer from CORROC2 (gfortran -O2)"
    yield Check(label, sum(failures), None, len(failures))


def _usable(fit: Any) -> bool:
    if not np.isfinite(fit.V).all() or np.linalg.eigvalsh(fit.V)[0] <= 0:
        return False
    tests = (bml.compare(fit, index=index) for _, index in _CORROC2_TESTS.values())
    return all(0 <= test.pvalue <= 1 and 0 <= test.classical.pvalue <= 1 for test in tests)
