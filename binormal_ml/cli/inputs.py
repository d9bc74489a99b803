"""From files and typed parameters to studies and curves, saying what was read."""

from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
import numpy as np

import binormal_ml as bml
from binormal_ml.cli import options as shared
from binormal_ml.cli import terminal
from binormal_ml.comparison.sources import gather_curves
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.typed import GivenCurves
from binormal_ml.report import saved
from binormal_ml.report.document import Source

_AS_THEY_ARE = ["sheet", "truth", "case", "reader_column", "condition_column", "cluster", "count"]
_AS_THEY_ARE += ["positive", "decimal", "skip_unrated"]


@dataclass
class Samples:
    """One paired result, or several independent ones, and where they came from."""

    curves: list[Any] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    study: Study | None = None


def given(*names: Any) -> list[str]:
    """The flags of those of the named options that the user typed."""
    context = click.get_current_context()
    return [
        own.opts[0]
        for own in context.command.params
        if own.name in names
        and context.get_parameter_source(str(own.name)) is click.core.ParameterSource.COMMANDLINE
    ]


def at_most_one(*names: str) -> None:
    if len(flags := given(*names)) > 1:
        raise DataError(f"{' and '.join(flags)} contradict each other. Give one.")


def refuse(reason: str, *names: Any) -> None:
    """An option that cannot take effect is a mistake, and is never ignored."""
    if flags := given(*names):
        raise DataError(f"{', '.join(flags)} cannot be used {reason}.")


def _announced(source: Source) -> Source:
    terminal.say(f"Read {source.path}\n  " + source.description.replace("\n", "\n  ") + "\n")
    return source


def read_study(path: str, options: SimpleNamespace) -> tuple[Study, Source]:
    if saved.is_json(path):
        raise DataError(f"{path!r} is JSON. This command needs the data; compare and oop do not.")
    at_most_one("lower_is_positive", "higher_is_positive", "lower_is_positive_in")
    at_most_one("order", "order_in")
    direction: Any = dict.fromkeys(options.lower_is_positive_in, False) or None
    if options.lower_is_positive or options.higher_is_positive:
        direction = options.higher_is_positive
    study = bml.read(
        path,
        rating=list(options.rating) or None,
        higher_is_positive=direction,
        order=dict(options.order_in) or options.order,
        **{name: getattr(options, name) for name in _AS_THEY_ARE},
    ).select(options.reader or None, options.condition or None)
    return study, _announced(Source.of(study, path))


def samples_of(study: Study, apart: bool = False) -> list[Any]:
    """One reader's ratings: together, or `apart` as a sample a condition."""
    return [study.ratings(conditions=own) for own in (study.conditions if apart else [None])]


def curves_of(ratings: Any, options: SimpleNamespace) -> Any:
    if getattr(options, "model", "empirical") == "empirical":
        refuse("with empirical curves", "information", "method", "large_sample")
        return bml.empirical(ratings, variance=options.variance)
    refuse("with fitted curves; add --model empirical", "variance")
    terminal.announce_compiling()
    return bml.fit(
        ratings,
        model=options.model,
        information=options.information,
        method=options.method,
        small_sample=not options.large_sample,
    )


def gather(options: SimpleNamespace) -> Samples:
    """What `compare` and `oop` work on: data, saved fits or typed parameters."""
    if not options.files:
        return Samples([_chosen(_typed(options), options)])
    refuse("with a file", *(own.name for own in shared.TYPED))
    samples, parts = Samples(), list[tuple[str, Any]]()
    for path in options.files:
        if saved.is_json(path):
            curves, source = _saved(path, options)
            parts.append((path, curves))
        else:
            samples.study, source = read_study(path, options)
            _require_pairing(samples.study, options)
            parts += [(path, own) for own in samples_of(samples.study, options.independent)]
        samples.sources.append(source)
    if samples.study is None:
        refuse("with a saved fit", *(own.name for own in [*shared.COLUMNS, *shared.FITTING]))
    if not options.independent:
        _require_different_data(samples.sources)
    names = [name for _, part in parts for name in part.names]
    for path, part in parts:
        if len(set(names)) < len(names) and len(part.names) == 1:
            part = _renamed(part, Path(path).stem)
        samples.curves.append(part if isinstance(part, GivenCurves) else curves_of(part, options))
    return samples


def _require_pairing(study: Study, options: SimpleNamespace) -> None:
    if "conditions" in study.unmatched and len(study.conditions) > 1 and not options.independent:
        raise DataError(
            "Nothing says which cases the conditions share. If they were read on different cases, "
            "say so with --independent. Otherwise give a row a reading, with case ids (--case)."
        )


def _require_different_data(sources: list[Source]) -> None:
    """A saved fit has no case ids, so only its data's hash can show that the cases are shared."""
    for first, second in combinations(sources, 2):
        one, other = ({*s.facts.get("data_sha256", [s.facts["sha256"]])} for s in (first, second))
        if one & other and any("data_sha256" in own.facts for own in (first, second)):
            raise DataError(
                f"{first.path!r} and {second.path!r} come from the same data, so they may share "
                "cases. Fit the conditions together; or if the cases differ, add --independent."
            )


def _renamed(part: Any, name: str) -> Any:
    return replace(
        part, **({"_names": (name,)} if isinstance(part, GivenCurves) else {"name": name})
    )


def _chosen(curves: GivenCurves, options: SimpleNamespace) -> GivenCurves:
    if given("model") and options.model != curves.curves.model:
        raise DataError(
            f"These curves are {curves.curves.model}. --model {options.model} needs the data."
        )
    refuse("without the data", "variance", "bootstrap", "jackknife")
    return gather_curves([curves], options.condition or None, "This")


def _saved(path: str, options: SimpleNamespace) -> tuple[GivenCurves, Source]:
    if len(options.reader) > 1:
        raise DataError("Name one reader of a saved fit (--reader).")
    curves, source = saved.read_fit(path, options.reader[0] if options.reader else None)
    return _chosen(curves, options), _announced(source)


def _typed(options: SimpleNamespace) -> GivenCurves:
    if not (options.a and options.b and options.V):
        raise DataError("Give a FILE, or all of --a, --b and --V.")
    unused = (own.name for own in [*shared.COLUMNS, *shared.FITTING])
    refuse("with typed parameters", "reader", "independent", *unused)
    size = 2 * len(options.a)
    if len(options.V) != size**2:
        raise DataError(
            f"--V has {len(options.V)} numbers. Give all {size**2} of the {size} × {size} "
            "covariance, row by row, in the order a1, b1, a2, b2."
        )
    names = options.names and [name.strip() for name in options.names.split(",")]
    curves = bml.from_parameters(
        options.a, options.b, np.reshape(options.V, (size, -1)), names=names
    )
    terminal.say(f"Read typed parameters of {', '.join(curves.names)}\n")
    return curves
