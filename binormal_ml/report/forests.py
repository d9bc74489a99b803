"""The rows of a forest plot."""

from typing import NamedTuple

import numpy as np

from binormal_ml.errors import DataError
from binormal_ml.inference.contrasts import Comparison, pairs_of
from binormal_ml.readers.results import MRMC, MRMCSweep, analyses_of
from binormal_ml.text import capitalised, titled

_MAX_PAIRS = 3
Span = tuple[float, float, float]


class Forest(NamedTuple):
    rows: list[str]
    #: For each modality, or each pair: its (value, low, high) in every row.
    series: dict[str, list[Span]]
    quantity: str
    #: What a row is: "reader", with the mean last; "pair"; or "index".
    unit: str

    @property
    def lines(self) -> float:
        """Its height, in lines of text."""
        return len(self.rows) * (0.6 + 0.5 * len(self.series))


def _span(test: Comparison) -> Span:
    return (test.difference, *test.confidence_interval())


def _overall(result: MRMC, differences: bool) -> dict[str, Span]:
    if differences:
        return {" − ".join(test.names): _span(test) for test in result.differences}
    spans = zip(result.means.values, *result.means.limits(), strict=True)
    return dict(zip(result.panel.modalities, spans, strict=True))


def _each_reader(result: MRMC, differences: bool) -> list[list[Span]]:
    if differences:
        pairs = pairs_of(len(result.panel.modalities))
        return [[_span(test) for test in result.reader_differences(*pair)] for pair in pairs]
    spans = np.transpose([result.by_reading.values, *result.by_reading.limits()])
    return spans[result.panel.places].tolist()


def forest_of(result: MRMC | MRMCSweep, differences: bool) -> Forest:
    first = analyses_of(result)[0]
    if differences and not first.differences:
        raise DataError("There is one modality, so there are no differences to draw.")
    overall = [_overall(each, differences) for each in analyses_of(result)]
    if isinstance(result, MRMCSweep):
        series = {name: [row[name] for row in overall] for name in overall[0]}
        quantity = "Mean difference" if differences else "Mean over readers"
        return Forest([each.index.label for each in result], series, quantity, "index")
    label = f"Difference in {first.index.label}" if differences else capitalised(first.index.label)
    if differences and len(first.differences) > _MAX_PAIRS:
        return Forest(
            list(overall[0]), {"Mean over readers": list(overall[0].values())}, label, "pair"
        )
    readers = zip(overall[0].items(), _each_reader(first, differences), strict=True)
    rows = [*(titled(name, "Reader") for name in first.panel.readers), "Mean"]
    return Forest(rows, {name: [*spans, mean] for (name, mean), spans in readers}, label, "reader")
