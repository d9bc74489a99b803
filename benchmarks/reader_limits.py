"""Run `mrmc` at each of its stated limits, and just past it, with memory capped at 4 GB."""

import multiprocessing
import resource
import time
import warnings
from typing import Any

import numpy as np

import binormal_ml as bml
from binormal_ml.data.study import Readings, Variable

CAP = 4 << 30
_U, _BOOTSTRAP = {"method": "u-statistic"}, {"covariance": "bootstrap"}
#: Modalities, readers, cases and the share of readings missing; then the options.
JOBS: list[tuple[str, tuple[int, int, int, float], dict[str, Any]]] = [
    ("100,000 sets of readings", (2, 50_000, 20, 0), {}),
    ("50 modalities", (50, 20, 200, 0), {}),
    ("  past it", (51, 20, 200, 0), {}),
    ("100 modalities × subgroups", (5, 20, 400, 0), {"by": "group"}),
    ("  past it", (6, 20, 400, 0), {"by": "group"}),
    ("50 million resampled values", (2, 1250, 20, 0), _BOOTSTRAP | {"n_resamples": 20_000}),
    ("  past it", (2, 1251, 20, 0), _BOOTSTRAP | {"n_resamples": 20_000}),
    ("2 × 10¹⁰ comparisons", (2, 50, 28_000, 0), _U),
    ("  past it", (2, 50, 30_000, 0), _U),
    ("2,000 different sets of cases", (2, 1000, 100, 0.2), {"covariance": "unbiased"}),
    ("  past it", (2, 1001, 100, 0.2), {"covariance": "unbiased"}),
]


def _study(t: int, r: int, n: int, missing: float) -> bml.Study:
    rng, truth = np.random.default_rng(1), np.arange(n) % 2 == 1
    modalities, readers = tuple(map(str, range(t))), tuple(map(str, range(r)))
    cells = {}
    for key in ((modality, reader) for modality in modalities for reader in readers):
        cases = np.flatnonzero(rng.random(n) >= missing)
        cells[key] = Readings(cases, np.round(rng.normal(size=len(cases)) + truth[cases], 2))
    variables = {"group": Variable("case", np.arange(n) // 2 % 20.0)}
    upward = dict.fromkeys(modalities, True)
    return bml.Study(modalities, readers, cells, truth, upward, variables=variables)


def _run(name: str, shape: tuple[int, int, int, float], options: dict[str, Any]) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    warnings.simplefilter("ignore", UserWarning)
    study, start, outcome = _study(*shape), time.process_time(), "analysed"
    try:
        bml.mrmc(study, **options).summary()
    except bml.DataError:
        outcome = "refused"
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"| {name} | {outcome} | {seconds:.1f} s | {peak / 2**20:.1f} GB |", flush=True)


if __name__ == "__main__":
    print("| Limit | | Processor time | Peak memory |\n|---|---|--:|--:|", flush=True)
    for job in JOBS:
        process = multiprocessing.Process(target=_run, args=job)
        process.start()
        process.join()
        if process.exitcode:
            raise SystemExit(f"{job[0]}: failed")
