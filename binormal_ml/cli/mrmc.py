"""The `mrmc` command."""

from dataclasses import replace
from typing import Any

import binormal_ml as bml
from binormal_ml.cli import inputs, terminal
from binormal_ml.cli.analyses import (
    Options,
    Outcome,
    hypothesis_of,
    indices_by_option,
    readers_of,
    standalone_of,
    taken,
)
from binormal_ml.curves.indices import RatingIndex
from binormal_ml.data import checks
from binormal_ml.data.checks import spelled_as
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.readers.endpoints import MatchedIndex, default_endpoint
from binormal_ml.readers.panel import Panel
from binormal_ml.readers.results import AllModels, analyses_of
from binormal_ml.readers.standalone import panel_of
from binormal_ml.readers.subgroups import panel_subgroups
from binormal_ml.report.document import Section


def run(options: Options) -> Outcome:
    implied = "bootstrap" if options.bootstrap else "jackknife" if options.jackknife else None
    if options.covariance not in (None, implied):
        inputs.refuse(f"with --covariance {options.covariance}", "bootstrap", "jackknife")
    if not options.slope:
        inputs.refuse("without --slope", "rule")
    study, source = inputs.read_study(options.files[0], options)
    standalone, sources = standalone_of(study, options)
    panel = None if standalone is None else panel_of(study, standalone, options.independent)
    endpoints = _with_margins(_endpoints(options, study, panel), options.margin_for)
    if options.model not in (None, "empirical") or options.slope or options.all_models:
        terminal.announce_compiling()
    settings = {"n_resamples": options.bootstrap} if options.bootstrap else {}
    index: Any = endpoints if len(endpoints) > 1 else next(iter(endpoints), None)
    with terminal.progress("Resampling") as progress:
        result = bml.mrmc(
            study,
            index=index,
            covariance=options.covariance or implied,
            readers=readers_of(options),
            cases="fixed" if options.fixed_cases else "random",
            standalone=standalone,
            interval=options.mean_interval,
            rng=options.seed,
            progress=progress,
            **taken(options, "model", "method", "in_sequence", "independent", "error_term"),
            **taken(options, "workers") | hypothesis_of(options) | settings,
        )
        results: list[Any] = [panel_subgroups(study, by, result) for by in options.by] or [result]
        results += [AllModels.of(result)] if options.all_models else []
    if not options.all_models and all(
        each.covariance_method != "bootstrap" for each in analyses_of(result)
    ):
        inputs.refuse("without --bootstrap", "seed")
    return [source, *sources], list(map(Section, results))


def _endpoints(options: Options, study: Study, panel: Panel | None) -> list[bml.Endpoint]:
    """Empty, for the library's default. `panel` is needed only beside an algorithm."""
    groups, own = indices_by_option(options), dict(options.threshold_in)
    column, matched = options.decision, options.matched
    if column and spelled_as(column, study.columns.get("rating", ())):
        column = None
    if panel and not (any(groups.values()) or own or options.decision):
        matched = matched or isinstance(default_endpoint(panel).index, MatchedIndex)
    counted = groups["sensitivity_at"] + groups["specificity_at"]
    if column and sum(map(len, groups.values())) == len(counted):
        groups["area"] = [bml.Area()]
    if not counted and (options.decision or own or matched):
        groups["decision"] = [bml.Sensitivity(), bml.Specificity()]
    names = list(groups)
    if options.in_sequence:  # Click lists the options that were typed first, and in their order
        typed = list(vars(options))
        names.sort(key=lambda name: typed.index(name) if inputs.given(name) else -(name == "area"))
        names.sort(key=lambda name: name == "decision" and not options.decision)
    algorithm = panel and panel.standalone
    order = options.decision_order and list(map(str.strip, options.decision_order.split(",")))
    endpoints, at_points = [], []
    for index in (index for name in names for index in groups[name]):
        if not isinstance(index, RatingIndex):
            endpoints.append(bml.Endpoint(index))
            continue
        # With --matched, the common threshold is the readers' alone.
        sharing = ["readers", algorithm] if algorithm and not matched else ["readers"]
        common = {} if index.at_rating is None else dict.fromkeys(sharing, index.at_rating)
        if own or (matched and common):
            index = replace(index, at_rating=common | own)
        # Without the algorithm's own threshold, only readers' modalities are left to compare.
        if not matched or (panel and (len(panel.modalities) > 2 or algorithm in own)):
            endpoints.append(bml.Endpoint(index, rating=column, order=order))
        if matched:
            theirs = {name: at for name, at in (common | own).items() if name != algorithm}
            kind = (bml.MatchedSpecificity, bml.MatchedSensitivity)[index.group]
            index = kind(theirs["readers"] if list(theirs) == ["readers"] else theirs or None)
            at_points.append(bml.Endpoint(index, rating=column, order=order))
    return endpoints + at_points


def _with_margins(
    endpoints: list[bml.Endpoint], margins: tuple[tuple[str, float], ...]
) -> list[bml.Endpoint]:
    """A margin for the readers' own specificity is not one for the algorithm's matched one."""
    endpoints = endpoints or [bml.Endpoint(bml.Area())] * bool(margins)
    for name, margin in margins:
        places = [
            i
            for i, each in enumerate(endpoints)
            if any(
                label.casefold().startswith(name.casefold())
                for label in (each.named_index.label, each.named_index.noun)
            )
        ]
        if not places:
            raise DataError(
                f"--margin-for names {name!r}, and no endpoint starts so. They are "
                f"{checks.listed(each.named_index.noun for each in endpoints)}."
            )
        for i in [i for i in places if not isinstance(endpoints[i].index, MatchedIndex)] or places:
            if endpoints[i].margin is not None:
                raise DataError(f"--margin-for gives {name!r} a second margin. Give it one.")
            endpoints[i] = replace(endpoints[i], margin=margin)
    return endpoints
