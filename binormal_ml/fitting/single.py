"""The fit of one curve: what ROCFIT, LABROC4 and PROPROC give."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc

from binormal_ml.arrays import Floats, Integers, frozen
from binormal_ml.curves.estimate import correlation_of, root
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting import degeneracy, engine, sandwich, single_listing
from binormal_ml.fitting.curveset import CurveSet, Thresholds
from binormal_ml.fitting.status import STATUSES, Status
from binormal_ml.kernels import codes
from binormal_ml.presentation import Block

#: The most parameters for which a dense covariance is built: 128 MB.
MAX_DENSE_PARAMETERS = 4000


@dataclass(frozen=True)
class GoodnessOfFit:
    """A test of the model against the counts. Where it is withheld, the note says why."""

    statistic: float
    df: int
    pvalue: float
    note: str = ""


def require_dense(parameters: int) -> None:
    if parameters > MAX_DENSE_PARAMETERS:
        raise DataError(
            f"The fit has {parameters:,} parameters, and the full covariance is built for at most "
            f"{MAX_DENSE_PARAMETERS:,}. Use V, which is all that indices and comparisons need."
        )


@dataclass(frozen=True, eq=False, repr=False)
class Fit(CurveSet):
    """One fitted curve. What does not exist, as in a degenerate fit, is NaN."""

    ratings: Ratings
    model: str
    information: str
    row: Floats  # the kernel's result, laid out as in `kernels.codes`
    small_sample: bool = True

    @property
    def status(self) -> Status:
        return STATUSES[int(self.row[codes.STATUS])]

    @property
    def has_curve(self) -> bool:
        return bool(self.row[codes.STATUS] <= codes.BOUNDARY)

    @property
    def names(self) -> tuple[str, ...]:
        return self.ratings.names

    @cached_property
    def curves(self) -> ModelCurve:
        return engine.curves(self.row[np.newaxis], self.model)

    @property
    def params(self) -> Floats:
        """The curve's two parameters, then the cutoffs."""
        return self.row[codes.PARAMS :][: max(int(self.row[codes.SIZE]) + 1, 2)]

    @property
    def param_names(self) -> tuple[str, ...]:
        cutoffs = (f"cutoff{k + 1}" for k in range(len(self.cutoffs)))
        return (*self.curves.parameter_names, *cutoffs)

    @property
    def cutoffs(self) -> Floats:
        """On the latent axis. Empty categories have none, nor do scores inside a truth run."""
        return self.params[2:]

    @property
    def log_likelihood(self) -> float:
        """Without the multinomial constant."""
        return float(self.row[codes.LOG_LIKELIHOOD])

    @property
    def iterations(self) -> int:
        return int(self.row[codes.ITERATIONS])

    @property
    def distance_to_maximum(self) -> float:
        """The length of the last Newton step, in standard errors."""
        return float(root(self.row[codes.GAIN]))

    @property
    def degeneracy(self) -> str | None:
        """The limit that fits exactly: "horizontal", "vertical" or "both"; None if regular."""
        return degeneracy.KINDS[int(self.row[codes.LIMIT])]

    @property
    def limiting_area(self) -> float:
        """Of a degenerate table's limiting curve; NaN if several fit, or if it is regular."""
        limits = self.row[[codes.LIMIT]]
        return float(
            degeneracy.limiting_curves(self.ratings.counts[:, np.newaxis], limits).area()[0]
        )

    @property
    def message(self) -> str:
        """How the fit ended, in words."""
        if self.status == Status.DEGENERATE:
            limit = int(self.row[codes.LIMIT])
            return degeneracy.explain(self.ratings.counts, limit, self.limiting_area, self.model)
        if self.status == Status.FAILED:
            return (
                "No maximum could be found in double precision: the counts are too extreme. "
                "Report the empirical curve (bml.empirical, binormal-ml empirical)."
            )
        if self.status == Status.BOUNDARY:
            return (
                "The maximum is on the edge d_a = 0, where d_a and c trade off and their own "
                "errors mean little. Those of the area and the other indices hold."
            )
        alone = self.ratings.clustered and sandwich.fewest_units([self.ratings]) < 2
        caution = " A class has one cluster, so there are no standard errors." * bool(alone)
        return f"Converged in {self.iterations} iterations.{caution}"

    def faults(self) -> list[str]:
        return [] if self.has_curve else [f"{self.names[0]!r} has no fitted curve. {self.message}"]

    @property
    def covariance_method(self) -> str:
        return "clustered sandwich" if self.ratings.clustered else f"{self.information} information"

    @property
    def df(self) -> float:
        """Infinite for what ROCFIT fits, where z is accurate; t serves the rest better."""
        rated = self.model == "binormal" and not self.ratings.scale.continuous
        if not self.small_sample or (rated and not self.ratings.clustered):
            return np.inf
        return sandwich.usual_df([self.ratings])

    @cached_property
    def curve_covariance(self) -> Floats:
        return self._sandwich(2) if self.ratings.clustered else engine.covariances(self.row)

    @cached_property
    def covariance(self) -> Floats:
        """Of all the parameters. It is built when asked for, for at most 4,000 of them."""
        size = len(self.params)
        require_dense(size)
        if self.ratings.clustered or not self.has_curve:
            return frozen(self._sandwich(size))
        inverse = self._linearise(size).inverse[0]
        return frozen((inverse + inverse.T) / 2)

    @property
    def correlation(self) -> Floats:
        return correlation_of(self.covariance)

    @cached_property
    def standard_errors(self) -> Floats:
        """Of all the parameters, in time linear in their number."""
        if len(self.params) <= 200 or self.ratings.clustered or not self.has_curve:
            return root(np.diag(self.covariance))
        from scipy.linalg.lapack import dpttrf

        linear, columns = self._linearise(2), engine.kernels("bordered")
        diagonal = linear.system[2:, columns.DIAGONAL]
        beside = linear.system[3:, columns.WITH_PREVIOUS]
        # A tridiagonal inverse's diagonal, from the pivots of elimination in each direction.
        pivots = dpttrf(diagonal, beside)[0] + dpttrf(diagonal[::-1], beside[::-1])[0][::-1]
        curve, shared = linear.inverse[0, :, :2], linear.inverse[0, :, 2:]
        from_curve = np.sum(shared * np.linalg.solve(curve, shared), axis=0)
        return root(np.r_[np.diag(curve), 1 / (pivots - diagonal) + from_curve])

    def influence(self, leading: int = 2) -> sandwich.Influence:
        """The effect on the leading parameters of one case in each (class, category)."""
        if self.has_curve:
            effects = self._linearise(leading, influence=True).influence[0]
        else:
            effects = np.full((leading, *self.fitted_counts.shape), np.nan)
        return sandwich.Influence(effects, self.fitted_counts, self._merged)

    def _sandwich(self, leading: int) -> Floats:
        return sandwich.covariance([self.ratings], self.ratings.cases, [self.influence(leading)])

    def _linearise(self, leading: int, influence: bool = False) -> engine.Linearisation:
        return engine.linearise(
            self.fitted_counts[:, np.newaxis],
            engine.regular_params(self.row[np.newaxis], self.model),
            self.model,
            self.information if self.status == Status.CONVERGED else "expected",
            leading=leading,
            influence=influence,
        )

    @cached_property
    def _merged(self) -> Integers:
        return engine.merged_categories(self.ratings.counts, self.ratings.scale.continuous)

    @cached_property
    def fitted_counts(self) -> Floats:
        """The counts as they were fitted: no empty category, and truth runs merged."""
        counts, continuous = self.ratings.counts, self.ratings.scale.continuous
        return frozen(engine.truth_runs(counts) if continuous else counts[:, counts.any(axis=0)])

    def thresholds(self, condition: int = 0) -> Thresholds:
        return Thresholds(self.ratings, self.cutoffs, np.flatnonzero(np.diff(self._merged)) + 1)

    @property
    def operating_points(self) -> tuple[Floats, Floats]:
        """The fitted FPF and TPF at each cutoff."""
        return self.curves.point(self.cutoffs)

    @property
    def likelihood_ratios(self) -> Floats:
        """The curve's slope at each cutoff."""
        with np.errstate(over="ignore"):
            return np.exp(self.curves.log_likelihood_ratio(self.cutoffs))

    @property
    def probabilities(self) -> Floats:
        """The fitted share of each class in each fitted category."""
        return np.maximum(-np.diff(self.operating_points, prepend=1, append=0), 0)

    @property
    def goodness_of_fit(self) -> GoodnessOfFit:
        """Pearson's chi-square on K − 3 degrees of freedom, where it can be trusted."""
        observed = self.fitted_counts
        expected = self.probabilities * observed.sum(axis=1, keepdims=True)
        df = max(observed.shape[1] - 3, 0)
        if reason := self.untestable():
            return GoodnessOfFit(np.nan, df, np.nan, reason)
        if expected.min() < 5:
            reason = "an expected count is under 5; a parametric bootstrap can give a p-value"
            return GoodnessOfFit(np.nan, df, np.nan, reason)
        statistic = float(np.sum((observed - expected) ** 2 / expected))
        return GoodnessOfFit(statistic, df, float(chdtrc(df, statistic)))

    def untestable(self) -> str:
        """Why no test of fit applies, if none does."""
        reasons = {
            "there is no fitted curve": not self.has_curve,
            "continuous scores have no fixed categories": self.ratings.scale.continuous,
            "clustered cases are not independent": self.ratings.clustered,
            "three categories leave no degree of freedom": len(self.cutoffs) < 3,
        }
        return next((reason for reason, holds in reasons.items() if holds), "")

    def blocks(self, full: bool = False) -> list[Block]:
        return single_listing.blocks(self, full)

    def to_dict(self) -> dict[str, Any]:
        return single_listing.facts(self)
