"""Formats that list each case's truth apart from the readings."""

from dataclasses import replace

import numpy as np
import pandas as pd

from binormal_ml.data import checks
from binormal_ml.data.study import Study
from binormal_ml.files.legacy.blocks import build
from binormal_ml.files.tables import values
from binormal_ml.files.tables.columns import Options
from binormal_ml.files.tables.table import Faults, Table, quoted

COLUMNS = ["reader", "case", "condition", "rating"]


def joined(readings: Table, truths: Table, faults: Faults) -> tuple[Table, tuple[str, ...]]:
    """The readings with a column of truth, and a note on any case that nobody read."""
    listed, size = truths.frame, len(truths.frame)
    codes, ids = values.labels(pd.concat([listed["case"], readings.frame["case"]]))
    own, read = codes[:size], codes[size:]
    truth = listed["truth"].to_numpy(dtype=np.int8)
    source = np.full(len(ids) + 1, -1)
    source[own[::-1]] = np.arange(size)[::-1]
    source[-1] = -1
    faults.add(
        np.flatnonzero((own >= 0) & (truth != truth[source[own]])),
        lambda row: (
            f"{truths.place(source[own[row]], row)}: "
            f"case {quoted(ids[own[row]])} has a conflicting truth"
        ),
        "Correct the truth, or give different cases different ids.",
    )
    faults.add(
        np.flatnonzero((read >= 0) & (source[read] < 0)),
        lambda row: f"{readings.place(row)}: case {quoted(ids[read[row]])} has no truth",
        "List every case with its truth.",
    )
    frame = readings.frame.assign(truth=np.append(truth, 0)[source[read]])
    unread = ids[np.setdiff1d(own[own >= 0], read)]
    note = f"Cases with a truth but no rating are left out: {checks.listed(unread, 5)}."
    return replace(readings, frame=frame), (note,) * bool(len(unread))


def study(table: Table, notes: tuple[str, ...], options: Options, faults: Faults) -> Study:
    built = build(table, {name: [name] for name in table.frame}, options, None, faults)
    return replace(built, notes=built.notes + notes)
