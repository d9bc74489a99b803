"""LABMRMC and OR-DBM `.lrc` input: for each reader, a name and both classes in one order."""

from collections import Counter

from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.legacy.blocks import (
    DIRECTIONS,
    Blocks,
    Line,
    condition_names,
    fields,
    numbered,
)
from binormal_ml.files.tables.columns import Options
from binormal_ml.files.tables.table import quoted, text_of


def _codes_place(head: list[str]) -> int | None:
    """The line of L and S comes after a title (which may be blank), a reader and the names."""
    for place, line in list(enumerate(head[:4]))[2:]:
        if all(code.casefold() in DIRECTIONS for code in fields(line)):
            return place
    return None


def matches(head: list[str]) -> bool:
    return _codes_place(head) is not None


def parse(text: str, options: Options) -> Study:
    lines = numbered(text)
    place = _codes_place([line for _, line in lines[:4]]) or 3
    names = condition_names(lines[place - 1])
    upward = [DIRECTIONS[code.casefold()] for code in fields(lines[place][1])]
    if len(upward) != len(names):
        raise DataError(
            f"Line {lines[place][0]} has {len(upward)} direction codes for {len(names)} "
            "conditions; give an L or an S for each."
        )
    blocks = Blocks(lines, names, place + 1, numeric_labels=True)
    sizes: dict[str, list[int]] = {}
    readers: list[str] = []
    cases: list[int] = []
    line: Line | None = lines[place - 2]
    while line and line[1] != "#":
        reader = text_of(line[1].strip('"'))
        if reader in sizes:
            message = f"reader {quoted(reader)} appears twice"
            blocks.faults.at_line(line[0], message, "Give each reader a different name.")
        _skip_repeated_header(blocks, lines[place - 1 : place + 1])
        sizes[reader] = own = blocks.read_cases()
        if own != (first := next(iter(sizes.values()))):
            blocks.faults.at_line(
                line[0],
                f"reader {quoted(reader)} has {own[0]} negative and {own[1]} positive cases, "
                f"and the first has {first[0]} and {first[1]}",
                "Cases are matched by position, so list the same cases for every reader.",
            )
        readers += [reader] * sum(own)
        cases += range(sum(own))
        line = blocks.take()
    blocks.finish()
    if blocks.faults.count == 0 and cases:
        _check_labels(blocks, max(cases) + 1)
    blocks.faults.raise_any()
    study = blocks.study("LABMRMC", options, upward, {"reader": readers, "case": cases})
    return study.select(list(sizes)) if set(sizes) == set(study.readers) else study


def _skip_repeated_header(blocks: Blocks, header: list[Line]) -> None:
    coming = blocks.lines[blocks.position : blocks.position + 2]
    if [line.split() for _, line in coming] == [line.split() for _, line in header]:
        blocks.position += 2


def _check_labels(blocks: Blocks, size: int) -> None:
    """Labels do not match the cases, but they can show that positions do not either."""
    first, labelled = blocks.labels[:size], Counter(map(bool, blocks.labels))
    # Where labels are numbers, a line that lacks a rating would take its label for one.
    numeric = all(label.isdigit() for label in first if label)
    known = set(first) - {""}
    for row, (label, number) in enumerate(zip(blocks.labels, blocks.places, strict=True)):
        if numeric and labelled[bool(label)] < labelled[not label]:
            message = f"there is a value too {'many' if label else 'few'}"
            blocks.faults.at_line(number, message, "Give one rating for each condition.")
        elif label != first[row % size] and label in known:
            blocks.faults.at_line(
                number,
                f"case {quoted(label)} stands where the first reader has "
                f"{quoted(first[row % size])}",
                "Cases are matched by position, so list them in one order for every reader.",
            )
