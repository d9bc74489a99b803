"""Costs, and their difference, against the slope, the prevalence or the threshold probability."""

import numpy as np
from matplotlib.axes import Axes

from binormal_ml.costs.results import Costs, OOPComparison
from binormal_ml.report.plots import style
from binormal_ml.report.plots.style import Colours, Labels, line_width, literal
from binormal_ml.text import capitalised, percent

_MEASURES = {"expected_cost": "expected cost per patient", "net_benefit": "net benefit"}


def _axes(oop: Costs, ax: Axes | None) -> tuple[Axes, Costs, str, str]:
    """The axes, the result along them, what is measured, and the rest of a caption's sentence."""
    style.require(oop, Costs, "bml.compare_oop")
    ax, scenarios = style.axes_or_new(ax, 5.4), oop.scenarios
    fine = (oop if scenarios.has_range else oop.nearby()).on_fine_slopes()
    least, most = fine.scenarios.positions.min(), fine.scenarios.positions.max()
    ax.locator_params("x", nbins=6 if most > 0.1 else 4)
    axis = scenarios.axis.replace("_", " ").replace("slope", "slope of the isocost line")
    ax.set(xscale="log" if most > 50 * least else "linear", xlim=(least, most))
    ax.set_xlabel(capitalised(axis))
    at = "that threshold" if oop.source.risks else "its optimal point"
    words = f"against the {axis}, with each test at {at}."
    if not scenarios.has_range:
        ax.axvline(scenarios.positions[0], color=style.ink(), linewidth=line_width(0.4))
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
    colour, [entry] = style.styles([0], color)[0].colour, style.labels(["Difference"], label)
    ax, fine, measure, words = _axes(oop, ax)
    assert isinstance(fine, OOPComparison)
    x, sign, level = fine.scenarios.positions, oop.scenarios.sign, percent(oop.confidence_level)
    ax.plot(x, sign * fine.difference, color=colour, linestyle="-", label=entry)
    ax.fill_between(
        x, *sign * np.array(fine.confidence_interval()), color=colour, alpha=0.22, linewidth=0,
        label=f"Pointwise {level} CI",
    )  # fmt: skip
    if oop.scenarios.has_range:
        edges = sign * np.transpose(fine.simultaneous_band)
        lines = ax.plot(x, edges, color=colour, linewidth=line_width(0.6), linestyle=(0, (4, 2)))
        lines[0].set_label(f"Simultaneous {level} band")
    ax.axhline(0, color=style.ink(), linewidth=line_width(0.5))
    names = list(map(style.arm, oop.names))
    title = f"Difference in {measure}", " − ".join(names)
    ax.set_ylabel("\n".join(map(literal, title)))
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.3 * (high - low))  # room for the legend
    style.legend(ax, loc="upper right")
    style.caption(ax, ", ".join([*title, words]), f"Values below 0 favour {names[sign < 0]}.")
    return ax


def plot_costs(
    oop: Costs, *, ax: Axes | None = None, color: Colours = None, label: Labels = None
) -> Axes:
    """Draw each condition's cost beside those of calling everyone alike; return the axes.

    Against the threshold probability, these are decision curves. `color` and `label` are as in
    `plot_roc`.
    """
    ax, fine, measure, words = _axes(oop, ax)
    scenarios, count = fine.scenarios, len(oop.names)
    entries = style.labels([literal(style.arm(name), 30) for name in oop.names], label)
    for i, (pen, entry) in enumerate(zip(style.styles(range(count), color), entries, strict=True)):
        values = fine.outcomes_of(i)[scenarios.measure]
        ax.plot(scenarios.positions, values, color=pen.colour, linestyle=pen.dashes, label=entry)
    alike = [scenarios.outcomes(called, called)[scenarios.measure] for called in (0.0, 1.0)]
    # The worse way of calling everyone alike soon leaves the range that matters.
    shown = np.r_[ax.get_ylim(), scenarios.sign * np.min(scenarios.sign * np.array(alike), axis=0)]
    for values, call, dashes in zip(alike, ("negative", "positive"), "-:", strict=True):
        ax.plot(
            scenarios.positions, values, dashes, color=style.GREY, linewidth=line_width(0.7),
            label=f"Everyone {call}",
        )  # fmt: skip
    ax.set_ylim(shown.min() - 0.05 * np.ptp(shown), shown.max() + 0.05 * np.ptp(shown))
    ax.set_ylabel(capitalised(measure))
    style.legend(ax, share=0.8 if count == 2 else 0.3, loc="best")
    style.caption(ax, f"{capitalised(measure)} {words} Grey lines give everyone the same result.")
    return ax
