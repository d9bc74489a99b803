"""JAFROC workbooks of ROC data: a sheet of truth, and one of ratings for each class."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from binormal_ml.data import checks
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.legacy import truth_list
from binormal_ml.files.tables import columns, values
from binormal_ml.files.tables.columns import Options
from binormal_ml.files.tables.table import Faults, Table, quoted, text_of

_SHEETS = ({"TRUTH"}, {"FP", "NL"}, {"TP", "LL"})
_ROC_ONLY = "Only ROC data can be analysed: one rating a case, such as its highest mark."


def sheet_names(names: Iterable[str]) -> list[str] | None:
    """The sheets of truth, negatives and positives, if the workbook has them."""
    found = [[name for name in names if name.strip().upper() in usual] for usual in _SHEETS]
    return [sheets[0] for sheets in found] if all(found) else None


def parse(tables: list[Table], options: Options) -> Study:
    listing, negatives, positives = (table.without_blank_rows() for table in tables)
    paradigm = [text_of(v).upper() for v in _column(listing, "paradigm", optional=True).iloc[:1]]
    if paradigm and paradigm[0] in ("FROC", "LROC", "ROI"):
        raise DataError(f"The JAFROC workbook holds {paradigm[0]} data. {_ROC_ONLY}")
    faults = Faults()
    truths = _sheet(listing, "Truth", {"case": "case", "truth": "lesion"})
    lesion, _ = values.numbers(truths, "truth", options.decimal, faults)
    faults.add(
        np.flatnonzero(~np.isfinite(lesion) | (lesion < 0)),
        lambda row: f"{truths.place(row)}: LesionID is {quoted(truths.frame['truth'].iloc[row])}",
        "Give LesionID as 0 for a negative case and 1 for a positive one.",
    )
    faults.raise_any()
    truths.frame["truth"] = lesion > 0
    wanted = {"reader": "reader", "case": "case", "condition": "modality", "rating": "rating"}
    parts = [_sheet(negatives, "FP", wanted).frame, _sheet(positives, "TP", wanted).frame]
    table, notes = truth_list.joined(replace(truths, frame=pd.concat(parts)), truths, faults)
    faults.raise_any()
    on_positive_sheet = np.arange(len(table.frame)) >= len(parts[0])
    faults.add(
        np.flatnonzero(table.frame["truth"].to_numpy() != on_positive_sheet),
        lambda row: f"{table.place(row)}: the case is of the other class",
        f"Correct the case or its truth. {_ROC_ONLY}",
    )
    study = truth_list.study(table, notes, options, faults)
    if paradigm != ["ROC"] and (notes or study.to_dict()["n_missing_readings"]):
        raise DataError(
            "Some cases have no rating, as unmarked cases in FROC data do. If these are ROC data, "
            f"add a column Paradigm to the Truth sheet, with ROC in its first row. {_ROC_ONLY}"
        )
    return study


def _column(table: Table, word: str, optional: bool = False) -> pd.Series:
    found = [name for name in table.frame.columns if word in columns.key(name)]
    if word == "modality":
        found = found or [name for name in table.frame.columns if "treatment" in columns.key(name)]
    if len(found) != 1 and not optional:
        raise DataError(
            f"{table.source_format} of a JAFROC workbook needs one column for the {word}, but has "
            f"{checks.listed(table.frame.columns)}. To read one sheet alone, use sheet= (--sheet)."
        )
    return table.frame[found[0]] if found else pd.Series([], dtype=object)


def _sheet(table: Table, name: str, words: dict[str, str]) -> Table:
    frame = pd.DataFrame({role: _column(table, word) for role, word in words.items()})
    frame.index = [f"{row} of {name}" for row in frame.index]
    return Table(frame, "JAFROC", "row")
