"""How the jackknife and the bootstrap grow with the number of continuous scores."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import binormal_ml as bml
from benchmarks.library import Setting, simulated_scores
from benchmarks.timing import Row, best_time

SIZES = (100, 1000, 10_000, 100_000)
MODELS = ("empirical", "binormal", "proper")
POPULATIONS = (bml.Population(0.8, 0.7), bml.Population(0.85, 0.7))


def _growth(label: str, job: Callable[[Any], Any], inputs: list[Any]) -> Iterator[Row]:
    before = None
    for size, data in zip(SIZES, inputs, strict=True):
        seconds = best_time(partial(job, data), budget=0.3)
        remark = "" if before is None else f"{seconds / before:.1f} times the row above"
        yield Row(f"{label}, {size:,} cases", seconds, remark=remark)
        before = seconds


def _curves(model: str, **options: Any) -> list[Any]:
    samples = (
        bml.simulate(POPULATIONS[0], n_negative=size // 2, n_positive=size // 2, rng=1, **options)
        for size in SIZES
    )
    return [bml.empirical(r) if model == "empirical" else bml.fit(r, model=model) for r in samples]


def _mrmc(study: bml.Study, **options: Any) -> Any:
    return bml.mrmc(study, **options).to_frame()


def _jackknife(curve: Any) -> Any:
    return bml.jackknife(curve).confidence_interval()


def _bootstrap(curve: Any) -> Any:
    return bml.bootstrap(curve, rng=0).confidence_interval()


def _empirical_interval(truth: Any, score: Any) -> Any:
    return bml.bootstrap(bml.empirical(truth, score), n_resamples=1000, rng=0).confidence_interval()


def bootstraps(setting: Setting) -> Iterator[Row]:
    for size in (1000, 100_000):
        truth, score, _ = simulated_scores(size)
        seconds = best_time(partial(_empirical_interval, truth, score))
        label = f"CI of an empirical AUC from 1,000 resamples, {size:,} simulated scores"
        peer = setting.adapter.time("rapidstats", truth, score, 1000)
        yield Row(label, seconds, "`rapidstats`", peer)


def resampling(_: Setting) -> Iterator[Row]:
    studies = [
        bml.simulate_study(*POPULATIONS, n_readers=5, n_negative=n // 2, n_positive=n // 2, rng=1)
        for n in SIZES
    ]
    label = "`mrmc`, simulated 5 readers × 2"
    for model in MODELS:
        yield from _growth(f"{label}, {model}", partial(_mrmc, model=model), studies)
    partial_area = partial(_mrmc, index=bml.PartialArea(fpf=(0, 0.2)))
    yield from _growth(f"{label}, empirical partial area", partial_area, studies)
    for model in MODELS:
        clustered = _curves(model, cluster_size=4, cluster_correlation=0.3)
        yield from _growth(f"`jackknife`, {model}, clusters of 4", _jackknife, clustered)
    for model in MODELS:
        yield from _growth(f"`bootstrap`, {model}, 2,000 resamples", _bootstrap, _curves(model))
