"""A regression's curves at chosen values of the covariates."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import numpy as np

from binormal_ml.arrays import Booleans, frozen
from binormal_ml.curves.indices import Index
from binormal_ml.data import checks
from binormal_ml.data.identity import Identity
from binormal_ml.data.variables import spelled_as
from binormal_ml.errors import DataError
from binormal_ml.fitting.given import GivenCurves
from binormal_ml.fitting.models import BINORMAL
from binormal_ml.fitting.regions import ModelledCutoffs, Region
from binormal_ml.inference.estimate import Estimate
from binormal_ml.regression.allowance import Allowance
from binormal_ml.regression.covariates import Covariate
from binormal_ml.regression.latent import LatentModel
from binormal_ml.regression.maximum import Maximum
from binormal_ml.regression.sample import Sample
from binormal_ml.results import Columns, Note, NoteKind

#: V has four entries for each pair of curves.
MAX_CURVES = 1000
_MOST_TYPICAL = 12


@dataclass(frozen=True, eq=False, repr=False)
class CovariateCurves(GivenCurves):
    """A regression's curve at each of some values of the covariates, with their joint V.

    Attributes
    ----------
    covariates
        Each variable's value for each curve.
    extrapolated
        For each curve, whether a value lies outside the data's range.
    """

    covariates: Mapping[str, list[Any]] = field(default_factory=dict)
    extrapolated: Booleans = field(default_factory=lambda: np.zeros(0, dtype=bool))
    #: Why there are no curves, or which are extrapolated.
    cautions: tuple[Note, ...] = ()

    def faults(self) -> list[Note]:
        return [note for note in self.cautions if note.kind == NoteKind.DEGENERATE]

    @property
    def notes(self) -> tuple[Note, ...]:
        if not (hooked := [self.names[i] for i in np.flatnonzero(self.curves.hooks())]):
            return self.cautions
        text = (
            f"The curve has a noticeable hook, where it crosses the chance line, at "
            f"{checks.listed(hooked, 4)}. Do not rely on it near that corner."
        )
        return (*self.cautions, Note(NoteKind.HOOK, text))

    def estimate(self, index: Index | None = None) -> Estimate:
        return replace(super().estimate(index), method="binormal regression", notes=self.cautions)

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"covariates": self.covariates, "extrapolated": self.extrapolated}


def _as_list(values: Any) -> list[Any]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return list(values) if several else [values]


def table_of(frame: Any) -> Columns:
    """The columns of a data frame, of a mapping, or of a list of mappings."""
    if isinstance(frame, Mapping):
        return {str(name): _as_list(values) for name, values in frame.items()}
    if isinstance(frame, Sequence) and all(isinstance(row, Mapping) for row in frame):
        return {str(name): [row.get(name) for row in frame] for each in frame for name in each}
    import narwhals

    try:
        columns = narwhals.from_native(frame, eager_only=True).to_dict(as_series=False)
    except TypeError:
        raise DataError(
            f"Expected a data frame, or a mapping such as {{'age': [40, 60]}}, not "
            f"{type(frame).__name__}."
        ) from None
    return {str(name): values for name, values in columns.items()}


def _given(table: Columns, sample: Sample, name: str) -> str | None:
    """The table's name for a variable."""
    spellings = [name, *(s for s, each in sample.covariates.items() if each.name == name)]
    return next((found[0] for s in spellings if (found := spelled_as(s, table))), None)


def _typical_number(sample: Sample, covariate: Covariate, shares: list[float]) -> list[float]:
    quantiles = np.quantile(covariate.values, shares, weights=sample.weight, method="inverted_cdf")
    return np.unique(quantiles).tolist()


def grid(sample: Sample, chosen: Columns, most: int = _MOST_TYPICAL) -> Columns:
    """Every combination of the chosen values and of the other factors' levels, with other numbers
    at their medians. A factor that would make more than `most` curves for each chosen combination
    stays at its commonest level. If nothing else varies, the first number takes its quartiles."""
    names = {name: _given(chosen, sample, name) for name in sample.variables}
    if unknown := [name for name in chosen if name not in names.values()]:
        raise DataError(
            f"The model has no variable {checks.listed(unknown)}. "
            f"It has {checks.listed(sample.variables) or 'none'}."
        )
    values, count = {}, 1
    quartiles = not chosen and not any(each.is_factor for each in sample.variables.values())
    for name, covariate in sample.variables.items():
        if (given := names[name]) is not None:
            values[name] = chosen[given]
        elif not covariate.is_factor:
            shares = [0.25, 0.5, 0.75] if quartiles and not values else [0.5]
            values[name] = _typical_number(sample, covariate, shares)
        elif count * len(covariate.levels) <= most:
            values[name], count = list(covariate.levels), count * len(covariate.levels)
        else:
            values[name] = [covariate.levels[np.bincount(covariate.values, sample.weight).argmax()]]
    _check_count(int(np.prod([len(each) for each in values.values()], dtype=float)))
    return dict(zip(values, map(list, zip(*product(*values.values()), strict=True)), strict=True))


def _check_count(count: int) -> None:
    if not 0 < count <= MAX_CURVES:
        raise DataError(f"{count:,} curves were asked for. Ask for 1 to {MAX_CURVES:,} at a time.")


def _covariates_at(sample: Sample, table: Columns) -> tuple[dict[str, Covariate], int]:
    """By the formulas' spellings. A single value stands for every row."""
    names = {name: _given(table, sample, name) for name in sample.variables}
    if absent := [name for name, given in names.items() if given is None]:
        raise DataError(f"Give a value of {checks.listed(absent)} for each curve.")
    columns = {name: table[str(given)] for name, given in names.items()}
    lengths = {len(values) for values in (columns or table).values()}
    if len(lengths - {1}) > 1:
        raise DataError(
            f"The variables have {checks.listed(sorted(lengths))} values. Give each one value, or "
            "one a curve. model.grid(…) makes every combination."
        )
    _check_count(count := max(lengths - {1}, default=1))
    filled = {name: values * (count // len(values)) for name, values in columns.items()}
    return {s: each.at(filled[each.name]) for s, each in sample.covariates.items()}, count


def _names(shown: Columns, count: int, whole: str) -> tuple[str, ...]:
    def text(value: Any) -> str:
        return f"{value:.6g}" if isinstance(value, float) else value

    names = [
        ", ".join(f"{name} {text(values[i])}" for name, values in shown.items()) or whole
        for i in range(count)
    ]
    times = Counter(names)
    return tuple(name if times[name] == 1 else f"{name} ({i})" for i, name in enumerate(names, 1))


def _extrapolation(
    sample: Sample, covariates: Mapping[str, Covariate], count: int
) -> tuple[Booleans, list[Note]]:
    outside, notes = np.zeros(count, dtype=bool), []
    for name, covariate in {each.name: each for each in covariates.values()}.items():
        low, high = sample.variables[name].span
        if (beyond := (covariate.values < low) | (covariate.values > high)).any():
            outside |= beyond
            text = (
                f"{name} = {checks.listed(np.unique(covariate.values[beyond]), 5)} is outside the "
                f"data's range, {low:g} to {high:g}. The curve there is an extrapolation."
            )
            notes.append(Note(NoteKind.EXTRAPOLATION, text))
    return outside, notes


def curves_at(
    latent: LatentModel, maximum: Maximum, allowance: Allowance, table: Columns
) -> CovariateCurves:
    sample = latent.sample
    covariates, count = _covariates_at(sample, table)
    with np.errstate(all="ignore"):
        rows = latent.curves(maximum.coefficients, latent.rows_at(covariates, count))
        jacobian = rows.jacobian.reshape(2 * count, -1)
        covariance = jacobian @ maximum.covariance @ jacobian.T
        widened = rows.jacobian @ allowance.covariance @ rows.jacobian.swapaxes(1, 2)
        sensible = (np.abs(np.log(rows.curves.b)) < 30) & (np.abs(rows.curves.d_a) < 1e6)
    if maximum.exists and not sensible.all():
        raise DataError("Some values are too far outside the data to give a curve. Check them.")
    covariance = frozen((covariance + covariance.T) / 2)
    regions = tuple(
        Region(
            BINORMAL,
            rows.curves[i],
            widened[i],
            df=allowance.df,
            bias=rows.jacobian[i] @ allowance.bias,
            modelled=ModelledCutoffs(
                sample.scale, maximum.cutoffs, maximum.categories, rows.mean[i], rows.spread[i]
            ),
        )
        for i in range(count)
    )
    shown = {each.name: each.shown() for each in covariates.values()}
    extrapolated, notes = _extrapolation(sample, covariates, count)

    return CovariateCurves(
        curve_model=BINORMAL,
        small_sample=bool(np.isfinite(allowance.df)),
        names=_names(shown, count, sample.pooled.name),
        regions=regions,
        curve_covariance=covariance,
        covariance_method=maximum.covariance_method,
        identity=Identity(sample.pooled),
        covariates=shown,
        extrapolated=extrapolated,
        cautions=(*maximum.faults(), *notes),
    )
