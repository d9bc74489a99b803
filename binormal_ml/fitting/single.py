"""The fit of one curve: what ROCFIT, LABROC4 and PROPROC give."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc

from binormal_ml.arrays import Floats, Integers, frozen
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.ratings import Ratings
from binormal_ml.fitting import categories, degeneracy
from binormal_ml.fitting.curveset import CovarianceMethod
from binormal_ml.fitting.fitted import MAX_SAVED_PARAMETERS, Fitted, direction_notes
from binormal_ml.fitting.goodness import GoodnessOfFit
from binormal_ml.fitting.models import Linearisation
from binormal_ml.fitting.regions import Thresholds
from binormal_ml.inference import sandwich
from binormal_ml.inference.distributions import critical_value, errors_of, root
from binormal_ml.kernels.rows import Status, TableFits
from binormal_ml.results import Columns, Note, NoteKind

_LEAST_EXPECTED_COUNT = 5


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Fitted):
    """One fitted curve. `a` and `b` are numbers, and `V` is their 2 × 2 covariance."""

    ratings: Ratings
    _maximum: TableFits

    @property
    def status(self) -> Status:
        """A `Status`: converged, boundary, degenerate or failed."""
        return self._maximum.status

    @property
    def has_curve(self) -> bool:
        return bool(self._maximum.has_curve)

    @cached_property
    def curves(self) -> ModelCurve:
        return self.curve_model.curves_of(self._maximum.params[np.newaxis])

    @property
    def params(self) -> Floats:
        """The curve's two parameters, then the cutoffs."""
        return self._maximum.params[: max(int(self._maximum.categories) + 1, 2)]

    @property
    def param_names(self) -> tuple[str, ...]:
        """The name of each of `params`."""
        cutoffs = (f"cutoff{k + 1}" for k in range(len(self.cutoffs)))
        return (*self.curves.parameter_names, *cutoffs)

    @property
    def cutoffs(self) -> Floats:
        """On the latent axis. Empty categories have none, nor do scores inside a truth run."""
        return self.params[2:]

    @property
    def log_likelihood(self) -> float:
        """At the maximum, without the multinomial constant."""
        return float(self._maximum.log_likelihood)

    @property
    def iterations(self) -> int:
        """The Newton steps that were taken."""
        return int(self._maximum.iterations)

    @property
    def distance_to_maximum(self) -> float:
        """The length of the last Newton step, in standard errors."""
        return float(self._maximum.last_step)

    @property
    def degeneracy(self) -> str | None:
        """The limit that fits exactly: "horizontal", "vertical" or "both"; None if regular."""
        return self._maximum.limit

    def as_stack(self) -> TableFits:
        """The kernel's result, as a stack of one."""
        return self._maximum[np.newaxis]

    @property
    def limiting_area(self) -> float:
        """Of a degenerate table's limiting curve; NaN if several fit, or if it is regular."""
        counts = self.ratings.counts[:, np.newaxis]
        return float(self.curve_model.limiting_curves(counts, self.as_stack()).area()[0])

    @property
    def message(self) -> str:
        """The reason for the status, in words."""
        if self.degeneracy:
            counts, remedy = self.ratings.counts, self.curve_model.other_remedy
            return degeneracy.explain(counts, self.degeneracy, self.limiting_area, remedy)
        if self.status == Status.FAILED:
            return (
                "No maximum could be found in double precision: the counts are too extreme. "
                "Report the empirical curve (bml.empirical, binormal-ml empirical)."
            )
        if self.status == Status.BOUNDARY:
            return self.curve_model.boundary_message
        return f"Converged in {self.iterations} iterations."

    def faults(self) -> list[Note]:
        if self.has_curve:
            return []
        return [Note(NoteKind.DEGENERATE, f"{self.names[0]!r} has no fitted curve. {self.message}")]

    def direction_notes(self) -> list[Note]:
        if not (self.curve_model.passes_under_chance and self.has_curve):
            area = float(Polyline.from_counts(self.ratings.counts).area())
        elif self._maximum.params[0] > -1e-7:
            return []
        else:
            area = float(self.curves.area()[0])
        return direction_notes([self.ratings], [area])

    @property
    def notes(self) -> tuple[Note, ...]:
        if self.goodness_of_fit.pvalue < 0.05:
            text = f"The model fits {self.names[0]!r} poorly: see its goodness of fit."
            return (*super().notes, Note(NoteKind.POOR_FIT, text))
        return super().notes

    @property
    def covariance_method(self) -> CovarianceMethod:
        if self.ratings.clustered:
            return CovarianceMethod.CLUSTERED
        return CovarianceMethod.inverse_of(self.information)

    @cached_property
    def curve_covariance(self) -> Floats:
        return self._sandwich(2) if self.ratings.clustered else self._maximum.covariance

    def _full_covariance(self) -> Floats:
        if self.ratings.clustered or not self.has_curve:
            return self._sandwich(len(self.params))
        inverse = self._linearise(len(self.params)).inverse[0]
        return (inverse + inverse.T) / 2

    @cached_property
    def standard_errors(self) -> Floats:
        """Of all the parameters, in time linear in their number."""
        if len(self.params) <= 200 or self.ratings.clustered or not self.has_curve:
            return errors_of(self.covariance)
        from scipy.linalg.lapack import dpttrf

        linear = self._linearise(2)
        diagonal, beside = linear.diagonal, linear.beside_diagonal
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

    def _linearise(self, leading: int, influence: bool = False) -> Linearisation:
        return self.curve_model.linearise(
            self.fitted_counts[:, np.newaxis],
            self.curve_model.regular_params(self.as_stack()),
            self.information if self.status == Status.CONVERGED else "expected",
            leading=leading,
            influence=influence,
        )

    @cached_property
    def _merged(self) -> Integers:
        return categories.merged_categories(self.ratings.counts, self.ratings.scale.continuous)

    @cached_property
    def fitted_counts(self) -> Floats:
        """The counts as they were fitted: no empty category, and truth runs merged."""
        counts = self.ratings.counts
        if self.ratings.scale.continuous:
            return frozen(categories.truth_runs(counts))
        return frozen(counts[:, counts.any(axis=0)])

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

    def point_columns(self) -> Columns:
        """Each cutoff's point, with ROCFIT's limits: along the curve to cutoff ± 1.96 SE."""
        fpf, tpf = self.operating_points
        rules = [self.ratings.scale.rule(k) for k in self.thresholds().categories]
        columns = {"positive_if": rules, "fpf": fpf, "tpf": tpf}
        # A proper cutoff moves with d_a and c, so its own error says little about the point.
        if isinstance(self.curves, BinormalCurve):
            reach = critical_value(0.95) * self.standard_errors[2:]
            columns["fpf_low"], columns["tpf_low"] = self.curves.point(self.cutoffs + reach)
            columns["fpf_high"], columns["tpf_high"] = self.curves.point(self.cutoffs - reach)
        return columns | {"likelihood_ratio": self.likelihood_ratios}

    @property
    def probabilities(self) -> Floats:
        """The fitted share of each class in each fitted category."""
        return np.maximum(-np.diff(self.operating_points, prepend=1, append=0), 0)

    @property
    def goodness_of_fit(self) -> GoodnessOfFit:
        """Pearson's chi-square on K − 3 degrees of freedom, where it can be trusted."""
        name, df = self.names[0], max(len(self.cutoffs) - 2, 0)
        if reason := self.untestable():
            return GoodnessOfFit(name, np.nan, df, np.nan, reason)
        observed = self.fitted_counts
        expected = self.probabilities * observed.sum(axis=1, keepdims=True)
        if expected.min() < _LEAST_EXPECTED_COUNT:
            reason = "an expected count is under 5; a parametric bootstrap can give a p-value"
            return GoodnessOfFit(name, np.nan, df, np.nan, reason)
        statistic = float(np.sum((observed - expected) ** 2 / expected))
        return GoodnessOfFit(name, statistic, df, float(chdtrc(df, statistic)))

    def untestable(self) -> str:
        """Why no test of fit applies, if none does."""
        if not self.has_curve:
            return "there is no fitted curve"
        if self.ratings.scale.continuous:
            return "continuous scores have no fixed categories"
        if self.ratings.clustered:
            return "clustered cases are not independent"
        return "three categories leave no degree of freedom" if len(self.cutoffs) < 3 else ""

    def facts(self) -> dict[str, Any]:
        observed = Polyline.from_counts(self.ratings.counts)
        small = len(self.params) <= MAX_SAVED_PARAMETERS
        return super().facts() | {
            "standard_errors": self.standard_errors if small else None,
            "distance_to_maximum": self.distance_to_maximum,
            "degeneracy": self.degeneracy,
            "limiting_area": self.limiting_area,
            "empirical_area": observed.area(),
            "observed_points": {"fpf": observed.fpf, "tpf": observed.tpf},
            "operating_points": self.point_columns() if small else None,
            "goodness_of_fit": self.goodness_of_fit,
        }
