"""Likelihood-ratio tests of whether a term changes the curve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, fdtrc

from binormal_ml.arrays import Floats
from binormal_ml.inference.distributions import NEGLIGIBLE, square_root_of
from binormal_ml.kernels.rows import Status
from binormal_ml.regression import separation
from binormal_ml.regression.allowance import Allowance
from binormal_ml.regression.latent import LatentModel
from binormal_ml.regression.maximum import Maximum
from binormal_ml.results import Columns, Result

_ROUNDING = 1e-8


@dataclass(frozen=True, eq=False, repr=False)
class TermTests(Result):
    """For each term, the test that the curve does not depend on it or on its interactions.

    Attributes
    ----------
    terms
        Each array has an entry a term.
    deviance, df
        Twice the log-likelihood that the hypothesis loses, and its number of constraints.
    design_effect
        The mean ratio of the sandwich's variance to the likelihood's; 1 for independent readings.
    statistic
        The deviance over the design effect.
    pvalue
        With the allowance for the sample's size, unless the fit has `small_sample=False`.
    classical_pvalue
        From chi-square.
    """

    kind = "term_tests"
    terms: tuple[str, ...]
    deviance: Floats
    df: np.ndarray
    design_effect: Floats
    pvalue: Floats
    classical_pvalue: Floats

    @property
    def statistic(self) -> Floats:
        return self.deviance / self.design_effect

    def columns(self) -> Columns:
        fields = ("statistic", "df", "pvalue", "classical_pvalue", "deviance", "design_effect")
        return {"term": self.terms} | {name: getattr(self, name) for name in fields}


@dataclass(frozen=True, eq=False)
class SameCurve:
    """The hypothesis that a and b do not depend on some columns, as constraints on coefficients.

    b stays if a column changes both classes' spreads alike. a stays if it changes the separation
    in proportion to that spread: so not at all, if it is missing from either formula.
    """

    #: Rows that give what must be 0.
    zero: Floats
    #: For each column in both formulas, rows that give its change in separation and in ln σ.
    separation: Floats
    spread: Floats
    is_indicator: np.ndarray
    #: The row that gives the separation at their reference levels, and other columns' means.
    baseline: Floats

    @classmethod
    def of(cls, latent: LatentModel, parts: frozenset[str]) -> "SameCurve":
        """For the term with these parts, and every interaction that holds them all."""
        negative, positive = latent.centred.reshape(2, latent.width, -1)
        gap, split = positive - negative, latent.locations
        location, scale = (
            {c.pieces: j for j, c in enumerate(d.columns, first) if parts <= c.parts}
            for d, first in ((latent.location, 1), (latent.scale, split + 1))
        )
        shared = [name for name in location if name in scale]
        zero = [gap[j] for name, j in location.items() if name not in scale]
        zero += [negative[j] for name, j in scale.items() if name not in location]
        zero += [gap[j] for j in scale.values()]
        places = np.array([location[name] for name in shared], dtype=np.intp)
        indicator = np.array([latent.location.columns[j - 1].is_indicator for j in places], bool)
        baseline = gap[0] - (latent.location.centre[places - 1] * indicator) @ gap[places]
        spread = negative[[scale[name] for name in shared]]
        return cls(np.array(zero), gap[places], spread, indicator, baseline)

    def __len__(self) -> int:
        return len(self.zero) + len(self.separation)

    def _growth(self, log_ratio: Floats) -> tuple[Floats, Floats]:
        """The relative change in separation that keeps a as it is, and its derivative.

        A level multiplies the spread. For a number, it is the rate of change at its mean.
        """
        ratio = np.exp(log_ratio * self.is_indicator)
        return np.where(self.is_indicator, ratio - 1, log_ratio), ratio

    def slopes(self, coefficients: Floats) -> Floats:
        """The constraints' derivatives."""
        growth, slope = self._growth(self.spread @ coefficients)
        tied = self.separation - np.outer(growth, self.baseline)
        tied -= (self.baseline @ coefficients) * slope[:, np.newaxis] * self.spread
        return np.concatenate([self.zero, tied])

    def best_with(
        self, log_ratio: Floats, latent: LatentModel, maximum: Maximum
    ) -> tuple[float, Floats]:
        """With the changes in ln σ given, the constraints are linear. Returns the highest
        log-likelihood under them, and its derivatives by those changes."""
        growth, slope = self._growth(log_ratio)
        tied = self.separation - np.outer(growth, self.baseline)
        rows = np.concatenate([self.spread, tied, self.zero])
        targets = np.concatenate([log_ratio, np.zeros(len(self))])
        lengths, free = np.linalg.norm(rows, axis=1), latent.free
        units = rows @ free.T / lengths[:, np.newaxis]
        solver = np.linalg.pinv(units) / lengths
        basis = np.linalg.svd(units)[2][len(rows) :] @ free
        for start, cutoffs in ((maximum.coefficients, maximum.cutoffs), latent.start()):
            climb = latent.climb(start + solver @ (targets - rows @ start) @ free, cutoffs, basis)
            if climb.status == Status.CONVERGED:
                break
        if climb.status != Status.CONVERGED and not separation.has_run_off(climb, latent):
            return np.nan, np.zeros(len(log_ratio))
        multipliers = np.nan_to_num(free @ climb.gradient @ solver)
        of_spread, of_tie = multipliers[: 2 * len(log_ratio)].reshape(2, -1)
        return climb.log_likelihood, of_spread + of_tie * slope * (
            self.baseline @ climb.coefficients
        )

    def best(self, latent: LatentModel, maximum: Maximum) -> float:
        """The highest log-likelihood under the hypothesis; NaN if it is not found."""
        fitted = self.spread @ maximum.coefficients
        if not len(fitted):
            return self.best_with(fitted, latent, maximum)[0]
        from scipy.optimize import minimize

        spread = square_root_of(self.spread @ maximum.inverse_information @ self.spread.T)

        def loss(deviates: Floats) -> tuple[float, Floats]:
            value, gradient = self.best_with(fitted + spread @ deviates, latent, maximum)
            return -value if np.isfinite(value) else np.inf, -gradient @ spread

        with np.errstate(all="ignore"):
            least = minimize(loss, 0 * fitted, jac=True, method="BFGS", options={"gtol": 1e-4}).fun
        return -float(least) if np.isfinite(least) else np.nan


def _weights(slopes: Floats, nominal: Floats, actual: Floats) -> Floats:
    """Under the hypothesis, the deviance is a sum of chi-squares with these weights."""
    if not np.isfinite(actual).all():
        return np.full(len(slopes), np.nan)
    slopes = slopes / np.linalg.norm(slopes, axis=1, keepdims=True)
    ratio = np.linalg.solve(slopes @ nominal @ slopes.T, slopes @ actual @ slopes.T)
    return np.maximum(np.linalg.eigvals(ratio).real, NEGLIGIBLE)


def _pvalue(deviance: float, weights: Floats, error_df: float) -> float:
    """Rao and Scott's (1981) second-order correction: a chi-square with the same two moments."""
    df, ratio = weights.sum() ** 2 / np.sum(weights**2), deviance / weights.sum()
    return float(chdtrc(df, df * ratio) if np.isinf(error_df) else fdtrc(df, error_df, ratio))


def _test(
    latent: LatentModel, maximum: Maximum, hypothesis: SameCurve, allowance: Allowance
) -> Sequence[float]:
    """The deviance, the design effect, and the two p-values."""
    if not maximum.exists:
        return [np.nan] * 4
    deviance = 2 * (maximum.log_likelihood - hypothesis.best(latent, maximum))
    if deviance < _ROUNDING:
        deviance = 0.0
    slopes = hypothesis.slopes(maximum.coefficients)
    effects = np.ones(len(slopes))
    if latent.sample.unit is not None:
        effects = _weights(slopes, maximum.inverse_information, maximum.covariance)
    widened = _weights(slopes, allowance.nominal, allowance.covariance)
    pvalue, classical = _pvalue(deviance, widened, allowance.df), _pvalue(deviance, effects, np.inf)
    return deviance, effects.mean(), pvalue, classical


def term_tests(latent: LatentModel, maximum: Maximum, allowance: Allowance) -> TermTests:
    terms: dict[frozenset[str], str] = {}
    for column in (*latent.location.columns, *latent.scale.columns):
        terms.setdefault(column.parts, column.term)
    hypotheses = [SameCurve.of(latent, parts) for parts in terms]
    rows = [_test(latent, maximum, hypothesis, allowance) for hypothesis in hypotheses]
    deviance, effect, pvalue, classical = np.reshape(rows, (-1, 4)).T
    df = np.array([len(hypothesis) for hypothesis in hypotheses], dtype=np.int64)
    return TermTests(tuple(terms.values()), deviance, df, effect, pvalue, classical)
