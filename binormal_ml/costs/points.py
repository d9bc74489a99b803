"""Where each curve's optimal operating point lies, how surely, and which cutoff reaches it."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.costs import words
from binormal_ml.costs.scenarios import Scenarios
from binormal_ml.costs.sources import OptimalPoint, Source
from binormal_ml.costs.units import InScenarios
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.ratings import Ratings
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.fitting.models import Model
from binormal_ml.fitting.regions import Thresholds
from binormal_ml.fitting.results import Fit, fit_one
from binormal_ml.inference.distributions import NEGLIGIBLE, Interval
from binormal_ml.inference.words import Row
from binormal_ml.readers.results import heights_of
from binormal_ml.results import Columns, Mark, Method, Note, NoteKind, Plot, stacked

#: For one set of readings: the columns of its advised cutoffs, and any note on them.
Advice = tuple[Columns, list[Note]]


def _advice_for(
    scenarios: Scenarios,
    optimum: Floats,
    ratings: Ratings,
    categories: Integers,
    fitted: Floats | None,
) -> Advice:
    """At each slope, the cutoff with the least fitted cost.

    A cutoff that, as observed, does worse than calling everyone alike is passed over. Each of
    `categories` is the first that a candidate calls positive, and `fitted` has their FPFs and
    TPFs. Where no curve is fitted, the observed points speak for themselves.
    """
    curve, slopes = Polyline.from_counts(ratings.counts), scenarios.slopes
    categories = np.r_[0, categories, ratings.counts.shape[1]]
    observed = np.array([curve.fpf, curve.tpf])[:, -1 - categories]
    fitted = observed if fitted is None else np.c_[[1, 1], fitted, [0, 0]]
    choices = []
    for slope in slopes:
        costs, sound = (
            [slope, -1] @ fitted,
            [slope, -1] @ observed <= min(slope - 1, 0) + NEGLIGIBLE,
        )
        choices.append([costs.argmin(), np.where(sound, costs, np.inf).argmin()])
    best, advised = np.transpose(choices)

    def rule(choice: int) -> str:
        first = categories[choice]
        return ratings.scale.rule(first, brief=True) if first else "all positive"

    (fpf, tpf), measure = observed[:, advised], scenarios.measure
    columns = {
        "positive_if": list(map(rule, advised)),
        "sensitivity": tpf,
        "specificity": 1 - fpf,
        "fitted_sensitivity": fitted[1, advised],
        "fitted_specificity": 1 - fitted[0, advised],
        "passed_over": best != advised,
    }
    if scenarios.stakes:
        columns[f"{measure}_at_cutoff"] = scenarios.outcomes(fpf, tpf)[measure]
    columns["beyond_data"] = _beyond_data(curve, *optimum)
    text = (
        f"For {ratings.name!r}, the fitted curve favours the cutoff {rule(best[0])}, but on these "
        "cases it costs more than calling everyone "
        f"{'negative' if slopes[0] >= 1 else 'positive'}. It is not advised."
    )
    return columns, [] if best[0] == advised[0] else [Note(NoteKind.REMARK, text)]


def _beyond_data(curve: Polyline, fpf: Floats, tpf: Floats) -> Booleans:
    """Whether a point is stricter, or laxer, than every observed one."""
    inner = np.flatnonzero(~np.isin(curve.fpf + curve.tpf, (0, 2)))
    if not len(inner):
        return np.ones(len(fpf), dtype=bool)
    (least, most), (lowest, highest) = curve.fpf[inner[[0, -1]]], curve.tpf[inner[[0, -1]]]
    # Along the square's sides the FPF cannot tell points apart, and the TPF does.
    stricter = tpf < lowest - NEGLIGIBLE if least == 0 else fpf < least - NEGLIGIBLE
    laxer = tpf > highest + NEGLIGIBLE if most == 1 else fpf > most + NEGLIGIBLE
    return stricter | laxer


_ADVICE = Method(
    "By the software's own rule, the advised cutoff was the one of least estimated cost, among "
    "those that on these cases did no worse than calling everyone alike.",
    ours=True,
)


class ReaderPoints(InScenarios):
    """The optimum of each set of readings, and the cutoff that reaches it."""

    kind = "reader_points"

    @property
    def rule(self) -> str:
        return self.source.rule

    @cached_property
    def coordinates(self) -> Floats:
        """The FPFs and the TPFs: (2, scenarios, sets of readings)."""
        return self.source.optima(self.slopes)

    @cached_property
    def mean_points(self) -> Floats:
        """The same, with a last axis of conditions: over a panel, the readers' means."""
        return self.source.means(self.coordinates)[..., self.places]

    @cached_property
    def fits(self) -> list[Fit]:
        """Of each set of readings; none for empirical curves."""
        model, readings = self.source.model, self.source.readings
        return [fit_one(each.ratings, model) for each in readings if isinstance(model, Model)]

    def heights(self, fpf: Floats) -> list[Floats]:
        """For each condition, the (readers, FPFs) TPFs."""
        return heights_of(self.source.panel, self.fits, fpf)

    def _on_curve(self, place: int, thresholds: Thresholds, curve: ModelCurve) -> Advice:
        optimum, fitted = self.coordinates[..., place], np.array(curve.point(thresholds.cutoffs))
        return _advice_for(
            self.scenarios, optimum, thresholds.ratings, thresholds.categories, fitted
        )

    @cached_property
    def _advice(self) -> dict[int, Advice]:
        advice = {}
        for i, (_, _, ratings) in enumerate([] if self.source.risks else self.source.readings):
            if self.fits and (fit := self.fits[i]).has_curve and (own := fit.thresholds()):
                advice[i] = self._on_curve(i, own, fit.curves[0])
            else:
                used = np.flatnonzero(ratings.counts.any(axis=0))[1:]
                advice[i] = _advice_for(
                    self.scenarios, self.coordinates[..., i], ratings, used, None
                )
        return advice

    def cutoffs(self, condition: int) -> Columns | None:
        """In each scenario, the user's own cutoff with the least fitted cost, among those that on
        these cases do no worse than calling everyone alike.

        None where there are no data behind the curve, or no curve.
        """
        advice = self._advice.get(range(self.coordinates.shape[-1])[condition])
        return dict(advice[0]) if advice else None

    def advised(self, scenario: int) -> tuple[Floats, Floats, list[str]]:
        """For each condition, at its advised cutoff: the observed point, its `measure`, and that
        cutoff in words. Over a panel they are means. They are NaN where no cutoff is advised."""
        points, scenarios = np.full_like(self.coordinates, np.nan), self.scenarios
        for i, (columns, _) in self._advice.items():
            points[..., i] = 1 - columns["specificity"], columns["sensitivity"]
        points = self.source.means(points)[..., self.places]
        costs = scenarios.measured(
            self.slopes * points[0].T - points[1].T, self.study_costs[:, None]
        )
        rules = (
            self._tables[name].get("positive_if", "–" * len(self.slopes)) for name in self.names
        )
        cutoffs = [words.shared(each[scenario :: len(self.slopes)]) for each in rules]
        return points[:, scenario], costs[:, scenario], cutoffs

    @property
    def advice_notes(self) -> list[Note]:
        """On cutoffs that are not advised. Over several slopes, `passed_over` says the same."""
        if len(self.slopes) > 1:
            return []
        return [note for _, notes in self._advice.values() for note in notes]

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self.source.notes(self._grid), *self.advice_notes)

    @property
    def how(self) -> list[Method]:
        """How the curves, their points and the cutoffs were found."""
        return [*self.estimate.records[:1], self.source.method, *[_ADVICE] * bool(self._advice)]

    @property
    def methods(self) -> tuple[Method, ...]:
        return (*self.how, *super().methods)

    @cached_property
    def _tables(self) -> dict[str, Columns]:
        parts: dict[str, list[Columns]] = {name: [] for name in self.source.names}
        for i, (condition, reader, _) in enumerate(self.source.readings):
            fpf, tpf = self.coordinates[..., i]
            columns = {"reader": reader} | self.scenarios.columns() | {"fpf": fpf, "tpf": tpf}
            columns |= self.scenarios.outcomes(fpf, tpf)
            if self.source.risks:
                rules = [f"≥ {risk:g}" for risk in self.scenarios.positions]
                columns |= {"positive_if": rules, "sensitivity": tpf, "specificity": 1 - fpf}
            parts[self.source.names[condition]].append(columns | (self.cutoffs(i) or {}))
        return {name: stacked(tables) for name, tables in parts.items()}

    def by_condition(self) -> dict[str, Columns]:
        return {name: dict(table) for name, table in self._tables.items()}

    def columns(self) -> Columns:
        return stacked({"condition": name, **table} for name, table in self._tables.items())

    def facts(self) -> dict[str, Any]:
        settings = self.attributes("rule", "confidence_level")
        return self.scenarios.facts() | settings | {"points": self.by_condition()}

    def headline(self) -> list[str]:
        return list(words.advice(self))

    def _details(self, scenario: int) -> list[Row]:
        point = self.mean_points[:, scenario]
        swept, advised = self.scenarios.has_range, words.advice_rows(self, scenario)
        cutoff = [row | {"": "  Advised cutoff"} for row in advised[:1]]
        return words.point_rows(self, point, not swept) + (cutoff if swept else advised)

    def plots(self) -> list[Plot]:
        """The curves, with the optimal points at up to three of the slopes."""
        source, slopes = self.source, np.unique(self.slopes)
        options = {"cutoffs": [self], "confidence_level": self.confidence_level}
        if source.samples is None:
            return [Plot("roc", self, options)]
        if len(slopes) > 3:
            usual = np.intersect1d(slopes, [0.5, 1, 2])
            slopes = usual if len(usual) > 1 else slopes[[0, len(slopes) // 2, -1]]
        crowded = source.risks or (len(slopes) > 1 and len(self.names) > 3)
        options |= {"slopes": [] if crowded else slopes.tolist(), "rule": source.rule}
        return [Plot("roc", list(source.samples.parts), options)]

    def marks(self) -> list[Mark]:
        """In one scenario: the advised cutoffs; or a panel's optimal points, and their means."""
        if self.scenarios.has_range or self.source.risks:
            return []
        marks = []
        for name, table in self._tables.items():
            if self.source.readers:
                points = np.array([table["fpf"], table["tpf"]])
                marks += [Mark(name, fpf, tpf, "") for fpf, tpf in points.T]
                marks.append(Mark(name, *points.mean(axis=1), "mean"))  # type: ignore[call-arg]
            elif "positive_if" in table:
                fpf, tpf = 1 - table["specificity"][0], table["sensitivity"][0]
                marks += [Mark(name, fpf, tpf, table["positive_if"][0])] * bool(0 < fpf + tpf < 2)
        return marks


class OptimalPoints(ReaderPoints):
    """Of fitted or given curves. Arrays have one row per scenario and one column per condition."""

    kind = "optimal_points"

    @property
    def curves(self) -> CurveSet:
        assert self.source.curves is not None
        return self.source.curves

    @property
    def fpf(self) -> Floats:
        """Of each optimum."""
        return self.coordinates[0]

    @property
    def tpf(self) -> Floats:
        """Of each optimum."""
        return self.coordinates[1]

    @property
    def at_corner(self) -> Booleans:
        """Where calling everyone alike costs least."""
        return (self.fpf == self.tpf) & (self.fpf * (1 - self.fpf) == 0)

    @property
    def in_hook(self) -> Booleans:
        """Where a binormal curve's hook decides the optimum: no point on it beats a corner."""
        slopes = self.slopes[:, np.newaxis]
        cost, corner = slopes * self.fpf - self.tpf, np.minimum(slopes - 1, 0)
        return (cost >= corner) & isinstance(self.curves.curves, BinormalCurve)

    @property
    def fpf_interval(self) -> Interval:
        """The optimum's range of FPF, over the curves that the likelihood allows."""
        return self._intervals[0]

    @property
    def tpf_interval(self) -> Interval:
        """The same for its TPF."""
        return self._intervals[1]

    @cached_property
    def _intervals(self) -> tuple[Interval, Interval]:
        """The optimum's range over the curves that the data allow, even if it jumps to a corner."""
        curves = replace(self.curves, small_sample=True)  # its place has no classical limits
        place = curves.estimate_of(OptimalPoint(self.slopes[:, np.newaxis], self.rule))
        fpf, tpf = np.split(np.array(place.limits(self.confidence_level)), 2, axis=1)
        return Interval(*fpf), Interval(*tpf)

    @cached_property
    def _advice(self) -> dict[int, Advice]:
        return {
            i: self._on_curve(i, thresholds, region.curve)
            for i, region in enumerate(self.curves.regions)
            if (thresholds := region.decision_thresholds) is not None
        }

    @cached_property
    def _tables(self) -> dict[str, Columns]:
        tables = {}
        for i, name in enumerate(self.source.names):
            columns, point = self.scenarios.columns(), self.coordinates[..., i]
            for axis, values, limits in zip(("fpf", "tpf"), point, self._intervals, strict=True):
                columns[axis] = values
                columns |= {f"{axis}_low": limits.low[:, i], f"{axis}_high": limits.high[:, i]}
            columns |= self.scenarios.outcomes(*point) if self.scenarios.stakes else {}
            tables[name] = columns | (self.cutoffs(i) or {}) | {"in_hook": self.in_hook[:, i]}
        return tables


def points_of(source: Source, *fields: Any) -> ReaderPoints:
    return (OptimalPoints if source.curves else ReaderPoints)(source, *fields)
