"""The `regress` command."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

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
            "--at", "Give curves at these values: age=40,60. Repeat for other variables.",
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


def _chosen_values(texts: Sequence[str], model: bml.Regression) -> dict[str, list[str]]:
    labels = {level for each in model.sample.variables.values() for level in each.levels}
    chosen: dict[str, list[str]] = {}
    for text in texts:
        name, equals, given = (part.strip() for part in text.partition("="))
        if not equals or ("=" in given and given not in labels):
            raise DataError(
                f"--at is {text!r}; give NAME=VALUE, or several values with commas. Repeat --at "
                "for another variable."
            )
        values = [given] if given in labels else given.split(",")  # a label may hold a comma
        chosen.setdefault(name, []).extend(value.strip() for value in values)
    return chosen


def _of_curves(
    model: bml.Regression, indices: list[bml.Index], options: Options
) -> Iterator[Section]:
    curves = model.at(model.grid(_chosen_values(options.at, model)))
    if not model.complete:
        return
    level = options.confidence_level
    yield Section(curves)
    for index in indices or ([] if level == 0.95 else [bml.Area()]):
        yield Section(curves.estimate(index).at_level(level))
        if model.has_terms and model.adjusted.has(index) and index != bml.Area():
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
    return [source], [Section(model), *_of_curves(model, indices, options)]
