"""Numbers and users' words, as they appear in sentences and tables."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np


def number(value: Any, digits: int = 4) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, float | np.floating):
        return "" if value is None else str(value)
    if math.isnan(value):
        return "–"
    return f"{value:z.{digits}f}" if math.fabs(value) < 1e7 else f"{value:.3g}"


def figure(value: float, digits: int = 3) -> str:
    """As a journal prints it: "−1,234.5"."""
    if not math.isfinite(value):
        return "–" if math.isnan(value) else "∞" if value > 0 else "−∞"
    # A half is rounded up, even where binary arithmetic left it just short, as it does 42/480.
    return f"{value * (1 + 1e-13):z,.{digits}f}".replace("-", "−")


def decimals_for(size: float) -> int:
    """Enough for four significant digits of an amount of this size."""
    return min(max(3 - math.floor(math.log10(size)), 0), 10)


def with_limits(value: float, low: float, high: float, digits: int = 3) -> str:
    """For a table: "0.88 (0.82, 0.92)"."""
    limits = "" if math.isnan(low) else f" ({figure(low, digits)}, {figure(high, digits)})"
    return figure(value, digits) + limits


def span(low: float, high: float, digits: int = 3) -> str:
    """Such as "0.035 to 0.092", or with an open end, "above 0.035"."""
    if math.isinf(low) == math.isinf(high):
        return f"{figure(low, digits)} to {figure(high, digits)}"
    return f"above {figure(low, digits)}" if math.isinf(high) else f"below {figure(high, digits)}"


def interval(low: float, high: float, level: float = 0.95, digits: int = 3) -> str:
    """For a sentence: "95% CI 0.035 to 0.092"."""
    return "no CI" if math.isnan(low) else f"{percent(level)} CI {span(low, high, digits)}"


def share(count: int, total: int) -> str:
    """A percentage and its counts: "73.3 [44/60]"."""
    return f"{figure(100 * count / total, 1)} [{count:,}/{total:,}]"


def p_value(pvalue: float) -> str:
    """Two significant digits, or more where rounding would hide its side of 0.05 or 0.025."""
    if not 1e-4 <= pvalue <= 0.99:
        return "–" if math.isnan(pvalue) else "<0.0001" if pvalue < 1e-4 else ">0.99"
    digits = 2 if pvalue >= 0.1 else 3 if pvalue >= 0.01 else 4
    while digits < 6 and round(pvalue, digits) in (0.05, 0.025, 0.01):
        digits += 1
    return f"{pvalue:.{digits}f}"


def p_text(pvalue: float) -> str:
    """Such as "p = 0.023" or "p < 0.0001"."""
    text = p_value(pvalue)
    return f"p {text[0]} {text[1:]}" if text[0] in "<>" else f"p = {text}"


def percent(level: float) -> str:
    return f"{100 * level:.10g}%"


def counted(count: int, noun: str) -> str:
    """Such as "1 reader" or "1,200 cases"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def series(words: Iterable[str]) -> str:
    """Such as "CT, MR and PET". Items that hold commas are parted by semicolons."""
    *others, last = items = list(words) or [""]
    if any(", " in item for item in items):
        return "; ".join([*others, "and " * bool(others) + last])
    return f"{', '.join(others)} and {last}" if others else last


def term(label: str) -> str:
    """An index's label in the field's words. Frames and JSON keep "area"."""
    return re.sub(r"\barea\b(?! under)", "AUC", label)


def by_heading(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> dict[str, list[str]]:
    """Rows of text as columns. A condition that is called "p" does not displace that column."""
    columns: dict[str, list[str]] = {}
    for heading, *cells in zip(headings, *rows, strict=True):
        while heading in columns:
            heading += " "
        columns[heading] = cells
    return columns


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves "TPF" alone."""
    return text[:1].upper() + text[1:]


def titled(name: str, kind: str) -> str:
    """A bare number does not say what it numbers."""
    return f"{kind} {name}" if name.isdigit() else name


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
