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
from binormal_ml.curves.indices import Area, Index, RatingIndex, Sensitivity, Specificity
from binormal_ml.data import checks
from binormal_ml.data.inputs import as_study, is_frame
from binormal_ml.data.study import Study
from binormal_ml.errors import DataError
from binormal_ml.fitting.curveset import CurveSet
from binormal_ml.fitting.fit import fit
from binormal_ml.fitting.models import curve_model
from binormal_ml.inference.contrasts import Hypothesis
from binormal_ml.nonparametric.empirical import Empirical, empirical
from binormal_ml.planning import pilots
from binormal_ml.planning.formula import MAX_CASES, MAX_READERS, PlannedEndpoint, PlannedStudy
from binormal_ml.planning.monte_carlo import Simulator
from binormal_ml.planning.pilots import Pilot, VarianceComponents
from binormal_ml.planning.plan import Assumptions, Plan
from binormal_ml.planning.simulate import (
    MAX_CORRELATION,
    RANGE_IN_SD,
    BinaryTest,
    Population,
    ReaderVariability,
    number_within,
)
from binormal_ml.planning.truth import NARROW, Truth, Variances, thresholds_of
from binormal_ml.readers.analysis import Settings, default_model
from binormal_ml.readers.mrmc import mrmc
from binormal_ml.readers.results import MRMC
from binormal_ml.resampling.variants import Progress, require_callback
from binormal_ml.text import series

Source = Population | BinaryTest | MRMC | VarianceComponents | Study | CurveSet | Empirical
#: One number, or one for the sensitivity and one for the specificity; or for each class.
OneOrTwo = float | Sequence[float | None] | None
#: The arguments of `power` or `sample_size`, with the goal and the share of positives.
Options = SimpleNamespace

_WHOLES = {"n_readers": MAX_READERS, "n_groups": 100, "n_simulations": 1_000_000}
_RANGES = {
    "negatives_per_positive": (1e-4, 1e4),
    "prevalence": (1e-5, 0.9999),
    "difference": (-1e6, 1e6),
    "cost_per_case": (0, 1e15),
    "cost_per_reading": (0, 1e15),
}


def power(
    *sources: Source,
    n_cases: int | None = None,
    n_negative: int | None = None,
    n_positive: int | None = None,
    difference: float | None = None,
    against: OneOrTwo = None,
    margin: OneOrTwo = None,
    alternative: str | None = None,
    confidence_level: float | None = None,
    index: Index | None = None,
    model: str | None = None,
    small_sample: bool | None = None,
    conditions: Sequence[str | int] | None = None,
    correlation: OneOrTwo = None,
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
        Each of two conditions has cases of its own. A pilot must be so too.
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
    options = Options(**locals(), share=None, measure="power", target=None)
    sizes = pilots.class_sizes(options)
    options.n_cases = total = round(sizes.sum())
    checks.whole_number(total, "n_cases", 2, MAX_CASES)
    if n_negative or n_positive:
        _refuse(options, "with the size of each class", "negatives_per_positive", "prevalence")
        options.share = sizes[1] / total
    return _plan(options)


def sample_size(
    *sources: Source,
    power: float | None = None,
    width: float | None = None,
    difference: float | None = None,
    against: OneOrTwo = None,
    margin: OneOrTwo = None,
    alternative: str | None = None,
    confidence_level: float | None = None,
    index: Index | None = None,
    model: str | None = None,
    small_sample: bool | None = None,
    conditions: Sequence[str | int] | None = None,
    correlation: OneOrTwo = None,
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
    options = Options(**locals(), share=None, measure="power", n_cases=np.nan)
    if width is None:
        options.target = 0.8 if power is None else power
        checks.probability(options.target, "power")
    else:
        _refuse(options, "with a width", "power", "alternative", "margin", "against")
        options.measure, options.target = "width", checks.positive_number(width, "width")
    return _plan(options)


def _refuse(options: Options, reason: str, *names: str) -> None:
    """An option that cannot take effect is a mistake, and is never ignored."""
    defaults: Any = power.__kwdefaults__
    for name in names:
        if not np.array_equal(getattr(options, name), defaults.get(name)):
            raise DataError(f"{name} cannot be used {reason}. Leave it out.")


def _plan(options: Options) -> Plan:
    for name, value in vars(options).items():
        if value is not None and name in _WHOLES:
            checks.whole_number(value, name, 1, _WHOLES[name])
        if value is not None and name in _RANGES:
            number_within(value, name, *_RANGES[name])
    checks.flag(options.independent, "independent")
    checks.flag(options.small_sample or False, "small_sample")
    if options.prevalence:
        _refuse(options, "with a prevalence", "negatives_per_positive")
        options.share = options.prevalence
    if ratio := options.negatives_per_positive:
        options.share = 1 / (1 + ratio)
    kinds = set(map(type, options.sources))
    conjectured = kinds in ({Population}, {BinaryTest}) and len(options.sources) < 3
    require_callback(options.progress)
    study, assumptions = (_from_conjectures if conjectured else _from_pilot)(options)
    _require_answer(study)
    if study.target:
        if len(study.endpoints) == 2 and options.share is None:
            study = _balanced(study)
        study = study.at(options.n_readers or study.cheapest_panel()).sized()

    # A generator gives a seed, so that the protocol can state it.
    drawn = checks.generators(rng := options.rng, 1)[0].integers(2**31)
    seed = int(rng if np.isscalar(rng) else drawn)  # type: ignore[arg-type]
    count, found, check = options.n_simulations or 0, None, None
    simulator = Simulator(seed, options.progress, count)
    if assumptions.simulate and not study.exact:
        study, found = simulator.plan(study)
    if count and study.n_cases > 0:
        check = simulator.run(study, count, check=True)
    if options.progress and simulator.done:
        options.progress(simulator.expected, simulator.expected)
    row = study.figures() | ({study.measure: getattr(found, study.measure)} if found else {})
    return Plan(
        study=study, assumptions=assumptions, simulation=found, simulated=check, seed=seed,
        prevalence=options.prevalence, **row,
    )  # fmt: skip


def _balanced(study: PlannedStudy) -> PlannedStudy:
    """With the mix of cases at which a sensitivity and a specificity are equally likely to fail."""
    target = study.target and study.target ** (0.5 if study.measure == "power" else 1)
    positives, negatives = (
        np.fmin(replace(study, endpoints=[each], target=target).sized().n_cases, MAX_CASES)
        for each in study.endpoints
    )
    return replace(study, positive_share=positives / (positives + negatives))


def _require_answer(study: PlannedStudy) -> None:
    for each in study.endpoints:
        noun = each.index.noun
        if not study.mix[list(each.index.classes)].all():
            raise DataError(f"The {noun} needs cases of a class that has none. Give both classes.")
        if not 1e-9 < np.sum(each.variances[1:]) < np.inf:
            raise DataError(
                f"The {noun} would not vary from one sample of cases to another, so there is "
                "nothing to size a study by. The conditions may be identical or perfect, or the "
                "optimum may be to call every case alike. Check them, or choose another index."
            )
        if study.measure == "power" and np.isnan(each.true_value):
            raise DataError(
                "Typed components do not say what is to be found. Give the difference, or for one "
                "condition, the index's value."
            )
        if study.measure == "power" and study.target and each.effect < 1e-9:
            raise DataError(
                f"No study can show that the {'difference in ' * (study.n_conditions - 1)}{noun} "
                f"is {each.claim}, since it is truly {each.true_value:z.4g}. Check the values and "
                "their order; to show that two conditions are alike, give a margin."
            )
    if study.n_cases < study.fewest_cases:
        raise DataError(
            f"{study.n_cases} cases leave fewer than two of a class in a set of readings. Give at "
            f"least {study.fewest_cases}."
        )


def _study(
    options: Options, endpoints: list[PlannedEndpoint], usual_readers: int, **design: Any
) -> PlannedStudy:
    """The options override the design that follows from the pilot or the conjectures."""
    groups, index = options.n_groups, endpoints[0].index
    r = options.n_readers or groups * -(-usual_readers // groups)
    if usual_readers == 1:
        _refuse(options, "in a study of one reader", "readers", "cases", "n_groups")
        if r > 1:
            raise DataError(
                f"n_readers is {r}, but a pilot of one reader does not show how readers differ. "
                "Give a reader study, or plan from conjectures."
            )
    else:
        cases = options.cases or design.get("cases", "random")
        usual = "fixed" if (r, cases) == (2, "random") else "random"
        chosen = {"readers": options.readers or design.get("readers") or usual, "cases": cases}
        design |= chosen
        if Settings(**chosen).readers == "random" and r == 1:
            raise DataError(
                'One reader cannot stand for others. Give more, or readers="fixed" '
                "(--fixed-readers)."
            )
    if r % groups:
        raise DataError(f"{r} readers do not divide into {groups} equal groups. Change either.")
    if options.share is not None:
        design["positive_share"] = options.share
    if options.prevalence:  # the class that limits the plan is never rounded up
        counted = {group for each in endpoints for group in each.index.classes}
        scarce = counted == {1} or (1 in counted and options.prevalence < 0.5)
        design["rounding"] = 1e-9 if scarce else 1 - 1e-9
    design["exact"] &= usual_readers == len(endpoints[0].values) == 1
    design["exact"] &= isinstance(index, RatingIndex)
    return PlannedStudy(
        **design, n_readers=r, n_cases=options.n_cases, n_groups=groups, endpoints=endpoints,
        measure=options.measure, target=options.target,
        prices=np.array([options.cost_per_case or 0, options.cost_per_reading or 0]),
    )  # fmt: skip


def _test(options: Options, index: Index, usual: Hypothesis, count: int) -> dict[str, Any]:
    """An endpoint's hypothesis and null value."""
    margin, against, alternative = options.margin, options.against, options.alternative
    if margin is alternative is None and count == 2 and options.measure == "power":
        margin, alternative = usual.margin, usual.alternative
    level = usual.confidence_level if options.confidence_level is None else options.confidence_level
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


def _from_conjectures(options: Options) -> tuple[PlannedStudy, Assumptions]:
    sources, readers, notes = options.sources, options.variability, []
    count, binary = len(sources), isinstance(sources[0], BinaryTest)
    _refuse(options, "with conjectures, which fix the true values", "difference", "conditions")
    if count == 1:
        _refuse(options, "with one condition", "correlation", "independent")
    elif options.independent:
        _refuse(options, "with independent samples", "correlation")
    elif options.correlation is None:
        notes.append(
            "No correlation between the conditions was given, so it is taken as 0. Readings of the "
            "same cases usually have 0.5 or more, and then need fewer cases."
        )
    if not isinstance(readers, ReaderVariability | None):
        raise DataError(f"variability is {readers!r}; give a bml.ReaderVariability.")
    if not readers and (options.n_readers or 1) > 1:
        readers = ReaderVariability()
        notes.append(
            "Nothing was said of how readers vary, so they are taken to vary as in a typical real "
            "study. To say, give variability=bml.ReaderVariability(...), or --reader-range and "
            "--difference-range."
        )
    correlations = _correlations(options.correlation, readers)
    truths = _of_binary_tests(options) if binary else _of_populations(options, bool(readers))
    sentences, endpoints = [], []
    if not binary:
        described = "; and as ".join(each.describe() for each in sources)
        sentences.append(f"The scores were taken as {described}.")
    for place, (index, truth) in enumerate(truths.items()):
        truth = guide = replace(truth, correlations=correlations)
        if truth.effects.min() < 0:
            raise DataError(
                "The other two correlations do not allow that cross_correlation. It can be no more "
                "than either, and no less than their sum minus 1."
            )
        if readers:
            if not isinstance(index, RatingIndex):  # the ranges are of AUCs, before any grouping
                guide = Truth([thresholds_of(replace(p, categories=None)) for p in sources], Area())
            spreads = np.divide([readers.reader_range, readers.difference_range], RANGE_IN_SD)
            if spreads[count - 1] > 2 * spreads[0]:
                raise DataError("difference_range cannot be over twice reader_range. Change one.")
            shifts = guide.moved(guide.means, [spreads[0]] * count, spreads[count - 1]).shifts
            truth = replace(truth, shifts=shifts)
        means, own = truth.means, Options(**vars(options))
        assumed = series(map("{:.4g}".format, means))
        sentences.append(f"The true {index.noun} was assumed to be {assumed}.")
        for name in ("margin", "against"):
            if np.array(pair := getattr(options, name), object).shape == (2,) == (len(truths),):
                setattr(own, name, pair[place])
        endpoints.append(
            PlannedEndpoint(
                index=index, values=means, true_value=np.round(truth.signs @ means, 9), truth=truth,
                variances=truth.variances(correlations), **_test(own, index, Hypothesis(), count),
            )
        )  # fmt: skip
    if readers:
        differences = f", and of their differences within {readers.difference_range:g}"
        sentences.append(
            f"Of readers' true {'values' if guide.index != Area() else 'AUCs'}, 95% lay within a "
            f"range of {readers.reader_range:g}{differences * (count - 1)}."
        )
    study = _study(
        options, endpoints, 10 if readers else 1, model=truth.model, exact=True,
        positive_share=np.mean([each.classes for each in truths]) if binary else 0.5,
        independent=options.independent, small_sample=options.small_sample,
    )  # fmt: skip
    facts = {
        "source": "conjectures",
        "populations": list(map(asdict, sources)),
        "correlation": correlations[0],
        "variability": readers and asdict(readers) | {"cross_correlation": correlations[2].mean()},
    }
    return study, Assumptions(sentences, facts, notes, simulate=True)


def _correlations(given: Any, readers: ReaderVariability | None) -> Any:
    """As `Truth` has them."""
    if np.shape(given) not in ((), (2,)):
        raise DataError("Give one correlation, or two: among negatives, and among positives.")
    for value in (conditions := np.resize(0 if given is None else given, 2)).tolist():
        number_within(value, "correlation", 0, MAX_CORRELATION)
    agreement, cross = (
        (readers.reader_correlation, readers.cross_correlation) if readers else (1, None)
    )
    cross = agreement * conditions if cross is None else cross
    return np.array(np.broadcast_arrays(conditions, agreement, cross))


def _of_binary_tests(options: Options) -> dict[Index, Truth]:
    _refuse(options, "with a BinaryTest, which has no curve", "index", "model", "small_sample")
    truths: dict[Index, Truth] = {}
    for kind in (Sensitivity, Specificity):
        if all(values := [getattr(test, kind().label) for test in options.sources]):
            truths[kind()] = Truth([ndtri(v) * np.c_[[1, -1]] for v in values], kind(1))
        elif any(values):
            raise DataError(f"Only one BinaryTest has a {kind().label}. Give it for both.")
    return truths


def _of_populations(options: Options, has_readers: bool) -> dict[Index, Truth]:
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
        return {index: Truth(thresholds, index, model)}
    if None in categories or index.at_rating not in range(2, min(categories) + 1):
        raise DataError(
            f"The {index.noun} needs Populations with categories, which are numbered from 1, and a "
            "rating from 2 to the highest. For yes or no, give a bml.BinaryTest."
        )
    thresholds = [each[:, [int(index.at_rating) - 2]] for each in thresholds]
    return {index: Truth(thresholds, type(index)(1), model)}


def _pilot(options: Options) -> Pilot:
    sources = [
        _analysed(as_study(each), options) if isinstance(each, Study) or is_frame(each) else each
        for each in options.sources
    ]
    index, conditions = indices.checked(options.index), options.conditions
    match sources:
        case [VarianceComponents() as typed]:
            _refuse(options, "with typed components", "conditions")
            return pilots.of_components(
                typed, index, curve_model(options.model or "empirical").name
            )
        case [MRMC() as result]:
            share_cases, new_mix = options.n_groups != options.n_readers, options.share is not None
            return pilots.of_reader_study(result, conditions, share_cases, new_mix)
        case [CurveSet() | Empirical()] | [CurveSet() | Empirical(), CurveSet() | Empirical()]:
            return pilots.of_curves(sources, index, conditions, options.independent)
    raise DataError(
        "Give one or two Populations or BinaryTests; or a pilot: a result of bml.mrmc for one "
        "index, of bml.fit or of bml.empirical, a Study from bml.read, or VarianceComponents. "
        "Options are given by keyword."
    )


def _analysed(study: Study, options: Options) -> Any:
    """By the planned analysis."""
    if len(study.readers) > 1:
        return mrmc(
            study, index=options.index, model=options.model, independent=options.independent
        )
    if options.model == "empirical" or isinstance(options.index, RatingIndex):
        return empirical(study)
    model, small_sample = options.model or "binormal", options.small_sample is not False
    return fit(study, model=model, small_sample=small_sample)


def _from_pilot(options: Options) -> tuple[PlannedStudy, Assumptions]:
    pilot, notes = _pilot(options), []
    reason = "with a pilot, which shows how readers and conditions vary"
    _refuse(options, reason, "correlation", "variability")
    if not pilot.design.get("independent"):
        _refuse(options, "with a pilot whose conditions share their cases", "independent")
    for name in ("index", "model", "small_sample"):
        if getattr(options, name) not in (None, (vars(pilot) | pilot.design).get(name)):
            raise DataError(
                f"The pilot was analysed with another {name}. Leave out {name}=, or analyse the "
                "pilot again as is planned."
            )
    components, index, values = pilot.components, pilot.index, pilot.values
    sizes, count = pilots.class_sizes(components), len(values)
    if options.share is not None and not (components.n_negative or components.n_positive):
        raise DataError(
            "To plan for a given number or ratio of negatives and positives, give the pilot's "
            "n_negative and n_positive in place of its n_cases."
        )
    test, true_value = _test(options, index, pilot.hypothesis, count), options.difference
    if count == 1:
        _refuse(options, "with one condition, which is tested against= a value", "difference")
        [true_value] = values
    else:
        if true_value is None and test["hypothesis"].margin:
            true_value = 0.0
        elif true_value is None:
            true_value = values[0] - values[1] if pilot.readings else np.nan
            notes += [
                "The plan takes the pilot's own difference as true, although that is uncertain. It "
                "is better to give the least difference that would matter (difference=, "
                "--difference)."
            ] * (options.measure == "power")
        two_sided = test["hypothesis"].alternative == "two-sided"
        values = pilot.planned_values(np.nan_to_num(true_value), two_sided)

    usual_readers = 1 if components.cov2 is None else components.n_readers or 10
    published = usual_readers > 1 and count == 2 and options.n_groups == 1 and not pilot.of_area
    simulate, truth = bool(pilot.readings) and pilot.drawable and not published, None
    if options.n_simulations and not pilot.drawable:
        raise DataError(
            "Clustered cases are not simulated, and nor is an algorithm at matched operating "
            "points or on fixed cases. Typed components need the index's value, n_negative and "
            "n_positive. Leave out n_simulations (--simulate)."
        )
    between_readers, *of_cases = components.variances()
    parts, quoted = np.outer(of_cases, pilot.by_class * sizes), pilot.of_area or components
    whose = " of the AUC" * bool(pilot.of_area)
    sentences = [f"Variances{whose} were taken from {pilot.description}: {quoted.describe()}."]
    if options.n_simulations or simulate:
        with warnings.catch_warnings(action="ignore"):
            truth = pilot.truth(values)
    if truth and simulate:
        parts = np.array(truth.variances(truth.correlations)[1:])
        sentences.append(_described(truth, between_readers))
        if not pilot.of_area:
            ratio = np.sum(parts / sizes.clip(1)) / sum(of_cases)
            sentences.append(f"That gave {ratio:.0%} of the pilot's variance from cases.")
    elif options.share is not None:
        sentences.append(
            f"By the software's own rule, its {sizes[1]:.0f} positives accounted for "
            f"{pilot.by_class[1]:.3%} of the error and its {sizes[0]:.0f} negatives for the rest, "
            f"and each part was scaled to the size of its class, with {options.share:.3%} of the "
            "planned cases positive."
        )
    endpoint = PlannedEndpoint(
        index=index, values=values, true_value=true_value, truth=truth,
        variances=Variances(between_readers, *parts), **test,
    )  # fmt: skip
    study = _study(
        options, [endpoint], usual_readers, positive_share=sizes[1] / sizes.sum(), exact=simulate,
        **pilot.design,
    )  # fmt: skip
    if study.exact:
        sentences = [f"The true {index.noun} was taken from {pilot.description}: {true_value:.6g}."]
    facts = {
        "source": "pilot" if pilot.readings else "components",
        "names": pilot.names,
        "estimates": pilot.values,
        "n_readers": components.n_readers,
        "n_cases": round(sizes.sum()),
        "class_sizes": sizes if study.classes_known else None,
        "components": quoted.given(),
        "of_area": bool(pilot.of_area),
    }
    at_most = components.variances(upper_limit=True).between_readers
    return study, Assumptions(sentences, facts, notes, simulate, at_most)


def _described(truth: Truth, between_readers: float) -> str:
    """The curves that a pilot's plan is simulated from."""
    curves = []
    for i, mean in enumerate(truth.means):
        cutoffs, others = truth.shifted(i)[:, 0]
        text = f"a value of {mean:.4g}"
        if len(cutoffs) > 1:
            b, intercept = np.polyfit(cutoffs, others, 1)
            text += f" on a binormal curve with a = {-intercept:.3f} and b = {b:.3f}"
        if 1 < len(cutoffs) < NARROW:
            text += f", cut at {series(map('{:z.2f}'.format, cutoffs))}"
        curves.append(text)
    readers = f" Readers' true results had an SD of {between_readers**0.5:.4g}."
    return f"The truth was taken as {'; and as '.join(curves)}.{readers * bool(between_readers)}"
