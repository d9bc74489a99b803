"""How readers differ: as a clinician would guess it, and as a distribution to draw them from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri, roots_hermitenorm

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.geometry import bivariate_ndtr
from binormal_ml.curves.indices import Index
from binormal_ml.data import checks
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import CurveModel
from binormal_ml.planning.conditions import Condition
from binormal_ml.planning.formula import solve

if TYPE_CHECKING:
    import pandas as pd

MAX_CORRELATION = 0.99
#: The range that holds 95% of normal values, in standard deviations.
RANGE_IN_SD = 2 * 1.959964
_SHIFTS = np.linspace(-6, 6, 241)
#: Quadrature points for a reader's skill, and for its difference between the conditions.
_NODES = (5, 3)


class RealStudy(NamedTuple):
    study: str
    n_readers: int
    n_negative: int
    n_positive: int
    area: float
    correlation: float
    reader_range: float
    difference_range: float
    reader_correlation: float
    cross_correlation: float


#: From the ratings as distributed with RJafroc 2.1.3, by validation/planning/real_studies.py.
REAL_STUDIES = (
    RealStudy("Van Dyke 1993", 5, 69, 45, 0.92, 0.63, 0.16, 0.08, 0.62, 0.48),
    RealStudy("Franken 1992", 4, 33, 67, 0.84, 0.64, 0.02, 0.00, 0.42, 0.44),
    RealStudy("Penedo 2005", 5, 48, 64, 0.82, 0.74, 0.21, 0.00, 0.57, 0.54),
    RealStudy("Zanca 2009", 4, 100, 100, 0.83, 0.53, 0.14, 0.00, 0.43, 0.40),
    RealStudy("Svahn 2011", 5, 96, 89, 0.79, 0.32, 0.14, 0.16, 0.60, 0.30),
    RealStudy("Thompson 2014", 9, 45, 47, 0.87, 0.40, 0.23, 0.12, 0.43, 0.24),
    RealStudy("Dobbins 2016", 5, 43, 115, 0.67, 0.46, 0.05, 0.00, 0.32, 0.21),
)


def checked_correlation(value: object, name: str) -> float:
    if not isinstance(value, int | float | np.number) or not 0 <= value <= MAX_CORRELATION:
        raise DataError(f"{name} is {value!r}; give a number from 0 to {MAX_CORRELATION}.")
    return float(value)


@dataclass(frozen=True, kw_only=True)
class ReaderVariability:
    """How much readers differ, and how far they agree about cases.

    The defaults are the means of `in_real_studies()`, rounded. The two ranges
    are of areas, whatever index is planned for; but of the index itself for `Sensitivity` and
    `Specificity`. They are of readers' true values, free of the luck of one sample of cases.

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
        for name in ("reader_range", "difference_range"):
            if getattr(self, name) != 0:
                checks.fraction(getattr(self, name), name)
        checked_correlation(self.reader_correlation, "reader_correlation")
        if self.cross_correlation is not None:
            checked_correlation(self.cross_correlation, "cross_correlation")

    @staticmethod
    def in_real_studies() -> "pd.DataFrame":
        """What seven published studies had, for those who have nothing else to go on."""
        import pandas as pd

        return pd.DataFrame(REAL_STUDIES)


@dataclass(frozen=True, eq=False)
class Response:
    """How a condition's index rises or falls as the classes are shifted apart."""

    values: Floats
    shifts: Floats

    @classmethod
    def of(cls, condition: Condition, index: Index, model: CurveModel) -> Self:
        values = condition.values(index, model, _SHIFTS)
        sign = 1 if index.higher_is_better else -1
        # Outward from no shift, since a fitted index can turn back where the classes cross.
        middle, signed = len(values) // 2, sign * values
        signed[middle:] = np.fmax.accumulate(signed[middle:])
        signed[middle::-1] = np.fmin.accumulate(signed[middle::-1])
        moving = np.diff(signed) > 0
        kept = np.r_[moving, False] | np.r_[False, moving]
        if not kept.any():
            raise DataError(f"The {index.label} is the same however good a reader is.")
        return cls(sign * signed[kept][::sign], _SHIFTS[kept][::sign])

    @property
    def span(self) -> float:
        return float(self.values[-1] - self.values[0])

    def share_of(self, value: float) -> float:
        return float(np.clip((value - self.values[0]) / self.span, 1e-9, 1 - 1e-9))

    def shift_for(self, values: Values) -> Values:
        return np.interp(values, self.values, self.shifts)

    def least_shift_for(self, value: float) -> float:
        """None is needed where an optimum is on a corner already, and is to stay there."""
        order = self.shifts.argsort()
        unshifted = np.interp(0, self.shifts[order], self.values[order])
        return 0.0 if abs(value - unshifted) < 1e-9 else float(self.shift_for(value))


@dataclass(frozen=True, eq=False)
class ReaderPopulation:
    """Readers' true values are normal on the probit scale of their range, and so stay within it."""

    responses: tuple[Response, ...]
    means: Floats
    #: On the probit scale: each condition's standard deviation, and their correlation.
    spreads: Floats
    correlation: float

    @classmethod
    def of(
        cls,
        responses: Sequence[Response],
        means: Sequence[float],
        deviations: Sequence[float],
        difference_deviation: float | None,
    ) -> Self:
        """With these means and standard deviations, in the index's own units. With none for the
        difference, a reader's values are unrelated."""
        shares = [r.share_of(mean) for r, mean in zip(responses, means, strict=True)]

        def covariance(i: int, j: int, latent: float) -> float:
            both = bivariate_ndtr(ndtri(shares[i]), ndtri(shares[j]), latent)
            return float(both - shares[i] * shares[j]) * responses[i].span * responses[j].span

        # s²/(1 + s²), where s is the spread on the probit scale.
        latent = np.array(
            [
                solve(lambda x, i=i: covariance(i, i, x) - deviations[i] ** 2, 0, 0.9)  # type: ignore[misc]
                for i in range(len(shares))
            ]
        )
        correlation = 1.0 if len(shares) == 1 else 0.0
        if len(shares) == 2 and difference_deviation is not None:
            wanted = sum(covariance(i, i, latent[i]) for i in range(2)) - difference_deviation**2
            correlation = solve(
                lambda r: 2 * covariance(0, 1, r * np.sqrt(latent.prod())) - wanted, -1, 1
            )
        return cls(tuple(responses), np.array(means), np.sqrt(latent / (1 - latent)), correlation)

    def _values(self, skill: Floats, contrast: Floats) -> Floats:
        """(conditions, readers), from two independent standard normal deviates a reader."""
        common, apart = np.sqrt((1 + self.correlation) / 2), np.sqrt((1 - self.correlation) / 2)
        values = []
        for i, (response, spread) in enumerate(zip(self.responses, self.spreads, strict=True)):
            centre = ndtri(response.share_of(self.means[i])) * np.hypot(1, spread)
            z = centre + spread * (common * skill + (-1) ** i * apart * contrast)
            values.append(response.values[0] + response.span * ndtr(z))
        return np.array(values)

    def _shifts(self, values: Floats) -> Floats:
        return np.array([r.shift_for(row) for r, row in zip(self.responses, values, strict=True)])

    def quadrature(self) -> tuple[Floats, Floats]:
        """The (conditions, readers) shifts of a few readers who stand for all, with weights."""
        (skill, first), (contrast, second) = map(roots_hermitenorm, _NODES)
        weights = np.outer(first, second).ravel()
        values = self._values(np.repeat(skill, len(contrast)), np.tile(contrast, len(skill)))
        return self._shifts(values), weights / weights.sum()

    def reversed(self) -> Self:
        return type(self)(
            self.responses[::-1], self.means[::-1], self.spreads[::-1], self.correlation
        )

    def draw(self, shape: tuple[int, int], fixed: bool, generator: np.random.Generator) -> Floats:
        """(conditions, studies, readers) shifts. Fixed readers are all who matter, so their means
        are the true ones."""
        values = self._values(*generator.standard_normal((2, *shape)))
        if fixed:
            values += self.means[:, np.newaxis, np.newaxis] - values.mean(axis=-1, keepdims=True)
        return self._shifts(values)
