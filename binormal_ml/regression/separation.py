"""Data whose likelihood has no finite maximum, and what to tell the user.

With covariates no simple rule decides this beforehand. But where a coefficient runs off, the
likelihood flattens along its path, and the information there vanishes.
"""

from collections.abc import Iterator

import numpy as np

from binormal_ml.arrays import Booleans, Floats
from binormal_ml.data import checks
from binormal_ml.kernels.rows import Status
from binormal_ml.regression.design import CLASSES, Design, cells_of, factor_of
from binormal_ml.regression.latent import Climb, LatentModel
from binormal_ml.regression.sample import Sample

#: A combination of standardised coefficients with a larger standard error is not determined. The
#: unit is the negatives' spread, or for ln σ a factor of e.
_LARGEST_ERROR = 100.0
#: The size of a standardised coefficient, and the ratio of two fitted spreads, that show a limit.
_FAR, _WIDEST_RATIO = 10.0, 1e5
_NO_ESTIMATE = "The likelihood has no finite maximum, so there is no estimate."
_REMEDY = "Leave the term out, merge levels, or keep only other cases (study.where, --where)."


def in_pooled_ratings(sample: Sample) -> str:
    """What leaves one curve undetermined leaves every regression so. Empty if nothing does."""
    negative, positive = (np.flatnonzero(counts) for counts in sample.counts)
    for inner, outer, group in ((positive, negative, 1), (negative, positive, 0)):
        if not ((outer[0] < inner) & (inner < outer[-1])).any():
            cause = (
                f"no {CLASSES[group]} case lies strictly inside the {CLASSES[1 - group]}s' range "
                "of ratings"
            )
            if len(sample.used) < 3:
                cause = "fewer than three ratings are used, which cannot fix both a and b"
            return (
                f"The data are degenerate, whatever the covariates: {cause}. {_NO_ESTIMATE} Use "
                "empirical curves (bml.empirical, binormal-ml empirical)."
            )
    return ""


def at_end_of(climb: Climb, latent: LatentModel) -> str:
    """Why the search had no maximum to find; empty if nothing shows that."""
    information = latent.free @ climb.information @ latent.free.T
    direction = climb.coefficients
    if np.isfinite(information).all():
        curvatures, axes = np.linalg.eigh(information)
        if (flat := curvatures < _LARGEST_ERROR**-2).any():
            direction = np.abs(_raw(latent, latent.free.T @ axes[:, flat])).max(axis=1)
            return _explained(latent, direction)
    if not has_run_off(climb, latent):
        return ""
    return _explained(latent, np.abs(_raw(latent, direction[:, np.newaxis]))[:, 0])


def has_run_off(climb: Climb, latent: LatentModel) -> bool:
    """Whether the search was on its way to a limit.

    A spread that shrinks toward 0 may stall on the way, once a few cases are fitted all but
    exactly. That is no estimate either.
    """
    if climb.status != Status.CONVERGED and np.abs(climb.coefficients).max() > _FAR:
        return True
    return bool(climb.precision.max() > _WIDEST_RATIO * climb.precision.min())


def _raw(latent: LatentModel, directions: Floats) -> Floats:
    """For each column of the formulas, its part in each direction, free of its units."""
    return latent.centred @ directions / np.linalg.norm(latent.centred, axis=1, keepdims=True)


def _explained(latent: LatentModel, involvement: Floats) -> str:
    causes = [*_bunched(latent, latent.location, False), *_bunched(latent, latent.scale, True)]
    causes = list(dict.fromkeys(causes))[:3] or [_runaway(latent, involvement)]
    return f"The data are separated: {'; '.join(causes)}. {_NO_ESTIMATE} {_REMEDY}"


def _bunched(latent: LatentModel, design: Design, spread: bool) -> Iterator[str]:
    """The levels at which one class's ratings cannot fix a mean or, with `spread`, a spread."""
    sample = latent.sample
    for term in design.coding.terms:
        factors = [factor for part in term if (factor := factor_of(part, sample.covariates))]
        if len(factors) < len(term):
            continue
        cell, names = cells_of(factors)
        for place, name in enumerate(names):
            for group, label in enumerate(CLASSES):
                rows = (cell == place) & (sample.truth == group)
                if fault := _fault(sample, rows, spread):
                    yield f"the {label} cases with {name} {fault}"


def _fault(sample: Sample, rows: Booleans, spread: bool) -> str:
    used, top = np.unique(sample.category[rows]), len(sample.used) - 1
    others = sample.category[~rows]
    ratings = [sample.scale.label(k) for k in sample.used[used[[0, -1]]]]
    if len(used) == 1 and (spread or used[0] in (0, top)):
        return f"are all rated {ratings[0]}"
    if used[0] >= others.max():
        return "are rated at least as suspicious as every other case"
    if used[-1] <= others.min():
        return "are rated at most as suspicious as any other case"
    if spread and not ((used[0] < others) & (others < used[-1])).any():
        return f"are rated {' to '.join(ratings)} with no other case between, which fixes no spread"
    if spread and not ((others.min() < used) & (used < others.max())).any():
        return "have only the extreme ratings, which fix no spread"
    return ""


def _runaway(latent: LatentModel, involvement: Floats) -> str:
    """Name the columns whose coefficients run off."""
    columns = [None, *latent.location.columns, None, *latent.scale.columns]
    by_class = involvement.reshape(2, -1)
    leading = by_class >= 0.3 * by_class.max()
    whose = "the" if leading.any(axis=1).all() else f"the {CLASSES[int(leading[1].any())]} cases'"
    involved = [(j, c) for j, c in enumerate(columns) if c is not None and leading[:, j].any()]
    if scales := [column.name for j, column in involved if j > latent.locations]:
        return f"at some values of {checks.listed(scales)}, {whose} ratings fix no spread"
    names = [column.name for _, column in involved] or [c.name for c in columns if c is not None]
    return (
        f"{whose} ratings can be told without error from {checks.listed(names)}, in part or whole"
    )
