"""What the user says about a table."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.files.tables.names import HINTS, NAMES, STATES, suggested_roles, tier
from binormal_ml.files.tables.values import text_of

_OPTIONS = {"reader": "reader_column", "condition": "condition_column"}


@dataclass(frozen=True)
class Options:
    """What the user says about a table; `bml.read` describes each."""

    truth: str | None = None
    rating: str | Sequence[str] | None = None
    case: str | None = None
    reader_column: str | None = None
    condition_column: str | None = None
    cluster: str | None = None
    count: str | None = None
    positive: Any = None
    higher_is_positive: bool | Mapping[str, bool] | None = None
    order: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None
    decimal: str | None = None
    missing: Any = None
    skip_unrated: bool = False
    highest_mark: bool = False

    def __post_init__(self) -> None:
        if self.decimal is not None:
            checks.one_of(self.decimal, [".", ","], option("decimal"))

    @property
    def codes(self) -> list[str]:
        """What stands for a missing rating. "" among them says that nothing else does."""
        return [] if self.missing is None else _texts(self.missing) or [""]

    @property
    def orders(self) -> list[list[str]]:
        """Each order that was given, whichever its condition."""
        given = self.order.values() if isinstance(self.order, Mapping) else [self.order]
        return [_texts(o.split(",") if isinstance(o, str) else o) for o in given if o is not None]

    def named(self, role: str) -> list[str] | None:
        """The columns named for a role: None if it was left open, and none for ""."""
        given = None if role == "positive" else getattr(self, _OPTIONS.get(role, role), None)
        if given is None or not (names := _texts(given)):
            return None
        return [" ".join(name.split()) for name in names if name]

    @cached_property
    def _named_roles(self) -> list[tuple[str, str]]:
        return [(name.casefold(), role) for role in NAMES for name in self.named(role) or []]

    def roles_of(self, name: str) -> frozenset[str]:
        """The roles that a column of this name could have."""
        named = frozenset(role for given, role in self._named_roles if given == name.casefold())
        return named or suggested_roles(name)

    def find(self, names: Sequence[str], role: str) -> list[str]:
        """The columns that the user named for a role, or else those whose names best suggest it."""
        if (wanted := self.named(role)) is None:
            stated = [name for name in names if tier(name, role) == STATES]
            return stated or [name for name in names if tier(name, role) == HINTS]
        found: list[str] = []
        for name in wanted:
            alike = [name] if name in names else [n for n in names if n.lower() == name.lower()]
            if len(alike) != 1 or alike[0] in found:
                raise DataError(
                    f"{option(role)} must name each column once, as the table does, but gives "
                    f"{name!r}. The columns are {checks.listed(names, 40)}."
                )
            found += alike
        return found


def _texts(given: Any) -> list[str]:
    return [text_of(value) for value in ([given] if np.isscalar(given) else given)]


def option(name: str, value: str | bool | list[str] | None = None) -> str:
    """An option as Python and the command line take it: case='exam' (--case exam)."""
    name = _OPTIONS.get(name, name)
    flag = "--" + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return f"{name}={value or ''} ({flag})"
    words = [value] if isinstance(value, str) else [",".join(value)] if name == "order" else value
    return f"{name}={value!r} ({' '.join(f'{flag} {shlex.quote(word)}' for word in words)})"
