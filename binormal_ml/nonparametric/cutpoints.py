"""The table of cutpoints: a case is called positive at the cutpoint or beyond it."""

from bisect import bisect_left
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr

from binormal_ml import text
from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.curves.indices import Sensitivity
from binormal_ml.curves.polyline import Polyline, cases_at_or_above
from binormal_ml.curves.stakes import Stakes
from binormal_ml.data import checks
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.inference import words
from binormal_ml.inference.distributions import NEGLIGIBLE, Interval, critical_value, quantile
from binormal_ml.nonparametric.choices import Criterion, not_clearly_worse
from binormal_ml.nonparametric.proportions import FN, FP, TN, TP, Proportion, Tables, ratio_limits
from binormal_ml.resampling.optimism import OPTIMISM, rechosen
from binormal_ml.results import Columns, Mark, Method, Plot, Result

_MEASURES = {
    "sensitivity": "Sensitivity, %",
    "specificity": "Specificity, %",
    "ppv": "PPV, %",
    "npv": "NPV, %",
    "lr_positive": "LR+",
    "lr_negative": "LR−",
}
#: More would hide the curve.
_MAX_MARKS = 12


@dataclass(frozen=True, eq=False, repr=False)
class Cutpoints(Result):
    """Counts and their ratios, as arrays with an entry a cutpoint.

    They are `tp`, `fp`, `tn`, `fn`, `sensitivity` and `specificity`, and those listed below.

    The limits hold for a cutpoint that was fixed beforehand. To choose one, use `best`.
    """

    kind = "cutpoints"
    ratings: Ratings
    categories: Integers  # the first that each cutpoint calls positive
    prevalence: float | None = None
    confidence_level: float = 0.95
    #: A lone cutpoint as it was given, which no case need have.
    given: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        checks.fraction(self.confidence_level, "confidence_level")
        if self.prevalence is not None:
            checks.probability(self.prevalence, "The prevalence")

    def __len__(self) -> int:
        return len(self.categories)

    @property
    def criterion(self) -> str | None:
        """What these are the best by, if they were chosen."""
        return None

    @property
    def rules(self) -> list[str]:
        """Each cutpoint in words, such as "≥ 4a"."""
        return [self.ratings.scale.rule(k, bool(self.criterion)) for k in self.categories]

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

    @cached_property
    def _tables(self) -> Tables:
        called = self._called.astype(np.float64)
        return Tables(self.ratings, self.categories, called, self.confidence_level)

    @property
    def sensitivity(self) -> Floats:
        return self._tables.share(TP, FN)

    @property
    def specificity(self) -> Floats:
        return self._tables.share(TN, FP)

    @property
    def likelihood_ratios(self) -> tuple[Floats, Floats]:
        """Of a positive result, and of a negative one."""
        with np.errstate(divide="ignore", invalid="ignore"):
            sensitivity, specificity = self.sensitivity, self.specificity
            return sensitivity / (1 - specificity), (1 - sensitivity) / specificity

    def _predicted(self, positive: Any, negative: Any) -> tuple[Floats, Floats]:
        """Bayes's rule, from the two likelihood ratios."""
        odds = self.ratings.n_positive / self.ratings.n_negative
        if self.prevalence is not None:
            odds = self.prevalence / (1 - self.prevalence)
        return 1 - 1 / (1 + odds * positive), 1 / (1 + odds * negative)

    @property
    def predictive_values(self) -> tuple[Floats, Floats]:
        """Positive and negative, at the given prevalence or else the sample's."""
        return self._predicted(*self.likelihood_ratios)

    @cached_property
    def _accuracy(self) -> tuple[Proportion, Proportion]:
        return self._tables.proportion(TP, FN), self._tables.proportion(TN, FP)

    @property
    def sensitivity_interval(self) -> Interval:
        """Clopper and Pearson's; for clustered cases, on their effective number."""
        return self._accuracy[0].limits

    @property
    def specificity_interval(self) -> Interval:
        """As `sensitivity_interval`."""
        return self._accuracy[1].limits

    @cached_property
    def likelihood_ratio_intervals(self) -> tuple[Interval, Interval]:
        """For each of `likelihood_ratios`."""
        sensitivity, specificity = self._accuracy
        return (
            ratio_limits(sensitivity, specificity.complement()),
            ratio_limits(sensitivity.complement(), specificity),
        )

    @cached_property
    def predictive_value_intervals(self) -> tuple[Interval, Interval]:
        """A given prevalence is taken as exact. The sample's own is not."""
        if self.prevalence is None:
            return self._tables.proportion(TP, FP).limits, self._tables.proportion(TN, FN).limits
        positive, negative = self._predicted(*map(np.array, self.likelihood_ratio_intervals))
        return Interval(*positive), Interval(*negative[::-1])

    def at(self, cutpoint: Any) -> "Cutpoints":
        """The row for any cutpoint, whether or not a case has that value."""
        categories = np.array([self.ratings.scale.first_positive(cutpoint)])
        given = (
            f"{'≥' if self.ratings.scale.higher_is_positive else '≤'} {checks.label_text(cutpoint)}"
        )
        return Cutpoints(
            self.ratings, categories, self.prevalence, self.confidence_level, given=given
        )

    def two_by_two(self, cutpoint: Any) -> "TwoByTwo":
        """The 2 × 2 table at any cutpoint."""
        return TwoByTwo(self.at(cutpoint), checks.label_text(cutpoint))

    def best(
        self,
        slope: float | None = None,
        *,
        cost_false_positive: float | None = None,
        cost_false_negative: float | None = None,
        sensitivity: float | None = None,
        specificity: float | None = None,
    ) -> "ChosenCutpoints":
        """Choose a cutpoint; by default, by Youden's index. Those that tie are all listed.

        Parameters
        ----------
        slope
            Choose the least slope·FPF − TPF.
        cost_false_positive, cost_false_negative
            Choose the least expected cost, at the table's prevalence.
        sensitivity, specificity
            Require at least so much of one, and choose the most of the other.
        """
        stakes = None
        if cost_false_positive is not None or cost_false_negative is not None:
            stakes = Stakes.checked(self.prevalence, cost_false_positive, cost_false_negative)
        criteria = [Criterion("expected cost", float(stakes.slope))] if stakes else []
        if slope is not None:
            slope = checks.positive_number(slope, "The slope")
            criteria.append(Criterion(f"cost at slope {slope:g}", slope))
        for measure, least in {"sensitivity": sensitivity, "specificity": specificity}.items():
            if least is not None:
                if least != 1:
                    checks.probability(least, f"The required {measure}")
                criteria.append(
                    Criterion(f"a required {measure} of {least:g}", 1.0, measure, least)
                )
        if len(criteria) > 1:
            raise DataError("Give one of a slope, the costs, a sensitivity and a specificity.")
        rule, size = criteria[0] if criteria else Criterion(), self.ratings.counts.shape[1]
        used = np.flatnonzero(self.ratings.counts.any(axis=0))
        places = rule.best(Polyline.from_counts(self.ratings.counts[:, used]))
        categories = np.r_[used, size][-1 - places[::-1]]
        return ChosenCutpoints(
            self.ratings, categories, self.prevalence, self.confidence_level, rule, stakes
        )

    def columns(self) -> Columns:
        columns: Columns = {"condition": self.ratings.name, "positive_if": self.rules}
        columns |= {"tp": self.tp, "fp": self.fp, "tn": self.tn, "fn": self.fn}
        names = ("sensitivity", "specificity", "ppv", "npv", "lr_positive", "lr_negative")
        values = (
            self.sensitivity,
            self.specificity,
            *self.predictive_values,
            *self.likelihood_ratios,
        )
        limits = (
            self.sensitivity_interval, self.specificity_interval,
            *self.predictive_value_intervals, *self.likelihood_ratio_intervals,
        )  # fmt: skip
        for name, value, (low, high) in zip(names, values, limits, strict=True):
            columns |= {name: value, f"{name}_low": low, f"{name}_high": high}
        return columns

    def facts(self) -> dict[str, Any]:
        return self.columns() | self.attributes("criterion", "prevalence", "confidence_level")

    @property
    def methods(self) -> tuple[Method, ...]:
        limits = "CIs of sensitivity and specificity were Clopper and Pearson's [@clopper]"
        if self.ratings.clustered:
            limits += ", on the effective number of cases [@korn_graubard]"
        ratios = "Those of likelihood ratios were recovered from them [@donner_zou], and those of "
        ratios += "predictive values " + (
            "followed by Bayes's rule." if self.prevalence else "were again Clopper and Pearson's."
        )
        return Method(f"{limits}."), Method(ratios)

    def _cells(self) -> dict[str, list[str]]:
        """Each measure at each cutpoint, with its limits, and with any counts that it is from."""
        columns, cells = self.columns(), {}
        counts = {"sensitivity": (self.tp, self.fn), "specificity": (self.tn, self.fp)}
        if self.prevalence is None:
            counts |= {"ppv": (self.tp, self.fp), "npv": (self.tn, self.fn)}
        for name, heading in _MEASURES.items():
            figures = np.transpose([columns[name + end] for end in ("", "_low", "_high")])
            factor, digits = (100, 1) if heading.endswith("%") else (1, 2)
            cells[heading] = [text.with_limits(a, b, c, digits) for a, b, c in factor * figures]
            if name in counts and not self.criterion:
                for i, (right, wrong) in enumerate(zip(*counts[name], strict=True)):
                    cells[heading][i] += f" [{right:,}/{right + wrong:,}]"
        return cells

    def accuracy(self, row: int = 0) -> str:
        """Such as "sensitivity was 80.0% (95% CI 56.3 to 94.3) and specificity …"."""
        sensitivity, specificity = (
            words.stated(Sensitivity(), (values[row], low[row], high[row]), self.confidence_level)
            for values, (low, high) in (
                (self.sensitivity, self.sensitivity_interval),
                (self.specificity, self.specificity_interval),
            )
        )
        return f"sensitivity was {sensitivity} and specificity {specificity}"

    def headline(self) -> list[str]:
        rule = f"{words.name_of(self.ratings.name)} {self.given or self.rules[0]}"
        return [f"With {rule} as positive, {self.accuracy()}."] * (len(self) == 1)

    def manuscript_columns(self) -> dict[str, list[str]]:
        if len(self) > 1:
            return {"Cutoff": self.rules} | self._cells()
        return self._as_an_arm({"Cutoff": self.given or self.rules[0]}, 0)

    def _as_an_arm(self, first: dict[str, str], row: int) -> dict[str, list[str]]:
        rows = first | {f"  {name}": values[row] for name, values in self._cells().items()}
        return {"": list(rows), words.headings(self.ratings.names)[0]: list(rows.values())}

    def footnote(self) -> list[str]:
        prevalence = f"a prevalence of {self.prevalence:g}" if self.prevalence else "this sample"
        key = words.limits_key(self.confidence_level)
        return [key, "Brackets hold counts.", f"Predictive values are for {prevalence}."]

    def titles(self) -> dict[str, str]:
        best = f", best by {self.criterion}" * bool(self.criterion)
        title = f"Cutoffs of {words.name_of(self.ratings.name)}{best}"
        return {"manuscript": "Diagnostic accuracy", "cutpoints": title}

    def marks(self) -> list[Mark]:
        """Each cutpoint's observed point."""
        if len(self) > _MAX_MARKS and not self.criterion:
            raise DataError(
                f"{len(self):,} cutpoints are too many to mark. Use their best() or at()."
            )
        ratings, (low, high) = self.ratings, self.specificity_interval
        points = self.fp / ratings.n_negative, self.tp / ratings.n_positive
        limits = zip(1 - high, 1 - low, *self.sensitivity_interval, strict=True)
        rows = zip(*points, self.rules, limits, strict=True)
        return [Mark(ratings.name, *row) for row in rows][:_MAX_MARKS]

    def plots(self) -> list[Plot]:
        marked = np.any(getattr(self, "advised", len(self) == 1))
        return [Plot("roc", self.ratings, {"cutoffs": [self] if marked else []})]


@dataclass(frozen=True, eq=False, repr=False)
class ChosenCutpoints(Cutpoints):
    """Cutpoints that were chosen on the data, with figures that allow for that.

    The counts are those observed. The sensitivity, the specificity and all that follows from them
    are what to expect on new cases: the choice's optimism, from 2,000 resamples with seed 0, is
    taken off, and their limits are Clopper and Pearson's for the corrected counts. `observed` has
    them without that correction.

    References
    ----------
    Efron, J Am Stat Assoc 1983;78:316.
    """

    rule: Criterion = field(default_factory=Criterion)
    stakes: Stakes | None = None

    @property
    def criterion(self) -> str:
        return self.rule.label

    @cached_property
    def observed(self) -> Cutpoints:
        return Cutpoints(self.ratings, self.categories, self.prevalence, self.confidence_level)

    @cached_property
    def _rechosen(self) -> tuple[Integers, Floats]:
        """The resamples' own choices, and the optimism."""
        return rechosen(self.ratings, self.rule.choose, self.categories.tolist())

    @cached_property
    def calls_all_alike(self) -> Booleans:
        return np.isin(self.tp + self.fp, [0, self.ratings.counts.sum()])

    @cached_property
    def _tables(self) -> Tables:
        sizes = self.ratings.class_sizes[:, np.newaxis]
        expected = np.clip(self._called - sizes * self._rechosen[1], 0, sizes)
        called = np.where(self.calls_all_alike, self._called, expected)
        return Tables(self.ratings, self.categories, called, self.confidence_level)

    @property
    def cutoff(self) -> list[Any]:
        """In the marker's own units, or the rating's label."""
        return [self.ratings.scale.cutpoint(k) for k in self.categories]

    @cached_property
    def cutoff_interval(self) -> Interval:
        """For the cutoff that the criterion would choose in the population."""
        rule = self.rule
        allowed = self._meeting(rule) if rule.required else self._rivals(rule)
        ends = np.r_[allowed, self.categories]
        return Interval(*self.ratings.scale.cutpoints_between(ends.min(), ends.max()))

    def _rivals(self, rule: Criterion) -> Integers:
        """Resamples never choose past the last case of a class, so a test adds to their range."""
        reach = critical_value(self.confidence_level, self.ratings.resampling_df)
        resampled = np.quantile(self._rechosen[0], ndtr([-reach, reach]), method="inverted_cdf")
        counts, one_sided = self.ratings.counts, float(quantile(self.confidence_level))
        return np.r_[
            resampled, not_clearly_worse(counts, self.categories[0], rule.slope, one_sided)
        ]

    def _meeting(self, rule: Criterion) -> Integers:
        """The first and the last cutpoint whose own limits allow the required value."""
        every = np.arange(self.ratings.counts.shape[1] + 1)

        def limits(category: int) -> Interval:
            row = Cutpoints(self.ratings, every[[category]], None, self.confidence_level)
            return getattr(row, f"{rule.required}_interval")

        if rule.required == "sensitivity":  # it falls as the cutpoint rises
            first = bisect_left(every, True, key=lambda k: limits(k).low[0] < rule.least) - 1
            last = bisect_left(every, True, key=lambda k: limits(k).high[0] < rule.least) - 1
        else:
            first = bisect_left(every, True, key=lambda k: limits(k).high[0] >= rule.least)
            last = bisect_left(every, True, key=lambda k: limits(k).low[0] >= rule.least)
        return np.clip([first, last], 0, every[-1])

    @property
    def slope(self) -> float:
        """By which errors are weighed: 1, unless the criterion is a cost."""
        return self.rule.slope

    @property
    def advised(self) -> Booleans:
        """False where, on new cases, a cutoff is not expected to beat calling everyone alike."""
        cost = self.slope * (1 - self.specificity) - self.sensitivity
        return cost < min(self.slope - 1, 0) - NEGLIGIBLE

    def columns(self) -> Columns:
        low, high = self.cutoff_interval
        columns = super().columns() | {
            "cutoff": self.cutoff,
            "cutoff_low": low,
            "cutoff_high": high,
            "observed_sensitivity": self.observed.sensitivity,
            "observed_specificity": self.observed.specificity,
            "advised": self.advised,
        }
        if self.stakes:
            point = 1 - self.specificity, self.sensitivity
            columns |= self.stakes.errors(*point)
            columns["expected_cost"] = self.stakes.expected_cost(*point)
        return columns

    @property
    def methods(self) -> tuple[Method, ...]:
        held = f"whose own CIs allowed the required {self.rule.required}"
        if not self.rule.required:
            held = (
                "in the percentile interval of the resamples' choices, and those that a one-sided "
                "likelihood-ratio test did not show to cost more"
            )
        chosen = Method(f"The cutoff was chosen by {self._criterion_text}.")
        own = Method(
            f"By the software's own method, the cutoff's CI held the cutoffs {held}.", True
        )
        corrected = Method("The corrected counts then stood for the observed ones.")
        return chosen, OPTIMISM, corrected, *super().methods, own

    def facts(self) -> dict[str, Any]:
        return super().facts() | (vars(self.stakes) if self.stakes else {})

    @property
    def _criterion_text(self) -> str:
        return self.criterion + (f" ({self.stakes.describe()})" if self.stakes else "")

    def _cutoff_text(self, row: int) -> str:
        low, high = (
            None
            if end in (None, -np.inf, np.inf)
            else end
            if isinstance(end, str)
            else f"{end:.7g}"
            for end in self.cutoff_interval
        )
        ends = f"{low} or more" if low else f"{high} or less" if high else "spans the whole scale"
        ends = f"{low} to {high}" if low and high else ends
        return f"{self.rules[row]} ({text.percent(self.confidence_level)} CI {ends})"

    def headline(self) -> list[str]:
        name, stakes, row = (
            words.name_of(self.ratings.name),
            self.stakes,
            int(self.advised.argmax()),
        )
        opening = f"By {self._criterion_text}"
        if not self.advised.any():
            return [
                f"{opening}, no cutoff of {name} is advised: in new patients, the best is not "
                "expected to do better than giving everyone the same result."
            ]
        sentence = f"{opening}, the cutoff for {name} was {self._cutoff_text(row)}"
        if ties := [rule for i, rule in enumerate(self.rules) if i != row]:
            sentence += f", tied with {', '.join(ties[:5])}{' and others' * (len(ties) > 5)}"
        sentence += f". Corrected for optimism, {self.accuracy(row)}."
        if stakes:
            cost = stakes.expected_cost(1 - self.specificity, self.sensitivity)[row]
            digits = text.decimals_for(min(stakes.all_negative, stakes.all_positive))
            sentence += (
                f" The expected cost per patient was {text.figure(cost, digits)}, against "
                f"{text.figure(stakes.all_negative, digits)} if all were called negative and "
                f"{text.figure(stakes.all_positive, digits)} if all were called positive."
            )
        return [sentence]

    def manuscript_columns(self) -> dict[str, list[str]]:
        row, first = int(self.advised.argmax()), f"Cutoff by {self.criterion}"
        cutoff = self._cutoff_text(row) if self.advised.any() else f"{self.rules[row]}, not advised"
        rows = {
            first: cutoff,
            "  Observed sensitivity, %": text.share(self.tp[row], self.ratings.n_positive),
            "  Observed specificity, %": text.share(self.tn[row], self.ratings.n_negative),
        }
        return self._as_an_arm(rows, row)

    def footnote(self) -> list[str]:
        key = "At a chosen cutoff, figures other than those observed are corrected for optimism."
        return [*super().footnote(), key]


@dataclass(frozen=True, eq=False, repr=False)
class TwoByTwo(Result):
    """The 2 × 2 table at one cutpoint. `row` has what follows from it."""

    kind = "two_by_two"
    row: Cutpoints
    cutpoint: str

    @property
    def methods(self) -> tuple[Method, ...]:
        return self.row.methods

    def columns(self) -> Columns:
        return {
            "called": ["positive", "negative"],
            "positive": np.r_[self.row.tp, self.row.fn],
            "negative": np.r_[self.row.fp, self.row.tn],
        }

    def facts(self) -> dict[str, Any]:
        return self.columns() | self.row.facts() | {"cutpoint": self.cutpoint}

    @property
    def confidence_level(self) -> float:
        return self.row.confidence_level

    def headline(self) -> list[str]:
        return self.row.headline()

    def manuscript_columns(self) -> dict[str, list[str]]:
        return self.row.manuscript_columns()

    def footnote(self) -> list[str]:
        return self.row.footnote()

    def table_columns(self) -> dict[str, Columns]:
        return super().table_columns() | self.row.table_columns()

    def titles(self) -> dict[str, str]:
        name = words.name_of(self.row.ratings.name)
        return self.row.titles() | {
            self.kind: f"2 × 2 table, with {name} {self.row.given} as positive"
        }

    def plots(self) -> list[Plot]:
        return self.row.plots()
