"""LABROC lists: a title, `large` or `small`, negatives, `*`, positives, `*`."""

from binormal_ml.data.study import Study
from binormal_ml.files.legacy.blocks import DIRECTIONS, Blocks, numbered
from binormal_ml.files.tables.columns import Options


def _direction_place(lines: list[str]) -> int | None:
    # The title may be blank, and a quoted line next would make it LABMRMC.
    places = [i for i, line in enumerate(lines[:2]) if line.casefold() in DIRECTIONS]
    return places[-1] if places else None


def matches(head: list[str]) -> bool:
    place = _direction_place(head)
    return place is not None and not any(line.startswith('"') for line in head[place + 1 :][:1])


def parse(text: str, options: Options) -> Study:
    lines = numbered(text)
    place = _direction_place([line for _, line in lines[:2]]) or 0
    blocks = Blocks(lines, ["ratings"], place + 1)
    blocks.read_cases()
    blocks.finish()
    return blocks.study("LABROC", options, [DIRECTIONS[lines[place][1].casefold()]])
