"""The comparison of costs at the optimal operating points."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from binormal_ml.costs.averaged import AveragedSweep
from binormal_ml.costs.comparison import OOPComparison
from binormal_ml.costs.groups import Readers
from binormal_ml.costs.priced import PricedSweep
from binormal_ml.costs.ranking import OOPRanking
from binormal_ml.costs.scenarios import ByPrevalence, BySlope, ByThreshold
from binormal_ml.costs.sweep import CurveSweep
from binormal_ml.costs.three_part import PAPER_FPFS, ThreePart
from binormal_ml.data import checks
from binormal_ml.inference.contrasts import Comparison
from binormal_ml.report.cost_words import CostWords
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters.base import Picture, Presenter, Sentences
from binormal_ml.report.presenters.comparisons import ComparisonPresenter, differences_table, shown
from binormal_ml.report.presenters.optima import PointsPresenter, constant_columns
from binormal_ml.report.traces import Trace
from binormal_ml.text import capitalised, number, p_text, percent

P = TypeVar("P", bound=PricedSweep)
#: With more scenarios than this, a panel's tables of each reader's optimum are left to CSV.
_MAX_READER_SCENARIOS = 7


class PricedPresenter(Presenter[P]):
    """What two conditions and more have in common."""

    heading = "Costs at the optimal operating points"
    answers = leads = full_on_page = True

    def __init__(self, result: P) -> None:
        super().__init__(result)
        self.words, self.level = CostWords(result.scenarios), percent(result.confidence_level)
        sweep = result.sweep
        group = sweep.group if isinstance(sweep, AveragedSweep) else None
        self.panel = group if isinstance(group, Readers) else None

    @property
    def _shows_points(self) -> bool:
        """Three or more curves' own points are a result apart."""
        return len(self.result.names) == 2 or self.panel is not None

    def _main_table(self) -> Table:
        raise NotImplementedError

    def _setting(self) -> Sentences:
        oop = self.result
        if oop.scenarios.stakes:
            yield f"This is for {self.words.setting()}, with each test at its best cutoff."
        yield from self.words.study_costs(oop.names, oop.study_costs)
        if self._shows_points:
            yield from PointsPresenter(oop.points).advice()

    def _paragraphs(self, answer: Iterable[str]) -> list[str]:
        """The answer, then what it assumes and how to act on it."""
        return [text for text in (" ".join(answer), " ".join(self._setting())) if text]

    def _remarks(self) -> Sentences:
        oop, sweep = self.result, self.result.sweep
        if isinstance(oop.scenarios, BySlope):
            if oop.lam != 1:
                yield f"Costs are scaled by λ = {oop.lam:g}."
            else:
                yield (
                    "A cost is slope × FPF − TPF, so 0.01 is worth one point of sensitivity. For "
                    "costs a patient, give the prevalence and the costs of the two errors."
                )
        if self.panel:
            others = (
                "readers like them" if self.panel.readers == "random" else "these readers alone"
            )
            yield f"Figures are means of the readers' own optima, and hold for {others}."
        if isinstance(sweep, AveragedSweep) and not sweep.is_fitted:
            yield "With no model, a cost is that of a cutoff chosen here, on new cases."

    def _outcomes(self) -> Table:
        oop = self.result
        columns = without(oop.outcome_columns(), *constant_columns(oop.scenarios))
        return self.words.table(
            "What each choice means for patients", columns, oop.confidence_level
        )

    def _blocks(self, full: bool, every_reader: bool) -> list[Block]:
        oop = self.result
        blocks: list[Block] = [self._main_table()]
        if oop.scenarios.stakes and (full or not oop.scenarios.has_range):
            blocks.insert(1 if oop.scenarios.has_range else 0, self._outcomes())
        if remarks := " ".join(self._remarks()):
            blocks.append(remarks)
        if (full or not oop.scenarios.has_range) and every_reader and self._shows_points:
            blocks += PointsPresenter(oop.points).blocks(False)
        return blocks

    def blocks(self, full: bool) -> list[Block]:
        few = len(self.result.slopes) <= _MAX_READER_SCENARIOS
        return self._blocks(full, few or not self.panel)

    def tables(self, full: bool) -> list[Table]:
        blocks = self._blocks(full or bool(self.panel), True)
        return [block for block in blocks if isinstance(block, Table)]

    def methods(self) -> Sentences:
        oop, sweep = self.result, self.result.sweep
        yield from PointsPresenter(oop.points).methods()
        yield from self.words.study_costs(oop.names, oop.study_costs)
        if self.panel and isinstance(sweep, AveragedSweep):
            yield (
                f"Costs were averaged over readers ({oop.design}) and compared, two-sided, by the "
                f"Obuchowski-Rockette method [@obuchowski_rockette], with {self.panel.readers} "
                f"readers, random cases, {'jackknife' if sweep.is_fitted else 'bootstrap'} "
                "covariances and Hillis's degrees of freedom [@hillis]."
            )
            if sweep.is_fitted and sweep.small_sample:
                yield (
                    "The test also allowed for the jackknife's estimate of bias, and for the "
                    "uncertainty of the variance between cases."
                )
        else:
            how = sweep.difference_at(oop.slopes, 0, 1).name
            yield f"Those points' costs were compared, two-sided, by {how} ({oop.design})."
        if oop.scenarios.has_range:
            yield (
                f"A simultaneous {self.level} band allowed for all the {self.words.axes} at once "
                "[@naiman]."
            )

    def curves(self) -> Any:
        return PointsPresenter(self.result.points).curves()

    def marked_slopes(self) -> tuple[Sequence[float], str]:
        return PointsPresenter(self.result.points).marked_slopes()

    def marked_cutoffs(self) -> PricedSweep:
        return self.result

    def traces(self, confidence_level: float) -> list[Trace]:
        return PointsPresenter(self.result.points).traces(confidence_level)

    def _costs_picture(self) -> Picture:
        caption = (
            f"The {self.words.measure} of each test at its optimal point, and of calling everyone "
            "alike."
        )
        return Picture("plot_costs", [self.result], caption)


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
        step = 1 if difference > 0 else -1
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


class RankingPresenter(PricedPresenter[OOPRanking]):
    def _in_one_scenario(self) -> Sentences:
        ranking, words = self.result, self.words
        table, best = ranking.columns(), ranking.cheapest[0]
        value = table[ranking.scenarios.measure][ranking.names.index(best)]
        where = "" if ranking.scenarios.stakes else f" {words.stretch(*ranking.slopes[[0, 0]])}"
        yield f"{best!r} {words.is_best}{where}, with a {words.measure} of {words.amount(value)}."
        savings = [
            f"{words.amount(table['difference'][i])} over {name!r} "
            f"({words.amount(table['low'][i])} to {words.amount(table['high'][i])})"
            for i, name in enumerate(ranking.names)
            if name != best
        ]
        verb = "saves" if ranking.scenarios.sign > 0 else "gains"
        yield f"It {verb} {'; '.join(savings)}. These {self.level} intervals hold together."
        if rivals := ranking.contenders[0]:
            yield f"{checks.listed(rivals, len(rivals))} cannot be told from it."
        else:
            yield "It is significantly better than every other."

    def _along_the_range(self) -> Sentences:
        ranking, words = self.result, self.words
        for name, low, high in words.in_order(ranking.cheapest_ranges):
            yield f"{name!r} {words.is_best} {words.stretch(low, high)}."
        dearer = ranking.dearer_ranges()
        for name, stretches in dearer.items():
            if stretches:
                where = " and ".join(words.stretch(*ends) for ends in words.in_order(stretches))
                yield f"{name!r} is significantly worse than the best {where}."
        if not any(dearer.values()):
            yield f"No other can be told from the best at any {words.axis} listed."
        elif any(ranking.contenders):
            yield "Apart from that, none can be told from the best."

    def findings(self) -> list[str]:
        swept = self.result.scenarios.has_range
        sentences = self._along_the_range() if swept else self._in_one_scenario()
        return self._paragraphs(sentences)

    def _main_table(self) -> Table:
        ranking, scenarios = self.result, self.result.scenarios
        how = f"{ranking.design}; allowing for all {len(ranking.pairwise)} pairs"
        if not scenarios.has_range:
            kept = (
                "condition",
                "versus",
                "cost",
                "difference",
                "low",
                "high",
                "adjusted_pvalue",
                "verdict",
            )
            columns = {name: values for name, values in ranking.columns().items() if name in kept}
            title = f"Excess cost over the best ({how})"
            return self.words.table(title, columns, ranking.confidence_level)
        measures = {
            f"{name!r}": ranking.outcomes_of(i)[scenarios.measure]
            for i, name in enumerate(ranking.names)
        }
        columns = {scenarios.axis.replace("_", " "): scenarios.positions} | measures
        columns["best"] = ranking.cheapest
        columns["cannot be told from it"] = [", ".join(names) for names in ranking.contenders]
        title = f"{capitalised(self.words.measure)} at the optimal points ({how})"
        digits = dict.fromkeys(measures, self.words.decimals)
        return Table(
            title, columns, digits=self.words.axis_decimals, other_digits=digits, verbatim=True
        )

    def _blocks(self, full: bool, every_reader: bool) -> list[Block]:
        blocks, ranking = super()._blocks(full, every_reader), self.result
        if full and ranking.scenarios.has_range:
            table = self.words.table(
                "Excess cost over the best", ranking.columns(), ranking.confidence_level
            )
            blocks.append(table)
        return blocks

    def methods(self) -> Sentences:
        yield from super().methods()
        yield "Each condition was set against the best, with Bonferroni's allowance for all pairs."

    def pictures(self, axes: str) -> list[Picture]:
        return [self._costs_picture()]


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
