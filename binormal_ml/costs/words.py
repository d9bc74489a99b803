"""Costs in sentences, in a journal's table and in figures.

These functions arrange what a result holds. Figures at a fitted optimum, which no cutoff may
reach, are always told from those observed at the cutoff that is advised.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from binormal_ml import text
from binormal_ml.costs.scenarios import Scenarios
from binormal_ml.inference import words
from binormal_ml.inference.words import Row, heading, name_of
from binormal_ml.readers.words import arm_names, own_auc, sample
from binormal_ml.results import Plot, filled

_MEASURES = {
    "cost": "cost",
    "expected_cost": "expected cost per patient",
    "net_benefit": "net benefit",
}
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
    return _MEASURES[scenarios.measure]


def axis(scenarios: Scenarios) -> str:
    return scenarios.axis.replace("_", " ")


def names_of(result: Any) -> list[str]:
    source = result.source
    names = arm_names(source.readers) if source.readers else source.names
    return [names[source.names.index(name)] for name in result.names]


def _digits(scenarios: Scenarios) -> int:
    """No test can save more than the better way of calling everyone alike costs."""
    most = np.max(scenarios.scale * np.minimum(scenarios.slopes, 1))
    return min(text.decimals_for(most), text.decimals_for(scenarios.scale.max()) + 1)


def _stretch(scenarios: Scenarios, low: float, high: float) -> str:
    """Between two slopes, in the terms of the axis."""
    least, most = np.sort(scenarios.position_at(np.array([low, high])))
    if low == high:
        return f"at {axis(scenarios)} {least:.3g}"
    return f"from {axis(scenarios)} {least:.3g} to {most:.3g}"


def _stretches(scenarios: Scenarios, ranges: Sequence[Any], result: Any) -> str:
    names = dict(zip(result.names, names_of(result), strict=True))
    return text.series(
        f"with {name_of(names[name])} {_stretch(scenarios, *ends)}" for name, *ends in ranges
    )


def where(result: Any) -> str:
    if result.source.risks:
        return "at the threshold probability"
    return (
        f"at the {'best cutoff' if result.source.model.name == 'empirical' else 'fitted optimum'}"
    )


def _subject(result: Any) -> str:
    return f"{text.capitalised(measure(result.scenarios))} {where(result)}"


def _better(scenarios: Scenarios, ending: str = "er") -> str:
    return ("low" if scenarios.sign > 0 else "high") + ending


def _values(result: Any) -> Any:
    """The measure, by scenario and condition."""
    scenarios = result.scenarios
    costs = zip(result.cost.T / scenarios.scale, result.study_costs, strict=True)
    return np.transpose([scenarios.measured(*each) for each in costs])


def _signed(scenarios: Scenarios, difference: float, low: float, high: float) -> Any:
    """A fall in cost is a gain in net benefit."""
    return (difference, low, high) if scenarios.sign > 0 else (-difference, -high, -low)


def _difference(scenarios: Scenarios, figures: Sequence[float], pvalue: float) -> Row:
    cell = text.with_limits(*_signed(scenarios, *figures), _digits(scenarios))
    return {words.DIFFERENCE: cell, words.P: text.p_value(pvalue)}


def _row(name: str, result: Any, cells: Any) -> Row:
    return {"": name} | dict(zip(map(heading, names_of(result)), cells, strict=True))


def _figures(name: str, result: Any, *figures: Any, digits: int | None = None) -> Row:
    """A row of values, or of values with their limits."""
    digits = _digits(result.scenarios) if digits is None else digits
    show: Any = text.figure if len(figures) == 1 else text.with_limits
    return _row(name, result, [show(*each, digits) for each in zip(*figures, strict=True)])


def _point_rows(result: Any, fpf: Any, tpf: Any) -> list[Row]:
    """In the one scenario."""
    figures = {"Sensitivity, %": 100 * tpf, "Specificity, %": 100 - 100 * fpf}
    if result.scenarios.stakes:
        errors = result.scenarios.stakes.errors(fpf[:, np.newaxis], tpf[:, np.newaxis])
        figures["Misses per 1,000"] = errors["misses"][:, 0]
        figures["False alarms per 1,000"] = errors["false_alarms"][:, 0]
    return [_figures(f"  {name}", result, values, digits=1) for name, values in figures.items()]


def _scenario_name(scenarios: Scenarios, row: int) -> str:
    return f"  {text.capitalised(axis(scenarios))} {scenarios.positions[row]:.4g}"


def _listed(scenarios: Scenarios, brief: bool) -> list[int]:
    """Every scenario, or a few that are evenly spread."""
    count = len(scenarios.slopes)
    return sorted({0, *range(count - 1, -1, -int(np.ceil(count / 6)) if brief else -1)})


def _cutoffs(points: Any, name: str, row: int = 0) -> str:
    """The advised cutoff, or the readers' with their numbers."""
    rules = filled(points.by_condition()[name]).get("positive_if", ())
    counts = Counter(rules[row :: len(points.slopes)]).most_common()
    if len(counts) < 2:
        return counts[0][0] if counts else "–"
    each = (f"{rule} for {text.counted(count, 'reader')}" for rule, count in counts)
    return ", ".join(each) if len(counts) <= 3 else "each reader's own"


def _at_advised(result: Any, points: Any) -> tuple[Any, Any, Any]:
    """The FPF, the TPF and the measure that were observed, in the one scenario."""
    places = [points.names.index(name) for name in result.names]
    fpf, tpf = points.at_advised_cutoffs[:, 0, places]
    outcomes = result.scenarios.outcomes(fpf, tpf, getattr(result, "study_costs", 0.0))
    return fpf, tpf, outcomes[result.scenarios.measure]


def _advice_rows(result: Any, points: Any) -> list[Row]:
    fpf, tpf, values = _at_advised(result, points)
    if result.source.risks or np.isnan(values).all():
        return []
    cutoffs = [_cutoffs(points, name) for name in result.names]
    return [
        _row("Observed at the advised cutoff", result, cutoffs),
        _figures(f"  {text.capitalised(measure(result.scenarios))}", result, values),
        *_point_rows(result, fpf, tpf)[:2],
    ]


def advice(result: Any, points: Any) -> Iterator[str]:
    """For one scenario: the cutoffs to use, and where they and the optima disagree."""
    if (scenarios := result.scenarios).has_range or result.source.risks:
        return
    if np.isnan(values := _at_advised(result, points)[2]).any():
        return
    names, digits = list(map(name_of, names_of(result))), _digits(scenarios)
    parts = (
        f"{text.figure(value, digits)} with {name} ({_cutoffs(points, own)})"
        for value, name, own in zip(values, names, result.names, strict=True)
    )
    yield f"At the advised cutoffs, the observed {measure(scenarios)} was {text.series(parts)}."
    if result is not points and not np.isnan(fitted := _values(result)[0]).any():
        best, observed = (scenarios.sign * each for each in (fitted, values))
        if observed[best.argmin()] > observed.min():
            yield (
                f"The two disagree: the figures {where(result)} favour {names[best.argmin()]}, but "
                f"those observed at the advised cutoffs favour {names[observed.argmin()]}."
            )
    tables = {
        name: filled(points.by_condition()[own])
        for name, own in zip(names, result.names, strict=True)
    }
    if beyond := [
        name
        for name, table in tables.items()
        if all(table["beyond_data"]) and 0 < np.mean([table["fpf"], table["tpf"]]) < 1
    ]:
        yield (
            f"The optimum of {text.series(beyond)} lies beyond every observed point, so no cutoff "
            "that was tried reaches it."
        )


def _against_no_test(result: Any) -> list[str]:
    sign, alike = result.scenarios.sign, list(result.without_a_test().values())
    best = np.min(sign * _values(result)) + 1e-9 * result.scenarios.scale[0]
    useless = bool(alike and best >= np.min(sign * np.array(alike)))
    return ["No test did better than giving everyone the same result."] * useless


def comparison_headline(oop: Any) -> list[str]:
    scenarios, subject = oop.scenarios, _subject(oop)
    first, second = map(name_of, names_of(oop))
    if scenarios.has_range:
        whole = _stretch(scenarios, oop.slopes.min(), oop.slopes.max())
        band = f"simultaneous {text.percent(oop.confidence_level)} band {whole}"
        sentences = [
            f"{subject} did not differ significantly between {first} and {second} ({band})."
        ]
        shown = f"was significantly {_better(scenarios)}"
        if ranges := oop.significant_ranges():
            sentences = [f"{subject} {shown} {_stretches(scenarios, ranges, oop)} ({band})."]
        if (alone := oop.significant_ranges(False)) != ranges:
            found = _stretches(scenarios, alone, oop)
            sentences.append(f"Taking each {axis(scenarios)} alone, it {shown} {found}.")
        if len(oop.crossings):
            found = _stretches(scenarios, oop.cheapest_ranges, oop)
            sentences.append(f"The estimates cross: they were {_better(scenarios)} {found}.")
        return sentences
    difference, low, high = _signed(
        scenarios, oop.difference[0], *np.array(oop.confidence_interval())[:, 0]
    )
    finding, digits = (
        f"did not differ significantly between {first} and {second}",
        _digits(scenarios),
    )
    if np.isnan(oop.pvalue[0]):
        finding = f"could not be compared between {first} and {second}"
    elif oop.pvalue[0] < 1 - oop.confidence_level:
        finding = f"was {'higher' if low + high > 0 else 'lower'} with {first} than with {second}"
    values = " vs ".join(text.figure(value, digits) for value in _values(oop)[0])
    limits = text.interval(low, high, oop.confidence_level, digits)
    answer = (
        f"{subject} {finding}: {values}, difference {text.figure(difference, digits)} "
        f"({limits}; {text.p_text(oop.pvalue[0])})."
    )
    return [answer, *advice(oop, oop.points), *_against_no_test(oop)]


def ranking_headline(ranking: Any) -> list[str]:
    scenarios, subject = ranking.scenarios, _subject(ranking)
    best, names = (
        _better(scenarios, "est"),
        dict(zip(ranking.names, names_of(ranking), strict=True)),
    )
    dearer = [(name, *ends) for name, each in ranking.dearer_ranges().items() for ends in each]
    if scenarios.has_range:
        ranges = ranking.cheapest_ranges
        found = _stretches(scenarios, ranges, ranking) if ranges else "with none: they tied"
        worse = dearer and _stretches(scenarios, dearer, ranking)
    else:
        found = f"with {name_of(names[ranking.cheapest[0]])}"
        worse = dearer and "with " + text.series(name_of(names[name]) for name, *_ in dearer)
    verdict = f"It was significantly worse {worse}" if worse else "No other was significantly worse"
    return [
        f"{subject} was {best} {found}. {verdict}, allowing for all {len(ranking.pairwise)} pairs.",
        *advice(ranking, ranking.points),
        *([] if scenarios.has_range else _against_no_test(ranking)),
    ]


def costs_table(result: Any, brief: bool = False) -> dict[str, list[str]]:
    """Of two conditions with their difference, or of more with each one's from the best."""
    scenarios, count = result.scenarios, len(result.names)
    values, limits = _values(result), np.array([result.limits_of(i) for i in range(count)])
    tests = filled(result.columns())
    figures = np.transpose([tests[name] for name in ("difference", "low", "high")])
    rows = [{"": _subject(result)}] * scenarios.has_range
    for k in _listed(scenarios, brief):
        name = _scenario_name(scenarios, k) if scenarios.has_range else _subject(result)
        rows.append(_figures(name, result, values[k], *limits[..., k].T))
        if count == 2:
            rows[-1] |= _difference(scenarios, figures[k], tests["pvalue"][k])
        elif not brief or not scenarios.has_range:
            names, best = list(map(name_of, names_of(result))), result.cheapest[k]
            for i in np.flatnonzero(np.array(result.names) != best):
                at = i * len(values) + k
                row = {"": f"    {names[i]} − {names[result.names.index(best)]}"}
                rows.append(row | _difference(scenarios, figures[at], tests["adjusted_pvalue"][at]))
    if not scenarios.has_range:
        rows += _point_rows(result, result.fpf[0], result.tpf[0])
        rows += _advice_rows(result, result.points)
    return words.table(rows)


def points_table(points: Any, brief: bool = False) -> dict[str, list[str]]:
    scenarios, (fpf, tpf) = points.scenarios, points.source.means(points.coordinates)
    rows = []
    for k in _listed(scenarios, brief):
        name = _scenario_name(scenarios, k).strip()
        rows += [{"": f"{name}, {where(points)}"}, *_point_rows(points, fpf[k], tpf[k])[:2]]
        if scenarios.has_range:
            cutoffs = [_cutoffs(points, name, k) for name in points.names]
            rows.append(_row("  Advised cutoff", points, cutoffs))
    return words.table(rows if scenarios.has_range else rows + _advice_rows(points, points))


def operating_headline(result: Any) -> Iterator[str]:
    scenarios, table = result.scenarios, result.columns()
    digits, level = _digits(scenarios), result.confidence_level
    for i, (name, rule) in enumerate(zip(names_of(result), result.rules, strict=True)):
        if rule and len(scenarios.slopes) == 1:
            cost, saving = (
                f"{text.figure(table[value][i], digits)} "
                f"({text.interval(table[end + 'low'][i], table[end + 'high'][i], level, digits)})"
                for value, end in ((scenarios.measure, ""), ("saving", "saving_"))
            )
            yield (
                f"As read ({rule}), the {measure(scenarios)} with {name_of(name)} was {cost}. In "
                f"new patients, the cutoff that these cases favour would improve it by {saving}."
            )


def operating_table(result: Any, brief: bool = False) -> dict[str, list[str]]:
    scenarios, tests = result.scenarios, result.difference_columns()
    count, names = len(scenarios.slopes), dict(zip(result.names, names_of(result), strict=True))
    table = {name: np.reshape(values, (-1, count)) for name, values in result.columns().items()}
    rows = [_row("As read, at the cutoff", result, [rule or "its best" for rule in result.rules])]
    for k in _listed(scenarios, brief):
        cost, saving = (
            [table[name][:, k] for name in (value, f"{end}low", f"{end}high")]
            for value, end in ((scenarios.measure, ""), ("saving", "saving_"))
        )
        rows += [{"": _scenario_name(scenarios, k)}] * scenarios.has_range
        rows.append(_figures(f"  {text.capitalised(measure(scenarios))}", result, *cost))
        for at in range(k, len(tests.get("low", ())), count):
            figures = [tests[name][at] for name in ("difference", "low", "high")]
            pair = " − ".join(name_of(names[tests[side][at]]) for side in ("condition", "versus"))
            rows += [{"": f"    {pair}"}] * (len(names) > 2)
            rows[-1] |= _difference(scenarios, figures, tests["pvalue"][at])
        rows.append(_figures("  Gain from the best cutoff", result, *saving))
    point = _point_rows(result, 1 - result.specificity[0], result.sensitivity[0])[:2]
    return words.table(rows + point * (not scenarios.has_range or all(result.rules)))


def setting(result: Any) -> list[str]:
    """What the user assumed."""
    scenarios, stakes = result.scenarios, result.scenarios.given
    own = f"{axis(scenarios)} {scenarios.positions[0]:.4g}"
    parts = [own] * (not scenarios.has_range)
    if scenarios.axis == "slope":
        parts.append(f"cost is {f'{scenarios.lam:g} × ' * (scenarios.lam != 1)}(slope × FPF − TPF)")
    elif scenarios.axis == "prevalence":
        parts.append(
            f"a false positive costs {stakes.cost_false_positive:,.10g} and a false negative "
            f"{stakes.cost_false_negative:,.10g}"
        )
    else:
        parts.append(f"prevalence {stakes.prevalence:.10g}")
    if np.any(costs := getattr(result, "study_costs", 0)):
        each = zip(costs, map(name_of, names_of(result)), strict=True)
        own = text.series(f"{cost:,.10g} for {name}" for cost, name in each)
        parts.append(f"the figures include the tests' own costs, {own}")
    return [f"{text.capitalised('; '.join(parts))}."]


def footnote(result: Any) -> list[str]:
    source, scenarios, sentences = result.source, result.scenarios, setting(result)
    if source.readers:
        readers = source.settings.for_panel(source.readers).readers
        sentences += [sample(source.readers), f"Figures are means over {readers} readers."]
        algorithm = source.readers.cells[0] if source.readers.standalone else None
        sentences += [each.conclusion for each in own_auc(algorithm, result.confidence_level)]
    else:
        parts = [part for part in source.samples.parts if hasattr(part, "ratings")]
        sentences += [f"{part.ratings.describe()}." for part in parts]
    if result.kind != "operating_costs" and not source.risks:
        corrected = "Figures at the best cutoff are corrected for optimism."
        fitted = f"{source.model.name.capitalize()} model."
        sentences.append(corrected if source.model.name == "empirical" else fitted)
    if result.kind.endswith("points"):
        return sentences
    sentences.append(words.limits_key(result.confidence_level))
    if len(result.names) == 2:
        sentences.append(f"The difference is {' − '.join(map(name_of, names_of(result)))}.")
    if result.kind == "oop_ranking":
        sentences.append("Differences and p allow for all the pairs.")
    if scenarios.has_range:
        sentences.append(f"Each CI and p is for its own {axis(scenarios)} alone.")
    elif scenarios.stakes:
        negative, positive = (
            text.figure(scenarios.outcomes(call, call)[scenarios.measure][0], _digits(scenarios))
            for call in (0, 1)
        )
        sentences.append(f"Calling everyone negative gives {negative}, and positive {positive}.")
    return sentences


def curves_plot(points: Any) -> Plot:
    """The curves, with the optimal points at up to three of the slopes."""
    source, slopes = points.source, np.unique(points.slopes)
    options = {"cutoffs": [points], "confidence_level": points.confidence_level}
    if source.readers:
        return Plot("roc", points, options)
    if len(slopes) > 3:
        usual = np.intersect1d(slopes, [0.5, 1, 2])
        slopes = usual if len(usual) > 1 else slopes[[0, len(slopes) // 2, -1]]
    crowded = source.risks or (len(slopes) > 1 and len(points.names) > 3)
    options |= {"slopes": [] if crowded else slopes.tolist(), "rule": source.rule}
    return Plot("roc", list(source.samples.parts), options)
