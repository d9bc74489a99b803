"""`power` and `sample_size`: from a pilot or conjectures to a plan."""

import warnings
from collections.abc import Sequence
from dataclasses import asdict, replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.special import ndtri

from binormal_ml.curves import indices
from binormal_ml.curves.binormal import BinormalCurve
from binormal_ml.curves.indices import (
    Area,
    Index,
    RatingIndex,
    Sensitivity,
    Specificity,
)
from binormal_ml.data import checks
from binormal_ml.data.inputs import as_study, is_frame
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.fitting.fit import fit
from binormal_ml.inference.contrasts import Hypothesis
from binormal_ml.nonparametric.empirical import Empirical, empirical
from binormal_ml.planning import pilots
from binormal_ml.planning.formula import (
    MAX_CASES,
    MAX_READERS,
    Assumptions,
    Formula,
    PlannedDesign,
    PlannedEndpoint,
)
from binormal_ml.planning.monte_carlo import MOST_RATINGS, Simulator
from binormal_ml.planning.pilots import Pilot, VarianceComponents
from binormal_ml.planning.plan import Plan, figures
from binormal_ml.planning.simulate import (
    MAX_CORRELATION,
    BinaryTest,
    Population,
    ReaderVariability,
    number_within,
)
from binormal_ml.planning.truth import Truth, case_variances, signs, thresholds_of
from binormal_ml.readers.analysis import default_model
from binormal_ml.readers.mrmc import mrmc
from binormal_ml.readers.results import MRMC
from binormal_ml.resampling.variants import Progress
from binormal_ml.text import series

Source = Population | BinaryTest | MRMC | VarianceComponents | Study | CurveSet | Empirical
#: One number, or one for the sensitivity and one for the specificity.
PerEndpoint = float | Sequence[float | None] | None
#: The arguments of `power` or `sample_size`.
Options = SimpleNamespace
#: A design, its endpoints, what they rest on, and whether the formula is to be corrected.
Basis = tuple[PlannedDesign, list[PlannedEndpoint], Assumptions, bool]

_TOO_LARGE = (
    f"A study of over {MOST_RATINGS:,} ratings is not simulated unless you ask. For an empirical "
    "cost, or one near a corner, do check it (n_simulations=, --simulate)."
)
_TWO_READERS = (
    "Two readers are analysed as fixed, so every row is for fixed readers. For the random-reader "
    'test, give more readers, or readers="random" (--random-readers).'
)


def power(
    *sources: Source,
    n_cases: int | None = None,
    n_negative: int | None = None,
    n_positive: int | None = None,
    difference: float | None = None,
    against: PerEndpoint = None,
    margin: PerEndpoint = None,
    alternative: str | None = None,
    confidence_level: float | None = None,
    index: Index | None = None,
    model: str | None = None,
    small_sample: bool | None = None,
    conditions: Sequence[str | int] | None = None,
    correlation: float | Sequence[float] | None = None,
    independent: bool = False,
    variability: ReaderVariability | None = None,
    n_readers: int | None = None,
    n_groups: int = 1,
    readers: str | None = None,
    cases: str | None = None,
    negatives_per_positive: float | None = None,
    prevalence: float | None = None,
    cost_per_case: float | None = None,
    cost_per_reading: float | None = None,
    n_simulations: int | None = None,
    rng: int | np.random.Generator | None = 0,
    progress: Progress = None,
) -> Plan:
    """The power of a study of a given size.

    Parameters
    ----------
    sources
        A pilot: a result of `mrmc`, `fit` or `empirical`, two such from independent samples, a
        `Study`, a frame, or `VarianceComponents`. Or conjectures: a `Population` or a `BinaryTest`
        for each condition.
    n_cases, n_negative, n_positive
        In all, or in each class. With independent samples, for each condition.
    difference
        With a pilot, the true difference, first minus second. By default the pilot's own, or with
        a margin, 0. Its sign matters only to a one-sided test.
    against
        For one condition, the value that its index is to be told from. By default that of chance.
    margin, alternative, confidence_level
        As in `compare`; by default those of an `mrmc` pilot. A margin plans to show that the first
        condition is not inferior. For both a sensitivity and a specificity, `against` and `margin`
        may be pairs, in that order.
    index, model, small_sample
        The planned analysis, as in `compare`, `fit` and `mrmc`. A pilot's own is followed.
    conditions
        Which one or two of a pilot's conditions to plan for.
    correlation
        With two conjectured conditions, that between a case's two latent scores; or one for the
        negatives and one for the positives.
    independent
        With two conjectured conditions: each has cases of its own.
    variability
        With conjectures, how readers differ.
    n_readers
        By default the pilot's; for conjectures 1, or with a `variability`, 10.
    n_groups
        For a split-plot study: readers and cases are divided into so many equal groups.
    readers, cases : "random" or "fixed"
        As in `mrmc`, which takes two readers as fixed unless told otherwise.
    negatives_per_positive, prevalence
        The mix of cases. By default the pilot's; for Populations, equal classes. With a prevalence,
        `n_cases` is the number of patients to enrol.
    cost_per_case, cost_per_reading
        Given either, the table has each plan's cost, and marks the cheapest.
    n_simulations
        Check the plan by running the analysis on so many other simulated studies.
    rng, progress
        The seed of any simulation, and a function that is told the studies done and expected.

    References
    ----------
    Hillis, Obuchowski and Berbaum, Acad Radiol 2011;18:129.

    Examples
    --------
    >>> round(power(BinaryTest(specificity=0.93), against=0.85, n_negative=127).power, 3)
    0.821
    """
    options = Options(**locals())
    sizes = pilots.class_sizes(n_cases, n_negative, n_positive, MAX_CASES)
    if n_negative or n_positive:
        _refuse(options, "with the size of each class", "negatives_per_positive", "prevalence")
    share = sizes[1] / sizes.sum() if n_negative or n_positive else None
    return _plan(options, "power", None, round(sizes.sum()), share)


def sample_size(
    *sources: Source,
    power: float | None = None,
    width: float | None = None,
    difference: float | None = None,
    against: PerEndpoint = None,
    margin: PerEndpoint = None,
    alternative: str | None = None,
    confidence_level: float | None = None,
    index: Index | None = None,
    model: str | None = None,
    small_sample: bool | None = None,
    conditions: Sequence[str | int] | None = None,
    correlation: float | Sequence[float] | None = None,
    independent: bool = False,
    variability: ReaderVariability | None = None,
    n_readers: int | None = None,
    n_groups: int = 1,
    readers: str | None = None,
    cases: str | None = None,
    negatives_per_positive: float | None = None,
    prevalence: float | None = None,
    cost_per_case: float | None = None,
    cost_per_reading: float | None = None,
    n_simulations: int | None = None,
    rng: int | np.random.Generator | None = 0,
    progress: Progress = None,
) -> Plan:
    """The fewest cases that give a test some power, or an interval some width.

    The other parameters are those of `bml.power`. With costs and no `n_readers`, the answer is the
    cheapest plan. If no number of cases is enough, the plan's `n_cases` is None.

    Parameters
    ----------
    power
        By default 0.8. For both a sensitivity and a specificity, the chance that both succeed.
    width
        In place of a power: the expected width of the confidence interval, from end to end.

    Examples
    --------
    >>> sample_size(BinaryTest(sensitivity=0.92), width=0.1).n_positive
    130
    """
    options = Options(**locals())
    if width is None:
        checks.probability(target := 0.8 if power is None else power, "power")
        return _plan(options, "power", target)
    _refuse(options, "with a width, which is no test", "power", "alternative", "margin", "against")
    return _plan(options, "width", checks.positive_number(width, "width"))


def _refuse(options: Options, reason: str, *names: str) -> None:
    """An option that cannot take effect is a mistake, and is never ignored."""
    defaults = power.__kwdefaults__ or {}
    if given := [
        name for name in names if not np.array_equal(vars(options)[name], defaults.get(name))
    ]:
        raise DataError(f"{series(given)} cannot be used {reason}. Leave it out.")


def _check(options: Options) -> None:
    wholes = {"n_readers": MAX_READERS, "n_groups": 100, "n_simulations": 1_000_000}
    ranges = {"negatives_per_positive": (1e-4, 1e4), "prevalence": (1e-5, 0.9999), "difference": ()}
    for name, value in vars(options).items():
        if value is None:
            continue
        if name in wholes:
            checks.whole_number(value, name, 1, wholes[name])
        elif name in ranges or name.startswith("cost"):
            number_within(value, name, *ranges.get(name, [0]))
        elif name in ("readers", "cases"):
            checks.one_of(value, ("random", "fixed"), name)
        elif name in ("independent", "small_sample"):
            checks.flag(value, name)
        elif name == "variability" and not isinstance(value, ReaderVariability):
            raise DataError(f"variability is {value!r}; give a bml.ReaderVariability.")


def _plan(
    options: Options,
    measure: str,
    target: float | None,
    n_cases: int | None = None,
    share: float | None = None,
) -> Plan:
    _check(options)
    if options.prevalence:
        _refuse(options, "with a prevalence", "negatives_per_positive")
    ratio, sources = options.negatives_per_positive, options.sources
    options.share = options.prevalence or (1 / (1 + ratio) if ratio else share)
    options.measure, any_readers = measure, options.n_readers is None
    kinds = {type(each) for each in sources} if len(sources) < 3 else None
    basis = _from_conjectures if kinds in ({Population}, {BinaryTest}) else _from_pilot
    design, endpoints, assumptions, simulate = basis(options)
    n_readers, prices = options.n_readers, (options.cost_per_case, options.cost_per_reading)
    prices = None if prices == (None, None) else (prices[0] or 0, prices[1] or 0)
    if options.prevalence:  # the class that limits the plan is never rounded up
        counted = (group for each in endpoints for group in each.index.classes)
        design = replace(design, rounding=(1 - 1e-9, 1e-9)[min(counted, key=design.mix.item)])
    exact = kinds == {BinaryTest} and len(sources) == 1 and not design.readers
    formula = Formula(design, tuple(endpoints), measure, target, exact, prices)
    _require_answer(formula, n_cases)
    if target and len(endpoints) == 2 and options.share is None:
        formula = _balanced(formula, n_readers)
    if target and any_readers:
        n_readers = formula.cheapest_panel() or n_readers

    count, found, check = options.n_simulations or 0, None, None
    simulator = Simulator(n_readers, options.rng, options.progress)
    n_cases = n_cases or formula.least(n_readers)
    if n_cases and simulate and not exact:
        formula, n_cases, found = simulator.plan(formula, n_cases, count)
        assumptions.notes.extend([] if found or not n_cases else [_TOO_LARGE])
    if n_cases and count:
        *_, check = simulator.runs(formula, n_cases, count, check=True)
    simulator.finish()
    if n_readers == 2 and design.readers == "fixed" and not options.readers:
        assumptions.notes.append(_TWO_READERS)
    row = figures(formula, n_readers, n_cases or np.nan)
    if found:
        row[measure] = getattr(found, measure)
    return Plan(
        method="simulation" if found else "exact" if exact else "formula", formula=formula,
        assumptions=assumptions, simulation=found, simulated=check, seed=simulator.seed,
        prevalence=options.prevalence, **row,
    )  # fmt: skip


def _balanced(formula: Formula, n_readers: int) -> Formula:
    """With the mix of cases at which a sensitivity and a specificity are equally likely to fail."""
    target = formula.target and formula.target ** (0.5 if formula.measure == "power" else 1)
    needed = [
        replace(
            formula, design=replace(formula.design, positive_share=share), endpoints=(each,),
            target=target,
        ).least(n_readers) or MAX_CASES
        for share, each in zip((1, 0), formula.endpoints, strict=True)
    ]  # fmt: skip
    return replace(formula, design=replace(formula.design, positive_share=needed[0] / sum(needed)))


def _require_answer(formula: Formula, n_cases: int | None) -> None:
    design = formula.design
    for each in formula.endpoints:
        noun, two = each.index.noun, design.n_conditions == 2
        if not design.mix[list(each.index.classes)].all():
            raise DataError(f"The {noun} needs cases of a class that has none. Give both classes.")
        if not 1e-9 < np.sum(each.variances[1:]) < np.inf:
            raise DataError(
                f"The {noun} would not vary from one sample of cases to another, so there is "
                "nothing to size a study by. The conditions may be identical or perfect, or the "
                "optimum may be to call every case alike. Check them, or choose another index."
            )
        if formula.measure == "power" and np.isnan(each.true_value):
            wanted = "the difference" if two else "the index's value"
            raise DataError(f"Typed components do not say what is to be found. Give {wanted}.")
        if formula.measure == "power" and formula.target and each.effect < 1e-9:
            side = {"two-sided": "other than", "greater": "above", "less": "below"}
            raise DataError(
                f"The true {'difference, first minus second,' if two else noun} is "
                f"{round(each.true_value, 9):z.4g}, so no study can show that it is "
                f"{side[each.hypothesis.alternative]} {each.null_value:g}. Check the values and "
                "their order; to show that two conditions are alike, give a margin."
            )
    if n_cases and n_cases < design.fewest_cases:
        raise DataError(
            f"{n_cases} cases leave fewer than two of a class in a set of readings. Give at least "
            f"{design.fewest_cases}."
        )


def _design(
    options: Options, usual_readers: int, count: int, usual_share: float, **fields: Any
) -> PlannedDesign:
    """Settles `options.n_readers` too. The fields are the pilot's, which the options override."""
    groups = options.n_groups
    options.n_readers = r = options.n_readers or groups * -(-usual_readers // groups)
    share = usual_share if options.share is None else options.share
    if usual_readers == 1:
        _refuse(options, "in a study of one reader", "readers", "cases", "n_groups")
        if r > 1:
            raise DataError(
                f"n_readers is {r}, but a pilot of one reader does not show how readers differ. "
                "Give a reader study, or plan from conjectures."
            )
        return PlannedDesign(count, share, **fields)
    fields["cases"] = options.cases or fields.get("cases", "random")
    usual = "fixed" if r == 2 and fields["cases"] == "random" else "random"
    fields["readers"] = options.readers or fields.get("readers") or usual
    if fields["readers"] == fields["cases"] == "fixed":
        raise DataError("With both readers and cases fixed, nothing is left to test. Free one.")
    if r % groups:
        raise DataError(f"{r} readers do not divide into {groups} equal groups. Change either.")
    if r == 1 and fields["readers"] == "random":
        raise DataError(
            'One reader cannot stand for others. Give more, or readers="fixed" (--fixed-readers).'
        )
    return PlannedDesign(count, share, n_groups=groups, **fields)


def _test(
    options: Options, index: Index, usual: Hypothesis, count: int, place: int | None = None
) -> Any:
    """An endpoint's hypothesis and null value. `place` is its place among two endpoints."""
    margin, against = (
        value if place is None or np.shape(value) != (2,) else value[place]
        for value in (options.margin, options.against)
    )
    alternative, level = options.alternative, options.confidence_level
    if margin is alternative is None and count == 2 and options.measure == "power":
        margin, alternative = usual.margin, usual.alternative
    level = usual.confidence_level if level is None else level
    hypothesis = Hypothesis.checked(index, alternative, margin, level)
    if count == 2:
        _refuse(options, "with two conditions; for non-inferiority, give a margin", "against")
    elif against is not None:
        number_within(against, "against", index.bounds[0], index.ceiling)
    elif options.measure == "power":
        if isinstance(index, RatingIndex):
            raise DataError(f"Give the value that the {index.noun} is to be told from (against=).")
        against = float(index.value(BinormalCurve(0.0, 1.0)))
    return {"hypothesis": hypothesis, "null_value": hypothesis.null_value + (against or 0)}


def _from_conjectures(options: Options) -> Basis:
    sources, readers, notes = options.sources, options.variability, []
    count, binary = len(sources), isinstance(sources[0], BinaryTest)
    paired = count == 2 and not options.independent
    _refuse(options, "with conjectures, which fix the true values", "difference", "conditions")
    if not paired:
        names = ["correlation", "independent"][: 3 - count]
        _refuse(options, "without two conditions that are read on the same cases", *names)
    elif options.correlation is None:
        notes.append(
            "No correlation between the conditions was given, so it is taken as 0. Readings of the "
            "same cases usually have 0.5 or more, and then need fewer cases."
        )
    if not readers and (options.n_readers or 1) > 1:
        readers = ReaderVariability()
        notes.append(
            "Nothing was said of how readers vary, so they are taken to vary as in a typical real "
            "study. To say, give variability=bml.ReaderVariability(...), or --reader-range and "
            "--difference-range."
        )
    given = 0 if options.correlation is None else options.correlation
    if np.shape(given) not in ((), (2,)):
        raise DataError("Give one correlation, or two: among negatives, and among positives.")
    for value in np.ravel(given):
        number_within(value, "correlation", 0, MAX_CORRELATION)
    between, agreement = np.ones(2) * given, readers.reader_correlation if readers else 1
    cross = getattr(readers, "cross_correlation", None)
    effects = case_variances(between, agreement, agreement * between if cross is None else cross)
    if effects.min() < 0:
        least, most = max(between.max() + agreement - 1, 0), min(between.min(), agreement)
        raise DataError(
            f"cross_correlation is {cross:g}, which the other two correlations do not allow. Give "
            f"one from {least:.3g} to {most:.3g}, or leave it out."
        )

    truths = _of_binary_tests(options) if binary else _of_populations(options, bool(readers))
    sentences = (
        []
        if binary
        else [f"The scores were taken as {'; and as '.join(p.describe() for p in sources)}."]
    )
    endpoints = []
    for place, (index, truth) in enumerate(truths):
        truth, ranged = replace(truth, effects=effects), index
        if readers:
            guide = truth
            if not isinstance(index, RatingIndex):  # the ranges are of AUCs, before any grouping
                whole = [thresholds_of(replace(each, categories=None)) for each in sources]
                guide = Truth(whole, ranged := Area())
            truth = replace(truth, shifts=guide.moved(guide.means, *readers.spreads(count)).shifts)
        values = series(f"{value:.4g}" for value in truth.means)
        sentences.append(f"The true {index.noun} was {values}.")
        if readers:
            sentences.append(
                f"The {ranged.noun} of 95% of readers lay within a range of {readers.reader_range:g}"
                + f", and their differences within one of {readers.difference_range:g}"
                * (count - 1)
                + "."
            )
        test = _test(options, index, Hypothesis(), count, place if len(truths) == 2 else None)
        endpoints.append(
            PlannedEndpoint(
                index=index, model=truth.model, values=truth.means, truth=truth,
                true_value=round(signs(count) @ truth.means, 9), variances=truth.variances(effects),
                small_sample=options.small_sample, **test,
            )
        )  # fmt: skip
    share = np.mean([each.index.classes for each in endpoints]) if binary else 0.5
    design = _design(options, 10 if readers else 1, count, share, independent=options.independent)
    facts = {
        "source": "conjectures",
        "populations": list(map(asdict, sources)),
        "correlation": between,
        "variability": readers and asdict(readers) | {"cross_correlation": effects[0].mean()},
    }
    sentences += truth.correlations(paired, bool(readers))
    return design, endpoints, Assumptions(sentences, facts, notes), True


def _of_binary_tests(options: Options) -> list[tuple[Index, Truth]]:
    _refuse(options, "with a BinaryTest, which has no curve", "index", "model", "small_sample")
    truths: list[tuple[Index, Truth]] = []
    for kind in (Sensitivity, Specificity):
        values = [getattr(test, kind().label) for test in options.sources]
        if all(values):
            truths.append((kind(), Truth([ndtri(v) * np.c_[[1, -1]] for v in values], kind(1))))
        elif any(values):
            raise DataError(f"Only one BinaryTest has a {kind().label}. Give it for both.")
    return truths


def _of_populations(options: Options, has_readers: bool) -> list[tuple[Index, Truth]]:
    index, thresholds = indices.checked(options.index), list(map(thresholds_of, options.sources))
    counted, categories = isinstance(index, RatingIndex), [p.categories for p in options.sources]
    model = options.model or (default_model([index]) if has_readers or counted else "binormal")
    if has_readers or model == "empirical":
        _refuse(options, "but for one reader's fitted curves", "small_sample")
    if model != "empirical" and 2 in categories:
        raise DataError(
            f"Two categories determine no {model} curve. Give three or more categories; or plan "
            'for model="empirical" (--model empirical), or from a BinaryTest.'
        )
    if not isinstance(index, RatingIndex):
        return [(index, Truth(thresholds, index, model))]
    rating = checks.numbers(index.at_rating, "at_rating")
    if None in categories or rating not in range(2, min(categories) + 1):
        raise DataError(
            f"The {index.noun} needs Populations with categories, which are numbered from 1, and a "
            "rating from 2 to the highest. For yes or no, give a bml.BinaryTest."
        )
    thresholds = [each[:, [int(rating) - 2]] for each in thresholds]
    return [(index, Truth(thresholds, type(index)(1), model))]


def _pilot(options: Options) -> Pilot:
    sources = [
        _analysed(as_study(each), options) if isinstance(each, Study) or is_frame(each) else each
        for each in options.sources
    ]
    index, conditions = indices.checked(options.index), options.conditions
    match sources:
        case [VarianceComponents() as typed]:
            _refuse(options, "with typed components", "conditions")
            return pilots.of_components(typed, index, options.model or "empirical")
        case [MRMC() as result]:
            return pilots.of_reader_study(
                result, conditions, options.n_groups != options.n_readers, options.share is not None
            )
        case [_, *_] if all(isinstance(each, CurveSet | Empirical) for each in sources):
            return pilots.of_curves(sources, index, conditions)
    kinds = series([type(each).__name__ for each in sources] or ["nothing"])
    raise DataError(
        f"Cannot plan from {kinds}. Give one or two Populations or BinaryTests; or a pilot: a "
        "result of bml.mrmc for one index, of bml.fit or of bml.empirical, a Study from bml.read, "
        "or VarianceComponents. Options are given by keyword."
    )


def _analysed(study: Study, options: Options) -> Any:
    """By the planned analysis."""
    if len(study.readers) > 1:
        return mrmc(study, index=options.index, model=options.model)
    model = options.model or ("empirical" if isinstance(options.index, RatingIndex) else "binormal")
    if model == "empirical":
        return empirical(study)
    return fit(study, model=model, small_sample=options.small_sample is not False)


def _from_pilot(options: Options) -> Basis:
    pilot, notes = _pilot(options), []
    reason = "with a pilot, which shows how readers and conditions vary"
    _refuse(options, reason, "correlation", "independent", "variability")
    for name in ("index", "model", "small_sample"):
        if vars(options)[name] not in (None, (vars(pilot) | pilot.analysis).get(name)):
            raise DataError(
                f"The pilot was analysed with another {name}. Leave out {name}=, or analyse the "
                "pilot again as is planned."
            )
    components, index, values = pilot.components, pilot.index, pilot.values
    sizes, count = components.class_sizes, len(values)
    usual_readers = 1 if components.cov2 is None else components.n_readers or 10
    design = _design(options, usual_readers, count, sizes[1] / sizes.sum(), **pilot.layout)
    if options.share is not None and not design.classes_known:
        raise DataError(
            "To plan for a given number or ratio of negatives and positives, give the pilot's "
            "n_negative and n_positive in place of its n_cases."
        )
    test, true_value = _test(options, index, pilot.hypothesis, count), options.difference
    if count == 1:
        _refuse(options, "with one condition, which is tested against= a value", "difference")
        true_value = values[0]
    elif true_value is None and test["hypothesis"].margin:
        true_value = 0.0
    elif true_value is None and pilot.readings:
        true_value = values[0] - values[1]
        notes.append(
            "The plan takes the pilot's own difference as true, although that is uncertain. It is "
            "better to give the least difference that would matter (difference=, --difference)."
        )
    if count == 2 and true_value is not None:
        values = pilot.planned_values(true_value, test["hypothesis"].alternative == "two-sided")

    published = design.readers and count == 2 and design.n_groups == 1 and not pilot.of_area
    simulate, truth = bool(pilot.readings) and not (pilot.obstacle or published), None
    if options.n_simulations and pilot.obstacle:
        raise DataError(pilot.obstacle)
    if options.n_simulations or simulate:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            truth = pilot.truth(values, design)
    variances, quoted = components.variances(pilot.by_class), pilot.of_area or components
    if truth and simulate:
        between = variances.between_readers
        variances = truth.variances(truth.effects)._replace(between_readers=between)

    whose = " of the AUC" if pilot.of_area else ""
    sentences = [f"Variances{whose} were taken from {pilot.description}: {quoted.describe()}."]
    true_value = np.nan if true_value is None else true_value
    if options.measure == "power":
        sentences.append(
            f"The true {index.noun if count == 1 else 'difference'} was {true_value:z.6g}."
        )
    if truth and simulate:
        paired = count == 2 and not design.independent
        sentences += [truth.describe(), *truth.correlations(paired, bool(design.readers))]
    elif not np.allclose(design.mix, sizes / sizes.sum()):
        own, shared = pilot.by_class[:, 0]
        sentences.append(
            f"By the software's own rule, the {sizes[0]:.0f} negatives accounted for {shared:.3%} "
            f"of the error that readers share and {own:.3%} of the rest, and the {sizes[1]:.0f} "
            "positives for the remainder; each part was scaled to the planned size of its class."
        )
    endpoint = PlannedEndpoint(
        index=index, model=pilot.model, values=values, true_value=true_value, variances=variances,
        truth=truth, **test, **pilot.analysis,
    )  # fmt: skip
    facts = {
        "source": "pilot" if pilot.readings else "components",
        "names": endpoint.names,
        "estimates": pilot.values,
        "n_readers": components.n_readers,
        "n_cases": round(sizes.sum()),
        "class_sizes": sizes if design.classes_known else None,
        "components": quoted.given(),
        "of_area": bool(pilot.of_area),
    }
    at_most = components.variances(upper_limit=True).between_readers
    return design, [endpoint], Assumptions(sentences, facts, notes, at_most), simulate
