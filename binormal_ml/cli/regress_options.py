"""The help and the options of `regress`. Importing this loads no statistics."""

from binormal_ml.cli import options as shared
from binormal_ml.cli.options import choice, flag, option

HELP = """Fit curves that depend on covariates, such as age or site.

A formula names the file's other columns, condition or reader: "age + site", "age * C(grade)" or
"log(size) + condition". Truth, and its interaction with each term, are always in the model.
Repeated readings of a case get a sandwich covariance, with readers fixed."""

GROUPS = {
    "Model": [
        option("--location", "The terms on which each class's mean depends.", "FORMULA"),
        option("--scale scale_terms", "The terms on which its spread depends.", "FORMULA"),
        choice("--information", "expected observed", "What the covariance is the inverse of."),
        flag("--skip-missing", "Leave out readings that lack a covariate."),
        shared.INDEPENDENT,
        flag("--large-sample", "Give the classical intervals and tests, from V alone."),
    ],
    "Curves": [
        option(
            "--at", "Give curves at these values: age=40,60. Repeat for other variables.",
            "NAME=VALUES", multiple=True,
        ),
        flag("--compare", "Compare those curves by each index."),
    ],
    "Indices": [
        *(each for each in shared.INDICES if each.name != "scale"),
        choice("--partial-scale scale", "raw normalised mcclish", "Of partial areas."),
        shared.LEVEL,
    ],
}  # fmt: skip
