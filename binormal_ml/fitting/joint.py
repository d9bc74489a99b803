"""The boundary to the paired kernel: joint fits of a stack of tables, from their margins."""

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.fitting import engine, sandwich
from binormal_ml.kernels.codes import (
    BOUNDARY,
    COVARIANCE,
    ITERATIONS,
    LOG_LIKELIHOOD,
    PAIRED_PARAMS,
    PARAMS,
    SIZE,
    STATUS,
)

MAX_CATEGORIES = 30
_CORRELATIONS, _CUTOFFS = slice(4, 6), 6


def margins(tables: Floats) -> tuple[Floats, Floats]:
    """Each condition's counts, from (2, n, K + 1, L + 1) tables that end with the unread."""
    return np.einsum("gnkl->gnk", tables[:, :, :-1]), np.einsum("gnkl->gnl", tables[..., :-1])


def fit_stack(tables: Floats, model: str, information: str) -> Floats:
    """Fit many pairs, each jointly if the model and its number of categories allow."""
    first, second = (engine.fit_tables(c, model, information, batch=True) for c in margins(tables))
    return fit_pairs(tables, first, second, model, information)


def fit_pairs(
    tables: Floats, first: Floats, second: Floats, model: str, information: str
) -> Floats:
    """Rows of results, given the rows of each condition's own fit.

    Correlations are returned as Fisher's z. Where one condition has no curve, the other's own
    fit is kept.
    """
    n, rows, columns = tables.shape[1], tables.shape[2] - 1, tables.shape[3] - 1
    results = np.full((n, PAIRED_PARAMS + _CUTOFFS + rows + columns - 2), np.nan)
    results[:, ITERATIONS] = 0
    results[:, STATUS] = np.maximum(first[:, STATUS], second[:, STATUS])
    params = results[:, PAIRED_PARAMS:]
    params[:, :2], params[:, 2:4] = first[:, PARAMS : PARAMS + 2], second[:, PARAMS : PARAMS + 2]
    params[:, _CUTOFFS : _CUTOFFS + rows - 1] = first[:, PARAMS + 2 :]
    places = _CUTOFFS - 1 + first[:, [SIZE]].astype(np.intp) + np.arange(columns - 1)
    np.put_along_axis(params, places, second[:, PARAMS + 2 :], axis=1)
    starts = params.copy()
    V = covariances(results)
    V[:, :2, :2], V[:, 2:, 2:] = engine.covariances(first), engine.covariances(second)

    regular = results[:, STATUS] <= BOUNDARY
    small = np.maximum(first[:, SIZE], second[:, SIZE]) <= MAX_CATEGORIES
    jointly = regular & small & (model == "binormal")
    if jointly.any():
        search, todo = engine.kernels("likelihoods.paired_search"), np.arange(n)[jointly]
        space = search.workspace(rows, columns)
        search.fit(engine.kernel_input(tables), information == "observed", todo, results, space)
    alone = regular & ~jointly
    # The sum is also the joint value at r = 0, where a climb stays if a cell underflows even there.
    summed = alone | np.isinf(results[:, LOG_LIKELIHOOD])
    results[summed, LOG_LIKELIHOOD] = (first[:, LOG_LIKELIHOOD] + second[:, LOG_LIKELIHOOD])[summed]

    edge = np.flatnonzero(alone | (results[:, STATUS] == BOUNDARY))
    if len(edge):
        V[edge] = at_edge = _sandwich(
            tables[:, edge], first[edge], second[edge], model, information
        )
        # Identical conditions have their maximum at r = 1 itself, where it is each one's own.
        contrast = at_edge[:, 0, 0] + at_edge[:, 2, 2] - 2 * at_edge[:, 0, 2]
        equal = (starts[edge, :2] == starts[edge, 2:4]).all(axis=1)
        same = edge[jointly[edge] & equal & (contrast < 1e-13 * at_edge[:, 0, 0])]
        params[same], results[same, LOG_LIKELIHOOD] = starts[same], first[same, LOG_LIKELIHOOD]
        params[same, _CORRELATIONS] = np.inf
    return results


def covariances(results: Floats) -> Floats:
    """A view of each row's V."""
    return results[..., COVARIANCE:PAIRED_PARAMS].reshape(*results.shape[:-1], 4, 4)


def _sandwich(
    tables: Floats, first: Floats, second: Floats, model: str, information: str
) -> Floats:
    """The sandwich V of the marginal fits, summed over cells in place of cases."""
    by_cell = np.zeros((tables.shape[1], 4, 2, *tables.shape[2:]))
    effects = []
    for counts, rows in zip(margins(tables), (first, second), strict=True):
        params = engine.regular_params(rows, model)
        linear = engine.linearise(counts, params, model, information, influence=True)
        by_table = counts.swapaxes(0, 1)
        effects.append(sandwich.centred(linear.influence, by_table, by_table.sum(axis=2)))
    by_cell[:, :2, :, :-1, :] = effects[0][..., np.newaxis]
    by_cell[:, 2:, :, :, :-1] = effects[1][..., np.newaxis, :]
    flat = by_cell.reshape(len(by_cell), 4, -1)
    return (flat * tables.swapaxes(0, 1).reshape(len(flat), 1, -1)) @ flat.swapaxes(1, 2)


def derivatives(table: Floats, params: Floats, information: str) -> tuple[float, Floats, Floats]:
    """One pair's log-likelihood, gradient and information, with correlations as r."""
    search, size = engine.kernels("likelihoods.paired_search"), len(params)
    space = search.workspace(table.shape[1] - 1, table.shape[2] - 1)
    point, scale = np.array(params), np.ones(size)
    point[_CORRELATIONS] = np.arctanh(params[_CORRELATIONS])
    scale[_CORRELATIONS] = 1 / (1 - params[_CORRELATIONS] ** 2)
    value = search.derivatives(engine.kernel_input(table), point, information == "observed", space)
    lower = np.tril(space[search.INFORMATION][:size, :size])
    matrix = lower + np.tril(lower, -1).T
    gradient = space[search.GRADIENT][:size]
    if information == "observed":  # z″(r) = 2r·z′(r)²
        matrix[_CORRELATIONS, _CORRELATIONS] -= np.diag(2 * (params * gradient)[_CORRELATIONS])
    return value, gradient * scale, matrix * np.outer(scale, scale)
