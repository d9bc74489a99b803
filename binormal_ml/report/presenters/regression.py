"""A regression: its tests and coefficients, its adjusted curve, and its curves at covariates."""

import numpy as np

from binormal_ml.fitting.curveset import CovarianceMethod
from binormal_ml.regression.adjusted import AdjustedCurve
from binormal_ml.regression.curves import CovariateCurves
from binormal_ml.regression.hypotheses import TermTests
from binormal_ml.regression.model import Regression
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters.base import MAX_LISTED_ROWS, Picture, Presenter, Sentences
from binormal_ml.report.presenters.estimates import estimate_table
from binormal_ml.report.presenters.fits import CurvesPresenter
from binormal_ml.report.traces import FPFS, Trace, traces_of
from binormal_ml.results import stacked
from binormal_ml.text import number, p_text, percent

_MAX_LISTED_COEFFICIENTS, _MAX_FIGURES = 30, 4
_KEY = (
    "A shift moves everyone's ratings, and leaves the curve alone. Separation is the positives' "
    "lead over the negatives. Both are in standard deviations of the negatives. Spreads are "
    "logarithms: that of everyone's ratings, and the positives' beyond it."
)


def _tests_table(tests: TermTests, full: bool) -> Table:
    hidden = [] if full else ["classical_pvalue"]
    if (tests.design_effect == 1).all():
        hidden += ["deviance", "design_effect"]
    title = "Does the term change the curve? (likelihood-ratio tests)"
    return Table(title, without(tests.columns(), *hidden))


class TermTestsPresenter(Presenter[TermTests]):
    heading = "Tests of the terms"
    answers = True

    def blocks(self, full: bool) -> list[Block]:
        return [_tests_table(self.result, full)] if self.result.terms else ["There are no terms."]


class AdjustedPresenter(Presenter[AdjustedCurve]):
    heading = "Covariate-adjusted curve"

    def blocks(self, full: bool) -> list[Block]:
        area = estimate_table(self.result.estimate())
        return [area, self.band_table()] if full else [area]

    def band_table(self) -> Table:
        title = "Covariate-adjusted curve, with pointwise 95% limits"
        return Table(title, self.result.band_columns(), other_digits={"fpf": 3})

    def methods(self) -> Sentences:
        yield (
            "The covariate-adjusted curve [@janes] was the mean of the curves at the positive "
            "cases' covariates, with intervals on the probit scale."
        )


class CovariateCurvesPresenter(CurvesPresenter, Presenter[CovariateCurves]):
    heading = "Curves at chosen covariates"
    result: CovariateCurves

    def findings(self) -> list[str]:
        """Several curves are better read from their table."""
        return super().findings() if self.result.complete and len(self.result.names) == 1 else []

    def blocks(self, full: bool) -> list[Block]:
        curves = self.result
        if not curves.complete:
            return ["There are no curves."]
        if full:
            return self._curve_blocks(full)
        area = curves.estimate().columns()
        columns = {"covariates": curves.names, "a": curves.curves.a, "b": curves.curves.b}
        columns |= {"area": area["estimate"], **without(area, "condition", "index", "estimate")}
        return [Table(self.heading, columns, 0.95)]

    def methods(self) -> Sentences:
        yield "Curves at given covariates, and their covariance, followed from the regression."
        yield from self._inference_methods()

    def curves(self) -> CovariateCurves | None:  # type: ignore[override]
        return self.result if self.result.complete else None

    def traces(self, confidence_level: float) -> list[Trace]:
        return super().traces(confidence_level) if self.result.complete else []


class RegressionPresenter(Presenter[Regression]):
    heading = "Regression on covariates"
    answers = True

    def findings(self) -> list[str]:
        if not self.result.complete:
            return ["The regression has no estimate."]
        return [*self._verdicts(), self._areas_sentence()] if self.result.has_terms else []

    def _verdicts(self) -> Sentences:
        tests = self.result.tests
        changes = tests.pvalue < 1 - self.result.confidence_level
        for chosen, opening in (
            (changes, "The curve changes with"),
            (~changes & ~np.isnan(tests.pvalue), "No change in the curve is shown with"),
        ):
            terms = [
                f"{tests.terms[i]} ({p_text(tests.pvalue[i])})" for i in np.flatnonzero(chosen)
            ]
            if terms:
                yield f"{opening} {', '.join(terms)}."

    def _areas_sentence(self) -> str:
        model = self.result
        adjusted = model.adjusted.estimate()
        low, high = (number(end, 3) for end in adjusted.confidence_interval(model.confidence_level))
        return (
            f"The covariate-adjusted area is {number(adjusted.value, 3)} "
            f"({percent(model.confidence_level)} interval {low} to {high}); pooled over the "
            f"covariates, the area is {number(model.pooled.estimate().value, 3)}."
        )

    def _opening(self) -> str:
        model, sample = self.result, self.result.sample
        negative, positive = (f"{size:,.0f}" for size in sample.counts.sum(axis=1))
        data = f"{negative} negative and {positive} positive cases"
        if sample.unit is not None:
            units = f"{sample.unit.max() + 1:,} {sample.unit_name}s"
            data = f"{negative} negative and {positive} positive readings, from {units}"
        kind = "distinct scores" if sample.scale.continuous else "categories"
        text = (
            f"Binormal regression of {data}, in {len(sample.used):,} {kind}. Location: "
            f"{model.location or 'no terms'}. Scale: {model.scale or 'no terms'}."
        )
        if not model.complete:
            return text
        text += f" {model.message} Log-likelihood {model.log_likelihood:.4f}"
        if model.has_terms:
            text += f", against {number(model.log_likelihood_without_covariates)} with no terms"
        return f"{text}."

    def _areas_table(self) -> Table:
        model, level = self.result, self.result.confidence_level
        curves = {"adjusted": model.adjusted} if model.has_terms and model.complete else {}
        rows = stacked(
            {"curve": name}
            | without(curve.estimate().at_level(level).columns(), "condition", "index")
            for name, curve in (curves | {"pooled": model.pooled}).items()
        )
        return Table("Area", rows, level)

    def blocks(self, full: bool) -> list[Block]:
        model = self.result
        if not model.complete:
            return [self._opening(), self._areas_table()]
        title = f"Coefficients (covariance: {model.covariance_method})"
        # A coefficient is per unit of its covariate, which may be a small one.
        smallest = np.nanmin(np.r_[model.standard_errors[model.standard_errors > 0], 1])
        digits = int(np.clip(np.ceil(-np.log10(smallest)) + 1, 4, 12))
        blocks: list[Block] = [
            self._opening(),
            *([_tests_table(model.tests, full)] if model.has_terms else []),
            Table(title, model.columns(), model.confidence_level, digits),
            _KEY,
            self._areas_table(),
        ]
        if full and len(model.params) <= _MAX_LISTED_COEFFICIENTS:
            names = [str(place) for place in range(1, len(model.params) + 1)]
            title = "Covariance of the coefficients, in their order"
            blocks.append(Table.of_matrix(title, names, model.covariance, digits + 2))
        if full and len(model.cutoffs) <= MAX_LISTED_ROWS:
            blocks.append(Table("Cutoffs on the latent axis", model.cutoff_columns()))
        if full and model.has_terms:
            blocks.append(AdjustedPresenter(model.adjusted).band_table())
        return blocks

    def methods(self) -> Sentences:
        model, sample = self.result, self.result.sample
        yield (
            "ROC curves were fitted by maximum likelihood, as a probit ordinal regression in "
            "location and scale [@tosteson]."
        )
        for part, formula in (("mean", model.location), ("log standard deviation", model.scale)):
            if formula:
                yield f"Each class's {part} was linear in the terms {formula}."
        if sample.scale.continuous:
            yield "Continuous scores were fitted unbinned."
        if sample.n_left_out:
            yield f"Readings that lacked a covariate ({sample.n_left_out:,}) were left out."
        if not model.complete:
            yield "The data did not determine the coefficients."
            return
        if model.covariance_method in (CovarianceMethod.SANDWICH, CovarianceMethod.CLUSTERED):
            yield f"The covariance was a sandwich over {sample.unit_name}s."
        else:
            yield f"The covariance was the inverse of the {model.covariance_method}."
        if len(sample.study.readers) > 1:
            yield "Readers were treated as fixed."
        if model.has_terms:
            yield from self._inference_methods()

    def _inference_methods(self) -> Sentences:
        model = self.result
        yield "Whether each term changed the curve was judged by a likelihood-ratio test."
        if model.sample.unit is not None:
            yield "Its deviance was corrected for the design effect [@rao_scott]."
        if model.small_sample:
            source = "observed information" if model.sample.unit is None else "sandwich"
            yield (
                f"Intervals and tests used the {source}, widened for the cases' leverage "
                f"[@mackinnon], and Student's t or F with {model.df:.0f} degrees of freedom."
            )
        yield from AdjustedPresenter(model.adjusted).methods()

    def pictures(self, axes: str) -> list[Picture]:
        model = self.result
        if not (model.complete and model.has_terms):
            return []
        level = {"confidence_level": model.confidence_level}
        limits = f"pointwise {percent(model.confidence_level)} limits"
        caption = (
            f"The covariate-adjusted ROC curve, with {limits}, and the curve pooled over the "
            "covariates. The dotted diagonal is chance."
        )
        pictures = [Picture("plot_adjusted", [model], caption, {"axes": axes, **level})]
        for name in model.numeric_variables[:_MAX_FIGURES]:
            caption = (
                f"The area under the curve against {name}, with any other numbers at their "
                f"medians. Shading, if any, shows {limits}."
            )
            pictures.append(
                Picture("plot_covariate", [model], caption, {"variable": name, **level})
            )
        return pictures

    def traces(self, confidence_level: float) -> list[Trace]:
        model = self.result
        if not (model.complete and model.has_terms):
            return []
        band = np.array(model.adjusted.band(FPFS, confidence_level))
        adjusted = Trace("adjusted", "binormal mean", None, None, band)
        return [adjusted, *traces_of([model.pooled], confidence_level)]
