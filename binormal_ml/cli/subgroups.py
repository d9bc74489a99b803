"""`--by` for the commands that take one reader at a time."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import binormal_ml as bml
from binormal_ml.cli import inputs, terminal
from binormal_ml.curves.indices import Index
from binormal_ml.data.study import Study
from binormal_ml.data.subgroups import Subgrouping
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import EMPIRICAL
from binormal_ml.inference.heterogeneity import AcrossSubgroups
from binormal_ml.report.document import Section, Source
from binormal_ml.results import Note, NoteKind

Outcome = tuple[list[Source], list[Section]]


def analyse(
    command: Callable[[SimpleNamespace], Outcome],
    options: SimpleNamespace,
    indices: Sequence[Any],
    hypothesis: dict[str, Any] | None,
) -> Outcome:
    """Run a command in each subgroup, after a summary that sets them side by side.

    With a `hypothesis`, the summary is of the differences between conditions.
    """
    if len(options.files) != 1:
        raise DataError("--by needs one file of data, which has that column.")
    study, source = inputs.read_study(options.files[0], options)
    grouping = Subgrouping.of(study, options.by)
    sections, parts, notes = [], {}, list(grouping.notes)
    for level in grouping.members:
        part, label = grouping.study_of(study, level), f"{grouping.name} = {level}"
        try:
            for reader in part.readers:
                inputs.samples_of(part.select(reader), apart=True)
        except DataError as error:
            notes.append(f"{label} has no analysis. {error}")
            continue
        with terminal.reporting(f"{label}: "):
            _, found = command(SimpleNamespace(**vars(options), already_read=(part, source)))
        sections += [replace(section, subgroup=label) for section in found]
        parts[level] = part
    if not sections:
        raise DataError(f"No subgroup of {grouping.name!r} supports an analysis. {' '.join(notes)}")
    chosen = [index for index in indices if isinstance(index, Index)] or [bml.Area()]
    if len(study.readers) > 1 or study.unmatched or getattr(options, "independent", False):
        notes.append("For a test between the subgroups, use mrmc with --by.")
        terminal.say("\n".join(notes) + "\n")
        return [source], sections
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # they have been given
        summary = _side_by_side(study, parts, chosen, options, hypothesis, notes)
    return [source], [Section(summary, options.full), *sections]


def _side_by_side(
    study: Study,
    parts: dict[str, Study],
    indices: list[Index],
    options: SimpleNamespace,
    hypothesis: dict[str, Any] | None,
    notes: list[str],
) -> AcrossSubgroups:
    level = options.confidence_level

    def figures(part: Study) -> list[Any]:
        curves = inputs.curves_of(part.ratings(), options)
        if not curves.complete and getattr(options, "large_sample", False):
            return []
        if hypothesis is None:
            return [curves.estimate(index).at_level(level) for index in indices]
        tests = [bml.compare(curves, index=index, **hypothesis) for index in indices]
        return [pair for test in tests for pair in getattr(test, "pairwise", [test])]

    # One reader is a panel of one, fixed. That allows for clusters or negatives that are shared.
    settings: Any = {"index": indices, "by": options.by, "readers": "fixed", "independent": True}
    settings |= {"model": getattr(options, "model", EMPIRICAL.name), "confidence_level": level}
    studies = [study] if hypothesis else [study.select(conditions=c) for c in study.conditions]
    tests = []
    for each in studies:
        try:
            tests += bml.mrmc(each, rng=options.seed, **settings).interactions
        except DataError as error:
            notes.append(f"There is no test between the subgroups. {error}")
    if options.bootstrap or options.jackknife:
        notes.append("The table by subgroup has the default intervals; resampled ones follow it.")
    return AcrossSubgroups(
        variable=study.variable_name(options.by),
        parts={name: figures(part) for name, part in parts.items()},
        whole=figures(study),
        interactions=tuple(tests),
        method="covariances by resampling the cases",
        confidence_level=level,
        notes=tuple(Note(NoteKind.DESIGN, text) for text in notes),
    )
