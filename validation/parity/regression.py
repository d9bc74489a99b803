"""Fits with covariates, beside those of R's `ordinal::clm`."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import binormal_ml as bml
from validation.parity.check import Check, Record, absolute, largest

_READING: dict[str, Record] = {"asah.csv": {"truth": "outcome", "positive": "Poor"}}


def _differences(record: Record, path: Path) -> dict[str, Any]:
    study = bml.read(path, rating=record.get("rating"), **_READING.get(path.name, {}))
    model = bml.regress(study, record["location"], record["scale"], information="observed")
    curves = model.at(record["at"])
    area, errors = curves.estimate(), np.sqrt(np.diag(curves.V))
    theirs = [*record["location_coefficients"].values(), *record["log_scale_coefficients"].values()]
    likelihoods = ("log_likelihood", "log_likelihood_without_covariates")
    return {
        "log-likelihoods": [absolute(getattr(model, name), record[name]) for name in likelihoods],
        "coefficients": absolute(model.params, theirs),
        "their standard errors": absolute(model.standard_errors, record["standard_errors"]),
        "a, b and areas": absolute(
            [curves.a, curves.b, area.value], [record[name] for name in ("a", "b", "area")]
        ),
        "standard errors of a, b and areas": absolute(
            [errors[::2], errors[1::2], area.standard_error],
            [record[name] for name in ("se_a", "se_b", "se_area")],
        ),
    }


def clm(reference: Path, corpus: Path | None) -> Iterator[Check]:
    """The simulated study; with a corpus, the real ones too."""
    found: dict[str, dict[str, Any]] = defaultdict(dict)
    for place, record in enumerate(json.loads((reference / "regression.json").read_text("utf-8"))):
        if folder := reference if record["file"].startswith("simulated") else corpus:
            for label, difference in _differences(record, folder / record["file"]).items():
                found[label][f"{record['file']}, fit {place + 1}"] = difference
    for label, differences in found.items():
        yield largest(label, differences, 1e-6 if label == "log-likelihoods" else 1e-5)
