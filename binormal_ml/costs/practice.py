"""The cost of the points at which readers really operated, and what a better cutoff would save."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Booleans, Floats
from binormal_ml.costs.groups import Group, MeanContrast, MeanCosts
from binormal_ml.costs.new_cases import NewCases
from binormal_ml.costs.scenarios import Scenarios
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.inference.contrasts import pairs_of
from binormal_ml.inference.distributions import Interval, as_deviate, critical_value, pvalue_of
from binormal_ml.results import Columns, Note, Result, stacked


def cutoffs_of(group: Group, at_rating: Any) -> list[Any]:
    """For each set of readings, the rating from which it called cases positive.

    An algorithm beside readers has a scale of its own. Unless it is named, it has None.
    """
    readers = list(dict.fromkeys(c.reader for c in group.columns if c.reader is not None))
    given = at_rating if isinstance(at_rating, Mapping) else {None: at_rating}
    named = {name if name is None else checks.label_text(name): r for name, r in given.items()}
    for name in filter(None, named):
        checks.one_of(name, [*group.names, *readers], "A name in at_rating")
        if name in readers and name in group.names:
            raise DataError(f"{name!r} names both a reader and a condition. Rename one of them.")
    cutoffs, sizes = [], np.zeros((len(group.names), 2))
    for condition, reader, ratings in group.columns:
        is_algorithm = bool(readers) and reader is None
        keys = (
            [group.names[condition]]
            if is_algorithm
            else [reader or "", group.names[condition], None]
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
    for name, called in zip(group.names, sizes, strict=True):
        if np.count_nonzero(called) == 1:
            raise DataError(
                f"At that rating, every case of {name!r} is called alike. Give one on its scale."
            )
    return cutoffs


@dataclass(frozen=True, eq=False, repr=False)
class OperatingCosts(Result):
    """Costs at the cutoffs that were really used, with no model.

    They are set against the cost, on new cases, of the cutoff that each set of readings would
    choose from these data. A negative saving means that such a choice would do harm. Arrays have a
    row a scenario and a column a condition.
    """

    kind = "operating_costs"
    group: Group
    scenarios: Scenarios
    #: For each set of readings; see `cutoffs_of`.
    cutoffs: list[Any]
    study_costs: Floats
    confidence_level: float

    @property
    def names(self) -> tuple[str, ...]:
        return self.group.names

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.group.notes

    @cached_property
    def categories(self) -> list[int | None]:
        return [
            None if rating is None else column.ratings.scale.first_positive(rating)
            for column, rating in zip(self.group.columns, self.cutoffs, strict=True)
        ]

    @property
    def _is_fixed(self) -> Booleans:
        return np.array([rating is not None for rating in self.cutoffs])

    @cached_property
    def _new_cases(self) -> NewCases:
        return NewCases.of(self.group, self.scenarios.slopes, [k or 0 for k in self.categories])

    @cached_property
    def _points(self) -> Floats:
        points = self._new_cases.points.copy()
        for i, (column, category) in enumerate(
            zip(self.group.columns, self.categories, strict=True)
        ):
            if category is not None:
                point = Polyline.from_counts(column.ratings.counts).point_at(-1 - category)
                points[..., i] = np.reshape(point, (2, 1))
        return points

    @cached_property
    def _replicates(self) -> list[Floats]:
        new, slopes = self._new_cases, self.scenarios.slopes[:, np.newaxis]
        return [
            least if category is None else slopes * fpf - tpf
            for category, least, (fpf, tpf) in zip(
                self.categories, new.least_costs, new.at_fixed, strict=True
            )
        ]

    @cached_property
    def _operated(self) -> MeanCosts:
        new = self._new_cases
        added = new.variance_of_choice * ~self._is_fixed
        return new.mean_costs(new.costs_of(self._points), self._replicates, added)

    @cached_property
    def _saved(self) -> MeanCosts:
        new = self._new_cases
        replicates = [a - b for a, b in zip(self._replicates, new.least_costs, strict=True)]
        added = new.variance_of_choice * self._is_fixed
        return new.mean_costs(new.costs_of(self._points - new.points), replicates, added)

    @property
    def sensitivity(self) -> Floats:
        return self.group.means(self._points[1])

    @property
    def specificity(self) -> Floats:
        return 1 - self.group.means(self._points[0])

    @property
    def saving(self) -> Floats:
        """A patient, from changing to the cutoffs that these data choose."""
        return self.scenarios.scale[:, np.newaxis] * self._saved.analysis.means

    @cached_property
    def saving_interval(self) -> Interval:
        """The truly best cutoff saves more than one chosen on these cases will, and less than that
        one seems to. So the interval reaches from the one figure to the other."""
        new, conditions = self._new_cases, range(len(self.names))
        low, high = np.stack([self._limits(self._saved.contrast(i)) for i in conditions], axis=-1)
        optimism = self.group.means(new.costs_of(new.points - new.apparent) * self._is_fixed)
        return Interval(*self.scenarios.scale[:, np.newaxis] * [low, high + optimism])

    def _limits(self, contrast: MeanContrast) -> Floats:
        return np.array(contrast.limits(critical_value(self.confidence_level, contrast.df)))

    @cached_property
    def rules(self) -> list[str | None]:
        """Each condition's cutoff in words; None for an algorithm at its chosen one."""
        by_condition: list[set[str | None]] = [set() for _ in self.names]
        for (condition, _, ratings), rating in zip(self.group.columns, self.cutoffs, strict=True):
            sign = "≥" if ratings.scale.higher_is_positive else "≤"
            text = None if rating is None else f"{sign} {checks.label_text(rating)}"
            by_condition[condition].add(text)
        return [each.pop() if len(each) == 1 else "each reader's own" for each in by_condition]

    def columns(self) -> Columns:
        scenarios, parts = self.scenarios, []
        for i, name in enumerate(self.names):
            sensitivity, specificity = self.sensitivity[:, i], self.specificity[:, i]
            cost = np.clip(self._limits(self._operated.contrast(i)), -1, scenarios.slopes)
            limits = np.sort(scenarios.measured(cost, self.study_costs[i]), axis=0)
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
        for i, j in pairs_of(len(self.names)):
            contrast, extra = (
                self._operated.contrast(i, j),
                self.study_costs[i] - self.study_costs[j],
            )
            low, high = scale * self._limits(contrast) + extra
            deviate = as_deviate(contrast.statistic(-extra / scale), contrast.df)
            parts.append(
                {"condition": self.names[i], "versus": self.names[j]}
                | self.scenarios.columns()
                | {"difference": scale * contrast.value + extra, "low": low, "high": high}
                | {"pvalue": pvalue_of(deviate, "two-sided")}
            )
        return stacked(parts)

    def reader_columns(self) -> Columns:
        """A row for each set of readings in each scenario."""
        new, scenarios, parts = self._new_cases, self.scenarios, []
        saving = scenarios.scale[:, np.newaxis] * new.costs_of(self._points - new.points)
        for i, (condition, reader, _) in enumerate(self.group.columns):
            fpf, tpf = self._points[..., i]
            parts.append(
                {"condition": self.names[condition], "reader": reader}
                | scenarios.columns()
                | {"sensitivity": tpf, "specificity": 1 - fpf}
                | scenarios.outcomes(fpf, tpf, self.study_costs[condition])
                | {"saving": saving[:, i]}
            )
        return stacked(parts)

    def facts(self) -> dict[str, Any]:
        return {
            **self.scenarios.facts(),
            **self.columns(),
            "names": self.names,
            "confidence_level": self.confidence_level,
            "differences": self.difference_columns(),
            "readers": self.reader_columns(),
        }
