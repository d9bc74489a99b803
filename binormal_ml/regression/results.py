"""`regress`, and its result."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from binormal_ml import text
from binormal_ml.arrays import Floats, frozen
from binormal_ml.data import checks
from binormal_ml.data.inputs import as_study
from binormal_ml.data.study import Study
from binormal_ml.errors import DegenerateWarning, DirectionWarning, ExtrapolationWarning
from binormal_ml.fitting.curveset import CovarianceMethod
from binormal_ml.fitting.models import BINORMAL, INFORMATIONS
from binormal_ml.fitting.results import MAX_SAVED_PARAMETERS, Fit, direction_notes, fit_one
from binormal_ml.inference.distributions import (
    Interval,
    as_deviate,
    critical_value,
    errors_of,
    pvalue_of,
    root,
    without_rounding,
    z_statistic,
)
from binormal_ml.kernels.rows import Status
from binormal_ml.regression import predict
from binormal_ml.regression.design import design_of
from binormal_ml.regression.fit import LatentFit, fit_design
from binormal_ml.regression.formulas import terms_of
from binormal_ml.regression.predict import AdjustedCurve, CovariateCurves
from binormal_ml.regression.sample import Sample, sample_of
from binormal_ml.regression.tests import TermTests, term_tests
from binormal_ml.results import Columns, Method, Note, NoteKind, Plot, Result, joined, matrix

if TYPE_CHECKING:
    import pandas as pd

_MAX_FIGURES = 4
#: A number with no more whole values than this may be meant as a factor's codes.
_FEW_VALUES = 8
_POOLED = Method(
    "The pooled curve, which ignored the covariates, was analysed separately as follows."
)


@dataclass(frozen=True, eq=False, repr=False)
class Regression(Result):
    """How the ROC curve depends on covariates. Where the data are separated, estimates are NaN.

    Attributes
    ----------
    location, scale
        The formulas.
    status, message
        How the fit ended, and the same in words.
    params, param_names, covariance, standard_errors
        The coefficients, named as "effect: term". The effects are a *shift* in everyone's ratings,
        the *separation* of the classes, the log *spread* of everyone's ratings, and the further
        log *spread of positives*.
    log_likelihood
        Without the multinomial constant. For repeated readings it is the sum over readings.
    tests : TermTests
        For each term, whether it changes the curve.
    adjusted : AdjustedCurve
        The covariate-adjusted curve.
    pooled : Fit
        The one curve that ignores the covariates.
    """

    kind = "regression"
    location: str
    scale: str
    confidence_level: float
    _fit: LatentFit
    _chosen: Columns = field(default_factory=dict)

    @property
    def sample(self) -> Sample:
        return self._fit.design.sample

    @property
    def numeric_variables(self) -> list[str]:
        """Those against which an index can be drawn."""
        return self.sample.numbers

    @property
    def status(self) -> Status:
        return self._fit.status

    @property
    def message(self) -> str:
        return self._fit.fault or f"Converged in {self._fit.iterations} iterations."

    @property
    def complete(self) -> bool:
        return self._fit.exists

    @property
    def log_likelihood(self) -> float:
        return (self._fit if self.sample.covariates else self.pooled).log_likelihood

    @cached_property
    def log_likelihood_without_covariates(self) -> float:
        """Of the same readings in the same categories; NaN if they are degenerate."""
        if not self.sample.covariates:
            return self.log_likelihood
        return fit_design(design_of(self.sample, [(), ()])).log_likelihood

    @property
    def covariance_method(self) -> CovarianceMethod:
        return self._fit.covariance_method

    @property
    def df(self) -> float:
        """Of the Student's t that intervals and tests use; infinite for the normal."""
        return self._fit.df

    @cached_property
    def _transformed(self) -> tuple[Floats, Floats, Floats]:
        """The coefficients as Tosteson and Begg have them, their Jacobian, and the cutoffs.

            μ    = separation·truth + Σ (shift + separation·truth)·x
            ln σ = spread of positives·truth + Σ (spread + spread of positives·truth)·z

        The origin is the mean of negative cases whose x are 0. The unit is their spread at the
        factors' reference levels, and at the means of any numbers among z.
        """
        fit, design, split = self._fit, self._fit.design, self._fit.design.split
        own, centre = design.unstandardised.copy(), design.centre
        log_unit = -(centre * [column.is_indicator for column in design.columns])[split:]
        log_unit = log_unit @ own[0, split:]
        own[:, 0] -= centre[:split] @ own[:, :split]
        own[:, split] -= centre[split:] @ own[:, split:]
        own[1] -= own[0]
        jacobian, unit = own[*self._order], np.exp(log_unit @ fit.coefficients)
        jacobian[: 2 * split - 1] /= unit
        values = jacobian @ fit.coefficients
        jacobian[: 2 * split - 1] -= np.outer(values[: 2 * split - 1], log_unit)
        return frozen(values), jacobian, frozen((fit.cutoffs - own[0, 0] @ fit.coefficients) / unit)

    @cached_property
    def _order(self) -> tuple[list[int], list[int]]:
        """For each coefficient: whether it multiplies truth, and its column."""
        design, with_truth, columns = self._fit.design, [], []
        for first, *others in (range(design.split), range(design.split, design.width)):
            with_truth += [1, *[0] * len(others), *[1] * len(others)]
            columns += [first, *others, *others]
        return with_truth, columns

    @property
    def params(self) -> Floats:
        return self._transformed[0]

    @property
    def param_names(self) -> tuple[str, ...]:
        design, effects = self._fit.design, ("shift", "separation", "spread", "spread of positives")
        return tuple(
            f"{effects[2 * design.of_scale[j] + with_truth]}: {design.columns[j].name}"
            for with_truth, j in zip(*self._order, strict=True)
        )

    @property
    def coefficients(self) -> dict[str, float]:
        return dict(zip(self.param_names, self.params.tolist(), strict=True))

    def _carried(self, covariance: Floats) -> Floats:
        return self._transformed[1] @ covariance @ self._transformed[1].T

    @property
    def covariance(self) -> Floats:
        return self._carried(self._fit.covariance)

    @property
    def standard_errors(self) -> Floats:
        return errors_of(self.covariance)

    @property
    def cutoffs(self) -> Floats:
        """On the latent axis, between each two neighbouring ratings that are used."""
        return self._transformed[2]

    @property
    def _corrected_errors(self) -> Floats:
        variances = self._carried(self._fit.corrected_covariance).diagonal()
        return root(without_rounding(variances, 0.0))

    def confidence_interval(self, confidence_level: float | None = None) -> Interval:
        """Of each coefficient."""
        level = self.confidence_level if confidence_level is None else confidence_level
        reach = critical_value(level, self.df) * self._corrected_errors
        return Interval(self.params - reach, self.params + reach)

    @cached_property
    def tests(self) -> TermTests:
        return term_tests(self._fit, self.confidence_level)

    @cached_property
    def adjusted(self) -> AdjustedCurve:
        return AdjustedCurve(self._fit)

    @cached_property
    def pooled(self) -> Fit:
        return fit_one(self.sample.pooled, BINORMAL, self._fit.information, self._fit.small_sample)

    def grid(self, values: Any = None, /, **named: Any) -> "pd.DataFrame":
        """A frame for `at`, with every combination of the values given.

        Other factors take each of their levels, and other numbers their medians, or the nearest
        value at which both classes have cases.
        """
        import pandas as pd

        chosen = predict.table_of(self.sample, values, named, strict=True)
        return pd.DataFrame(predict.grid(self.sample, chosen))

    def at(self, frame: Any = None, /, **named: Any) -> CovariateCurves:
        """A curve for each row of covariates, with their joint V.

        `frame` is a data frame, a mapping of columns or a list of rows; keywords add columns. A
        single value stands for every row. With nothing given, the rows are those of `grid()`.
        A value outside the range of either class gives a note and a warning.
        """
        given = frame is not None or named
        curves = self._at(predict.table_of(self.sample, frame, named)) if given else self._typical
        if curves.extrapolated.any():
            warnings.warn(joined(curves.cautions), ExtrapolationWarning, stacklevel=2)
        return curves

    def showing(self, values: Any = None, /, **named: Any) -> Self:
        """The same fit, whose main table and `at()` have the curves of `grid(values)`."""
        return replace(self, _chosen=predict.table_of(self.sample, values, named, strict=True))

    def _at(self, table: Columns) -> CovariateCurves:
        curves = predict.curves_at(self._fit, table)
        return (
            curves
            if table
            else replace(
                curves, regions=self.pooled.regions, curve_covariance=self.pooled.curve_covariance
            )
        )

    @cached_property
    def _typical(self) -> CovariateCurves:
        return self._at(predict.grid(self.sample, self._chosen))

    def direction_notes(self) -> list[Note]:
        """By the curve at the covariates' means."""
        if self._fit.coefficients[self._fit.design.width] < -1e-7:
            return direction_notes([self.sample.pooled], [float(self.adjusted.estimate().value)])
        return []

    def _number_notes(self) -> Iterator[Note]:
        plain = {column.name for column in self._fit.design.columns}
        for name in filter(plain.__contains__, self.numeric_variables):
            values = self.sample.covariates[name].values
            if 1 < np.ptp(values) < _FEW_VALUES and (values == np.rint(values)).all():
                words = (
                    f"{name!r} is taken as a number, with a straight-line effect. If its values "
                    f"are codes for groups, write C({name})."
                )
                yield Note(NoteKind.DESIGN, words)

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        notes = chain(self.adjusted.notes, self._typical.cautions, self.direction_notes())
        return tuple(dict.fromkeys(chain(notes, self.sample.notes(), self._number_notes())))

    @property
    def methods(self) -> tuple[Method, ...]:
        pooled = self.pooled.estimate().methods
        if not self.sample.covariates:
            return pooled
        own = self.tests.methods + self.adjusted.methods if self.complete else self._fit.methods
        return (*dict.fromkeys(own), _POOLED, *pooled)

    def headline(self) -> list[str]:
        if not self.complete:
            return ["The regression has no estimate."]
        if not self.sample.covariates:
            return self.pooled.estimate().at_level(self.confidence_level).headline()
        adjusted, level = self.adjusted.estimate(), self.confidence_level
        return [
            *self.tests.headline(),
            f"The covariate-adjusted AUC was {adjusted.value:.3f} "
            f"({text.interval(*adjusted.confidence_interval(level), level)}); pooled over the "
            f"covariates, the AUC was {text.figure(float(self.pooled.auc))}.",
        ]

    def manuscript_columns(self) -> dict[str, list[str]]:
        curves: list[Any] = [self.pooled]
        names = ["Pooled"]
        if self.complete and self.sample.covariates:
            curves = [self.adjusted, self.pooled, self._typical]
            names = ["Covariate-adjusted", "Pooled", *self._typical.names]
        return predict.areas_table(names, curves, self.confidence_level)

    def footnote(self) -> list[str]:
        sample = self.sample
        negative, positive = sample.counts.sum(axis=1)
        of = "cases"
        if sample.unit is not None:
            of = f"readings, from {text.counted(sample.unit.max() + 1, sample.unit_name)}"
        return [
            f"{negative:,.0f} negative and {positive:,.0f} positive {of}.",
            f"Binormal regression, with {self._fit.design.describe()}.",
        ]

    def columns(self) -> Columns:
        """One row per coefficient."""
        low, high = self.confidence_interval()
        effects, terms = zip(*(name.split(": ", 1) for name in self.param_names), strict=True)
        return {
            "effect": effects,
            "term": terms,
            "estimate": self.params,
            "standard_error": self.standard_errors,
            "low": low,
            "high": high,
            "pvalue": pvalue_of(
                as_deviate(z_statistic(self.params, self._corrected_errors), self.df)
            ),
        }

    def _cutoff_columns(self) -> Columns:
        if len(self.cutoffs) > MAX_SAVED_PARAMETERS:
            return {}
        rules = [self.sample.scale.rule(k + 1) for k in range(len(self.cutoffs))]
        return {"positive_if": rules, "cutoff": self.cutoffs}

    def table_columns(self) -> dict[str, Columns]:
        numbers = [str(j + 1) for j in range(len(self.params))]
        return {
            "tests": self.tests.columns(),
            "coefficients": self.columns(),
            "fit": self.attributes(
                "message", "log_likelihood", "log_likelihood_without_covariates"
            ),
            "covariance": matrix(self.param_names, self.covariance, numbers),
            "cutoffs": self._cutoff_columns(),
            **self.adjusted.table_columns(),
        }

    def titles(self) -> dict[str, str]:
        return {
            "manuscript": "AUC by covariates",
            "tests": "Likelihood-ratio tests of whether a term changes the curve",
            "coefficients": "Coefficients, for covariates at 0 or at their reference levels. A "
            "shift moves all ratings and leaves the curve alone. Separation is the distance "
            "between the classes. Both are in SDs of the negatives; spreads are logarithms of SDs.",
        }

    def plots(self) -> list[Plot]:
        if not (self.complete and self.sample.covariates):
            return []
        level = {"confidence_level": self.confidence_level}
        names = [name for name in self.numeric_variables if np.less(*self.sample.overlap(name))]
        against = (Plot("covariate", self, {"variable": v} | level) for v in names[:_MAX_FIGURES])
        return [Plot("adjusted", self, level), *against]

    def facts(self) -> dict[str, Any]:
        fields = (
            "status message location scale log_likelihood log_likelihood_without_covariates "
            "param_names params covariance covariance_method df confidence_level tests adjusted"
        )
        sample, pooled = self.sample, self.pooled
        return self.attributes(*fields.split()) | {
            "small_sample": self._fit.small_sample,
            "coefficients": self.columns(),
            "iterations": self._fit.iterations,
            "cutoffs": self._cutoff_columns() or None,
            "n_readings": sample.counts.sum(axis=1).astype(np.int64),
            "n_independent": sample.pooled.units.astype(np.int64),
            "n_left_out": sample.n_left_out,
            "pooled": {"a": pooled.a, "b": pooled.b, "area": pooled.estimate()},
        }


def regress(
    study: "Study | pd.DataFrame",
    location: str | None = None,
    scale: str | None = None,
    *,
    information: str = "expected",
    skip_missing: bool = False,
    independent: bool = False,
    small_sample: bool = True,
    confidence_level: float = 0.95,
) -> Regression:
    """Fit ROC curves that depend on covariates, by maximum likelihood.

    Parameters
    ----------
    study
        From `bml.read`, or a frame that it reads with no options.
        Continuous scores are not binned.
    location
        The terms on which each class's mean depends, as a formula over `study.variables`,
        `condition` and `reader`: "age + site", "age * C(grade)", "log(size) + condition".
    scale
        The terms on which each class's log spread depends.
    information : "expected" or "observed"
        What the covariance is the inverse of. With clusters or repeated readings it is a sandwich.
    skip_missing
        Leave out the readings that lack a covariate, which are otherwise refused.
    independent
        For tables of counts and others without case ids: each condition and reader has cases of
        its own. Readings that are known to share a case are never taken as independent.
    small_sample
        By default, intervals and tests are corrected for the cases' leverage.
        False gives the classical large-sample ones.
    confidence_level
        Of the intervals in the summary, the frame and the JSON.

    Returns
    -------
    Regression
        Separated data give a degenerate result that says why, and one warning.

    References
    ----------
    Tosteson and Begg, Med Decis Making 1988;8:204. Janes and Pepe, Biometrika 2009;96:371.
    """
    checks.one_of(information, INFORMATIONS, "information")
    checks.flag(skip_missing, "skip_missing")
    checks.flag(independent, "independent")
    checks.flag(small_sample, "small_sample")
    checks.probability(confidence_level, "confidence_level")
    study = as_study(study)
    formulas = [terms_of(location, "location", study), terms_of(scale, "scale", study)]
    design = design_of(sample_of(study, formulas, skip_missing, independent), formulas)
    fit = replace(fit_design(design), information=information, small_sample=bool(small_sample))
    result = Regression(location or "", scale or "", confidence_level, fit)
    if not fit.exists:
        warnings.warn(fit.fault, DegenerateWarning, stacklevel=2)
    elif directions := result.direction_notes():
        warnings.warn(joined(directions), DirectionWarning, stacklevel=2)
    return result
