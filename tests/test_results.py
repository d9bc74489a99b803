"""Every result prints, turns into strict JSON and travels between workers, whatever the data."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import joblib
import numpy as np
import pytest

import binormal_ml as bml
from tests import samples
from tests.samples import BARNES, INFINITE, TRUTH, TWELVE, simulated, simulated_pair

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
counts, columns = bml.Ratings.from_counts, partial(bml.PairedRatings.from_scores, TRUTH)
DATA = {
    "rated": counts(*BARNES, labels=["1", "2", "3", "4a", "<b>"]),
    "reversed": counts(*BARNES, higher_is_positive=False),
    "chance": counts([5, 5, 5], [5, 5, 5]),
    "one category": counts([4], [3]),
    "one point": counts([16, 4], [6, 14]),
    "horizontal": counts([30, 10, 0], [5, 5, 20]),
    "two cases": bml.Ratings.from_scores([0, 1], [0.5, 0.7]),
    "nearly perfect": counts([10**9, 1, 1, 0], [0, 1, 1, 10**9]),
    "barely overlapping": counts([10**6, 0, 1, 0], [0, 1, 0, 10**6]),
    "infinite scores": bml.Ratings.from_scores(TRUTH, INFINITE),
    "dates": bml.Ratings.from_scores(TRUTH, TWELVE["A"].astype(int).astype("datetime64[D]")),
    "paired": simulated_pair(1),
    "partly paired": simulated_pair(2, unread=0.2),
    "continuous": simulated_pair(3, sizes=(300, 300), cutoffs=None),
    "three, tiny": samples.twelve("A", "B", "C"),
    "clustered": bml.PairedRatings.from_scores(*simulated(4), cluster=np.arange(120) % 30),
    "one cluster": samples.twelve("A", "B", cluster=[1] * 12),
    "identical": columns({"A": TWELVE["A"], "again": TWELVE["A"]}),
    "one perfect": columns({"A": TWELVE["A"], "perfect": TRUTH}),
    "one constant": columns({"A": TWELVE["A"], "constant": 0 * TRUTH}),
    "both perfect": columns({"perfect": TRUTH, "also": np.arange(12)}),
}
FURTHER = [
    *(lambda result, index=index: result.estimate(index) for index in samples.INDICES[1::3]),
    *(partial(bml.compare, index=index) for index in (None, bml.TPF(0.1), bml.WholeCurve())),
    partial(bml.bootstrap, n_resamples=30, rng=0),
    bml.jackknife,
    partial(bml.optimal_points, slopes=[0.01, 1, 50]),
    partial(bml.compare_oop, slopes=[0.01, 1, 50]),
]


def assert_presentable(result):
    copy = pickle.loads(pickle.dumps(result))
    facts = result.to_dict()
    assert json.loads(json.dumps(facts, allow_nan=False)) == facts == copy.to_dict()
    for text in (result.summary(), result.summary(full=True)):
        assert not {"nan", "None"} & set(text.replace(",", " ").replace(".", " ").split()), text
    assert "<b>" not in result._repr_html_()


@pytest.mark.parametrize("model", ["binormal", "proper", "delong", "hanley-mcneil"])
@pytest.mark.parametrize("ratings", DATA.values(), ids=DATA)
def test_every_analysis_is_presentable_or_refused_in_words(ratings, model):
    if model in ("binormal", "proper"):
        first = bml.fit(ratings, model=model)
    elif model == "delong" or not (ratings.clustered or any(getattr(ratings, "n_unpaired", ()))):
        first = bml.empirical(ratings, variance=model)
        assert_presentable(first.cutpoints(0))
    else:
        return
    results = [first]
    for analyse in [] if model == "hanley-mcneil" else FURTHER:
        with suppress(bml.DataError):
            results.append(analyse(first))
    for result in results:
        assert_presentable(result)


@pytest.mark.parametrize("model", ["empirical", "binormal", "proper"])
@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ("XA XB YA YB", {}),
        ("XA XB XC", {}),
        ("XA YA ZA", {"readers": "fixed"}),
        ("XA XB YA YB", {"index": [bml.Area(), bml.OptimalCost(0.01)], "n_resamples": 20}),
        ("XA XB", {"index": [bml.Area(), bml.TPF(0.2)], "n_resamples": 20}),
    ],
    ids=["crossed", "one modality", "one reader", "sweep", "sweep of one modality"],
)
def test_multi_reader_results_are_presentable(cells, options, model):
    cells, scores = cells.split(), [TWELVE["A"], TWELVE["B"], TRUTH, TWELVE["AI"]]
    for columns in (scores, [TRUTH] * 4):
        study = samples.study(TRUTH, dict(zip(map(tuple, cells), columns, strict=False)))
        assert_presentable(bml.mrmc(study, model=model, **options))


def test_threads_and_processes_give_the_same_results():
    pairs = [
        simulated_pair(seed, cutoffs=cutoffs) for seed in range(8) for cutoffs in (None, (0, 1))
    ]
    expected = [bml.fit(pair).to_dict() for pair in pairs]
    with ThreadPoolExecutor(4) as pool:
        assert [fit.to_dict() for fit in pool.map(bml.fit, pairs)] == expected
    fits = joblib.Parallel(2)(map(joblib.delayed(bml.fit), pairs))
    assert [fit.to_dict() for fit in fits] == expected
