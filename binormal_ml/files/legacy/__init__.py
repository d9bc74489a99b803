"""The input formats of older ROC programs."""

import re

from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.legacy import chicago, plain
from binormal_ml.files.names import Options
from binormal_ml.files.table import within_limit

MAX_LINES = 2_000_000
_HEAD_CHARACTERS = 50_000
# How each format is known from its first lines, and how it is read.
_FORMATS = (
    (plain.is_imrmc, plain.imrmc),
    (chicago.is_rockit, chicago.rockit),
    (chicago.corroc2_header, chicago.corroc2),
    (chicago.labmrmc_codes, chicago.labmrmc),
    (chicago.is_labroc, chicago.labroc),
    (plain.is_jrocfit, plain.jrocfit),
)


def parse(text: str, options: Options) -> Study | None:
    """The study, if the text is in one of these formats."""
    head = [line for _, line in plain.numbered(text[:_HEAD_CHARACTERS])]
    for matches, read in _FORMATS:
        if matches(head):
            within_limit(text.count("\n"), MAX_LINES, "lines")
            return read(plain.numbered(text), options)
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
    return None
