"""Which columns hold ratings, where no option says so and no name states it."""

import re

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.data.checks import listed
from binormal_ml.data.codes import SHORT_SCALE
from binormal_ml.errors import DataError
from binormal_ml.files.tables import candidates, evidence
from binormal_ml.files.tables.candidates import Candidate
from binormal_ml.files.tables.names import STATES, key, suggests_covariate, tier
from binormal_ml.files.tables.options import Options, option
from binormal_ml.files.tables.table import Roles, Table
from binormal_ml.files.tables.values import Column

_WITH_UNIT = re.compile(r"[<>]?\s*\d+([.,]\d+\s*|\s+)[^\W\d]\D*")


def choose(table: Table, roles: Roles, options: Options) -> list[str]:
    """The columns of ratings; a refusal where another choice is plausible."""
    hinted = roles.get("rating", [])
    if hinted and (tier(hinted[0], "rating") == STATES or "count" in roles):
        return hinted
    free = [name for name in table.unused(roles) if name not in table.joined]
    names = _varying_by_reading(table, roles, [*hinted, *free])
    sample = table.sample()
    classes = sample[roles["truth"][0]].classes
    names = [name for name in names if not _is_filler(sample, name)]
    scales = {n: _as_numbers(sample[n], options) for n in names}
    numeric = [Candidate(n, x, classes) for n, x in scales.items() if np.isfinite(x).any()]
    texts = [name for name in names if not np.isfinite(scales[name]).any()]
    aside = candidates.covariates(numeric) - set(hinted)
    numeric = [column for column in numeric if column.name not in aside]
    doubts = candidates.doubts(numeric)
    tests = [c.name for c in numeric if c.name not in doubts]
    for name in (name for name in texts if not suggests_covariate(name)):
        labels, wanted = sample[name].labels, not numeric or name in hinted
        if len(labels) <= SHORT_SCALE:
            if wanted or evidence.associated(sample[name].codes, classes):
                doubts[name] = "labels"
        elif all(_WITH_UNIT.fullmatch(str(label)) for label in labels[:SHORT_SCALE]):
            doubts[name] = "text, as its cells have units"
    if hinted:
        following = {c.name for c in numeric if c.follows_truth}
        rivals = set(tests) & following if hinted[0] in following else {*tests, *doubts}
        if rivals <= set(hinted) or ("condition" in roles and hinted[0] in following):
            return hinted
    elif tests and not doubts:
        return tests
    elif list(doubts.values()) == ["labels"] and not tests:
        return list(doubts)
    one_only = "condition" in roles
    raise _question(
        table, [n for n in names if n in tests or n in doubts], doubts, one_only, bool(hinted)
    )


def _question(
    table: Table, names: list[str], doubts: dict[str, str], one_only: bool, singly: bool
) -> DataError:
    message = f"Which columns hold ratings? The columns are {listed(table.names, 40)}."
    for name, doubt in list(doubts.items())[:10]:
        message += f" {name!r} may not be ratings, but {doubt}."
    if not names:
        return DataError(f"{message} Name one, or one for each condition, with {option('rating')}.")
    tests = [name for name in names if name not in doubts]
    choices = [[name] for name in names[:6]] if singly or one_only or not tests else [tests]
    if not one_only:
        choices.append(names)
    offers = (option("rating", choice if len(choice) <= 100 else None) for choice in choices)
    advice = ", or ".join(dict.fromkeys(offers))
    return DataError(f"{message} Each column that you name is a condition: give {advice}.")


def _varying_by_reading(table: Table, roles: Roles, names: list[str]) -> list[str]:
    """What never changes within a case, or within a reader, describes that case or reader."""
    for role in ("case", "reader"):
        if role in roles and 1 < len((groups := table[roles[role][0]]).labels) <= len(table) / 2:
            varying = [name for name in names if not _describes(table[name], groups)]
            names = varying or names
    return names


def _describes(column: Column, groups: Column) -> bool:
    filled = groups.codes[column.codes >= 0]
    repeated = len(filled) > evidence.n_distinct(filled)
    return repeated and evidence.constant_within(column.codes, groups.codes)


def _is_filler(table: Table, name: str) -> bool:
    """An empty column, or the row names that R and pandas write."""
    if name == table.names[0] and key(name) in ("", "unnamed0"):
        return len(table[name].labels) in (0, len(table))
    return not len(table[name].labels)


def _as_numbers(column: Column, options: Options) -> Floats:
    if getattr(column.cells.dtype, "ordered", False):
        return np.where(column.codes < 0, np.nan, column.cells.cat.codes)
    if column.is_numeric:
        return np.where(column.among(options.codes), np.nan, column.numbers)
    return np.fmin.reduce([column.ranks(order) for order in [[], *options.orders]])
