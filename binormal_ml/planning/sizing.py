"""`power` and `sample_size`: from a pilot or conjectures to a plan."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from binormal_ml.arrays import Floats
from binormal_ml.comparison.samples import Sample
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.indices import RatingIndex
from binormal_ml.data import checks
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.fit import fit
from binormal_ml.fitting.models import EMPIRICAL
from binormal_ml.inference.contrasts import Hypothesis
from binormal_ml.nonparametric.curves import empirical
from binormal_ml.planning.basis import Basis
from binormal_ml.planning.checking import simulated
from binormal_ml.planning.components import VarianceComponents, total_cases
from binormal_ml.planning.conjectures import from_conjectures
from binormal_ml.planning.curve_pilots import of_curves
from binormal_ml.planning.formula import MAX_CASES, MAX_READERS, Design, Formula, Goal
from binormal_ml.planning.measured import of_components
from binormal_ml.planning.pilots import from_pilot
from binormal_ml.planning.plan import Plan, Prices
from binormal_ml.planning.reader_pilots import of_reader_study
from binormal_ml.planning.request import Request
from binormal_ml.planning.simulation import Population
from binormal_ml.readers.mrmc import mrmc
from binormal_ml.readers.results import MRMC

Source = Population | MRMC | VarianceComponents | Study | Sample

_TABLED_READERS = (3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30)
#: The cheapest plan is sought among panels of up to this many readers.
_PRICED_READERS = 100
#: Beside a given plan, the table has these multiples of its readers and of its cases.
_READER_MULTIPLES, _CASE_MULTIPLES = (0.5, 1, 1.5, 2), (0.5, 0.75, 1, 1.5, 2)


def power(
    *sources: Source,
    n_cases: int | None = None,
    n_negative: int | None = None,
    n_positive: int | None = None,
    **options: Any,
) -> Plan:
    """The power of a study of a given size.

    Parameters
    ----------
    sources
        A pilot: a result of `mrmc`, `fit` or `empirical`, two such from independent samples, a
        `Study`, or `VarianceComponents`. Or conjectures: a `Population` for each condition.
    n_cases, n_negative, n_positive
        In all, or in each class. With independent samples, for each condition.
    negatives_per_positive
        The mix of `n_cases`. By default the pilot's; for conjectures, 1.
    n_readers
        By default the pilot's; for conjectures 1, or with a `variability`, 10.
    n_groups
        For a split-plot study: readers and cases are divided into so many equal groups.
    readers, cases : "random" or "fixed"
        As in `mrmc`.
    index, model, small_sample
        The planned analysis, as in `compare`, `fit` and `mrmc`. A pilot's own is followed.
    conditions
        Which one or two of a pilot's conditions to plan for.
    difference
        With a pilot, the true difference, first minus second. By default the pilot's own, or with
        a margin, 0. Its sign matters only to a one-sided test.
    against
        For one curve, the value that its index is to be told from. By default that of chance.
    alternative, margin, confidence_level
        As in `compare`. A margin plans to show that the first condition is not inferior.
    correlation
        With two Populations, that between a case's two scores; or one for each class.
    independent
        With two Populations: each has cases of its own.
    variability : ReaderVariability
        With Populations, how readers differ.
    cost_per_case, cost_per_reading
        Given either, the table has each plan's cost, and marks the cheapest.
    n_simulations, rng, progress
        Check the plan by running the analysis on so many simulated studies.

    References
    ----------
    Hillis, Obuchowski and Berbaum, Acad Radiol 2011;18:129.

    Examples
    --------
    >>> old, new = Population(0.80, categories=5), Population(0.87, categories=5)
    >>> round(power(new, old, correlation=0.6, n_negative=120, n_positive=90).power, 1)
    0.7
    """
    request, total = Request(**options), total_cases(n_cases, n_negative, n_positive, MAX_CASES)
    if n_negative is not None and n_positive is not None:
        request.refuse("with n_negative and n_positive", "negatives_per_positive")
        request = replace(request, negatives_per_positive=n_negative / n_positive)
    basis = _basis(sources, request)
    design, n_readers = basis.design, _panel_size(basis, request)
    formula = _formula(basis, _goal(basis, request), n_readers).centred(total)
    if total < design.fewest_cases:
        raise DataError(
            f"{total} cases leave fewer than two of a class in a set of readings. Give at least "
            f"{design.fewest_cases}."
        )
    panels = (
        np.ones(1)
        if design.readers is None
        else _panels(design, n_readers * np.array(_READER_MULTIPLES))
    )
    sizes = np.unique(np.maximum(total * np.array(_CASE_MULTIPLES), design.fewest_cases).round())
    tabled = np.repeat(panels, len(sizes)), np.tile(sizes, len(panels))
    return _plan(basis, formula, request, n_readers, total, tabled)


def sample_size(
    *sources: Source, power: float | None = None, width: float | None = None, **options: Any
) -> Plan:
    """The fewest cases that give a test some power, or an interval some width.

    Parameters
    ----------
    power
        By default 0.8.
    width
        In place of a power: the expected width of the confidence interval, from end to end.
    sources, options
        As in `power`. With costs and no `n_readers`, the answer is the cheapest plan.

    Returns
    -------
    Plan
        If no number of cases is enough, its `n_cases` is None; see its `fewest_readers`.

    Examples
    --------
    >>> sample_size(Population(0.85), width=0.1, negatives_per_positive=2).n_cases
    245
    """
    request = Request(**options)
    if width is None:
        checks.fraction(power := 0.8 if power is None else power, "power")
    elif power is not None:
        raise DataError("Give either a power, for a test, or a width, for an interval.")
    else:
        request.refuse("with a width, which is no test", "alternative", "margin", "against")
        width = checks.positive_number(width, "width")
    basis = _basis(sources, request)
    goal = _goal(basis, request, power, width)
    if width is None:
        _require_effect(basis, goal)
    design, n_readers = basis.design, _panel_size(basis, request)
    formula, panels = _formula(basis, goal, n_readers), list[int]()
    if design.readers is not None and request.n_readers is None and (prices := _prices(request)):
        n_readers = _cheapest_panel(formula.plain, prices) or n_readers
        formula = _formula(basis, goal, n_readers)
    [least] = formula.least_cases(n_readers)
    n_cases = None if np.isnan(least) else int(least)
    formula = formula.centred(n_cases)
    if design.readers is not None:
        panels += _TABLED_READERS
        if prices := _prices(request):
            panels.append(_cheapest_panel(formula, prices) or n_readers)
        if n_cases is None:
            panels.append(formula.least_readers() or n_readers)
    readers = _panels(design, np.array([n_readers, *panels]))
    tabled = readers, formula.least_cases(readers)
    return _plan(basis, formula, request, n_readers, n_cases, tabled)


def _basis(sources: Sequence[Source], request: Request) -> Basis:
    if request.n_readers is not None:
        checks.whole_number(request.n_readers, "n_readers", 1, MAX_READERS)
    populations = [source for source in sources if isinstance(source, Population)]
    samples = [source for source in sources if isinstance(source, Sample)]
    if len(populations) == len(sources) and len(sources) in (1, 2):
        return from_conjectures(populations, request)
    if samples and len(samples) == len(sources):
        return from_pilot(of_curves(samples, request), request)
    match sources:
        case [MRMC() as result]:
            return from_pilot(of_reader_study(result, request), request)
        case [VarianceComponents() as typed]:
            return from_pilot(of_components(typed, request), request)
        case [Study() as study]:
            return _basis([_analysed(study, request)], replace(request, small_sample=None))
    kinds = " and ".join(type(source).__name__ for source in sources) or "nothing"
    raise DataError(
        f"Cannot plan from {kinds}. Give one or two Populations; or a pilot: a result of bml.mrmc "
        "for one index, of bml.fit or of bml.empirical, a Study from bml.read, or "
        "VarianceComponents. Options are given by keyword."
    )


def _analysed(study: Study, request: Request) -> MRMC | Sample:
    """By the planned analysis."""
    model: dict[str, Any] = {} if request.model is None else {"model": request.model}
    counted = isinstance(request.index, RatingIndex) and not model
    if len(study.readers) == 1 and request.model != EMPIRICAL.name and not counted:
        return fit(study, small_sample=request.small_sample in (None, True), **model)
    request.refuse("but for one reader's fitted curves", "small_sample")
    if len(study.readers) == 1:
        return empirical(study)
    return mrmc(study, index=request.index, **model)


def _goal(
    basis: Basis, request: Request, power: float | None = None, width: float | None = None
) -> Goal:
    index = basis.index
    hypothesis = Hypothesis.checked(
        index, request.alternative, request.margin, request.confidence_level
    )
    null = hypothesis.null_value
    if len(basis.values) == 2:
        request.refuse("with two curves; for non-inferiority, give a margin", "against")
    elif width is None:
        null += _tested_against(basis, request)
    if np.isnan(basis.true_value) and width is None:
        wanted = "the difference" if len(basis.values) == 2 else "the index's value"
        raise DataError(f"Typed components do not say what is to be found. Give {wanted}.")
    return Goal(hypothesis, basis.true_value, null, power, width)


def _tested_against(basis: Basis, request: Request) -> float:
    index, against = basis.index, request.against
    if against is None and isinstance(index, RatingIndex):
        raise DataError(f"Give the value that the {index.label} is to be told from (against=).")
    if against is None:
        return float(index.value(BinormalCurve(0.0, 1.0)))
    if not index.bounds[0] < against <= index.ceiling:
        raise DataError(
            f"against is {against:g}, but the {index.label} runs from {index.bounds[0]:g} to "
            f"{index.ceiling:g}."
        )
    return against


def _require_effect(basis: Basis, goal: Goal) -> None:
    if goal.effect > 1e-9:
        return
    quantity = "difference, first minus second," if len(basis.values) == 2 else basis.index.label
    side = {"two-sided": "other than", "greater": "above", "less": "below"}
    raise DataError(
        f"The true {quantity} is {round(goal.true_value, 9):z.4g}, so no study can show "
        f"that it is {side[goal.hypothesis.alternative]} {goal.null_value:g}. Check the values and "
        "their order; to show that two conditions are alike, give a margin."
    )


def _formula(basis: Basis, goal: Goal, n_readers: int) -> Formula:
    parts = basis.variances
    if not np.isfinite(from_cases := np.sum(parts.unshared + parts.shared)):
        raise DataError(
            f"The {basis.index.label} has no usable variance, as a curve is all but degenerate. "
            'Plan for model="empirical" (--model empirical), or for more categories.'
        )
    if from_cases < 1e-20:
        raise DataError(
            f"The {basis.index.label} would not vary from one sample of cases to another, so there "
            "is nothing to size a study by. The conditions may be identical or perfect, or the "
            "optimum may be to call every case alike. Check them, or choose another index."
        )
    return basis.formula(goal, n_readers)


def _panel_size(basis: Basis, request: Request) -> int:
    design = basis.design
    if request.n_readers is None:
        return int(_panels(design, np.array([basis.usual_readers]))[0])
    if request.n_readers % design.n_groups:
        raise DataError(
            f"{request.n_readers} readers do not divide into {design.n_groups} equal groups."
        )
    if request.n_readers < design.fewest_readers:
        raise DataError(
            'One reader cannot stand for others. Give two or more, or readers="fixed" '
            "(--fixed-readers)."
        )
    return int(request.n_readers)


def _panels(design: Design, wanted: Floats) -> Floats:
    """The nearest numbers of readers, no smaller, that the design allows."""
    whole_groups = design.n_groups * np.ceil(wanted / design.n_groups)
    return np.unique(np.maximum(whole_groups, design.fewest_readers))


def _prices(request: Request) -> Prices | None:
    if request.cost_per_case is None and request.cost_per_reading is None:
        return None
    return Prices(request.cost_per_case or 0.0, request.cost_per_reading or 0.0)


def _cheapest_panel(formula: Formula, prices: Prices) -> int | None:
    panels = _panels(formula.design, np.arange(1.0, _PRICED_READERS + 1))
    costs = prices.of(formula.design, panels, formula.least_cases(panels))
    return int(panels[np.nanargmin(costs)]) if np.isfinite(costs).any() else None


def _plan(
    basis: Basis,
    formula: Formula,
    request: Request,
    n_readers: int,
    n_cases: int | None,
    tabled: tuple[Floats, Floats],
) -> Plan:
    check = None
    if request.n_simulations and n_cases:
        trial = basis.trial(formula.goal, n_readers, n_cases)
        check = simulated(trial, request.n_simulations, request.rng, request.progress)
    return Plan(
        basis=basis,
        formula=formula,
        n_readers=n_readers,
        n_cases=n_cases,
        tabled=tabled,
        prices=_prices(request),
        simulated=check,
    )
