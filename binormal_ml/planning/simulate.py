"""Conjectured tests and readers, and simulated ratings whose true curves are known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import StringIO
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import log_expit, log_ndtr, ndtr, ndtri, ndtri_exp

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves import indices
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.polyline import Polyline
from binormal_ml.curves.proper import ProperCurve
from binormal_ml.data import checks
from binormal_ml.data.paired import PairedRatings
from binormal_ml.data.ratings import Ratings
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

MAX_CORRELATION = 0.99
#: The range that holds 95% of normal values, in standard deviations.
RANGE_IN_SD = 3.919928
_MAX_CASES = 10**8
_GRID = np.linspace(-7, 7, 20_001)
#: From a normal deviate to a score of the same rank, and back.
_SHAPES = {
    "binormal": (lambda z: z, lambda x: x),
    "proper": (lambda z: z, lambda x: x),
    "logistic": (lambda z: log_ndtr(z) - log_ndtr(-z), lambda x: ndtri_exp(log_expit(x))),
    "gumbel": (lambda z: -np.log(-log_ndtr(z)), lambda x: ndtri_exp(-np.exp(-np.maximum(x, -9)))),
}
#: From the ratings as distributed with RJafroc 2.1.3, by validation/planning/real_studies.py.
_REAL_STUDIES = """\
study,n_readers,n_negative,n_positive,area,correlation,reader_range,difference_range,\
reader_correlation,cross_correlation
Van Dyke 1993,5,69,45,0.92,0.63,0.16,0.08,0.62,0.48
Franken 1992,4,33,67,0.84,0.64,0.02,0.00,0.42,0.44
Penedo 2005,5,48,64,0.82,0.74,0.21,0.00,0.57,0.54
Zanca 2009,4,100,100,0.83,0.53,0.14,0.00,0.43,0.40
Svahn 2011,5,96,89,0.79,0.32,0.14,0.16,0.60,0.30
Thompson 2014,9,45,47,0.87,0.40,0.23,0.12,0.43,0.24
Dobbins 2016,5,43,115,0.67,0.46,0.05,0.00,0.32,0.21
"""


@dataclass(frozen=True)
class Population:
    """One condition's scores in each class.

    Parameters
    ----------
    area
        The AUC of the scores, before any grouping.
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
            raise DataError(f"A proper curve with b = {self.b:g} has an AUC above {self.area:g}.")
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

    def describe(self) -> str:
        """As a protocol has it."""
        scale = f"in {self.categories} equally used categories" if self.categories else "continuous"
        return f"{self.latent} with AUC {self.area:g} and b = {self.b:g}, {scale}"

    def rate(self, z: Floats, positive: Any) -> Floats:
        """The scores or ratings of cases with these standard normal deviates."""
        scores = self._scores(z, positive, self._a)
        if self._cutoffs is None:
            return scores
        return np.searchsorted(self._cutoffs, scores).astype(np.float64) + 1


@dataclass(frozen=True, kw_only=True)
class BinaryTest:
    """A yes/no test's expected sensitivity, specificity or both, to plan from.

    In a reader study they are the means over readers.
    """

    sensitivity: float | None = None
    specificity: float | None = None

    def __post_init__(self) -> None:
        if self.sensitivity is None and self.specificity is None:
            raise DataError("Give a BinaryTest a sensitivity, a specificity or both.")
        for name, value in vars(self).items():
            if value is not None:
                checks.probability(value, name)


@dataclass(frozen=True, kw_only=True)
class ReaderVariability:
    """How much readers differ, and how far they agree about cases.

    The defaults are the means of `in_real_studies()`, rounded. The two ranges are of AUCs,
    whatever index is planned for; but of the index itself for a sensitivity or a specificity. They
    are of readers' true values, free of the luck of one sample of cases.

    Parameters
    ----------
    reader_range
        From a very poor reader to a very good one: the range that holds 95% of readers.
    difference_range
        The same for a reader's difference between the conditions. If some gain nothing from the
        new modality and some gain 0.06, it is 0.06.
    reader_correlation
        Between two readers' scores for the same case in the same condition, within a class.
    cross_correlation
        The same where the conditions differ too. By default, `reader_correlation` times the
        correlation between conditions, as in the model of Roe and Metz.
    """

    reader_range: float = 0.14
    difference_range: float = 0.05
    reader_correlation: float = 0.5
    cross_correlation: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None or name != "cross_correlation":
                number_within(value, name, 0, MAX_CORRELATION)

    @staticmethod
    def in_real_studies() -> "pd.DataFrame":
        """What seven published studies had, for those who have nothing else to go on."""
        import pandas as pd

        return pd.read_csv(StringIO(_REAL_STUDIES))


def number_within(value: Any, name: str, least: float = 0, most: float = 1) -> None:
    if not (isinstance(value, int | float | np.number) and least <= value <= most):
        raise DataError(f"{name} is {value!r}; give one number from {least:g} to {most:g}.")


def roe_metz(
    normal: Callable[[Any], Floats], variances: Values, shapes: Sequence[tuple[int, ...]]
) -> Values:
    """A sum of independent normal effects. Each is shared along the axes where its shape has 1."""
    effects = zip(variances, shapes, strict=True)
    return sum(np.sqrt(variance) * normal(shape) for variance, shape in effects)


def _truth(n_negative: int, n_positive: int) -> Any:
    checks.whole_number(n_negative, "n_negative", 1, _MAX_CASES)
    checks.whole_number(n_positive, "n_positive", 1, _MAX_CASES)
    return np.repeat([False, True], [n_negative, n_positive])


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
    number_within(correlation, "correlation")
    number_within(unread, "unread")
    number_within(cluster_correlation, "cluster_correlation")
    checks.whole_number(cluster_size, "cluster_size", 1, _MAX_CASES)
    generator, truth = np.random.default_rng(rng), _truth(n_negative, n_positive)

    def deviates(count: int) -> Floats:
        shapes = (1, count), (len(populations), count)
        return roe_metz(generator.standard_normal, (correlation, 1 - correlation), shapes)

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
    variances = checks.numbers([*case_variances, *reader_variances], "The variances")
    if len(variances) != 6 or variances.min() < 0 or not np.isclose(variances[:4].sum(), 1):
        raise DataError("Give four case variances that sum to 1, and two reader variances.")
    if not modalities:
        raise DataError("Give a Population for each modality.")
    checks.whole_number(n_readers, "n_readers", 1, 10_000)
    generator, truth = np.random.default_rng(rng), _truth(n_negative, n_positive)
    t, r, c = len(modalities), n_readers, len(truth)
    normal = generator.standard_normal
    z = roe_metz(normal, variances[:4], [(1, 1, c), (t, 1, c), (1, r, c), (t, r, c)])
    z += roe_metz(normal, variances[4:], [(1, r, 2), (t, r, 2)])[..., truth.astype(np.intp)]
    places = np.indices(z.shape).reshape(3, -1)
    ratings = np.ravel([each.rate(rows, truth) for each, rows in zip(modalities, z, strict=True)])
    return study_of(*places + 1, truth[places[2]], ratings)


def study_of(*columns: Values) -> Study:
    """From each reading's modality, reader, case, truth and rating."""
    import pandas as pd

    names = "modality", "reader", "case", "truth", "rating"
    return Study.from_frame(pd.DataFrame(dict(zip(names, columns, strict=True))), missing="")
