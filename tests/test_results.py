"""Every result prints, turns into strict JSON and travels between workers, whatever the data."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import methodcaller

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
#: The data above that have a condition with no curve, under each model.
_NO_PROPER_CURVE = {
    "one category",
    "one point",
    "two cases",
    "one perfect",
    "one constant",
    "both perfect",
}
NO_CURVE = {
    "proper": _NO_PROPER_CURVE,
    "binormal": _NO_PROPER_CURVE | {"horizontal"},
    "delong": set(),
}
CLASS_OF_ONE = {"two cases", "one cluster"}
SLOPES = [0.01, 1, 50]
FURTHER = {
    **{index.label: methodcaller("estimate", index) for index in samples.INDICES[1::3]},
    "compare areas": bml.compare,
    "compare TPFs": partial(bml.compare, index=bml.TPF(0.1)),
    "compare curves": partial(bml.compare, index=bml.WholeCurve()),
    "bootstrap": partial(bml.bootstrap, n_resamples=30, rng=0),
    "jackknife": bml.jackknife,
    "optimal points": partial(bml.optimal_points, slopes=SLOPES),
    "costs": partial(bml.compare_oop, slopes=SLOPES),
    "costs a patient": partial(
        bml.compare_oop, prevalence=0.2, cost_false_positive=1, cost_false_negative=3
    ),
}


def refusal(analysis, data, model):
    """The words in which an analysis must be refused; None if it must be done."""
    count = len(DATA[data].names)
    if analysis.startswith("compare") and count == 1:
        return "only one curve"
    if analysis == "compare curves" and model == "delong":
        return "needs fitted curves"
    if analysis.startswith(("optimal p", "costs")) and model == "delong" and data in CLASS_OF_ONE:
        return "a class of one"
    if analysis.startswith("costs") and count == 1:
        return "two or more conditions"
    if analysis in ("bootstrap", "jackknife") and data in NO_CURVE[model]:
        return "has no fitted curve"
    if analysis in ("bootstrap", "jackknife") and data in CLASS_OF_ONE:
        return "a class of one"
    return None


def assert_presentable(result):
    copy = pickle.loads(pickle.dumps(result))
    facts = result.to_dict()
    text = json.dumps(facts, allow_nan=False)
    assert json.loads(text) == facts
    assert copy.to_dict() == facts
    assert len(result.to_frame())
    for shown in (result.summary(), result.summary(full=True)):
        assert not {"nan", "None"} & set(shown.replace(",", " ").replace(".", " ").split()), shown
    assert "<b>" not in result._repr_html_()


@pytest.mark.parametrize("model", NO_CURVE)
@pytest.mark.parametrize("data", DATA)
def test_every_analysis_is_presentable_or_refused_as_expected(data, model):
    first = bml.empirical(DATA[data]) if model == "delong" else bml.fit(DATA[data], model=model)
    assert first.complete == (data not in NO_CURVE[model])
    assert_presentable(first)
    for analysis, analyse in FURTHER.items():
        if words := refusal(analysis, data, model):
            with pytest.raises(bml.DataError, match=words):
                analyse(first)
        else:
            assert_presentable(analyse(first))


@pytest.mark.parametrize("data", DATA)
def test_cutpoints_and_hanley_and_mcneils_areas_are_presentable(data):
    cutpoints = bml.empirical(DATA[data]).cutpoints(0)
    for table in (cutpoints, cutpoints.best(), cutpoints.best(50), cutpoints.best(sensitivity=0.9)):
        assert_presentable(table)
    if data in ("partly paired", "clustered", "one cluster"):
        with pytest.raises(bml.DataError, match="does not cover"):
            bml.empirical(DATA[data], variance="hanley-mcneil")
    else:
        assert_presentable(bml.empirical(DATA[data], variance="hanley-mcneil"))


@pytest.mark.parametrize("model", ["empirical", "binormal", "proper"])
@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ("XA XB YA YB", {}),
        ("XA XB XC", {}),
        ("XA YA ZA", {"readers": "fixed", "index": bml.Area()}),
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


@pytest.mark.parametrize(
    "analyse",
    [
        lambda **given: bml.bootstrap(bml.fit(DATA["paired"]), **given),
        lambda **given: bml.jackknife(bml.empirical(DATA["paired"]), **given),
        lambda **given: bml.compare_oop(DATA["paired"], **given),
        lambda **given: bml.optimal_points(DATA["paired"], **given),
        lambda **given: bml.sample_size(bml.BinaryTest(specificity=0.93), against=0.85, **given),
    ],
)
def test_a_progress_that_cannot_be_called_is_refused(analyse):
    with pytest.raises(bml.DataError, match="progress is True; give a function"):
        analyse(progress=True)
