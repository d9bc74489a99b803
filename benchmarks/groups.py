"""Run a group of jobs, with this checkout's package or with another's."""

import sys
import warnings
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from benchmarks.timing import Row

#: Each group's module.
GROUPS = {
    "tests": "batches", "studies": "batches", "batches": "batches",
    "calls": "library", "scores": "library",
    "readers": "reader_studies", "costs": "costs", "regressions": "regression",
    "bootstraps": "resampling", "resampling": "resampling", "plans": "planning",
    "reading": "commands", "commands": "commands", "first_run": "commands",
}  # fmt: skip


def rows(group: str, checkout: Path, adapter: Path | None, corpus: Path | None) -> Iterator[Row]:
    """With the package in `checkout`. The jobs are always those of this folder."""
    sys.path.insert(0, str(checkout))
    import_module("binormal_ml")
    del sys.path[0]
    from benchmarks import library, peers

    warnings.simplefilter("ignore", UserWarning)
    setting = library.Setting(peers.Adapter(adapter), corpus, checkout)
    yield from getattr(import_module(f"benchmarks.{GROUPS[group]}"), group)(setting)


def baseline_seconds(group: str, checkout: Path, corpus: Path | None) -> dict[str, float]:
    """As far as that release can do the group's jobs."""
    seconds = {}
    try:
        for row in rows(group, checkout, None, corpus):
            seconds[row.job] = row.seconds
    except (AttributeError, TypeError, ValueError) as error:
        print(f"The baseline stopped in {group}: {error}", file=sys.stderr)
    return seconds
