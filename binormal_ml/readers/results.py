"""The results of a multi-reader analysis: of one endpoint, of several, and under every model."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self, cast

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.indices import Area, Index, RatingIndex
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.design import Design
from binormal_ml.data.paired import PairedRatings
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import CURVE_MODELS, EMPIRICAL, CurveModel, Model
from binormal_ml.fitting.results import Fit, fit_one
from binormal_ml.inference import corrections
from binormal_ml.inference.contrasts import (
    Comparison,
    Hypothesis,
    Pair,
    adjustment_method,
    family,
    methods_for,
)
from binormal_ml.inference.distributions import Interval, Test, root
from binormal_ml.inference.errors import Errors, ErrorTerm
from binormal_ml.inference.estimate import Estimate
from binormal_ml.inference.words import rows_of, table
from binormal_ml.readers import words
from binormal_ml.readers.analysis import (
    OBUCHOWSKI_ROCKETTE,
    U_STATISTIC,
    OverReaders,
    Settings,
    estimates,
    unbiased_table,
)
from binormal_ml.readers.decisions import where_yes_or_no
from binormal_ml.readers.endpoints import Endpoint, Question
from binormal_ml.readers.obuchowski_rockette import Components, ObuchowskiRockette, ReaderErrors
from binormal_ml.readers.panel import Cell, Panel
from binormal_ml.results import Columns, Method, Note, NoteKind, Plot, Result, stacked
from binormal_ml.text import series

#: Endpoints after the first get so many sentences. The table has the rest.
_MAX_FINDINGS = 5
_EACH_READER = Method("Each reader's own CIs allowed for the cases alone.")
_MATCHING = Method(
    "By the software's own construction, the algorithm's empirical curve, on the cases that a "
    "reader read, was cut at that reader's operating point, which was found again in each "
    "resample.",
    ours=True,
)


class _Endpoints(Result):
    """One endpoint and several are put into words alike."""

    @cached_property
    def _own_auc(self) -> list[Estimate]:
        """An algorithm's, unless an endpoint gives it."""
        results = analyses_of(self)
        if any(result.index == Area() and result.readings.standalone for result in results):
            return []
        return words.own_auc(results[0].question.algorithm, results[0].confidence_level)

    def headline(self) -> list[str]:
        first, *others = analyses_of(self)
        more = list(chain(*map(words.findings, others)))
        if len(more) > _MAX_FINDINGS:
            more = list(chain(*map(words.main_findings, others))) * (len(others) <= _MAX_FINDINGS)
        return [*words.findings(first), *more, *(auc.conclusion for auc in self._own_auc)]

    def manuscript_columns(self, readers: bool = True) -> dict[str, list[str]]:
        rows = []
        for result in analyses_of(self):
            rows += words.mean_rows(result) + (words.reader_rows(result) if readers else [])
        return table(rows + [auc.manuscript_row() for auc in self._own_auc])

    def brief_columns(self) -> dict[str, list[str]]:
        return self.manuscript_columns(readers=False)

    def footnote(self) -> list[str]:
        return words.footnote(analyses_of(self))

    @property
    def methods(self) -> tuple[Method, ...]:
        own = [*map(MRMC._methods, analyses_of(self)), *(auc.methods for auc in self._own_auc)]
        return tuple(dict.fromkeys(chain(*own)))

    def table_columns(self) -> dict[str, Columns]:
        parts = [result._tables() for result in analyses_of(self)]
        tables = {name: stacked(filter(None, (part[name] for part in parts))) for name in parts[0]}
        return tables | {"algorithm": stacked(auc.columns() for auc in self._own_auc)}

    def titles(self) -> dict[str, str]:
        return words.TITLES

    def plots(self) -> list[Plot]:
        first, *others = results = analyses_of(self)
        rated = max(results, key=lambda each: each.decisions is None)
        readings = rated.readings
        wanted = [
            (Plot("readers", rated), len(readings.classes) > 1 and not readings.yes_or_no.any()),
            (
                Plot("operating_points", self),
                any(np.isfinite(r.operating_points()).any() for r in results),
            ),
            (Plot("forest", first), True),
            (Plot("forest", first, {"differences": True}), first.differences),
            (Plot("forest", self, {"differences": bool(first.differences)}), others),
        ]
        return [plot for plot, holds in wanted if holds]


@dataclass(frozen=True, eq=False, repr=False)
class MRMC(_Endpoints):
    """`statistic`, `df` and `pvalue` test that all the modalities are equal.

    The statistic is F on `numerator_df` and `df`; with fixed readers, chi-square on `df`.

    Attributes
    ----------
    means : Estimate
        Each modality's mean over readers, with an interval from its own data alone. Only the
        diagonal of its covariance is known; use `differences` to compare.
    differences : tuple of Comparison
        Each pair of modalities, first minus second. Where a margin has no stated direction, the
        reverse of each follows them.
    """

    kind = "mrmc"

    question: Question
    settings: Settings
    means: Estimate
    differences: tuple[Comparison, ...]

    @classmethod
    def of(cls, question: Question, settings: Settings, estimate: Estimate) -> Self:
        hypothesis = question.hypothesis
        means = replace(estimate, index=question.endpoint.named_index, notes=())
        means = means.at_level(hypothesis.confidence_level)
        tests = [
            test
            for algorithm, pairs in question.families.items()
            for test in family(
                means, pairs, hypothesis, settings.adjust, question.directed or algorithm
            )
        ]
        place = {pair: i for i, pair in enumerate(question.pairs)}
        tests.sort(key=lambda test: place.get(test.pair, len(place)))
        question = replace(question, notes=(*question.notes, *estimate.notes))
        return cls(question, settings, means, tuple(tests))

    @property
    def endpoint(self) -> Endpoint:
        return self.question.endpoint

    @property
    def hypothesis(self) -> Hypothesis:
        return self.question.hypothesis

    @property
    def confidence_level(self) -> float:
        return self.hypothesis.confidence_level

    @property
    def index(self) -> Index:
        return self.endpoint.index

    @property
    def label(self) -> str:
        return self.means.index.label

    @property
    def readings(self) -> Panel:
        """The study's ratings."""
        return self.question.ratings

    @property
    def decisions(self) -> Panel | None:
        """The same as yes or no, if the index needs that."""
        return self.question.decisions

    @property
    def errors(self) -> ReaderErrors:
        assert isinstance(self.means.errors, ReaderErrors)
        return self.means.errors

    @property
    def panel(self) -> Panel:
        """The readings that the index depends on."""
        return self.errors.panel

    @property
    def curve_model(self) -> CurveModel:
        return EMPIRICAL if isinstance(self.index, RatingIndex) else self.settings.model

    @property
    def model(self) -> str:
        return self.curve_model.name

    @property
    def covariance_method(self) -> str:
        return self.settings.covariance_for(self.index)

    @property
    def readers(self) -> str:
        """ "random" or "fixed"."""
        return self.errors.readers

    @property
    def cases(self) -> str:
        return self.settings.cases

    @property
    def method(self) -> str:
        return self.means.method

    @property
    def design(self) -> Design:
        """Who read what, as the readings show it."""
        return self.readings.design

    @property
    def pairs(self) -> list[Pair]:
        """The modalities of each of `differences`."""
        return [test.pair for test in self.differences]

    @property
    def column_values(self) -> Floats:
        """The index in each set of readings."""
        return self.errors.cell_values

    @property
    def values(self) -> Floats:
        """(modalities, readers); NaN where a reader did not read a modality.

        An algorithm's value stands beside each reader.
        """
        return self.panel.table(self.column_values)

    @property
    def standard_errors(self) -> Floats:
        """Of `values`, over cases."""
        return self.panel.table(root(self.errors.cell_variances))

    @property
    def column_covariance(self) -> Floats | None:
        """Of `column_values` over cases; None in a large study, or for unbiased variances."""
        errors = self.errors
        return errors.over_cases.of_cells if isinstance(errors, ObuchowskiRockette) else None

    @cached_property
    def ratings(self) -> PairedRatings:
        """The study's ratings case by case, with a condition for each set of readings."""
        return self.readings.paired(range(len(self.readings.cells)))

    @cached_property
    def table(self) -> ObuchowskiRockette:
        """Under U-statistics, the analysis with unbiased covariances."""
        if isinstance(self.errors, ObuchowskiRockette):
            return self.errors
        return unbiased_table(self.panel, self.column_values)

    @cached_property
    def components(self) -> Components:
        """The mean squares and the mean covariances."""
        return self.table.components()

    @property
    def mean_errors(self) -> ErrorTerm:
        """The variance and the degrees of freedom of each modality's mean."""
        return self.errors.own

    @cached_property
    def overall(self) -> Test:
        means, count = self.means, len(self.means.names)
        if count < 2:
            return Test(np.nan, 0, np.nan, np.nan)
        if not self.question.matched:
            return means.intervals.equality_test(means, range(count))
        # That no pair differs. However the pairs are correlated, one numerator df is safe.
        contrasts = [test.contrast for test in self.differences]
        variances, df = np.transpose([contrast.wald for contrast in contrasts])
        squares = sum(contrast.value**2 for contrast in contrasts)
        test = self.errors.f_test(squares, variances.sum(), 1, df.min())
        return test.at_most(max(contrast.strongest() for contrast in contrasts))

    @property
    def statistic(self) -> float:
        return self.overall.statistic / (1 if self.readers == "fixed" else self.numerator_df or 1)

    @property
    def numerator_df(self) -> float:
        return self.overall.df

    @property
    def df(self) -> float:
        return self.numerator_df if self.readers == "fixed" else self.overall.error_df

    @property
    def pvalue(self) -> float:
        return self.overall.pvalue

    def _over_cases(self, places: Integers, covariance: Floats, names: Sequence[str]) -> Estimate:
        """Some sets of readings, allowing for cases alone."""
        units, cases = self.panel.cell_sizes[:, places]
        return replace(
            self.means,
            names=tuple(names),
            values=self.column_values[places],
            errors=Errors(covariance),
            intervals=OverReaders(units, self.settings.interval == "wald"),
            least_variance=corrections.least_variance(self.index, cases),
        )

    @cached_property
    def _each_reader(self) -> Estimate:
        variances = self.errors.cell_variances[:, None, None]
        return self._over_cases(np.arange(len(variances))[:, None], variances, [""])

    @cached_property
    def column_limits(self) -> Interval:
        """For each of `column_values`, allowing for cases alone."""
        return Interval(*np.array(self._each_reader.limits())[..., 0])

    def reader_differences(self, first: int, second: int) -> dict[str, Comparison]:
        """The difference of each reader who read both modalities, allowing for cases alone."""
        pair, panel, tests = [first, second], self.panel, {}
        two_sided = Hypothesis(confidence_level=self.confidence_level)
        for j in np.flatnonzero(panel.present[pair].all(axis=0)):
            covariance = self.errors.same_reader[j]
            if self.settings.error_term == "pooled":
                own = np.eye(len(covariance), dtype=bool)
                covariance = np.where(own, covariance[own].mean(), covariance[~own].mean())
            names = [panel.modalities[i] for i in pair]
            both = self._over_cases(panel.places[pair, j], covariance[np.ix_(pair, pair)], names)
            tests[panel.readers[j]] = Comparison(estimate=both, pair=(0, 1), hypothesis=two_sided)
        return tests

    @cached_property
    def fits(self) -> tuple[Fit, ...]:
        """The fit of each set of readings; none if the index is empirical."""
        if not isinstance(self.curve_model, Model):
            return ()
        return tuple(fit_one(cell.ratings, self.curve_model) for cell in self.panel.cells)

    def heights(self, fpf: Floats) -> list[Floats]:
        """For each modality, the (readers, FPFs) TPFs. A degenerate fit's are empirical."""
        return heights_of(self.panel if self.fits else self.readings, self.fits, fpf)

    def operating_points(self) -> Floats:
        """Each reader's (FPF, TPF), as (modalities, readers, 2); NaN where there is no decision."""
        return (self.decisions or where_yes_or_no(self.readings)).operating_points()

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        return (
            *self.question.notes,
            *self.errors.notes(self.question.pairs, self.means.index.noun),
        )

    def _methods(self) -> list[Method]:
        question = self.question
        methods = [*[_MATCHING] * question.matched, *self.means.methods]
        methods += methods_for(self.differences)
        methods += chain(*(test.methods for test in words.overall(self)))
        for algorithm, pairs in question.families.items():
            whose = "the algorithm's" if algorithm else "the readers'"
            methods += [adjustment_method(self.settings.adjust, len(pairs), whose)] * (
                len(pairs) > 1
            )
        own = self.reader_differences(*question.main_pair).values() if question.main_pair else ()
        rules = chain(self._each_reader.methods, *(test.contrast.methods() for test in own))
        return [*methods, _EACH_READER, *(rule for rule in rules if rule.ours)]

    def _counts(self, cells: Sequence[Cell]) -> dict[str, int]:
        both = len(self.panel.classes) > 1
        names = ("n_negative", "n_positive") if both else ("n_correct", "n_readings")
        return dict(zip(names, self.panel.tally(cells), strict=True))

    def reader_columns(self) -> Columns:
        """One row per reader in each modality. An algorithm has one, with no reader."""
        panel = self.panel
        columns = {
            "condition": [panel.modalities[cell.modality] for cell in panel.cells],
            "reader": [panel.reader_of(cell) for cell in panel.cells],
            "index": self.label,
            "estimate": self.column_values,
            "standard_error": root(self.errors.cell_variances),
            **self.column_limits._asdict(),
            **stacked(self._counts([cell]) for cell in panel.cells),
        }
        if self.fits:
            columns["status"] = [fit.status for fit in self.fits]
            columns["hook"] = [bool(fit.curves.hooks()[0]) for fit in self.fits]
        return columns

    def mean_columns(self) -> Columns:
        """One row per modality's mean, with its readings counted over all its readers."""
        counts = (self._counts(self.panel.cells_of(i)) for i in range(len(self.means.names)))
        return self.means.columns() | {"df": self.mean_errors.df} | stacked(counts)

    def component_columns(self) -> Columns:
        parts, derived = self.components, ("reader_variance", "interaction_variance", "truncated")
        return asdict(parts) | {name: getattr(parts, name) for name in derived}

    def columns(self) -> Columns:
        """One row per reader in each modality, per modality's mean, and per difference."""
        differences = map(Comparison.columns, self.differences)
        return stacked([self.reader_columns(), self.mean_columns(), *differences])

    def _tables(self) -> dict[str, Columns]:
        overall = self.attributes("statistic", "numerator_df", "df", "pvalue")
        return {
            "means": self.mean_columns(),
            "differences": stacked(map(Comparison.columns, self.differences)),
            "overall": {"index": self.label} | overall
            if words.overall(self) or len(self.pairs) == 1
            else {},
            "readers": self.reader_columns(),
            "reader_differences": stacked(
                {"reader": reader} | test.columns()
                for pair in self.question.pairs
                for reader, test in self.reader_differences(*pair).items()
            ),
            "components": {"index": self.label} | self.component_columns(),
        }

    def facts(self) -> dict[str, Any]:
        places, covariance = self.panel.places, self.column_covariance
        statuses = np.array([*(fit.status for fit in self.fits), None], dtype=object)
        read = places[places >= 0]
        return {
            "index": self.label,
            "design": self.design.facts(),
            "method": self.settings.method,
            "error_term": self.settings.error_term,
            "modalities": self.panel.modalities,
            "reader_names": self.panel.readers,
            "standalone": self.design.standalone,
            **self.attributes(
                "model", "covariance_method", "readers", "cases", "values", "standard_errors",
                "statistic", "numerator_df", "df", "pvalue", "conclusion", "means", "differences",
            ),
            "mean_df": self.mean_errors.df,
            "statuses": statuses[places] if self.fits else None,
            "readings": self.reader_columns(),
            "covariance": None if covariance is None else covariance[np.ix_(read, read)],
            "components": self.component_columns(),
        }  # fmt: skip


def heights_of(panel: Panel, fits: Sequence[Fit], fpf: Floats) -> list[Floats]:
    heights: list[list[Floats]] = [[] for _ in panel.modalities]
    for i, cell in enumerate(panel.cells):
        if fits and fits[i].has_curve:
            heights[cell.modality].append(fits[i].curves[0].tpf_at(fpf))
        elif cell.tallied.class_sizes.all():
            observed = Polyline.from_counts(cell.tallied.counts)
            heights[cell.modality].append(np.interp(fpf, observed.fpf, observed.tpf))
    return [np.reshape(each, (-1, len(fpf))) for each in heights]


def analyse(questions: Sequence[Question], settings: Settings) -> tuple[MRMC, ...]:
    """Endpoints that are taken from the same readings are analysed together."""
    done: dict[int, MRMC] = {}
    for panel in dict.fromkeys(question.panel for question in questions):
        places = [i for i, question in enumerate(questions) if question.panel is panel]
        indices = [questions[i].endpoint.index for i in places]
        for i, estimate in zip(places, estimates(panel, indices, settings), strict=True):
            done[i] = MRMC.of(questions[i], settings, estimate)
    return tuple(done[i] for i in range(len(done)))


@dataclass(frozen=True, eq=False, repr=False)
class MRMCSweep(_Endpoints):
    """An analysis for each of several indices or endpoints. It is a sequence of `MRMC`."""

    kind = "mrmc_sweep"

    results: tuple[MRMC, ...]
    #: Whether the endpoints were tested as a fixed sequence.
    in_sequence: bool = False

    @classmethod
    def in_order(cls, results: Sequence[MRMC]) -> Self:
        """Each family of comparisons stops at its first endpoint that is not shown for every pair.

        Where a direction was given, a significant difference the other way is a failure too.
        """
        failed: set[tuple[bool, bool]] = set()
        ordered = []
        for result in results:
            question, tests, now = result.question, [], set()
            for test in result.differences:
                own, reverse = question.has_algorithm(test.pair), test.pair not in question.pairs
                tests.append(replace(test, tested=(own, reverse) not in failed))
                margin = test.hypothesis.margin is not None
                worse = (test.difference > 0) != test.index.higher_is_better
                if not tests[-1].significant or (
                    worse and not margin and (question.directed or own)
                ):
                    now |= {(own, reverse)} if margin else {(own, False), (own, True)}
            failed |= now
            ordered.append(replace(result, differences=tuple(tests)))
        return cls(tuple(ordered), True)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, place: int) -> MRMC:
        return self.results[place]

    def __iter__(self) -> Iterator[MRMC]:
        return iter(self.results)

    @property
    def design(self) -> Design:
        return self.results[0].design

    @property
    def confidence_level(self) -> float:
        return self.results[0].confidence_level

    @property
    def notes(self) -> tuple[Note, ...]:
        notes = (note for result in self.results for note in result.notes)
        return tuple(dict.fromkeys(note for note in notes if note.kind != NoteKind.REMARK))

    @property
    def _multiplicity(self) -> list[str]:
        how = (
            "in the order listed, up to the first failure"
            if self.in_sequence
            else "each alone, with no adjustment"
        )
        return [f"Endpoints were tested {how}."] * bool(self[0].differences and len(self) > 1)

    def footnote(self) -> list[str]:
        return super().footnote() + self._multiplicity

    @property
    def methods(self) -> tuple[Method, ...]:
        endpoints = Method(f"The endpoints were {series(each.means.index.noun for each in self)}.")
        return (endpoints, *map(Method, self._multiplicity), *super().methods)

    def columns(self) -> Columns:
        """One row per difference in each index; with one modality, per mean."""
        return stacked(row for result in self for row in _rows(result, self.in_sequence))

    def facts(self) -> dict[str, Any]:
        return self.attributes("results", "in_sequence")


def _rows(result: MRMC, verdicts: bool) -> list[Columns]:
    more = {"overall_pvalue": result.pvalue} if len(result.question.pairs) > 1 else {}
    return [
        test.columns() | more | test.attributes(*["verdict"] * verdicts)
        for test in result.differences
    ] or [result.mean_columns()]


def analyses_of(result: Result) -> tuple[MRMC, ...]:
    return (result,) if isinstance(result, MRMC) else cast(MRMCSweep, result).results


@dataclass(frozen=True, eq=False, repr=False)
class AllModels(Result):
    """A multi-reader conclusion under every model, as a check on the one that was chosen."""

    kind = "all_models"

    results: tuple[MRMC, ...]
    refusals: tuple[str, ...]

    @classmethod
    def of(cls, result: MRMC | MRMCSweep) -> Self:
        done, results, refusals = analyses_of(result), list[MRMC](), []
        curves = [
            each for each in done if each.decisions is None and not each.readings.yes_or_no.any()
        ]
        settings = done[0].settings
        refitted = replace(
            settings,
            method=OBUCHOWSKI_ROCKETTE if settings.method == U_STATISTIC else settings.method,
            covariance="bootstrap" if settings.covariance == "bootstrap" else None,
        )
        for name, model in CURVE_MODELS.items():
            if model == settings.model:
                results += curves or done
                continue
            try:
                questions = [replace(each.question, notes=()) for each in curves]
                results += analyse(questions, replace(refitted, model=model))
            except DataError as error:
                refusals.append(f"The {name} model could not be used. {error}")
        if len(curves) < len(done):
            refusals.append("Yes/no decisions are counts, with no model.")
        return cls(tuple(results), tuple(refusals))

    @property
    def notes(self) -> tuple[Note, ...]:
        texts = [
            f"{result.model.capitalize()}: {note}"
            for result in self.results
            for note in result.notes
            if note.kind in (NoteKind.DEGENERATE, NoteKind.REPLICATES)
        ]
        return tuple(
            Note(NoteKind.REMARK, text) for text in dict.fromkeys([*texts, *self.refusals])
        )

    def columns(self) -> Columns:
        return stacked(
            result.attributes("model", "covariance_method") | row
            for result in self.results
            for row in _rows(result, True)
        )

    def facts(self) -> dict[str, Any]:
        return self.attributes("results", "refusals")

    @property
    def confidence_level(self) -> float:
        return self.results[0].confidence_level

    def manuscript_columns(self) -> dict[str, list[str]]:
        return table(
            [
                row
                for r in self.results
                for row in rows_of(r.brief_columns(), f"{r.model.capitalize()} model")
            ]
        )

    def footnote(self) -> list[str]:
        return ["The rows for each model check the one chosen beforehand; do not choose by them."]

    def titles(self) -> dict[str, str]:
        return words.TITLES

    @property
    def methods(self) -> tuple[Method, ...]:
        models = series(dict.fromkeys(result.model for result in self.results))
        return (Method(f"As a check, the analysis was repeated with {models} curves."),)
