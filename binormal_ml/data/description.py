"""What was read, in words."""

from collections.abc import Mapping, Sequence
from typing import Any

from binormal_ml.data.checks import listed

SOLE_READER = "reader"


def describe(facts: Mapping[str, Any]) -> str:
    """A line for each fact of `Study.to_dict` that has something to say."""
    orders = dict.fromkeys(" < ".join(order) for order in facts["order"].values())
    variables = [f"{name!r} (of {kind}s)" for name, kind in facts["variables"].items()]
    ignored = [name for name in facts["ignored_columns"] if name not in facts["variables"]]
    lines = {
        "Format": facts["format"],
        "Only": "; ".join(f"{name} = {listed(kept)}" for name, kept in facts["where"].items()),
        "Cases": _cases(facts),
        "Conditions": counted(facts["conditions"]),
        "Ratings": _scales(facts["scales"]),
        "Readers": "1" if facts["readers"] == [SOLE_READER] else counted(facts["readers"]),
        "Design": facts["design"],
        "Missing readings": _missing(facts),
        "Direction": _direction(facts["higher_is_positive"]),
        "Order": "; ".join(orders),
        "Columns": "; ".join(f"{role} {listed(names)}" for role, names in facts["columns"].items()),
        "Variables": ", ".join(variables[:12]) + (", …" if len(variables) > 12 else ""),
        "Ignored columns": listed(ignored),
        "Requested test": _test(facts["requested_test"]),
    }
    entries = [*lines.items(), *(("Note", note) for note in facts["notes"])]
    return "\n".join(f"{title}: {text}" for title, text in entries if text)


def counted(names: Sequence[str]) -> str:
    return f"{len(names)} ({listed(names)})"


def _cases(facts: Mapping[str, Any]) -> str:
    text = f"{facts['n_negative']} negative, {facts['n_positive']} positive"
    if facts["n_clusters"]:
        text += f", in {facts['n_clusters']} clusters"
    if facts["unmatched"]:
        text += f", summed over {' and '.join(facts['unmatched'])} (no case ids match them)"
    return text


def _scales(scales: Mapping[str, Mapping[str, Any]]) -> str:
    parts = []
    for condition, scale in scales.items():
        ends = (scale["lowest"], scale["highest"])
        low, high = (end if isinstance(end, str) else f"{end:.8g}" for end in ends)
        size = scale["n_categories"]
        part = f"{low} to {high}, {size:,} {'category' if size == 1 else 'categories'}"
        parts.append(f"{condition!r} {part}" if len(scales) > 1 else part)
    return "; ".join(parts[:40]) + ("; …" if len(parts) > 40 else "")


def _missing(facts: Mapping[str, Any]) -> str:
    text = str(facts["n_missing_readings"] or "none")
    if facts["n_empty_cells"]:
        text += f"; {facts['n_empty_cells']} pairs of reader and condition have no reading"
    return text


def _direction(higher_is_positive: Mapping[str, bool]) -> str:
    lower = [name for name, higher in higher_is_positive.items() if not higher]
    if not lower:
        return "higher ratings mean positive"
    if len(lower) == len(higher_is_positive):
        return "lower ratings mean positive"
    return f"lower ratings mean positive in {listed(lower)}, higher ratings in the rest"


def _test(test: Mapping[str, Any] | None) -> str:
    if test is None:
        return ""
    return f"{test['kind']} at FPF {test['fpf']:g}" if test["fpf"] else test["kind"]
