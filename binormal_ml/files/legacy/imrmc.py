"""iMRMC input: free text, `BEGIN DATA:`, then reader, case, modality and score."""

import re
from dataclasses import replace

from binormal_ml.data.study import Study
from binormal_ml.files.legacy import truth_list
from binormal_ml.files.legacy.blocks import Line, numbered
from binormal_ml.files.tables.columns import Options
from binormal_ml.files.tables.table import Faults, Table, quoted

_BEGIN = re.compile(r'"?BEGIN DATA\b[\s:,;"]*', re.IGNORECASE)
_SIZE = re.compile(r"(N0|N1|NR|NM)\s*:\s*(\d{1,12})", re.IGNORECASE)


def matches(head: list[str]) -> bool:
    return any(map(_BEGIN.fullmatch, head))


def parse(text: str, options: Options) -> Study:
    lines = numbered(text)
    start = next(i for i, (_, line) in enumerate(lines) if _BEGIN.match(line[:50]))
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
    table, notes = truth_list.joined(
        Table.from_rows(truth_list.COLUMNS, list(readings.values()), list(readings), "iMRMC"),
        Table.from_rows(["case", "truth"], list(truths.values()), list(truths), "iMRMC"),
        faults,
    )
    study = truth_list.study(table, notes, options, faults)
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
