"""An index's values as a journal prints them. A share of one class is a percentage."""

from collections.abc import Sequence

import numpy as np

from binormal_ml import text
from binormal_ml.curves.indices import Index

#: A row of a manuscript table: its cells by heading, with its own name under "".
Row = dict[str, str]
DIFFERENCE, P = "Difference", "p"


def is_percentage(index: Index) -> bool:
    return len(index.classes) == 1


def row_name(index: Index) -> str:
    return text.capitalised(index.noun) + ", %" * is_percentage(index)


def name_of(condition: str) -> str:
    return text.titled(condition, "condition")


def heading(condition: str) -> str:
    """Never that of one of the table's own columns."""
    return text.titled(condition, "Condition") + " " * (condition in ("", DIFFERENCE, P))


def scaled(
    index: Index, value: float, low: float, high: float, null: float = np.nan
) -> tuple[float, float, float, int]:
    """With the decimals to show: more, where a limit would be rounded to the `null` value."""
    factor, digits = (100, 1) if is_percentage(index) else (1, 3)
    digits += bool(index.bounds[1] - index.bounds[0] < 0.2)
    gap = factor * min(abs(low - null), abs(high - null))
    digits += sum(0 < gap < 0.5 * 10.0 ** -(digits + more) for more in (0, 1))
    return factor * value, factor * low, factor * high, digits


def amount(index: Index, value: float) -> str:
    """Such as "0.881" or "82.1%"."""
    if np.isnan(value):
        return "not estimable"
    value, _, _, digits = scaled(index, value, np.nan, np.nan)
    return text.figure(value, digits) + "%" * is_percentage(index)


def stated(index: Index, value: float, low: float, high: float, level: float) -> str:
    """Such as "0.881 (95% CI 0.822 to 0.924)"."""
    _, low, high, digits = scaled(index, value, low, high)
    return f"{amount(index, value)} ({text.interval(low, high, level, digits)})"


def cell(index: Index, value: float, low: float, high: float, counts: Sequence[int] = ()) -> str:
    """Such as "0.881 (0.822, 0.924)", and then any `counts`, as in "[44/60]"."""
    tally = " [{:,}/{:,}]".format(*counts) if len(counts) else ""
    return text.with_limits(*scaled(index, value, low, high)) + tally


def table(rows: Sequence[Row]) -> dict[str, list[str]]:
    """One column per arm, then the difference and p."""
    headings = dict.fromkeys(name for row in rows for name in row)
    order = sorted(headings, key=lambda name: (name == P, name == DIFFERENCE))
    return {name: [row.get(name, "") for row in rows] for name in order}


def rows_of(columns: dict[str, list[str]]) -> list[Row]:
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def limits_key(level: float) -> str:
    return f"Parentheses hold {text.percent(level)} CIs."
