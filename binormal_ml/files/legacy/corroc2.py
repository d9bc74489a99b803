"""CORROC2 input: two described conditions, pairs of ratings by class, and the test wanted."""

import re
from dataclasses import replace

from binormal_ml.data.study import RequestedTest, Study
from binormal_ml.files.legacy.blocks import Blocks, numbered
from binormal_ml.files.tables.options import Options
from binormal_ml.files.tables.values import quoted

# Twice over: a description, which may be blank, the number of categories and the most positive.
_HEADER = re.compile(
    r"(?:(.*)\n)??(\d{1,3})(?:\.0*)?\n(\d{1,3})(?:\.0*)?\n" * 2 + r"(?=(\*\n)?[\d.]+[ \t,]+\d)"
)


def _header(lines: list[str]) -> re.Match[str] | None:
    return _HEADER.match("\n".join(line[:200] for line in lines[:8]))


def matches(head: list[str]) -> bool:
    return _header(head) is not None


def parse(text: str, options: Options) -> Study:
    lines = numbered(text)
    header = _header([line for _, line in lines[:8]])
    assert header is not None
    names = [" ".join((header[1] or "X").split()), " ".join((header[4] or "Y").split())]
    if names[0] == names[1]:
        names = [f"{names[0]} (X)", f"{names[1]} (Y)"]
    blocks = Blocks(lines, names, header[0].count("\n"))
    sizes, upward = [int(header[2]), int(header[5])], []
    for size, group in zip(sizes, (3, 6), strict=True):
        upward.append(int(header[group]) != 1)
        if int(header[group]) not in (1, size):
            blocks.faults.at_line(
                lines[header.string.count("\n", 0, header.start(group))][0],
                f"category {header[group]} of {size} is said to be the most positive",
                "The most positive category must be the first or the last.",
            )
    blocks.read_cases()
    for (_, *ratings), number, label in zip(blocks.rows, blocks.places, blocks.labels, strict=True):
        if label[:1].isdigit():
            blocks.faults.at_line(number, "there is a value too many", "Give two ratings a line.")
        for rating, size in zip(ratings, sizes, strict=True):
            if not (re.fullmatch(r"\d{1,3}(\.0*)?", rating) and 1 <= float(rating) <= size):
                message = f"{quoted(rating)} is not a category from 1 to {size}"
                blocks.faults.at_line(number, message, "Correct the rating or the header.")
    test = _requested_test(blocks)
    blocks.finish()
    blocks.faults.raise_any()
    options = replace(options, missing=[*options.codes, ""])  # the header states the scale
    return replace(blocks.study("CORROC2", options, upward), requested_test=test)


def _requested_test(blocks: Blocks) -> RequestedTest | None:
    if (line := blocks.take()) is None:
        return None
    letter = line[1][0].upper()  # CORROC2 reads no more of the word
    if letter in ("A", "B"):
        return RequestedTest("area" if letter == "A" else "bivariate")
    if letter != "T":
        message = f"{quoted(line[1])} is not a test"
        blocks.faults.at_line(line[0], message, "Ask for AREA, BIVARIATE or TPF.")
        return None
    number, word = blocks.take() or (line[0], "")
    if re.fullmatch(r"0?[.,]\d+", word) and 0 < (fpf := float(word.replace(",", "."))) < 1:
        return RequestedTest("tpf", fpf)
    remedy = "Give the FPF, above 0 and below 1, on the line after TPF."
    blocks.faults.at_line(number, f"{quoted(word)} is not a false-positive fraction", remedy)
    return None
