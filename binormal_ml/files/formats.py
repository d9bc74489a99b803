"""Tells a file's format from its content."""

import re

from charset_normalizer import from_bytes

from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.legacy import corroc2, imrmc, jrocfit, labmrmc, labroc, rockit
from binormal_ml.files.legacy.blocks import numbered
from binormal_ml.files.tables import delimited
from binormal_ml.files.tables.columns import Options
from binormal_ml.files.tables.layouts import to_study
from binormal_ml.files.tables.table import MAX_ROWS, within_limit

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_LEGACY = (imrmc, rockit, labroc, corroc2, labmrmc, jrocfit)
_HEAD_CHARACTERS = 50_000
_SAVE_AGAIN = "Save the data as CSV (UTF-8) or as an .xlsx workbook without a password."


def parse(content: bytes, sheet: str | int | None, options: Options) -> Study:
    if content.startswith(b"PK\x03\x04"):
        from binormal_ml.files import workbook

        return workbook.parse(content, sheet, options)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"The file is an .xls workbook, or one with a password. {_SAVE_AGAIN}")
    if sheet is not None:
        raise DataError("The file is not a workbook, so it has no sheet; drop sheet= (--sheet).")
    text = _text(content)
    head = [line for _, line in numbered(text[:_HEAD_CHARACTERS])]
    for module in _LEGACY:
        if module.matches(head):
            within_limit(text.count("\n"), MAX_ROWS, "rows")
            return module.parse(text, options)
    _refuse_others(head)
    return to_study(delimited.table(text, options), options)


def _text(content: bytes) -> str:
    # Numbers are not prose: judged as prose, valid UTF-8 loses to Windows-1252. So sample little.
    match = from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    )
    if (best := match.best()) is None or "\0" in (text := str(best)):
        raise DataError(f"The file is not text in UTF-8, UTF-16 or Windows-1252. {_SAVE_AGAIN}")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.lstrip("\ufeff").rstrip("\x1a` \n")  # Ctrl-Z from DOS, a fence from Markdown
    if not text or text.isspace():
        raise DataError("The file is empty.")
    return text


def _refuse_others(head: list[str]) -> None:
    banner = "".join("".join(head[:30]).upper().split())
    program = re.search(r"CORROC2?|J?ROCFIT|[CJ]?LABROC|ROCKIT|PROPROC", banner)
    if program and "MAXIMUMLIKELIHOODESTIMATION" in banner:
        raise DataError(
            f"The file is the output of {program[0]}, not its input. "
            "Give the file of ratings that the program read."
        )
    if head.count("*") > 1:
        raise DataError(
            "The file has lines of '*', as CORROC2, ROCKIT, LABROC and LABMRMC input does, but its "
            "first lines fit none of them. Check the title, the names and the direction codes."
        )
