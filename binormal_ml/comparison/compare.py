"""`compare`: one index, or the whole curve, between two or more conditions."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from binormal_ml.comparison.overall import (
    CurveComparison,
    MultipleComparison,
    beside_classical,
    compare_whole_curves,
)
from binormal_ml.comparison.samples import Sample, Samples, Selection
from binormal_ml.curves import indices
from binormal_ml.curves.indices import Index, WholeCurve
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.inference.contrasts import Comparison, Hypothesis, contrast
from binormal_ml.inference.estimate import Estimate
from binormal_ml.inference.multiplicity import adjusted

AnyComparison = Comparison | CurveComparison | MultipleComparison


def compare(
    *results: Sample,
    index: Index | WholeCurve | None = None,
    conditions: Selection = None,
    alternative: str | None = None,
    margin: float | None = None,
    confidence_level: float = 0.95,
    adjust: str = "holm",
) -> AnyComparison:
    """Compare conditions by an index, by default the area. Differences are first minus second.

    Parameters
    ----------
    results
        One paired result, or several from independent samples: from `fit`, `empirical`,
        `from_parameters`, `load_fit`, `bootstrap` or `jackknife`.
    conditions
        Which to compare, and in what order; by default all.
    alternative : "two-sided" (the default), "greater" or "less"
        Of the first condition's index against the second's.
    margin
        Test that the first is not worse than the second by this much or more. The verdict is that
        of the two-sided interval's limit, so at the default level it is a one-sided 2.5% test.
    adjust : "holm", "bonferroni", "sidak", "hommel", "fdr_bh" or "none"
        For the pairwise tests among three or more conditions.

    Returns
    -------
    Comparison, for two conditions; CurveComparison, for `WholeCurve()`; or MultipleComparison.
    For fitted curves, its `classical` is the same comparison by CORROC2's or Halpern's formulas.
    """
    samples = Samples.of(results, conditions)
    if len(samples.places) < 2:
        raise DataError("There is only one curve. Give a paired result, or two independent ones.")
    checks.fraction(confidence_level, "confidence_level")

    def by_index(estimate: Estimate, places: Sequence[int]) -> AnyComparison:
        hypothesis = Hypothesis.checked(estimate.index, alternative, margin, confidence_level)
        estimate = replace(estimate, method=f"{estimate.method}, {samples.design}")
        return compare_estimate(estimate, places, hypothesis, adjust)

    def of_curves(curves: CurveSet) -> AnyComparison:
        if not isinstance(index, WholeCurve):
            return by_index(curves.estimate(index), range(len(curves.names)))
        if alternative not in (None, "two-sided") or margin is not None:
            raise DataError("The whole-curve test has no direction, so no alternative or margin.")
        method = f"{curves.model} model, {samples.design}"
        return compare_whole_curves(curves, method, confidence_level, adjust)

    if not samples.of_one_model and not isinstance(index, WholeCurve):
        return by_index(samples.estimate(index and indices.checked(index)), samples.places)
    curves = samples.curves("The whole-curve test")
    test = of_curves(curves)
    return beside_classical(test, of_curves(curves.classical)) if curves.small_sample else test


def compare_estimate(
    estimate: Estimate, places: Sequence[int], hypothesis: Hypothesis, adjust: str
) -> Comparison | MultipleComparison:
    """Some of an estimate's conditions: each pair and, if there are more than two, all at once."""
    tests = [contrast(estimate, i, j, hypothesis) for i, j in combinations(places, 2)]
    pairwise = adjusted(tests, adjust)
    if len(pairwise) == 1:
        return pairwise[0]
    return MultipleComparison(
        label=estimate.index.label,
        names=tuple(estimate.names[i] for i in places),
        method=estimate.method,
        confidence_level=hypothesis.confidence_level,
        error_df=estimate.df,
        notes=estimate.notes,
        pairwise=pairwise,
        adjust=adjust,
        **estimate.uncertainty.equality_test(list(places))._asdict(),
    )
