"""Optimal operating points, and the comparison of their costs."""

from collections.abc import Sequence

import numpy as np

from binormal_ml.costs.comparison import OOPComparison
from binormal_ml.costs.optimal_points import OptimalPoints
from binormal_ml.costs.three_part import PAPER_FPFS, ThreePart
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.inference.contrasts import Comparison
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters.base import Picture, Presenter, Sentences
from binormal_ml.report.presenters.comparisons import ComparisonPresenter, differences_table, shown
from binormal_ml.text import number, p_text, percent


class PointsPresenter(Presenter[OptimalPoints]):
    heading = "Optimal operating points"

    def blocks(self, full: bool) -> list[Block]:
        tables: list[Block] = []
        for name, columns in self.result.by_condition().items():
            title = (
                f"Optimal points of {name!r}, with {percent(self.result.confidence_level)} limits"
            )
            if "positive_if" in columns:
                title += ", and the cutoff to use"
            if not full:
                columns = without(columns, "fitted_sensitivity", "fitted_specificity")
            tables.append(Table(title, columns, digits=3))
        return tables

    def methods(self) -> Sentences:
        low, high = self.result.slopes.min(), self.result.slopes.max()
        slopes = f"slope {low:.3g}" if low == high else f"slopes from {low:.3g} to {high:.3g}"
        where = "the point of least expected cost, corners included"
        if self.result.rule == "tangent":
            where = "the point of tangency with the isocost line"
        yield f"For isocost {slopes}, a curve's optimal operating point was {where} [@halpern]."

    def curves(self) -> CurveSet:
        return self.result.curves

    def marked_slopes(self) -> tuple[Sequence[float], str]:
        return self.result.slopes.tolist(), self.result.rule


class CostsPresenter(Presenter[OOPComparison]):
    heading = "Costs at the optimal operating points"
    answers = True
    full_on_page = True

    def _where_shown(self, simultaneous: bool) -> str:
        parts = [
            f"{name!r} costs significantly less "
            + (f"at slope {low:.3g}" if low == high else f"from slope {low:.3g} to {high:.3g}")
            for name, low, high in self.result.significant_ranges(simultaneous)
        ]
        return "; ".join(parts) or "neither costs significantly less"

    def findings(self) -> list[str]:
        oop = self.result
        least, most = oop.slopes.min(), oop.slopes.max()
        if least < most:
            return [
                f"Allowing for all slopes from {least:.3g} to {most:.3g} at once, "
                f"{self._where_shown(True)}. Taking each slope alone, {self._where_shown(False)}."
            ]
        (first, second), (low, high) = oop.names, oop.confidence_interval()
        return [
            f"At the optimal points, {self._where_shown(False)}: {first!r} − {second!r} is "
            f"{number(oop.difference[0])} ({percent(oop.confidence_level)} interval "
            f"{number(low[0])} to {number(high[0])}; two-sided {p_text(oop.pvalue[0])})."
        ]

    def _table(self) -> Table:
        oop = self.result
        columns = shown(oop.columns(), "condition", "versus", "index")
        if len(oop.slopes) > 1:
            columns["simultaneous_pvalue"] = oop.simultaneous_pvalue
        if oop.classical is not oop:
            columns = without(columns, "statistic")
            columns |= {
                "halpern_z": oop.classical.statistic,
                "halpern_pvalue": oop.classical.pvalue,
            }
        title = (
            f"Costs at the optimal points: 1 is {oop.names[0]!r}, 2 is {oop.names[1]!r} "
            f"({oop.design}; {percent(oop.confidence_level)} limits)"
        )
        return Table(title, columns, digits=3, other_digits={"halpern_z": 2, "statistic": 2})

    def _remarks(self) -> Sentences:
        oop = self.result
        if len(oop.crossings):
            changes = ", ".join(f"{slope:.3g}" for slope in oop.crossings)
            cheaper = oop.names[int(oop.sweep.leads[1][0] > 0)]
            yield f"The estimated costs cross at slope {changes}. {cheaper!r} starts lower."
        if oop.study_cost_difference or oop.lam != 1:
            yield (
                f"Costs are scaled by λ = {oop.lam:g}, and the difference includes "
                f"{oop.study_cost_difference:g} for the tests' own costs."
            )
        if oop.classical is not oop:
            yield "Halpern's Z and its p are listed for comparison with the paper's method."
        if np.isnan(oop.classical.pvalue).any():
            yield "Halpern's Z does not exist where both optima are at a corner, or without a fit."

    def blocks(self, full: bool) -> list[Block]:
        remarks = " ".join(self._remarks())
        details = PointsPresenter(self.result.points).blocks(False) if full else []
        return [self._table(), *([remarks] if remarks else []), *details]

    def methods(self) -> Sentences:
        oop = self.result
        yield from PointsPresenter(oop.points).methods()
        yield f"Those points' costs were compared, two-sided, by {oop.basis.name} ({oop.design})."
        if oop.study_cost_difference:
            yield f"The tests' own costs differed by {oop.study_cost_difference:g}, λ {oop.lam:g}."
        if np.ptp(oop.slopes):
            level = percent(oop.confidence_level)
            yield f"A simultaneous {level} band allowed for all the slopes at once [@naiman]."

    def curves(self) -> CurveSet:
        return self.result.points.curves

    def marked_slopes(self) -> tuple[Sequence[float], str]:
        return PointsPresenter(self.result.points).marked_slopes()

    def pictures(self, axes: str) -> list[Picture]:
        first, second = self.result.names
        caption = f"Cost at the optimal point of {first} less that of {second}; lower is better."
        if np.ptp(self.result.slopes):
            caption += " Where the dashed band excludes 0, the difference is significant even"
            caption += " allowing for all the slopes shown."
        return [Picture("plot_oop", [self.result], caption)]


class ThreePartPresenter(Presenter[ThreePart]):
    heading = "Comparison"
    answers = True

    def findings(self) -> list[str]:
        return [self.result.area.conclusion, self.result.oop.conclusion]

    def _table(self, title: str, tests: Sequence[Comparison], full: bool, **rows: object) -> Table:
        first, second = tests[0].names
        figures = differences_table(tests, title, full)
        values = {f"estimate{i + 1}": [test.values[i] for test in tests] for i in range(2)}
        columns = rows | values | without(figures.columns, "condition", "versus")
        title += f": 1 is {first!r}, 2 is {second!r} ({tests[0].method})"
        return Table(title, columns, figures.level, other_digits={"fpf": 1})

    def blocks(self, full: bool) -> list[Block]:
        return [
            self._table("Areas", [self.result.area], True),
            self._table(
                "TPFs at fixed FPF, each tested alone", self.result.tpfs, full, fpf=PAPER_FPFS
            ),
            *CostsPresenter(self.result.oop).blocks(full),
        ]

    def methods(self) -> Sentences:
        yield from ComparisonPresenter(self.result.area).methods()
        yield f"TPFs were compared at FPFs from 0.1 to 0.9 by {self.result.tpfs[0].basis.name}."
        yield from CostsPresenter(self.result.oop).methods()
