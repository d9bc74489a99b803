"""An index of one or more curves."""

from collections.abc import Sequence

import numpy as np

from binormal_ml.curves.indices import Area, Index, OptimalCost
from binormal_ml.inference.estimate import Estimate
from binormal_ml.refitting.variants import DEGENERATE_RULE
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters.base import Presenter, Sentences
from binormal_ml.resampling.estimates import Resampled
from binormal_ml.text import capitalised, number, percent


def named(index: Index) -> str:
    """As a methods paragraph has it."""
    label = "area under the curve" if index == Area() else index.label.replace(", ", " over ")
    return f"{label} [@{index.reference}]" if index.reference else label


def slopes_of(index: Index) -> tuple[Sequence[float], str] | None:
    return ([index.slope], index.rule) if isinstance(index, OptimalCost) else None


def estimate_table(estimate: Estimate) -> Table:
    how = f"{estimate.method}; {estimate.uncertainty.name} interval"
    title = f"{capitalised(estimate.index.label)} ({how})"
    return Table(title, without(estimate.columns(), "index"), estimate.confidence_level)


def estimate_sentence(estimate: Estimate) -> str:
    parts = []
    for name, value, low, high in zip(
        estimate.names, estimate.values, *estimate.limits(), strict=True
    ):
        figure = "no estimate" if np.isnan(value) else number(value, 3)
        level = percent(estimate.confidence_level)
        interval = (
            "" if np.isnan(low) else f" ({level} interval {number(low, 3)} to {number(high, 3)})"
        )
        parts.append(f"{name!r} {figure}{interval}")
    return f"{capitalised(estimate.index.label)} ({estimate.method}): {'; '.join(parts)}."


class EstimatePresenter(Presenter[Estimate]):
    heading = "Estimates"

    def findings(self) -> list[str]:
        return [estimate_sentence(self.result)]

    def blocks(self, full: bool) -> list[Block]:
        return [estimate_table(self.result)]

    def methods(self) -> Sentences:
        yield f"The {named(self.result.index)} was estimated ({self.result.method})."
        yield self.result.uncertainty.description

    def marked_slopes(self) -> tuple[Sequence[float], str] | None:
        return slopes_of(self.result.index)


class ResampledPresenter(EstimatePresenter, Presenter[Resampled]):
    result: Resampled

    def blocks(self, full: bool) -> list[Block]:
        if len(self.result.names) == 1:
            return super().blocks(full)
        title = f"Differences ({self.result.uncertainty.difference_method} interval)"
        table = Table(title, self.result.difference_columns(), self.result.confidence_level)
        return [*super().blocks(full), table]

    def methods(self) -> Sentences:
        yield from super().methods()
        uncertainty = self.result.uncertainty
        units = "Clusters" if uncertainty.analysis.ratings.clustered else "Cases"
        yield f"{units} were resampled within class, each with all its readings."
        if len(self.result.names) > 1:
            yield f"Intervals for differences were of the {uncertainty.difference_method} kind."
        if self.result.n_degenerate:
            yield DEGENERATE_RULE
