"""The result of a multi-reader analysis of one endpoint."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.indices import Index
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.design import Design
from binormal_ml.data.paired import PairedRatings
from binormal_ml.fitting.fit import fit_one
from binormal_ml.fitting.models import CurveModel, Model
from binormal_ml.fitting.single import Fit
from binormal_ml.inference import small_samples
from binormal_ml.inference.contrasts import Comparison, Hypothesis, contrast, pairs_of
from binormal_ml.inference.distributions import Interval, critical_value, errors_of
from binormal_ml.inference.estimate import Estimate
from binormal_ml.inference.multiplicity import adjusted
from binormal_ml.readers.analysis import ErrorTerm, FTest, ReaderAnalysis
from binormal_ml.readers.counts import counts_of, fewest_units
from binormal_ml.readers.decisions import where_yes_or_no
from binormal_ml.readers.endpoints import Endpoint, MatchedIndex
from binormal_ml.readers.intervals import OverReaders
from binormal_ml.readers.measurement import cases_of
from binormal_ml.readers.obuchowski_rockette import Components, ObuchowskiRockette
from binormal_ml.readers.panel import ALGORITHM, Panel
from binormal_ml.readers.procedure import Procedure, unbiased_table
from binormal_ml.readers.ustatistics import UStatistics
from binormal_ml.results import Columns, Note, NoteKind, Result, stacked


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MRMC(Result):
    """`statistic`, `df` and `pvalue` test that all the modalities are equal.

    The statistic is F on `numerator_df` and `df`; with fixed readers, chi-square on `df`.

    Attributes
    ----------
    design : Design
        Who read what, as the readings show it.
    values, standard_errors : (modalities, readers)
        NaN where a reader did not read a modality. An algorithm's stands beside each reader.
    means : Estimate
    differences : tuple of Comparison
    components : Components
    """

    kind = "mrmc"
    endpoint: Endpoint
    procedure: Procedure
    hypothesis: Hypothesis
    curve_model: CurveModel
    covariance_method: str
    #: The study's ratings; as yes or no, if the index needs that; and what was analysed of them.
    readings: Panel
    decisions: Panel | None
    panel: Panel
    #: The index in each of the panel's cells.
    column_values: Floats
    analysis: ReaderAnalysis
    data_notes: tuple[Note, ...]

    @property
    def index(self) -> Index:
        return self.endpoint.index

    @property
    def label(self) -> str:
        return self.endpoint.named_index.label

    @property
    def model(self) -> str:
        return self.curve_model.name

    @property
    def readers(self) -> str:
        return self.procedure.readers

    @property
    def cases(self) -> str:
        return self.procedure.cases

    @property
    def method(self) -> str:
        how = "U-statistics" if isinstance(self.analysis, UStatistics) else self.covariance_method
        return f"{self.model}, {how}, {self.readers} readers, {self.cases} cases"

    @property
    def design(self) -> Design:
        return self.readings.design

    @property
    def values(self) -> Floats:
        return self.panel.table(self.column_values)

    @cached_property
    def standard_errors(self) -> Floats:
        return np.where(self.panel.present, errors_of(self.analysis.same_reader).T, np.nan)

    @property
    def column_covariance(self) -> Floats | None:
        """Of `column_values` over cases; None in a large study, or for unbiased variances."""
        table = self.analysis
        return table.covariance.of_cells if isinstance(table, ObuchowskiRockette) else None

    @cached_property
    def ratings(self) -> PairedRatings:
        """The study's ratings case by case, with a condition for each cell."""
        cells = self.readings.cells
        return PairedRatings(tuple(cell.ratings for cell in cells), cases_of(cells, self.readings))

    @cached_property
    def table(self) -> ObuchowskiRockette:
        """Under U-statistics, the analysis with unbiased covariances."""
        table = self.analysis
        return table if isinstance(table, ObuchowskiRockette) else unbiased_table(self.panel)

    @cached_property
    def components(self) -> Components:
        return self.table.components()

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The modalities of each of `differences`."""
        count = len(self.panel.modalities)
        if isinstance(self.index, MatchedIndex):
            return [(i, i + 1) for i in range(0, count, 2)]
        return pairs_of(count)

    @cached_property
    def _overall(self) -> FTest:
        if not self.pairs:
            return FTest(np.nan, 0, np.nan)
        if not isinstance(self.index, MatchedIndex):
            return self.analysis.overall_test()
        # That no pair differs. However the pairs are correlated, one numerator df is safe.
        variances, df = np.transpose([self._pair_error(*pair) for pair in self.pairs])
        squares = sum(test.difference**2 for test in self.differences)
        return FTest.of(squares, ErrorTerm(variances.sum(), df.min()), 1)

    @property
    def statistic(self) -> float:
        return self._overall.statistic * (self.numerator_df if self.readers == "fixed" else 1)

    @property
    def numerator_df(self) -> float:
        return self._overall.numerator_df

    @property
    def df(self) -> float:
        return self.numerator_df if self.readers == "fixed" else self._overall.df

    @property
    def pvalue(self) -> float:
        return self._overall._replace(df=self.analysis.reference_df(self._overall.df)).pvalue

    @cached_property
    def _modality_units(self) -> Floats:
        modalities = range(len(self.panel.modalities))
        if self.cases == "fixed":  # no other kind of case matters
            return np.full(len(modalities), np.inf)
        units = np.array([fewest_units(self.panel.cells_of(i)) for i in modalities], dtype=float)
        of_means = np.diagonal(self.analysis.of_means)
        return units * small_samples.gain_from_averaging(self.standard_errors**2, of_means)

    def _estimate(self, names: Any, method: str, *figures: Values, **options: Any) -> Estimate:
        options["interval"] = self.procedure.interval
        uncertainty = OverReaders(self.endpoint.named_index, *figures, **options)
        level = self.hypothesis.confidence_level
        return Estimate(
            names=tuple(names), uncertainty=uncertainty, method=method, confidence_level=level
        )

    @cached_property
    def mean_errors(self) -> ErrorTerm:
        """The variance and the degrees of freedom of each modality's mean."""
        errors = [self.analysis.error(unit) for unit in np.eye(len(self.panel.modalities))]
        return ErrorTerm(*np.transpose(errors))

    @cached_property
    def means(self) -> Estimate:
        """Each modality's mean over readers, with an interval from its own data alone.

        Only the diagonal of its covariance is known; use `differences` to compare.
        """
        variances, df = self.mean_errors
        covariance = np.where(np.eye(len(variances)), variances, np.nan)
        figures = (
            self.analysis.means,
            covariance,
            self._modality_units,
            self.analysis.reference_df(df),
        )
        return self._estimate(self.panel.modalities, "mean over readers", *figures)

    def _pair_error(self, first: int, second: int) -> ErrorTerm:
        if self.procedure.error_term == "pooled":
            return self.table.pooled_error(first, second)
        return self.analysis.pair_error(first, second)

    @cached_property
    def differences(self) -> tuple[Comparison, ...]:
        """Each pair of modalities, first minus second."""
        tests = []
        for pair in map(list, self.pairs):
            variance, df = self._pair_error(*pair)
            estimate = self._estimate(
                [self.panel.modalities[i] for i in pair], self.method, self.analysis.means[pair],
                np.eye(2) * variance / 2, self._modality_units[pair],
                float(self.analysis.reference_df(df)), unrounded_df=float(df),
            )  # fmt: skip
            tests.append(contrast(estimate, 0, 1, self.hypothesis))
        return adjusted(tests, self.procedure.adjust)

    @cached_property
    def _cell_units(self) -> Floats:
        return np.array([fewest_units([cell]) for cell in self.panel.cells], dtype=float)

    @cached_property
    def _cell_errors(self) -> Floats:
        places = [(cell.modality, max(cell.reader, 0)) for cell in self.panel.cells]
        return self.standard_errors[tuple(np.transpose(places))]

    @cached_property
    def column_limits(self) -> Interval:
        """For each of `column_values`, allowing for cases alone."""
        values, units = self.column_values[:, np.newaxis], self._cell_units[:, np.newaxis]
        variances = self._cell_errors[:, np.newaxis, np.newaxis] ** 2
        alone = OverReaders(self.index, values, variances, units, np.inf, self.procedure.interval)
        low, high = alone.limits(critical_value(self.hypothesis.confidence_level))
        return Interval(low[:, 0], high[:, 0])

    def reader_differences(self, first: int, second: int) -> dict[str, Comparison]:
        """The difference of each reader who read both modalities, allowing for cases alone."""
        pair, tests = [first, second], {}
        two_sided = Hypothesis(confidence_level=self.hypothesis.confidence_level)
        for j in np.flatnonzero(self.panel.present[pair].all(axis=0)):
            places, covariance = self.panel.places[pair, j], self.analysis.same_reader[j]
            if self.procedure.error_term == "pooled":
                covariance = _exchangeable(covariance)
            estimate = self._estimate(
                [self.panel.modalities[i] for i in pair], self.method, self.column_values[places],
                covariance[np.ix_(pair, pair)], self._cell_units[places], np.inf,
            )  # fmt: skip
            tests[self.panel.readers[j]] = contrast(estimate, 0, 1, two_sided)
        return tests

    @cached_property
    def fits(self) -> tuple[Fit, ...]:
        """The fit of each of the panel's cells; none if the index is empirical."""
        if not isinstance(self.curve_model, Model):
            return ()
        return tuple(fit_one(cell.ratings, self.curve_model) for cell in self.panel.cells)

    def heights(self, fpf: Floats) -> list[Floats]:
        """For each modality, the (readers, FPFs) TPFs. A degenerate fit's are empirical."""
        heights: list[list[Floats]] = [[] for _ in self.readings.modalities]
        for i, cell in enumerate(self.readings.cells):
            if self.fits and self.fits[i].has_curve:
                heights[cell.modality].append(self.fits[i].curves[0].tpf_at(fpf))
            elif cell.tallied.class_sizes.all():
                observed = Polyline.from_counts(cell.tallied.counts)
                heights[cell.modality].append(np.interp(fpf, observed.fpf, observed.tpf))
        return [np.reshape(each, (-1, len(fpf))) for each in heights]

    def operating_points(self) -> Floats:
        """Each reader's (FPF, TPF), as (modalities, readers, 2); NaN where there is no decision."""
        panel = self.decisions or where_yes_or_no(self.readings)
        return panel.operating_points()

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        if isinstance(self.analysis, UStatistics):
            return (
                *self.data_notes,
                *self.analysis.notes(self.panel.modalities, self.pairs, self.label),
            )
        remarks, parts = [], self.components
        if len(self.pairs) == 1 and parts.truncated and self.readers == self.cases:
            remarks.append(
                f"For the {self.label}, Cov2 − Cov3 was negative, and is truncated to 0."
            )
        return (*self.data_notes, *(Note(NoteKind.REMARK, text) for text in remarks))

    def reader_columns(self) -> Columns:
        """A row for each reader in each modality. An algorithm has one, with no reader."""
        panel = self.panel
        columns = {
            "condition": [panel.modalities[cell.modality] for cell in panel.cells],
            "reader": [
                None if c.reader == ALGORITHM else panel.readers[c.reader] for c in panel.cells
            ],
            "index": self.label,
            "estimate": self.column_values,
            "standard_error": self._cell_errors,
            "low": self.column_limits.low,
            "high": self.column_limits.high,
            **stacked(counts_of(self.index, [cell]) for cell in panel.cells),
        }
        if self.fits:
            columns["status"] = [fit.status for fit in self.fits]
            columns["hook"] = [bool(fit.hook_notes()) for fit in self.fits]
        return columns

    def mean_columns(self) -> Columns:
        """A row for each modality's mean, with its readings counted over all its readers."""
        counts = (
            counts_of(self.index, self.panel.cells_of(i)) for i in range(len(self.panel.modalities))
        )
        return self.means.columns() | {"df": self.mean_errors.df} | stacked(counts)

    def columns(self) -> Columns:
        """A row for each reader in each modality, each modality's mean, and each difference."""
        differences = [test.columns() for test in self.differences]
        return stacked([self.reader_columns(), self.mean_columns(), *differences])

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
        parts, places = self.components, self.panel.places
        variances = ("reader_variance", "interaction_variance", "truncated")
        statuses = np.array([*(fit.status for fit in self.fits), None], dtype=object)
        covariance, read = self.column_covariance, places[places >= 0]
        return {
            "index": self.label,
            "design": self.design.facts(),
            "method": self.procedure.method,
            "error_term": self.procedure.error_term,
            "modalities": self.panel.modalities,
            "reader_names": self.panel.readers,
            "standalone": self.design.standalone,
            **{name: getattr(self, name) for name in (*fields, *outcome)},
            "mean_df": self.mean_errors.df,
            "statuses": statuses[places] if self.fits else None,
            "readings": self.reader_columns(),
            "covariance": None if covariance is None else covariance[np.ix_(read, read)],
            "components": asdict(parts) | {name: getattr(parts, name) for name in variances},
        }


def _exchangeable(covariance: Floats) -> Floats:
    """With the mean variance on the diagonal, and the mean covariance off it."""
    diagonal = np.eye(len(covariance), dtype=bool)
    return np.where(diagonal, covariance[diagonal].mean(), covariance[~diagonal].mean())
