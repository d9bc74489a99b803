"""What a reader study measures: an index, the column that it is taken from, and its margin."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache, cached_property, partial
from itertools import groupby
from typing import Any, ClassVar, Self

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves import indices
from binormal_ml.curves.geometry import Curve
from binormal_ml.curves.indices import Area, Index, RatingIndex
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.inference.contrasts import Hypothesis, Pair, pairs_of
from binormal_ml.inference.words import Reported
from binormal_ml.readers.decisions import decided, lacks_a_threshold
from binormal_ml.readers.panel import Cell, Panel
from binormal_ml.readers.standalone import algorithm_of, assembled
from binormal_ml.resampling.variants import Variants, tally
from binormal_ml.results import Note, NoteKind

_YES_NO_AREA = (
    "The AUC of one yes/no point is only the mean of its sensitivity and specificity. It is less "
    "than a rating's AUC would be for the same skill."
)


@dataclass(frozen=True)
class Endpoint:
    """An index for `mrmc`, with a margin of its own or from a column of its own.

    Parameters
    ----------
    margin
        For non-inferiority, in place of the analysis's.
    rating
        Another column of the data, such as a yes/no recall, to take the index from.
    order
        That column's labels from lowest to highest. Numbers and yes/no need none.
    """

    index: Index
    _: KW_ONLY
    margin: float | None = None
    rating: str | None = None
    order: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "index", indices.checked(self.index))
        if not isinstance(self.rating, str | int | None):
            raise DataError(f"rating is {self.rating!r}; name one column of the data.")
        if self.order is not None and self.rating is None:
            raise DataError("order= is for the labels of the column that rating= names. Give both.")

    @property
    def named_index(self) -> Index:
        """The index, under a label that tells it from the same index of another column."""
        index = self.index
        if self.rating is None:
            return index
        label, noun = (f"{name} ({self.rating})" for name in (index.label, index.noun))
        traits = (index.higher_is_better, index.classes, index.bounds, index.ceiling)
        return Reported(index, label, noun.replace(") (", "; "), *traits)


class MatchedIndex(RatingIndex):
    """An algorithm's curve, read off where each reader operates. `at_rating` is the readers'."""

    names: ClassVar[tuple[str, str]] = ("specificity", "sensitivity")

    @property
    def held(self) -> str:
        """What the algorithm is made to share with the reader."""
        return self.names[1 - self.group]

    @property
    def label(self) -> str:
        return f"{self.names[self.group]} at matched {self.held}{self.threshold_text}"

    def value(self, curve: Curve) -> Floats:
        raise DataError(f"The {self.label} is for bml.mrmc, with standalone=.")

    def values_of(self, places: list[int], cases: Cases, weights: Floats) -> Variants:
        """For sets of readings that come in pairs: the algorithm's scores, a reader's decisions."""
        sizes, values = (cases.categories.max(axis=1) + 1).clip(2).tolist(), []
        for i in range(0, len(places), 2):
            curve, reader = (
                Polyline.from_counts(tally(cases.cells(k, sizes[k]), weights, (sizes[k],)))
                for k in (i, i + 1)
            )
            fpf, tpf = reader.point_at(1)
            values += [curve.tpf_at(fpf), tpf] if self.group else [1 - curve.fpf_at(tpf), 1 - fpf]
        return Variants.of(np.transpose(values)[:, np.newaxis])


class MatchedSensitivity(MatchedIndex):
    """A standalone algorithm's sensitivity at each reader's specificity, against the reader's."""

    group = 1


class MatchedSpecificity(MatchedIndex):
    """A standalone algorithm's specificity at each reader's sensitivity, against the reader's."""

    group = 0


def beside_each_reader(panel: Panel) -> Panel:
    """Each modality of decisions, after one that holds the algorithm's scores of the same cases."""
    if panel.standalone is None:
        raise DataError(
            "Matching operating points needs an algorithm. Name it with standalone= (--standalone)."
        )
    algorithm, *humans = panel.cells
    cells = []
    for cell in humans:
        scores = algorithm.only(np.isin(algorithm.cases, cell.cases))
        if not np.array_equal(scores.tallied.class_sizes > 0, cell.tallied.class_sizes > 0):
            raise DataError(
                f"{panel.standalone!r} scored no case of a class of {cell.name!r}. Check the ids."
            )
        place = 2 * (cell.modality - 1)
        cells += [
            replace(scores, modality=place, reader=cell.reader),
            replace(cell, modality=place + 1),
        ]
    names, conditions = list[str](), list[str]()
    for modality, condition in zip(panel.modalities[1:], panel.conditions[1:], strict=True):
        names += [panel.standalone + f" at {condition}" * (len(panel.modalities) > 2), modality]
        conditions += [panel.standalone, modality]
    return replace(
        panel,
        modalities=tuple(names),
        cells=tuple(cells),
        conditions=tuple(conditions),
        standalone=None,
    )


@dataclass(frozen=True, eq=False)
class Question:
    """One endpoint, the readings that it is taken from, and what is tested."""

    endpoint: Endpoint
    hypothesis: Hypothesis
    ratings: Panel
    #: As yes or no, for the endpoints that need that.
    decisions: Panel | None
    #: The readings that the index depends on. Endpoints that share them share their fits.
    panel: Panel
    reference: str | None
    #: Whether a reference or an order says which modality is the new one.
    directed: bool
    notes: tuple[Note, ...] = ()
    #: A standalone algorithm's scores, even if this endpoint leaves them out.
    algorithm: Cell | None = None

    def within(self, select: Callable[[Panel], Panel]) -> Self:
        """In a subgroup."""
        panel = replace(select(self.panel), notes=()).usable(self.panel.classes)
        ratings, decisions = select(self.ratings), self.decisions and select(self.decisions)
        algorithm = ratings.cells[0] if ratings.standalone else None
        return replace(
            self,
            ratings=ratings,
            decisions=decisions,
            panel=panel,
            notes=panel.notes,
            algorithm=algorithm,
        )

    @property
    def matched(self) -> bool:
        return isinstance(self.endpoint.index, MatchedIndex)

    @cached_property
    def pairs(self) -> list[Pair]:
        count, names = len(self.panel.modalities), self.ratings.conditions
        if self.matched:
            return [
                (i + 1, i) if self.reference == names[0] else (i, i + 1) for i in range(0, count, 2)
            ]
        return pairs_of(
            range(count), names.index(self.reference) if self.reference in names else None
        )

    def has_algorithm(self, pair: Pair) -> bool:
        return self.matched or bool(self.panel.is_algorithm[list(pair)].any())

    @property
    def families(self) -> dict[bool, list[Pair]]:
        """The readers' own pairs, under False, and then the algorithm's."""
        by_algorithm = groupby(sorted(self.pairs, key=self.has_algorithm), self.has_algorithm)
        return {algorithm: list(pairs) for algorithm, pairs in by_algorithm}

    @property
    def main_pair(self) -> Pair | None:
        """The one pair of the first family, if it has only one."""
        pairs = next(iter(self.families.values()), [])
        return pairs[0] if len(pairs) == 1 else None


def default_endpoint(panel: Panel) -> Endpoint:
    """The AUC, unless that would set yes/no readings against a score."""
    if not _mixes_yes_no(panel):
        return Endpoint(Area())
    if panel.standalone and (panel.yes_or_no != panel.is_algorithm).all():
        return Endpoint(MatchedSensitivity())
    names = checks.listed(np.array(panel.conditions)[panel.yes_or_no])
    raise DataError(
        f"The readings of {names} are yes or no, and the others are ratings. {_YES_NO_AREA} "
        "Compare sensitivity and specificity, with a threshold for each (--sensitivity-at, "
        "--specificity-at, --threshold-in); or ask for the AUC by name (--area)."
    )


def _mixes_yes_no(panel: Panel) -> bool:
    return bool(panel.yes_or_no.any() and not panel.yes_or_no.all())


def questions_of(
    study: Study,
    main: Panel,
    standalone: str | Study | None,
    endpoints: Sequence[Endpoint],
    alternative: str | None,
    margin: float | None,
    confidence_level: float,
    reference: str | None,
) -> list[Question]:
    if reference is not None:
        names = dict(zip(main.modalities + main.conditions, 2 * main.conditions, strict=True))
        checks.one_of(checks.label_text(reference), list(names), "The reference")
        reference = names[checks.label_text(reference)]
    pointed = (reference, margin, *(each.margin for each in endpoints), alternative)
    if len(main.modalities) < 2 and any(each not in (None, "two-sided") for each in pointed):
        raise DataError("There is one modality, so no reference, margin or alternative applies.")
    of_column, usable = cache(partial(_of_column, study, main, standalone)), cache(Panel.usable)
    questions = []
    for endpoint in endpoints:
        index, ratings, decisions, texts = endpoint.index, main, None, []
        label, own = endpoint.named_index.noun, getattr(index, "at_rating", None)
        if endpoint.rating is not None:
            # The algorithm's score may be wanted even if the column has its own decisions.
            scored = isinstance(index, MatchedIndex) or (
                isinstance(own, Mapping) and main.standalone in own
            )
            order = None if endpoint.order is None else tuple(endpoint.order)
            ratings = of_column(endpoint.rating, order, scored)
        if isinstance(index, MatchedIndex):
            decisions = decided(ratings, own, with_algorithm=False)
            panel = beside_each_reader(decisions).usable((0, 1))
        elif isinstance(index, RatingIndex):
            if len(ratings.modalities) > 2 and lacks_a_threshold(ratings, own):
                ratings = ratings.without_algorithm()
                texts.append(
                    f"{main.standalone!r} has no threshold, so the {label} is the readers' only."
                )
            decisions = decided(ratings, own)
            panel = decisions.usable(index.classes)
        else:
            panel = usable(ratings, (0, 1))
            texts += [_YES_NO_AREA] * _mixes_yes_no(ratings)
        notes = [] if decisions else index.cautions([cell.tallied for cell in ratings.cells])
        tables = [cell.tallied for cell in decisions.cells] if decisions else []
        if alike := [
            t.name for t in tables if t.class_sizes.all() and t.counts.any(axis=0).sum() == 1
        ]:
            texts.append(f"For {checks.listed(alike)}, the {label} calls every case alike.")
        if idle := sorted(set(ratings.readers) - set(panel.readers)):
            texts.append(f"Reader {checks.listed(idle)} read no case that the {label} depends on.")
        notes += [Note(NoteKind.DESIGN, text) for text in texts]
        own_margin = margin if endpoint.margin is None else endpoint.margin
        hypothesis = Hypothesis.checked(index, alternative, own_margin, confidence_level)
        directed = reference is not None or study.conditions_chosen
        questions.append(
            Question(
                endpoint,
                hypothesis,
                ratings,
                decisions,
                panel,
                reference,
                directed,
                (*panel.notes, *notes),
                main.cells[0] if main.standalone else None,
            )
        )
    return questions


def _of_column(
    whole: Study, main: Panel, standalone: str | Study | None, column: str, order: Any, scored: bool
) -> Panel:
    study, algorithm = whole.with_rating(str(column), order=order), algorithm_of(whole, standalone)
    keys = algorithm.keys if algorithm else ()
    if lost := {key[0] for key in whole.cells if key not in keys} - set(study.conditions):
        raise DataError(
            f"The column {column!r} has nothing for {checks.listed(sorted(lost))}. It needs one "
            "row per reading, with a column that names the condition."
        )
    if algorithm and keys and keys[0] in study.cells and not scored:
        algorithm = algorithm_of(study, algorithm.name)
    panel = assembled(study, algorithm)
    return replace(
        panel, notes=(*(n for n in main.notes if n.kind == NoteKind.DESIGN), *panel.notes)
    )
