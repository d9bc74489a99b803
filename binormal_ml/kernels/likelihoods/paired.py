"""The bivariate binormal likelihood of two conditions (Metz, Wang and Kronman 1984).

Parameters are a₁, b₁, a₂, b₂, each class's correlation as Fisher's z, then each condition's
cutoffs. A class's edges are x₀ = −∞ … x_K = ∞ for the first condition, then y₀ … y_L.
"""

import math
from typing import NamedTuple

from binormal_ml.arrays import Floats, Integers
from binormal_ml.kernels.bivariate import excess_grid, small_rectangle
from binormal_ml.kernels.compile import inline, kernel
from binormal_ml.kernels.normal import INFINITE, between, exp, log, padded, tabulate

CORRELATIONS, CUTOFFS = 4, 6
MAX_Z = 11.0
#: Rows of `edges`, and of `conditionals`: Y's deviate given X at each corner, then X's given Y.
DEVIATE, DENSITY, TAIL = range(3)
#: Planes of `corners`: Φ₂ − ΦΦ; the density; the two conditional tails; and the sum of ±n/p.
EXCESS, JOINT_DENSITY, Y_GIVEN_X, X_GIVEN_Y, PULL = range(5)
#: Rows of `values`, with a column for each of `cells`.
COUNT, PROBABILITY, TERM = range(3)
# Below this, a difference of Φ₂ has too few correct digits.
_SMALL_CELL = 2e-6


class Problem(NamedTuple):
    """A pair of tables with no empty category, and room to work on it.

    `cells` (class, cell, 2) lists each cell's row and column, the occupied ones first. Row K or
    column L means not read in that condition.
    """

    rows: int
    columns: int
    occupied: Integers  # (class,)
    cells: Integers
    values: Floats  # (class, 3, cell)
    edges: Floats  # (class, 3, edge)
    conditionals: Floats  # (class, 3, corner)
    corners: Floats  # (class, 5, K + 1, L + 1)
    gradient: Floats
    blocks: Floats
    information: Floats  # the same memory as `blocks`, in two dimensions


@inline
def parameter_count(problem: Problem) -> int:
    return CUTOFFS + problem.rows + problem.columns - 2


@kernel
def tabulate_edges(problem: Problem, params: Floats, group: int) -> bool:
    """Fill a class's edges, and say whether they are in order."""
    edges = problem.edges[group]
    z = edges[DEVIATE]
    ordered = True
    edge, cutoff = 0, CUTOFFS
    for condition in range(2):
        a, b = (params[2 * condition], params[2 * condition + 1]) if group else (0.0, 1.0)
        z[edge] = -INFINITE
        for _ in range(problem.columns - 1 if condition else problem.rows - 1):
            z[edge + 1] = b * params[cutoff] - a
            ordered &= z[edge + 1] > z[edge]
            edge, cutoff = edge + 1, cutoff + 1
        z[edge + 1] = INFINITE
        edge += 2
    tabulate(z, edges[DENSITY], edges[TAIL], edge)
    return ordered


@inline
def _probability(problem: Problem, group: int, i: int, j: int) -> float:
    tail, excess = problem.edges[group, TAIL], problem.corners[group, EXCESS]
    y = problem.rows + 1 + j
    if i == problem.rows:
        return between(tail[y], tail[y + 1])
    if j == problem.columns:
        return between(tail[i], tail[i + 1])
    independent = between(tail[i], tail[i + 1]) * between(tail[y], tail[y + 1])
    return independent + (excess[i + 1, j + 1] - excess[i + 1, j] - excess[i, j + 1] + excess[i, j])


@kernel
def log_likelihood(problem: Problem, params: Floats) -> float:
    total = 0.0
    for group in range(2):
        z = params[CORRELATIONS + group]
        if not (tabulate_edges(problem, params, group) and abs(z) < MAX_Z):
            return -math.inf
        edges, values = problem.edges[group, DEVIATE], problem.values[group]
        x, y = edges[: problem.rows + 1], edges[problem.rows + 1 :][: problem.columns + 1]
        excess_grid(x, y, z, problem.corners[group, EXCESS])
        for cell in range(problem.occupied[group]):
            i, j = problem.cells[group, cell, 0], problem.cells[group, cell, 1]
            p = _probability(problem, group, i, j)
            if p < _SMALL_CELL and i < problem.rows and j < problem.columns:
                p = small_rectangle(x[i], x[i + 1], y[j], y[j + 1], z)
            if not p > 1e-290:
                return -math.inf
            values[PROBABILITY, cell] = p
        counts, probability, terms = values[COUNT], values[PROBABILITY], values[TERM]
        for cell in range(padded(terms, problem.occupied[group])):
            terms[cell] = counts[cell] * log(probability[cell])
        for cell in range(problem.occupied[group]):
            total += terms[cell]
    return total


@inline
def _tabulate_corners(problem: Problem, group: int, r: float, s: float) -> None:
    edges, corners = problem.edges[group], problem.corners[group]
    given, z = problem.conditionals[group], edges[DEVIATE]
    count, over_s = 0, 1.0 / s
    for i in range(1, problem.rows):
        for j in range(1, problem.columns):
            x, y = z[i], z[problem.rows + 1 + j]
            given[DEVIATE, count] = (y - r * x) * over_s
            given[DEVIATE, count + 1] = (x - r * y) * over_s
            count += 2
    tabulate(given[DEVIATE], given[DENSITY], given[TAIL], count)
    count = 0
    for i in range(1, problem.rows):
        for j in range(1, problem.columns):
            corners[JOINT_DENSITY, i, j] = edges[DENSITY, i] * given[DENSITY, count] * over_s
            corners[Y_GIVEN_X, i, j] = given[TAIL, count]
            corners[X_GIVEN_Y, i, j] = given[TAIL, count + 1]
            corners[PULL, i, j] = 0.0
            count += 2


@inline
def _derivatives(
    problem: Problem, group: int, i: int, j: int, s: float
) -> tuple[float, float, float, float, float]:
    """A cell's probability differentiated by z, its two edges in x, and its two in y."""
    density, corners = problem.edges[group, DENSITY], problem.corners[group]
    y = problem.rows + 1 + j
    if i == problem.rows:
        return 0.0, 0.0, 0.0, -density[y], density[y + 1]
    if j == problem.columns:
        return 0.0, -density[i], density[i + 1], 0.0, 0.0
    f, y_given, x_given = corners[JOINT_DENSITY], corners[Y_GIVEN_X], corners[X_GIVEN_Y]
    return (
        s * s * (f[i + 1, j + 1] - f[i + 1, j] - f[i, j + 1] + f[i, j]),
        -density[i] * between(y_given[i, j], y_given[i, j + 1]),
        density[i + 1] * between(y_given[i + 1, j], y_given[i + 1, j + 1]),
        -density[y] * between(x_given[i, j], x_given[i + 1, j]),
        density[y + 1] * between(x_given[i, j + 1], x_given[i + 1, j + 1]),
    )


@inline
def _design(problem: Problem, i: int, j: int) -> int:
    """0 for a paired cell; 1 and 2 for those not read in the first or the second condition."""
    return (i == problem.rows) + 2 * (j == problem.columns)


@inline
def _add_cells(problem: Problem, group: int, s: float, observed: bool) -> None:
    """The gradient in a class's deviates, and the outer products of its cells' scores."""
    values, cells, pull = problem.values[group], problem.cells[group], problem.corners[group, PULL]
    gradient, information = problem.gradient, problem.information
    paired = only_second = only_first = 0.0
    for cell in range(0 if observed else problem.occupied[group]):
        design, count = _design(problem, cells[cell, 0], cells[cell, 1]), values[COUNT, cell]
        paired += count * (design == 0)
        only_second += count * (design == 1)
        only_first += count * (design == 2)
    every = (problem.rows + 1) * (problem.columns + 1) - 1
    for cell in range(problem.occupied[group] if observed else every):
        i, j = cells[cell, 0], cells[cell, 1]
        count, p, design = values[COUNT, cell], values[PROBABILITY, cell], _design(problem, i, j)
        if cell >= problem.occupied[group]:
            p = _probability(problem, group, i, j)
        weight = count if observed else p * (paired, only_second, only_first)[design]
        if count == 0.0 and (p < 1e-11 or weight == 0.0):
            continue
        slopes, inverse = _derivatives(problem, group, i, j, s), 1.0 / p
        # An infinite edge has no parameter, but what it adds to its neighbour's place is 0.
        x, y = CUTOFFS - 1 + i, CUTOFFS + problem.rows - 2 + j
        places = (CORRELATIONS + group, x, x + 1, y, y + 1)
        for m in range(5):
            score = slopes[m] * inverse
            gradient[places[m]] += count * score
            for n in range(m + 1):
                information[places[m], places[n]] += weight * score * (slopes[n] * inverse)
        if design == 0:
            pull[i, j] += count * inverse
            pull[i + 1, j] -= count * inverse
            pull[i, j + 1] -= count * inverse
            pull[i + 1, j + 1] += count * inverse


@inline
def _add_curvature(problem: Problem, group: int, r: float, s: float) -> None:
    """What the observed information adds: −Σ (n/p)·∇²p, gathered by corner."""
    information, corners = problem.information, problem.corners[group]
    given, z = problem.conditionals[group, DEVIATE], CORRELATIONS + group
    count = 0
    for i in range(1, problem.rows):
        for j in range(1, problem.columns):
            x, y = CUTOFFS - 1 + i, CUTOFFS + problem.rows - 2 + j
            pull = corners[PULL, i, j] * corners[JOINT_DENSITY, i, j]
            y_given, x_given = given[count], given[count + 1]
            information[x, x] += pull * r
            information[y, y] += pull * r
            information[y, x] -= pull
            information[x, z] += pull * s * x_given
            information[y, z] += pull * s * y_given
            information[z, z] += pull * s * s * (r - x_given * y_given)
            count += 2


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


@kernel
def assemble(problem: Problem, params: Floats, observed: bool) -> None:
    """Fill the gradient, and the lower triangle of the observed or the expected information."""
    gradient, information, size = problem.gradient, problem.information, parameter_count(problem)
    for i in range(size + 2):
        gradient[i] = 0.0
        for j in range(padded(gradient, size + 2)):
            information[i, j] = 0.0
    # Positives first: the chain rule must not touch the negatives' terms, which need none.
    for group in range(1, -1, -1):
        growth = exp(params[CORRELATIONS + group])
        r, s = (
            1.0 - 2.0 / (1.0 + growth * growth),
            2.0 * growth / (1.0 + growth * growth),
        )  # tanh, sech
        _tabulate_corners(problem, group, r, s)
        # Φ″(x) = −x·φ(x) adds x times this class's own gradient to the diagonal.
        _add_edge_curvature(problem, group, -1.0 * observed)
        _add_cells(problem, group, s, observed)
        _add_edge_curvature(problem, group, 1.0 * observed)
        if observed:
            _add_curvature(problem, group, r, s)
        if group:
            _positives_to_parameters(problem, params, observed)


@inline
def _add_edge_curvature(problem: Problem, group: int, factor: float) -> None:
    for k in range(problem.rows + problem.columns - 2):
        edge = problem.edges[group, DEVIATE, k + (1 if k < problem.rows - 1 else 3)]
        problem.information[CUTOFFS + k, CUTOFFS + k] += (
            factor * edge * problem.gradient[CUTOFFS + k]
        )


@inline
def _positives_to_parameters(problem: Problem, params: Floats, observed: bool) -> None:
    gradient, information, size = problem.gradient, problem.information, parameter_count(problem)
    for i in range(CUTOFFS, size):
        for j in range(CUTOFFS - 1, i):
            information[j, i] = information[i, j]
    for i in range(CUTOFFS - 1, size):
        _chain_rule(problem, params, information[i])
    for j in range(size):
        _chain_rule(problem, params, information[:, j])
    for k in range(CUTOFFS, size if observed else 0):  # ∂²(bc)/∂b∂c
        information[k, 1 if k < CUTOFFS + problem.rows - 1 else 3] -= gradient[k]
    _chain_rule(problem, params, gradient)
