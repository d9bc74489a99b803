"""What each command asks of the library."""

from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

import binormal_ml as bml
from binormal_ml.cli import inputs, terminal
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.fitting.listing import MAX_LISTED_ROWS
from binormal_ml.fitting.single import GoodnessOfFit
from binormal_ml.report.document import Section, Source
from binormal_ml.report.summaries import AllModels, AtLevel, FitTest, ThreePart, TwoByTwo

Options = SimpleNamespace
Outcome = tuple[list[Source], list[Section]]
#: With no more slopes than this, `oop` lists the cutoffs to use without being asked.
_FEW_SLOPES = 7


def _indices(options: Options) -> list[Any]:
    """Those that the options name, after checking that the options agree."""
    inputs.at_most_one("bootstrap", "jackknife")
    if not options.bootstrap:
        inputs.refuse("without --bootstrap", "interval")
    if not (options.partial_area or options.partial_area_tpf):
        inputs.refuse("without --partial-area", "scale")
    return [
        *[bml.Area()] * options.area,
        *(bml.PartialArea(fpf=ends, scale=options.scale) for ends in options.partial_area),
        *(bml.PartialArea(tpf=ends, scale=options.scale) for ends in options.partial_area_tpf),
        *map(bml.TPF, options.tpf_at_fpf),
        *map(bml.FPF, options.fpf_at_tpf),
        *(bml.OptimalCost(slope, options.rule) for slope in options.slope),
        *map(bml.Sensitivity, getattr(options, "sensitivity_at", ())),
        *map(bml.Specificity, getattr(options, "specificity_at", ())),
        *[bml.WholeCurve()] * getattr(options, "whole_curve", False),
    ]


def _requested(study: Study | None, model: str) -> list[Any]:
    """The index whose test a CORROC2 file asks for, if it can be run."""
    if study is None or (test := study.requested_test) is None or len(study.conditions) < 2:
        return []
    if test.kind == "bivariate":
        return [bml.WholeCurve()] * (model != "empirical")
    return [bml.TPF(test.fpf) if test.kind == "tpf" else bml.Area()]


def _resampled(curves: Any, index: Any, options: Options, stream: int = 0) -> Any:
    common = {"index": index, "workers": options.workers}
    with terminal.progress("Resampling") as progress:
        if options.jackknife:
            return bml.jackknife(curves, progress=progress, **common)
        return bml.bootstrap(
            curves, n_resamples=options.bootstrap, method=options.interval,
            rng=options.seed + stream, progress=progress, **common,
        )  # fmt: skip


def _estimates(curves: Any, indices: list[Any], options: Options) -> Iterator[AtLevel]:
    """Besides the area at 95%, which every summary has."""
    resample = options.bootstrap or options.jackknife
    if not indices and (resample or options.confidence_level != 0.95):
        indices = [bml.Area()]
    for index in indices:
        estimate = _resampled(curves, index, options) if resample else curves.estimate(index)
        yield AtLevel(estimate, options.confidence_level)


def _each_reader(options: Options, analyse: Callable[[Any, Study], Iterator[Section]]) -> Outcome:
    study, source = inputs.read_study(options.files[0], options)
    sections = []
    for reader in study.readers:
        own, name = study.select(reader), reader if len(study.readers) > 1 else None
        with terminal.reporting(f"Reader {name!r}: " if name else ""):
            for ratings in inputs.samples_of(own, apart="conditions" in study.unmatched):
                parts = analyse(inputs.curves_of(ratings, options), own)
                sections += [Section(part.result, part.full, name) for part in parts]
    if len(study.readers) > 1:
        terminal.say("Each reader is analysed alone. For a conclusion over readers, use mrmc.\n")
    return [source], sections


def _fit_test(own: Any, options: Options) -> FitTest:
    if reason := own.untestable():
        return FitTest(own.names[0], GoodnessOfFit(np.nan, 0, np.nan, reason))
    test = bml.bootstrap_goodness_of_fit(
        own, n_resamples=options.goodness_of_fit, rng=options.seed, workers=options.workers
    )
    return FitTest(own.names[0], test)


def fit(options: Options) -> Outcome:
    indices, level = _indices(options), options.confidence_level

    def analyse(curves: Any, study: Study) -> Iterator[Section]:
        yield Section(curves, options.full)
        alone = getattr(curves, "marginals", [curves])
        if options.goodness_of_fit:
            yield from (Section(_fit_test(own, options)) for own in alone)
        for usable in [own for own in alone if own.has_curve] if curves.faults() else [curves]:
            yield from map(Section, _estimates(usable, indices, options))
        for index in [] if curves.faults() else _requested(study, options.model):
            yield Section(bml.compare(curves, index=index, confidence_level=level))
        if options.empirical:
            yield Section(bml.empirical(curves.ratings))

    return _each_reader(options, analyse)


def empirical(options: Options) -> Outcome:
    indices = _indices(options)

    def analyse(curves: Any, study: Study) -> Iterator[Section]:
        yield Section(curves)
        yield from map(Section, _estimates(curves, indices, options))
        for name in curves.names:
            table = curves.cutpoints(
                name, prevalence=options.prevalence, confidence_level=options.confidence_level
            )
            if len(table) <= MAX_LISTED_ROWS or options.full or options.csv:
                yield Section(table, options.full)
            else:
                terminal.say(f"{name!r} has {len(table):,} cutpoints; --csv PATH writes them all.")
            yield from (Section(table.best(slope)) for slope in (None, *options.slope))
            yield from (Section(TwoByTwo(table, cutpoint)) for cutpoint in options.cutpoint)

    return _each_reader(options, analyse)


def _lacks_a_curve(samples: inputs.Samples) -> bool:
    return any(isinstance(own, CurveSet) and own.faults() for own in samples.curves)


def _hypothesis(options: Options) -> dict[str, Any]:
    names = ("alternative", "margin", "confidence_level", "adjust")
    return {name: getattr(options, name) for name in names}


def compare(options: Options) -> Outcome:
    named, samples = _indices(options), inputs.gather(options)
    curves, resample = samples.curves, options.bootstrap or options.jackknife
    if (count := sum(len(own.names) for own in curves)) < 2:
        raise DataError(
            "There is only one curve. Give a file with two conditions, or two files of "
            "independent samples. For one curve, use fit."
        )
    sections = [Section(own, options.full) for own in curves]
    if _lacks_a_curve(samples):
        return samples.sources, sections
    pointed = options.margin is not None or options.alternative not in (None, "two-sided")
    three_part = count == 2 and not (named or pointed or resample or options.model == "empirical")
    indices = named or _requested(samples.study, options.model) or [bml.Area()] * (not three_part)
    for index in indices:
        compared = curves
        if resample:
            compared = [_resampled(own, index, options, i) for i, own in enumerate(curves)]
            sections += [Section(AtLevel(own, options.confidence_level)) for own in compared]
        sections.append(Section(bml.compare(*compared, index=index, **_hypothesis(options))))
    if three_part:
        table = ThreePart.of(*curves, rule=options.rule, confidence_level=options.confidence_level)
        sections.append(Section(table, options.full))
    return samples.sources, sections


def _slopes(options: Options) -> dict[str, Any]:
    names = ("prevalence", "cost_false_positive", "cost_false_negative")
    if not (flags := inputs.given(*names)):
        return {"slopes": options.slope or None}
    if len(flags) < 3 or options.slope:
        raise DataError(
            "Give either --slope, or all of --prevalence, --cost-false-positive and "
            "--cost-false-negative."
        )
    costs = {name: getattr(options, name) for name in names}
    return costs | ({"prevalence": options.prevalence[0]} if len(options.prevalence) == 1 else {})


def oop(options: Options) -> Outcome:
    slopes, samples = _slopes(options), inputs.gather(options)
    sections = [Section(own, options.full) for own in samples.curves]
    if _lacks_a_curve(samples):
        return samples.sources, sections
    common = {"rule": options.rule, "confidence_level": options.confidence_level}
    if sum(len(own.names) for own in samples.curves) == 2:
        common |= {"study_cost_difference": options.study_cost_difference, "lam": options.lam}
        result = bml.compare_oop(*samples.curves, **slopes, **common)
        full = options.full or len(result.slopes) <= _FEW_SLOPES
        return samples.sources, [*sections, Section(result, full)]
    inputs.refuse("unless there are two curves (--condition)", "study_cost_difference", "lam")
    chosen = slopes["slopes"] if "slopes" in slopes else bml.isocost_slope(**slopes)
    points = bml.optimal_points(*samples.curves, slopes=chosen, **common)
    return samples.sources, [*sections, Section(points, options.full)]


def mrmc(options: Options) -> Outcome:
    indices = _indices(options) or [bml.Area()]
    implied = "bootstrap" if options.bootstrap else "jackknife" if options.jackknife else None
    if options.covariance not in (None, implied):
        inputs.refuse(f"with --covariance {options.covariance}", "bootstrap", "jackknife")
    study, source = inputs.read_study(options.files[0], options)
    all_models = options.all_models or options.report
    if options.model != "empirical" or all_models:
        terminal.announce_compiling()
    resampling = {"rng": options.seed, "workers": options.workers}
    resampling |= {"n_resamples": options.bootstrap} if options.bootstrap else {}
    with terminal.progress("Resampling") as progress:
        result = bml.mrmc(
            study,
            index=indices if len(indices) > 1 else indices[0],
            model=options.model,
            covariance=options.covariance or implied,
            readers="fixed" if options.fixed_readers else "random",
            cases="fixed" if options.fixed_cases else "random",
            standalone=options.standalone,
            progress=progress,
            **_hypothesis(options),
            **resampling,
        )
    sections = [Section(result, options.full)]
    if all_models:
        with terminal.progress("Other models") as progress:
            sections.append(Section(AllModels.of(study, result, progress=progress, **resampling)))
    return [source], sections
