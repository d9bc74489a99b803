"""A regression's curves: at chosen values of the covariates, and averaged over positive cases."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from binormal_ml import text
from binormal_ml.arrays import Booleans, Floats, Values, frozen
from binormal_ml.curves import indices
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.indices import TPF, Area, Index, PartialArea
from binormal_ml.data import checks
from binormal_ml.data.paired import Identity
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import LISTED_FPFS, GivenCurves
from binormal_ml.fitting.models import BINORMAL
from binormal_ml.fitting.regions import ModelledCutoffs, Region
from binormal_ml.inference import corrections
from binormal_ml.inference.errors import Errors
from binormal_ml.inference.estimate import Estimate
from binormal_ml.regression.fit import LatentFit
from binormal_ml.regression.formulas import variable_name
from binormal_ml.regression.sample import Sample
from binormal_ml.results import Columns, Method, Note, NoteKind, Result

#: V has four entries for each pair of curves.
MAX_CURVES = 1000
_MOST_TYPICAL = 12
#: By chance alone, a few positive cases lie beyond the negatives' range of a covariate.
_MOST_BEYOND = 0.2
_ADJUSTED = Method(
    "The covariate-adjusted curve [@janes] was the mean of the curves at the positive cases' "
    "covariates; its variance allowed for the sampling of those covariates."
)


def _curves(fit: LatentFit, rows: Floats) -> tuple[BinormalCurve, Floats, Floats]:
    """a = (μ₁ − μ₀)/σ₁ and b = σ₀/σ₁; their derivatives; and the negatives' μ and σ.

    The derivatives' axes are: of a or b, by μ or ln σ, of which class, and the row.
    """
    split, own = fit.design.split, fit.coefficients.reshape(2, -1)
    mean, spread = own[:, :split] @ rows.T[:split], np.exp(own[:, split:] @ rows.T[split:])
    a, b, zero = (mean[1] - mean[0]) / spread[1], spread[0] / spread[1], np.zeros(len(rows))
    slopes = np.array([[[-1 / spread[1], 1 / spread[1]], [zero, -a]], [[zero, zero], [b, -b]]])
    return BinormalCurve(a, b), slopes, np.array([mean[0], spread[0]])


@dataclass(frozen=True, eq=False, repr=False)
class CovariateCurves(GivenCurves):
    """A regression's curve at each of some values of the covariates, with their joint V.

    Attributes
    ----------
    covariates
        Each variable's value for each curve.
    extrapolated
        For each curve, whether a value lies outside the range of either class.
    """

    covariates: Mapping[str, list[Any]] = field(default_factory=dict)
    extrapolated: Booleans = field(default_factory=lambda: np.zeros(0, dtype=bool))
    #: Why there are no curves, or which are extrapolated.
    cautions: tuple[Note, ...] = ()
    #: The cases, if the curves are of different readings of them, which might agree exactly.
    n_shared: float = np.inf

    def faults(self) -> list[Note]:
        return [note for note in self.cautions if note.kind == NoteKind.DEGENERATE]

    @property
    def notes(self) -> tuple[Note, ...]:
        if not (hooked := [self.names[i] for i in np.flatnonzero(self.curves.hooks())]):
            return self.cautions
        words = (
            f"The curve has a noticeable hook, where it crosses the chance line, at "
            f"{checks.listed(hooked, 4)}. Do not rely on it near that corner."
        )
        return (*self.cautions, Note(NoteKind.HOOK, words))

    def estimate_of(self, index: Index) -> Estimate:
        return replace(
            super().estimate_of(index),
            method="binormal regression",
            least_variance=corrections.least_variance(index, self.n_shared),
            notes=self.cautions,
        )

    def manuscript_columns(self) -> dict[str, list[str]]:
        return areas_table(self.names, [self])

    def facts(self) -> dict[str, Any]:
        return super().facts() | {"covariates": self.covariates, "extrapolated": self.extrapolated}


def areas_table(names: Iterable[str], curves: list[Any], level: float = 0.95) -> Columns:
    """A manuscript table, with one row per curve."""
    areas = np.hstack(
        [(each.values, *each.limits(level)) for each in (c.estimate() for c in curves)]
    )
    return {"": list(names), f"AUC ({text.percent(level)} CI)": list(map(text.with_limits, *areas))}


def table_of(sample: Sample, frame: Any, named: Columns, strict: bool = False) -> Columns:
    """The model's variables in a data frame, a mapping or a list of mappings, and in keywords.

    A frame may have other columns, unless it is `strict`.
    """
    frame = {} if frame is None else frame
    if isinstance(frame, Sequence) and all(isinstance(row, Mapping) for row in frame):
        frame = {name: [row.get(name) for row in frame] for each in frame for name in each}
    elif not isinstance(frame, Mapping):
        import narwhals

        try:
            frame = narwhals.from_native(frame, eager_only=True).to_dict(as_series=False)
        except TypeError:
            raise DataError(
                f"Expected a data frame, or a mapping such as {{'age': [40, 60]}}, not {frame!r}."
            ) from None
    table = {}
    for given, values in {**frame, **named}.items():
        try:
            name = variable_name(sample.study, str(given))
        except DataError:
            name = ""
        if name in sample.covariates:
            several = isinstance(values, Iterable) and not isinstance(values, str)
            table[name] = list(values) if several else [values]
        elif strict or given in named:
            raise DataError(
                f"The model has no variable {given!r}. "
                f"It has {checks.listed(sample.covariates) or 'none'}."
            )
    return table


def _checked_count(count: int) -> int:
    if not 0 < count <= MAX_CURVES:
        raise DataError(f"{count:,} curves were asked for. Ask for 1 to {MAX_CURVES:,} at a time.")
    return count


def grid(sample: Sample, chosen: Columns) -> Columns:
    """Every combination of the chosen values and of the other factors' levels, with other numbers
    at their medians, kept where both classes have cases. A factor that would make too many curves
    stays at its commonest level. If nothing else varies, the first number takes its quartiles."""
    table, count = {}, 1
    varied = chosen or any(each.levels for each in sample.covariates.values())
    for name, values, levels, *_ in sample.covariates.values():
        if name in chosen:
            table[name] = chosen[name]
        elif not levels:
            shares = [0.5] if varied or table else [0.25, 0.5, 0.75]
            typical = np.quantile(values, shares, weights=sample.weight, method="inverted_cdf")
            table[name] = np.unique(typical.clip(*np.sort(sample.overlap(name)))).tolist()
        elif count * len(levels) <= _MOST_TYPICAL:
            table[name], count = list(levels), count * len(levels)
        else:
            table[name] = [levels[np.bincount(values, sample.weight).argmax()]]
    _checked_count(math.prod(map(len, table.values())))
    return dict(zip(table, map(list, zip(*product(*table.values()), strict=True)), strict=True))


def _extrapolations(sample: Sample, shown: Columns) -> Iterator[tuple[Booleans, Note]]:
    for name in sample.numbers:
        (low, high), values = sample.overlap(name), np.array(shown[name])
        if (beyond := (values < low) | (values > high)).any():
            spans = [f"from {a:g} to {b:g}" for a, b in sample.spans(name)]
            words = (
                f"The negative cases have {name} {spans[0]}, and the positive cases {spans[1]}. A "
                f"curve outside either range, as at {values[beyond][0]:g}, is an extrapolation."
            )
            yield beyond, Note(NoteKind.EXTRAPOLATION, words)


def curves_at(fit: LatentFit, table: Columns) -> CovariateCurves:
    """A curve for each row. A single value stands for every row."""
    design, sample = fit.design, fit.design.sample
    if absent := sample.covariates.keys() - table.keys():
        raise DataError(f"Give a value of {checks.listed(sorted(absent))} for each curve.")
    if len(lengths := {*map(len, table.values())} - {1}) > 1:
        raise DataError(
            f"The variables have {checks.listed(sorted(lengths))} values. Give each one value, or "
            "one per curve. model.grid(…) makes every combination."
        )
    count = _checked_count(max(lengths, default=1))
    covariates = {
        name: each.at(table[name] * (count // len(table[name])))
        for name, each in sample.covariates.items()
    }
    with np.errstate(all="ignore"):
        rows = design.rows_at(covariates, count)
        curves, slopes, negatives = _curves(fit, rows)
        jacobian = np.einsum("pjgi,ij->ipgj", slopes[:, design.of_scale], rows).reshape(
            count, 2, -1
        )
        flat = jacobian.reshape(2 * count, -1)
        covariance = flat @ fit.covariance @ flat.T
        corrected = jacobian @ fit.corrected_covariance @ jacobian.swapaxes(1, 2)
        if fit.exists and not np.all((np.abs(np.log(curves.b)) < 30) & (np.abs(curves.d_a) < 1e6)):
            raise DataError("Some values are too far outside the data to give a curve. Check them.")

    shown = {
        name: np.array(levels, object)[values].tolist() if levels else values.tolist()
        for name, values, levels, *_ in covariates.values()
    }
    names = [described({name: shown[name][i] for name in shown}) for i in range(count)]
    times, outside = Counter(names), list(_extrapolations(sample, shown))
    categories = np.arange(1, len(fit.cutoffs) + 1)
    paired = any(np.ptp(each.values) for each in covariates.values() if not each.of_cases)
    return CovariateCurves(
        curve_model=BINORMAL,
        small_sample=fit.small_sample,
        names=tuple(
            f"{name} ({i})" if times[name] > 1 else name or sample.pooled.name
            for i, name in enumerate(names, 1)
        ),
        regions=tuple(
            Region(
                BINORMAL,
                curves[i],
                corrected[i],
                df=fit.df,
                modelled=ModelledCutoffs(sample.scale, fit.cutoffs, categories, *negatives[:, i]),
            )
            for i in range(count)
        ),
        curve_covariance=frozen((covariance + covariance.T) / 2),
        covariance_method=fit.covariance_method,
        identity=Identity(sample.pooled),
        covariates=shown,
        extrapolated=np.any([np.zeros(count), *(beyond for beyond, _ in outside)], axis=0),
        cautions=(*fit.faults(), *(note for _, note in outside)),
        records=fit.methods,
        n_shared=sample.pooled.units.sum() if paired and fit.df < np.inf else np.inf,
    )


def described(values: Mapping[str, Any]) -> str:
    """Such as "age 50, site east"."""
    return ", ".join(f"{k} {v:{'.6g' * isinstance(v, float)}}" for k, v in values.items())


@dataclass(frozen=True, eq=False, repr=False)
class AdjustedCurve(Result):
    """The TPF when each kind of patient has their own cutoff, all set for one FPF.

    It is the mean of the curves at the positive cases' covariates (Janes and Pepe 2009). Its
    errors allow both for the coefficients and for which covariates those cases happen to have.
    """

    kind = "adjusted_curve"
    _fit: LatentFit

    @cached_property
    def _positives(self) -> tuple[Floats, BinormalCurve, Floats]:
        rows = self._fit.design.rows[self._fit.design.sample.truth]
        return rows, *_curves(self._fit, rows)[:2]

    @staticmethod
    def has(index: Index) -> bool:
        """Whether the index of a mean of curves is the mean of their indices."""
        return isinstance(index, Area | TPF) or (isinstance(index, PartialArea) and bool(index.fpf))

    def estimate(self, index: Index | None = None) -> Estimate:
        """The AUC, a TPF at an FPF, or a partial AUC over a range of FPF."""
        if not self.has(index := indices.checked(index)):
            raise DataError(
                f"The adjusted curve has areas over FPF, and TPFs, but no {index.label}. That "
                "belongs to each kind of patient's own curve: use model.at(…)."
            )
        fit, sample, (rows, curves, slopes) = self._fit, self._fit.design.sample, self._positives
        weight, values = sample.weight[sample.truth], index.value(curves)
        mean = np.average(values, weights=weight, keepdims=True)
        by_predictor = np.einsum("pi,pmgi->mgi", weight * index.gradient(curves).T, slopes) @ rows
        gradient = np.choose(fit.design.of_scale, by_predictor).ravel()
        scatter: Any = weight @ (values - mean) ** 2
        if sample.unit is not None:
            scatter = np.sum(np.bincount(sample.unit[sample.truth], values - mean) ** 2)
        variance = (gradient @ fit.corrected_covariance @ gradient + scatter) / weight.sum() ** 2
        return Estimate(
            names=("adjusted",),
            index=index,
            values=mean,
            errors=Errors(np.array([[variance]]), fit.df),
            records=(*fit.methods, _ADJUSTED),
            method="binormal regression, adjusted for the covariates",
            notes=self.notes,
            identity=Identity(sample.pooled),
        )

    def band(
        self, fpf: Values = LISTED_FPFS, confidence_level: float = 0.95
    ) -> tuple[Floats, Floats, Floats]:
        """The TPF at each FPF, with its pointwise low and high limits."""
        heights = (self.estimate(TPF(at)) for at in checks.numbers(fpf, "fpf").ravel().tolist())
        rows = [(each.value, *each.confidence_interval(confidence_level)) for each in heights]
        tpf, low, high = np.array(rows, np.float64).reshape(-1, 3).T
        return tpf, low, high

    def band_columns(self) -> Columns:
        return dict(zip(("fpf", "tpf", "low", "high"), (LISTED_FPFS, *self.band()), strict=True))

    @property
    def complete(self) -> bool:
        return self._fit.exists

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        sample, notes = self._fit.design.sample, self._fit.faults()
        for name in sample.numbers:
            values = sample.covariates[name].values
            beyond = values.clip(*sample.spans(name)[0]) != values
            share = np.average(beyond, weights=sample.weight * sample.truth)
            if share > _MOST_BEYOND:
                words = (
                    f"In {share:.0%} of the positive cases, {name} is outside the negative cases' "
                    "range. The covariate-adjusted curve is an extrapolation for them."
                )
                notes.append(Note(NoteKind.EXTRAPOLATION, words))
        return tuple(notes)

    @property
    def methods(self) -> tuple[Method, ...]:
        return self.estimate().methods

    def columns(self) -> Columns:
        return self.estimate().columns()

    def manuscript_columns(self) -> dict[str, list[str]]:
        return areas_table(["Covariate-adjusted"], [self])

    def table_columns(self) -> dict[str, Columns]:
        return {"adjusted_area": self.columns(), "adjusted_curve": self.band_columns()}

    def facts(self) -> dict[str, Any]:
        return {"area": self.estimate(), "band": self.band_columns()}
