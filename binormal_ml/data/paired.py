"""Two or more conditions read on the same cases, and how shared cases are recognised."""

from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from binormal_ml.arrays import Booleans, Floats, frozen
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases, Origin, digest_of
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.scale import Scale, Scores, table_scale
from binormal_ml.errors import DataError


@dataclass(frozen=True, eq=False, repr=False)
class PairedRatings:
    """Ratings of the same cases under several conditions, matched case by case.

    Build it with `from_counts` or `from_scores`. `pair["CT"]` or `pair[0]` is one condition.
    """

    conditions: tuple[Ratings, ...]
    cases: Cases
    case_ids: NDArray[Any] | None = None

    @classmethod
    def from_counts(
        cls,
        negative: ArrayLike,
        positive: ArrayLike,
        *,
        names: Sequence[str] = ("first", "second"),
        labels: Sequence[Sequence[Any] | None] = (None, None),
        higher_is_positive: bool | Sequence[bool] = True,
    ) -> "PairedRatings":
        """Take one table per class: rows are the first condition, lowest rating first."""
        names = condition_names(names, 2)
        own_labels = per_condition(labels, names, "labels", None)
        own_labels = [
            checks.axis_labels(negative, positive, -i, own) for i, own in enumerate(own_labels)
        ]
        counts = checks.count_tables(negative, positive)
        if counts.ndim != 3:
            raise DataError(
                f"The counts have shape {counts.shape[1:]}; give a two-way table per class, "
                "with the first condition in rows."
            )
        checks.both_classes(*counts.sum(axis=(1, 2)).tolist())
        upward = per_condition(higher_is_positive, names, "higher_is_positive", True)
        counts = counts[:, :: 1 if upward[0] else -1, :: 1 if upward[1] else -1]
        scales = map(table_scale, counts.shape[1:], own_labels, upward)
        cases = Cases.from_table(counts)
        return cls.of(dict(zip(names, scales, strict=True)), cases, None, cases.origin())

    @classmethod
    def from_scores(
        cls,
        truth: ArrayLike,
        scores: Mapping[str, ArrayLike],
        *,
        positive: Any = None,
        higher_is_positive: bool | Sequence[bool] | Mapping[str, bool] = True,
        order: Sequence[Any] | Mapping[str, Sequence[Any]] | None = None,
        continuous: bool | Mapping[str, bool] | None = None,
        case_ids: ArrayLike | None = None,
        cluster: ArrayLike | None = None,
    ) -> "PairedRatings":
        """Take one truth per case, and one column of scores per condition, with NaN for not read.

        The options are those of `Ratings.from_scores`. Direction, order and `continuous` may
        be given for each condition, in a mapping by name.
        """
        if not hasattr(scores, "items") or len(columns := list(scores.items())) < 2:
            raise DataError(
                'scores must map two or more names to columns, as in {"CT": ct, "MR": mr}. '
                "One condition goes to Ratings.from_scores."
            )
        checks.aligned([truth, case_ids, cluster, *(values for _, values in columns)])
        names = condition_names([name for name, _ in columns], len(columns))
        is_positive = checks.positive_cases(truth, positive)
        ids, clusters = checks.identify(is_positive, case_ids, cluster)
        upward = per_condition(higher_is_positive, names, "higher_is_positive", True)
        untied = per_condition(continuous, names, "continuous", None)
        orders = order if isinstance(order, Mapping) else dict.fromkeys(names, order)
        scales, categories = {}, np.empty((len(names), len(is_positive)), np.int32)
        for i, labels in enumerate(per_condition(orders, names, "order", None)):
            parsed = Scores.parse(columns[i][1], repr(names[i]), len(is_positive), labels)
            _, scales[names[i]], categories[i] = parsed.categorise(
                is_positive, upward[i], untied[i]
            )
        cases = Cases(is_positive, categories, np.ones(len(is_positive)), clusters)
        return cls.of(scales, cases, ids, cases.origin())

    @classmethod
    def of(
        cls,
        scales: Mapping[str, Scale],
        cases: Cases,
        case_ids: NDArray[Any] | None,
        origin: Origin | None,
    ) -> "PairedRatings":
        """A view of cases that are already in categories, with each condition's table."""
        conditions = []
        for i, (name, scale) in enumerate(scales.items()):
            size, read = len(scale.levels), cases.categories[i] >= 0
            counts = np.bincount(cases.cells(i, size), cases.weight, 2 * size + 1)[:-1]
            ids = None if case_ids is None else case_ids[read]
            clustered = None if cases.cluster is None else cases.take(read, [i])
            ratings = Ratings(frozen(counts.reshape(2, size)), scale, name, ids, clustered, origin)
            checks.both_classes(ratings.n_negative, ratings.n_positive, f"The readings of {name!r}")
            conditions.append(ratings)
        return cls(tuple(conditions), cases, case_ids)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(condition.name for condition in self.conditions)

    @property
    def clustered(self) -> bool:
        return self.cases.cluster is not None

    @property
    def resampling_df(self) -> float:
        return min(condition.resampling_df for condition in self.conditions)

    @cached_property
    def table(self) -> Floats:
        """Two conditions' counts, (class, K + 1, L + 1); the last row and column: not read."""
        first, second = (condition.counts.shape[1] for condition in self.conditions)
        cells = self.cases.cross_cells((first, second))
        counts = np.bincount(cells, self.cases.weight, 2 * (first + 1) * (second + 1))
        return frozen(counts.reshape(2, first + 1, second + 1))

    @property
    def n_paired(self) -> int:
        """The number of cases read in every condition."""
        return int(self.cases.weight[self._complete].sum())

    @property
    def n_unpaired(self) -> tuple[int, ...]:
        """For each condition, the cases that it read and some other condition did not."""
        paired = self.n_paired
        return tuple(c.n_negative + c.n_positive - paired for c in self.conditions)

    @property
    def _complete(self) -> Booleans:
        return np.asarray((self.cases.categories >= 0).all(axis=0))

    def complete_cases(self) -> "PairedRatings":
        """Only the cases read in every condition."""
        return self._subset(self._complete, list(range(len(self.conditions))))

    def select(self, *conditions: str | int) -> "PairedRatings":
        """Two or more of the conditions, in the order given."""
        chosen = [position(self.names, condition) for condition in conditions]
        if len(set(chosen)) < max(len(chosen), 2):
            raise DataError("Select two or more different conditions; pair[name] gives one.")
        return self._subset(np.ones_like(self.cases.truth), chosen)

    def _subset(self, rows: Booleans, chosen: list[int]) -> "PairedRatings":
        scales = {self.names[i]: self[i].scale for i in chosen}
        ids = None if self.case_ids is None else self.case_ids[rows]
        return self.of(scales, self.cases.take(rows, chosen), ids, self[0].origin)

    def __getitem__(self, condition: str | int) -> Ratings:
        return self.conditions[position(self.names, condition)]

    def __iter__(self) -> Any:
        return iter(self.conditions)

    def describe(self) -> str:
        cases, complete = self.cases, self._complete
        negative, positive = np.bincount(cases.truth[complete], cases.weight[complete], 2)
        every = "both" if len(self.conditions) == 2 else f"all {len(self.conditions)}"
        text = (
            f"{self.n_paired} cases read in {every} conditions "
            f"({negative:.0f} negative, {positive:.0f} positive)"
        )
        if any(unpaired := self.n_unpaired):
            counts = " + ".join(map(str, unpaired))
            text += f", and {counts} unpaired ({', '.join(self.names)})"
        if unread := np.count_nonzero((cases.categories < 0).all(axis=0)):
            text += f"; {unread} read in none"
        if cases.cluster is not None:
            text += f"; {cases.cluster.max() + 1} clusters"
        return text

    def __repr__(self) -> str:
        return f"<PairedRatings {checks.listed(self.names)}: {self.describe()}>"


@dataclass(frozen=True, eq=False)
class Identity:
    """Which cases a result rests on: the ratings or, for a saved fit, digests of them.

    Two results from the same cases must never be taken as independent samples.
    """

    ratings: Ratings | PairedRatings | None = None
    saved_digests: frozenset[str] = frozenset()

    def digests(self) -> frozenset[str]:
        """Of each condition's counts, and of its set of case ids or else of its origin."""
        if self.ratings is None:
            return self.saved_digests
        found = {digest_of(each.counts) for each in self.ratings.conditions}
        if self.ratings.case_ids is None:
            return frozenset(found | _origin(self.ratings))
        every = (self.ratings, *self.ratings.conditions)
        return frozenset(found | {digest_of("\n".join(sorted(_ids(each)))) for each in every})

    def overlap(self, other: "Identity") -> str:
        """Why the two share cases; empty if nothing shows that they do."""
        first, second = self.ratings, other.ratings
        if first is None or second is None:
            shared = self.digests() & other.digests()
            return "they were fitted to the same cases or case ids" if shared else ""
        if first is second:
            return "they are two analyses of the same ratings"
        if first.case_ids is not None and second.case_ids is not None:
            common = sorted(_ids(first) & _ids(second))
            return f"case ids {checks.listed(common, 5)} overlap" if common else ""
        if _origin(first) & _origin(second):
            return "their truths are the same sequence, as in readings of the same cases"
        return ""


def _ids(ratings: Ratings | PairedRatings) -> set[str]:
    assert ratings.case_ids is not None
    return set(map(checks.label_text, ratings.case_ids.tolist()))


def _origin(ratings: Ratings | PairedRatings) -> set[str]:
    return {each.origin.digest for each in ratings.conditions if each.origin}


def condition_names(names: Sequence[Any], count: int) -> tuple[str, ...]:
    texts = tuple(map(str, names))
    if len(texts) != count or len(set(texts)) != count:
        raise DataError(f"The names are {checks.listed(texts)}; give {count} different ones.")
    return texts


def position(names: Sequence[str], condition: str | int) -> int:
    """Where a condition stands, given its name or its place from 0."""
    if isinstance(condition, int | np.integer) and -len(names) <= condition < len(names):
        return int(condition) % len(names)
    checks.one_of(str(condition), names, "The condition")
    return names.index(str(condition))


def positions(names: Sequence[str], conditions: Sequence[str | int] | None) -> list[int]:
    """Of some of the conditions, in the order given; by default of all."""
    if conditions is None:
        return list(range(len(names)))
    if isinstance(conditions, str) or not isinstance(conditions, Sized) or not len(conditions):
        raise DataError(
            f"conditions is {conditions!r}; give a list of names, such as {list(names[:2])}."
        )
    places = [position(names, condition) for condition in conditions]
    if len(set(places)) < len(places):
        raise DataError(f"conditions is {checks.listed(conditions)}; name each once.")
    return places


def per_condition(option: Any, names: Sequence[str], name: str, default: Any) -> list[Any]:
    if isinstance(option, Mapping):
        by_name = {str(key): value for key, value in option.items()}
        for key in sorted(by_name.keys() - set(names)):
            checks.one_of(key, names, f"A condition in {name}")
        return [by_name.get(condition, default) for condition in names]
    if not isinstance(option, list | tuple | np.ndarray):
        return [option] * len(names)
    if len(option) != len(names):
        raise DataError(f"{name} has {len(option)} entries for {len(names)} conditions.")
    return list(option)
