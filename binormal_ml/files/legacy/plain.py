"""iMRMC and JROCFIT input, which are tables without a header; and what all the formats share."""

import re
from collections.abc import Mapping
from dataclasses import replace

from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.joining import with_truth_from_rows
from binormal_ml.files.names import Options, option
from binormal_ml.files.rows import assemble
from binormal_ml.files.table import Roles, Table
from binormal_ml.files.values import is_number, quoted

Line = tuple[int, str]
_BEGIN = re.compile(r'"?BEGIN DATA\s*(:|[\s,;"]*$)', re.IGNORECASE)
_SIZE = re.compile(r"(N0|N1|NR|NM)\s*:\s*(\d{1,12})", re.IGNORECASE)


def numbered(text: str) -> list[Line]:
    """The lines that hold something, with their numbers."""
    return [line for line in enumerate(map(str.strip, text.split("\n")), 1) if line[1]]


def fields(line: str) -> list[str]:
    """Split at spaces or semicolons; a comma separates only where nothing else does."""
    parts = re.split(r",?[\s;]+", line.strip(",; \t"))
    return parts if len(parts) > 1 else parts[0].split(",")


def fault(line: Line, problem: str) -> DataError:
    return DataError(f"On line {line[0]}, {quoted(line[1])} {problem}")


def build(
    table: Table,
    options: Options,
    roles: Roles | None = None,
    stated_direction: Mapping[str, bool] | None = None,
) -> Study:
    """Assemble a study from a format that fixes its columns, named by role if `roles` is None."""
    given = [role for role, names in options.columns.items() if names]
    given += ["positive"] * (options.positive not in ([], ["1"]))
    given += ["negative"] * bool(options.negative)
    if given:
        raise DataError(
            f"The file is {table.source_format} input, which fixes its own columns and truth. "
            f"Drop {', '.join(map(option, given))}."
        )
    if table.frame.empty:
        raise DataError(f"The file is {table.source_format} input, but holds no rating.")
    table = replace(table, decimal=options.decimal)
    options = replace(options, columns={"reader": []})
    roles = roles or {name: [name] for name in table.names}
    return replace(assemble(table, roles, options, stated_direction), columns={}, reread=None)


def is_imrmc(head: list[str]) -> bool:
    return any(map(_BEGIN.match, head))


def imrmc(lines: list[Line], options: Options) -> Study:
    """Free text, `BEGIN DATA:`, then reader, case, modality and score."""
    start = next(i for i, (_, line) in enumerate(lines) if _BEGIN.match(line))
    rows = {}
    for number, line in lines[start + 1 :]:
        # Spaces in a name mean nothing here: "reader 1" is "reader1".
        separator = ";" if ";" in line else "\t" if "," not in line else ","
        row = ["".join(part.split()).strip('"') for part in line.split(separator)]
        if any(row):
            if len(row) < 4 or any(row[4:]):
                raise fault((number, line), "is not a reader, a case, a modality and a score.")
            rows[number] = row[:4]
    header = ["reader", "case", "condition", "rating"]
    table = Table.from_rows(header, list(rows.values()), list(rows), "iMRMC")
    table = with_truth_from_rows(table, replace(options, columns={}))
    if not table.joined:
        raise DataError("The iMRMC file has no truth. Give it for each case, as reader -1.")
    study = build(table, options)
    n_positive = int(study.truth.sum())
    found = {"N0": len(study.truth) - n_positive, "N1": n_positive}
    found |= {"NR": len(study.readers), "NM": len(study.conditions)}
    notes = tuple(
        f"Line {number} says {stated[0]}, but the data have {found[stated[1].upper()]}."
        for number, line in lines[:start]
        if (stated := _SIZE.match(line)) and int(stated[2]) != found[stated[1].upper()]
    )
    return replace(study, notes=study.notes + notes)


def is_jrocfit(head: list[str]) -> bool:
    """Numbers from the first line on. A blank corner opens a table of counts instead."""
    numeric = all(len(row) > 1 and all(map(is_number, row)) for row in map(fields, head[:2]))
    return bool(head) and head[0][0] not in ",;" and numeric


def jrocfit(lines: list[Line], options: Options) -> Study:
    """A truth and a rating on each line (formats 1 and 5), or two lines of counts (format 3)."""
    rows, places = [fields(line) for _, line in lines], [number for number, _ in lines]
    if len(rows) == 2 and (len(rows[0]) > 2 or {rows[0][0], rows[1][0]} != {"0", "1"}):
        if len(rows[0]) != len(rows[1]):
            raise fault(
                lines[1], "must have the same categories as the negatives; write 0 for none."
            )
        cells = [(truth, k, count) for truth in (0, 1) for k, count in enumerate(rows[truth], 1)]
        header, places = ["truth", "rating", "count"], [places[cell[0]] for cell in cells]
        return build(Table.from_rows(header, cells, places, "JROCFIT counts"), options)
    for line, row in zip(lines, rows, strict=True):
        if len(row) != 2 or row[0].removesuffix(".0") not in ("0", "1"):
            raise fault(
                line,
                "is not a truth of 0 or 1 and a rating, as a file without column names must have "
                "(JROCFIT's format). Correct it, or add a first line of column names.",
            )
    return build(Table.from_rows(["truth", "rating"], rows, places, "JROCFIT"), options)
