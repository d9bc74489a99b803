"""JROCFIT input: a truth and a rating a line (formats 1 and 5), or two lines of counts (3)."""

from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.files.legacy.blocks import build, fields, numbered
from binormal_ml.files.tables import values
from binormal_ml.files.tables.options import Options
from binormal_ml.files.tables.table import Faults, Table
from binormal_ml.files.tables.values import quoted

_REMEDY = (
    "Without column names, a file must be JROCFIT format 1 or 5 (a truth of 0 or 1, then a rating) "
    "or format 3 (two lines of counts). Correct it, or add a first line of column names."
)


def matches(head: list[str]) -> bool:
    """Numbers from the first line on, where any other table has its column names."""
    rows = [fields(line) for line in head[:2]]
    # A blank corner opens a table of counts whose categories are numbers.
    return (
        bool(head)
        and head[0][0] not in ",;"
        and all(len(row) > 1 and all(map(values.is_number, row)) for row in rows)
    )


def parse(text: str, options: Options) -> Study:
    lines = numbered(text)
    rows = [fields(line) for _, line in lines]
    if len(rows) == 2 and (len(rows[0]) > 2 or {rows[0][0], rows[1][0]} != {"0", "1"}):
        return _counts(rows, [number for number, _ in lines], options)
    faults = Faults()
    for (number, line), row in zip(lines, rows, strict=True):
        if len(row) != 2 or row[0].removesuffix(".0") not in ("0", "1"):
            faults.at_line(number, f"{quoted(line)} is not a truth and a rating", _REMEDY)
    faults.raise_any()
    table = Table.from_rows(["truth", "rating"], rows, [number for number, _ in lines], "JROCFIT")
    return build(table, options, faults)


def _counts(rows: list[list[str]], numbers: list[int], options: Options) -> Study:
    if len(rows[0]) != len(rows[1]):
        raise DataError(
            f"Line {numbers[0]} has {len(rows[0])} counts and line {numbers[1]} has "
            f"{len(rows[1])}. Give both classes the same categories, with 0 for no case."
        )
    cells = [(truth, k, count) for truth in (0, 1) for k, count in enumerate(rows[truth], 1)]
    header = ["truth", "rating", "count"]
    table = Table.from_rows(header, cells, [numbers[cell[0]] for cell in cells], "JROCFIT counts")
    return build(table, options, Faults())
