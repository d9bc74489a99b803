"""Jobs run from Python, one at a time and in batch."""

import json
import tracemalloc
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import binormal_ml as bml
from benchmarks import peers
from benchmarks.timing import ROOT, Row, best_time

_PUBLISHED = json.loads((ROOT / "validation/reference/published.json").read_text("utf-8"))
TABLE, PAIR = (
    (_PUBLISHED[name]["negative"], _PUBLISHED[name]["positive"])
    for name in ("rocfit_barnes", "corroc2_run")
)
#: At slope 5, a weak curve's optimum is often near a corner, which takes more work.
TESTED = {"AUC": bml.Area(), **{f"cost at slope {k}": bml.OptimalCost(k) for k in (1, 5)}}


@dataclass(frozen=True)
class Setting:
    adapter: peers.Adapter
    corpus: Path | None
    #: Whose package is timed.
    checkout: Path


def calls(setting: Setting) -> Iterator[Row]:
    one = best_time(lambda: bml.fit(bml.Ratings.from_counts(*TABLE)))
    yield Row("One `fit` from counts", one, "R `ordinal::clm`", peers.ordinal_clm(*TABLE))

    def paired() -> Any:
        return bml.fit(bml.PairedRatings.from_counts(*PAIR))

    legacy_pair = setting.adapter.time("corroc2", *np.array(PAIR)[:, np.newaxis])
    per_pair = legacy_pair and legacy_pair[0]
    per_table = setting.adapter.time("rscore", *np.array(TABLE)[:, np.newaxis])
    yield Row("The same", one, "RSCORE, no call overhead", per_table)
    yield Row("One paired `fit` from counts", best_time(paired), "CORROC2, likewise", per_pair)
    for name, index in TESTED.items():
        seconds = best_time(partial(_compare, index))
        yield Row(f"One paired `fit`, with the default test and CI: {name}", seconds)
    sweep = best_time(lambda: bml.compare_oop(paired()).to_frame())
    yield Row("Paired counts to a 30-slope table", sweep)
    yield Row(
        "The same with band and cutoffs, as text",
        best_time(lambda: bml.compare_oop(paired()).summary(True)),
    )
    for name, fit, peer, each in (
        ("curve", bml.fit(bml.Ratings.from_counts(*TABLE)), "RSCORE", per_table),
        ("pair", paired(), "CORROC2", per_pair),
    ):
        seconds = best_time(partial(_bootstrap, fit))
        label = f"Bootstrap of a fitted {name}, 2,000 replicates, with BCa interval"
        yield Row(label, seconds, f"2,000 {peer} fits", each and 2000 * each)


def _compare(index: bml.Index) -> Any:
    test = bml.compare(bml.fit(bml.PairedRatings.from_counts(*PAIR)), index=index)
    assert isinstance(test, bml.Comparison)
    return test.pvalue, test.confidence_interval()


def _bootstrap(fit: Any) -> Any:
    return bml.bootstrap(fit, rng=1).confidence_interval()


def _peak(job: Any) -> str:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.0f} MB allocated at most"


def simulated_scores(count: int) -> tuple[Any, Any, Any]:
    """Simulated with a = 1.2, b = 0.7 and a correlation of 0.5."""
    generator = np.random.default_rng(count)
    truth, z = generator.random(count) < 0.5, generator.standard_normal((3, count))
    first, second = (np.where(truth, (x + 1.2) / 0.7, x) for x in (z[0] + z[1:]) / np.sqrt(2))
    return truth, first, second


def _fit_scores(truth: Any, score: Any, model: str = "binormal") -> Any:
    fit = bml.fit(bml.Ratings.from_scores(truth, score), model=model)
    return fit.a, fit.b, fit.V


def scores(setting: Setting) -> Iterator[Row]:
    for power in (3, 5, 6):
        truth, first, second = simulated_scores(10**power)
        job = partial(_fit_scores, truth, first)
        single, (a, b, _) = best_time(job), job()
        remark = f"a {a:.3f}, b {b:.3f}; {_peak(job)}"
        peer = peers.sklearn_area(truth, first)
        yield Row(
            f"`fit` with V, {10**power:,} simulated scores", single, "`roc_auc_score`", peer, remark
        )

    def pair() -> Any:
        return bml.PairedRatings.from_scores(truth, {"first": first, "second": second})

    def fit_pair() -> Any:
        return bml.fit(pair()).V

    def delong() -> Any:
        return bml.compare(bml.empirical(pair())).pvalue

    def interval() -> Any:
        return bml.fit(truth, first).estimate().confidence_interval()

    yield Row("The same, with the area's interval", best_time(interval), "the fit alone", single)
    yield Row("The same, paired", best_time(fit_pair), "4 single fits", 4 * single, _peak(fit_pair))
    yield Row(
        "The same, single, proper model", best_time(partial(_fit_scores, truth, first, "proper"))
    )
    peer = peers.proc_delong(truth, first, second)
    yield Row(
        "Paired DeLong test, 1,000,000 cases", best_time(delong), "R `pROC`", peer, _peak(delong)
    )
