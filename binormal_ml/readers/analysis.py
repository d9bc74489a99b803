"""From a panel and an index to an `Estimate`: each modality's mean over its readers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from binormal_ml.arrays import Floats, Integers, Values
from binormal_ml.curves.indices import Area, Index, OptimalCost, RatingIndex
from binormal_ml.data import checks
from binormal_ml.data.design import DesignKind
from binormal_ml.errors import DataError
from binormal_ml.fitting.models import BINORMAL, EMPIRICAL, CurveModel
from binormal_ml.inference import corrections
from binormal_ml.inference.contrasts import ADJUSTMENTS
from binormal_ml.inference.distributions import Interval
from binormal_ml.inference.estimate import Contrast, Estimate
from binormal_ml.inference.intervals import OverCases
from binormal_ml.readers import covariance as over_cases
from binormal_ml.readers.concordance import unbiased_covariance
from binormal_ml.readers.covariance import Measured
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.readers.obuchowski_rockette import ObuchowskiRockette, ReaderErrors
from binormal_ml.readers.panel import Panel
from binormal_ml.readers.ustatistics import UStatistics
from binormal_ml.resampling.bootstrap import DEFAULT_RESAMPLES
from binormal_ml.resampling.variants import Progress, require_callback
from binormal_ml.results import Method, Note, NoteKind

OBUCHOWSKI_ROCKETTE, MARGINAL_MEAN, U_STATISTIC = METHODS = (
    "obuchowski-rockette",
    "marginal-mean",
    "u-statistic",
)
COVARIANCES = {
    "jackknife": "the jackknife",
    "delong": "DeLong's method [@delong]",
    "unbiased": "their unbiased estimator [@gallas]",
    "bootstrap": "the bootstrap",
}
_TWO_READERS = Note(
    NoteKind.DESIGN,
    "Two readers are too few to stand for others, so they were treated as fixed: the conclusion "
    'holds for these readers only. For the random-reader test, give readers="random" '
    "(--random-readers).",
)


def default_model(indices: Sequence[Index]) -> str:
    """The empirical curve, unless its best point is all that is wanted of it.

    That point is flattered by a fine scale and missed by a coarse one. A fitted curve's is not.
    """
    of_curves = [index for index in indices if not isinstance(index, RatingIndex)]
    only_costs = of_curves and all(isinstance(index, OptimalCost) for index in of_curves)
    return (BINORMAL if only_costs else EMPIRICAL).name


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The options of `mrmc` that all its endpoints share."""

    model: CurveModel = EMPIRICAL
    method: str = OBUCHOWSKI_ROCKETTE
    covariance: str | None = None
    readers: str | None = None
    cases: str = "random"
    error_term: str = "pair"
    interval: str = "probit"
    adjust: str = "holm"
    n_resamples: int = DEFAULT_RESAMPLES
    rng: Any = 0
    workers: int = 1
    progress: Progress = None

    def __post_init__(self) -> None:
        checks.one_of(self.method, METHODS, "method")
        checks.one_of(self.covariance or "jackknife", list(COVARIANCES), "covariance")
        checks.one_of(self.readers or "random", ("random", "fixed"), "readers")
        checks.one_of(self.cases, ("random", "fixed"), "cases")
        checks.one_of(self.error_term, ("pair", "pooled"), "error_term")
        checks.one_of(self.interval, ("probit", "wald"), "interval")
        checks.one_of(self.adjust, list(ADJUSTMENTS), "adjust")
        require_callback(self.progress)
        if self.readers == self.cases == "fixed":
            raise DataError("With both readers and cases fixed, nothing is left to test. Free one.")
        others = self.covariance not in (None, "unbiased") or self.error_term != "pair"
        if self.method == U_STATISTIC and (others or "fixed" in (self.readers, self.cases)):
            raise DataError(
                "U-statistics have a variance of their own, for random readers and cases. Leave "
                'out the other options, or use covariance="unbiased" (--covariance unbiased) in '
                "place of that method."
            )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"progress": None}  # a result pickles, though a callback may not

    def for_panel(self, panel: Panel) -> Self:
        """With the readers random or fixed. The random-reader test errs too often with two."""
        if self.readers is not None:
            return self
        two = panel.sizes[~panel.is_algorithm].max() == 2
        fixed = two and self.cases == "random" and self.method != U_STATISTIC
        return replace(self, readers="fixed" if fixed else "random")

    def covariance_for(self, index: Index) -> str:
        if isinstance(index, MatchedIndex):
            return "bootstrap"
        chosen = "unbiased" if self.method == U_STATISTIC else self.covariance
        if chosen in ("delong", "unbiased") and not self.is_mean_score(index):
            what = {"delong": "DeLong's covariance is", "unbiased": "Unbiased variances are"}
            raise DataError(
                f"{what[chosen]} for the empirical AUC, sensitivity and specificity, not the "
                f"{self.model.name} {index.noun}. Use the jackknife or the bootstrap."
            )
        one_point = self.model == EMPIRICAL and not index.smooth
        return chosen or ("bootstrap" if one_point else "jackknife")

    def is_mean_score(self, index: Index) -> bool:
        return isinstance(index, RatingIndex) or (
            isinstance(index, Area) and self.model == EMPIRICAL
        )


@dataclass(frozen=True, eq=False)
class OverReaders(OverCases):
    """A difference always has its t test, and the symmetric interval has t in place of z."""

    symmetric: bool = False

    @property
    def name(self) -> str:  # type: ignore[override]
        return "symmetric" if self.symmetric else "probit"

    def methods(self, estimate: Estimate) -> list[Method]:
        if not self.symmetric:
            return super().methods(estimate)
        return [Method("The CI of each mean was symmetric, and cut off at the ends of its range.")]

    def limits(self, estimate: Estimate, deviate: Values) -> Interval:
        usual = super().limits(estimate, deviate)
        if not self.symmetric:
            return usual
        low, high = estimate.in_range(self.limits_by(estimate, "wald", deviate))
        return Interval(*np.where(low < high, (low, high), usual))  # no width would say nothing

    def limits_by(self, estimate: Estimate, method: str, deviate: Values) -> Interval:
        reach = estimate.critical_values(deviate) if method == "wald" else deviate
        return super().limits_by(estimate, method, reach)

    def contrast(self, estimate: Estimate, first: int, second: int, margin: bool) -> Contrast:
        return Contrast(estimate, first, second)


def estimates(panel: Panel, indices: Sequence[Index], settings: Settings) -> list[Estimate]:
    """For a sensitivity or a specificity, the panel holds decisions.

    Indices of curves that have one kind of covariance share their fits.
    """
    methods, measured = list(map(settings.covariance_for, indices)), dict[int, Measured]()
    for i, (index, method) in enumerate(zip(indices, methods, strict=True)):
        refits = method == "bootstrap" or (method == "jackknife" and panel.clustered)
        if isinstance(index, MatchedIndex):
            measured[i] = over_cases.of_statistic(panel, index.values_of, *_draws(settings)).figure(
                0
            )
        elif isinstance(index, RatingIndex) or (settings.is_mean_score(index) and not refits):
            measured[i] = _of_scores(panel, settings, method)
    for method in dict.fromkeys(methods):
        if places := [i for i, own in enumerate(methods) if own == method and i not in measured]:
            chosen = tuple(indices[i] for i in places)
            together = over_cases.of_curves(
                panel, chosen, settings.model, method, *_draws(settings)
            )
            measured |= zip(places, together, strict=True)
    return [mean_estimate(panel, index, measured[i], settings) for i, index in enumerate(indices)]


def _draws(settings: Settings) -> tuple[int, Any, int, Progress]:
    return settings.n_resamples, settings.rng, settings.workers, settings.progress


def _of_scores(panel: Panel, settings: Settings, method: str) -> Measured:
    scores = [cell.scores for cell in panel.cells]
    values = np.array([each.sum() / len(each) for each in scores])
    records = () if len(panel.classes) == 1 else (over_cases.EMPIRICAL_CURVES,)
    if settings.method == U_STATISTIC:
        return Measured(values, None, method, records)
    if method == "unbiased":
        return Measured(values, unbiased_covariance(panel), method, records)
    covariance = over_cases.of_scores(panel, lambda place: scores[place][np.newaxis], 1, method)
    return Measured(values, covariance[0], method, records)


def mean_estimate(panel: Panel, index: Index, measured: Measured, settings: Settings) -> Estimate:
    """Each modality's mean of its cells' values, with the errors that the settings call for."""
    chosen = settings.for_panel(panel)
    _require_readers(panel, chosen)
    errors: ReaderErrors
    if measured.covariance is None:
        errors = UStatistics.of_panel(panel, measured.values)
    else:
        errors = ObuchowskiRockette(
            panel, measured.values, measured.covariance, str(chosen.readers), chosen.cases,
            chosen.error_term == "pooled",
            _groups(panel) if chosen.method == MARGINAL_MEAN else None,
        )  # fmt: skip
    cases = np.array([cell.tallied.class_sizes[list(index.classes)].sum() for cell in panel.cells])
    by_cell = corrections.least_variance(index, cases)
    how = "U-statistics" if measured.covariance is None else measured.method
    model = EMPIRICAL if isinstance(index, RatingIndex) else chosen.model
    return Estimate(
        index=index,
        names=panel.modalities,
        values=errors.means,
        errors=errors,
        intervals=OverReaders(_effective_units(panel, errors, chosen), chosen.interval == "wald"),
        least_variance=panel.means(by_cell) / panel.sizes,
        method=f"{model.name}, {how}, {chosen.readers} readers, {chosen.cases} cases",
        records=(
            *measured.records,
            *errors.methods(index),
            *_covariance_method(panel, index, measured, chosen),
        ),
        notes=(
            *measured.notes,
            *[_TWO_READERS] * (settings.readers is None and chosen.readers == "fixed"),
        ),
    )


def _covariance_method(
    panel: Panel, index: Index, measured: Measured, settings: Settings
) -> list[Method]:
    if measured.covariance is None or settings.cases == "fixed":
        return []
    how, units = COVARIANCES[measured.method], "clusters" if panel.clustered else "cases"
    if measured.method == "bootstrap":
        exact = len(panel.classes) == 1
        how += ", in its exact limit" if exact else f", with {settings.n_resamples:,} resamples"
    return [Method(f"Covariances of {index.noun} over {units} came from {how}.", about=index.noun)]


def _effective_units(panel: Panel, errors: ReaderErrors, settings: Settings) -> Values:
    if settings.cases == "fixed":  # no other kind of case matters
        return np.inf
    units, cases = panel.fewest_units
    typical = panel.means(errors.cell_variances) * cases / units
    of_means = np.diagonal(errors.of_means, axis1=-2, axis2=-1)
    return corrections.effective_units(units, panel.sizes * cases / units, typical, of_means)


def _require_readers(panel: Panel, settings: Settings) -> None:
    alone = (panel.sizes == 1) & ~panel.is_algorithm
    if settings.readers == "fixed" or not alone.any():
        return
    if len(panel.readers) == 1:
        raise DataError(
            "One reader cannot stand for others. If the table's columns are readers, head them "
            "'reader 1', 'reader 2' and so on. If they are one reader's conditions, use compare, "
            'or readers="fixed" (--fixed-readers).'
        )
    raise DataError(
        f"{panel.modalities[alone.argmax()]!r} has one reader, who cannot stand for others. If it "
        'is an algorithm, name it with standalone= (--standalone). Otherwise use readers="fixed" '
        "(--fixed-readers)."
    )


def unbiased_table(panel: Panel, values: Floats) -> ObuchowskiRockette:
    """What U-statistics come to as variance components."""
    return ObuchowskiRockette(panel, values, unbiased_covariance(panel))


def _groups(panel: Panel) -> Integers:
    design = panel.design
    sizes = {len(group) for group in design.reader_groups}
    apart = len(panel.blocks) >= len(design.reader_groups) and panel.present.all()
    if len(sizes) > 1 or min(sizes) < 2 or not apart or design.kind == DesignKind.CROSSED:
        raise DataError(
            "The marginal-mean test is for a split-plot study whose groups have equally many "
            f"readers and no case in common. This design is {design}, with groups of "
            f"{checks.listed(map(len, design.reader_groups))}. Use the default method."
        )
    number = {reader: g for g, group in enumerate(design.reader_groups) for reader in group}
    return np.array([number[reader] for reader in panel.readers])
