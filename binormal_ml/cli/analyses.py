"""Steps that several commands share."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import binormal_ml as bml
from binormal_ml.cli import inputs, terminal
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.report.document import Section, Shown, Source

Options = SimpleNamespace
Outcome = tuple[list[Source], list[Section]]


def indices_by_option(options: Options) -> dict[str, list[Any]]:
    makers: dict[str, Callable[[Any], Any]] = {
        "partial_area": lambda ends: bml.PartialArea(fpf=ends, scale=options.scale),
        "partial_area_tpf": lambda ends: bml.PartialArea(tpf=ends, scale=options.scale),
        "tpf_at_fpf": bml.TPF,
        "fpf_at_tpf": bml.FPF,
        "slope": lambda slope: bml.OptimalCost(slope, options.rule),
        "sensitivity_at": bml.Sensitivity,
        "specificity_at": bml.Specificity,
    }
    return {"area": [bml.Area()] * options.area} | {
        name: list(map(make, getattr(options, name, ()))) for name, make in makers.items()
    }


def named_indices(options: Options, needs_slope: bool = True) -> list[Any]:
    """`needs_slope` says that --rule has no other use."""
    if needs_slope and not options.slope:
        inputs.refuse("without --slope", "rule")
    return [index for group in indices_by_option(options).values() for index in group]


def resamples(options: Options) -> bool:
    return bool(options.bootstrap or options.jackknife)


def usable(curves: Any, options: Options) -> bool:
    """A degenerate fit has intervals from its likelihood, but none from V or from resampling."""
    return curves.complete or not (options.large_sample or resamples(options))


def resampled(curves: Any, index: Any, options: Options, stream: int = 0) -> bml.Estimate:
    with terminal.progress("Resampling") as progress:
        common = {"index": index, "workers": options.workers, "progress": progress}
        if options.jackknife:
            return bml.jackknife(curves, **common).at_level(options.confidence_level)
        return bml.bootstrap(
            curves, n_resamples=options.bootstrap, method=options.interval,
            rng=options.seed + stream, **common,
        ).at_level(options.confidence_level)  # fmt: skip


def with_estimates(curves: Any, options: Options) -> Iterator[Section]:
    """Curves, and their indices. An AUC that is asked for replaces the curves' own, at 95%."""
    resample, level = resamples(options), options.confidence_level
    indices = named_indices(options) or [bml.Area()] * (resample or level != 0.95)
    again = usable(curves, options) and (bml.Area() in indices or level != 0.95)
    yield Section(curves, shown=Shown.PARAMETERS if again else Shown.ANSWER)
    parts = [curves] if usable(curves, options) else [f for f in curves.marginals if f.complete]
    for part in parts:
        for index in indices:
            estimate = resampled(part, index, options) if resample else part.estimate(index)
            yield Section(estimate.at_level(level))


def requested_by(study: Study | None, model: str) -> list[Any]:
    """The index whose test a CORROC2 file asks for, if it can be run."""
    if study is None or (test := study.requested_test) is None or len(study.conditions) < 2:
        return []
    if test.kind == "bivariate":
        return [] if model == "empirical" else [bml.WholeCurve()]
    return [bml.TPF(test.fpf) if test.fpf else bml.Area()]


def each_reader(options: Options, analyse: Callable[[Any, Study], Iterator[Section]]) -> Outcome:
    study, source = inputs.read_study(options.files[0], options)
    sections, several = [], len(study.readers) > 1
    for reader in study.readers:
        readings, whose = study.select(reader), f"Reader {reader!r}: " * several
        try:
            with terminal.about(whose):
                for ratings in inputs.samples_of(readings, apart="conditions" in study.unmatched):
                    parts = analyse(inputs.curves_of(ratings, options), readings)
                    sections += [replace(p, reader=reader) if several else p for p in parts]
        except DataError as error:
            raise DataError(f"{whose}{error}") from None
    if several:
        terminal.say("Each reader is analysed alone. For a conclusion over readers, use mrmc.\n")
    return [source], sections


def by_subgroup(command: Callable[[Options], Outcome]) -> Callable[[Options], Outcome]:
    """With --by, run a command in each subgroup, after a summary that sets them side by side."""

    def run(options: Options) -> Outcome:
        if not inputs.given("bootstrap", "by", "goodness_of_fit"):
            inputs.refuse("without --bootstrap", "seed")
        if not options.by:
            return command(options)
        if len(options.files) != 1:
            raise DataError("--by needs one file of data, which has that column.")
        study, source = inputs.read_study(options.files[0], options)

        def sections_of(part: Study) -> list[Section]:
            return command(Options(**vars(options), already_read=(part, source)))[1]

        return [source], [s for by in options.by for s in _each(study, by, sections_of, options)]

    return run


def _each(
    study: Study, by: str, sections_of: Callable[[Study], list[Section]], options: Options
) -> list[Section]:
    from binormal_ml.readers.subgroups import Grouping, Several, in_subgroups

    grouping, sections = Grouping.of(study, by), list[Section]()
    alone = len(study.readers) > 1 or study.unmatched or getattr(options, "independent", False)
    compares, tested = hasattr(options, "margin"), list[bml.MRMC]()

    def answers(found: list[Section]) -> Any:
        """The comparisons, or the estimates, that the summary gives."""
        results: Any = [each.result for each in found if not alone]
        if compares:
            tests = (getattr(result, "area", result) for result in results)
            return Several([t for t in tests if t.kind == "comparison" and _has_an_index(t)])
        asked = [result for result in results if result.kind == "estimate"]
        return Several(asked or [result.estimate() for result in results[:1]])

    def in_level(level: str) -> Any:
        label = f"{grouping.name} = {level}"
        with terminal.about(f"{label}: "):
            found = sections_of(grouping.study_of(level))
        summarised = answers(found)
        told = [r for each in summarised.results for r in (each, *getattr(each, "sources", ()))]
        for each in found:
            if getattr(each.result, "area", each.result) in told:
                each = replace(each, shown=max(each.shown, Shown.PARAMETERS))
            sections.append(replace(each, subgroup=label))
        return summarised

    whole = answers([] if alone else sections_of(study))
    # One reader is a panel of one, fixed. That allows for clusters or negatives that are shared.
    indices = [getattr(each, "pairwise", [each])[0].index for each in whole.results]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # they have been given
        for names in [None] if compares else study.conditions:
            for index in indices:
                try:
                    tested.append(
                        bml.mrmc(
                            study.select(conditions=names), index=index, readers="fixed",
                            model=getattr(options, "model", "empirical"), independent=True,
                            reference=getattr(options, "reference", None), rng=options.seed,
                            confidence_level=options.confidence_level,
                        )
                    )  # fmt: skip
                except DataError as error:
                    terminal.say(f"There is no test between the subgroups. {error}")
    summary = in_subgroups(grouping, whole, in_level, tested)
    if whole.results:
        return [Section(summary), *sections]
    terminal.say(
        " ".join([*map(str, summary.notes), "For a test between subgroups, use mrmc --by."])
    )
    return sections


def _has_an_index(test: Any) -> bool:
    return hasattr(getattr(test, "pairwise", [test])[0], "index")


def hypothesis_of(options: Options) -> dict[str, Any]:
    return taken(options, "reference", "alternative", "margin", "confidence_level", "adjust")


def taken(options: Options, *names: str) -> dict[str, Any]:
    """Options that the library takes under the same names."""
    return {name: getattr(options, name) for name in names}


def readers_of(options: Options) -> str | None:
    return "fixed" if options.fixed_readers else "random" if options.random_readers else None


def standalone_of(study: Study, options: Options) -> tuple[str | Study | None, list[Source]]:
    if not (options.standalone_file or options.standalone_sheet):
        return options.standalone, []
    scores, source = inputs.read_algorithm(study, options)
    return scores, [source]
