"""The ways in: `compare_oop`, `optimal_points` and `operating_costs`."""

from collections.abc import Mapping
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from binormal_ml.arrays import Floats
from binormal_ml.comparison.samples import Selection
from binormal_ml.costs.comparison import OOPComparison
from binormal_ml.costs.optimal_points import Optima, OptimalPoints
from binormal_ml.costs.practice import OperatingCosts, cutoffs_of
from binormal_ml.costs.ranking import OOPRanking
from binormal_ml.costs.scenarios import BySlope, Scenarios, scenarios_of
from binormal_ml.costs.sources import Source, Sources
from binormal_ml.data import checks
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet

StudyCosts = ArrayLike | Mapping[str, float] | None


def compare_oop(
    *results: Source,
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
    readers: str = "random",
    independent: bool = False,
    confidence_level: float = 0.95,
) -> OOPComparison | OOPRanking:
    """Compare tests by their costs at their optimal operating points.

    Parameters
    ----------
    results
        A study, of any design and any number of readers. Or curves: a paired fit, independent
        fits, empirical curves, or those of `from_parameters` or of a regression.
    prevalence, cost_false_positive, cost_false_negative
        Every figure is then a cost a patient. Several prevalences give a sweep against them.
    threshold_probability
        With one prevalence, in place of the costs: the risks of disease at which one would act.
        Figures are then in the units of net benefit.
    slopes
        In place of all those. By default 0.1 to 3.0.
    study_costs, study_cost_difference
        Each test's own cost a patient, in order or by name; or the first's less the second's.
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
    sources = Sources(results, conditions, model, standalone, readers, independent)
    sweep = sources.sweep(scenarios.slopes, rule)
    names = sweep.names
    if len(names) < 2:
        raise DataError(
            f"Costs are compared between two or more conditions, and there is only {names[0]!r}. "
            "Use bml.optimal_points; or if one reader is an algorithm, name it with standalone=."
        )
    costs = _study_costs(names, study_costs, study_cost_difference)
    _require_units(costs, scenarios, lam)
    kind = OOPComparison if len(names) == 2 else OOPRanking
    return kind(sweep, scenarios, tuple(range(len(names))), costs, confidence_level)


@overload
def optimal_points(*results: CurveSet, **options: Any) -> OptimalPoints: ...
@overload
def optimal_points(*results: Source, **options: Any) -> Optima: ...
def optimal_points(  # type: ignore[misc]
    *results: Source,
    slopes: ArrayLike | None = None,
    prevalence: ArrayLike | None = None,
    cost_false_positive: float | None = None,
    cost_false_negative: float | None = None,
    threshold_probability: ArrayLike | None = None,
    rule: str = "minimum",
    conditions: Selection = None,
    model: str | None = None,
    confidence_level: float = 0.95,
) -> Optima:
    """The optimal points of one or more curves, and the cutoffs to use.

    The arguments are those of `compare_oop`. Fitted or given curves give `OptimalPoints`; a panel
    of readers, or empirical curves, `ReaderPoints`.
    """
    checks.fraction(confidence_level, "confidence_level")
    scenarios = scenarios_of(
        slopes, prevalence, cost_false_positive, cost_false_negative, threshold_probability
    )
    sources = Sources(results, conditions, model, readers="fixed", independent=True)
    return sources.sweep(scenarios.slopes, rule).optima(scenarios, confidence_level)


def operating_costs(
    *results: Source,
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
    readers: str = "random",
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
    group = Sources(results, conditions, None, standalone, readers, independent).group()
    costs = _study_costs(group.names, study_costs, study_cost_difference)
    _require_units(costs, scenarios, lam)
    return OperatingCosts(group, scenarios, cutoffs_of(group, at_rating), costs, confidence_level)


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
    if study_costs.any() and isinstance(scenarios, BySlope) and lam is None:
        raise DataError(
            "The tests' own costs need units for the errors too. Give the prevalence and the costs "
            "of the errors. With slopes, it needs λ (lam=, --lambda): prevalence × cost of a false "
            "negative."
        )
