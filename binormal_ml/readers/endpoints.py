"""What a reader study measures: an index, the column that it is taken from, and its margin."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves import indices
from binormal_ml.curves.geometry import Curve
from binormal_ml.curves.indices import Index, RatingIndex
from binormal_ml.errors import DataError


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

    @property
    def named_index(self) -> Index:
        """The index, under a label that tells it from the same index of another column."""
        return self.index if self.rating is None else _OfColumn(self.index, self.rating)


@dataclass(frozen=True)
class _OfColumn(Index):
    index: Index
    column: str

    @property
    def label(self) -> str:
        return f"{self.index.label} ({self.column})"

    @property
    def higher_is_better(self) -> bool:  # type: ignore[override]
        return self.index.higher_is_better

    @property
    def bounds(self) -> tuple[Values, Values]:
        return self.index.bounds

    @property
    def ceiling(self) -> Values:
        return self.index.ceiling

    def value(self, curve: Curve) -> Floats:
        return self.index.value(curve)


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


class MatchedSensitivity(MatchedIndex):
    """A standalone algorithm's sensitivity at each reader's specificity, against the reader's."""

    group = 1


class MatchedSpecificity(MatchedIndex):
    """A standalone algorithm's specificity at each reader's sensitivity, against the reader's."""

    group = 0
