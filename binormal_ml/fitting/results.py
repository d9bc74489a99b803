"""What every fit to ratings has, and the fit of one curve, as ROCFIT, LABROC4 and PROPROC give."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from binormal_ml.arrays import Floats, Integers, frozen
from binormal_ml.curves.geometry import ModelCurve
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.paired import Identity, PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CovarianceMethod, CurveSet
from binormal_ml.fitting.goodness import (
    LEAST_EXPECTED_COUNT,
    GoodnessOfFit,
    groups_of,
    pearson,
    poor_fits,
)
from binormal_ml.fitting.models import Model, merged_categories, truth_runs
from binormal_ml.fitting.regions import Region, Thresholds, block_of, cell_shares
from binormal_ml.inference import sandwich
from binormal_ml.inference.distributions import correlation_of, critical_value, errors_of, root
from binormal_ml.kernels.rows import Linearisation, Status, TableFits
from binormal_ml.results import Columns, Method, Note, NoteKind, matrix, stacked

CLASSES = ("negative", "positive")
#: The most parameters for which a dense covariance is built: 128 MB.
MAX_DENSE_PARAMETERS = 4000
#: `to_dict` leaves out a full covariance of more parameters than this.
MAX_SAVED_PARAMETERS = 500
_MAX_LISTED_PARAMETERS = 30
#: Ratings in more categories than this, some of them sparse, are grouped as scores are.
_MAX_UNGROUPED = 20
_CAUSES = {
    "horizontal": "no positive case lies strictly inside the negatives' range of ratings, so a "
    "horizontal line (b → 0) fits exactly",
    "vertical": "no negative case lies strictly inside the positives' range of ratings, so a "
    "vertical line (b → ∞) fits exactly",
    "both": "neither class has a case strictly inside the other's range of ratings, so both a "
    "horizontal and a vertical line fit exactly",
}
ON_THE_EDGE = (
    "The maximum is on the edge d_a = 0, where d_a and c trade off and their own standard errors "
    "mean little. Intervals and tests hold."
)


@dataclass(frozen=True, eq=False, repr=False)
class Fitted(CurveSet):
    """Curves that were fitted to ratings. What does not exist, as in a degenerate fit, is NaN.

    Attributes
    ----------
    status, message
        How the fit ended, and the same in words.
    params, param_names
        The curves' parameters, any correlations, then the cutoffs.
    log_likelihood
        Without the multinomial constant.
    """

    kind = "fit"
    information: str
    ratings: Ratings | PairedRatings

    if TYPE_CHECKING:

        @property
        def status(self) -> Status: ...
        @property
        def message(self) -> str: ...
        @property
        def params(self) -> Floats: ...
        @property
        def param_names(self) -> tuple[str, ...]: ...
        @property
        def cutoffs(self) -> Floats | tuple[Floats, ...]: ...
        @property
        def log_likelihood(self) -> float: ...
        @property
        def iterations(self) -> int: ...
        @property
        def marginals(self) -> "tuple[Fit, ...]": ...

    @abstractmethod
    def _full_covariance(self) -> Floats: ...

    def faults(self) -> list[Note]:
        return [
            Note(NoteKind.DEGENERATE, f"{fit.names[0]!r} has no fitted curve. {fit.message}")
            for fit in self.marginals
            if not fit.has_curve
        ]

    def direction_notes(self) -> list[Note]:
        notes = []
        for fit in self.marginals:
            if not (self.curve_model.regular and fit.has_curve):
                notes += direction_notes([fit.ratings], [fit.empirical_area])
            elif fit._maximum.params[0] < 0:
                notes += direction_notes([fit.ratings], fit.curves.area())
        return notes

    @property
    def misfits(self) -> tuple[Note, ...]:
        """Where a test on grouped scores rejects the model. Every estimate carries these."""
        return poor_fits((f.goodness_of_fit for f in self.marginals if f.is_grouped), self.model)

    @property
    def names(self) -> tuple[str, ...]:
        return self.ratings.names

    @property
    def identity(self) -> Identity:
        return Identity(self.ratings)

    @property
    def fitted_jointly(self) -> bool:
        return False

    @cached_property
    def regions(self) -> tuple[Region, ...]:
        cutoffs = self.cutoffs if isinstance(self.cutoffs, tuple) else [self.cutoffs]
        return tuple(
            Region(
                self.curve_model,
                self.curves[i],
                block_of(self.curve_covariance, i),
                Thresholds(ratings, cutoffs[i], self.marginals[i].cutoff_categories),
                ratings.resampling_df if ratings.clustered else np.inf,
                self.fitted_jointly,
                float(max(ratings.class_sizes / ratings.units)) if ratings.clustered else None,
            )
            for i, ratings in enumerate(self.ratings.conditions)
        )

    @cached_property
    def covariance(self) -> Floats:
        """Of all the parameters. It is built when asked for, for at most 4,000 of them."""
        if len(self.params) > MAX_DENSE_PARAMETERS:
            raise DataError(
                f"The fit has {len(self.params):,} parameters, and the full covariance is built "
                f"for at most {MAX_DENSE_PARAMETERS:,}. Use V, which is all that indices and "
                "comparisons need."
            )
        return frozen(self._full_covariance())

    @property
    def correlation(self) -> Floats:
        """The correlation matrix of all the estimates."""
        return correlation_of(self.covariance)

    @property
    def standard_errors(self) -> Floats:
        """Of all the parameters."""
        return errors_of(self.covariance)

    @property
    def notes(self) -> tuple[Note, ...]:
        notes = self.faults()
        if self.status == Status.BOUNDARY:
            notes.append(Note(NoteKind.BOUNDARY, self.message))
        if self.ratings.clustered and min(c.units.min() for c in self.ratings.conditions) < 2:
            words = "A class has one cluster, so there are no standard errors."
            notes.append(Note(NoteKind.SMALL_SAMPLE, words))
        misfits = poor_fits((fit.goodness_of_fit for fit in self.marginals), self.model)
        return (*notes, *self.hook_notes(), *self.direction_notes(), *misfits)

    @cached_property
    def records(self) -> tuple[Method, ...]:
        """How the curves and their covariance were obtained."""
        how = self.covariance_method
        units = "clusters" if how == CovarianceMethod.CLUSTERED else "cases"
        unpaired = isinstance(self.ratings, PairedRatings) and any(self.ratings.n_unpaired)
        ran = {
            self.curve_model.method.text: True,
            "Continuous scores were fitted by their truth runs, without binning "
            "[@metz_continuous].": any(c.scale.continuous for c in self.ratings.conditions),
            "The two conditions were fitted jointly, as bivariate binormal [@metz_paired]"
            + ", with the cases read in only one of them [@metz_partly_paired]" * unpaired
            + ".": self.fitted_jointly,
            f"The covariance of the parameters was a sandwich over {units}, from each condition's "
            "own fit.": "sandwich" in how,
            f"The covariance of the parameters was the inverse of the {how}.": "information" in how,
            "Data that did not determine a curve were given CIs but no estimate.": self.faults(),
        }
        return tuple(Method(sentence) for sentence, used in ran.items() if used)

    @property
    def methods(self) -> tuple[Method, ...]:
        tests = (method for fit in self.marginals for method in fit.goodness_of_fit.methods)
        return (*super().methods, *dict.fromkeys(tests))

    def footnote(self) -> list[str]:
        tests = [fit.goodness_of_fit for fit in self.marginals]
        said = (test.headline()[0] for test in tests if len(tests) == 1 or test.pvalue >= 0)
        return [*super().footnote(), *said]

    def table_columns(self) -> dict[str, Columns]:
        """With all that ROCFIT and CORROC2 list."""
        tables, size = super().table_columns(), len(self.params)
        tables["fit"] = self.attributes("status", "log_likelihood", "iterations")
        tables["goodness_of_fit"] = stacked(fit.goodness_of_fit.columns() for fit in self.marginals)
        tables["data"] = stacked(map(_data_columns, self.ratings.conditions))
        if self.complete and size <= MAX_SAVED_PARAMETERS:
            errors = self.standard_errors
            columns = {"parameter": self.param_names, "estimate": self.params}
            tables["parameters"] = columns | {"standard_error": errors}
        if self.complete and size <= _MAX_LISTED_PARAMETERS:
            tables["covariance"] = matrix(self.param_names, self.covariance)
            tables["correlation"] = matrix(self.param_names, self.correlation)
        return tables

    def titles(self) -> dict[str, str]:
        return super().titles() | {
            "data": "Data, and the observed point if positive from each rating on",
            "parameters": "All the parameters",
            "covariance": "Their covariance",
            "correlation": "Their correlation",
            "operating_points": "Fitted operating points, with limits along the curve",
            **{f"{name}_cases": f"{name.capitalize()} cases: {self.names[0]} in rows, "
               f"{self.names[-1]} in columns" for name in CLASSES},
        }  # fmt: skip

    def facts(self) -> dict[str, Any]:
        conditions = [
            fit.ratings.facts()
            | {
                "cutoffs": region.thresholds and region.thresholds.cutoffs,
                "cutoff_categories": fit.cutoff_categories,
                "likelihood_df": region.df,
                "cluster_size": region.cluster_size,
                "goodness_of_fit": fit.goodness_of_fit,
            }
            for fit, region in zip(self.marginals, self.regions, strict=True)
        ]
        return {
            **self.attributes("status", "message"),
            **super().facts(),
            **self.attributes("log_likelihood", "iterations", "cutoffs", "param_names", "params"),
            "covariance": self.covariance if len(self.params) <= MAX_SAVED_PARAMETERS else None,
            "conditions": conditions,
            "case_digests": sorted(self.identity.digests()),
        }


def _data_columns(ratings: Ratings) -> Columns:
    """Past 500 scores, none is listed."""
    observed, size = Polyline.from_counts(ratings.counts), ratings.counts.shape[1]
    shown = slice(size * (size <= MAX_SAVED_PARAMETERS))
    figures = [*ratings.counts.astype(np.int64), observed.fpf[:0:-1], observed.tpf[:0:-1]]
    columns = zip((*CLASSES, "fpf", "tpf"), figures, strict=True)
    labels = list(map(ratings.scale.label, range(size)[shown]))
    return {"condition": ratings.name, "rating": labels} | {n: each[shown] for n, each in columns}


def direction_notes(conditions: Sequence[Ratings], areas: Sequence[float] | Floats) -> list[Note]:
    """A note for each condition whose AUC is below chance."""
    notes = []
    for ratings, area in zip(conditions, areas, strict=True):
        if area < 0.5 - 1e-12:
            upward = ratings.scale.higher_is_positive
            assumed, other = ("higher", "lower") if upward else ("lower", "higher")
            words = (
                f"The AUC of {ratings.name!r} is {area:.4f}, below chance, with {assumed} ratings "
                f"taken as positive. Nothing was flipped. If {other} ratings mean positive, change "
                "the direction (higher_is_positive=, --lower-is-positive); or check the truth "
                "labels."
            )
            notes.append(Note(NoteKind.DIRECTION, words))
    return notes


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Fitted):
    """One fitted curve. `a` and `b` are numbers, and `V` is their 2 × 2 covariance."""

    ratings: Ratings
    _maximum: TableFits

    if TYPE_CHECKING:

        @property
        def auc(self) -> float: ...
        @property
        def a(self) -> float: ...
        @property
        def b(self) -> float: ...

    @property
    def marginals(self) -> tuple[Self]:
        return (self,)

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
        return float(self.curve_model.limiting_curves(counts, self.as_stack().limit).area()[0])

    @property
    def message(self) -> str:
        """The reason for the status, in words."""
        if self.degeneracy:
            return self._degenerate_message()
        if self.status == Status.FAILED:
            return (
                "No maximum could be found in double precision: the counts are too extreme. "
                "Report the empirical curve (bml.empirical, binormal-ml empirical)."
            )
        if self.status == Status.BOUNDARY:
            return ON_THE_EDGE
        return f"Converged in {self.iterations} iterations."

    def _degenerate_message(self) -> str:
        table, area = self.fitted_counts, self.limiting_area
        observed = Polyline.from_counts(table)
        if table.shape[1] == 1:
            cause = "all the cases have one rating"
        elif area in (0, 1):
            curve = "perfect" if area else "perverse"
            cause = f"the classes share at most one rating, so only the {curve} curve fits"
        elif table.shape[1] == 2:
            cause = (
                f"one operating point (sensitivity {observed.tpf[1]:.2f}, specificity "
                f"{1 - observed.fpf[1]:.2f}) cannot fix both a and b"
            )
        else:
            cause = _CAUSES[str(self.degeneracy)]
        limiting = "not determined" if np.isnan(area) else f"{area:.4f}"
        other = ', or try the proper model (model="proper", --model proper)'
        return (
            f"The data are degenerate: {cause}. There is no estimate of a, b or their errors. The "
            f"limiting AUC is {limiting}, and the empirical AUC {self.empirical_area:.4f}. CIs and "
            "tests from the likelihood still hold. For an estimate, use the empirical curve "
            f"(bml.empirical, --model empirical){other * self.curve_model.regular}."
        )

    @property
    def empirical_area(self) -> float:
        """The AUC of the observed points, joined by straight lines."""
        return float(Polyline.from_counts(self.ratings.counts).area())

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
        return merged_categories(self.ratings.counts, self.ratings.scale.continuous)

    @cached_property
    def fitted_counts(self) -> Floats:
        """The counts as they were fitted: no empty category, and truth runs merged."""
        counts = self.ratings.counts
        if self.ratings.scale.continuous:
            return frozen(truth_runs(counts))
        return frozen(counts[:, counts.any(axis=0)])

    @cached_property
    def cutoff_categories(self) -> Integers:
        """For each cutoff, the first of the ratings' categories above it."""
        return np.flatnonzero(self._merged[1:] > self._merged[:-1]) + 1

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
        rules = [self.ratings.scale.rule(k) for k in self.cutoff_categories]
        columns = {"positive_if": rules, "fpf": fpf, "tpf": tpf}
        # A proper cutoff moves with d_a and c, so its own error says little about the point.
        if self.curve_model.regular:
            reach = critical_value(0.95) * self.standard_errors[2:]
            columns["fpf_low"], columns["tpf_low"] = self.curves.point(self.cutoffs + reach)
            columns["fpf_high"], columns["tpf_high"] = self.curves.point(self.cutoffs - reach)
        return columns | {"likelihood_ratio": self.likelihood_ratios}

    @property
    def probabilities(self) -> Floats:
        """The fitted share of each class in each fitted category."""
        return cell_shares(self.curves, self.cutoffs)

    @cached_property
    def _expected_counts(self) -> Floats:
        return self.probabilities * self.ratings.class_sizes[:, np.newaxis]

    @property
    def is_grouped(self) -> bool:
        """Whether its scores are too many to test the fit on as they are."""
        if self.ratings.scale.continuous or not self.has_curve:
            return self.has_curve
        many = len(self.cutoffs) >= _MAX_UNGROUPED
        return many and bool(self._expected_counts.min() < LEAST_EXPECTED_COUNT)

    @cached_property
    def grouped(self) -> "Fit":
        """The fit to the same scores in a few groups, for a test of fit."""
        counts = groups_of(self.ratings.counts, self._expected_counts, self._merged)
        return fit_one(Ratings.from_counts(*counts, name=self.names[0]), self.curve_model)

    @cached_property
    def goodness_of_fit(self) -> GoodnessOfFit:
        """Pearson's chi-square on K − 3 degrees of freedom, where it can be trusted.

        Continuous scores are put in 4 to 10 groups, to which the model is fitted again.
        """
        if reason := self.untestable():
            return GoodnessOfFit(
                self.names[0], np.nan, max(len(self.cutoffs) - 2, 0), np.nan, reason
            )
        fit = self.grouped if self.is_grouped else self
        return pearson(self.names[0], fit.fitted_counts, fit._expected_counts, self.is_grouped)

    def untestable(self) -> str:
        """Why no test of fit applies, if none does."""
        if not self.has_curve:
            return "there is no fitted curve"
        if self.ratings.clustered:
            return "clustered cases are not independent"
        if self.is_grouped and self.grouped.untestable():
            return "the classes overlap in too few scores"
        return "three categories leave no degree of freedom" if len(self.cutoffs) < 3 else ""

    def table_columns(self) -> dict[str, Columns]:
        tables = super().table_columns()
        if "parameters" in tables:
            tables["operating_points"] = self.point_columns()
        return tables

    def facts(self) -> dict[str, Any]:
        observed = Polyline.from_counts(self.ratings.counts)
        small = len(self.params) <= MAX_SAVED_PARAMETERS
        return (
            super().facts()
            | self.attributes(
                "distance_to_maximum",
                "degeneracy",
                "limiting_area",
                "empirical_area",
                "goodness_of_fit",
            )
            | {
                "standard_errors": self.standard_errors if small else None,
                "observed_points": {"fpf": observed.fpf, "tpf": observed.tpf},
                "operating_points": self.point_columns() if small else None,
            }
        )


def fit_one(
    ratings: Ratings, model: Model, information: str = "expected", small_sample: bool = True
) -> Fit:
    """One condition's own fit, with no warning."""
    counts = truth_runs(ratings.counts) if ratings.scale.continuous else ratings.counts
    maximum = model.fit_tables(counts[:, np.newaxis], information)[0]
    frozen(maximum.rows)
    return Fit(model, small_sample, information, ratings, maximum)
