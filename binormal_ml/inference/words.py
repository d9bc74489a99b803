"""An index's values as a journal prints them. A share of one class is a percentage."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from binormal_ml import text
from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.geometry import Curve
from binormal_ml.curves.indices import Index

#: A row of a manuscript table: its cells by heading, with its own name under "".
Row = dict[str, str]
#: A place along an estimate's leading axis, such as that of one slope; () if it has none.
At = int | np.integer | tuple[()]
DIFFERENCE, P = "Difference", "p"


@dataclass(frozen=True)
class Reported(Index):
    """An index under another name, or in other units."""

    index: Index
    label: str = ""
    noun: str = ""
    higher_is_better: bool = True  # type: ignore[misc]
    classes: tuple[int, ...] = (0, 1)
    bounds: tuple[Values, Values] = (-np.inf, np.inf)
    ceiling: Values = np.inf
    decimals: int = 3

    def value(self, curve: Curve) -> Floats:
        return self.index.value(curve)


def is_percentage(index: Index) -> bool:
    return len(index.classes) == 1


def row_name(index: Index) -> str:
    return text.capitalised(index.noun) + ", %" * is_percentage(index)


def name_of(condition: str, kind: str = "condition") -> str:
    """Beside an algorithm, frames have "readers, aided". Sentences have "aided"."""
    return text.titled(condition.removeprefix("readers, "), kind)


def using(condition: str) -> str:
    """Such as "with CT". A condition may itself be called "with AI" or "without AI"."""
    name = name_of(condition)
    return name if name.lower().startswith(("with ", "without ")) else f"with {name}"


def heading(condition: str) -> str:
    """Never that of one of the table's own columns."""
    return name_of(condition, "Condition") + " " * (condition in ("", DIFFERENCE, P))


def headings(conditions: Sequence[str]) -> list[str]:
    """A lone set of ratings may have no name of its own."""
    return ["Estimate"] if list(conditions) == ["ratings"] else list(map(heading, conditions))


def scaled(
    index: Index, figures: Sequence[float] | Floats, nulls: Sequence[float] = ()
) -> tuple[float, float, float, int]:
    """With the decimals to show: more, where a limit would be rounded to one of the `nulls`."""
    value, low, high = figures
    factor, digits = (100, 1) if is_percentage(index) else (1, getattr(index, "decimals", 3))
    digits += bool(index.bounds[1] - index.bounds[0] < 0.2)
    gap = factor * min((abs(end - null) for end in (low, high) for null in nulls), default=0)
    digits += sum(1e-9 < gap < 0.5 * 10.0 ** -(digits + more) for more in (0, 1))
    return factor * value, factor * low, factor * high, digits


def amount(index: Index, value: float) -> str:
    """Such as "0.881" or "82.1%"."""
    if np.isnan(value):
        return "not estimable"
    value, _, _, digits = scaled(index, [value] * 3)
    return text.figure(value, digits) + "%" * is_percentage(index)


def stated(index: Index, figures: Sequence[float] | Floats, level: float) -> str:
    """A value and its limits, such as "0.881 (95% CI 0.822 to 0.924)"."""
    _, low, high, digits = scaled(index, figures)
    return f"{amount(index, figures[0])} ({text.interval(low, high, level, digits)})"


def cell(index: Index, figures: Sequence[float] | Floats, counts: Sequence[int] = ()) -> str:
    """Such as "0.881 (0.822, 0.924)", and then any `counts`, as in "[44/60]"."""
    tally = " [{:,}/{:,}]".format(*counts) if len(counts) else ""
    return text.with_limits(*scaled(index, figures)) + tally


def table(rows: Sequence[Row]) -> dict[str, list[str]]:
    """One column per arm, then the difference and p."""
    headings = dict.fromkeys(name for row in rows for name in row)
    order = sorted(headings, key=lambda name: (name == P, name == DIFFERENCE))
    return {name: [row.get(name, "") for row in rows] for name in order}


def rows_of(columns: dict[str, list[str]], title: str = "") -> list[Row]:
    """A table's rows; if there is a title, indented under it."""
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    return [{"": title}, *(row | {"": f"  {row['']}"} for row in rows)] if title else rows


def samples(curves: Iterable[object]) -> list[str]:
    """The cases behind each of some results, where they are known."""
    known = list(filter(None, (getattr(each, "ratings", None) for each in curves)))
    return [f"{text.series(r.names)}: " * (len(known) > 1) + f"{r.describe()}." for r in known]


def limits_key(level: float) -> str:
    return f"Parentheses hold {text.percent(level)} CIs."
