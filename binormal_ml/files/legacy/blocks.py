"""What the older programs' formats share: numbered lines, and blocks that end in an asterisk."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.tables import columns, values
from binormal_ml.files.tables.columns import Options
from binormal_ml.files.tables.layouts import assemble
from binormal_ml.files.tables.table import Faults, Table, column_names, quoted

Line = tuple[int, str]
DIRECTIONS = {"l": True, "large": True, "s": False, "small": False}


def numbered(text: str) -> list[Line]:
    """The lines that hold something, with their numbers."""
    lines = enumerate(map(str.strip, text.split("\n")), 1)
    return [line for line in lines if line[1]]


def fields(line: str) -> list[str]:
    """Split at spaces or semicolons; a comma separates only where nothing else does."""
    parts = re.split(r",?[\s;]+", line.strip(",; \t"))
    return parts if len(parts) > 1 else parts[0].split(",")


def condition_names(line: Line) -> list[str]:
    """Names in quotes, or bare words."""
    found = re.findall(r'["“”]([^"“”]*)["“”]|([^\s,"“”]+)', line[1])
    if not found:
        raise DataError(f"Line {line[0]} must name the conditions, each in quotes.")
    return column_names(inside or bare for inside, bare in found)


@dataclass
class Blocks:
    """Reads the negatives and the positives, each closed by `*`, one reader after another."""

    lines: Sequence[Line]
    conditions: Sequence[str]
    position: int
    # Whether a number after the ratings is the case's label, and not a rating too many.
    numeric_labels: bool = False
    faults: Faults = field(default_factory=Faults)
    rows: list[list[Any]] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)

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
        ratings, label = parts[:size], parts[size:]
        if len(ratings) < size or (label and values.is_number(label[0]) > self.numeric_labels):
            remedy = "Give each case a line, with one rating for each condition."
            self.faults.at_line(line[0], f"{quoted(line[1])} is not {size} rating(s)", remedy)
            ratings = (ratings + ratings[-1:] * size)[:size]
        self.rows.append([truth, *ratings])
        self.places.append(line[0])
        self.labels.append(" ".join(label))

    def finish(self) -> None:
        """Refuse whatever follows the data, but for a closing `#`."""
        while line := self.take():
            if line[1] != "#":
                remedy = "Keep one set of data in a file, with two lines of '*' a reader."
                self.faults.at_line(line[0], f"{quoted(line[1])} follows the data's end", remedy)
                return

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
        roles = {role: [f" {role}"] for role in ("truth", *keys)}
        table = Table.from_rows(["", *self.conditions], self.rows, self.places, name)
        table.frame.columns = [" truth", *self.conditions]
        for role, column in keys.items():
            table.frame[f" {role}"] = column
        stated = dict(zip(self.conditions, upward, strict=True))
        study = build(
            table, roles | {"rating": list(self.conditions)}, options, stated, self.faults
        )
        return replace(study, case_ids=None)  # a place in the file is no identity


def build(
    table: Table,
    roles: Mapping[str, Sequence[str]],
    options: Options,
    stated_direction: Mapping[str, bool] | None = None,
    faults: Faults | None = None,
) -> Study:
    """Assemble a study from a format that fixes what each column means."""
    naming = ("truth", "rating", "case", "reader", "condition", "cluster", "count")
    given = [columns.option(role) for role in naming if options.named(role)]
    if options.positive is not None and str(options.positive) != "1":
        given.append(columns.option("positive"))
    if given:
        raise DataError(
            f"The file is {table.source_format} input, which fixes its own columns and truth. "
            f"Drop {', '.join(given)}."
        )
    if table.frame.empty:
        (faults or Faults()).raise_any()
        raise DataError(f"The file is {table.source_format} input, but holds no rating.")
    return assemble(table, roles, options, stated_direction, faults)
