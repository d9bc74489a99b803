"""Three or more conditions: which is cheapest, and which cannot be told from it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.costs.comparison import OOPComparison
from binormal_ml.costs.priced import PricedSweep
from binormal_ml.inference.contrasts import pairs_of
from binormal_ml.results import Columns, stacked


@dataclass(frozen=True, eq=False, repr=False)
class OOPRanking(PricedSweep):
    """Conditions ranked by cost in each scenario.

    Which condition is cheapest is found from the data, so a comparison with it might have been
    that of any pair. Limits and p-values therefore allow for all the pairs, by Bonferroni's rule.
    """

    kind = "oop_ranking"

    @cached_property
    def pairwise(self) -> tuple[OOPComparison, ...]:
        """Each pair's own comparison, with no allowance for the other pairs."""
        return self._pairs_at(self.confidence_level)

    @cached_property
    def adjusted_pairwise(self) -> tuple[OOPComparison, ...]:
        """The same at the confidence level with which they all hold together."""
        return self._pairs_at(1 - (1 - self.confidence_level) / len(self.pairwise))

    def _pairs_at(self, level: float) -> tuple[OOPComparison, ...]:
        return tuple(
            OOPComparison(
                self.sweep, self.scenarios, (self.places[i], self.places[j]),
                self.study_costs[[i, j]], level,
            )
            for i, j in pairs_of(len(self.names))
        )  # fmt: skip

    @cached_property
    def _leaders(self) -> Integers:
        return np.nan_to_num(self.expected_cost, nan=np.inf).argmin(axis=1)

    @property
    def cheapest(self) -> list[str]:
        """In each scenario, the condition with the least estimated cost."""
        return [self.names[i] for i in self._leaders]

    @cached_property
    def _against_cheapest(self) -> Floats:
        """Each condition less the cheapest: the difference, its limits, and the two p-values."""
        count = len(self.names)
        table = np.full((5, len(self.slopes), count, count), np.nan)
        for (i, j), pair in zip(pairs_of(count), self.adjusted_pairwise, strict=True):
            low, high = pair.confidence_interval()
            pvalues = np.array([pair.pvalue, pair.simultaneous_pvalue]) * len(self.pairwise)
            table[..., i, j] = pair.difference, low, high, *np.minimum(pvalues, 1)
            table[..., j, i] = -pair.difference, -high, -low, *np.minimum(pvalues, 1)
        return np.take_along_axis(table, self._leaders[None, :, None, None], axis=-1)[..., 0]

    @property
    def costs_more(self) -> Booleans:
        """Whether each condition is shown to cost more than the cheapest, in each scenario."""
        return self._against_cheapest[1] > 0

    @property
    def contenders(self) -> list[tuple[str, ...]]:
        """In each scenario, the other conditions that cannot be told from the cheapest."""
        return [
            tuple(name for i, name in enumerate(self.names) if i != leader and not shown[i])
            for leader, shown in zip(self._leaders, self.costs_more, strict=True)
        ]

    def dearer_ranges(self) -> dict[str, list[tuple[float, float]]]:
        """For each condition, the first and last slope of each run of scenarios in which it is
        shown to cost more than the cheapest."""
        order = np.argsort(self.slopes)
        ranges: dict[str, list[tuple[float, float]]] = {name: [] for name in self.names}
        for name, shown in zip(self.names, self.costs_more.T, strict=True):
            for is_shown, rows in groupby(order, shown.__getitem__):
                if is_shown:
                    slopes = self.slopes[list(rows)]
                    ranges[name].append((float(slopes[0]), float(slopes[-1])))
        return ranges

    def columns(self) -> Columns:
        """A row for each condition in each scenario, set against the cheapest there."""
        headings = ("difference", "low", "high", "adjusted_pvalue", "simultaneous_pvalue")
        parts = []
        for i, name in enumerate(self.names):
            verdict = np.where(self.costs_more[:, i], "costs more", "cannot be told apart")
            parts.append(
                {"condition": name, "versus": self.cheapest}
                | self.scenarios.columns()
                | {"fpf": self.fpf[:, i], "tpf": self.tpf[:, i]}
                | self.outcomes_of(i)
                | dict(zip(headings, self._against_cheapest[..., i], strict=True))
                | {"verdict": np.where(self._leaders == i, "cheapest", verdict).tolist()}
            )
        return stacked(parts)

    def facts(self) -> dict[str, Any]:
        return super().facts() | {
            "cheapest": self.cheapest,
            "contenders": self.contenders,
            "cheapest_ranges": [stretch._asdict() for stretch in self.cheapest_ranges],
            "pairwise": [
                pair.columns()
                | pair.band_columns()
                | {"significant_ranges": pair.ranges_as_facts()}
                for pair in self.pairwise
            ],
        }
