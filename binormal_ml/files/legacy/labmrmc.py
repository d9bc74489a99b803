"""LABMRMC and OR-DBM `.lrc` input: for each reader, a name and both classes in one order."""

import re
from itertools import takewhile

from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.legacy.blocks import (
    Blocks,
    Line,
    condition_names,
    direction,
    fields,
    numbered,
)
from binormal_ml.files.tables.options import Options
from binormal_ml.files.tables.values import quoted, text_of

_CODE = re.compile(r"(?i)[ls]|larger?|smaller|small")


def _codes_place(head: list[str]) -> int | None:
    """The line of L and S comes after a title (which may be blank), a reader and the names."""
    for place, line in list(enumerate(head[:4]))[2:]:
        codes = [bool(_CODE.fullmatch(word)) for word in fields(line)]
        if all(codes) or (codes[0] and head[place - 1][0] in '"“'):
            return place
    return None


def matches(head: list[str]) -> bool:
    return _codes_place(head) is not None


def parse(text: str, options: Options) -> Study:
    lines = numbered(text)
    place = _codes_place([line for _, line in lines[:4]]) or 3
    names = condition_names(lines[place - 1])
    codes = list(takewhile(_CODE.fullmatch, fields(lines[place][1])))
    if len(codes) < len(names) or len("".join(codes[len(names) :][:1])) == 1:
        raise DataError(
            f"Line {lines[place][0]} has {len(codes)} direction codes for {len(names)} "
            "conditions; give an L or an S for each."
        )
    blocks = Blocks(lines, names, place + 1)
    sizes: dict[str, list[int]] = {}
    readers: list[str] = []
    cases: list[int] = []
    line: Line | None = lines[place - 2]
    while line and not (sizes and line[1].startswith("#")):
        reader = text_of(line[1].strip('"'))
        if reader in sizes:
            message = f"reader {quoted(reader)} appears twice"
            blocks.faults.at_line(line[0], message, "Give each reader a different name.")
        _skip_repeated_header(blocks, lines[place - 1 : place + 1])
        sizes[reader] = size = blocks.read_cases()
        if size != (first := next(iter(sizes.values()))):
            blocks.faults.at_line(
                line[0],
                f"reader {quoted(reader)} has {size[0]} negative and {size[1]} positive cases, "
                f"and the first has {first[0]} and {first[1]}",
                "Cases are matched by position, so list the same cases for every reader.",
            )
        readers += [reader] * sum(size)
        cases += range(sum(size))
        line = blocks.take()
    blocks.position -= 1
    blocks.finish()
    if blocks.faults.count == 0 and cases:
        _check_labels(blocks, max(cases) + 1)
    blocks.faults.raise_any()
    upward = [bool(direction(code)) for code in codes[: len(names)]]
    study = blocks.study("LABMRMC", options, upward, {"reader": readers, "case": cases})
    return study.select(list(sizes)) if set(sizes) == set(study.readers) else study


def _skip_repeated_header(blocks: Blocks, header: list[Line]) -> None:
    coming = blocks.lines[blocks.position : blocks.position + 2]
    if [line.split() for _, line in coming] == [line.split() for _, line in header]:
        blocks.position += 2


def _check_labels(blocks: Blocks, size: int) -> None:
    """Labels do not match the cases, but they can show that positions do not either."""
    first = blocks.labels[:size]
    known = set(first) - {""}
    for row, (label, number) in enumerate(zip(blocks.labels, blocks.places, strict=True)):
        if label != first[row % size] and label in known:
            blocks.faults.at_line(
                number,
                f"case {quoted(label)} stands where the first reader has "
                f"{quoted(first[row % size])}",
                "Cases are matched by position, so list them in one order for every reader.",
            )
