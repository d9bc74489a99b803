"""From scores or ordered labels to categories, least suspicious first."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.data import checks
from binormal_ml.errors import DataError

MAX_RATING_CATEGORIES = 101
# With this many distinct values a case, scores are all but free of ties.
_UNTIED_SHARE = 0.9


@dataclass(frozen=True, eq=False)
class Scale:
    """What each category is called in the user's own terms, least suspicious first."""

    levels: NDArray[Any]
    higher_is_positive: bool = True
    continuous: bool = False

    def rule(self, category: int, brief: bool = False) -> str:
        """The decision rule that calls this category, and all more suspicious ones, positive.

        A `brief` one drops the digits, after the sixth, that make no difference to these cases.
        """
        if category >= len(self.levels):
            return "none positive"
        label = self.label(category)
        if brief and self.levels.dtype.kind == "f":
            rounded = (float(f"{float(label):.{digits}g}") for digits in range(6, 16))
            same = (each for each in rounded if self.first_positive(each) == category)
            label = checks.label_text(next(same, label))
        return f"{'≥' if self.higher_is_positive else '≤'} {label}"

    def label(self, category: int) -> str:
        return checks.label_text(self.levels[category])

    def cutpoint(self, category: int) -> Any:
        """The value or label in `rule`. Past either end of the scale it is infinite, or None."""
        if self.levels.dtype.kind == "O":
            return self.label(category) if 0 <= category < len(self.levels) else None
        if 0 <= category < len(self.levels):
            return float(self.label(category))
        return np.inf if (category > 0) == self.higher_is_positive else -np.inf

    def cutpoints_between(self, first: int, last: int) -> tuple[Any, Any]:
        """The lowest and the highest cutpoint that part the cases at one of these categories.

        On a marker, every cutpoint back to the value before parts them as the first does.
        """
        values = self.levels
        is_rating = values.dtype.kind == "O" or (np.abs(np.diff(values)) == 1).all()
        ends = self.cutpoint(first if is_rating else first - 1), self.cutpoint(last)
        return ends if self.higher_is_positive else ends[::-1]

    def first_positive(self, cutpoint: Any) -> int:
        """The first category that a cutpoint calls positive."""
        if self.levels.dtype.kind == "O":
            labels = [self.label(k) for k in range(len(self.levels))]
            checks.one_of(checks.label_text(cutpoint), labels, "The cutpoint")
            return labels.index(checks.label_text(cutpoint))
        value = checks.numbers(cutpoint, "The cutpoint")
        if value.ndim or np.isnan(value):
            raise DataError(f"The cutpoint is {cutpoint!r}; give one number.")
        if self.levels.dtype.kind == "f":
            value = value.astype(self.levels.dtype)
        called = self.levels >= value if self.higher_is_positive else self.levels <= value
        return len(called) - int(np.count_nonzero(called))


def table_scale(size: int, labels: Sequence[Any] | None, higher_is_positive: bool) -> Scale:
    """The scale of a table of counts whose categories run from the lowest rating up."""
    checks.flag(higher_is_positive, "higher_is_positive")
    levels = np.arange(1, size + 1) if labels is None else distinct_labels(labels, "labels")
    if len(levels) != size:
        raise DataError(f"There are {len(levels)} labels for {size} categories; give one each.")
    return Scale(levels if higher_is_positive else levels[::-1], higher_is_positive)


def distinct_labels(labels: Sequence[Any], name: str) -> NDArray[Any]:
    texts = [checks.label_text(label) for label in labels]
    if len(set(texts)) < len(texts):
        raise DataError(f"{name} repeats a label: {checks.listed(texts)}. List each once.")
    return np.array(texts, dtype=object)


@dataclass(frozen=True, eq=False)
class Scores:
    """One condition's scores as numbers that sort in the order of the user's scale."""

    values: NDArray[Any]
    unread: Booleans
    labels: NDArray[Any] | None

    @classmethod
    def parse(cls, score: Any, name: str, length: int, order: Sequence[Any] | None) -> "Scores":
        if order is None and getattr(getattr(score, "dtype", None), "ordered", False):
            order = score.dtype.categories
        values = checks.column(score, name, length)
        unread = checks.missing(values)
        if order is None and values.dtype.kind in "biuf":
            return cls(values.astype(np.int8) if values.dtype == bool else values, unread, None)
        codes, found = checks.factorize(values[~unread])
        labels = None if order is None else distinct_labels(order, "order")
        ranks = np.full(length, np.nan)
        ranks[~unread] = _rank_labels(found, labels, name)[codes]
        return cls(ranks, np.isnan(ranks), labels)

    def count(
        self, truth: Booleans, higher_is_positive: bool, continuous: bool | None
    ) -> tuple[Floats, Scale]:
        """Cases by class and category."""
        read = ~self.unread
        # Sorting values is several times faster than sorting positions.
        negative, positive = (np.sort(self.values.compress(own & read)) for own in (~truth, truth))
        pooled = np.concatenate([negative, positive])
        merge = np.argsort(pooled, kind="stable")  # linear: it finds the two sorted halves
        return self._tally(pooled[merge], merge >= len(negative), higher_is_positive, continuous)

    def categorise(
        self, truth: Booleans, higher_is_positive: bool, continuous: bool | None
    ) -> tuple[Floats, Scale, Integers]:
        """The same, and each case's category, or -1 where it was not read."""
        # NaN sorts last, but takes a slower route there.
        read = np.flatnonzero(~self.unread) if self.unread.any() else None
        order = np.argsort(self.values) if read is None else read[np.argsort(self.values[read])]
        ordered = self.values[order]
        counts, scale = self._tally(ordered, truth[order], higher_is_positive, continuous)
        ranks = ordered
        if self.labels is None:
            ranks = np.arange(len(order), dtype=np.int32)
            if len(scale.levels) < len(order):
                np.cumsum(ordered[1:] != ordered[:-1], out=ranks[1:])
        categories = np.full(len(truth), -1, dtype=np.int32)
        categories[order] = ranks if scale.higher_is_positive else len(scale.levels) - 1 - ranks
        return counts, scale, categories

    def _tally(
        self, ordered: NDArray[Any], truth: Booleans, upward: bool, continuous: bool | None
    ) -> tuple[Floats, Scale]:
        checks.flag(upward, "higher_is_positive")
        is_new = np.ones(len(ordered), dtype=bool)
        np.not_equal(ordered[1:], ordered[:-1], out=is_new[1:])
        counts, levels = np.array([~truth, truth], dtype=np.float64), ordered
        if not is_new.all():
            starts = np.flatnonzero(is_new)
            counts, levels = np.add.reduceat(counts, starts, axis=1), ordered[starts]
        if self.labels is not None:
            used, counts = counts, np.zeros((2, len(self.labels)))
            counts[:, levels.astype(np.intp)] = used
            levels = self.labels
        if continuous is None:
            untied = len(levels) > _UNTIED_SHARE * len(ordered)
            continuous = self.labels is None and (untied or len(levels) > MAX_RATING_CATEGORIES)
        step = 1 if upward else -1
        scale = Scale(levels[::step], bool(upward), bool(continuous))
        return np.ascontiguousarray(counts[:, ::step]), scale


def _rank_labels(found: NDArray[Any], labels: NDArray[Any] | None, name: str) -> Floats:
    if labels is None:
        try:
            return found.astype(np.float64)
        except (TypeError, ValueError):
            raise DataError(
                f"{name} has labels that are not numbers: {checks.listed(sorted(map(str, found)))}"
                ". Give their order, lowest first, with order= (--order at the command line)."
            ) from None
    rank = checks.places(labels)
    texts = [checks.label_text(label) for label in found]
    if unknown := [text for text in texts if text not in rank]:
        raise DataError(
            f"{name} has {checks.listed(unknown)}, which the order {checks.listed(labels)} lacks. "
            "Add it to the order, or correct the rating."
        )
    return np.array([rank[text] for text in texts], dtype=np.float64)
