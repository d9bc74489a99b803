"""What the user says about a table, and how a message writes it."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from binormal_ml.data.checks import listed, spelled_as
from binormal_ml.errors import DataError
from binormal_ml.files.names import meanings
from binormal_ml.files.values import text_of

_OPTIONS = {"reader": "reader_column", "condition": "condition_column"}


@dataclass(frozen=True)
class Options:
    """`bml.read` describes each."""

    #: The columns named for each role. An empty list says that there is none.
    columns: Mapping[str, list[str]]
    positive: list[str]
    negative: list[str]
    call: Mapping[str, Any]
    where: Mapping[str, Any]
    #: What stands for no rating. "" among them says that nothing else does.
    missing: list[str]
    higher_is_positive: Any
    order: Any
    decimal: str | None
    skip_unrated: bool
    tie_at_limit: bool
    highest_mark: bool

    def order_for(self, condition: str) -> list[str]:
        order = self.order.get(condition) if isinstance(self.order, dict) else self.order
        return texts(order.split(",") if isinstance(order, str) else order)

    @property
    def ordered_labels(self) -> list[str]:
        """The labels of every order, whichever its condition."""
        conditions = self.order if isinstance(self.order, dict) else [""]
        return [label for condition in conditions for label in self.order_for(condition)]

    def meanings(self, name: str) -> frozenset[str]:
        """The role for which a column was named, or else what its name says."""
        named = (role for role, names in self.columns.items() if spelled_as(name, names))
        return frozenset(named) or meanings(name)

    def find(self, names: Sequence[str], role: str) -> list[str]:
        """The columns named for a role, or else those whose names best suggest it."""
        if role in self.columns:
            return [column_named(given, names, role) for given in self.columns[role]]
        stated = [name for name in names if role in self.meanings(name)]
        return stated or [name for name in names if f"{role}?" in self.meanings(name)]


def column_named(given: str, names: Sequence[str], role: str) -> str:
    if found := spelled_as(str(given), names):
        return found[0]
    raise DataError(
        f"{option(role)} names {given!r}, but the columns are {listed(names, 40)}. Name one."
    )


def texts(given: Any) -> list[str]:
    """One value or several, as a list of text."""
    several = [] if given is None else [given] if np.isscalar(given) else given
    return [text_of(value) for value in several]


def option(name: str, value: Any = None) -> str:
    """An option as Python and the command line take it: case='exam' (--case exam)."""
    name = _OPTIONS.get(name, name)
    flag = "--" + name.replace("_", "-")
    if value is None or value is True:
        return f"{name}={value or ''} ({flag})"
    words = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else texts(value)
    words = [",".join(words)] if name == "order" else words
    return f"{name}={value!r} ({' '.join(f'{flag} {shlex.quote(word)}' for word in words)})"
