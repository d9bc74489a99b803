"""Measure a job, and show it beside its peer."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


def best_time(job: Callable[[], Any], budget: float = 1.0) -> float:
    """The fastest call in `budget` seconds, and in at least three, after one to warm up."""
    job()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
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

    HEADING = "| Job | Time | Beside | Its time | Times as fast | |\n|---|--:|---|--:|--:|---|"

    def __str__(self) -> str:
        beside = [self.peer, "not run" * bool(self.peer), ""]
        if self.peer_seconds is not None:
            ratio = self.peer_seconds / self.seconds
            shown = (
                f"{ratio:.0f}" if ratio > 20 else f"{ratio:.1f}" if ratio > 1 else f"{ratio:.2f}"
            )
            beside = [self.peer, _duration(self.peer_seconds), shown]
        return f"| {' | '.join([self.job, _duration(self.seconds), *beside, self.remark])} |"
