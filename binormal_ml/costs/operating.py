"""The cost of the points at which readers really operated, and what a better cutoff would save."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.costs import words
from binormal_ml.costs.sources import CostAtCutoff, Source
from binormal_ml.costs.units import InScenarios
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases
from binormal_ml.errors import DataError
from binormal_ml.inference.contrasts import Comparison, key_to
from binormal_ml.inference.distributions import Interval, critical_value, root
from binormal_ml.inference.estimate import Estimate
from binormal_ml.inference.words import Row, cell, stated, using
from binormal_ml.readers.analysis import mean_estimate
from binormal_ml.readers.covariance import of_statistic
from binormal_ml.readers.results import heights_of
from binormal_ml.resampling.bootstrap import DEFAULT_RESAMPLES
from binormal_ml.resampling.optimism import OPTIMISM
from binormal_ml.resampling.variants import Variants, tally
from binormal_ml.results import Columns, Mark, Method, Note, Plot, stacked


def cutoffs_of(source: Source, at_rating: Any) -> list[Any]:
    """For each set of readings, the rating from which it called cases positive.

    An algorithm beside readers has a scale of its own. Unless it is named, it has None.
    """
    readers = list(dict.fromkeys(c.reader for c in source.readings if c.reader is not None))
    given = at_rating if isinstance(at_rating, Mapping) else {None: at_rating}
    named = {name if name is None else checks.label_text(name): r for name, r in given.items()}
    for name in filter(None, named):
        checks.one_of(name, [*source.names, *readers], "A name in at_rating")
        if name in readers and name in source.names:
            raise DataError(f"{name!r} names both a reader and a condition. Rename one of them.")
    cutoffs, sizes = [], np.zeros((len(source.names), 2))
    for condition, reader, ratings in source.readings:
        is_algorithm = bool(readers) and reader is None
        keys = (
            [source.names[condition]]
            if is_algorithm
            else [reader or "", source.names[condition], None]
        )
        rating = next((named[key] for key in keys if named.get(key) is not None), None)
        if rating is None and len(ratings.scale.levels) == 2:
            rating = ratings.scale.levels[1]
        if rating is None and not is_algorithm:
            raise DataError(
                f"Say which rating counted as positive for {ratings.name!r}, with at_rating= "
                "(--operated-at): one for all, or one for each condition or reader by name."
            )
        if rating is not None:
            first = ratings.scale.first_positive(rating)
            sizes[condition] += ratings.counts[:, :first].sum(), ratings.counts[:, first:].sum()
        cutoffs.append(rating)
    for name, called in zip(source.names, sizes, strict=True):
        if np.count_nonzero(called) == 1:
            raise DataError(
                f"At that rating, every case of {name!r} is called alike. Give one on its scale."
            )
    return cutoffs


@dataclass(frozen=True, eq=False, repr=False)
class OperatingCosts(InScenarios):
    """Costs at the cutoffs that were really used, with no model.

    They are set against the cost, on new cases, of the cutoff that each set of readings would
    choose from these data. A negative saving means that such a choice would do harm. Arrays have
    one row per scenario and one column per condition.
    """

    kind = "operating_costs"
    #: For each set of readings; see `cutoffs_of`.
    cutoffs: list[Any]

    @property
    def _noun(self) -> str:
        return f"{words.measure(self.scenarios)} as read"

    @property
    def _grid(self) -> Floats:
        return self.slopes

    @property
    def _rows(self) -> Integers:
        return np.arange(len(self.slopes))

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self.source.panel.notes, *self.estimate.notes)

    @property
    def _is_fixed(self) -> Booleans:
        return np.array([rating is not None for rating in self.cutoffs])

    @cached_property
    def _categories(self) -> Integers:
        """(scenarios, sets of readings): the first that is called positive. Where no cutoff was
        used, it is that of the cheapest."""
        categories = np.zeros((len(self.slopes), len(self.cutoffs)), dtype=np.intp)
        for i, (_, _, ratings) in enumerate(self.source.readings):
            if self.cutoffs[i] is None:
                cheapest = Polyline.from_counts(ratings.counts).cheapest(self.slopes[:, None])
                categories[:, i] = ratings.counts.shape[1] - cheapest.ravel()
            else:
                categories[:, i] = ratings.scale.first_positive(self.cutoffs[i])
        return categories

    @cached_property
    def _on_new_cases(self) -> Floats:
        return self.source.optima(self.slopes)

    @cached_property
    def _points(self) -> Floats:
        return np.where(self._is_fixed, self.source.points_at(self._categories), self._on_new_cases)

    @cached_property
    def _cost(self) -> tuple[Estimate, list[int]]:
        estimate = self.source.at_cutoffs(self.slopes, self._categories, self._points)
        return estimate, list(self.places)

    @cached_property
    def _tests(self) -> list[Comparison]:
        return [self._test(*pair) for pair in combinations(self.places, 2)]

    def _tests_in(self, scenario: int) -> list[Comparison]:
        return self._tests

    @cached_property
    def _mean_points(self) -> Floats:
        return self.source.means(self._points)

    @property
    def sensitivity(self) -> Floats:
        return self._mean_points[1]

    @property
    def specificity(self) -> Floats:
        return 1 - self._mean_points[0]

    @property
    def _savings(self) -> Floats:
        fpf, tpf = self._points - self._on_new_cases
        return self.slopes[:, np.newaxis] * fpf - tpf

    @property
    def saving(self) -> Floats:
        """Per patient, from changing to the cutoffs that these data choose."""
        return self.scenarios.scale[:, np.newaxis] * self.source.means(self._savings)

    def _apparent_savings(self, places: list[int], cases: Cases, weights: Floats) -> Variants:
        column, savings = self.slopes[:, np.newaxis], []
        for i, place in enumerate(places):
            size = self.source.readings[place].ratings.counts.shape[1]
            curves = Polyline.from_counts(tally(cases.cells(i, size), weights, (size,)))
            fpf, tpf = np.array(curves.point_at(-1 - self._categories[0, place]))[:, np.newaxis]
            best = curves.optimum(column)
            savings.append((column * (fpf - best[0]) - (tpf - best[1])) * self._is_fixed[place])
        return Variants.of(np.transpose(savings))

    @cached_property
    def saving_interval(self) -> Interval:
        """The truly best cutoff saves more than one chosen on these cases will, and less than that
        one seems to. So the interval reaches from the one figure to the other."""
        source, index = self.source, CostAtCutoff(self.slopes[:, np.newaxis])
        measured = of_statistic(source.panel, self._apparent_savings, DEFAULT_RESAMPLES, 0, 1, None)
        seeming = mean_estimate(source.panel, index, measured, source.settings)
        variance = np.maximum(seeming.errors.own.variance, 2 * seeming.least_variance)
        reach = root(variance) * seeming.critical_values(critical_value(self.confidence_level))
        reach *= source.means(self._is_fixed.astype(float)) > 0
        limits = [source.means(self._savings) - reach, seeming.values + reach]
        return Interval(*self.scenarios.scale[:, np.newaxis] * limits)

    @cached_property
    def rules(self) -> list[str | None]:
        """Each condition's cutoff in words; None for an algorithm at its chosen one."""
        by_condition: list[set[str | None]] = [set() for _ in self.names]
        for (condition, _, ratings), rating in zip(self.source.readings, self.cutoffs, strict=True):
            sign = "≥" if ratings.scale.higher_is_positive else "≤"
            text = None if rating is None else f"{sign} {checks.label_text(rating)}"
            by_condition[condition].add(text)
        return list(map(words.shared, by_condition))

    @property
    def methods(self) -> tuple[Method, ...]:
        counted = Method("Costs were counted at the cutoffs that were used, with no model.")
        saving = Method(
            "By the software's own method, the CI of a saving ran from the lower bootstrap limit "
            "of the saving on new cases to the upper limit of the saving on these.",
            ours=True,
        )
        return (counted, *super().methods, OPTIMISM, saving)

    def columns(self) -> Columns:
        parts = []
        for i, name in enumerate(self.names):
            low, high = np.array(self.saving_interval)[..., i]
            parts.append(
                {"condition": name, "positive_if": self.rules[i] or "its best"}
                | self._at_point(self._mean_points[..., i], self.study_costs[i])
                | self.limits_of(i)._asdict()
                | {"saving": self.saving[:, i], "saving_low": low, "saving_high": high}
            )
        return stacked(parts)

    def difference_columns(self) -> Columns:
        """Each pair's difference in cost as operated, first minus second, and its own test."""
        sign, parts = self.scenarios.sign, []
        for test in self._tests:
            low, high = sign * np.array(test.confidence_interval())[::sign]
            parts.append(
                {"condition": test.names[0], "versus": test.names[1]}
                | self.scenarios.columns()
                | {"difference": sign * test.difference, "low": low, "high": high}
                | {"pvalue": test.pvalue}
            )
        return stacked(parts)

    def reader_columns(self) -> Columns:
        """One row per set of readings in each scenario."""
        return stacked(
            {"condition": self.names[condition], "reader": reader}
            | self._at_point(self._points[..., i], self.study_costs[condition])
            | {"saving": self.scenarios.scale * self._savings[:, i]}
            for i, (condition, reader, _) in enumerate(self.source.readings)
        )

    def table_columns(self) -> dict[str, Columns]:
        tables = {"differences": self.difference_columns(), "readers": self.reader_columns()}
        return super().table_columns() | tables

    def facts(self) -> dict[str, Any]:
        tables = self.table_columns()
        own = self.scenarios.facts() | tables.pop(self.kind)
        return own | self.attributes("names", "confidence_level") | tables

    def _saving_in(self, scenario: int) -> Floats:
        return np.transpose([self.saving[scenario], *np.array(self.saving_interval)[:, scenario]])

    def headline(self) -> list[str]:
        index, level = self.measured.index, self.confidence_level
        each = zip(
            self.names, self.rules, self.measured.figures[0], self._saving_in(0), strict=True
        )
        sentences = [test.sentence(0) for test in self._tests if len(self._tests) == 1] + [
            f"The {index.noun} {using(name)} ({rule}) was {stated(index, cost, level)}; the "
            "gain in new patients from changing to the best cutoff was "
            f"{stated(index, saving, level)}."
            for name, rule, cost, saving in each
            if rule
        ]
        return [] if self.scenarios.has_range else sentences

    def _details(self, scenario: int) -> list[Row]:
        savings = zip(self._saving_in(scenario), self.rules, strict=True)
        gains = (cell(self.measured.index, saving) if rule else "" for saving, rule in savings)
        return [
            words.row("  Cutoff", self, (rule or "its best" for rule in self.rules)),
            *words.point_rows(self, self._mean_points[:, scenario]),
            words.row("  Gain from the best cutoff, in new patients", self, gains),
        ]

    def footnote(self) -> list[str]:
        unadjusted = ["No p is adjusted for the number of pairs."] * (len(self._tests) > 1)
        return super().footnote() + key_to(self._tests) + unadjusted

    def heights(self, fpf: Floats) -> list[Floats]:
        """For each condition, the (readers, FPFs) TPFs of the empirical curves."""
        return heights_of(self.source.panel, (), fpf)

    def marks(self) -> list[Mark]:
        """The cutoffs that were used. Over a panel, each point is the readers' mean."""
        points = zip(self.names, *self._mean_points[:, 0], self.rules, strict=True)
        return [Mark(name, fpf, tpf, rule) for name, fpf, tpf, rule in points if rule]

    def plots(self) -> list[Plot]:
        samples = self.source.samples
        return [Plot("roc", list(samples.parts) if samples else self, {"cutoffs": [self]})]

    def titles(self) -> dict[str, str]:
        return words.TITLES | {"differences": "Differences in cost at the cutoffs that were used"}
