"""A reader study in sentences and in a journal's table, from those of its means and differences."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from binormal_ml import text
from binormal_ml.inference import contrasts, words
from binormal_ml.inference.contrasts import Comparison, OverallTest
from binormal_ml.inference.estimate import Estimate
from binormal_ml.nonparametric.empirical import Empirical
from binormal_ml.readers.panel import ALGORITHM, Cell, Panel
from binormal_ml.results import Method

if TYPE_CHECKING:
    from binormal_ml.readers.results import MRMC

TITLES = {
    "manuscript": "Diagnostic accuracy over readers. A single reader's CIs allow for cases alone",
    "means": "Means over readers",
    "overall": "Test that all the modalities are equal",
    "readers": "Each reader, with CIs that allow for cases alone",
    "reader_differences": "Each reader's difference, allowing for cases alone",
    "components": "Variance components",
    "algorithm": "The algorithm's own AUC",
    "interactions": "Tests between subgroups",
    "all_models": "The conclusion under each model",
}
_OVERALL = Method(
    "The overall test, which is the software's own, set the pairs' summed squared differences "
    "against their summed variances, with Box's degrees of freedom [@box].",
    ours=True,
)


def _tests(result: "MRMC") -> list[Comparison]:
    """The readers' own come first. An algorithm keeps its name wherever it is matched."""
    if result.question.matched:
        means = replace(result.means, names=result.panel.conditions)
        return [replace(test, estimate=means) for test in result.differences]
    return sorted(result.differences, key=lambda test: result.question.has_algorithm(test.pair))


def overall(result: "MRMC") -> list[OverallTest]:
    """Equality of three or more modalities is no question of a margin, or about an algorithm."""
    apart = result.hypothesis.margin or result.readings.standalone
    if len(result.means.names) < 3 or apart or not result.differences[0].tested:
        return []
    test = OverallTest(
        label=result.label, names=result.means.names, test=result.overall, method=result.method,
        confidence_level=result.confidence_level,
        methods=() if getattr(result.errors, "can_pool", False) else (_OVERALL,),
    )  # fmt: skip
    return [test]


def findings(result: "MRMC") -> list[str]:
    tests = [test.conclusion for test in overall(result)] + contrasts.findings_among(_tests(result))
    return tests or result.means.headline()


def main_findings(result: "MRMC") -> list[str]:
    main = set(result.question.main_pair or ())
    return [test.sentence() for test in _tests(result) if set(test.pair) == main]


def own_auc(algorithm: Cell | None, level: float) -> list[Estimate]:
    """An algorithm's, if it has scores of both classes."""
    if algorithm and algorithm.tallied.class_sizes.all():
        return [Empirical(algorithm.ratings).estimate().at_level(level)]
    return []


def mean_rows(result: "MRMC") -> list[words.Row]:
    means, panel, tests = result.means, result.panel, _tests(result)
    if result.question.matched and len(tests) > 1:  # the algorithm has a value for each pair
        return [{"": words.row_name(means.index)}] + [
            test.estimate.manuscript_row(test.pair)
            | test.cells()
            | {"": f"  {contrasts.less(test)}"}
            for test in tests
        ]
    # The reference comes first and an algorithm last.
    order = np.lexsort(
        [np.array(panel.conditions) != result.question.reference, panel.is_algorithm]
    )
    counts = [panel.tally(panel.cells_of(i)) for i in range(len(order))]
    row = means.manuscript_row(order.tolist(), counts * (len(panel.classes) == 1))
    for test in overall(result):
        row[words.P] = f"{text.p_value(test.pvalue)}, overall"
    return contrasts.with_tests(row, tests)


def reader_rows(result: "MRMC") -> list[words.Row]:
    panel, pair = result.panel, result.question.main_pair
    tests = result.reader_differences(*pair) if pair else {}
    rows = {reader: {"": f"  {text.titled(reader, 'Reader')}"} for reader in panel.readers}
    names = panel.conditions if result.question.matched else panel.modalities
    limits = np.transpose([result.column_values, *result.column_limits])
    for cell, figures in zip(panel.cells, limits, strict=True):
        if (reader := panel.reader_of(cell)) and names.count(name := names[cell.modality]) == 1:
            counts = panel.tally([cell]) * (len(panel.classes) == 1)
            rows[reader][words.heading(name)] = words.cell(result.means.index, figures, counts)
    for reader, test in tests.items():
        rows[reader][words.DIFFERENCE] = test.cells()[words.DIFFERENCE]
    return list(rows.values()) * (len(rows) > 1)


def sample(panel: Panel) -> str:
    """Such as "8 readers and 150 cases (60 positive), fully crossed."."""
    design, cases = panel.design, (panel.without_algorithm() if panel.standalone else panel).cases
    details = [f"{np.count_nonzero(panel.truth[cases]):,} positive"]
    details += [f"{len(panel.units):,} clusters"] * panel.clustered
    sizes = [len(cell.cases) for cell in panel.cells if cell.reader != ALGORITHM]
    each = " to ".join(f"{size:,}" for size in sorted({min(sizes), max(sizes)}))
    each = f", with {each} cases per reader and modality" * (min(sizes) < len(cases))
    return (
        f"{text.counted(design.n_readers, 'reader')} and {text.counted(len(cases), 'case')} "
        f"({', '.join(details)}), {design}{each}."
    )


def footnote(results: Sequence["MRMC"]) -> list[str]:
    first, tests = results[0], [test for result in results for test in _tests(result)]
    method = first.settings.method.capitalize().replace("-rock", "-Rock")
    cases = f"{first.cases} " * (first.cases != first.readers)
    sentences = [
        sample(first.readings),
        f"{method} analysis, {first.readers} readers and {cases}cases.",
    ]
    for result in results:
        if result.decisions is None:
            sentences.append(f"{result.model.capitalize()} curves.")
        elif not result.question.matched:
            sentences.append("Percentages are means over readers; brackets count all readings.")
        if (pair := result.question.main_pair) and len({test.names for test in tests}) > 1:
            less = contrasts.less(result.differences[result.pairs.index(pair)])
            sentences.append(f"Where no pair is named, the difference is {less}.")
    sentences += [words.limits_key(first.confidence_level), *contrasts.key_to(tests)]
    return list(dict.fromkeys(sentences))
