"""The bivariate binormal likelihood of two conditions (Metz, Wang and Kronman 1984).

Parameters are a₁, b₁, a₂, b₂, each class's correlation as Fisher's z, then each condition's
cutoffs. A class's edges are x₀ = −∞ … x_K = ∞ for the first condition, then y₀ … y_L.
"""

import math
from typing import NamedTuple

from binormal_ml.arrays import Floats
from binormal_ml.kernels.bivariate import correlation, excess_grid, small_rectangle
from binormal_ml.kernels.compiler import inline, kernel
from binormal_ml.kernels.compiler.packs import (
    Mask,
    Real,
    any_lane,
    lane_count,
    lane_of,
    lane_view,
    where,
)
from binormal_ml.kernels.normal import (
    DENSITY,
    DEVIATE,
    TAIL,
    TAIL_ABOVE,
    TAIL_BELOW,
    between,
    density_and_tail,
    log,
    mills_ratio,
    tabulate,
)

CORRELATIONS, CUTOFFS = 4, 6
MAX_Z = 11.0
#: Planes of `grid`. For each class: Φ₂ − ΦΦ at each corner, and each cell's probability. For the
#: class in hand, at each corner: the density, the two conditional tails, and the sum of ±n/p.
EXCESS, PROBABILITY, JOINT_DENSITY, Y_GIVEN_X, X_GIVEN_Y, PULL = 0, 2, 4, 5, 6, 7
PLANES = 8
# Below this, a difference of Φ₂ has too few correct digits.
_SMALL_CELL = 2e-6


class Problem(NamedTuple):
    """A pair of tables with no empty category, and room to work on it.

    A class's row of `table` has its (K + 1) × (L + 1) cells in order. Row K or column L means not
    read in that condition, so such a cell spans that whole axis.
    """

    table: Floats
    rows: int
    columns: int
    edges: Floats  # (class, bivariate.EDGE_ROWS, edge)
    grid: Floats  # (plane, K + 1, L + 1)
    system: Floats  # the information's lower triangle, and in the last row the gradient


@inline
def parameter_count(problem: Problem) -> int:
    return CUTOFFS + problem.rows + problem.columns - 2


@inline
def prepare(problem: Problem) -> None:
    """Fill in the corners at infinity, which are the same for all tables of one size."""
    grid = problem.grid
    for i in range(problem.rows + 1):
        for j in range(problem.columns + 1):
            grid[EXCESS, i, j] = grid[EXCESS + 1, i, j] = grid[JOINT_DENSITY, i, j] = 0.0
            grid[Y_GIVEN_X, i, j] = TAIL_ABOVE if j else TAIL_BELOW
            grid[X_GIVEN_Y, i, j] = TAIL_ABOVE if i else TAIL_BELOW


@kernel
def tabulate_edges(problem: Problem, params: Floats, group: int) -> Mask:
    """Fill a class's edges, and say whether they are in order."""
    edges, ordered = problem.edges[group], True
    first, cutoff = 0, CUTOFFS
    for condition in range(2):
        a = params[2 * condition] if group else 0.0
        b = params[2 * condition + 1] if group else 1.0
        last, previous = first + (problem.columns if condition else problem.rows), -math.inf
        for edge in range(first + 1, last):
            edges[DEVIATE, edge] = z = b * params[cutoff] - a
            ordered &= z > previous
            previous, cutoff = z, cutoff + 1
        tabulate(edges, first, last)
        first = last + 1
    return ordered


@inline
def _extent(category: int, categories: int) -> tuple[int, int]:
    """The edges on either side of a category, or of the cases that were not read."""
    return (category, category + 1) if category < categories else (0, categories)


@kernel
def log_likelihood(problem: Problem, params: Floats) -> Real:
    table, rows, columns, grid = problem.table, problem.rows, problem.columns, problem.grid
    total, feasible = 0.0, True
    for group in range(2):
        z, edges, excess = params[CORRELATIONS + group], problem.edges[group], grid[EXCESS + group]
        feasible &= tabulate_edges(problem, params, group) & (abs(z) < MAX_Z)
        excess_grid(edges, rows, columns, z, feasible, excess)
        for i in range(rows + 1):
            x0, x1 = _extent(i, rows)
            row_share = between(edges[TAIL, x0], edges[TAIL, x1])
            for j in range(columns + 1):
                y0, y1 = _extent(j, columns)
                added = excess[x1, y1] - excess[x1, y0] - excess[x0, y1] + excess[x0, y0]
                column_share = between(edges[TAIL, rows + 1 + y0], edges[TAIL, rows + 1 + y1])
                grid[PROBABILITY + group, i, j] = p = row_share * column_share + added
                count = table[group, i * (columns + 1) + j]
                occupied = feasible & (count > 0.0)
                if any_lane(occupied):
                    small = occupied & (p < _SMALL_CELL)
                    if any_lane(small) and i < rows and j < columns:
                        p = _refine(problem, group, i, j, z, small)
                    feasible &= (p > 1e-290) | (count == 0.0)
                    total += where(occupied, count * log(p), 0.0)
    return where(feasible, total, -math.inf)


@kernel
def _refine(problem: Problem, group: int, i: int, j: int, z: Real, small: Mask) -> Real:
    """Find a cell's probability again where it is small."""
    probability, y = problem.grid[PROBABILITY + group], problem.rows + 1 + j
    for lane in range(lane_count(probability)):
        if lane_of(where(small, 1.0, 0.0), lane):
            edge = lane_view(problem.edges[group, DEVIATE], lane)
            p = small_rectangle(edge[i], edge[i + 1], edge[y], edge[y + 1], lane_of(z, lane))
            lane_view(probability, lane)[i, j] = p
    return probability[i, j]


@inline
def _tabulate_corners(problem: Problem, group: int, r: Real, over_s: Real) -> None:
    edges, grid = problem.edges[group], problem.grid
    for i in range(1, problem.rows):
        x, x_density = edges[DEVIATE, i], edges[DENSITY, i]
        for j in range(1, problem.columns):
            y, y_density = (
                edges[DEVIATE, problem.rows + 1 + j],
                edges[DENSITY, problem.rows + 1 + j],
            )
            given_x, grid[Y_GIVEN_X, i, j] = density_and_tail((y - r * x) * over_s)
            # The joint density factors in two ways, which saves an exponential.
            joint, deviate = x_density * given_x, (x - r * y) * over_s
            given_y = joint / (y_density + 1e-305)
            grid[X_GIVEN_Y, i, j] = math.copysign(given_y * mills_ratio(abs(deviate)), -deviate)
            grid[JOINT_DENSITY, i, j], grid[PULL, i, j] = joint * over_s, 0.0


@inline
def _design_totals(problem: Problem, group: int) -> tuple[Real, Real, Real]:
    """A class's cases that were read in both conditions, only the first and only the second."""
    both = only_first = only_second = 0.0
    counts, width = problem.table[group], problem.columns + 1
    for i in range(problem.rows):
        only_first += counts[i * width + problem.columns]
        for j in range(problem.columns):
            both += counts[i * width + j]
    for j in range(problem.columns):
        only_second += counts[problem.rows * width + j]
    return both, only_first, only_second


@inline
def _add_score(
    system: Floats, places: tuple[int, ...], score: tuple[Real, ...], count: Real, weight: Real
) -> None:
    """Add count · score to the gradient, and weight · score · scoreᵀ to the lower triangle."""
    for m in range(len(places)):
        system[len(system) - 1, places[m]] += count * score[m]
        weighted = weight * score[m]
        for n in range(len(places)):
            if n <= m:
                system[places[m], places[n]] += weighted * score[n]


@inline
def _add_cells(problem: Problem, group: int, s: Real, observed: Mask) -> None:
    """The gradient in a class's deviates, and the outer products of its cells' scores."""
    rows, columns, grid = problem.rows, problem.columns, problem.grid
    density = problem.edges[group, DENSITY]
    f, y_given, x_given, pull = grid[JOINT_DENSITY], grid[Y_GIVEN_X], grid[X_GIVEN_Y], grid[PULL]
    both, only_first, only_second = _design_totals(problem, group)
    for i in range(rows + 1):
        x0, x1 = _extent(i, rows)
        for j in range(columns + 1 if i < rows else columns):
            count, p = problem.table[group, i * (columns + 1) + j], grid[PROBABILITY + group, i, j]
            cases = only_second if i == rows else only_first if j == columns else both
            weight = where(observed, count, where((count > 0.0) | (p >= 1e-11), cases * p, 0.0))
            if not any_lane(weight > 0.0):
                continue
            y0, y1 = _extent(j, columns)
            inverse = where(weight > 0.0, 1.0 / p, 0.0)
            # By z, by the two edges in x, and by the two in y.
            score = (
                s * s * (f[x1, y1] - f[x1, y0] - f[x0, y1] + f[x0, y0]) * inverse,
                -density[x0] * between(y_given[x0, y0], y_given[x0, y1]) * inverse,
                density[x1] * between(y_given[x1, y0], y_given[x1, y1]) * inverse,
                -density[rows + 1 + y0] * between(x_given[x0, y0], x_given[x1, y0]) * inverse,
                density[rows + 1 + y1] * between(x_given[x0, y1], x_given[x1, y1]) * inverse,
            )
            # An infinite edge has no parameter, but what it adds to its neighbour's place is 0.
            x, y = CUTOFFS - 1, CUTOFFS + rows - 2
            places = (CORRELATIONS + group, x + x0, x + x1, y + y0, y + y1)
            _add_score(problem.system, places, score, count, weight)
            ratio = where(observed, count * inverse, 0.0)
            pull[x0, y0] += ratio
            pull[x1, y0] -= ratio
            pull[x0, y1] -= ratio
            pull[x1, y1] += ratio


@inline
def _add_curvature(problem: Problem, group: int, r: Real, s: Real) -> None:
    """What the observed information adds: −Σ (n/p)·∇²p, gathered by corner."""
    information, grid, z = problem.system, problem.grid, CORRELATIONS + group
    deviate = problem.edges[group, DEVIATE]
    for i in range(1, problem.rows):
        for j in range(1, problem.columns):
            x, y = CUTOFFS - 1 + i, CUTOFFS + problem.rows - 2 + j
            pull = grid[PULL, i, j] * grid[JOINT_DENSITY, i, j]
            y_rest = deviate[problem.rows + 1 + j] - r * deviate[i]
            x_rest = deviate[i] - r * deviate[problem.rows + 1 + j]
            information[x, x] += pull * r
            information[y, y] += pull * r
            information[y, x] -= pull
            information[x, z] += pull * x_rest
            information[y, z] += pull * y_rest
            information[z, z] += pull * (s * s * r - x_rest * y_rest)


@inline
def _add_edge_curvature(problem: Problem, group: int, factor: Real) -> None:
    system = problem.system
    for k in range(problem.rows + problem.columns - 2):
        edge = problem.edges[group, DEVIATE, k + (1 if k < problem.rows - 1 else 3)]
        system[CUTOFFS + k, CUTOFFS + k] += factor * edge * system[len(system) - 1, CUTOFFS + k]


@inline
def _chain_rule(problem: Problem, params: Floats, vector: Floats) -> None:
    """Turn derivatives by the positives' deviates bc − a into those by a, b and c."""
    first = CUTOFFS
    for condition in range(2):
        last = first + (problem.columns if condition else problem.rows) - 1
        by_a = by_b = 0.0
        for k in range(first, last):
            by_a -= vector[k]
            by_b += vector[k] * params[k]
            vector[k] *= params[2 * condition + 1]
        vector[2 * condition], vector[2 * condition + 1] = by_a, by_b
        first = last


@inline
def _positives_to_parameters(problem: Problem, params: Floats, observed: Mask) -> None:
    """Apply the chain rule to the information's rows, then its columns, and to the gradient."""
    information, size = problem.system, parameter_count(problem)
    gradient = information[len(information) - 1]
    for i in range(CUTOFFS, size):
        for j in range(CUTOFFS - 1, i):
            information[j, i] = information[i, j]
    for i in range(CUTOFFS - 1, size):
        _chain_rule(problem, params, information[i])
    for k in range(CUTOFFS, size):
        a = 0 if k < CUTOFFS + problem.rows - 1 else 2
        for j in range(CORRELATIONS):
            information[a, j] -= information[k, j]
            information[a + 1, j] += information[k, j] * params[k]
        for j in range(k + 1):
            information[k, j] *= params[a + 1]
        information[k, a + 1] -= where(observed, gradient[k], 0.0)  # ∂²(bc)/∂b∂c
    _chain_rule(problem, params, gradient)


@kernel
def assemble(problem: Problem, params: Floats, observed: Mask) -> None:
    """Fill the system with the gradient, and the observed or the expected information."""
    system, size = problem.system, parameter_count(problem)
    for i in range(size + 1):
        system[len(system) - 1, i] = 0.0
        for j in range(size + 1):
            system[i, j] = 0.0
    # Positives first: the chain rule must not touch the negatives' terms, which need none.
    for group in range(1, -1, -1):
        r, s = correlation(params[CORRELATIONS + group])
        _tabulate_corners(problem, group, r, 1.0 / s)
        # Φ″(x) = −x·φ(x) adds x times this class's own gradient to the diagonal.
        _add_edge_curvature(problem, group, where(observed, -1.0, 0.0))
        _add_cells(problem, group, s, observed)
        _add_edge_curvature(problem, group, where(observed, 1.0, 0.0))
        if any_lane(observed):
            _add_curvature(problem, group, r, s)
        if group:
            _positives_to_parameters(problem, params, observed)
