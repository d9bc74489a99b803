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


def is_frame(data: Any) -> bool:
    """Whether it is a pandas, Polars or Arrow table."""
    return hasattr(data, "columns") and hasattr(data, "shape")


def as_study(data: Any) -> Study:
    """A frame is read as `bml.read` reads it."""
    if is_frame(data):
        return Study.from_frame(data)
    if not isinstance(data, Study):
        raise DataError(f"Expected a frame, or a Study from bml.read, not {type(data).__name__}.")
    return data


def as_ratings(data: Any, score: Any = None, **given: Any) -> Ratings | PairedRatings:
    """With scores, `data` is the truth, and the options are those of `Ratings.from_scores`."""
    options = {name: value for name, value in given.items() if value is not None}
    if score is None and is_frame(data):
        data = as_study(data)
    if isinstance(data, Data):
        if score is not None or options:
            extra = ", ".join(options) or "a second argument"
            raise DataError(
                f"These ratings are complete, and take no {extra}. Give options by keyword; those "
                "of from_scores go with truth and scores, and a frame's go to bml.read."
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
        options.setdefault("name", str(name))
        return Ratings.from_scores(data, column, **options)
    if "name" in options:
        raise DataError("Several conditions take their names from their columns. Leave out name=.")
    return PairedRatings.from_scores(data, columns, **options)
