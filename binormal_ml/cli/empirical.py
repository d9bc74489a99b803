"""The `empirical` command."""

from collections.abc import Iterator
from typing import Any

import binormal_ml as bml
from binormal_ml.cli import analyses, inputs, terminal
from binormal_ml.cli.analyses import Options, Outcome
from binormal_ml.data.study import Study
from binormal_ml.report.document import Section, Shown
from binormal_ml.report.layout import MAX_LISTED_ROWS


def _criteria(options: Options) -> Iterator[dict[str, Any]]:
    """As arguments of `Cutpoints.best`."""
    yield from ({"slope": slope} for slope in options.slope)
    if inputs.given("cost_false_positive", "cost_false_negative"):
        yield analyses.taken(options, "cost_false_positive", "cost_false_negative")
    yield from ({"sensitivity": least} for least in options.required_sensitivity)
    yield from ({"specificity": least} for least in options.required_specificity)


@analyses.by_subgroup
def run(options: Options) -> Outcome:
    criteria = list(_criteria(options))
    youden = Shown.DETAIL if criteria or options.cutpoint else Shown.ANSWER

    def analyse(curves: bml.Empirical, study: Study) -> Iterator[Section]:
        yield from analyses.with_estimates(curves, options)
        for name in curves.names:
            table = curves.cutpoints(
                name, **analyses.taken(options, "prevalence", "confidence_level")
            )
            if len(table) <= MAX_LISTED_ROWS or options.full or options.csv:
                yield Section(table, shown=Shown.DETAIL)
            elif options.json:
                terminal.say(f"{name!r} has {len(table):,} cutoffs; --csv PATH writes them all.")
            yield Section(table.best(), shown=youden)
            yield from (Section(table.best(**criterion)) for criterion in criteria)
            yield from (Section(table.two_by_two(at), shown=Shown.FIRST) for at in options.cutpoint)

    return analyses.each_reader(options, analyse)
