"""What is compared, curves or a panel, and its costs as an `Estimate` along the slopes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from binormal_ml.arrays import Floats, Integers, Values
from binormal_ml.comparison import Samples, Selection
from binormal_ml.costs.scenarios import Scenarios
from binormal_ml.curves.geometry import Curve
from binormal_ml.curves.indices import Index, OptimalCost
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data import checks
from binormal_ml.data.inputs import as_study, is_frame
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.fitting.fit import fit
from binormal_ml.fitting.models import EMPIRICAL, CurveModel, Model, curve_model
from binormal_ml.inference.distributions import Interval, pvalue_of, root
from binormal_ml.inference.estimate import Estimate
from binormal_ml.inference.intervals import mover
from binormal_ml.nonparametric.empirical import Empirical, empirical
from binormal_ml.nonparametric.proportions import exact_limits
from binormal_ml.readers.analysis import OverReaders, Settings, estimates, mean_estimate
from binormal_ml.readers.covariance import Measured, of_scores
from binormal_ml.readers.mrmc import warn_of
from binormal_ml.readers.panel import Cell, Panel
from binormal_ml.readers.standalone import panel_of
from binormal_ml.resampling.optimism import points_on_new_cases
from binormal_ml.resampling.variants import Analysis, Progress, require_room
from binormal_ml.results import Method, Note, NoteKind

Input = Study | Ratings | PairedRatings | CurveSet | Empirical


class Readings(NamedTuple):
    """One set of readings. An algorithm's, and a lone reader's, has no reader's name."""

    condition: int
    reader: str | None
    ratings: Ratings


@dataclass(frozen=True, eq=False)
class OptimalPoint(Index):
    """At a column of slopes: the optimal FPFs, and under them the TPFs."""

    slopes: Floats
    rule: str
    label = "optimal point"
    bounds = (0.0, 1.0)

    def value(self, curve: Curve) -> Floats:
        # Each row may be given curves of its own.
        fpf, tpf = curve.optimum(np.concatenate([self.slopes] * 2), self.rule)
        return np.concatenate([fpf[: len(self.slopes)], tpf[len(self.slopes) :]])


@dataclass(frozen=True, eq=False)
class CostAtCutoff(Index):
    """slope·FPF − TPF at cutoffs that were not chosen on the data, for a column of slopes."""

    slope: Floats
    label = "cost"
    higher_is_better = False

    @property
    def bounds(self) -> tuple[Values, Values]:
        return -1.0, self.slope

    def value(self, curve: Curve) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Source:
    """One reader's samples, or a panel. Costs are slope·FPF − TPF, with one row per slope."""

    samples: Samples | None
    readers: Panel | None
    settings: Settings
    rule: str = "minimum"
    #: Where the scores are risks, and each test acts at the threshold probability itself.
    risks: Scenarios | None = None
    classical: bool = False
    _known: dict[bytes, Estimate] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls,
        results: Sequence[Input | Any],
        conditions: Selection,
        model: CurveModel,
        standalone: str | Study | None = None,
        readers: str | None = None,
        independent: bool = False,
        progress: Progress = None,
    ) -> Self:
        settings = Settings(model=model, readers=readers, progress=progress)
        parts = [as_study(part) if is_frame(part) else part for part in results]
        if len(parts) == 1 and isinstance(study := parts[0], Study):
            study, conditions = study.in_order(conditions), None
            if len(study.readers) > 1 or standalone is not None:
                panel = panel_of(study, standalone, independent).usable((0, 1))
                warn_of(panel.notes, 4)
                return cls(None, panel, settings)
            apart = independent and "conditions" in study.unmatched
            parts = [study.ratings(None, name) for name in study.conditions] if apart else [study]
        elif standalone is not None:
            raise DataError("standalone= is for one study, from bml.read.")
        if readers == "random":
            raise DataError(
                "One reader cannot stand for others. Leave out readers= (--random-readers)."
            )

        def curves_of(part: Input) -> CurveSet | Empirical:
            if not isinstance(part, Study | Ratings | PairedRatings):
                return part
            return fit(part, model=model.name) if isinstance(model, Model) else empirical(part)

        samples = Samples.of([curves_of(part) for part in parts], conditions, independent)
        return cls(samples, None, replace(settings, readers="fixed"))

    @property
    def names(self) -> tuple[str, ...]:
        return self.samples.names if self.samples else self.panel.modalities

    @property
    def design(self) -> str:
        if self.samples:
            return self.samples.design
        return f"{len(self.panel.readers)} readers, {self.panel.design}"

    @cached_property
    def curves(self) -> CurveSet | None:
        """One reader's fitted or given curves."""
        if self.samples is None or all(isinstance(part, Empirical) for part in self.samples.parts):
            return None
        return self.samples.curves

    @property
    def model(self) -> CurveModel:
        if self.samples is None:
            return self.settings.model
        return self.curves.curve_model if self.curves else EMPIRICAL

    @cached_property
    def _ratings(self) -> list[Ratings | PairedRatings]:
        parts = self.samples.parts if self.samples else ()
        if not all(hasattr(part, "ratings") for part in parts):
            raise DataError("This needs the readings: give a study, ratings or their curves.")
        return [part.ratings for part in parts]  # type: ignore[union-attr]

    @cached_property
    def readings(self) -> list[Readings]:
        if self.samples is None:
            return [
                Readings(c.modality, self.panel.reader_of(c), c.ratings) for c in self.panel.cells
            ]
        conditions = [each for sample in self._ratings for each in sample.conditions]
        return [Readings(i, None, conditions[place]) for i, place in enumerate(self.samples.places)]

    @cached_property
    def panel(self) -> Panel:
        """One reader is a panel of one."""
        if self.samples is None:
            assert self.readers is not None
            return self.readers
        cells, truths, start = [], [], 0
        for sample in self._ratings:
            cases = sample.cases
            require_room(
                cases.weight.sum() * len(sample.names), "Cases × conditions", "Use a fitted model."
            )
            rows = np.repeat(np.arange(len(cases.truth)), cases.weight.astype(np.intp))
            truths.append(cases.truth[rows])
            clusters = rows if cases.cluster is None else cases.cluster
            clustered = any(each.clustered for each in self._ratings)
            for ratings, categories in zip(
                sample.conditions, cases.categories[:, rows], strict=True
            ):
                read = np.flatnonzero(categories >= 0)
                own = (
                    start + (read if cases.cluster is None else clusters[read])
                    if clustered
                    else None
                )
                cells.append(
                    Cell(0, 0, start + read, truths[-1][read], categories[read], own, ratings)
                )
            start += len(rows)
        chosen = tuple(
            replace(cells[place], modality=i) for i, place in enumerate(self.samples.places)
        )
        return Panel(self.names, ("",), chosen, np.concatenate(truths), self.names).usable((0, 1))

    def means(self, values: Floats) -> Floats:
        """From a last axis of sets of readings to one of conditions."""
        return values if self.samples else self.panel.means(values)

    def estimate(self, slopes: Floats) -> tuple[Estimate, list[int]]:
        """The costs, and the places of this source's conditions among them."""
        index, places = OptimalCost(slopes[:, np.newaxis], self.rule), list(range(len(self.names)))
        if self.samples and not self.curves and not self.risks:
            places = self.samples.places
        if (key := slopes.tobytes()) not in self._known:
            if self.risks:
                self._known[key] = self.at_cutoffs(slopes, self._at_risks(slopes))
            elif self.samples:
                self._known[key] = self.samples.estimate(index, self.settings.progress)[0]
            else:
                [self._known[key]] = estimates(self.panel, [index], self.settings)
        return (self._known[key].classical if self.classical else self._known[key]), places

    def as_classical(self) -> Self:
        """With the published large-sample method, and no correction."""
        twin = replace(self, classical=True)
        twin._known.update(self._known)
        return twin

    def notes(self, slopes: Floats) -> tuple[Note, ...]:
        return (*(self.readers.notes if self.readers else ()), *self.estimate(slopes)[0].notes)

    @property
    def method(self) -> Method:
        if self.risks:
            return Method(
                "Each score was taken as a risk, and a case was called positive if it was at least "
                "the threshold probability, as in decision curve analysis [@vickers]."
            )
        point = "the point of least cost" if self.rule == "minimum" else "the tangent point"
        return Method(f"Each curve was taken at its optimal operating point, {point} [@halpern].")

    def optima(self, slopes: Floats) -> Floats:
        """The (2, slopes, sets of readings) FPFs and TPFs whose costs are compared."""
        if self.risks:
            return self.points_at(self._at_risks(slopes))
        if self.curves:
            return np.array(self.curves.curves.optimum(slopes[:, np.newaxis], self.rule))
        if self.model == EMPIRICAL:
            return np.stack(
                [points_on_new_cases(each.ratings, slopes) for each in self.readings], -1
            )
        index = OptimalPoint(slopes[:, np.newaxis], self.rule)
        points = [Analysis(each.ratings, (index,), self.model).observed() for each in self.readings]
        return np.hstack([each.values[0] for each in points]).reshape(2, len(slopes), -1)

    @property
    def has_risks(self) -> bool:
        """Whether every score could be a probability of disease, and not just a yes or a no."""
        if self.samples and not all(hasattr(part, "ratings") for part in self.samples.parts):
            return False
        scales = [each.ratings.scale for each in self.readings]
        return all(
            scale.higher_is_positive and scale.levels.dtype.kind == "f"
            and scale.levels[0] >= 0 and scale.levels[-1] <= 1 and (scale.levels % 1).any()
            for scale in scales
        )  # fmt: skip

    def _at_risks(self, slopes: Floats) -> Integers:
        assert self.risks is not None
        thresholds = np.round(self.risks.position_at(slopes), 12)
        levels = [each.ratings.scale.levels for each in self.readings]
        return np.transpose([each.searchsorted(thresholds.astype(each.dtype)) for each in levels])

    def points_at(self, categories: Integers) -> Floats:
        """The observed points at these (slopes, sets of readings) first positive categories."""
        curves = [Polyline.from_counts(each.ratings.counts) for each in self.readings]
        pairs = zip(curves, -1 - categories.T, strict=True)
        return np.stack([[curve.fpf[at], curve.tpf[at]] for curve, at in pairs], axis=-1)

    def at_cutoffs(
        self, slopes: Floats, categories: Integers, points: Floats | None = None
    ) -> Estimate:
        """The costs where those categories are first called; or with their errors, of `points`."""
        panel, column = self.panel, slopes[:, np.newaxis]
        fpf, tpf = self.points_at(categories) if points is None else points
        settings = replace(self.settings, model=EMPIRICAL)

        def mean_of(weights: tuple[Values, Values], index: Index) -> Estimate:
            def scores_of(place: int) -> Floats:
                cell = panel.cells[place]
                return (cell.categories >= categories[:, [place]]) * np.where(
                    cell.truth, *weights[::-1]
                )

            covariance = of_scores(panel, scores_of, len(slopes), "delong")
            measured = Measured(weights[0] * fpf + weights[1] * tpf, covariance, "delong")
            return mean_estimate(panel, index, measured, settings)

        index = CostAtCutoff(column)
        cost, false, true = (mean_of(w, index) for w in ((column, -1), (1, 0), (0, 1)))
        return replace(cost, intervals=_FromRates(np.inf, panel=panel, fpf=false, tpf=true))


@dataclass(frozen=True, eq=False, kw_only=True)
class _FromRates(OverReaders):
    """A cost's limits, from the exact ones of its FPF and TPF. A class may show no error at all."""

    panel: Panel
    fpf: Estimate
    tpf: Estimate
    name = "MOVER"

    def methods(self, estimate: Estimate) -> list[Method]:
        text = "The CI of each cost was recovered from Clopper and Pearson's CIs [@clopper]"
        text += " for its two rates"
        if self.panel.clustered or len(self.panel.readers) > 1:
            text += ", each on its effective number of cases [@korn_graubard]"
        return [Method(f"{text} (MOVER) [@zou_donner].")]

    def limits(self, estimate: Estimate, deviate: Values) -> Interval:
        slope, rates = estimate.index.bounds[1], (self.fpf, self.tpf)
        limits = [self._exact(rate, group, deviate) for group, rate in enumerate(rates)]
        scales = np.stack(np.broadcast_arrays(slope, 1.0), axis=-1)
        errors = scales * root(np.stack([rate.errors.own.variance for rate in rates], axis=-1))
        shared, product = np.sum(errors**2, -1) - estimate.errors.own.variance, 2 * errors.prod(-1)
        correlation = np.clip(shared / np.where(product > 0, product, np.inf), -1, 1)
        values = scales * np.stack([rate.values for rate in rates], axis=-1)
        return estimate.in_range(
            mover(values, Interval(*scales * np.stack(limits, -1)), correlation)
        )

    def _exact(self, rate: Estimate, group: int, deviate: Values) -> Interval:
        part = self.panel.of_cases(self.panel.truth == group)
        readings = part.means(part.cell_sizes[1]) * part.sizes
        share, variance = np.clip(rate.values, 0, 1), rate.errors.own.variance
        # Both variances gain that of one case, so that a class with no error counts each case once.
        units = part.fewest_units[0]
        cases = (share * (1 - share) + 1 / units) / (variance + 1 / units**2)
        if not (self.panel.clustered or len(self.panel.readers) > 1):
            cases = readings
        cases = np.minimum(cases, readings) * (deviate / rate.critical_values(deviate)) ** 2
        return exact_limits(share, cases, 1 - pvalue_of(deviate))


def source_of(
    results: Sequence[Input | Any],
    scenarios: Scenarios,
    conditions: Selection,
    model: str | None,
    rule: str,
    risks: bool | None,
    *design: Any,
) -> Source:
    """From the arguments of `compare_oop`. `design` has the further ones of `Source.of`."""
    checks.one_of(rule, ("minimum", "tangent"), "rule")
    for part in results:
        if isinstance(part, CurveSet | Empirical) and model not in (None, part.model):
            raise DataError(f"These curves are {part.model}. model= is for a study or ratings.")
    by_threshold = scenarios.axis == "threshold_probability"
    if risks is not None:
        checks.flag(risks, "risks")
    fitted = model not in (None, EMPIRICAL.name) or any(isinstance(p, CurveSet) for p in results)
    if by_threshold and (risks or (risks is None and not fitted)):
        source = Source.of(results, conditions, EMPIRICAL, *design)
        if source.has_risks and not fitted and rule == "minimum":
            return replace(source, risks=scenarios)
    if risks:
        raise DataError(
            "Acting on risks needs threshold probabilities, scores from 0 to 1, and no model or "
            "rule. Leave out risks=True (--risks) to compare the tests at their best cutoffs."
        )
    source = Source.of(results, conditions, curve_model(model or "binormal"), *design)
    if source.model == EMPIRICAL and rule != "minimum":
        raise DataError("An empirical curve has no tangent. Leave out the rule (--rule).")
    if source.model == EMPIRICAL and source.samples:
        for each in source.readings:
            if each.ratings.units.min() < 2:
                raise DataError(
                    f"{each.ratings.name!r} has a class of one case or cluster, which cannot be "
                    "resampled. Leave that condition out (--condition)."
                )
    return replace(source, rule=rule)


AT_BEST_CUTOFFS = Note(
    NoteKind.DESIGN,
    "The scores look like risks, but each test is taken at its best cutoff. For a decision curve "
    "that acts at the threshold probability itself, leave out the model.",
)
