"""A column of raw cells as labels or as numbers, however people spelled them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.data.checks import PLAIN_WORDS, folded, label_text
from binormal_ml.data.study import Variable

#: The most points that a rating scale has.
SHORT_SCALE = 12
_CUSTOMARY_CODE = re.compile(r"-1|-?(9+[78]?|77+|8+|99+\.9+|3276[78]|65535)|-9\.9+")
_NO_LABEL = {"", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "#N/A", "#NULL!"}
NO_NUMBER = _NO_LABEL | {"na", "N/a", "n.a.", "None", "missing", ".", "-", "–", "—", "?", "#"}
_SHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_INTEGER = "0|-?[1-9][0-9]{0,17}"
# 12, 12.0 or 1.2E+01, but not 012, and not 12.000, which may be twelve thousand.
_WHOLE = re.compile(rf"({_INTEGER})([.,](?!000$)0+)?|([0-9](\.[0-9]+)?[eE]\+0?[0-9])")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}([{group}' ’]\d{{3}})+|(?=[{mark}]\d))"
        rf"([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}
_LIMIT = re.compile(r"^[<>≤≥≦≧]=?\s*(?=[-+.,]?\d)")
_UNIT = re.compile(r"(?<=\d)\s*[^\W\d_][^\d]*$")
_MOST_SORTED = 10_000  # more labels than this are ids, whose order is of no use


@dataclass(frozen=True, eq=False)
class Column:
    """Each reading of a column is worked out once, when it is first asked for."""

    cells: pd.Series
    decimal: str | None = None
    # Where semicolons separate the fields, a comma is a decimal mark.
    semicolons: bool = False

    @cached_property
    def _distinct(self) -> tuple[Integers, NDArray[Any]]:
        """Each cell's place among the distinct cells (-1: empty), and those cells."""
        dates = self.cells.dtype.kind in "mM"
        codes, found = pd.factorize(self.cells if dates else self.cells.values)
        return codes, np.asarray(found, dtype=object if dates else None)

    @cached_property
    def _labelled(self) -> tuple[Integers, NDArray[Any]]:
        codes, found = self._distinct
        if found.dtype.kind in "biuf":
            return codes, _narrowed(found)
        raw = found.tolist()
        # A million plain ids are known as such by one search.
        with suppress(TypeError):  # some cell is not text
            if re.fullmatch(rf"(?:(?:{_INTEGER})\0)*+", joined := "\0".join([*raw, ""])):
                return codes, found.astype(np.int64)
            odd = any(mark in "\0" + joined for mark in ("#", "\t", "\n", " \0", "\0 "))
            if joined.isascii() and _NO_LABEL.isdisjoint(raw) and not (odd or is_number(raw[0])):
                return codes, found
        cells: list[Any] = [_SHEET_ERROR.sub("", cell) for cell in texts(raw)]
        initials = all(re.fullmatch("[A-Z]{2,3}|", cell) for cell in cells)
        absent = {""} if initials and len(cells) > 1 else _NO_LABEL
        cells = [None if cell in absent else cell for cell in cells]
        whole = all(cell is None or _WHOLE.fullmatch(cell) for cell in cells)
        cells = [cell and _whole(cell) for cell in cells] if whole else cells
        merged, found = pd.factorize(np.array(cells, dtype=object))
        return np.append(merged, -1)[codes], _narrowed(np.array(found.tolist())) if whole else found

    @property
    def codes(self) -> Integers:
        """Each cell's place among the labels, or -1 if it is empty."""
        return self._labelled[0]

    @property
    def labels(self) -> NDArray[Any]:
        """In the file's order. If all are whole numbers they are integers; 007 stays text."""
        return self._labelled[1]

    @property
    def size(self) -> int:
        """The number of labels. Many fractions are measurements, and count as all different."""
        many = self.kind == "fraction" and len(set(self.numbers[:1000])) > SHORT_SCALE
        return max(len(self.cells), SHORT_SCALE + 1) if many else len(self.labels)

    @property
    def stated_order(self) -> list[str]:
        """The labels of a frame's ordered categorical column."""
        ordered = getattr(self.cells.dtype, "ordered", False)
        return texts(self.cells.cat.categories) if ordered else []

    @cached_property
    def classes(self) -> Integers:
        """As `codes`, but blind to letter case and spacing."""
        if self.labels.dtype.kind != "O":
            return self.codes
        alike = pd.factorize(np.array(list(map(folded, self.labels)), dtype=object))[0]
        return np.append(alike, -1)[self.codes]

    @cached_property
    def kind(self) -> Literal["empty", "text", "whole", "fraction"]:
        """What most of the distinct cells are. A limit or a unit leaves a number a number."""
        if self.cells.dtype.kind in "biuf":
            numbers = self.numbers
        else:
            cells = [_UNIT.sub("", text_of(cell)) for cell in self._distinct[1][:1000]]
            numbers = Column(pd.Series(cells, dtype=object), self.decimal).numbers
        if np.isinf(numbers).sum() > np.isfinite(numbers).sum():
            return "text"
        if np.isnan(numbers).all():
            return "empty"
        return "fraction" if (np.floor(numbers) < numbers).any() else "whole"

    @property
    def numbers(self) -> Floats:
        """NaN where a cell is empty, infinity where it holds text, and 5 where it holds <5."""
        return self._parsed[0]

    @property
    def ambiguous(self) -> Booleans:
        """The cells such as 1.250, whose mark may be a decimal point or group thousands."""
        return self._parsed[1]

    @cached_property
    def beyond(self) -> Integers:
        """-1 for a cell such as <5 or <LOD, 1 for one such as >800, and 0 for the rest."""
        if self.cells.dtype.kind in "biuf":
            return np.zeros(len(self.cells), dtype=np.int8)
        signs = [label[0] for label in texts(self.labels)]
        return np.array([*((sign in ">＞≥≧") - (sign in "<＜≤≦") for sign in signs), 0])[self.codes]

    @cached_property
    def _parsed(self) -> tuple[Floats, Booleans]:
        if self.cells.dtype.kind in "biuf":
            values = self.cells.to_numpy(dtype=np.float64, na_value=np.nan)
            return values, np.zeros(len(values), dtype=bool)
        if self.labels.dtype.kind == "i" and self.cells[self.codes < 0].isna().all():
            return np.append(self.labels, np.nan)[self.codes], np.zeros(len(self.cells), dtype=bool)
        codes, found = self._distinct[0], self._distinct[1].astype(object)
        values, unsure = np.full(len(found) + 1, np.nan), np.zeros(len(found) + 1, dtype=bool)
        typed = np.array([isinstance(v, int | float | np.number) for v in found], dtype=bool)
        values[:-1][typed] = found[typed]
        cells = [_tidy(cell) for cell in found[~typed]]
        if not typed.any() and all(cell.endswith("%") or cell in NO_NUMBER for cell in cells):
            cells = [cell.removesuffix("%").rstrip() for cell in cells]
        marks = [self.decimal] if self.decimal else decimal_marks(cells)
        if not self.decimal:
            marks, unsure[:-1][~typed] = _doubts(cells, marks, self.semicolons)
        values[:-1][~typed] = [_number(cell, marks) for cell in cells]
        return values[codes], unsure[codes]

    def counts(self) -> Floats:
        """As `numbers`, but 3.000 is three thousand, and neither <5 nor 60% is a count."""
        counts = np.where(self.beyond, np.inf, self.numbers)
        grouped = self.cells[self.ambiguous]
        counts[self.ambiguous] = [float(re.sub("[.,]", "", _tidy(cell))) for cell in grouped]
        return counts + (np.inf if text_of(self.cells.iloc[0]).endswith("%") else 0)

    def ranks(self, places: Mapping[str, float]) -> Floats:
        """Each label's place: NaN if the cell is empty, and infinity if the label has none."""
        codes, found = self._distinct
        loose = {folded(label): place for label, place in places.items()}
        ranks = [
            places.get(text, loose.get(folded(text), np.nan if text in NO_NUMBER else np.inf))
            for text in map(text_of, found)
        ]
        return np.array([*ranks, np.nan])[codes]

    def among(self, values: Sequence[str]) -> Booleans:
        """The cells that hold one of these words or numbers."""
        numbers = [_number(_tidy(value), ".,") for value in values if is_number(value)]
        words = dict.fromkeys((value for value in values if value and not is_number(value)), 0)
        found = np.zeros(len(self.cells), dtype=bool)
        if numbers:
            found = np.isin(self.numbers, numbers) & (self.beyond == 0)
        return found | np.isfinite(self.ranks(words)) if words else found

    def as_calls(
        self, truth_words: Mapping[str, bool], missing: Sequence[str]
    ) -> tuple[dict[str, bool], tuple[str, ...]] | None:
        """If the cells are no and yes, or the truth's words: the positive ones, and both calls."""
        absent = {*missing, *NO_NUMBER} - {"-"}
        spelled = {folded(text): text for text in texts(self.labels[:100]) if text not in absent}
        for words in (truth_words if self.kind == "text" else {}, *PLAIN_WORDS):
            if spelled.keys() <= words.keys():
                calls = ([spelled.get(w, w) for w in words if words[w] == k] for k in (False, True))
                return {spelled[w]: words[w] for w in spelled}, tuple(map(" or ".join, calls))
        return None

    def off_scale(self, missing: Sequence[str]) -> list[str]:
        """The missing-value codes that hold here: 99 may be a missing rating, and a true age."""
        return [
            code
            for code in missing
            if not is_number(code) or _number(_tidy(code), ".,") in suspected_codes(self.numbers)
        ]

    def summary(self) -> str:
        """The few labels, or how many there are."""
        labels = self.labels if self.labels.dtype.kind == "O" else np.sort(self.labels)
        if len(labels) <= SHORT_SCALE:
            return ", ".join(text_of(label)[:40] for label in labels) or "empty"
        if self.kind in ("whole", "fraction"):
            numbers = self.numbers[np.isfinite(self.numbers)]
            return f"{len(labels):,} different numbers, {numbers.min():.8g} to {numbers.max():.8g}"
        return f"{len(labels):,} different labels, such as {quoted(labels[0])}"

    def variable(self, missing: Sequence[str] = ()) -> Variable:
        """As numbers if each cell is one, or else as text."""
        if self.cells.dtype == bool:
            return Variable("case", self.cells.to_numpy(copy=True))
        head = [] if self.cells.dtype.kind in "iuf" else texts(self.cells.iloc[:1000].unique())
        padded = any(re.match(r"0\d", text) for text in head)  # as 007 is
        if self.kind != "text" and not (padded or self.ambiguous.any() or self.beyond.any()):
            numbers = np.where(self.among(self.off_scale(missing)), np.nan, self.numbers)
            if not np.isinf(numbers).any():
                # Numbers that a frame declares to be categories keep that mark.
                declared = getattr(self.cells.dtype, "categories", ())
                return Variable("case", _narrowed(numbers), tuple(texts(declared)))
        labels = texts(self.labels)
        order = sorted(labels, key=natural_key) if len(labels) <= _MOST_SORTED else labels
        values = np.array([*labels, None], dtype=object)[self.codes]
        return Variable("case", values, tuple(self.stated_order or order))


def text_of(value: Any) -> str:
    """A cell as text, with none for an empty one."""
    if not isinstance(value, str):
        value = "" if pd.isna(value) is True else label_text(value)
    return unicodedata.normalize("NFC", value.strip())


def texts(given: Any) -> list[str]:
    """One value or several, as a list of text."""
    return [] if given is None else list(map(text_of, [given] if np.isscalar(given) else given))


def quoted(value: Any) -> str:
    text = text_of(value)
    return repr(text if len(text) <= 40 else text[:40] + "…")


def natural_key(name: str) -> tuple[Any, ...]:
    """Sorts numbers by value, also inside names: R2 before R10."""
    if re.fullmatch(r"-?\d+(\.\d+)?", name):
        return (0, float(name), name)
    parts = re.split(r"(\d+)", name.casefold())
    return (1, [float(part) if i % 2 else part for i, part in enumerate(parts)], name)


def is_number(cell: str) -> bool:
    text = _tidy(cell).removesuffix("%").rstrip()
    return not _LIMIT.match(cell) and any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def decimal_marks(cells: Iterable[str]) -> list[str]:
    """The decimal marks that some number shows beyond doubt: 0,5 does and 1,234 does not."""
    marked = [text for text in cells if "." in text or "," in text]
    return [
        mark
        for mark, other in (".,", ",.")
        if any(
            _NUMBER[mark].fullmatch(t) and not _NUMBER[other].fullmatch(t)
            for t in marked
            if mark in t or t.count(other) > 1
        )
    ]


def suspected_codes(scores: Floats) -> list[float]:
    """The values, if any, that lie off the others' scale, as 999 and -1 for "no rating" do."""
    # Codes are round numbers. Of the others, a sample shows the scale.
    kept = np.round(scores, 2) == scores
    kept[:: 1 + len(scores) // 20_000] = True
    levels, sizes = np.unique(scores[kept & np.isfinite(scores)], return_counts=True)
    # Only the ends, and values that repeat far more than the rest, are looked at as text.
    whole = levels == np.rint(levels)
    spike = (sizes > 2) & (np.abs(levels) >= 999)
    if spike.any():
        spike &= sizes > 2 * np.quantile(sizes, 0.9)
    customary = spike.copy()
    customary[:3] = customary[-3:] = True
    customary[customary] = [
        bool(_CUSTOMARY_CODE.fullmatch(label_text(value))) for value in levels[customary]
    ]
    if len(scale := levels[~customary]) < 2:
        return []
    small = scale[np.abs(scale) <= SHORT_SCALE]
    is_short = 2 < len(small) <= SHORT_SCALE and not (small % 0.5).any()
    if is_short := is_short and len(scale) <= len(small) + 2 and sizes.sum() > 3 * len(levels):
        scale = small
    span, gap = np.ptp(scale), np.maximum(scale[0] - levels, levels - scale[-1])
    only_negative = (levels < 0) & (scale[0] >= 0) & ((len(scale) > 2) | (gap > 1))
    far = gap >= (3 if is_short else max(3, span))
    suspect = (customary & (only_negative | far | spike)) | (gap > max(2 * span, SHORT_SCALE))
    above_1 = levels > 1
    if levels[0] >= 0 and whole[above_1].all() and (~whole).sum() > SHORT_SCALE:
        suspect |= above_1  # percentages among probabilities
    return levels[suspect].tolist()


def _doubts(cells: list[str], marks: list[str], semicolons: bool) -> tuple[list[str], list[bool]]:
    """A column's decimal marks, and which of its cells could be meant either way."""
    either = [text[-4] if _EITHER.fullmatch(text) else "" for text in cells]
    if len(marks) == 1 and any("." in text and "," in text for text in cells):
        return marks, [False] * len(cells)
    # With no bare number among them, both readings sort alike.
    if not marks and not any(text.lstrip("-").isdigit() for text in cells):
        marks = ["," if semicolons else "."]
    return marks or ["."], [bool(mark) and [mark] != marks for mark in either]


def _number(text: str, marks: Iterable[str]) -> float:
    if text in NO_NUMBER:
        return np.nan
    for mark in marks:
        if _NUMBER[mark].fullmatch(text):
            return float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", "."))
    return np.inf


def _narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    """Floats as integers, if all are whole."""
    whole = numbers.dtype.kind == "f" and (np.rint(numbers).clip(-(2**53), 2**53) == numbers).all()
    return numbers.astype(np.int64) if whole else numbers


def _whole(text: str) -> float:
    """Long ids keep every digit."""
    return float(text) if "e" in text.lower() else int(re.split("[.,]", text)[0])


def _tidy(cell: Any) -> str:
    return _LIMIT.sub("", unicodedata.normalize("NFKC", text_of(cell)).replace("−", "-"))
