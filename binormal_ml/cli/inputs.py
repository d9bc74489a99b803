"""From files and typed parameters to studies and curves, saying what was read."""

import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import click
import numpy as np

import binormal_ml as bml
from binormal_ml.cli import options as shared
from binormal_ml.cli import terminal
from binormal_ml.data import checks
from binormal_ml.data.checks import spelled_as
from binormal_ml.data.paired import positions
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files import saved
from binormal_ml.fitting.curveset import GivenCurves
from binormal_ml.report.document import Source

_NEED_DATA = ["where", "information", "method", *(option.name for option in shared.COLUMNS)]
_AS_THEY_ARE = ["sheet", "truth", "case", "reader_column", "condition_column", "cluster", "count"]
_AS_THEY_ARE += ["rating", "positive", "negative", "decimal", "skip_unrated", "tie_at_limit"]
_AS_THEY_ARE += ["encoding", "truth_file", "truth_sheet", "join", "highest_mark"]


@dataclass
class Inputs:
    """One paired result, or several independent ones, and where they came from."""

    curves: list[Any] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    study: Study | None = None


def given(*names: Any) -> list[str]:
    """The flags of those of the named options that the user typed."""
    context = click.get_current_context()
    return [
        option.opts[0]
        for option in context.command.params
        if option.name in names
        and context.get_parameter_source(str(option.name)) is click.core.ParameterSource.COMMANDLINE
    ]


def check_options() -> None:
    for names in shared.RIVALS:
        if len(flags := given(*names)) > 1:
            raise DataError(f"{' and '.join(flags)} contradict each other. Give one.")
    typed = set(given(*click.get_current_context().params))
    for name, needed in shared.NEEDS.items():
        if typed.isdisjoint(needed.split()):
            refuse(f"without {needed}", name)


def refuse(reason: str, *names: Any) -> None:
    """An option that cannot take effect is a mistake, and is never ignored."""
    if flags := given(*names):
        raise DataError(f"{', '.join(flags)} cannot be used {reason}.")


def announced(source: Source) -> Source:
    terminal.say(f"Read {source.path}\n  " + source.description.replace("\n", "\n  ") + "\n")
    return source


def read_study(path: str, options: SimpleNamespace) -> tuple[Study, Source]:
    if subgroup := getattr(options, "already_read", None):
        return subgroup
    if saved.is_json(path):
        raise DataError(f"{path!r} is JSON. This command needs the data; compare and oop do not.")
    direction: Any = dict.fromkeys(options.lower_is_positive_in, False) or None
    if options.lower_is_positive or options.higher_is_positive:
        direction = options.higher_is_positive
    study = _read(
        path,
        higher_is_positive=direction,
        order=dict(options.order_in) or options.order,
        missing=[code for text in options.missing for code in _codes(text)] or None,
        where=_by_column(options.where, "--where"),
        call=_by_column(options.call, "--call"),
        **{name: getattr(options, name) for name in _AS_THEY_ARE},
    )
    study = study.select(options.reader or None, options.condition or None)
    if decision := spelled_as(getattr(options, "decision", None) or "", study.ignored_columns):
        ignored = tuple(name for name in study.ignored_columns if name not in decision)
        columns = {**study.columns, "decision": decision}
        study = replace(study, columns=columns, ignored_columns=ignored)
    return study, announced(Source.of(study, path))


def read_algorithm(study: Study, options: SimpleNamespace) -> tuple[Study, Source]:
    """An algorithm's scores from a table of their own, which needs only case ids beside them."""
    path = options.standalone_file or options.files[0]
    shared = ("truth", "case", "positive", "negative", "decimal", "encoding")
    scores = _read(
        path,
        sheet=options.standalone_sheet,
        rating=options.standalone,
        truth_file=study,
        **{name: getattr(options, name) for name in shared},
    )
    return scores, announced(Source.of(scores, path))


def _read(path: str, **options: Any) -> Study:
    """Questions about a table end with the command to which the answers are added."""
    from binormal_ml.files.columns import ANSWER

    try:
        return bml.read(path, **options)
    except DataError as error:
        if str(error).endswith(ANSWER):
            raise DataError(f"{error}\n  binormal-ml {shlex.join(sys.argv[1:])}") from None
        raise


def _codes(text: str) -> list[str]:
    return text.split(",") if re.fullmatch(r"-?\d+(,-?\d+)+", text) else [text]


def _by_column(texts: Sequence[str], flag: str) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for text in texts:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise DataError(f"{flag} is {text!r}; give NAME=VALUE, or several values with commas.")
        wanted.setdefault(name, []).append(value)
    return wanted


def samples_of(study: Study, apart: bool = False) -> list[Any]:
    """One reader's ratings: together, or `apart` as one sample per condition."""
    return [study.ratings(conditions=name) for name in (study.conditions if apart else [None])]


def curves_of(ratings: Any, options: SimpleNamespace) -> Any:
    if getattr(options, "model", "empirical") == "empirical":
        refuse("with empirical curves", "information", "method", "large_sample")
        return bml.empirical(ratings, variance=getattr(options, "variance", "delong"))
    refuse("with fitted curves; add --model empirical", "variance")
    terminal.announce_compiling()
    return bml.fit(
        ratings,
        model=options.model,
        information=options.information,
        method=options.method,
        small_sample=not options.large_sample,
    )


def gather(options: SimpleNamespace, already_read: tuple[Study, Source] | None = None) -> Inputs:
    """What `compare` and `oop` work on: data, saved fits or typed parameters."""
    if not options.files:
        return Inputs([_chosen(_typed(options), options)])
    refuse("with a file", *(option.name for option in shared.TYPED))
    samples, parts = Inputs(), list[tuple[str, Any]]()
    for path in options.files:
        if saved.is_json(path):
            curves, source = saved_curves(path, options)
            parts.append((path, curves))
        else:
            samples.study, source = already_read or read_study(path, options)
            require_pairing(samples.study, options)
            parts += [(path, each) for each in samples_of(samples.study, options.independent)]
        samples.sources.append(source)
    if samples.study is None:
        refuse("with a saved fit", *_NEED_DATA)
    names = [name for _, part in parts for name in part.names]
    for path, part in parts:
        if len(set(names)) < len(names) and len(part.names) == 1:
            stem = Path(path).stem
            part = (
                replace(part, names=(stem,)) if hasattr(part, "model") else replace(part, name=stem)
            )
        samples.curves.append(part if isinstance(part, GivenCurves) else curves_of(part, options))
    return samples


def require_pairing(study: Study, options: SimpleNamespace) -> None:
    if "conditions" in study.unmatched and len(study.conditions) > 1 and not options.independent:
        raise DataError(
            "Nothing says which cases the conditions share. If they were read on different cases, "
            "say so with --independent. Otherwise give one row per reading, with case ids (--case)."
        )


def _chosen(curves: GivenCurves, options: SimpleNamespace) -> GivenCurves:
    if given("model") and options.model != curves.model:
        raise DataError(f"These curves are {curves.model}. --model {options.model} needs the data.")
    refuse("without the data", "variance", "bootstrap", "jackknife")
    curves = curves.classical if options.large_sample else curves
    places = positions(curves.names, options.condition or None)
    return GivenCurves.gathered([curves], places, tuple(curves.names[i] for i in places))


def saved_curves(path: str, options: SimpleNamespace) -> tuple[GivenCurves, Source]:
    if len(options.reader) > 1:
        raise DataError("Name one reader of a saved fit (--reader).")
    fit = saved.read_fit(path, options.reader[0] if options.reader else None, options.independent)
    description = (
        f"Format: {fit.curves.model} fit saved by binormal-ml {fit.package_version}\n"
        f"Conditions: {len(fit.curves.names)} ({checks.listed(fit.curves.names)})"
    )
    source = Source(path, description, {"format": "saved fit", "sha256": fit.sha256})
    return _chosen(fit.curves, options), announced(source)


def _typed(options: SimpleNamespace) -> GivenCurves:
    if not (options.a and options.b and options.V):
        raise DataError("Give a FILE, or all of --a, --b and --V.")
    refuse("with typed parameters", "reader", "independent", *_NEED_DATA)
    size = 2 * len(options.a)
    if len(options.V) != size**2:
        raise DataError(
            f"--V has {len(options.V)} numbers. Give all {size**2} of the {size} × {size} "
            "covariance, row by row, in the order a1, b1, a2, b2."
        )
    names = options.names and list(map(str.strip, options.names.split(",")))
    curves = bml.from_parameters(
        options.a, options.b, np.reshape(options.V, (size, -1)), names=names
    )
    terminal.say(f"Read typed parameters of {', '.join(curves.names)}\n")
    return curves
