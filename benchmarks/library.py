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
from benchmarks.timing import Row, best_time

ROOT = Path(__file__).parent.parent
_PUBLISHED = json.loads((ROOT / "validation/reference/published.json").read_text("utf-8"))
TABLE, PAIR = (
    (_PUBLISHED[name]["negative"], _PUBLISHED[name]["positive"])
    for name in ("rocfit_barnes", "corroc2_run")
)


@dataclass(frozen=True)
class Setting:
    adapter: peers.Adapter
    corpus: Path | None
    baseline: Path | None = None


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
    for power in (3, 5, 7, 6):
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


def _analyse(study: Any, model: str) -> float:
    return bml.mrmc(study, model=model).pvalue


def readers(setting: Setting) -> Iterator[Row]:
    if setting.corpus is not None:
        path = setting.corpus / "vandyke.csv"
        for model in ("empirical", "binormal", "proper"):
            seconds = best_time(partial(_analyse, bml.read(path), model))
            peer = setting.adapter.time("mrmcaov", str(path), model)
            yield Row(f"`mrmc` jackknife, Van Dyke, {model}", seconds, "R `MRMCaov`", peer)
    modalities = [bml.Population(area, 0.7, 101) for area in (0.8, 0.85)]
    study = bml.simulate_study(*modalities, n_readers=20, n_negative=500, n_positive=500, rng=1)
    for model in ("binormal", "proper"):
        label = f"`mrmc` jackknife, simulated 20 readers × 2 × 1,000 cases scored 0–100, {model}"
        yield Row(label, best_time(partial(_analyse, study, model)))
