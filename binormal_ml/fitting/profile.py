"""The proper curves that a profile likelihood cannot reject.

Near d_a = 0 the likelihood is far from quadratic in the curve's shape, so no ellipse will do.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from binormal_ml.arrays import Floats
from binormal_ml.curves.geometry import ModelCurve, density
from binormal_ml.curves.indices import Area
from binormal_ml.curves.proper import ProperCurve
from binormal_ml.fitting import engine
from binormal_ml.kernels.codes import LOG_LIKELIHOOD

# Grouping scores this finely loses next to nothing, and bounds the work.
_MAX_CATEGORIES = 400


def plausible_curves(
    counts: Floats, fitted: ModelCurve, reach: float, area_variance: float | None = None
) -> ProperCurve:
    """Those of a grid in area and shape with a deviance of at most reach², and the fitted one.

    For clustered cases, give the area's variance: the deviance is scaled by its design effect.
    """
    groups = engine.merged_categories(counts, True)
    groups = groups * min(groups[-1] + 1, _MAX_CATEGORIES) // (groups[-1] + 1)
    table = engine.regroup(counts, groups)
    row = engine.fit_tables(table[:, np.newaxis], "proper")[0]
    best, covariance = engine.curves(row, "proper"), engine.covariances(row)
    gradient = best.gradient(Area())
    variance = gradient @ covariance @ gradient
    if area_variance is not None:
        reach *= float(np.sqrt(area_variance / variance))

    z = ndtri(np.minimum(best.area(), 1 - 1e-9))
    steps = np.linspace(-1.2, 1.2, 21) * reach * np.sqrt(variance) / density(z)
    area = np.clip(ndtr(z + steps), 0.5, 1 - 1e-9)
    edge = np.tan(np.pi / 2 * (area - 0.5))  # the largest |c| with that area, at d_a = 0
    near = best.parameters[1] + np.linspace(-1.5, 1.5, 21) * reach * np.sqrt(covariance[1, 1])
    c = np.r_[np.linspace(-edge, edge, 41), np.clip(near[:, np.newaxis], -edge, edge)]
    grid = np.nan_to_num(ProperCurve.with_area(np.tile(area, len(c)), c.ravel()).parameters)

    search, values = engine.kernels("likelihoods.proper_search"), np.empty(grid.shape[1])
    space = search.stack.workspace(table.shape[1], search.WORK_ROWS, False)
    search.profile(engine.kernel_input(table), grid, values, space)
    kept = 2 * (row[LOG_LIKELIHOOD] - values) <= reach**2
    return ProperCurve(*np.column_stack([fitted.parameters, grid[:, kept]]))
