"""Differences between conditions, and tests of several at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from binormal_ml.comparison.overall import ChiSquareTest, MultipleComparison
from binormal_ml.data import checks
from binormal_ml.inference.contrasts import Comparison, Hypothesis
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters.base import Presenter, Sentences, presenter_of
from binormal_ml.report.presenters.estimates import named, slopes_of
from binormal_ml.results import Columns, stacked
from binormal_ml.text import number, p_text, percent

_ADJUSTMENTS = {"fdr_bh": "Benjamini and Hochberg", "sidak": "Šidák"}


def shown(columns: Columns, *omitted: str) -> Columns:
    """Without the degrees of freedom where they are all infinite, as for z."""
    normal = all(df is None or np.isinf(df) for df in np.ravel(columns.get("df", np.inf)))
    return without(columns, *omitted, *(["df"] if normal else []))


def differences_table(tests: Sequence[Any], title: str, classical: bool = False) -> Table:
    """With `classical`, each test's classical statistic and p-value stand beside it."""
    rows = [test.columns() for test in tests]
    for row, test in zip(rows, tests, strict=True):
        if classical and test.classical is not test:
            row["classical_statistic"] = test.classical.statistic
            row["classical_pvalue"] = test.classical.pvalue
    hypothesis = getattr(tests[0], "hypothesis", None)
    return Table(title, shown(stacked(rows), "index"), hypothesis and hypothesis.confidence_level)


def hypothesis_methods(hypothesis: Hypothesis) -> Sentences:
    alpha = percent(hypothesis.alpha)
    if hypothesis.margin is None:
        sides = "two-sided" if hypothesis.alternative == "two-sided" else "one-sided"
        yield f"Tests of differences were {sides}, at the {alpha} level."
    else:
        yield (
            f"Non-inferiority, with a margin of {hypothesis.margin:g}, was judged by the limit of "
            f"the two-sided {percent(hypothesis.confidence_level)} interval (one-sided at {alpha})."
        )


def adjustment_methods(method: str) -> Sentences:
    if method == "none":
        yield "Pairwise p-values were not adjusted."
    else:
        name = _ADJUSTMENTS.get(method, method.capitalize())
        yield f"Pairwise p-values were adjusted by the method of {name}."


def pair_findings(tests: Sequence[Any]) -> list[str]:
    """A lone pair's conclusion; among several, those that are shown or that have a margin."""
    margin = getattr(getattr(tests[0], "hypothesis", None), "margin", None) if tests else None
    return [test.conclusion for test in tests if len(tests) == 1 or test.significant or margin]


def _p_of(test: Any) -> str:
    if getattr(test, "adjusted_pvalue", None) is None:
        return p_text(test.pvalue)
    return f"adjusted {p_text(test.adjusted_pvalue)}"


class ComparisonPresenter(Presenter[Comparison]):
    heading = "Comparison"
    answers = True

    def findings(self) -> list[str]:
        test, hypothesis = self.result, self.result.hypothesis
        first, second = map(repr, test.names)
        label, (low, high) = test.index.label, test.confidence_interval()
        estimate = (
            "has no estimate" if np.isnan(test.difference) else f"is {number(test.difference)}"
        )
        if np.isnan(test.pvalue):
            return [
                f"In {label}, {first} − {second} {estimate}. With no variance, there is no test."
            ]
        limits = f"{number(low)} to {number(high)}"
        if hypothesis.open_ended:
            limits = f"above {number(low)}" if np.isinf(high) else f"below {number(high)}"
        sides = "two-sided" if hypothesis.alternative == "two-sided" else "one-sided"
        return [
            f"{self._verdict()}: {first} − {second} {estimate} "
            f"({percent(hypothesis.confidence_level)} interval {limits}; {sides} {_p_of(test)})."
        ]

    def _verdict(self) -> str:
        test, margin = self.result, self.result.hypothesis.margin
        (first, second), label = map(repr, test.names), test.index.label
        if margin is not None:
            verb = "is" if test.significant else "is not shown to be"
            return (
                f"{first} {verb} non-inferior to {second} in {label}, with a margin of {margin:g}"
            )
        if test.significant:
            leads = (test.statistic > 0) == test.index.higher_is_better
            ahead, behind = (first, second) if leads else (second, first)
            return f"{ahead} is significantly ahead of {behind} in {label}"
        if test.hypothesis.alternative == "two-sided":
            return f"The difference in {label} is not significant"
        side = test.hypothesis.alternative
        return f"That the {label} of {first} is {side} than that of {second} is not shown"

    def blocks(self, full: bool) -> list[Block]:
        test = self.result
        values = " against ".join(number(value) for value in test.values)
        title = f"Difference in {test.index.label}, {values} ({test.method})"
        blocks: list[Block] = [differences_table([test], title)]
        if full and test.classical is not test:
            title = f"The same by the classical formulas, with {test.classical.basis.name}"
            blocks.append(differences_table([test.classical], title))
        return blocks

    def methods(self) -> Sentences:
        test = self.result
        yield f"The {named(test.index)} was compared by {test.basis.name} ({test.method})."
        yield from hypothesis_methods(test.hypothesis)

    def marked_slopes(self) -> tuple[Sequence[float], str] | None:
        return slopes_of(self.result.index)


class ChiSquarePresenter(Presenter[ChiSquareTest]):
    heading = "Comparison"
    answers = True

    def findings(self) -> list[str]:
        test = self.result
        if np.isnan(test.pvalue):
            return [f"There is no test of the {test.label}: a difference has no usable variance."]
        verdict = "differ" if test.significant else "do not differ"
        as_f = f" (as F, with {test.error_df:g} for error)" if np.isfinite(test.error_df) else ""
        return [
            f"In {test.label}, {checks.listed(test.names)} {verdict} significantly: chi-square "
            f"{test.statistic:.4f}, {test.df} df{as_f}, {_p_of(test)} ({test.method})."
        ]

    def blocks(self, full: bool) -> list[Block]:
        return [differences_table([self.result], "Whole curves", full)]

    def methods(self) -> Sentences:
        method = self.result.method
        yield f"Whole curves were compared by a chi-square test on two parameters ({method})."


class MultiplePresenter(ChiSquarePresenter, Presenter[MultipleComparison]):
    result: MultipleComparison

    def findings(self) -> list[str]:
        return [*super().findings(), *pair_findings(self.result.pairwise)]

    def blocks(self, full: bool) -> list[Block]:
        test = self.result
        title = f"Pairs, in {test.label} (p adjusted by {test.adjust}; intervals are not adjusted)"
        blocks: list[Block] = [differences_table(test.pairwise, title, full)]
        if full and test.classical is not test:
            blocks.append(
                f"By the classical formulas: {ChiSquarePresenter(test.classical).findings()[0]}"
            )
        return blocks

    def methods(self) -> Sentences:
        count = len(self.result.names)
        yield f"All {count} conditions were tested together by chi-square, then in pairs."
        yield from presenter_of(self.result.pairwise[0]).methods()
        yield from adjustment_methods(self.result.adjust)
