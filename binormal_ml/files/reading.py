"""`read`: from a file or a data frame to a study."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files import formats
from binormal_ml.files.tables.layouts import to_study
from binormal_ml.files.tables.options import Options, option
from binormal_ml.files.tables.table import Table, within_limit
from binormal_ml.files.workbook import Workbook

MAX_BYTES = 500_000_000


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
    missing: Any = None,
    skip_unrated: bool = False,
    encoding: str | None = None,
    truth_file: Any = None,
    truth_sheet: str | int | None = None,
    highest_mark: bool = False,
) -> Study:
    """Read a study from a table or from an older ROC program's input file.

    The format is recognised by content: CSV, TSV, XLSX, XLS or ODS (long, wide or counts),
    CORROC2, ROCKIT, LABROC, JROCFIT, LABMRMC, iMRMC or JAFROC. A table that can be read in two
    ways is refused, with the option for each.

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
    missing
        A value that stands for no rating, such as 999 or "not read", or a list of them. Ratings
        off the scale are refused until they are listed here; "" says that they are real.
    skip_unrated
        Leave out cases that have no rating at all, which are otherwise refused.
    encoding
        A text file's encoding, such as "cp1250", where it is not UTF-8.
    truth_file, truth_sheet
        Another file or frame, or another sheet, that lists each case's truth.
    highest_mark
        In a free-response JAFROC workbook, rate each case by its highest mark.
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
        missing=missing,
        skip_unrated=skip_unrated,
        highest_mark=highest_mark,
    )
    source, listing = _Source(path, encoding), None
    truth_source = source if truth_file is None else _Source(truth_file, encoding)
    besides = ""
    if truth_file is None and truth_sheet is not None:
        besides = source.workbook("truth_sheet").name_of(truth_sheet, "truth_sheet")
    if truth_file is not None or truth_sheet is not None:
        listing = truth_source.parse(truth_sheet, options)
    found = source.parse(sheet, options, besides)
    if isinstance(listing, Study) or (isinstance(found, Study) and listing is not None):
        raise DataError("The truth can be joined only from one table to another, by case id.")
    if highest_mark and not (isinstance(found, Study) and found.source_format == "JAFROC"):
        raise DataError(f"Only JAFROC workbooks have marks; drop {option('highest_mark')}.")
    study = found if isinstance(found, Study) else to_study(found, options, listing)
    if isinstance(listing, Table):
        place = listing.source_format
        if truth_source is not source and truth_source.content is not None:
            place = f"{os.path.basename(truth_file)} ({place})"
        study = replace(study, notes=(*study.notes, f"The truth is joined from {place}."))
    if source.guessed_encoding:
        formats.refuse_garbled_names(study)
        note = f"The text is taken to be Windows-1252; {option('encoding')} sets another."
        study = replace(study, notes=(*study.notes, note))
    if source.content is None:
        return study
    return replace(study, sha256=hashlib.sha256(source.content).hexdigest())


class _Source:
    """A data frame, a workbook or a text file."""

    def __init__(self, path: Any, encoding: str | None) -> None:
        self.path, self.encoding, self.guessed_encoding = path, encoding, False
        self.content = _content(os.fspath(path)) if isinstance(path, str | os.PathLike) else None
        self._workbook = None
        if self.content and self.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            self._workbook = Workbook(self.content)

    def workbook(self, wanted_for: str) -> Workbook:
        if self._workbook is None:
            raise DataError(
                f"The input is not a workbook, so it has no sheet; drop {option(wanted_for)}."
            )
        return self._workbook

    def parse(self, sheet: str | int | None, options: Options, besides: str = "") -> Table | Study:
        if self._workbook or sheet is not None:
            return self.workbook("sheet").parse(sheet, options, besides)
        if self.content is None:
            return Table.from_frame(self.path)
        text, self.guessed_encoding = formats.decoded(self.content, self.encoding)
        return formats.parse(text, options)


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
