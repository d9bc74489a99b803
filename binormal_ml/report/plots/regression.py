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
    labels,
    legend,
    letters_along,
    literal,
    require,
    roc_axes,
    styles,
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
    pens, band = (
        styles(range(len(lines)), color),
        len(lines) <= _MAX_BANDS if band is None else band,
    )
    for line, pen, entry in zip(lines, pens, labels(ours, label), strict=True):
        estimate = model.at({**line, name: values}).estimate(index)
        ax.plot(values, estimate.values, color=pen.colour, linestyle=pen.dashes, label=entry)
        if band:
            limits = estimate.limits(confidence_level)
            ax.fill_between(values, *limits, color=pen.colour, alpha=0.13, linewidth=0)
    ax.set_xlim(values[0], values[-1])
    ax.set_xlabel(literal(name, letters_along(ax)))
    ax.set_ylabel(literal(capitalised(term(index.label)), letters_along(ax, "y")))
    legend(ax, loc="best")
    caption(
        ax,
        f"{capitalised(term(index.label))} against {name}, over the range in which both classes "
        "have cases.",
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
    heights = (tpf, model.pooled.curves[0].tpf_at(fpf))
    areas = {"Adjusted": model.adjusted.estimate().value, "Pooled": model.pooled.estimate().value}
    entries = labels([f"{name} (AUC {area:.3f})" for name, area in areas.items()], label)
    pens, ax = styles([0, 1], color), roc_axes(ax, axes)
    for height, pen, entry in zip(heights, pens, entries, strict=True):
        points = on_axes(ax, fpf, height)
        ax.plot(*points, color=pen.colour, linestyle=pen.dashes, label=entry, zorder=3)
    if band:
        ax.fill_between(fpf, low, high, color=pens[0].colour, alpha=0.13, linewidth=0)
    legend(ax, loc="lower right")
    caption(
        ax,
        "The covariate-adjusted ROC curve, and the curve pooled over the covariates.",
        f"Shading shows the adjusted curve's pointwise {percent(confidence_level)} CIs."
        * bool(band),
    )
    return ax
