"""Commands that must compile the kernels first, beside another checkout of the package."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.library import ROOT, Setting
from benchmarks.timing import Row

_FIT, _COMPARE = "fit counts.csv", "compare paired.csv"
_REPORT = f"{_COMPARE} --report report.html"
#: The commands of a sequence share a compile cache, which starts empty.
_SEQUENCES = [(_FIT,), (_REPORT,), (_COMPARE, _REPORT, _FIT)]


def _processor_seconds(checkout: Path, command: str, folder: Path) -> float:
    name, data, *options = command.split()
    before = os.times()
    subprocess.run(
        [sys.executable, "-m", "binormal_ml", name, ROOT / "examples" / data, *options],
        cwd=folder,
        env=os.environ | {"NUMBA_CACHE_DIR": str(folder), "PYTHONPATH": str(checkout.resolve())},
        capture_output=True,
        check=True,
    )
    after = os.times()
    spent = after.children_user + after.children_system
    return spent - before.children_user - before.children_system


def first_run(setting: Setting) -> Iterator[Row]:
    for sequence in _SEQUENCES:
        with TemporaryDirectory() as own_cache, TemporaryDirectory() as other_cache:
            for place, command in enumerate(sequence):
                ours, theirs = _processor_seconds(ROOT, command, Path(own_cache)), None
                if setting.baseline is not None:
                    theirs = _processor_seconds(setting.baseline, command, Path(other_cache))
                when = "after the row above" if place else "empty compile cache"
                yield Row(f"`binormal-ml {command}`, {when}", ours, "the baseline", theirs)
