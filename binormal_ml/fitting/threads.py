"""Run chunks of work on threads. The kernels release the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from binormal_ml.data import checks

Job = TypeVar("Job")
Done = TypeVar("Done")


def in_order(work: Callable[[Job], Done], jobs: Iterable[Job], workers: int) -> Iterator[Done]:
    """Each job's result, in order. `workers=-1` uses every core.

    Ctrl-C cancels the queue, so it waits only for the jobs that are running.
    """
    workers = (os.cpu_count() or 1) if workers == -1 else workers
    checks.whole_number(workers, "workers", 1, 1024)
    if workers == 1:
        yield from map(work, jobs)
        return
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(work, jobs)


def slices(count: int, length: int) -> list[slice]:
    length = max(length, 1)
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]
