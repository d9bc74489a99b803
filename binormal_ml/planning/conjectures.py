"""Plans from guessed populations and correlations."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Floats
from binormal_ml.curves import indices
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.indices import Area, Index, RatingIndex
from binormal_ml.errors import DataError
from binormal_ml.fitting.given import GivenCurves
from binormal_ml.fitting.models import BINORMAL, EMPIRICAL, CurveModel, Model, curve_model
from binormal_ml.inference.differences import difference_of
from binormal_ml.planning.basis import Basis, Enactment, layout
from binormal_ml.planning.conditions import Condition
from binormal_ml.planning.corners import LikelyEstimates
from binormal_ml.planning.exemplary import ExpectedStudy
from binormal_ml.planning.formula import MAX_CASES, Design, Goal, Stretch, Variances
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

#: The statistic at which a 5% test has 80% power.
_USUAL_STATISTIC = 2.8
#: Near corners, the power is worked out at these statistics, until it passes the second figure.
_SURVEYED_STATISTICS, _SURVEYED_POWER = (0.7, 1.2, 1.7, 2.2, 2.7, 3.3, 4.0, 5.0, 6.5), 0.99
_USUAL_READERS = 10
#: So many tables are drawn, and a note is made if this share of them is degenerate.
_TRIED_TABLES, _OFTEN = 200, 0.15
_BOOTSTRAP_IS_CAUTIOUS = Note(
    NoteKind.SMALL_SAMPLE,
    "One point of an empirical curve is tested with the bootstrap, whose errors run large, so the "
    "formula can promise some ten points of power too much. Check it by simulation "
    '(n_simulations=, --simulate), or plan for model="binormal" (--model binormal).',
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Conjectures(Basis):
    populations: tuple[Population, ...]
    variability: ReaderVariability | None
    truth: Truth
    #: For one reader's fitted curves.
    expected: ExpectedStudy | None

    def assumptions(self) -> dict[str, Any]:
        correlations, readers = self.truth.correlations, None
        if self.variability is not None:
            readers = asdict(self.variability) | {"cross_correlation": correlations.cross.mean()}
        return {
            "source": "conjectures",
            "populations": [asdict(population) for population in self.populations],
            "correlation": correlations.conditions,
            "variability": readers,
        }

    def enact(self) -> Enactment:
        return Enactment(self.truth, self.index)

    def cautions(self, n_negative: int, n_positive: int) -> list[Note]:
        if not isinstance(self.model, Model):
            return [] if self.index.smooth else [_BOOTSTRAP_IS_CAUTIOUS]
        sizes, generator, regular = [[n_negative], [n_positive]], np.random.default_rng(0), 1.0
        for condition in self.truth.conditions:
            shares = condition.shares(np.zeros(1))
            shares /= shares.sum(axis=-1, keepdims=True)
            tables = generator.multinomial(sizes, shares, (2, _TRIED_TABLES)).astype(np.float64)
            fits = self.model.fit_tables(tables, merge_runs=True, cutoffs=False, batch=True)
            regular = min(regular, float(fits.has_curve.mean()))
        if 1 - regular < _OFTEN:
            return []
        text = (
            f"At this size about {1 - regular:.0%} of one condition's tables would be degenerate, "
            "with no fitted curve, and the formula tends to promise too much. Check it by "
            "simulation (n_simulations=, --simulate), or plan for empirical curves."
        )
        return [Note(NoteKind.DEGENERATE, text)]

    def stretch(self, goal: Goal) -> Stretch:
        """The standard error's statistic over the likelihood's, both on the expected counts.

        Each grows as the root of the number of cases, so one size serves for all, but at corners.
        """
        if self.expected is None or not goal.effect > 0:
            return super().stretch(goal)
        deviate, curves = self._expected_where(self.expected, goal, _USUAL_STATISTIC)
        uncertainty = curves.uncertainty(self.index)
        if len(self.values) == 1:
            statistic = uncertainty.ladder.statistic(goal.null_value)[0]
        else:
            statistic = uncertainty.difference(0, 1, goal.null_value).statistic(goal.null_value)
        if not abs(statistic) > 0:  # too small an effect for the largest study
            return Stretch.constant()
        factor = deviate / abs(statistic)
        may_have_corners = self.small_sample and isinstance(curves.curves, BinormalCurve)
        if may_have_corners and LikelyEstimates(curves, self.index).on_corners:
            return self._stretch_at_corners(self.expected, goal, factor)
        return Stretch.constant(factor)

    def _expected_where(
        self, expected: ExpectedStudy, goal: Goal, deviate: float
    ) -> tuple[float, GivenCurves]:
        """The study in which the effect is so many standard errors, or as near as sizes allow."""
        of_one_case = goal.effect / _error_of_one_case(self.variances, self.design)
        n_cases = float(np.clip((deviate / of_one_case) ** 2, 10, MAX_CASES))
        return of_one_case * np.sqrt(n_cases), expected.curves(n_cases, self.small_sample)

    def _stretch_at_corners(self, expected: ExpectedStudy, goal: Goal, factor: float) -> Stretch:
        """The factors that give the formula the power found there, at each of several sizes."""
        found: dict[float, float] = {}
        for statistic in _SURVEYED_STATISTICS:
            deviate, curves = self._expected_where(expected, goal, factor * statistic)
            power = LikelyEstimates(curves, self.index).power(goal)
            if power > _SURVEYED_POWER and found:
                break
            equivalent = goal.critical_value() + ndtri(min(power, _SURVEYED_POWER))
            found[deviate] = deviate / max(equivalent, 0.01)
        return Stretch(np.array(list(found)), np.array(list(found.values())))


def _error_of_one_case(variances: Variances, design: Design) -> float:
    shares = np.array([1 - design.positive_share, design.positive_share])
    return float(np.sqrt(np.sum((variances.unshared + variances.shared) / shares)))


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
    values, variances, expected = moments.means, moments.variances(truth.correlations), None
    if isinstance(model, Model) and not has_readers:
        expected = ExpectedStudy(moments, model, paired=not request.independent)
        if expected.jointly and (marginal := _error_of_one_case(variances, design)):
            curves = expected.curves(1, small_sample=False).uncertainty(index)
            error = difference_of(curves.values, curves.covariance)[1]
            variances = variances.times((error / marginal) ** 2)
    return Conjectures(
        index=index,
        model=model,
        small_sample=request.small_sample in (None, True),
        values=tuple(values.tolist()),
        true_value=float(values[0] - values[1] if len(values) == 2 else values[0]),
        design=design,
        variances=variances,
        usual_readers=_USUAL_READERS if has_readers else 1,
        notes=tuple(_defaults_taken(request, len(populations), has_readers)),
        populations=tuple(populations),
        variability=variability,
        truth=truth,
        expected=expected,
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
        reader_range / RANGE_IN_SD,
        variability.difference_range / RANGE_IN_SD,
    )
