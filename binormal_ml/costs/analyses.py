"""The ways in: `compare_oop`, `optimal_points` and `operating_costs`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats
from binormal_ml.comparison import Selection, compare
from binormal_ml.costs.operating import OperatingCosts, cutoffs_of
from binormal_ml.costs.points import OptimalPoints, ReaderPoints, points_of
from binormal_ml.costs.results import OOPComparison, OOPRanking
from binormal_ml.costs.scenarios import Scenarios, scenarios_of
from binormal_ml.costs.sources import Input, source_of
from binormal_ml.curves.indices import TPF, Area, Index
from binormal_ml.data import checks
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.inference.contrasts import Comparison
from binormal_ml.readers.mrmc import warn_of
from binormal_ml.resampling.variants import Progress, counting, stage
from binormal_ml.results import Columns, Method, Plot, Result, stacked

PAPER_FPFS = np.arange(1, 10) / 10
PAPER_SLOPES = (0.1, 0.5, 1, 1.5, 2, 2.5, 3)
StudyCosts = ArrayLike | Mapping[str, float] | None


def compare_oop(
    *results: Input,
    slopes: ArrayLike | None = None,
    prevalence: ArrayLike | None = None,
    cost_false_positive: float | None = None,
    cost_false_negative: float | None = None,
    threshold_probability: ArrayLike | None = None,
    study_costs: StudyCosts = None,
    study_cost_difference: float = 0.0,
    lam: float | None = None,
    rule: str = "minimum",
    conditions: Selection = None,
    model: str | None = None,
    standalone: str | Study | None = None,
    readers: str | None = None,
    independent: bool = False,
    risks: bool | None = None,
    confidence_level: float = 0.95,
    progress: Progress = None,
) -> OOPComparison | OOPRanking:
    """Compare tests by their costs at their optimal operating points.

    Parameters
    ----------
    results
        A study or a frame, of any design and any number of readers. Or curves: a paired fit,
        independent fits, empirical curves, or those of `from_parameters` or of a regression.
    prevalence, cost_false_positive, cost_false_negative
        Every figure is then a cost per patient. Several prevalences give a sweep against them.
    threshold_probability
        With one prevalence, in place of the costs: the risks of disease at which one would act.
        Figures are then in the units of net benefit.
    slopes
        In place of all those. By default 0.1 to 3.0.
    study_costs, study_cost_difference
        Each test's own cost per patient, in order or by name; or the first's less the second's.
    lam
        With slopes: λ, the prevalence times the cost of a false negative. It gives the units.
    rule : "minimum" or "tangent"
        The true minimum, corners included; or the paper's tangent point wherever there is one.
    conditions
        Which to compare, and in what order.
    model : "binormal", "proper" or "empirical"
        For a study; by default the first. An empirical cost is that which the cutoff chosen on
        these cases would have on new ones.
    standalone, readers, independent
        For a study, as in `mrmc`.
    risks
        Whether the scores are risks of disease, so that each test acts at the threshold probability
        itself and not at its best cutoff. By default they are, if threshold probabilities are
        given, no model is fitted, and every score is between 0 and 1.

    Returns
    -------
    OOPComparison or OOPRanking
        For two conditions; for three or more.

    References
    ----------
    Halpern, Albert, Krieger, Metz and Maidment, Acad Radiol 1996;3:245. Naiman, Ann Stat
    1986;14:896, for the band. Obuchowski and Rockette, Commun Stat Simul Comput 1995;24:285.
    """
    checks.fraction(confidence_level, "confidence_level")
    scenarios = scenarios_of(
        slopes, prevalence, cost_false_positive, cost_false_negative, threshold_probability, lam
    )
    design = (standalone, readers, independent, stage(progress, 0, 2))
    source = source_of(results, scenarios, conditions, model, rule, risks, *design)
    names = source.names
    if len(names) < 2:
        raise DataError(
            f"Costs are compared between two or more conditions, and there is only {names[0]!r}. "
            "Use bml.optimal_points; or if one reader is an algorithm, name it with standalone=."
        )
    costs = _study_costs(names, study_costs, study_cost_difference)
    _require_units(costs, scenarios, lam)
    kind = OOPComparison if len(names) == 2 else OOPRanking
    result = kind(source, scenarios, tuple(range(len(names))), costs, confidence_level)
    estimate = result.estimate  # now, so that errors, warnings and progress come with the call
    warn_of([] if source.samples else estimate.notes)
    if progress:  # so is the work on each pair, which is otherwise left until it is wanted
        for pair in counting(getattr(result, "adjusted_pairwise", [result]), stage(progress, 1, 2)):
            pair.band_columns()
    return result


@overload
def optimal_points(*results: CurveSet, **options: Any) -> OptimalPoints: ...
@overload
def optimal_points(*results: Input, **options: Any) -> ReaderPoints: ...
def optimal_points(  # type: ignore[misc]
    *results: Input,
    slopes: ArrayLike | None = None,
    prevalence: ArrayLike | None = None,
    cost_false_positive: float | None = None,
    cost_false_negative: float | None = None,
    threshold_probability: ArrayLike | None = None,
    rule: str = "minimum",
    conditions: Selection = None,
    model: str | None = None,
    risks: bool | None = None,
    confidence_level: float = 0.95,
    progress: Progress = None,
) -> ReaderPoints:
    """The optimal points of one or more curves, and the cutoffs to use.

    The arguments are those of `compare_oop`. Fitted or given curves give `OptimalPoints`; a panel
    of readers, or empirical curves, `ReaderPoints`.
    """
    checks.fraction(confidence_level, "confidence_level")
    scenarios = scenarios_of(
        slopes, prevalence, cost_false_positive, cost_false_negative, threshold_probability
    )
    source = source_of(
        results, scenarios, conditions, model, rule, risks, None, "fixed", True, progress
    )
    places = tuple(range(len(source.names)))
    return points_of(source, scenarios, places, np.zeros(len(places)), confidence_level)


def operating_costs(
    *results: Input,
    at_rating: Any = None,
    slopes: ArrayLike | None = None,
    prevalence: ArrayLike | None = None,
    cost_false_positive: float | None = None,
    cost_false_negative: float | None = None,
    threshold_probability: ArrayLike | None = None,
    study_costs: StudyCosts = None,
    study_cost_difference: float = 0.0,
    lam: float | None = None,
    conditions: Selection = None,
    standalone: str | Study | None = None,
    readers: str | None = None,
    independent: bool = False,
    confidence_level: float = 0.95,
) -> OperatingCosts:
    """What the cutoffs that were really used cost, and how much a better one would save.

    Parameters
    ----------
    results
        A study, or empirical curves.
    at_rating
        The least suspicious rating that counted as positive; or a mapping with one for each
        condition or reader. Yes/no readings need none. A standalone algorithm that is not named
        is taken at the cutoff that these data choose for it.

    The other arguments are those of `compare_oop`.
    """
    checks.fraction(confidence_level, "confidence_level")
    scenarios = scenarios_of(
        slopes, prevalence, cost_false_positive, cost_false_negative, threshold_probability, lam
    )
    if any(isinstance(part, CurveSet) for part in results):
        raise DataError("This needs the readings: give a study, ratings or bml.empirical's curves.")
    design = (standalone, readers, independent)
    source = source_of(results, scenarios, conditions, "empirical", "minimum", False, *design)
    costs = _study_costs(source.names, study_costs, study_cost_difference)
    _require_units(costs, scenarios, lam)
    places, cutoffs = tuple(range(len(costs))), cutoffs_of(source, at_rating)
    return OperatingCosts(source, scenarios, places, costs, confidence_level, cutoffs)


def _study_costs(names: tuple[str, ...], given: StudyCosts, difference: float) -> Floats:
    """A difference alone is charged to the dearer test."""
    extra = checks.numbers(difference, "study_cost_difference")
    if extra.ndim or not np.isfinite(extra):
        raise DataError(f"study_cost_difference is {difference!r}; give one number.")
    if extra and (given is not None or len(names) != 2):
        raise DataError(
            "A difference in the tests' own costs is for two conditions, in place of each one's "
            f"cost. Give the costs of {checks.listed(names)} alone (study_costs=, --study-costs)."
        )
    if given is None:
        return np.maximum([extra, -extra], 0) if extra else np.zeros(len(names))
    if isinstance(given, Mapping):
        by_name = {checks.label_text(name): cost for name, cost in given.items()}
        for name in by_name:
            checks.one_of(name, names, "A name in study_costs")
        given = [by_name[name] for name in names if name in by_name]
    costs = checks.numbers(given, "study_costs")
    if costs.shape != (len(names),) or not ((costs >= 0) & (costs < np.inf)).all():
        raise DataError(
            f"The tests' own costs are {checks.listed(costs.ravel())}. Give one that is not "
            f"negative for each of {checks.listed(names)}."
        )
    return costs


def _require_units(study_costs: Floats, scenarios: Scenarios, lam: float | None) -> None:
    if study_costs.any() and scenarios.axis == "slope" and lam is None:
        raise DataError(
            "The tests' own costs need units for the errors too. Give the prevalence and the costs "
            "of the errors. With slopes, it needs λ (lam=, --lambda): prevalence × cost of a false "
            "negative."
        )


@dataclass(frozen=True, eq=False, repr=False)
class ThreePart(Result):
    """By area, by TPF at nine FPFs, and by cost at the optimal points."""

    kind = "three_part"
    area: Comparison
    tpfs: tuple[Comparison, ...]
    oop: OOPComparison

    @classmethod
    def of(
        cls,
        *curves: CurveSet,
        rule: str = "minimum",
        confidence_level: float = 0.95,
        independent: bool = False,
    ) -> Self:
        common: dict[str, Any] = {"confidence_level": confidence_level, "independent": independent}

        def by(index: Index) -> Comparison:
            test = compare(*curves, index=index, **common)
            assert isinstance(test, Comparison)
            return test

        oop = compare_oop(*curves, slopes=PAPER_SLOPES, rule=rule, **common)
        assert isinstance(oop, OOPComparison)
        return cls(by(Area()), tuple(by(TPF(float(fpf))) for fpf in PAPER_FPFS), oop)

    @property
    def methods(self) -> tuple[Method, ...]:
        return (*self.area.methods, *self.oop.methods)

    def columns(self) -> Columns:
        tests = [test.columns() for test in (self.area, *self.tpfs)]
        costs = {name: values for name, values in self.oop.columns().items() if name in tests[0]}
        return stacked([*tests, costs])

    def facts(self) -> dict[str, Any]:
        return {"area": self.area, "tpf": self.tpfs, "oop": self.oop}

    @property
    def confidence_level(self) -> float:
        return self.oop.confidence_level

    def headline(self) -> list[str]:
        return self.area.headline()

    def manuscript_columns(self) -> dict[str, list[str]]:
        return self.area.manuscript_columns()

    def footnote(self) -> list[str]:
        return self.area.footnote()

    def table_columns(self) -> dict[str, Columns]:
        def row(test: Comparison) -> Columns:
            values = dict(zip(("estimate1", "estimate2"), test.values, strict=True))
            classical = {"classical_pvalue": test.classical.pvalue}
            return test.columns() | values | classical

        costs = self.oop.columns() | {"halpern_z": self.oop.classical.statistic}
        costs |= {"halpern_pvalue": self.oop.classical.pvalue}
        return {"area": row(self.area), "tpf": stacked(map(row, self.tpfs)), "oop": costs}

    def titles(self) -> dict[str, str]:
        parts = {"area": "AUC", "tpf": "TPF at each FPF", "oop": "cost at the optimal points"}
        titles = {name: f"Halpern's three-part table: {part}" for name, part in parts.items()}
        return self.area.titles() | titles

    def plots(self) -> list[Plot]:
        return [*self.area.plots(), Plot("oop", self.oop)]
