"""One condition's ratings of negative and positive cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from binormal_ml.arrays import Floats, frozen
from binormal_ml.data import checks
from binormal_ml.data.cases import Cases, Origin
from binormal_ml.data.scale import Scale, Scores, table_scale
from binormal_ml.errors import DataError


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """Cases counted by class and category. Build it with `from_counts` or `from_scores`.

    Attributes
    ----------
    counts : array (2, K)
        Negatives, then positives, from the least to the most suspicious category.
    scale : Scale
        The categories in the user's own terms.
    """

    counts: Floats
    scale: Scale
    name: str = "ratings"
    case_ids: NDArray[Any] | None = None
    clustered_cases: Cases | None = None
    #: Shared by all ratings that are known to be of the same cases.
    origin: Origin | None = None

    @classmethod
    def from_counts(
        cls,
        negative: ArrayLike,
        positive: ArrayLike,
        *,
        labels: Sequence[Any] | None = None,
        higher_is_positive: bool = True,
        name: str = "ratings",
    ) -> "Ratings":
        """Take the number of cases in each category, from the lowest rating to the highest.

        >>> Ratings.from_counts(negative=[30, 19, 8, 2, 1], positive=[5, 6, 5, 12, 22])
        <Ratings 'ratings': 60 negative and 50 positive cases in 5 categories>
        """
        labels = checks.axis_labels(negative, positive, 0, labels)
        counts = checks.count_tables(negative, positive)
        if counts.ndim != 2:
            raise DataError(
                f"The counts have shape {counts.shape[1:]}; give one flat list per class. "
                "Tables of two conditions go to PairedRatings.from_counts."
            )
        checks.both_classes(*counts.sum(axis=1).tolist())
        scale = table_scale(counts.shape[1], labels, higher_is_positive)
        return cls(frozen(counts if higher_is_positive else counts[:, ::-1].copy()), scale, name)

    @classmethod
    def from_scores(
        cls,
        truth: ArrayLike,
        score: ArrayLike,
        *,
        positive: Any = None,
        higher_is_positive: bool = True,
        order: Sequence[Any] | None = None,
        continuous: bool | None = None,
        case_ids: ArrayLike | None = None,
        cluster: ArrayLike | None = None,
        name: str = "ratings",
    ) -> "Ratings":
        """Take one truth and one score per case.

        Parameters
        ----------
        positive
            The truth label of positive cases. 0/1, true/false, yes/no and negative/positive
            need none.
        order
            The labels from lowest to highest, for ratings that are not numbers.
        continuous
            Whether a fit merges runs of scores from one class. By default it does for more
            than 101 distinct values, or when distinct values number over 90% of the cases.
        case_ids
            Lets repeated cases, and samples that are not independent, be refused.
        cluster
            Groups of cases that are not independent, such as the lesions of one patient.
        """
        checks.aligned([truth, score, case_ids, cluster])
        is_positive = checks.positive_cases(truth, positive)
        scores = Scores.parse(score, "score", len(is_positive), order)
        checks.complete(scores.unread, "score")
        ids, clusters = checks.identify(is_positive, case_ids, cluster)
        cases = None
        if clusters is None:
            counts, scale = scores.count(is_positive, higher_is_positive, continuous)
        else:
            counts, scale, own = scores.categorise(is_positive, higher_is_positive, continuous)
            cases = Cases(is_positive, own[np.newaxis], np.ones(len(clusters)), clusters)
        return cls(frozen(counts), scale, name, ids, cases, Origin(is_positive))

    @property
    def negative(self) -> Floats:
        """The number of negative cases in each category."""
        return self.counts[0]

    @property
    def positive(self) -> Floats:
        """The number of positive cases in each category."""
        return self.counts[1]

    @cached_property
    def class_sizes(self) -> Floats:
        return frozen(self.counts.sum(axis=1))

    @property
    def n_negative(self) -> int:
        return int(self.class_sizes[0])

    @property
    def n_positive(self) -> int:
        return int(self.class_sizes[1])

    @property
    def conditions(self) -> tuple["Ratings", ...]:
        """Itself alone, so that code for several conditions serves one as well."""
        return (self,)

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def clustered(self) -> bool:
        return self.clustered_cases is not None

    @cached_property
    def units(self) -> Floats:
        """The independent cases, or the clusters, that have a member in each class."""
        if (cases := self.clustered_cases) is None or cases.cluster is None:
            return self.class_sizes
        return np.array(
            [np.count_nonzero(np.bincount(cases.cluster[cases.truth == g])) for g in (0, 1)], float
        )

    @property
    def resampling_df(self) -> float:
        """For a variance from the spread of those units: one less than the fewest (Hsu 1938)."""
        return max(float(self.units.min()) - 1, 1.0)

    @cached_property
    def cases(self) -> Cases:
        return self.clustered_cases or Cases.from_table(self.counts)

    def facts(self) -> dict[str, Any]:
        """The counts and their scale, as JSON output has them."""
        return {
            "name": self.name,
            "negative": self.negative.astype(np.int64),
            "positive": self.positive.astype(np.int64),
            "levels": self.scale.levels,
            "higher_is_positive": self.scale.higher_is_positive,
            "continuous": self.scale.continuous,
        }

    def describe(self) -> str:
        size = self.counts.shape[1]
        kind = (
            f"with {size} distinct scores"
            if self.scale.continuous
            else f"in {size} categor{'ies' if size > 1 else 'y'}"
        )
        text = f"{self.n_negative} negative and {self.n_positive} positive cases {kind}"
        if self.clustered and self.cases.cluster is not None:
            text += f", in {self.cases.cluster.max() + 1} clusters"
        return text

    def __repr__(self) -> str:
        return f"<Ratings {self.name!r}: {self.describe()}>"
