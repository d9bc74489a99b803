"""The options of `oop` and `empirical`, in the groups in which help lists them."""

from binormal_ml.cli import options as shared
from binormal_ml.cli.options import choice, flag, numbers, option

_ERROR_COSTS = [
    option("--cost-false-positive", "The cost of a false alarm.", "X", type=float),
    option("--cost-false-negative", "The cost of a miss.", "X", type=float),
]

OOP_HELP = """Choose between tests by what they cost at their best cutoffs.

Give the prevalence and the costs of the two errors, and every figure is a cost a patient. Without
them, a range of slopes is tried: (1 - prevalence)/prevalence times the cost of a false positive
over that of a false negative. Several readers are averaged, in any design. One condition gets its
optimal points and the cutoffs to use. FILE is data or a fit saved with --json; several files are
independent samples."""
OOP_GROUPS = {
    "Costs": [
        numbers("--prevalence", "As 0.1; or 0.05,0.1 or FROM:TO:STEP for a sweep."),
        *_ERROR_COSTS,
        numbers("--threshold-probability", "In place of the two costs, for net benefit."),
        numbers("--slope --slopes", "In place of all those.  [default: 0.1:3:0.1]"),
        numbers("--study-costs", "Each test's own cost a patient, in order."),
        option(
            "--study-cost-difference", "Or the first test's own cost less the second's.", "X",
            type=float, default=0.0,
        ),
        option("--lambda lam", "With slopes: prevalence times a miss's cost.", "X", type=float),
        option(
            "--operated-at", "Also cost the cutoff that was really used; or repeat NAME=RATING.",
            "RATING", multiple=True,
        ),
        shared.RULE,
        shared.LEVEL,
    ],
    "Model": [
        choice("--model", "binormal proper empirical", "The kind of curve."),
        *shared.FITTING,
        shared.INDEPENDENT,
    ],
    "Readers": [
        *shared.ALGORITHM,
        flag("--fixed-readers", "Conclude about these readers only."),
    ],
    "Parameters": shared.TYPED,
}  # fmt: skip

EMPIRICAL_HELP = """Give empirical curves and their areas, and choose a cutoff.

A cutoff is chosen by Youden's index, and by any costs or requirement that you give. Several
readers are analysed in turn, and never pooled. To test a difference, use compare --model
empirical."""
EMPIRICAL_GROUPS = {
    "Cutpoints": [
        option("--cutpoint", "Give the 2 x 2 table at this rating.", "RATING", multiple=True),
        option("--prevalence", "For predictive values and costs.", "P", type=float),
        *_ERROR_COSTS,
        numbers("--required-sensitivity", "Choose the cutoff with at least this."),
        numbers("--required-specificity", "Likewise."),
    ],
    "Indices": [*shared.INDICES, *shared.RATING_INDICES, shared.VARIANCE, shared.LEVEL, shared.BY],
    "Resampling": [*shared.RESAMPLING, shared.INTERVAL],
}
