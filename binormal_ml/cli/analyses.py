"""Steps that several commands share."""

import warnings
from collections.abc import Callable, Iterator, Sequence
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

Options = SimpleNamespace
Outcome = tuple[list[Source], list[Section]]


def indices_of(options: Options) -> list[Any]:
    """Those that the options name, after checking that the options agree."""
    inputs.at_most_one("bootstrap", "jackknife")
    if not options.bootstrap:
        inputs.refuse("without --bootstrap", "interval")
    return named_indices(options)


def named_indices(options: Options) -> list[Any]:
    if not (options.partial_area or options.partial_area_tpf):
        inputs.refuse("without --partial-area", "scale")
    return [
        *([bml.Area()] if options.area else []),
        *(bml.PartialArea(fpf=ends, scale=options.scale) for ends in options.partial_area),
        *(bml.PartialArea(tpf=ends, scale=options.scale) for ends in options.partial_area_tpf),
        *map(bml.TPF, options.tpf_at_fpf),
        *map(bml.FPF, options.fpf_at_tpf),
        *(bml.OptimalCost(slope, options.rule) for slope in options.slope),
        *map(bml.Sensitivity, getattr(options, "sensitivity_at", ())),
        *map(bml.Specificity, getattr(options, "specificity_at", ())),
        *([bml.WholeCurve()] if getattr(options, "whole_curve", False) else []),
    ]


def by_subgroup(command: Callable[[Options], Outcome]) -> Callable[[Options], Outcome]:
    def run(options: Options) -> Outcome:
        if options.by is None:
            return command(options)
        hypothesis = hypothesis_of(options) if hasattr(options, "margin") else None
        return _each_subgroup(command, options, indices_of(options), hypothesis)

    return run


def requested_by(study: Study | None, model: str) -> list[Any]:
    """The index whose test a CORROC2 file asks for, if it can be run."""
    if study is None or (test := study.requested_test) is None or len(study.conditions) < 2:
        return []
    if test.kind == "bivariate":
        return [] if model == EMPIRICAL.name else [bml.WholeCurve()]
    return [bml.TPF(test.fpf) if test.fpf else bml.Area()]


def resampled(curves: Any, index: Any, options: Options, stream: int = 0) -> Any:
    common = {"index": index, "workers": options.workers}
    with terminal.progress("Resampling") as progress:
        if options.jackknife:
            return bml.jackknife(curves, progress=progress, **common)
        return bml.bootstrap(
            curves, n_resamples=options.bootstrap, method=options.interval,
            rng=options.seed + stream, progress=progress, **common,
        )  # fmt: skip


def estimates_of(curves: Any, indices: list[Any], options: Options) -> Iterator[bml.Estimate]:
    """Besides the area at 95%, which every summary has."""
    resample = resamples(options)
    if not indices and (resample or options.confidence_level != 0.95):
        indices = [bml.Area()]
    for index in indices:
        estimate = resampled(curves, index, options) if resample else curves.estimate(index)
        yield estimate.at_level(options.confidence_level)


def each_reader(options: Options, analyse: Callable[[Any, Study], Iterator[Section]]) -> Outcome:
    study, source = inputs.read_study(options.files[0], options)
    sections = []
    for reader in study.readers:
        readings, name = study.select(reader), reader if len(study.readers) > 1 else None
        with terminal.reporting(f"Reader {name!r}: " if name else ""):
            for ratings in inputs.samples_of(readings, apart="conditions" in study.unmatched):
                parts = analyse(inputs.curves_of(ratings, options), readings)
                sections += [replace(part, reader=name) for part in parts]
    if len(study.readers) > 1:
        terminal.say("Each reader is analysed alone. For a conclusion over readers, use mrmc.\n")
    return [source], sections


def usable(curves: Any, options: Options) -> bool:
    """A degenerate fit has intervals from its likelihood, but none from V or from resampling."""
    return curves.complete or not (options.large_sample or resamples(options))


def resamples(options: Options) -> bool:
    return bool(getattr(options, "bootstrap", None) or getattr(options, "jackknife", False))


def hypothesis_of(options: Options) -> dict[str, Any]:
    names = ("alternative", "margin", "confidence_level", "adjust")
    return {name: getattr(options, name) for name in names}


def _each_subgroup(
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
    return [source], [Section(summary), *sections]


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
