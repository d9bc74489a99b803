"""The design of a reader study, as its readings show it, and what was read in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from typing import Any, Self

import numpy as np

from binormal_ml.arrays import Integers
from binormal_ml.data.checks import listed

Cell = tuple[str, str]  # (modality, reader)
SOLE_READER = "reader"


class DesignKind(StrEnum):
    CROSSED = "fully crossed"
    SPLIT_PLOT = "split-plot"
    CASES_IN_READERS = "cases within readers"
    CASES_IN_MODALITIES = "cases within modalities"
    CASES_IN_BOTH = "cases within readers and modalities"
    READERS_IN_MODALITIES = "readers within modalities"
    INCOMPLETE = "incomplete"


@dataclass(frozen=True)
class Design:
    """Who read which cases in which modalities. `str(design)` is its name.

    Attributes
    ----------
    kind : DesignKind
        It equals its name, such as "split-plot".
    reader_groups, modality_groups
        The readers, and the modalities, that have cases of their own. Where all share their
        cases there is one group.
    n_missing_readings
        Readings that the design calls for and the data lack, besides those of `absent`.
    absent
        Each (modality, reader) with no reading, unless readers lie within modalities.
    standalone
        The algorithm that is set against the readers, if there is one.
    """

    kind: DesignKind
    n_modalities: int
    n_readers: int
    n_cases: int
    reader_groups: tuple[tuple[str, ...], ...]
    modality_groups: tuple[tuple[str, ...], ...]
    n_missing_readings: int
    absent: tuple[Cell, ...]
    standalone: str | None = None

    @classmethod
    def of(cls, cases: Mapping[Cell, Integers], standalone: str | None = None) -> Self:
        """From the sorted case numbers of each (modality, reader), without the algorithm's."""
        cells, sets = list(cases), list(cases.values())
        modalities, readers = (tuple(dict.fromkeys(names)) for names in zip(*cells, strict=True))
        n_cases = len(cases_in(sets))
        # A stray case that was given to a reader of another group does not join the two groups.
        for stray in (0.02, 0):
            blocks = linked_blocks(sets, stray)
            sizes = [len(cases_in([sets[i] for i in block])) for block in blocks]
            by_modality, by_reader = (
                _distinct([[cells[i][part] for i in block] for block in blocks]) for part in (0, 1)
            )
            if sum(sizes) <= n_cases * (1.01 if len(by_modality) == 1 else 1):
                break
        missing = int(np.dot(sizes, list(map(len, blocks)))) - sum(map(len, sets))
        nested = len(modalities) > 1 and len(cells) == len(readers)
        absent = [] if nested else [c for c in product(modalities, readers) if c not in cases]
        if nested:
            kind = DesignKind.READERS_IN_MODALITIES
        elif absent:
            kind = DesignKind.INCOMPLETE
        elif missing and (planned := _planned_groups(cases, modalities, readers)):
            kind, by_reader, missing = DesignKind.SPLIT_PLOT, planned, 0
        elif len(blocks) == 1:
            kind = DesignKind.INCOMPLETE if missing else DesignKind.CROSSED
        elif len(by_modality) > 1:
            both = len(by_reader) > 1
            kind = DesignKind.CASES_IN_BOTH if both else DesignKind.CASES_IN_MODALITIES
        else:
            alone = len(by_reader) == len(readers)
            kind = DesignKind.CASES_IN_READERS if alone else DesignKind.SPLIT_PLOT
        return cls(
            kind, len(modalities), len(readers), n_cases, by_reader, by_modality, missing,
            tuple(absent), standalone,
        )  # fmt: skip

    @property
    def name(self) -> str:
        return self.kind.value

    def __str__(self) -> str:
        return self.name

    def facts(self) -> dict[str, Any]:
        return {"name": self.name} | {k: v for k, v in vars(self).items() if k != "kind"}


def cases_in(sets: Sequence[Integers]) -> Integers:
    """The union of sorted sets of case numbers."""
    first = sets[0]
    others = [each for each in sets[1:] if not np.array_equal(each, first)]
    if not others:
        return first
    cases = np.sort(np.concatenate([first, *others]))
    return cases[np.r_[True, cases[1:] != cases[:-1]]]


def linked_blocks(sets: Sequence[Integers], stray: float = 0) -> list[list[int]]:
    """The places of the sorted sets, in blocks such that no two blocks have a case in common.

    Sets that have at most the share `stray` of their cases in common are not linked.
    """
    parent = list(range(len(sets)))

    def root(place: int) -> int:
        while parent[place] != place:
            parent[place] = parent[parent[place]]
            place = parent[place]
        return place

    last_seen_in = np.full(max(int(cases[-1]) for cases in sets) + 1, -1)
    for place, cases in enumerate(sets):
        seen, shared = np.unique(last_seen_in[cases], return_counts=True)
        for earlier in seen[(seen >= 0) & (shared > stray * len(cases))].tolist():
            parent[root(earlier)] = root(place)
        last_seen_in[cases] = place
    blocks: dict[int, list[int]] = {}
    for place in range(len(sets)):
        blocks.setdefault(root(place), []).append(place)
    return list(blocks.values())


def _distinct(groups: list[list[str]]) -> tuple[tuple[str, ...], ...]:
    return tuple(dict.fromkeys(tuple(dict.fromkeys(group)) for group in groups))


def _planned_groups(
    cases: Mapping[Cell, Integers], modalities: Sequence[str], readers: Sequence[str]
) -> tuple[tuple[str, ...], ...]:
    """Groups whose cases overlap, as when all read the positives and share out the negatives.

    It is a plan, and no accident, if every reader has a fellow with just the same cases in every
    modality, and no group read them all.
    """
    groups: dict[bytes, list[str]] = {}
    everything = len(cases_in(list(cases.values())))
    for reader in readers:
        first, *others = (cases[modality, reader] for modality in modalities)
        if len(first) == everything or not all(np.array_equal(first, each) for each in others):
            return ()
        groups.setdefault(first.tobytes(), []).append(reader)
    return _distinct(list(groups.values())) if min(map(len, groups.values())) > 1 else ()


def describe(facts: Mapping[str, Any]) -> str:
    """A line for each fact of `Study.to_dict` that has something to say."""
    orders = dict.fromkeys(" < ".join(order) for order in facts["order"].values())
    variables = [f"{name!r} (of {kind}s)" for name, kind in facts["variables"].items()]
    test = facts["requested_test"]
    lines = {
        "Format": facts["format"],
        "Only": "; ".join(f"{name} = {listed(kept)}" for name, kept in facts["where"].items()),
        "Cases": _cases(facts),
        "Conditions": counted(facts["conditions"]),
        "Ratings": _scales(facts["scales"]),
        "Readers": "1" if facts["readers"] == [SOLE_READER] else counted(facts["readers"]),
        "Design": facts["design"],
        "Missing readings": _missing(facts),
        "Direction": _direction(facts["higher_is_positive"]),
        "Order": "; ".join(orders),
        "Columns": "; ".join(f"{role} {listed(names)}" for role, names in facts["columns"].items()),
        "Variables": ", ".join(variables[:12]) + (", …" if len(variables) > 12 else ""),
        "Ignored columns": listed(facts["ignored_columns"]),
        "Requested test": test
        and test["kind"] + (f" at FPF {test['fpf']:g}" if test["fpf"] else ""),
    }
    entries = [*lines.items(), *(("Note", note) for note in facts["notes"])]
    return "\n".join(f"{title}: {text}" for title, text in entries if text)


def counted(names: Sequence[str]) -> str:
    return f"{len(names)} ({listed(names)})"


def _cases(facts: Mapping[str, Any]) -> str:
    text = f"{facts['n_negative']} negative, {facts['n_positive']} positive"
    if facts["n_clusters"]:
        text += f", in {facts['n_clusters']} clusters"
    if facts["unmatched"]:
        text += f", summed over {' and '.join(facts['unmatched'])} (no case ids match them)"
    return text


def _scales(scales: Mapping[str, Mapping[str, Any]]) -> str:
    parts = []
    for condition, scale in scales.items():
        ends = (scale["lowest"], scale["highest"])
        low, high = (end if isinstance(end, str) else f"{end:.8g}" for end in ends)
        size = scale["n_categories"]
        part = f"{low} to {high}, {size:,} {'category' if size == 1 else 'categories'}"
        parts.append(f"{condition!r} {part}" if len(scales) > 1 else part)
    return "; ".join(parts[:40]) + ("; …" if len(parts) > 40 else "")


def _missing(facts: Mapping[str, Any]) -> str:
    text = str(facts["n_missing_readings"] or "none")
    if facts["n_empty_cells"]:
        text += f"; {facts['n_empty_cells']} pairs of reader and condition have no reading"
    return text


def _direction(higher_is_positive: Mapping[str, bool]) -> str:
    lower = [name for name, higher in higher_is_positive.items() if not higher]
    if not lower:
        return "higher ratings mean positive"
    if len(lower) == len(higher_is_positive):
        return "lower ratings mean positive"
    return f"lower ratings mean positive in {listed(lower)}, higher ratings in the rest"
