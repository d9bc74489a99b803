"""From a column of raw cells to labels or numbers, however people spelled them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.files.tables.table import Faults, Table, quoted, text_of

NO_LABEL = {"", "NA", "N/A", "n/a", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "#N/A"}
NO_NUMBER = NO_LABEL | {"na", "N/a", "n.a.", "None", "missing", ".", "-", "–", "—", "?", "#"}
_SHEET_ERRORS = {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
# 12, 12.0 or 1.2E+01, but not 012, and not 12.000, which may be twelve thousand.
_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,17})([.,](?!000$)0+)?|([0-9](\.[0-9]+)?[eE]\+0?[0-9])")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}([{group}' ’]\d{{3}})+|(?=[{mark}]\d))"
        rf"([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def labels(column: pd.Series, *, initials: bool = False) -> tuple[Integers, NDArray[Any]]:
    """Each cell's number among the distinct labels (-1: none), and those labels.

    Labels that are all whole numbers come back as integers; 007 stays text.
    With `initials`, "NA" among other two-letter names is a name.
    """
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "i" and len(column):
        whole = column.to_numpy(dtype=np.int64)
        if whole.min() >= 0 and whole.max() < 4 * len(whole):  # a look-up beats hashing
            seen = np.bincount(whole) > 0
            found = np.flatnonzero(seen)
            no_gaps = found[-1] - found[0] == len(found) - 1
            return whole - found[0] if no_gaps else (np.cumsum(seen) - 1)[whole], found
    codes, distinct = pd.factorize(column)
    found = np.asarray(distinct)
    if found.dtype.kind in "iu":
        return codes, found
    raw: list[Any] = found.tolist()
    plain = pd.api.types.infer_dtype(found) == "string" and "".join(raw).isascii()
    texts: list[Any] = list(map(str.strip if plain else text_of, raw))
    absent = NO_LABEL | _SHEET_ERRORS
    if initials and all(len(text) in (0, 2, 3) and not text[-1:].isdigit() for text in texts):
        absent -= {"NA"}
    if not absent.isdisjoint(texts):
        texts = [None if text in absent else text for text in texts]
    if all(text is None or _whole(text) is not None for text in texts):
        texts = [text and _whole(text) for text in texts]
    if texts == raw and plain:
        return codes, found
    merged, found = pd.factorize(np.array(texts, dtype=object))
    if len(found) and isinstance(found[0], int):
        found = found.astype(np.int64)
    return np.append(merged, -1)[codes], found


def _whole(text: str) -> int | None:
    if not (match := _WHOLE.fullmatch(text)):
        return None
    if match[1]:
        return int(match[1])
    return int(float(text)) if float(text).is_integer() else None


def natural_key(name: str) -> tuple[Any, ...]:
    """Sorts numbers by value, also inside names: R2 before R10."""
    if re.fullmatch(r"-?\d+(\.\d+)?", name):
        return (0, float(name), name)
    parts = re.split(r"(\d+)", name.casefold())
    return (1, [float(part) if i % 2 else part for i, part in enumerate(parts)], name)


def _tidy(cell: Any) -> str:
    return unicodedata.normalize("NFKC", text_of(cell)).replace("−", "-")


def is_number(cell: Any) -> bool:
    text = _tidy(cell).removesuffix("%").rstrip()
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def decimal_marks(texts: Sequence[str]) -> set[str]:
    """The decimal marks that some number shows beyond doubt: 0,5 does and 1,234 does not."""
    return {
        mark
        for mark, other in (".,", ",.")
        if any(
            _NUMBER[mark].fullmatch(text) and not _NUMBER[other].fullmatch(text)
            for text in texts
            if "." in text or "," in text
        )
    }


def numbers(
    table: Table, name: str, decimal: str | None, faults: Faults, *, counts: bool = False
) -> tuple[Floats, Booleans]:
    """A column's numbers (NaN where there is none), and which cells hold something else.

    Among `counts` such as 19, which have no decimals, 3.000 is three thousand.
    """
    column = table.frame[name]
    if column.dtype.kind in "biuf":
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
        return values, np.isinf(values)
    codes, distinct = pd.factorize(column)
    found = np.asarray(distinct, dtype=object)
    values = np.full(len(found) + 1, np.nan)
    typed = np.array([isinstance(v, int | float | np.number) for v in found], dtype=bool)
    values[:-1][typed] = found[typed]
    spelled = np.flatnonzero(~typed)
    texts = [_tidy(cell) for cell in found[spelled]]
    if not typed.any() and all(text.endswith("%") or text in NO_NUMBER for text in texts):
        texts = [text.removesuffix("%").rstrip() for text in texts]
    if counts and not decimal and any(map(str.isdigit, texts)):
        texts = [re.sub("[.,]", "", text) if _EITHER.fullmatch(text) else text for text in texts]
    marks, unsure = ([decimal], []) if decimal else _marks(texts, table.semicolons)
    values[spelled] = [_number(text, marks) for text in texts]
    if unsure:
        doubtful = np.isin(codes, spelled[unsure])
        faults.add(
            np.flatnonzero(doubtful),
            lambda row: f"{table.place(row)}: {quoted(column.iloc[row])} in {name!r} is ambiguous",
            "The mark may be a decimal or a thousands separator. Name the decimal mark with "
            'decimal="," or decimal="." (--decimal).',
        )
    return values[codes], np.isinf(values[codes])


def _number(text: str, marks: Sequence[str]) -> float:
    """NaN for a missing number, infinity for text that is none."""
    if text in NO_NUMBER:
        return np.nan
    for mark in marks:
        if _NUMBER[mark].fullmatch(text):
            return float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(",", "."))
    return np.inf


def _marks(texts: Sequence[str], semicolons: bool) -> tuple[list[str], list[int]]:
    """A column's decimal marks, and where 1.234 or 1,234 could be meant either way."""
    marks = decimal_marks(texts)
    either = {i: text[-4] for i, text in enumerate(texts) if _EITHER.fullmatch(text)}
    if len(marks) == 1 and any("." in text and "," in text for text in texts):
        either = {}
    elif not marks and not semicolons:
        marks = {"."}
    elif not marks and not any(text.lstrip("-").isdigit() for text in texts):
        marks = set(either.values())  # with no bare number among them, both readings sort alike
    return sorted(marks) or ["."], [i for i, mark in either.items() if {mark} != marks]


def ranks(column: pd.Series, order: Sequence[str]) -> tuple[Floats, Booleans]:
    """Each label's place in the order (NaN where there is none), and which labels it lacks."""
    codes, found = pd.factorize(column)
    places = {label: float(place) for place, label in enumerate(order)}
    loose = {_loose(label): place for label, place in places.items()}
    if len(loose) < len(places):
        loose = {}
    known = dict.fromkeys(NO_NUMBER, np.nan) | places
    texts = map(text_of, found)
    values = np.array([*(loose.get(_loose(t), known.get(t, np.inf)) for t in texts), np.nan])
    return values[codes], np.isinf(values[codes])


def _loose(label: str) -> str:
    return label.casefold().removesuffix(".0")


def scale_labels(column: pd.Series) -> list[str]:
    """A column's distinct values, if they are few enough to be the labels of a scale."""
    texts = {text_of(value)[:40] for value in column.drop_duplicates().iloc[:1000]} - NO_LABEL
    if len(texts) > 30 or any("." in text and is_number(text) for text in texts):
        return []
    return sorted(texts, key=natural_key)
