"""`regress`, and its result."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.data import checks
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError, DegenerateWarning, DirectionWarning, ExtrapolationWarning
from binormal_ml.fitting.curveset import CovarianceMethod
from binormal_ml.fitting.fit import fit_one
from binormal_ml.fitting.fitted import MAX_SAVED_PARAMETERS, direction_notes
from binormal_ml.fitting.models import BINORMAL, INFORMATIONS
from binormal_ml.fitting.single import Fit
from binormal_ml.inference.differences import z_statistic
from binormal_ml.inference.distributions import Interval, critical_value, errors_of, pvalue_of
from binormal_ml.kernels.rows import Status
from binormal_ml.regression import curves
from binormal_ml.regression.adjusted import AdjustedCurve
from binormal_ml.regression.allowance import Allowance, allowance_for, no_allowance
from binormal_ml.regression.coefficients import Coefficients
from binormal_ml.regression.curves import CovariateCurves
from binormal_ml.regression.formulas import terms_of
from binormal_ml.regression.hypotheses import TermTests, term_tests
from binormal_ml.regression.latent import LatentModel
from binormal_ml.regression.maximum import Maximum, maximum_of, maximum_without_terms
from binormal_ml.regression.notes import design_notes
from binormal_ml.regression.sample import Sample, sample_of
from binormal_ml.results import Columns, Note, NoteKind, Result, joined

if TYPE_CHECKING:
    import pandas as pd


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
    information: str
    small_sample: bool
    confidence_level: float
    _latent: LatentModel
    _maximum: Maximum

    @property
    def sample(self) -> Sample:
        return self._latent.sample

    @property
    def has_terms(self) -> bool:
        return self._latent.has_terms

    @property
    def numeric_variables(self) -> tuple[str, ...]:
        """Those against which an index can be drawn."""
        return tuple(name for name, each in self.sample.variables.items() if not each.is_factor)

    @property
    def status(self) -> Status:
        return self._maximum.status

    @property
    def message(self) -> str:
        return self._maximum.message

    @property
    def complete(self) -> bool:
        return self._maximum.exists

    @property
    def log_likelihood(self) -> float:
        return self._maximum.log_likelihood

    @cached_property
    def log_likelihood_without_covariates(self) -> float:
        """Of the same readings in the same categories; NaN if they are degenerate."""
        if not self.has_terms:
            return self.log_likelihood
        return maximum_of(LatentModel.of(self.sample, (), ()), "observed").log_likelihood

    @property
    def covariance_method(self) -> CovarianceMethod:
        return self._maximum.covariance_method

    @cached_property
    def _coefficients(self) -> Coefficients:
        return Coefficients.of(self._latent, self._maximum)

    @property
    def params(self) -> Floats:
        return self._coefficients.values

    @property
    def param_names(self) -> tuple[str, ...]:
        return self._coefficients.names

    @property
    def coefficients(self) -> dict[str, float]:
        return dict(zip(self.param_names, self.params.tolist(), strict=True))

    @cached_property
    def covariance(self) -> Floats:
        return self._coefficients.carried(self._maximum.covariance)

    @property
    def standard_errors(self) -> Floats:
        return errors_of(self.covariance)

    @property
    def cutoffs(self) -> Floats:
        """On the latent axis, between each two neighbouring ratings that are used."""
        return self._coefficients.cutoffs

    @cached_property
    def _allowance(self) -> Allowance:
        if self.small_sample:
            return allowance_for(self._latent, self._maximum)
        return no_allowance(self._maximum)

    @property
    def df(self) -> float:
        """Of the Student's t that intervals and tests use; infinite for the normal."""
        return self._allowance.df

    @property
    def _widened_errors(self) -> Floats:
        return errors_of(self._coefficients.carried(self._allowance.covariance))

    def confidence_interval(self, confidence_level: float | None = None) -> Interval:
        """Of each coefficient."""
        level = self.confidence_level if confidence_level is None else confidence_level
        reach = critical_value(level, self.df) * self._widened_errors
        return Interval(self.params - reach, self.params + reach)

    @cached_property
    def tests(self) -> TermTests:
        return term_tests(self._latent, self._maximum, self._allowance)

    @cached_property
    def adjusted(self) -> AdjustedCurve:
        return AdjustedCurve(self._latent, self._maximum, self._allowance)

    @cached_property
    def pooled(self) -> Fit:
        return fit_one(self.sample.pooled, BINORMAL, self.information, self.small_sample)

    def grid(self, values: Any = None, /, **named: Any) -> "pd.DataFrame":
        """A frame for `at`, with every combination of the values given.

        Other factors take each of their levels, and other numbers their medians.
        """
        import pandas as pd

        return pd.DataFrame(
            curves.grid(self.sample, curves.table_of(values or {}) | curves.table_of(named))
        )

    def at(self, frame: Any = None, /, **named: Any) -> CovariateCurves:
        """A curve for each row of covariates, with their joint V.

        `frame` is a data frame, a mapping of columns or a list of rows; keywords add columns. A
        single value stands for every row. With nothing given, the rows are those of `grid()`.
        A value outside the data's range gives a note and a warning.
        """
        table = ({} if frame is None else curves.table_of(frame)) | curves.table_of(named)
        if frame is None and not named:
            table = curves.grid(self.sample, {})
        found = curves.curves_at(self._latent, self._maximum, self._allowance, table)
        if beyond := [note for note in found.cautions if note.kind == NoteKind.EXTRAPOLATION]:
            warnings.warn(joined(beyond), ExtrapolationWarning, stacklevel=2)
        if self.has_terms:
            return found
        return replace(found, regions=self.pooled.regions * len(found.names))

    def direction_notes(self) -> list[Note]:
        """By the curve at the covariates' means."""
        if self._maximum.coefficients[self._latent.width] < -1e-7:
            return direction_notes([self.sample.pooled], [self.adjusted.estimate().value])
        return []

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        return (*self._maximum.faults(), *self.direction_notes(), *design_notes(self._latent))

    def columns(self) -> Columns:
        """A row a coefficient."""
        low, high = self.confidence_interval()
        statistic = z_statistic(self.params, self._widened_errors)
        return {
            "effect": self._coefficients.effects,
            "term": self._coefficients.terms,
            "estimate": self.params,
            "standard_error": self.standard_errors,
            "low": low,
            "high": high,
            "pvalue": pvalue_of(statistic, "two-sided", self.df),
        }

    def cutoff_columns(self) -> Columns:
        rules = [self.sample.scale.rule(k) for k in self._maximum.categories]
        return {"positive_if": rules, "cutoff": self.cutoffs}

    def facts(self) -> dict[str, Any]:
        fields = ["status", "message", "location", "scale", "log_likelihood"]
        fields += ["log_likelihood_without_covariates", "param_names", "params", "covariance"]
        fields += ["covariance_method", "small_sample", "df", "confidence_level", "tests"]
        sample, pooled = self.sample, self.pooled
        return {name: getattr(self, name) for name in fields} | {
            "coefficients": self.columns(),
            "iterations": self._maximum.iterations,
            "cutoffs": self.cutoff_columns() if len(self.cutoffs) <= MAX_SAVED_PARAMETERS else None,
            "n_readings": sample.counts.sum(axis=1).astype(np.int64),
            "n_independent": sample.class_units.astype(np.int64),
            "n_left_out": sample.n_left_out,
            "adjusted": self.adjusted,
            "pooled": {"a": pooled.a, "b": pooled.b, "area": pooled.estimate()},
        }


def regress(
    study: Study,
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
        From `bml.read`. Ratings or continuous scores, which are not binned.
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
        By default, intervals and tests allow for the sample's size and the number of
        coefficients. False gives the classical large-sample ones.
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
    if not isinstance(study, Study):
        raise DataError(
            f"Expected a study, not {type(study).__name__}. Give bml.read(…) a file or a frame "
            "that has the covariates among its columns."
        )
    checks.one_of(information, INFORMATIONS, "information")
    checks.flag(skip_missing, "skip_missing")
    checks.flag(independent, "independent")
    checks.flag(small_sample, "small_sample")
    checks.fraction(confidence_level, "confidence_level")
    means, spreads = terms_of(location, "location"), terms_of(scale, "scale")
    sample = sample_of(study, means + spreads, skip_missing, independent)
    latent = LatentModel.of(sample, means, spreads)
    if latent.has_terms:
        maximum = maximum_of(latent, information)
    else:
        maximum = maximum_without_terms(latent, fit_one(sample.pooled, BINORMAL, information))
    settings = (information, bool(small_sample), confidence_level)
    result = Regression(location or "", scale or "", *settings, latent, maximum)
    if not maximum.exists:
        warnings.warn(maximum.message, DegenerateWarning, stacklevel=2)
    elif directions := result.direction_notes():
        warnings.warn(joined(directions), DirectionWarning, stacklevel=2)
    return result
