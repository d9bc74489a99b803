"""Tables of cutpoints, and cutpoints that were chosen on the data."""

import numpy as np

from binormal_ml.data import checks
from binormal_ml.nonparametric.curves import Empirical
from binormal_ml.nonparametric.cutpoints import ChosenCutpoints, Cutpoints, TwoByTwo
from binormal_ml.report.cost_words import decimals_for, figure
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters.base import MAX_LISTED_ROWS, Presenter, Sentences
from binormal_ml.text import number, percent

_RATIOS = {"ppv": "PPV", "npv": "NPV", "lr_positive": "LR+", "lr_negative": "LR−"}
_RATIO_LIMITS = [f"{name}_{end}" for name in _RATIOS for end in ("low", "high")]
#: A table with no more rows than this has room for the limits of its ratios.
_FEW_ROWS = 12


class CutpointsPresenter(Presenter[Cutpoints]):
    heading = "Cutpoints"

    def _prevalence(self) -> str:
        prevalence = self.result.prevalence
        return (
            "the sample's prevalence" if prevalence is None else f"a prevalence of {prevalence:g}"
        )

    def _title(self, subject: str) -> str:
        table = self.result
        how = f"{percent(table.confidence_level)} limits; {self._prevalence()}"
        return f"{subject}: {table.ratings.name!r} ({how})"

    def tables(self, full: bool, title: str = "Cutpoints") -> list[Table]:
        """However many rows it has."""
        table = self.result
        title = f"Best by {table.criterion}" if table.criterion else title
        return [Table(self._title(title), without(table.columns(), "condition"), digits=3)]

    def blocks(self, full: bool, title: str = "Cutpoints") -> list[Block]:
        table = self.result
        if len(table) > MAX_LISTED_ROWS * (10 if full else 1):
            return [f"{table.ratings.name!r} has {len(table):,} cutpoints: too many to list."]
        columns = without(table.columns(), "condition")
        if len(table) > _FEW_ROWS and not full:
            return [Table(self._title(title), without(columns, *_RATIO_LIMITS), digits=3)]
        counts = without(columns, *_RATIOS, *_RATIO_LIMITS)
        ratios = {"positive_if": table.rules} | without(columns, *counts)
        return [
            Table(self._title(title), counts, digits=3),
            Table("Predictive values and likelihood ratios", ratios, digits=3),
        ]

    def methods(self) -> Sentences:
        limits = "Clopper-Pearson intervals"
        if self.result.ratings.clustered:
            limits += " on the clusters' effective number of cases [@korn_graubard]"
        counted = "Sensitivity and specificity were counted at each cutpoint [@grzybowski]"
        yield f"{counted}, with {limits}."
        yield "Intervals for likelihood ratios were recovered from those [@donner_zou]."
        yield f"Predictive values are for {self._prevalence()}."


class ChosenPresenter(CutpointsPresenter, Presenter[ChosenCutpoints]):
    result: ChosenCutpoints
    answers = True

    def _criterion(self) -> str:
        stakes = self.result.stakes
        if stakes is None:
            return self.result.criterion
        prevalence, false_positive, false_negative = map(figure, vars(stakes).values())
        return (
            f"expected cost (prevalence {prevalence}; a false positive costs {false_positive} and "
            f"a false negative {false_negative})"
        )

    def _cutoffs(self) -> str:
        low, high = (
            None if end in (None, -np.inf, np.inf) else checks.label_text(end)
            for end in self.result.cutoff_interval
        )
        level = f"{percent(self.result.confidence_level)} interval"
        if low and high:
            return f"{level} {low} to {high}"
        if low or high:
            return f"{level} {low} or more" if low else f"{level} {high} or less"
        return f"its {level} takes in the whole scale"

    def findings(self) -> list[str]:
        best = self.result
        opening, columns = f"By {self._criterion()}", best.columns()
        if not best.advised.any():
            alike = "everyone alike"
            if best.slope != 1:
                alike = f"everyone {'negative' if best.slope > 1 else 'positive'}"
            return [
                f"{opening}, no cutoff of {best.ratings.name!r} is advised: on new cases, the best "
                f"one is not expected to do better than calling {alike}."
            ]
        row = int(best.advised.argmax())
        figures = [
            f"a {name} of {columns[name][row]:.3f} ({columns[f'{name}_low'][row]:.3f} to "
            f"{columns[f'{name}_high'][row]:.3f})"
            for name in ("sensitivity", "specificity")
        ]
        text = (
            f"{opening}, the cutoff for {best.ratings.name!r} is {best.rules[row]} "
            f"({self._cutoffs()}). On new cases, expect {' and '.join(figures)}."
        )
        if best.stakes:
            stakes, cost = best.stakes, columns["expected_cost"][row]
            digits = decimals_for(min(stakes.all_negative, stakes.all_positive))
            text += (
                f" That is {columns['misses'][row]:.1f} misses and "
                f"{columns['false_alarms'][row]:.1f} false alarms in 1,000, and costs "
                f"{number(cost, digits)} a patient, against "
                f"{number(stakes.all_negative, digits)} for calling everyone negative and "
                f"{number(stakes.all_positive, digits)} for calling everyone positive."
            )
        if len(best) > 1:
            ties = [rule for i, rule in enumerate(best.rules) if i != row]
            text += f" On these cases it ties with {checks.listed(ties, 5)}."
        return [text]

    def blocks(self, full: bool, title: str = "Cutpoints") -> list[Block]:
        best = self.result
        columns, observed = best.columns(), best.observed.columns()
        measures = {"sensitivity": "sensitivity", "specificity": "specificity"} | _RATIOS
        rows = [(i, name) for i in range(min(len(best), _FEW_ROWS)) for name in measures]
        table = {
            "positive_if": [best.rules[i] for i, _ in rows],
            "measure": [measures[name] for _, name in rows],
            "observed": [observed[name][i] for i, name in rows],
            "on_new_cases": [columns[name][i] for i, name in rows],
            **{end: [columns[f"{name}_{end}"][i] for i, name in rows] for end in ("low", "high")},
        }
        return [Table(self._title(f"Best by {best.criterion}"), table, digits=3)]

    def methods(self) -> Sentences:
        yield from super().methods()
        yield f"A cutoff was chosen by {self._criterion()}."
        yield (
            "The choice was repeated on 2,000 bootstrap resamples. Its optimism was taken off the "
            "sensitivity and the specificity [@efron_optimism], whose intervals were widened to "
            "take in the resamples' percentile intervals."
        )

    def curves(self) -> Empirical:
        return Empirical(self.result.ratings)

    def marked_cutoffs(self) -> ChosenCutpoints | None:
        return self.result if self.result.advised.any() else None


class TwoByTwoPresenter(Presenter[TwoByTwo]):
    heading = "Cutpoints"

    def _square(self) -> Table:
        row = self.result.row
        sign = "≥" if row.ratings.scale.higher_is_positive else "≤"
        title = f"{row.ratings.name!r}, positive if {sign} {self.result.cutpoint}"
        return Table(title, self.result.columns())

    def blocks(self, full: bool) -> list[Block]:
        return [
            self._square(),
            *CutpointsPresenter(self.result.row).blocks(full, "At that cutpoint"),
        ]

    def tables(self, full: bool) -> list[Table]:
        return [
            self._square(),
            *CutpointsPresenter(self.result.row).tables(full, "At that cutpoint"),
        ]

    def methods(self) -> Sentences:
        return CutpointsPresenter(self.result.row).methods()

    def marked_cutoffs(self) -> Cutpoints:
        return self.result.row
