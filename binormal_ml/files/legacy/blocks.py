"""What the older programs' formats share: numbered lines, and blocks that end in an asterisk."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.tables.layouts import assemble
from binormal_ml.files.tables.options import Options, option
from binormal_ml.files.tables.table import Faults, Roles, Table, column_names
from binormal_ml.files.tables.values import is_number, quoted

Line = tuple[int, str]
_QUOTED = r'["“”]([^"“”]*)["“”]'


def numbered(text: str) -> list[Line]:
    """The lines that hold something, with their numbers."""
    lines = enumerate(map(str.strip, text.split("\n")), 1)
    return [line for line in lines if line[1]]


def fields(line: str) -> list[str]:
    """Split at spaces or semicolons; a comma separates only where nothing else does."""
    parts = re.split(r",?[\s;]+", line.strip(",; \t"))
    return parts if len(parts) > 1 else parts[0].split(",")


def direction(word: str) -> bool | None:
    """Whether large ratings are positive. The programs read the first letter: L or S."""
    return {"l": True, "s": False}.get(word[:1].lower()) if word[:1].isalpha() else None


def condition_names(line: Line) -> list[str]:
    """Names in quotes, after which anything may follow; or bare words."""
    found = re.findall(_QUOTED, line[1]) or re.findall(r'[^\s,"“”]+', line[1])
    if not found:
        raise DataError(f"Line {line[0]} must name the conditions, each in quotes.")
    return column_names(found)


@dataclass
class Blocks:
    """Reads the negatives and the positives, each closed by `*`, one reader after another."""

    lines: Sequence[Line]
    conditions: Sequence[str]
    position: int
    faults: Faults = field(default_factory=Faults)
    rows: list[list[Any]] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    # Whatever follows each line's ratings, such as the case's number.
    labels: list[str] = field(default_factory=list)
    notes: tuple[str, ...] = ()

    def take(self) -> Line | None:
        self.position += 1
        return self.lines[self.position - 1] if self.position <= len(self.lines) else None

    def read_cases(self) -> list[int]:
        """Read both classes, and return their sizes."""
        sizes = []
        for truth, name in enumerate(("negative", "positive")):
            before = len(self.rows)
            while (line := self.take()) and not line[1].startswith("*"):
                self._add(truth, line)
            if line is None:
                remedy = "End each class with a line of '*', and check that the file is whole."
                message = f"the file ends before the '*' that closes the {name} cases"
                self.faults.at_line(self.lines[-1][0], message, remedy)
                self.faults.raise_any()
            sizes.append(len(self.rows) - before)
        return sizes

    def _add(self, truth: int, line: Line) -> None:
        size = len(self.conditions)
        parts = fields(line[1]) if size > 1 else line[1].split()
        if len(parts) < size:
            remedy = "Give each case a line, with one rating for each condition."
            self.faults.at_line(line[0], f"{quoted(line[1])} is not {size} ratings", remedy)
        ratings = (parts + parts[-1:] * size)[:size]
        self.rows.append([truth, *(re.sub(r"(?<=[\d.])[dD](?=[-+\d])", "e", r) for r in ratings)])
        self.places.append(line[0])
        self.labels.append(" ".join(parts[size:]))

    def finish(self) -> None:
        """A line that starts with `#` ends the file. Anything else after the data is refused."""
        if (line := self.take()) and not line[1].startswith("#"):
            remedy = "Keep one set of data in a file, with two lines of '*' a reader."
            self.faults.at_line(line[0], f"{quoted(line[1])} follows the data's end", remedy)
        elif line and self.position < len(self.lines):
            self.notes += (f"The '#' on line {line[0]} ends the file; what follows is not read.",)
        # Where lines end in a case number, one that lacks a rating would take the number for it.
        bare = [place for place, label in zip(self.places, self.labels, strict=True) if not label]
        n_numbered = sum(map(is_number, self.labels))
        if len(bare) < n_numbered / 3:
            for place in bare:
                remedy = "Give one rating for each condition before the case's number."
                self.faults.at_line(place, "there is a value too few", remedy)
        elif n_numbered and bare:
            self.notes += (f"A number follows the ratings on {n_numbered} lines, and is not read.",)

    def study(
        self,
        name: str,
        options: Options,
        upward: Sequence[bool],
        keys: Mapping[str, Sequence[Any]] | None = None,
    ) -> Study:
        """The cases read so far; `keys` gives each one's reader and case."""
        keys = keys or {}
        # Conditions keep their names, so the other columns give way.
        roles = {role: [f" {role}"] for role in ("truth", *keys)} | {"rating": [*self.conditions]}
        table = Table.from_rows(["", *self.conditions], self.rows, self.places, name)
        table.frame.columns = [" truth", *self.conditions]
        for role, column in keys.items():
            table.frame[f" {role}"] = column
        stated = dict(zip(self.conditions, upward, strict=True))
        study = build(replace(table, notes=self.notes), options, self.faults, roles, stated)
        return replace(study, case_ids=None)  # a place in the file is no identity


def build(
    table: Table,
    options: Options,
    faults: Faults,
    roles: Roles | None = None,
    stated_direction: Mapping[str, bool] | None = None,
) -> Study:
    """Assemble a study from a format that fixes its columns, named by role if `roles` is None."""
    naming = ("truth", "rating", "case", "reader", "condition", "cluster", "count")
    given = [option(role) for role in naming if options.named(role)]
    if options.positive is not None and str(options.positive) != "1":
        given.append(option("positive"))
    if given:
        raise DataError(
            f"The file is {table.source_format} input, which fixes its own columns and truth. "
            f"Drop {', '.join(given)}."
        )
    if table.frame.empty:
        faults.raise_any()
        raise DataError(f"The file is {table.source_format} input, but holds no rating.")
    roles = roles or {name: [name] for name in table.names}
    return assemble(
        replace(table, decimal=options.decimal), roles, options, stated_direction, faults
    )
