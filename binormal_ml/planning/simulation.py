"""Simulated ratings and reader studies, from populations whose true curves are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import log_expit, log_ndtr, ndtr, ndtri, ndtri_exp

from binormal_ml.arrays import Floats
from binormal_ml.curves import indices
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.polyline import Polyline
from binormal_ml.curves.proper import ProperCurve
from binormal_ml.data import checks
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError

_MAX_CASES = 10**8
_GRID = np.linspace(-7, 7, 20_001)
#: From a normal deviate to a score of the same rank, and back.
_SHAPES = {
    "binormal": (lambda z: z, lambda x: x),
    "proper": (lambda z: z, lambda x: x),
    "logistic": (lambda z: log_ndtr(z) - log_ndtr(-z), lambda x: ndtri_exp(log_expit(x))),
    "gumbel": (lambda z: -np.log(-log_ndtr(z)), lambda x: ndtri_exp(-np.exp(-np.maximum(x, -9)))),
}


@dataclass(frozen=True)
class Population:
    """One condition's scores in each class.

    Parameters
    ----------
    area
        Under the curve of the scores, before any grouping.
    b
        The spread of the negatives over that of the positives.
    categories
        Group the scores into this many ratings, equally used at a prevalence of a half.
    latent
        "binormal"; "proper", the same ordered by likelihood ratio; or "logistic" or "gumbel",
        which have heavier and skewed tails and so are not binormal.
    """

    area: float = 0.85
    b: float = 1.0
    categories: int | None = None
    latent: str = "binormal"

    def __post_init__(self) -> None:
        checks.fraction(self.area, "area")
        checks.positive_numbers(self.b, "b")
        checks.one_of(self.latent, list(_SHAPES), "latent")
        if self.categories is not None:
            checks.whole_number(self.categories, "categories", 2, 101)

    def _proper(self, a: float) -> ProperCurve:
        return ProperCurve(BinormalCurve(a, self.b).d_a, (self.b - 1) / (self.b + 1))

    def _scores(self, z: Floats, positive: Any, a: float) -> Floats:
        x = _SHAPES[self.latent][0](z)
        x = np.where(positive, (x + a) / self.b, x)
        return self._proper(a).cutoff_of(x) if self.latent == "proper" else x

    def _grid(self, a: float) -> Floats:
        return np.sort([self._scores(_GRID, group, a) for group in (False, True)], axis=None)

    def _curve(self, a: float, cutoffs: Floats | None = None) -> Polyline:
        x = (self._grid(a) if cutoffs is None else cutoffs)[::-1]
        deviate = _SHAPES[self.latent][1]
        points = ndtr(-deviate(x)), ndtr(-deviate(self.b * x - a))
        fpf, tpf = self._proper(a).point(x) if self.latent == "proper" else points
        return Polyline(np.r_[0, fpf, 1], np.r_[0, tpf, 1])

    @cached_property
    def _a(self) -> float:
        if self.latent == "binormal":
            return float(ndtri(self.area) * np.hypot(1, self.b))
        from scipy.optimize import brentq

        def excess(a: float) -> float:
            return float(self._curve(a).area()) - self.area

        lowest = 1e-6 if self.latent == "proper" else -20 * (1 + self.b)
        if excess(lowest) > 0:
            raise DataError(f"A proper curve with b = {self.b:g} has an area above {self.area:g}.")
        return float(brentq(excess, lowest, 20 * (1 + self.b), xtol=1e-7))

    @cached_property
    def _cutoffs(self) -> Floats | None:
        if self.categories is None:
            return None
        curve, shares = self._curve(self._a), np.arange(1, self.categories) / self.categories
        return np.interp(shares[::-1], (curve.fpf + curve.tpf)[1:-1] / 2, self._grid(self._a)[::-1])

    def curve(self, grouped: bool = False) -> Polyline:
        """The true curve; with `grouped`, that of the ratings, which an empirical one estimates."""
        return self._curve(self._a, self._cutoffs if grouped else None)

    def true_value(self, index: indices.Index | None = None, grouped: bool = False) -> float:
        return float(indices.checked(index).value(self.curve(grouped)))

    def rate(self, z: Floats, positive: Any) -> Floats:
        """The scores or ratings of cases with these standard normal deviates."""
        scores = self._scores(z, positive, self._a)
        if self._cutoffs is None:
            return scores
        return np.searchsorted(self._cutoffs, scores).astype(np.float64) + 1


def _truth(n_negative: int, n_positive: int) -> Any:
    checks.whole_number(n_negative, "n_negative", 1, _MAX_CASES)
    checks.whole_number(n_positive, "n_positive", 1, _MAX_CASES)
    return np.repeat([False, True], [n_negative, n_positive])


def _share(value: float, name: str) -> None:
    if value != 0:
        checks.fraction(value, name)


def simulate(
    *populations: Population,
    n_negative: int,
    n_positive: int,
    correlation: float = 0.0,
    unread: float = 0.0,
    cluster_size: int = 1,
    cluster_correlation: float = 0.0,
    rng: Any = None,
) -> Ratings | PairedRatings:
    """Simulate `Ratings` from one population, or `PairedRatings` from several.

    `correlation` is between conditions, within class. `unread` is the chance that a case lacks
    one of its readings. Clusters hold cases of one class, or where the classes meet, of both.

    >>> simulate(Population(area=0.9, b=0.7, categories=5), n_negative=60, n_positive=40, rng=1)
    <Ratings 'simulated': 60 negative and 40 positive cases in 5 categories>
    """
    if not populations:
        raise DataError("Give a Population for each condition.")
    _share(correlation, "correlation")
    _share(unread, "unread")
    _share(cluster_correlation, "cluster_correlation")
    checks.whole_number(cluster_size, "cluster_size", 1, _MAX_CASES)
    generator, truth = np.random.default_rng(rng), _truth(n_negative, n_positive)

    def deviates(count: int) -> Floats:
        draws = generator.standard_normal((len(populations) + 1, count))
        return np.sqrt(correlation) * draws[0] + np.sqrt(1 - correlation) * draws[1:]

    z, cluster = deviates(len(truth)), None
    if cluster_size > 1:
        cluster = np.arange(len(truth)) // cluster_size
        shared = deviates(cluster[-1] + 1)[:, cluster]
        z = np.sqrt(cluster_correlation) * shared + np.sqrt(1 - cluster_correlation) * z
    scores = np.array(
        [population.rate(row, truth) for population, row in zip(populations, z, strict=True)]
    )
    if len(populations) == 1:
        return Ratings.from_scores(truth, scores[0], cluster=cluster, name="simulated")
    lacking = np.flatnonzero(generator.random(len(truth)) < unread)
    scores[generator.integers(len(populations), size=len(lacking)), lacking] = np.nan
    columns = {f"simulated {i + 1}": row for i, row in enumerate(scores)}
    return PairedRatings.from_scores(truth, columns, cluster=cluster)


def simulate_study(
    *modalities: Population,
    n_readers: int,
    n_negative: int,
    n_positive: int,
    case_variances: Sequence[float] = (0.3, 0.3, 0.2, 0.2),
    reader_variances: Sequence[float] = (0.011, 0.011),
    rng: Any = None,
) -> Study:
    """Simulate a crossed reader study by the model of Roe and Metz (1997).

    `case_variances` are those of case, modality × case, reader × case and error, and sum to 1.
    `reader_variances` are those of reader and modality × reader, in each class. A population is
    that of a typical reader.
    """
    import pandas as pd

    variances = checks.numbers([*case_variances, *reader_variances], "The variances")
    if len(variances) != 6 or variances.min() < 0 or not np.isclose(variances[:4].sum(), 1):
        raise DataError("Give four case variances that sum to 1, and two reader variances.")
    if not modalities:
        raise DataError("Give a Population for each modality.")
    checks.whole_number(n_readers, "n_readers", 1, 10_000)
    generator, truth = np.random.default_rng(rng), _truth(n_negative, n_positive)
    t, r, c = len(modalities), n_readers, len(truth)
    shapes = [(1, 1, c), (t, 1, c), (1, r, c), (t, r, c), (1, r, 2), (t, r, 2)]
    effects = [generator.normal(0, np.sqrt(v), s) for v, s in zip(variances, shapes, strict=True)]
    z = sum(effects[:4]) + (effects[4] + effects[5])[..., truth.astype(np.intp)]
    modality, reader, case = np.indices((t, r, c)).reshape(3, -1)
    ratings = np.ravel(
        [modality.rate(rows, truth) for modality, rows in zip(modalities, z, strict=True)]
    )
    numbered = {"reader": reader + 1, "modality": modality + 1, "case": case + 1}
    frame = pd.DataFrame(numbered | {"truth": truth[case], "rating": ratings})
    return Study.from_frame(frame, missing="")
