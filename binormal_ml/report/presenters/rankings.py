"""Three or more conditions, ranked by cost."""

from binormal_ml.costs.ranking import OOPRanking
from binormal_ml.data import checks
from binormal_ml.report.layout import Block, Table
from binormal_ml.report.presenters.base import Picture, Sentences
from binormal_ml.report.presenters.priced import PricedPresenter
from binormal_ml.text import capitalised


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
