"""The table of cutpoints: a case is called positive at the cutpoint or beyond it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.polyline import cases_at_or_above
from binormal_ml.data import checks
from binormal_ml.data.ratings import Ratings
from binormal_ml.fitting.listing import MAX_LISTED_ROWS
from binormal_ml.presentation import Block, Result, Table, percent, plain


@dataclass(frozen=True, eq=False, repr=False)
class Cutpoints(Result):
    """Counts and their ratios, as arrays with an entry a cutpoint."""

    ratings: Ratings
    categories: Integers  # the first that each cutpoint calls positive
    prevalence: float | None = None
    confidence_level: float = 0.95
    title: str = "Cutpoints"

    def __post_init__(self) -> None:
        checks.fraction(self.confidence_level, "confidence_level")
        if self.prevalence is not None:
            checks.fraction(self.prevalence, "The prevalence")

    def __len__(self) -> int:
        return len(self.categories)

    @property
    def rules(self) -> list[str]:
        """Each cutpoint in words, such as "≥ 4a"."""
        return [self.ratings.scale.rule(k) for k in self.categories]

    @cached_property
    def _called(self) -> Integers:
        return cases_at_or_above(self.ratings.counts)[:, -1 - self.categories].astype(np.int64)

    @property
    def tp(self) -> Integers:
        return self._called[1]

    @property
    def fp(self) -> Integers:
        return self._called[0]

    @property
    def tn(self) -> Integers:
        return self.ratings.n_negative - self.fp

    @property
    def fn(self) -> Integers:
        return self.ratings.n_positive - self.tp

    @property
    def sensitivity(self) -> Floats:
        return self.tp / self.ratings.n_positive

    @property
    def specificity(self) -> Floats:
        return self.tn / self.ratings.n_negative

    @property
    def likelihood_ratios(self) -> tuple[Floats, Floats]:
        """Of a positive result, and of a negative one."""
        with np.errstate(divide="ignore", invalid="ignore"):
            sensitivity, specificity = self.sensitivity, self.specificity
            return sensitivity / (1 - specificity), (1 - sensitivity) / specificity

    @property
    def predictive_values(self) -> tuple[Floats, Floats]:
        """Positive and negative, at the given prevalence or else the sample's."""
        odds = self.ratings.n_positive / self.ratings.n_negative
        if self.prevalence is not None:
            odds = self.prevalence / (1 - self.prevalence)
        positive, negative = self.likelihood_ratios
        return 1 - 1 / (1 + odds * positive), 1 / (1 + odds * negative)

    def _limits(self, right: Integers, cases: int) -> tuple[Floats, Floats]:
        if self.ratings.clustered:
            return np.full(len(self), np.nan), np.full(len(self), np.nan)
        from statsmodels.stats.proportion import proportion_confint

        distinct, back = np.unique(right, return_inverse=True)
        low, high = proportion_confint(distinct, cases, 1 - self.confidence_level, "beta")
        return np.atleast_1d(low)[back], np.atleast_1d(high)[back]

    @property
    def sensitivity_interval(self) -> tuple[Floats, Floats]:
        """Clopper and Pearson's; NaN for clustered cases, to which it does not apply."""
        return self._limits(self.tp, self.ratings.n_positive)

    @property
    def specificity_interval(self) -> tuple[Floats, Floats]:
        return self._limits(self.tn, self.ratings.n_negative)

    def at(self, cutpoint: Any) -> "Cutpoints":
        """The row for any cutpoint, whether or not a case has that value."""
        return replace(self, categories=np.array([self.ratings.scale.first_positive(cutpoint)]))

    def two_by_two(self, cutpoint: Any) -> Table:
        row = self.at(cutpoint)
        sign = "≥" if self.ratings.scale.higher_is_positive else "≤"
        columns = {
            "": ["called positive", "called negative"],
            "positive": np.r_[row.tp, row.fn],
            "negative": np.r_[row.fp, row.tn],
        }
        rule = f"{sign} {checks.label_text(cutpoint)}"
        return Table(f"{self.ratings.name!r}, positive if {rule}", columns)

    def best(self, slope: float | None = None) -> "Cutpoints":
        """All the cutpoints with the highest Youden index, or the least slope·FPF − TPF."""
        weight = 1.0 if slope is None else checks.positive_number(slope, "The slope")
        every = replace(self, categories=np.r_[self.categories, self.ratings.counts.shape[1]])
        cost = weight * (1 - every.specificity) - every.sensitivity
        tied = cost <= cost.min() + 1e-14 * (1 + weight)
        criterion = "Youden's index" if slope is None else f"cost at slope {weight:g}"
        return replace(self, categories=every.categories[tied], title=f"Best by {criterion}")

    def table(self) -> Table:
        columns: dict[str, Any] = {"positive if": self.rules}
        columns |= {"TP": self.tp, "FP": self.fp, "TN": self.tn, "FN": self.fn}
        for name in ("sensitivity", "specificity"):
            low, high = getattr(self, f"{name}_interval")
            columns |= {name: getattr(self, name), f"{name[:4]} low": low, f"{name[:4]} high": high}
        columns |= zip(("PPV", "NPV"), self.predictive_values, strict=True)
        columns |= zip(("LR+", "LR−"), self.likelihood_ratios, strict=True)
        at = (
            "the sample's prevalence"
            if self.prevalence is None
            else f"prevalence {self.prevalence:g}"
        )
        title = (
            f"{self.title}: {self.ratings.name!r} ({percent(self.confidence_level)} limits; {at})"
        )
        return Table(title, columns, dict.fromkeys(columns, 3))

    def to_frame(self) -> Any:
        return self.table().to_frame()

    def blocks(self, full: bool = False) -> list[Block]:
        if len(self) > MAX_LISTED_ROWS * (10 if full else 1):
            return [f"{self.ratings.name!r} has {len(self):,} cutpoints: too many to list."]
        note = "Limits for clustered cases come from estimate(bml.Sensitivity(at_rating=...))."
        return [self.table(), *[note] * self.ratings.clustered]

    def to_dict(self) -> dict[str, Any]:
        return plain({"prevalence": self.prevalence, **self.table().columns})
