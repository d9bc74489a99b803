"""The rows of a forest plot."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from binormal_ml.errors import DataError
from binormal_ml.inference.contrasts import Comparison
from binormal_ml.inference.estimate import Estimate
from binormal_ml.inference.heterogeneity import AcrossSubgroups
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.readers.panel import ALGORITHM
from binormal_ml.readers.results import MRMC
from binormal_ml.readers.subgroups import MRMCSubgroups
from binormal_ml.readers.sweep import MRMCSweep
from binormal_ml.text import capitalised, p_text, titled

_MAX_PAIRS, _MAX_READERS = 3, 60
_MEAN = "Mean over readers"
Span = tuple[float, float, float]


@dataclass
class Row:
    label: str
    #: "plain", "summary" or "heading".
    role: str = "plain"
    #: For each modality, or each pair: its (value, low, high).
    spans: dict[str, Span] = field(default_factory=dict)
    #: The difference that a margin sets as the limit of non-inferiority.
    limit: float | None = None

    def add(self, part: Estimate | Comparison) -> "Row":
        if isinstance(part, Estimate):
            self.spans |= zip(
                part.names, zip(part.values, *part.limits(), strict=True), strict=True
            )
            return self
        self.spans[" − ".join(part.names)] = (part.difference, *part.confidence_interval())
        if part.hypothesis.margin is not None:
            self.limit = part.hypothesis.null_value
        return self


class Forest(NamedTuple):
    rows: list[Row]
    quantity: str
    #: What a row is, such as "reader", "pair" or "endpoint".
    unit: str
    confidence_level: float
    lower_is_better: bool

    @property
    def series(self) -> list[str]:
        fullest_first = sorted(self.rows, key=lambda row: -len(row.spans))
        return list(dict.fromkeys(name for row in fullest_first for name in row.spans))

    @property
    def margins(self) -> list[float]:
        return list(dict.fromkeys(abs(row.limit) for row in self.rows if row.limit is not None))

    @property
    def lines(self) -> float:
        """Its height, in lines of text."""
        crowded = max(len(row.spans) for row in self.rows)
        wrapped = any(len(row.label) > 24 for row in self.rows)
        return len(self.rows) * max(0.6 + 0.5 * crowded, 2.1 if wrapped else 1.1)


def forest_of(result: Any, differences: bool) -> Forest:
    if isinstance(result, MRMCSubgroups):
        result = result.side_by_side
    if isinstance(result, AcrossSubgroups):
        parts = _chosen(result.whole, differences)
        rows, unit = _subgroup_rows(result, parts, differences), f"subgroup of {result.variable}"
    elif isinstance(result, MRMCSweep):
        each = [_chosen([one.means, *one.differences], differences) for one in result]
        rows = _endpoint_rows(each)
        parts, unit = [part for own in each for part in own], "endpoint"
    elif isinstance(result, MRMC):
        parts = _chosen([result.means, *result.differences], differences)
        rows, unit = _reader_rows(result, parts, differences)
    else:
        raise DataError(f"Expected the result of bml.mrmc, not {type(result).__name__}.")
    labels, first = {part.index.label for part in parts}, parts[0]
    quantity = "Difference" if differences else "Estimate"
    if len(labels) == 1:
        label = first.index.label
        quantity = f"Difference in {label}" if differences else capitalised(label)
    level = (first if isinstance(first, Estimate) else first.hypothesis).confidence_level
    return Forest(rows, quantity, unit, level, not any(p.index.higher_is_better for p in parts))


def _chosen(parts: Any, differences: bool) -> list[Estimate | Comparison]:
    if chosen := [part for part in parts if isinstance(part, Comparison) == differences]:
        return chosen
    raise DataError("There is one modality, so there are no differences to draw.")


def _row(label: str, parts: list[Estimate | Comparison], role: str = "plain") -> Row:
    row = Row(label, role)
    for part in parts:
        row.add(part)
    return row


def _one_by_one(row: Row) -> list[Row]:
    """A row for each of its spans, named at the side and not in a legend."""
    return [Row(name, spans={_MEAN: span}, limit=row.limit) for name, span in row.spans.items()]


def _endpoint_rows(endpoints: list[list[Estimate | Comparison]]) -> list[Row]:
    rows = [_row(capitalised(parts[0].index.label), parts) for parts in endpoints]
    if len({tuple(row.spans) for row in rows}) == 1:
        return rows
    return [each for row in rows for each in (Row(row.label, "heading"), *_one_by_one(row))]


def _reader_rows(
    result: MRMC, parts: list[Estimate | Comparison], differences: bool
) -> tuple[list[Row], str]:
    panel, mean = result.panel, _row("Mean", parts, "summary")
    if len(parts) > _MAX_PAIRS or len(panel.readers) > _MAX_READERS:
        return _one_by_one(mean), "pair" if differences else "modality"
    by_reader = {name: Row(titled(name, "Reader"), limit=mean.limit) for name in panel.readers}
    alone = []
    if differences:
        for pair in result.pairs:
            for name, test in result.reader_differences(*pair).items():
                by_reader[name].add(test)
    else:
        spans = zip(result.column_values, *result.column_limits, strict=True)
        cells = list(zip(panel.cells, spans, strict=True))
        if isinstance(result.index, MatchedIndex):  # the algorithm last, as in every other figure
            cells.sort(key=lambda pair: pair[0].modality % 2 == 0)
        for cell, span in cells:
            name = panel.modalities[cell.modality]
            if cell.reader == ALGORITHM:
                alone.append(Row(name, "summary", {name: mean.spans.pop(name)}))
            else:
                by_reader[panel.readers[cell.reader]].spans[name] = span
    return [*(row for row in by_reader.values() if row.spans), mean, *alone], "reader"


def _subgroup_rows(
    result: AcrossSubgroups, whole: list[Estimate | Comparison], differences: bool
) -> list[Row]:
    rows, kind = [], Comparison if differences else Estimate
    labels = list(dict.fromkeys(part.index.label for part in whole))
    for label in labels:
        groups = {
            level: [part for part in parts if isinstance(part, kind) and part.index.label == label]
            for level, parts in result.parts.items()
        }
        if not any(groups.values()):
            continue
        heading = capitalised(label) if len(labels) > 1 else result.variable
        tests = [
            t for t in result.interactions if t.label == label and bool(t.versus) == differences
        ]
        if len(tests) == 1:
            heading += f"\n(interaction {p_text(tests[0].pvalue)})"
        rows.append(Row(heading, "heading"))
        rows += [
            _row(titled(level, result.variable), list(parts))
            for level, parts in groups.items()
            if parts
        ]
        rows.append(_row("All", [part for part in whole if part.index.label == label], "summary"))
    return rows
