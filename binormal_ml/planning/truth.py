"""The truth behind a planned study: what its variances would be, and studies drawn from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from binormal_ml.arrays import Booleans, Floats
from binormal_ml.curves.indices import Index
from binormal_ml.fitting.models import CurveModel
from binormal_ml.planning import conditions as cases
from binormal_ml.planning.conditions import Condition
from binormal_ml.planning.formula import Variances
from binormal_ml.planning.variability import ReaderPopulation

#: Expected tables are made for a study of this size. Nothing depends on it.
NOMINAL_CASES = 10_000


class Correlations(NamedTuple):
    """Of a case's deviates in two readings. Each has an entry a class."""

    #: One reader, two conditions; two readers, one condition; and both different.
    conditions: Floats
    readers: Floats
    cross: Floats

    @classmethod
    def of(
        cls, conditions: Floats | float, readers: float = 0.0, cross: Floats | float = 0.0
    ) -> "Correlations":
        return cls(*(np.full(2, 1.0) * r for r in (conditions, readers, cross)))

    def parts(self) -> Floats:
        """The variances of Roe and Metz: case, condition × case, reader × case, and error."""
        error = 1 - self.conditions - self.readers + self.cross
        return np.array(
            [self.cross, self.readers - self.cross, self.conditions - self.cross, error]
        )


@dataclass(frozen=True, eq=False)
class Truth:
    conditions: tuple[Condition, ...]
    correlations: Correlations
    #: None for a study of one reader.
    readers: ReaderPopulation | None = None

    def draw(
        self, positive: Booleans, n_readers: int, fixed: bool, generator: np.random.Generator
    ) -> Floats:
        """(conditions, readers, cases) ratings."""
        t, r, c = len(self.conditions), n_readers, len(positive)
        deviations = np.sqrt(np.maximum(self.correlations.parts(), 0))[:, positive.astype(np.intp)]
        z = np.zeros((t, r, c))
        for deviation, shape in zip(deviations, [(c,), (t, 1, c), (r, c), (t, r, c)], strict=True):
            z += deviation * generator.standard_normal(shape)
        if self.readers is not None:
            z += self.readers.draw(r, fixed, generator)[..., np.newaxis] * (positive - 0.5)
        pairs = zip(self.conditions, z, strict=True)
        return np.array([condition.rate(deviates, positive) for condition, deviates in pairs])


@dataclass(frozen=True, eq=False)
class Moments:
    """The large-sample moments of an index, as one kind of curve estimates it, over readers."""

    truth: Truth
    index: Index
    model: CurveModel
    positive_share: float
    #: The largest correlation for which variances will be asked.
    reach: float

    @cached_property
    def _readers(self) -> tuple[Floats, Floats]:
        if self.truth.readers is None:
            return np.zeros((len(self.truth.conditions), 1)), np.ones(1)
        return self.truth.readers.quadrature()

    @cached_property
    def _class_sizes(self) -> Floats:
        return NOMINAL_CASES * np.array([1 - self.positive_share, self.positive_share])

    def expected_counts(self, condition: int) -> Floats:
        """(2, readers, K)."""
        shares = self.truth.conditions[condition].shares(self._readers[0][condition])
        return shares * self._class_sizes[:, np.newaxis, np.newaxis]

    @cached_property
    def _values(self) -> Floats:
        return np.array(
            [
                self.model.evaluate([self.index], self.expected_counts(i), each.scale)[0][:, 0]
                for i, each in enumerate(self.truth.conditions)
            ]
        )

    @property
    def means(self) -> Floats:
        """Each condition's index."""
        return self._values @ self._readers[1]

    @cached_property
    def _expansions(self) -> tuple[Floats, Floats]:
        """For each condition, class and reader: an influence's variance, and its coefficients."""
        variances, coefficients = [], []
        for i, (each, shifts) in enumerate(
            zip(self.truth.conditions, self._readers[0], strict=True)
        ):
            effects = cases.influences(self.index, self.model, self.expected_counts(i), each.scale)
            shares, terms = each.shares(shifts), cases.terms_for(self.reach)
            variances.append(np.sum(shares * cases.centred(effects, shares) ** 2, axis=-1))
            coefficients.append(
                cases.hermite_coefficients(each.thresholds_at(shifts), effects, terms)
            )
        return np.array(variances), np.array(coefficients)

    def variances(self, correlations: Correlations) -> Variances:
        """Of the first condition less the second, or of the only one."""
        weights, (variances, coefficients) = self._readers[1], self._expansions
        results = self._values[0] if len(variances) == 1 else self._values[0] - self._values[1]
        between = weights @ (results - weights @ results) ** 2
        # Two readers are independent, so their covariance is that of two average readers.
        average = weights @ coefficients
        total = np.sum(variances @ weights, axis=0)
        shared = cases.mehler(np.sum(average**2, axis=0), correlations.readers)
        if len(variances) == 2:
            same_reader = weights @ (coefficients[0] * coefficients[1])
            total -= 2 * cases.mehler(same_reader, correlations.conditions)
            shared -= 2 * cases.mehler(average[0] * average[1], correlations.cross)
        return Variances(float(between), np.maximum(total - shared, 0), shared)
