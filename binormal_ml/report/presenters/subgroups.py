"""Results within subgroups, and whether they differ between them."""

from collections.abc import Sequence

import numpy as np

from binormal_ml.inference.contrasts import Comparison
from binormal_ml.inference.heterogeneity import AcrossSubgroups, Heterogeneity
from binormal_ml.readers.results import MRMC
from binormal_ml.readers.subgroups import MRMCSubgroups
from binormal_ml.readers.sweep import analyses_of
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters import comparisons
from binormal_ml.report.presenters.base import Picture, Presenter, Sentences
from binormal_ml.report.presenters.readers import (
    MRMCPresenter,
    SweepPresenter,
    forest_picture,
    main_table,
)
from binormal_ml.report.traces import Trace
from binormal_ml.results import stacked
from binormal_ml.text import p_text

_NO_ALLOWANCE = (
    "No p-value allows for the number of subgroups. That one subgroup's difference is significant "
    "and another's is not does not show that they differ; the test between them does."
)


def _tests_table(tests: Sequence[Heterogeneity]) -> list[Table]:
    if not tests:
        return []
    omitted = ["variable"] if tests[0].versus else ["variable", "versus"]
    columns = comparisons.shown(stacked(test.columns() for test in tests), *omitted)
    what = "difference" if tests[0].versus else "index"
    title = f"Is the {what} the same for each {tests[0].variable}? (F tests)"
    return [Table(title, columns, other_digits={"numerator_df": 2})]


class HeterogeneityPresenter(Presenter[Heterogeneity]):
    heading = "Subgroups"
    answers = True

    def findings(self) -> list[str]:
        test = self.result
        what = f"The {test.label} of {test.condition!r}"
        if test.versus is not None:
            what = f"The difference in {test.label}, {test.condition!r} − {test.versus!r},"
        if np.isnan(test.pvalue):
            return [f"{what} has no usable variance, so no test by {test.variable}."]
        figures = f"F = {test.statistic:.4f} on {test.numerator_df:.3g} and {test.df:.2f} df"
        if np.isinf(test.df):
            chi_square = test.statistic * test.numerator_df
            figures = f"chi-square {chi_square:.4f} on {test.numerator_df:.3g} df"
        verb = "varies" if test.significant else "does not vary"
        return [
            f"{what} {verb} significantly with {test.variable}: {figures}, {p_text(test.pvalue)}."
        ]

    def blocks(self, full: bool) -> list[Block]:
        return [*_tests_table([self.result])]


class AcrossSubgroupsPresenter(Presenter[AcrossSubgroups]):
    heading = "Subgroups"
    answers = True

    @property
    def _has_differences(self) -> bool:
        return any(isinstance(part, Comparison) for part in self.result.whole)

    def findings(self) -> list[str]:
        """With many tests, only those that are significant."""
        tests = self.result.interactions
        shown = [test for test in tests if len(tests) <= 4 or test.significant]
        if tests and not shown:
            return [f"No difference varies significantly with {self.result.variable}."]
        return [test.conclusion for test in shown]

    def blocks(self, full: bool) -> list[Block]:
        result = self.result
        rows = [
            {"subgroup": level} | part.columns()
            for level, parts in (*result.parts.items(), ("All", result.whole))
            for part in parts
        ]
        columns = comparisons.shown(stacked(rows), "statistic", "df")
        title = f"By {result.variable}"
        if len(set(columns["index"])) == 1:
            title, columns = f"{title}: {columns['index'][0]}", without(columns, "index")
        level = result.confidence_level
        blocks: list[Block] = [Table(title, columns, level), *_tests_table(result.interactions)]
        return [*blocks, _NO_ALLOWANCE] if self._has_differences else blocks

    def methods(self) -> Sentences:
        result = self.result
        yield f"The analysis was repeated in each subgroup of {result.variable}."
        if tests := result.interactions:
            what = "a difference" if tests[0].versus else "an index"
            test = "a chi-square" if np.isinf(tests[0].df) else "an F"
            box = ", with Box's degrees of freedom [@box]" if len(result.parts) > 2 else ""
            yield (
                f"Whether {what} varied between subgroups was judged by {test} test on contrasts "
                f"between them ({result.method}){box}. No allowance was made for their number."
            )

    def pictures(self, axes: str) -> list[Picture]:
        remark = "Each p is for the test between the subgroups."
        return [forest_picture(self.result, self._has_differences, remark)]


class SubgroupsPresenter(Presenter[MRMCSubgroups]):
    heading = "Multi-reader analysis"
    answers = True
    full_on_page = True

    def __init__(self, result: MRMCSubgroups) -> None:
        super().__init__(result)
        whole = result.overall
        self.whole = MRMCPresenter(whole) if isinstance(whole, MRMC) else SweepPresenter(whole)
        self.across = AcrossSubgroupsPresenter(result.side_by_side)

    def findings(self) -> list[str]:
        return [*self.whole.findings(), *self.across.findings()]

    def _by_subgroup(self, for_csv: bool) -> list[Table]:
        result, tables = self.result, []
        for whole in analyses_of(result.overall):
            groups = [
                ({"subgroup": level}, each)
                for level, group in result.groups.items()
                for each in analyses_of(group)
                if each.endpoint is whole.endpoint
            ]
            if groups:
                title = f"By {result.variable}: {whole.label}"
                tables.append(main_table(title, groups, for_csv))
        return [*tables, *_tests_table(result.interactions)]

    def blocks(self, full: bool) -> list[Block]:
        blocks = [*self.whole.leading_blocks(), *self._by_subgroup(False), _NO_ALLOWANCE]
        blocks += self.whole.details(full)
        for level, group in self.result.groups.items() if full else ():
            blocks.append(f"{self.result.variable} = {level}")
            blocks += [b for each in analyses_of(group) for b in MRMCPresenter(each).details(False)]
        return blocks

    def tables(self, full: bool) -> list[Table]:
        main, *details = self.whole.tables(full)
        return [main, *self._by_subgroup(True), *details]

    def methods(self) -> Sentences:
        yield from self.whole.methods()
        yield from self.across.methods()

    def pictures(self, axes: str) -> list[Picture]:
        return [*self.whole.pictures(axes)[:3], *self.across.pictures(axes)]

    def traces(self, confidence_level: float) -> list[Trace]:
        return self.whole.traces(confidence_level)
