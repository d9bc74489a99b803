"""A paired fit's summary, its full listing after CORROC2's, and the same as plain data."""

from typing import TYPE_CHECKING, Any

import numpy as np

from binormal_ml.fitting import listing
from binormal_ml.fitting.single_listing import below_chance
from binormal_ml.fitting.status import Status
from binormal_ml.kernels import codes
from binormal_ml.presentation import Block, Table, number, plain

if TYPE_CHECKING:
    from binormal_ml.fitting.paired import PairedFit

_CLASSES = ("negative", "positive")


def message(fit: "PairedFit") -> str:
    if faults := fit.faults():
        kept = " The other fits are kept." if len(faults) < len(fit.names) else ""
        remedy = (
            "To compare the conditions, use bml.compare(bml.empirical(...)) or --model empirical."
        )
        return f"{' '.join(faults)}{kept} {remedy}"
    if fit.status == Status.CONVERGED:
        return f"Converged in {fit.iterations} iterations."
    if fit.row is None:
        edge = [own for own in fit.marginals if own.status == Status.BOUNDARY]
        return f"For {', '.join(repr(own.names[0]) for own in edge)}: {edge[0].message}"
    if np.isinf(fit.row[codes.PAIRED_PARAMS + 4]):
        cause = "The two conditions rate every case alike, so both correlations are 1."
    elif held := [g for g in (0, 1) if int(fit.row[codes.LIMIT]) >> g & 1]:
        cause = " ".join(
            f"The likelihood of the {_CLASSES[g]} cases is highest at, or flat toward, a "
            f"correlation of {np.copysign(1, fit.correlations[g]):+.0f}."
            for g in held
        )
    else:
        cause = "The joint likelihood has no regular maximum; this is the best point found."
    return f"{cause} V is therefore the marginal fits' sandwich, which comparisons can use."


def _notes(fit: "PairedFit") -> list[str]:
    return [*listing.hook_notes(fit), *(n for own in fit.marginals for n in below_chance(own))]


def blocks(fit: "PairedFit", full: bool) -> list[Block]:
    if fit.method == "joint":
        heading = (
            f"{'Separate' if fit.faults() else 'Joint'} binormal fit: {fit.ratings.describe()}."
        )
    else:
        heading = (
            f"Marginal {fit.model} fits with a sandwich covariance, as {fit.method_reason}: "
            f"{fit.ratings.describe()}."
        )
    heading += f" {fit.message}"
    is_joint = fit.method == "joint" and not fit.faults()
    result: list[Block] = [heading + (f" Log-likelihood {fit.log_likelihood:.4f}." * is_joint)]
    if full:
        result += _cross_tables(fit) if fit.method == "joint" else []
        result += [block for own in fit.ratings.conditions for block in listing.data_blocks(own)]
    result += listing.curve_blocks(fit, full)
    if len(fit.names) == 2 and not fit.faults():
        latent = ", ".join(
            f"{r:.4f} ({c})" for r, c in zip(fit.correlations, _CLASSES, strict=True)
        )
        result.append(
            f"Latent correlations: {latent}. " * is_joint
            + f"Correlation of the areas: {number(fit.estimate().correlation[0, 1])}."
        )
    if full:
        if len(fit.params) <= 2 * listing.MAX_LISTED_ROWS:
            columns = {"parameter": fit.param_names, "estimate": fit.params}
            result.append(Table("All the parameters", columns | {"SE": fit.standard_errors}))
        result += listing.full_matrices(fit)
    return [*result, *_notes(fit)]


def _cross_tables(fit: "PairedFit") -> list[Block]:
    ratings, extra = fit.ratings, ["not read"] * any(fit.ratings.n_unpaired)
    rows, columns = (
        [own.scale.label(k) for k in range(own.counts.shape[1])] + extra
        for own in ratings.conditions
    )
    return [
        Table(
            f"{name.capitalize()} cases: {fit.names[0]!r} in rows, {fit.names[1]!r} in columns",
            {"": rows} | dict(zip(columns, counts[: len(rows)].astype(np.int64).T, strict=False)),
        )
        for name, counts in zip(_CLASSES, ratings.table, strict=True)
    ]


def facts(fit: "PairedFit") -> dict[str, Any]:
    return plain(
        {
            **listing.fit_facts(fit),
            "method": fit.method,
            "method_reason": fit.method_reason,
            "correlations": fit.correlations,
            "n_paired": fit.ratings.n_paired,
            "n_unpaired": fit.ratings.n_unpaired,
            "condition_statuses": [own.status for own in fit.marginals],
            "notes": _notes(fit),
        }
    )
