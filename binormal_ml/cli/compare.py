"""The `compare` command."""

import binormal_ml as bml
from binormal_ml.cli import analyses, inputs
from binormal_ml.cli.analyses import Options, Outcome
from binormal_ml.errors import DataError
from binormal_ml.report.document import Section, Shown


@analyses.by_subgroup
def run(options: Options) -> Outcome:
    named = analyses.named_indices(options, needs_slope=False)
    named += [bml.WholeCurve()] * options.whole_curve
    samples, resample = inputs.gather(options), analyses.resamples(options)
    curves, study = samples.curves, samples.study
    if (count := sum(len(each.names) for each in curves)) < 2:
        raise DataError(
            "There is only one curve. Give a file with two conditions, or two files of "
            "independent samples. For one curve, use fit."
        )
    if not all(analyses.usable(each, options) for each in curves):
        return samples.sources, list(map(Section, curves))
    sections = [Section(each, shown=Shown.DETAIL) for each in curves]
    pointed = inputs.given("margin", "reference") or options.alternative not in (None, "two-sided")
    three_part = count == 2 and not (named or pointed or resample or options.model == "empirical")
    if not (three_part or options.slope):
        inputs.refuse("without --slope", "rule")
    options.full |= bool(three_part and inputs.given("rule"))  # only that table has a use for it
    three_part = three_part and bool(options.full or options.json or options.csv)
    indices = named or analyses.requested_by(study, options.model)
    ordered = options.condition or (study and study.conditions_chosen)
    for index in indices or [bml.Area()] * (not three_part):
        compared = curves
        if resample:
            compared = [analyses.resampled(c, index, options, i) for i, c in enumerate(curves)]
            sections += [Section(each, shown=Shown.DETAIL) for each in compared]
        test = bml.compare(
            *compared, index=index, conditions=range(count) if ordered else None,
            independent=options.independent, **analyses.hypothesis_of(options),
        )  # fmt: skip
        sections.append(Section(test))
    if three_part:
        from binormal_ml.costs.analyses import ThreePart

        table = ThreePart.of(
            *curves, **analyses.taken(options, "rule", "confidence_level", "independent")
        )
        sections.append(Section(table, shown=Shown.DETAIL if indices else Shown.ANSWER))
    return samples.sources, sections
