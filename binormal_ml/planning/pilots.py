"""Plans from a pilot's variances, and a truth that has those variances, to simulate from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves.indices import Area, Index, RatingIndex
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import BINORMAL, EMPIRICAL
from binormal_ml.fitting.results import fit_one
from binormal_ml.inference.small_samples import independent_units
from binormal_ml.planning.basis import Basis, Enactment, layout
from binormal_ml.planning.conditions import Condition
from binormal_ml.planning.formula import Design, Variances, solve
from binormal_ml.planning.measured import Measured
from binormal_ml.planning.request import Request
from binormal_ml.planning.simulation import Population
from binormal_ml.planning.truth import Correlations, Moments, Truth
from binormal_ml.planning.variability import ReaderPopulation, Response
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.results import Note, NoteKind

_MAX_MATCHED_CORRELATION = 0.98
#: A simulated variance within this share of the pilot's calls for no remark.
_CLOSE_MATCH = 0.07
_CUTOFFS = np.linspace(-12, 12, 2001)


@dataclass(frozen=True, eq=False, kw_only=True)
class Pilot(Basis):
    measured: Measured

    def assumptions(self) -> dict[str, Any]:
        pilot = self.measured
        return {
            "source": "pilot" if pilot.readings else "components",
            "names": pilot.names,
            "estimates": pilot.values,
            "n_readers": pilot.n_readers,
            "n_cases": round(pilot.class_sizes.sum()),
            "class_sizes": pilot.class_sizes if pilot.classes_known else None,
            "components": (pilot.of_area or pilot).components,
            "of_area": pilot.of_area is not None,
        }

    @property
    def obstacle(self) -> str:
        clustered = any(ratings.clustered for row in self.measured.readings for ratings in row)
        if clustered or isinstance(self.index, MatchedIndex):
            kind = "clustered cases" if clustered else "matched operating points"
            return f"Studies with {kind} are not simulated."
        if self.design.standalone and self.design.cases == "fixed":
            return "An algorithm's index on fixed cases is a constant, and is not simulated."
        if np.isnan(self.values).any() or not self.classes_known:
            return (
                "To simulate from typed components, also give the index's value, and n_negative "
                "and n_positive."
            )
        return ""

    @property
    def by_formula_alone(self) -> bool:
        """Typed components say nothing of the curves; and for a panel's two empirical areas, the
        formula is the published method, which holds at small sizes too."""
        two_areas = (self.index, self.model, len(self.values)) == (Area(), EMPIRICAL, 2)
        published = self.design.readers is not None and two_areas
        return bool(published or self.obstacle or not self.measured.readings)

    @property
    def measured_at(self) -> float:
        if self.design.readers is None or len(self.values) == 1:
            return np.inf
        mix = np.array([1 - self.design.positive_share, self.design.positive_share])
        return round(float(np.max(self.measured.class_sizes[mix > 0] / mix[mix > 0])))

    @cached_property
    def enactment(self) -> Enactment:
        """Curves shaped as the pilot's, moved to the planned values, and so correlated that the
        variances are the pilot's."""
        pilot, design = self.measured, self.design
        moments = _uncorrelated(pilot, self.values, design)

        def matching(target: Moments, variances: Variances) -> Enactment:
            correlations = _matching_correlations(target, variances, design)
            truth = replace(moments.truth, correlations=correlations)
            return Enactment.of(replace(moments, truth=truth), design)

        def excess(enactment: Enactment) -> float:
            found, wanted = (
                each.of_one_case(design.positive_share)[0]
                for each in (enactment.variances(), pilot.variances)
            )
            return found / wanted

        if area := pilot.of_area:
            return matching(_uncorrelated(area, area.values, design), area.variances)
        enactment = matching(moments, pilot.variances)
        if enactment.expected and enactment.expected.jointly:  # it gains a little on two fits
            enactment = matching(moments, pilot.variances.times(1 / excess(enactment)))
        if abs((ratio := excess(enactment)) - 1) <= _CLOSE_MATCH:
            return enactment
        text = (
            f"Binormal curves with the planned values vary {ratio:.2f} times as much over cases as "
            "the pilot's did. What was found by simulation is for those curves."
        )
        return replace(enactment, notes=(Note(NoteKind.DESIGN, text),))


def _uncorrelated(pilot: Measured, values: tuple[float, ...], design: Design) -> Moments:
    """Of a truth that has these values, and the pilot's shapes and spread of readers."""
    index, readers = pilot.index, None
    if isinstance(index, RatingIndex):  # all that matters of a rating is yes or no
        index, conditions = type(index)(2), [Condition(np.zeros((2, 1)))] * len(values)
    else:
        conditions = [typical_condition(row) for row in pilot.readings or [()] * len(values)]
    responses = [Response.of(each, index, pilot.model) for each in conditions]
    if design.readers is None:
        pairs = zip(conditions, responses, values, strict=True)
        conditions = [each.shifted(r.least_shift_for(value)) for each, r, value in pairs]
    else:
        spread = np.sqrt(pilot.variances.between_readers)
        each = spread / np.sqrt(2) if design.separate_readers else spread
        spreads = [0.0 if i == pilot.algorithm else each for i in range(len(values))]
        unrelated = design.separate_readers or design.standalone
        readers = ReaderPopulation.of(responses, values, spreads, None if unrelated else spread)
    truth = Truth(tuple(conditions), Correlations.of(0.0), readers, pilot.algorithm)
    return Moments(truth, index, pilot.model, design.positive_share, _MAX_MATCHED_CORRELATION)


def _matching_correlations(moments: Moments, variances: Variances, design: Design) -> Correlations:
    """Those that give the variances from cases that the pilot had, as nearly as can be."""
    total, shared = variances.of_one_case(design.positive_share)

    def at(*correlations: float) -> tuple[float, float]:
        return moments.variances(Correlations.of(*correlations)).of_one_case(design.positive_share)

    conditions = readers = 0.0
    paired, most = design.n_conditions == 2 and not design.independent, _MAX_MATCHED_CORRELATION
    if design.separate_readers or design.standalone:  # no reader reads in both conditions
        readers = solve(lambda r: total - shared + np.diff(at(0, r))[0], 0, most)
        if paired:
            most = np.sqrt(readers) if design.standalone else readers
            conditions = solve(lambda r: shared - at(r, readers, r)[1], 0, most)
        return Correlations.of(conditions, readers, conditions)
    if paired:
        conditions = solve(lambda r: total - at(r)[0], 0, most)
    if design.readers is not None:
        readers = solve(lambda r: at(conditions, r, conditions * r)[1] - shared, 0, most)
    return Correlations.of(conditions, readers, conditions * readers)


def typical_condition(readings: tuple[Ratings, ...]) -> Condition:
    """The binormal fit of the reader whose area is the median; failing that, one with b = 1."""
    fits = [fit for fit in (fit_one(ratings, BINORMAL) for ratings in readings) if fit.has_curve]
    if not fits:
        categories = None
        if readings and not readings[0].scale.continuous:
            categories = max(int(np.count_nonzero(readings[0].counts.sum(axis=0))), 2)
        return Condition.of(Population(categories=categories))
    fit = sorted(fits, key=lambda each: each.d_a)[len(fits) // 2]
    continuous = fit.thresholds().ratings.scale.continuous
    fpf, tpf = fit.curves[0].point(_CUTOFFS if continuous else fit.cutoffs)
    return Condition.through(fpf, tpf, continuous)


def from_pilot(pilot: Measured, request: Request) -> Pilot:
    reason = "with a pilot, which shows how readers and conditions vary"
    request.refuse(reason, "correlation", "independent", "variability")
    has_readers = pilot.n_readers != 1
    if not has_readers and (request.n_readers or 1) > 1:
        raise DataError(
            f"n_readers is {request.n_readers}, but a pilot of one reader does not show how "
            "readers differ. Give a reader study, or plan from conjectures."
        )
    own_share = float(pilot.class_sizes[1] / pilot.class_sizes.sum())
    share = request.positive_share or own_share
    if not 0 < own_share < 1 and share != own_share:
        raise DataError("The pilot has cases of one class only. Plan for n_cases of that class.")
    design = Design(
        len(pilot.values),
        share,
        pilot.independent,
        standalone=pilot.standalone,
        separate_readers=pilot.separate_readers,
        whole_classes=request.positive_share is not None,
        **layout(request, has_readers, pilot.readers, pilot.cases),
    )
    values, true_value, notes = _planned_values(pilot, request)
    basis = Pilot(
        index=pilot.index,
        model=pilot.model,
        small_sample=pilot.small_sample,
        covariance_method=pilot.covariance_method,
        values=values,
        true_value=true_value,
        design=design,
        variances=pilot.variances,
        classes_known=pilot.classes_known,
        usual_readers=pilot.n_readers or 10,
        between_readers_at_most=pilot.between_readers_at_most,
        cluster_sizes=_cluster_sizes(pilot),
        notes=(*pilot.notes, *notes),
        measured=pilot,
    )
    if not pilot.of_area or basis.obstacle:
        return replace(basis, measured=replace(pilot, of_area=None))
    between = pilot.variances.between_readers
    return replace(basis, variances=replace(basis.enactment.variances(), between_readers=between))


def _cluster_sizes(pilot: Measured) -> tuple[float, float] | None:
    clustered = [ratings for row in pilot.readings for ratings in row if ratings.clustered]
    if not clustered:
        return None
    sizes = [each.class_sizes / np.maximum(independent_units(each), 1) for each in clustered]
    negatives, positives = np.mean(sizes, axis=0).tolist()
    return negatives, positives


def _planned_values(
    pilot: Measured, request: Request
) -> tuple[tuple[float, ...], float, list[Note]]:
    """Each condition's true value, their difference, and what the user should know of them."""
    if len(pilot.values) == 1:
        request.refuse("with one curve, which is tested against= a value", "difference")
        return pilot.values, pilot.values[0], []
    difference, notes = request.difference, []
    if difference is None and request.margin is not None:
        difference = 0.0
    elif difference is None and pilot.readings:
        difference = pilot.values[0] - pilot.values[1]
        text = (
            "The plan takes the pilot's own difference as true, although that is uncertain. It is "
            "better to give the least difference that would matter (difference=, --difference)."
        )
        notes.append(Note(NoteKind.DESIGN, text))
    elif difference is None:
        return pilot.values, np.nan, []
    _require_in_range(pilot.index, np.array(pilot.values), abs(difference))
    half = difference / 2
    if request.margin is None and request.alternative in (None, "two-sided"):
        # The sign means nothing to such a test, so the better curve of the pilot stays the better.
        half = np.copysign(half, pilot.values[0] - pilot.values[1])
    middle = min(np.mean(pilot.values), pilot.index.ceiling - abs(half))
    if half and pilot.index.chooses and max(pilot.values) >= pilot.index.ceiling:
        middle = pilot.index.ceiling - abs(half)  # an optimum on a corner stays there
    return (float(middle + half), float(middle - half)), difference, notes


def _require_in_range(index: Index, values: Floats, gap: float) -> None:
    """The better condition is to beat the pilot's worse one by the gap."""
    low, high = index.bounds[0], index.ceiling
    if gap >= high - low:
        raise DataError(
            f"The difference is {gap:g}, but the {index.label} spans only {high - low:g}. Give it "
            "in those units: five points of area are 0.05."
        )
    worse = values.min() if index.higher_is_better else values.max()
    room = high - worse if index.higher_is_better else worse - low
    if gap > room:
        raise DataError(
            f"A difference of {gap:g} takes the {index.label} out of its range, {low:g} to "
            f"{high:g}: the pilot's worse condition has {worse:.4f}. Give at most {room:.4f}."
        )
