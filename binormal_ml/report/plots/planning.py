"""A plan's power, or its interval's width, against the number of cases."""

import numpy as np
from matplotlib.axes import Axes

from binormal_ml.errors import DataError
from binormal_ml.planning.plan import Plan
from binormal_ml.report.plots.style import (
    Colours,
    Labels,
    axes_or_new,
    ink,
    labels,
    legend,
    line_width,
    paper,
    styles,
)
from binormal_ml.text import percent


def plot_power(
    plan: Plan, *, ax: Axes | None = None, color: Colours = None, label: Labels = None
) -> Axes:
    """Draw a line for each of a few numbers of readers, and mark the plan; return the axes.

    `color` and `label` are one for all the lines, or one for each.
    """
    if not isinstance(plan, Plan):
        raise DataError(
            f"Expected the result of bml.power or bml.sample_size, not {type(plan).__name__}."
        )
    curves = {name: np.array(values) for name, values in plan.curves().items()}
    panels, measure = np.unique(curves["n_readers"]), plan.measure
    pens = styles(range(len(panels)), color)
    entries = labels([f"{r} reader" if r == 1 else f"{r} readers" for r in panels], label)
    ax = axes_or_new(ax, 5.4)
    for panel, pen, entry in zip(panels, pens, entries, strict=True):
        rows = curves["n_readers"] == panel
        x, y = curves["n_cases"][rows], curves[measure][rows]
        ax.plot(x, y, color=pen.colour, linestyle=pen.dashes, label=entry)
        if panel == plan.n_readers and plan.n_cases is not None:
            ax.plot(plan.n_cases, getattr(plan, measure), "o", color=pen.colour, zorder=3)
    if plan.simulated is not None and plan.n_cases is not None:
        ax.plot(
            plan.n_cases, getattr(plan.simulated, measure), "D", color=ink(),
            markerfacecolor=paper(ax), label="Simulated",
        )  # fmt: skip
    if goal := getattr(plan.goal, measure):
        ax.axhline(goal, color=ink(), linewidth=line_width(0.5), linestyle=(0, (1, 2)))
    ax.set_xlim(left=0)
    ax.set_xlabel("Cases for each condition" if plan.design.independent else "Cases")
    if measure == "power":
        ax.set(ylim=(0, 1.01), ylabel="Power")
        legend(ax, loc="lower right")
    else:
        ax.set_ylim(bottom=0)
        ax.set_ylabel(f"Width of the {percent(plan.goal.hypothesis.confidence_level)} interval")
        legend(ax, loc="upper right")
    return ax
