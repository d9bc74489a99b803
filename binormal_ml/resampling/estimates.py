"""`bootstrap` and `jackknife`, for any index on fitted or empirical curves; and a test of fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import ndtr, ndtri, xlogy

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves import indices
from binormal_ml.curves.indices import Index, RatingIndex
from binormal_ml.data import checks
from binormal_ml.data.paired import PairedRatings, position
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting import threads
from binormal_ml.fitting.goodness import GoodnessOfFit
from binormal_ml.fitting.models import CurveModel
from binormal_ml.fitting.results import Fit, Fitted
from binormal_ml.inference import corrections, words
from binormal_ml.inference.distributions import NEGLIGIBLE, Interval, as_t, critical_value
from binormal_ml.inference.errors import Errors
from binormal_ml.inference.estimate import Contrast, Estimate
from binormal_ml.inference.intervals import OverCases
from binormal_ml.resampling.bootstrap import (
    DEFAULT_RESAMPLES,
    MAX_RESAMPLES,
    BootstrapErrors,
    bootstrap_indices,
)
from binormal_ml.resampling.jackknife import jackknife_deviations, leave_one_out
from binormal_ml.resampling.optimism import CHOSEN
from binormal_ml.resampling.variants import (
    DEGENERATE_RULE,
    Analysis,
    Progress,
    Variants,
    replicate_notes,
)
from binormal_ml.results import Columns, Method, stacked

if TYPE_CHECKING:
    from binormal_ml.nonparametric.empirical import Empirical

BOOTSTRAP_INTERVALS = ("bca", "percentile", "probit", "wald")


def over_cases(index: Index, ratings: Ratings | PairedRatings) -> tuple[Floats, Floats]:
    """For each condition: the cases or clusters in the smallest class that an index depends on,
    and its least variance."""
    classes = list(index.classes)
    units = np.array([each.units[classes].min() for each in ratings.conditions])
    cases = np.array([each.class_sizes[classes].sum() for each in ratings.conditions])
    return units, corrections.least_variance(index, cases)


@dataclass(frozen=True, eq=False)
class _Quantiles(OverCases):
    """Intervals from the replicates' quantiles: Efron's (1987) BCa, or the percentile interval.

    Quantiles are too narrow in small samples. Unless the user names a method, they are expanded
    as Hesterberg (2015) gives.
    """

    errors: BootstrapErrors
    named: str | None
    others = BOOTSTRAP_INTERVALS

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.named or "expanded bca"

    def methods(self, estimate: Estimate) -> list[Method]:
        if self.named in ("probit", "wald"):
            return [Method(f"Each CI was the {self.named} one, from the bootstrap standard error.")]
        kind = "percentile" if self.named == "percentile" else "BCa [@efron]"
        text = f"Each CI was the {kind} bootstrap interval"
        if self.named:
            return [Method(f"{text}.")]
        expanded = Method(f"{text}, expanded for small samples [@hesterberg].")
        return [expanded, *super().methods(estimate)[1:]]

    def expanded(self, deviate: float) -> float:
        df = self.errors.df
        return as_t(deviate, df) * np.sqrt((df + 1) / df)

    def from_spread(self, estimate: Estimate, deviate: float) -> Interval:
        return self.quantiles(estimate, np.eye(len(estimate.names)), self.expanded(deviate), "bca")

    def limits(self, estimate: Estimate, deviate: float) -> Interval:
        if self.named:
            return self.limits_by(estimate, self.named, deviate)
        return super().limits(estimate, deviate)

    def limits_by(self, estimate: Estimate, method: str, deviate: float) -> Interval:
        if method in ("probit", "wald"):
            return super().limits_by(estimate, method, deviate)
        low, high = self.quantiles(estimate, np.eye(len(estimate.names)), deviate, method)
        # Replicates that all agree say nothing.
        unanimous = OverCases(self.units).limits(estimate, deviate)
        return Interval(*np.where(low < high, (low, high), unanimous))

    @cached_property
    def _influence(self) -> tuple[Floats, Floats]:
        units, variants = leave_one_out(self.errors.analysis)
        return units.multiplicity, np.nan_to_num(jackknife_deviations(units, variants.values[:, 0]))

    def quantiles(self, estimate: Estimate, weights: Floats, reach: float, method: str) -> Interval:
        """For each row of weights on the conditions."""
        replicates = self.errors.replicates
        draws = weights @ replicates[:, ~np.isnan(replicates).any(axis=0)]
        if (count := draws.shape[1]) < 2:
            return Interval(*np.full((2, len(weights)), np.nan))
        z = np.array([[-reach], [reach]]) + np.zeros(len(weights))
        if method == "bca":
            # Rated data tie with the estimate often, and a tie counts a half.
            sides = np.sign(np.round(draws.T - weights @ estimate.values, 10)).mean(axis=0)
            bias = ndtri(np.clip((1 - sides) / 2, 0.5 / count, 1 - 0.5 / count))
            multiplicity, influence = self._influence
            second, third = (multiplicity @ (influence @ weights.T) ** k for k in (2, 3))
            acceleration = third / (6 * np.maximum(second, NEGLIGIBLE**2) ** 1.5)
            z = bias + (bias + z) / np.maximum(1 - acceleration * (bias + z), NEGLIGIBLE)
        return Interval(*np.transpose(list(map(np.quantile, draws, ndtr(z).T))))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Resampled(Estimate):
    """An estimate whose covariance comes from resampling. `compare` takes it as it is.

    Attributes
    ----------
    replicates
        (replicates, conditions). For the jackknife, one for each distinct kind of case.
    n_degenerate, n_unusable
        Replicates in which a condition's table was degenerate, and those that lacked a class.
    """

    replicates: Floats
    n_degenerate: int
    n_unusable: int

    def on_new_cases(self) -> Self:
        """The replicates' quantiles do not describe that cost."""
        if self.optimism is None:
            return self
        assert isinstance(self.intervals, OverCases)
        return replace(super().on_new_cases(), intervals=OverCases(self.intervals.units))

    def difference_interval(
        self,
        first: str | int = 0,
        second: str | int = 1,
        confidence_level: float | None = None,
        method: str | None = None,
    ) -> Interval:
        """For the first condition's index minus the second's.

        The bootstrap's default is the expanded percentile interval.
        """
        z = critical_value(self.confidence_level if confidence_level is None else confidence_level)
        contrast = Contrast(self, position(self.names, first), position(self.names, second))
        limits, by = contrast.limits(z), self.intervals
        checks.one_of(
            method or "wald", by.others if isinstance(by, _Quantiles) else ["wald"], "method"
        )
        if isinstance(by, _Quantiles) and (named := method or by.named) not in ("probit", "wald"):
            reach = z if named else by.expanded(z)
            own = by.quantiles(self, contrast.weights[np.newaxis], reach, named or "percentile")
            limits = contrast.widened(Interval(*np.ravel(own)), z)
        return Interval(*map(float, limits))

    def difference_columns(self) -> Columns:
        rows = []
        for i, j in combinations(range(len(self.names)), 2):
            contrast, names = (
                Contrast(self, i, j),
                {"condition": self.names[i], "versus": self.names[j]},
            )
            figures = {"difference": contrast.value, "standard_error": contrast.standard_error}
            rows.append(names | figures | self.difference_interval(i, j)._asdict())
        return stacked(rows)

    def manuscript_columns(self) -> dict[str, list[str]]:
        rows, by = [self.manuscript_row()], self.intervals
        how = (by.named or "expanded percentile") if isinstance(by, _Quantiles) else "symmetric"
        for i, j in combinations(range(len(self.names)), 2):
            name = f"  {words.name_of(self.names[i])} − {words.name_of(self.names[j])} ({how} CI)"
            figures = [self.values[i] - self.values[j], *self.difference_interval(i, j)]
            rows.append({"": name, words.DIFFERENCE: words.cell(self.index, figures)})
        return words.table(rows)

    def table_columns(self) -> dict[str, Columns]:
        pairs = {"differences": self.difference_columns()} if len(self.names) > 1 else {}
        return super().table_columns() | pairs

    def titles(self) -> dict[str, str]:
        return super().titles() | {"differences": f"Differences in {self.index.noun}, resampled"}

    def facts(self) -> dict[str, Any]:
        facts = super().facts() | self.attributes("n_degenerate", "n_unusable")
        return facts | ({"differences": self.difference_columns()} if len(self.names) > 1 else {})


def _analysis_of(result: "Fitted | Empirical", index: Index | None) -> tuple[Analysis, Estimate]:
    """The analysis to repeat, and its result on the data."""
    if not isinstance(getattr(result, "curve_model", None), CurveModel) or not hasattr(
        result, "ratings"
    ):
        raise DataError(
            f"Resampling needs the cases: give the result of bml.fit or bml.empirical, not "
            f"{type(result).__name__}."
        )
    if isinstance(result, Fitted):
        result.require_curves()
    for condition in result.ratings.conditions:
        if condition.units.min() < 2:
            raise DataError(
                f"{condition.name!r} has a class of one case, which cannot be resampled."
            )
    index = indices.checked(index)
    if isinstance(index, RatingIndex):
        index.require_on_scale(result.ratings.conditions)
    jointly = isinstance(result, Fitted) and result.fitted_jointly
    return Analysis(result.ratings, (index,), result.curve_model, jointly), result.estimate(index)


def _resampled(
    analysis: Analysis,
    estimate: Estimate,
    errors: Errors,
    variants: Variants,
    weight: Floats,
    how: str,
) -> Resampled:
    units, least = over_cases(estimate.index, analysis.ratings)
    degenerate, unusable = int(weight @ variants.degenerate), int(weight @ variants.unusable)
    within = "clusters" if analysis.ratings.clustered else "cases within class"
    resampling = Method(f"Standard errors came from {how} of the {within}.")
    chosen = () if estimate.optimism is None else CHOSEN
    return Resampled(
        index=estimate.index,
        names=estimate.names,
        values=estimate.values,
        errors=errors,
        intervals=OverCases(units),
        least_variance=least,
        optimism=estimate.optimism,
        method=f"{analysis.model.name}, {how.removeprefix('the ')}",
        records=(*estimate.records[:1], resampling, *[DEGENERATE_RULE] * bool(degenerate), *chosen),
        notes=(*estimate.notes, *replicate_notes(degenerate, unusable, int(weight.sum()))),
        identity=estimate.identity,
        sources=estimate.sources,
        replicates=variants.values[:, 0],
        n_degenerate=degenerate,
        n_unusable=unusable,
    )


def bootstrap(
    result: "Fitted | Empirical",
    *,
    index: Index | None = None,
    n_resamples: int = DEFAULT_RESAMPLES,
    method: str | None = None,
    rng: int | np.random.Generator | None = None,
    workers: int = 1,
    progress: Progress = None,
) -> Resampled:
    """Resample cases within class, with pairs and clusters kept together, and analyse anew.

    Parameters
    ----------
    result
        From `fit` or `empirical`.
    method : "bca", "percentile", "probit" or "wald"
        By default BCa for each curve, and percentile for differences, which it covers better; both
        expanded for small samples. A method that is named is not expanded.
    rng
        A seed or generator. The same seed gives the same result for any `workers`.
    progress
        Called with the work done and the work in all.

    References
    ----------
    Efron, J Am Stat Assoc 1987;82:171. Hesterberg, Am Stat 2015;69:371.
    """
    analysis, estimate = _analysis_of(result, index)
    checks.one_of(method or "bca", BOOTSTRAP_INTERVALS, "method")
    variants = bootstrap_indices(analysis, n_resamples, rng, workers, progress)
    errors, how = BootstrapErrors(analysis, variants), f"{n_resamples:,} bootstrap resamples"
    plain = _resampled(analysis, estimate, errors, variants, np.ones(n_resamples), how)
    units = over_cases(estimate.index, analysis.ratings)[0]
    return replace(plain, intervals=_Quantiles(units, errors, method))


def jackknife(
    result: "Fitted | Empirical",
    *,
    index: Index | None = None,
    workers: int = 1,
    progress: Progress = None,
) -> Resampled:
    """Leave out each case, or cluster, in turn. The variance is summed within class.

    Curves fitted to many continuous scores are stepped from the full fit, and refitted only where
    the step is in doubt. Standard errors are then within about 2% of those from refitting all.
    """
    analysis, estimate = _analysis_of(result, index)
    units, variants = leave_one_out(analysis, workers, progress)
    deviations = jackknife_deviations(units, variants.values[:, 0])
    errors = Errors(deviations.T * units.multiplicity @ deviations, analysis.ratings.resampling_df)
    plain = _resampled(analysis, estimate, errors, variants, units.multiplicity, "the jackknife")
    return replace(plain, notes=(*plain.notes, *analysis.jackknife_cautions()))


def bootstrap_goodness_of_fit(
    fit: Fit,
    *,
    n_resamples: int = DEFAULT_RESAMPLES,
    rng: int | np.random.Generator | None = None,
    workers: int = 1,
    progress: Progress = None,
) -> GoodnessOfFit:
    """Test one curve's fit by its deviance, against tables simulated from it and refitted.

    It gives a p-value where the chi-square is withheld. The options are those of `bootstrap`.
    """
    if not isinstance(fit, Fit):
        raise DataError("Goodness of fit is tested one curve at a time: give fit[condition].")
    if reason := fit.untestable():
        raise DataError(f"Goodness of fit cannot be tested: {reason}.")
    checks.whole_number(n_resamples, "n_resamples", 2, MAX_RESAMPLES)
    groups = fit.goodness_of_fit.groups if fit.ratings.scale.continuous else None
    fit = fit.grouped if groups else fit
    observed, sizes = fit.fitted_counts, fit.ratings.class_sizes.astype(np.int64)

    def simulate(job: tuple[slice, np.random.Generator]) -> Variants:
        chunk, generator = job
        drawn = generator.multinomial(sizes, fit.probabilities, (chunk.stop - chunk.start, 2))
        counts = drawn.swapaxes(0, 1).astype(np.float64)
        fits = fit.curve_model.fit_tables(counts, cutoffs=False, batch=True)
        return Variants(np.nan_to_num(_deviance(counts, fits.log_likelihood)), ~fits.has_curve)

    statistic = float(_deviance(observed[:, np.newaxis], fit.log_likelihood)[0])
    chunks = threads.slices(n_resamples, 10_000 // observed.shape[1])
    jobs = list(zip(chunks, checks.generators(rng, len(chunks)), strict=True))
    deviances, degenerate = Variants.in_chunks(simulate, jobs, workers, progress)
    note = (
        f"Deviance against {n_resamples:,} tables simulated from the fit; {degenerate.sum()} were "
        "degenerate, which a limiting curve fits exactly, and count as 0."
    )
    pvalue = (int(np.count_nonzero(deviances >= statistic - 1e-9)) + 1) / (n_resamples + 1)
    df = observed.shape[1] - 3
    return GoodnessOfFit(fit.names[0], statistic, df, pvalue, note, n_resamples, groups)


def _deviance(counts: Floats, log_likelihood: Values) -> Floats:
    saturated = xlogy(counts, counts / counts.sum(axis=2, keepdims=True)).sum(axis=(0, 2))
    return np.maximum(2 * (saturated - log_likelihood), 0)
