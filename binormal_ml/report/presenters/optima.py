"""Optimal operating points with their cutoffs, and the points that were really used."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from binormal_ml.costs.averaged import ReaderPoints
from binormal_ml.costs.groups import Readers
from binormal_ml.costs.optimal_points import Optima
from binormal_ml.costs.practice import OperatingCosts
from binormal_ml.costs.scenarios import ByThreshold, Scenarios
from binormal_ml.data import checks
from binormal_ml.report.cost_words import CostWords
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters.base import Presenter, Sentences
from binormal_ml.report.traces import Trace, curves_behind, traces_of
from binormal_ml.results import Columns, filled
from binormal_ml.text import percent

#: With more different cutoffs than this among the readers, a sentence does not list them.
_MAX_RULES = 3
_MAX_MARKED_CURVES = 3
RESAMPLED_CHOICE = (
    "A cutoff was chosen on each empirical curve, and its cost on new cases was estimated from "
    "2,000 bootstrap resamples, by taking off the optimism of that choice [@efron_optimism]."
)


def constant_columns(scenarios: Scenarios) -> tuple[str, ...]:
    """Those that a table can do without, as its title or a sentence has them."""
    if not scenarios.stakes:
        return ()
    return ("slope",) if scenarios.has_range else ("slope", scenarios.axis)


class PointsPresenter(Presenter[Optima]):
    heading = "Optimal operating points"
    answers = leads = True

    @property
    def words(self) -> CostWords:
        return CostWords(self.result.scenarios)

    def findings(self) -> list[str]:
        advice = " ".join(self.advice())
        return [f"{advice} This is for {self.words.setting()}."] if advice else []

    def advice(self) -> Sentences:
        """For one scenario: the cutoffs to use, and any optimum that lies beyond the data."""
        if self.result.scenarios.has_range:
            return
        tables = {name: filled(table) for name, table in self.result.by_condition().items()}
        tables = {name: table for name, table in tables.items() if "positive_if" in table}
        for name, table in tables.items():
            yield _advice(name, table)
        beyond = [
            name
            for name, table in tables.items()
            if all(table["beyond_data"]) and 0 < np.mean([table["fpf"], table["tpf"]]) < 1
        ]
        if beyond:
            yield (
                f"The optimum of {checks.listed(beyond)} lies beyond every observed point, so none "
                "of the cutoffs that were tried reaches it."
            )

    def _table(self, name: str, columns: Columns, full: bool) -> Table:
        title = f"Optimal points of {name!r}"
        if "fpf_low" in columns:
            title += f", with {percent(self.result.confidence_level)} limits"
        if "positive_if" in columns:
            title += ", and the cutoff to use"
        omitted = list(constant_columns(self.result.scenarios))
        if not full:
            omitted += ["fitted_sensitivity", "fitted_specificity", "misses", "false_alarms"]
        for optional in ("reader", "passed_over"):
            if not any(columns.get(optional, ())):
                omitted.append(optional)
        return self.words.table(title, without(columns, *omitted))

    def blocks(self, full: bool) -> list[Block]:
        tables = self.result.by_condition()
        blocks: list[Block] = [self._table(name, table, full) for name, table in tables.items()]
        meanings = {
            "beyond_data": "Beyond data: the optimum is stricter, or laxer, than every observed "
            "point.",
            "passed_over": "Passed over: the cutoff that the curve favours does worse on these "
            "cases than calling everyone alike, and is not the one advised.",
        }
        flagged = [
            meaning
            for column, meaning in meanings.items()
            if any(np.any(table.get(column, False)) for table in tables.values())
        ]
        return [*blocks, " ".join(flagged)] if flagged else blocks

    def methods(self) -> Sentences:
        points = self.result
        where = "the point of least expected cost, corners included"
        if points.rule == "tangent":
            where = "the point of tangency with the isocost line"
        setting = self.words.setting()
        yield f"For {setting}, a curve's optimal operating point was {where} [@halpern]."
        if isinstance(points.scenarios, ByThreshold):
            yield "Costs were expressed as net benefit [@vickers]."
        if isinstance(points, ReaderPoints):
            if points.sweep.is_fitted:
                yield f"Each reader's curves were fitted with {points.sweep.model.phrase}."
            else:
                yield RESAMPLED_CHOICE

    def curves(self) -> Any:
        return curves_behind(self.result)

    def traces(self, confidence_level: float) -> list[Trace]:
        """Only a panel's mean curves have no other result to come from."""
        points = self.result
        of_panel = isinstance(points, ReaderPoints) and isinstance(points.sweep.group, Readers)
        return traces_of([points]) if of_panel else []

    def marked_slopes(self) -> tuple[Sequence[float], str]:
        """Many curves leave room for only one."""
        points = self.result
        crowded = points.scenarios.has_range and len(points.names) > _MAX_MARKED_CURVES
        return [] if crowded else points.slopes.tolist(), points.rule

    def marked_cutoffs(self) -> Optima:
        return self.result


def _advice(name: str, table: Columns) -> str:
    rules = Counter[str](table["positive_if"])
    if any(table.get("reader", ())):
        total = rules.total()
        counts = " or ".join(f"{rule} ({n} of {total} readers)" for rule, n in rules.most_common())
        if len(rules) == 1:
            counts = f"{next(iter(rules))} for every reader"
        elif len(rules) > _MAX_RULES:
            counts = "each reader's own, as listed"
        return f"With {name!r}, the cutoff to use is {counts}."
    sensitivity, specificity = table["sensitivity"][0], table["specificity"][0]
    if {sensitivity, specificity} == {0, 1}:
        call = "positive" if sensitivity else "negative"
        return f"No cutoff of {name!r} is advised over calling everyone {call}."
    return f"With {name!r}, the cutoff to use is {table['positive_if'][0]}."


class PracticePresenter(Presenter[OperatingCosts]):
    heading = "Costs at the cutoffs that were used"
    answers = leads = full_on_page = True

    @property
    def words(self) -> CostWords:
        return CostWords(self.result.scenarios)

    def findings(self) -> list[str]:
        practice, amount = self.result, self.words.amount
        if len(practice.scenarios.slopes) > 1:
            return []
        table, level, sentences = practice.columns(), percent(practice.confidence_level), []
        for i, name in enumerate(practice.names):
            if practice.rules[i] is None:
                continue
            saving, low, high = (table[key][i] for key in ("saving", "saving_low", "saving_high"))
            change = f"save {amount(saving)}" if saving > 0 else "save nothing"
            sentences.append(
                f"As it was read ({practice.rules[i]}), {name!r} has a {self.words.measure} of "
                f"{amount(table[practice.scenarios.measure][i])}. Changing to the cutoff that "
                f"these cases favour would {change} on new ones ({level} interval {amount(low)} to "
                f"{amount(high)})."
            )
        return [" ".join(sentences)] if sentences else []

    def blocks(self, full: bool) -> list[Block]:
        practice = self.result
        tables = {f"At the cutoffs that were used ({practice.group.design})": practice.columns()}
        if len(practice.names) > 1:
            tables["Differences in cost at those cutoffs"] = practice.difference_columns()
        if full and len(practice.group.columns) > len(practice.names):
            tables["Each reader at the cutoff used"] = practice.reader_columns()
        constant, level = constant_columns(practice.scenarios), practice.confidence_level
        blocks: list[Block] = [
            self.words.table(title, without(columns, *constant), level)
            for title, columns in tables.items()
        ]
        remarks = [f"These figures are counted, with no model, for {self.words.setting()}."]
        remarks += self.words.study_costs(practice.names, practice.study_costs)
        if (practice.saving < 0).any():
            remarks.append(
                "A saving is negative where a cutoff chosen on so few cases is expected to do "
                "worse than the one used."
            )
        return [*blocks, " ".join(remarks)]

    def methods(self) -> Sentences:
        yield f"The cost of the cutoffs that were used was counted, for {self.words.setting()}."
        yield RESAMPLED_CHOICE
