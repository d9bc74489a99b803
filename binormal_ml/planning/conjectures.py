"""Plans from guessed populations and correlations."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves import indices
from binormal_ml.curves.indices import Area, Index, RatingIndex
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import BINORMAL, EMPIRICAL, CurveModel, Model, curve_model
from binormal_ml.planning.basis import Basis, Enactment, layout
from binormal_ml.planning.conditions import Condition
from binormal_ml.planning.formula import Design
from binormal_ml.planning.request import Request
from binormal_ml.planning.simulation import Population
from binormal_ml.planning.truth import Correlations, Moments, Truth
from binormal_ml.planning.variability import (
    RANGE_IN_SD,
    ReaderPopulation,
    ReaderVariability,
    Response,
    checked_correlation,
)
from binormal_ml.readers.procedure import default_model
from binormal_ml.results import Note, NoteKind

_USUAL_READERS = 10


@dataclass(frozen=True, eq=False, kw_only=True)
class Conjectures(Basis):
    populations: tuple[Population, ...]
    variability: ReaderVariability | None
    enactment: Enactment

    def assumptions(self) -> dict[str, Any]:
        correlations, readers = self.enactment.moments.truth.correlations, None
        if self.variability is not None:
            readers = asdict(self.variability) | {"cross_correlation": correlations.cross.mean()}
        return {
            "source": "conjectures",
            "populations": [asdict(population) for population in self.populations],
            "correlation": correlations.conditions,
            "variability": readers,
        }


def from_conjectures(populations: Sequence[Population], request: Request) -> Conjectures:
    request.refuse("with Populations, which fix the true values", "difference", "conditions")
    if len(populations) == 1:
        request.refuse("with one Population", "correlation", "independent")
    if request.independent:
        request.refuse("with independent samples", "correlation")
    index, share = indices.checked(request.index), request.positive_share or 0.5
    has_readers = request.variability is not None or (request.n_readers or 1) > 1
    variability = (request.variability or ReaderVariability()) if has_readers else None
    model = _model(request, index, has_readers)
    design = Design(len(populations), share, request.independent, **layout(request, has_readers))
    truth = _truth(populations, index, request, variability)

    moments = Moments(truth, index, model, share, float(np.max(truth.correlations)))
    enactment, values = Enactment.of(moments, design), moments.means
    return Conjectures(
        index=index,
        model=model,
        small_sample=request.small_sample in (None, True),
        values=tuple(values.tolist()),
        true_value=float(values[0] - values[1] if len(values) == 2 else values[0]),
        design=design,
        variances=enactment.variances(),
        usual_readers=_USUAL_READERS if has_readers else 1,
        notes=tuple(_defaults_taken(request, len(populations), has_readers)),
        populations=tuple(populations),
        variability=variability,
        enactment=enactment,
    )


def _model(request: Request, index: Index, has_readers: bool) -> CurveModel:
    """By default, that which `fit` or `mrmc` would use."""
    usual = (
        default_model([index]) if has_readers or isinstance(index, RatingIndex) else BINORMAL.name
    )
    model = curve_model(request.model or usual)
    if has_readers or not isinstance(model, Model):
        request.refuse("but for one reader's fitted curves", "small_sample")
    return model


def _defaults_taken(request: Request, count: int, has_readers: bool) -> list[Note]:
    texts = []
    if count == 2 and request.correlation is None and not request.independent:
        texts.append(
            "No correlation between the conditions was given, so it is taken as 0. Readings of the "
            "same cases usually have 0.5 or more, and then need fewer cases."
        )
    if has_readers and request.variability is None:
        texts.append(
            "Nothing was said of how readers vary, so they are taken to vary as in a typical real "
            "study. To say, give variability=bml.ReaderVariability(...), or --reader-range and "
            "--difference-range."
        )
    return [Note(NoteKind.DESIGN, text) for text in texts]


def _between_conditions(request: Request) -> Floats:
    given: Any = 0.0 if request.correlation is None else request.correlation
    if np.shape(given) not in ((), (2,)):
        raise DataError("Give one correlation, or two: among negatives, and among positives.")
    return np.array([checked_correlation(r, "correlation") for r in np.broadcast_to(given, 2)])


def _truth(
    populations: Sequence[Population],
    index: Index,
    request: Request,
    variability: ReaderVariability | None,
) -> Truth:
    conditions = tuple(map(Condition.of, populations))
    if isinstance(index, RatingIndex):
        _require_rating(index, conditions)
    between = _between_conditions(request)
    if variability is None:
        return Truth(conditions, Correlations.of(between))
    agreement, cross = variability.reader_correlation, variability.cross_correlation
    correlations = Correlations.of(
        between, agreement, agreement * between if cross is None else cross
    )
    if correlations.parts().min() < -1e-12:
        least, most = max(between.max() + agreement - 1, 0), min(between.min(), agreement)
        raise DataError(
            f"cross_correlation is {cross:g}, which the other two correlations do not allow. Give "
            f"one from {least:.3g} to {most:.3g}, or leave it out."
        )
    return Truth(conditions, correlations, _readers(populations, conditions, index, variability))


def _require_rating(index: RatingIndex, conditions: Sequence[Condition]) -> None:
    for each in conditions:
        first = each.scale.first_positive(index.at_rating)
        if each.continuous or first in (0, len(each.scale.levels)):
            raise DataError(
                f"The {index.label} needs Populations with categories, which are numbered from 1, "
                "and a rating from 2 to the highest. For yes or no, give categories=2 and rating 2."
            )


def _readers(
    populations: Sequence[Population],
    conditions: Sequence[Condition],
    index: Index,
    variability: ReaderVariability,
) -> ReaderPopulation:
    if not isinstance(index, RatingIndex):  # the ranges are of areas, before any grouping
        index = Area()
        conditions = [
            each if each.continuous else Condition.of(replace(population, categories=None))
            for each, population in zip(conditions, populations, strict=True)
        ]
    reader_range = variability.reader_range
    if len(conditions) == 2 and variability.difference_range > 2 * reader_range:
        raise DataError(
            f"difference_range is {variability.difference_range:g}, but readers whose range is "
            f"{reader_range:g} cannot vary by more than twice that. Change one of them."
        )
    return ReaderPopulation.of(
        [Response.of(each, index, EMPIRICAL) for each in conditions],
        [float(each.values(index, EMPIRICAL, np.zeros(1))[0]) for each in conditions],
        [reader_range / RANGE_IN_SD] * len(conditions),
        variability.difference_range / RANGE_IN_SD,
    )
