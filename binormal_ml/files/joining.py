"""Which rows are read, and truth that is listed apart from them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from binormal_ml.data.checks import listed, spelled_as
from binormal_ml.errors import DataError
from binormal_ml.files.names import Options, column_named, is_unnamed, meanings, option
from binormal_ml.files.table import Faults, Table, constant_within, first_rows, row_of_each
from binormal_ml.files.values import Column


def restricted(
    table: Table, where: Mapping[str, Any], options: Options
) -> tuple[Table, dict[str, list[str]]]:
    """The rows that have these values, and the columns and values as the table writes them."""
    kept, chosen = np.ones(len(table), dtype=bool), {}
    for given, wanted in where.items():
        name = column_named(given, table.names, "where")
        variable, codes = replace(table[name].variable(), belongs_to="reading"), table[name].codes
        # What describes a case may be filled in on only one of its rows.
        for case in options.find(table.names, "case")[: int(codes.min(initial=0) < 0)]:
            if constant_within(codes, ids := table[case].codes):
                variable = variable.take(row_of_each(ids + 1, codes >= 0)[ids + 1])
        equal, chosen[name] = variable.matching(wanted, name)
        if not (kept := kept & equal).any():
            raise DataError(
                f"There is no reading with {chosen}. Ask for less in {option('where')}."
            )
    return table.take(kept) if where else table, chosen


def with_truth(
    table: Table, listing: Table, options: Options, by_row: bool, partial: bool
) -> tuple[Table, Options]:
    """The readings with the listing's columns, and options that name the truth among them.

    A `partial` listing is another study's, which need not have every case.
    """
    ids = ["", ""]
    if not by_row:
        # Both may stack several findings or splits, in which the same ids come again.
        table, listing = (_where_it_applies(each, options) for each in (table, listing))
        ids = [_ids(table, listing, options), _ids(listing, table, options)]
    truth = _truth(listing.unused({"case": ids[1:]}), options)
    name = f"{truth} (joined)" if truth in table.names else truth
    frame = listing.frame.drop(
        columns=[n for n in table.names if n not in (truth, ids[1])], errors="ignore"
    )
    listing = replace(listing, frame=frame.rename(columns={truth: name, ids[1]: ids[0]}))
    columns = {**options.columns, "truth": [name]}
    if not by_row:
        listing = replace(listing, unit=f"the truth's {listing.unit}")
        table, columns["case"] = joined(table, listing, ids[0], name, partial), ids[:1]
    elif len(table) == len(listing) and _gaps(table) == _gaps(listing):
        table = _beside(table, listing.frame)
    else:
        raise DataError(
            f"There are {len(table):,} rows of readings and {len(listing):,} of truth. To join "
            "them by row, give both the same cases in the same order, under a row of column names "
            "and with no empty row between them."
        )
    return table, replace(options, columns=columns)


def _where_it_applies(table: Table, options: Options) -> Table:
    where = {k: v for k, v in options.where.items() if spelled_as(k, table.names)}
    return restricted(table.without_blank_rows(), where, options)[0]


def _truth(names: list[str], options: Options) -> str:
    found = names if len(names) == 1 and not is_unnamed(names[0]) else options.find(names, "truth")
    if len(found) != 1:
        raise DataError(
            "Which column of the truth's table holds the reference standard?"
            + "".join(f"\n  {option('truth', name)}" for name in (found or names)[:60])
        )
    return found[0]


def _gaps(table: Table) -> list[int]:
    """Where a sheet has empty rows, which would shift the rows below them."""
    return (
        np.flatnonzero(np.diff(table.frame.index) > 1).tolist()
        if "sheet" in table.source_format
        else []
    )


def _ids(table: Table, other: Table, options: Options) -> str:
    shared = [name for name in table.names if name in other.names]
    named = [name for name in table.names if "case" in options.meanings(name)]
    likely = [name for name in table.names if "case?" in meanings(name)]
    found = named or [name for name in likely if name in shared] or likely
    # Scores or truths may well have one heading in both, such as the finding's name.
    found = found or [n for n in shared if min(len(table.names), len(other.names)) > 1]
    if len(found) != 1:
        raise DataError(
            f"Which column joins the truth to the readings? One table has {listed(table.names)}, "
            f"and the other {listed(other.names)}. Give the case ids one name in both, and name it "
            f"with {option('case')}. If there are no ids, and both list the same cases in the "
            f"same order, give {option('join', 'row')}."
        )
    return found[0]


def with_truth_from_rows(table: Table, options: Options) -> Table:
    """iMRMC's layout, in which the score of a reader called "truth" or -1 is the truth."""
    if "truth" in options.columns or any("truth" in meanings(name) for name in table.names):
        return table
    found = [options.find(table.names, role) for role in ("reader", "case", "rating")]
    if any(len(names) != 1 for names in found):
        return table
    [reader], [case], [score] = found
    if not (is_truth := table[reader].among(["truth", "-1"])).any():
        return table
    if is_truth.all():
        raise DataError("Every row's reader is 'truth' or -1, so the table holds no rating.")
    frame = table.frame.loc[is_truth, [case, score]].set_axis([case, "truth"], axis=1)
    return joined(table.take(~is_truth), replace(table, frame=frame), case, "truth")


def joined(readings: Table, listing: Table, case: str, truth: str, partial: bool = False) -> Table:
    """The readings with the listing's other columns, matched by case id."""
    both = Column(pd.concat([table.frame[case].astype(object) for table in (listing, readings)]))
    listed_case, read_case = np.split(both.codes, [len(listing)])
    faults = Faults(listing)
    remedy = "Correct the truth, or give different cases different ids."
    fault = "case {} has a conflicting truth"
    faults.conflicts(listed_case, listing[truth].classes, case, fault, remedy)
    faults.raise_any()
    source = first_rows(both.codes)[len(listing) :]
    unlisted = source >= len(listing)
    if partial and unlisted.any() and not unlisted.all():
        lacking = listed(both.labels[read_case[unlisted]], 5)
        note = f"Cases that the study lacks are left out: {lacking}."
        readings, source = readings.take(~unlisted).noting(note), source[~unlisted]
    else:
        faults = Faults(readings)
        remedy = "List every case with its truth, and spell its id alike in both places."
        faults.add(unlisted, case, "case {} has no truth", remedy)
        faults.raise_any()
    if len(unread := both.labels[np.setdiff1d(listed_case, np.append(read_case, -1))]):
        note = f"Cases with a truth but no rating are left out: {listed(unread, 5)}."
        readings = readings.noting(note)
    return _beside(readings, listing.frame.drop(columns=case).iloc[source])


def _beside(table: Table, added: pd.DataFrame) -> Table:
    frame = table.frame.assign(**{name: added[name].array for name in added})
    return replace(table, frame=frame, joined=tuple(added))
