"""`read`: from a file or a data frame to a study."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.formats import parse
from binormal_ml.files.tables.columns import Options
from binormal_ml.files.tables.layouts import to_study
from binormal_ml.files.tables.table import Table, within_limit

MAX_BYTES = 1_000_000_000


def read(
    path: Any,
    *,
    sheet: str | int | None = None,
    truth: str | None = None,
    rating: str | Sequence[str] | None = None,
    case: str | None = None,
    reader_column: str | None = None,
    condition_column: str | None = None,
    cluster: str | None = None,
    count: str | None = None,
    positive: Any = None,
    higher_is_positive: bool | Mapping[str, bool] | None = None,
    order: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
    decimal: str | None = None,
    skip_unrated: bool = False,
) -> Study:
    """Read a study from a table or from an older ROC program's input file.

    The format is recognised by content: CSV, TSV or XLSX (long, wide or counts), CORROC2, ROCKIT,
    LABROC, JROCFIT, LABMRMC, iMRMC or JAFROC.

    Parameters
    ----------
    path
        A file, or a pandas, Polars or Arrow frame.
    sheet
        A workbook's sheet, by name or by its number from 1.
    truth, case, reader_column, condition_column, cluster, count
        The names of these columns, where they are not the usual ones. "" says there is none.
    rating
        The column of ratings, or several: one for each condition.
    positive
        The truth label of positive cases. 0/1, true/false, yes/no and negative/positive need none.
    higher_is_positive
        The direction, for all conditions or by name. By default, what the file says, or else True.
    order
        The labels from lowest to highest, for ratings that are not numbers; or such lists by
        condition.
    decimal
        "." or ",", where the file leaves a number such as 1,234 ambiguous.
    skip_unrated
        Leave out cases that have no rating at all, which are otherwise refused.
    """

    options = Options(
        truth=truth,
        rating=rating,
        case=case,
        reader_column=reader_column,
        condition_column=condition_column,
        cluster=cluster,
        count=count,
        positive=positive,
        higher_is_positive=higher_is_positive,
        order=order,
        decimal=decimal,
        skip_unrated=skip_unrated,
    )
    if not isinstance(path, str | os.PathLike):
        return to_study(Table.from_frame(path), options)
    content = _content(os.fspath(path))
    return replace(parse(content, sheet, options), sha256=hashlib.sha256(content).hexdigest())


def _content(path: str) -> bytes:

    try:
        with open(os.path.expanduser(path), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            within_limit(size, MAX_BYTES, "bytes")
            content = file.read(size or MAX_BYTES + 1)  # a pipe has no size
    except OSError as error:
        raise DataError(f"Cannot read {path!r}: {error.strerror}. Check the path.") from None
    within_limit(len(content), MAX_BYTES, "bytes")
    return content
