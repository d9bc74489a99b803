"""Results as JSON, and a saved fit back from it."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from binormal_ml import __version__, output
from binormal_ml.data import checks
from binormal_ml.data.cases import digest_of
from binormal_ml.data.paired import Identity, condition_names
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scale
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CovarianceMethod, GivenCurves, checked_covariance
from binormal_ml.fitting.goodness import GoodnessOfFit, poor_fits
from binormal_ml.fitting.models import fitted_model
from binormal_ml.fitting.regions import Region, Thresholds, block_of
from binormal_ml.fitting.results import Fitted
from binormal_ml.output import FilePath
from binormal_ml.results import Result, plain

FORMAT, FORMAT_VERSION = "binormal-ml", 2
_REMEDY = "Save it again with: binormal-ml fit FILE --json > fit.json"


@dataclass(frozen=True)
class SavedFit:
    curves: GivenCurves
    package_version: str
    sha256: str


def to_json(
    results: Sequence[tuple[Result, Mapping[str, str | None]]],
    command: str | None = None,
    options: Mapping[str, Any] | None = None,
    inputs: Sequence[Mapping[str, Any]] = (),
) -> str:
    """Results, and whose they are, as strict JSON in ASCII, which survives any encoding."""
    facts = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "command": command,
        "options": plain(options or {}),
        "inputs": plain(inputs),
        "results": [{"kind": r.kind, **whose} | r.to_dict() for r, whose in results],
    }
    return json.dumps(facts, allow_nan=False)


def save_fit(fit: Fitted, path: FilePath) -> None:
    """Write a fit to a .json file, for `load_fit` and the compare and oop commands."""
    if not isinstance(fit, Fitted):
        raise DataError(f"Expected the result of bml.fit, not {type(fit).__name__}.")
    output.require_suffix(path, [".json"])
    output.write({path: to_json([(fit, {"reader": None})]).encode()})


def is_json(path: FilePath) -> bool:
    """By its name or its first characters. A pipe is not looked into, as that would empty it."""
    file, head = output.real(path), b""
    with suppress(OSError):  # the reader of data says what is wrong
        if file.is_file():
            with file.open("rb") as stream:
                head = stream.read(64)
    text = head.decode(json.detect_encoding(head), "ignore")
    return file.suffix.lower() == ".json" or bool(re.match(r'\ufeff?\s*\{\s*"', text))


def load_fit(
    path: FilePath, *, reader: str | int | None = None, independent: bool = False
) -> GivenCurves:
    """The curves, covariance and cutoffs that `save_fit` or a command's `--json` saved.

    They serve `compare`, `compare_oop`, `optimal_points` and `plot_roc` as the fit itself does.

    Parameters
    ----------
    reader
        Whose fit, where the file has one for each of several.
    independent
        Two fits with the same case ids, counts or data file are refused as independent samples.
        This says that the cases differ all the same, as where two studies both number from 1.
    """
    return read_fit(path, reader, independent).curves


def read_fit(path: FilePath, reader: str | int | None, independent: bool) -> SavedFit:
    name = repr(str(path))
    try:
        content = output.real(path).read_bytes()
        saved = json.loads(content)
        refusal, fit = _chosen_fit(saved, reader)
        if not refusal:
            if saved["format_version"] == 1:
                fit = _from_version_1(fit, saved)
            curves = _curves(fit, independent)
            version = str(saved["package_version"])
    except OSError as error:
        raise DataError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        fault = f"It lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise DataError(f"{name} is damaged, or is not a saved fit. {fault}. {_REMEDY}") from None
    if refusal:
        raise DataError(f"{name} {refusal}")
    return SavedFit(curves, version, hashlib.sha256(content).hexdigest())


def _chosen_fit(saved: Any, reader: str | int | None) -> tuple[str, Any]:
    """Why a sound file cannot be used, or else its fit."""
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        return f"is not a fit saved by binormal-ml. {_REMEDY}", None
    if (version := saved["format_version"]) > FORMAT_VERSION:
        known = f"this release reads up to {FORMAT_VERSION}"
        return f"has format version {version}, and {known}. Upgrade binormal-ml.", None
    every = [result for result in saved["results"] if result["kind"] == "fit"]
    fits = [fit for fit in every if reader is None or fit["reader"] == checks.label_text(reader)]
    if len(fits) == 1:
        return "", fits[0]
    if readers := checks.listed(dict.fromkeys(fit["reader"] for fit in every if fit["reader"])):
        return f"holds fits for readers {readers}. Name one with reader= (--reader).", None
    if fits:
        return f"holds {len(fits)} separate fits. Save each in a file of its own.", None
    if every:
        return "holds no fits by reader. Leave out reader= (--reader).", None
    return f"holds results, but no fit. {_REMEDY}", None


def _from_version_1(fit: dict[str, Any], saved: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had no digests, and said nothing of the clusters but 0.4 times their number."""
    clustered = fit["covariance_method"] == CovarianceMethod.CLUSTERED
    conditions, digests = [], [str(data["sha256"]) for data in saved["inputs"] if data["sha256"]]
    for condition in fit["conditions"]:
        ratings = Ratings.from_counts(condition["negative"], condition["positive"])
        df, cluster_size = None, None
        if clustered:
            clusters = ratings.class_sizes.min() if fit["df"] is None else fit["df"] / 0.4
            df, cluster_size = max(clusters - 1, 1), max(ratings.class_sizes.min() / clusters, 1)
        conditions.append(condition | {"likelihood_df": df, "cluster_size": cluster_size})
        digests.append(digest_of(ratings.counts))
    small_sample = not dict(saved["options"]).get("large_sample")
    return fit | {"conditions": conditions, "case_digests": digests, "small_sample": small_sample}


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise DataError(fault)


def _curves(fit: dict[str, Any], independent: bool) -> GivenCurves:
    model, conditions = fitted_model(fit["model"]), fit["conditions"]
    parameters = checks.numbers(fit["curve_parameters"], "curve_parameters")
    names = condition_names(fit["names"], len(parameters))
    _require(parameters.shape == (len(names), 2), "Each curve must have two parameters")
    _require(len(conditions) == len(names), "Each curve must have one entry in conditions")
    with np.errstate(all="ignore"):
        curves = model.curves_of(parameters)
    fitted = np.isfinite(curves.normals()).all(axis=1) & (curves.b > 0)
    lacks_curve = fit["status"] in ("degenerate", "failed")
    _require((fitted | (lacks_curve & np.isnan(parameters).all(axis=1))).all(), "b must be over 0")

    covariance = checks.numbers(fit["curve_covariance"], "curve_covariance")
    if lacks_curve:
        _require(covariance.shape == (2 * len(names),) * 2, "Each curve must have a covariance")
    else:
        covariance = checked_covariance(covariance, len(names))
    joint = fit.get("method") == "joint" and not lacks_curve
    regions = []
    for i, condition in enumerate(conditions):
        df, size = np.inf, condition["cluster_size"]
        if size is not None:
            df = checks.positive_number(condition["likelihood_df"], "df")
            size = checks.positive_number(size, "cluster_size")
        thresholds, block = _thresholds(condition, fitted[i]), block_of(covariance, i)
        regions.append(Region(model, curves[i], block, thresholds, df, joint, size))
    grouped = (
        GoodnessOfFit(name, test["statistic"], test["df"], np.float64(test["pvalue"]))
        for name, condition in zip(names, conditions, strict=True)
        if (test := dict(condition.get("goodness_of_fit") or ())).get("groups")
    )
    given = GivenCurves(
        model,
        bool(fit["small_sample"]),
        names,
        tuple(regions),
        covariance,
        CovarianceMethod(fit["covariance_method"]),
        Identity(None, frozenset(() if independent else map(str, fit["case_digests"]))),
        (model.method,),
        poor_fits(grouped, model.name),
    )
    # An edit to one copy of a figure must not be ignored in silence.
    for key in ("a", "b", "V")[: 2 + (curves.parameter_names == ("a", "b") and not lacks_curve)]:
        agree = np.allclose(checks.numbers(fit[key], key), getattr(given, key), equal_nan=True)
        _require(agree, f"Its {key} disagrees with its curve_parameters or curve_covariance")
    return given


def _thresholds(condition: dict[str, Any], fitted: bool) -> Thresholds:
    counts = Ratings.from_counts(condition["negative"], condition["positive"]).counts
    levels, size = np.array(condition["levels"]), counts.shape[1]
    cutoffs = checks.numbers(condition["cutoffs"], "cutoffs")
    categories = np.array(condition["cutoff_categories"])
    _require(levels.shape == (size,) and levels.dtype.kind in "iufU", "Each count needs a level")
    _require(
        not fitted
        or (
            cutoffs.shape == categories.shape
            and categories.dtype.kind == "i"
            and np.isfinite(cutoffs).all()
            and (np.diff(cutoffs) >= 0).all()
            and (np.diff(categories, prepend=0, append=size) > 0).all()
        ),
        "The cutoffs must rise, and each must lie between two categories",
    )
    scale = Scale(
        levels.astype(object) if levels.dtype.kind == "U" else levels,
        bool(condition["higher_is_positive"]),
        bool(condition["continuous"]),
    )
    return Thresholds(Ratings(counts, scale, str(condition["name"])), cutoffs, categories)
