"""`fit_many` beside the Fortran programs, study by study."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

import binormal_ml as bml
from benchmarks.library import TESTED, Setting
from benchmarks.timing import Row, best_time

Tables = NDArray[np.int64]

#: RSCORE and CORROC2 take no more categories than this.
_LEGACY_CATEGORIES = 10
_ROUNDS = 4
#: The area, b, the correlation and the cases in each class. The Fortran is quickest on weak curves.
_POPULATIONS = [
    (0.55, 1.0, 0.3, 100),
    (0.62, 0.8, 0.2, 300),
    (0.75, 0.8, 0.4, 100),
    (0.92, 0.6, 0.7, 60),
]


def _real_studies(setting: Setting, kind: str) -> dict[str, Tables]:
    """Each study's (2, n, …) tables that are not degenerate, padded with empty categories."""
    if setting.corpus is None:
        return {}
    found = defaultdict(list)
    for record in map(
        json.loads, (setting.corpus / f"{kind}.jsonl").read_text("utf-8").splitlines()
    ):
        if "exact" in record or "near_bound" in record:
            table = np.array([record["negatives"], record["positives"]])
            found[record["id"].split("/")[0]].append(table)
    return {study: _stacked(tables) for study, tables in found.items()}


def _stacked(tables: list[Tables]) -> Tables:
    shape = np.max([table.shape for table in tables], axis=0)
    padded = [np.pad(table, [(0, more) for more in shape - table.shape]) for table in tables]
    return np.stack(padded, axis=1)


def _simulated_studies(kind: str) -> dict[str, Tables]:
    studies, generator = {}, np.random.default_rng(0)
    for area, b, correlation, cases in _POPULATIONS:
        a = np.hypot(1, b) * ndtri(area)
        z = generator.standard_normal((3, 2, 40, cases))
        scores = np.sqrt(correlation) * z[0] + np.sqrt(1 - correlation) * z[1:]
        scores[:, 1] = (scores[:, 1] + a) / b
        first, second = np.digitize(scores, np.array([-0.6, 0.1, 0.7, 1.4]) + a / 3)
        pairs = np.eye(25, dtype=np.int64)[5 * first + second].sum(axis=2).reshape(2, -1, 5, 5)
        studies[f"simulated, area {area}"] = pairs if kind == "paired" else pairs.sum(axis=3)
    return studies


def _within_legacy_limit(tables: Tables) -> Tables:
    """The tables with few enough categories, less the padding that the others needed."""
    kept = tables[:, :, :_LEGACY_CATEGORIES]
    if tables.ndim == 4:
        kept = kept[:, :, :, :_LEGACY_CATEGORIES]
    cells = (0, *range(2, tables.ndim))
    return kept[:, kept.sum(axis=cells) == tables.sum(axis=cells)]


def _shuffled_copies(tables: Tables, count: int) -> Tables:
    """In no order, so that the processor cannot learn which table comes next."""
    order = np.random.default_rng(0).permutation(count // tables.shape[1] * tables.shape[1])
    return np.ascontiguousarray(tables[:, order % tables.shape[1]])


def _side_by_side(
    job: Callable[[Tables], object], stack: Tables, peer: Callable[[], float | None]
) -> tuple[float, float | None]:
    """Processor seconds per table. The two take turns, so that both meet the same conditions."""
    ours, theirs = [], []
    for _ in range(_ROUNDS):
        ours.append(best_time(partial(job, stack), budget=0.02) / stack.shape[1])
        if (seconds := peer()) is not None:
            theirs.append(seconds)
    return min(ours), min(theirs, default=None)


def _fit(stack: Tables, model: str = "binormal", workers: int = 1) -> NDArray[np.float64]:
    return bml.fit_many(stack[0], stack[1], model=model, workers=workers).V


def _test(index: bml.Index, stack: Tables) -> object:
    return bml.compare(bml.fit_many(stack[0], stack[1]), index=index).pvalue


def _pairs(setting: Setting) -> Iterator[tuple[str, Tables, str]]:
    """Each study's pairs that CORROC2 answers, with a remark on any others."""
    for study, every in (_real_studies(setting, "paired") | _simulated_studies("paired")).items():
        tables = _within_legacy_limit(every)
        label, remark = f"{study}: {tables.shape[1]} pairs", ""
        if (outcome := setting.adapter.time("corroc2", *tables)) and not outcome[1].all():
            remark = f"CORROC2 has no answer for {np.count_nonzero(~outcome[1])}, left out"
            tables = tables[:, outcome[1]]
        yield label, tables, remark


def tests(setting: Setting) -> Iterator[Row]:
    """The fit and the default test, beside CORROC2's fit and its test of two areas."""
    for study, tables, remark in _pairs(setting):
        stack, peer = _shuffled_copies(tables, 250), partial(_corroc2_seconds, setting, tables)
        for name, index in TESTED.items():
            ours, theirs = _side_by_side(partial(_test, index), stack, peer)
            yield Row(f"Fit and test of {name}, {study}", ours, "CORROC2", theirs, remark)


def studies(setting: Setting) -> Iterator[Row]:
    """The fit with its V."""
    legacy = setting.adapter.time
    singles = _real_studies(setting, "single") | _simulated_studies("single")
    for study, tables in singles.items():
        if (tables := _within_legacy_limit(tables)).size:
            stack, peer = _shuffled_copies(tables, 20_000), partial(legacy, "rscore", *tables)
            ours, theirs = _side_by_side(_fit, stack, peer)
            yield Row(f"Binormal, {study}: {tables.shape[1]} tables", ours, "RSCORE", theirs)
    for study, tables in singles.items():
        stack = _shuffled_copies(tables, 10_000 // tables.shape[2])
        peer = partial(legacy, "proproc", *tables)
        ours, theirs = _side_by_side(partial(_fit, model="proper"), stack, peer)
        yield Row(f"Proper, {study}: {tables.shape[1]} tables", ours, "PROPROC", theirs)
    for study, tables, remark in _pairs(setting):
        peer = partial(_corroc2_seconds, setting, tables)
        ours, theirs = _side_by_side(_fit, _shuffled_copies(tables, 2_000), peer)
        yield Row(f"Paired, {study}", ours, "CORROC2", theirs, remark)


def _corroc2_seconds(setting: Setting, pairs: Tables) -> float | None:
    outcome = setting.adapter.time("corroc2", *pairs)
    return None if outcome is None else outcome[0]


def batches(setting: Setting) -> Iterator[Row]:
    """Two threads, and tables with more categories."""
    for name, kind, count in (("tables", "single", 500_000), ("pairs", "paired", 40_000)):
        stack = _shuffled_copies(_simulated_studies(kind)["simulated, area 0.75"], count)
        jobs = (partial(_fit, stack, workers=workers) for workers in (1, 2))
        one, two = (best_time(job, clock=time.perf_counter) / count for job in jobs)
        yield Row(f"`fit_many` of simulated {name} on two threads, each", two, "one thread", one)
    for size, name in ((10, "rscore"), (101, "labroc")):
        curve = bml.Population(0.8, 0.7, size).curve(grouped=True)
        shares = np.diff([curve.fpf, curve.tpf])[:, ::-1]
        tables = np.random.default_rng(0).multinomial(200, shares, (40, 2)).swapaxes(0, 1)
        seconds = best_time(partial(_fit, _shuffled_copies(tables, 4_000))) / 4_000
        peer = {"rscore": "RSCORE", "labroc": "LABROC4"}[name]
        label = f"`fit_many`, simulated {size}-category tables, each"
        yield Row(label, seconds, peer, setting.adapter.time(name, *tables))
