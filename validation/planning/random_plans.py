"""Plans drawn at random from all that a user might ask for, each beside its simulation.

python -m validation.planning.random_plans FIRST_SEED LAST_SEED
"""

import sys
import warnings
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.special import ndtr, ndtri

import binormal_ml as bml
from binormal_ml.planning.monte_carlo import Simulator
from validation.planning import simulated

#: A plan is drawn again unless it has so many cases, and so many of the rarer class.
_CASES, _RARER = (30, 1200), 10


def _index(pick: Callable[..., Any], categories: int | None) -> bml.Index:
    rating = categories // 2 + 1 if categories else None
    return pick(
        bml.Area(),
        bml.Area(),
        bml.Area(),
        bml.OptimalCost(pick(0.5, 1, 2)),
        bml.OptimalCost(pick(0.2, 0.3, 3, 5, 8)),
        pick(bml.TPF(0.05), bml.TPF(0.1), bml.TPF(0.2), bml.FPF(0.8), bml.FPF(0.9)),
        pick(bml.PartialArea(fpf=(0, 0.2)), bml.PartialArea(tpf=(0.8, 1))),
        pick(bml.Sensitivity, bml.Specificity)(rating) if rating else bml.Area(),
    )


def _request(generator: np.random.Generator) -> tuple[str, list[Any], dict[str, Any]]:
    def pick(*choices: Any) -> Any:
        return choices[generator.integers(len(choices))]

    categories, b = pick(3, 4, 5, 5, 7, 10, None, None), pick(0.5, 0.7, 1.0, 1.0, 1.3)
    area = round(generator.uniform(0.72, 0.98), 2)
    worse = round(float(ndtr(ndtri(area) * generator.uniform(0.45, 0.85))), 2)
    shape = {"categories": categories, "latent": pick(*["binormal"] * 6, "logistic")}
    pair = [bml.Population(area, b, **shape), bml.Population(worse, pick(b, b, 0.8), **shape)]
    index, readers = _index(pick, categories), pick(1, 1, 1, pick(3, 4, 5, 6, 8, 12))
    model = pick(None, None, None, None, "empirical", "empirical", "binormal", pick(None, "proper"))
    if isinstance(index, bml.Sensitivity | bml.Specificity):
        model = None
    options = {"index": index, "model": model, "power": pick(0.5, 0.7, 0.8, 0.8, 0.8, 0.9)}
    options["negatives_per_positive"] = pick(0.5, 1, 1, 1, 2, 4, 9)
    values = [each.true_value(index, True) if not hasattr(index, "group") else 0 for each in pair]
    gap = abs(values[0] - values[1]) or area - worse
    design = pick("paired", "paired", "paired", "independent", "non-inferior", "one curve")
    correlation = 0.0 if design == "independent" else pick(0.3, 0.5, 0.6, 0.8)
    if design == "non-inferior":
        pair[1], options["margin"] = pair[0], round(gap, 3)
    elif design == "one curve":
        pair, options["against"] = pair[:1], round(values[1] or worse - 0.1, 3)
    elif pick(True, False, False, False, False):
        options["alternative"] = "greater" if index.higher_is_better else "less"
    options["confidence_level"] = pick(*[0.95] * 6, 0.9, 0.99)
    if readers > 1:
        options |= {"n_readers": readers} | pick(
            {}, {}, {}, {"readers": "fixed"}, {"cases": "fixed"}, {"n_groups": 2}
        )
    name = f"{design}, {shape['latent']} {[(p.area, p.b) for p in pair]}"
    name += f", {categories or 'no'} categories, r {correlation}"
    if pick(True, False, False, False):
        sizes = pick((40, 30), (60, 40), (100, 100), (150, 50))
        pilot = _pilot(pair, design, correlation, readers, sizes, options, generator)
        if design in ("paired", "independent"):
            options["difference"] = round(gap, 3)
        return f"pilot of {sizes}, {name}", pilot, options
    if len(pair) == 2:
        options |= {"correlation": correlation} if correlation else {"independent": True}
    if readers > 1:
        options["variability"] = bml.ReaderVariability(
            reader_range=pick(0.06, 0.14), difference_range=pick(0.02, 0.05, 0.1),
            reader_correlation=pick(0.3, 0.5, 0.7),
        )  # fmt: skip
    return name, pair, options


def _pilot(
    pair: list[bml.Population],
    design: str,
    correlation: float,
    readers: int,
    sizes: tuple[int, int],
    options: dict[str, Any],
    generator: np.random.Generator,
) -> list[Any]:
    size: Any = {"n_negative": sizes[0], "n_positive": sizes[1], "rng": generator}
    index, model = options["index"], options.pop("model")
    if readers > 1:
        study = bml.simulate_study(*pair, n_readers=5, reader_variances=(0.011, 0.002), **size)
        return [bml.mrmc(study, index=index, **({"model": model} if model else {}))]
    samples = [[each] for each in pair] if design == "independent" else [pair]
    data = [bml.simulate(*each, correlation=correlation, **size) for each in samples]
    if model == "empirical" or hasattr(index, "group"):
        return [bml.empirical(each) for each in data]
    return [bml.fit(each, model=model or "binormal") for each in data]


def _by_formula(sources: list[Any], options: dict[str, Any]) -> bml.Plan:
    """The plan's starting point, which is quick to find."""
    with patch.object(Simulator, "plan", lambda _, study: (study, None)):
        return bml.sample_size(*sources, **options)


def drawn(seed: int) -> simulated.Case:
    generator = np.random.default_rng(seed)
    while True:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            try:
                name, sources, options = _request(generator)
                plan = _by_formula(sources, options)
            except bml.DataError:  # such as a degenerate pilot, or a difference out of range
                continue
        rarer = min(plan.n_negative or 0, plan.n_positive or 0) / plan.study.n_groups
        if rarer >= _RARER and _CASES[0] <= (plan.n_cases or 0) <= _CASES[1]:
            analysis = f"{plan.study.model} {plan.index.label}, {plan.n_readers} reading"
            return f"{seed}: {analysis}, {name}", tuple(sources), options


if __name__ == "__main__":
    first, last = map(int, sys.argv[1:])
    sys.exit(not simulated.run((seed, drawn(seed)) for seed in range(first, last + 1)))
