"""Costs, and their difference, against the slope, the prevalence or the threshold probability."""

import numpy as np
from matplotlib.axes import Axes

from binormal_ml.costs.results import Costs, OOPComparison
from binormal_ml.inference.words import name_of
from binormal_ml.report.plots.style import (
    GREY,
    Colours,
    Labels,
    axes_or_new,
    caption,
    legend,
    line_width,
    literal,
    pens,
    reference_line,
    require,
)
from binormal_ml.text import capitalised, percent

_MEASURES = {"expected_cost": "expected cost per patient", "net_benefit": "net benefit"}


def _axes(oop: Costs, ax: Axes | None) -> tuple[Axes, Costs, str, str]:
    """The axes, the result along them, what is measured, and the rest of a caption's sentence."""
    require(oop, Costs, "bml.compare_oop")
    ax, scenarios = axes_or_new(ax, 5.4), oop.scenarios
    fine = (oop if scenarios.has_range else oop.nearby()).on_fine_slopes()
    least, most = fine.scenarios.positions.min(), fine.scenarios.positions.max()
    ax.locator_params("x", nbins=6 if most > 0.1 else 4)
    axis = scenarios.axis.replace("_", " ").replace("slope", "slope of the isocost line")
    ax.set(xscale="log" if most > 50 * least else "linear", xlim=(least, most))
    ax.set_xlabel(capitalised(axis))
    at = "that threshold" if oop.source.risks else "its optimal point"
    words = f"against the {axis}, with each test at {at}."
    if not scenarios.has_range:
        ax.axvline(scenarios.positions[0], **reference_line(0.4))
        words += f" The vertical line is at {scenarios.positions[0]:.3g}, which was analysed."
    return ax, fine, _MEASURES.get(scenarios.measure, "cost"), words


def plot_oop(
    oop: Costs, *, ax: Axes | None = None, color: Colours = None, label: Labels = None
) -> Axes:
    """Draw the difference in cost with its pointwise and simultaneous bands; return the axes.

    One prevalence or slope is shown among those around it. Three or more conditions are drawn as by
    `plot_costs`. `color` is that of the line and its bands, and `label` the line's legend entry.
    """
    if not isinstance(oop, OOPComparison):
        return plot_costs(oop, ax=ax, color=color, label=label)
    [pen] = pens(["Difference"], color, label)
    ax, fine, measure, words = _axes(oop, ax)
    assert isinstance(fine, OOPComparison)
    x, sign, level = fine.scenarios.positions, oop.scenarios.sign, percent(oop.confidence_level)
    pen.line(ax, x, sign * fine.difference, ls="-")
    limits = sign * np.array(fine.confidence_interval())
    pen.shade(ax, x, *limits, alpha=0.22, label=f"Pointwise {level} CI")
    if oop.scenarios.has_range:
        for edge, entry in zip(
            fine.simultaneous_band, (f"Simultaneous {level} band", None), strict=True
        ):
            pen.line(ax, x, sign * edge, lw=line_width(0.6), ls=(0, (4, 2)), label=entry)
    ax.axhline(0, **reference_line(0.5))
    names = list(map(name_of, oop.names))
    title = f"Difference in {measure}", " − ".join(names)
    ax.set_ylabel("\n".join(map(literal, title)))
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.3 * (high - low))  # room for the legend
    legend(ax, loc="upper right")
    caption(ax, ", ".join([*title, words]), f"Values below 0 favour {names[sign < 0]}.")
    return ax


def plot_costs(
    oop: Costs, *, ax: Axes | None = None, color: Colours = None, label: Labels = None
) -> Axes:
    """Draw each condition's cost beside those of calling everyone alike; return the axes.

    Against the threshold probability, these are decision curves. `color` and `label` are as in
    `plot_roc`.
    """
    ax, fine, measure, words = _axes(oop, ax)
    scenarios, names = fine.scenarios, [literal(name_of(name), 30) for name in oop.names]
    for i, pen in enumerate(pens(names, color, label)):
        pen.line(ax, scenarios.positions, fine.outcomes_of(i)[scenarios.measure])
    alike = [scenarios.outcomes(called, called)[scenarios.measure] for called in (0.0, 1.0)]
    # The worse way of calling everyone alike soon leaves the range that matters.
    shown = np.r_[ax.get_ylim(), scenarios.sign * np.min(scenarios.sign * np.array(alike), axis=0)]
    for values, call, dashes in zip(alike, ("negative", "positive"), "-:", strict=True):
        ax.plot(
            scenarios.positions, values, dashes, color=GREY, linewidth=line_width(0.7),
            label=f"Everyone {call}",
        )  # fmt: skip
    ax.set_ylim(shown.min() - 0.05 * np.ptp(shown), shown.max() + 0.05 * np.ptp(shown))
    ax.set_ylabel(capitalised(measure))
    legend(ax, share=0.8 if len(names) == 2 else 0.3, loc="best")
    caption(ax, f"{capitalised(measure)} {words} Grey lines give everyone the same result.")
    return ax
