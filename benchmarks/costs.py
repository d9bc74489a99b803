"""The comparison of costs, and the choice of a cutoff."""

from collections.abc import Iterator
from functools import partial

import binormal_ml as bml
from benchmarks.library import Setting
from benchmarks.timing import ROOT, Row, best_time


def _table_and_band(study: bml.Study, model: str) -> None:
    oop = bml.compare_oop(study, model=model)
    assert isinstance(oop, bml.OOPComparison)
    oop.to_frame(simultaneous=True)
    oop.significant_ranges()


def _choose(ratings: bml.Ratings | bml.PairedRatings) -> None:
    bml.empirical(ratings).cutpoints().best().to_frame()


def costs(setting: Setting) -> Iterator[Row]:
    studies = {"simulated 5 readers × 2 × 100 cases": ROOT / "examples/simulated_readers.csv"}
    if setting.corpus is not None:
        studies["Van Dyke"] = setting.corpus / "vandyke.csv"
    for name, path in studies.items():
        for model in ("binormal", "proper", "empirical"):
            seconds = best_time(partial(_table_and_band, bml.read(path), model))
            yield Row(f"`compare_oop`, 30 slopes with the band, {name}, {model}", seconds)
    modalities = [bml.Population(area, 0.7, 101) for area in (0.8, 0.85)]
    study = bml.simulate_study(*modalities, n_readers=20, n_negative=500, n_positive=500, rng=1)
    label = "`compare_oop` likewise, simulated 20 readers × 2 × 1,000 cases scored 0–100, binormal"
    yield Row(label, best_time(partial(_table_and_band, study, "binormal")))
    for size in (55, 500_000):
        ratings = bml.simulate(bml.Population(0.8), n_negative=size, n_positive=size, rng=1)
        label = f"Youden's cutoff with its intervals, {2 * size:,} scores"
        yield Row(label, best_time(partial(_choose, ratings)))
