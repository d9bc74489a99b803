"""Run the scenarios, judge the figures and print them.

The rule for simulation error: a scenario with any level more than one standard error beyond its
target is simulated again, to four times the samples. A figure then misses if it is more than
`ALLOWED_ERRORS` standard errors beyond its target.
"""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from validation.calibration import figures, populations, scenarios, spread, trials
from validation.calibration.figures import Figure, Kind, Samples
from validation.calibration.trials import CLASSICAL, Measure

ALLOWED_ERRORS = 2.5
_FURTHER_BATCHES = 3
_LEVELS = (Kind.COVERAGE, Kind.DIFFERENCE, Kind.ERROR, Kind.TINY_P, Kind.NO_P)
_PRICES = (Kind.WIDTH, Kind.DIFFERENCE_WIDTH, Kind.POWER)


@dataclass(frozen=True)
class Job:
    scenario: Any
    checks: Sequence[Callable[..., trials.Outcomes]]
    samples: int


def jobs() -> Iterator[Job]:
    for real in populations.scenarios():
        yield Job(real, [trials.fitted], 600)
    for group, checks, samples in (
        (scenarios.PAIRED, (trials.fitted, trials.empirical), 1000),
        (scenarios.AT_CHANCE, (trials.empirical,), 2000),
        (scenarios.PROPER, (trials.fitted,), 600),
        (scenarios.RESAMPLED, (trials.resampled,), 600),
        (scenarios.READER_STUDIES, (trials.reader_study,), 2000),
    ):
        yield from (Job(scenario, checks, samples) for scenario in group)


def _batch(job: Job, seed: Sequence[int]) -> Samples:
    generator, outcomes = np.random.default_rng(seed), defaultdict(list)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for _ in range(job.samples):
            data = job.scenario.draw(generator)
            for check in job.checks:
                for subject, measure, outcome in check(job.scenario, data, generator):
                    outcomes[subject, measure].append(outcome)
    return {key: np.array(values, dtype=float) for key, values in outcomes.items()}


def _is_judged(figure: Figure) -> bool:
    ours = not figure.subject.startswith(CLASSICAL)
    return ours and figure.scenario.group != scenarios.WRONG_MODEL


def simulate(numbered: tuple[int, Job]) -> Samples:
    place, job = numbered
    batches = [_batch(job, [place, 0])]
    first = filter(_is_judged, figures.levels(job.scenario, batches[0]))
    if any(figure.beyond_target_by(1) for figure in first):
        batches += [_batch(job, [place, k + 1]) for k in range(_FURTHER_BATCHES)]
    keys = dict.fromkeys(key for batch in batches for key in batch)
    return {key: np.concatenate([batch.get(key, []) for batch in batches]) for key in keys}


def figures_of(results: Sequence[tuple[Any, Samples]]) -> list[Figure]:
    under_null = {
        scenario.family: samples
        for scenario, samples in results
        if (f"{scenario.model} whole curve", Measure.NULL_P) in samples
    }
    found: list[Figure] = []
    for scenario, samples in results:
        found += [*figures.levels(scenario, samples), *figures.widths(scenario, samples)]
        found += figures.power(scenario, samples, under_null.get(scenario.family, {}))
    return found


def _table(found: Sequence[Figure], kinds: Sequence[Kind]) -> str:
    """For each subject and kind, the mean over scenarios and, in brackets, the worst."""
    cells: dict[str, dict[Kind, list[float]]] = defaultdict(lambda: defaultdict(list))
    for figure in found:
        if figure.kind in kinds:
            cells[figure.subject][figure.kind].append(figure.percent)

    def shown(values: list[float], kind: Kind) -> str:
        worst = min if kind.more_is_better else max
        middle = np.median if kind in _PRICES else np.mean
        return f"{middle(values):.1f} ({worst(values):.1f})" if values else ""

    lines = [["Subject", *(kind.heading for kind in kinds)], ["---"] * (len(kinds) + 1)]
    lines += [[name, *(shown(row[k], k) for k in kinds)] for name, row in cells.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _typical_prices(found: Sequence[Figure]) -> dict[Kind, float]:
    prices = {kind: [f.percent for f in found if f.kind is kind] for kind in _PRICES}
    return {kind: float(np.median(percents)) for kind, percents in prices.items() if percents}


def report(results: Sequence[tuple[Any, Samples]]) -> bool:
    """Print the figures. Say whether every level holds, and the median width and power."""
    found = figures_of(results)
    for group in dict.fromkeys(scenario.group for scenario, _ in results):
        count = sum(scenario.group == group for scenario, _ in results)
        print(f"\n{group.capitalize()}: percent, as the mean (and worst) of {count} scenarios\n")
        print(_table([figure for figure in found if figure.scenario.group == group], _LEVELS))
    judged = list(filter(_is_judged, found))
    print("\nAgainst the classical method where it holds its level: the median (and worst)\n")
    print(_table(judged, _PRICES))
    degenerate = [s[key].mean() for _, s in results for key in s if key[1] == Measure.DEGENERATE]
    print(
        f"\nUp to {100 * max(degenerate, default=0):.0f}% of a scenario's samples were degenerate."
    )
    misses = [figure for figure in judged if figure.beyond_target_by(ALLOWED_ERRORS)]
    for name, kinds, mark in (("levels", _LEVELS, "MISS"), ("widths and powers", _PRICES, "OVER")):
        missed = [figure for figure in misses if figure.kind in kinds]
        print(f"\n{len(missed)} of {sum(f.kind in kinds for f in judged)} {name} miss their target")
        print("\n".join(f"{mark} {figure}" for figure in missed))
    typical = _typical_prices(judged)
    print("\nThe median over all subjects and scenarios:")
    print("\n".join(f"{kind.heading} {percent:.1f}%" for kind, percent in typical.items()))
    too_dear = any(percent > kind.target for kind, percent in typical.items())
    return not (too_dear or any(figure.kind in _LEVELS for figure in misses))


def run(quick: bool = False) -> bool:
    """`quick` takes every twelfth scenario, and leaves out the study of standard errors."""
    chosen = list(enumerate(jobs()))[:: 12 if quick else 1]
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        simulated = list(pool.map(simulate, chosen))
    held = report([(job.scenario, s) for (_, job), s in zip(chosen, simulated, strict=True)])
    return (quick or spread.run()) and held
