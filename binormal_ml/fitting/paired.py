"""Fits of several conditions on the same cases: each alone, or two jointly, as CORROC2 gives."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from binormal_ml import text
from binormal_ml.arrays import Floats, frozen
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.data.paired import PairedRatings, position
from binormal_ml.fitting import joint
from binormal_ml.fitting.curveset import CovarianceMethod
from binormal_ml.fitting.results import CLASSES, ON_THE_EDGE, Fit, Fitted
from binormal_ml.inference import sandwich
from binormal_ml.kernels.rows import STATUSES, PairFits, Status
from binormal_ml.results import Columns, joined, matrix


@dataclass(frozen=True, eq=False, repr=False)
class PairedFit(Fitted):
    """Correlated curves. `a` and `b` have one entry per condition; `fit[name]` is one fitted alone.

    This class is the marginal fit: each condition's own, with a sandwich covariance. `JointFit`
    is that of the bivariate binormal model. `method` says which, and `method_reason` why.
    """

    method: ClassVar[str] = "marginal"
    _correlation_names: ClassVar[tuple[str, ...]] = ()
    ratings: PairedRatings
    marginals: tuple[Fit, ...]
    method_reason: str

    if TYPE_CHECKING:

        @property
        def auc(self) -> Floats: ...
        @property
        def a(self) -> Floats: ...
        @property
        def b(self) -> Floats: ...

    def __getitem__(self, condition: str | int) -> Fit:
        return self.marginals[position(self.names, condition)]

    def __iter__(self) -> Iterator[Fit]:
        return iter(self.marginals)

    @property
    def classical(self) -> Self:
        return replace(super().classical, marginals=tuple(fit.classical for fit in self))

    @property
    def status(self) -> Status:
        """A `Status`: converged, boundary, degenerate or failed."""
        return max((fit.status for fit in self), key=STATUSES.index)

    @property
    def message(self) -> str:
        """The reason for the status, in words."""
        if faults := self.faults():
            kept = " The other fits are kept." if len(faults) < len(self.names) else ""
            return joined(faults) + kept
        if self.status == Status.BOUNDARY:
            return self._boundary_message()
        return f"Converged in {self.iterations} iterations."

    def _boundary_message(self) -> str:
        names = ", ".join(repr(fit.names[0]) for fit in self if fit.status == Status.BOUNDARY)
        return f"For {names}: {ON_THE_EDGE}"

    @property
    def iterations(self) -> int:
        return sum(fit.iterations for fit in self)

    @property
    def log_likelihood(self) -> float:
        """For marginal fits, the sum of their own, which ignores the pairing."""
        return sum(fit.log_likelihood for fit in self)

    @cached_property
    def params(self) -> Floats:
        """Every parameter, in the order of `param_names`."""
        curves, cutoffs = [fit.params[:2] for fit in self], [fit.cutoffs for fit in self]
        return frozen(np.concatenate(curves + cutoffs))

    @property
    def param_names(self) -> tuple[str, ...]:
        """The name of each of `params`."""
        numbered = list(enumerate(self.marginals, 1))
        return (
            *(f"{name}{i}" for i, fit in numbered for name in fit.curves.parameter_names),
            *self._correlation_names,
            *(f"cutoff{i}_{k + 1}" for i, fit in numbered for k in range(len(fit.cutoffs))),
        )

    @cached_property
    def curves(self) -> ModelCurve:
        return self.curve_model.curves_of(self.params[: 2 * len(self.names)].reshape(-1, 2))

    @property
    def correlations(self) -> Floats:
        """Of the latent variables, among negatives and among positives. Joint fits only."""
        return np.full(2, np.nan)

    @cached_property
    def cutoffs(self) -> tuple[Floats, ...]:
        """An array for each condition, on the latent axis."""
        ends = [*accumulate([len(fit.cutoffs) for fit in self], initial=0)]
        cutoffs = self.params[len(self.params) - ends[-1] :]
        return tuple(cutoffs[start:end] for start, end in pairwise(ends))

    @property
    def covariance_method(self) -> CovarianceMethod:
        if self.ratings.clustered:
            return CovarianceMethod.CLUSTERED
        if self.faults():
            return CovarianceMethod.inverse_of(self.information)
        return CovarianceMethod.SANDWICH

    @cached_property
    def curve_covariance(self) -> Floats:
        return frozen(self._sandwich([2] * len(self.names)))

    def _sandwich(self, leading: list[int]) -> Floats:
        influences = [fit.influence(m) for fit, m in zip(self, leading, strict=True)]
        covariance = sandwich.covariance(self.ratings.conditions, self.ratings.cases, influences)
        if self.faults():  # each of the other fits is kept as it is
            spans = pairwise(accumulate(leading, initial=0))
            for fit, (start, end) in zip(self, spans, strict=True):
                block = fit.curve_covariance if end - start == 2 else fit.covariance
                covariance[start:end, start:end] = block
        return covariance

    def _full_covariance(self) -> Floats:
        """A sandwich has none for the correlations, which get NaN."""
        sizes = [len(fit.params) for fit in self]
        is_cutoff = np.concatenate([np.arange(size) >= 2 for size in sizes])
        places = np.empty(len(is_cutoff), dtype=np.intp)
        places[~is_cutoff] = np.arange(2 * len(sizes))
        places[is_cutoff] = np.arange(len(self.params) - is_cutoff.sum(), len(self.params))
        covariance = np.full((len(self.params),) * 2, np.nan)
        covariance[np.ix_(places, places)] = self._sandwich(sizes)
        return covariance

    def footnote(self) -> list[str]:
        how = f"Each condition was fitted alone, as {self.method_reason}."
        if self.fitted_jointly:
            negative, positive = map(text.figure, self.correlations)
            how = f"Joint fit; latent correlations {negative} (negative) and {positive} (positive)."
        return [*super().footnote(), how] if self.complete else super().footnote()

    def table_columns(self) -> dict[str, Columns]:
        tables = super().table_columns()
        tables["correlation_of_areas"] = matrix(self.names, self._area.correlation)
        if self.method == "joint":
            rows, columns = (
                [*map(each.scale.label, range(each.counts.shape[1])), "not read"]
                for each in self.ratings.conditions
            )
            read = slice(None if any(self.ratings.n_unpaired) else -1)
            for name, counts in zip(CLASSES, self.ratings.table.astype(np.int64), strict=True):
                tables[f"{name}_cases"] = matrix(rows[read], counts[read, read], columns[read])
        return tables

    def facts(self) -> dict[str, Any]:
        return (
            super().facts()
            | self.attributes("method", "method_reason", "correlations")
            | {
                "n_paired": self.ratings.n_paired,
                "n_unpaired": self.ratings.n_unpaired,
                "condition_statuses": [fit.status for fit in self],
            }
        )


@dataclass(frozen=True, eq=False, repr=False)
class JointFit(PairedFit):
    """Two conditions under the bivariate binormal model, with a correlation for each class."""

    method = "joint"
    _correlation_names = ("r_negative", "r_positive")
    _maximum: PairFits

    @property
    def status(self) -> Status:
        return self._maximum.status

    @property
    def fitted_jointly(self) -> bool:
        return bool(self._maximum.has_curve)

    def _boundary_message(self) -> str:
        if np.isinf(self._maximum.params[joint.CORRELATIONS]).all():
            cause = "The two conditions rate every case alike, so both correlations are 1."
        elif held := self._maximum.held_correlations:
            cause = " ".join(
                f"The likelihood of the {CLASSES[group]} cases is highest at, or flat toward, a "
                f"correlation of {np.copysign(1, self.correlations[group]):+.0f}."
                for group in held
            )
        else:
            cause = "The joint likelihood has no regular maximum; this is the best point found."
        return f"{cause} V is therefore the marginal fits' sandwich, which comparisons can use."

    @property
    def iterations(self) -> int:
        return int(self._maximum.iterations)

    @property
    def log_likelihood(self) -> float:
        return float(self._maximum.log_likelihood)

    @cached_property
    def params(self) -> Floats:
        params = self._maximum.params[: sum(len(fit.params) for fit in self) + 2].copy()
        params[joint.CORRELATIONS] = np.tanh(params[joint.CORRELATIONS])
        return frozen(params)

    @property
    def correlations(self) -> Floats:
        return self.params[joint.CORRELATIONS]

    @property
    def covariance_method(self) -> CovarianceMethod:
        if self.status == Status.BOUNDARY:
            return CovarianceMethod.SANDWICH
        return CovarianceMethod.inverse_of(self.information)

    @cached_property
    def curve_covariance(self) -> Floats:
        return self._maximum.covariance

    def _full_covariance(self) -> Floats:
        if self.status != Status.CONVERGED:
            return super()._full_covariance()
        information = joint.derivatives(self.ratings.table, self.params, self.information)[2]
        inverse = np.linalg.inv(information)
        return (inverse + inverse.T) / 2
