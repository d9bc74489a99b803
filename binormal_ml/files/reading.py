"""`read`: from a file or a data frame to a study."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from binormal_ml.data import checks
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files import columns, counts, delimited, joining, legacy
from binormal_ml.files.names import Options, is_unnamed, option
from binormal_ml.files.rows import assemble
from binormal_ml.files.table import Table, within_limit
from binormal_ml.files.values import texts
from binormal_ml.files.workbook import Workbook

MAX_BYTES = 500_000_000
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_LATIN = ("cp1250", "cp1252", "cp1254")


# Differences of scores near a double's limits overflow, which no check minds.
@np.errstate(over="ignore", invalid="ignore")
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
    negative: Any = None,
    call: Mapping[str, Any] | None = None,
    where: Mapping[str, Any] | None = None,
    higher_is_positive: bool | Mapping[str, bool] | None = None,
    order: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
    decimal: str | None = None,
    missing: Any = None,
    skip_unrated: bool = False,
    tie_at_limit: bool = False,
    encoding: str | None = None,
    truth_file: Any = None,
    truth_sheet: str | int | None = None,
    join: Literal["case", "row"] = "case",
    highest_mark: bool = False,
) -> Study:
    """Read a study from a table or from an older ROC program's input file.

    The format is recognised by content: CSV, TSV, XLSX, XLS or ODS (long, wide or counts),
    CORROC2, ROCKIT, LABROC, JROCFIT, LABMRMC, iMRMC or JAFROC. A column's role comes from the
    options, its name and the kind of its cells. What these leave open is asked, in one `DataError`.

    Parameters
    ----------
    path
        A file, or a pandas, Polars or Arrow frame.
    sheet
        A workbook's sheet, by name or by its number from 1.
    truth, case, reader_column, condition_column, cluster, count
        The names of these columns, where they are not the usual ones. "" says there is none.
    rating
        The column of ratings, or several: one for each condition or reader.
    positive, negative
        The truth label of each class, or a list of labels. A class that has the one remaining
        label need not be named, nor need 0/1, true/false, yes/no and negative/positive.
    call
        A column of calls and its positive value, as in `{"answer": "yes"}`. The rating is then the
        confidence in that call. For several columns of ratings, give their calls in order.
    where
        The rows to read, as in `{"split": "test"}`: a value or a list of them for any column.
        The other rows are not checked.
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
    tie_at_limit
        Let values that were measured beyond an assay's limit tie with those written as "<1.00".
    encoding
        A text file's encoding, such as "cp1250", where it is not UTF-8.
    truth_file, truth_sheet
        Another file or frame, or another sheet, that lists each case's truth. A `Study` gives its
        truth to an algorithm's scores.
    join
        "row" matches the truth to the readings by position, where they have no case ids.
    highest_mark
        In a free-response JAFROC workbook, rate each case by its highest mark.
    """
    checks.one_of(decimal or ".", [".", ","], option("decimal"))
    checks.one_of(join, ["case", "row"], option("join"))
    if not all(isinstance(given or {}, Mapping) for given in (call, where)):
        raise DataError("Give call= and where= as mappings, such as {'answer': 'yes'}.")
    if call and higher_is_positive not in (None, True):
        raise DataError(
            f"{option('call')} sets the direction. If low values mean high confidence, list them "
            f"from least to most confident with {option('order')}."
        )
    named = {
        "truth": truth,
        "rating": rating,
        "case": case,
        "cluster": cluster,
        "count": count,
        "reader": reader_column,
        "condition": condition_column,
        "call": call,
    }
    options = Options(
        {role: list(filter(None, names)) for role in named if (names := texts(named[role]))},
        texts(positive),
        texts(negative),
        list(map(texts, (call or {}).values())),
        where or {},
        [] if missing is None else texts(missing) or [""],
        higher_is_positive,
        {str(k): v for k, v in order.items()} if isinstance(order, Mapping) else order,
        decimal,
        skip_unrated,
        tie_at_limit,
        highest_mark,
    )
    source = _Source(path, encoding)
    found = source.parse(sheet, options, truth_sheet if truth_file is None else None)
    if highest_mark and found.source_format != "JAFROC":
        raise DataError(f"Only JAFROC workbooks have marks; drop {option('highest_mark')}.")
    if truth_file is not None or truth_sheet is not None:
        other = source if truth_file is None else _Source(truth_file, encoding)
        found, options = _with_truth(found, other, truth_sheet, options, join == "row")
    elif join == "row":
        raise DataError(f"{option('join', 'row')} needs {option('truth_file')}.")
    if isinstance(found, Table):
        return source.noted_in(_study(found, options))
    return source.noted_in(found.where(where) if where else found)


def _study(table: Table, options: Options) -> Study:
    table = table.without_blank_rows()
    if table.frame.empty:
        raise DataError("The table has no rows of data under its column names.")
    if empty := [n for n in table.names if table[n].kind == "empty" and not is_unnamed(n)]:
        table = table.noting(f"Empty columns: {checks.listed(empty)}.")
    table = joining.with_truth_from_rows(table, options)
    table, where = joining.restricted(table, options.where, options)
    options = replace(options, where=where)
    two_way = counts.stacked(table, options)
    rows, options, used = two_way or (table, options, [])
    roles = dict(options.columns) if two_way else columns.assign(table, options)
    layout = "wide" if len(roles["rating"]) > 1 else "long"
    if "count" in roles:
        (rows, options), layout = counts.settled(rows, roles, options), "counts"
    study = assemble(rows, roles, options)
    if two_way:
        ignored = table.unused({"counts": used, "where": list(where)})
        study = replace(study, columns={"counts": used}, ignored_columns=tuple(ignored))
    return replace(study, subgroup=where, source_format=f"{table.source_format}, {layout}")


def _with_truth(
    table: Table | Study, source: "_Source", sheet: Any, options: Options, by_row: bool
) -> tuple[Table | Study, Options]:
    if lent := isinstance(study := source.path, Study):
        # The scores may stack the findings or splits of which the study has one.
        stacks = {
            name: labels
            for name, labels in study.subgroup.items()
            if isinstance(table, Table) and name in table.names and table[name].size > 1
        }
        options = replace(options, where=stacks | dict(options.where))
        # Scores that have a truth of their own keep it, to be checked against the study's.
        if isinstance(table, Study) or any("truth" in options.meanings(n) for n in table.names):
            return table, options
        if study.case_ids is None:
            raise DataError("The scores are joined to the study by case id, but it has none.")
        listing: Table | Study = Table(
            pd.DataFrame({"case": study.case_ids, "truth": study.truth}), "the study"
        )
        options = replace(options, positive=[], negative=[])
    else:
        listing = source.parse(sheet, options)
    if isinstance(table, Study) or isinstance(listing, Study):
        raise DataError("The truth can be joined only from one table to another.")
    place = listing.source_format
    if source.content is not None:
        place = f"{os.path.basename(source.path)} ({place})"
    table = table.noting(f"The truth is joined from {place}{', by row' * by_row}.")
    return joining.with_truth(table, listing, options, by_row, lent)


class _Source:
    """A data frame, a workbook or a text file."""

    def __init__(self, path: Any, encoding: str | None) -> None:
        self.path, self.encoding, self.guessed_encoding = path, encoding, False
        self.content = _content(os.fspath(path)) if isinstance(path, str | os.PathLike) else None

    def parse(self, sheet: Any, options: Options, truth_sheet: Any = None) -> Table | Study:
        if self.content and self.content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            found = Workbook(self.content).parse(sheet, options, truth_sheet)
        elif sheet is not None:
            raise DataError(f"The input is not a workbook, so it has no sheet {sheet!r}.")
        elif self.content is None:
            found = Table.from_frame(self.path)
        else:
            text = self._decoded(self.content)
            found = legacy.parse(text, options) or delimited.table(text, options)
        return replace(found, decimal=options.decimal) if isinstance(found, Table) else found

    def _decoded(self, content: bytes) -> str:
        allowed = [re.sub("(?i).sig$", "", self.encoding)] if self.encoding else _ENCODINGS
        # Numbers are not prose: judged so, valid UTF-8 loses to Windows-1252. So sample little.
        match = from_bytes(content, 1, 1, 100, allowed, preemptive_behaviour=False).best()
        if match is None or "\0" in (text := str(match)):
            raise DataError(
                f"The file is not text in {self.encoding or 'UTF-8'}. Name its encoding, as with "
                f"{option('encoding', 'cp1250')}, or save it as CSV (UTF-8) or as a workbook."
            )
        self.guessed_encoding = not self.encoding and match.encoding == "cp1252"
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        text = text.lstrip("\ufeff").rstrip("\x1a`\n")  # Ctrl-Z from DOS, a fence from Markdown
        if not text or text.isspace():
            raise DataError("The file is empty.")
        return text

    def noted_in(self, study: Study) -> Study:
        """No file says which Windows code page it is in, and Dvořák must not be Dvoøák."""
        if self.content:
            study = replace(study, sha256=hashlib.sha256(self.content).hexdigest())
        if not self.guessed_encoding:
            return study
        if unsure := [
            name
            for name in (*study.readers, *study.conditions)
            if {name.encode("cp1252", "replace").decode(c, "replace") for c in _LATIN} != {name}
        ]:
            raise DataError(
                f"The file is not UTF-8, so {checks.listed(unsure, 3)} may be garbled. If that is "
                f"right, give {option('encoding', 'cp1252')}. For Central European text give "
                f"{option('encoding', 'cp1250')}, for Cyrillic {option('encoding', 'cp1251')}, or "
                "name another."
            )
        note = f"The text is taken to be Windows-1252; {option('encoding')} sets another."
        return replace(study, notes=(*study.notes, note))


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
