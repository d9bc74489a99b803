"""Results that set several of the library's analyses side by side, or give one a heading."""

import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from binormal_ml.comparison.compare import compare
from binormal_ml.comparison.contrast import Comparison, differences_table
from binormal_ml.comparison.mrmc import mrmc
from binormal_ml.comparison.mrmc_result import MRMC, MRMCSweep
from binormal_ml.comparison.oop import OOPComparison, compare_oop
from binormal_ml.curves.estimate import Estimate
from binormal_ml.curves.indices import TPF, RatingIndex
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.cutpoints import Cutpoints
from binormal_ml.fitting.single import GoodnessOfFit
from binormal_ml.presentation import Block, Result, Table, p_text, plain

PAPER_FPFS = np.arange(1, 10) / 10
PAPER_SLOPES = (0.1, 0.5, 1, 1.5, 2, 2.5, 3)
MODELS = ("empirical", "binormal", "proper")


@dataclass(frozen=True, eq=False, repr=False)
class AtLevel(Result):
    """An estimate, with its intervals at a chosen confidence level."""

    estimate: Estimate
    level: float

    def blocks(self, full: bool = False) -> list[Block]:
        tables = [self.estimate.table(self.level)]
        if len(self.estimate.names) > 1 and hasattr(self.estimate, "differences_table"):
            tables.append(self.estimate.differences_table(self.level))
        return [*tables, *self.estimate.notes]

    def to_dict(self) -> dict[str, Any]:
        return self.estimate.to_dict(self.level)


@dataclass(frozen=True, eq=False, repr=False)
class FitTest(Result):
    """One condition's goodness of fit by parametric bootstrap."""

    name: str
    test: GoodnessOfFit

    def blocks(self, full: bool = False) -> list[Block]:
        test, subject = self.test, f"Goodness of fit of {self.name!r} by parametric bootstrap"
        if np.isnan(test.pvalue):
            return [f"{subject} is not tested: {test.note}."]
        return [f"{subject}: deviance {test.statistic:.3f}, {p_text(test.pvalue)}. {test.note}"]

    def to_dict(self) -> dict[str, Any]:
        return plain({"name": self.name, **asdict(self.test)})


@dataclass(frozen=True, eq=False, repr=False)
class TwoByTwo(Result):
    """The 2 × 2 table at one cutpoint, and what follows from it."""

    cutpoints: Cutpoints
    cutpoint: str

    @property
    def _row(self) -> Cutpoints:
        return replace(self.cutpoints.at(self.cutpoint), title="At that cutpoint")

    def blocks(self, full: bool = False) -> list[Block]:
        return [self.cutpoints.two_by_two(self.cutpoint), *self._row.blocks()]

    def to_dict(self) -> dict[str, Any]:
        return {"name": self._row.ratings.name, "cutpoint": self.cutpoint, **self._row.to_dict()}


@dataclass(frozen=True, eq=False, repr=False)
class ThreePart(Result):
    """Two curves compared as in the tables of Halpern et al. (1996)."""

    area: Comparison
    tpfs: tuple[Comparison, ...]
    oop: OOPComparison

    @classmethod
    def of(cls, *curves: Any, rule: str = "minimum", confidence_level: float = 0.95) -> Self:
        level: dict[str, Any] = {"confidence_level": confidence_level}
        return cls(
            compare(*curves, **level),
            tuple(compare(*curves, index=TPF(float(fpf)), **level) for fpf in PAPER_FPFS),
            compare_oop(*curves, slopes=PAPER_SLOPES, rule=rule, **level),
        )

    def _table(self, title: str, tests: tuple[Comparison, ...], what: str, **rows: Any) -> Table:
        first, second = self.area.names
        _, *figures = differences_table(tests, title).columns.items()
        values = {f"{what} {i + 1}": [test.values[i] for test in tests] for i in range(2)}
        title += f": 1 is {first!r}, 2 is {second!r} ({tests[0].method})"
        return Table(title, rows | values | dict(figures), {"FPF": 1})

    def blocks(self, full: bool = False) -> list[Block]:
        return [
            self._table("Areas", (self.area,), "area"),
            self.area.conclusion,
            self._table("TPFs at fixed FPF", self.tpfs, "TPF", FPF=PAPER_FPFS),
            " ".join([*self.tpfs[0].scale_notes(), "Each FPF is tested alone."]),
            *self.oop.blocks(full),
        ]

    def to_dict(self) -> dict[str, Any]:
        tpfs = [test.to_dict() for test in self.tpfs]
        return {"area": self.area.to_dict(), "tpf": tpfs, "oop": self.oop.to_dict()}


def analyses_of(result: MRMC | MRMCSweep) -> tuple[MRMC, ...]:
    return result.results if isinstance(result, MRMCSweep) else (result,)


@dataclass(frozen=True, eq=False, repr=False)
class AllModels(Result):
    """A multi-reader conclusion under the empirical, binormal and proper models."""

    results: tuple[MRMC, ...]
    refusals: tuple[str, ...]

    @classmethod
    def of(cls, study: Study, result: MRMC | MRMCSweep, **resampling: Any) -> Self:
        """Repeat an analysis under the two models that it did not use."""
        done, results, refusals = analyses_of(result), list[MRMC](), []
        own = done[0]
        on_curves = [each for each in done if not isinstance(each.index, RatingIndex)]
        for model in MODELS:
            if model == own.model:
                results += done
                continue
            try:
                for each in _by_hypothesis(on_curves):
                    results += _repeated(study, each, model, resampling)
            except DataError as error:
                refusals.append(f"The {model} model could not be used. {error}")
        if len(on_curves) < len(done):
            refusals.append("Sensitivity and specificity at a rating are counts, with no model.")
        return cls(tuple(results), tuple(refusals))

    def table(self) -> Table:
        table = MRMCSweep(self.results).table()
        rows = [r for r in self.results for _ in range(max(len(r.differences), 1))]
        labels = {"model": [r.model for r in rows], "SE by": [r.covariance_method for r in rows]}
        columns = labels | dict(table.columns)
        if tests := [test for r in self.results for test in r.differences]:
            columns["significant"] = [test.significant for test in tests]
        title = "The conclusion under each model"
        if len(set(columns["index"])) == 1:
            title += f": {columns.pop('index')[0]}"
        return replace(table, title=title, columns=columns)

    def blocks(self, full: bool = False) -> list[Block]:
        caution = "This table checks the model chosen beforehand; do not choose a model from it."
        notes = (f"{r.model.capitalize()}: {note}" for r in self.results for note in r.data_notes)
        return [self.table(), caution, *dict.fromkeys(notes), *self.refusals]

    def to_dict(self) -> dict[str, Any]:
        return {"results": [r.to_dict() for r in self.results], "refusals": list(self.refusals)}


def _repeated(study: Study, done: list[MRMC], model: str, resampling: dict[str, Any]) -> MRMCSweep:
    own = done[0]
    method = "bootstrap" if own.covariance_method == "bootstrap" else None
    # The notes under the table say the same, and name the model that they concern.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return mrmc(
            study, index=[each.index for each in done], model=model, covariance=method,
            readers=own.readers, cases=own.cases, standalone=own.panel.standalone,
            adjust=own.adjust, **vars(own.hypothesis), **resampling,
        )  # fmt: skip


def _by_hypothesis(results: list[MRMC]) -> list[list[MRMC]]:
    """A margin's direction depends on the index, so one sweep can hold two hypotheses."""
    hypotheses = dict.fromkeys(result.hypothesis for result in results)
    return [[result for result in results if result.hypothesis == own] for own in hypotheses]
