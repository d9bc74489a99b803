"""The cost of the points at which readers really operated, and what a better cutoff would save."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.costs import words
from binormal_ml.costs.scenarios import Scenarios
from binormal_ml.costs.sources import CostAtCutoff, Source
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases
from binormal_ml.errors import DataError
from binormal_ml.inference.distributions import Interval, critical_value, pvalue_of, root
from binormal_ml.inference.estimate import Estimate
from binormal_ml.readers.analysis import mean_estimate
from binormal_ml.readers.covariance import of_statistic
from binormal_ml.resampling.bootstrap import DEFAULT_RESAMPLES
from binormal_ml.resampling.optimism import OPTIMISM
from binormal_ml.resampling.variants import Variants, tally
from binormal_ml.results import Columns, Method, Note, Result, stacked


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
class OperatingCosts(Result):
    """Costs at the cutoffs that were really used, with no model.

    They are set against the cost, on new cases, of the cutoff that each set of readings would
    choose from these data. A negative saving means that such a choice would do harm. Arrays have
    one row per scenario and one column per condition.
    """

    kind = "operating_costs"
    source: Source
    scenarios: Scenarios
    #: For each set of readings; see `cutoffs_of`.
    cutoffs: list[Any]
    study_costs: Floats
    confidence_level: float

    @property
    def names(self) -> tuple[str, ...]:
        return self.source.names

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*self.source.panel.notes, *self.estimate.notes)

    @property
    def _is_fixed(self) -> Booleans:
        return np.array([rating is not None for rating in self.cutoffs])

    @cached_property
    def _chosen(self) -> Integers:
        """(scenarios, sets of readings): the first category that the cheapest cutoff calls."""
        tables, column = (
            [each.ratings.counts for each in self.source.readings],
            self.scenarios.slopes[:, None],
        )
        return np.hstack(
            [t.shape[1] - Polyline.from_counts(t).cheapest(column).reshape(-1, 1) for t in tables]
        )

    @cached_property
    def _categories(self) -> Integers:
        pairs = zip(self.source.readings, self.cutoffs, strict=True)
        fixed = [0 if at is None else each.ratings.scale.first_positive(at) for each, at in pairs]
        return np.where(self._is_fixed, fixed, self._chosen)

    @cached_property
    def _on_new_cases(self) -> Floats:
        return self.source.optima(self.scenarios.slopes)

    @cached_property
    def _points(self) -> Floats:
        return np.where(self._is_fixed, self.source.points_at(self._categories), self._on_new_cases)

    def _cost(self, points: Floats) -> Floats:
        return self.scenarios.slopes[:, np.newaxis] * points[0] - points[1]

    @cached_property
    def estimate(self) -> Estimate:
        """Of slope·FPF − TPF as operated, before any units."""
        return self.source.at_cutoffs(self.scenarios.slopes, self._categories, self._points)

    @property
    def sensitivity(self) -> Floats:
        return self.source.means(self._points[1])

    @property
    def specificity(self) -> Floats:
        return 1 - self.source.means(self._points[0])

    @property
    def _savings(self) -> Floats:
        return self._cost(self._points - self._on_new_cases)

    @property
    def saving(self) -> Floats:
        """Per patient, from changing to the cutoffs that these data choose."""
        return self.scenarios.scale[:, np.newaxis] * self.source.means(self._savings)

    def _apparent_savings(self, places: list[int], cases: Cases, weights: Floats) -> Variants:
        column, savings = self.scenarios.slopes[:, np.newaxis], []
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
        source, index = self.source, CostAtCutoff(self.scenarios.slopes[:, np.newaxis])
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
        return [each.pop() if len(each) == 1 else "each reader's own" for each in by_condition]

    @property
    def methods(self) -> tuple[Method, ...]:
        pairs = combinations(range(len(self.names)), 2)
        tests = [method for pair in pairs for method in self.estimate.contrast(*pair).methods()]
        counted = Method("Costs were counted at the cutoffs that were used, with no model.")
        saving = Method(
            "By the software's own method, the CI of a saving ran from the lower bootstrap limit "
            "of the saving on new cases to the upper limit of the saving on these.",
            ours=True,
        )
        return tuple(dict.fromkeys((counted, *self.estimate.methods, *tests, OPTIMISM, saving)))

    def columns(self) -> Columns:
        scenarios, parts = self.scenarios, []
        costs = np.array(self.estimate.limits(self.confidence_level))
        for i, name in enumerate(self.names):
            sensitivity, specificity = self.sensitivity[:, i], self.specificity[:, i]
            limits = np.sort(scenarios.measured(costs[..., i], self.study_costs[i]), axis=0)
            low, high = np.array(self.saving_interval)[..., i]
            parts.append(
                {"condition": name, "positive_if": self.rules[i] or "its best"}
                | scenarios.columns()
                | {"sensitivity": sensitivity, "specificity": specificity}
                | scenarios.outcomes(1 - specificity, sensitivity, self.study_costs[i])
                | Interval(*limits)._asdict()
                | {"saving": self.saving[:, i], "saving_low": low, "saving_high": high}
            )
        return stacked(parts)

    def difference_columns(self) -> Columns:
        """Each pair's difference in cost as operated, first minus second, and its own test."""
        scale, parts = self.scenarios.scale, []
        for i, j in combinations(range(len(self.names)), 2):
            contrast, extra = (
                self.estimate.contrast(i, j),
                self.study_costs[i] - self.study_costs[j],
            )
            low, high = scale * contrast.limits(critical_value(self.confidence_level)) + extra
            parts.append(
                {"condition": self.names[i], "versus": self.names[j]}
                | self.scenarios.columns()
                | {"difference": scale * contrast.value + extra, "low": low, "high": high}
                | {"pvalue": pvalue_of(contrast.deviate(-extra / scale))}
            )
        return stacked(parts)

    def reader_columns(self) -> Columns:
        """One row per set of readings in each scenario."""
        scenarios, parts = self.scenarios, []
        for i, (condition, reader, _) in enumerate(self.source.readings):
            fpf, tpf = self._points[..., i]
            parts.append(
                {"condition": self.names[condition], "reader": reader}
                | scenarios.columns()
                | {"sensitivity": tpf, "specificity": 1 - fpf}
                | scenarios.outcomes(fpf, tpf, self.study_costs[condition])
                | {"saving": scenarios.scale * self._savings[:, i]}
            )
        return stacked(parts)

    def table_columns(self) -> dict[str, Columns]:
        tables = {"differences": self.difference_columns(), "readers": self.reader_columns()}
        return super().table_columns() | tables

    def facts(self) -> dict[str, Any]:
        tables = self.table_columns()
        own = self.scenarios.facts() | tables.pop(self.kind)
        return own | self.attributes("names", "confidence_level") | tables

    def headline(self) -> list[str]:
        return list(words.operating_headline(self))

    def manuscript_columns(self) -> dict[str, list[str]]:
        return words.operating_table(self)

    def brief_columns(self) -> dict[str, list[str]]:
        return words.operating_table(self, brief=True)

    def footnote(self) -> list[str]:
        return words.footnote(self)

    def titles(self) -> dict[str, str]:
        return words.TITLES | {"differences": "Differences in cost at the cutoffs that were used"}
