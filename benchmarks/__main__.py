"""Print the timings as a Markdown table."""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.groups import GROUPS, baseline_seconds, rows
from benchmarks.timing import ROOT, Row

#: Libraries read these when they are loaded.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_AVX2 = {
    "NUMBA_CPU_NAME": "znver3",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=list(GROUPS), default=list(GROUPS))
    parser.add_argument("--adapter", type=Path, help="a Python file that times further peers")
    parser.add_argument("--corpus", type=Path, help="a folder of real studies and their tables")
    parser.add_argument("--baseline", type=Path, help="a checkout of another release to time")
    parser.add_argument("--avx2", action="store_true", help="use AVX2, but not AVX-512")
    options = parser.parse_args()
    os.environ.update(_ONE_THREAD | (_AVX2 if options.avx2 else {}))
    print(Row.HEADING)
    for group in options.only:
        before = {}
        if options.baseline:
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                job = group, options.baseline.resolve(), options.corpus
                before = fresh.submit(baseline_seconds, *job).result()
        for row in rows(group, ROOT, options.adapter, options.corpus):
            print(row.beside(before.get(row.job)), flush=True)


if __name__ == "__main__":
    main()
