"""The `regress` command."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

import binormal_ml as bml
from binormal_ml.cli import inputs, terminal
from binormal_ml.cli import options as shared
from binormal_ml.cli.analyses import Options, Outcome, named_indices
from binormal_ml.cli.options import choice, flag, option
from binormal_ml.errors import DataError
from binormal_ml.report.document import Section

HELP = """Fit curves that depend on covariates, such as age or site.

A formula names the file's other columns, condition or reader: "age + site", "age * C(grade)" or
"log(size) + condition". Truth, and its interaction with each term, are always in the model.
Repeated readings of a case get a sandwich covariance, with readers fixed."""

_MAX_STEPS = 1000
SEVERAL_FILES = False
GROUPS = {
    "Model": [
        option("--location", "The terms on which each class's mean depends.", "FORMULA"),
        option("--scale scale_terms", "The terms on which its spread depends.", "FORMULA"),
        choice("--information", "expected observed", "What the covariance is the inverse of."),
        flag("--skip-missing", "Leave out readings that lack a covariate."),
        shared.INDEPENDENT,
        flag("--large-sample", "Give the classical intervals and tests, from V alone."),
    ],
    "Curves": [
        option(
            "--at", "Give curves at age=40,60 or age=40:70:10. Repeat for other variables.",
            "NAME=VALUES", multiple=True,
        ),
        flag("--compare", "Compare those curves by each index."),
    ],
    "Indices": [
        *(each for each in shared.INDICES if each.name != "scale"),
        choice("--partial-scale scale", "raw normalised mcclish", "Of partial areas."),
        shared.LEVEL,
    ],
}  # fmt: skip


def _steps(given: str) -> list[float]:
    """FROM:TO:STEP, with both ends."""
    try:
        first, last, step = map(Decimal, given.split(":"))
        if 0 <= (last - first) / step < _MAX_STEPS:
            return [float(first + i * step) for i in range(int((last - first) / step) + 1)]
    except (ArithmeticError, ValueError):
        pass
    raise DataError(
        f"--at has {given!r}; give a range as FROM:TO:STEP, such as 40:70:10, with at most "
        f"{_MAX_STEPS:,} values. Or list the values with commas."
    )


def _chosen_values(texts: Sequence[str], model: bml.Regression) -> dict[str, list[Any]]:
    labels = {level for each in model.sample.covariates.values() for level in each.levels}
    chosen: dict[str, list[Any]] = {}
    for text in texts:
        name, equals, given = (part.strip() for part in text.partition("="))
        if not equals or ("=" in given and given not in labels):
            raise DataError(
                f"--at is {text!r}; give NAME=VALUE, several values with commas, or "
                "NAME=FROM:TO:STEP. Repeat --at for another variable."
            )
        # A label may hold a comma or a colon.
        for value in [given] if given in labels else map(str.strip, given.split(",")):
            is_range = ":" in value and value not in labels
            chosen.setdefault(name, []).extend(_steps(value) if is_range else [value])
    return chosen


def _of_curves(
    model: bml.Regression, indices: list[bml.Index], options: Options
) -> Iterator[Section]:
    curves = model.at()
    if not model.complete:
        return
    level = options.confidence_level
    yield Section(curves, detail=True)
    for index in indices:
        yield Section(curves.estimate(index).at_level(level))
        if model.sample.covariates and model.adjusted.has(index) and index != bml.Area():
            yield Section(model.adjusted.estimate(index).at_level(level))
    if options.slope:
        settings = {"slopes": options.slope, "rule": options.rule, "confidence_level": level}
        yield Section(bml.optimal_points(curves, **settings))
    if options.compare:
        if len(curves.names) < 2:
            raise DataError("--compare needs two curves or more. Choose them with --at.")
        for index in indices or [bml.Area()]:
            yield Section(bml.compare(curves, index=index, confidence_level=level))


def run(options: Options) -> Outcome:
    indices = named_indices(options)
    study, source = inputs.read_study(options.files[0], options)
    terminal.announce_compiling()
    model = bml.regress(
        study,
        options.location,
        options.scale_terms,
        information=options.information,
        skip_missing=options.skip_missing,
        independent=options.independent,
        small_sample=not options.large_sample,
        confidence_level=options.confidence_level,
    )
    model = model.showing(_chosen_values(options.at, model))
    return [source], [Section(model), *_of_curves(model, indices, options)]
