"""Results as JSON, and a saved fit back from it."""

import hashlib
import json
import re
from typing import Any

import numpy as np

from binormal_ml import __version__
from binormal_ml.data import checks
from binormal_ml.data.paired import condition_names
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scale
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import Thresholds
from binormal_ml.fitting.engine import CURVES
from binormal_ml.fitting.paired import PairedFit
from binormal_ml.fitting.single import Fit
from binormal_ml.fitting.typed import GivenCurves, checked_covariance
from binormal_ml.presentation import plain
from binormal_ml.report import output
from binormal_ml.report.document import Document, Section, Source
from binormal_ml.report.output import FilePath

FORMAT, FORMAT_VERSION = "binormal-ml", 1
_REMEDY = "Save it again with: binormal-ml fit FILE --json > fit.json"


def to_json(document: Document) -> str:
    """Strict JSON, in ASCII, so that it survives any encoding of standard output."""
    facts = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "package_version": __version__,
        "command": document.command,
        "options": plain(document.options),
        "inputs": [{"path": source.path, **source.facts} for source in document.sources],
        "results": [section.to_dict() for section in document.sections],
    }
    return json.dumps(facts, allow_nan=False)


def save_fit(fit: Fit | PairedFit, path: FilePath) -> None:
    """Write a fit to a .json file, for `load_fit` and the compare and oop commands."""
    if not isinstance(fit, Fit | PairedFit):
        raise DataError(f"Expected the result of bml.fit, not {type(fit).__name__}.")
    output.require_suffix(path, [".json"])
    output.write({path: to_json(Document([Section(fit)])).encode()})


def is_json(path: FilePath) -> bool:
    """By its name or its first characters. A pipe is not looked into, as that would empty it."""
    file = output.real(path)
    try:
        if file.suffix.lower() == ".json" or not file.is_file():
            return file.suffix.lower() == ".json"
        with file.open("rb") as stream:
            head = stream.read(64)
    except OSError:
        return False  # the reader of data says what is wrong
    return bool(re.match(r'\ufeff?\s*\{\s*"', head.decode(json.detect_encoding(head), "ignore")))


def load_fit(path: FilePath, *, reader: str | int | None = None) -> GivenCurves:
    """The curves, covariance and cutoffs that `save_fit` or a command's `--json` saved.

    They serve `compare`, `compare_oop`, `optimal_points` and `plot_roc` as the fit itself does.
    `reader` chooses, where the file has a fit for each of several.
    """
    return read_fit(path, reader)[0]


def read_fit(path: FilePath, reader: str | int | None) -> tuple[GivenCurves, Source]:
    name = repr(str(path))
    try:
        content = output.real(path).read_bytes()
        saved = json.loads(content)
        refusal, fit = _chosen_fit(saved, reader)
        if not refusal:
            curves = _curves(fit)
            origins = [str(own["sha256"]) for own in saved["inputs"] if own["sha256"]]
            version = str(saved["package_version"])
    except OSError as error:
        raise DataError(f"Cannot read {name}: {error.strerror}. Check the path.") from None
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
        fault = f"It lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise DataError(f"{name} is damaged, or is not a saved fit. {fault}. {_REMEDY}") from None
    if refusal:
        raise DataError(f"{name} {refusal}")
    description = (
        f"Format: {curves.curves.model} fit saved by binormal-ml {version}\n"
        f"Conditions: {len(curves.names)} ({checks.listed(curves.names)})"
    )
    facts = {"format": "saved fit", "sha256": hashlib.sha256(content).hexdigest()}
    return curves, Source(str(path), description, facts | {"data_sha256": origins})


def _chosen_fit(saved: Any, reader: str | int | None) -> tuple[str, Any]:
    """Why a sound file cannot be used, or else its fit."""
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        return f"is not a fit saved by binormal-ml. {_REMEDY}", None
    if (version := saved["format_version"]) > FORMAT_VERSION:
        known = f"this release reads up to {FORMAT_VERSION}"
        return f"has format version {version}, and {known}. Upgrade binormal-ml.", None
    every = [result for result in saved["results"] if result["kind"] == "fit"]
    readers = checks.listed(dict.fromkeys(fit["reader"] for fit in every if fit["reader"]))
    fits = [fit for fit in every if reader is None or fit["reader"] == checks.label_text(reader)]
    if not every:
        return f"holds results, but no fit. {_REMEDY}", None
    if len(fits) != 1 and readers:
        return f"holds fits for readers {readers}. Name one with reader= (--reader).", None
    if not fits:
        return "holds no fits by reader. Leave out reader= (--reader).", None
    if len(fits) > 1:
        return f"holds {len(fits)} separate fits. Save each in a file of its own.", None
    if (fit := fits[0])["status"] in ("degenerate", "failed"):
        return f"holds a {fit['status']} fit, which cannot be used. {fit['message']}", None
    return "", fit


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise DataError(fault)


def _curves(fit: dict[str, Any]) -> GivenCurves:
    checks.one_of(fit["model"], list(CURVES), "The model")
    parameters = checks.numbers(fit["curve_parameters"], "curve_parameters")
    names = condition_names(fit["names"], len(parameters))
    _require(parameters.shape == (len(names), 2), "Each curve must have two parameters")
    covariance = checked_covariance(fit["curve_covariance"], len(names))
    thresholds = tuple(map(_thresholds, fit["conditions"]))
    _require(len(thresholds) == len(names), "Each curve must have one entry in conditions")
    with np.errstate(all="ignore"):
        model = CURVES[fit["model"]](*parameters.T)
        _require(np.isfinite([model.a, model.b]).all() and (model.b > 0).all(), "b must be over 0")
    df = np.inf if fit["df"] is None else checks.positive_number(fit["df"], "df")
    curves = GivenCurves(names, model, covariance, str(fit["covariance_method"]), thresholds, df)
    # An edit to one copy of a figure must not be ignored in silence.
    for key in ("a", "b", "V") if fit["model"] == "binormal" else ("a", "b"):
        agree = np.allclose(checks.numbers(fit[key], key), getattr(curves, key))
        _require(agree, f"Its {key} disagrees with its curve_parameters or curve_covariance")
    return curves


def _thresholds(condition: dict[str, Any]) -> Thresholds:
    counts = Ratings.from_counts(condition["negative"], condition["positive"]).counts
    levels, size = np.array(condition["levels"]), counts.shape[1]
    cutoffs = checks.numbers(condition["cutoffs"], "cutoffs")
    categories = np.array(condition["cutoff_categories"])
    _require(levels.shape == (size,) and levels.dtype.kind in "iufU", "Each count needs a level")
    _require(
        cutoffs.shape == categories.shape
        and categories.dtype.kind == "i"
        and np.isfinite(cutoffs).all()
        and (np.diff(cutoffs) >= 0).all()
        and (np.diff(categories, prepend=0, append=size) > 0).all(),
        "The cutoffs must rise, and each must lie between two categories",
    )
    scale = Scale(
        levels.astype(object) if levels.dtype.kind == "U" else levels,
        bool(condition["higher_is_positive"]),
        bool(condition["continuous"]),
    )
    return Thresholds(Ratings(counts, scale, str(condition["name"])), cutoffs, categories)
