"""Points that results put on an ROC figure: cutoffs, and each reader's optimum."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from binormal_ml.costs.averaged import ReaderPoints
from binormal_ml.costs.optimal_points import Optima
from binormal_ml.costs.priced import PricedSweep
from binormal_ml.errors import DataError
from binormal_ml.nonparametric.cutpoints import Cutpoints
from binormal_ml.report.cost_words import CostWords
from binormal_ml.results import Result, filled

#: Of one table's cutpoints. More would hide the curve.
_MAX_CUTPOINTS = 12


class Mark(NamedTuple):
    condition: str
    fpf: float
    tpf: float
    #: The cutoff; None for a reader's optimum.
    rule: str | None = None
    #: The low and the high FPF, then the same of the TPF.
    limits: tuple[float, float, float, float] | None = None


def marks_of(results: Sequence[Result]) -> list[Mark]:
    marks: list[Mark] = []
    for result in results:
        points = result.points if isinstance(result, PricedSweep) else result
        if isinstance(points, Cutpoints):
            marks += _of_cutpoints(points)
        elif isinstance(points, Optima):
            marks += _of_optima(points)
        else:
            raise DataError(
                f"Expected cutpoints or optimal points to mark, not {type(result).__name__}."
            )
    return list({mark[:4]: mark for mark in marks}.values())


def _of_cutpoints(table: Cutpoints) -> Iterator[Mark]:
    if len(table) > _MAX_CUTPOINTS and not table.criterion:
        raise DataError(f"{len(table):,} cutpoints are too many to mark. Use their best() or at().")
    ratings, (low, high) = table.ratings, table.specificity_interval
    fpf, tpf = table.fp / ratings.n_negative, table.tp / ratings.n_positive
    limits = zip(1 - high, 1 - low, *table.sensitivity_interval, strict=True)
    for x, y, rule, ends in list(zip(fpf, tpf, table.rules, limits, strict=True))[:_MAX_CUTPOINTS]:
        yield Mark(ratings.name, x, y, rule, ends)


def _of_optima(points: Optima) -> Iterator[Mark]:
    """Only one scenario's points can be told apart on a figure."""
    if points.scenarios.has_range:
        return
    for name, columns in points.by_condition().items():
        table = filled(columns)
        if isinstance(points, ReaderPoints) and any(table["reader"]):
            yield from (
                Mark(name, *point) for point in zip(table["fpf"], table["tpf"], strict=True)
            )
        elif "positive_if" in table:
            fpf, tpf = 1 - table["specificity"][0], table["sensitivity"][0]
            if 0 < fpf + tpf < 2:
                yield Mark(name, fpf, tpf, table["positive_if"][0])


def scenario_at(slope: float, results: Sequence[Result]) -> str:
    """Such as "at prevalence 0.1", if one of the results has such an axis."""
    for result in results:
        if isinstance(result, PricedSweep | Optima):
            return CostWords(result.scenarios).stretch(slope, slope)
    return f"at slope {slope:.3g}"


def captions_of(marks: Sequence[Mark]) -> Iterator[str]:
    if any(mark.rule is None for mark in marks):
        yield "Small markers are the readers' own optimal points."
    if any(mark.rule for mark in marks):
        yield "Each labelled ring is a cutoff, at its observed point."
    if any(mark.limits for mark in marks) and has_room_for_limits(len(marks)):
        yield "Its bars span the intervals of its sensitivity and specificity."


def has_room_for_limits(count: int) -> bool:
    return count <= 3
