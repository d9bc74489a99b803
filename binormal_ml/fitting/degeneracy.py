"""The limiting curves of tables that have no finite maximum, and what to tell the user."""

import numpy as np

from binormal_ml.arrays import Booleans, Floats, Integers
from binormal_ml.curves.polyline import Polyline

_CAUSES = {
    "horizontal": "no positive case lies strictly inside the negatives' range of ratings, so a "
    "horizontal line (b → 0) fits exactly",
    "vertical": "no negative case lies strictly inside the positives' range of ratings, so a "
    "vertical line (b → ∞) fits exactly",
    "both": "neither class has a case strictly inside the other's range of ratings, so both a "
    "horizontal and a vertical line fit exactly",
}


def _ranges(counts: Floats) -> tuple[Integers, Integers]:
    """The first and the last category that each class uses, in (2, n, K) counts."""
    used = counts > 0
    return used.argmax(axis=2), used.shape[2] - 1 - used[..., ::-1].argmax(axis=2)


def _steps(height: Floats, position: Floats) -> Polyline:
    """Level at a height, or else upright at a position."""
    zero, one, flat = np.zeros_like(height), np.ones_like(height), ~np.isnan(height)
    fpf = np.where(flat, [zero, zero, one, one], [zero, position, position, one])
    tpf = np.where(flat, [zero, height, height, one], [zero, zero, one, one])
    return Polyline(fpf.T, tpf.T)


def _both_classes(counts: Floats) -> Booleans:
    return np.asarray(counts.any(axis=2).all(axis=0))


def binormal_limits(counts: Floats, limits: np.ndarray) -> Polyline:
    """For (2, n, K) counts, the one curve that fits each exactly; NaN where several do."""
    first, last = _ranges(counts)
    observed, tables = Polyline.from_counts(counts), np.arange(counts.shape[1])
    # A flat or upright part needs an observed point on it, strictly between the axes.
    flat = (limits == "horizontal") & (first[0] < last[0])
    upright = (limits == "vertical") & (first[1] < last[1])
    height = np.where(flat, observed.tpf[tables, -2 - first[0]], np.nan)
    position = np.where(upright, observed.fpf[tables, -2 - first[1]], np.nan)
    for low, high, level in ((0, 1, 1.0), (1, 0, 0.0)):  # the perfect curve; the perverse one
        apart = (last[low] <= first[high]) & (first[low] < first[high]) & (last[low] < last[high])
        height[(limits == "both") & apart & _both_classes(counts)] = level
    return _steps(height, position)


def proper_limits(counts: Floats, limits: np.ndarray) -> Polyline:
    """The same among proper curves: the perfect one, or for a point under chance, chance."""
    first, last = _ranges(counts)
    degenerate = (limits == "both") & _both_classes(counts)
    perfect = degenerate & (last[0] <= first[1]) & (first[0] < last[1])
    curves = _steps(np.where(perfect, 1.0, np.nan), np.full(len(perfect), np.nan))
    under_chance = degenerate & (Polyline.from_counts(counts).area() < 0.5)
    curves.fpf[under_chance] = curves.tpf[under_chance] = np.linspace(0, 1, 4)
    return curves


def explain(counts: Floats, limit: str, limiting_area: float, other_model: str) -> str:
    """Why (2, K) counts determine no curve, and what can be reported."""
    table = counts[:, counts.any(axis=0)]
    observed = Polyline.from_counts(table)
    if table.shape[1] == 1:
        cause = "all the cases have one rating"
    elif limiting_area in (0, 1):
        curve = "perfect" if limiting_area else "perverse"
        cause = f"the classes share at most one rating, so only the {curve} curve fits"
    elif table.shape[1] == 2:
        cause = (
            f"one operating point (sensitivity {observed.tpf[1]:.2f}, specificity "
            f"{1 - observed.fpf[1]:.2f}) cannot fix both a and b"
        )
    else:
        cause = _CAUSES[limit]
    area = "not determined" if np.isnan(limiting_area) else f"{limiting_area:.4f}"
    return (
        f"The data are degenerate: {cause}. There is no estimate of a, b or their errors. The "
        f"limiting area is {area}, and the empirical area {observed.area():.4f}. Intervals and "
        "tests from the likelihood still hold. For an estimate, use the empirical curve "
        f"(bml.empirical, --model empirical){other_model}."
    )
