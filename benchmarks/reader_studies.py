"""Reader studies: split-plot ones beside MRMCaov and iMRMC, and very large ones."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import binormal_ml as bml
from benchmarks.library import Setting
from benchmarks.timing import Row, best_time
from validation.readers.populations import POPULATIONS, Sample


def _analyse(study: bml.Study, **options: Any) -> None:
    result = bml.mrmc(study, **options)
    result.means.limits()
    result.differences[0].columns()


def _large(shape: tuple[int, int, int], name: str, **options: Any) -> Row:
    sample = Sample.draw(POPULATIONS[1], shape, np.random.default_rng(1))
    job = partial(_analyse, sample.study(np.ones(shape, dtype=bool)), **options)
    seconds = best_time(job)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = f"{shape[1]:,} readers × {shape[0]} × {shape[2]:,} cases"
    return Row(f"`mrmc` {name}, simulated {size}", seconds, remark=f"{peak / 1e6:.0f} MB allocated")


def designs(setting: Setting) -> Iterator[Row]:
    for path in sorted(setting.corpus.glob("viper_*.csv")) if setting.corpus else ():
        study, name = bml.read(path), f"VIPER {path.stem.removeprefix('viper_')}"
        peer = setting.adapter.time("mrmcaov", str(path), "empirical")
        seconds = best_time(partial(_analyse, study))
        yield Row(f"`mrmc` jackknife, {name}", seconds, "R `MRMCaov`", peer)
        peer = setting.adapter.time("imrmc", str(path))
        seconds = best_time(partial(_analyse, study, method="u-statistic"))
        yield Row(f"`mrmc` U-statistics, {name}", seconds, "R `iMRMC`", peer)
    yield _large((2, 50, 5000), "U-statistics", method="u-statistic")
    yield _large((2, 50, 5000), "jackknife")
    yield _large((2, 15_000, 20), "jackknife")
