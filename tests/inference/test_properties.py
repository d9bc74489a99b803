"""What must hold for every analysis of every study, however small or extreme."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import binormal_ml as bml
from tests.inference.studies import STAKES

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TOP, SEEDS = 5, range(5)
FIGURES = ["difference", "low", "high", "pvalue"]


def extreme_study(seed: int) -> pd.DataFrame:
    """Two modalities, whose readings may be perfect, perverse, constant or copies of others."""
    rng = np.random.default_rng(seed)
    truth = np.repeat([0, 1], rng.choice([2, 3, 5, 8, 12, 20], 2))
    shared, frames = rng.normal(size=len(truth)), []
    step = rng.choice([1, 1, 1, 4, 0.01])
    for reader, modality in product(range(rng.integers(1, 5)), "AB"):
        latent = rng.choice([0, 1.5, 3, 5]) * (truth - 0.5) + shared + rng.normal(size=len(truth))
        perfect, fresh = 1 + (TOP - 1) * truth, 1 + step * np.round((2 + latent).clip(0, 4) / step)
        earlier = [frame["rating"].to_numpy() for frame in frames[-2:]]
        kinds = [
            fresh,
            fresh,
            fresh,
            fresh,
            perfect,
            0 * truth + 1,
            TOP + 1 - perfect,
            *earlier * 2,
        ]
        rating = kinds[rng.integers(len(kinds))].astype(float)
        if rng.random() < 0.2:
            rating[rng.integers(len(truth))] = rng.choice([1, TOP])
        columns = {"case": np.arange(len(truth)), "truth": truth, "rating": rating}
        frames.append(pd.DataFrame({"reader": f"R{reader}", "modality": modality} | columns))
    frame = pd.concat(frames, ignore_index=True)
    if rng.random() < 0.15:
        frame["cluster"] = frame["case"] // 2
    return frame.sample(frac=0.9, random_state=rng) if rng.random() < 0.15 else frame


def read(frame, one_reader=False):
    frame = frame.drop(columns="reader") if one_reader else frame
    cluster = "cluster" if "cluster" in frame else None
    return bml.read(frame, rating="rating", cluster=cluster, missing="")


def curves(frame, model):
    study = read(frame, one_reader=True)
    return bml.empirical(study) if model == "empirical" else bml.fit(study, model=model)


def compare(frame, order, model, **options):
    return bml.compare(curves(frame, model), conditions=order, **options).columns()


def mrmc(frame, order, **options):
    return (
        bml.mrmc(read(frame), conditions=order, n_resamples=200, **options).differences[0].columns()
    )


def oop(frame, order, model, study_costs=(0, 0)):
    costs = dict(zip(order, study_costs, strict=True))
    options = {"conditions": order, "model": model, "study_costs": costs}
    return bml.compare_oop(read(frame), **options, **STAKES).columns()


def operating(frame, order):
    costs = bml.operating_costs(read(frame), at_rating=3, conditions=order, **STAKES)
    return costs.difference_columns()


def regress(frame, order, scale=None):
    return bml.compare(bml.regress(read(frame), "condition", scale).at(condition=order)).columns()


def term_test(frame, order):
    [pvalue] = bml.regress(read(frame), "condition", "condition").tests.pvalue
    return regress(frame, order, "condition") | {"pvalue": pvalue}


Analysis = Callable[[pd.DataFrame, list[str]], dict]
SENSITIVITY, TPF, COST = bml.Sensitivity(3), bml.TPF(0.2), bml.OptimalCost(1)
OF_ONE_READER: dict[str, Analysis] = {
    "compare, binormal": partial(compare, model="binormal"),
    "compare, binormal cost": partial(compare, model="binormal", index=COST),
    "compare, binormal margin": partial(compare, model="binormal", margin=0.01),
    "compare, proper": partial(compare, model="proper", index=TPF),
    "compare, empirical": partial(compare, model="empirical"),
    "compare, empirical margin": partial(compare, model="empirical", margin=0.01),
    "compare, empirical TPF": partial(compare, model="empirical", index=TPF),
    "compare, sensitivity": partial(compare, model="empirical", index=SENSITIVITY),
}
OF_PANELS: dict[str, Analysis] = {
    "mrmc": mrmc,
    "mrmc, margin": partial(mrmc, margin=0.01),
    "mrmc, random readers": partial(mrmc, readers="random"),
    "mrmc, fixed readers": partial(mrmc, readers="fixed"),
    "mrmc, U-statistic": partial(mrmc, method="u-statistic"),
    "mrmc, binormal": partial(mrmc, model="binormal"),
    "mrmc, sensitivity": partial(mrmc, index=SENSITIVITY),
    "mrmc, empirical TPF": partial(mrmc, index=TPF),
}
OF_EITHER: dict[str, Analysis] = {
    "oop, binormal": partial(oop, model="binormal"),
    "oop, own costs": partial(oop, model="binormal", study_costs=(0, 0.01)),
    "oop, empirical": partial(oop, model="empirical"),
    "operating costs": operating,
    "regress": regress,
    "regress, term": term_test,
}
ANALYSES = OF_ONE_READER | OF_PANELS | OF_EITHER


def figures(name, frame, order="AB"):
    """The difference, its limits and its p-value; or None if the study is refused."""
    try:
        columns = ANALYSES[name](frame, list(order))
    except bml.DataError:
        return None
    return np.hstack([columns[figure] for figure in FIGURES])


def study_for(name, seed):
    frame = extreme_study(seed)
    return frame[frame["reader"] == "R0"] if name in OF_ONE_READER else frame


def assert_same(ours, theirs, change):
    assert (ours is None) == (theirs is None), f"{change} decides whether the study is refused"
    if ours is not None:
        assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6, err_msg=change)


def improved(frame, cases):
    """Every reader gives these cases the best rating there is, in modality A."""
    chosen = (frame["modality"] == "A") & frame["case"].isin(cases)
    return frame.assign(rating=frame["rating"].mask(chosen, 1 + (TOP - 1) * frame["truth"]))


def on_the_way_to_perfect(name, frame):
    cases = np.random.default_rng(0).permutation(frame["case"].unique())
    sizes = np.linspace(0, len(cases), 5).astype(int)
    return [
        found
        for size in sizes
        if (found := figures(name, improved(frame, cases[:size]))) is not None
    ]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ANALYSES)
def test_rows_names_and_order_change_nothing(name, seed):
    frame = study_for(name, seed)
    expected = figures(name, frame)
    renamed = frame.replace({"reader": {"R0": "R9"}, "modality": {"A": "Z"}})
    assert_same(figures(name, renamed.sample(frac=1, random_state=0), "ZB"), expected, "renaming")
    if expected is not None and "margin" not in name and "own costs" not in name:
        difference, low, high, pvalue = expected
        assert_same(figures(name, frame, "BA"), [-difference, -high, -low, pvalue], "swapping")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ANALYSES)
def test_a_verdict_has_an_interval_and_outlasts_a_better_result(name, seed):
    """Once A is shown to be better, improving it leaves p under 0.05, or at most five times itself.

    A fit that turns degenerate is exempt: it loses its curve's shape, and has wider limits.
    """
    steps = on_the_way_to_perfect(name, study_for(name, seed))
    for _, low, high, pvalue in steps:
        assert not (pvalue < 0.05 and high - low < 1e-3)
    better = -1 if "cost" in name or "oop" in name else 1
    for (difference, *_, before), (estimate, *_, after) in pairwise(steps):
        if before < 0.05 and better * difference > 0 and not np.isnan(estimate):
            assert after <= max(0.05, 5 * before), (before, after)
