"""A methods paragraph for the analyses that were run. `[@key]` cites one of the references."""

import re
from collections.abc import Iterator, Sequence
from functools import singledispatch
from typing import Any

import numpy as np

from binormal_ml import __version__
from binormal_ml.comparison.compare import CurveComparison, MultipleComparison
from binormal_ml.comparison.contrast import Comparison
from binormal_ml.comparison.mrmc_result import MRMC, MRMCSweep
from binormal_ml.comparison.oop import OOPComparison
from binormal_ml.comparison.optimal_points import OptimalPoints
from binormal_ml.comparison.resampling import Bootstrap, Resampled
from binormal_ml.curves.estimate import Estimate
from binormal_ml.curves.indices import OptimalCost, PartialArea
from binormal_ml.fitting.cutpoints import Cutpoints
from binormal_ml.fitting.empirical import Empirical
from binormal_ml.fitting.paired import PairedFit
from binormal_ml.fitting.refit import DEGENERATE_RULE
from binormal_ml.fitting.single import Fit
from binormal_ml.fitting.typed import GivenCurves
from binormal_ml.presentation import percent
from binormal_ml.report.references import REFERENCES
from binormal_ml.report.summaries import AllModels, AtLevel, FitTest, ThreePart, TwoByTwo

Sentences = Iterator[str]
_MODELS = {
    "binormal": "the binormal model [@dorfman]",
    "proper": "the proper binormal model [@metz_proper]",
}
_ADJUSTMENTS = {"fdr_bh": "Benjamini and Hochberg", "sidak": "Šidák"}
_DELTA = "Standard errors of indices followed by the delta method."
_PROBIT = "Confidence intervals for single curves were formed on the probit scale."


def methods(results: Sequence[Any]) -> tuple[str, list[str]]:
    """The paragraph, and its references in the order of their numbers."""
    sentences = dict.fromkeys(sentence for result in results for sentence in _describe(result))
    cited: dict[str, int] = {}

    def number(match: re.Match[str]) -> str:
        return f"[{cited.setdefault(match[1], len(cited) + 1)}]"

    text = " ".join([*sentences, f"Calculations used binormal-ml {__version__}."])
    text = re.sub(rf"\[@({'|'.join(REFERENCES)})\]", number, text)
    return text, [REFERENCES[key] for key in cited]


@singledispatch
def _describe(result: Any) -> Sentences:
    raise NotImplementedError(type(result))


def _named(index: Any) -> str:
    if isinstance(index, OptimalCost):
        return f"{index.label} [@halpern]"
    if isinstance(index, PartialArea):
        return f"{index.label.replace(', ', ' over ')} [@mcclish]"
    return "area under the curve" if index.label == "area" else index.label


def _letter(df: float) -> str:
    return "z" if np.isinf(df) else "t"


def _curves(model: str, ratings: Any) -> Sentences:
    if model == "empirical":
        yield "Empirical ROC curves joined the observed points, and areas were trapezoidal."
        return
    yield f"ROC curves were fitted by maximum likelihood under {_MODELS[model]}."
    if any(condition.scale.continuous for condition in ratings.conditions):
        yield "Continuous scores were fitted by their truth runs, unbinned [@metz_continuous]."


@_describe.register
def _fit(fit: Fit | PairedFit) -> Sentences:
    yield from _curves(fit.model, fit.ratings)
    if fit.faults():
        yield "Data that did not determine a curve were given no estimate."
        if np.isnan(fit.curves.a).all():
            return
    elif isinstance(fit, PairedFit) and fit.method == "joint":
        yield "The two conditions were fitted jointly, as bivariate binormal [@metz_paired]."
        if any(fit.ratings.n_unpaired):
            yield "Cases read in one condition only were included [@metz_partly_paired]."
    if "sandwich" in fit.covariance_method:
        units = "clusters" if fit.ratings.clustered else "cases"
        yield f"The covariance was a sandwich estimate over {units}, from each condition's own fit."
    else:
        yield f"The covariance was the inverse of the {fit.covariance_method}."
    yield from (_DELTA, _PROBIT)
    if np.isfinite(fit.df):
        yield (
            f"To allow for the noise in the covariance, intervals and tests used Student's t on "
            f"{fit.df:g} degrees of freedom, set by the size of the smaller class."
        )
    if isinstance(fit, Fit) and not fit.goodness_of_fit.note:
        yield "Goodness of fit was tested by Pearson's chi-square."


@_describe.register
def _given(curves: GivenCurves) -> Sentences:
    yield f"The parameters and covariance of {_MODELS[curves.curves.model]} were taken as given."
    yield from (_DELTA, _PROBIT)


@_describe.register
def _empirical(curves: Empirical) -> Sentences:
    yield from _curves("empirical", curves.ratings)
    if curves.variance == "delong":
        clusters = ", extended to clusters [@obuchowski_clusters]" * curves.ratings.clustered
        yield f"The areas' variance was estimated by DeLong's method [@delong]{clusters}."
    else:
        paired = ", as were their correlations [@hanley1983]" * (len(curves.names) > 1)
        yield f"The areas' standard errors were Hanley and McNeil's [@hanley1982]{paired}."
    yield from ("Each area was tested against 0.5, one-sided.", _PROBIT)
    yield "An area's interval used Student's t, with Satterthwaite's degrees of freedom."


@_describe.register
def _estimate(estimate: Estimate) -> Sentences:
    subject = f"The {_named(estimate.index)}"
    if not isinstance(estimate, Resampled):
        yield f"{subject} was estimated ({estimate.method})."
        return
    units = "clusters" if estimate.ratings.clustered else "cases"
    if isinstance(estimate, Bootstrap):
        names = {"bca": "bias-corrected and accelerated [@efron]", "wald": "Wald"}
        yield (
            f"{subject} was also given a standard error and a "
            f"{names.get(estimate.interval_method, estimate.interval_method)} interval from "
            f"{len(estimate.replicates):,} bootstrap resamples of {units} within class."
        )
    else:
        yield f"{subject} was also given a standard error by the jackknife over {units}."
    if isinstance(estimate, Bootstrap) and estimate.expanded:
        yield "Bootstrap intervals were expanded for small samples, with t quantiles in place of z."
    if isinstance(estimate, Bootstrap) and len(estimate.names) > 1:
        yield f"Bootstrap intervals for differences were of the {estimate.difference_method} kind."
    if estimate.n_degenerate:
        yield DEGENERATE_RULE


@_describe.register
def _at_level(result: AtLevel) -> Sentences:
    yield from _describe(result.estimate)


@_describe.register
def _fit_test(result: FitTest) -> Sentences:
    if not np.isnan(result.test.pvalue):
        yield "Goodness of fit was tested by a parametric bootstrap of the deviance."


@_describe.register
def _cutpoints(result: Cutpoints | TwoByTwo) -> Sentences:
    table = result.cutpoints if isinstance(result, TwoByTwo) else result
    limits = ", with Clopper-Pearson intervals" * (not table.ratings.clustered)
    at = f"a prevalence of {table.prevalence:g}" if table.prevalence else "the sample's prevalence"
    yield f"Sensitivity and specificity were counted at each cutpoint [@grzybowski]{limits}."
    yield f"Predictive values are for {at}."
    if table.title.startswith("Best"):
        yield f"The best cutpoints were chosen{table.title.removeprefix('Best')}."


def _hypothesis(test: Comparison) -> Sentences:
    hypothesis = test.hypothesis
    level = percent(1 - hypothesis.confidence_level)
    if hypothesis.margin is not None:
        yield f"Non-inferiority was tested one-sided at {level}, with margin {hypothesis.margin:g}."
    else:
        sides = "two-sided" if hypothesis.alternative == "two-sided" else "one-sided"
        yield f"Tests of differences were {sides}, at the {level} level."


def _adjustment(method: str) -> Sentences:
    if method == "none":
        yield "Pairwise p-values were not adjusted."
    else:
        name = _ADJUSTMENTS.get(method, method.capitalize())
        yield f"Pairwise p-values were adjusted by the method of {name}."


@_describe.register
def _comparison(test: Comparison) -> Sentences:
    scale = " on normal deviates" * (test.test_scale != "difference")
    how = f"a {_letter(test.df)} test{scale}"
    yield f"The {_named(test.index)} was compared by {how} ({test.method})."
    yield from _hypothesis(test)


@_describe.register
def _whole_curves(test: CurveComparison) -> Sentences:
    yield f"Whole curves were compared by a chi-square test on two parameters ({test.method})."


@_describe.register
def _multiple(test: MultipleComparison) -> Sentences:
    yield f"All {len(test.names)} conditions were tested together by chi-square, then in pairs."
    yield from _describe(test.pairwise[0])
    yield from _adjustment(test.adjust)


@_describe.register
def _points(points: OptimalPoints) -> Sentences:
    low, high = points.slopes.min(), points.slopes.max()
    slopes = f"slope {low:.3g}" if low == high else f"slopes from {low:.3g} to {high:.3g}"
    where = "the point of least expected cost, corners included"
    if points.rule == "tangent":
        where = "the point of tangency with the isocost line"
    yield f"For isocost {slopes}, a curve's optimal operating point was {where} [@halpern]."


@_describe.register
def _costs(oop: OOPComparison) -> Sentences:
    yield from _describe(oop.points)
    yield f"Those points' costs were compared by two-sided {_letter(oop.df)} tests ({oop.design})."
    if oop.study_cost_difference:
        yield f"The tests' own costs differed by {oop.study_cost_difference:g} (λ = {oop.lam:g})."
    if np.ptp(oop.slopes):
        level = percent(oop.confidence_level)
        yield f"A simultaneous {level} band allowed for all the slopes at once [@naiman]."


@_describe.register
def _three_part(result: ThreePart) -> Sentences:
    yield from _describe(result.area)
    scale = " on normal deviates" * (result.tpfs[0].test_scale != "difference")
    yield f"TPFs were compared at FPFs from 0.1 to 0.9 by {_letter(result.oop.df)} tests{scale}."
    yield from _describe(result.oop)


def _readers(result: MRMC, index: str) -> Sentences:
    yield from _curves(result.model, result.ratings)
    hillis = ", with Hillis's degrees of freedom [@hillis]" * (result.readers == result.cases)
    yield (
        f"The {index} of {len(result.panel.readers)} readers was analysed by the method of "
        f"Obuchowski and Rockette [@obuchowski_rockette]{hillis}, treating readers as "
        f"{result.readers} and cases as {result.cases}."
    )
    how = {"delong": "DeLong's method [@delong]"}.get(result.covariance_method)
    units = "clusters" if result.ratings.clustered else "cases"
    yield f"Covariances over {units} came from {how or f'the {result.covariance_method}'}."
    if result.panel.standalone:
        yield f"{result.panel.standalone} was a fixed, standalone reader set against the panel."
    if any(DEGENERATE_RULE in note for note in result.data_notes):
        yield DEGENERATE_RULE
    if result.differences:
        yield from _hypothesis(result.differences[0])
    if len(result.differences) > 1:
        yield from _adjustment(result.adjust)


@_describe.register
def _mrmc(result: MRMC) -> Sentences:
    yield from _readers(result, _named(result.index))


@_describe.register
def _sweep(sweep: MRMCSweep) -> Sentences:
    slopes = [own.index.slope for own in sweep if isinstance(own.index, OptimalCost)]
    named = [_named(own.index) for own in sweep if not isinstance(own.index, OptimalCost)]
    if slopes:
        named.append(f"optimal cost [@halpern] at slopes from {min(slopes):g} to {max(slopes):g}")
    yield from _readers(sweep[0], "performance")
    yield f"Each of these indices was tested alone: {'; '.join(named)}."


@_describe.register
def _all_models(result: AllModels) -> Sentences:
    models = dict.fromkeys(own.model for own in result.results)
    if len(models) > 1:
        *others, last = (_MODELS.get(model, "empirical curves") for model in models)
        yield f"As a check, results were set side by side for {', '.join(others)} and {last}."
