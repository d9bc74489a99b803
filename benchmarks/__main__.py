"""Print the timings as a Markdown table."""

import argparse
import os
import warnings
from pathlib import Path

from benchmarks import (
    batches,
    commands,
    costs,
    first_run,
    library,
    peers,
    planning,
    reader_studies,
    regression,
    resampling,
)
from benchmarks.timing import Row

GROUPS = {
    group.__name__: group
    for group in (
        batches.studies, batches.batches, first_run.first_run,
        library.calls, library.scores, library.readers, reader_studies.designs,
        commands.reading, commands.commands, planning.plans, resampling.resampling,
        regression.regressions,
        costs.costs,
    )
}  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(GROUPS), default=list(GROUPS))
    parser.add_argument("--adapter", type=Path, help="a Python file that times further peers")
    parser.add_argument("--corpus", type=Path, help="a folder of real studies and their tables")
    parser.add_argument("--baseline", type=Path, help="another checkout, for the first run")
    parser.add_argument("--avx2", action="store_true", help="compile for AVX2 without AVX-512")
    options = parser.parse_args()
    if options.avx2:  # Numba reads these when it is loaded, at the first fit
        os.environ.update(NUMBA_CPU_NAME="znver3", NUMBA_CPU_FEATURES="+avx2,+fma")
    setting = library.Setting(peers.Adapter(options.adapter), options.corpus, options.baseline)
    warnings.simplefilter("ignore", UserWarning)
    print(Row.HEADING)
    for name in options.only:
        for row in GROUPS[name](setting):
            print(row, flush=True)


if __name__ == "__main__":
    main()
