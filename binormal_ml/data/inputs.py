"""What `fit` and `empirical` take: ratings, a study with one reader, or truth and scores."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import ArrayLike

from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError

Data = Ratings | PairedRatings | Study
Scores = ArrayLike | Mapping[str, ArrayLike]


def as_ratings(data: Any, score: Any = None, **options: Any) -> Ratings | PairedRatings:
    """With scores, `data` is the truth, and `options` are those of `Ratings.from_scores`."""
    if isinstance(data, Data):
        if score is not None or options:
            given = ", ".join(options) or "a second argument"
            raise DataError(
                f"These ratings are complete, and take no {given}. Give options by keyword; those "
                "of from_scores go with truth and scores."
            )
        return data.ratings() if isinstance(data, Study) else data
    if score is None:
        raise DataError(
            f"Expected ratings, not {type(data).__name__}. Give the truth and the scores, or build "
            "ratings with Ratings.from_counts, PairedRatings or bml.read."
        )
    if not isinstance(score, Mapping) and not hasattr(score, "columns"):
        return Ratings.from_scores(data, score, **options)
    names = getattr(score, "column_names", None) or getattr(score, "columns", score)  # Arrow first
    columns = {name: score[name] for name in names}
    if len(columns) == 1:
        [(name, column)] = columns.items()
        return Ratings.from_scores(data, column, name=str(name), **options)
    return PairedRatings.from_scores(data, columns, **options)
