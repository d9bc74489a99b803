"""Costs, and their difference, against the slope, the prevalence or the threshold probability."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from binormal_ml.costs.comparison import OOPComparison
from binormal_ml.costs.priced import PricedSweep
from binormal_ml.costs.scenarios import Scenarios
from binormal_ml.errors import DataError
from binormal_ml.report.cost_words import CostWords
from binormal_ml.report.plots.style import (
    GREY,
    Colours,
    Labels,
    axes_or_new,
    ink,
    labels,
    legend,
    letters_along,
    line_width,
    literal,
    small_type,
    styles,
)
from binormal_ml.text import capitalised, percent, titled


def plot_oop(
    oop: PricedSweep, *, ax: Axes | None = None, color: Colours = None, label: Labels = None
) -> Axes:
    """Draw the difference in cost with its pointwise and simultaneous bands; return the axes.

    One prevalence is shown among those around it. Three or more conditions are drawn as by
    `plot_costs`. `color` is that of the line and its bands, and `label` the line's legend entry.
    """
    if not isinstance(oop, OOPComparison):
        return plot_costs(oop, ax=ax, color=color, label=label)
    colour, level = styles([0], color)[0].colour, percent(oop.confidence_level)
    ax, words = axes_or_new(ax, 5.4), CostWords(oop.scenarios)
    swept, sign = oop.scenarios.has_range, oop.scenarios.sign
    if swept or oop.scenarios.stakes:
        fine = (oop if swept else oop.nearby()).on_fine_slopes()
        x, [entry] = fine.scenarios.positions, labels(["Difference"], label)
        ax.plot(x, sign * fine.difference, color=colour, linestyle="-", label=entry)
        ax.fill_between(
            x, *sign * np.array(fine.confidence_interval()), color=colour, alpha=0.22, linewidth=0,
            label=f"{level} pointwise limits",
        )  # fmt: skip
        edges = sign * np.transpose(fine.simultaneous_band)
        lines = ax.plot(x, edges, color=colour, linewidth=line_width(0.6), linestyle=(0, (4, 2)))
        lines[0].set_label(f"{level} simultaneous band")
        _span(ax, fine.scenarios)
    if not swept:
        position = oop.scenarios.positions[0]
        ax.vlines(position, *sign * np.array(oop.confidence_interval())[:, 0], color=colour)
        [point] = ax.plot(position, sign * oop.difference[0], "o", color=colour)
        if not oop.scenarios.stakes:
            point.set_label(labels([f"Difference, with {level} interval"], label)[0])
            ax.set_xticks([position], [f"{position:.3g}"])
    ax.axhline(0, color=ink(), linewidth=line_width(0.5))
    ax.set_xlabel(words.axis_title)
    names = [titled(name, "Condition") for name in oop.names]
    title = f"Difference in {words.measure}, {' − '.join(oop.names)}"
    ax.set_ylabel(literal(title, letters_along(ax, "y")))
    _say_who_is_ahead(ax, [f"{name} {words.is_better}" for name in names[::sign]])
    legend(ax, share=0.72, loc="upper right")
    return ax


def plot_costs(
    oop: PricedSweep, *, ax: Axes | None = None, color: Colours = None, label: Labels = None
) -> Axes:
    """Draw each condition's cost beside those of calling everyone alike; return the axes.

    Against the threshold probability, these are decision curves. `color` and `label` are as in
    `plot_roc`.
    """
    if not isinstance(oop, PricedSweep):
        raise DataError(f"Expected the result of bml.compare_oop, not {type(oop).__name__}.")
    ax, words = axes_or_new(ax, 5.4), CostWords(oop.scenarios)
    fine = (oop if oop.scenarios.has_range else oop.nearby()).on_fine_slopes()
    scenarios, count = fine.scenarios, len(oop.names)
    entries = labels([literal(titled(name, "Condition"), 30) for name in oop.names], label)
    for i, (pen, entry) in enumerate(zip(styles(range(count), color), entries, strict=True)):
        values = fine.outcomes_of(i)[scenarios.measure]
        ax.plot(scenarios.positions, values, color=pen.colour, linestyle=pen.dashes, label=entry)
    alike = [scenarios.outcomes(called, called)[scenarios.measure] for called in (0.0, 1.0)]
    # The worse way of calling everyone alike soon leaves the range that matters.
    better = scenarios.sign * np.min(scenarios.sign * np.array(alike), axis=0)
    low, high = np.r_[ax.get_ylim(), better].min(), np.r_[ax.get_ylim(), better].max()
    for values, call, dashes in zip(alike, ("negative", "positive"), ("-", ":"), strict=True):
        look: dict[str, Any] = {"color": GREY, "linewidth": line_width(0.7), "linestyle": dashes}
        ax.plot(scenarios.positions, values, label=f"Everyone {call}", **look)
    ax.set_ylim(low - 0.05 * (high - low), high + 0.05 * (high - low))
    if not oop.scenarios.has_range:
        ax.axvline(oop.scenarios.positions[0], color=ink(), linewidth=line_width(0.4))
    _span(ax, scenarios)
    ax.set_xlabel(words.axis_title)
    ax.set_ylabel(capitalised(words.measure))
    legend(ax, share=0.8 if count == 2 else 0.3, loc="best")
    return ax


def _span(ax: Axes, scenarios: Scenarios) -> None:
    least, most = scenarios.positions.min(), scenarios.positions.max()
    if most > 50 * least:
        ax.set_xscale("log")
    else:
        ax.locator_params("x", nbins=6 if most > 0.1 else 4)
    ax.set_xlim(least, most)


def _say_who_is_ahead(ax: Axes, verdicts: list[str]) -> None:
    """In room made below and above the bands, which the legend shares."""
    low, high = ax.get_ylim()
    ax.set_ylim(low - 0.08 * (high - low), high + 0.3 * (high - low))
    sides = zip(verdicts, "↓↑", (0.02, 0.98), ("bottom", "top"), strict=True)
    for verdict, arrow, height, side in sides:
        text = literal(f"{arrow} {verdict}", 16)
        ax.text(0.02, height, text, transform=ax.transAxes, va=side, fontsize=small_type(ax))
