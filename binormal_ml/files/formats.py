"""Tells a file's format from its content."""

import re

from charset_normalizer import from_bytes

from binormal_ml.data.checks import listed
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.legacy import corroc2, imrmc, jrocfit, labmrmc, labroc, rockit
from binormal_ml.files.legacy.blocks import numbered
from binormal_ml.files.tables import delimited
from binormal_ml.files.tables.options import Options, option
from binormal_ml.files.tables.table import Table, within_limit

MAX_LEGACY_LINES = 2_000_000
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_LATIN = ("cp1250", "cp1252", "cp1254")
_LEGACY = (imrmc, rockit, corroc2, labmrmc, labroc, jrocfit)
_HEAD_CHARACTERS = 50_000


def parse(text: str, options: Options) -> Table | Study:
    """A table, whose columns are yet to be understood, or the study in an older format."""
    head = [line for _, line in numbered(text[:_HEAD_CHARACTERS])]
    for module in _LEGACY:
        if module.matches(head):
            within_limit(text.count("\n"), MAX_LEGACY_LINES, "lines")
            return module.parse(text, options)
    _refuse_others(head)
    return delimited.table(text, options)


def decoded(content: bytes, encoding: str | None) -> tuple[str, bool]:
    """The text, and whether it was taken unasked to be Windows-1252."""
    allowed = [re.sub("(?i).sig$", "", encoding)] if encoding else _ENCODINGS
    # Numbers are not prose: judged as prose, valid UTF-8 loses to Windows-1252. So sample little.
    match = from_bytes(content, 1, 1, 100, allowed, preemptive_behaviour=False).best()
    if match is None or "\0" in (text := str(match)):
        raise DataError(
            f"The file is not text in {encoding or 'UTF-8'}. Name its encoding, as with "
            f"{option('encoding', 'cp1250')}, or save it as CSV (UTF-8) or as a workbook."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.lstrip("\ufeff").rstrip("\x1a` \n")  # Ctrl-Z from DOS, a fence from Markdown
    if not text or text.isspace():
        raise DataError("The file is empty.")
    return text, not encoding and match.encoding == "cp1252"


def refuse_garbled_names(study: Study) -> None:
    """Nothing in a file says which Windows code page it is in, and Dvořák must not be Dvoøák."""
    unsure = [
        name
        for name in (*study.readers, *study.conditions)
        if {name.encode("cp1252", "replace").decode(page, "replace") for page in _LATIN} != {name}
    ]
    if unsure:
        raise DataError(
            f"The file is not UTF-8, so {listed(unsure, 3)} may be garbled. If that is right, give "
            f"{option('encoding', 'cp1252')}. For Central European text give "
            f"{option('encoding', 'cp1250')}, for Cyrillic {option('encoding', 'cp1251')}, or "
            "name another."
        )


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
