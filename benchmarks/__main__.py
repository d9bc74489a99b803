"""Print the timings as a Markdown table."""

import argparse
import warnings
from pathlib import Path

from benchmarks import commands, library, peers, planning, reader_studies, regression, resampling
from benchmarks.timing import Row

GROUPS = {
    group.__name__: group
    for group in (
        library.batches, library.calls, library.scores, library.readers, reader_studies.designs,
        commands.reading, commands.commands, planning.plans, resampling.resampling,
        regression.regressions,
    )
}  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(GROUPS), default=list(GROUPS))
    parser.add_argument("--adapter", type=Path, help="a Python file that times further peers")
    parser.add_argument("--corpus", type=Path, help="a folder of real studies and their tables")
    options = parser.parse_args()
    setting = library.Setting(peers.Adapter(options.adapter), options.corpus)
    warnings.simplefilter("ignore", UserWarning)
    print(Row.HEADING)
    for name in options.only:
        for row in GROUPS[name](setting):
            print(row, flush=True)


if __name__ == "__main__":
    main()
