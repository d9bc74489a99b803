"""The `plan` command."""

from dataclasses import fields
from itertools import zip_longest
from types import SimpleNamespace
from typing import Any

import binormal_ml as bml
from binormal_ml.cli import inputs, terminal
from binormal_ml.cli.analyses import Outcome, named_indices, readers_of
from binormal_ml.cli.options import READING
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.files import saved
from binormal_ml.report.document import Section, Source

_OF_READERS = ("reader_range", "difference_range", "reader_correlation", "cross_correlation")
_SIZES = ("n_cases", "n_negative", "n_positive")
_AS_THEY_ARE = (
    "model", "difference", "alternative", "confidence_level", "n_readers", "n_groups",
    "negatives_per_positive", "prevalence", "cost_per_case", "cost_per_reading", "independent",
)  # fmt: skip


def run(options: SimpleNamespace) -> Outcome:
    inputs.refuse("with a plan, which has no ROC curve", "curves", "axes")
    binary = options.true_sensitivity or options.true_specificity
    if sum(map(bool, (options.files, binary, options.true_area, options.components))) != 1:
        raise DataError(
            "Give one of these: a pilot's FILE; --true-sensitivity, --true-specificity or both; "
            "--true-area; or --components."
        )
    if not options.true_area:
        inputs.refuse("without --true-area", "b", "categories")
    if not options.files:
        inputs.refuse("without a FILE", "standalone", *(option.name for option in READING))
    if inputs.given(*_SIZES):
        inputs.refuse("with a number of cases, from which the power follows", "power", "width")
        calculate: Any = bml.power
        goal = {name: getattr(options, name) for name in _SIZES}
    else:
        calculate, goal = bml.sample_size, {"power": options.power, "width": options.width}

    terminal.announce_compiling()
    sources, origins = _origins(options)
    settings, sections = _settings(options), []
    for index in named_indices(options) or [None]:
        analysed = [_of_readers(origin, index, options) for origin in origins]
        with terminal.progress("Simulating") as progress:
            result = calculate(*analysed, index=index, progress=progress, **goal, **settings)
        sections.append(Section(result))
    return sources, sections


def _settings(options: SimpleNamespace) -> dict[str, Any]:
    settings = {name: getattr(options, name) for name in _AS_THEY_ARE}
    settings |= {"n_simulations": options.simulate, "rng": options.seed}
    settings["readers"] = readers_of(options)
    settings["cases"] = "fixed" if options.fixed_cases else None
    settings["small_sample"] = False if options.large_sample else None
    margins = [each or None for each in options.margin or ()]
    for name in ("against", "margin", "correlation"):
        if values := margins if name == "margin" else getattr(options, name):
            settings[name] = values[0] if len(values) == 1 else values
    given = {name: getattr(options, name) for name in _OF_READERS if inputs.given(name)}
    if given:
        settings["variability"] = bml.ReaderVariability(**given)
    return settings


def _origins(options: SimpleNamespace) -> tuple[list[Source], list[Any]]:
    """What was read, and what to plan from."""
    if options.true_area:
        return [], _populations(options)
    if options.true_sensitivity or options.true_specificity:
        pairs = zip_longest(options.true_sensitivity or (), options.true_specificity or ())
        return [], [bml.BinaryTest(sensitivity=se, specificity=sp) for se, sp in pairs]
    if options.components:
        return [], [_components(options.components)]
    sources, origins = [], list[Any]()
    for path in options.files:
        if saved.is_json(path):
            curves, source = inputs.saved_curves(path, options)
            origins.append(curves)
        else:
            study, source = inputs.read_study(path, options)
            if alone := len(study.readers) == 1 and not options.standalone:
                inputs.require_pairing(study, options)
            apart = study.conditions if alone and options.independent else []
            origins += [study.select(conditions=name) for name in apart] or [study]
        sources.append(source)
    return sources, origins


def _of_readers(origin: Any, index: Any, options: SimpleNamespace) -> Any:
    """A reader study, analysed with its algorithm, if one is named."""
    if not options.standalone:
        return origin
    names = ("model", "standalone", "independent")
    return bml.mrmc(origin, index=index, **{name: getattr(options, name) for name in names})


def _populations(options: SimpleNamespace) -> list[bml.Population]:
    areas, spreads = options.true_area, options.b or (1.0,)
    if len(areas) > 2 or len(spreads) not in (1, len(areas)):
        raise DataError("Give one or two AUCs (--true-area), and one --b for all or one for each.")
    if len(spreads) == 1:
        spreads *= len(areas)
    return [bml.Population(*each, options.categories) for each in zip(areas, spreads, strict=True)]


def _components(text: str) -> bml.VarianceComponents:
    names, typed = [field.name for field in fields(bml.VarianceComponents)], dict[str, Any]()
    for entry in text.split(","):
        name, _, value = (part.strip() for part in entry.replace("−", "-").partition("="))
        name = name.lower().replace("-", "_")
        checks.one_of(name, names, "A name in --components")
        if name in typed:
            raise DataError(f"--components gives {name} twice.")
        try:
            typed[name] = int(value) if name.startswith("n_") else float(value)
        except ValueError:
            raise DataError(f"--components has {entry!r}; give {name}= and a number.") from None
    if "error" not in typed:
        raise DataError("--components lacks error=, the variance of one reader's index.")
    return bml.VarianceComponents(**typed)
