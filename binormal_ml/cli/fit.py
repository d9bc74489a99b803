"""The `fit` command."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import binormal_ml as bml
from binormal_ml.cli import analyses, terminal
from binormal_ml.cli.analyses import Options, Outcome
from binormal_ml.data.study import Study
from binormal_ml.report.document import Section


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
