"""The limiting curves of tables that have no finite maximum, and what to tell the user."""

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves.polyline import Polyline
from binormal_ml.kernels.codes import BOTH, HORIZONTAL, VERTICAL

KINDS = (None, "horizontal", "vertical", "both")


def limiting_curves(counts: Floats, limits: Floats) -> Polyline:
    """For (2, n, K) counts, the one curve that fits each exactly; NaN where several do."""
    used = counts > 0
    first, last = used.argmax(axis=2), used.shape[2] - 1 - used[..., ::-1].argmax(axis=2)
    observed, tables = Polyline.from_counts(counts), np.arange(counts.shape[1])
    # A flat or upright part needs an observed point on it, strictly between the axes.
    height = np.where(
        (limits == HORIZONTAL) & (first[0] < last[0]), observed.tpf[tables, -2 - first[0]], np.nan
    )
    position = np.where(
        (limits == VERTICAL) & (first[1] < last[1]), observed.fpf[tables, -2 - first[1]], np.nan
    )
    for low, high, level in ((0, 1, 1.0), (1, 0, 0.0)):  # the perfect curve; the perverse one
        apart = (last[low] <= first[high]) & (first[low] < first[high]) & (last[low] < last[high])
        height[(limits == BOTH) & apart & used.any(axis=2).all(axis=0)] = level
    zero, one, flat = np.zeros_like(height), np.ones_like(height), ~np.isnan(height)
    fpf = np.where(flat, [zero, zero, one, one], [zero, position, position, one])
    tpf = np.where(flat, [zero, height, height, one], [zero, zero, one, one])
    return Polyline(fpf.T, tpf.T)


def explain(counts: Floats, limit: int, limiting_area: float, model: str) -> str:
    """Why (2, K) counts determine no curve, and what to do."""
    table = counts[:, counts.any(axis=0)]
    observed = Polyline.from_counts(table)
    if table.shape[1] == 1:
        cause = "all the cases have one rating"
    elif limiting_area in (0, 1):
        cause = "the classes share at most one rating, so only the "
        cause += f"{'perfect' if limiting_area else 'perverse'} curve fits"
    elif table.shape[1] == 2:
        cause = (
            f"one operating point (sensitivity {observed.tpf[1]:.2f}, specificity "
            f"{1 - observed.fpf[1]:.2f}) cannot fix both a and b"
        )
    else:
        cause = {
            HORIZONTAL: "no positive case lies strictly inside the negatives' range of ratings, "
            "so a horizontal line (b → 0) fits exactly",
            VERTICAL: "no negative case lies strictly inside the positives' range of ratings, "
            "so a vertical line (b → ∞) fits exactly",
            BOTH: "neither class has a case strictly inside the other's range of ratings, "
            "so both a horizontal and a vertical line fit exactly",
        }[limit]
    area = "not determined" if np.isnan(limiting_area) else f"{limiting_area:.4f}"
    remedy = "Report the empirical curve (bml.empirical, binormal-ml empirical)"
    if model == "binormal":
        remedy += ', or try the proper model (model="proper", --model proper)'
    return (
        f"The data are degenerate: {cause}. There is no estimate of a, b or their errors. The "
        f"limiting area is {area}, and the empirical area {observed.area():.4f}. {remedy}."
    )
