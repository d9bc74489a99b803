"""A presenter for each family of results. Importing a module here registers its presenters."""

from binormal_ml.report.presenters import (
    comparisons,
    costs,
    cutpoints,
    empirical,
    estimates,
    fits,
    optima,
    planning,
    rankings,
    readers,
    regression,
    subgroups,
)
from binormal_ml.report.presenters.base import presenter_of

__all__ = [
    "comparisons",
    "costs",
    "cutpoints",
    "empirical",
    "estimates",
    "fits",
    "optima",
    "planning",
    "presenter_of",
    "rankings",
    "readers",
    "regression",
    "subgroups",
]
