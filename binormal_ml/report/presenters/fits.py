"""Fitted and given curves: a summary, and a full listing after ROCFIT's and CORROC2's."""

from typing import Any

import numpy as np

from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.ratings import Ratings
from binormal_ml.fitting.batch import ManyFits
from binormal_ml.fitting.curveset import CovarianceMethod, CurveSet
from binormal_ml.fitting.fitted import Fitted
from binormal_ml.fitting.goodness import GoodnessOfFit
from binormal_ml.fitting.paired import CLASSES, PairedFit
from binormal_ml.fitting.single import Fit
from binormal_ml.inference.distributions import errors_of
from binormal_ml.kernels.rows import STATUSES, Status
from binormal_ml.report.layout import Block, Table, without
from binormal_ml.report.presenters.base import MAX_LISTED_ROWS, Presenter, Sentences
from binormal_ml.report.presenters.estimates import estimate_sentence, estimate_table
from binormal_ml.report.traces import Trace, traces_of
from binormal_ml.text import number, p_text

_MAX_LISTED_PARAMETERS, _MAX_SHORT_CUTOFFS = 30, 10
_SANDWICH_UNITS = {CovarianceMethod.SANDWICH: "cases", CovarianceMethod.CLUSTERED: "clusters"}


def fitting_methods(phrase: str, conditions: tuple[Ratings, ...]) -> Sentences:
    yield f"ROC curves were fitted by maximum likelihood under {phrase}."
    if any(condition.scale.continuous for condition in conditions):
        yield "Continuous scores were fitted by their truth runs, unbinned [@metz_continuous]."


def _data_tables(fit: Fitted) -> list[Block]:
    tables: list[Block] = []
    for ratings in fit.ratings.conditions:
        if (size := ratings.counts.shape[1]) <= MAX_LISTED_ROWS:
            observed, facts = Polyline.from_counts(ratings.counts), ratings.facts()
            columns = {
                "rating": [ratings.scale.label(k) for k in range(size)],
                **{name: facts[name] for name in CLASSES},
                "fpf": observed.fpf[:0:-1],
                "tpf": observed.tpf[:0:-1],
            }
            title = (
                f"Data of {ratings.name!r}, and the observed point if positive from each rating on"
            )
            tables.append(Table(title, columns))
    return tables


def _full_matrices(fit: Fitted) -> list[Block]:
    if (size := len(fit.params)) > _MAX_LISTED_PARAMETERS:
        return [f"The covariance of all {size:,} parameters is too large to list."]
    return [
        Table.of_matrix("Covariance of all the parameters", fit.param_names, fit.covariance),
        Table.of_matrix("Their correlation", fit.param_names, fit.correlation),
    ]


def _band_table(curves: CurveSet) -> Table:
    columns = curves.band_columns()
    if curves.small_sample:
        classical = curves.classical.band_columns()
        columns |= {"classical_low": classical["low"], "classical_high": classical["high"]}
    if len(curves.names) == 1:
        columns = without(columns, "condition")
    return Table("Fitted curve, with pointwise 95% limits", columns, other_digits={"fpf": 3})


def _area_tables(curves: CurveSet, full: bool) -> list[Block]:
    both = full and curves.small_sample
    return [
        estimate_table(each.estimate()) for each in (curves, curves.classical)[: 2 if both else 1]
    ]


class CurvesPresenter(Presenter[CurveSet]):
    heading = "Curves"

    def findings(self) -> list[str]:
        return [estimate_sentence(self.result.estimate())]

    def blocks(self, full: bool) -> list[Block]:
        curves = self.result
        opening = f"{curves.model.capitalize()} curves; covariance: {curves.covariance_method}."
        return [opening, *self._curve_blocks(full)]

    def _curve_blocks(self, full: bool) -> list[Block]:
        """Parameters, areas and V of any number of curves."""
        result, curves, count = self.result, self.result.curves, len(self.result.names)
        errors = errors_of(result.curve_covariance).reshape(count, 2)
        columns: dict[str, Any] = {"condition": result.names}
        for i, name in enumerate(curves.parameter_names):
            columns |= {name: curves.parameters[i], f"{name}_standard_error": errors[:, i]}
        blocks = [Table("Curves", columns | {"d_a": curves.d_a}), *_area_tables(result, full)]
        if count <= 4 or full:
            order = [f"{name}{i + 1}" for i in range(count) for name in curves.parameter_names]
            matrix = "V" if curves.parameter_names == ("a", "b") else "Covariance"
            title = f"{matrix} ({result.covariance_method})"
            blocks.append(Table.of_matrix(title, order, result.curve_covariance, 6))
        return [*blocks, _band_table(result)] if full else blocks

    def methods(self) -> Sentences:
        phrase = self.result.curve_model.phrase
        yield f"The parameters and covariance of {phrase} were taken as given."
        yield from self._inference_methods()

    def _inference_methods(self) -> Sentences:
        yield "Standard errors of indices followed by the delta method."
        yield self.result.estimate().uncertainty.description

    def curves(self) -> CurveSet:
        return self.result

    def traces(self, confidence_level: float) -> list[Trace]:
        return traces_of([self.result], confidence_level)


class FittedPresenter(CurvesPresenter, Presenter[Fitted]):
    heading = "Fitted curves"
    result: Fitted

    def _ending(self) -> str:
        """How any other ending came about is among the notes."""
        return f" {self.result.message}" if self.result.status == Status.CONVERGED else ""

    def methods(self) -> Sentences:
        fit = self.result
        yield from fitting_methods(fit.curve_model.phrase, fit.ratings.conditions)
        if fit.faults():
            yield "Data that did not determine a curve were given intervals, but no estimate."
        if fit.fitted_jointly:
            yield "The two conditions were fitted jointly, as bivariate binormal [@metz_paired]."
            if any(getattr(fit.ratings, "n_unpaired", ())):
                yield "Cases read in one condition only were included [@metz_partly_paired]."
        if units := _SANDWICH_UNITS.get(fit.covariance_method):
            yield f"The covariance was a sandwich over {units}, from each condition's own fit."
        else:
            yield f"The covariance was the inverse of the {fit.covariance_method}."
        yield from self._inference_methods()
        if fit.ratings.clustered and fit.small_sample:
            yield "For clustered cases, the deviance was divided by the design effect [@rao_scott]."


class FitPresenter(FittedPresenter, Presenter[Fit]):
    result: Fit

    def blocks(self, full: bool) -> list[Block]:
        fit = self.result
        opening = f"{fit.model.capitalize()} fit of {fit.names[0]!r}: {fit.ratings.describe()}."
        data = _data_tables(fit) if full else []
        if not fit.has_curve:
            return [opening, *data, estimate_table(fit.estimate())]
        blocks: list[Block] = [
            f"{opening}{self._ending()} Log-likelihood {fit.log_likelihood:.4f}.",
            *data,
            self._estimates(MAX_LISTED_ROWS if full else _MAX_SHORT_CUTOFFS),
            *(_full_matrices(fit) if full else []),
        ]
        if not full or len(fit.params) > _MAX_LISTED_PARAMETERS:
            title = f"Covariance of the curve's parameters ({fit.covariance_method})"
            blocks.append(Table.of_matrix(title, fit.curves.parameter_names, fit.curve_covariance))
        test = " ".join(GoodnessPresenter(fit.goodness_of_fit).blocks(full))
        blocks += [*_area_tables(fit, full), f"d_a = {fit.d_a:.4f}. {test}"]
        if full:
            blocks.append(_band_table(fit))
            if len(fit.cutoffs) <= MAX_LISTED_ROWS:
                title = "Fitted operating points, with 95% limits along the curve"
                blocks.append(Table(title, fit.point_columns()))
            blocks.append(f"The last step was {fit.distance_to_maximum:.1e} standard errors long.")
        return blocks

    def _estimates(self, most_cutoffs: int) -> Table:
        fit = self.result
        names, errors = list(fit.curves.parameter_names), errors_of(fit.curve_covariance)
        title = f"Estimates ({len(fit.cutoffs):,} cutoffs not listed)"
        if len(fit.cutoffs) <= most_cutoffs:
            names += [f"cutoff {fit.ratings.scale.rule(k)}" for k in fit.thresholds().categories]
            title, errors = "Estimates", fit.standard_errors
        estimates = fit.params[: len(names)]
        return Table(title, {"parameter": names, "estimate": estimates, "standard_error": errors})

    def methods(self) -> Sentences:
        yield from super().methods()
        yield from GoodnessPresenter(self.result.goodness_of_fit).methods()


class PairedFitPresenter(FittedPresenter, Presenter[PairedFit]):
    result: PairedFit

    def blocks(self, full: bool) -> list[Block]:
        fit = self.result
        how = f"Marginal {fit.model} fits with a sandwich covariance, as {fit.method_reason}"
        if fit.fitted_jointly or fit.faults():
            how = f"Joint {fit.model} fit" if fit.fitted_jointly else f"Separate {fit.model} fits"
        opening, correlations = f"{how}: {fit.ratings.describe()}.{self._ending()}", ""
        if fit.fitted_jointly:
            opening += f" Log-likelihood {fit.log_likelihood:.4f}."
            latent = (f"{r:.4f} ({c})" for r, c in zip(fit.correlations, CLASSES, strict=True))
            correlations = f"Latent correlations: {', '.join(latent)}. "
        blocks: list[Block] = [opening]
        if full:
            blocks += [*(self._cross_tables() if fit.method == "joint" else []), *_data_tables(fit)]
        blocks += self._curve_blocks(full)
        if len(fit.names) == 2 and not fit.faults():
            areas = number(fit.estimate().correlation[0, 1])
            blocks.append(f"{correlations}Correlation of the areas: {areas}.")
        if full and len(fit.params) <= 2 * MAX_LISTED_ROWS:
            columns = {"parameter": fit.param_names, "estimate": fit.params}
            blocks.append(
                Table("All the parameters", columns | {"standard_error": fit.standard_errors})
            )
        return [*blocks, *_full_matrices(fit)] if full else blocks

    def _cross_tables(self) -> list[Block]:
        pair, (first, second) = self.result.ratings, self.result.names
        unread = ["not read"] if any(pair.n_unpaired) else []
        rows, columns = (
            [ratings.scale.label(k) for k in range(ratings.counts.shape[1])] + unread
            for ratings in pair.conditions
        )
        return [
            Table(
                f"{name.capitalize()} cases: {first!r} in rows, {second!r} in columns",
                {"": rows}
                | dict(zip(columns, counts[: len(rows)].astype(np.int64).T, strict=False)),
                verbatim=True,
            )
            for name, counts in zip(CLASSES, pair.table, strict=True)
        ]


class GoodnessPresenter(Presenter[GoodnessOfFit]):
    heading = "Goodness of fit"

    def blocks(self, full: bool) -> list[Any]:
        test, subject = self.result, "Goodness of fit"
        if test.n_resamples:
            subject += f" of {test.name!r} by parametric bootstrap"
        if np.isnan(test.pvalue):
            return [f"{subject} is not tested: {test.note}."]
        if test.n_resamples:
            return [f"{subject}: deviance {test.statistic:.3f}, {p_text(test.pvalue)}. {test.note}"]
        return [f"{subject}: chi-square {test.statistic:.3f}, {test.df} df, {p_text(test.pvalue)}."]

    def methods(self) -> Sentences:
        if not np.isnan(self.result.pvalue):
            resampled = self.result.n_resamples
            how = "a parametric bootstrap of the deviance" if resampled else "Pearson's chi-square"
            yield f"Goodness of fit was tested by {how}."


class ManyFitsPresenter(Presenter[ManyFits]):
    heading = "Fitted curves"

    def blocks(self, full: bool) -> list[Block]:
        many = self.result
        tally = ", ".join(f"{n} {s}" for s in STATUSES if (n := np.count_nonzero(many.status == s)))
        noun = "pairs" if many.paired else "tables"
        opening = f"{many.model.capitalize()} fits of {len(many)} {noun}: {tally}."
        return [opening, Table("Curves", without(many.columns(), "index"))] if full else [opening]
