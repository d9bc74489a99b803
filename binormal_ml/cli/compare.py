"""The `compare` command."""

import binormal_ml as bml
from binormal_ml.cli import inputs
from binormal_ml.cli import options as shared
from binormal_ml.cli.analyses import (
    Options,
    Outcome,
    by_subgroup,
    hypothesis_of,
    indices_of,
    requested_by,
    resampled,
    resamples,
    usable,
)
from binormal_ml.cli.options import choice, flag
from binormal_ml.costs.three_part import ThreePart
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import EMPIRICAL
from binormal_ml.report.document import Section

HELP = """Compare conditions by area, TPF, cost or another index.

With no index named, two fitted curves are compared by their areas, their TPFs at FPF 0.1 to
0.9 and their optimal points. FILE is data or a fit saved with --json; several files are
independent samples. Differences are first minus second."""
SEVERAL_FILES = True
GROUPS = {
    "Model": [
        choice("--model", "binormal proper empirical", "The kind of curve."),
        *shared.FITTING,
        shared.VARIANCE,
        shared.INDEPENDENT,
    ],
    "Parameters": shared.TYPED,
    "Indices": [
        *shared.INDICES,
        *shared.RATING_INDICES,
        flag("--whole-curve", "The chi-square test that the curves are the same."),
    ],
    "Tests": [*shared.TESTING, shared.BY],
    "Resampling": [*shared.RESAMPLING, shared.INTERVAL],
}


@by_subgroup
def run(options: Options) -> Outcome:
    named, samples = indices_of(options), inputs.gather(options)
    curves, resample = samples.curves, resamples(options)
    if (count := sum(len(each.names) for each in curves)) < 2:
        raise DataError(
            "There is only one curve. Give a file with two conditions, or two files of "
            "independent samples. For one curve, use fit."
        )
    sections = [Section(each, detail=True) for each in curves]
    if not all(usable(each, options) for each in samples.curves):
        return samples.sources, sections
    pointed = options.margin is not None or options.alternative not in (None, "two-sided")
    three_part = count == 2 and not (
        named or pointed or resample or options.model == EMPIRICAL.name
    )
    requested = [] if named else requested_by(samples.study, options.model)
    for index in named or requested or ([] if three_part else [bml.Area()]):
        compared = curves
        if resample:
            compared = [resampled(each, index, options, i) for i, each in enumerate(curves)]
            sections += [Section(each.at_level(options.confidence_level)) for each in compared]
        test = bml.compare(*compared, index=index, **hypothesis_of(options))
        sections.append(Section(test))
    if three_part:
        table = ThreePart.of(*curves, rule=options.rule, confidence_level=options.confidence_level)
        sections.append(Section(table))
    return samples.sources, sections
