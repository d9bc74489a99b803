"""Whether the model fits one condition's ratings."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from binormal_ml import text
from binormal_ml.arrays import Floats, Integers
from binormal_ml.results import Columns, Method, Note, NoteKind, Result

LEAST_EXPECTED_COUNT = 5
#: A test of fit has from 4 to 10 groups of scores, each worth this many cases of its rarer class.
_GROUP_SIZE, _FEWEST_GROUPS, _MOST_GROUPS = 3, 4, 10


@dataclass(frozen=True, repr=False)
class GoodnessOfFit(Result):
    """Where the test is withheld, its figures are NaN and `note` says why.

    `n_resamples` is None for Pearson's chi-square, and otherwise that of the parametric bootstrap.
    `groups` is how many the scores were put in; None if ratings were tested as they are.
    """

    kind = "goodness_of_fit"
    name: str
    statistic: float
    df: int
    pvalue: float
    note: str = ""
    n_resamples: int | None = None
    groups: int | None = None

    def columns(self) -> Columns:
        return {"condition": self.name} | self.attributes("statistic", "df", "pvalue")

    def facts(self) -> Columns:
        return self.columns() | self.attributes("note", "n_resamples", "groups")

    def _outcome(self) -> str:
        if np.isnan(self.pvalue):
            return f"not tested, as {self.note}"
        statistic = f"chi-square {self.statistic:.2f} on {self.df} df"
        if self.n_resamples:
            statistic = f"deviance {self.statistic:.2f}, by parametric bootstrap"
        grouping = f", with the scores in {self.groups} groups" if self.groups else ""
        return f"{statistic}{grouping}; {text.p_text(self.pvalue)}"

    def headline(self) -> list[str]:
        return [
            f"Goodness of fit{f' for {self.name}' * (self.name != 'ratings')}: {self._outcome()}."
        ]

    def manuscript_columns(self) -> dict[str, list[str]]:
        headings = "", "Deviance" if self.n_resamples else "Chi-square", "df", "p"
        row = self.name, text.figure(self.statistic, 2), str(self.df), text.p_value(self.pvalue)
        return text.by_heading(headings, [row])

    def footnote(self) -> list[str]:
        return [] if np.isnan(self.pvalue) or not self.note else [self.note]

    @property
    def methods(self) -> tuple[Method, ...]:
        if np.isnan(self.pvalue):
            return ()
        how = (
            "a parametric bootstrap of the deviance" if self.n_resamples else "Pearson's chi-square"
        )
        if self.groups:
            how += (
                ", after the model was refitted to the scores in 4 to 10 groups [@moore_spruill] "
                "that, by the software's own rule, held equal shares of the fitted variance of the "
                "truth given the score"
            )
        return (Method(f"Goodness of fit was tested by {how}.", ours=bool(self.groups)),)


def groups_of(counts: Floats, expected: Floats, merged: Integers) -> Floats:
    """(2, K) counts in a few groups, given those `expected` in the `merged` categories.

    Only scores at which both classes are likely can tell against the model. So each group has an
    equal share of Σ p(1 − p), where p is a case's fitted chance of being positive.
    """
    negative, positive = expected
    weights = (negative * positive / ((negative + positive) ** 2 + 1e-300))[merged]
    weights *= counts[0] + counts[1]
    through = weights.cumsum()
    count = np.clip(through[-1] // _GROUP_SIZE, _FEWEST_GROUPS, _MOST_GROUPS)
    starts = np.searchsorted(through - weights / 2, np.arange(count) * through[-1] / count)
    return np.add.reduceat(counts, np.unique(starts[starts < len(weights)]), axis=1)


def pearson(name: str, observed: Floats, expected: Floats, grouped: bool) -> GoodnessOfFit:
    """The test is withheld where it would err too often."""
    size, statistic, note = observed.shape[1], np.nan, ""
    if grouped and np.sum(expected.prod(axis=0) / expected.sum(axis=0)) < size:
        note = "the classes overlap in too few scores"  # under one of the rarer class per group
    elif not grouped and expected.min() < LEAST_EXPECTED_COUNT:
        note = "an expected count is under 5; a parametric bootstrap can give a p-value"
    else:
        statistic = float(np.sum((observed - expected) ** 2 / (expected + 1e-300)))
    pvalue = float(chdtrc(size - 3, statistic))
    return GoodnessOfFit(name, statistic, size - 3, pvalue, note, groups=size if grouped else None)


def poor_fits(tests: Iterable[GoodnessOfFit], model: str) -> tuple[Note, ...]:
    return tuple(
        Note(
            NoteKind.POOR_FIT,
            f"The {model} model fits {test.name!r} poorly ({text.p_text(test.pvalue)}), so its "
            "estimates and CIs may be wrong. The empirical analysis (bml.empirical, --model "
            "empirical) assumes no model.",
        )
        for test in tests
        if test.pvalue < 0.05
    )
