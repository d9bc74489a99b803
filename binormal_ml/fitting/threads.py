"""Run chunks of work on threads. The kernels release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from binormal_ml.data import checks

Job = TypeVar("Job")
Done = TypeVar("Done")


def in_order(work: Callable[[Job], Done], jobs: Iterable[Job], workers: int) -> Iterator[Done]:
    """Each job's result, in order. `workers=-1` uses every core.

    Few jobs are queued at a time, so Ctrl-C waits only for those that are running.
    """
    workers = (os.cpu_count() or 1) if workers == -1 else workers
    checks.whole_number(workers, "workers", 1, 1024)
    if workers == 1:
        yield from map(work, jobs)
        return
    pool = ThreadPoolExecutor(workers)
    queue: deque[Future[Done]] = deque()
    try:
        for job in jobs:
            queue.append(pool.submit(work, job))
            if len(queue) > 2 * workers:
                yield queue.popleft().result()
        while queue:
            yield queue.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def slices(count: int, length: int) -> list[slice]:
    length = max(length, 1)
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]
