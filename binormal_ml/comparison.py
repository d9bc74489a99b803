"""`compare`: one index, or the whole curve, between two or more conditions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, Self

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves import indices
from binormal_ml.curves.indices import Index, Parameter, WholeCurve
from binormal_ml.data import checks
from binormal_ml.data.inputs import is_frame
from binormal_ml.data.paired import PairedRatings, position, positions
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.batch import ManyFits
from binormal_ml.fitting.curveset import CurveSet, GivenCurves
from binormal_ml.fitting.fit import fit
from binormal_ml.inference import words
from binormal_ml.inference.contrasts import (
    Comparison,
    Hypothesis,
    MultipleComparison,
    OverallTest,
    Pair,
    adjusted,
    adjustment_method,
    family,
    methods_for,
    pairs_of,
)
from binormal_ml.inference.distributions import Interval, Test, critical_value, wald_test
from binormal_ml.inference.estimate import Contrast, Estimate
from binormal_ml.inference.intervals import joint_test, side_by_side
from binormal_ml.nonparametric.empirical import Empirical
from binormal_ml.resampling.variants import Progress
from binormal_ml.results import Columns, Method, Plot, joined

Sample = CurveSet | Empirical | Estimate | ManyFits
Selection = Sequence[str | int] | None


@dataclass(frozen=True)
class Samples:
    """One paired result, or several independent ones, and the conditions that are compared.

    The conditions of all the parts are numbered in one run, and `places` are those chosen.
    """

    parts: Sequence[Sample]
    all_names: tuple[str, ...]
    places: list[int]

    @classmethod
    def of(
        cls, parts: Sequence[Any], conditions: Selection = None, independent: bool = False
    ) -> Self:
        """Data are fitted. Several parts are refused if they share cases, unless `independent`."""
        checks.flag(independent, "independent")
        is_data = Study | Ratings | PairedRatings
        parts = [
            fit(part) if isinstance(part, is_data) or is_frame(part) else part for part in parts
        ]
        for part in parts:
            if not isinstance(part, Sample):
                raise DataError(
                    f"Expected the result of bml.fit, bml.empirical or bml.from_parameters, not "
                    f"{type(part).__name__}. Options are given by keyword, as in index=bml.Area()."
                )
        if not parts or (len(parts) > 1 and any(isinstance(part, ManyFits) for part in parts)):
            raise DataError("Give a paired result, a batch of pairs, or independent results.")
        known = [] if independent else [getattr(part, "identity", None) for part in parts]
        for first, second in combinations(filter(None, known), 2):
            if shared := first.overlap(second):
                raise DataError(
                    f"The samples are not independent: {shared}. Analyse them together, as in "
                    'bml.empirical(truth, {"A": a, "B": b}). If the cases do differ, say so with '
                    "independent=True (--independent)."
                )
        names = _distinct_names([name for part in parts for name in part.names])
        return cls(parts, names, positions(names, conditions))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.all_names[i] for i in self.places)

    @property
    def design(self) -> str:
        if len(self.parts) > 1:
            return "independent samples"
        if isinstance(first := self.parts[0], GivenCurves) and first.regions[0].modelled:
            return _OF_REGRESSION
        return "paired" if getattr(first, "identity", True) else "covariance as given"

    @property
    def of_one_model(self) -> bool:
        models = {part.model if isinstance(part, CurveSet) else None for part in self.parts}
        return len(models) == 1 and None not in models

    @cached_property
    def curves(self) -> CurveSet:
        """The chosen conditions, as one set of model curves."""
        fitted = [part for part in self.parts if isinstance(part, CurveSet)]
        if not self.of_one_model:
            raise DataError(
                "This needs fitted curves of one model, from bml.fit or bml.from_parameters. Other "
                "curves are compared by one index, such as bml.Area() or bml.OptimalCost(slope)."
            )
        curves = fitted[0]
        if len(fitted) > 1 or self.names != curves.names:
            curves = GivenCurves.gathered(fitted, self.places, self.names)
        if not curves.small_sample and curves.faults():
            raise DataError(
                "A degenerate fit has no classical test; leave out small_sample=False "
                f"(--large-sample). {joined(note for part in fitted for note in part.faults())}"
            )
        return curves

    def estimate(
        self, index: Index | None, progress: Progress = None
    ) -> tuple[Estimate, list[int]]:
        """An index, and the places of the chosen conditions in it."""

        def estimate_of(part: Sample) -> Estimate:
            if isinstance(part, Empirical):
                return part.estimate_of(index or indices.Area(), progress)
            return part if isinstance(part, Estimate) else part.estimate_of(index or indices.Area())

        if self.of_one_model:
            estimate, places = estimate_of(self.curves), list(range(len(self.names)))
        else:
            parts = list(map(estimate_of, self.parts))
            wanted = index or parts[0].index
            if any(part.index is not wanted and part.index != wanted for part in parts):
                labels = checks.listed(part.index.label for part in parts)
                raise DataError(
                    f"The estimates are of {labels}; compare one index, the one resampled."
                )
            estimate = side_by_side([part.on_new_cases() for part in parts], self.all_names)
            places = self.places
        sources = [each for part in self.parts for each in getattr(part, "sources", [part])]
        method = f"{estimate.method}, {self.design}"
        return replace(estimate, method=method, sources=tuple(sources)), places


def _distinct_names(names: list[str]) -> tuple[str, ...]:
    if len(set(names)) == len(names):
        return tuple(names)
    if len(names) == 2:
        return "first", "second"
    return tuple(f"{name} ({i})" for i, name in enumerate(names, 1))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CurveComparison(OverallTest):
    """Two whole curves. `difference` is in (a, b); for proper curves, in the TPFs at FPF 0.1 and
    0.5."""

    parts: tuple[Contrast, ...]

    @property
    def difference(self) -> Floats:
        return np.array([part.value for part in self.parts])

    @property
    def standard_error(self) -> Floats:
        return np.array([part.standard_error for part in self.parts])

    def confidence_interval(self, confidence_level: float | None = None) -> Interval:
        """For each of the two differences alone."""
        level = self.confidence_level if confidence_level is None else confidence_level
        limits = [part.limits(critical_value(level)) for part in self.parts]
        return Interval(*np.where(np.isnan(self.difference), np.nan, np.transpose(limits)))

    def columns(self) -> Columns:
        columns = {"condition": self.names[0], "versus": self.names[1]} | super().columns()
        return columns | (
            {} if self.adjusted_pvalue is None else self.attributes("adjusted_pvalue")
        )

    def facts(self) -> dict[str, Any]:
        fields = self.attributes("difference", "standard_error", "adjusted_pvalue")
        return self.columns() | super().facts() | fields

    def footnote(self) -> list[str]:
        return words.samples(self.parts[0].estimate.sources) + super().footnote()

    def plots(self) -> list[Plot]:
        return self.parts[0].estimate.plots()


AnyComparison = Comparison | CurveComparison | MultipleComparison


def compare(
    *results: Sample | Study | PairedRatings | Ratings,
    index: Index | WholeCurve | None = None,
    conditions: Selection = None,
    reference: str | int | None = None,
    alternative: str | None = None,
    margin: float | None = None,
    confidence_level: float = 0.95,
    adjust: str = "holm",
    independent: bool = False,
) -> AnyComparison:
    """Compare conditions by an index, by default the AUC. Differences are first minus second.

    Parameters
    ----------
    results
        One paired result, or several from independent samples: from `fit`, `empirical`,
        `from_parameters`, `load_fit`, `bootstrap` or `jackknife`. A frame or a study with one
        reader is fitted first. A batch of pairs from `fit_many` gives one test per pair.
    conditions
        Which to compare, and in what order; by default all.
    reference
        Compare every other condition with this one, which is subtracted. A number is taken as a
        name if there is such a name, and otherwise as a place.
    alternative : "two-sided" (the default), "greater" or "less"
        Of the first condition's index against the second's.
    margin
        Test that the first is not worse than the second by this much or more. The verdict is that
        of the two-sided interval's limit, so at the default level it is a one-sided 2.5% test. With
        neither `conditions` nor `reference`, the summary gives both directions.
    adjust : "holm", "bonferroni", "sidak", "hommel", "fdr_bh" or "none"
        For the pairwise tests among three or more conditions.
    independent
        Confirms that several results are of different cases, where they have the same case ids or
        the same sequence of truths.

    Returns
    -------
    Comparison, for two conditions; CurveComparison, for `WholeCurve()`; or MultipleComparison.
    Its `classical` is the same comparison by the published large-sample formulas.
    """
    samples = Samples.of(results, conditions, independent)
    if len(samples.places) < 2:
        raise DataError("There is only one curve. Give a paired result, or two independent ones.")
    checks.fraction(confidence_level, "confidence_level")
    reference = str(reference) if str(reference) in samples.names else reference
    base = None if reference is None else position(samples.names, reference)
    pairs = pairs_of(range(len(samples.names)), base)
    if isinstance(index, WholeCurve):
        if alternative not in (None, "two-sided") or margin is not None:
            raise DataError("The whole-curve test has no direction, so no alternative or margin.")
        return _whole_curves(samples.curves, pairs, samples.design, confidence_level, adjust)
    estimate, places = samples.estimate(None if index is None else indices.checked(index))
    hypothesis = Hypothesis.checked(estimate.index, alternative, margin, confidence_level)
    directed = conditions is not None or reference is not None
    pairs = [(places[i], places[j]) for i, j in pairs]
    if len(places) > 2:
        return _several(
            estimate.at_level(confidence_level), places, pairs, hypothesis, adjust, directed
        )
    adjusted([], adjust)
    estimate = estimate.at_level(confidence_level)
    return Comparison(estimate=estimate, pair=pairs[0], hypothesis=hypothesis, directed=directed)


def _several(
    estimate: Estimate,
    places: list[int],
    pairs: list[Pair],
    hypothesis: Hypothesis,
    adjust: str,
    directed: bool,
) -> MultipleComparison:
    pairwise, classical = family(estimate, pairs, hypothesis, adjust, directed), None
    if estimate.classical is not estimate:
        classical = _several(estimate.classical, places, pairs, hypothesis, adjust, directed)
    if classical and estimate.method.endswith(_OF_REGRESSION):
        test, overall = _simes([joint_test([estimate], pair) for pair in pairs_of(places)]), _SIMES
    else:
        test = estimate.intervals.equality_test(estimate, places)
        how = "Wald's chi-square" if np.isinf(test.error_df) else "an F test"
        overall = Method(f"Equality of all {len(places)} conditions was tested by {how}.")
        overall = _JOINT_TEST if estimate.intervals.tests_jointly else overall
    return MultipleComparison(
        label=estimate.index.label,
        names=tuple(estimate.names[i] for i in places),
        test=test,
        method=estimate.method,
        confidence_level=hypothesis.confidence_level,
        methods=(
            *estimate.methods,
            overall,
            *methods_for(pairwise),
            adjustment_method(adjust, len(pairs)),
        ),
        notes=estimate.notes,
        by_classical_formulas=classical,
        pairwise=pairwise,
        adjust=adjust,
    )


_JOINT_TEST = Method(
    "The overall test, which is the software's own, combined the signed deviates of the separate "
    "comparisons into a chi-square by their correlations; in large samples it is Wald's.",
    ours=True,
)
_OF_REGRESSION = "curves of one regression"
_SIMES = Method("The overall test was Simes's [@simes], from the tests of every pair of curves.")


def _simes(tests: list[Test]) -> Test:
    """The strongest of some tests, with Simes's p-value for them all.

    Many curves of a regression may rest on few coefficients. Their differences then have a nearly
    singular covariance, which a chi-square cannot use.
    """
    pvalues = np.sort([test.pvalue for test in tests])
    overall = np.min(pvalues * len(tests) / np.arange(1, len(tests) + 1))
    return min(tests, key=lambda test: test.pvalue)._replace(
        pvalue=float(overall), combined="Simes's test"
    )


def _same_curve(curves: CurveSet, places: list[int]) -> Test:
    if not curves.small_sample:
        rows = [2 * i + k for i in places for k in range(2)]
        covariance = curves.propagate_pairs(curves.curves.jacobian("shape"))
        return wald_test(curves.curves.shape()[places], covariance[np.ix_(rows, rows)])
    if (modelled := curves.regions[places[0]].modelled) and len(places) > 2:
        return _simes([_same_curve(curves, list(pair)) for pair in pairs_of(places)])
    # Curves of one regression may share their b, which then costs no degree of freedom.
    count = 1 if modelled and not np.ptp(curves.curves.b[places]) else 2
    parts = [curves.estimate_of(Parameter("coordinates", k)) for k in range(count)]
    if curves.curve_model.regular:
        return joint_test(parts, places)
    # Near the edge of the proper model, V can correlate the two almost perfectly. Bonferroni's
    # rule does not depend on that correlation.
    best = min((joint_test([part], places) for part in parts), key=lambda test: test.pvalue)
    return best._replace(pvalue=min(count * best.pvalue, 1.0), combined="Bonferroni's test")


def _whole_curves(
    curves: CurveSet, pairs: list[Pair], design: str, confidence_level: float, adjust: str
) -> CurveComparison | MultipleComparison:
    shapes = [curves.estimate_of(Parameter("shape", k)) for k in range(2)]
    if not curves.small_sample:
        how = [Method("Whole curves were compared by Wald's chi-square [@metz_paired].")]
    elif curves.curve_model.regular:
        how = [
            Method("Whole curves were compared by a/√(1 + b²) and arctan b together."),
            _JOINT_TEST,
        ]
    else:
        how = [Method("Whole curves were compared by their AUC and their asymmetry, each tested "
                      "alone, with Bonferroni's correction.")]  # fmt: skip
    common: dict[str, Any] = {
        "label": WholeCurve.label,
        "method": f"{curves.model} model, {design}",
        "confidence_level": confidence_level,
        "methods": (*shapes[0].records, *how),
        "notes": tuple(curves.faults()),
    }
    classical = None
    if curves.small_sample:
        classical = _whole_curves(curves.classical, pairs, design, confidence_level, adjust)
    twins = getattr(classical, "pairwise", [classical] * len(pairs))
    tests = [
        CurveComparison(
            names=(curves.names[i], curves.names[j]),
            parts=tuple(shape.contrast(i, j) for shape in shapes),
            test=_same_curve(curves, [i, j]),
            by_classical_formulas=twin,
            **common,
        )
        for (i, j), twin in zip(pairs, twins, strict=True)
    ]
    pairwise = adjusted(tests, adjust)
    if len(curves.names) == 2:
        return pairwise[0]
    if classical and design == _OF_REGRESSION:
        common["methods"] += (_SIMES,)
    common["methods"] += (adjustment_method(adjust, len(pairs)),)
    return MultipleComparison(
        names=curves.names,
        test=_same_curve(curves, list(range(len(curves.names)))),
        by_classical_formulas=classical,
        pairwise=pairwise,
        adjust=adjust,
        **common,
    )
