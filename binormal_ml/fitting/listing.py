"""Tables and sentences that fits of every kind share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.curves.binormal import NOTICEABLE_HOOK, BinormalCurve
from binormal_ml.curves.estimate import correlation_of, root
from binormal_ml.curves.polyline import Polyline
from binormal_ml.data.ratings import Ratings
from binormal_ml.fitting.curveset import LISTED_FPFS, CurveSet
from binormal_ml.presentation import Block, Table

#: Longer tables and wider matrices are left out of listings.
MAX_LISTED_ROWS, MAX_LISTED_PARAMETERS = 102, 30
#: `to_dict` leaves out a full covariance of more parameters than this.
MAX_SAVED_PARAMETERS = 500


def direction_notes(conditions: Sequence[Ratings], areas: Sequence[float]) -> list[str]:
    """A note for each condition whose area is below chance."""
    pairs = zip(conditions, areas, strict=True)
    return [_direction_note(ratings, area) for ratings, area in pairs if area < 0.5 - 1e-12]


def _direction_note(ratings: Ratings, area: float) -> str:
    assumed, other = (
        ("higher", "lower") if ratings.scale.higher_is_positive else ("lower", "higher")
    )
    return (
        f"The area of {ratings.name!r} is {area:.4f}, below chance, with {assumed} ratings taken "
        f"as positive. Nothing was flipped. If {other} ratings mean positive, change the direction "
        "(higher_is_positive=, --lower-is-positive); or check the truth labels."
    )


def hook_notes(curves: CurveSet) -> list[str]:
    if not isinstance(curves.curves, BinormalCurve):
        return []
    return [
        f"The curve of {name!r} has a noticeable hook: it crosses the chance line at FPF "
        f'{crossing:.3f}. The proper model (model="proper", --model proper) has none.'
        for name, ratio, crossing in zip(curves.names, *curves.curves.hook(), strict=True)
        if abs(ratio) <= NOTICEABLE_HOOK
    ]


def matrix_table(title: str, names: Sequence[str], matrix: Floats, digits: int = 4) -> Table:
    columns = {"": list(names), **dict(zip(names, matrix.T, strict=True))}
    return Table(title, columns, dict.fromkeys(names, digits))


def full_matrices(fit: Any) -> list[Block]:
    if (size := len(fit.params)) > MAX_LISTED_PARAMETERS:
        return [f"The covariance of all {size:,} parameters is too large to list."]
    return [
        matrix_table("Covariance of all the parameters", fit.param_names, fit.covariance),
        matrix_table("Their correlation", fit.param_names, correlation_of(fit.covariance)),
    ]


def curve_blocks(curves: CurveSet, full: bool) -> list[Block]:
    """Parameters, areas and V of any number of curves."""
    model, count = curves.curves, len(curves.names)
    errors = root(np.diag(curves.curve_covariance)).reshape(count, 2)
    columns: dict[str, Any] = {"condition": curves.names}
    for i, name in enumerate(model.parameter_names):
        columns |= {name: model.parameters[i], f"SE {name}": errors[:, i]}
    columns |= {"d_a": model.d_a}
    order = [f"{name}{i + 1}" for i in range(count) for name in model.parameter_names]
    title = f"{'V' if model.model == 'binormal' else 'Covariance'} ({curves.covariance_method})"
    blocks: list[Block] = [Table("Curves", columns), curves.estimate().table()]
    if count <= 4 or full:
        blocks.append(matrix_table(title, order, curves.curve_covariance, 6))
    return [*blocks, band_table(curves)] if full else blocks


def band_table(curves: CurveSet) -> Table:
    columns: dict[str, Any] = {"FPF": LISTED_FPFS}
    band = np.reshape(curves.band(), (3, len(LISTED_FPFS), -1))
    for i, name in enumerate(curves.names):
        prefix = f"{name} " if len(curves.names) > 1 else ""
        columns |= {prefix + part: band[j, :, i] for j, part in enumerate(("TPF", "low", "high"))}
    return Table("Fitted curve, with pointwise 95% limits", columns, {"FPF": 3})


def data_blocks(ratings: Ratings) -> list[Block]:
    size = ratings.counts.shape[1]
    if size > MAX_LISTED_ROWS:
        return []
    observed = Polyline.from_counts(ratings.counts)
    columns = {
        "rating": [ratings.scale.label(k) for k in range(size)],
        "negative": ratings.negative.astype(np.int64),
        "positive": ratings.positive.astype(np.int64),
        "FPF": observed.fpf[:0:-1],
        "TPF": observed.tpf[:0:-1],
    }
    title = f"Data of {ratings.name!r}, and the observed point if positive from each rating on"
    return [Table(title, columns)]


def data_facts(ratings: Ratings) -> dict[str, Any]:
    return {
        "name": ratings.name,
        "negative": ratings.negative.astype(np.int64),
        "positive": ratings.positive.astype(np.int64),
        "levels": ratings.scale.levels,
        "higher_is_positive": ratings.scale.higher_is_positive,
        "continuous": ratings.scale.continuous,
    }


def curve_facts(curves: CurveSet) -> dict[str, Any]:
    facts = {
        "model": curves.curves.model,
        "names": curves.names,
        "a": curves.a,
        "b": curves.b,
        "d_a": curves.d_a,
        "c": curves.c,
        "V": curves.V,
        "curve_parameters": np.stack(curves.curves.parameters, axis=-1),
        "curve_covariance": curves.curve_covariance,
        "covariance_method": curves.covariance_method,
        "df": curves.df,
        "area": curves.estimate().to_dict(),
        "band": dict(
            zip(("fpf", "tpf", "low", "high"), (LISTED_FPFS, *curves.band()), strict=True)
        ),
    }
    if isinstance(curves.curves, BinormalCurve):
        ratio, crossing = curves.curves.hook()
        facts["hook"] = {
            "mean_to_sigma": ratio,
            "crossing_fpf": crossing,
            "noticeable": np.abs(ratio) <= NOTICEABLE_HOOK,
        }
    return facts


def fit_facts(fit: Any) -> dict[str, Any]:
    """What single and paired fits both have. Each condition's data go with its cutoffs."""
    conditions = [fit.thresholds(i) for i in range(len(fit.names))]
    return {
        "status": fit.status,
        "message": fit.message,
        **curve_facts(fit),
        "log_likelihood": fit.log_likelihood,
        "iterations": fit.iterations,
        "cutoffs": fit.cutoffs,
        "param_names": fit.param_names,
        "params": fit.params,
        "covariance": fit.covariance if len(fit.params) <= MAX_SAVED_PARAMETERS else None,
        "conditions": [
            data_facts(own.ratings) | {"cutoffs": own.cutoffs, "cutoff_categories": own.categories}
            for own in conditions
        ],
    }
