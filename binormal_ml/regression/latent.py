"""The latent normal model behind a regression, and the search for its maximum.

Here each class has its own coefficients on standardised columns: an intercept and the location
columns for μ, then an intercept and the scale columns for ln σ. The negatives' two intercepts stay
at 0, which gives the latent axis its origin and its unit. `coefficients` has the users' form.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import ndtri

from binormal_ml.arrays import Floats
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.inference.distributions import block_diagonal
from binormal_ml.kernels.rows import STATUSES, Status
from binormal_ml.regression.design import Covariates, Design
from binormal_ml.regression.formulas import Term
from binormal_ml.regression.sample import Sample

if TYPE_CHECKING:
    from binormal_ml.kernels.likelihoods.regression import Problem

#: The expected information has a term for each reading in each category. Past this many, it is
#: taken over fewer cutoffs, but never under `_FEWEST_CUTOFFS`.
_MAX_CELLS, _FEWEST_CUTOFFS = 4_000_000, 100


class Climb(NamedTuple):
    """Where a search ended, with the kernel's workspace as it was there."""

    status: Status
    log_likelihood: float
    iterations: int
    coefficients: Floats
    cutoffs: Floats
    problem: "Problem"

    @property
    def information(self) -> Floats:
        """The observed information of the coefficients, with the cutoffs profiled out."""
        return _symmetric(self.problem.corner)

    @property
    def precision(self) -> Floats:
        """Each reading's 1/σ."""
        from binormal_ml.kernels.likelihoods.regression import PRECISION

        return self.problem.cells[PRECISION]

    @property
    def gradient(self) -> Floats:
        return self.problem.corner[-1, :-1]


class CurveRows(NamedTuple):
    """The curves at some covariates."""

    curves: BinormalCurve
    #: (rows, 2, coefficients): the derivatives of a and b.
    jacobian: Floats
    #: Of the negatives on the latent axis.
    mean: Floats
    spread: Floats


def _symmetric(corner: Floats) -> Floats:
    lower = corner[:-1, :-1]
    return lower + lower.T - np.diag(lower.diagonal())


def _joined(location: Floats, scale: Floats) -> Floats:
    """A row a reading, with the two intercepts."""
    rows = np.ones((location.shape[1], len(location) + len(scale) + 2))
    rows[:, 1 : len(location) + 1], rows[:, len(location) + 2 :] = location.T, scale.T
    return rows


@dataclass(frozen=True, eq=False)
class LatentModel:
    sample: Sample
    location: Design
    scale: Design
    #: The sample's standardised columns, a row a reading.
    rows: Floats

    @classmethod
    def of(
        cls, sample: Sample, location: tuple[Term, ...], scale: tuple[Term, ...]
    ) -> "LatentModel":
        (first, means), (second, spreads) = Design.of(location, sample), Design.of(scale, sample)
        return cls(sample, first, second, _joined(means, spreads))

    @property
    def locations(self) -> int:
        """A class's coefficients of μ. It is also the place of its intercept of ln σ."""
        return len(self.location.columns) + 1

    @property
    def width(self) -> int:
        """A class's coefficients."""
        return self.rows.shape[1]

    @property
    def has_terms(self) -> bool:
        return self.width > 2

    @cached_property
    def free(self) -> Floats:
        """A unit row for each coefficient that is estimated."""
        return np.eye(2 * self.width)[[j for j in range(1, 2 * self.width) if j != self.locations]]

    @cached_property
    def centred(self) -> Floats:
        """The matrix that turns the coefficients into those of the columns in their own units,
        with intercepts at the columns' means."""
        block, split = np.eye(self.width), self.locations
        block[1:split, 1:split] = self.location.whitening.T
        block[split + 1 :, split + 1 :] = self.scale.whitening.T
        return block_diagonal([block, block])

    def rows_at(self, covariates: Covariates, count: int) -> Floats:
        return _joined(self.location.at(covariates, count), self.scale.at(covariates, count))

    def curves(self, coefficients: Floats, rows: Floats) -> CurveRows:
        """a = (μ₁ − μ₀)/σ₁ and b = σ₀/σ₁."""
        split, by_class = self.locations, coefficients.reshape(2, -1)
        x, z = rows[:, :split], rows[:, split:]
        mean, spread = by_class[:, :split] @ x.T, np.exp(by_class[:, split:] @ z.T)
        a, b = (mean[1] - mean[0]) / spread[1], spread[0] / spread[1]
        jacobian = np.zeros((len(rows), 2, 2, self.width))
        jacobian[:, 0, 1, :split] = x / spread[1, :, np.newaxis]
        jacobian[:, 0, 0, :split] = -jacobian[:, 0, 1, :split]
        jacobian[:, 0, 1, split:] = -a[:, np.newaxis] * z
        jacobian[:, 1, 0, split:] = b[:, np.newaxis] * z
        jacobian[:, 1, 1, split:] = -jacobian[:, 1, 0, split:]
        flat = jacobian.reshape(len(rows), 2, -1)
        return CurveRows(BinormalCurve(a, b), flat, mean[0], spread[0])

    def _problem(self, basis: Floats, n_cutoffs: int) -> "Problem":
        from binormal_ml.kernels.likelihoods.regression import CELL_ROWS, Problem

        sample, size = self.sample, 2 * self.width
        return Problem(
            design=self.rows,
            locations=self.locations,
            group=sample.truth.astype(np.int64),
            category=sample.category.astype(np.int64),
            weight=sample.weight,
            basis=np.ascontiguousarray(basis),
            cells=np.empty((CELL_ROWS, len(self.rows))),
            band=np.empty((n_cutoffs + 2, size + 3)),
            corner=np.zeros((size + 1, size + 1)),
            reduced=np.empty((len(basis) + 1, len(basis) + 1)),
        )

    def start(self) -> tuple[Floats, Floats]:
        """Two normals of equal spread, from the pooled normal scores; no covariate matters."""
        counts = self.sample.counts[:, self.sample.used]
        sizes, pooled = counts.sum(axis=1), counts.sum(axis=0)
        below = np.cumsum(pooled) / sizes.sum()
        scores = ndtri(below - pooled / (2 * sizes.sum()))
        means = counts @ scores / sizes
        spread = np.sqrt(max(1 - sizes @ means**2 / (pooled @ scores**2), 0.1))
        coefficients = np.zeros(2 * self.width)
        coefficients[self.width] = (means[1] - means[0]) / spread
        return coefficients, (ndtri(below[:-1]) - means[0]) / spread

    def climb(self, coefficients: Floats, cutoffs: Floats, basis: Floats | None = None) -> Climb:
        """Maximise the likelihood from a start, moving the coefficients along `basis`'s rows."""
        from binormal_ml.kernels import newton
        from binormal_ml.kernels.likelihoods import regression

        problem = self._problem(self.free if basis is None else basis, len(cutoffs))
        size = len(coefficients)
        points = np.zeros((4, size + len(cutoffs)))
        points[newton.TRIAL, :size], points[newton.TRIAL, size:] = coefficients, cutoffs
        status, value, iterations = regression.fit(problem, self.sample.counts.sum(), points)
        best = points[newton.BEST].copy()
        return Climb(
            STATUSES[int(status)], value, int(iterations), best[:size], best[size:], problem
        )

    def inverse(self, information: Floats) -> Floats:
        """With zeros for the two coefficients that are fixed."""
        return self.free.T @ np.linalg.inv(self.free @ information @ self.free.T) @ self.free

    def expected_information(self, climb: Climb) -> Floats:
        from binormal_ml.kernels.likelihoods import regression

        cutoffs, most = climb.cutoffs, max(_MAX_CELLS // len(self.rows), _FEWEST_CUTOFFS)
        if len(cutoffs) > most:  # evenly spaced normal scores, so that the tails keep their part
            edge = ndtri(1 / (len(cutoffs) + 1))
            scores = ndtri(np.arange(1, len(cutoffs) + 1) / (len(cutoffs) + 1))
            places = np.searchsorted(scores[:-1], np.linspace(edge, -edge, most))
            cutoffs = cutoffs[np.unique(places)]
        problem = self._problem(self.free, len(cutoffs))
        regression.expected_information(problem, np.concatenate([climb.coefficients, cutoffs]))
        return _symmetric(problem.corner)

    def influence(self, climb: Climb, inverse: Floats) -> Floats:
        """The effect on each coefficient of each case or cluster, with all its readings."""
        from binormal_ml.kernels.likelihoods import regression as kernel

        sample, cells, carried = self.sample, climb.problem.cells, climb.problem.band
        by_lower = -cells[kernel.PRECISION] * cells[kernel.AT_LOWER]
        by_upper = cells[kernel.PRECISION] * cells[kernel.AT_UPPER]
        by_spread = cells[kernel.LOWER] * cells[kernel.AT_LOWER]
        by_spread -= cells[kernel.UPPER] * cells[kernel.AT_UPPER]
        group, sizes = sample.truth.astype(np.intp), sample.counts.sum(axis=1)
        scores = []
        for j in range(2 * self.width):
            owner, column = divmod(j, self.width)
            slope = -(by_lower + by_upper) if column < self.locations else by_spread
            score = np.where(group == owner, slope * self.rows[:, column], 0.0)
            score -= by_lower * carried[sample.category, j]
            score -= by_upper * carried[sample.category + 1, j]
            # The classes' sizes are fixed by design, so their mean scores are not random.
            score -= (np.bincount(group, score * sample.weight) / sizes)[group]
            scores.append(sample.by_unit(score))
        return inverse @ np.array(scores)

    def between_cases(self, design: Design) -> list[bool]:
        """Its columns, less those for readers and conditions if these vary within a case."""
        return [column.of_cases or self.sample.unit is None for column in design.columns]

    def leverage(self) -> Floats:
        """Of each case or cluster, in least squares within its class: for μ, plus for ln σ."""
        sample, leverage = self.sample, np.zeros(len(self.rows))
        for design, first in ((self.location, 0), (self.scale, self.locations)):
            standardised = self.rows[:, first + 1 : first + 1 + len(design.columns)]
            columns = standardised @ np.linalg.inv(design.whitening)[self.between_cases(design)].T
            for members in (~sample.truth, sample.truth):
                root = np.sqrt(sample.weight[members])[:, np.newaxis]
                axes = np.linalg.qr(np.hstack([root, root * columns[members]]))[0]
                leverage[members] += np.sum((axes / root) ** 2, axis=1)
        return sample.by_unit(leverage)
