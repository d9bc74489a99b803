"""The options of the `plan` command, in the groups in which help lists them."""

import click

from binormal_ml.cli import options as shared
from binormal_ml.cli.options import choice, flag, numbers, option

HELP = """Plan a study: the cases that it needs, or with --n-cases, its power.

    Plan from a pilot (FILE: data, or a fit saved with --json), from guessed curves (--true-area)
    or from a paper's variance components. Differences are first minus second. The exit code is 3
    if no number of cases is enough.

    \b
      binormal-ml plan pilot.csv --difference 0.05 --n-readers 8
      binormal-ml plan --true-area 0.87,0.80 --correlation 0.6 --categories 5"""


def _number(names: str, help: str) -> click.Option:
    return option(names, help, "X", type=float)


def _count(names: str, help: str) -> click.Option:
    return option(names, help, "N", type=int)


GROUPS = {
    "Goal": [
        _number("--power", "The power to reach.  [default: 0.8]"),
        _number("--width", "Or the width of the interval, from end to end."),
        _number("--difference", "The true difference, with a pilot.  [default: the pilot's]"),
        _number("--against", "For one curve, the value to tell it from.  [default: chance]"),
        *(each for each in shared.TESTING if each.name != "adjust"),
    ],
    "Design": [
        _count("--n-readers", "The number of readers."),
        _count("--n-cases", "The number of cases, whose power is wanted."),
        _count("--n-negative", "Or the number of negative cases,"),
        _count("--n-positive", "and of positive ones."),
        _number("--negatives-per-positive", "The mix of cases.  [default: the pilot's, or 1]"),
        option("--n-groups", "Of a split-plot study.", "N", type=int, default=1),
        flag("--fixed-readers", "Conclude about these readers only."),
        flag("--fixed-cases", "Conclude about these cases only."),
        shared.INDEPENDENT,
        option("--standalone", "The pilot's reader or condition that is an algorithm.", "NAME"),
        _number("--cost-per-case", "To mark the cheapest plan."),
        _number("--cost-per-reading", "Likewise."),
    ],
    "Conjectures": [
        numbers("--true-area", "Each condition's area: 0.87,0.80."),
        numbers("--b", "Each one's b.  [default: 1]"),
        _count("--categories", "Of the rating scale.  [default: continuous]"),
        numbers("--correlation", "Between a case's two scores; or one for each class."),
        _number("--reader-range", "The range of areas that holds 95% of readers."),
        _number("--difference-range", "The same for their differences between conditions."),
        _number("--reader-correlation", "Between two readers' scores for a case."),
        _number("--cross-correlation", "The same, in different conditions."),
        option(
            "--components",
            "A paper's: error=X,cov1=X,cov2=X,cov3=X,interaction_variance=X,n_cases=N.",
            "LIST",
        ),
    ],
    "Analysis": [
        choice("--model", "binormal proper empirical", "As in fit or mrmc.", optional=True),
        flag("--large-sample", "Plan for the classical tests, from V alone."),
        *shared.INDICES,
        *shared.RATING_INDICES,
    ],
    "Simulation": [
        _count("--simulate", "Check the plan by analysing N simulated studies."),
        option("--seed", "Of the simulated studies.", "N", type=click.IntRange(0), default=0),
    ],
}
