"""Choosing a cutoff again on each resample, to see how much the choice flatters the sample."""

from collections.abc import Callable, Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from binormal_ml.arrays import Floats, Integers
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.cases import Cases
from binormal_ml.data.ratings import Ratings
from binormal_ml.inference import corrections
from binormal_ml.resampling.bootstrap import DEFAULT_RESAMPLES, regrouped, resample
from binormal_ml.resampling.variants import Variants, require_room, tally
from binormal_ml.results import Method, Note, NoteKind

#: A curve with more points than this is resampled at about so many, evenly spread along it.
MAX_POINTS = 500
#: By slope. A result wants them twice, for its estimate and for its table of points.
_POINTS: WeakKeyDictionary[Ratings, dict[float, Floats]] = WeakKeyDictionary()

OPTIMISM = Method(
    f"The optimism of each chosen cutoff was estimated from {DEFAULT_RESAMPLES:,} bootstrap "
    "resamples and subtracted, to give its performance on new cases [@efron_optimism]."
)
#: The methods behind the cost of a chosen cutoff.
CHOSEN = (OPTIMISM, corrections.VARIANCE_OF_CHOICE)
ON_NEW_CASES = Note(
    NoteKind.REMARK,
    "The least cost on an empirical curve is optimistic, and more so for finer scores. Comparisons "
    "therefore use the cost that each chosen cutoff would have on new cases.",
)


def rechosen(
    ratings: Ratings, choose: Callable[[Polyline], Integers], keep: Sequence[int] = ()
) -> tuple[Integers, Floats]:
    """Efron's (1983) optimism. `choose` gives the (rules, curves) places of the chosen points.

    It returns the (resamples, rules) first categories that are called positive; and the (2, rules)
    mean excess of the chosen points' FPF and TPF over the observed curve's.

    The resamples are of these ratings alone, with seed 0, so every analysis of them agrees. The
    points of the categories in `keep` are among those that are resampled.
    """
    counts, size = ratings.counts, ratings.counts.shape[1]
    starts = np.flatnonzero(counts.any(axis=0))
    if len(starts) > MAX_POINTS:
        along = (counts / counts.sum(axis=1, keepdims=True)).mean(axis=0).cumsum()
        starts = np.flatnonzero(np.diff(np.floor(along * MAX_POINTS), prepend=-1))
    starts = np.union1d(starts, [k for k in keep if k < size]).astype(np.intp)
    observed = Polyline.from_counts(np.add.reduceat(counts, starts, axis=1))

    def statistic(cases: Cases, weights: Floats) -> Variants:
        curves = Polyline.from_counts(tally(cases.cells(0, len(starts)), weights, (len(starts),)))
        places = np.atleast_2d(choose(curves)).T
        flat = places + curves.fpf.shape[1] * np.arange(len(weights))[:, np.newaxis]
        gaps = (curves.fpf - observed.fpf).take(flat), (curves.tpf - observed.tpf).take(flat)
        return Variants.of(np.stack([*gaps, places], axis=1))

    groups = np.searchsorted(starts, np.arange(size), side="right") - 1
    values = resample(regrouped(ratings.cases, [groups]), statistic).values
    values = values[~np.isnan(values[:, :2, 0]).any(axis=1)]  # clusters that lack a class
    categories = np.r_[size, starts[::-1]][values[:, 2].astype(np.intp)]
    return categories, values[:, :2].mean(axis=0)


def points_on_new_cases(ratings: Ratings, slopes: Floats) -> Floats:
    """The (2, slopes) FPFs and TPFs to expect from the cutoffs that cost least on these cases.

    Where such a cutoff would do worse than calling everyone alike, that is done instead.
    """
    known = _POINTS.setdefault(ratings, {})
    if not known.keys() >= set(slopes):
        known.update(zip(slopes, _on_new_cases(ratings, slopes).T, strict=True))
    return np.transpose([known[slope] for slope in slopes])


def _on_new_cases(ratings: Ratings, slopes: Floats) -> Floats:
    require_room(3 * DEFAULT_RESAMPLES * len(slopes), "Three times resamples × slopes")
    column = slopes[:, np.newaxis]
    apparent = np.array(Polyline.from_counts(ratings.counts).optimum(column))[..., 0]
    optimism = rechosen(ratings, partial(Polyline.cheapest, slope=column))[1]
    fpf, tpf = points = np.clip(apparent - optimism, 0, 1)
    return np.where(slopes * fpf - tpf < np.minimum(slopes - 1, 0), points, slopes < 1)


def cost_on_new_cases(ratings: Ratings, slope: Floats | float) -> Floats:
    """Of those points, with one entry per slope."""
    slopes = np.ravel(slope)
    fpf, tpf = points_on_new_cases(ratings, slopes)
    return slopes * fpf - tpf
