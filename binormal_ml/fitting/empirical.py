"""Empirical curves: the observed points joined by straight lines."""

import warnings
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves import indices
from binormal_ml.curves.estimate import Estimate, pvalue_of
from binormal_ml.curves.indices import Area, Index, RatingIndex
from binormal_ml.curves.polyline import Polyline, placements
from binormal_ml.data import checks
from binormal_ml.data.paired import PairedRatings, position
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError, DirectionWarning
from binormal_ml.fitting import hanley_mcneil, listing, replicates, sandwich
from binormal_ml.fitting.cutpoints import Cutpoints
from binormal_ml.fitting.dispatch import as_ratings
from binormal_ml.fitting.refit import Analysis
from binormal_ml.presentation import Block, Result, Table, plain

DEFAULT_RESAMPLES = 2000


class ChanceTest(NamedTuple):
    statistic: Any
    pvalue: Any


@dataclass(frozen=True)
class _Draws:
    """A bootstrap that is run only if an error or an interval is asked for."""

    analysis: Analysis
    estimates: Floats
    units: Floats

    @cached_property
    def _values(self) -> Floats:
        return replicates.bootstrap(self.analysis, DEFAULT_RESAMPLES, rng=0).values[:, 0]

    def covariance(self) -> Floats:
        known = np.where(self.units.min(axis=1) > 1, 1, np.nan)
        return replicates.sample_covariance(self._values) * np.outer(known, known)

    def bias(self) -> Floats:
        """The best of many cutpoints, above all, flatters the sample that chose it.

        In simulation the bootstrap sees about half of that bias.
        """
        return 2 * (np.nanmean(self._values, axis=0) - self.estimates)


@dataclass(frozen=True, eq=False, repr=False)
class Empirical(Result):
    """One or more empirical curves. It answers `estimate` as a fit does."""

    ratings: Ratings | PairedRatings
    variance: str = "delong"
    model = "empirical"

    @property
    def names(self) -> tuple[str, ...]:
        return self.ratings.names

    @cached_property
    def curves(self) -> tuple[Polyline, ...]:
        return tuple(Polyline.from_counts(c.counts, c.scale) for c in self.ratings.conditions)

    @cached_property
    def _placements(self) -> list[tuple[float, Floats]]:
        return [placements(condition.counts) for condition in self.ratings.conditions]

    def _position(self, condition: str | int | None) -> int:
        if condition is None and len(self.names) > 1:
            raise DataError(f"Name the condition: one of {checks.listed(self.names)}.")
        return position(self.names, 0 if condition is None else condition)

    def operating_points(self, condition: str | int | None = None) -> tuple[Floats, Floats]:
        """The FPFs and TPFs, from (0, 0) to (1, 1)."""
        curve = self.curves[self._position(condition)]
        return curve.fpf, curve.tpf

    def cutpoints(
        self,
        condition: str | int | None = None,
        *,
        prevalence: float | None = None,
        confidence_level: float = 0.95,
    ) -> Cutpoints:
        """A row for each rating that occurs; see its `best`, `at` and `two_by_two`."""
        ratings = self.ratings.conditions[self._position(condition)]
        used = np.flatnonzero(ratings.negative + ratings.positive)
        return Cutpoints(ratings, used, prevalence, confidence_level)

    def estimate(self, index: Index | None = None) -> Estimate:
        """An index, by default the area.

        One with no analytic variance gets it from 2,000 bootstrap resamples, with seed 0, when it
        is first wanted. `bml.bootstrap` lets you choose both.
        """
        index = indices.checked(index)
        units = np.array([sandwich.independent_units(c) for c in self.ratings.conditions])
        how: dict[str, Any] = {"spread": partial(self._delong, index), "trials": units.min(axis=1)}
        if self.ratings.clustered:
            how["df"] = max(float(units.min()) - 1, 1.0)
        if isinstance(index, Area):
            values, method = np.array([area for area, _ in self._placements]), "DeLong"
            how["interval_df"] = self._area_df
            if self.variance == "hanley-mcneil":
                method = "Hanley-McNeil"
                how["spread"] = partial(hanley_mcneil.covariance, self.ratings)
        else:
            values = np.array([index.value(curve) for curve in self.curves])
            if isinstance(index, RatingIndex):
                method, how["trials"] = "binomial", units[:, index.group]
            else:
                method = f"{DEFAULT_RESAMPLES:,} bootstrap resamples"
                draws = _Draws(Analysis(self.ratings, (index,), self.model), values, units)
                df = sandwich.usual_df(self.ratings.conditions)
                how |= {"spread": draws.covariance, "bias": draws.bias, "df": df}
        notes = tuple(self._notes(units, values, index))
        method = f"empirical, {method}"
        return Estimate(
            index=index, names=self.names, values=values, method=method, notes=notes, **how
        )

    def _area_df(self) -> Floats:
        own = zip(self.ratings.conditions, self._influences(Area()), strict=True)
        return np.array(
            [sandwich.satterthwaite_df(ratings, its.effects[0]) for ratings, its in own]
        )

    def _delong(self, index: Index) -> Floats:
        conditions = self.ratings.conditions
        return sandwich.covariance(conditions, self.ratings.cases, self._influences(index))

    def _influences(self, index: Index) -> list[sandwich.Influence]:
        conditions = self.ratings.conditions
        if isinstance(index, RatingIndex):
            shares = [np.zeros_like(condition.counts) for condition in conditions]
            for share, condition in zip(shares, conditions, strict=True):
                called = condition.scale.first_positive(index.at_rating)
                share[index.group, called:] = 1 if index.group else -1
        else:
            shares = [share for _, share in self._placements]
        return [
            sandwich.Influence(share[np.newaxis] / condition.class_sizes[:, None], condition.counts)
            for share, condition in zip(shares, conditions, strict=True)
        ]

    def _notes(self, units: Floats, values: Floats, index: Index) -> list[str]:
        notes = index.cautions(self.ratings.conditions)
        for name, fewest, value in zip(self.names, units.min(axis=1), values, strict=True):
            if fewest < 2:
                unit = "cluster" if self.ratings.clustered else "case"
                notes.append(f"{name!r} has a class of one {unit}, so it has no standard error.")
            elif isinstance(index, Area) and min(value, 1 - value) < 1e-15:
                notes.append(
                    f"{name!r} separates the classes perfectly. Its standard error of 0 is "
                    "uninformative, so its interval is an exact bound."
                )
        return notes

    def direction_notes(self) -> list[str]:
        areas = [area for area, _ in self._placements]
        return listing.direction_notes(self.ratings.conditions, areas)

    @cached_property
    def _area(self) -> Estimate:
        return self.estimate()

    def test_against_chance(self, alternative: str = "greater") -> ChanceTest:
        """The z test that each area is 0.5; one-sided unless you say otherwise."""
        area = self._area
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = np.divide(area.value - 0.5, area.standard_error)
        statistic = np.where(np.isinf(statistic), np.nan, statistic)[()]
        return ChanceTest(statistic, pvalue_of(statistic, alternative, area.df))

    def blocks(self, full: bool = False) -> list[Block]:
        area, chance = self._area, np.reshape(self.test_against_chance(), (2, -1))
        table = area.table()
        tests = {"z against 0.5": chance[0], "one-sided p": chance[1]}
        result: list[Block] = [
            f"Empirical curve{'s' * (len(self.names) > 1)}: {self.ratings.describe()}.",
            Table(table.title, {**table.columns, **tests}),
        ]
        for i in range(len(self.names) if full else 0):
            cutpoints = self.cutpoints(i)
            result += [*cutpoints.blocks(full), *cutpoints.best().blocks(full)]
        return [*result, *area.notes, *self.direction_notes()]

    def to_dict(self) -> dict[str, Any]:
        return plain(
            {
                "model": self.model,
                "names": self.names,
                "area": self._area.to_dict(),
                "test_against_chance": self.test_against_chance()._asdict(),
                "conditions": [
                    listing.data_facts(condition) | {"fpf": curve.fpf, "tpf": curve.tpf}
                    for condition, curve in zip(self.ratings.conditions, self.curves, strict=True)
                ],
                "notes": self.direction_notes(),
            }
        )


def empirical(ratings: Any, *, variance: str = "delong") -> Empirical:
    """Empirical ROC curves, of `Ratings`, `PairedRatings` or a study with one reader.

    `variance` is that of the area: "delong", or "hanley-mcneil" for their 1982 standard error
    and, between paired conditions, their 1983 correlation.

    >>> area = empirical(Ratings.from_scores([0, 0, 0, 1, 1, 1], [1, 2, 3, 3, 4, 5])).estimate()
    >>> round(area.value, 4)
    0.9444
    """
    checks.one_of(variance, ("delong", "hanley-mcneil"), "variance")
    data = as_ratings(ratings)
    if variance == "hanley-mcneil" and (data.clustered or any(getattr(data, "n_unpaired", ()))):
        raise DataError(
            "Hanley and McNeil's method does not cover clustered or partly paired cases. "
            'Use variance="delong".'
        )
    result = Empirical(data, variance)
    if notes := result.direction_notes():
        warnings.warn(" ".join(notes), DirectionWarning, stacklevel=2)
    return result
