"""Costs in sentences and in a journal's table.

Figures at a fitted optimum, which no cutoff may reach, are always told from those observed at the
cutoff that is advised.
"""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from binormal_ml import text
from binormal_ml.arrays import Floats
from binormal_ml.costs.scenarios import Scenarios
from binormal_ml.costs.sources import Source
from binormal_ml.inference.estimate import Estimate
from binormal_ml.inference.words import Row, amount, headings, limits_key, name_of, samples, using
from binormal_ml.readers import words as of_readers

if TYPE_CHECKING:
    from binormal_ml.costs.points import ReaderPoints
    from binormal_ml.costs.units import InScenarios

Rule = TypeVar("Rule", bound=str | None)
TITLES = {
    "manuscript": "Costs of the tests",
    "differences": "Differences in cost, first minus second",
    "outcomes": "What each choice means for patients",
    "classical": "The same by the classical formulas (for one reader, Halpern's Z)",
    **dict.fromkeys(["points", "optimal_points", "reader_points"], "Optimal points and cutoffs"),
    "operating_costs": "Costs at the cutoffs that were used",
    "readers": "Each reader at the cutoff that was used",
}


def measure(scenarios: Scenarios) -> str:
    return scenarios.measure.replace("_", " ") + " per patient" * (scenarios.axis == "prevalence")


def axis(scenarios: Scenarios) -> str:
    return scenarios.axis.replace("_", " ")


def scenario(scenarios: Scenarios, place: int) -> str:
    return f"{axis(scenarios).capitalize()} {scenarios.positions[place]:.4g}"


def subject(source: Source, scenarios: Scenarios) -> str:
    if source.risks:
        return measure(scenarios)
    if source.model.name == "empirical":
        return f"optimism-corrected {measure(scenarios)} at the best cutoff"
    return f"{measure(scenarios)} at the fitted optimum"


def stretch(scenarios: Scenarios, *slopes: float) -> str:
    """Between two slopes, in the terms of the axis."""
    least, most = np.sort(scenarios.position_at(np.array(slopes)))
    span = f"from {axis(scenarios)} {least:.3g} to {most:.3g}"
    return span if least < most else f"at {axis(scenarios)} {least:.3g}"


def stretches(scenarios: Scenarios, ranges: Iterable[tuple[str, float, float]]) -> str:
    return text.series(
        using(name) + f" {stretch(scenarios, *ends)}" * scenarios.has_range
        for name, *ends in ranges
    )


def row(name: str, result: "InScenarios", cells: Iterable[str]) -> Row:
    return {"": name} | dict(zip(headings(result.names), cells, strict=True))


def point_rows(result: "InScenarios", point: Floats, errors: bool = False) -> list[Row]:
    """For one point of each condition. `errors` are for a lone scenario."""
    fpf, tpf = point
    figures = {"Sensitivity, %": 100 * tpf, "Specificity, %": 100 - 100 * fpf}
    if errors and (stakes := result.scenarios.stakes):
        names = ("Misses per 1,000", "False alarms per 1,000")
        figures |= zip(names, stakes.errors(fpf, tpf).values(), strict=True)
    return [
        row(f"  {name}", result, (text.figure(value, 1) for value in values))
        for name, values in figures.items()
    ]


def shared(cutoffs: Iterable[Rule]) -> Rule | str:
    """The one cutoff of a condition's readers, in words."""
    first, *others = set(cutoffs)
    return "each reader's own" if others else first


def _seen(points: "ReaderPoints") -> str:
    """Nothing was observed on the curve that a regression gives for some covariates."""
    curves = points.source.curves
    return "modelled" if curves and curves.regions[0].modelled else "observed"


def advice_rows(points: "ReaderPoints", place: int) -> list[Row]:
    point, values, cutoffs = points.advised(place)
    amounts = (amount(points.measured.index, value) for value in values)
    rows = [
        row(f"{_seen(points).capitalize()} at the advised cutoff", points, cutoffs),
        row(f"  {measure(points.scenarios).capitalize()}", points, amounts),
        *point_rows(points, point),
    ]
    return [] if np.isnan(values).all() else rows


def advice(points: "ReaderPoints") -> Iterator[str]:
    """For one scenario: the cutoffs to use, and where they and the optima disagree."""
    scenarios, names, optima = points.scenarios, list(map(name_of, points.names)), points.measured
    if scenarios.has_range:
        return
    _, values, cutoffs = points.advised(0)
    if np.isnan(values).all():
        return
    amounts = (amount(optima.index, value) for value in values)
    parts = map("{} {} ({})".format, amounts, map(using, points.names), cutoffs)
    seen = _seen(points)
    yield f"At the advised cutoffs, the {seen} {measure(scenarios)} was {text.series(parts)}."
    best, observed = scenarios.sign * optima.values[0], scenarios.sign * values
    if observed[best.argmin()] > observed.min():
        yield (
            f"The two disagree: the {optima.index.noun} favours {names[best.argmin()]}, but that "
            f"{seen} at the advised cutoffs favours {names[observed.argmin()]}."
        )
    for name in points.names:
        table = points.by_condition()[name]
        if np.all(table.get("beyond_data")) and 0 < np.mean([table["fpf"], table["tpf"]]) < 1:
            yield f"The optimum of {name_of(name)} lies beyond every observed point."


def own_auc(result: "InScenarios") -> list[Estimate]:
    panel = result.source.readers
    algorithm = panel.cells[0] if panel and panel.standalone in result.names else None
    return of_readers.own_auc(algorithm, result.confidence_level)


def _assumptions(result: "InScenarios") -> Iterator[str]:
    scenarios, stakes = result.scenarios, result.scenarios.given
    if not scenarios.has_range:
        yield f"{scenario(scenarios, 0)}."
    if stakes is None:
        formula = f"{scenarios.lam:g} × (slope × FPF − TPF)"
        yield f"Cost is {'slope × FPF − TPF' if scenarios.lam == 1 else formula}."
    elif scenarios.axis == "prevalence":
        yield (
            f"A false positive costs {stakes.cost_false_positive:,.10g} and a false negative "
            f"{stakes.cost_false_negative:,.10g}."
        )
    else:
        yield f"Prevalence {stakes.prevalence:.10g}."
    if result.study_costs.any():
        own = map("{:,.10g} for {}".format, result.study_costs, map(name_of, result.names))
        yield f"The tests' own costs are included: {text.series(own)}."
    if stakes and not scenarios.has_range:
        alike = (amount(result.measured.index, v[0]) for v in result.without_a_test().values())
        yield "Calling everyone negative gives {}, and positive {}.".format(*alike)


def footnote(result: "InScenarios") -> list[str]:
    source, sentences = result.source, list(_assumptions(result))
    if panel := source.readers:
        readers = source.settings.for_panel(panel).readers
        sentences += [of_readers.sample(panel), f"Figures are means over {readers} readers."]
    sentences += samples(source.samples.parts if source.samples else ())
    sentences += [f"{source.model.name.capitalize()} curves."] * (source.model.name != "empirical")
    sentences.append(limits_key(result.confidence_level))
    alone = f"Each CI and p is for its own {axis(result.scenarios)} alone."
    return sentences + [alone] * result.scenarios.has_range
