"""The bootstrap and the jackknife, for any index on fitted or empirical curves."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri, xlogy

from binormal_ml.arrays import Floats
from binormal_ml.comparison import contrast
from binormal_ml.curves.estimate import Estimate, Interval, critical_value, root
from binormal_ml.curves.indices import Index
from binormal_ml.data import checks
from binormal_ml.data.paired import position
from binormal_ml.errors import DataError
from binormal_ml.fitting import engine, replicates, sandwich, threads
from binormal_ml.fitting.empirical import DEFAULT_RESAMPLES, Empirical
from binormal_ml.fitting.paired import PairedFit
from binormal_ml.fitting.refit import Analysis, Variants
from binormal_ml.fitting.replicates import LeaveOneOut, Progress
from binormal_ml.fitting.single import Fit, GoodnessOfFit
from binormal_ml.kernels import codes
from binormal_ml.presentation import Block, Table, percent, plain


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Resampled(Estimate):
    """An estimate whose covariance comes from resampling. `compare` takes it as it is."""

    analysis: Analysis
    #: (replicates, conditions). For the jackknife, one for each distinct kind of case.
    replicates: Floats
    #: Replicates in which a condition's table was degenerate, and those that lacked a class.
    n_degenerate: int
    n_unusable: int
    difference_method: str = "wald"

    @property
    def ratings(self) -> Any:
        return self.analysis.ratings

    @property
    def model(self) -> str:
        return self.analysis.model

    def _weights(self, first: str | int, second: str | int) -> Floats:
        rows = np.eye(len(self.names))
        return (rows[position(self.names, first)] - rows[position(self.names, second)])[:, None]

    def difference_interval(
        self,
        first: str | int = 0,
        second: str | int = 1,
        confidence_level: float = 0.95,
        method: str | None = None,
    ) -> Interval:
        """For the first condition's index minus the second's."""
        limits = self._combination_limits(self._weights(first, second), confidence_level, method)
        return Interval(*limits[:, 0].tolist())

    def _combination_limits(self, weights: Floats, level: float, method: str | None) -> Floats:
        checks.one_of(method or "wald", ("wald",), "method")
        reach = critical_value(level, self.df) * root(
            np.diag(weights.T @ self.covariance @ weights)
        )
        return self.values @ weights + np.outer([-1, 1], reach)

    def differences_table(self, confidence_level: float = 0.95) -> Table:
        pairs, level = contrast.pairs_of(len(self.names)), percent(confidence_level)
        estimates = [contrast.difference_of(self.values, self.covariance, *pair) for pair in pairs]
        intervals = [self.difference_interval(*pair, confidence_level) for pair in pairs]
        headings = ("difference", "SE", f"{level} low", f"{level} high")
        columns = {"first − second": [f"{self.names[i]} − {self.names[j]}" for i, j in pairs]}
        figures = dict(zip(headings, np.hstack([estimates, intervals]).T, strict=True))
        return Table(f"Differences ({self.difference_method} interval)", columns | figures)

    def blocks(self, full: bool = False) -> list[Block]:
        differences = [self.differences_table()] if len(self.names) > 1 else []
        return [self.table(), *differences, *self.notes]

    def to_dict(self, confidence_level: float = 0.95) -> dict[str, Any]:
        facts: dict[str, Any] = {"n_degenerate": self.n_degenerate, "n_unusable": self.n_unusable}
        if len(self.names) > 1:
            facts["differences"] = self.differences_table(confidence_level).columns
        return super().to_dict(confidence_level) | plain(facts)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Bootstrap(Resampled):
    """Intervals by `method`: "bca", "percentile", or from the SE, "probit" or "wald"."""

    interval_method: str
    expanded: bool

    @cached_property
    def _left_out(self) -> LeaveOneOut:
        return replicates.leave_one_out(self.analysis)

    def limits(self, confidence_level: float = 0.95, method: str | None = None) -> Interval:
        chosen = method or self.interval_method
        if chosen in ("probit", "wald"):
            return super().limits(confidence_level, chosen)
        weights, df = np.eye(len(self.names)), self._quantile_df(method)
        limits = self._quantiles(weights, critical_value(confidence_level, df), chosen)
        # Replicates that all agree say nothing; the usual interval has an exact bound for that.
        return Interval(*np.where(limits[0] < limits[1], limits, super().limits(confidence_level)))

    def _combination_limits(self, weights: Floats, level: float, method: str | None) -> Floats:
        chosen = method or self.difference_method
        if chosen in ("probit", "wald"):
            return super()._combination_limits(weights, level, "wald")
        return self._quantiles(weights, critical_value(level, self._quantile_df(method)), chosen)

    def table(self, confidence_level: float = 0.95) -> Table:
        table, kind = (
            super().table(confidence_level),
            "expanded " * self.expanded + self.interval_method,
        )
        return replace(table, title=f"{table.title[:-1]}, {kind} interval)")

    def _quantile_df(self, method: str | None) -> float:
        """Quantiles are too narrow in small samples, so by default they are taken at t, not z."""
        return self.df if self.expanded and method is None else np.inf

    def _quantiles(self, weights: Floats, reach: float, method: str) -> Floats:
        checks.one_of(method, _INTERVALS, "method")
        draws = self.replicates[~np.isnan(self.replicates).any(axis=1)] @ weights
        if len(draws) < 2:
            return np.full((2, weights.shape[1]), np.nan)
        z = reach * np.array([[-1.0], [1.0]]) + np.zeros(weights.shape[1])
        if method == "bca":
            # Rated data tie with the estimate often, and a tie counts a half.
            sides = np.sign(np.round(draws - self.values @ weights, 10)).mean(axis=0)
            bias = ndtri(np.clip((1 - sides) / 2, 0.5 / len(draws), 1 - 0.5 / len(draws)))
            z = bias + (bias + z) / np.maximum(1 - self._acceleration(weights) * (bias + z), 1e-9)
        columns = zip(draws.T, ndtr(z).T, strict=True)
        return np.transpose([np.quantile(values, levels) for values, levels in columns])

    def _acceleration(self, weights: Floats) -> Floats:
        influence = np.nan_to_num(self._left_out.deviations() @ weights)
        second, third = (self._left_out.units.multiplicity @ influence**k for k in (2, 3))
        return third / (6 * np.maximum(second, 1e-24) ** 1.5)


_INTERVALS = ("bca", "percentile", "probit", "wald")


def _prepare(result: Any, index: Index | None) -> tuple[Analysis, Estimate]:
    if not isinstance(result, Fit | PairedFit | Empirical):
        raise DataError(
            f"Resampling needs the cases: give the result of bml.fit or bml.empirical, not "
            f"{type(result).__name__}."
        )
    if not isinstance(result, Empirical):
        result.require_curves()
    for condition in result.ratings.conditions:
        if sandwich.fewest_units([condition]) < 2:
            raise DataError(
                f"{condition.name!r} has a class of one case, which cannot be resampled."
            )
    estimate = result.estimate(index)
    jointly = isinstance(result, PairedFit) and result.method == "joint"
    return Analysis(result.ratings, (estimate.index,), result.model, jointly), estimate


def _fields(
    analysis: Analysis, estimate: Estimate, variants: Variants, weight: Floats
) -> dict[str, Any]:
    n_degenerate, n_unusable = variants.tally(weight)
    return {
        "index": estimate.index,
        "names": estimate.names,
        "values": estimate.values,
        "trials": estimate.trials,
        "df": sandwich.usual_df(analysis.ratings.conditions),
        "analysis": analysis,
        "n_degenerate": n_degenerate,
        "n_unusable": n_unusable,
        "notes": (*estimate.notes, *variants.notes(weight)),
    }


def bootstrap(
    result: Any,
    *,
    index: Index | None = None,
    n_resamples: int = DEFAULT_RESAMPLES,
    method: str | None = None,
    rng: Any = None,
    workers: int = 1,
    progress: Progress = None,
) -> Bootstrap:
    """Resample cases within class, with pairs and clusters kept together, and analyse anew.

    Parameters
    ----------
    result
        From `fit` or `empirical`.
    method : "bca", "percentile", "probit" or "wald"
        By default BCa for each curve, and percentile for differences, which it covers better, and
        for data too large to jackknife; both expanded for small samples by taking t in place of
        z (Hesterberg 2015). A method that is named is not expanded.
    rng
        A seed or generator. The same seed gives the same result for any `workers`.
    progress
        Called with the work done and the work in all.
    """
    analysis, estimate = _prepare(result, index)
    checks.one_of(method or "bca", _INTERVALS, "method")
    variants = replicates.bootstrap(analysis, n_resamples, rng, workers, progress)
    own = method or ("bca" if replicates.can_jackknife(analysis) else "percentile")
    values = variants.values[:, 0]
    return Bootstrap(
        **_fields(analysis, estimate, variants, np.ones(n_resamples)),
        spread=replicates.sample_covariance(values),
        replicates=values,
        method=f"{analysis.model}, {n_resamples:,} bootstrap resamples",
        expanded=method is None,
        interval_method=own,
        difference_method=method or "percentile",
    )


def jackknife(
    result: Any, *, index: Index | None = None, workers: int = 1, progress: Progress = None
) -> Resampled:
    """Leave out each case, or cluster, in turn. The variance is summed within class."""
    analysis, estimate = _prepare(result, index)
    left_out = replicates.leave_one_out(analysis, workers, progress)
    resampled = Resampled(
        **_fields(analysis, estimate, left_out.variants, left_out.units.multiplicity),
        spread=left_out.covariance(),
        replicates=left_out.variants.values[:, 0],
        method=f"{analysis.model}, jackknife",
    )
    return replace(resampled, notes=(*resampled.notes, *replicates.jackknife_cautions(analysis)))


def bootstrap_goodness_of_fit(
    fit: Fit, *, n_resamples: int = DEFAULT_RESAMPLES, rng: Any = None, workers: int = 1
) -> GoodnessOfFit:
    """Test one curve's fit by its deviance, against tables simulated from it and refitted.

    Unlike the chi-square, it needs no large expected counts.
    """
    if not isinstance(fit, Fit):
        raise DataError("Goodness of fit is tested one curve at a time: give fit[condition].")
    if reason := fit.untestable():
        raise DataError(f"Goodness of fit cannot be tested: {reason}.")
    checks.whole_number(n_resamples, "n_resamples", 2, replicates.MAX_RESAMPLES)
    observed = fit.fitted_counts
    statistic = float(_deviance(observed[:, np.newaxis], fit.log_likelihood)[0])
    chunks = threads.slices(n_resamples, 10_000 // observed.shape[1])
    jobs = zip(chunks, checks.generators(rng, len(chunks)), strict=True)
    simulated = np.concatenate(list(threads.in_order(partial(_simulate, fit), jobs, workers)))
    exact = np.isnan(simulated)
    as_large = np.count_nonzero(np.where(exact, 0, simulated) >= statistic - 1e-9)
    note = (
        f"Deviance against {n_resamples:,} tables simulated from the fit; {exact.sum()} were "
        "degenerate, which a limiting curve fits exactly, and count as 0."
    )
    return GoodnessOfFit(
        statistic, observed.shape[1] - 3, (int(as_large) + 1) / (n_resamples + 1), note
    )


def _simulate(fit: Fit, job: tuple[slice, np.random.Generator]) -> Floats:
    chunk, generator = job
    sizes, shares = fit.ratings.counts.sum(axis=1).astype(np.int64), fit.probabilities
    drawn = generator.multinomial(sizes, shares, (chunk.stop - chunk.start, 2))
    counts = drawn.swapaxes(0, 1).astype(np.float64)
    rows = engine.fit_tables(counts, fit.model, cutoffs=False, batch=True)
    return _deviance(counts, rows[:, codes.LOG_LIKELIHOOD])


def _deviance(counts: Floats, log_likelihood: Any) -> Floats:
    saturated = xlogy(counts, counts / counts.sum(axis=2, keepdims=True)).sum(axis=(0, 2))
    return np.maximum(2 * (saturated - log_likelihood), 0)
