"""What every fit to data has, whether of one condition or of several."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.data.identity import Identity
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.fitting.regions import Region, Thresholds, block_of
from binormal_ml.inference.distributions import correlation_of, errors_of
from binormal_ml.kernels.rows import Status
from binormal_ml.results import Note, NoteKind

#: The most parameters for which a dense covariance is built: 128 MB.
MAX_DENSE_PARAMETERS = 4000
#: `to_dict` leaves out a full covariance of more parameters than this.
MAX_SAVED_PARAMETERS = 500


@dataclass(frozen=True, eq=False, repr=False)
class Fitted(CurveSet):
    """Curves that were fitted to ratings. What does not exist, as in a degenerate fit, is NaN.

    Attributes
    ----------
    status, message
        How the fit ended, and the same in words.
    params, param_names
        The curves' parameters, any correlations, then the cutoffs.
    log_likelihood
        Without the multinomial constant.
    """

    kind = "fit"
    information: str
    ratings: Ratings | PairedRatings

    if TYPE_CHECKING:

        @property
        def status(self) -> Status: ...
        @property
        def message(self) -> str: ...
        @property
        def params(self) -> Floats: ...
        @property
        def param_names(self) -> tuple[str, ...]: ...
        @property
        def cutoffs(self) -> Any: ...
        @property
        def log_likelihood(self) -> float: ...
        @property
        def iterations(self) -> int: ...

    @abstractmethod
    def _full_covariance(self) -> Floats: ...

    @abstractmethod
    def thresholds(self, condition: int = 0) -> Thresholds: ...

    @abstractmethod
    def direction_notes(self) -> list[Note]: ...

    @property
    def names(self) -> tuple[str, ...]:
        return self.ratings.names

    @property
    def identity(self) -> Identity:
        return Identity(self.ratings)

    @property
    def fitted_jointly(self) -> bool:
        return False

    @cached_property
    def regions(self) -> tuple[Region, ...]:
        regions = []
        for i, ratings in enumerate(self.ratings.conditions):
            sizes = ratings.class_sizes / ratings.units
            regions.append(
                Region(
                    self.curve_model,
                    self.curves[i],
                    block_of(self.curve_covariance, i),
                    self.thresholds(i),
                    ratings.resampling_df if ratings.clustered else np.inf,
                    self.fitted_jointly,
                    float(sizes.max()) if ratings.clustered else None,
                )
            )
        return tuple(regions)

    @cached_property
    def covariance(self) -> Floats:
        """Of all the parameters. It is built when asked for, for at most 4,000 of them."""
        if len(self.params) > MAX_DENSE_PARAMETERS:
            raise DataError(
                f"The fit has {len(self.params):,} parameters, and the full covariance is built "
                f"for at most {MAX_DENSE_PARAMETERS:,}. Use V, which is all that indices and "
                "comparisons need."
            )
        covariance = self._full_covariance()
        covariance.setflags(write=False)
        return covariance

    @property
    def correlation(self) -> Floats:
        """The correlation matrix of all the estimates."""
        return correlation_of(self.covariance)

    @property
    def standard_errors(self) -> Floats:
        """Of all the parameters."""
        return errors_of(self.covariance)

    @property
    def notes(self) -> tuple[Note, ...]:
        notes = self.faults()
        if self.status == Status.BOUNDARY:
            notes.append(Note(NoteKind.BOUNDARY, self.message))
        if self.ratings.clustered and min(c.units.min() for c in self.ratings.conditions) < 2:
            text = "A class has one cluster, so there are no standard errors."
            notes.append(Note(NoteKind.SMALL_SAMPLE, text))
        return (*notes, *self.hook_notes(), *self.direction_notes())

    def facts(self) -> dict[str, Any]:
        conditions = []
        for i, region in enumerate(self.regions):
            thresholds = self.thresholds(i)
            conditions.append(
                thresholds.ratings.facts()
                | {
                    "cutoffs": thresholds.cutoffs,
                    "cutoff_categories": thresholds.categories,
                    "likelihood_df": region.df,
                    "cluster_size": region.cluster_size,
                }
            )
        return {
            "status": self.status,
            "message": self.message,
            **super().facts(),
            "log_likelihood": self.log_likelihood,
            "iterations": self.iterations,
            "cutoffs": self.cutoffs,
            "param_names": self.param_names,
            "params": self.params,
            "covariance": self.covariance if len(self.params) <= MAX_SAVED_PARAMETERS else None,
            "conditions": conditions,
            "case_digests": sorted(self.identity.digests()),
        }


def direction_notes(conditions: Sequence[Ratings], areas: Sequence[float]) -> list[Note]:
    """A note for each condition whose area is below chance."""
    notes = []
    for ratings, area in zip(conditions, areas, strict=True):
        if area < 0.5 - 1e-12:
            upward = ratings.scale.higher_is_positive
            assumed, other = ("higher", "lower") if upward else ("lower", "higher")
            text = (
                f"The area of {ratings.name!r} is {area:.4f}, below chance, with {assumed} ratings "
                f"taken as positive. Nothing was flipped. If {other} ratings mean positive, change "
                "the direction (higher_is_positive=, --lower-is-positive); or check the truth "
                "labels."
            )
            notes.append(Note(NoteKind.DIRECTION, text))
    return notes
