"""What a pilot or a paper measured, as variance components; and a truth that has them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.optimize import least_squares
from scipy.special import chdtri

from binormal_ml.arrays import Floats, Values
from binormal_ml.comparison import Samples
from binormal_ml.curves.indices import Area, Index, OptimalCost, RatingIndex
from binormal_ml.data import checks
from binormal_ml.data.paired import positions
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting.fit import fit
from binormal_ml.inference.contrasts import Hypothesis
from binormal_ml.planning.formula import MAX_READERS
from binormal_ml.planning.simulate import Population, number_within
from binormal_ml.planning.truth import Truth, Variances, thresholds_of
from binormal_ml.readers.analysis import Settings, estimates
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.readers.obuchowski_rockette import ObuchowskiRockette
from binormal_ml.readers.panel import Cell
from binormal_ml.readers.results import MRMC
from binormal_ml.text import series

_NAMES = {
    "error": "error variance",
    "cov1": "Cov1",
    "cov2": "Cov2",
    "cov3": "Cov3",
    "interaction_variance": "condition × reader variance",
    "ms_interaction": "condition × reader mean square",
    "reader_variance": "reader variance",
}
_COMPLETE = (
    "error",
    "error cov1",
    "error cov2 reader_variance",
    "error cov1 cov2 cov3 interaction_variance",
    "error cov1 cov2 cov3 interaction_variance reader_variance",
    "error cov1 cov2 cov3 ms_interaction",
    "error cov1 cov2 cov3 ms_interaction reader_variance",
)


@dataclass(frozen=True, kw_only=True)
class VarianceComponents:
    """The Obuchowski-Rockette components of an earlier study, to plan from.

    For a study of one reader, give only `error` and, for two curves, `cov1`. For one condition
    read by several, give `error`, `cov2` and `reader_variance`.

    Parameters
    ----------
    error
        The variance of one reader's index over samples of cases.
    cov1, cov2, cov3
        The covariances of two such indices: of one reader in two conditions; of two readers in one
        condition; and of two readers in two conditions.
    interaction_variance, ms_interaction
        The variance of condition × reader, or the mean square from which it follows. Give one.
    n_cases, n_negative, n_positive
        The study's size: in all, or better, in each class.
    n_readers
        If given, the plan also shows what too low an interaction variance would cost.
    value
        The index, on average over the conditions. A check by simulation needs it.

    Examples
    --------
    >>> paper = VarianceComponents(
    ...     error=0.001394, cov1=0.000352, cov2=0.000347, cov3=0.000221,
    ...     interaction_variance=0.0001, n_cases=114,
    ... )
    """

    error: float
    cov1: float | None = None
    cov2: float | None = None
    cov3: float | None = None
    interaction_variance: float | None = None
    ms_interaction: float | None = None
    reader_variance: float | None = None
    n_cases: int | None = None
    n_negative: int | None = None
    n_positive: int | None = None
    n_readers: int | None = None
    value: float | None = None

    def __post_init__(self) -> None:
        checks.positive_number(self.error, "error")
        for name, value in self.given().items():
            most = self.error if name.startswith("cov") else 1e9
            number_within(value, name, -most, most)
        checks.whole_number(self.n_readers or 2, "n_readers", 2, MAX_READERS)
        class_sizes(self)
        if " ".join(self.given()) not in _COMPLETE:
            raise DataError(
                f"The components given are {series(self.given())}. For a reader study give error, "
                "cov1, cov2, cov3, and either interaction_variance or ms_interaction; or for one "
                "condition, error, cov2 and reader_variance."
            )

    def given(self) -> dict[str, float]:
        """The variances and covariances."""
        return {name: value for name in _NAMES if (value := getattr(self, name)) is not None}

    @property
    def n_conditions(self) -> int:
        return 1 if self.cov1 is None else 2

    def variances(self, upper_limit: bool = False) -> Variances:
        """At the study's own size. With `upper_limit`, the readers' mean square is put at its
        upper 80% confidence limit."""
        count = self.n_conditions
        shared = count * max((self.cov2 or 0) - (self.cov3 or 0), 0)
        unshared = max(count * (self.error - (self.cov1 or 0)) - shared, 0)
        of_readers = self.reader_variance if count == 1 else self.interaction_variance
        mean_square = count * (of_readers or 0) + unshared
        if self.ms_interaction is not None:
            mean_square = 2 * self.ms_interaction
        if upper_limit:
            df = (self.n_readers or np.nan) - 1
            mean_square *= df / chdtri(df, 0.8)
        return Variances(np.fmax(mean_square - unshared, 0), unshared, shared)

    def describe(self) -> str:
        """For a protocol."""
        return series(
            f"{_NAMES[name]} {value:.6g}" + " (taken as 0)" * bool(value < 0 and "variance" in name)
            for name, value in self.given().items()
        )


def class_sizes(given: Any) -> Floats:
    """From its `n_negative` and `n_positive`, where a class that is left out has no case; or as
    halves of its `n_cases`."""
    sizes = given.n_negative or 0, given.n_positive or 0
    for size, name in zip(sizes, ("n_negative", "n_positive"), strict=True):
        checks.whole_number(size, name, 0, 10**9)
    checks.whole_number(total := sum(sizes) or given.n_cases, "n_cases", 2, 10**9)
    if given.n_cases not in (None, total):
        raise DataError(
            f"n_cases is {given.n_cases}, but the classes add up to {total}. Give either the total "
            "or the classes."
        )
    return np.array(sizes) if any(sizes) else np.full(2, total / 2)


@dataclass(frozen=True, eq=False, kw_only=True)
class Pilot:
    """An earlier study, with its components scaled to readers who all read the same cases."""

    components: VarianceComponents
    #: Those of the AUC, where the index's own variance is not in proportion to 1/n: for one point
    #: of a curve, such as a cost near a corner.
    of_area: VarianceComponents | None = None
    #: As a protocol has it: "a pilot of 5 readers and 100 cases".
    description: str
    index: Index
    names: Sequence[str] = ()
    values: Values
    hypothesis: Hypothesis = field(default_factory=Hypothesis)
    #: The fields of the `PlannedStudy` that follow the pilot.
    design: dict[str, Any]
    #: For each condition, each reader's ratings; none for typed components.
    readings: Sequence[Sequence[Ratings]] = ()
    algorithm: int | None = None
    #: In proportion to the variance that comes from each class; None where that is not known.
    class_parts: Values = None
    #: Whether a study like it can be simulated.
    drawable: bool

    @property
    def by_class(self) -> Floats:
        """Each class's share in the variance from cases. By default all cases vary alike."""
        parts = self.class_parts
        if parts is None:
            parts = np.isin([0, 1], self.index.classes) / class_sizes(self.components).clip(1)
        return parts / parts.sum()

    def planned_values(self, difference: float, two_sided: bool) -> list[float]:
        """The two conditions' true values, about the middle of the pilot's."""
        index, values, gap = self.index, self.values, abs(difference)
        low, high = index.bounds[0], index.ceiling
        room = high - min(values) if index.higher_is_better else max(values) - low
        if gap > (room := np.fmin(room, high - low)):
            raise DataError(
                f"A difference of {gap:g} takes the {index.noun} out of its range. Give at most "
                f"{room:.4f}; five points of AUC are 0.05."
            )
        # A two-sided test has no direction, so the pilot's better curve stays the better.
        half = np.copysign(gap / 2, values[0] - values[1] if two_sided else difference)
        middle = np.clip(np.mean(values), low + gap / 2, high - gap / 2)
        if gap and max(values) >= high:  # an optimum on a corner stays there
            middle = high - gap / 2
        return [middle + half, middle - half]

    def truth(self, values: Sequence[float]) -> Truth:
        """Curves shaped as the pilot's, with these values, and with the correlations that give
        the pilot's variances from cases as nearly as can be."""
        count, index, design = len(values), self.index, self.design
        if isinstance(index, RatingIndex):  # all that matters of a rating is yes or no
            truth = Truth([np.zeros((2, 1))] * count, type(index)(1))
        else:
            truth = Truth(list(map(typical, self.readings or [()] * count)), index, design["model"])
        truth, nested = replace(truth, algorithm=self.algorithm), design.get("separate_readers", 0)
        spread = np.sqrt(self.components.variances().between_readers)
        spreads = (np.arange(count) != self.algorithm) * spread / np.sqrt(1 + nested)
        moved = truth.moved(values, spreads, spread)
        matched = replace(truth, index=Area()) if self.of_area else moved
        wanted = np.array((self.of_area or self.components).variances()[1:])
        sizes, has_readers = class_sizes(self.components).clip(1), self.components.cov2 is not None

        def correlations(x: Floats) -> Floats:
            paired, readers = x[0] * (not design.get("independent")), x[1] if has_readers else 1
            conditions = paired * (readers if nested or self.algorithm is not None else 1)
            return np.c_[[conditions, readers, paired * readers]].repeat(2, axis=1)

        def misfit(x: Floats) -> list[float]:
            gaps = (matched.variances(correlations(x))[1:] @ (1 / sizes) - wanted) / wanted.sum()
            return [gaps.sum(), gaps[1] * has_readers]

        solution = least_squares(misfit, [0.5, 0.5], bounds=(0, 0.98), diff_step=1e-5).x
        return replace(moved, correlations=correlations(solution))


def typical(readings: Sequence[Ratings]) -> Floats:
    """The thresholds of the median reader's binormal fit; failing that, of one with b = 1."""
    fits = sorted((each for each in map(fit, readings) if each.has_curve), key=lambda f: f.d_a)
    rated = readings and not readings[0].scale.continuous
    if not fits:
        return thresholds_of(Population(categories=readings[0].counts.shape[1] if rated else None))
    median = fits[len(fits) // 2]
    if rated:
        return np.array([median.cutoffs, median.b * median.cutoffs - median.a])
    return thresholds_of(Population(median.auc, median.b))


def _chosen(names: Sequence[str], conditions: Any) -> list[int]:
    if len(places := positions(names, conditions)) not in (1, 2):
        raise DataError(
            f"A plan is for one condition or two. Choose among {checks.listed(names)} with "
            "conditions= (--condition)."
        )
    return places


def _measured(sizes: Floats, count: int, of_cases: Values, **others: Any) -> VarianceComponents:
    """From the error variance, Cov1 and any Cov2 and Cov3. They are scaled from the mean class
    sizes of a reading to the nearest whole ones."""
    if not (error := of_cases[0]) > 0:
        raise DataError(
            "The pilot is degenerate or perfect, so it has no variance to plan from. Plan from its "
            "empirical curves (bml.empirical, --model empirical), or from conjectures."
        )
    n_negative, n_positive = map(round, sizes)
    scaled = np.clip(of_cases, -error, error) * sizes.sum() / (n_negative + n_positive)
    # One condition has no Cov1 or Cov3.
    others |= list(zip(_NAMES, scaled, strict=False))[:: 3 - count]
    return VarianceComponents(n_negative=n_negative, n_positive=n_positive, **others)


def of_components(typed: VarianceComponents, index: Index, model: str) -> Pilot:
    if typed.value is not None:
        number_within(typed.value, "value", *index.bounds)
    classes_known = bool(typed.n_negative or typed.n_positive)
    return Pilot(
        components=typed,
        description=f"an earlier study of {class_sizes(typed).sum():,.0f} cases",
        index=index,
        values=[np.nan if typed.value is None else typed.value] * typed.n_conditions,
        design={"model": model, "classes_known": classes_known},
        drawable=classes_known and typed.value is not None,
    )


def of_curves(parts: Sequence[Any], index: Index, conditions: Any, apart: bool) -> Pilot:
    """One reader's curves: one, a pair, or two from samples that may be vouched `apart`."""
    samples = Samples.of(parts, independent=apart)
    samples = replace(samples, places=_chosen(samples.all_names, conditions))
    if len({part.model for part in parts}) > 1:
        raise DataError("Give the pilot as results of bml.fit, or of bml.empirical, of one model.")
    behind = [each for part in parts for each in _ratings(part)]
    readings = [behind[i] for i in samples.places]
    sizes, first = np.mean([each.class_sizes for each in readings], axis=0), readings[0]
    by_area = not (index.smooth or first.clustered)
    independent = min(samples.places) < len(parts[0].names) <= max(samples.places)
    estimate, places = samples.estimate(index)
    covariance = samples.estimate(Area() if by_area else index)[0].covariance[places][:, places]
    components = _measured(sizes, len(places), [covariance.diagonal().mean(), covariance[0, -1]])
    return Pilot(
        components=components,
        of_area=components if by_area else None,
        description=f"a pilot of {sizes.sum():,.0f} cases" + " per condition" * independent,
        index=index,
        names=samples.names,
        values=estimate.values[places],
        design={
            "model": parts[0].model,
            "independent": independent,
            "small_sample": getattr(parts[0], "small_sample", None),
            "clusters_per_case": first.units.min() / sizes.sum() if first.clustered else np.inf,
        },
        readings=[[each] for each in readings],
        drawable=not first.clustered,
    )


def _ratings(part: Any) -> Sequence[Ratings]:
    if hasattr(part, "ratings"):
        return part.ratings.conditions
    if None in (behind := list(map(part.thresholds, range(len(part.names))))):
        raise DataError(
            "These curves do not say how many cases they came from. Give their variances with "
            "the number of cases, as bml.VarianceComponents."
        )
    return [each.ratings for each in behind]


def of_reader_study(result: MRMC, conditions: Any, share_cases: bool, new_mix: bool) -> Pilot:
    """The flags say if any two of the plan's readers share cases, and if it has its own mix."""
    panel, index = result.panel, result.index
    if conditions is None and len(panel.modalities) == 2:
        conditions = result.pairs[0]
    chosen = _chosen(panel.modalities, conditions)
    count, cells = len(chosen), list(map(panel.cells_of, chosen))
    separate = not (in_all := panel.present[chosen].all(axis=0).sum())
    # An algorithm alone is one reader.
    n_readers = min(int(in_all) or min(map(len, cells)), len(longest := max(cells, key=len)))
    of_all = np.mean([cell.tallied.class_sizes for cell in result.readings.cells], axis=0)
    counted = np.mean([cell.tallied.class_sizes for row in cells for cell in row], axis=0)
    sizes, overlap = counted + (counted == 0) * of_all, _overlap(longest)
    if n_readers > 1 and share_cases and not overlap:
        raise DataError(
            "No two readers of the pilot read the same case, so it does not show how far readers "
            "agree. Plan that design again, with n_groups equal to n_readers; or plan from "
            "conjectures."
        )

    def components(table: ObuchowskiRockette) -> VarianceComponents:
        found, values = table.components(chosen), table.values[chosen]
        error, cov2, cov3 = found.error, found.cov2, found.cov3
        cov1 = cov3 if separate else found.cov1
        if n_readers == 1:
            return _measured(sizes, count, [error, cov1])
        results = values if separate else np.diff(values, count - 1, axis=0)
        variance = np.nanvar(results, axis=1, ddof=1).sum() / count
        variance -= error - cov1 - max(cov2 - cov3, 0)
        name = "reader_variance" if count == 1 else "interaction_variance"
        # Covariances between readers are averages over all pairs, with 0 where no case is shared.
        of_cases = [error, cov1, *np.divide([cov2, cov3], overlap or 1)]
        return _measured(sizes, count, of_cases, n_readers=n_readers, **{name: variance})

    is_algorithm, matched = panel.is_algorithm[chosen], isinstance(index, MatchedIndex)
    standalone = n_readers > 1 and is_algorithm.any()
    drawable = not (panel.clustered or matched or (standalone and result.cases == "fixed"))
    at_corner = isinstance(index, OptimalCost) and result.means.limits().high.max() >= index.ceiling
    by_area = drawable and (at_corner or (result.model == "empirical" and not index.smooth))
    of_area = class_parts = None
    if by_area or (new_mix and drawable and len(index.classes) == 2):
        settings = Settings(model=result.curve_model, readers="fixed")
        table: Any = estimates(panel, [Area() if by_area else index], settings)[0].errors
        deviations = np.diff(table.over_cases.deviations[chosen], count - 1, axis=0)
        class_parts = np.bincount(panel.truth[panel.units], deviations[0] ** 2)
        of_area = components(table) if by_area else None
    layout = result.design
    description = f"a pilot of {layout.n_readers} readers and {layout.n_cases:,} cases"
    if layout.kind != "fully crossed":
        description += (
            f" ({layout}), in which two readers had {overlap:.1%} of their cases in common, on "
            "average. By the software's own rule (Cov2 and Cov3 divided by that share), they were "
            f"scaled to readers who all read the same {sizes.round().sum():.0f} cases"
        )
    read = [np.hstack([cell.cases for cell in row]) for row in cells]
    design = {
        "model": result.model,
        "covariance": result.covariance_method,
        "independent": not np.isin(read[0], read[-1]).any(),
        "separate_readers": separate,
        "standalone": bool(matched or standalone),
    }
    if n_readers > 1:
        design |= {"readers": result.settings.readers, "cases": result.cases}
    return Pilot(
        components=components(result.table),
        of_area=of_area,
        description=description,
        index=index,
        names=[panel.modalities[i] for i in chosen],
        values=result.means.values[chosen],
        hypothesis=result.hypothesis,
        design=design,
        readings=[[cell.ratings for cell in row] for row in cells],
        algorithm=int(is_algorithm.argmax()) if standalone else None,
        class_parts=class_parts,
        drawable=drawable,
    )


def _overlap(cells: Sequence[Cell]) -> float:
    """The mean share of their cases that two of these readers have in common."""
    cases, r = [cell.cases for cell in cells], len(cells)
    weights = np.bincount(np.hstack(cases), [len(each) ** -0.5 for each in cases for _ in each])
    return round((np.sum(weights**2) - r) / max(r * (r - 1), 1), 12)
