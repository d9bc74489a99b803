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
from scipy.special import ndtr, ndtri, roots_hermitenorm

from binormal_ml.arrays import Floats, Values
from binormal_ml.curves.geometry import bivariate_ndtr
from binormal_ml.curves.indices import Index
from binormal_ml.data.scale import Scale
from binormal_ml.fitting.models import curve_model
from binormal_ml.planning.simulate import Population, roe_metz
from binormal_ml.text import series

#: Continuous scores have so many thresholds, out to ±4.5 in each class. Ratings have fewer.
_NARROW, _REACH = 101, 4.5
#: Expected tables are of so many cases per class, so that one case more is a small change.
_MANY = 1e5
_SHIFTS = np.linspace(-6, 6, 401)
#: Gauss-Hermite readers who stand for all: each one's skill, contrast and weight.
_NODES, _MASSES = roots_hermitenorm(7)
_READERS = np.array(list(product(_NODES, repeat=2))).T
_WEIGHTS = np.outer(_MASSES, _MASSES).ravel() / (2 * np.pi)


class Variances(NamedTuple):
    """The parts of the variance of one reader's result: a difference, or one curve's index."""

    #: Of the readers' true results.
    between_readers: float
    #: From one negative and from one positive case: the part that is a reader's own, and the part
    #: that is common to all who read the case.
    unshared: Floats
    shared: Floats


def thresholds_of(population: Population) -> Floats:
    """(2, K − 1): on the negatives' deviate, and on the positives'."""
    curve = population.curve(grouped=True)
    points = np.clip([curve.fpf, curve.tpf], 1e-14, 1 - 1e-14)[:, -2:0:-1]
    thresholds = np.maximum.accumulate(-ndtri(points), axis=1)
    if population.categories:
        return thresholds
    along = np.clip(thresholds, -_REACH, _REACH).sum(axis=0)
    steps = np.linspace(along[0], along[-1], _NARROW + 2)[1:-1]
    return np.array([np.interp(steps, along, row) for row in thresholds])


def case_variances(conditions: Values, readers: Values, cross: Values) -> Floats:
    """Those of Roe and Metz, as (effects, 2 conditions, classes), from a case's correlations.

    They are between one reader's two conditions, between two readers in one condition, and where
    both differ. The effects are case, condition × case, reader × case and error.
    """
    parts = cross, readers - cross, conditions - cross, 1 - conditions - readers + cross
    return np.array([part + np.zeros((2, 2)) for part in parts]).round(12)


@dataclass(frozen=True, eq=False)
class Truth:
    #: For each condition; see `thresholds_of`.
    thresholds: list[Floats]
    index: Index
    model: str = "empirical"
    #: See `case_variances`.
    effects: Floats = field(default_factory=lambda: case_variances(0, 1, 0))
    #: For each condition: the mean reader's shift, and what skill and contrast each add to it.
    shifts: Floats = field(default_factory=lambda: np.zeros((2, 3)))

    def _shifted(self, condition: int, shifts: Values) -> Floats:
        """(2, shifts, K − 1) thresholds."""
        halves = np.outer([0.5, -0.5], shifts)[..., np.newaxis]
        return self.thresholds[condition][:, np.newaxis] + halves

    def _counts(self, condition: int, shifts: Values) -> Floats:
        shares = np.diff(ndtr(self._shifted(condition, shifts)), prepend=0, append=1)
        return _MANY * np.maximum(shares, 1e-14)

    def _index_of(self, counts: Floats) -> Floats:
        scale = Scale(np.arange(counts.shape[-1]))
        return curve_model(self.model).evaluate([self.index], counts, scale)[0][:, 0]

    @cached_property
    def _values(self) -> Floats:
        """(conditions, readers): what an endless study would find."""
        shifts = self.shifts[:, :1] + self.shifts[:, 1:] @ _READERS
        counts = (self._counts(i, shifts[i]) for i in range(len(self.thresholds)))
        return np.array(list(map(self._index_of, counts)))

    @property
    def means(self) -> tuple[float, ...]:
        return tuple((self._values @ _WEIGHTS).tolist())

    def moved(self, means: Values, spreads: Values, result_spread: float) -> Self:
        """With readers whose true values have these means and standard deviations.

        A reader's result is the difference between two conditions, or the value of one.
        """
        from scipy.optimize import least_squares

        count = len(means)
        tables = [self._index_of(self._counts(i, _SHIFTS)) for i in range(count)]

        def shifts(x: Floats) -> Floats:
            centre, spread, angle = x[:count], x[count:-1], x[-1]
            return np.c_[centre, spread * np.cos(angle), spread * np.sin(angle) * signs(count)]

        def misfit(x: Floats) -> Floats:
            readers = zip(shifts(x), tables, strict=True)
            values = np.array([np.interp(s[0] + s[1:] @ _READERS, _SHIFTS, t) for s, t in readers])
            found = _spread(np.vstack([values, signs(count) @ values]))
            # Where not all can be met, the means come first.
            return np.r_[100 * (values @ _WEIGHTS - means), found - np.r_[spreads, result_spread]]

        # Of equal values, as on a corner, the one that needs the least shift.
        distances = np.abs(tables - np.c_[list(means)]) + 1e-3 * np.abs(_SHIFTS)
        start = np.r_[_SHIFTS[distances.argmin(axis=1)], 0.2 * np.sign(spreads), 0.5]
        return replace(self, shifts=shifts(least_squares(misfit, start).x))

    @cached_property
    def influences(self) -> list[Floats]:
        """For each condition, (2, K): the effect on the mean reader's index of a case."""
        found = []
        for i in range(len(self.thresholds)):
            counts = self._counts(i, self.shifts[i, 0])
            one_more = np.eye(counts.size).reshape(-1, *counts.shape[::2]).swapaxes(0, 1)
            change = self._index_of(counts + one_more) - self._index_of(counts)
            found.append(_MANY * change.reshape(2, -1))
        return found

    def covariance(self, i: int, j: int, correlations: Values) -> Floats:
        """Of two readings' indices, from one case of each class whose deviates correlate so."""
        x, y = (self._shifted(k, self.shifts[k, 0]) for k in (i, j))
        x, r = x.swapaxes(1, 2), np.minimum(correlations, 1 - 1e-12).reshape(-1, 1, 1)
        # Hoeffding's identity, for two step functions.
        together = bivariate_ndtr(x, y, r) - ndtr(x) * ndtr(y)
        steps = np.diff(self.influences[i]), np.diff(self.influences[j])
        return np.einsum("gk,gkl,gl->g", steps[0], together, steps[1])

    def variances(self, effects: Floats) -> Variances:
        """With these `case_variances`. Those from cases are the mean reader's."""
        count, loadings = len(self.thresholds), np.sqrt(effects)
        total = shared = np.zeros(2)
        for i, j in product(range(count), repeat=2):
            # Two conditions have in common only the effects of case and of reader × case.
            terms = loadings[:, i] * loadings[:, j] * np.c_[[1, i == j, 1, i == j]]
            total = total + (-1) ** (i + j) * self.covariance(i, j, terms.sum(axis=0))
            shared = shared + (-1) ** (i + j) * self.covariance(i, j, terms[:2].sum(axis=0))
        between = _spread(signs(count) @ self._values) ** 2
        return Variances(float(between), np.maximum(total - shared, 0), np.maximum(shared, 0))

    def describe(self) -> str:
        """For a protocol, where the curves are binormal."""
        curves = []
        for i, mean in enumerate(self.means):
            cutoffs, others = self._shifted(i, self.shifts[i, 0])[:, 0]
            text = f"readings whose index is {mean:.4g}"
            if len(cutoffs) > 1:
                b, intercept = np.polyfit(cutoffs, others, 1)
                text = f"a binormal curve with a = {-intercept:.3f} and b = {b:.3f}"
            if 1 < len(cutoffs) < _NARROW:
                text += f", cut at {series(f'{c:z.2f}' for c in cutoffs)}"
            curves.append(text)
        return f"Studies were simulated from {'; and from '.join(curves)}."

    def correlations(self, paired: bool, has_readers: bool) -> list[str]:
        """For a protocol: those of the latent scores."""
        loadings, reader = np.sqrt(self.effects), self.effects[3].sum(axis=1).argmax()
        cross, same_reader = loadings[::2, 0] * loadings[::2, 1]
        kinds = [
            ("the two conditions", cross + same_reader, paired),
            ("two readers in one condition", self.effects[:2, reader].sum(axis=0), has_readers),
            ("two readers in different conditions", cross, paired and has_readers),
        ]
        parts = [
            f"{r0:.3g}{'' if r0 == r1 else f' (negatives) or {r1:.3g} (positives)'} between {kind}"
            for kind, (r0, r1), used in kinds
            if used
        ]
        return [f"A case's latent scores had a correlation of {series(parts)}."] if parts else []

    def draw(
        self, seed: list[int], shape: tuple[int, int], class_sizes: Values, fixed: str | None
    ) -> Floats:
        """For (studies, readers): ratings as (studies, conditions, readers, cases).

        With one seed, a larger study has the cases of a smaller one, so power rises smoothly.
        """
        (m, r), t, generator = shape, len(self.thresholds), np.random.default_rng(seed)
        # The conditions take their draws in an order of their own, so the order given is idle.
        keys = [each.round(6).tolist() for each in self.thresholds]
        order = -1 if (round(self.means[0] - self.means[-1], 6), keys[0]) > (0, keys[-1]) else 1

        def normal(shape: tuple[int, ...]) -> Floats:
            return generator.spawn(1)[0].standard_normal(shape)[:, :, ::order]

        readers = generator.standard_normal((m, 2, r))
        if fixed == "readers":  # they are all who matter, so their mean is the true one
            readers = _standardised(readers, -1)
        shifts = self.shifts[:t, :1] + self.shifts[:t, 1:] * (1, order) @ readers
        classes = []
        for group, c in enumerate(class_sizes):
            variances = self.effects[:, :t, group, np.newaxis]
            z = roe_metz(normal, variances[:2], [(c, m, 1, 1), (c, m, t, 1)])
            if fixed == "cases":  # likewise
                z = _standardised(z, 0) * np.sqrt(variances[0] + variances[1])
            if variances[2:].any():
                z = z + roe_metz(normal, variances[2:], [(c, m, 1, r), (c, m, t, r)])
            z = z + (group - 0.5) * shifts
            classes.append([self._rate(i, group, z[:, :, i]) for i in range(t)])
        return np.concatenate(classes, axis=1).transpose(2, 0, 3, 1)

    def _rate(self, condition: int, group: int, z: Floats) -> Floats:
        steps = self.thresholds[condition][group]
        if len(steps) < _NARROW:
            return sum((z > step for step in steps), np.zeros(z.shape, np.int8))
        return np.interp(z, steps, np.arange(len(steps))) + z - np.clip(z, steps[0], steps[-1])


def signs(count: int) -> Floats:
    """The weights of a result: first minus second, or the only condition."""
    return np.array([1.0, -1.0])[:count]


def _spread(values: Floats) -> Floats:
    return np.sqrt((values - (values @ _WEIGHTS)[..., np.newaxis]) ** 2 @ _WEIGHTS)


def _standardised(draws: Floats, axis: int) -> Floats:
    return (draws - draws.mean(axis, keepdims=True)) / (draws.std(axis, keepdims=True) + 1e-300)
