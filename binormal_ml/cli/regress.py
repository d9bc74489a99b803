"""The `regress` command."""

from collections.abc import Iterator, Sequence

import binormal_ml as bml
from binormal_ml.cli import inputs, terminal
from binormal_ml.cli.analyses import Options, Outcome, named_indices, taken
from binormal_ml.errors import DataError
from binormal_ml.report.document import Section, Shown


def _chosen_values(texts: Sequence[str], model: bml.Regression) -> dict[str, list[str]]:
    labels = {level for each in model.sample.covariates.values() for level in each.levels}
    chosen: dict[str, list[str]] = {}
    for text in texts:
        name, equals, given = map(str.strip, text.partition("="))
        # A label may hold a comma, a colon or an equals sign.
        values = [given] if given in labels else list(map(str.strip, given.split(",")))
        if not equals or any({*":="} & {*value} for value in {*values} - labels):
            raise DataError(
                f"--at is {text!r}. Give NAME=VALUE, or list the values with commas, as in "
                "age=40,50,60,70. Repeat --at for another variable."
            )
        chosen.setdefault(name, []).extend(values)
    return chosen


def _of_curves(
    model: bml.Regression, indices: list[bml.Index], options: Options
) -> Iterator[Section]:
    curves = model.at()
    if not model.complete:
        return
    level = options.confidence_level
    yield Section(curves, shown=Shown.DETAIL)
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
        small_sample=not options.large_sample,
        **taken(options, "information", "skip_missing", "independent", "confidence_level"),
    )
    model = model.showing(_chosen_values(options.at, model))
    return [source], [Section(model), *_of_curves(model, indices, options)]
