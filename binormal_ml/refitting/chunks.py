"""Long work a chunk at a time, with word of how far it has come."""

from collections.abc import Callable, Sequence

from binormal_ml.fitting import threads
from binormal_ml.fitting.threads import Done, Job

#: Told how much is done, and how much there is.
Progress = Callable[[int, int], None] | None


def run_chunks(
    work: Callable[[Job], Done], jobs: Sequence[Job], workers: int, progress: Progress
) -> list[Done]:
    results = []
    for result in threads.in_order(work, jobs, workers):
        results.append(result)
        if progress:
            progress(len(results), len(jobs))
    return results


def stage(progress: Progress, place: int, stages: int) -> Progress:
    """The progress of one of several equal stages, told as that of the whole."""
    if progress is None:
        return None
    return lambda done, total: progress(1000 * place + 1000 * done // total, 1000 * stages)
