"""Likelihood-ratio tests of whether a term changes the curve."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from binormal_ml import text
from binormal_ml.arrays import Floats, Integers
from binormal_ml.inference.distributions import NEGLIGIBLE, Test, square_root_of
from binormal_ml.regression.design import Design
from binormal_ml.regression.fit import LatentFit, maximise, start_of
from binormal_ml.results import Columns, Method, Result

_ROUNDING = 1e-8


@dataclass(frozen=True, eq=False, repr=False)
class TermTests(Result):
    """For each term, the test that the curve does not depend on it or on its interactions.

    Attributes
    ----------
    terms
        Each array has one entry per term.
    deviance, df
        Twice the log-likelihood that the hypothesis loses, and its number of constraints.
    design_effect
        The mean ratio of the sandwich's variance to the likelihood's; 1 for independent readings.
    statistic
        The deviance divided by the design effect.
    pvalue
        With the small-sample correction, unless the fit has `small_sample=False`.
    classical_pvalue
        From chi-square.
    """

    kind = "term_tests"
    confidence_level: float
    _fit: LatentFit
    terms: tuple[str, ...]
    df: Integers
    deviance: Floats
    design_effect: Floats
    pvalue: Floats
    classical_pvalue: Floats

    @property
    def statistic(self) -> Floats:
        return self.deviance / self.design_effect

    def columns(self) -> Columns:
        fields = ("statistic", "df", "pvalue", "classical_pvalue", "deviance", "design_effect")
        return {"term": self.terms} | self.attributes(*fields)

    @property
    def methods(self) -> tuple[Method, ...]:
        fit = self._fit
        words = (
            "Each term had a likelihood-ratio test that the curve's parameters a and b depended "
            "neither on it nor on its interactions"
        )
        if fit.design.formulas[1]:
            words += " (for a number or an interaction in both formulas, at the covariates' means)"
        if fit.small_sample or fit.design.sample.unit is not None:
            words += ", with Rao and Scott's second-order correction [@rao_scott]"
        return (*fit.methods, Method(f"{words}; the p-values were not adjusted for multiplicity."))

    def headline(self) -> list[str]:
        level, sentences = 1 - self.confidence_level, []
        for chosen, opening, join in (
            (self.pvalue < level, "The ROC curve changed with", text.series),
            (self.pvalue >= level, "No change in the ROC curve was shown with", " or ".join),
        ):
            if terms := [
                f"{self.terms[i]} ({text.p_text(self.pvalue[i])})" for i in np.flatnonzero(chosen)
            ]:
                sentences.append(f"{opening} {join(terms)}.")
        return sentences

    def manuscript_columns(self) -> dict[str, list[str]]:
        return {"Term": list(self.terms), "p": list(map(text.p_value, self.pvalue))}


def _same_curve(design: Design, parts: frozenset[str]) -> tuple[Floats, list[int], Floats]:
    """That a and b do not depend on the term with these parts, nor on its interactions.

    b stays if a column changes both classes' spreads alike. a stays if it changes the separation
    in proportion to that spread: so not at all, if it is missing from either formula.

    Returns the rows that give what must be 0; and for the columns that are in both formulas, their
    places in the location, and the rows that give their effects on ln σ.
    """
    negative, positive = design.unstandardised
    sizes = Counter(zip(design.of_scale, (c.parts for c in design.columns), strict=True))
    location, scale = (
        {  # a term is the same in both formulas only if it is coded alike
            (column.pieces, sizes[side, column.parts]): j
            for j, column in enumerate(design.columns)
            if design.of_scale[j] == side and parts <= column.parts
        }
        for side in (0, 1)
    )
    shared = [key for key in location if key in scale]
    alike = [j for key, j in location.items() if key not in shared] + list(scale.values())
    absent = [j for key, j in scale.items() if key not in shared]
    zero = np.vstack([(positive - negative)[alike], negative[absent]])
    return zero, [location[key] for key in shared], negative[[scale[key] for key in shared]]


def _restricted(
    fit: LatentFit, zero: Floats, shared: list[int], spread: Floats
) -> tuple[float, Floats]:
    """The highest log-likelihood under `_same_curve`, and its constraints' derivatives there.

    Given the shared columns' effects γ on ln σ, the constraints are linear: their effects on the
    separation are D·(exp(γ) − 1) for one factor's levels, where D is the separation at the
    reference level. For other columns they are D·γ, with D at the means.
    """
    design, free, count = fit.design, fit.design.free, len(shared)
    gap = design.unstandardised[1] - design.unstandardised[0]
    exact = all(
        design.columns[j].is_indicator and len(design.columns[j].parts) == 1 for j in shared
    )
    separation = gap[0] - exact * design.centre[shared] @ gap[shared]
    axes = square_root_of(spread @ fit.inverse_information @ spread.T)
    highest, latest, slopes = -np.inf, (fit.coefficients, fit.cutoffs), np.nan * zero

    def loss(deviates: Floats) -> tuple[float, Floats]:
        nonlocal highest, latest, slopes
        gamma = spread @ fit.coefficients + axes @ deviates
        tied = gap[shared] - np.outer(np.expm1(gamma) if exact else gamma, separation)
        rows, targets = np.vstack([spread, tied, zero]), np.pad(gamma, (0, count + len(zero)))
        onto, basis = free.T @ np.linalg.pinv(rows @ free.T), np.linalg.svd(rows @ free.T)[2]
        for attempt in range(2):
            start, cutoffs = start_of(design) if attempt else latest
            start = start + onto @ (targets - rows @ start)
            if (best := maximise(design, start, cutoffs, basis[len(rows) :] @ free)).exists:
                break
        if not (best.exists or best.has_run_off):
            return np.inf, 0 * deviates
        rates = separation @ best.coefficients * np.exp(exact * gamma)
        if best.log_likelihood > highest:
            highest, latest = best.log_likelihood, (best.coefficients, best.cutoffs)
            slopes = np.vstack([tied - rates[:, np.newaxis] * spread, zero])
        multipliers = np.nan_to_num(best.workspace.corner[-1, :-1] @ onto)
        return -best.log_likelihood, -(
            multipliers[:count] + multipliers[count:][:count] * rates
        ) @ axes

    if not shared:
        loss(np.zeros(0))
    else:
        from scipy.optimize import minimize

        # A smaller gradient would promise less gain than the log-likelihood's rounding.
        tolerance = 3e-6 * np.sqrt(-fit.log_likelihood)
        with np.errstate(all="ignore"):
            minimize(loss, np.zeros(count), jac=True, method="BFGS", options={"gtol": tolerance})
    return highest, slopes


def _pvalue(deviance: float, weights: Floats, error_df: float) -> float:
    """Rao and Scott's (1981) second-order correction: a chi-square with the same two moments."""
    df, ratio = np.trace(weights) ** 2 / np.trace(weights @ weights), deviance / np.trace(weights)
    return float(Test.chi_square(df * ratio, df, error_df).pvalue)


def _test(fit: LatentFit, parts: frozenset[str]) -> tuple[float, ...]:
    """The degrees of freedom, the deviance, the design effect, and the two p-values."""
    zero, shared, spread = _same_curve(fit.design, parts)
    df = len(zero) + len(shared)
    highest, fixed = _restricted(fit, zero, shared, spread) if fit.exists else (np.nan, zero)
    if not np.isfinite(highest):
        return df, *[np.nan] * 4
    deviance = 2 * (fit.log_likelihood - highest)
    if deviance < _ROUNDING:
        deviance = 0.0

    def weights(covariance: Floats) -> Floats:
        """The deviance is a sum of chi-squares, weighted by this matrix's eigenvalues."""
        nominal = fixed @ fit.inverse_information @ fixed.T
        return np.linalg.solve(nominal, fixed @ covariance @ fixed.T) + NEGLIGIBLE * np.eye(df)

    effects = np.eye(df) if fit.design.sample.unit is None else weights(fit.covariance)
    corrected = weights(fit.corrected_covariance) if fit.small_sample else effects
    pvalues = _pvalue(deviance, corrected, fit.df), _pvalue(deviance, effects, np.inf)
    return df, deviance, np.trace(effects) / df, *pvalues


def term_tests(fit: LatentFit, confidence_level: float) -> TermTests:
    terms: dict[frozenset[str], str] = {}
    for column in fit.design.columns:
        if column.term:
            terms.setdefault(column.parts, column.term)
    df, *figures = np.reshape([_test(fit, parts) for parts in terms], (-1, 5)).T
    return TermTests(confidence_level, fit, tuple(terms.values()), df.astype(np.int64), *figures)
