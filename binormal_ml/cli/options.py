"""The options that commands share, in the groups in which help lists them."""

import math
import re
from functools import partial
from typing import Any

import click

MAX_RANGE = 10_000


def _parsed(text: str) -> tuple[float, ...]:
    """A list such as 0.5,1,2 or [[1, 0], [0, 1]], or a range FROM:TO:STEP."""
    try:
        values = tuple(map(float, re.findall(r"[^\s,;:\[\]]+", text.replace("−", "-"))))
    except ValueError:
        values = ()
    if not values or not all(map(math.isfinite, values)):
        raise click.BadParameter(f"{text!r} is not a list of numbers, such as 0.5,1,2.")
    if ":" not in text:
        return values
    if len(values) == 3:
        start, stop, step = values
        if step > 0 and 0 <= (steps := (stop - start) / step + 1e-9) < MAX_RANGE:
            return tuple(float(f"{start + i * step:.12g}") for i in range(int(steps) + 1))
    raise click.BadParameter(f"{text!r} is not a rising FROM:TO:STEP of at most {MAX_RANGE:,}.")


def option(names: str, help: str, metavar: str | None = None, **settings: Any) -> click.Option:
    return click.Option(names.split(), help=help, metavar=metavar, show_default=True, **settings)


flag = partial(option, is_flag=True)
repeated = partial(option, multiple=True)
number = partial(option, metavar="X", type=float)
count = partial(option, metavar="N", type=int)
ranges = partial(repeated, metavar="LOW,HIGH", type=_parsed)
#: Lists given more than once are joined.
numbers = partial(
    repeated, metavar="LIST", type=_parsed, callback=lambda ctx, param, lists: sum(lists, ())
)


def choice(names: str, values: str, help: str, optional: bool = False) -> click.Option:
    """Unless it is optional, the first value is the default."""
    first = None if optional else values.split()[0]
    return option(names, help, type=click.Choice(values.split()), default=first)


FRACTION = click.FloatRange(0, 1, min_open=True, max_open=True)
RESAMPLES = click.IntRange(2, 1_000_000)

COLUMNS = [
    option("--sheet", "A workbook's sheet, by name or by number from 1.", "NAME"),
    option("--truth", "The column of truth.", "COLUMN"),
    repeated("--rating", "The column of ratings; repeat for each test.", "COLUMN"),
    option("--case", "The column of case ids.", "COLUMN"),
    option("--reader-column", "The column of readers.", "COLUMN"),
    option("--condition-column", "The column of conditions (modalities).", "COLUMN"),
    option("--cluster", "The column that groups cases, such as a patient's lesions.", "COLUMN"),
    option("--count", "The column that says how many cases a row stands for.", "COLUMN"),
    repeated("--positive", "The truth labels of positive cases: 3,4.", "LABELS"),
    repeated("--negative", "Those of negative cases, if there are several.", "LABELS"),
    repeated(
        "--call",
        "The rating is confidence in this call, whose positive value is given: answer=yes.",
        "COLUMN=VALUE",
    ),
    flag("--lower-is-positive", "Low ratings mean positive."),
    flag("--higher-is-positive", "High ratings do, whatever the file's own code says."),
    repeated("--lower-is-positive-in", "Low ratings do in this condition.", "NAME"),
    option("--order", "Ratings that are labels, lowest first: 1,2,3,4a,4b,5.", "LABELS"),
    repeated("--order-in", "The same for one condition.", "NAME LABELS", nargs=2),
    choice("--decimal", ". ,", "The decimal mark, where 1,234 is ambiguous.", optional=True),
    repeated("--missing", "A value that stands for no rating; repeat for more.", "VALUE"),
    flag("--skip-unrated", "Leave out cases that have no rating at all."),
    flag("--tie-at-limit", "Values measured beyond an assay's limit tie with those such as <1."),
    option("--encoding", "A text file's encoding, such as cp1250, if it is not UTF-8.", "NAME"),
    option("--truth-file", "Another file, which lists each case's truth.", "PATH"),
    option("--truth-sheet", "Another sheet, which lists each case's truth.", "NAME"),
    choice("--join", "case row", "What matches that truth to the readings."),
    flag("--highest-mark", "Rate each case of a free-response JAFROC study by its highest mark."),
]
SELECTION = [
    repeated("--reader", "Use this reader; repeat for more.", "NAME"),
    repeated("--condition", "Use this condition; repeat for more, in order.", "NAME"),
    repeated("--where", "Read only the rows with these values: site=east,west.", "NAME=VALUE"),
]
READING = [*SELECTION, *COLUMNS]

MODEL = choice("--model", "binormal proper empirical", "The kind of curve.")
FITTING = [
    choice("--information", "expected observed", "What the covariance is the inverse of."),
    choice("--method", "auto joint marginal", "How paired conditions are fitted."),
    flag("--large-sample", "Give the classical intervals and tests, from V alone."),
]
VARIANCE = choice("--variance", "delong hanley-mcneil", "The variance of an empirical AUC.")
INDEPENDENT = flag("--independent", "The conditions were read on different cases.")
ALGORITHM = [
    option("--standalone", "The reader, condition or column that is an algorithm.", "NAME"),
    option("--standalone-file", "A table of its scores, joined by case id.", "FILE"),
    option("--standalone-sheet", "Their sheet, in that file or in FILE.", "NAME"),
]
READERS = [
    flag("--fixed-readers", "Conclude about these readers only."),
    flag("--random-readers", "Conclude about other readers too, even from two."),
]
FIXED_CASES = flag("--fixed-cases", "Conclude about these cases only.")
TYPED = [
    numbers("--a", "Each curve's a, in place of FILE: 0.97,1.58."),
    numbers("--b", "Each curve's b."),
    numbers("--V V", "The covariance of a1, b1, a2, b2, row by row."),
    option("--names", "The curves' names: CT,MR.", "LIST"),
]

ERROR_COSTS = [
    number("--cost-false-positive", "The cost of a false positive."),
    number("--cost-false-negative", "The cost of a false negative."),
]

RULE = choice("--rule", "minimum tangent", "The optimum: least cost, or Halpern's tangent.")
INDICES = [
    flag("--area", "The AUC, which is the default."),
    ranges("--partial-area", "The partial AUC over a range of FPF."),
    ranges("--partial-area-tpf", "The partial AUC over a range of TPF."),
    choice("--scale", "raw normalised mcclish", "Of partial AUCs."),
    numbers("--tpf-at-fpf", "The TPF (sensitivity) at these FPFs."),
    numbers("--fpf-at-tpf", "The FPF (1 - specificity) at these TPFs."),
    numbers("--slope --slopes", "The optimal cost at these slopes: 0.5,1,2 or 0.1:3:0.1."),
    RULE,
]
RATING_INDICES = [
    repeated("--sensitivity-at", "Observed sensitivity from this rating on.", "RATING"),
    repeated("--specificity-at", "Observed specificity likewise.", "RATING"),
]

BY = repeated("--by", "Analyse each subgroup of this variable; repeat for more.", "NAME")
REFERENCE = option("--reference", "Compare every other condition with this one.", "NAME")
LEVEL = option("--confidence-level", "Of intervals and tests.", "P", type=FRACTION, default=0.95)
TESTING = [
    choice("--alternative", "two-sided greater less", "Of first against second.", optional=True),
    number("--margin", "Test that the first is not worse by this much."),
    choice("--adjust", "holm bonferroni sidak hommel fdr_bh none", "For several pairs."),
    LEVEL,
]

RESAMPLING = [
    option("--bootstrap", "Take errors from N bootstrap resamples.", "N", type=RESAMPLES),
    flag("--jackknife", "Take errors from the jackknife."),
    option("--seed", "Of the resamples.", "N", type=click.IntRange(0), default=0),
    count("--workers", "Threads; -1 for every core.", default=1),
]
INTERVAL = choice("--interval", "bca percentile probit wald", "Of the bootstrap.", optional=True)

#: The options that write a file, and how its name must end.
FILES = {
    "report": (".html", ".htm"),
    "plot": (".png", ".svg", ".pdf"),
    "csv": (".csv", ".txt"),
    "curves": (".csv", ".txt"),
}
OUTPUT = [
    flag("--full", "Add every table, the legacy listings and the methods."),
    flag("--json", "Print JSON in place of text."),
    option("--report", "Write a self-contained .html report.", "PATH"),
    option("--plot", "Write the figure as .png, .svg or .pdf.", "PATH"),
    choice("--axes", "roc deviate", "Of ROC figures: fractions, or normal deviates."),
    option("--csv", "Write the tables as CSV.", "PATH"),
    option("--curves", "Write the curves' coordinates as CSV.", "PATH"),
]

#: Options of which only one may be given.
RIVALS = [
    ("bootstrap", "jackknife"),
    ("fixed_readers", "random_readers"),
    ("lower_is_positive", "higher_is_positive", "lower_is_positive_in"),
    ("order", "order_in"),
]
#: Options that have no effect without one of some others.
NEEDS = {
    "scale": "--partial-area or --partial-area-tpf",
    "interval": "--bootstrap",
    "decision_order": "--decision",
    "axes": "--plot or --report",
}
