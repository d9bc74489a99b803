"""What was done in a multi-reader analysis, in words."""

from collections.abc import Sequence

from binormal_ml.curves.indices import OptimalCost, RatingIndex
from binormal_ml.data.design import Design, DesignKind
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.readers.procedure import MARGINAL_MEAN
from binormal_ml.readers.results import MRMC
from binormal_ml.readers.ustatistics import UStatistics
from binormal_ml.refitting.variants import DEGENERATE_RULE
from binormal_ml.report.presenters import comparisons
from binormal_ml.report.presenters.base import Sentences
from binormal_ml.report.presenters.empirical import EMPIRICAL_CURVES
from binormal_ml.report.presenters.estimates import named
from binormal_ml.report.presenters.fits import fitting_methods
from binormal_ml.results import NoteKind

_COVARIANCES = {
    "jackknife": "the jackknife",
    "delong": "DeLong's method [@delong]",
    "unbiased": "their unbiased estimator [@gallas]",
}


def _count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _in_words(items: Sequence[str]) -> str:
    *others, last = dict.fromkeys(items)
    return f"{', '.join(others)} and {last}" if others else last


def design_sentence(design: Design) -> str:
    parts = [
        _count(design.n_readers, "reader"),
        _count(design.n_modalities, "modality", "modalities"),
        _count(design.n_cases, "case"),
    ]
    text = f"The design is {design.name}: {_in_words(parts)}"
    if design.kind == DesignKind.SPLIT_PLOT:
        sizes = _in_words([str(size) for size in sorted(map(len, design.reader_groups))])
        text += f", in {len(design.reader_groups)} groups of {sizes} readers with their own cases"
    if design.kind == DesignKind.CASES_IN_MODALITIES:
        for group in (group for group in design.modality_groups if len(group) > 1):
            text += f"; {_in_words([repr(name) for name in group])} share their cases"
    if design.absent:
        readers = len({reader for _, reader in design.absent})
        text += f"; {_count(readers, 'reader')} did not read every modality"
    if design.n_missing_readings:
        text += f"; {_count(design.n_missing_readings, 'reading is', 'readings are')} missing"
    if design.absent or design.n_missing_readings:
        text += ", and all the other readings are used"
    if design.standalone:
        text += f". The algorithm {design.standalone!r} stands alone, and varies only over cases"
    return f"{text}."


def analysis_name(result: MRMC) -> str:
    if isinstance(result.analysis, UStatistics):
        return "U-statistic"
    return "Marginal-mean" if result.procedure.method == MARGINAL_MEAN else "Obuchowski-Rockette"


def _endpoint(result: MRMC) -> str:
    column = result.endpoint.rating
    return named(result.index) + ("" if column is None else f" from the column {column!r}")


def _endpoints(results: Sequence[MRMC]) -> str:
    slopes = [each.index.slope for each in results if isinstance(each.index, OptimalCost)]
    if len(slopes) < 3:
        return _in_words([_endpoint(each) for each in results])
    labels = [_endpoint(each) for each in results if not isinstance(each.index, OptimalCost)]
    costs = f"optimal cost [@halpern] at slopes from {min(slopes):g} to {max(slopes):g}"
    return _in_words([*labels, costs])


def _analysis(result: MRMC) -> str:
    if isinstance(result.analysis, UStatistics):
        return (
            "U-statistics [@gallas], treating readers and cases as random, with the degrees of "
            "freedom of Obuchowski, Gallas and Hillis [@obuchowski_split_plot], rounded down"
        )
    text = "the method of Obuchowski and Rockette [@obuchowski_rockette]"
    if result.procedure.method == MARGINAL_MEAN:
        text += " in its marginal-mean form, with the groups fixed [@hillis_designs]"
    elif result.table.readers_nested:
        text += " in its form for readers within modalities [@hillis_designs]"
    if result.readers == result.cases:
        text += ", with Hillis's degrees of freedom [@hillis]"
    return f"{text}, treating readers as {result.readers} and cases as {result.cases}"


def _covariance(result: MRMC) -> str | None:
    if isinstance(result.analysis, UStatistics) or result.cases == "fixed":
        return None
    if result.covariance_method != "bootstrap":
        return _COVARIANCES[result.covariance_method]
    if isinstance(result.index, RatingIndex) and not isinstance(result.index, MatchedIndex):
        return "the exact bootstrap"
    return f"the bootstrap, with {result.procedure.resampling.n_resamples:,} resamples within class"


def _grouped(results: Sequence[MRMC], phrases: Sequence[object]) -> dict[object, str]:
    """The endpoints to which each phrase applies."""
    pairs = list(zip(results, phrases, strict=True))
    return {
        phrase: _endpoints([result for result, own in pairs if own == phrase])
        for phrase in dict.fromkeys(phrases)
        if phrase is not None
    }


def methods_of(results: Sequence[MRMC]) -> Sentences:
    first = results[0]
    yield design_sentence(first.design).replace("The design is", "The study's design was", 1)
    for result in results:
        if result.fits:
            ratings = tuple(cell.ratings for cell in result.panel.cells)
            yield from fitting_methods(result.curve_model.phrase, ratings)
        elif result.decisions is None:
            yield EMPIRICAL_CURVES
        if isinstance(result.index, MatchedIndex):
            yield (
                "The algorithm's empirical curve, on the cases that a reader read, was cut at that "
                f"reader's {result.index.held}, and the point was found again in each resample."
            )
    for how, which in _grouped(results, [_analysis(each) for each in results]).items():
        yield f"We analysed the {which} by {how}."
    units = "clusters" if first.panel.clustered else "cases"
    covariances = _grouped(results, [_covariance(each) for each in results])
    for how, which in covariances.items():
        whose = f" for the {which}" if len(covariances) > 1 else ""
        yield f"Covariances over {units}{whose} came from {how}."
    if any(note.kind == NoteKind.DEGENERATE for each in results for note in each.notes):
        yield DEGENERATE_RULE
    yield first.means.uncertainty.description
    if first.differences:
        yield from _tests(results)
    if len(results) > 1:
        yield "Each endpoint was tested alone, with no allowance for the others."


def _tests(results: Sequence[MRMC]) -> Sentences:
    first = results[0]
    overall, single = ("chi-square", "z") if first.readers == "fixed" else ("F", "Student's t")
    yield (
        f"Equality of the modalities was tested by {overall}. Differences were tested by {single}, "
        "and their intervals were symmetric."
    )
    hypotheses = _grouped(results, [each.hypothesis for each in results])
    for result in {each.hypothesis: each for each in results}.values():
        for text in comparisons.hypothesis_methods(result.hypothesis):
            which = hypotheses[result.hypothesis]
            yield f"For the {which}: {text[0].lower()}{text[1:]}" if len(hypotheses) > 1 else text
    if len(first.differences) > 1:
        pooled = first.procedure.error_term == "pooled"
        yield (
            "All pairs shared a pooled error term."
            if pooled
            else "Each pair had its own error term."
        )
        yield from comparisons.adjustment_methods(first.procedure.adjust)
