"""What each command takes, and its help. Nothing here loads NumPy, so help is instant."""

from typing import NamedTuple

import click

from binormal_ml.cli import options as shared
from binormal_ml.cli.options import choice, flag, numbers, option


class Usage(NamedTuple):
    help: str
    #: The options, under the headings by which help lists them.
    groups: dict[str, list[click.Option]]
    several_files: bool = False


FIT = Usage(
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

COMPARE = Usage(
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

EMPIRICAL = Usage(
    """Give empirical curves and their AUCs, and choose a cutoff.

A cutoff is chosen by Youden's index, and by any costs or requirement that you give. Several
readers are analysed in turn, and never pooled. To test a difference, use compare --model
empirical.""",
    {
        "Cutpoints": [
            option("--cutpoint", "Give the accuracy at this cutoff.", "RATING", multiple=True),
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

OOP = Usage(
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
            option(
                "--study-cost-difference",
                "Or the first test's own cost less the second's.",
                "X",
                type=float,
                default=0.0,
            ),
            option("--lambda lam", "With slopes: prevalence times a miss's cost.", "X", type=float),
            option(
                "--operated-at",
                "Also cost the cutoff that was really used; or repeat NAME=RATING.",
                "RATING",
                multiple=True,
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

MRMC = Usage(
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
            flag("--fixed-cases", "Conclude about these cases only."),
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
            option("--threshold-in", "One condition's own.", "NAME RATING", nargs=2, multiple=True),
        ],
        "Tests": [
            shared.REFERENCE,
            *shared.TESTING,
            flag(
                "--in-sequence", "Test the endpoints in the order typed, up to the first failure."
            ),
            option(
                "--margin-for",
                "A margin for one endpoint: specificity 0.05.",
                "ENDPOINT X",
                type=(str, float),
                multiple=True,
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

REGRESS = Usage(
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
            option(
                "--at",
                "Give curves at these values: age=40,60. Repeat for other variables.",
                "NAME=VALUES",
                multiple=True,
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
