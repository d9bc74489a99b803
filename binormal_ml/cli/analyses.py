"""What each command asks of the library."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import binormal_ml as bml
from binormal_ml.cli import inputs, readers, subgroups, terminal
from binormal_ml.costs.three_part import ThreePart
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import EMPIRICAL
from binormal_ml.report.document import Section, Source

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
        hypothesis = _hypothesis(options) if hasattr(options, "margin") else None
        return subgroups.analyse(command, options, indices_of(options), hypothesis)

    return run


def _requested(study: Study | None, model: str) -> list[Any]:
    """The index whose test a CORROC2 file asks for, if it can be run."""
    if study is None or (test := study.requested_test) is None or len(study.conditions) < 2:
        return []
    if test.kind == "bivariate":
        return [] if model == EMPIRICAL.name else [bml.WholeCurve()]
    return [bml.TPF(test.fpf) if test.fpf else bml.Area()]


def _resampled(curves: Any, index: Any, options: Options, stream: int = 0) -> Any:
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
    resample = _resamples(options)
    if not indices and (resample or options.confidence_level != 0.95):
        indices = [bml.Area()]
    for index in indices:
        estimate = _resampled(curves, index, options) if resample else curves.estimate(index)
        yield estimate.at_level(options.confidence_level)


def each_reader(options: Options, analyse: Callable[[Any, Study], Iterator[Section]]) -> Outcome:
    study, source = inputs.read_study(options.files[0], options)
    sections = []
    for reader in study.readers:
        readings, name = study.select(reader), reader if len(study.readers) > 1 else None
        with terminal.reporting(f"Reader {name!r}: " if name else ""):
            for ratings in inputs.samples_of(readings, apart="conditions" in study.unmatched):
                parts = analyse(inputs.curves_of(ratings, options), readings)
                sections += [Section(part.result, part.full, name) for part in parts]
    if len(study.readers) > 1:
        terminal.say("Each reader is analysed alone. For a conclusion over readers, use mrmc.\n")
    return [source], sections


def _fit_test(fit: bml.Fit, options: Options) -> bml.GoodnessOfFit:
    if fit.untestable():
        return replace(fit.goodness_of_fit, n_resamples=options.goodness_of_fit)
    with terminal.progress("Testing the fit") as progress:
        return bml.bootstrap_goodness_of_fit(
            fit, n_resamples=options.goodness_of_fit, rng=options.seed, workers=options.workers,
            progress=progress,
        )  # fmt: skip


def _usable(curves: Any, options: Options) -> bool:
    """A degenerate fit has intervals from its likelihood, but none from V or from resampling."""
    return curves.complete or not (options.large_sample or _resamples(options))


def _resamples(options: Options) -> bool:
    return bool(getattr(options, "bootstrap", None) or getattr(options, "jackknife", False))


@by_subgroup
def fit(options: Options) -> Outcome:
    indices, level = indices_of(options), options.confidence_level

    def analyse(curves: Any, study: Study) -> Iterator[Section]:
        yield Section(curves, options.full)
        alone = getattr(curves, "marginals", [curves])
        if options.goodness_of_fit:
            yield from (Section(_fit_test(each, options)) for each in alone)
        if _usable(curves, options):
            yield from map(Section, estimates_of(curves, indices, options))
            for index in _requested(study, options.model):  # in full, to show CORROC2's own test
                yield Section(bml.compare(curves, index=index, confidence_level=level), full=True)
        else:
            for each in (each for each in alone if each.complete):
                yield from map(Section, estimates_of(each, indices, options))
        if options.empirical:
            yield Section(bml.empirical(curves.ratings))

    return each_reader(options, analyse)


def _hypothesis(options: Options) -> dict[str, Any]:
    names = ("alternative", "margin", "confidence_level", "adjust")
    return {name: getattr(options, name) for name in names}


@by_subgroup
def compare(options: Options) -> Outcome:
    named, samples = indices_of(options), inputs.gather(options)
    curves, resample = samples.curves, _resamples(options)
    if (count := sum(len(each.names) for each in curves)) < 2:
        raise DataError(
            "There is only one curve. Give a file with two conditions, or two files of "
            "independent samples. For one curve, use fit."
        )
    sections = [Section(each, options.full) for each in curves]
    if not all(_usable(each, options) for each in samples.curves):
        return samples.sources, sections
    pointed = options.margin is not None or options.alternative not in (None, "two-sided")
    three_part = count == 2 and not (
        named or pointed or resample or options.model == EMPIRICAL.name
    )
    requested = [] if named else _requested(samples.study, options.model)
    for index in named or requested or ([] if three_part else [bml.Area()]):
        compared = curves
        if resample:
            compared = [_resampled(each, index, options, i) for i, each in enumerate(curves)]
            sections += [Section(each.at_level(options.confidence_level)) for each in compared]
        test = bml.compare(*compared, index=index, **_hypothesis(options))
        sections.append(Section(test, options.full or bool(requested)))
    if three_part:
        table = ThreePart.of(*curves, rule=options.rule, confidence_level=options.confidence_level)
        sections.append(Section(table, options.full))
    return samples.sources, sections


def mrmc(options: Options) -> Outcome:
    return readers.analyse(options, indices_of(options), _hypothesis(options))
