"""Truth that is listed apart from the readings: in another table, or in rows of its own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from binormal_ml.data.checks import listed
from binormal_ml.errors import DataError
from binormal_ml.files.tables.evidence import first_rows
from binormal_ml.files.tables.names import STATES, tier
from binormal_ml.files.tables.options import Options, option
from binormal_ml.files.tables.roles import truth_column
from binormal_ml.files.tables.table import Faults, Table
from binormal_ml.files.tables.values import Column, quoted


def gathered(table: Table, listing: Table | None, options: Options) -> tuple[Table, Options]:
    """The readings with their truth, and the options that name it."""
    if listing is None:
        return _from_rows(table, options), options
    listing = replace(listing, decimal=options.decimal).without_blank_rows()
    ids = [_ids(one, other, options) for one, other in ((table, listing), (listing, table))]
    truth = truth_column(listing, ids[1], options)
    extra = [name for name in listing.names if name not in (*table.names, ids[1], truth)]
    name = f"{truth} (joined)" if truth in table.names else truth
    frame = listing.frame[[ids[1], truth, *extra]].set_axis([ids[0], name, *extra], axis=1)
    listing = replace(listing, frame=frame, unit=f"the truth's {listing.unit}")
    return joined(table, listing, ids[0], name), replace(options, truth=name, case=ids[0])


def _ids(table: Table, other: Table, options: Options) -> str:
    wanted = [name.casefold() for name in options.named("case") or []]
    found = [name for name in table.names if name.casefold() in wanted]
    found = found or Options().find(table.names, "case")
    found = found or [name for name in table.names if name in other.names]
    if len(found) != 1:
        raise DataError(
            f"Which column joins the truth to the readings? One table has {listed(table.names)}. "
            f"Give the case ids one name in both, and name it with {option('case')}."
        )
    return found[0]


def _from_rows(table: Table, options: Options) -> Table:
    """iMRMC's layout, in which the score of a reader called "truth" or -1 is the truth."""
    if options.named("truth") or any(tier(name, "truth") == STATES for name in table.names):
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
    readings = joined(table.take(~is_truth), replace(table, frame=frame), case, "truth")
    return replace(readings, joined=())


def joined(readings: Table, listing: Table, case: str, truth: str) -> Table:
    """The readings with the listing's other columns, matched by case id."""
    both = pd.concat([table.frame[case].astype(object) for table in (listing, readings)])
    codes, ids = Column(both).labelled
    listed_case, read_case = codes[: len(listing)], codes[len(listing) :]
    rows, classes, faults = np.flatnonzero(listed_case >= 0), listing[truth].classes, Faults()
    source = np.full(len(ids) + 1, -1)
    source[listed_case[rows]] = first_rows(listed_case, rows)
    faults.add(
        rows[classes[rows] != classes[source[listed_case[rows]]]],
        lambda row: (
            f"{listing.place(source[listed_case[row]], row)}: "
            f"case {quoted(ids[listed_case[row]])} has a conflicting truth"
        ),
        "Correct the truth, or give different cases different ids.",
    )
    faults.add(
        np.flatnonzero(np.append(classes, -1)[source[read_case]] < 0),
        lambda row: (
            f"{readings.place(row)}: case {quoted(both.iloc[len(listing) + row])} has no truth"
        ),
        "List every case with its truth, and spell its id alike in both places.",
    )
    faults.raise_any()
    added = listing.frame.drop(columns=case).iloc[source[read_case]]
    frame = readings.frame.assign(**{name: added[name].array for name in added})
    table = replace(readings, frame=frame, joined=tuple(added))
    if len(unread := ids[np.setdiff1d(listed_case[rows], read_case)]):
        return table.noting(f"Cases with a truth but no rating are left out: {listed(unread, 5)}.")
    return table
