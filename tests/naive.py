"""Slow, obvious twins of the library's computations, in SciPy and mpmath."""

from itertools import pairwise

import mpmath
import numpy as np
from scipy import integrate, optimize
from scipy.special import ndtr, ndtri, xlogy
from statsmodels.tools.numdiff import approx_fprime


def edges(cutoffs):
    return np.r_[-np.inf, cutoffs, np.inf]


def binormal_cells(params):
    a, b, cutoffs = params[0], params[1], edges(params[2:])
    return np.diff([ndtr(cutoffs), ndtr(b * cutoffs - a)])


def proper_point(d_a, c, v):
    """FPF and TPF as Metz and Pan write them."""
    half = d_a * np.sqrt(1 + c * c) / 2
    return np.array(
        [
            ndtr(-(1 + s * c) * v + s * half) + ndtr(-(1 + s * c) * v + half / c) - (c > 0)
            for s in (-1, 1)
        ]
    )


def proper_cells(params):
    return -np.diff(proper_point(params[0], params[1], params[2:]), prepend=1, append=0)


_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(80)


def rectangles(x, y, r):
    """Each cell of a grid, as the integral over X of Y's conditional probability."""
    rows = []
    for low, high in pairwise(np.clip(x, -9, 9)):
        at = low + (high - low) * (_NODES + 1) / 2
        weights = _WEIGHTS * (high - low) / 2 * np.exp(-at * at / 2) / np.sqrt(2 * np.pi)
        rows.append(weights @ np.diff(ndtr((y - r * at[:, None]) / np.sqrt(1 - r * r))))
    return np.array(rows)


def paired_cells(params, rows):
    """(2, K + 1, L + 1); the last row and column are for cases read in one condition."""
    a1, b1, a2, b2, r0, r1 = params[:6]
    x, y = edges(params[6 : 5 + rows]), edges(params[5 + rows :])
    cells = np.ones((2, len(x), len(y)))
    for table, u, v, r in zip(cells, (x, b1 * x - a1), (y, b2 * y - a2), (r0, r1), strict=True):
        table[:-1, :-1] = rectangles(u, v, r)
        table[:-1, -1], table[-1, :-1] = np.diff(ndtr(u)), np.diff(ndtr(v))
    return cells


def log_likelihood(counts, cells):
    return xlogy(counts, cells).sum() if (cells >= 0).all() else -np.inf


def jacobian(function, params):
    flat = approx_fprime(
        np.array(params, float), lambda p: np.ravel(function(p)), 1e-5, centered=True
    )
    return flat.reshape(-1, len(params))


def expected_information(trials, cells_at, params):
    """`trials` is, for each cell, the number of cases that could have fallen in it."""
    slopes = jacobian(cells_at, params)
    return slopes.T * np.ravel(trials / cells_at(params)) @ slopes


def best_proper_likelihood(counts, rng, starts):
    """Search over d_a, c and the cutoffs' distances from their bound, from random points."""

    def loss(free):
        d_a, c = abs(free[0]), np.tanh(free[1])
        bound, steps = (
            d_a * np.sqrt(1 + c * c) / (4 * c),
            np.cumsum(np.exp(np.minimum(free[2:], 9))),
        )
        cells = proper_cells(np.r_[d_a, c, bound + steps if c < 0 else bound - steps[::-1]])
        return -log_likelihood(counts, np.maximum(cells, 1e-300))

    points = rng.normal(
        np.r_[1, 0, [-0.7] * (counts.shape[1] - 1)], 0.6, (starts, len(counts.T) + 1)
    )
    return -min(optimize.minimize(loss, point, method="L-BFGS-B").fun for point in points)


def precise_rectangle(x_low, x_high, y_low, y_high, z):
    """A bivariate normal probability, with correlation tanh z, to a relative accuracy."""
    r, s = mpmath.tanh(z), mpmath.sech(z)

    def height(x):
        low, high = (y_low - r * x) / s, (y_high - r * x) / s
        low, high = (-high, -low) if low > 0 else (low, high)
        return mpmath.npdf(x) * (mpmath.ncdf(high) - mpmath.ncdf(low))

    points = mpmath.linspace(max(x_low, -14), min(x_high, 14), 60)
    scale = max(map(height, points))  # quad's stopping rule is absolute
    return float(scale * mpmath.quad(lambda x: height(x) / scale, points, method="gauss-legendre"))


def precise_excess(x, y, z):
    """Φ₂(x, y; tanh z) − Φ(x)Φ(y), by Sheppard's integral over the angle."""

    def height(angle):
        return mpmath.exp(
            -(x * x + y * y - 2 * x * y * mpmath.sin(angle)) / mpmath.cos(angle) ** 2 / 2
        )

    with mpmath.workdps(25):
        x, y = mpmath.mpf(x), mpmath.mpf(y)
        angles = [mpmath.atan(mpmath.sinh(part)) for part in mpmath.linspace(0, z, 2 + int(abs(z)))]
        return float(mpmath.quad(height, angles, method="gauss-legendre") / (2 * mpmath.pi))


def binormal_height(a, b):
    return lambda fpf: ndtr(a + b * ndtri(fpf))


def proper_height(d_a, c):
    bound = d_a * np.sqrt(1 + c * c) / (4 * c)
    ends = (bound, 200) if c < 0 else (-200, bound)

    def height(fpf):
        v = optimize.brentq(lambda v: proper_point(d_a, c, v)[0] - fpf, *ends, xtol=1e-14)
        return proper_point(d_a, c, v)[1]

    return height


def integral(function, low, high, kinks=()):
    inside = [kink for kink in kinks if low < kink < high] or None
    return integrate.quad(function, low, high, points=inside, epsabs=1e-9, limit=200)[0]


def least_cost(fpf, tpf, slope):
    return min(np.min(slope * fpf - tpf), 0, slope - 1)


def pair_wins(truth, score):
    """For each positive and each negative: 1 if they are in order, and a half if tied."""
    return (1 + np.sign(score[truth == 1, None] - score[truth == 0])) / 2


def area(truth, score):
    read = ~np.isnan(score)
    return pair_wins(truth[read], score[read]).mean()


def area_influence(truth, score):
    """Each case's effect on the area; NaN where it was not read."""
    read, effect = ~np.isnan(score), np.full(len(score), np.nan)
    wins = pair_wins(truth[read], score[read])
    for group in (0, 1):
        effect[read & (truth == group)] = (wins.mean(axis=group) - wins.mean()) / wins.shape[
            1 - group
        ]
    return effect[:, None]


def fit_influence(truth, score, cells_at, params):
    """Each case's effect on the curve's parameters: the inverse information times its score."""
    read = ~np.isnan(score)
    category = np.unique(score[read], return_inverse=True)[1]
    information = expected_information(np.bincount(truth[read])[:, None], cells_at, params)
    scores = jacobian(lambda p: np.log(cells_at(p))[truth[read], category], params)
    effect = np.full((len(score), len(params)), np.nan)
    effect[read] = np.linalg.solve(information, scores.T).T
    return effect[:, :2]


def sandwich(truth, influences, cluster=None):
    """Centre within class, allow for the lost degree of freedom, and sum within cluster."""
    cluster = np.arange(len(truth)) if cluster is None else cluster
    effects = np.hstack(influences)
    for column in effects.T:
        for group in (0, 1):
            members = (truth == group) & ~np.isnan(column)
            units = len(set(cluster[members]))
            column[members] = (column[members] - column[members].mean()) * (1 - 1 / units) ** -0.5
    totals = np.array([np.nansum(effects[cluster == k], axis=0) for k in set(cluster)])
    return totals.T @ totals


def obuchowski(truth, scores, cluster):
    """The covariance of clustered areas: her S₁₀, S₀₁ and S₁₁ (Biometrics 1997;53:567)."""
    effects, names = np.hstack([area_influence(truth, score) for score in scores]), set(cluster)
    x, y = (
        np.array([effects[(cluster == k) & (truth == g)].sum(0) for k in names]) for g in (1, 0)
    )
    with_x, with_y = (len(set(cluster[truth == g])) for g in (1, 0))
    across = len(names) / (len(names) - 1) * (x.T @ y + y.T @ x)
    return with_x / (with_x - 1) * x.T @ x + with_y / (with_y - 1) * y.T @ y + across


def mover(values, limits, correlation):
    """Zou and Donner's limits for the first value less the second, from a row of limits each."""
    (first, second), ((l1, u1), (l2, u2)) = values, limits
    below, above = (
        np.sqrt(x**2 + y**2 - 2 * correlation * x * y)
        for x, y in ((first - l1, u2 - second), (u1 - first, second - l2))
    )
    return first - second - below, first - second + above


def leave_one_out(statistic, units):
    return np.array([statistic(units != unit) for unit in np.unique(units)])


def jackknife_covariance(values, strata):
    parts = [values[strata == stratum] for stratum in set(strata)]
    return sum((len(part) - 1) * np.cov(part.T, ddof=0) for part in parts)


def bca_limits(estimate, replicates, left_out, strata, level):
    """Efron and Tibshirani's (1993) interval, with their acceleration for several samples."""
    ties = np.isclose(replicates, estimate, rtol=0, atol=1e-10)
    bias = ndtri(np.mean(np.where(ties, 0.5, replicates < estimate)))
    parts = [left_out[strata == stratum] for stratum in set(strata)]
    u = np.concatenate([(len(part) - 1) / len(part) * (part.mean() - part) for part in parts])
    acceleration = np.sum(u**3) / (6 * np.sum(u**2) ** 1.5)
    z = bias + ndtri([(1 - level) / 2, (1 + level) / 2])
    return np.quantile(replicates, ndtr(bias + z / (1 - acceleration * z)))


def dorfman_berbaum_metz(values, left_out):
    """F and Hillis's df from the ANOVA of (modality, reader, case) pseudovalues."""
    t, r, c = left_out.shape
    pseudo = values[..., None] + (c - 1) * (left_out.mean(axis=2, keepdims=True) - left_out)

    def mean_square(*axes):
        effect = pseudo.mean(axis=tuple({0, 1, 2} - set(axes)), keepdims=True)
        for axis in axes:
            effect = effect - effect.mean(axis=axis, keepdims=True)
        df = np.prod([pseudo.shape[axis] - 1 for axis in axes])
        return np.sum(effect**2) * pseudo.size / effect.size / df

    error = mean_square(0, 1) + max(mean_square(0, 2) - mean_square(0, 1, 2), 0)
    return mean_square(0) / error, (error / mean_square(0, 1)) ** 2 * (t - 1) * (r - 1)


def probit_limits(value, error, critical, span=(0, 1)):
    """Symmetric in the normal deviate of the value's share of its range."""
    low, width = span[0], span[1] - span[0]
    z = ndtri((value - low) / width)
    reach = critical * error / width / (np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
    return low + width * ndtr([z - reach, z + reach])


def with_unseen(limits, value, cases, level=0.95):
    """A fraction's limits, if as many cases as could go unseen all scored 0, or 1."""
    unseen = 1 - ((1 - level) / 2) ** (1 / cases)
    return min(limits[0], (1 - unseen) * value), max(limits[1], (1 - unseen) * value + unseen)


def propagated_limits(first, second, correlation, conditions=(0, 0)):
    """The range of a difference as two estimates' own limits go round the 95% ellipse."""

    def limit(estimate, condition, z):
        ends = estimate.confidence_interval(max(2 * ndtr(abs(z)) - 1, 1e-9))
        return np.atleast_1d(ends[int(z > 0)])[condition]

    turn = np.linspace(0, 2 * np.pi, 120)
    x, y = ndtri(0.975) * np.array([np.cos(turn), np.sin(turn)])
    y = correlation * x + np.sqrt(1 - correlation**2) * y
    gaps = [
        limit(first, conditions[0], u) - limit(second, conditions[1], v)
        for u, v in zip(x, y, strict=True)
    ]
    return min(gaps), max(gaps)
