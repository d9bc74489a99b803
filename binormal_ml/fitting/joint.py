"""The door to the paired kernel: joint fits of a stack of tables, from their margins."""

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.data.paired import PairedRatings
from binormal_ml.fitting.models import Model, kernel, kernel_input
from binormal_ml.inference import sandwich
from binormal_ml.kernels.rows import PairFits, Status, TableFits

MAX_CATEGORIES = 30
#: Places among a pair's parameters.
CORRELATIONS, FIRST_CUTOFF = slice(4, 6), 6


def obstacle(pair: PairedRatings, model: Model) -> str:
    """Why the joint fit does not apply; empty if it does."""
    if len(pair.conditions) > 2:
        return "there are more than two conditions"
    if not model.regular:
        return f"the model is the {model.name} one"
    if pair.clustered:
        return "the cases are clustered"
    if any(condition.scale.continuous for condition in pair.conditions):
        return "the scores are continuous"
    if max(np.count_nonzero(c.negative + c.positive) for c in pair.conditions) > MAX_CATEGORIES:
        return f"a condition uses more than {MAX_CATEGORIES} categories"
    if not pair.table[:, :-1, :-1].any(axis=(1, 2)).all():
        return "a class has no case that was read in both conditions"
    return ""


def is_possible(model: Model, *categories: Integers) -> Booleans:
    """Whether pairs whose conditions use so many categories can be fitted jointly."""
    return (np.maximum(categories[0], categories[-1]) <= MAX_CATEGORIES) & model.regular


def margins(tables: Floats) -> tuple[Floats, Floats]:
    """Each condition's counts, from (2, n, K + 1, L + 1) tables that end with the unread."""
    return np.einsum("gnkl->gnk", tables[:, :, :-1]), np.einsum("gnkl->gnl", tables[..., :-1])


def fit_margins(tables: Floats, model: Model, information: str) -> tuple[TableFits, TableFits]:
    first, second = (model.fit_tables(c, information, batch=True) for c in margins(tables))
    return first, second


def fit_pairs(
    tables: Floats,
    first: TableFits,
    second: TableFits,
    model: Model,
    information: str,
    *,
    batch: bool = False,
) -> PairFits:
    """Fit each pair from its conditions' own fits: jointly, if the model and its size allow.

    Where one condition has no curve, the other's own fit is kept.
    """
    rows, columns = tables.shape[2] - 1, tables.shape[3] - 1
    fits = _side_by_side(first, second, rows, columns)
    starts, regular = fits.params.copy(), fits.has_curve
    jointly = regular & is_possible(model, first.categories, second.categories)
    if jointly.any():
        paired_search = kernel("likelihoods.paired_search")
        observed, space = information == "observed", paired_search.workspace(rows, columns, batch)
        todo = np.arange(len(fits))[jointly]
        paired_search.fit(kernel_input(tables), observed, todo, fits.rows, space)
    alone = regular & ~jointly
    # The sum is also the joint value at r = 0, where a climb stays if a cell underflows even there.
    summed = alone | np.isinf(fits.log_likelihood)
    fits.log_likelihood[summed] = (first.log_likelihood + second.log_likelihood)[summed]

    edge = (alone | fits.ended(Status.BOUNDARY)).nonzero()[0]
    if len(edge):
        V = _sandwich(tables[:, edge], first[edge], second[edge], model, information)
        fits.covariance[edge] = V
        # Identical conditions have their maximum at r = 1 itself, where it is each one's own.
        no_spread = V[:, 0, 0] + V[:, 2, 2] - 2 * V[:, 0, 2] < 1e-13 * V[:, 0, 0]
        equal = (starts[edge, :2] == starts[edge, 2:4]).all(axis=1)
        same = edge[jointly[edge] & equal & no_spread]
        fits.params[same], fits.log_likelihood[same] = starts[same], first.log_likelihood[same]
        fits.params[same, CORRELATIONS] = np.inf
    return fits


def _side_by_side(first: TableFits, second: TableFits, rows: int, columns: int) -> PairFits:
    fits = PairFits.starting_from(first, second, FIRST_CUTOFF + rows + columns - 2)
    params, V = fits.params, fits.covariance
    params[:, :2], params[:, 2:4] = first.params[:, :2], second.params[:, :2]
    params[:, FIRST_CUTOFF : FIRST_CUTOFF + rows - 1] = first.params[:, 2:]
    places = FIRST_CUTOFF - 1 + first.categories[:, np.newaxis] + np.arange(columns - 1)
    params[np.arange(len(places))[:, np.newaxis], places] = second.params[:, 2:]
    V[:, :2, :2], V[:, 2:, 2:] = first.covariance, second.covariance
    return fits


def _sandwich(
    tables: Floats, first: TableFits, second: TableFits, model: Model, information: str
) -> Floats:
    """The sandwich V of the marginal fits, summed over cells in place of cases."""
    by_cell = np.zeros((tables.shape[1], 4, 2, *tables.shape[2:]))
    effects = []
    for counts, fits in zip(margins(tables), (first, second), strict=True):
        linear = model.linearise(counts, model.regular_params(fits), information, influence=True)
        by_table = counts.swapaxes(0, 1)
        effects.append(sandwich.centred(linear.influence, by_table, by_table.sum(axis=2)))
    by_cell[:, :2, :, :-1, :] = effects[0][..., np.newaxis]
    by_cell[:, 2:, :, :, :-1] = effects[1][..., np.newaxis, :]
    flat = by_cell.reshape(len(by_cell), 4, -1)
    return (flat * tables.swapaxes(0, 1).reshape(len(flat), 1, -1)) @ flat.swapaxes(1, 2)


def derivatives(table: Floats, params: Floats, information: str) -> tuple[float, Floats, Floats]:
    """One pair's log-likelihood, gradient and information, with correlations as r."""
    paired_search = kernel("likelihoods.paired_search")
    size, observed = len(params), information == "observed"
    space = paired_search.workspace(table.shape[1] - 1, table.shape[2] - 1, False)
    point, scale = np.array(params), np.ones(size)
    point[CORRELATIONS] = np.arctanh(params[CORRELATIONS])
    scale[CORRELATIONS] = 1 / (1 - params[CORRELATIONS] ** 2)
    value = paired_search.derivatives(kernel_input(table), point, observed, space)
    lower = np.tril(space[paired_search.SYSTEM][:size, :size])
    matrix = lower + np.tril(lower, -1).T
    gradient = space[paired_search.SYSTEM][-1, :size]
    if observed:  # z″(r) = 2r·z′(r)²
        matrix[CORRELATIONS, CORRELATIONS] -= np.diag(2 * (params * gradient)[CORRELATIONS])
    return value, gradient * scale, matrix * np.outer(scale, scale)
