"""A reader study in sentences, in a journal's table and in figures.

These functions arrange what an `MRMC` holds, and take one for each endpoint.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from binormal_ml import text
from binormal_ml.curves.indices import Area
from binormal_ml.inference import contrasts, words
from binormal_ml.inference.contrasts import Comparison
from binormal_ml.inference.estimate import Estimate
from binormal_ml.nonparametric.empirical import Empirical
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.readers.panel import Cell, Panel
from binormal_ml.results import Plot

#: Beyond this many sentences, the table speaks for all but the first endpoint.
_MAX_FINDINGS = 6
TITLES = {
    "manuscript": "Diagnostic accuracy in the reader study",
    "means": "Means over readers",
    "overall": "Test that all the modalities are equal",
    "readers": "Each reader, with CIs that allow for cases alone",
    "reader_differences": "Each reader's difference, allowing for cases alone",
    "components": "Variance components",
    "interactions": "Tests between subgroups",
    "all_models": "The conclusion under each model",
}


def arm_names(panel: Panel) -> tuple[str, ...]:
    """Beside an algorithm, several modalities go by their own names, and one is "readers"."""
    return panel.conditions if len(panel.modalities) > 2 else panel.modalities


def shown(result: Any) -> tuple[Estimate, list[Comparison]]:
    """The means and the differences under those names, with the readers' own differences first."""
    names = arm_names(result.readings)
    if isinstance(result.index, MatchedIndex):
        names = tuple(each for name in names[1:] for each in (names[0], name))
    means = replace(result.means, names=names)
    tests = [replace(test, estimate=means) for test in result.differences]
    return means, sorted(tests, key=lambda test: result.question.has_algorithm(test.pair))


def _is_overall_wanted(result: Any) -> bool:
    """Equality of three or more modalities is no question of a margin, or about an algorithm."""
    apart = result.hypothesis.margin or result.readings.standalone
    return len(result.means.names) > 2 and not apart and result.differences[0].tested


def _findings(result: Any) -> list[str]:
    means, tests = shown(result)
    findings = contrasts.findings_among(tests)
    if _is_overall_wanted(result):
        differ = result.pvalue < 1 - result.confidence_level
        subject = text.capitalised(means.index.noun)
        findings.insert(0, contrasts.overall_finding(subject, means.names, result.overall, differ))
    return findings or means.headline()


def own_auc(algorithm: Cell | None, level: float) -> list[Estimate]:
    """An algorithm's, if it has scores of both classes."""
    if algorithm is None or not algorithm.tallied.class_sizes.all():
        return []
    return [Empirical(algorithm.ratings).estimate().at_level(level)]


def _algorithm_alone(results: Sequence[Any]) -> list[Estimate]:
    if any(result.index == Area() and result.readings.standalone for result in results):
        return []
    return own_auc(results[0].question.algorithm, results[0].confidence_level)


def headline(results: Sequence[Any]) -> list[str]:
    findings = list(map(_findings, results))
    kept = findings if sum(map(len, findings)) <= _MAX_FINDINGS else findings[:1]
    kept += [estimate.headline() for estimate in _algorithm_alone(results)]
    return [sentence for group in kept for sentence in group]


def _counts(result: Any, cells: Sequence[Cell]) -> list[int]:
    """Right and all, for a sensitivity or a specificity that was counted."""
    return list(result.counts_of(cells).values()) if len(result.panel.classes) == 1 else []


def mean_rows(result: Any) -> list[words.Row]:
    (means, tests), panel = shown(result), result.panel
    if isinstance(result.index, MatchedIndex) and len(tests) > 1:
        return [{"": words.row_name(means.index)}] + [
            means.manuscript_row(test.pair) | test.cells() | {"": f"  {contrasts.less(test)}"}
            for test in tests
        ]
    counts = [_counts(result, panel.cells_of(i)) for i in range(len(means.names))]
    row = means.manuscript_row(np.argsort(panel.is_algorithm, kind="stable").tolist(), counts)
    if _is_overall_wanted(result):
        row[words.P] = f"{text.p_value(result.pvalue)}, overall"
    return contrasts.with_tests(row, tests)


def _reader_pair(result: Any) -> tuple[int, int] | None:
    """The one difference that each reader's row has, if there is only one to choose."""
    pairs = [pairs for pairs, _ in result.question.families]
    return pairs[0][0] if pairs and len(pairs[0]) == 1 else None


def _reader_rows(result: Any) -> Iterator[words.Row]:
    means, panel, pair = shown(result)[0], result.panel, _reader_pair(result)
    tests = result.reader_differences(*pair) if pair else {}
    figures = np.transpose([result.column_values, *result.column_limits])
    for reader, places in zip(panel.readers, panel.places.T, strict=True):
        row = {"": f"  {text.titled(reader, 'Reader')}"}
        for name, place in zip(means.names, places, strict=True):
            # An algorithm has a reader's row only where it is matched to that one reader's point.
            own = place >= 0 and panel.reader_of(panel.cells[place])
            if own and means.names.count(name) == 1:
                counts = _counts(result, [panel.cells[place]])
                row[words.heading(name)] = words.cell(means.index, *figures[place], counts)
        if reader in tests:
            row[words.DIFFERENCE] = tests[reader].cells()[words.DIFFERENCE]
        yield row


def table(results: Sequence[Any], readers: bool = True) -> dict[str, list[str]]:
    rows: list[words.Row] = []
    for result in results:
        each = readers and len(result.panel.readers) > 1
        rows += [*mean_rows(result), *(_reader_rows(result) if each else ())]
    return words.table(rows + [each.manuscript_row() for each in _algorithm_alone(results)])


def sample(panel: Panel) -> str:
    """Such as "8 readers and 150 cases (60 positive), fully crossed."."""
    design, cases = (
        panel.design,
        panel.without_algorithm().cases if panel.standalone else panel.cases,
    )
    details = [f"{np.count_nonzero(panel.truth[cases]):,} positive"]
    details += [f"{len(panel.units):,} clusters"] * panel.clustered
    details += [f"{design.n_missing_readings:,} readings missing"] * bool(design.n_missing_readings)
    groups = f" in {len(design.reader_groups)} groups" * (design.kind == "split-plot")
    return (
        f"{text.counted(design.n_readers, 'reader')} and {text.counted(len(cases), 'case')} "
        f"({', '.join(details)}), {design}{groups}."
    )


def footnote(results: Sequence[Any], in_sequence: bool = False) -> list[str]:
    first = results[0]
    method = first.settings.method.capitalize().replace("-rock", "-Rock")
    sentences = [
        sample(first.readings),
        f"{method} analysis of the means, {first.readers} readers and {first.cases} cases.",
    ]
    for result in results:
        if result.decisions is None:
            sentences.append(f"{result.model.capitalize()} curves.")
        elif len(result.panel.classes) == 1:
            sentences.append("Brackets count the readings of all readers together.")
    sentences.append(words.limits_key(first.confidence_level))
    for result in results:
        sentences += contrasts.key_to(shown(result)[1])
        if (pair := _reader_pair(result)) and len(result.differences) > 1:
            names = (words.name_of(shown(result)[0].names[i]) for i in pair)
            sentences.append(f"A reader's difference is {' − '.join(names)}.")
    if len(results) > 1 and first.differences:
        alone = "each alone, with no adjustment"
        sentences.append(f"Endpoints were tested {'in sequence' if in_sequence else alone}.")
    if _algorithm_alone(results):
        sentences.append("The algorithm's own AUC is empirical, with DeLong's variance.")
    return list(dict.fromkeys(sentences))


def with_curves(results: Sequence[Any]) -> Any:
    return next((result for result in results if result.decisions is None), results[0])


def with_decisions(results: Sequence[Any]) -> Any:
    return next((result for result in results if result.decisions is not None), results[0])


def plots(whole: Any, results: Sequence[Any]) -> list[Plot]:
    curves, points = with_curves(results), with_decisions(results)
    both_classes = any(cell.tallied.class_sizes.all() for cell in curves.readings.cells)
    wanted = [
        (Plot("readers", curves), both_classes and not curves.readings.yes_or_no.any()),
        (Plot("operating_points", points), not np.isnan(points.operating_points()).all()),
        (Plot("forest", results[0]), True),
        (Plot("forest", results[0], {"differences": True}), results[0].differences),
        (Plot("forest", whole, {"differences": bool(curves.differences)}), len(results) > 1),
    ]
    return [plot for plot, holds in wanted if holds]


def model_table(results: Sequence[Any]) -> dict[str, list[str]]:
    rows: list[words.Row] = []
    for result in results:
        first, *others = mean_rows(result)
        rows += [first | {"": f"{first['']}, {result.model} model"}, *others]
    return words.table(rows)


def endpoint_rows(result: Any) -> dict[str, list[words.Row]]:
    """Of any analysis, by the name of each of its indices."""
    groups = {}
    for each in getattr(result, "results", [result]):
        rows = mean_rows(each) if each.kind == "mrmc" else words.rows_of(each.manuscript_columns())
        groups[rows[0][""]] = rows
    return groups


def subgroup_table(result: Any) -> dict[str, list[str]]:
    rows: list[words.Row] = []
    parts = {level: endpoint_rows(group) for level, group in result.groups.items()}
    for name, whole in endpoint_rows(result.overall).items():
        rows += whole
        for level, part in parts.items():
            for i, row in enumerate(part.get(name, ())):
                rows.append(row | {"": f"  {row[''] if i else f'{result.variable} = {level}'}"})
        label = name.removesuffix(", %")
        tests = [test for test in result.interactions if test.subject == label]
        for test in tests:
            whose = f", {test.whose}" * (len(tests) > 1)
            rows.append({"": f"  Between subgroups{whose}", words.P: text.p_value(test.pvalue)})
    return words.table(rows)
