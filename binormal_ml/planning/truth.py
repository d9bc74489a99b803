"""The truth behind a planned study: its values, its large-sample variances, and draws from it.

A case has a standard normal deviate in each reading, and its rating is the number of its class's
thresholds that the deviate exceeds. Any population can be put so, whatever its curve. A better
reader shifts the two classes further apart.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import least_squares
from scipy.special import ndtr, ndtri, roots_hermitenorm
from scipy.stats import zscore

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.geometry import bivariate_ndtr
from binormal_ml.curves.indices import Index
from binormal_ml.data.scale import Scale
from binormal_ml.fitting.models import curve_model
from binormal_ml.planning.simulate import Population, roe_metz

#: Continuous scores have so many thresholds, out to ±4.5 in each class. Ratings have fewer.
NARROW, _REACH = 101, 4.5
#: Expected tables are of so many cases per class, so that one case fewer is a small change.
_MANY = 1e6
_SHIFTS = np.linspace(-6, 6, 401)
#: Gauss-Hermite readers who stand for all: each one's constant, skill, contrast and weight.
_NODES, _MASSES = roots_hermitenorm(7)
_READERS = np.transpose(list(product([1], _NODES, _NODES)))
_WEIGHTS = np.outer(_MASSES, _MASSES).ravel() / (2 * np.pi)


class Variances(NamedTuple):
    """The parts of the variance of one reader's result: a difference, or one curve's index."""

    #: Of the readers' true results.
    between_readers: float
    #: From one negative and from one positive case: the part that is a reader's own, and the part
    #: that is common to all who read the case.
    unshared: Values
    shared: Values


def thresholds_of(population: Population) -> Floats:
    """(2, K − 1): on the negatives' deviate, and on the positives'."""
    curve = population.curve(grouped=True)
    points = np.clip([curve.fpf, curve.tpf], 1e-14, 1 - 1e-14)[:, -2:0:-1]
    thresholds = np.maximum.accumulate(-ndtri(points), axis=1)
    if population.categories:
        return thresholds
    along = thresholds.clip(-_REACH, _REACH).sum(axis=0)
    steps = np.linspace(along.min(), along.max(), NARROW + 2)[1:-1]
    return np.array([np.interp(steps, along, row) for row in thresholds])


@dataclass(frozen=True, eq=False)
class Truth:
    #: For each condition; see `thresholds_of`.
    thresholds: list[Floats]
    index: Index
    model: str = "empirical"
    #: (3, classes), of a case's deviates: between one reader's two conditions, between two readers
    #: in one condition, and where both differ.
    correlations: Values = None
    #: For each condition: the mean reader's shift, and what skill and contrast each add to it.
    shifts: Floats = field(default_factory=lambda: np.zeros((2, 3)))
    #: The condition, if any, in which the first reader is an algorithm and there is no other.
    algorithm: int | None = None

    @property
    def signs(self) -> Floats:
        """The weights of a result: first minus second, or the only condition."""
        return np.array([1.0, -1.0])[: len(self.thresholds)]

    @property
    def is_grouped(self) -> bool:
        """Whether a plan's simulation groups continuous scores, into categories about 0.3 SD wide.
        A fit then loses under 1% of its information, and can be made in a batch."""
        return self.model != "empirical" and min(map(np.size, self.thresholds)) == 2 * NARROW

    @property
    def effects(self) -> Floats:
        """Roe and Metz's variances of case, condition × case, reader × case and error."""
        conditions, readers, cross = self.correlations
        parts = cross, readers - cross, conditions - cross, 1 - conditions - readers + cross
        return np.round(parts, 12)

    def shifted(self, condition: int, shifts: Values = None) -> Floats:
        """(2, shifts, K − 1) thresholds; by default the mean reader's."""
        halves = np.outer([0.5, -0.5], self.shifts[condition, 0] if shifts is None else shifts)
        return self.thresholds[condition][:, None] + halves[..., None]

    def _counts(self, condition: int, shifts: Values = None) -> Floats:
        return _MANY * np.diff(ndtr(self.shifted(condition, shifts)), prepend=0, append=1) + 1e-8

    def index_of(self, counts: Floats) -> Floats:
        """For (2, tables, K) counts."""
        scale = Scale(np.arange(counts.shape[-1]))
        return curve_model(self.model).evaluate([self.index], counts, scale)[0].ravel()

    def influences(self, counts: Floats, step: int) -> Floats:
        """In the shape of the counts: the change in the index, per share of its class, that one
        case more (step 1) or one fewer (step −1) makes."""
        _, m, k = counts.shape
        one_case = np.eye(2 * k).reshape(-1, 1, 2, k).swapaxes(0, 2)
        changed = np.maximum(counts[:, :, None] + step * one_case, 0)
        change = self.index_of(changed.reshape(2, -1, k)).reshape(m, 2, k).swapaxes(0, 1)
        return (change - self.index_of(counts)[:, None]) * (step * counts.sum(2)[..., None] + 1)

    @cached_property
    def _values(self) -> Floats:
        """(conditions, readers): what an endless study would find."""
        shifts = enumerate(self.shifts[: len(self.signs)] @ _READERS)
        return np.array([self.index_of(self._counts(*each)) for each in shifts])

    @property
    def means(self) -> list[float]:
        return (self._values @ _WEIGHTS).tolist()

    def moved(self, means: Values, spreads: Values, result_spread: float) -> Self:
        """With readers whose true values have these means and standard deviations.

        A reader's result is the difference between two conditions, or the value of one.
        """
        count, signs = len(means), self.signs
        tables = [self.index_of(self._counts(i, _SHIFTS)) for i in range(count)]

        def shifts(x: Floats) -> Floats:
            (centre, spread), angle = x[1:].reshape(2, count), x[0]
            return np.c_[centre, spread * np.cos(angle), spread * np.sin(angle) * signs]

        def misfit(x: Floats) -> Floats:
            values = list(map(np.interp, shifts(x) @ _READERS, [_SHIFTS] * count, tables))
            found = _spread(np.vstack([values, signs @ values]))
            # Where not all can be met, the means come first.
            return np.r_[100 * (values @ _WEIGHTS - means), found - [*spreads, result_spread]]

        # Of equal values, as on a corner, the one that needs the least shift.
        distances = abs(tables - np.c_[means]) + 1e-3 * abs(_SHIFTS)
        start = np.r_[0.5, _SHIFTS[distances.argmin(axis=1)], 0.2 * np.sign(spreads)]
        return replace(self, shifts=shifts(least_squares(misfit, start).x))

    @cached_property
    def _steps(self) -> list[Floats]:
        """For each condition, (2, 1, K − 1): how a case's influence changes at each threshold."""
        return [np.diff(self.influences(self._counts(i), 1)) for i in range(len(self.signs))]

    def covariance(self, i: int, j: int, correlations: Values) -> Floats:
        """Of two readings' indices, from one case of each class whose deviates correlate so."""
        x, y = self.shifted(i).swapaxes(1, 2), self.shifted(j)
        r = np.minimum(correlations, 1 - 1e-12).reshape(-1, 1, 1)
        # Hoeffding's identity, for two step functions.
        together = bivariate_ndtr(x, y, r) - ndtr(x) * ndtr(y)
        return np.sum(self._steps[i] @ together * self._steps[j], axis=(1, 2))

    def variances(self, correlations: Floats) -> Variances:
        """With these in place of its own. Those from cases are the mean reader's."""
        conditions, readers, cross = correlations
        total = shared = np.zeros(2)
        for i in range(len(self.signs)):
            total = total + self.covariance(i, i, 1)
            shared = shared + self.covariance(i, i, 1 if i == self.algorithm else readers)
        if len(self.signs) == 2:
            total -= 2 * self.covariance(0, 1, conditions)
            shared -= 2 * self.covariance(0, 1, cross)
        between = _spread(self.signs @ self._values) ** 2
        return Variances(between, *np.maximum([total - shared, shared], 0))

    def draw(self, seed: list[int], m: int, r: int, class_sizes: Values, fixed: str) -> Floats:
        """For m studies of r readers: ratings as (studies, conditions, readers, cases).

        With one seed, a larger study has the cases of a smaller one, so power rises smoothly. Half
        of the studies have the luck of the others reversed, which usually steadies their mean.
        """
        t, h, generator = len(self.signs), (m + 1) // 2, np.random.default_rng(seed)
        # The better condition takes the first draws, so that the order given changes nothing.
        order = -1 if self.means[0] < self.means[-1] - 1e-6 else 1

        def normal(shape: tuple[int, ...]) -> Floats:
            return generator.spawn(1)[0].standard_normal(shape)[:, :, ::order]

        readers = generator.standard_normal((h, 2, r))
        if fixed == "readers":  # they are all who matter, so their mean is the true one
            readers = np.nan_to_num(zscore(readers, -1))
        readers = self.shifts[:t, 1:] * (1, order) @ readers
        classes = []
        for group, (c, variances) in enumerate(zip(class_sizes, self.effects.T, strict=True)):
            z = roe_metz(normal, variances[:2], [(c, h, 1, 1), (c, h, t, 1)])
            if fixed == "cases":  # likewise
                z = np.nan_to_num(zscore(z)) * np.sqrt(variances[:2].sum())
            if variances[2:].any():
                z = z + roe_metz(normal, variances[2:], [(c, h, 1, r), (c, h, t, r)])
            z = z + (group - 0.5) * readers
            z = np.hstack([z, -z])[:, :m]
            classes.append([_rated(z[:, :, i], self.shifted(i)[group, 0]) for i in range(t)])
        return np.concatenate(classes, axis=1).transpose(2, 0, 3, 1)


def _rated(z: Floats, thresholds: Floats) -> Values:
    if len(thresholds) < NARROW:
        return sum((z > each for each in thresholds), np.int8(0))
    beyond = z - z.clip(thresholds[0], thresholds[-1])
    return np.interp(z, thresholds, np.arange(NARROW)) + beyond


def _spread(values: Floats) -> Values:
    return np.sqrt((values.T - values @ _WEIGHTS).T ** 2 @ _WEIGHTS)
