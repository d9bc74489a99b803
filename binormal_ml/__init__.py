"""Maximum-likelihood ROC curves for observer studies, and their comparison.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_EXPORTS = {
    "errors": ["DataError", "DegenerateWarning", "DirectionWarning"],
    "data.ratings": ["Ratings"],
    "data.paired": ["PairedRatings"],
    "data.study": ["Study"],
    "curves.indices": [
        "Area",
        "FPF",
        "Index",
        "OptimalCost",
        "PartialArea",
        "Sensitivity",
        "Specificity",
        "TPF",
        "WholeCurve",
    ],
    "curves.estimate": ["Estimate"],
    "fitting.dispatch": ["fit"],
    "fitting.status": ["Status"],
    "fitting.batch": ["fit_many"],
    "fitting.single": ["Fit"],
    "fitting.paired": ["PairedFit"],
    "fitting.typed": ["from_parameters"],
    "fitting.likelihood": ["log_likelihood", "log_likelihood_gradient"],
    "fitting.empirical": ["Empirical", "empirical"],
    "comparison.compare": ["compare"],
    "comparison.optimal_points": ["isocost_slope", "optimal_points"],
    "comparison.oop": ["compare_oop"],
    "comparison.resampling": ["bootstrap", "bootstrap_goodness_of_fit", "jackknife"],
    "comparison.mrmc": ["mrmc"],
    "simulation": ["Population", "simulate", "simulate_study"],
    "files.reading": ["read"],
    "report.roc_plot": ["plot_roc"],
    "report.cost_plot": ["plot_oop"],
    "report.reader_plots": ["plot_forest", "plot_readers"],
    "report.saved": ["load_fit", "save_fit"],
    "report.page": ["write_report"],
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
