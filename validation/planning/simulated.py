"""Planned power beside the power of the default analysis in simulated studies."""

import time
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

import binormal_ml as bml
from binormal_ml import Population, ReaderVariability
from binormal_ml.planning.monte_carlo import Simulated, Simulator
from validation.planning.peers import REFERENCE

#: A plan misses if the two powers are further apart than this, after two standard errors of the
#: simulation are allowed for. For a width, it is a share of the planned one.
TOLERANCE = 0.04
N_SIMULATIONS = 2000

rated = partial(Population, categories=5)
PAIR = rated(0.87), rated(0.80)
WIDE = rated(0.90, 0.6), rated(0.84, 0.6)
SCORES = Population(0.87), Population(0.80)
ALIKE = ReaderVariability(reader_range=0.08, difference_range=0.02, reader_correlation=0.3)
UNLIKE = ReaderVariability(reader_range=0.2, difference_range=0.12, reader_correlation=0.6)
Case = tuple[str, tuple[Any, ...], dict[str, Any]]


def _one_reader() -> Iterator[Case]:
    paired = {"correlation": 0.6}
    yield "Paired, area", PAIR, paired
    yield "Paired, area, 120 + 90", PAIR, paired | {"n_negative": 120, "n_positive": 90}
    yield "Paired, area, continuous", SCORES, paired
    yield "Paired, area, 3 categories", (Population(0.87, 1, 3), Population(0.8, 1, 3)), paired
    yield "Paired, area, 0.95 and 0.85", (rated(0.95, 0.7), rated(0.85, 0.7)), paired
    yield "Paired, area, 4 negatives a positive", WIDE, paired | {"negatives_per_positive": 4}
    yield "Paired, area, correlation 0.9", PAIR, {"correlation": 0.9, "power": 0.5}
    yield "Paired, DeLong", SCORES, paired | {"model": "empirical", "power": 0.9}
    yield "Paired, classical test", WIDE, paired | {"small_sample": False}
    yield "Paired, TPF at FPF 0.1", WIDE, paired | {"index": bml.TPF(0.1)}
    yield "Paired, partial area", WIDE, paired | {"index": bml.PartialArea(fpf=(0, 0.2))}
    yield "Paired, cost at slope 1", PAIR, paired | {"index": bml.OptimalCost(1)}
    yield "Paired, cost at slope 3", WIDE, paired | {"index": bml.OptimalCost(3)}
    yield "Paired, cost at slope 0.3", WIDE, paired | {"index": bml.OptimalCost(0.3)}
    few = {"n_negative": 120, "n_positive": 90, "index": bml.OptimalCost(0.2)}
    yield "Paired, cost at slope 0.2, 120 + 90", PAIR, paired | few
    steep = {"index": bml.OptimalCost(8)}
    yield "Paired, cost at slope 8, near a corner", (rated(0.88), rated(0.74)), paired | steep
    yield "Paired, non-inferior area", (rated(0.85), rated(0.85)), paired | {"margin": 0.05}
    yield "Paired, logistic scores", (rated(0.87, latent="logistic"), rated(0.8)), paired
    unequal = {"correlation": (0.4, 0.5), "negatives_per_positive": 1.5, "power": 0.9}
    curves = Population(0.8483, 0.6), Population(0.8942, 0.8)
    yield "Paired, a 1.2 and 1.6, as for pROC", curves, unequal
    yield "Paired, width", PAIR, paired | {"width": 0.1}
    yield "Independent, area", PAIR, {"independent": True, "alternative": "greater"}
    yield "One curve, against 0.9", (rated(0.95, 0.7),), {"against": 0.9}
    yield "One curve, against chance", (Population(0.7),), {"model": "empirical"}
    yield "One curve, proper model", (rated(0.85),), {"against": 0.75, "model": "proper"}
    yield "One curve, width of cost", WIDE[:1], {"index": bml.OptimalCost(1), "width": 0.2}


def _irregular() -> Iterator[Case]:
    """For these the large-sample formula alone is far off."""
    paired, empirical = {"correlation": 0.6}, {"correlation": 0.6, "model": "empirical"}
    yield "Paired, 0.98 and 0.9, often degenerate", (rated(0.98), rated(0.9)), paired
    lopsided = {"n_negative": 110, "n_positive": 12}
    yield "Paired, 0.97 and 0.88, 110 + 12", (rated(0.97), rated(0.88)), paired | lopsided
    yield "Paired, empirical TPF at FPF 0.1", SCORES, empirical | {"index": bml.TPF(0.1)}
    yield "Paired, empirical FPF at TPF 0.9", PAIR, empirical | {"index": bml.FPF(0.9)}
    yield "Paired, empirical cost at slope 3", PAIR, empirical | {"index": bml.OptimalCost(3)}
    corner = {"index": bml.OptimalCost(0.3), "n_negative": 100, "n_positive": 100}
    hooked = rated(0.88, 0.5), rated(0.75, 0.5)
    yield "Paired, cost, one true optimum a corner", hooked, paired | corner
    yield "Paired, non-inferior at 0.96", (rated(0.96), rated(0.96)), paired | {"margin": 0.05}
    yield "One curve, 0.97 against 0.88", (Population(0.97),), {"against": 0.88}
    counted = {"index": bml.Sensitivity(2), "against": 0.7}
    tests = bml.BinaryTest(sensitivity=0.92), bml.BinaryTest(sensitivity=0.82)
    yield "Paired yes/no tests", tests, paired
    both = [bml.BinaryTest(sensitivity=se, specificity=0.85) for se in (0.85, 0.75)]
    aims = {"n_readers": 8, "margin": (None, 0.05)}
    yield "8 readers, higher sensitivity and non-inferior specificity", tuple(both), paired | aims
    yield "One curve, sensitivity", (Population(0.93, categories=2),), counted
    six = {"n_readers": 6, "index": bml.OptimalCost(1)}
    yield "6 readers, empirical cost at slope 1", PAIR, empirical | six
    yield "6 readers, cost near a corner", WIDE, paired | six | {"index": bml.OptimalCost(0.25)}


def _readers() -> Iterator[Case]:
    ten = {"correlation": 0.6, "n_readers": 10}
    yield "10 readers", PAIR, ten
    yield "5 readers", WIDE, ten | {"n_readers": 5}
    yield "4 readers, much alike", SCORES, ten | {"n_readers": 4, "variability": ALIKE}
    yield "8 readers, unlike", PAIR, ten | {"n_readers": 8, "variability": UNLIKE}
    yield "5 fixed readers", PAIR, ten | {"n_readers": 5, "readers": "fixed"}
    yield "3 readers, much alike", PAIR, ten | {"n_readers": 3, "variability": ALIKE}
    yield "6 readers, fixed cases", PAIR, ten | {"n_readers": 6, "cases": "fixed"}
    yield "12 readers in 3 groups", PAIR, ten | {"n_readers": 12, "n_groups": 3}
    yield "6 readers, binormal", WIDE, ten | {"n_readers": 6, "model": "binormal"}
    cost = {"n_readers": 6, "index": bml.OptimalCost(1)}
    yield "6 readers, cost at slope 1", PAIR, ten | cost
    yield "10 readers, sensitivity", PAIR, ten | {"index": bml.Sensitivity(4), "power": 0.6}
    yield "10 readers, non-inferior", (rated(0.85), rated(0.85)), ten | {"margin": 0.05}
    yield "6 readers, separate cases", PAIR, {"n_readers": 6, "independent": True}
    yield "10 readers, one condition", PAIR[:1], {"n_readers": 10, "against": 0.78}


def _pilots() -> Iterator[Case]:
    study = bml.simulate_study(
        *WIDE, n_readers=5, n_negative=60, n_positive=40, reader_variances=(0.011, 0.002), rng=2
    )
    pair = bml.simulate(*WIDE, n_negative=60, n_positive=40, correlation=0.6, rng=1)
    yield "Pilot of 5 readers, for 8", (study,), {"n_readers": 8, "difference": 0.05}
    other = {"n_readers": 12, "difference": 0.04, "negatives_per_positive": 0.5}
    yield "The same, for 12 and another mix", (study,), other
    yield "Paired pilot, area", (bml.fit(pair),), {"difference": 0.06}
    yield "Paired pilot, cost", (bml.fit(pair),), {"difference": 0.1, "index": bml.OptimalCost(1)}
    corner = {"difference": 0.04, "index": bml.OptimalCost(0.3)}
    yield "Paired pilot, cost near a corner", (bml.fit(pair),), corner
    point = {"difference": 0.12, "index": bml.TPF(0.1)}
    yield "Paired pilot, empirical TPF", (bml.empirical(pair),), point
    algorithm = bml.mrmc(study.select(conditions=study.conditions[0]), standalone=study.readers[0])
    yield "Pilot with an algorithm", (algorithm,), {"n_readers": 8, "margin": 0.05}
    nested = bml.read(REFERENCE / "designs" / "readers_in_modality_a.csv")
    yield "Pilot with readers nested in conditions", (nested,), {"n_readers": 10, "difference": 0.1}


def plans() -> list[Case]:
    """Each is sized for 80% power, unless it says otherwise."""
    return [*_one_reader(), *_irregular(), *_readers(), *_pilots()]


def n_simulations(plan: bml.Plan) -> int:
    """Fewer where each study is slow to analyse."""
    model = plan.study.model
    slow = model == "proper" or (model == "empirical" and not plan.index.smooth)
    return N_SIMULATIONS // (1 if not slow else 2 if plan.n_readers == 1 else 4)


def by_hand(sources: tuple[Any, ...], options: dict[str, Any], plan: bml.Plan, rng: Any) -> Any:
    """One reader's study, drawn and analysed through the public interface alone: whether its test
    succeeded, and the width of its interval."""
    facts = plan.study.endpoints[0]
    size: Any = {"n_negative": plan.n_negative, "n_positive": plan.n_positive, "rng": rng}
    if options.get("independent"):
        samples = [bml.simulate(each, **size) for each in sources]
    else:
        samples = [bml.simulate(*sources, correlation=options.get("correlation", 0), **size)]
    if (model := plan.study.model) == "empirical":
        curves: Any = list(map(bml.empirical, samples))
    else:
        small_sample = options.get("small_sample", True)
        curves = [bml.fit(each, model=model, small_sample=small_sample) for each in samples]
    if len(sources) == 1:
        low, high = curves[0].estimate(plan.index).confidence_interval(1 - 2 * facts.tail)
        shown = {1: low > facts.null_value, -1: high < facts.null_value}
        return any(shown[side] for side in facts.sides), high - low
    test: Any = bml.compare(*curves, index=plan.index, independent=True, **vars(facts.hypothesis))
    return test.significant, np.ptp(test.confidence_interval()) if "width" in options else np.nan


def checked(case: Case, plan: bml.Plan, seed: int, count: int) -> Simulated:
    """By `bml.simulate` where it can draw the study, and otherwise as the plan itself draws it."""
    _, sources, options = case
    simple = isinstance(sources[0], Population) and not np.ndim(options.get("correlation", 0))
    if plan.n_readers > 1 or plan.method == "exact" or not simple:
        return Simulator(seed, None, 0).run(plan.study, count, check=True)
    generator = np.random.default_rng(seed)
    found = [by_hand(sources, options, plan, generator) for _ in range(count)]
    power, width = np.mean(found, axis=0)
    return Simulated(count, power, np.sqrt(power * (1 - power) / count), width, 0)


def row(case: Case, seed: int, count: int | None = None) -> tuple[str, bool]:
    """A line of the table, and whether the plan holds."""
    name, sources, options = case
    calculate: Any = bml.power if "n_negative" in options else bml.sample_size
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        start = time.process_time()
        # A check of one study gives a plan by formula the truth that it is drawn from.
        plan = calculate(*sources, **options, n_simulations=1)
        seconds = time.process_time() - start
        if not plan.complete:
            return f"| {name} | {plan.method} | none | | | | | {seconds:.1f} |", True
        check = checked(case, plan, seed, count or n_simulations(plan))
    if plan.measure == "power":
        holds = abs(check.power - plan.power) <= TOLERANCE + 2 * check.standard_error
        powers = plan.power, check.power, check.power - plan.power, check.standard_error
        figures = [f"{100 * x:z.1f}" for x in powers]
    else:
        holds = abs(check.width / plan.width - 1) <= TOLERANCE
        figures = [*(f"{x:z.3f}" for x in (plan.width, check.width, check.width - plan.width)), ""]
    cells = [name if holds else f"MISS {name}", plan.method, str(plan.n_cases), *figures]
    return f"| {' | '.join(cells)} | {seconds:.1f} |", holds


def run(cases: Iterable[tuple[int, Case]]) -> bool:
    """Each plan comes with the seed of its simulation."""
    print("| Plan | By | Cases | Planned | Simulated | Gap | Its error | Seconds |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    verdicts = []
    for seed, case in cases:
        line, holds = row(case, seed)
        print(line, flush=True)
        verdicts.append(holds)
    print(f"\n{verdicts.count(False)} of {len(verdicts)} plans miss")
    return all(verdicts)
