"""The fit of several conditions read on the same cases: what CORROC2 and ROCKIT give."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats, frozen
from binormal_ml.curves.estimate import correlation_of, root
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.data.paired import PairedRatings, position
from binormal_ml.fitting import engine, joint, paired_listing, sandwich
from binormal_ml.fitting.curveset import CurveSet, Thresholds
from binormal_ml.fitting.single import Fit, require_dense
from binormal_ml.fitting.status import STATUSES, Status
from binormal_ml.kernels import codes
from binormal_ml.presentation import Block


def obstacle_to_joint_fit(pair: PairedRatings, model: str) -> str:
    """Why the joint fit does not apply; empty if it does."""
    used = max(np.count_nonzero(c.negative + c.positive) for c in pair.conditions)
    if len(pair.conditions) > 2:
        return "there are more than two conditions"
    if model == "proper":
        return "the model is the proper one"
    if pair.clustered:
        return "the cases are clustered"
    if any(condition.scale.continuous for condition in pair.conditions):
        return "the scores are continuous"
    if used > joint.MAX_CATEGORIES:
        return f"a condition uses more than {joint.MAX_CATEGORIES} categories"
    if not pair.table[:, :-1, :-1].any(axis=(1, 2)).all():
        return "a class has no case that was read in both conditions"
    return ""


@dataclass(frozen=True, eq=False, repr=False)
class PairedFit(CurveSet):
    """Correlated curves. `a` and `b` have an entry a condition; `fit[name]` is one fitted alone.

    `method` is "joint", for the bivariate binormal model, or "marginal", for each condition's own
    fit with a sandwich covariance.
    """

    ratings: PairedRatings
    marginals: tuple[Fit, ...]
    method_reason: str
    row: Floats | None  # the joint kernel's result

    @property
    def method(self) -> str:
        return "marginal" if self.row is None else "joint"

    @property
    def model(self) -> str:
        return self.marginals[0].model

    @property
    def information(self) -> str:
        return self.marginals[0].information

    @property
    def names(self) -> tuple[str, ...]:
        return self.ratings.names

    def __getitem__(self, condition: str | int) -> Fit:
        return self.marginals[position(self.names, condition)]

    def __iter__(self) -> Any:
        return iter(self.marginals)

    @property
    def status(self) -> Status:
        rows = [fit.row for fit in self.marginals] if self.row is None else [self.row]
        return STATUSES[int(max(row[codes.STATUS] for row in rows))]

    @property
    def message(self) -> str:
        return paired_listing.message(self)

    def faults(self) -> list[str]:
        return [fault for fit in self.marginals for fault in fit.faults()]

    @property
    def iterations(self) -> int:
        if self.row is None:
            return sum(fit.iterations for fit in self.marginals)
        return int(self.row[codes.ITERATIONS])

    @property
    def log_likelihood(self) -> float:
        """The joint one; for marginal fits, the sum of their own, which ignores the pairing."""
        if self.row is None:
            return sum(fit.log_likelihood for fit in self.marginals)
        return float(self.row[codes.LOG_LIKELIHOOD])

    @cached_property
    def params(self) -> Floats:
        """Each curve's two parameters; a joint fit's correlations; each condition's cutoffs."""
        own = [fit.params for fit in self.marginals]
        if self.row is None:
            return frozen(np.concatenate([p[:2] for p in own] + [p[2:] for p in own]))
        params = self.row[codes.PAIRED_PARAMS :][: len(own[0]) + len(own[1]) + 2].copy()
        params[4:6] = np.tanh(params[4:6])
        return frozen(params)

    @property
    def param_names(self) -> tuple[str, ...]:
        numbered = list(enumerate(self.marginals, 1))
        return (
            *(f"{name}{i}" for i, fit in numbered for name in fit.curves.parameter_names),
            *(() if self.row is None else ("r_negative", "r_positive")),
            *(f"cutoff{i}_{k + 1}" for i, fit in numbered for k in range(len(fit.cutoffs))),
        )

    @cached_property
    def curves(self) -> ModelCurve:
        end = 2 * len(self.names)
        return engine.CURVES[self.model](self.params[0:end:2], self.params[1:end:2])

    @property
    def correlations(self) -> Floats:
        """Of the latent variables, among negatives and among positives. Joint fits only."""
        return np.full(2, np.nan) if self.row is None else self.params[4:6]

    @property
    def cutoffs(self) -> tuple[Floats, ...]:
        sizes = [len(fit.cutoffs) for fit in self.marginals]
        return tuple(np.split(self.params[len(self.params) - sum(sizes) :], np.cumsum(sizes)[:-1]))

    def thresholds(self, condition: int) -> Thresholds:
        own = self.marginals[condition].thresholds()
        return Thresholds(own.ratings, self.cutoffs[condition], own.categories)

    @property
    def _regular_joint(self) -> bool:
        return self.row is not None and self.status == Status.CONVERGED

    @property
    def covariance_method(self) -> str:
        if self._regular_joint or (self.faults() and not self.ratings.clustered):
            return f"{self.information} information"
        return "clustered sandwich" if self.ratings.clustered else "sandwich"

    @property
    def df(self) -> float:
        """Infinite for what CORROC2 fits; a sandwich is noisier, and takes t."""
        if self._regular_joint or not self.marginals[0].small_sample:
            return np.inf
        return sandwich.usual_df(self.ratings.conditions)

    @cached_property
    def curve_covariance(self) -> Floats:
        if self.row is not None:
            return joint.covariances(self.row)
        return frozen(self._sandwich([2] * len(self.names)))

    def _sandwich(self, leading: list[int]) -> Floats:
        influences = [fit.influence(m) for fit, m in zip(self.marginals, leading, strict=True)]
        covariance = sandwich.covariance(self.ratings.conditions, self.ratings.cases, influences)
        if self.faults():  # nothing can be compared, so the other fits are kept as they are
            ends = np.cumsum([0, *leading])
            for fit, start, end in zip(self.marginals, ends, ends[1:], strict=False):
                own = fit.curve_covariance if end - start == 2 else fit.covariance
                covariance[start:end, start:end] = own
        return covariance

    @cached_property
    def covariance(self) -> Floats:
        """Of all the parameters. A sandwich has none for the correlations, which get NaN."""
        require_dense(len(self.params))
        if self._regular_joint:
            information = joint.derivatives(self.ratings.table, self.params, self.information)[2]
            inverse = np.linalg.inv(information)
            return frozen((inverse + inverse.T) / 2)
        sizes = [len(fit.params) for fit in self.marginals]
        is_cutoff = np.concatenate([np.arange(size) >= 2 for size in sizes])
        places = np.empty(len(is_cutoff), dtype=np.intp)
        places[~is_cutoff] = np.arange(2 * len(sizes))
        places[is_cutoff] = np.arange(len(self.params) - is_cutoff.sum(), len(self.params))
        covariance = np.full((len(self.params),) * 2, np.nan)
        covariance[np.ix_(places, places)] = self._sandwich(sizes)
        return frozen(covariance)

    @property
    def correlation(self) -> Floats:
        """The correlation matrix of the estimates."""
        return correlation_of(self.covariance)

    @property
    def standard_errors(self) -> Floats:
        return root(np.diag(self.covariance))

    def blocks(self, full: bool = False) -> list[Block]:
        return paired_listing.blocks(self, full)

    def to_dict(self) -> dict[str, Any]:
        return paired_listing.facts(self)
