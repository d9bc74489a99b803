"""The truth behind a planned study: what its variances would be, and studies drawn from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Booleans, Floats
from binormal_ml.curves.geometry import density
from binormal_ml.curves.indices import Index
from binormal_ml.fitting.models import CurveModel
from binormal_ml.inference.distributions import root
from binormal_ml.planning import conditions as cases
from binormal_ml.planning.conditions import Condition
from binormal_ml.planning.formula import Design, Variances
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
        cls, conditions: Floats | float, readers: Floats | float = 0.0, cross: Floats | float = 0.0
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
    #: The place of a condition that is an algorithm, whose one score serves every reader.
    algorithm: int | None = None

    def reversed(self) -> "Truth":
        """With the two conditions in the other order."""
        algorithm = None if self.algorithm is None else 1 - self.algorithm
        readers = self.readers and self.readers.reversed()
        return Truth(self.conditions[::-1], self.correlations, readers, algorithm)

    def draw(
        self,
        design: Design,
        n_studies: int,
        n_readers: int,
        positive: Booleans,
        generator: np.random.Generator,
    ) -> Floats:
        """(conditions, studies, readers, cases) ratings."""
        t, r, c = len(self.conditions), n_readers, len(positive)
        given, group = self.correlations, positive.astype(np.intp)
        of_readers = given if self.algorithm is None else Correlations.of(0.0, given.readers)
        spreads = root(of_readers.parts())[:, group]

        def effect(spread: Floats, conditions: int, readers: int) -> Floats:
            shape = conditions, n_studies, readers, c
            return spread * generator.standard_normal(shape) if spread.any() else np.zeros(shape)

        shared = effect(spreads[0], 1, 1) + effect(spreads[1], t, 1)
        own = effect(spreads[2], 1, r) + effect(spreads[3], t, r)
        shared_spread = np.hypot(spreads[0], spreads[1])
        if (i := self.algorithm) is not None:  # it follows what the readers have in common
            pull = given.cross[group] / np.maximum(given.readers[group], 1e-9)
            rest = effect(root(1 - (pull * shared_spread) ** 2), 1, 1)[0]
            shared[i], own[i] = pull * shared[1 - i] + rest, 0
        if design.cases == "fixed":
            shared = shared_spread * _normal_scores(shared, positive)
        z = shared + own
        if self.readers is not None:
            shifts = self.readers.draw((n_studies, r), design.readers == "fixed", generator)
            z += shifts[..., np.newaxis] * (positive - 0.5)
        pairs = zip(self.conditions, z, strict=True)
        return np.array([condition.rate(deviates, positive) for condition, deviates in pairs])


def _normal_scores(effects: Floats, positive: Booleans) -> Floats:
    """Fixed cases are all that matter, so the true values must be those of these very cases. Each
    class keeps its order of difficulty, and is spread exactly as its population is."""
    scores = np.empty_like(effects)
    for members in (~positive, positive):
        ranks = effects[..., members].argsort(axis=-1).argsort(axis=-1)
        edges = ndtri(np.linspace(0, 1, members.sum() + 1))
        slice_means = -np.diff(density(edges))
        scores[..., members] = (slice_means / slice_means.std())[ranks]
    return scores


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

    @property
    def influence_variances(self) -> Floats:
        """(conditions, classes): of an average reader's index, for one case of that class."""
        return self._expansions[0] @ self._readers[1]

    def variances(self, correlations: Correlations) -> Variances:
        """Of the first condition less the second, or of the only one."""
        weights, coefficients = self._readers[1], self._expansions[1]
        alone = self.influence_variances
        results = self._values[0] if len(alone) == 1 else self._values[0] - self._values[1]
        between = weights @ (results - weights @ results) ** 2
        # Two readers are independent, so their covariance is that of two average readers.
        average = weights @ coefficients
        agreed = cases.mehler(average**2, correlations.readers)
        if (i := self.truth.algorithm) is not None:
            agreed[i] = alone[i]
        total, shared = alone.sum(axis=0), agreed.sum(axis=0)
        if len(alone) == 2:
            same_reader = weights @ (coefficients[0] * coefficients[1])
            total -= 2 * cases.mehler(same_reader, correlations.conditions)
            shared -= 2 * cases.mehler(average[0] * average[1], correlations.cross)
        return Variances(float(between), np.maximum(total - shared, 0), shared)
