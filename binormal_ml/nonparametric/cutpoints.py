"""The table of cutpoints: a case is called positive at the cutpoint or beyond it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.polyline import cases_at_or_above
from binormal_ml.data import checks
from binormal_ml.data.ratings import Ratings
from binormal_ml.inference.distributions import Interval
from binormal_ml.results import Columns, Note, NoteKind, Result


@dataclass(frozen=True, eq=False, repr=False)
class Cutpoints(Result):
    """Counts and their ratios, as arrays with an entry a cutpoint."""

    kind = "cutpoints"
    ratings: Ratings
    categories: Integers  # the first that each cutpoint calls positive
    prevalence: float | None = None
    confidence_level: float = 0.95
    #: What these are the best by, if they were chosen.
    criterion: str | None = None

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

    def _limits(self, right: Integers, cases: int) -> Interval:
        if self.ratings.clustered:
            return Interval(*np.full((2, len(self)), np.nan))
        from statsmodels.stats.proportion import proportion_confint

        distinct, back = np.unique(right, return_inverse=True)
        low, high = proportion_confint(distinct, cases, 1 - self.confidence_level, "beta")
        return Interval(np.atleast_1d(low)[back], np.atleast_1d(high)[back])

    @property
    def sensitivity_interval(self) -> Interval:
        """Clopper and Pearson's; NaN for clustered cases, to which it does not apply."""
        return self._limits(self.tp, self.ratings.n_positive)

    @property
    def specificity_interval(self) -> Interval:
        return self._limits(self.tn, self.ratings.n_negative)

    def at(self, cutpoint: Any) -> "Cutpoints":
        """The row for any cutpoint, whether or not a case has that value."""
        return replace(self, categories=np.array([self.ratings.scale.first_positive(cutpoint)]))

    def two_by_two(self, cutpoint: Any) -> "TwoByTwo":
        return TwoByTwo(self.at(cutpoint), checks.label_text(cutpoint))

    def best(self, slope: float | None = None) -> "Cutpoints":
        """All the cutpoints with the highest Youden index, or the least slope·FPF − TPF."""
        weight = 1.0 if slope is None else checks.positive_number(slope, "The slope")
        every = replace(self, categories=np.r_[self.categories, self.ratings.counts.shape[1]])
        cost = weight * (1 - every.specificity) - every.sensitivity
        tied = cost <= cost.min() + 1e-14 * (1 + weight)
        criterion = "Youden's index" if slope is None else f"cost at slope {weight:g}"
        return replace(self, categories=every.categories[tied], criterion=criterion)

    def columns(self) -> Columns:
        columns: Columns = {"condition": self.ratings.name, "positive_if": self.rules}
        columns |= {"tp": self.tp, "fp": self.fp, "tn": self.tn, "fn": self.fn}
        for name in ("sensitivity", "specificity"):
            low, high = getattr(self, f"{name}_interval")
            columns |= {name: getattr(self, name), f"{name}_low": low, f"{name}_high": high}
        columns |= zip(("ppv", "npv"), self.predictive_values, strict=True)
        return columns | dict(
            zip(("lr_positive", "lr_negative"), self.likelihood_ratios, strict=True)
        )

    def facts(self) -> dict[str, Any]:
        settings = ("criterion", "prevalence", "confidence_level")
        return self.columns() | {name: getattr(self, name) for name in settings}

    @property
    def notes(self) -> tuple[Note, ...]:
        if not self.ratings.clustered:
            return ()
        text = "Limits for clustered cases come from estimate(bml.Sensitivity(at_rating=...))."
        return (Note(NoteKind.REMARK, text),)


@dataclass(frozen=True, eq=False, repr=False)
class TwoByTwo(Result):
    """The 2 × 2 table at one cutpoint. `row` has what follows from it."""

    kind = "two_by_two"
    row: Cutpoints
    cutpoint: str

    def columns(self) -> Columns:
        return {
            "called": ["positive", "negative"],
            "positive": np.r_[self.row.tp, self.row.fn],
            "negative": np.r_[self.row.fp, self.row.tn],
        }

    def facts(self) -> dict[str, Any]:
        return self.columns() | self.row.facts() | {"cutpoint": self.cutpoint}
