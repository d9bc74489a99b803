"""Hypotheses about two or more conditions, and their tests, for an estimate from any source."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from binormal_ml import text
from binormal_ml.arrays import Booleans, Floats, Values
from binormal_ml.curves.indices import Index
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.inference import words
from binormal_ml.inference.distributions import ALTERNATIVES, Interval, Test, pvalue_of, quantile
from binormal_ml.inference.estimate import Contrast, Estimate, plainly
from binormal_ml.results import Columns, Method, Note, Plot, Result, stacked
from binormal_ml.text import capitalised, percent

Pair = tuple[int, int]
#: statsmodels' name for each adjustment, and whose method it is.
ADJUSTMENTS = {
    "holm": "Holm",
    "bonferroni": "Bonferroni",
    "sidak": "Šidák",
    "hommel": "Hommel",
    "fdr_bh": "Benjamini and Hochberg",
    "none": "",
}


@dataclass(frozen=True)
class Hypothesis:
    """What is tested about first minus second. A margin asks if the first is not inferior."""

    alternative: str = "two-sided"
    margin: float | None = None
    confidence_level: float = 0.95

    @classmethod
    def checked(
        cls, index: Index, alternative: str | None, margin: float | None, confidence_level: float
    ) -> Self:
        checks.fraction(confidence_level, "confidence_level")
        checks.one_of(alternative or "two-sided", ALTERNATIVES, "alternative")
        if margin is None:
            return cls(alternative or "two-sided", None, confidence_level)
        better = "greater" if index.higher_is_better else "less"
        if alternative not in (None, better):
            raise DataError(
                f"A margin tests that the first condition is not inferior, which for the "
                f"{index.noun} is alternative={better!r}. Leave the alternative out, or exchange "
                "the conditions."
            )
        low, high = index.bounds
        if (margin := checks.positive_number(margin, "The margin")) >= high - low:
            raise DataError(
                f"The margin is {margin:g}, but the {index.noun} spans only {high - low:g}. Give "
                "it in those units: five points of AUC are 0.05."
            )
        return cls(better, margin, confidence_level)

    @property
    def null_value(self) -> float:
        if self.margin is None:
            return 0.0
        return self.margin if self.alternative == "less" else -self.margin

    @property
    def alpha(self) -> float:
        """The level of the test. A margin is judged by one limit of the two-sided interval."""
        return (1 - self.confidence_level) / (1 if self.margin is None else 2)

    @property
    def open_ended(self) -> bool:
        """Whether the interval is one-sided."""
        return self.alternative != "two-sided" and self.margin is None

    def method(self, index: Index) -> Method:
        if self.margin is None:
            sides = "one-sided" if self.open_ended else "two-sided"
            return Method(
                f"Tests of {index.noun} were {sides}, at the {percent(self.alpha)} level.",
                about=index.noun,
            )
        return Method(
            f"Non-inferiority in {index.noun}, with a margin of {self.margin:g}, was judged by the "
            f"limit of the two-sided {percent(self.confidence_level)} CI (a one-sided test at the "
            f"{percent(self.alpha)} level)."
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Result):
    """The difference between two conditions, first minus second, and its test.

    For a batch of fits, each figure is an array with one entry per pair of tables. A degenerate
    fit has no value, and so there is no `difference` or `standard_error`; its interval and its
    test still hold.

    Attributes
    ----------
    estimate
        The index in every condition, with its own interval.
    adjusted_pvalue
        Among several comparisons, the p-value that allows for the others.
    directed
        False if nothing said which condition is the new one. A margin is then also tested the
        other way round, in `reverse`.
    tested
        False if an earlier endpoint of a fixed sequence failed, so that nothing can be claimed.
    """

    kind = "comparison"

    estimate: Estimate
    pair: Pair
    hypothesis: Hypothesis
    adjusted_pvalue: float | Floats | None = None
    directed: bool = True
    tested: bool = True

    @cached_property
    def contrast(self) -> Contrast:
        return self.estimate.contrast(*self.pair, self.hypothesis.margin is not None)

    @property
    def index(self) -> Index:
        return self.estimate.index

    @property
    def names(self) -> tuple[str, str]:
        return self.estimate.names[self.pair[0]], self.estimate.names[self.pair[1]]

    @property
    def values(self) -> tuple[Values, Values]:
        """The index in each of the two conditions."""
        first, second = (plainly(self.estimate.values[..., i]) for i in self.pair)
        return first, second

    @property
    def method(self) -> str:
        return self.estimate.method

    @property
    def methods(self) -> tuple[Method, ...]:
        return (*self.estimate.methods, *methods_for(self.directions))

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.estimate.notes

    @cached_property
    def classical(self) -> Self:
        """By the published large-sample formulas, such as CORROC2's, Halpern's or DeLong's."""
        estimate = self.estimate.classical
        if estimate is self.estimate:
            return self
        return replace(self, estimate=estimate, adjusted_pvalue=None)

    @cached_property
    def reverse(self) -> Self:
        """The same comparison with the conditions exchanged."""
        return replace(self, pair=self.pair[::-1], adjusted_pvalue=None)

    @property
    def difference(self) -> float | Floats:
        return plainly(self.contrast.value)

    @property
    def standard_error(self) -> float | Floats:
        return plainly(self.contrast.standard_error)

    @cached_property
    def deviate(self) -> float | Floats:
        """The normal deviate that has the test's p-value."""
        return self.contrast.deviate(self.hypothesis.null_value)

    @property
    def statistic(self) -> float | Floats:
        """A normal deviate, or Student's t where `df` is finite."""
        contrast, null = self.contrast, self.hypothesis.null_value
        return plainly(contrast.statistic(null) if contrast.is_wald else self.deviate)

    @property
    def df(self) -> float | Floats:
        """Of Student's t; infinite where the statistic is a normal deviate."""
        return plainly(self.contrast.df)

    @property
    def pvalue(self) -> float | Floats:
        """One-sided if there is a margin or a one-sided alternative."""
        return plainly(pvalue_of(self.deviate, self.hypothesis.alternative))

    @property
    def significant(self) -> bool | Booleans:
        """Whether the difference, or with a margin non-inferiority, is shown."""
        return (self._shown_pvalue < self.hypothesis.alpha) & self.tested

    @property
    def verdict(self) -> str | NDArray[np.str_]:
        """The outcome in a word or two, as tables have it."""
        words = "significant", "not significant"
        if self.hypothesis.margin is not None:
            words = "non-inferior", "non-inferiority not shown"
        verdict = np.where(self.significant, *words) if self.tested else "not tested"
        return plainly(np.where(np.isnan(self.pvalue), "no test", verdict))

    def confidence_interval(self, confidence_level: float | None = None) -> Interval:
        """For the difference; open at one end under a one-sided alternative with no margin."""
        hypothesis = self.hypothesis
        level = hypothesis.confidence_level if confidence_level is None else confidence_level
        checks.fraction(level, "confidence_level")
        low, high = self.contrast.limits(
            quantile(level if hypothesis.open_ended else (1 + level) / 2)
        )
        if hypothesis.open_ended:
            endless = np.full_like(low, np.inf)
            low, high = (low, endless) if hypothesis.alternative == "greater" else (-endless, high)
        return Interval(plainly(low), plainly(high))

    def columns(self) -> Columns:
        columns: Columns = {"condition": self.names[0], "versus": self.names[1]}
        columns["index"] = self.index.label
        columns |= self.attributes("difference", "standard_error")
        columns |= self.confidence_interval()._asdict() | self.attributes(
            "statistic", "df", "pvalue"
        )
        if self.adjusted_pvalue is not None:
            columns |= self.attributes("adjusted_pvalue")
        if self.hypothesis.margin is not None:
            columns |= {"margin": self.hypothesis.margin, "verdict": self.verdict}
        return columns

    @property
    def directions(self) -> tuple[Self, ...]:
        """Itself, and its reverse if a margin has no stated direction."""
        return (self,) if self.directed or self.hypothesis.margin is None else (self, self.reverse)

    def table_columns(self) -> dict[str, Columns]:
        differences = stacked(test.columns() for test in self.directions)
        tables = {"estimates": self.estimate.columns(), "differences": differences}
        return tables | ({} if self.classical is self else {"classical": self.classical.columns()})

    def facts(self) -> dict[str, Any]:
        fields = ("names", "values", "adjusted_pvalue", "verdict", "method", "conclusion")
        facts = self.columns() | vars(self.hypothesis) | self.attributes(*fields)
        if len(self.directions) > 1:
            facts["reverse"] = self.reverse.columns()
        return facts | {"classical": None if self.classical is self else self.classical}

    def _finding(self, at: words.At) -> str:
        first, second = map(words.using, self.names)
        between = "between " + text.series(map(words.name_of, self.names))
        deviate, significant = self._figures[at][-2], self._figures[at][-1] < self.hypothesis.alpha
        if not self.tested:
            return f"was not tested {between}, as an earlier endpoint failed"
        if np.isnan(deviate):
            return f"could not be compared {between}"
        verb = "was" if significant else "was not shown to be"
        if self.hypothesis.margin is not None:
            return f"{first} {verb} non-inferior to that {second} ({self._margin()})"
        if self.hypothesis.open_ended:
            higher = self.hypothesis.alternative == "greater"
        elif significant:
            higher = deviate > 0
        else:
            return f"did not differ significantly {between}"
        return f"{verb} {'higher' if higher else 'lower'} {first} than {second}"

    def _margin(self) -> str:
        margin = abs(self.hypothesis.null_value)
        points = words.is_percentage(self.index)
        return f"margin {100 * margin:g} points" if points else f"margin {margin:g}"

    @cached_property
    def _figures(self) -> Floats:
        figures = [self.difference, *self.confidence_interval(), self.deviate, self._shown_pvalue]
        return np.stack(figures, axis=-1)

    def _scaled(self, at: words.At) -> tuple[float, float, float, int]:
        return words.scaled(self.index, self._figures[at][:3], (0, self.hypothesis.null_value))

    @property
    def _shown_pvalue(self) -> Values:
        return self.pvalue if self.adjusted_pvalue is None else self.adjusted_pvalue

    def sentence(self, at: words.At = ()) -> str:
        """The finding, the two values, their difference, its CI and p."""
        value, low, high, digits = self._scaled(at)
        values, pvalue = self.estimate.values[at][list(self.pair)], self._figures[at][-1]
        figures = " vs ".join(words.amount(self.index, each) for each in values)
        figures += ", difference " + (
            "not estimable" if np.isnan(value) else text.figure(value, digits)
        )
        figures += " percentage points" * words.is_percentage(self.index)
        figures += f" ({text.interval(low, high, self.hypothesis.confidence_level, digits)}"
        if self.tested and not np.isnan(pvalue):
            figures += "; " + "one-sided " * (self.hypothesis.alternative != "two-sided")
            figures += "adjusted " * (self.adjusted_pvalue is not None)
            figures += text.p_text(pvalue)
        return f"{capitalised(self.index.noun)} {self._finding(at)}: {figures})."

    def headline(self) -> list[str]:
        if np.ndim(self.pvalue):
            tally = f"{np.count_nonzero(self.significant):,} of {np.size(self.pvalue):,} pairs"
            shown = "significant" if self.hypothesis.margin is None else "non-inferior"
            return [f"The difference in {self.index.noun} was {shown} in {tally}."]
        return [test.sentence() for test in self.directions]

    def cells(self, at: words.At = ()) -> words.Row:
        """The difference and p, for a manuscript table."""
        pvalue = text.p_value(self._figures[at][-1]) if self.tested else "not tested"
        if self.tested and self.hypothesis.margin is not None:
            pvalue += f", {self.verdict} ({self._margin()})"
        return {words.DIFFERENCE: text.with_limits(*self._scaled(at)), words.P: pvalue}

    def manuscript_columns(self) -> dict[str, list[str]]:
        if np.ndim(self.pvalue):
            return {}
        return words.table(with_tests(self.estimate.manuscript_row(self.pair), self.directions))

    def footnote(self) -> list[str]:
        return [*self.estimate.footnote(), *key_to(self.directions)]

    def titles(self) -> dict[str, str]:
        title = f"Difference in {self.index.noun}"
        classical = f"{title}, by the classical large-sample formulas"
        return self.estimate.titles() | {"differences": title, "classical": classical}

    def plots(self) -> list[Plot]:
        return self.estimate.plots()


def methods_for(tests: Sequence[Comparison], at: words.At = ()) -> list[Method]:
    """How one index's differences were tested; if they are few, with each one's statistic."""
    methods = [method for test in tests for method in test.contrast.methods()]
    methods += [test.hypothesis.method(test.index) for test in tests]
    for test in tests if len(tests) <= 3 else ():
        statistic, df = np.broadcast_arrays(
            test.statistic, test.estimate.errors.reference_df(test.df)
        )
        if (
            test.tested
            and test.contrast.is_wald
            and not statistic[at].ndim
            and np.isfinite(statistic[at])
        ):
            value = text.figure(float(statistic[at]), 2)
            value = f"z = {value}" if np.isinf(df[at]) else f"t = {value} on {df[at]:.1f} df"
            about = f"{value} for {test.index.noun} ({less(test)})"
            methods.append(Method(f"The tests gave {about}.", about=about))
    return list(dict.fromkeys(methods))


def with_tests(row: words.Row, tests: Sequence[Comparison], at: words.At = ()) -> list[words.Row]:
    """A lone difference shares the row of its values. Several have a row each, under it."""
    if len(tests) == 1 and words.P not in row:
        return [row | tests[0].cells(at)]
    return [row, *({"": f"  {less(test)}"} | test.cells(at) for test in tests)]


def less(test: "Comparison | OverallTest") -> str:
    return " − ".join(map(words.name_of, test.names))


def key_to(tests: Sequence[Comparison]) -> list[str]:
    """What the differences and p-values of a manuscript table are."""
    pairs = set(map(less, tests))
    adjusted = dict.fromkeys(less(test) for test in tests if test.adjusted_pvalue is not None)
    which = f" in {text.series(adjusted)}" * (len(adjusted) < len(pairs))
    keys = {
        f"The difference is {''.join(pairs)}.": len(pairs) == 1,
        "With a margin, p is one-sided.": any(test.hypothesis.margin for test in tests),
        "p is one-sided.": any(test.hypothesis.open_ended for test in tests),
        f"p, but not the CI, is adjusted for multiple comparisons{which}.": adjusted,
    }
    return [key for key, holds in keys.items() if holds]


def findings_among(tests: Sequence[Comparison]) -> list[str]:
    """Among many pairs, only those in which something is shown. The table has them all."""
    return [test.sentence() for test in tests if len(tests) <= 3 or test.significant]


def overall_finding(subject: str, names: Sequence[str], test: Test, significant: bool) -> str:
    among = f"{'among' if len(names) > 2 else 'between'} {text.series(map(words.name_of, names))}"
    if np.isnan(test.pvalue):
        return f"{subject} could not be compared {among}."
    verb = "differed" if significant else "did not differ significantly"
    return f"{subject} {verb} {among} ({test.describe()})."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class OverallTest(Result):
    """A test with no direction: that some conditions, or subgroups, are all alike.

    If `error_df` is finite, the p-value is that of statistic/df as F on `df` and `error_df`.
    """

    kind = "comparison"

    label: str
    names: tuple[str, ...]
    test: Test
    method: str
    confidence_level: float
    adjusted_pvalue: float | None = None
    methods: tuple[Method, ...] = ()
    notes: tuple[Note, ...] = ()
    by_classical_formulas: "OverallTest | None" = None

    @property
    def statistic(self) -> float:
        return self.test.statistic

    @property
    def df(self) -> float:
        return self.test.df

    @property
    def error_df(self) -> float:
        return self.test.error_df

    @property
    def pvalue(self) -> float:
        return self.test.pvalue

    @property
    def classical(self) -> "OverallTest":
        """By the published large-sample formulas: for fitted curves, CORROC2's."""
        return self.by_classical_formulas or self

    @property
    def significant(self) -> bool:
        pvalue = self.pvalue if self.adjusted_pvalue is None else self.adjusted_pvalue
        return bool(pvalue < 1 - self.confidence_level)

    def columns(self) -> Columns:
        return {"index": self.label} | self.attributes("statistic", "df", "pvalue")

    def facts(self) -> dict[str, Any]:
        facts = OverallTest.columns(self) | {"classical": self.by_classical_formulas}
        return facts | self.attributes("names", "error_df", "method", "conclusion")

    @property
    def subject(self) -> str:
        return capitalised(text.term(self.label).replace("whole", "the whole ROC"))

    def headline(self) -> list[str]:
        return [overall_finding(self.subject, self.names, self.test, self.significant)]

    def manuscript_columns(self) -> dict[str, list[str]]:
        tests = [self, *getattr(self, "pairwise", ())]
        rows = [
            {
                "": self.subject + f", {text.series(map(words.name_of, test.names))}",
                "Test": test.test.describe().rpartition(",")[0],
                words.P: text.p_value(test.adjusted_pvalue or test.pvalue),
            }
            for test in tests
        ]
        return words.table(rows)

    def footnote(self) -> list[str]:
        return [f"Method: {self.method}."]

    def table_columns(self) -> dict[str, Columns]:
        classical = {} if self.classical is self else self.classical.columns()
        return {"tests": self.columns()} | ({"classical": classical} if classical else {})

    def titles(self) -> dict[str, str]:
        classical = "Tests by the classical large-sample formulas"
        return {"manuscript": "Diagnostic accuracy", "classical": classical}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MultipleComparison(OverallTest):
    """The overall test that three or more conditions are equal, then each pair's.

    `statistic`, `df` and `pvalue` are the overall test's. `pairwise` has a comparison for each
    pair, with its `adjusted_pvalue`.
    """

    pairwise: tuple[Comparison, ...] | tuple[OverallTest, ...]
    adjust: str

    def columns(self) -> Columns:
        """One row per pair, and a last one for the overall test."""
        return stacked([*(test.columns() for test in self.pairwise), super().columns()])

    def facts(self) -> dict[str, Any]:
        return super().facts() | self.attributes("adjust", "pairwise")

    @property
    def _differences(self) -> list[Comparison]:
        return [test for test in self.pairwise if isinstance(test, Comparison)]

    def headline(self) -> list[str]:
        findings = findings_among(self._differences)
        # A test of equality is not the question that a margin asks.
        margin = any(test.hypothesis.margin for test in self._differences)
        return findings if margin and findings else [*super().headline(), *findings]

    def manuscript_columns(self) -> dict[str, list[str]]:
        if not (tests := self._differences):
            return super().manuscript_columns()
        estimate = tests[0].estimate
        row = estimate.manuscript_row([estimate.names.index(name) for name in self.names])
        return words.table(
            with_tests(row | {words.P: f"{text.p_value(self.pvalue)}, overall"}, tests)
        )

    def footnote(self) -> list[str]:
        if tests := self._differences:
            return [*tests[0].estimate.footnote(), *key_to(tests)]
        return [*super().footnote(), *["Each pair's p is adjusted."] * (self.adjust != "none")]

    def table_columns(self) -> dict[str, Columns]:
        estimates = stacked(test.estimate.columns() for test in self._differences[:1])
        return {"estimates": estimates} | super().table_columns()

    def plots(self) -> list[Plot]:
        return self.pairwise[0].plots()


def pairs_of(places: Sequence[int], reference: int | None = None) -> list[Pair]:
    """Every pair; or every other condition, less the reference."""
    if reference is None:
        return list(combinations(places, 2))
    return [(place, reference) for place in places if place != reference]


Adjustable = TypeVar("Adjustable", bound=Comparison | OverallTest)


def adjusted(tests: Sequence[Adjustable], adjust: str) -> tuple[Adjustable, ...]:
    """One family of tests, each with an `adjusted_pvalue`."""
    checks.one_of(adjust, list(ADJUSTMENTS), "adjust")
    if len(tests) < 2 or adjust == "none":
        return tuple(tests)
    raw = np.array([test.pvalue for test in tests])
    corrected = np.nan_to_num(raw, nan=1.0)
    if adjust == "holm":  # for which statsmodels collects garbage, taking tenths of a second
        order = np.argsort(corrected)
        steps = corrected[order] * np.arange(len(raw), 0, -1)
        corrected[order] = np.minimum(np.maximum.accumulate(steps), 1)
    else:
        from statsmodels.stats.multitest import multipletests

        with np.errstate(divide="ignore"):
            corrected = multipletests(corrected, method=adjust)[1]
    corrected[np.isnan(raw)] = np.nan
    pairs = zip(tests, corrected.tolist(), strict=True)
    return tuple(replace(test, adjusted_pvalue=pvalue) for test, pvalue in pairs)


def adjustment_method(adjust: str, count: int, whose: str = "the") -> Method:
    if adjust == "none":
        return Method(f"{capitalised(whose)} {count} pairwise p-values were not adjusted.")
    name = ADJUSTMENTS[adjust]
    which = f"{capitalised(whose)} {count} pairwise p-values, but no CI,"
    return Method(f"{which} were adjusted by {name}'s method.")


def family(
    estimate: Estimate, pairs: Sequence[Pair], hypothesis: Hypothesis, adjust: str, directed: bool
) -> tuple[Comparison, ...]:
    """These pairs' tests, adjusted together. A margin with no direction is tested in both."""
    if not directed and hypothesis.margin is not None:
        both = (pairs, [pair[::-1] for pair in pairs])
        return sum((family(estimate, each, hypothesis, adjust, True) for each in both), ())
    tests = [Comparison(estimate=estimate, pair=pair, hypothesis=hypothesis) for pair in pairs]
    return adjusted(tests, adjust)
