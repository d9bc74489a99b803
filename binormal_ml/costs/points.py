"""Where each curve's optimal operating point lies, how surely, and which cutoff reaches it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.costs import words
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


@dataclass(frozen=True, eq=False)
class Advice:
    """At each slope, the cutoff with the least fitted cost.

    A cutoff that, as observed, does worse than calling everyone alike is passed over.
    """

    ratings: Ratings
    slopes: Floats
    #: The first category that each candidate calls positive: from all positive, to none.
    categories: Integers
    #: The candidates' FPFs and TPFs, in two rows, by which they are judged.
    fitted: Floats

    @classmethod
    def of_fit(cls, thresholds: Thresholds, curve: ModelCurve, slopes: Floats) -> "Advice":
        fpf, tpf = curve.point(thresholds.cutoffs)
        categories = np.r_[0, thresholds.categories, thresholds.ratings.counts.shape[1]]
        fitted = np.array([np.r_[1, fpf, 0], np.r_[1, tpf, 0]])
        return cls(thresholds.ratings, slopes, categories, fitted)

    @classmethod
    def of_counts(cls, ratings: Ratings, slopes: Floats) -> "Advice":
        """Where no curve is fitted, the observed points speak for themselves."""
        used = np.flatnonzero(ratings.counts.any(axis=0))
        categories = np.r_[0, used[1:], ratings.counts.shape[1]]
        return cls(ratings, slopes, categories, _points(ratings, categories))

    @cached_property
    def _observed(self) -> Floats:
        return _points(self.ratings, self.categories)

    @cached_property
    def _choices(self) -> Integers:
        """The candidate of least fitted cost, and the one that is advised."""
        choices = []
        for slope in self.slopes:
            fitted, observed = [slope, -1] @ self.fitted, [slope, -1] @ self._observed
            sound = observed <= min(slope - 1, 0) + NEGLIGIBLE
            choices.append([fitted.argmin(), np.where(sound, fitted, np.inf).argmin()])
        return np.transpose(choices)

    @property
    def observed_point(self) -> Floats:
        """The FPFs and the TPFs at the advised cutoffs."""
        return self._observed[:, self._choices[1]]

    def _rules(self, choices: Integers) -> list[str]:
        scale = self.ratings.scale
        return [scale.rule(k) if k else "all positive" for k in self.categories[choices]]

    def beyond_data(self, fpf: Floats, tpf: Floats) -> Booleans:
        """Whether a point is stricter, or laxer, than every observed one."""
        curve = Polyline.from_counts(self.ratings.counts)
        inner = np.flatnonzero(~np.isin(curve.fpf + curve.tpf, (0, 2)))
        if not len(inner):
            return np.ones(len(fpf), dtype=bool)
        (least, most), (lowest, highest) = curve.fpf[inner[[0, -1]]], curve.tpf[inner[[0, -1]]]
        # Along the square's sides the FPF cannot tell points apart, and the TPF does.
        stricter = tpf < lowest - NEGLIGIBLE if least == 0 else fpf < least - NEGLIGIBLE
        laxer = tpf > highest + NEGLIGIBLE if most == 1 else fpf > most + NEGLIGIBLE
        return stricter | laxer

    def columns(self) -> Columns:
        best, advised = self._choices
        return {
            "positive_if": self._rules(advised),
            "sensitivity": self._observed[1, advised],
            "specificity": 1 - self._observed[0, advised],
            "fitted_sensitivity": self.fitted[1, advised],
            "fitted_specificity": 1 - self.fitted[0, advised],
            "passed_over": best != advised,
        }

    def notes(self, name: str) -> list[Note]:
        """Only for one slope; over several, the column `passed_over` says the same."""
        best, advised = self._choices
        if len(self.slopes) > 1 or best[0] == advised[0]:
            return []
        text = (
            f"For {name!r}, the fitted curve favours the cutoff {self._rules(best)[0]}, but on "
            "these cases it costs more than calling everyone "
            f"{'negative' if self.slopes[0] >= 1 else 'positive'}. It is not advised."
        )
        return [Note(NoteKind.REMARK, text)]


def _points(ratings: Ratings, categories: Integers) -> Floats:
    curve = Polyline.from_counts(ratings.counts)
    return np.array([curve.fpf[-1 - categories], curve.tpf[-1 - categories]])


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
    def fits(self) -> list[Fit]:
        """Of each set of readings; none for empirical curves."""
        model, readings = self.source.model, self.source.readings
        return [fit_one(each.ratings, model) for each in readings if isinstance(model, Model)]

    def heights(self, fpf: Floats) -> list[Floats]:
        """For each condition, the (readers, FPFs) TPFs."""
        return heights_of(self.source.panel, self.fits, fpf)

    @cached_property
    def _advice(self) -> dict[int, Advice]:
        advice = {}
        for i, (_, _, ratings) in enumerate([] if self.source.risks else self.source.readings):
            advice[i] = Advice.of_counts(ratings, self.slopes)
            if self.fits and (fit := self.fits[i]).has_curve and (own := fit.thresholds()):
                advice[i] = Advice.of_fit(own, fit.curves[0], self.slopes)
        return advice

    def cutoffs(self, condition: int) -> Columns | None:
        """In each scenario, the user's own cutoff with the least fitted cost, among those that on
        these cases do no worse than calling everyone alike.

        None where there are no data behind the curve, or no curve.
        """
        if (advice := self._advice.get(range(self.coordinates.shape[-1])[condition])) is None:
            return None
        columns, measure = advice.columns(), self.scenarios.measure
        if self.scenarios.stakes:
            columns[f"{measure}_at_cutoff"] = self.scenarios.outcomes(*advice.observed_point)[
                measure
            ]
        return columns | {"beyond_data": advice.beyond_data(*self.coordinates[..., condition])}

    @cached_property
    def at_advised_cutoffs(self) -> Floats:
        """The (2, scenarios, conditions) FPFs and TPFs that were observed at the advised cutoffs.

        Over a panel they are means. They are NaN where no cutoff can be advised.
        """
        points = np.full_like(self.coordinates, np.nan)
        for i, advice in self._advice.items():
            points[..., i] = advice.observed_point
        return self.source.means(self.coordinates if self.source.risks else points)

    @property
    def advice_notes(self) -> list[Note]:
        """On cutoffs that are not advised."""
        return [
            note for advice in self._advice.values() for note in advice.notes(advice.ratings.name)
        ]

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
        return stacked({"condition": name, **table} for name, table in self.by_condition().items())

    def facts(self) -> dict[str, Any]:
        settings = self.attributes("rule", "confidence_level")
        return self.scenarios.facts() | settings | {"points": self.by_condition()}

    def headline(self) -> list[str]:
        return list(words.advice(self))

    def _details(self, scenario: int) -> list[Row]:
        point = self.source.means(self.coordinates[:, scenario])[:, self.places]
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
        for name, table in self.by_condition().items():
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
        cost, corner = (
            self.slopes[:, None] * self.fpf - self.tpf,
            np.minimum(self.slopes[:, None] - 1, 0),
        )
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
            i: Advice.of_fit(thresholds, region.curve, self.slopes)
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
