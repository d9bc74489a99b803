"""What a pilot or a paper measured, as variance components; and a truth that has them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import chdtri

from binormal_ml.arrays import Floats, Values
from binormal_ml.comparison import Samples
from binormal_ml.curves.indices import Area, Index, OptimalCost, RatingIndex
from binormal_ml.data import checks
from binormal_ml.data.design import cases_in
from binormal_ml.data.paired import positions
from binormal_ml.data.ratings import Ratings
from binormal_ml.errors import DataError
from binormal_ml.fitting.fit import fit
from binormal_ml.fitting.models import curve_model
from binormal_ml.inference.contrasts import Hypothesis
from binormal_ml.planning.formula import MAX_READERS, PlannedDesign
from binormal_ml.planning.simulate import Population, number_within
from binormal_ml.planning.truth import Truth, Variances, case_variances, signs, thresholds_of
from binormal_ml.readers.analysis import Settings, estimates
from binormal_ml.readers.endpoints import MatchedIndex
from binormal_ml.readers.obuchowski_rockette import ObuchowskiRockette
from binormal_ml.readers.panel import Cell
from binormal_ml.readers.results import MRMC
from binormal_ml.resampling.jackknife import jackknife_deviations, leave_one_out
from binormal_ml.resampling.variants import Analysis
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
_NOT_SIMULATED = (
    "Studies with clustered cases are not simulated, and nor is an algorithm at matched operating "
    "points or on fixed cases. Leave out n_simulations (--simulate)."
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
            most = self.error if name.startswith("cov") else np.inf
            number_within(value, name, 0 if name == "ms_interaction" else -most, most)
        checks.whole_number(self.n_readers or 2, "n_readers", 2, MAX_READERS)
        class_sizes(self.n_cases, self.n_negative, self.n_positive, 10**9)
        given = " ".join(name for name in _NAMES if name in self.given())
        panel = "error cov1 cov2 cov3 "
        whole = panel + "interaction_variance", panel + "ms_interaction"
        if given not in ("error", "error cov1", "error cov2 reader_variance") and (
            given.removesuffix(" reader_variance") not in whole
        ):
            raise DataError(
                f"The components given are {series(given.split())}. For a reader study give error, "
                "cov1, cov2, cov3, and either interaction_variance or ms_interaction; or for one "
                "condition, error, cov2 and reader_variance."
            )

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def class_sizes(self) -> Floats:
        return class_sizes(self.n_cases, self.n_negative, self.n_positive, 10**9)

    def variances(
        self, by_class: Values = ((0.5,), (0.5,)), upper_limit: bool = False
    ) -> Variances:
        """Given each class's share in the unshared and in the shared variance from cases.

        With `upper_limit`, the readers' mean square is put at its upper 80% confidence limit.
        """
        count = 1 if self.cov1 is None else 2
        shared = count * max((self.cov2 or 0) - (self.cov3 or 0), 0)
        unshared = max(count * (self.error - (self.cov1 or 0)) - shared, 0)
        of_readers = self.reader_variance if count == 1 else self.interaction_variance
        mean_square = count * (of_readers or 0) + unshared
        if self.ms_interaction is not None:
            mean_square = 2 * self.ms_interaction
        if upper_limit:
            df = (self.n_readers or np.nan) - 1
            mean_square *= df / chdtri(df, 0.8)
        per_case = by_class * self.class_sizes
        return Variances(np.fmax(mean_square - unshared, 0), *np.c_[[unshared, shared]] * per_case)

    def describe(self) -> str:
        """For a protocol. A variance that was estimated as negative counts as 0."""
        return series(
            f"{_NAMES[name]} {value if name.startswith('cov') else max(value, 0):.6g}"
            for name, value in self.given().items()
            if name in _NAMES
        )


def class_sizes(n_cases: Any, n_negative: Any, n_positive: Any, most: int) -> Floats:
    """From the two classes, or as halves of the total. A class that is left out has no case."""
    if n_negative is None and n_positive is None:
        checks.whole_number(n_cases, "n_cases", 2, most)
        return np.full(2, n_cases / 2)
    sizes = n_negative or 0, n_positive or 0
    for size, name in zip(sizes, ("n_negative", "n_positive"), strict=True):
        checks.whole_number(size, name, 2 if size or not any(sizes) else 0, most)
    if n_cases not in (None, sum(sizes)):
        raise DataError(
            f"n_cases is {n_cases}, but the classes add up to {sum(sizes)}. Give either the total "
            "or the classes."
        )
    return np.array(sizes, dtype=float)


@dataclass(frozen=True, eq=False, kw_only=True)
class Pilot:
    """An earlier study, with its components scaled to readers who all read the same cases."""

    components: VarianceComponents
    #: Those of the AUC, where the index's own variance is not in proportion to 1/n: for one point
    #: of an empirical curve, and for a cost near a corner.
    of_area: VarianceComponents | None = None
    #: As a protocol has it: "a pilot of 5 readers and 100 cases".
    description: str
    index: Index
    model: str
    values: tuple[float, ...]
    hypothesis: Hypothesis = field(default_factory=Hypothesis)
    #: Fields of the plan's `PlannedDesign` and of its `PlannedEndpoint` that follow the pilot.
    layout: dict[str, Any] = field(default_factory=dict)
    analysis: dict[str, Any] = field(default_factory=dict)
    #: For each condition, each reader's ratings; none for typed components.
    readings: Sequence[Sequence[Ratings]] = ()
    #: See `by_class`.
    class_parts: Values = ((0, 0), (0, 0))
    #: Why no study like it can be simulated; empty if one can.
    obstacle: str = ""

    @property
    def by_class(self) -> Floats:
        """Each class's share in the unshared and in the shared variance from cases. Where the
        pilot does not show it, all cases are taken as equally variable."""
        alike = np.isin([0, 1], self.index.classes) / np.maximum(self.components.class_sizes, 1)
        parts = np.maximum(self.class_parts, 0) + 1e-15 * alike
        return parts / parts.sum(axis=1, keepdims=True)

    def planned_values(self, difference: float, two_sided: bool) -> tuple[float, float]:
        """The two conditions' true values, about the middle of the pilot's."""
        index, values, gap = self.index, self.values, abs(difference)
        low, high = index.bounds[0], index.ceiling
        room = high - min(values) if index.higher_is_better else max(values) - low
        if gap > (room := np.fmin(room, high - low)):
            raise DataError(
                f"A difference of {gap:g} takes the {index.noun} out of its range, {low:g} to "
                f"{high:g}. Give at most {room:.4f}; five points of AUC are 0.05."
            )
        # A two-sided test has no direction, so the pilot's better curve stays the better.
        half = np.copysign(gap / 2, values[0] - values[1] if two_sided else difference)
        middle = np.clip(np.mean(values), low + gap / 2, high - gap / 2)
        if gap and isinstance(index, OptimalCost) and max(values) >= high:
            middle = high - gap / 2  # an optimum on a corner stays there
        return float(middle + half), float(middle - half)

    def truth(self, values: tuple[float, ...], design: PlannedDesign) -> Truth:
        """Curves shaped as the pilot's, with these values, and with the correlations that give
        the pilot's variances from cases as nearly as can be."""
        from scipy.optimize import least_squares

        count, index = len(values), self.index
        if isinstance(index, RatingIndex):  # all that matters of a rating is yes or no
            truth = Truth([np.zeros((2, 1))] * count, type(index)(1))
        else:
            truth = Truth(list(map(_typical, self.readings or [()] * count)), index, self.model)
        spread = np.sqrt(self.components.variances().between_readers)
        is_reader = np.arange(2) != design.algorithm
        spreads = is_reader[:count] * spread / np.sqrt(1 + design.separate_readers)
        moved = truth.moved(values, spreads, spread)
        matched = replace(truth, index=Area()) if self.of_area else moved
        per_case = 1 / np.maximum(self.components.class_sizes, 1)
        wanted = (self.of_area or self.components).variances(self.by_class)[1:] @ per_case

        def effects(x: Floats) -> Floats:
            paired = x[0] * (not design.independent)
            readers = np.where(is_reader & bool(design.readers), x[1], 1)[:, np.newaxis]
            conditions = paired * (readers if design.separate_readers or design.standalone else 1)
            return case_variances(conditions, readers, paired * readers)

        def misfit(x: Floats) -> Floats:
            gaps = (matched.variances(effects(x))[1:] @ per_case - wanted) / wanted.sum()
            return np.array([gaps.sum(), gaps[1] * bool(design.readers)])

        solution = least_squares(misfit, [0.5, 0.5], bounds=(0, 0.98), diff_step=1e-5).x
        return replace(moved, effects=effects(solution))


def _typical(readings: Sequence[Ratings]) -> Floats:
    """The thresholds of the median reader's binormal fit; failing that, of one with b = 1."""
    fits = sorted((each for each in map(fit, readings) if each.has_curve), key=lambda f: f.d_a)
    rated = readings and not readings[0].scale.continuous
    if not fits:
        categories = max(readings[0].counts.shape[1], 2) if rated else None
        return thresholds_of(Population(categories=categories))
    median = fits[len(fits) // 2]
    if rated:
        return np.array([median.cutoffs, median.b * median.cutoffs - median.a])
    return thresholds_of(Population(median.estimate().value, median.b))


def _chosen(names: Sequence[str], conditions: Any) -> list[int]:
    if len(places := positions(names, conditions)) > 2:
        raise DataError(
            f"A plan is for one condition or two. Choose among {checks.listed(names)} with "
            "conditions= (--condition)."
        )
    return places


def _measured(sizes: Floats, of_cases: dict[str, float], **others: Any) -> VarianceComponents:
    """Components, scaled from the mean class sizes of a reading to the nearest whole ones."""
    if not (error := of_cases["error"]) > 0:
        raise DataError(
            "The pilot is degenerate or perfect, so it has no variance to plan from. Plan from its "
            "empirical curves (bml.empirical, --model empirical), or from conjectures."
        )
    n_negative, n_positive = map(round, sizes)
    scale = sizes.sum() / (n_negative + n_positive)
    others |= {name: scale * np.clip(value, -error, error) for name, value in of_cases.items()}
    return VarianceComponents(n_negative=n_negative, n_positive=n_positive, **others)


def of_components(typed: VarianceComponents, index: Index, model: str) -> Pilot:
    readers = f"{typed.n_readers} readers and " if typed.n_readers else ""
    obstacle = (
        "To simulate from typed components, also give the index's value, and n_negative and "
        "n_positive."
    )
    return Pilot(
        components=typed,
        description=f"an earlier study of {readers}{typed.class_sizes.sum():,.0f} cases",
        index=index,
        model=curve_model(model).name,
        values=(np.nan if typed.value is None else typed.value,) * (1 if typed.cov1 is None else 2),
        layout={"classes_known": bool(typed.n_negative or typed.n_positive)},
        obstacle=obstacle if None in (typed.value, typed.n_positive) else "",
    )


def of_curves(parts: Sequence[Any], index: Index, conditions: Any) -> Pilot:
    """One reader's curves: one, a pair, or two from independent samples."""
    samples = Samples.of(parts)
    chosen = _chosen(samples.all_names, conditions)
    if len({part.model for part in parts}) > 1:
        raise DataError("Give the pilot as results of bml.fit, or of bml.empirical, of one model.")
    behind = [(part, each) for part in parts for each in _ratings(part)]
    owners, readings = zip(*(behind[i] for i in chosen), strict=True)
    sizes, first = np.mean([each.class_sizes for each in readings], axis=0), readings[0]
    independent, by_area = owners[0] is not owners[-1], not (index.smooth or first.clustered)
    estimate, places = replace(samples, places=chosen).estimate(index)
    measured = replace(samples, places=chosen).estimate(Area())[0] if by_area else estimate
    covariance = measured.covariance[np.ix_(places, places)]
    parts_ = {"error": np.diagonal(covariance).mean(), "cov1": covariance[0, -1]}
    components = _measured(sizes, dict(islice(parts_.items(), len(chosen))))
    return Pilot(
        components=components,
        of_area=components if by_area else None,
        description=f"a pilot of {sizes.sum():,.0f} cases" + " per condition" * independent,
        index=index,
        model=parts[0].model,
        values=tuple(estimate.values[places].tolist()),
        layout={"independent": independent},
        analysis={
            "names": [estimate.names[i] for i in places],
            "small_sample": getattr(parts[0], "small_sample", None),
            "clusters_per_case": first.units.min() / sizes.sum() if first.clustered else np.inf,
        },
        readings=[[each] for each in readings],
        obstacle=_NOT_SIMULATED if first.clustered else "",
    )


def _ratings(part: Any) -> Sequence[Ratings]:
    if hasattr(part, "ratings"):
        return part.ratings.conditions
    behind = [part.thresholds(i) for i in range(len(part.names))]
    if None in behind:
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
    cells, present = list(map(panel.cells_of, chosen)), panel.present[chosen]
    separate = not (in_all := present.all(axis=0)).any()
    n_readers = int(present.sum(axis=1).min() if separate else in_all.sum())
    n_readers = min(n_readers, max(map(len, cells)))  # an algorithm alone is one reader
    sizes = np.mean([cell.tallied.class_sizes for cell in result.readings.cells], axis=0)
    counted = np.mean([cell.tallied.class_sizes for row in cells for cell in row], axis=0)
    sizes, overlap = np.where(counted, counted, sizes), _overlap(max(cells, key=len))
    if n_readers > 1 and share_cases and not overlap:
        raise DataError(
            "No two readers of the pilot read the same case, so it does not show how far readers "
            "agree. Plan that design again, with n_groups equal to n_readers; or plan from "
            "conjectures."
        )

    def components(table: ObuchowskiRockette) -> VarianceComponents:
        found, count = table.components(chosen), len(chosen)
        # Covariances between readers are averages over all pairs, with 0 where no case is shared.
        cov1, cov2, cov3 = found.cov1, found.cov2 / (overlap or 1), found.cov3 / (overlap or 1)
        of_cases = {"error": found.error, "cov1": found.cov3 if separate else cov1}
        of_cases = dict(islice(of_cases.items(), count))
        if n_readers == 1:
            return _measured(sizes, of_cases)
        results = table.values[chosen] if separate else [signs(count) @ table.values[chosen]]
        unshared = found.error - of_cases.get("cov1", 0) - max(found.cov2 - found.cov3, 0)
        variance = np.nanvar(results, axis=1, ddof=1).sum() / count - unshared
        of_cases |= islice({"cov2": cov2, "cov3": cov3}.items(), count)
        name = "reader_variance" if count == 1 else "interaction_variance"
        return _measured(sizes, of_cases, n_readers=n_readers, **{name: variance})

    algorithm = next((k for k, i in enumerate(chosen) if panel.is_algorithm[i]), None)
    algorithm, matched = algorithm if n_readers > 1 else None, isinstance(index, MatchedIndex)
    unsimulated = panel.clustered or matched or (algorithm is not None and result.cases == "fixed")
    at_corner = isinstance(index, OptimalCost) and max(result.means.limits().high) >= index.ceiling
    of_area, split = None, new_mix and len(index.classes) == 2 and not panel.clustered
    if not unsimulated and (at_corner or (result.model == "empirical" and not index.smooth)):
        [area] = estimates(panel, [Area()], Settings(model=result.curve_model, readers="fixed"))
        of_area = components(area.errors)  # type: ignore[arg-type]
    read, design = [cases_in([cell.cases for cell in row]) for row in cells], result.design
    description = f"a pilot of {design.n_readers} readers and {design.n_cases:,} cases"
    if design.kind != "fully crossed":
        description += (
            f" ({design}), in which a reader read {sizes.sum():.1f} cases per condition and two "
            f"readers had {overlap:.1%} of them in common, on average. By the software's own rule "
            "(Cov2 and Cov3 divided by that share), they were scaled to readers who all read the "
            f"same {sum(map(round, sizes))} cases"
        )
    return Pilot(
        components=components(result.table),
        of_area=of_area,
        description=description,
        index=index,
        model=result.model,
        values=tuple(result.means.values[chosen].tolist()),
        hypothesis=result.hypothesis,
        layout={
            "independent": not np.isin(read[0], read[-1]).any(),
            "separate_readers": separate,
            "standalone": matched or algorithm is not None,
            "algorithm": algorithm,
        }
        | ({"readers": result.settings.readers, "cases": result.cases} if n_readers > 1 else {}),
        analysis={
            "names": [panel.modalities[i] for i in chosen],
            "covariance": result.covariance_method,
        },
        readings=[[cell.ratings for cell in row] for row in cells],
        obstacle=_NOT_SIMULATED if unsimulated else "",
        class_parts=_class_parts(result, chosen) if split else np.zeros((2, 2)),
    )


def _class_parts(result: MRMC, chosen: list[int]) -> Floats:
    """By the jackknife: the unshared and the shared variance from negatives and from positives."""
    units, left_out = leave_one_out(Analysis(result.ratings, (result.index,), result.curve_model))
    cells = result.panel.table(jackknife_deviations(units, left_out.values[:, 0]))
    results = signs(len(chosen)) @ np.nan_to_num(cells[:, chosen])
    weights, r = units.multiplicity * (units.stratum == np.c_[[0, 1]]), results.shape[1]
    total = weights @ np.mean(results**2, axis=1)
    shared = np.maximum(weights @ results.sum(axis=1) ** 2 - r * total, 0) / max(r * (r - 1), 1)
    return np.array([total - shared, shared])


def _overlap(cells: Sequence[Cell]) -> float:
    """The mean share of their cases that two of these readers have in common."""
    r, sizes = len(cells), np.array([len(cell.cases) for cell in cells])
    weights = np.bincount(np.hstack([cell.cases for cell in cells]), np.repeat(sizes**-0.5, sizes))
    return round((weights @ weights - r) / max(r * (r - 1), 1), 12)
