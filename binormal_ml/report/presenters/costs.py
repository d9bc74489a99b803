"""The comparison of costs at the optimal operating points."""

from collections.abc import Sequence

import numpy as np

from binormal_ml.costs.comparison import OOPComparison
from binormal_ml.costs.scenarios import ByPrevalence, ByThreshold
from binormal_ml.costs.sweep import CurveSweep
from binormal_ml.costs.three_part import PAPER_FPFS, ThreePart
from binormal_ml.inference.contrasts import Comparison
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters.base import Picture, Presenter, Sentences
from binormal_ml.report.presenters.comparisons import ComparisonPresenter, differences_table, shown
from binormal_ml.report.presenters.priced import PricedPresenter
from binormal_ml.text import capitalised, number, p_text


class CostsPresenter(PricedPresenter[OOPComparison]):
    def _where_shown(self, simultaneous: bool) -> str:
        parts = [
            f"{name!r} {self.words.is_shown_better} {self.words.stretch(low, high)}"
            for name, low, high in self.words.in_order(self.result.significant_ranges(simultaneous))
        ]
        return "; ".join(parts) or f"neither {self.words.is_shown_better}"

    def _saving(self, row: int) -> str:
        """The difference in one scenario, as what the better test saves."""
        oop, amount = self.result, self.words.amount
        difference, limits = oop.difference[row], np.array(oop.confidence_interval())[:, row]
        step = 1 if np.nan_to_num(difference, nan=limits.sum()) > 0 else -1
        (worse, better), (low, high) = oop.names[::step], (step * limits)[::step]
        verb, unit = (
            ("saves", "a patient") if oop.scenarios.sign > 0 else ("gains", "in net benefit")
        )
        interval = f"{self.level} interval {amount(low)} to {amount(high)}"
        interval += f"; two-sided {p_text(oop.pvalue[row])}"
        if np.isnan(difference):
            return f"what {better!r} {verb} {unit} over {worse!r} has no estimate ({interval})"
        return f"{better!r} {verb} {amount(abs(difference))} {unit} over {worse!r} ({interval})"

    def _for_patients(self) -> Sentences:
        oop, amount = self.result, self.words.amount
        first, second = oop.outcomes_of(0), oop.outcomes_of(1)
        if np.isnan(oop.difference[0]):
            return
        step = 1 if oop.difference[0] > 0 else -1
        changes = []
        for key, noun in (("misses", "misses"), ("false_alarms", "false alarms")):
            fall = step * (first[key][0] - second[key][0])
            count = number(abs(fall), 1 if abs(fall) >= 1 else 2)
            changes.append(f"{count} {'fewer' if fall >= 0 else 'more'} {noun}")
        yield f"In 1,000 patients, {oop.names[int(step > 0)]!r} has {' and '.join(changes)}."
        if isinstance(oop.scenarios, ByPrevalence):
            costs, alike = oop.expected_cost[0], oop.without_a_test()
            yield (
                f"The expected cost a patient is {amount(costs[0])} with {oop.names[0]!r} and "
                f"{amount(costs[1])} with {oop.names[1]!r}, against "
                f"{amount(alike['all_negative'][0])} for calling everyone negative and "
                f"{amount(alike['all_positive'][0])} for calling everyone positive."
            )
            if costs.min() >= min(np.ravel(list(alike.values()))) - 1e-12 * np.max(oop.lam):
                yield "Neither test does better than calling everyone alike."

    def findings(self) -> list[str]:
        oop, words = self.result, self.words
        over = f"Over {len(self.panel.panel.readers)} readers, " if self.panel else ""
        if oop.scenarios.has_range:
            sentences = [
                f"{over}{'allowing' if over else 'Allowing'} for all {words.whole_range} at once, "
                f"{self._where_shown(True)}. Taking each {words.axis} alone, "
                f"{self._where_shown(False)}."
            ]
            if oop.scenarios.stakes:
                row = int(np.argsort(oop.slopes)[len(oop.slopes) // 2])
                where = words.stretch(oop.slopes[row], oop.slopes[row])
                sentences.append(f"In the middle, {where}, {self._saving(row)}.")
        elif oop.scenarios.stakes:
            shown = bool(oop.significant_ranges(False))
            verdict = [] if shown else ["That is not significant: either test may be the better."]
            sentences = [f"{over}{self._saving(0)}.", *verdict, *self._for_patients()]
            sentences[0] = capitalised(sentences[0])
        else:
            (first, second), (low, high) = oop.names, oop.confidence_interval()
            sentences = [
                f"{over}{'at' if over else 'At'} the optimal points, {self._where_shown(False)}: "
                f"{first!r} − {second!r} is {number(oop.difference[0])} ({self.level} interval "
                f"{number(low[0])} to {number(high[0])}; two-sided {p_text(oop.pvalue[0])})."
            ]
        return self._paragraphs(sentences)

    @property
    def _has_halpern(self) -> bool:
        return (
            isinstance(self.result.sweep, CurveSweep) and self.result.classical is not self.result
        )

    def _main_table(self) -> Table:
        oop, scenarios = self.result, self.result.scenarios
        columns = shown(oop.columns(), "condition", "versus", "index")
        if scenarios.stakes:
            names = ["fpf", "tpf", "cost", "misses", "false_alarms"]
            if not scenarios.has_range:
                names.append(scenarios.measure)
                columns = without(columns, "all_negative", "all_positive")
            columns = without(columns, *(name + i for name in names for i in "12"))
        if scenarios.sign < 0:  # a gain in net benefit is a fall in cost
            flipped = {
                "difference": "difference",
                "low": "high",
                "high": "low",
                "statistic": "statistic",
            }
            columns |= {name: -columns[source] for name, source in flipped.items()}
        if scenarios.has_range:
            columns["simultaneous_pvalue"] = oop.simultaneous_pvalue
        if self._has_halpern:
            columns = without(columns, "statistic")
            columns["halpern_z"] = scenarios.sign * oop.classical.statistic
            columns["halpern_pvalue"] = oop.classical.pvalue
        subject = capitalised(self.words.measure) if scenarios.stakes else "Costs"
        title = (
            f"{subject} at the optimal points: 1 is {oop.names[0]!r}, 2 is {oop.names[1]!r} "
            f"({oop.design}; {self.level} limits)"
        )
        return self.words.table(title, columns)

    def _remarks(self) -> Sentences:
        oop = self.result
        if len(oop.crossings):
            parts = [
                f"{name!r} {self.words.stretch(*ends)}"
                for name, *ends in self.words.in_order(oop.cheapest_ranges)
            ]
            yield f"The estimates cross. They favour {'; '.join(parts)}."
        yield from super()._remarks()
        if self._has_halpern:
            yield "Halpern's Z and its p are listed for comparison with the paper's method."
        if isinstance(oop.sweep, CurveSweep) and np.isnan(oop.classical.pvalue).any():
            yield "Halpern's Z does not exist where both optima are at a corner, or without a fit."

    def pictures(self, axes: str) -> list[Picture]:
        (first, second), scenarios = self.result.names, self.result.scenarios
        caption = (
            f"The {self.words.measure} of {first} less that of {second}, at their optimal points."
        )
        if scenarios.has_range or scenarios.stakes:
            caption += " Where the dashed band excludes 0, the difference is significant even"
            caption += f" allowing for all the {self.words.axes} shown."
        if scenarios.stakes and not scenarios.has_range:
            caption += f" The dot is for {self.words.setting()}."
        decision_curves = [self._costs_picture()] if isinstance(scenarios, ByThreshold) else []
        return [Picture("plot_oop", [self.result], caption), *decision_curves]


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
