"""A regression's figures: an index against a covariate, and the covariate-adjusted curve."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from binormal_ml.curves import indices
from binormal_ml.curves.indices import Index
from binormal_ml.data import checks
from binormal_ml.data.checks import spelled_as
from binormal_ml.errors import DataError
from binormal_ml.regression.predict import described
from binormal_ml.regression.results import Regression
from binormal_ml.report.plots.roc import on_axes
from binormal_ml.report.plots.style import (
    Colours,
    Labels,
    axes_or_new,
    caption,
    legend,
    letters_along,
    literal,
    pens,
    require,
    roc_axes,
)
from binormal_ml.report.traces import FPFS
from binormal_ml.text import capitalised, percent, term

_POINTS, _MAX_BANDS = 41, 4


def _require_curves(model: Regression) -> None:
    require(model, Regression, "bml.regress")
    if not model.complete:
        raise DataError(f"There is nothing to draw. {model.message}")


def _numeric_variable(model: Regression, variable: str | None) -> str:
    numbers = model.numeric_variables
    found = numbers if variable is None else spelled_as(str(variable), numbers)
    if len(found) != 1:
        choices = checks.listed(numbers) or "none"
        raise DataError(f"Name one of the model's numeric variables. It has {choices}.")
    return found[0]


def plot_covariate(
    model: Regression,
    variable: str | None = None,
    *,
    index: Index | None = None,
    at: Mapping[str, Any] | None = None,
    ax: Axes | None = None,
    band: bool | None = None,
    confidence_level: float = 0.95,
    color: Colours = None,
    label: Labels = None,
) -> Axes:
    """Draw an index, by default the AUC, against a numeric covariate; return the axes.

    It covers the range in which both classes have cases.

    Parameters
    ----------
    variable
        It may be left out if the model has one numeric variable.
    at
        Values of the other variables, with a line for each combination. Factors that are not
        named take each of their levels, and numbers their medians.
    band
        Shade the pointwise limits. By default, when there are at most four lines.
    color, label
        One for all the lines, or a list with one for each.
    """
    _require_curves(model)
    name, index = _numeric_variable(model, variable), indices.checked(index)
    low, high = model.sample.overlap(name)
    if not low < high:
        raise DataError(f"There is no range of {name} in which both classes have cases.")
    values = np.linspace(low, high, _POINTS)
    lines = model.grid(at, **{name: values[0]}).drop(columns=name).to_dict("index").values()
    ours = [literal(described(line), 30) for line in lines]
    ax = axes_or_new(ax, 5.4)
    band = len(lines) <= _MAX_BANDS if band is None else band
    for line, pen in zip(lines, pens(ours, color, label), strict=True):
        estimate = model.at({**line, name: values}).estimate(index)
        pen.line(ax, values, estimate.values)
        if band:
            pen.shade(ax, values, *estimate.limits(confidence_level))
    quantity = capitalised(term(index.label))
    ax.set_xlim(values[0], values[-1])
    ax.set_xlabel(literal(name, letters_along(ax)))
    ax.set_ylabel(literal(quantity, letters_along(ax, "y")))
    legend(ax, loc="best")
    caption(
        ax,
        f"{quantity} against {name}, over the range in which both classes have cases.",
        f"Shading shows pointwise {percent(confidence_level)} CIs." * bool(band),
    )
    return ax


def plot_adjusted(
    model: Regression,
    *,
    ax: Axes | None = None,
    band: bool = True,
    axes: str = "roc",
    confidence_level: float = 0.95,
    color: Colours = None,
    label: Labels = None,
) -> Axes:
    """Draw the covariate-adjusted curve with its band, and the pooled curve; return the axes.

    `color` and `label` are one for both, or a list with one for each.
    """
    _require_curves(model)
    fpf = FPFS[::3]  # each point takes a pass over the positive cases
    tpf, low, high = model.adjusted.band(fpf, confidence_level)
    curves: dict[str, Any] = {"Adjusted": model.adjusted, "Pooled": model.pooled}
    entries = [f"{name} (AUC {curve.estimate().value:.3f})" for name, curve in curves.items()]
    (adjusted, pooled), ax = pens(entries, color, label), roc_axes(ax, axes)
    adjusted.line(ax, *on_axes(ax, fpf, tpf), zorder=3)
    pooled.line(ax, *on_axes(ax, fpf, model.pooled.curves[0].tpf_at(fpf)), zorder=3)
    if band:
        adjusted.shade(ax, fpf, low, high)
    legend(ax, loc="lower right")
    caption(
        ax,
        "The covariate-adjusted ROC curve, and the curve pooled over the covariates.",
        f"Shading shows the adjusted curve's pointwise {percent(confidence_level)} CIs."
        * bool(band),
    )
    return ax
