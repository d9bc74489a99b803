"""LABROC lists: a title, `large` or `small`, negatives, `*`, positives, `*`, in free format."""

import re

from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.legacy.blocks import Blocks, Line, direction, numbered
from binormal_ml.files.tables.options import Options, option
from binormal_ml.files.tables.values import quoted

_VALUES = re.compile(r"\*|[-+−]?[.,]?\d")


def _direction_place(lines: list[str]) -> int | None:
    """The direction comes after a title, which may be blank, and before the first values."""
    for place in range(min(2, len(lines) - 1), 0, -1):
        if direction(lines[place - 1]) is not None and _VALUES.match(lines[place]):
            return place - 1
    return None


def matches(head: list[str]) -> bool:
    if (place := _direction_place(head)) is None:
        return False
    # A table's header may start with L or S too, but no asterisk ends its lines.
    word_alone = re.fullmatch(r"(?i)[ls]|large(r|st)?|small(er|est)?", head[place])
    return bool(word_alone) or any(
        re.fullmatch(r"[-+\d\s.,;dDeE*]*\*[\s,;]*", line) for line in head[place + 1 :]
    )


def parse(text: str, options: Options) -> Study:
    lines = numbered(text)
    place = _direction_place([line for _, line in lines[:3]]) or 0
    body = lines[place + 1 :]
    commas = options.decimal == "." or (not options.decimal and _commas_separate(body))
    values = [(number, value) for number, line in body for value in _values(line, commas)]
    blocks = Blocks(values, ["ratings"], 0)
    blocks.read_cases()
    blocks.finish()
    return blocks.study("LABROC", options, [bool(direction(lines[place][1]))])


def _values(line: str, commas: bool) -> list[str]:
    """A line's values and asterisks, up to any label that starts with a letter."""
    if line.startswith("#"):
        return [line]
    words = re.findall(r"\*|[^\s;,*]+" if commas else r"\*|[^\s;,*]+(?:,\d+)?", line)
    label = next((i for i, word in enumerate(words) if i and word[0].isalpha()), len(words))
    return words[:label] if label == 1 or words[label - 1 :][:1] == ["*"] else words


def _commas_separate(body: list[Line]) -> bool:
    between_digits = [line for line in body if re.search(r"\d,\d", line[1])]
    if not between_digits or any(re.search(r"\d\.\d|\d,\d+,\d", line) for _, line in body):
        return True
    number, line = between_digits[0]
    raise DataError(
        f"Line {number}: the comma in {quoted(line)} may be a decimal mark, or part two values. "
        f"Give {option('decimal', ',')} for the first, or {option('decimal', '.')} for the second."
    )
