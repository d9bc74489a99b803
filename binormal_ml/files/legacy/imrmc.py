"""iMRMC input: free text, `BEGIN DATA:`, then reader, case, modality and score."""

import re
from dataclasses import replace

from binormal_ml.data.study import Study
from binormal_ml.files.legacy.blocks import Line, build, numbered
from binormal_ml.files.tables.options import Options
from binormal_ml.files.tables.table import Faults, Table
from binormal_ml.files.tables.truths import joined
from binormal_ml.files.tables.values import quoted

_BEGIN = re.compile(r'"?BEGIN DATA\s*(:|[\s,;"]*$)', re.IGNORECASE)
_SIZE = re.compile(r"(N0|N1|NR|NM)\s*:\s*(\d{1,12})", re.IGNORECASE)


def matches(head: list[str]) -> bool:
    return any(map(_BEGIN.match, head))


def parse(text: str, options: Options) -> Study:
    lines = numbered(text)
    start = next(i for i, (_, line) in enumerate(lines) if _BEGIN.match(line))
    faults = Faults()
    readings: dict[int, list[str]] = {}
    truths: dict[int, tuple[str, bool]] = {}
    for number, line in lines[start + 1 :]:
        # Spaces in a name mean nothing here: "reader 1" is "reader1".
        separator = ";" if ";" in line else "\t" if "," not in line else ","
        row = ["".join(part.split()).strip('"') for part in line.split(separator)]
        if not any(row):
            continue
        if len(row) < 4 or any(row[4:]):
            remedy = "Give a reader, a case, a modality and a score, with commas between them."
            faults.at_line(number, f"{quoted(line)} is not four fields", remedy)
        elif row[0].casefold() not in ("-1", "truth"):
            readings[number] = row[:4]
        elif re.fullmatch(r"[01]([.,]0*)?", row[3]):
            truths[number] = (row[1], row[3][0] == "1")
        else:
            faults.at_line(number, f"the truth is {quoted(row[3])}", "Give the truth as 0 or 1.")
    faults.raise_any()
    columns = ["reader", "case", "condition", "rating"]
    table = Table.from_rows(columns, list(readings.values()), list(readings), "iMRMC")
    listing = Table.from_rows(["case", "truth"], list(truths.values()), list(truths), "iMRMC")
    study = build(joined(table, listing, "case", "truth"), options, faults)
    return replace(study, notes=study.notes + _size_notes(lines[:start], study))


def _size_notes(header: list[Line], study: Study) -> tuple[str, ...]:
    n_positive = int(study.truth.sum())
    sizes = (len(study.truth) - n_positive, n_positive, len(study.readers), len(study.conditions))
    found = dict(zip(("N0", "N1", "NR", "NM"), sizes, strict=True))
    return tuple(
        f"Line {number} says {stated[0]}, but the data have {found[stated[1].upper()]}."
        for number, line in header
        if (stated := _SIZE.match(line)) and int(stated[2]) != found[stated[1].upper()]
    )
