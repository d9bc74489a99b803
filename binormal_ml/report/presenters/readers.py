"""Multi-reader analyses."""

import numpy as np

from binormal_ml.curves.indices import OptimalCost
from binormal_ml.readers.all_models import AllModels
from binormal_ml.readers.results import MRMC, MRMCSweep, analyses_of
from binormal_ml.refitting.variants import DEGENERATE_RULE
from binormal_ml.report.forests import forest_of
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters import comparisons
from binormal_ml.report.presenters.base import Picture, Presenter, Sentences
from binormal_ml.report.presenters.empirical import EMPIRICAL_CURVES
from binormal_ml.report.presenters.estimates import estimate_sentence, estimate_table, named
from binormal_ml.report.presenters.fits import fitting_methods
from binormal_ml.report.traces import Trace, mean_traces
from binormal_ml.results import NoteKind
from binormal_ml.text import p_text


def _methods(result: MRMC, index: str) -> Sentences:
    if result.fits:
        yield from fitting_methods(result.curve_model.phrase, result.ratings.conditions)
    else:
        yield EMPIRICAL_CURVES
    hillis = (
        ", with Hillis's degrees of freedom [@hillis]" if result.readers == result.cases else ""
    )
    yield (
        f"The {index} of {len(result.panel.readers)} readers was analysed by the method of "
        f"Obuchowski and Rockette [@obuchowski_rockette]{hillis}, treating readers as "
        f"{result.readers} and cases as {result.cases}."
    )
    how = {"delong": "DeLong's method [@delong]"}.get(result.covariance_method)
    units = "clusters" if result.ratings.clustered else "cases"
    yield f"Covariances over {units} came from {how or f'the {result.covariance_method}'}."
    if result.panel.standalone:
        yield f"{result.panel.standalone} was a fixed, standalone reader set against the panel."
    if any(note.kind == NoteKind.DEGENERATE for note in result.notes):
        yield DEGENERATE_RULE
    if result.differences:
        yield from comparisons.hypothesis_methods(result.hypothesis)
    if len(result.differences) > 1:
        yield from comparisons.adjustment_methods(result.adjust)


def _pictures(result: MRMC | MRMCSweep, axes: str) -> list[Picture]:
    first = analyses_of(result)[0]
    caption = (
        f"Reader-averaged {first.model} ROC curves: the mean TPF at each FPF. Thin lines are "
        "single readers."
    )
    if not all(fit.has_curve for fit in first.fits):
        caption += " A reader with no fitted curve enters by the empirical one."
    pictures = [Picture("plot_readers", [result], caption, {"axes": axes})]
    both = first is result and first.differences
    for differences in (False, True) if both else (bool(first.differences),):
        forest = forest_of(result, differences)
        caption = f"{forest.quantity} for each {forest.unit}."
        if forest.unit == "reader":
            caption += " A reader's interval allows for cases alone."
        caption += f" A mean's interval is for {first.readers} readers, {first.cases} cases."
        if differences and first.hypothesis.margin is not None:
            caption += f" The margin for non-inferiority is {first.hypothesis.margin:g}."
        options = {"differences": differences}
        pictures.append(Picture("plot_forest", [result], caption, options, forest.lines))
    return pictures


class MRMCPresenter(Presenter[MRMC]):
    heading = "Multi-reader analysis"
    answers = True

    def _overall(self) -> str:
        result = self.result
        if not result.numerator_df:
            return "There is one modality, so nothing is compared."
        if np.isnan(result.pvalue):
            return "There is no overall test, as the differences have no usable variance."
        test = f"F = {result.statistic:.4f} on {result.numerator_df} and {result.df:.2f} df"
        if result.readers == "fixed":
            test = f"chi-square {result.statistic:.4f} on {result.df:.0f} df"
        differ = result.pvalue < 1 - result.hypothesis.confidence_level
        return (
            f"The modalities {'differ' if differ else 'do not differ'} significantly in "
            f"{result.index.label}: {test}, {p_text(result.pvalue)}."
        )

    def findings(self) -> list[str]:
        pairs = comparisons.pair_findings(self.result.differences)
        return [*pairs, self._overall(), estimate_sentence(self.result.means)]

    def _components(self) -> Table:
        parts = self.result.components
        figures = {
            "MS(T)": parts.ms_modality,
            "MS(R)": parts.ms_reader,
            "MS(T×R)": parts.ms_interaction,
            "Var(R)": parts.reader_variance,
            "Var(T×R)": parts.interaction_variance,
            "Var(error)": parts.error,
            "Cov1": parts.cov1,
            "Cov2": parts.cov2,
            "Cov3": parts.cov3,
        }
        return Table("Variance components", figures, digits=6, verbatim=True)

    def blocks(self, full: bool) -> list[Block]:
        result, level = self.result, self.result.hypothesis.confidence_level
        blocks: list[Block] = [
            f"Obuchowski-Rockette analysis of the {result.index.label} ({result.method}).",
            Table("Readers", without(result.reader_columns(), "index"), level),
            estimate_table(result.means),
        ]
        if tests := result.differences:
            title = (
                f"Differences (p adjusted by {result.adjust})" if len(tests) > 1 else "Differences"
            )
            blocks += [comparisons.differences_table(tests, title), self._components()]
        return blocks

    def methods(self) -> Sentences:
        return _methods(self.result, named(self.result.index))

    def pictures(self, axes: str) -> list[Picture]:
        return _pictures(self.result, axes)

    def traces(self, confidence_level: float) -> list[Trace]:
        return mean_traces(self.result)


class SweepPresenter(Presenter[MRMCSweep]):
    heading = "Multi-reader analysis"
    answers = True

    def blocks(self, full: bool) -> list[Block]:
        first = self.result[0]
        title = f"Obuchowski-Rockette analyses ({first.method})"
        table = Table(
            title, comparisons.shown(self.result.columns()), first.hypothesis.confidence_level
        )
        blocks: list[Block] = [
            table,
            "Each index is tested alone, with no allowance for the others.",
        ]
        for result in self.result if full else ():
            blocks += MRMCPresenter(result).blocks(False)
        return blocks

    def methods(self) -> Sentences:
        indices = [result.index for result in self.result]
        slopes = [index.slope for index in indices if isinstance(index, OptimalCost)]
        labels = [named(index) for index in indices if not isinstance(index, OptimalCost)]
        if slopes:
            labels.append(
                f"optimal cost [@halpern] at slopes from {min(slopes):g} to {max(slopes):g}"
            )
        yield from _methods(self.result[0], "performance")
        yield f"Each of these indices was tested alone: {'; '.join(labels)}."

    def pictures(self, axes: str) -> list[Picture]:
        return _pictures(self.result, axes)

    def traces(self, confidence_level: float) -> list[Trace]:
        return mean_traces(self.result[0])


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
