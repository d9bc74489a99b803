"""From what size the large-sample formula can be trusted.

It takes an estimate as normal, and its test as that estimate over a steady standard error. That
fails where a class is small, where an index is within a few standard errors of the end of its
range, and where few cases fix a fitted curve's shape. The bounds were set from simulated plans.
"""

from typing import NamedTuple

import numpy as np

from binormal_ml.fitting.models import Model
from binormal_ml.planning.formula import Design
from binormal_ml.planning.truth import Moments

#: A test whose statistic is further than this from the estimate over its error is skewed too.
MOST_STRETCH = 0.045
#: The usual interval is to reach so many times as far as the allowance for unseen cases.
_UNSEEN_MARGIN = 1.2


class _Needs(NamedTuple):
    """Of each set of readings."""

    cases_of_a_class: int
    #: Between the true index and either end of its range. For a cost, one end is a corner.
    standard_errors: float
    #: The cases of each class that are expected strictly inside the other's range of ratings.
    overlapping: int


_ONE_FITTED, _ONE_EMPIRICAL = _Needs(40, 3.3, 20), _Needs(50, 6.0, 0)
#: A mean over readers is nearer to normal, and its test sees how they vary.
_PANEL_FITTED, _PANEL_EMPIRICAL = _Needs(20, 3.0, 10), _Needs(15, 2.5, 0)


def cases_for_formula(moments: Moments, design: Design, measured_at: float = np.inf) -> float:
    """Infinite for a test that is not the formula's at any size that is likely to be planned.

    Variances that the planned analysis gave at some size hold what so few cases do to it.
    """
    index, model, alone = moments.index, moments.model, design.readers is None
    if fitted := isinstance(model, Model):
        needs, regular = _ONE_FITTED if alone else _PANEL_FITTED, model.regular or not alone
    else:  # the bootstrap's error for one point of the curve nears the true one very slowly
        needs, regular = _ONE_EMPIRICAL if alone else _PANEL_EMPIRICAL, index.smooth
    room = np.minimum(moments.means - index.bounds[0], index.ceiling - moments.means)
    if not regular or room.min() < 1e-9:
        return np.inf
    mix = np.array([1 - design.positive_share, design.positive_share])
    variances = np.sum(moments.influence_variances[:, mix > 0] / mix[mix > 0], axis=1)
    rarest = mix[moments.influence_variances.any(axis=0) & (mix > 0)].min(initial=1)
    clear_of_ends = np.max(variances * (needs.standard_errors / room) ** 2)
    n_cases = max(needs.cases_of_a_class / rarest, clear_of_ends)
    if len(room) == 1 and np.isfinite(index.bounds).all() and not (alone and fitted):
        # The allowance for unseen cases falls as 1/n, and must be well inside the usual interval.
        far_end = index.ceiling - index.bounds[0] - room[0]
        unseen = _UNSEEN_MARGIN * -np.log(0.025) * far_end / rarest
        n_cases = max(n_cases, (unseen / 1.96) ** 2 / variances[0])
    if needs.overlapping:
        sizes = n_cases * 2 ** np.arange(0, 12, 0.125)
        classes = np.outer(mix, sizes)
        fewest = np.min([each.overlapping(classes) for each in moments.truth.conditions], (0, 1))
        n_cases = sizes[fewest >= needs.overlapping].min(initial=np.inf)
    # Near a corner the test is cautious, which no variance shows.
    n_cases = min(n_cases, max(measured_at, clear_of_ends if index.chooses else 0))
    return design.n_groups * float(np.ceil(n_cases))
