"""CORROC2, ROCKIT, LABROC and LABMRMC input: a header, negatives, `*`, positives, `*`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import pandas as pd

from binormal_ml.data.study import RequestedTest, Study
from binormal_ml.errors import DataError
from binormal_ml.files.legacy.plain import Line, build, fault, fields
from binormal_ml.files.names import Options, option
from binormal_ml.files.table import Table, column_names
from binormal_ml.files.values import is_number, quoted, text_of

_QUOTED = r'["“”]([^"“”]*)["“”]'
_DIRECTION = re.compile(r"(?i)[ls]|large(r|st)?|small(er|est)?")
# Twice over: a description, which may be blank, the number of categories and the most positive.
_CORROC2 = re.compile(
    r"(?:(.*)\n)??(\d{1,3})(?:\.0*)?\n(\d{1,3})(?:\.0*)?\n" * 2 + r"(?=(\*\n)?[\d.]+[ \t,]+\d)"
)


class _Blocks:
    """Reads the negatives and the positives, each closed by `*`, one reader after another."""

    def __init__(self, lines: Sequence[Line], conditions: list[str]) -> None:
        self.remaining, self.conditions = list(lines[::-1]), conditions
        self.lines: list[Line] = []
        self.rows: list[list[Any]] = []
        # Whatever follows each line's ratings, such as the case's number.
        self.labels: list[str] = []

    def take(self) -> Line | None:
        return self.remaining.pop() if self.remaining else None

    def read_cases(self) -> list[int]:
        """Read both classes, and return their truths."""
        size, before = len(self.conditions), len(self.rows)
        for truth, name in enumerate(("negative", "positive")):
            while (line := self.take()) and not line[1].startswith("*"):
                parts = fields(line[1]) if size > 1 else line[1].split()
                if len(parts) < size:
                    raise fault(line, f"is not {size} ratings. Give one for each condition.")
                # Fortran writes 1.5D+00.
                ratings = (re.sub(r"(?<=[\d.])[dD](?=[-+\d])", "e", part) for part in parts[:size])
                self.rows.append([truth, *ratings])
                self.lines.append(line)
                self.labels.append(" ".join(parts[size:]))
            if line is None:
                raise DataError(
                    f"The file ends before the '*' that closes the {name} cases. End each class "
                    "with a line of '*', and check that the file is whole."
                )
        return [row[0] for row in self.rows[before:]]

    def study(self, name: str, options: Options, upward: Sequence[bool], **keys: Any) -> Study:
        """The cases read so far; `keys` gives each one's reader and case."""
        notes = []
        if (line := self.take()) and not line[1].startswith("#"):
            raise fault(line, "follows the data's end. Keep one set of data in a file.")
        if line and self.remaining:
            notes.append(f"The '#' on line {line[0]} ends the file; what follows is not read.")
        # Where lines end in a case number, one that lacks a rating would take the number for it.
        bare = [line for line, label in zip(self.lines, self.labels, strict=True) if not label]
        if bare and (n_numbered := sum(map(is_number, self.labels))):
            if len(bare) < n_numbered / 3:
                raise fault(bare[0], "has a value too few. Give each rating, then the case.")
            notes.append(f"A number follows the ratings on {n_numbered} lines, and is not read.")
        # The conditions keep their names, which never start with a space.
        places, header = [number for number, _ in self.lines], [" truth", *self.conditions]
        frame = pd.DataFrame(self.rows, places, header, dtype=object)
        frame = frame.assign(**{f" {role}": column for role, column in keys.items()})
        roles = {role: [f" {role}"] for role in ("truth", *keys)} | {"rating": self.conditions}
        stated = dict(zip(self.conditions, upward, strict=True))
        study = build(Table(frame, name, notes=tuple(notes)), options, roles, stated)
        return replace(study, case_ids=None)  # a place in the file is no identity


def _condition_names(line: Line) -> list[str]:
    """Names in quotes, after which anything may follow; or bare words."""
    if found := re.findall(_QUOTED, line[1]) or re.findall(r'[^\s,"“”]+', line[1]):
        return column_names(found)
    raise fault(line, "must name the conditions, each in quotes.")


def corroc2_header(head: list[str]) -> re.Match[str] | None:
    return _CORROC2.match("\n".join(line[:200] for line in head[:8]))


def corroc2(lines: list[Line], options: Options) -> Study:
    """Two described conditions, pairs of ratings by class, and the test wanted."""
    header = corroc2_header([line for _, line in lines[:8]])
    assert header is not None
    names = [" ".join(name.split()) for name in (header[1] or "X", header[4] or "Y")]
    if names[0] == names[1]:
        names = [f"{names[0]} (X)", f"{names[1]} (Y)"]
    sizes, tops = [int(header[2]), int(header[5])], [int(header[3]), int(header[6])]
    for name, size, top in zip(names, sizes, tops, strict=True):
        if top not in (1, size):
            raise DataError(
                f"The header says that category {top} of {size} is the most positive in {name!r}. "
                "It must be the first or the last."
            )
    blocks = _Blocks(lines[header[0].count("\n") :], names)
    blocks.read_cases()
    for (_, *ratings), line, label in zip(blocks.rows, blocks.lines, blocks.labels, strict=True):
        if label[:1].isdigit() or not all(
            re.fullmatch(r"\d{1,3}(\.0*)?", rating) and 1 <= float(rating) <= size
            for rating, size in zip(ratings, sizes, strict=True)
        ):
            raise fault(line, f"is not two categories, of {sizes[0]} and {sizes[1]}. Correct it.")
    test = _requested_test(blocks)
    options = replace(options, missing=[*options.missing, ""])  # the header states the scale
    study = blocks.study("CORROC2", options, [top != 1 for top in tops])
    return replace(study, requested_test=test)


def _requested_test(blocks: _Blocks) -> RequestedTest | None:
    if (line := blocks.take()) is None:
        return None
    letter = line[1][0].upper()  # CORROC2 reads no more of the word
    if letter in "AB":
        return RequestedTest("area" if letter == "A" else "bivariate")
    if letter == "T" and re.fullmatch(r"0?[.,]0*[1-9]\d*", (line := blocks.take() or line)[1]):
        return RequestedTest("tpf", float(line[1].replace(",", ".")))
    raise fault(
        line, "is not a test. Ask for AREA, BIVARIATE, or TPF with an FPF on the next line."
    )


def is_rockit(head: list[str]) -> bool:
    return "KIT" in map(str.upper, head[:2])


def rockit(lines: list[Line], options: Options) -> Study:
    """A title, `KIT`, quoted names and a code for each."""
    start = 2 if len(lines) > 1 and lines[1][1].upper() == "KIT" else 1
    if len(lines) < start + 2:
        raise DataError("The ROCKIT file ends before its condition names and codes.")
    names, codes = _condition_names(lines[start]), fields(lines[start + 1][1].upper())
    if len(list(takewhile("CLL".__eq__, codes))) != len(names):
        raise fault(
            lines[start + 1],
            f"must be CLL for each of {len(names)} conditions; no other code is read. If "
            "the file has one line per case, write CLL, and give higher_is_positive=False "
            "(--lower-is-positive) if small ratings are positive.",
        )
    blocks = _Blocks(lines[start + 2 :], names)
    blocks.read_cases()
    # The format has its own mark for a missing reading, so one is no slip.
    return blocks.study("ROCKIT", replace(options, skip_unrated=True), [True] * len(names))


def _labroc_start(head: list[str]) -> int:
    """The first values follow a word that starts with L or S, under a title that may be blank."""
    for place in range(min(2, len(head) - 1), 0, -1):
        if head[place - 1][0] in "LlSs" and re.match(r"\*|[-+−]?[.,]?\d", head[place]):
            return place
    return 0


def is_labroc(head: list[str]) -> bool:
    # A table's header may start with L or S too, but no asterisk ends its lines.
    starred = (re.fullmatch(r"[-+\d\s.,;dDeE*]*\*[\s,;]*", line) for line in head)
    start = _labroc_start(head)
    return bool(start and (_DIRECTION.fullmatch(head[start - 1]) or any(starred)))


def labroc(lines: list[Line], options: Options) -> Study:
    """Free format: a line may hold several values."""
    start = _labroc_start([line for _, line in lines[:3]])
    body, commas = lines[start:], options.decimal != ","
    if not options.decimal and not any(re.search(r"\d\.\d|\d,\d+,\d", line) for _, line in body):
        for line in (line for line in body if re.search(r"\d,\d", line[1])):
            raise fault(
                line,
                f"has a comma that may be a decimal mark, for {option('decimal', ',')}, or may "
                f"part two values, for {option('decimal', '.')}.",
            )
    values = [(number, value) for number, line in body for value in _values(line, commas)]
    blocks = _Blocks(values, ["ratings"])
    blocks.read_cases()
    return blocks.study("LABROC", options, [lines[start - 1][1][0] in "Ll"])


def _values(line: str, commas: bool) -> list[str]:
    """A line's values and asterisks, up to any label that starts with a letter."""
    if line.startswith("#"):
        return [line]
    words = re.findall(r"\*|[^\s;,*]+" if commas else r"\*|[^\s;,*]+(?:,\d+)?", line)
    label = next((i for i, word in enumerate(words) if i and word[0].isalpha()), len(words))
    return words[:label] if label == 1 or words[label - 1 :][:1] == ["*"] else words


def labmrmc_codes(head: list[str]) -> int:
    """The line of L and S comes after a title (which may be blank), a reader and the names."""
    for place, line in enumerate(head[2:4], 2):
        codes = [bool(_DIRECTION.fullmatch(word)) for word in fields(line)]
        if all(codes) or (codes[0] and head[place - 1][0] in '"“'):
            return place
    return 0


def labmrmc(lines: list[Line], options: Options) -> Study:
    """For each reader, a name and both classes. Cases are matched by position."""
    place = labmrmc_codes([line for _, line in lines[:4]])
    names = _condition_names(lines[place - 1])
    codes = list(takewhile(_DIRECTION.fullmatch, fields(lines[place][1])))
    if len(codes) < len(names) or len("".join(codes[len(names) :][:1])) == 1:
        raise fault(lines[place], f"must be an L or an S for each of {len(names)} conditions.")
    header = [line.split() for _, line in lines[place - 1 : place + 1]]
    blocks = _Blocks(lines[place - 2 :], names)
    readers: dict[str, list[int]] = {}
    while blocks.remaining and not (readers and blocks.remaining[-1][1].startswith("#")):
        line = blocks.remaining.pop()
        if (reader := text_of(line[1].strip('"'))) in readers:
            raise fault(line, "appears twice. Give each reader a different name.")
        if [text.split() for _, text in blocks.remaining[:-3:-1]] == header:
            del blocks.remaining[-2:]
        readers[reader] = truths = blocks.read_cases()
        if truths != next(iter(readers.values())):
            raise fault(
                line,
                f"has {truths.count(0)} negative and {sum(truths)} positive cases, unlike the "
                "first reader. Cases are matched by position, so list the same ones for each.",
            )
    # Labels do not match the cases, but they can show that positions do not either.
    first = blocks.labels[: len(truths)]
    known = set(first) - {""}
    for line, label, expected in zip(
        blocks.lines, blocks.labels, first * len(readers), strict=True
    ):
        if label != expected and label in known:
            raise fault(
                line,
                f"stands where the first reader has case {quoted(expected)}. Cases are matched by "
                "position, so list them in one order for every reader.",
            )
    study = blocks.study(
        "LABMRMC",
        options,
        [code[0] in "Ll" for code in codes[: len(names)]],
        reader=[reader for reader in readers for _ in truths],
        case=list(range(len(truths))) * len(readers),
    )
    return study.select(list(readers)) if set(readers) == set(study.readers) else study
