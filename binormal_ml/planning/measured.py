"""What a pilot measured: its variances, scaled to one case of each class."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtri

from binormal_ml.arrays import Floats
from binormal_ml.curves import indices
from binormal_ml.curves.indices import Index
from binormal_ml.data import checks
from binormal_ml.data.paired import PairedRatings, position
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import BINORMAL, EMPIRICAL, CurveModel, curve_model
from binormal_ml.planning.components import VarianceComponents
from binormal_ml.planning.formula import UPPER_LEVEL, Variances
from binormal_ml.planning.request import Request
from binormal_ml.readers.obuchowski_rockette import Components
from binormal_ml.refitting import replicates
from binormal_ml.refitting.variants import Analysis
from binormal_ml.results import Note, NoteKind


@dataclass(frozen=True, eq=False, kw_only=True)
class Measured:
    index: Index
    model: CurveModel
    small_sample: bool = True
    covariance_method: str | None = None
    names: tuple[str, ...]
    #: NaN where they are not known.
    values: tuple[float, ...]
    variances: Variances
    #: The negatives and positives in one set of readings; halves where only the total is known.
    class_sizes: Floats
    classes_known: bool = True
    #: 1 where nothing is known of other readers; None where their number is not known.
    n_readers: int | None = 1
    readers: str = "random"
    cases: str = "random"
    independent: bool = False
    separate_readers: bool = False
    standalone: bool = False
    #: The place of the condition that is an algorithm, if it has one value for all readers.
    algorithm: int | None = None
    between_readers_at_most: float | None = None
    #: For each condition, each reader's ratings; empty where there are no data.
    readings: tuple[tuple[Ratings, ...], ...] = ()
    #: The figures that a protocol would quote.
    components: dict[str, Any]
    notes: tuple[Note, ...] = ()
    #: What it measured of the area, where the variance of its own index does not scale with size.
    of_area: "Measured | None" = None


def by_class_and_case(variance: float, class_sizes: Floats, parts: Floats | None) -> Floats:
    """Share a variance between the classes: as `parts` are, or else as if all cases were alike."""
    if parts is None or not np.maximum(parts, 0).sum() > 0:
        parts = np.divide(1, class_sizes, out=np.zeros(2), where=class_sizes > 0)
    return variance * class_sizes * np.maximum(parts, 0) / np.maximum(parts, 0).sum()


def covariance_by_class(
    ratings: Ratings | PairedRatings, index: Index, model: CurveModel
) -> Floats:
    """The jackknife's (2, columns, columns) covariance from the negatives and the positives."""
    analysis = Analysis(ratings, (index,), model)
    if not analysis.suits_jackknife:  # only the classes' shares are wanted, which a fit gives too
        analysis = replace(analysis, model=BINORMAL)
    left_out = replicates.leave_one_out(analysis)
    deviations, units = np.nan_to_num(left_out.deviations()), left_out.units
    weights = [units.multiplicity * (units.stratum == group) for group in range(2)]
    return np.array([deviations.T * weight @ deviations for weight in weights])


def changes_ratio(request: Request, class_sizes: Floats) -> bool:
    share = request.positive_share
    return share is not None and not np.isclose(share, class_sizes[1] / class_sizes.sum())


CLASSES_ALIKE = Note(
    NoteKind.DESIGN,
    "The pilot does not show how much of its variance comes from each class. For the new ratio, a "
    "negative and a positive case are taken to be equally variable.",
)


def case_variances(parts: Components | VarianceComponents, count: int) -> tuple[float, float]:
    """Of one reader's result from cases: in all, and the part that other readers share."""
    cov2, cov3 = parts.cov2 or 0.0, parts.cov3 or 0.0
    if count == 1:
        return parts.error, max(cov2, 0.0)
    return 2 * (parts.error - (parts.cov1 or 0.0)), 2 * max(cov2 - cov3, 0.0)


def unexplained_spread(mean_square: float, from_cases: float, df: int) -> tuple[float, float]:
    """What cases leave unexplained of the spread of readers' results, and its upper limit."""
    at_most = mean_square * df / chdtri(df, UPPER_LEVEL)
    return max(mean_square - from_cases, 0.0), max(at_most - from_cases, 0.0)


def of_components(typed: VarianceComponents, request: Request) -> Measured:
    request.refuse("with typed components", "conditions", "small_sample")
    count, sizes = typed.n_conditions, typed.class_sizes
    if request.positive_share is not None and typed.n_negative is None:
        raise DataError(
            "To plan for a given number or ratio of negatives and positives, give the pilot's "
            "n_negative and n_positive in place of its n_cases."
        )
    total, shared = case_variances(typed, count)
    unshared, at_most = max(total - shared, 0.0), None
    mean_square = count * typed.mean_square(unshared / count)
    if typed.has_readers and typed.n_readers is not None:
        at_most = unexplained_spread(mean_square, unshared, typed.n_readers - 1)[1]
    return Measured(
        index=indices.checked(request.index),
        model=curve_model(request.model or EMPIRICAL.name),
        names=("first", "second")[:count],
        values=(np.nan if typed.value is None else typed.value,) * count,
        variances=Variances(
            max(mean_square - unshared, 0.0),
            *(by_class_and_case(part, sizes, None) for part in (unshared, shared)),
        ),
        class_sizes=sizes,
        classes_known=typed.n_negative is not None,
        n_readers=typed.n_readers if typed.has_readers else 1,
        between_readers_at_most=at_most,
        components={name: value for name, value in asdict(typed).items() if value is not None},
        notes=(CLASSES_ALIKE,) if changes_ratio(request, sizes) else (),
    )


def chosen_conditions(names: Sequence[str], request: Request) -> list[int]:
    places = [position(names, condition) for condition in request.conditions or names]
    if len(set(places)) != len(places) or len(places) > 2:
        raise DataError(
            f"A plan is for one condition or two. Choose among {checks.listed(names)} with "
            "conditions= (--condition)."
        )
    return places


def require_same(name: str, asked: object, found: object, label: str) -> None:
    if asked is not None and asked != found:
        raise DataError(
            f"The pilot was analysed with another {name}: {label}. Leave out {name}=, or analyse "
            "the pilot again with the one that is planned."
        )
