"""A plan's power, or its interval's width, against the number of cases."""

import numpy as np
from matplotlib.axes import Axes

from binormal_ml.planning.plan import Plan
from binormal_ml.report.plots.style import (
    Colours,
    Labels,
    axes_or_new,
    caption,
    ink,
    legend,
    pens,
    reference_line,
    require,
)
from binormal_ml.text import counted, percent


def plot_power(
    plan: Plan, *, ax: Axes | None = None, color: Colours = None, label: Labels = None
) -> Axes:
    """Draw a line for each of a few numbers of readers, and mark the plan; return the axes.

    `color` and `label` are one for all the lines, or one for each.
    """
    require(plan, Plan, "bml.power or bml.sample_size")
    study, measure = plan.study, plan.measure
    curves = {name: np.array(values) for name, values in plan.curves().items()}
    panels = np.unique(curves["n_readers"])
    lines = pens([counted(int(r), "reader") for r in panels], color, label)
    ax = axes_or_new(ax, 5.4)
    for r, pen in zip(panels, lines, strict=True):
        x, y = (curves[name][curves["n_readers"] == r] for name in ("n_cases", measure))
        pen.line(ax, x, y, label=pen.label if study.readers or label else None)
        if r == plan.n_readers and plan.n_cases:
            ax.plot(plan.n_cases, getattr(plan, measure), "o", color=pen.colour, zorder=3)
    if plan.simulated:
        found = study.n_cases, getattr(plan.simulated, measure)
        ax.plot(
            *found,
            "D",
            color=ink(),
            markerfacecolor=ax.get_facecolor(),
            label="Check by simulation",
        )
    if study.target:
        ax.axhline(study.target, linestyle=(0, (1, 2)), **reference_line(0.5))
    level = percent(study.endpoints[0].hypothesis.confidence_level)
    quantity = "Power" if measure == "power" else f"Expected width of the {level} CI"
    ax.set(xlim=0, ylim=(0, 1.01 if measure == "power" else None), ylabel=quantity)
    ax.set_xlabel("Cases for each condition" if study.independent else "Cases")
    legend(ax, loc="lower right" if measure == "power" else "upper right")
    caption(
        ax,
        f"{quantity} against the number of cases.",
        "The filled marker is the plan." * plan.complete,
        "The lines are the formula's, scaled to agree with its simulation." * bool(plan.simulation),
        "The dotted line is the goal." * bool(study.target),
    )
    return ax
