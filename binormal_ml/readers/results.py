"""The results of a multi-reader analysis."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves.indices import Index
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.fitting.fit import fit_one
from binormal_ml.fitting.models import CurveModel, Model
from binormal_ml.fitting.single import Fit
from binormal_ml.inference import small_samples
from binormal_ml.inference.contrasts import Comparison, Hypothesis, contrast, pairs_of
from binormal_ml.inference.distributions import Interval, as_t, errors_of
from binormal_ml.inference.estimate import Estimate
from binormal_ml.inference.intervals import OverCases
from binormal_ml.inference.multiplicity import adjusted
from binormal_ml.readers.obuchowski_rockette import Components
from binormal_ml.readers.panel import Panel
from binormal_ml.results import Columns, Note, NoteKind, Result, stacked


class _OverReaders(OverCases):
    """Values with a known covariance, each with its own degrees of freedom."""

    def __init__(
        self, index: Index, values: Floats, covariance: Floats, units: Floats, df: Any
    ) -> None:
        super().__init__(index, values, units, df)
        self._covariance = covariance

    @property
    def covariance(self) -> Floats:
        return self._covariance

    def limits_by(self, method: str, deviate: float) -> Interval:
        """The conventional symmetric interval of this analysis has t, not z."""
        return super().limits_by(method, as_t(deviate, self.df) if method == "wald" else deviate)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MRMC(Result):
    """`statistic`, `df` and `pvalue` test that all the modalities are equal.

    The statistic is F on `numerator_df` and `df`; with fixed readers, chi-square on `df`.
    """

    kind = "mrmc"
    index: Index
    curve_model: CurveModel
    covariance_method: str
    readers: str
    cases: str
    panel: Panel
    ratings: Ratings | PairedRatings
    column_values: Floats
    column_covariance: Floats
    hypothesis: Hypothesis
    adjust: str
    data_notes: tuple[Note, ...]

    @property
    def model(self) -> str:
        return self.curve_model.name

    @property
    def values(self) -> Floats:
        """The index, with a row a modality and a column a reader."""
        return self.column_values[self.panel.places]

    @property
    def standard_errors(self) -> Floats:
        return errors_of(self.column_covariance)[self.panel.places]

    def _components(self, modalities: Any) -> Components:
        places = self.panel.places[modalities]
        covariance = self.column_covariance[np.ix_(places.ravel(), places.ravel())]
        return Components.of(self.column_values[places], covariance.reshape(places.shape * 2))

    @cached_property
    def components(self) -> Components:
        return self._components(slice(None))

    @property
    def statistic(self) -> float:
        return self.components.test(self.readers, self.cases)[0]

    @property
    def numerator_df(self) -> int:
        return len(self.panel.modalities) - 1

    @property
    def df(self) -> float:
        return self.components.test(self.readers, self.cases)[1]

    @property
    def pvalue(self) -> float:
        return self.components.test(self.readers, self.cases)[2]

    @property
    def method(self) -> str:
        return f"{self.model}, {self.covariance_method}, {self.readers} readers, {self.cases} cases"

    @cached_property
    def means(self) -> Estimate:
        """Each modality's mean over readers, with an interval from its own data alone.

        Only the diagonal of its covariance is known; use `differences` to compare.
        """
        count = len(self.panel.modalities)
        errors = [self._components([i]).mean_error(self.readers, self.cases) for i in range(count)]
        variances, df = np.transpose(errors)
        covariance = np.where(np.eye(count), variances / len(self.panel.readers), np.nan)
        return self._of_means(covariance, df, "mean over readers")

    @cached_property
    def _column_units(self) -> Floats:
        return small_samples.units_behind(self.index, self.ratings.conditions)

    def _of_means(self, covariance: Floats, df: Any, method: str) -> Estimate:
        units = self._column_units[self.panel.places].max(axis=1)
        if self.cases == "fixed":  # no other kind of case matters
            units = np.full_like(units, np.inf)
        return Estimate(
            names=self.panel.modalities,
            uncertainty=_OverReaders(self.index, self.values.mean(axis=1), covariance, units, df),
            method=method,
            confidence_level=self.hypothesis.confidence_level,
        )

    @cached_property
    def differences(self) -> tuple[Comparison, ...]:
        """Each pair of modalities, first minus second."""
        count, tests = len(self.panel.modalities), []
        for pair in pairs_of(count):
            # An algorithm does not vary over readers, so it cannot share the others' error term.
            pooled = self._components(list(pair)) if self.panel.standalone else self.components
            error, df = pooled.difference_error(self.readers, self.cases)
            covariance = np.eye(count) * error / len(self.panel.readers)
            estimate = self._of_means(covariance, df, self.method)
            tests.append(contrast(estimate, *pair, self.hypothesis))
        return adjusted(tests, self.adjust)

    @cached_property
    def by_reading(self) -> Estimate:
        """Each column of readings, in the order of `ratings`, allowing for cases alone."""
        values, covariance = self.column_values, self.column_covariance
        return Estimate(
            names=self.ratings.names,
            uncertainty=_OverReaders(self.index, values, covariance, self._column_units, np.inf),
            method=self.method,
            confidence_level=self.hypothesis.confidence_level,
        )

    def reader_differences(self, first: int, second: int) -> list[Comparison]:
        """Each reader's difference between two modalities, allowing for cases alone."""
        two_sided = Hypothesis(confidence_level=self.hypothesis.confidence_level)
        pairs = self.panel.places[[first, second]].T
        return [contrast(self.by_reading, i, j, two_sided) for i, j in pairs]

    @cached_property
    def fits(self) -> tuple[Fit, ...]:
        """The fit of each column of readings, in the order of `ratings`; none if empirical."""
        if not isinstance(self.curve_model, Model):
            return ()
        return tuple(fit_one(ratings, self.curve_model) for ratings in self.ratings.conditions)

    def heights(self, fpf: Floats) -> Floats:
        """The TPFs, as (modalities, readers, FPFs). A degenerate fit's are empirical."""
        heights = []
        for i, ratings in enumerate(self.ratings.conditions):
            if self.fits and self.fits[i].has_curve:
                heights.append(self.fits[i].curves[0].tpf_at(fpf))
            else:
                observed = Polyline.from_counts(ratings.counts)
                heights.append(np.interp(fpf, observed.fpf, observed.tpf))
        return np.array(heights)[self.panel.places]

    @property
    def notes(self) -> tuple[Note, ...]:
        remarks, parts = [], self.components
        if self.numerator_df and parts.truncated and self.readers == self.cases:
            remarks.append("Cov2 − Cov3 was negative, and is truncated to 0 in the test.")
        if min(parts.reader_variance, parts.interaction_variance) < 0:
            remarks.append(
                "A negative variance component is shown as estimated; the test needs none."
            )
        return (*self.data_notes, *(Note(NoteKind.REMARK, text) for text in remarks))

    def reader_columns(self) -> Columns:
        places, readers = self.panel.places.ravel(), len(self.panel.readers)
        low, high = self.by_reading.limits()
        columns = {
            "condition": [name for name in self.panel.modalities for _ in range(readers)],
            "reader": self.panel.readers * len(self.panel.modalities),
            "index": self.index.label,
            "estimate": self.values.ravel(),
            "standard_error": self.standard_errors.ravel(),
            "low": low[places],
            "high": high[places],
        }
        if self.fits:
            columns["status"] = [self.fits[place].status for place in places]
            columns["hook"] = [bool(self.fits[place].hook_notes()) for place in places]
        return columns

    def columns(self) -> Columns:
        """A row for each reader in each modality, each modality's mean, and each difference."""
        differences = [test.columns() for test in self.differences]
        return stacked([self.reader_columns(), self.means.columns(), *differences])

    def facts(self) -> dict[str, Any]:
        fields = ("model", "covariance_method", "readers", "cases", "values", "standard_errors")
        outcome = (
            "statistic",
            "numerator_df",
            "df",
            "pvalue",
            "conclusion",
            "means",
            "differences",
        )
        parts, places = self.components, self.panel.places.ravel()
        variances = ("reader_variance", "interaction_variance", "truncated")
        return {
            "index": self.index.label,
            "modalities": self.panel.modalities,
            "reader_names": self.panel.readers,
            "standalone": self.panel.standalone,
            **{name: getattr(self, name) for name in (*fields, *outcome)},
            "statuses": np.array([fit.status for fit in self.fits])[self.panel.places]
            if self.fits
            else None,
            "readings": self.reader_columns(),
            "covariance": self.column_covariance[np.ix_(places, places)],
            "components": asdict(parts) | {name: getattr(parts, name) for name in variances},
        }


@dataclass(frozen=True, eq=False, repr=False)
class MRMCSweep(Result):
    """Several analyses of one study, such as one a slope. It is a sequence of `MRMC`."""

    kind = "mrmc_sweep"
    results: tuple[MRMC, ...]

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, place: int) -> MRMC:
        return self.results[place]

    def __iter__(self) -> Iterator[MRMC]:
        return iter(self.results)

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.results[0].data_notes

    def columns(self) -> Columns:
        """A row for each difference in each index; with one modality, for each mean."""
        rows = []
        for result in self.results:
            overall = {"overall_pvalue": result.pvalue} if result.numerator_df > 1 else {}
            rows += [test.columns() | overall for test in result.differences]
        return stacked(rows or [result.means.columns() for result in self.results])

    def facts(self) -> dict[str, Any]:
        return {"results": self.results}


def analyses_of(result: MRMC | MRMCSweep) -> tuple[MRMC, ...]:
    return result.results if isinstance(result, MRMCSweep) else (result,)
