"""The `oop` command."""

from typing import Any

import numpy as np

import binormal_ml as bml
from binormal_ml.cli import inputs, terminal
from binormal_ml.cli import options as shared
from binormal_ml.cli.analyses import Options, Outcome
from binormal_ml.cli.mrmc import standalone_of
from binormal_ml.cli.options import choice, flag, numbers, option
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files import saved
from binormal_ml.fitting.models import EMPIRICAL
from binormal_ml.report.document import Section, Source

HELP = """Choose between tests by what they cost at their best cutoffs.

Give the prevalence and the costs of the two errors, and every figure is a cost a patient. Without
them, a range of slopes is tried: (1 - prevalence)/prevalence times the cost of a false positive
over that of a false negative. Several readers are averaged, in any design. One condition gets its
optimal points and the cutoffs to use. FILE is data or a fit saved with --json; several files are
independent samples."""
SEVERAL_FILES = True
GROUPS = {
    "Costs": [
        numbers("--prevalence", "As 0.1; or 0.05,0.1 or FROM:TO:STEP for a sweep."),
        *shared.ERROR_COSTS,
        numbers("--threshold-probability", "In place of the two costs, for net benefit."),
        numbers("--slope --slopes", "In place of all those.  [default: 0.1:3:0.1]"),
        numbers("--study-costs", "Each test's own cost a patient, in order."),
        option(
            "--study-cost-difference", "Or the first test's own cost less the second's.", "X",
            type=float, default=0.0,
        ),
        option("--lambda lam", "With slopes: prevalence times a miss's cost.", "X", type=float),
        option(
            "--operated-at", "Also cost the cutoff that was really used; or repeat NAME=RATING.",
            "RATING", multiple=True,
        ),
        shared.RULE,
        shared.LEVEL,
    ],
    "Model": [
        choice("--model", "binormal proper empirical", "The kind of curve."),
        *shared.FITTING,
        shared.INDEPENDENT,
    ],
    "Readers": [
        *shared.ALGORITHM,
        flag("--fixed-readers", "Conclude about these readers only."),
    ],
    "Parameters": shared.TYPED,
}  # fmt: skip


_OWN_COSTS = ("study_costs", "study_cost_difference", "lam")


def run(options: Options) -> Outcome:
    files, known = options.files, None
    if len(files) == 1 and not saved.is_json(files[0]):
        known = study, source = inputs.read_study(files[0], options)
        algorithm, sources = standalone_of(study, options)
        if len(study.readers) > 1 or algorithm is not None:
            return [source, *sources], _of_panel(study, algorithm, options)
    of_panels = ("fixed_readers", *(option.name for option in shared.ALGORITHM))
    inputs.refuse("without one file of several readers", *of_panels)
    return _of_curves(known, options)


def _settings(options: Options, own_costs: bool = True) -> dict[str, Any]:
    settings = {
        "slopes": options.slope or None,
        "prevalence": options.prevalence or None,
        "threshold_probability": options.threshold_probability or None,
        "cost_false_positive": options.cost_false_positive,
        "cost_false_negative": options.cost_false_negative,
        "confidence_level": options.confidence_level,
    }
    if own_costs:
        settings |= {name: getattr(options, name) for name in _OWN_COSTS}
        settings["study_costs"] = options.study_costs or None
    return settings


def _points(*sources: Any, options: Options, **more: Any) -> Section:
    settings = _settings(options, own_costs=False)
    return Section(bml.optimal_points(*sources, rule=options.rule, **settings, **more))


def _of_panel(study: Study, algorithm: str | Study | None, options: Options) -> list[Section]:
    inputs.refuse("with a file", *(option.name for option in shared.TYPED))
    inputs.refuse("with several readers", "information", "method")
    if options.model == EMPIRICAL.name:
        inputs.refuse("with empirical curves", "large_sample")
    else:
        terminal.announce_compiling()
    design = {
        "standalone": algorithm,
        "readers": "fixed" if options.fixed_readers else "random",
        "independent": options.independent,
    }
    if len(study.conditions) == 1 and algorithm is None:
        inputs.refuse("with one condition", *_OWN_COSTS)
        section = _points(study, options=options, model=options.model)
    else:
        result = bml.compare_oop(
            study, model=options.model, rule=options.rule, **_settings(options), **design
        )
        section = Section(result.classical if options.large_sample else result)
    return [section, *_as_operated([study], study, options, **design)]


def _of_curves(known: tuple[Study, Source] | None, options: Options) -> Outcome:
    samples = inputs.gather(options, known)
    curves, count = samples.curves, sum(len(each.names) for each in samples.curves)
    sections = [Section(each) for each in curves]
    if options.large_sample and not all(each.complete for each in curves):
        return samples.sources, sections
    if count == 1:
        inputs.refuse("with one condition", *_OWN_COSTS)
    else:
        result = bml.compare_oop(*curves, rule=options.rule, **_settings(options))
        sections.append(Section(result))
    if count != 2:
        sections.append(_points(*curves, options=options))
    readings = [getattr(each, "ratings", None) for each in curves]
    if None in readings:
        inputs.refuse("without the data", "operated_at")
    else:
        sections += _as_operated(readings, samples.study, options)
    return samples.sources, sections


def _as_operated(
    sources: list[Any], study: Study | None, options: Options, **design: Any
) -> list[Section]:
    """Where that was asked for, or the readings are yes or no."""
    if not options.operated_at and not (study and _is_yes_or_no(study, options)):
        return []
    at_rating = _ratings_named(options.operated_at)
    result = bml.operating_costs(*sources, at_rating=at_rating, **_settings(options), **design)
    return [Section(result)]


def _is_yes_or_no(study: Study, options: Options) -> bool:
    rated = sum(len(np.unique(cell.scores)) != 2 for cell in study.cells.values())
    return len(options.files) == 1 and rated <= (1 if options.standalone else 0)


def _ratings_named(texts: tuple[str, ...]) -> dict[str | None, str]:
    """The rating that has no name is for all the rest."""
    parts = [text.rpartition("=") for text in texts]
    named = {name.strip() or None: rating.strip() for name, _, rating in parts}
    if len(named) < len(texts):
        raise DataError("--operated-at takes one rating for all, and one for each NAME=RATING.")
    return named
