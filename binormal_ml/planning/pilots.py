"""Plans from a pilot's variances, and a truth that has those variances, to simulate from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves.indices import Index, RatingIndex
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting.fit import fit_one
from binormal_ml.fitting.models import BINORMAL
from binormal_ml.planning.basis import Basis, Enactment, layout
from binormal_ml.planning.conditions import Condition
from binormal_ml.planning.formula import Design, Variances
from binormal_ml.planning.measured import Measured
from binormal_ml.planning.request import Request
from binormal_ml.planning.simulation import Population
from binormal_ml.planning.truth import Correlations, Moments, Truth
from binormal_ml.planning.variability import ReaderPopulation, Response, solve
from binormal_ml.results import Note, NoteKind

_MAX_MATCHED_CORRELATION = 0.98
#: A simulated variance within this share of the pilot's calls for no remark.
_CLOSE_MATCH = 0.1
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
            "components": pilot.components,
        }

    def enact(self) -> Enactment:
        """Curves shaped as the pilot's, moved to the planned values, and so correlated that the
        variances are the pilot's."""
        self._require_model()
        index, conditions = self._shapes()
        responses = [Response.of(each, index, self.model) for each in conditions]
        readers = None
        if self.design.readers is None:
            pairs = zip(conditions, responses, self.values, strict=True)
            conditions = [each.shifted(float(r.shift_for(value))) for each, r, value in pairs]
        else:
            spread = np.sqrt(self.variances.between_readers)
            readers = ReaderPopulation.of(responses, self.values, spread, spread)
        truth = Truth(tuple(conditions), Correlations.of(0.0), readers)
        share = self.design.positive_share
        moments = Moments(truth, index, self.model, share, _MAX_MATCHED_CORRELATION)
        correlations = self._matching_correlations(moments)
        ratio = self._from_cases(moments.variances(correlations))[0]
        ratio /= self._from_cases(self.variances)[0]
        notes = []
        if abs(ratio - 1) > _CLOSE_MATCH:
            text = (
                f"The simulated cases vary {ratio:.2f} times as much as the pilot's did, which is "
                "as near as binormal curves with the planned values come. The simulated result "
                "differs from the formula's for that reason too."
            )
            notes.append(Note(NoteKind.DESIGN, text))
        return Enactment(Truth(truth.conditions, correlations, readers), index, tuple(notes))

    def _require_model(self) -> None:
        clustered = any(ratings.clustered for row in self.measured.readings for ratings in row)
        if clustered or self.design.standalone:
            kind = "clustered cases" if clustered else "a standalone algorithm"
            raise DataError(f"Studies with {kind} are not simulated. Leave out the simulation.")
        if np.isnan(self.values).any() or not self.classes_known:
            raise DataError(
                "To simulate from typed components, also give the index's value, and n_negative "
                "and n_positive."
            )

    def _shapes(self) -> tuple[Index, list[Condition]]:
        if isinstance(self.index, RatingIndex):  # all that matters of a rating is yes or no
            return type(self.index)(2), [Condition(np.zeros((2, 1)))] * len(self.values)
        readings = self.measured.readings or [()] * len(self.values)
        return self.index, [typical_condition(row) for row in readings]

    def _from_cases(self, variances: Variances) -> tuple[float, float]:
        """For one case in the planned mix: the variance in all, and the part that readers share."""
        mix = np.maximum([1 - self.design.positive_share, self.design.positive_share], 1e-9)
        return np.sum((variances.unshared + variances.shared) / mix), np.sum(variances.shared / mix)

    def _matching_correlations(self, moments: Moments) -> Correlations:
        total, shared = self._from_cases(self.variances)

        def at(conditions: float, readers: float) -> tuple[float, float]:
            correlations = Correlations.of(conditions, readers, conditions * readers)
            return self._from_cases(moments.variances(correlations))

        conditions = readers = 0.0
        if len(self.values) == 2 and not self.design.independent:
            conditions = solve(lambda r: total - at(r, 0)[0], 0, _MAX_MATCHED_CORRELATION)
        if self.design.readers is not None:
            readers = solve(lambda r: at(conditions, r)[1] - shared, 0, _MAX_MATCHED_CORRELATION)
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
        whole_classes=request.positive_share is not None,
        **layout(request, has_readers, pilot.readers, pilot.cases),
    )
    values, true_value, notes = _planned_values(pilot, request)
    return Pilot(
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
        notes=(*pilot.notes, *notes),
        measured=pilot,
    )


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
    middle = float(np.mean(pilot.values))
    return (middle + difference / 2, middle - difference / 2), difference, notes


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
