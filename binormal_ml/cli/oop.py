"""The `oop` command."""

from functools import partial
from typing import Any

import numpy as np

import binormal_ml as bml
from binormal_ml.cli import inputs, terminal
from binormal_ml.cli import options as shared
from binormal_ml.cli.analyses import Options, Outcome, readers_of, standalone_of, taken
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files import saved
from binormal_ml.report.document import Section, Shown, Source

_OWN_COSTS = ("study_costs", "study_cost_difference", "lam")
_OF_FITS = ("information", "method")


def run(options: Options) -> Outcome:
    files, known, sources, algorithm = options.files, None, list[Source](), None
    if len(files) == 1 and not saved.is_json(files[0]):
        known = study, source = inputs.read_study(files[0], options)
        algorithm, sources = standalone_of(study, options)
    if panel := known is not None and (len(study.readers) > 1 or algorithm is not None):
        inputs.refuse("with several readers", *_OF_FITS)
    else:
        of_panels = (option.name for option in shared.ALGORITHM + shared.READERS)
        inputs.refuse("without one file of several readers", *of_panels)
    design: dict[str, Any] = {"independent": options.independent}
    if known and (panel or not inputs.given(*_OF_FITS, "large_sample", "independent")):
        # The library chooses the model, since it alone can tell whether the scores are risks.
        inputs.refuse("with a file", *(option.name for option in shared.TYPED))
        if not panel:
            inputs.require_pairing(study, options)
        if options.model != "empirical":
            terminal.announce_compiling()
        design |= {"standalone": algorithm, "readers": readers_of(options)}
        samples, model = inputs.Inputs([study], [source, *sources], study), options.model
        count = len(study.conditions) + (algorithm is not None)
    else:
        options.model = options.model or ("empirical" if options.risks else "binormal")
        samples, model = inputs.gather(options, known), None
        count = sum(len(each.names) for each in samples.curves)
        if options.large_sample and not all(each.complete for each in samples.curves):
            return samples.sources, list(map(Section, samples.curves))

    settings = taken(options, "cost_false_positive", "cost_false_negative", "confidence_level")
    settings |= {"slopes": options.slope or None, "prevalence": options.prevalence or None}
    settings["threshold_probability"] = options.threshold_probability or None
    if count == 1:
        inputs.refuse("with one condition", *_OWN_COSTS, "random_readers", "large_sample" * panel)
    else:
        settings |= taken(options, *_OWN_COSTS) | {"study_costs": options.study_costs or None}
    with terminal.progress("Resampling") as progress:
        analyse: Any = bml.optimal_points if count == 1 else partial(bml.compare_oop, **design)
        how = taken(options, "rule", "risks")
        result = analyse(*samples.curves, model=model, progress=progress, **how, **settings)
        result.headline()  # costs are worked out when they are first wanted
    options.model, curves = result.source.model.name, [] if panel else result.source.samples.parts
    if options.model == "empirical":
        inputs.refuse("with empirical curves", "large_sample")
    sections = [Section(each, shown=Shown.DETAIL) for each in curves]
    sections.append(Section(result.classical if panel and options.large_sample else result))
    if count > 2 and not panel:
        sections.append(Section(result.points, shown=Shown.DETAIL))
    readings: Any = [getattr(each, "ratings", None) for each in curves] or [study]
    if None in readings:
        inputs.refuse("without the data", "operated_at")
    elif options.operated_at or (known and _is_yes_or_no(study, options)):
        at_rating = _ratings_named(options.operated_at)
        sections.append(
            Section(bml.operating_costs(*readings, at_rating=at_rating, **settings, **design))
        )
    return samples.sources, sections


def _is_yes_or_no(study: Study, options: Options) -> bool:
    rated = sum(len(np.unique(cell.scores)) != 2 for cell in study.cells.values())
    return rated <= bool(options.standalone)


def _ratings_named(texts: tuple[str, ...]) -> dict[str | None, str]:
    """The rating that has no name is for all the rest."""
    parts = [text.rpartition("=") for text in texts]
    named = {name.strip() or None: rating.strip() for name, _, rating in parts}
    if len(named) < len(texts):
        raise DataError("--operated-at takes one rating for all, and one for each NAME=RATING.")
    return named
