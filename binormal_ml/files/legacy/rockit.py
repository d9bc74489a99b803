"""ROCKIT input: a title, `KIT`, quoted names, a code each, negatives, `*`, positives, `*`."""

from dataclasses import replace

from binormal_ml.data import checks
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.legacy.blocks import Blocks, condition_names, fields, numbered
from binormal_ml.files.tables.options import Options


def matches(head: list[str]) -> bool:
    return "KIT" in map(str.upper, head[:2])


def parse(text: str, options: Options) -> Study:
    lines = numbered(text)
    start = 2 if len(lines) > 1 and lines[1][1].upper() == "KIT" else 1
    if len(lines) < start + 2:
        raise DataError("The ROCKIT file ends before its condition names and codes.")
    names = condition_names(lines[start])
    number, codes = lines[start + 1][0], fields(lines[start + 1][1].upper())
    if unknown := [code[:20] for code in codes[: len(names)] if code != "CLL"]:
        raise DataError(
            f"Line {number}: the ROCKIT code {checks.listed(unknown)} is not supported; only CLL "
            "is (continuous, large is positive). If the file lists a case a line, write CLL, and "
            "pass higher_is_positive=False (--lower-is-positive) if small ratings are positive."
        )
    if codes[: len(names) + 1].count("CLL") != len(names):
        raise DataError(f"Line {number} must have one code for each of {len(names)} conditions.")
    blocks = Blocks(lines, names, start + 2)
    blocks.read_cases()
    blocks.finish()
    # The format has its own mark for a missing reading, so one is no slip.
    return blocks.study("ROCKIT", replace(options, skip_unrated=True), [True] * len(names))
