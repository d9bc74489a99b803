"""The `fit` command."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import binormal_ml as bml
from binormal_ml.cli import analyses, terminal
from binormal_ml.cli import options as shared
from binormal_ml.cli.analyses import Options, Outcome
from binormal_ml.cli.options import choice, flag, option
from binormal_ml.data.study import Study
from binormal_ml.report.document import Section

HELP = """Fit one ROC curve, or paired curves, and give the AUC, a, b and their covariance V.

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


@analyses.by_subgroup
def run(options: Options) -> Outcome:
    def analyse(curves: Any, study: Study) -> Iterator[Section]:
        fitted, *estimates = analyses.with_estimates(curves, options)
        yield fitted
        if options.goodness_of_fit:
            yield from (Section(_fit_test(each, options)) for each in curves.marginals)
        yield from estimates
        if analyses.usable(curves, options):
            for index in analyses.requested_by(study, options.model):
                level = options.confidence_level
                yield Section(bml.compare(curves, index=index, confidence_level=level))
        if options.empirical:
            yield Section(bml.empirical(curves.ratings))

    return analyses.each_reader(options, analyse)
