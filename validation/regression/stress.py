"""Fit random studies, tiny and extreme ones included, and count those left without an answer.

An answer is a refusal in words, a degenerate result, or finite estimates with a usable covariance
and a p-value for each term. A study that a linear program proves to be separated must not be given
estimates.
"""

import warnings
from collections import Counter

import numpy as np
import pandas as pd
from scipy.optimize import linprog

import binormal_ml as bml

_LOCATIONS = ("age", "site", "age + site", "age * site", "age + size + site", "log(size)", "")
_SCALES = ("", "", "", "site", "age", "age + site")


def random_study(generator: np.random.Generator) -> tuple[pd.DataFrame, str, str]:
    """From 6 to 1,000 cases a class, effects from none to huge, and errors that are not normal."""
    truth = np.repeat([0, 1], (10 ** generator.uniform(0.8, 3, 2)).astype(int))
    count, shares = len(truth), generator.dirichlet([4] * generator.integers(2, 5))
    site = generator.choice(len(shares), count, p=shares)
    age, size = generator.standard_normal((2, count)) + generator.normal(0, 0.5, (2, 1)) * truth
    columns = np.array([age, size, site == 1, site == 2])
    columns = np.vstack([truth, columns, truth * columns])
    strength = generator.choice([0, 0.3, 0.6, 1.5])
    mean = generator.uniform(0, 3) * truth + generator.normal(0, strength, 9) @ columns
    spread = np.exp(generator.normal(0, 0.1 + strength / 5, 9) @ columns)
    score = mean + spread * generator.standard_t(generator.choice([3, 100]), count)
    if categories := generator.choice([0, 0, 3, 4, 5, 5, 7, 20, 101]):
        shares = np.cumsum(generator.dirichlet([2] * categories))[:-1]
        score = np.digitize(score, np.quantile(score, shares))
    unit = 10.0 ** generator.integers(-3, 5)
    frame = pd.DataFrame({
        "case": np.arange(count), "truth": truth, "rating": score,
        "age": unit * (age + generator.choice([0, 5])), "size": np.exp(size),
        "site": np.array(list("ABCD"))[site],
    })  # fmt: skip
    location, scale = generator.choice(_LOCATIONS), generator.choice(_SCALES)
    return frame, str(location), str(scale if location or scale else "site")


def is_separated(frame: pd.DataFrame, location: str) -> bool:
    """Whether the means and cutoffs can move without end, widening some case's interval about
    its mean and narrowing none (Albert and Anderson 1984)."""
    from formulaic import model_matrix

    x = np.asarray(
        model_matrix(
            f"truth * ({location})" if location else "truth", frame, context={"log": np.log}
        )
    )[:, 1:]
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    levels, category = np.unique(frame["rating"], return_inverse=True)
    cutoffs, top = np.eye(len(levels))[:, :-1], len(levels) - 1
    upper = np.hstack([-x, cutoffs[category]])[category < top]
    lower = np.hstack([x, -cutoffs[category - 1]])[category > 0]
    widening = np.vstack([upper, lower])
    best = linprog(-widening.sum(axis=0), -widening, np.zeros(len(widening)), bounds=(-1, 1))
    return bool(best.fun < -1e-5)


def outcome(frame: pd.DataFrame, location: str, scale: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            model = bml.regress(bml.read(frame, rating="rating"), location, scale)
    except bml.DataError:
        return "refused"
    if not model.complete:
        return "degenerate" if model.status == "degenerate" else "FAILED to converge"
    estimates = (model.params, model.covariance, model.at().V, model.adjusted.estimate().limits())
    if not all(np.isfinite(each).all() for each in estimates) or model.standard_errors.min() <= 0:
        return "FAILED to give finite estimates"
    if not np.isfinite(model.tests.pvalue).all():
        return "FAILED to test a term"
    if len(frame) <= 100 and is_separated(frame, location):
        return "FAILED to see separation"
    return "fitted"


def run(count: int = 10_000, seed: int = 0) -> bool:
    studies = (random_study(np.random.default_rng([seed, place])) for place in range(count))
    tally = Counter(outcome(*study) for study in studies)
    print(f"Of {count:,} random studies: {', '.join(f'{n:,} {kind}' for kind, n in tally.items())}")
    return tally.keys() <= {"fitted", "degenerate", "refused"}
