"""The bootstrap and the jackknife, for any index on fitted or empirical curves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves import indices
from binormal_ml.curves.indices import Index
from binormal_ml.data import checks
from binormal_ml.data.paired import position
from binormal_ml.errors import DataError
from binormal_ml.fitting.fitted import Fitted
from binormal_ml.inference import small_samples
from binormal_ml.inference.contrasts import pairs_of
from binormal_ml.inference.differences import difference_of
from binormal_ml.inference.distributions import Interval, critical_value
from binormal_ml.inference.estimate import Estimate
from binormal_ml.nonparametric.curves import Empirical
from binormal_ml.refitting import replicates
from binormal_ml.refitting.replicates import DEFAULT_RESAMPLES, Progress
from binormal_ml.refitting.uncertainty import (
    BOOTSTRAP_INTERVALS,
    Bootstrapped,
    Jackknifed,
    Resampling,
)
from binormal_ml.refitting.variants import Analysis, Variants
from binormal_ml.results import Columns, Note, stacked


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

    uncertainty: Resampling
    replicates: Floats
    n_degenerate: int
    n_unusable: int

    def difference_interval(
        self,
        first: str | int = 0,
        second: str | int = 1,
        confidence_level: float | None = None,
        method: str | None = None,
    ) -> Interval:
        """For the first condition's index minus the second's."""
        level = self.confidence_level if confidence_level is None else confidence_level
        i, j = position(self.names, first), position(self.names, second)
        limits = self.uncertainty.difference_limits(i, j, critical_value(level), method)
        span = self.index.ceiling - self.index.bounds[0]
        return Interval(*np.clip(limits, -span, span).tolist())

    def difference_columns(self) -> Columns:
        rows = []
        for i, j in pairs_of(len(self.names)):
            difference, error = difference_of(self.values, self.covariance, i, j)
            names = {"condition": self.names[i], "versus": self.names[j]}
            figures = {"difference": float(difference), "standard_error": float(error)}
            rows.append(names | figures | self.difference_interval(i, j)._asdict())
        return stacked(rows)

    def facts(self) -> dict[str, Any]:
        facts = super().facts() | {"n_degenerate": self.n_degenerate, "n_unusable": self.n_unusable}
        if len(self.names) > 1:
            facts["differences"] = self.difference_columns()
        return facts


def _prepare(result: Fitted | Empirical, index: Index | None) -> tuple[Analysis, Estimate, Floats]:
    """The analysis to repeat, its result on the data, and the units behind each value."""
    if not isinstance(result, Fitted | Empirical):
        raise DataError(
            f"Resampling needs the cases: give the result of bml.fit or bml.empirical, not "
            f"{type(result).__name__}."
        )
    if isinstance(result, Fitted):
        result.require_curves()
    conditions = result.ratings.conditions
    for condition in conditions:
        if small_samples.fewest_units([condition]) < 2:
            raise DataError(
                f"{condition.name!r} has a class of one case, which cannot be resampled."
            )
    index = indices.checked(index)
    jointly = isinstance(result, Fitted) and result.fitted_jointly
    analysis = Analysis(result.ratings, (index,), result.curve_model, jointly)
    return analysis, result.estimate(index), small_samples.units_behind(index, conditions)


def _resampled(
    estimate: Estimate,
    uncertainty: Resampling,
    how: str,
    variants: Variants,
    weight: Floats,
    *cautions: Note,
) -> Resampled:
    n_degenerate, n_unusable = variants.tally(weight)
    return Resampled(
        names=estimate.names,
        uncertainty=uncertainty,
        method=f"{uncertainty.analysis.model.name}, {how}",
        notes=(*estimate.notes, *variants.notes(weight), *cautions),
        identity=estimate.identity,
        replicates=variants.values[:, 0],
        n_degenerate=n_degenerate,
        n_unusable=n_unusable,
    )


def bootstrap(
    result: Fitted | Empirical,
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
        expanded for small samples by taking t in place of z. A method that is named is not
        expanded.
    rng
        A seed or generator. The same seed gives the same result for any `workers`.
    progress
        Called with the work done and the work in all.

    References
    ----------
    Efron, J Am Stat Assoc 1987;82:171. Hesterberg, Am Stat 2015;69:371.
    """
    analysis, estimate, units = _prepare(result, index)
    checks.one_of(method or "bca", BOOTSTRAP_INTERVALS, "method")
    variants = replicates.bootstrap(analysis, n_resamples, rng, workers, progress)
    uncertainty = Bootstrapped(analysis, estimate.values, units, variants.values[:, 0], method)
    how = f"{n_resamples:,} bootstrap resamples"
    return _resampled(estimate, uncertainty, how, variants, np.ones(n_resamples))


def jackknife(
    result: Fitted | Empirical,
    *,
    index: Index | None = None,
    workers: int = 1,
    progress: Progress = None,
) -> Resampled:
    """Leave out each case, or cluster, in turn. The variance is summed within class.

    Curves fitted to many continuous scores are stepped from the full fit, and refitted only where
    the step is in doubt. Standard errors are then within about 2% of those from refitting all.
    """
    analysis, estimate, units = _prepare(result, index)
    left_out = replicates.leave_one_out(analysis, workers, progress)
    uncertainty = Jackknifed(analysis, estimate.values, units, left_out)
    weight, cautions = left_out.units.multiplicity, replicates.jackknife_cautions(analysis)
    return _resampled(estimate, uncertainty, "jackknife", left_out.variants, weight, *cautions)
