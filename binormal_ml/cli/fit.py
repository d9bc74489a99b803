"""The `fit` command."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import binormal_ml as bml
from binormal_ml.cli import options as shared
from binormal_ml.cli import terminal
from binormal_ml.cli.analyses import (
    Options,
    Outcome,
    by_subgroup,
    each_reader,
    estimates_of,
    indices_of,
    requested_by,
    usable,
)
from binormal_ml.cli.options import choice, flag, option
from binormal_ml.data.study import Study
from binormal_ml.report.document import Section

HELP = """Fit one curve, or paired curves with their V.

Several readers are fitted in turn, and never pooled."""
SEVERAL_FILES = False
GROUPS = {
    "Model": [
        choice("--model", "binormal proper", "The proper model has no hook."),
        *shared.FITTING,
        flag("--empirical", "Add the empirical curves."),
        option(
            "--goodness-of-fit", "Test the fit on N simulated tables.", "N", type=shared.RESAMPLES
        ),
    ],
    "Indices": [*shared.INDICES, shared.LEVEL, shared.BY],
    "Resampling": [*shared.RESAMPLING, shared.INTERVAL],
}


def _fit_test(fit: bml.Fit, options: Options) -> bml.GoodnessOfFit:
    if fit.untestable():
        return replace(fit.goodness_of_fit, n_resamples=options.goodness_of_fit)
    with terminal.progress("Testing the fit") as progress:
        return bml.bootstrap_goodness_of_fit(
            fit, n_resamples=options.goodness_of_fit, rng=options.seed, workers=options.workers,
            progress=progress,
        )  # fmt: skip


@by_subgroup
def run(options: Options) -> Outcome:
    indices, level = indices_of(options), options.confidence_level

    def analyse(curves: Any, study: Study) -> Iterator[Section]:
        yield Section(curves)
        alone = getattr(curves, "marginals", [curves])
        if options.goodness_of_fit:
            yield from (Section(_fit_test(each, options)) for each in alone)
        if usable(curves, options):
            yield from map(Section, estimates_of(curves, indices, options))
            for index in requested_by(study, options.model):  # in full, to show CORROC2's own test
                yield Section(bml.compare(curves, index=index, confidence_level=level))
        else:
            for each in (each for each in alone if each.complete):
                yield from map(Section, estimates_of(each, indices, options))
        if options.empirical:
            yield Section(bml.empirical(curves.ratings))

    return each_reader(options, analyse)
