"""Any analysis within subgroups of a study's cases or readers, and whether they differ."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Generic, TypeVar

import numpy as np

from binormal_ml.arrays import Booleans, Floats
from binormal_ml.data import checks
from binormal_ml.data.design import Design
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.inference.contrasts import OverallTest
from binormal_ml.inference.errors import pair_weights, variance_of
from binormal_ml.inference.words import name_of, rows_of, table, using
from binormal_ml.readers import words
from binormal_ml.readers.analysis import MARGINAL_MEAN, OBUCHOWSKI_ROCKETTE, estimates
from binormal_ml.readers.obuchowski_rockette import ObuchowskiRockette, ReaderErrors
from binormal_ml.readers.panel import Panel
from binormal_ml.readers.results import MRMC, MRMCSweep, analyse, analyses_of
from binormal_ml.results import Columns, Method, Note, NoteKind, Plot, Result, stacked
from binormal_ml.text import p_value, term

#: The most subgroups, and the most modalities times subgroups.
MAX_SUBGROUPS, MAX_ARMS = 20, 100
_CLASSES = ("negative", "positive")
R = TypeVar("R", bound=Result)


@dataclass(frozen=True)
class Grouping:
    """The subgroups that a variable makes of a study's cases or readers."""

    study: Study
    name: str
    belongs_to: str
    #: For each value, the study's cases or readers that have it.
    members: dict[str, Booleans]
    #: A class that the variable does not describe, as a lesion's type does not the negatives.
    #: It is in every subgroup.
    shared_class: int | None
    notes: tuple[str, ...]

    @classmethod
    def of(cls, study: Study, by: str, readers: Sequence[str] | None = None) -> "Grouping":
        """`readers` are those who count, where the study also lists an algorithm as a reader."""
        if not isinstance(by, str):
            raise DataError(f"by is {by!r}; name one variable of the cases or of the readers.")
        name = study.variable_name(by)
        variable = study.variables[name]
        of_cases = variable.belongs_to == "case"
        counted = np.ones(len(variable.values), dtype=bool)
        if not of_cases and readers is not None and set(readers) <= set(study.readers):
            counted = np.isin(study.readers, readers)
        if len(variable.levels) > MAX_SUBGROUPS:
            raise DataError(
                f"{name!r} has {len(variable.levels):,} values, past the limit of {MAX_SUBGROUPS} "
                "subgroups. Add a column that puts them in a few bands."
            )
        codes = np.full(len(counted), -1)
        for code, level in enumerate(variable.levels):
            codes[variable.values == level] = code
        shared_class = _undescribed(codes, study.truth) if of_cases else None
        shared, notes = np.zeros_like(counted), []
        if shared_class is not None:
            shared = study.truth == shared_class
            notes.append(
                f"{name!r} describes only the {_CLASSES[1 - shared_class]} cases, so each subgroup "
                f"is set against all the {_CLASSES[shared_class]} ones."
            )
        members = {
            checks.label_text(level): kept | shared
            for code, level in enumerate(variable.levels)
            if (kept := (codes == code) & counted & ~shared).any()
        }
        if len(members) < 2:
            raise DataError(
                f"{name!r} has the one value {checks.listed(members)} here, so there are no "
                "subgroups to compare. Leave out by= (--by)."
            )
        if unknown := np.count_nonzero((codes < 0) & counted & ~shared):
            notes.append(
                f"{name!r} is missing for {unknown} of the {variable.belongs_to}s, which are in "
                "no subgroup."
            )
        return cls(study, name, variable.belongs_to, members, shared_class, tuple(notes))

    def study_of(self, level: str) -> Study:
        study = self.study
        member = replace(study.variables[self.name], values=self.members[level].astype(float))
        part = replace(study, variables={self.name: member}).where({self.name: 1})
        return replace(part, variables={}, subgroup={**study.subgroup, self.name: [level]})

    def panel_of(self, level: str, panel: Panel) -> Panel:
        kept, weights = self.members[level], self.study.weights
        if self.belongs_to == "reader":
            return panel.of_readers(np.array(self.study.readers, dtype=object)[kept])
        return panel.of_cases(kept if weights is None else np.repeat(kept, weights.astype(np.intp)))


def _undescribed(codes: np.ndarray, truth: Booleans) -> int | None:
    """The class whose cases all have no value, or one such as "none" that the other lacks."""
    for group in (0, 1):
        own, other = np.unique(codes[truth == group]), np.unique(codes[truth != group])
        if len(own) == 1 and np.sum(other >= 0) > 1 and (own[0] < 0 or own[0] not in other):
            return group
    return None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Heterogeneity(OverallTest):
    """The test that `condition` − `versus` is the same in each of `subgroups`.

    With no `versus`, it is of the condition's own index. The statistic is F on `numerator_df`
    and `df`. Where `df` is infinite, `numerator_df` times it is chi-square.
    """

    kind = "heterogeneity"

    variable: str
    condition: str
    versus: str | None

    @property
    def subgroups(self) -> tuple[str, ...]:
        return self.names

    @property
    def statistic(self) -> float:
        return self.test.statistic / self.test.df

    @property
    def numerator_df(self) -> float:
        return self.test.df

    @property
    def df(self) -> float:
        return self.test.error_df

    def columns(self) -> Columns:
        names = self.attributes("variable", "condition", "versus") | {"index": self.label}
        return names | self.attributes("statistic", "numerator_df", "df", "pvalue")

    def facts(self) -> Columns:
        return self.columns() | self.attributes("subgroups", "conclusion")

    @property
    def whose(self) -> str:
        if self.versus is None:
            return name_of(self.condition)
        names = name_of(self.condition), name_of(self.versus)
        # A matched algorithm is "AI at aided" in frames.
        return " − ".join(a.removesuffix(f" at {b}") for a, b in (names, names[::-1]))

    def headline(self) -> list[str]:
        what = f"The difference in {term(self.label)} ({self.whose})"
        what = what if self.versus else f"{self.subject} {using(self.condition)}"
        if np.isnan(self.pvalue):
            return [f"{what} could not be compared between the subgroups of {self.variable}."]
        verb = "varied" if self.significant else "did not vary significantly"
        return [f"{what} {verb} with {self.variable} ({self.test.describe()})."]

    def manuscript_columns(self) -> dict[str, list[str]]:
        name = f"{self.subject}, {self.whose}"
        return {"": [name], "p": [p_value(self.pvalue)]}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MRMCSubgroups(Result, Generic[R]):
    """Each subgroup's analysis, as `result["dense"]`, and tests of whether they differ.

    Attributes
    ----------
    variable, belongs_to
        Its name, and "case" or "reader".
    overall
        The analysis of the whole study.
    groups : mapping
        Each subgroup that supports an analysis. The notes say why any other does not.
    interactions : tuple of Heterogeneity
        For each endpoint and each pair of modalities, the test that their difference is the same
        in every subgroup. With one modality, that its mean is.
    """

    variable: str
    belongs_to: str
    overall: R
    groups: Mapping[str, R]
    interactions: tuple[Heterogeneity, ...]
    grouping_notes: tuple[Note, ...]

    @property
    def kind(self) -> str:  # type: ignore[override]
        return "mrmc_subgroups" if isinstance(self.overall, MRMC | MRMCSweep) else "subgroups"

    def __getitem__(self, level: Any) -> R:
        checks.one_of(checks.label_text(level), list(self.groups), "The subgroup")
        return self.groups[checks.label_text(level)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def design(self) -> Design:
        assert isinstance(self.overall, MRMC | MRMCSweep)
        return self.overall.design

    @property
    def pvalue(self) -> float:
        """Of the first of `interactions`: with one index and two modalities, the only one."""
        return self.interactions[0].pvalue if self.interactions else np.nan

    @property
    def notes(self) -> tuple[Note, ...]:
        known = self.overall.notes
        own = [
            Note(note.kind, f"{self.variable} = {level}: {note.text}")
            for level, result in self.groups.items()
            for note in result.notes
            if note not in known and note.kind != NoteKind.REMARK
        ]
        return (*known, *self.grouping_notes, *own)

    @property
    def methods(self) -> tuple[Method, ...]:
        results: list[Result] = [self.overall, *self.groups.values(), *self.interactions]
        return tuple(dict.fromkeys(method for result in results for method in result.methods))

    @property
    def parts(self) -> dict[str, list[Result]]:
        """Each subgroup's estimates and differences."""
        return {level: parts_of(result) for level, result in self.groups.items()}

    def table_columns(self) -> dict[str, Columns]:
        return self._own_tables() | self.overall.table_columns()

    def _own_tables(self) -> dict[str, Columns]:
        rows = (
            {"variable": self.variable, "subgroup": level} | part.columns()
            for level, parts in self.parts.items()
            for part in parts
        )
        tests = stacked(test.columns() for test in self.interactions)
        return {"subgroups": stacked(rows), "interactions": tests}

    def columns(self) -> Columns:
        """Each subgroup's means and differences, then each test between subgroups."""
        return stacked(filter(None, self._own_tables().values()))

    def facts(self) -> dict[str, Any]:
        whole = ("overall", "groups") if self.kind == "mrmc_subgroups" else ("parts",)
        method = {"method": "covariances by resampling the cases"}
        return self.attributes("variable", "belongs_to", *whole, "interactions") | method

    @property
    def confidence_level(self) -> float:
        return getattr(self.overall, "confidence_level", 0.95)

    def headline(self) -> list[str]:
        """Among many tests between subgroups, only those that are significant."""
        tests = self.interactions
        shown = [test.conclusion for test in tests if len(tests) <= 2 or test.significant]
        none = [f"No result varied significantly with {self.variable}."] * bool(tests)
        return [*self.overall.headline(), *(shown or none)]

    def manuscript_columns(self) -> dict[str, list[str]]:
        rows = rows_of(self.overall.brief_columns())
        for level, result in self.groups.items():
            rows += rows_of(result.brief_columns(), f"{self.variable} = {level}")
        tests = stacked(test.manuscript_columns() for test in self.interactions)
        return table(rows + (rows_of(tests, "Between subgroups") if tests else []))

    def footnote(self) -> list[str]:
        caution = (
            "No p is adjusted for the number of subgroups. Only the test between subgroups shows "
            "whether they differ."
        )
        return [*self.overall.footnote(), caution]

    def titles(self) -> dict[str, str]:
        return words.TITLES | {"manuscript": f"Diagnostic accuracy by {self.variable}"}

    def plots(self) -> list[Plot]:
        differences = any(part.kind == "comparison" for part in parts_of(self.overall))
        return [Plot("forest", self, {"differences": differences}), *self.overall.plots()]


@dataclass(frozen=True, eq=False, repr=False)
class Several(Result):
    """One reader's estimates, or comparisons, as one analysis for `in_subgroups`."""

    kind = "several"
    results: Sequence[Result]

    def columns(self) -> Columns:
        return stacked(result.columns() for result in self.results)

    def table_columns(self) -> dict[str, Columns]:
        return {}

    @property
    def confidence_level(self) -> float:
        return getattr(self.results[0], "hypothesis", self.results[0]).confidence_level  # type: ignore[union-attr]

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(note for result in self.results for note in result.notes)

    @property
    def methods(self) -> tuple[Method, ...]:
        return tuple(method for result in self.results for method in result.methods)

    def headline(self) -> list[str]:
        return [sentence for result in self.results for sentence in result.headline()]

    def manuscript_columns(self) -> dict[str, list[str]]:
        return table([row for result in self.results for row in rows_of(result.brief_columns())])

    def footnote(self) -> list[str]:
        return list(dict.fromkeys(line for result in self.results for line in result.footnote()))


def parts_of(result: Any) -> list[Result]:
    """The estimates and the differences in a result."""
    if isinstance(result, MRMC):
        return [result.means, *result.differences]
    if inner := getattr(result, "results", None) or getattr(result, "pairwise", None):
        return [part for each in inner for part in parts_of(each)]
    return [result]


def in_subgroups(
    grouping: Grouping, overall: R, analyse: Callable[[str], R], tested: Sequence[MRMC]
) -> MRMCSubgroups[R]:
    """Run `analyse` on each level. Each of `tested`, of the whole study, is tested between them.

    One reader is tested as a panel of one, fixed.
    """
    notes, groups, tests = list(grouping.notes), {}, list[Heterogeneity]()
    for level in grouping.members:
        try:
            groups[level] = analyse(level)
        except DataError as error:
            notes.append(f"{grouping.name} = {level} has no analysis. {error}")
    if not groups:
        raise DataError(f"No subgroup of {grouping.name!r} supports an analysis. {' '.join(notes)}")
    for whole in tested:
        tests += _interactions(grouping, list(groups), whole)
    return MRMCSubgroups(
        variable=grouping.name, belongs_to=grouping.belongs_to, overall=overall, groups=groups,
        interactions=tuple(tests), grouping_notes=tuple(Note(NoteKind.DESIGN, t) for t in notes),
    )  # fmt: skip


def panel_subgroups(study: Study, by: str, overall: Any) -> MRMCSubgroups[Any]:
    """A reader study's endpoints in each subgroup. One that a subgroup cannot give is noted."""
    results = analyses_of(overall)
    grouping = Grouping.of(study, by, results[0].readings.readers)
    # Specificity is the same for every type of lesion.
    wanted = [each for each in results if each.panel.classes != (grouping.shared_class,)]
    part_of, notes = cache(grouping.panel_of), list[Note]()

    def in_level(level: str) -> Any:
        done, refusals = list[MRMC](), []
        for whole in wanted:
            try:
                done += analyse([whole.question.within(partial(part_of, level))], whole.settings)
            except DataError as error:
                refusals.append(f"It has no {whole.means.index.noun}: {error}")
        if not done:
            raise DataError(" ".join(refusals))
        notes.extend(Note(NoteKind.DESIGN, f"{grouping.name} = {level}. {r}") for r in refusals)
        if not isinstance(overall, MRMCSweep):
            return done[0]
        return MRMCSweep.in_order(done) if overall.in_sequence else MRMCSweep(tuple(done))

    result = in_subgroups(grouping, overall, in_level, wanted)
    return replace(result, grouping_notes=(*result.grouping_notes, *notes))


def _interactions(grouping: Grouping, levels: list[str], whole: MRMC) -> list[Heterogeneity]:
    """Each modality in each subgroup is taken as a modality of one larger study. That allows for
    the readers, or the cases, that subgroups share."""
    names, parts = whole.panel.modalities, {}
    if (count := len(levels) * len(names)) > MAX_ARMS:
        raise DataError(
            f"Subgroups × modalities come to {count}, past the limit of {MAX_ARMS}. Select fewer "
            "(--condition, --where)."
        )
    for level in levels:
        try:
            part = grouping.panel_of(level, whole.panel).usable(whole.panel.classes)
        except DataError:
            continue
        if whole.readers == "fixed" or (part.sizes[~part.is_algorithm] > 1).all():
            parts[level] = part
    if len(parts) < 2:
        return []
    method = (
        OBUCHOWSKI_ROCKETTE if whole.settings.method == MARGINAL_MEAN else whole.settings.method
    )
    settings = replace(whole.settings, method=method, error_term="pair", readers=whole.readers)
    [arms] = estimates(Panel.side_by_side(list(parts.values())), [whole.index], settings)
    assert isinstance(arms.errors, ReaderErrors)
    contrasts: dict[tuple[str, str | None], Floats] = {
        (names[a], names[b]): pair_weights(len(names), a, b) for a, b in whole.question.pairs
    } or {(names[0], None): np.ones(1)}
    tests = []
    for (condition, versus), weights in contrasts.items():
        rows = np.asarray(np.kron(np.eye(len(parts)), weights), dtype=float)
        least = rows**2 @ arms.least_variance
        least = least + least[:, np.newaxis]
        pools = grouping.belongs_to == "case" and whole.cases == "random"
        if pools:
            least = np.maximum(least, _pooled_variances(whole, list(parts.values()), weights))
        tests.append(
            Heterogeneity(
                variable=grouping.name, names=tuple(parts), label=whole.label, condition=condition,
                versus=versus, test=arms.errors.contrasts_test(rows, least), method=arms.method,
                confidence_level=whole.confidence_level, methods=(_BETWEEN, *[_POOLED] * pools),
            )
        )  # fmt: skip
    return tests


_BETWEEN = Method(
    "The test between subgroups, which is the software's own construction, took each modality in "
    "each subgroup as an arm of one Obuchowski-Rockette analysis, and set the squared differences "
    "between subgroups against their variances, with Box's degrees of freedom [@box].",
    ours=True,
)
_POOLED = Method(
    "Each variance was at least that which follows from pooling the cases' variance over the "
    "subgroups, as the null hypothesis implies.",
    ours=True,
)


def _pooled_variances(whole: MRMC, parts: Sequence[Panel], weights: Floats) -> Floats:
    """Of the difference between each two subgroups, if their cases vary as the whole study's do.

    A small subgroup's own variance is least just when its estimate is furthest off.
    """
    panel, errors = whole.panel, whole.errors
    members = np.array([np.isin(panel.cases, part.cases) for part in parts], dtype=float)
    classes = [panel.truth[panel.cases] == group for group in panel.classes]
    shares = np.array([1 / each.sum() for each in classes])
    by_case = whole.covariance_method in ("jackknife", "delong") and not panel.clustered
    if by_case and isinstance(errors, ObuchowskiRockette):
        squares = (weights @ np.asarray(errors.over_cases.deviations)) ** 2
        shares = np.array([squares[each].sum() for each in classes]) if squares.any() else shares
    growth = 0
    for share, each in zip(shares / shares.sum(), classes, strict=True):
        means = members[:, each] / members[:, each].sum(axis=1, keepdims=True)
        products = means @ means.T
        growth += (
            share * each.sum() * (np.diag(products) + np.diag(products)[:, None] - 2 * products)
        )
    return growth * variance_of(errors.of_means, weights)
