"""What the presenters of two conditions' costs, and of more, have in common."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from binormal_ml.costs.averaged import AveragedSweep
from binormal_ml.costs.groups import Readers
from binormal_ml.costs.priced import PricedSweep
from binormal_ml.costs.scenarios import BySlope
from binormal_ml.report.cost_words import CostWords
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters.base import Picture, Presenter, Sentences
from binormal_ml.report.presenters.optima import PointsPresenter, constant_columns
from binormal_ml.report.traces import Trace
from binormal_ml.text import percent

P = TypeVar("P", bound=PricedSweep)
#: With more scenarios than this, a panel's tables of each reader's optimum are left to CSV.
_MAX_READER_SCENARIOS = 7


class PricedPresenter(Presenter[P]):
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
