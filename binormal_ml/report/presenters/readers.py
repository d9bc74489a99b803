"""Multi-reader analyses."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from binormal_ml.readers.all_models import AllModels
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.readers.results import MRMC
from binormal_ml.readers.sweep import MRMCSweep, analyses_of, with_curves, with_decisions
from binormal_ml.readers.ustatistics import UStatistics
from binormal_ml.report.forests import forest_of
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters import comparisons
from binormal_ml.report.presenters.base import MAX_LISTED_ROWS, Picture, Presenter, Sentences
from binormal_ml.report.presenters.estimates import estimate_sentence
from binormal_ml.report.presenters.reader_methods import analysis_name, design_sentence, methods_of
from binormal_ml.report.traces import Trace, mean_traces
from binormal_ml.results import Columns, filled, stacked
from binormal_ml.text import p_text

#: With more endpoints than this, as over slopes, the table speaks for them.
_MAX_FINDINGS = 6
_WIDEST_LABEL = 30


def main_rows(result: MRMC) -> list[Columns]:
    """Each modality's estimate with its counts, then each difference with its p and verdict."""
    means, rows = filled(result.mean_columns()), []
    for i, name in enumerate(result.panel.modalities):
        row = {"condition": name} | {key: means[key][i] for key in ("estimate", "low", "high")}
        if "n_correct" in means:
            rows.append(row | {"readings": f"{means['n_correct'][i]}/{means['n_readings'][i]}"})
        else:
            rows.append(row | {"readings": f"{means['n_negative'][i]} + {means['n_positive'][i]}"})
    for test in result.differences:
        found = test.columns()
        row = {"condition": " − ".join(test.names), "estimate": test.difference}
        row |= {
            k: found[k]
            for k in ("low", "high", "pvalue", "adjusted_pvalue", "margin")
            if k in found
        }
        rows.append(row | {"verdict": test.verdict})
    return rows


def main_table(title: str, groups: Sequence[tuple[Columns, MRMC]], for_csv: bool = False) -> Table:
    """The table that a journal prints. Labels head their group's rows; in CSV each row has them."""
    rows = [
        (labels if for_csv or not i else dict.fromkeys(labels, "")) | row
        for labels, result in groups
        for i, row in enumerate(main_rows(result))
    ]
    columns = stacked(rows)
    if "verdict" in columns:
        columns["verdict"] = columns.pop("verdict")
    level = groups[0][1].hypothesis.confidence_level
    return Table(title, columns, level, other_digits={"margin": 3})


def table_key(results: Sequence[MRMC]) -> str:
    texts = []
    kinds = {"n_correct" in result.mean_columns() for result in results}
    forms = {False: "negative + positive", True: "right/all"}
    texts.append(
        f"Readings are counted over all readers, as {' or '.join(forms[k] for k in sorted(kinds))}."
    )
    if any(result.hypothesis.margin is not None and result.differences for result in results):
        texts.append("Where there is a margin, p is one-sided, for non-inferiority.")
    if len(results) > 1:
        texts.append("Each endpoint is tested alone, with no allowance for the others.")
    return " ".join(texts)


def forest_picture(result: Any, differences: bool, remark: str = "") -> Picture:
    forest = forest_of(result, differences)
    sentences = [f"{forest.quantity} for each {forest.unit}."]
    if forest.unit == "reader":
        sentences.append("A reader's interval allows for cases alone.")
    if remark:
        sentences.append(remark)
    if forest.margins:
        margins = " or ".join(f"{margin:g}" for margin in forest.margins)
        sentences.append(f"The dashed line is the margin for non-inferiority, {margins}.")
    options = {"differences": differences}
    return Picture("plot_forest", [result], " ".join(sentences), options, forest.lines)


def _curves_picture(results: Sequence[MRMC], axes: str) -> list[Picture]:
    first = with_curves(results)
    both_classes = any(cell.tallied.class_sizes.all() for cell in first.readings.cells)
    if first.readings.yes_or_no.any() or not both_classes:
        return []
    caption = (
        f"Reader-averaged {first.model} ROC curves: the mean TPF at each FPF. Thin lines are "
        "single readers."
    )
    if not all(fit.has_curve for fit in first.fits):
        caption += " A reader with no fitted curve enters by the empirical one."
    return [Picture("plot_readers", [first], caption, {"axes": axes})]


def _points_picture(results: Sequence[MRMC], axes: str) -> list[Picture]:
    first = with_decisions(results)
    panel, drawn = first.readings, ~np.isnan(first.operating_points()).all(axis=(1, 2))
    if not drawn.any():
        return []
    caption = "Each reader's operating point; the large markers are their means."
    humans = [panel.conditions[i] for i in np.flatnonzero(drawn & ~panel.is_algorithm)]
    if len(humans) == 2 and first.design.n_readers * 2 > len(first.design.absent):
        caption += f" Arrows run from {humans[1]!r} to {humans[0]!r}."
    if panel.standalone and not panel.yes_or_no[0]:
        caption += f" The curve is that of {panel.standalone!r}."
    return [Picture("plot_operating_points", [first], caption, {"axes": axes})]


def pictures_of(result: MRMC | MRMCSweep, axes: str) -> list[Picture]:
    results = analyses_of(result)
    first = results[0]
    pictures = [*_curves_picture(results, axes), *_points_picture(results, axes)]
    remark = f"A mean's interval is for {first.readers} readers, {first.cases} cases."
    if first is not result:
        pictures.append(forest_picture(result, bool(first.differences), remark))
    if first is result or len(results) <= _MAX_FINDINGS:
        pictures.append(forest_picture(first, False, remark))
    if first is result and first.differences:
        pictures.append(forest_picture(first, True, remark))
    return pictures


class MRMCPresenter(Presenter[MRMC]):
    heading = "Multi-reader analysis"
    answers = True

    def _overall(self) -> str:
        result = self.result
        if not result.pairs:
            return "There is one modality, so nothing is compared."
        if np.isnan(result.pvalue):
            return "There is no overall test, as the differences have no usable variance."
        test = f"F = {result.statistic:.4f} on {result.numerator_df:.3g} and {result.df:.2f} df"
        if result.readers == "fixed":
            test = f"chi-square {result.statistic:.4f} on {result.df:.3g} df"
        differ = result.pvalue < 1 - result.hypothesis.confidence_level
        start = "The" if result.hypothesis.margin is None else "Leaving the margin aside, the"
        return (
            f"{start} modalities {'differ' if differ else 'do not differ'} significantly in "
            f"{result.label}: {test}, {p_text(result.pvalue)}."
        )

    def answers_in_words(self) -> list[str]:
        result = self.result
        pairs = comparisons.pair_findings(result.differences)
        if not result.pairs:
            return [estimate_sentence(result.means)]
        if isinstance(result.index, MatchedIndex):  # each pair is a question of its own
            return [test.conclusion for test in result.differences]
        return pairs if len(result.pairs) == 1 else [*pairs, self._overall()]

    def findings(self) -> list[str]:
        answers = [*self.answers_in_words(), self._overall()]
        return list(dict.fromkeys([*answers, estimate_sentence(self.result.means)]))

    def _components(self) -> Table:
        parts = self.result.components
        figures = {
            "MS(T)": parts.ms_modality,
            "MS(R(T))" if self.result.table.readers_nested else "MS(R)": parts.ms_reader,
            "MS(T×R)": parts.ms_interaction,
            "Var(R)": parts.reader_variance,
            "Var(T×R)": parts.interaction_variance,
            "Var(error)": parts.error,
            "Cov1": parts.cov1,
            "Cov2": parts.cov2,
            "Cov3": parts.cov3,
        }
        title = f"Variance components of the {self.result.label}"
        if min(parts.reader_variance, parts.interaction_variance) < 0:
            title += " (a negative one is shown as estimated; the test needs none)"
        known = {name: value for name, value in figures.items() if not np.isnan(value)}
        return Table(title, known, digits=6, verbatim=True)

    def details(self, full: bool) -> list[Block]:
        result, level = self.result, self.result.hypothesis.confidence_level
        counts = ("n_negative", "n_positive", "n_correct", "n_readings")
        how = f"{result.means.uncertainty.name} interval"
        means = comparisons.shown(result.mean_columns(), "index", *counts)
        blocks: list[Block] = [Table(f"Mean {result.label} over readers ({how})", means, level)]
        if tests := result.differences:
            title = f"Differences in {result.label}"
            if len(tests) > 1:
                pooled = result.procedure.error_term == "pooled"
                error = "a pooled error term" if pooled else "each pair's own error term"
                title += f" ({error}; p adjusted by {result.procedure.adjust})"
            blocks.append(comparisons.differences_table(tests, title))
        if full or len(result.panel.cells) <= MAX_LISTED_ROWS:
            readers = without(result.reader_columns(), "index")
            blocks.append(Table(f"Readers' {result.label}", readers, level))
        else:
            blocks.append("--full, --csv or to_frame() lists every reader.")
        if tests and (full or not isinstance(result.analysis, UStatistics)):
            blocks.append(self._components())
        return blocks

    def main(self, for_csv: bool = False) -> Table:
        result = self.result
        title = f"{analysis_name(result)} analysis of the {result.label} ({result.method})"
        return main_table(title, [({}, result)], for_csv)

    def leading_blocks(self) -> list[Block]:
        return [self.main(), f"{design_sentence(self.result.design)} {table_key([self.result])}"]

    def blocks(self, full: bool) -> list[Block]:
        return [*self.leading_blocks(), *self.details(full)]

    def tables(self, full: bool) -> list[Table]:
        return [self.main(True), *(each for each in self.details(True) if isinstance(each, Table))]

    def methods(self) -> Sentences:
        return methods_of([self.result])

    def pictures(self, axes: str) -> list[Picture]:
        return pictures_of(self.result, axes)

    def traces(self, confidence_level: float) -> list[Trace]:
        return mean_traces(self.result)


class SweepPresenter(Presenter[MRMCSweep]):
    heading = "Multi-reader analysis"
    answers = True
    full_on_page = True

    def findings(self) -> list[str]:
        if len(self.result) > _MAX_FINDINGS:
            return []
        return [text for each in self.result for text in MRMCPresenter(each).answers_in_words()]

    def _main(self, for_csv: bool = False) -> Table:
        first = self.result[0]
        methods = {each.method for each in self.result}
        how = first.method if len(methods) == 1 else f"{first.readers} readers, {first.cases} cases"
        title = f"{analysis_name(first)} analyses ({how})"
        if len(self.result) > _MAX_FINDINGS:
            level = first.hypothesis.confidence_level
            return Table(title, comparisons.shown(self.result.columns()), level)
        return main_table(title, [({"index": each.label}, each) for each in self.result], for_csv)

    def leading_blocks(self) -> list[Block]:
        """One table, unless long names of endpoints would make it too wide."""
        tables, results = [self._main()], self.result.results
        if len(results) <= _MAX_FINDINGS and max(len(r.label) for r in results) > _WIDEST_LABEL:
            tables = [MRMCPresenter(each).main() for each in results]
        return [*tables, f"{design_sentence(self.result.design)} {table_key(results)}"]

    def details(self, full: bool, every_reader: bool = False) -> list[Block]:
        results = self.result.results if full else ()
        return [block for each in results for block in MRMCPresenter(each).details(every_reader)]

    def blocks(self, full: bool) -> list[Block]:
        return [*self.leading_blocks(), *self.details(full)]

    def tables(self, full: bool) -> list[Table]:
        details = self.details(full or len(self.result) <= _MAX_FINDINGS, every_reader=True)
        return [self._main(True), *(each for each in details if isinstance(each, Table))]

    def methods(self) -> Sentences:
        return methods_of(self.result.results)

    def pictures(self, axes: str) -> list[Picture]:
        return pictures_of(self.result, axes)

    def traces(self, confidence_level: float) -> list[Trace]:
        return mean_traces(with_curves(self.result.results))


class AllModelsPresenter(Presenter[AllModels]):
    heading = "Does the model matter?"

    def blocks(self, full: bool) -> list[Block]:
        columns, title = comparisons.shown(self.result.columns()), "The conclusion under each model"
        if len(set(columns["index"])) == 1:
            title += f": {columns.pop('index')[0]}"
        table = Table(title, columns, self.result.results[0].hypothesis.confidence_level)
        return [
            table,
            "This table checks the model chosen beforehand; do not choose a model from it.",
        ]

    def methods(self) -> Sentences:
        *others, last = dict.fromkeys(result.curve_model.phrase for result in self.result.results)
        if others:
            yield f"As a check, results were set side by side for {', '.join(others)} and {last}."
