"""Tests with no direction: of whole curves, and of three or more conditions at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves.geometry import Curve
from binormal_ml.curves.indices import Index, WholeCurve
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.inference import small_samples
from binormal_ml.inference.contrasts import Comparison, pairs_of
from binormal_ml.inference.differences import Difference
from binormal_ml.inference.distributions import ChiSquare, Interval, critical_value, wald_test
from binormal_ml.inference.intervals import joint_test
from binormal_ml.inference.multiplicity import adjusted
from binormal_ml.results import Columns, Note, Result, stacked


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChiSquareTest(Result):
    """That conditions are equal. If `error_df` is finite, the p-value is that of statistic/df as
    F on `df` and `error_df` degrees of freedom."""

    kind = "comparison"
    label: str
    names: tuple[str, ...]
    statistic: float
    df: int
    pvalue: float
    method: str
    confidence_level: float
    error_df: float = np.inf
    notes: tuple[Note, ...] = ()
    by_classical_formulas: Any = None

    @property
    def classical(self) -> Self:
        """For fitted curves, the same test by CORROC2's formulas, from V."""
        return self.by_classical_formulas or self

    @property
    def significant(self) -> bool:
        return bool(self.pvalue < 1 - self.confidence_level)

    def _test(self) -> Columns:
        return {
            "index": self.label,
            "statistic": self.statistic,
            "df": self.df,
            "pvalue": self.pvalue,
        }

    def facts(self) -> dict[str, Any]:
        fields = ("names", "error_df", "method", "conclusion")
        facts = self._test() | {name: getattr(self, name) for name in fields}
        return facts | {"classical": self.by_classical_formulas}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CurveComparison(ChiSquareTest):
    """Two whole curves. `difference` is in (a, b); for proper curves, in the TPFs at FPF 0.1 and
    0.5."""

    parts: tuple[Difference, ...]
    adjusted_pvalue: float | None = None

    @property
    def difference(self) -> Floats:
        return np.array([part.value for part in self.parts])

    @property
    def standard_error(self) -> Floats:
        return np.array([part.standard_error for part in self.parts])

    @property
    def significant(self) -> bool:
        pvalue = self.pvalue if self.adjusted_pvalue is None else self.adjusted_pvalue
        return bool(pvalue < 1 - self.confidence_level)

    def confidence_interval(self, confidence_level: float | None = None) -> Interval:
        """For each of the two differences alone."""
        level = self.confidence_level if confidence_level is None else confidence_level
        limits = [part.limits(critical_value(level)) for part in self.parts]
        return Interval(*np.where(np.isnan(self.difference), np.nan, np.transpose(limits)))

    def columns(self) -> Columns:
        columns = {"condition": self.names[0], "versus": self.names[1], **self._test()}
        if self.adjusted_pvalue is not None:
            columns["adjusted_pvalue"] = self.adjusted_pvalue
        return columns

    def facts(self) -> dict[str, Any]:
        fields = ("difference", "standard_error", "adjusted_pvalue")
        return self.columns() | super().facts() | {name: getattr(self, name) for name in fields}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MultipleComparison(ChiSquareTest):
    """The overall test that three or more conditions are equal, then each pair's.

    `statistic`, `df` and `pvalue` are the overall test's. `pairwise` has a `Comparison` a pair,
    each with its `adjusted_pvalue`.
    """

    pairwise: tuple[Comparison, ...] | tuple[CurveComparison, ...]
    adjust: str

    def columns(self) -> Columns:
        """A row for each pair, and a last one for the overall test."""
        return stacked([*(test.columns() for test in self.pairwise), self._test()])

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"adjust": self.adjust, "pairwise": self.pairwise}


@dataclass(frozen=True)
class _Component(Index):
    """One of the two numbers that a curve's `shape` or `coordinates` gives."""

    method: str
    place: int
    label = "component"

    def value(self, curve: Curve) -> Floats:
        return getattr(curve, self.method)()[..., self.place]


def _equality(curves: CurveSet, places: Sequence[int]) -> ChiSquare:
    if curves.small_sample:
        coordinates = [curves.uncertainty(_Component("coordinates", k)) for k in range(2)]
        # Curves of one regression may share their b, which then costs no degree of freedom.
        shared = all(curves.curves.b[places] == curves.curves.b[places[0]])
        if shared and curves.regions[places[0]].modelled:
            coordinates = coordinates[:1]
        test = joint_test(coordinates, places)
        if curves.curve_model.regular:
            return test
        return small_samples.at_most_separately(
            test, [joint_test([c], places) for c in coordinates]
        )
    rows = [2 * i + k for i in places for k in range(2)]
    covariance = curves.propagate_pairs(curves.curves.jacobian("shape"))
    return wald_test(curves.curves.shape()[places], covariance[np.ix_(rows, rows)], np.inf)


def compare_whole_curves(
    curves: CurveSet, method: str, confidence_level: float, adjust: str
) -> CurveComparison | MultipleComparison:
    common: dict[str, Any] = {"label": WholeCurve.label, "method": method}
    common |= {"confidence_level": confidence_level, "notes": tuple(curves.faults())}
    shapes = [curves.uncertainty(_Component("shape", k)) for k in range(2)]
    tests = [
        CurveComparison(
            names=(curves.names[i], curves.names[j]),
            parts=tuple(shape.difference(i, j) for shape in shapes),
            **_equality(curves, [i, j])._asdict(),
            **common,
        )
        for i, j in pairs_of(len(curves.names))
    ]
    pairwise = adjusted(tests, adjust)
    if len(pairwise) == 1:
        return pairwise[0]
    overall = _equality(curves, list(range(len(curves.names))))._asdict()
    return MultipleComparison(
        names=curves.names, pairwise=pairwise, adjust=adjust, **overall, **common
    )


def beside_classical(test: Any, classical: Any) -> Any:
    """A test that holds its classical twin, as does each of its pairs."""
    if isinstance(test, MultipleComparison):
        pairwise = tuple(map(beside_classical, test.pairwise, classical.pairwise))
        test = replace(test, pairwise=pairwise)
    return replace(test, by_classical_formulas=classical)
