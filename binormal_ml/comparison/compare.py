"""`compare`: one index, or the whole curve, between two or more conditions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.comparison import contrast, sources
from binormal_ml.comparison.contrast import Hypothesis
from binormal_ml.comparison.cost_sweep import CostSweep
from binormal_ml.comparison.resampling import Bootstrap
from binormal_ml.curves import indices
from binormal_ml.curves.estimate import Estimate, Interval, critical_value
from binormal_ml.curves.indices import Index, OptimalCost, WholeCurve
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.presentation import Block, Result, Table, p_text, plain


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChiSquareTest(Result):
    label: str
    names: tuple[str, ...]
    statistic: float
    df: int
    pvalue: float
    method: str
    confidence_level: float
    #: If finite, the p-value is that of statistic/df as F on `df` and these degrees of freedom.
    error_df: float

    def _outcome(self, pvalue: float) -> str:
        if np.isnan(pvalue):
            return f"There is no test of the {self.label}: a difference has no usable variance."
        verdict = "differ" if pvalue < 1 - self.confidence_level else "do not differ"
        as_f = f" (as F, with {self.error_df:g} for error)" * bool(np.isfinite(self.error_df))
        return (
            f"In {self.label}, {checks.listed(self.names)} {verdict} significantly: chi-square "
            f"{self.statistic:.4f}, {self.df} df{as_f}, {p_text(pvalue)} ({self.method})."
        )

    @property
    def conclusion(self) -> str:
        return self._outcome(self.pvalue)

    def to_dict(self) -> dict[str, Any]:
        fields = ("names", "statistic", "df", "error_df", "pvalue", "method", "conclusion")
        return plain({"index": self.label} | {name: getattr(self, name) for name in fields})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CurveComparison(ChiSquareTest):
    """Two whole curves. The difference is in (a, b); for proper curves, in the TPFs at FPF
    0.1 and 0.5."""

    difference: Floats
    standard_error: Floats
    areas: Floats
    adjusted_pvalue: float | None = None

    def confidence_interval(self, confidence_level: float | None = None) -> Interval:
        level = self.confidence_level if confidence_level is None else confidence_level
        reach = critical_value(level, self.error_df) * self.standard_error
        return Interval(self.difference - reach, self.difference + reach)

    @property
    def conclusion(self) -> str:
        outcome = self._outcome(
            self.pvalue if self.adjusted_pvalue is None else self.adjusted_pvalue
        )
        if not self.difference.any():
            return outcome
        return f"{outcome} {self.names[int(np.argmax(self.areas))]!r} has the larger area."

    def blocks(self, full: bool = False) -> list[Block]:
        return [self.conclusion]

    def to_dict(self) -> dict[str, Any]:
        fields = ("difference", "standard_error", "adjusted_pvalue")
        return super().to_dict() | plain({name: getattr(self, name) for name in fields})


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MultipleComparison(ChiSquareTest):
    """The overall test that three or more conditions are equal, then each pair's."""

    pairwise: tuple[Any, ...]
    adjust: str

    def blocks(self, full: bool = False) -> list[Block]:
        title = f"Pairs (p adjusted by {self.adjust}; intervals are not adjusted)"
        if isinstance(self.pairwise[0], CurveComparison):
            columns = {
                "pair": [" − ".join(test.names) for test in self.pairwise],
                "chi-square": [test.statistic for test in self.pairwise],
                "p": [test.pvalue for test in self.pairwise],
                "adjusted p": [test.adjusted_pvalue for test in self.pairwise],
            }
            return [self.conclusion, Table(f"Pairs (p adjusted by {self.adjust})", columns)]
        table, first = contrast.differences_table(self.pairwise, title), self.pairwise[0]
        shown = [test.conclusion for test in self.pairwise if test.significant]
        return [self.conclusion, table, *shown, *first.scale_notes(), *first.notes]

    def to_dict(self) -> dict[str, Any]:
        pairwise = [test.to_dict() for test in self.pairwise]
        return super().to_dict() | {"adjust": self.adjust, "pairwise": pairwise}


def compare(
    *results: Any,
    index: Index | WholeCurve | None = None,
    conditions: sources.Selection = None,
    alternative: str | None = None,
    margin: float | None = None,
    confidence_level: float = 0.95,
    adjust: str = "holm",
) -> Any:
    """Compare conditions by an index, by default the area. Differences are first minus second.

    Parameters
    ----------
    results
        One paired result, or several from independent samples: from `fit`, `empirical`,
        `from_parameters`, `bootstrap` or `jackknife`.
    conditions
        Which to compare, and in what order; by default all.
    alternative : "two-sided" (the default), "greater" or "less"
        Of the first condition's index against the second's.
    margin
        Test that the first is not worse than the second by this much or more.
    adjust : "holm", "bonferroni", "sidak", "hommel", "fdr_bh" or "none"
        For the pairwise tests among three or more conditions.

    Returns
    -------
    Comparison, for two conditions; CurveComparison, for `WholeCurve()`; or MultipleComparison.
    """
    design = sources.design_of(results)
    if isinstance(index, WholeCurve):
        if alternative not in (None, "two-sided") or margin is not None:
            raise DataError("The whole-curve test has no direction, so no alternative or margin.")
        checks.fraction(confidence_level, "confidence_level")
        curves = sources.gather_curves(results, conditions, "The whole-curve test")
        names, method = curves.names, f"{curves.curves.model} model, {design}"
        (values, jacobian), error_df = curves.curves.shape(), curves.df
        covariance, label = curves.propagate_pairs(jacobian), index.label
        tests: list[Any] = [
            _whole_curves(curves, values, covariance, pair, method, confidence_level)
            for pair in contrast.pairs_of(len(names))
        ]
    else:
        estimate = sources.gather_estimates(results, index and indices.checked(index), conditions)
        estimate = replace(estimate, method=f"{estimate.method}, {design}")
        if any(isinstance(result, Bootstrap) for result in results):
            note = "The test and this interval come from the bootstrap's SE, not its quantiles."
            estimate = replace(estimate, notes=(note, *estimate.notes))
        names, method, label = estimate.names, estimate.method, estimate.index.label
        hypothesis = Hypothesis.checked(estimate.index, alternative, margin, confidence_level)
        # A margin is in the index's own units, so its test must be too.
        fitted = estimate.exact_deviates is not None
        on_deviates = estimate.index.tested_on_deviates and fitted and margin is None
        values, covariance, error_df = estimate.values, estimate.covariance, estimate.df
        if on_deviates:
            values, covariance = estimate.deviates()
        tests = [
            contrast.contrast(
                estimate, i, j, hypothesis, on_deviates, _guard(results, estimate, i, j)
            )
            for i, j in contrast.pairs_of(len(names))
        ]
    if not tests:
        raise DataError("There is only one curve. Give a paired result, or two independent ones.")
    pairwise = contrast.adjusted(tests, adjust)
    if len(pairwise) == 1:
        return pairwise[0]
    statistic, df, pvalue = contrast.chi_square(
        values.reshape(len(names), -1), covariance, error_df
    )
    return MultipleComparison(
        label=label, names=names, statistic=statistic, df=df, pvalue=pvalue, method=method,
        confidence_level=confidence_level, error_df=error_df, pairwise=pairwise, adjust=adjust,
    )  # fmt: skip


def _guard(results: Any, estimate: Estimate, i: int, j: int) -> float:
    """The least error for a difference in cost, as `compare_oop` has it."""
    index = estimate.index
    proper = all(isinstance(own, CurveSet) and own.curves.model == "proper" for own in results)
    if not (proper and isinstance(index, OptimalCost)):
        return 0.0
    pair = sources.gather_curves(results, [estimate.names[i], estimate.names[j]], "A cost's test")
    slopes = np.array([index.slope])
    return float(CostSweep(pair, slopes, index.rule, 1.0, 0.0).pointwise_at(slopes).error[0])


def _whole_curves(
    curves: CurveSet,
    shapes: Floats,
    covariance: Floats,
    pair: tuple[int, int],
    method: str,
    confidence_level: float,
) -> CurveComparison:
    places, rows = list(pair), [2 * i + k for i in pair for k in range(2)]
    own = covariance[np.ix_(rows, rows)]
    by_coordinate = np.array([own[k::2, k::2] for k in range(2)])
    difference, error = contrast.difference_of(shapes[places].T, by_coordinate)
    statistic, df, pvalue = contrast.chi_square(shapes[places], own, curves.df)
    return CurveComparison(
        label=WholeCurve.label, names=tuple(curves.names[i] for i in pair), statistic=statistic,
        df=df, pvalue=pvalue, method=method, confidence_level=confidence_level,
        error_df=curves.df,
        difference=difference, standard_error=error, areas=curves.curves.area()[places],
    )  # fmt: skip
