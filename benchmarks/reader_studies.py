"""Reader studies: real ones beside MRMCaov and iMRMC, and large simulated ones."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import binormal_ml as bml
from benchmarks.library import Setting
from benchmarks.timing import Row, best_time

_U = {"method": "u-statistic"}
#: Readers, cases, categories, and the options.
_LARGE: list[tuple[int, int, int | None, dict[str, str]]] = [
    (20, 1000, 101, {"model": "binormal"}),
    (20, 1000, 101, {"model": "proper"}),
    (50, 5000, None, _U),
    (50, 5000, None, {}),
    (1000, 20, None, {}),
]


def _seconds(study: bml.Study, options: dict[str, Any]) -> float:
    return best_time(lambda: bml.mrmc(study, **options).to_frame())


def readers(setting: Setting) -> Iterator[Row]:
    if setting.corpus is not None:
        path = setting.corpus / "vandyke.csv"
        for model in ("empirical", "binormal", "proper"):
            seconds = _seconds(bml.read(path), {"model": model})
            peer = setting.adapter.time("mrmcaov", str(path), model)
            yield Row(f"`mrmc` jackknife, Van Dyke, {model}", seconds, "R `MRMCaov`", peer)
        for path in sorted(setting.corpus.glob("viper_*.csv")):
            timed, name = partial(_seconds, bml.read(path)), path.stem.replace("viper_", "VIPER ")
            peer = setting.adapter.time("mrmcaov", str(path), "empirical")
            yield Row(f"`mrmc` jackknife, {name}", timed({}), "R `MRMCaov`", peer)
            peer = setting.adapter.time("imrmc", str(path))
            yield Row(f"`mrmc` U-statistics, {name}", timed(_U), "R `iMRMC`", peer)
    for count, cases, categories, options in _LARGE:
        arms = [bml.Population(area, 0.7, categories) for area in (0.8, 0.85)]
        half = cases // 2
        study = bml.simulate_study(*arms, n_readers=count, n_negative=half, n_positive=half, rng=1)
        label = f"`mrmc`, simulated {count:,} readers × 2 × {cases:,} cases"
        yield Row(", ".join([label, *options.values()]), _seconds(study, options))
