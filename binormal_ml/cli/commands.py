"""The commands: what each takes, and its help. Nothing here loads NumPy, so help is instant."""

from pathlib import Path

import click

from binormal_ml import __version__, output
from binormal_ml.cli import options as shared
from binormal_ml.cli import terminal
from binormal_ml.cli.options import choice, count, flag, number, numbers, option, repeated
from binormal_ml.cli.running import Analysis
from binormal_ml.errors import DataError

FIT = Analysis(
    "fit",
    "Fit one ROC curve, or paired curves.",
    """Fit one ROC curve, or paired curves, and give the AUC, a, b and their covariance V.

Several readers are fitted in turn, and never pooled.""",
    {
        "Model": [
            choice("--model", "binormal proper", "The proper model has no hook."),
            *shared.FITTING,
            flag("--empirical", "Add the empirical curves."),
            option(
                "--goodness-of-fit",
                "Test the fit on N simulated tables.",
                "N",
                type=shared.RESAMPLES,
            ),
        ],
        "Indices": [*shared.INDICES, shared.LEVEL, shared.BY],
        "Resampling": [*shared.RESAMPLING, shared.INTERVAL],
    },
)

COMPARE = Analysis(
    "compare",
    "Compare conditions by AUC or another index.",
    """Compare conditions by AUC, TPF, cost or another index.

FILE is data or a fit saved with --json; several files are independent samples. Differences are
first minus second. For two fitted curves and no other index, --full adds Halpern's three-part
table: AUC, TPF at FPF 0.1 to 0.9, and cost at the optimal points.""",
    {
        "Model": [shared.MODEL, *shared.FITTING, shared.VARIANCE, shared.INDEPENDENT],
        "Parameters": shared.TYPED,
        "Indices": [
            *shared.INDICES,
            *shared.RATING_INDICES,
            flag("--whole-curve", "The chi-square test that the curves are the same."),
        ],
        "Tests": [shared.REFERENCE, *shared.TESTING, shared.BY],
        "Resampling": [*shared.RESAMPLING, shared.INTERVAL],
    },
    several_files=True,
)

EMPIRICAL = Analysis(
    "empirical",
    "Give empirical curves and AUCs, and choose a cutoff.",
    """Give empirical curves and their AUCs, and choose a cutoff.

A cutoff is chosen by Youden's index, and by any costs or requirement that you give. Several
readers are analysed in turn, and never pooled. To test a difference, use compare --model
empirical.""",
    {
        "Cutpoints": [
            repeated("--cutpoint", "Give the accuracy at this cutoff.", "RATING"),
            option("--prevalence", "For predictive values and costs.", "P", type=float),
            *shared.ERROR_COSTS,
            numbers("--required-sensitivity", "Choose the cutoff with at least this."),
            numbers("--required-specificity", "Likewise."),
        ],
        "Indices": [
            *shared.INDICES,
            *shared.RATING_INDICES,
            shared.VARIANCE,
            shared.LEVEL,
            shared.BY,
        ],
        "Resampling": [*shared.RESAMPLING, shared.INTERVAL],
    },
)

OOP = Analysis(
    "oop",
    "Compare tests by their costs at their optimal operating points.",
    """Choose between tests by what they cost at their best cutoffs.

Give the prevalence and the costs of the two errors, and every figure is a cost per patient.
Without them, a range of slopes is tried: (1 - prevalence)/prevalence times the cost of a false
positive over that of a false negative. Several readers are averaged, in any design. One condition
gets its optimal points and the cutoffs to use. FILE is data or a fit saved with --json; several
files are independent samples.""",
    {
        "Costs": [
            numbers("--prevalence", "As 0.1; or 0.05,0.1 or FROM:TO:STEP for a sweep."),
            *shared.ERROR_COSTS,
            numbers("--threshold-probability", "In place of the two costs, for net benefit."),
            option(
                "--risks/--no-risks",
                "Act at that risk itself, or at each test's best cutoff. By "
                "default the first, if every score is from 0 to 1 and no model is named.",
                default=None,
            ),
            numbers("--slope --slopes", "In place of all those.  [default: 0.1:3:0.1]"),
            numbers("--study-costs", "Each test's own cost per patient, in order."),
            number(
                "--study-cost-difference",
                "Or the first test's own cost less the second's.",
                default=0.0,
            ),
            number("--lambda lam", "With slopes: prevalence times a miss's cost."),
            repeated(
                "--operated-at",
                "Also cost the cutoff that was really used; or repeat NAME=RATING.",
                "RATING",
            ),
            shared.RULE,
            shared.LEVEL,
        ],
        "Model": [
            choice("--model", "binormal proper empirical", "By default binormal.", optional=True),
            *shared.FITTING,
            shared.INDEPENDENT,
        ],
        "Readers": [*shared.ALGORITHM, *shared.READERS],
        "Parameters": shared.TYPED,
    },
    several_files=True,
)

MRMC = Analysis(
    "mrmc",
    "Compare modalities in a reader study.",
    """Compare modalities over several readers.

The design (crossed, split-plot, nested or incomplete) is found from the readings. The default
method is Obuchowski and Rockette's, with Hillis's degrees of freedom.""",
    {
        "Model": [
            choice(
                "--model",
                "empirical binormal proper",
                "The kind of curve.  [default: empirical; for costs alone, binormal]",
                optional=True,
            ),
            choice("--method", "obuchowski-rockette marginal-mean u-statistic", "The analysis."),
            flag("--all-models", "Add the conclusion under all three models."),
            *shared.READERS,
            shared.FIXED_CASES,
            flag("--independent", "Readings with no case id in common are of different cases."),
            shared.BY,
        ],
        "Algorithm": [
            *shared.ALGORITHM,
            flag("--matched", "Compare it with the readers at their own operating points."),
        ],
        "Indices": [
            *shared.INDICES,
            *shared.RATING_INDICES,
            option("--decision", "Take sensitivity and specificity from this column.", "COLUMN"),
            option("--decision-order", "Its labels, lowest first, if not yes and no.", "LABELS"),
            repeated("--threshold-in", "One condition's own.", "NAME RATING", nargs=2),
        ],
        "Tests": [
            shared.REFERENCE,
            *shared.TESTING,
            flag(
                "--in-sequence", "Test the endpoints in the order typed, up to the first failure."
            ),
            repeated(
                "--margin-for",
                "A margin for one endpoint: specificity 0.05.",
                "ENDPOINT X",
                type=(str, float),
            ),
            choice("--error-term", "pair pooled", "Of each difference among three or more."),
            choice("--interval mean_interval", "probit wald", "Of a mean; wald is symmetric."),
        ],
        "Resampling": [
            choice(
                "--covariance", "jackknife delong unbiased bootstrap", "Over cases.", optional=True
            ),
            *shared.RESAMPLING,
        ],
    },
)

REGRESS = Analysis(
    "regress",
    "Fit curves that depend on covariates.",
    """Fit curves that depend on covariates, such as age or site.

A formula names the file's other columns, condition or reader: "age + site", "age * C(grade)" or
"log(size) + condition". Truth, and its interaction with each term, are always in the model.
Repeated readings of a case get a sandwich covariance, with readers fixed.""",
    {
        "Model": [
            option("--location", "The terms on which each class's mean depends.", "FORMULA"),
            option("--scale scale_terms", "The terms on which its spread depends.", "FORMULA"),
            *(each for each in shared.FITTING if each.name != "method"),
            flag("--skip-missing", "Leave out readings that lack a covariate."),
            shared.INDEPENDENT,
        ],
        "Curves": [
            repeated(
                "--at",
                "Give curves at these values: age=40,60. Repeat for other variables.",
                "NAME=VALUES",
            ),
            flag("--compare", "Compare those curves by each index."),
        ],
        "Indices": [
            *(each for each in shared.INDICES if each.name != "scale"),
            choice("--partial-scale scale", "raw normalised mcclish", "Of partial AUCs."),
            shared.LEVEL,
        ],
    },
)


PLAN = Analysis(
    "plan",
    "Give a study's sample size or power.",
    """Plan a study: the cases that it needs, or with --n-cases, its power.

    Plan from a pilot (FILE: data, or a fit saved with --json), from an expected sensitivity,
    specificity or AUC, or from a paper's variance components. Differences are first minus second.
    The exit code is 3 if no number of cases is enough.

    \b
      binormal-ml plan --true-sensitivity 0.92 --width 0.1 --prevalence 0.2
      binormal-ml plan pilot.csv --difference 0.05 --n-readers 8
      binormal-ml plan --true-area 0.87,0.80 --correlation 0.6 --categories 5""",
    {
        "Goal": [
            number("--power", "The power to reach.  [default: 0.8]"),
            number("--width", "Or the width of the interval, from end to end."),
            number("--difference", "The true difference, with a pilot.  [default: the pilot's]"),
            numbers(
                "--against", "For one condition, the value to tell it from.  [default: chance]"
            ),
            numbers("--margin", "Show that the first is not worse by this much; 0 for no margin."),
            *(each for each in shared.TESTING if each.name not in ("adjust", "margin")),
        ],
        "Design": [
            count("--n-readers", "The number of readers."),
            count("--n-cases", "The number of cases, whose power is wanted."),
            count("--n-negative", "Or the number of negative cases,"),
            count("--n-positive", "and of positive ones."),
            number("--negatives-per-positive", "The mix of cases.  [default: the pilot's, or 1]"),
            number("--prevalence", "Or the share of positives, to find the patients to enrol."),
            count("--n-groups", "Of a split-plot study.", default=1),
            *shared.READERS,
            shared.FIXED_CASES,
            shared.INDEPENDENT,
            option("--standalone", "The pilot's reader or condition that is an algorithm.", "NAME"),
            number("--cost-per-case", "To mark the cheapest plan."),
            number("--cost-per-reading", "Likewise."),
        ],
        "Conjectures": [
            numbers("--true-sensitivity", "Of a yes/no test, or of two: 0.92,0.85."),
            numbers("--true-specificity", "Likewise. With both, --against and --margin take two."),
            numbers("--true-area", "Each condition's AUC: 0.87,0.80."),
            numbers("--b", "Each one's b.  [default: 1]"),
            count("--categories", "Of the rating scale.  [default: continuous]"),
            numbers("--correlation", "Between a case's two scores; or one for each class."),
            number("--reader-range", "The range that holds 95% of readers."),
            number("--difference-range", "The same for their differences between conditions."),
            number("--reader-correlation", "Between two readers' scores for a case."),
            number("--cross-correlation", "The same, in different conditions."),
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
            count("--simulate", "Check the plan by analysing N simulated studies."),
            option("--seed", "Of the simulated studies.", "N", type=click.IntRange(0), default=0),
        ],
    },
    several_files=True,
)


@click.group(
    commands=[FIT, COMPARE, EMPIRICAL, OOP, MRMC, REGRESS, PLAN],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="binormal-ml")
def commands() -> None:
    """Fit and compare ROC curves.

    FILE is a text table or a workbook, or an input file of CORROC2, ROCKIT, LABROC, JROCFIT,
    LABMRMC, iMRMC or JAFROC. Exit codes: 0 success, 2 bad input, 3 no estimate.

    \b
    To try it:
      binormal-ml examples data
      binormal-ml compare data/paired.csv --report report.html
    """


# Help lists them in the order given, not the alphabet's.
commands.list_commands = lambda ctx: list(commands.commands)  # type: ignore[method-assign]


@commands.command(short_help="Copy the example data into a folder.")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def examples(folder: Path) -> None:
    """Copy the example data into FOLDER."""
    from importlib.resources import files

    with terminal.reporting():
        shipped = files("binormal_ml_examples").iterdir()
        contents = {
            folder / each.name: each.read_bytes()
            for each in shipped
            if each.name.endswith((".csv", ".md"))
        }
        try:
            folder.mkdir(parents=True, exist_ok=True)
            taken = sorted(path.name for path in folder.iterdir() if path in contents)
        except OSError as error:
            raise DataError(f"Cannot use the folder {str(folder)!r}: {error.strerror}.") from None
        if taken:
            raise DataError(f"{str(folder)!r} already has {', '.join(taken)}. Name a new folder.")
        with terminal.tidying_up():
            output.write(contents)
        terminal.say("\n".join(f"Wrote {path}" for path in sorted(contents)))
