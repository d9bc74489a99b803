"""Measure a job, and show it beside its peer."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


def best_time(
    job: Callable[[], Any], budget: float = 0.5, clock: Callable[[], float] = time.process_time
) -> float:
    """The least processor time of the calls in `budget` seconds, after one that warms up."""
    times: list[float] = []
    while len(times) < 2 or sum(times[1:]) < budget:
        start = clock()
        job()
        times.append(clock() - start)
    return min(times)


def _duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


@dataclass(frozen=True)
class Row:
    job: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    remark: str = ""

    HEADING = (
        "| Job | Time | Over the baseline's | Beside | Its time | Times as fast | |\n"
        "|---|--:|--:|---|--:|--:|---|"
    )

    def beside(self, baseline: float | None) -> str:
        """As a line of the table."""
        peer = [self.peer, "not run" * bool(self.peer), ""]
        if self.peer_seconds is not None:
            peer[1:] = _duration(self.peer_seconds), f"{self.peer_seconds / self.seconds:.3g}"
        own = _duration(self.seconds), f"{self.seconds / baseline:.2f}" if baseline else ""
        return f"| {' | '.join([self.job, *own, *peer, self.remark])} |"
