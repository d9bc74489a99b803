"""A column of raw cells as labels or as numbers, however people spelled them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.data import checks

NO_LABEL = {"", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "#N/A"}
NO_NUMBER = NO_LABEL | {"na", "N/a", "n.a.", "None", "missing", ".", "-", "–", "—", "?", "#"}
_SHEET_ERRORS = {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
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
    def labelled(self) -> tuple[Integers, NDArray[Any]]:
        """Each cell's place among the distinct labels (-1: none), and those labels.

        Labels that are all whole numbers come back as integers; 007 stays text.
        """
        codes, found = self._distinct
        if found.dtype.kind in "biuf":
            whole = found.dtype != bool and are_whole(found)
            return codes, found.astype(np.int64) if whole else found
        raw = found.tolist()
        with suppress(TypeError):  # some cell is not text
            if re.fullmatch(rf"(?:(?:{_INTEGER})\0)*+", joined := "\0".join([*raw, ""])):
                return codes, found.astype(np.int64)
            if joined.isascii() and not re.search(r"[\s.,#]", joined) and NO_LABEL.isdisjoint(raw):
                return codes, found
        texts: list[Any] = [text_of(cell) for cell in raw]
        absent = NO_LABEL | _SHEET_ERRORS
        if "NA" in texts and all(re.fullmatch("[A-Z]{2,3}|", text) for text in texts):
            absent -= {"NA"}  # among initials
        texts = [None if text in absent else text for text in texts]
        whole = all(text is None or _whole(text) is not None for text in texts)
        texts = [text and _whole(text) for text in texts] if whole else texts
        merged, found = pd.factorize(np.array(texts, dtype=object))
        return np.append(merged, -1)[codes], found.astype(np.int64) if whole else found

    @property
    def codes(self) -> Integers:
        return self.labelled[0]

    @property
    def labels(self) -> NDArray[Any]:
        return self.labelled[1]

    @cached_property
    def classes(self) -> Integers:
        """As `codes`, but blind to letter case, full-width letters and a closing full stop."""
        if self.labels.dtype.kind != "O":
            return self.codes
        folded = [_tidy(label).casefold().rstrip(".") for label in self.labels]
        return np.append(pd.factorize(np.array(folded, dtype=object))[0], -1)[self.codes]

    @cached_property
    def is_numeric(self) -> bool:
        """Whether at least half of the first cells that hold anything hold a number."""
        if self.cells.dtype.kind in "biuf":
            return self.cells.dtype.kind == "b" or not np.isnan(self.numbers).all()
        codes, found = self._distinct
        times = np.bincount(codes[codes >= 0][:500])
        texts = [(text_of(cell), count) for cell, count in zip(found, times, strict=False)]
        filled = [(is_number(text), count) for text, count in texts if text not in NO_NUMBER]
        return bool(0 < sum(n for _, n in filled) <= 2 * sum(n for number, n in filled if number))

    @property
    def numbers(self) -> Floats:
        """NaN where a cell is empty, and infinity where it holds something else."""
        return self._parsed[0]

    @property
    def ambiguous(self) -> Booleans:
        """The cells such as 1.250, whose mark may be a decimal point or group thousands."""
        return self._parsed[1]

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
        texts = [_tidy(cell) for cell in found[~typed]]
        if not typed.any() and all(text.endswith("%") or text in NO_NUMBER for text in texts):
            texts = [text.removesuffix("%").rstrip() for text in texts]
        marks = [self.decimal] if self.decimal else decimal_marks(texts)
        if not self.decimal:
            marks, unsure[:-1][~typed] = _doubts(texts, marks, self.semicolons)
        values[:-1][~typed] = [_number(text, marks) for text in texts]
        return values[codes], unsure[codes]

    def counts(self) -> Floats:
        """As `numbers`; but among counts, which have no decimals, 3.000 is three thousand."""
        if text_of(self.cells.iloc[0]).endswith("%"):
            return np.full(len(self.cells), np.inf)
        if not self.ambiguous.any():
            return self.numbers
        grouped = [_number(re.sub("[.,]", "", _tidy(c)), ["."]) for c in self.cells[self.ambiguous]]
        counts = self.numbers.copy()
        counts[self.ambiguous] = grouped
        return counts

    def ranks(self, order: Sequence[str]) -> Floats:
        """Each label's place in the order: NaN if there is none, infinity if the order lacks it."""
        codes, found = self._distinct
        places = {label: float(place) for place, label in enumerate(order)}
        loose = {_loose(label): place for label, place in places.items()}
        if len(loose) < len(places):
            loose = {}
        known = dict.fromkeys(NO_NUMBER, np.nan) | places
        ranks = [loose.get(_loose(text), known.get(text, np.inf)) for text in map(text_of, found)]
        return np.array([*ranks, np.nan])[codes]

    def among(self, values: Sequence[str]) -> Booleans:
        """The cells that hold one of these words or numbers."""
        numbers = [_number(_tidy(value), ".,") for value in values if is_number(value)]
        words = list(dict.fromkeys(value for value in values if value and not is_number(value)))
        found = np.isin(self.numbers, numbers) if numbers else np.zeros(len(self.cells), bool)
        return found | np.isfinite(self.ranks(words)) if words else found


def text_of(value: Any) -> str:
    """A cell as text, with none for an empty one."""
    if not isinstance(value, str):
        value = "" if pd.isna(value) is True else checks.label_text(value)
    return unicodedata.normalize("NFC", value.strip())


def quoted(value: Any) -> str:
    text = text_of(value)
    return repr(text if len(text) <= 40 else text[:40] + "…")


def are_whole(numbers: NDArray[Any]) -> bool:
    return bool(((numbers == np.rint(numbers)) & (np.abs(numbers) < 2**53)).all())


def are_halves(numbers: Floats) -> bool:
    """Whether each is whole or half way between, as the points of a rating scale are."""
    return not (numbers % 0.5).any()


def natural_key(name: str) -> tuple[Any, ...]:
    """Sorts numbers by value, also inside names: R2 before R10."""
    if re.fullmatch(r"-?\d+(\.\d+)?", name):
        return (0, float(name), name)
    parts = re.split(r"(\d+)", name.casefold())
    return (1, [float(part) if i % 2 else part for i, part in enumerate(parts)], name)


def is_number(cell: Any) -> bool:
    text = _tidy(cell).removesuffix("%").rstrip()
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def decimal_marks(texts: Iterable[str]) -> list[str]:
    """The decimal marks that some number shows beyond doubt: 0,5 does and 1,234 does not."""
    marked = [text for text in texts if "." in text or "," in text]
    return [
        mark
        for mark, other in (".,", ",.")
        if any(
            _NUMBER[mark].fullmatch(t) and not _NUMBER[other].fullmatch(t)
            for t in marked
            if mark in t or t.count(other) > 1
        )
    ]


def _doubts(texts: list[str], marks: list[str], semicolons: bool) -> tuple[list[str], list[bool]]:
    """A column's decimal marks, and which of its texts could be meant either way."""
    either = [text[-4] if _EITHER.fullmatch(text) else "" for text in texts]
    if len(marks) == 1 and any("." in text and "," in text for text in texts):
        return marks, [False] * len(texts)
    # With no bare number among them, both readings sort alike.
    if not marks and not any(text.lstrip("-").isdigit() for text in texts):
        marks = ["," if semicolons else "."]
    return marks or ["."], [bool(mark) and [mark] != marks for mark in either]


def _number(text: str, marks: Iterable[str]) -> float:
    if text in NO_NUMBER:
        return np.nan
    for mark in marks:
        if _NUMBER[mark].fullmatch(text):
            return float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", "."))
    return np.inf


def _whole(text: str) -> int | None:
    if not (match := _WHOLE.fullmatch(text)):
        return None
    if match[1]:
        return int(match[1])
    return int(float(text)) if float(text).is_integer() else None


def _tidy(cell: Any) -> str:
    return unicodedata.normalize("NFKC", text_of(cell)).replace("−", "-")


def _loose(label: str) -> str:
    return label.casefold().removesuffix(".0")
