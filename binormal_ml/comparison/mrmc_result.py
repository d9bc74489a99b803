"""The results of a multi-reader analysis."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.comparison import contrast
from binormal_ml.comparison.anova import Components
from binormal_ml.comparison.contrast import Comparison, Hypothesis
from binormal_ml.comparison.panel import Panel
from binormal_ml.curves.estimate import Estimate, root
from binormal_ml.curves.indices import Index
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.fitting.dispatch import fit_one
from binormal_ml.fitting.listing import hook_notes
from binormal_ml.presentation import Block, Result, Table, p_text, plain


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MRMC(Result):
    """`statistic`, `df` and `pvalue` test that all the modalities are equal.

    The statistic is F on `numerator_df` and `df`; with fixed readers, chi-square on `df`.
    """

    index: Index
    model: str
    covariance_method: str
    readers: str
    cases: str
    panel: Panel
    ratings: Ratings | PairedRatings
    column_values: Floats
    column_covariance: Floats
    hypothesis: Hypothesis
    adjust: str
    data_notes: tuple[str, ...]

    @property
    def values(self) -> Floats:
        """The index, with a row a modality and a column a reader."""
        return self.column_values[self.panel.places]

    @property
    def standard_errors(self) -> Floats:
        return root(np.diag(self.column_covariance))[self.panel.places]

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
        return Estimate(
            index=self.index,
            names=self.panel.modalities,
            values=self.values.mean(axis=1),
            spread=np.where(np.eye(count), variances / len(self.panel.readers), np.nan),
            df=df,
            wald_df=df,
            method="mean over readers",
        )

    @cached_property
    def differences(self) -> tuple[Comparison, ...]:
        """Each pair of modalities, first minus second."""
        count, tests = len(self.panel.modalities), []
        for pair in contrast.pairs_of(count):
            # An algorithm does not vary over readers, so it cannot share the others' error term.
            pooled = self._components(list(pair)) if self.panel.standalone else self.components
            error, df = pooled.difference_error(self.readers, self.cases)
            spread = np.eye(count) * error / len(self.panel.readers)
            estimate = replace(self.means, spread=spread, df=df, method=self.method)
            tests.append(contrast.contrast(estimate, *pair, self.hypothesis))
        return contrast.adjusted(tests, self.adjust)

    @cached_property
    def fits(self) -> tuple[Any, ...]:
        """The fit of each column of readings, in the order of `ratings`; none if empirical."""
        conditions = () if self.model == "empirical" else self.ratings.conditions
        return tuple(fit_one(condition, self.model, "expected") for condition in conditions)

    @property
    def conclusion(self) -> str:
        if not self.numerator_df:
            return "There is one modality, so nothing is compared."
        if np.isnan(self.pvalue):
            return "There is no test, as the differences have no usable variance."
        test = f"F = {self.statistic:.4f} on {self.numerator_df} and {self.df:.2f} df"
        if self.readers == "fixed":
            test = f"chi-square {self.statistic:.4f} on {self.df:.0f} df"
        differ = self.pvalue < 1 - self.hypothesis.confidence_level
        return (
            f"The modalities {'differ' if differ else 'do not differ'} significantly in "
            f"{self.index.label}: {test}, {p_text(self.pvalue)}."
        )

    @property
    def notes(self) -> tuple[str, ...]:
        notes, parts = list(self.data_notes), self.components
        if self.numerator_df and parts.truncated and self.readers == self.cases:
            notes.append("Cov2 − Cov3 was negative, and is truncated to 0 in the test.")
        if min(parts.reader_variance, parts.interaction_variance) < 0:
            notes.append(
                "A negative variance component is shown as estimated; the test needs none."
            )
        return tuple(notes)

    def reader_table(self) -> Table:
        columns: dict[str, Any] = {"reader": self.panel.readers}
        statuses = [f"{fit.status}{', hook' * bool(hook_notes(fit))}" for fit in self.fits]
        for i, name in enumerate(self.panel.modalities):
            columns[f"{self.index.label.split(',')[0]}: {name}"] = self.values[i]
            columns[f"SE: {name}"] = self.standard_errors[i]
            if statuses:
                columns[f"fit: {name}"] = [statuses[place] for place in self.panel.places[i]]
        return Table("Readers", columns)

    def components_table(self) -> Table:
        parts = self.components
        figures = {
            "MS(T)": parts.ms_modality,
            "MS(R)": parts.ms_reader,
            "MS(T×R)": parts.ms_interaction,
            "Var(R)": parts.reader_variance,
            "Var(T×R)": parts.interaction_variance,
            "Var(error)": parts.error,
            "Cov1": parts.cov1,
            "Cov2": parts.cov2,
            "Cov3": parts.cov3,
        }
        columns = {name: [value] for name, value in figures.items()}
        return Table("Variance components", columns, dict.fromkeys(figures, 6))

    def blocks(self, full: bool = False) -> list[Block]:
        result: list[Block] = [
            f"Obuchowski-Rockette analysis of the {self.index.label} ({self.method}).",
            self.reader_table(),
            self.means.table(self.hypothesis.confidence_level),
        ]
        if tests := self.differences:
            title = "Differences" + f" (p adjusted by {self.adjust})" * (len(tests) > 1)
            result += [contrast.differences_table(tests, title), self.components_table()]
        verdicts = [test.conclusion for test in tests if len(tests) == 1 or test.significant]
        return [*result, self.conclusion, *verdicts, *self.notes]

    def to_dict(self) -> dict[str, Any]:
        fields = ("model", "covariance_method", "readers", "cases", "values", "standard_errors")
        outcome = ("statistic", "numerator_df", "df", "pvalue", "conclusion", "notes")
        parts, statuses = self.components, np.array([fit.status for fit in self.fits])
        places = self.panel.places.ravel()
        variances = ("reader_variance", "interaction_variance", "truncated")
        return plain(
            {
                "index": self.index.label,
                "modalities": self.panel.modalities,
                "reader_names": self.panel.readers,
                "standalone": self.panel.standalone,
                **{name: getattr(self, name) for name in (*fields, *outcome)},
                "statuses": statuses[self.panel.places] if self.fits else None,
                "covariance": self.column_covariance[np.ix_(places, places)],
                "means": self.means.to_dict(self.hypothesis.confidence_level),
                "differences": [test.to_dict() for test in self.differences],
                "components": asdict(parts) | {name: getattr(parts, name) for name in variances},
            }
        )


@dataclass(frozen=True, eq=False, repr=False)
class MRMCSweep(Result):
    """Several analyses of one study, such as one a slope. It is a sequence of `MRMC`."""

    results: tuple[MRMC, ...]

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, place: int) -> MRMC:
        return self.results[place]

    def __iter__(self) -> Iterator[MRMC]:
        return iter(self.results)

    def table(self) -> Table:
        rows = [(result, test) for result in self.results for test in result.differences]
        title = f"Obuchowski-Rockette analyses ({self.results[0].method})"
        if not rows:
            means = [r.means.table(r.hypothesis.confidence_level).columns for r in self.results]
            columns = {name: [own[name][0] for own in means] for name in means[0]}
            return Table(title, {"index": [r.index.label for r in self.results]} | columns)
        table = contrast.differences_table([test for _, test in rows], title)
        labels = {"index": [result.index.label for result, _ in rows]}
        overall = {"overall p": [result.pvalue for result, _ in rows]}
        several = self.results[0].numerator_df > 1
        return replace(table, columns={**labels, **table.columns, **(overall if several else {})})

    def to_frame(self) -> Any:
        return self.table().to_frame()

    def blocks(self, full: bool = False) -> list[Block]:
        caution = "Each index is tested alone, with no allowance for the others."
        details = [block for result in self.results if full for block in result.blocks()]
        return [self.table(), caution, *self.results[0].data_notes, *details]

    def to_dict(self) -> dict[str, Any]:
        return {"results": [result.to_dict() for result in self.results]}
