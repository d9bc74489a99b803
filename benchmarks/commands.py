"""Reading files, and whole commands from start to exit."""

import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import binormal_ml as bml
from benchmarks.library import Setting, simulated_scores
from benchmarks.timing import ROOT, Row, best_time


def _million_rows() -> dict[str, pd.DataFrame]:
    truth, first, second = simulated_scores(10**6)
    wide = pd.DataFrame({"case": np.arange(10**6), "truth": truth * 1, "A": first, "B": second})
    reader, modality, case = np.indices((10, 2, 50_000)).reshape(3, -1)
    rating = np.digitize(first, [-0.5, 0.3, 1, 2]) + 1
    long = {"reader": reader, "modality": modality, "case": case, "truth": case % 2}
    return {
        "long": pd.DataFrame(long | {"rating": rating}),
        "wide": wide.round(6),
        "wide, with text ids": wide.round(6).assign(case=[f"P{i}" for i in range(10**6)]),
        "wide, with zero-padded ids": wide.round(6).assign(case=[f"{i:07d}" for i in range(10**6)]),
        "wide, with 17 digits": wide,
        "wide, with a site and an age": wide.round(6).assign(
            site=np.take(["east", "west"], modality), age=20 + case % 70
        ),
        "truth and a one-digit rating": pd.DataFrame({"truth": truth * 1, "rating": rating}),
    }


def reading(setting: Setting) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "simulated.csv")
        for name, frame in _million_rows().items():
            frame.to_csv(path, index=False)
            ours, theirs = (best_time(partial(read, path)) for read in (bml.read, pd.read_csv))
            yield Row(f"`read`, a million rows: {name}", ours, "`pandas.read_csv`", theirs)


def _seconds(arguments: str, checkout: Path, folder: str) -> float:
    """Processor time, from start to exit. The folder holds the compile cache, and any output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-m", "binormal_ml", *(word.format(folder) for word in arguments.split())],
        cwd=ROOT / "examples",
        env=os.environ | {"NUMBA_CACHE_DIR": folder, "PYTHONPATH": str(checkout)},
        capture_output=True,
        check=True,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def commands(setting: Setting) -> Iterator[Row]:
    """With a warm compile cache."""
    with TemporaryDirectory() as folder:
        _million_rows()["wide"].to_csv(Path(folder, "million.csv"), index=False)
        for arguments in (
            "--help",
            "fit counts.csv",
            "compare paired.csv",
            "oop paired.csv",
            "empirical appendicitis.csv",
            "mrmc simulated_readers.csv --model proper",
            "compare paired.csv --bootstrap 2000",
            "compare paired.csv --report {}/report.html",
            "compare {}/million.csv",
            "empirical {}/million.csv",
        ):
            seconds = min(_seconds(arguments, setting.checkout, folder) for _ in range(3))
            yield Row(f"`binormal-ml {arguments.replace('{}/', '')}`", seconds)


def first_run(setting: Setting) -> Iterator[Row]:
    for arguments in ("fit counts.csv", "compare paired.csv", "oop paired.csv --report {}/r.html"):
        with TemporaryDirectory() as folder:
            seconds = _seconds(arguments, setting.checkout, folder)
        yield Row(f"`binormal-ml {arguments.replace('{}/', '')}`, empty compile cache", seconds)
