"""Numbers and users' words, as they appear in sentences and tables."""

import math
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


def p_text(pvalue: float) -> str:
    return "p < 0.0001" if pvalue < 1e-4 else f"p = {number(pvalue)}"


def percent(level: float) -> str:
    return f"{100 * level:.10g}%"


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves "TPF" alone."""
    return text[:1].upper() + text[1:]


def titled(name: str, kind: str) -> str:
    """A bare number does not say what it numbers."""
    return f"{kind} {name}" if name.isdigit() else name


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
