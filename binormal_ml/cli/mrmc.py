"""The `mrmc` command."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import binormal_ml as bml
from binormal_ml.cli import inputs, terminal
from binormal_ml.cli import options as shared
from binormal_ml.cli.analyses import Outcome, hypothesis_of, indices_of
from binormal_ml.cli.options import choice, flag, option
from binormal_ml.curves.indices import Index, RatingIndex
from binormal_ml.data import checks
from binormal_ml.data.checks import spelled_as
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import EMPIRICAL
from binormal_ml.readers.all_models import AllModels
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.readers.procedure import default_model
from binormal_ml.readers.request import Panels
from binormal_ml.report.document import Section, Source

HELP = """Compare modalities over several readers.

The design (crossed, split-plot, nested or incomplete) is found from the readings. The default
method is Obuchowski and Rockette's, with Hillis's degrees of freedom."""
SEVERAL_FILES = False
GROUPS = {
    "Model": [
        choice(
            "--model",
            "empirical binormal proper",
            "The kind of curve.  [default: empirical; for costs alone, binormal]",
            optional=True,
        ),
        choice("--method", "obuchowski-rockette marginal-mean u-statistic", "The analysis."),
        flag("--all-models", "Add the conclusion under all three."),
        flag("--fixed-readers", "Conclude about these readers only."),
        flag("--fixed-cases", "Conclude about these cases only."),
        flag("--independent", "Readings with no case id in common are of different cases."),
        shared.BY,
    ],
    "Algorithm": [
        *shared.ALGORITHM,
        flag("--matched", "Compare it with the readers at their own operating points."),
    ],
    "Indices": [
        *shared.INDICES,
        *shared.RATING_INDICES,
        option("--decision", "Take sensitivity and specificity from this column.", "COLUMN"),
        option("--decision-order", "Its labels, lowest first, if not yes and no.", "LABELS"),
        option("--threshold-in", "One condition's own.", "NAME RATING", nargs=2, multiple=True),
    ],
    "Tests": [
        *shared.TESTING,
        option(
            "--margin-for",
            "A margin for one endpoint: specificity 0.05.",
            "ENDPOINT X",
            type=(str, float),
            multiple=True,
        ),
        choice("--error-term", "pair pooled", "Of each difference among three or more."),
        choice("--interval mean_interval", "probit wald", "Of a mean; wald is symmetric."),
    ],
    "Resampling": [
        choice("--covariance", "jackknife delong unbiased bootstrap", "Over cases.", optional=True),
        *shared.RESAMPLING,
    ],
}

_MATCHED = (bml.MatchedSpecificity, bml.MatchedSensitivity)


def run(options: SimpleNamespace) -> Outcome:
    indices, hypothesis = indices_of(options), hypothesis_of(options)
    implied = "bootstrap" if options.bootstrap else "jackknife" if options.jackknife else None
    if options.covariance not in (None, implied):
        inputs.refuse(f"with --covariance {options.covariance}", "bootstrap", "jackknife")
    if not options.decision:
        inputs.refuse("without --decision", "decision_order")
    study, source = inputs.read_study(options.files[0], options)
    standalone, sources = standalone_of(study, options)
    endpoints = _with_margins(_endpoints(options, indices, study, standalone), options.margin_for)
    all_models = options.all_models
    model = options.model or default_model([endpoint.index for endpoint in endpoints])
    if model != EMPIRICAL.name or all_models:
        terminal.announce_compiling()
    settings = {"n_resamples": options.bootstrap} if options.bootstrap else {}
    index: Any = endpoints if len(endpoints) > 1 else next(iter(endpoints), None)
    with terminal.progress("Resampling") as progress:
        result = bml.mrmc(
            study,
            index=index,
            by=options.by,
            model=model,
            method=options.method,
            covariance=options.covariance or implied,
            readers="fixed" if options.fixed_readers else "random",
            cases="fixed" if options.fixed_cases else "random",
            standalone=standalone,
            independent=options.independent,
            error_term=options.error_term,
            interval=options.mean_interval,
            rng=options.seed,
            workers=options.workers,
            progress=progress,
            **hypothesis,
            **settings,
        )
        sections = [Section(result)]
        if all_models:
            sections.append(Section(AllModels.of(result)))
    return [source, *sources], sections


def standalone_of(
    study: Study, options: SimpleNamespace
) -> tuple[str | Study | None, list[Source]]:
    if not (options.standalone_file or options.standalone_sheet):
        return options.standalone, []
    scores, source = inputs.read_algorithm(study, options)
    return scores, [source]


def _endpoints(
    options: SimpleNamespace, indices: list[Index], study: Study, standalone: str | Study | None
) -> list[bml.Endpoint]:
    """Empty, for the library's default."""
    panels = None if standalone is None else Panels(study, standalone, options.independent)
    counted = [index for index in indices if isinstance(index, RatingIndex)]
    endpoints = [bml.Endpoint(index) for index in indices if index not in counted]
    own, column = dict(options.threshold_in), options.decision
    if column and spelled_as(column, study.columns.get("rating", ())):
        column = None
    matched = options.matched
    if panels and not (indices or own or options.decision):
        matched = matched or isinstance(panels.default_endpoint().index, MatchedIndex)
    if column and not endpoints:
        endpoints.append(bml.Endpoint(bml.Area()))
    if not counted and (options.decision or own or matched):
        counted = [bml.Sensitivity(), bml.Specificity()]
    order = options.decision_order and [
        label.strip() for label in options.decision_order.split(",")
    ]
    chosen = [_thresholds(index, own, panels, matched) for index in counted]
    if matched:
        # Without the algorithm's own threshold, only readers' modalities are left to compare.
        comparable = panels and (len(panels.main.modalities) > 2 or panels.main.standalone in own)
        at_points = [_MATCHED[index.group](_for_readers(index, panels)) for index in chosen]
        chosen = [*(chosen if comparable else []), *at_points]
    return [*endpoints, *(bml.Endpoint(index, rating=column, order=order) for index in chosen)]


def _thresholds(
    index: RatingIndex, own: dict[str, str], panels: Panels | None, matched: bool
) -> RatingIndex:
    """With --matched, the common threshold is the readers' alone."""
    if not (own or matched) or index.at_rating is None:
        return replace(index, at_rating=own or index.at_rating)
    algorithm = panels.main.standalone if panels and not matched else None
    others = ["readers", algorithm] if algorithm else ["readers"]
    return replace(index, at_rating=dict.fromkeys(others, index.at_rating) | own)


def _for_readers(index: RatingIndex, panels: Panels | None) -> Any:
    algorithm = panels and panels.main.standalone
    given = {name: rating for name, rating in (index.at_rating or {}).items() if name != algorithm}
    return given["readers"] if list(given) == ["readers"] else given or None


def _with_margins(
    endpoints: list[bml.Endpoint], margins: tuple[tuple[str, float], ...]
) -> list[bml.Endpoint]:
    if margins and not endpoints:
        endpoints = [bml.Endpoint(bml.Area())]
    labels = [endpoint.named_index.label for endpoint in endpoints]
    for name, margin in margins:
        places = [
            i for i, label in enumerate(labels) if label.casefold().startswith(name.casefold())
        ]
        if not places:
            raise DataError(
                f"--margin-for names {name!r}, and no endpoint starts so. They are "
                f"{checks.listed(labels)}."
            )
        for i in places:
            endpoints[i] = replace(endpoints[i], margin=margin)
    return endpoints
