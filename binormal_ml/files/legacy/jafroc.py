"""JAFROC workbooks: a sheet of truth, one of marks on no lesion and one of marks on lesions."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from binormal_ml.data.checks import listed
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.joining import joined
from binormal_ml.files.legacy.plain import build
from binormal_ml.files.names import Options, is_unnamed, option
from binormal_ml.files.rows import Rows
from binormal_ml.files.table import Faults, Table
from binormal_ml.files.values import text_of, texts

_SHEETS = ({"TRUTH"}, {"FP", "NL"}, {"TP", "LL"})
# Each sheet's columns, in the order by which the oldest workbooks go.
_COLUMNS = {
    "Truth": ["case", "lesion"],
    "FP": ["reader", "condition", "case", "rating"],
    "TP": ["reader", "condition", "case", "lesion", "rating"],
}
_PARADIGMS = re.compile("|F?ROC|FCTRL|CROSSED|SPLIT-PLOT(-[AC])?")
_READING = ["reader", "condition", "case"]


def sheet_names(names: Iterable[str]) -> list[str] | None:
    """The sheets of truth, negatives and positives, if the workbook has them."""
    found = [[name for name in names if name.strip().upper() in usual] for usual in _SHEETS]
    return [sheets[0] for sheets in found] if all(found) else None


def parse(tables: list[Table], options: Options) -> Study:
    tables = [replace(table, decimal=options.decimal).without_blank_rows() for table in tables]
    paradigm = [cell.upper() for cell in _column(tables[0], "paradigm")] + ["", ""]
    if unknown := [cell for cell in paradigm if not _PARADIGMS.fullmatch(cell)]:
        raise DataError(
            f"The JAFROC workbook's paradigm is {listed(unknown)}. Only ROC and FROC studies that "
            "are crossed or split-plot are read. Give the ratings with one row per reading."
        )
    listing, false, true = map(_sheet, tables, _COLUMNS)
    faults, lesion = Faults(listing), listing["lesion"].numbers
    remedy = "Give LesionID as 0 for a negative case, and number a positive case's lesions from 1."
    faults.add(~np.isfinite(lesion) | (lesion < 0), "lesion", "LesionID is {}", remedy)
    faults.raise_any()
    listing = replace(listing, frame=listing.frame[["case"]].assign(truth=lesion > 0))
    marks = replace(listing, frame=pd.concat([false.frame, true.frame.drop(columns="lesion")]))
    truth = joined(marks, listing, "case", "truth").frame["truth"].to_numpy()
    on_lesion = np.arange(len(marks)) >= len(false)
    rows = Rows(marks, {name: [name] for name in marks.names}, options)
    rows.faults.add(on_lesion & ~truth, "case", "case {} has no lesion", "Correct it or its truth.")
    rows.names("reader")
    scores = rows.scores("rating", *rows.names("condition"))
    rows.faults.raise_any()
    frame = marks.frame[_READING].map(text_of).assign(rating=scores)
    signs = [*np.flatnonzero(truth & ~on_lesion), *np.flatnonzero(frame.duplicated(_READING))]
    if (paradigm[0] == "FROC" or signs) and not options.highest_mark:
        where = f" (see {marks.place(signs[0])})" if signs else ""
        raise DataError(
            f"The JAFROC workbook holds FROC data, with any number of marks per case{where}. To "
            f"rate each case by its highest mark, give {option('highest_mark', True)}."
        )
    sign = -1 if options.higher_is_positive is False else 1
    best = frame.assign(rating=sign * scores).groupby(_READING, sort=False)["rating"].max()
    unmarked = _readings(tables[0], listing, best.index).difference(best.index)
    if len(unmarked) and not options.skip_unrated:
        if not options.highest_mark and not _are_unmarked(paradigm, unmarked, best):
            raise DataError(
                f"{len(unmarked)} readings have no mark, as in FROC data. If these cases were read "
                f"and left unmarked, give {option('highest_mark', True)}: they take the lowest "
                f"rating. If they were not read, give {option('skip_unrated', True)}."
            )
        lowest = best.min() - 1
        best = pd.concat([best, pd.Series(lowest, unmarked)])
        marks = marks.noting(
            f"{len(unmarked)} readings have no mark, and take the lowest rating, "
            f"{sign * lowest:g}. If they were not read, give {option('skip_unrated', True)}."
        )
    frame = (sign * best).rename("rating").reset_index()
    frame.index = "of case " + frame["case"]
    table = joined(replace(marks, frame=frame, unit="reading"), listing, "case", "truth")
    skip = options.skip_unrated or bool(options.missing)
    return build(table, replace(options, missing=[""], skip_unrated=skip))


def _are_unmarked(paradigm: list[str], unmarked: pd.Index, marked: pd.Series) -> bool:
    """In an ROC study that is crossed, a case with no rating was read and found unremarkable."""
    crossed = paradigm[1] in ("FCTRL", "CROSSED") or (
        not paradigm[1] and len(unmarked) < len(marked)
    )
    return paradigm[0] == "ROC" and crossed


def _readings(sheet: Table, listing: Table, marked: pd.MultiIndex) -> pd.MultiIndex:
    """Who read each case under what: as the truth sheet lists it, or else everyone under all."""
    readings = listing.frame[["case"]].map(text_of)
    for role in ("reader", "condition"):
        cells = _column(sheet, role) or [""] * len(readings)
        readings[role] = [re.split(r"\s*[,;]\s*", c) if c else marked.unique(role) for c in cells]
    at_work = marked.droplevel("case").unique().to_frame(index=False)
    readings = readings.explode("reader").explode("condition").merge(at_work)
    return pd.MultiIndex.from_frame(readings[_READING].drop_duplicates())


def _named(table: Table, role: str) -> list[str]:
    words = ("modality", "treatment") if role == "condition" else (role,)
    return [name for name in table.names if any(word in name.casefold() for word in words)]


def _column(table: Table, role: str) -> list[str]:
    return [cell for name in _named(table, role)[:1] for cell in texts(table.frame[name])]


def _sheet(table: Table, title: str) -> Table:
    """The columns by their names, or by their places where the names are unfamiliar."""
    roles, filled = _COLUMNS[title], [name for name in table.names if not is_unnamed(name)]
    names = [
        found[0] if len(found := _named(table, role)) == 1 else "".join(filled[place : place + 1])
        for place, role in enumerate(roles)
    ]
    if len(set(names) - {""}) < len(roles) or len(_named(table, "condition")) > 1:
        raise DataError(
            f"{table.source_format} of a JAFROC workbook needs the columns {listed(roles)}, but "
            f"has {listed(table.names)}. To read one sheet alone, use {option('sheet')}."
        )
    frame = table.frame[names].set_axis(roles, axis=1)
    frame.index = [f"{row} of {title}" for row in frame.index]
    return replace(table, frame=frame, source_format="JAFROC")
